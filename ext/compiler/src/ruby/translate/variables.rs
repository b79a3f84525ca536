//! Ruby's local variables. One that is assigned once is its value; any other has a C variable for each of its
//! truths, its integers and its reals, of the widest type that it is assigned.

use super::kinds::{Sort, TRUTH};
use super::slots::fits_int;
use super::state::{Flow, Label, Origin, Site, Translator};
use super::value::{Group, Key, NIL, Number, Owner, Shape, Value};
use crate::ruby::signature::Form;
use crate::ruby::syntax::Mention;
use crate::types::Type;

impl<'a> Translator<'a> {
    /// With its variable's frame and name.
    fn mention(&self, mention: usize) -> (&'a Mention, Key, &'a str) {
        let (code, mut scope) = (self.here.scope.code, &self.here.scope);
        let (mention, variable) = (&code.mentions[mention], &code.variables[code.mentions[mention].variable]);
        while let Some(parent) = scope.parent.as_ref().filter(|_| scope.block != variable.scope) {
            scope = parent;
        }
        (mention, scope.frame, &variable.name)
    }

    pub fn read(&mut self, mention: usize) -> Flow<Value<'a>> {
        let (mention, frame, name) = self.mention(mention);
        if mention.may_be_assigned && mention.may_be_unassigned {
            return self
                .refuse(format!("{name} may still be nil here. Give it a value before the branch or the loop."));
        }
        let (web, owner) =
            (self.key(Label::Web(frame, mention.web)), Owner::Variable(self.here.scope.function, mention.variable));
        Ok(match (self.pass.bound.get(&(frame, mention.variable)), self.findings.shapes.get(&web)) {
            _ if !mention.may_be_assigned => NIL,
            (Some(value), _) => value.clone(),
            (None, Some(shape)) => owned(self.storage((frame, mention.variable), web, shape.clone(), name)?, owner),
            (None, None) => NIL,
        })
    }

    /// A parameter may be another name for an Array that is changed, since it ends before that Array's variable does.
    pub fn assign(&mut self, mention: usize, value: Value<'a>, is_parameter: bool) -> Flow<Value<'a>> {
        let (mention, frame, name) = self.mention(mention);
        let (place, owner) = ((frame, mention.variable), Owner::Variable(self.here.scope.function, mention.variable));
        let is_once = self.here.scope.code.variables[mention.variable].assignments == 1;
        let is_private = |leaf: &&Value| matches!(leaf, Value::Memory(it) if matches!(self.root(it.root).origin, Origin::Private(_)));
        let is_changed =
            self.findings.changed.contains(&owner) && matches!(&value, Value::Group(it) if it.form == Form::Array);
        if (!is_parameter && value.leaves().any(|leaf| is_private(&leaf))) || (is_changed && value.is_shared()) {
            return self.refuse(format!(
                "{name} would be a second name for an Array that is changed. Copy it with dup, or map(&:dup) if it has rows."
            ));
        }
        if is_changed {
            let key = self.key(Label::Storage(frame, mention.variable, 3));
            let memory = self.changeable(key, name, &value)?;
            self.pass.bound.insert(place, memory.clone());
            return Ok(memory);
        }
        if is_once {
            let value = self.named(&value, name)?.owned_by(owner);
            self.pass.bound.insert(place, value.clone());
            return Ok(value);
        }
        if self.pass.bound.contains_key(&place) {
            return self.refuse(format!("{name} holds an Array that is changed. Use another variable for this."));
        }
        let (web, shape) = (self.key(Label::Web(frame, mention.web)), self.shape_of(&value)?);
        let shape = self.widen(web, shape, Some(name))?;
        let variables = self.storage(place, web, shape, name)?;
        self.put(&variables, &value)?;
        Ok(owned(variables, owner))
    }

    fn storage(&mut self, (frame, variable): (Key, usize), web: Key, shape: Shape, name: &str) -> Flow<Value<'a>> {
        let mut variables = match shape {
            Shape::Number(sort) => {
                let class = if sort.kind == TRUTH { 0 } else { 1 + u8::from(sort.kind.is_real()) };
                let key = self.key(Label::Storage(frame, variable, class));
                let widest = self.widen(key, Shape::Number(sort.kind.into()), Some(name))?;
                self.slot(key, widest, name)
            }
            _ => self.slot(web, shape.clone(), name),
        };
        if let (Value::Number(Number { sort, .. }), Shape::Number(Sort { whole, .. })) = (&mut variables, shape) {
            sort.whole = whole;
        }
        self.each_leaf(&variables, name, &mut |this, _, leaf| {
            this.pass.body.changing.extend(leaf.variables().map(|variable| variable.name.clone()));
            leaf
        });
        Ok(variables)
    }

    /// A value that never changes, in variables of that name unless it has some.
    fn named(&mut self, value: &Value<'a>, name: &str) -> Flow<Value<'a>> {
        Ok(match value {
            Value::Number(number) => {
                // A study and a variant may differ in what is steady, and must not differ in their sites.
                let (site, fits) = self.new_site(Site::Arithmetic);
                let is_long = number.expr.ty().scalar == Type::Long;
                let marked =
                    if is_long { self.marked(site, fits_int(), number.expr.clone()) } else { number.expr.clone() };
                match self.is_steady(&number.expr) {
                    true => Value::number(number.expr.clone(), number.sort),
                    false if is_long && fits => {
                        let narrow = self.cast(marked, Type::Int);
                        Value::number(self.temporary(name, narrow), number.sort)
                    }
                    false => Value::number(self.temporary(name, marked), number.sort),
                }
            }
            Value::Group(group) if !value.is_known() => {
                let items =
                    group.items.iter().enumerate().map(|(at, item)| self.named(item, &group.form.item_name(name, at)));
                Value::Group(Group { items: items.collect::<Flow<_>>()?, ..*group })
            }
            other => self.steady(other, name),
        })
    }
}

/// Whoever else held its Arrays has been copied from, so a change to them is a change of the variable.
fn owned(value: Value, owner: Owner) -> Value {
    match value {
        Value::Group(group) => {
            let items = group.items.iter().map(|item| owned(item.clone(), owner)).collect();
            Value::Group(Group { items, owner, ..group })
        }
        other => other,
    }
}
