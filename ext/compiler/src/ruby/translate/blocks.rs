//! Blocks and the library's methods, each written where it is run.

use std::rc::Rc;

use super::expressions::Aim;
use super::state::{Flow, Translator, Want};
use super::value::{Closure, Fixed, NIL, Scope, Value};
use crate::ruby::syntax::{Block, Jump, Kind, Node, Passed};

impl<'a> Translator<'a> {
    /// Runs `write` with the closure of what a call is passed.
    pub fn with_closure(
        &mut self,
        passed: Option<&'a Passed>,
        want: Want,
        write: impl FnOnce(&mut Self, Option<Closure<'a>>) -> Flow<Value<'a>>,
    ) -> Flow<Value<'a>> {
        let closure = match passed {
            None => None,
            Some(Passed::Block(block)) => {
                let scope = self.here.scope.clone();
                return self
                    .with_exit("after_loop", want, |this, exit| write(this, Some(Closure::Block(block, scope, exit))));
            }
            // The library passes its own block on as `&`.
            Some(Passed::Value(Node { kind: Kind::Nil, .. })) if self.here.scope.function.is_none() => {
                self.here.scope.given.clone()
            }
            Some(Passed::Value(node)) => Some(match self.value(node, Want::Value)? {
                Value::Fixed(Fixed::Symbol(name)) => Closure::Symbol(name),
                Value::Fixed(Fixed::Function(function)) => Closure::Function(function),
                other => return self.refuse(format!("& takes a Symbol or a function, not {}.", self.describe(&other))),
            }),
        };
        write(self, closure)
    }

    pub fn invoke(&mut self, closure: &Closure<'a>, mut arguments: Vec<Value<'a>>, want: Want) -> Flow<Value<'a>> {
        let (block, parent, exit) = match closure {
            Closure::Function(function) => return self.call_function(*function, arguments, want),
            Closure::Symbol(_) if arguments.is_empty() => return self.refuse("this block is given no value to call."),
            Closure::Symbol(name) => {
                let value = self.send(Some(arguments.remove(0)), name, arguments, None, want)?;
                return self.as_wanted(value, want);
            }
            Closure::Block(block, parent, exit) => (*block, parent, *exit),
        };
        if let ([only], true) = (&arguments[..], block.parameters.list.len() > 1)
            && (only.list().is_some() || matches!(only, Value::Memory(_)))
        {
            arguments = self.spread(only.clone())?;
        }
        let (frame, roots) = (self.new_key(), self.pass.roots.len());
        self.with_exit("next_pass", want, |this, next| {
            let exits = [Some(next), Some(exit), parent.exits[Jump::Return as usize]];
            let scope = Scope { block: block.id, frame, parent: Some(parent.clone()), exits, ..(**parent).clone() };
            let value = this.within(scope, |this| this.run(block, arguments, want))?;
            this.copied_out(value, roots)
        })
    }

    /// In its own scope.
    pub fn run(&mut self, block: &'a Block, mut arguments: Vec<Value<'a>>, want: Want) -> Flow<Value<'a>> {
        let Aim::Many(targets, aims) = self.aims(&block.parameters)? else { return Ok(NIL) };
        let required = aims.len() - block.defaults.len();
        let given = arguments.len().clamp(required, aims.len());
        if given < aims.len() {
            arguments.resize(given, NIL);
        }
        self.distribute(targets.rest, &aims[..given], arguments, true)?;
        for (aim, default) in aims[given..].iter().zip(&block.defaults[given - required..]) {
            let value = self.value(default, Want::Value)?;
            self.fulfil(aim, value, true)?;
        }
        self.value(&block.body, want)
    }

    pub fn run_method(
        &mut self,
        block: &'a Block,
        (receiver, arguments): (Option<Value<'a>>, Vec<Value<'a>>),
        given: Option<Closure<'a>>,
        want: Want,
    ) -> Flow<Value<'a>> {
        let receiver =
            receiver.map(|it| if given.is_some() { self.steady(&it, "value") } else { self.pin(&it, "value") });
        let (frame, blame, roots) = (self.new_key(), Some(self.blame()), self.pass.roots.len());
        self.with_exit("after_method", want, |this, exit| {
            let (code, exits) = (this.library, [None, None, Some(exit)]);
            let scope =
                Scope { code, function: None, block: block.id, frame, parent: None, exits, receiver, given, blame };
            let value = this.within(scope, |this| this.run(block, arguments, want))?;
            this.copied_out(value, roots)
        })
    }

    /// What the user calls the first value that the closure gets.
    pub fn parameter_name(&self, closure: &Closure<'a>) -> Option<&'a str> {
        let Closure::Block(block, scope, _) = closure else { return None };
        match Rc::as_ref(scope) {
            Scope { function: None, given, .. } => self.parameter_name(given.as_ref()?),
            Scope { code, .. } => code.name_of(block.parameters.list.first()?),
        }
    }
}
