//! Functions, each of which is a C function for every set of shapes that it is called with. What one uses of the
//! kernel's memory and captured values, it takes as further parameters of the same names.

use std::rc::Rc;

use indexmap::IndexSet;

use super::kinds::{Kind, Sort};
use super::sites::{END, FAULT, constant, fault_variable};
use super::state::{Body, Exit, Flow, Instance, Label, Name, Purpose, Stop, Translator, Want, unless_left};
use super::value::{Key, Owner, Scope, Shape, Value};
use crate::ir::{Callee, Declaration, Expr, Extent, Procedure, Statement, Ty, Variable};
use crate::ruby::passes::parts::mentioned;
use crate::ruby::passes::tidy::tidy;
use crate::ruby::syntax::Target;
use crate::types::Type;

/// Calls that differ only in their literals share one function.
fn general(shape: Shape) -> Shape {
    match shape {
        Shape::Number(Sort { kind: kind @ Kind::Literal(..), .. }) => {
            Shape::Number(Sort::from(match kind.ty(Type::Double) {
                Type::Int => Kind::Given,
                Type::Long => Kind::Counted,
                ty => Kind::Typed(ty),
            }))
        }
        Shape::Group(form, items, _) => Shape::Group(form, items.into_iter().map(general).collect(), false),
        other => other,
    }
}

