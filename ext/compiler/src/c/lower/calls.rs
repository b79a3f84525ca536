//! Calls, and the memory that built-in functions touch.

use lang_c::ast::{CallExpression, Expression as Syntax};

use super::scopes::{Lowering, Meaning, Outcome};
use crate::c::built_ins::{self, Pointers};
use crate::c::tokens::Span;
use crate::c::tree::{Call, Callee, Expression, Kind, Place, Touch};
use crate::c::types::{Integer, Space, Type};

impl Lowering<'_> {
    pub fn call(&mut self, syntax: &CallExpression, span: &Span) -> Outcome<(Kind, Type)> {
        let Syntax::Identifier(name) = &syntax.callee.node else {
            return self.refuse(&syntax.callee, "it calls something other than a function's name");
        };
        let (name, mut touches) = (name.node.name.as_str(), Vec::new());
        let mut arguments = syntax.arguments.iter().map(|it| self.expression(it)).collect::<Outcome<Vec<_>>>()?;
        let passes_memory = arguments.iter().any(|it| it.ty.is_pointer() && !is_address_of_variable(it));
        let (callee, ty) = match (self.meaning(name).cloned(), built_ins::pointers_of(name)) {
            (Some(Meaning::Function(returns)), _) => match self.followed_definition(name) {
                Some(item) if !self.declares_local_memory(item) => {
                    self.note_unread_samplers(item, &arguments, span);
                    (Callee::Followed(item), returns)
                }
                _ => {
                    self.note_unfollowed(name, arguments.iter().any(|it| it.ty.has_bounds()), span);
                    (Callee::Unfollowed, Type::Unknown)
                }
            },
            (_, Pointers::Converted(space)) if arguments.len() == 1 => {
                let pointer = arguments.remove(0);
                let pointee = pointer.ty.pointee().map_or(Type::Unknown, |(_, pointee)| pointee.clone());
                let ty = Type::Pointer(Space::named(space).unwrap_or_default(), pointee.into());
                return Ok((Kind::Cast(pointer.into()), ty));
            }
            (_, pointers) => {
                match pointers {
                    Pointers::Touched(list) => {
                        for (argument, extent, writes) in list.into_iter().filter(|it| it.0 < arguments.len()) {
                            touches.push(Touch { argument, extent, writes, site: self.add_site(span, None) });
                        }
                    }
                    Pointers::Pixel => touches.extend(self.pixel_touched(name, &arguments, span)),
                    _ if passes_memory => _ = self.add_site(span, Some(format!("{name} is not followed"))),
                    _ => {}
                }
                (Callee::BuiltIn(name.into()), self.built_in_result(name, &arguments))
            }
        };
        Ok((Kind::Call(Call { callee, arguments, touches }.into()), ty))
    }

    /// Only a kernel may, so it cannot be copied as a helper.
    fn declares_local_memory(&self, item: usize) -> bool {
        let item = &self.outline.items[item];
        item.function.as_ref().is_some_and(|heading| {
            self.tokens.has(item.span.start..heading.name, &["kernel", "__kernel"])
                && self
                    .tokens
                    .has(heading.opening_brace..item.span.end, &["local", "__local", "constant", "__constant"])
        })
    }

    fn note_unfollowed(&mut self, name: &str, passes_memory: bool, span: &Span) {
        let bodies: Vec<_> = self.outline.definitions(name).collect();
        let reached = self.outline.needed_by(self.tokens, &bodies).into_iter().map(|item| &self.outline.items[item]);
        let has_subscript =
            reached.filter(|it| it.function.is_some()).any(|it| self.tokens.has(it.span.clone(), &["["]));
        self.tree.calls_other_parts |= bodies.is_empty();
        if passes_memory || has_subscript {
            let why = if bodies.is_empty() { "defined elsewhere" } else { "overloaded, or a kernel with local memory" };
            self.add_site(span, Some(format!("{name} is not followed, as it is {why}")));
        }
    }

    fn built_in_result(&self, name: &str, arguments: &[Expression]) -> Type {
        match (name, arguments) {
            ("get_work_dim", _) => Type::Integer(Integer::UINT),
            (
                "get_global_id"
                | "get_global_size"
                | "get_global_offset"
                | "get_local_id"
                | "get_local_size"
                | "get_group_id"
                | "get_num_groups"
                | "get_image_array_size",
                _,
            ) => self.size_type(),
            ("get_image_width" | "get_image_height" | "get_image_depth", _) => Type::INT,
            ("get_image_dim", [Expression { ty: Type::Image(image), .. }]) => {
                Type::ints(image.dimensions.next_power_of_two() as u64)
            }
            ("min" | "max" | "clamp" | "mul24" | "mad24", [first, ..])
                if arguments.iter().all(|it| it.ty == first.ty && it.ty.integer().is_some()) =>
            {
                first.ty.clone()
            }
            _ => {
                let result =
                    name.strip_prefix("convert_").or(name.strip_prefix("as_")).and_then(|it| it.split('_').next());
                result.and_then(|result| Type::built_in(result, self.address_bits)).unwrap_or(Type::Unknown)
            }
        }
    }
}

fn is_address_of_variable(argument: &Expression) -> bool {
    let is_whole = |place: &Place| place.variable().is_some() && !matches!(place.ty, Type::Array(..));
    matches!(&argument.kind, Kind::Address(place) if is_whole(place))
}
