//! Carrying bounds along with pointers: through variables, choices, calls and casts.

use super::text::{
    ALL_MEMORY, Edits, NO_MEMORY, ObjectKind, STATE, Writer, address_of, block, holder_of, space_of, type_holding,
};
use crate::c::tree::{Call, Expression, Function, Kind, Node, Place, Root, Write};
use crate::c::types::{Length, Space, Type};

/// C for a pointer's bounds, good from when the pointer has been evaluated. `None` if they are unknown.
pub type Bounds = Option<String>;

pub fn copy_of(name: &str) -> String {
    format!("opencl_rb_checked_{name}")
}

impl Writer<'_> {
    /// Notes the changes that the expression needs, and gives its bounds if it is a pointer.
    pub fn edit(&mut self, expression: &Expression, edits: &mut Edits) -> Bounds {
        if let Some(guarded) = self.guarded_access(expression) {
            edits.push((expression.span.clone(), guarded));
            return None;
        }
        let is_pointer = expression.ty.is_pointer();
        match &expression.kind {
            _ if expression.is_null() => Some(NO_MEMORY.into()),
            Kind::Read(place) if place.variable().is_some() => self.tree.tracked_pointer(place).map(holder_of),
            Kind::Address(place) => {
                place.indices().for_each(|index| _ = self.edit(index, edits));
                self.edit_root(place, edits)
            }
            Kind::Write(write) if is_pointer => self.edit_assignment(write, edits),
            Kind::Arithmetic(_, pair) if is_pointer => {
                let [left, right] = [&pair[0], &pair[1]].map(|operand| self.edit(operand, edits));
                if pair[0].ty.is_pointer() { left } else { right }
            }
            Kind::Cast(operand) if is_pointer => self.edit_as(operand, space_of(&expression.ty), edits),
            Kind::Sequence(list) => list.iter().fold(None, |_, part| self.edit(part, edits)),
            Kind::Choice(parts) if is_pointer => {
                let holder = self.new_holder();
                self.edit(&parts[0], edits);
                parts[1..].iter().for_each(|branch| self.hand_over(branch, &holder, space_of(&expression.ty), edits));
                Some(holder)
            }
            Kind::Call(call) if self.tree.callee(call).is_some() => self.edit_call(expression, call, edits),
            _ => {
                self.edit_children(Node::Expression(expression), edits);
                None
            }
        }
    }

    pub fn edit_children(&mut self, node: Node, edits: &mut Edits) {
        for child in node.children() {
            match child {
                Node::Expression(expression) => _ = self.edit(expression, edits),
                Node::Statement(statement) => self.edit_statement(statement, edits),
            }
        }
    }

    /// The expression as it is to be evaluated, with its bounds.
    pub fn written(&mut self, expression: &Expression) -> (String, Bounds) {
        let mut edits = Edits::new();
        let bounds = self.edit(expression, &mut edits);
        let text = if edits.is_empty() {
            self.original(expression)
        } else {
            format!("({})", self.edited(&expression.span, edits))
        };
        (text, bounds)
    }

    fn edit_as(&mut self, pointer: &Expression, space: Space, edits: &mut Edits) -> Bounds {
        let bounds = self.edit(pointer, edits);
        in_space(bounds, pointer, space)
    }

    fn edit_root(&mut self, place: &Place, edits: &mut Edits) -> Bounds {
        match &place.root {
            Root::Variable(variable) => self.bounds_of_variable(*variable),
            Root::Pointer(pointer) => self.edit(pointer, edits),
            Root::Temporary(value) => self.edit(value, edits).and(None),
        }
    }

    pub fn bounds_of_variable(&mut self, variable: usize) -> Bounds {
        let variable = &self.tree.variables[variable];
        let (name, object) = (&variable.name, self.object(&variable.name, ObjectKind::Variable));
        let indexed = if let Type::Vector(lane, _) = &variable.ty { lane } else { &variable.ty };
        let (base, unit) = (address_of(&format!("&{name}"), variable.space), self.unit(name, indexed));
        // Folded into a constant vector, an address crashes Rusticl, and PoCL 3.1 misses it when it moves local variables.
        let is_fixed = matches!(variable.space, Space::Local | Space::Constant | Space::Global);
        let base = if is_fixed { format!("{base} + !opencl_rb_page({STATE})") } else { base };
        let has_size = !matches!(variable.ty, Type::Array(_, Length::Missing));
        has_size.then(|| format!("opencl_rb_bounds_of({base}, sizeof({name}), {object}, {unit})"))
    }

    /// Has the pointer leave its bounds in `holder` once it is evaluated. A null constant must stay one, and no
    /// bounds hold address 0.
    pub fn hand_over(&mut self, pointer: &Expression, holder: &str, space: Space, edits: &mut Edits) {
        if !pointer.is_null() {
            self.hand_over_as(pointer, &self.original(pointer), holder, space, edits);
        }
    }

    fn hand_over_as(&mut self, pointer: &Expression, model: &str, holder: &str, space: Space, edits: &mut Edits) {
        let ((text, bounds), name) = (self.written(pointer), self.new_name());
        let bounds = in_space(bounds, pointer, space).unwrap_or(ALL_MEMORY.into());
        let statements = format!("{} {name} = {text}; {holder} = {bounds}; {name};", type_holding(model));
        edits.push((pointer.span.clone(), block(&statements)));
    }

    pub fn hand_to_variable(&mut self, pointer: &Expression, variable: usize, edits: &mut Edits) {
        let target = &self.tree.variables[variable];
        self.hand_over_as(pointer, &target.name, &holder_of(variable), space_of(&target.ty), edits);
    }

    fn edit_assignment(&mut self, write: &Write, edits: &mut Edits) -> Bounds {
        let variable = self.tree.tracked_pointer(&write.place);
        write.place.operands().for_each(|operand| _ = self.edit(operand, edits));
        match (variable, write.operator) {
            (Some(variable), None) => self.hand_to_variable(&write.value, variable, edits),
            (None, None) => return self.edit_as(&write.value, space_of(&write.place.ty), edits),
            (_, Some(_)) => _ = self.edit(&write.value, edits),
        }
        variable.map(holder_of)
    }

    /// A call goes to the function's checked copy, with the state and each pointer's bounds after its own arguments.
    fn edit_call(&mut self, expression: &Expression, call: &Call, edits: &mut Edits) -> Bounds {
        let (tree, tokens) = (self.tree, self.tokens);
        let function: &Function = tree.callee(call)?;
        let (mut statements, mut arguments, mut added) = (String::new(), Vec::new(), vec![STATE.to_string()]);
        for (argument, &parameter) in call.arguments.iter().zip(&function.parameters) {
            let (mut text, bounds) = self.written(argument);
            if let Some((space, _)) = tree.variables[parameter].ty.pointee() {
                added.push(in_space(bounds, argument, space).unwrap_or(ALL_MEMORY.into()));
                // Arguments are evaluated in any order.
                if Node::Expression(argument).expressions().any(sets_bounds) {
                    let name = self.new_name();
                    statements += &format!("{} {name} = {text}; ", type_holding(&self.original(argument)));
                    text = name;
                }
            } else if tree.variables[parameter].ty.has_bounds() {
                added.push(self.bounds_of_opaque(argument));
            }
            arguments.push(text);
        }
        let invocation =
            format!("{}({})", copy_of(&tokens[function.heading.name]), [arguments, added].concat().join(", "));
        let holder = function.returns.is_pointer().then(|| self.new_holder());
        let text = match &holder {
            Some(holder) => {
                let (name, ty) = (self.new_name(), type_holding(&self.original(expression)));
                block(&format!(
                    "{statements}{ty} {name} = {invocation}; {holder} = opencl_rb_returned({STATE}); {name};"
                ))
            }
            None if statements.is_empty() => format!("({invocation})"),
            None => block(&format!("{statements}{invocation};")),
        };
        edits.push((expression.span.clone(), text));
        holder
    }
}

fn sets_bounds(expression: &Expression) -> bool {
    expression.ty.is_pointer() && matches!(expression.kind, Kind::Write(_) | Kind::Choice(_) | Kind::Call(_))
}

/// A generic address need not be the same number as the one that it stands for.
fn in_space(bounds: Bounds, pointer: &Expression, space: Space) -> Bounds {
    let (bounds, from) = (bounds?, space_of(&pointer.ty));
    if pointer.is_null() || from == space || !pointer.ty.is_pointer() {
        return Some(bounds).filter(|_| pointer.is_null() || pointer.ty.is_pointer());
    }
    let base = address_of(&format!("({} void *)(size_t)opencl_rb_moved.opencl_rb_base", from.qualifier()), space);
    let moved = format!("opencl_rb_moved.opencl_rb_base = opencl_rb_moved.opencl_rb_base ? {base} : 0;");
    Some(block(&format!("opencl_rb_bounds opencl_rb_moved = {bounds}; {moved} opencl_rb_moved;")))
}