impl<'a> Translator<'a> {
    pub fn call_function(&mut self, function: usize, arguments: Vec<Value<'a>>, want: Want) -> Flow<Value<'a>> {
        let (code, name) = (self.pass.functions[function].code, self.pass.functions[function].name.clone());
        if self.pass.outer.iter().chain([&self.pass.body]).any(|body| body.function == function) {
            return self.refuse(format!(
                "{name} would call itself, and a device has no recursion. Use a loop, with an Array for a stack."
            ));
        }
        if let Some(complaint) = code.complaint_about(arguments.len()) {
            return self.refuse(format!("{name}: {complaint}."));
        }
        for (target, argument) in code.blocks[0].parameters.list.iter().zip(&arguments) {
            if let (Target::Variable(mention), Value::Group(group)) = (target, argument)
                && self.findings.changed.contains(&Owner::Variable(Some(function), code.mentions[*mention].variable))
                && group.owner != Owner::Nobody
            {
                self.note_change(group.owner)?;
            }
        }
        let shapes = arguments.iter().map(|argument| self.shape_of(argument).map(general)).collect::<Flow<Vec<_>>>()?;
        let (want, result_name) = (want.without_place(), self.hinted(&format!("{name}_result")));
        let key = self.key(Label::Function(function, shapes.clone(), want));
        if !self.pass.instances.contains_key(&key) {
            let instance = self.instance(function, key, &shapes, want)?;
            self.pass.instances.insert(key, instance.into());
        }
        self.call_instance(self.pass.instances[&key].clone(), &arguments, &result_name)
    }

    fn call_instance(&mut self, instance: Rc<Instance<'a>>, arguments: &[Value<'a>], name: &str) -> Flow<Value<'a>> {
        let mut operands = Vec::new();
        for (parameter, argument) in instance.parameters.iter().zip(arguments) {
            operands.extend(self.pairs(parameter, argument)?.into_iter().map(|pair| pair.1));
        }
        let mut results = Vec::new();
        let result = instance.result.as_ref().map(|result| {
            self.each_leaf(result, name, &mut |this, name, leaf| {
                results.push(Expr::Variable(this.variable(name, leaf.ty())));
                results[results.len() - 1].clone()
            })
        });
        let returned = matches!(result, Some(Value::Number(_))).then(|| results.remove(0));
        operands.extend(results.into_iter().map(|variable| Expr::AddressOf(variable.into())));
        operands.extend(instance.borrowed.iter().map(Expr::from));
        if instance.takes_fault {
            operands.push(match self.fault() {
                Expr::Pointee(pointer) => Expr::Variable(pointer),
                own => Expr::AddressOf(own.into()),
            });
        }
        let ty = returned.as_ref().map_or(Type::Int.into(), Expr::ty);
        let call = Expr::Call(Callee::Procedure(instance.name.clone()), operands.into(), ty);
        self.emit(returned.map_or(Statement::Evaluate(call.clone()), |variable| Statement::Assign(variable, call)));
        self.pass.changes += usize::from(self.pass.changing_instances.contains(&instance.name));
        if instance.takes_fault && !self.findings.has_barrier {
            let has_failed = self.has_failed();
            self.emit(Statement::when(has_failed, vec![Statement::Goto(END.into())]));
        }
        result.ok_or(Stop::Left)
    }

    fn instance(&mut self, function: usize, key: Key, shapes: &[Shape], want: Want) -> Flow<Instance<'a>> {
        let ((code, span), own) = (self.blame(), &self.pass.functions[function]);
        let (caller, real) = (Some((code.text.file.clone(), code.text.line_of(&span))), own.real.unwrap_or(self.real));
        let (code, name, changes) = (own.code, own.name.clone(), self.pass.changes);
        let waiting = std::mem::replace(&mut self.pass.body, Body { function, caller, ..Body::default() });
        self.pass.outer.push(waiting);
        let around = std::mem::replace(&mut self.real, real);
        let names = code.parameter_names().map(|name| name.unwrap_or("part")).chain(std::iter::repeat("more"));
        let parameters: Vec<_> =
            shapes.iter().zip(names).map(|(shape, name)| self.variables_for(shape, name)).collect();
        let declared = self.pass.body.declarations.drain(..).map(|it| it.1).collect();
        let outcome = self.procedure(function, key, parameters.clone(), want).map(|result| {
            let name = self.shared_name(&name);
            let name = self.at_file_scope(name);
            self.pass.changing_instances.extend((self.pass.changes > changes).then(|| name.clone()));
            let (borrowed, takes_fault) = self.finish(name.clone(), declared, result.as_ref());
            Instance { name, parameters, result, borrowed, takes_fault }
        });
        (self.real, self.pass.body) = (around, self.pass.outer.pop().unwrap_or_default());
        outcome
    }

    /// Writes a function's body, and gives the variables that stand for its result.
    pub fn procedure(
        &mut self,
        function: usize,
        key: Key,
        arguments: Vec<Value<'a>>,
        want: Want,
    ) -> Flow<Option<Value<'a>>> {
        let (code, exit) = (self.pass.functions[function].code, self.pass.exits.len());
        let (block, exits) = (&code.blocks[0], [Some(exit), None, Some(exit)]);
        self.pass.exits.push(Exit { key, want, stem: END, label: None, is_return: true });
        self.pass.body.first_root = self.pass.roots.len();
        let (function, block_id) = (Some(function), block.id);
        let scope = Scope {
            code,
            function,
            block: block_id,
            frame: key,
            parent: None,
            exits,
            receiver: None,
            given: None,
            blame: None,
        };
        let around = std::mem::replace(&mut self.here.span, block.body.span.clone());
        let outcome =
            self.within(scope, |this| this.run(block, arguments, want).and_then(|it| this.give_back::<()>(exit, &it)));
        self.here.span = around;
        unless_left(outcome)?;
        Ok(self.pass.slots.get(&key).map(|slot| slot.1.clone()))
    }

    pub fn give_back<T>(&mut self, exit: usize, value: &Value<'a>) -> Flow<T> {
        let mut value = self.copied_out(value.clone(), self.pass.body.first_root)?;
        if self.pass.outer.is_empty() {
            value = self.as_result(value)?;
        }
        let mut pairs = self.deliveries(exit, &value)?;
        if let (Value::Number(_), Some((_, result))) = (&self.pass.slots[&self.pass.exits[exit].key].1, pairs.last()) {
            self.emit(Statement::Return(Some(result.clone())));
            return Err(Stop::Left);
        }
        for (target, value) in pairs.drain(..) {
            target.variables().for_each(|it| self.emit(Statement::Assign(Expr::Pointee(it.clone()), value.clone())));
        }
        self.emit(Statement::Goto(END.into()));
        Err(Stop::Left)
    }

    /// The blocks of several arrays may meet in one kernel, and then each gets a prefix of its own for this one.
    pub fn at_file_scope(&self, name: Name) -> Name {
        if self.request.purpose == Purpose::Kernel { name } else { format!("orb_{name}").into() }
    }

    /// Ends the procedure. Gives what it borrows, and whether it takes the fault.
    pub fn finish(
        &mut self,
        name: Name,
        mut parameters: Vec<Declaration>,
        result: Option<&Value<'a>>,
    ) -> (Vec<Variable>, bool) {
        let pointer = |declaration| Declaration { extent: Extent::Pointer { writes: true }, ..declaration };
        let returned: Option<Ty> = if let Some(Value::Number(number)) = result { Some(number.expr.ty()) } else { None };
        if let Some(result) = result.filter(|_| returned.is_none()) {
            self.each_leaf(result, "", &mut |this, _, leaf| {
                let declarations = &mut this.pass.body.declarations;
                parameters.extend(leaf.variables().filter_map(|it| declarations.shift_remove(&it.name)).map(pointer));
                leaf
            });
        }
        self.emit(Statement::Label(END.into()));
        self.end_kernel();
        self.emit(Statement::Return(returned.map(|ty| constant(ty.scalar, 0))));
        let (mut body, own) =
            (std::mem::take(&mut self.pass.body.block), std::mem::take(&mut self.pass.body.declarations));
        let names: IndexSet<_> =
            mentioned(&body).filter(|name| !own.contains_key(*name) && &***name != FAULT).cloned().collect();
        if !self.is_study() {
            tidy(&mut body, own);
        }
        let used: IndexSet<_> = mentioned(&body).filter(|name| names.contains(*name)).collect();
        let borrowed: Vec<_> = self.lendable().filter(|it| used.contains(&it.variable.name)).collect();
        let takes_fault = self.pass.body.may_fail && !self.pass.body.is_kernel;
        parameters.extend(borrowed.iter().cloned().chain(takes_fault.then(|| pointer((&fault_variable()).into()))));
        self.pass.procedures.push(Procedure { name, parameters, result: returned, body });
        (borrowed.into_iter().map(|it| it.variable).collect(), takes_fault)
    }

    /// What any procedure may name, as it would be declared as a parameter.
    fn lendable(&self) -> impl Iterator<Item = Declaration> {
        let arrays =
            self.pass.roots.values().map(|root| &root.declaration).filter(|it| matches!(it.extent, Extent::Array(_)));
        let arrays = arrays.map(|array| Declaration { extent: Extent::Pointer { writes: true }, ..array.clone() });
        self.pass.parameters.iter().map(|parameter| parameter.1.clone()).chain(arrays)
    }
}
