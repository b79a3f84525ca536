//! What the conversion of Prism's nodes keeps track of: scopes, variables and what is taken from outside.

use ruby_prism::{ConstantId, Location};

use super::text::Span;
use super::tree::{Call, Code, Kind, Mention, Node, Outside, Target, Variable};

struct Scope {
    id: usize,
    variables: Vec<usize>,
    assigns_outside: bool,
}

#[derive(Default)]
pub(super) struct Reader {
    pub code: Code,
    pub is_library: bool,
    pub depth: usize,
    scopes: Vec<Scope>,
    ids: usize,
}

pub(super) fn name_of(id: ConstantId) -> String {
    String::from_utf8_lossy(id.as_slice()).into()
}

impl Reader {
    pub fn new(code: Code, is_library: bool) -> Self {
        Self { code, is_library, ..Self::default() }
    }

    pub fn span(&self, location: &Location) -> Span {
        let text = &self.code.text;
        let at = |offset: u32| (offset as usize).saturating_sub(text.wrapping[0].len()).min(text.block.len());
        text.block.start + at(location.start())..text.block.start + at(location.end())
    }

    pub fn new_id(&mut self) -> usize {
        self.ids += 1;
        self.ids
    }

    pub fn node(&mut self, kind: Kind, span: &Span) -> Node {
        Node { kind, span: span.clone(), id: self.new_id() }
    }

    pub fn call(&mut self, receiver: Option<Node>, name: &str, arguments: Vec<Node>, span: &Span) -> Node {
        self.node(Kind::Call(Call { receiver, name: name.into(), arguments, block: None }.into()), span)
    }

    pub fn enter(&mut self, locals: impl Iterator<Item = String>) -> usize {
        let id = self.new_id();
        self.scopes.push(Scope { id, variables: Vec::new(), assigns_outside: false });
        locals.for_each(|name| _ = self.declare(name));
        id
    }

    /// Whether the block assigns to variables that are not its own.
    pub fn leave(&mut self) -> bool {
        self.scopes.pop().is_some_and(|scope| scope.assigns_outside)
    }

    pub fn declare(&mut self, name: String) -> usize {
        let (variable, innermost) = (self.code.variables.len(), self.scopes.len() - 1);
        self.code.variables.push(Variable { name, scope: self.scopes[innermost].id, assignments: 0 });
        self.scopes[innermost].variables.push(variable);
        variable
    }

    fn find(&self, name: &str, depth: u32) -> Option<usize> {
        let scope = self.scopes.iter().rev().nth(depth as usize)?;
        scope.variables.iter().copied().find(|&variable| self.code.variables[variable].name == name)
    }

    pub fn mention(&mut self, variable: usize) -> usize {
        self.code.mentions.push(Mention { variable, web: 0, may_be_assigned: false, may_be_unassigned: false });
        self.code.mentions.len() - 1
    }

    pub fn outside(&mut self, wanted: Outside) -> Kind {
        let known = &mut self.code.outside;
        Kind::Outside(known.iter().position(|it| *it == wanted).unwrap_or_else(|| {
            known.push(wanted);
            known.len() - 1
        }))
    }

    pub fn read(&mut self, name: String, depth: u32) -> Kind {
        match self.find(&name, depth) {
            Some(variable) => Kind::Read(self.mention(variable)),
            None => self.outside(Outside::Local(name)),
        }
    }

    pub fn assigned(&mut self, variable: usize) -> Target {
        self.code.variables[variable].assignments += 1;
        Target::Variable(self.mention(variable))
    }

    pub fn target(&mut self, name: String, depth: u32, span: &Span) -> Target {
        let Some(variable) = self.find(&name, depth) else {
            let message = format!(
                "{name} belongs to the code around the block, and a kernel cannot assign to it. \
                 Give the kernel's variable another name, declare it with |...; {name}|, or write to a buffer."
            );
            return Target::Refused(self.node(Kind::Refused(message), span));
        };
        self.scopes.iter_mut().rev().take(depth as usize).for_each(|scope| scope.assigns_outside = true);
        self.assigned(variable)
    }
}
