//! The checked copies of functions, and the twin kernel itself.

use super::images::bounds_of_sampler;
use super::pointers::copy_of;
use super::text::{Edits, NO_MEMORY, ObjectKind, STATE, Writer, address_of, holder_of, space_of};
use crate::c::runaway::may_run_away;
use crate::c::tokens::TokenKind;
use crate::c::tree::{Function, Node, Statement};
use crate::c::types::{Space, Type};

pub const TWIN: &str = "opencl_rb_twin";
/// What a helper's copy must not have. It is `static` in their place.
const LINKAGE: [&str; 7] = ["static", "extern", "inline", "__inline", "__inline__", "kernel", "__kernel"];

impl Writer<'_> {
    /// After its own parameters it takes the reports, the number of its own, and one for each parameter with bounds.
    pub fn kernel(&mut self, kernel: &Function, start: usize) -> String {
        let mut parameters = vec!["__global uint *opencl_rb_reports".to_string(), "uint opencl_rb_report".into()];
        let mut prologue = format!(
            "opencl_rb_state opencl_rb_first_state = opencl_rb_begin(opencl_rb_reports, opencl_rb_report), \
             *{STATE} = &opencl_rb_first_state; "
        );
        for (parameter, variable) in kernel.parameters.iter().map(|&it| (it, &self.tree.variables[it])) {
            let (name, holder) = (&variable.name, holder_of(parameter));
            let number = format!("{holder}_given");
            let bounds = match &variable.ty {
                &Type::Pointer(space, ref pointee) => {
                    let kind = if space == Space::Local { ObjectKind::LocalArgument } else { ObjectKind::Buffer };
                    let (object, unit) = (self.object(name, kind), self.unit(&format!("{name}[0]"), pointee));
                    format!("opencl_rb_bounds_of({}, {number}, {object}, {unit})", address_of(name, space))
                }
                &Type::Image(image) => self.bounds_of_image(name, image, &number),
                Type::Sampler(_) => bounds_of_sampler(&number),
                _ => continue,
            };
            parameters.push(format!("ulong {number}"));
            prologue += &format!("opencl_rb_bounds {holder} = {bounds}; ");
        }
        let heading = self.source(start..kernel.heading.name) + &self.signature(kernel, TWIN, &parameters);
        heading
            + &self.source(kernel.heading.closing_parenthesis + 1..kernel.heading.opening_brace)
            + &self.body(kernel, &prologue)
    }

    pub fn heading_of_copy(&self, function: &Function, start: usize) -> String {
        let (mut text, mut at) = ("OPENCL_RB_STATIC ".to_string(), start);
        while at < function.heading.name {
            let end = self.tokens.after_attribute(at).unwrap_or(at + 1);
            if end == at + 1 && !LINKAGE.contains(&&self.tokens[at]) {
                text += &self.source(at..end);
            }
            at = end;
        }
        let bounded = function.parameters.iter().filter(|&&parameter| self.tree.variables[parameter].ty.has_bounds());
        let bounds = bounded.map(|&parameter| format!("opencl_rb_bounds {}", holder_of(parameter)));
        let parameters: Vec<_> = [format!("opencl_rb_state *{STATE}")].into_iter().chain(bounds).collect();
        text + &self.signature(function, &copy_of(&self.tokens[function.heading.name]), &parameters)
    }

    fn signature(&self, function: &Function, name: &str, added: &[String]) -> String {
        let own = function.heading.name + 2..function.heading.closing_parenthesis;
        let own = if function.parameters.is_empty() { String::new() } else { self.source(own) + ", " };
        format!("{name}({own}{}) ", added.join(", "))
    }

    /// The prologue follows the pragmas that must open a block, and stays in the scope that local memory needs.
    pub fn body(&mut self, function: &Function, prologue: &str) -> String {
        let (opening, mut edits) = (function.heading.opening_brace, Edits::new());
        let span = opening..self.tokens.after_group(opening);
        self.edit_statement(&function.body, &mut edits);
        let name = format!("\"{}\"", &self.tokens[function.heading.name]);
        let holders = self.holders.drain(..).map(|holder| format!("opencl_rb_bounds {holder} = {NO_MEMORY}; "));
        let declarations = prologue.to_string() + &holders.collect::<String>();
        let first =
            (opening + 1..span.end).find(|&at| self.tokens.list[at].kind != TokenKind::Pragma).unwrap_or(span.end);
        edits.insert(0, (first..first, declarations));
        let text = self.edited(&span, edits);
        match self.tokens.has(span, &["__func__", "__FUNCTION__"]) {
            true => format!(
                "\n#define __func__ {name}\n#define __FUNCTION__ {name}\n{text}\n#undef __func__\n#undef __FUNCTION__\n"
            ),
            false => text + "\n",
        }
    }

    pub fn edit_statement(&mut self, statement: &Statement, edits: &mut Edits) {
        match statement {
            Statement::Declare(variable, value) if self.tree.variables[*variable].is_tracked_pointer() => {
                self.holders.push(holder_of(*variable));
                if let Some(value) = value {
                    self.hand_to_variable(value, *variable, edits);
                }
            }
            Statement::Return(Some(value)) if self.returns.is_pointer() => {
                self.hand_over(value, &format!("opencl_rb_returned({STATE})"), space_of(&self.returns), edits);
            }
            Statement::Loop(repeated) if may_run_away(self.tree, repeated) => {
                repeated.condition.iter().chain(&repeated.step).for_each(|part| _ = self.edit(part, edits));
                let mut inner = Edits::new();
                self.edit_statement(&repeated.body, &mut inner);
                let body = self.edited(&repeated.body_span, inner);
                edits.push((
                    repeated.body_span.clone(),
                    format!("{{ if (opencl_rb_runs_away({STATE})) break; {body} }}"),
                ));
            }
            _ => self.edit_children(Node::Statement(statement), edits),
        }
    }
}
