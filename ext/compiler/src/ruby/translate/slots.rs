//! Places that several values flow into: variables, the results of branches and loops, and parameters.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::kinds::{Kind, Sort};
use super::state::{Flow, Site, Translator};
use super::value::{Fixed, Group, Key, Memory, Number, Owner, Part, Shape, Value};
use crate::ir::{Claim, Expr, Statement};
use crate::ruby::passes::parts::statements;
use crate::ruby::signature::{Element, Form, LONGEST_ARRAY};
use crate::types::Type;

pub fn fits_int() -> Claim {
    Claim::Within(i32::MIN.into(), i32::MAX.into())
}

impl<'a> Translator<'a> {
    pub fn shape_of(&self, value: &Value) -> Flow<Shape> {
        Ok(match (value, value.sort()) {
            (_, Some(sort)) => Shape::Number(sort),
            (Value::Fixed(fixed), _) => Shape::Fixed(fixed.clone()),
            (Value::Memory(memory), _) => Shape::Memory(memory.root, memory.depth),
            (Value::Group(Group { form, items, .. }), _) if value.leaves().nth(LONGEST_ARRAY).is_none() => {
                Shape::Group(
                    *form,
                    items.iter().map(|item| self.shape_of(item)).collect::<Flow<_>>()?,
                    value.is_shared(),
                )
            }
            (Value::Group(_), _) => {
                return self.refuse(format!(
                    "an Array of more than {LONGEST_ARRAY} numbers cannot be moved. Index it where it is."
                ));
            }
            _ => match if let Value::Part(part) = value { part.record() } else { None } {
                Some(record) => Shape::Record(record.clone()),
                None => return self.refuse(format!("{} cannot be kept. Use it at once.", self.describe(value))),
            },
        })
    }

    fn joined(&self, one: &Shape, other: &Shape, is_variable: bool) -> Option<Shape> {
        Some(match (one, other) {
            _ if one == other => one.clone(),
            (Shape::Fixed(Fixed::Unset), it) | (it, Shape::Fixed(Fixed::Unset)) => it.clone(),
            (Shape::Number(one), Shape::Number(other)) => Shape::Number(one.join(*other, self.real, is_variable)?),
            (Shape::Group(form, these, is_shared), Shape::Group(its_form, those, is_also))
                if form == its_form && these.len() == those.len() =>
            {
                let items = these.iter().zip(those).map(|(one, other)| self.joined(one, other, is_variable));
                Shape::Group(*form, items.collect::<Option<_>>()?, *is_shared || *is_also)
            }
            (complex @ Shape::Group(Form::Complex, ..), real @ Shape::Number(_))
            | (real @ Shape::Number(_), complex @ Shape::Group(Form::Complex, ..)) => {
                let parts = vec![real.clone(), Shape::Number(Kind::Literal(0, 0).into())];
                self.joined(complex, &Shape::Group(Form::Complex, parts, false), is_variable)?
            }
            _ => return None,
        })
    }

    /// `variable` is the name of the user's, if it is one.
    pub fn join(&mut self, one: &Shape, other: &Shape, variable: Option<&str>) -> Flow<Shape> {
        if let Some(shape) = self.joined(one, other, variable.is_some()) {
            return Ok(shape);
        }
        let advice = match (one, other) {
            (Shape::Fixed(Fixed::Nil), _) | (_, Shape::Fixed(Fixed::Nil)) => {
                "Give it a value on every path, such as 0 or -1."
            }
            (Shape::Memory(..), Shape::Memory(..)) => "Choose between their elements, as in `near ? a[i] : b[i]`.",
            (Shape::Number(one), Shape::Number(other))
                if ![one, other].iter().any(|it| it.kind == Kind::Typed(Type::Bool)) =>
            {
                "Cast one, as in cast(:long, value)."
            }
            _ => "Give it the same kind of value on every path.",
        };
        let [one, other] = [one, other].map(|shape| {
            let value = self.variables_for(shape, "value");
            self.describe(&value)
        });
        let subject = variable.filter(|_| self.here.scope.blame.is_none()).unwrap_or("this");
        self.refuse(format!("{subject} may be {one} or {other}, and a kernel needs one type for it. {advice}"))
    }

    /// Makes the key's shape hold this one too, and gives it.
    pub fn widen(&mut self, key: Key, shape: Shape, variable: Option<&str>) -> Flow<Shape> {
        let known = self.findings.shapes.get(&key).cloned();
        let wider = known.as_ref().map_or(Ok(shape.clone()), |known| self.join(known, &shape, variable))?;
        if known.as_ref() != Some(&wider) {
            self.pass.has_widened |= known.is_some();
            self.findings.shapes.insert(key, wider.clone());
        }
        Ok(wider)
    }

    /// The key's variables.
    pub fn slot(&mut self, key: Key, shape: Shape, name: &str) -> Value<'a> {
        if self.pass.slots.get(&key).is_none_or(|(known, _)| *known != shape) {
            let variables = self.variables_for(&shape, name);
            self.pass.slots.insert(key, (shape, variables));
        }
        self.pass.slots[&key].1.clone()
    }

    pub fn variables_for(&mut self, shape: &Shape, name: &str) -> Value<'a> {
        match shape {
            Shape::Fixed(fixed) => Value::Fixed(fixed.clone()),
            Shape::Number(sort) => Value::Number(self.number_variable(*sort, name)),
            Shape::Group(form, items, is_shared) => {
                let items =
                    items.iter().enumerate().map(|(at, item)| self.variables_for(item, &form.item_name(name, at)));
                Value::Group(Group {
                    form: *form,
                    items: items.collect(),
                    owner: if *is_shared { Owner::Others } else { Owner::Nobody },
                })
            }
            &Shape::Memory(root, depth) => {
                let ty = self.pass.roots.get(&root).map_or(Type::Long, |root| root.index);
                Value::Memory(Memory {
                    root,
                    depth,
                    offset: (depth > 0).then(|| Expr::Variable(self.variable(name, ty))),
                })
            }
            Shape::Record(record) => {
                let variable = self.variable(name, Type::Uchar);
                self.pass.body.declarations[&variable.name].type_name = Some(record.name.as_str().into());
                let element = Element::Record(record.clone());
                Value::Part(
                    Part { place: (&variable).into(), element, root: None, home: None, is_doubtful: false }.into(),
                )
            }
        }
    }

    pub fn number_variable(&mut self, sort: Sort, name: &str) -> Number {
        let ty = sort.kind.ty(self.real);
        let site = (ty == Type::Long).then(|| self.new_site(Site::Arithmetic));
        let variable = self.variable(name, if let Some((_, true)) = site { Type::Int } else { ty });
        Number { expr: Expr::Variable(variable), sort, narrowing: site.map(|site| site.0) }
    }

    /// The value, as that variable takes it.
    pub fn narrowed(&mut self, variable: &Number, value: &Value) -> Flow<Expr> {
        let (ty, own) = (variable.sort.kind.ty(self.real), variable.expr.ty().scalar);
        let value = self.fitted(value, if ty.is_real() { own } else { ty })?;
        let value = self.cast(value, own);
        Ok(variable.narrowing.into_iter().fold(value, |value, site| self.marked(site, fits_int(), value)))
    }

    /// Each of the variables, with what it is to be assigned.
    pub fn pairs(&mut self, variables: &Value, value: &Value) -> Flow<Vec<(Expr, Expr)>> {
        Ok(match (variables, value) {
            (Value::Fixed(_), _) | (_, Value::Fixed(_)) => Vec::new(),
            (Value::Number(variable), _) => vec![(variable.expr.clone(), self.narrowed(variable, value)?)],
            (Value::Group(these), Value::Group(those)) => {
                let each = these.items.iter().zip(&*those.items).map(|(variables, value)| self.pairs(variables, value));
                each.collect::<Flow<Vec<_>>>()?.concat()
            }
            (Value::Group(_), _) => {
                self.pairs(variables, &Value::group(Form::Complex, [value.clone(), Value::Integer(0)]))?
            }
            (Value::Memory(this), Value::Memory(that)) => {
                this.offset.clone().zip(that.offset.clone()).into_iter().collect()
            }
            (Value::Part(this), Value::Part(that)) => vec![(this.place.clone(), that.place.clone())],
            _ => Vec::new(),
        })
    }

    pub fn put(&mut self, variables: &Value, value: &Value) -> Flow<()> {
        let pairs = self.pairs(variables, value)?;
        self.assign_together(pairs);
        Ok(())
    }

    /// No value sees the assignments before it.
    pub fn assign_together(&mut self, mut pairs: Vec<(Expr, Expr)>) {
        let mut assigned = FxHashSet::default();
        for (target, value) in &mut pairs {
            if value.variables().any(|variable| assigned.contains(&variable.name)) {
                *value = self.copy_of(target, value.clone());
            }
            assigned.extend(target.variables().next().map(|variable| variable.name.clone()));
        }
        let needed = pairs.into_iter().filter(|(target, value)| target != value);
        needed.for_each(|(target, value)| self.emit(Statement::Assign(target, value)));
    }

    /// A temporary that is named and typed after the model's variable.
    fn copy_of(&mut self, model: &Expr, value: Expr) -> Expr {
        let name = model.variables().next().map_or("value".into(), |variable| variable.name.clone());
        let type_name = self.pass.body.declarations.get(&name).and_then(|it| it.type_name.clone());
        let copy = self.variable(&format!("new_{name}"), value.ty());
        self.pass.body.declarations[&copy.name].type_name = type_name;
        self.emit(Statement::Assign((&copy).into(), value));
        Expr::Variable(copy)
    }

    /// The value, with `change` made to each of its expressions, which also gets a name for it.
    pub fn each_leaf(
        &mut self,
        value: &Value<'a>,
        name: &str,
        change: &mut impl FnMut(&mut Self, &str, Expr) -> Expr,
    ) -> Value<'a> {
        match value {
            Value::Number(number) => Value::number(change(self, name, number.expr.clone()), number.sort),
            Value::Group(group) if !value.is_known() => {
                let items = group.items.iter().enumerate();
                let items = items.map(|(at, item)| self.each_leaf(item, &group.form.item_name(name, at), change));
                Value::Group(Group { items: items.collect(), ..*group })
            }
            Value::Memory(memory) => {
                Value::Memory(Memory { offset: memory.offset.clone().map(|it| change(self, name, it)), ..*memory })
            }
            Value::Part(part) => {
                let (Expr::Variable(variable), Some(record)) = (&part.place, part.record()) else {
                    return value.clone();
                };
                let place = change(self, name, part.place.clone());
                if let Some(copy) = place.variables().find(|copy| *copy != variable) {
                    self.pass.body.declarations[&copy.name].type_name = Some(record.name.as_str().into());
                }
                Value::Part(Rc::new(Part { place, ..(**part).clone() }))
            }
            other => other.clone(),
        }
    }

    pub fn steady(&mut self, value: &Value<'a>, name: &str) -> Value<'a> {
        self.each_leaf(value, name, &mut |this, name, leaf| this.steadied(name, leaf))
    }

    pub fn pin(&mut self, value: &Value<'a>, name: &str) -> Value<'a> {
        self.each_leaf(value, name, &mut |this, name, leaf| this.pinned(name, leaf))
    }

    /// An expression is only evaluated where it is used. This keeps a value that was found before the statements
    /// from `mark` on from seeing what they do.
    pub fn protected(&mut self, value: &Value<'a>, mark: usize) -> Flow<Value<'a>> {
        let later = self.pass.body.block.split_off(mark);
        let writes_memory = statements(&later).any(Statement::writes_memory);
        let targets = statements(&later)
            .filter_map(|it| if let Statement::Assign(Expr::Variable(it), _) = it { Some(&it.name) } else { None });
        let targets: FxHashSet<_> = targets.collect();
        let value = self.each_leaf(value, "earlier", &mut |this, name, leaf| {
            let is_exposed =
                (writes_memory && leaf.reads_memory()) || leaf.variables().any(|it| targets.contains(&it.name));
            if is_exposed { this.temporary(name, leaf) } else { leaf }
        });
        self.pass.body.block.extend(later);
        Ok(value)
    }

    /// A study must see the claims on a value that is not used.
    pub fn discard(&mut self, value: &Value<'a>) {
        self.each_leaf(value, "", &mut |this, _, leaf| {
            if this.is_study() && !matches!(leaf, Expr::Variable(_) | Expr::Constant(_)) {
                this.emit(Statement::Evaluate(leaf.clone()));
            }
            leaf
        });
    }
}
