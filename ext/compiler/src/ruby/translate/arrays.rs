//! Arrays of a fixed size. One that never changes is only its items. One that changes is a private array, which a
//! single variable owns. A constant one is a table, once an index that is not known picks from it.

use std::rc::Rc;

use super::kinds::{Kind, Sort};
use super::sites::constant;
use super::state::{Flow, Origin, Root, Translator};
use super::value::{Group, Key, Memory, NIL, Owner, Shape, Value};
use crate::faults::Complaint;
use crate::ir::{Declaration, Expr, Extent, Space, Statement, Unroll, Variable};
use crate::operations::Op;
use crate::ruby::signature::{Element, Form, LONGEST_ARRAY, LONGEST_TABLE};
use crate::types::Type;

/// An index picks among this many items by comparisons, which needs no memory.
const MOST_CHOICES: usize = 4;

/// Of Arrays in Arrays that hold numbers or truths, and whose rows are equally long.
fn sides_of(value: &Value) -> Option<Vec<usize>> {
    let Value::Group(Group { form: Form::Array, items, .. }) = value else { return value.sort().map(|_| Vec::new()) };
    let inner = sides_of(items.first()?)?;
    items.iter().all(|item| sides_of(item).as_ref() == Some(&inner)).then(|| [vec![items.len()], inner].concat())
}

impl<'a> Translator<'a> {
    pub fn note_change(&mut self, owner: Owner) -> Flow<()> {
        let Owner::Variable(function, variable) = owner else {
            return self.refuse(
                "this Array is not the kernel's own to change. Put a copy in a variable, with dup, or use a buffer.",
            );
        };
        if self.findings.changed.insert(owner) || self.pass.has_widened {
            self.pass.has_widened = true;
            return Ok(());
        }
        let code = function.map_or(self.library, |function| self.pass.functions[function].code);
        self.refuse(format!(
            "the Array in {} cannot be changed here. Give it a variable of its own.",
            code.variables[variable].name
        ))
    }

    fn sort_of_all(&mut self, value: &Value<'a>, name: Option<&str>) -> Flow<Shape> {
        let mut shapes = value.leaves().map(|leaf| self.shape_of(leaf)).collect::<Flow<Vec<_>>>()?.into_iter();
        let first = shapes.next().unwrap_or(Shape::Number(Kind::Counted.into()));
        shapes.try_fold(first, |all, shape| self.join(&all, &shape, name))
    }

    pub fn add_array(
        &mut self,
        key: Key,
        name: &str,
        (origin, space): (Origin, Space),
        element: Element,
        sides: &[usize],
        sort: Option<Sort>,
    ) {
        let variable = Variable { name: self.shared_name(name), ty: element.ty() };
        let type_name = if let Element::Record(record) = &element { Some(record.name.as_str().into()) } else { None };
        let declaration = Declaration { variable, type_name, space, extent: Extent::Array(sides.iter().product()) };
        if space != Space::Constant {
            self.pass.body.declarations.insert(declaration.variable.name.clone(), declaration.clone());
        }
        let sides = sides.iter().map(|&side| Value::Integer(side as i128)).collect();
        let root = Root { name: name.into(), declaration, origin, element, sort, sides, index: Type::Int, image: None };
        self.pass.roots.insert(key, root.into());
    }

    fn add_numbers(
        &mut self,
        key: Key,
        name: &str,
        place: (Origin, Space),
        sides: &[usize],
        shape: Shape,
    ) -> Flow<Value<'a>> {
        let (Shape::Number(sort), ..=LONGEST_TABLE) = (shape, sides.iter().product()) else {
            return self.refuse(format!("an Array in a kernel holds at most {LONGEST_TABLE} numbers. Use a buffer."));
        };
        if place.1 == Space::Private && self.findings.has_barrier && self.request.target.loses_arrays_at_barriers {
            return self
                .refuse("this driver loses a work-item's own Arrays at a barrier. Use variables, or a local_array.");
        }
        self.add_array(key, name, place, Element::Number(sort.kind.ty(self.real)), sides, Some(sort));
        Ok(Value::Memory(Memory { root: key, depth: 0, offset: None }))
    }

    /// A variable's own array, which is given these contents.
    pub fn changeable(&mut self, key: Key, name: &str, value: &Value<'a>) -> Flow<Value<'a>> {
        let Some(sides) = sides_of(value) else {
            return self.refuse(format!(
                "{name} is changed, so it must hold numbers alone, in rows of one length. Fill it first, as in Array.new(8, 0.0)."
            ));
        };
        let shape = self.sort_of_all(value, Some(name))?;
        let shape = self.widen(key, shape, Some(name))?;
        if !self.pass.roots.contains_key(&key) {
            self.add_numbers(key, name, (Origin::Private(self.pass.roots.len()), Space::Private), &sides, shape)?;
        }
        let memory = Memory { root: key, depth: 0, offset: None };
        self.store_row(&memory, value).map(|()| Value::Memory(memory))
    }

    pub fn store_row(&mut self, row: &Memory, value: &Value<'a>) -> Flow<()> {
        let (root, sides) = (self.root(row.root), sides_of(value).unwrap_or_default());
        let is_same = |(own, side): (&Value, &usize)| matches!(own, Value::Integer(own) if *own == *side as i128);
        if sides.len() != root.sides.len() - row.depth || !root.sides[row.depth..].iter().zip(&sides).all(is_same) {
            return self.refuse(format!("{} keeps its size, and this is {}.", root.name, self.describe(value)));
        }
        match root.origin {
            Origin::Copy(owner) if self.pass.written.contains(&row.root) => return self.note_change(owner),
            Origin::Private(_) if value.is_shared() => {
                return self.refuse("this row has another name. Copy it with dup.");
            }
            Origin::Private(_) => {
                _ = self
                    .sort_of_all(value, Some(&root.name))
                    .and_then(|it| self.widen(row.root, it, Some(&root.name)))?
            }
            _ => {}
        }
        self.pass.written.insert(row.root);
        let (ty, count) = (root.declaration.variable.ty.scalar, sides.iter().product::<usize>());
        let values = value.leaves().map(|leaf| self.converted(leaf, ty)).collect::<Flow<Vec<_>>>()?;
        let start = row.offset.clone().map_or(0.into(), |offset| self.steadied("row", offset) * count);
        let element = |at: Expr| Expr::Element(root.declaration.variable.clone(), (&start + at).into());
        let (assignments, _) = self.nested(|this| {
            if count > 2 * MOST_CHOICES && this.is_steady(&values[0]) && values.iter().all(|value| *value == values[0])
            {
                let variable = Variable { name: this.own_name("at"), ty: Type::Int.into() };
                let at = Expr::from(&variable);
                let (condition, body) =
                    (at.is_below(count), vec![Statement::Assign(element(at.clone()), values[0].clone())]);
                this.emit(Statement::For {
                    variable,
                    first: 0.into(),
                    condition,
                    next: at + 1,
                    unroll: Unroll::AsTheDriverLikes,
                    body,
                });
            } else {
                this.assign_together(
                    values.into_iter().enumerate().map(|(at, value)| (element(at.into()), value)).collect(),
                );
            }
            Ok(())
        })?;
        assignments.into_iter().for_each(|statement| self.emit_guarded(row.offset.is_some(), statement));
        Ok(())
    }

    /// A private array ends with the block or the function that made it, so its items are what goes out.
    pub fn copied_out(&mut self, value: Value<'a>, first_root: usize) -> Flow<Value<'a>> {
        match &value {
            Value::Memory(memory) if matches!(self.root(memory.root).origin, Origin::Private(at) if at >= first_root) =>
            {
                let items = self
                    .spread(value)?
                    .into_iter()
                    .map(|item| self.copied_out(item, first_root))
                    .collect::<Flow<Vec<_>>>()?;
                Ok(self.steady(&Value::array(items), "item"))
            }
            Value::Group(group) if value.leaves().any(|leaf| matches!(leaf, Value::Memory(_))) => {
                let items =
                    group.items.iter().map(|item| self.copied_out(item.clone(), first_root)).collect::<Flow<_>>()?;
                Ok(Value::Group(Group { items, ..*group }))
            }
            _ => Ok(value),
        }
    }

    pub fn item_of(&mut self, group: &Group<'a>, indices: &[Value<'a>], name: &str) -> Flow<Value<'a>> {
        let (items, size) = (&group.items, group.items.len() as i128);
        let from_start = |at: i128| if at < 0 { at + size } else { at };
        let slice = |first: i128, end: i128| {
            let (first, end) = (usize::try_from(first).ok()?, end.clamp(first, size.max(first)) as usize);
            Some(Value::array(items.get(first..end)?.iter().cloned()))
        };
        let known = match indices {
            [Value::Integer(at)] => usize::try_from(from_start(*at)).ok().and_then(|at| items.get(at)).cloned(),
            [Value::Integer(first), Value::Integer(count @ 0..)] => {
                slice(from_start(*first), from_start(*first).saturating_add(*count))
            }
            [Value::Group(Group { form: Form::Range { excludes_end }, items: ends, .. })] => match &ends[..] {
                [Value::Integer(first), Value::Integer(last)] => {
                    slice(from_start(*first), from_start(*last) + i128::from(!excludes_end))
                }
                [Value::Integer(first), last] if last.is_nil() => slice(from_start(*first), size),
                [first, Value::Integer(last)] if first.is_nil() => {
                    slice(0, from_start(*last) + i128::from(!excludes_end))
                }
                _ => {
                    return self
                        .refuse("a slice needs ends that are known before the launch. Index the items one by one.");
                }
            },
            [index] if size > 0 => return self.picked(group, index, name),
            _ => {
                return self
                    .refuse("an Array takes one index, or a start and a length that are known before the launch.");
            }
        };
        known.map_or_else(
            || self.refuse(format!("this is outside {name}, which has {size} items, and would be nil.")),
            Ok,
        )
    }

    fn picked(&mut self, group: &Group<'a>, index: &Value<'a>, name: &str) -> Flow<Value<'a>> {
        let whole = Value::Group(Group { form: Form::Array, ..group.clone() });
        let is_flat = group.items.iter().all(|item| item.sort().is_some());
        let is_uniform = whole.leaves().all(Value::is_real) || !whole.leaves().any(Value::is_real);
        let needs_memory = !is_flat || whole.is_known() || group.items.len() > MOST_CHOICES;
        if let Some(sides) = sides_of(&whole).filter(|_| (is_flat || is_uniform) && needs_memory) {
            let memory = self.in_memory(&whole, &sides, name, group.owner)?;
            return self.locate(&memory, std::slice::from_ref(index), false);
        }
        let index = self.pin(index, "index");
        if let Some(Value::Group(first)) = group.items.first()
            && let Some(rows) = group.items.iter().map(|row| same_as(first, row)).collect::<Option<Vec<_>>>()
        {
            let mut column = |at: usize| {
                let items = rows.iter().map(|row| row[at].clone()).collect();
                self.picked(&Group { items, ..*group }, &index, name).and_then(|item| self.settled(item))
            };
            let items = (0..first.items.len()).map(&mut column).collect::<Flow<_>>()?;
            return Ok(Value::Group(Group { items, ..*first }));
        }
        let complaint = Complaint::Index { name: name.into(), axis: (0, 1), writes: false };
        let (at, _) = self.position(&index, &Value::Integer(group.items.len() as i128), complaint)?;
        // A study leaves a negative index as it is, so it must not learn which item that picks.
        let at = if self.is_study() { Expr::built_in("abs", &[at], Type::Int) } else { at };
        let at = self.pinned("index", at);
        self.chosen(&group.items, &at, 0)
    }

    fn chosen(&mut self, items: &[Value<'a>], index: &Expr, first: usize) -> Flow<Value<'a>> {
        let (lower, upper) = items.split_at(items.len() / 2);
        if lower.is_empty() {
            return Ok(upper.first().cloned().unwrap_or(NIL));
        }
        let is_lower = index.with(Op::Less, &constant(index.ty().scalar, (first + lower.len()) as i128));
        self.branch(
            Value::truth(is_lower),
            |this| this.chosen(lower, index, first),
            |this| this.chosen(upper, index, first + lower.len()),
        )
    }

    fn in_memory(&mut self, array: &Value<'a>, sides: &[usize], name: &str, owner: Owner) -> Flow<Memory> {
        let (key, shape) = (self.new_key(), self.sort_of_all(array, None)?);
        let memory = Memory { root: key, depth: 0, offset: None };
        if !array.is_known() {
            self.add_numbers(key, &format!("{name}_items"), (Origin::Copy(owner), Space::Private), sides, shape)?;
            return self.store_row(&memory, array).map(|()| memory);
        }
        let ty = if let Shape::Number(sort) = &shape { sort.kind.ty(self.real).storage() } else { Type::Int };
        let mut contents = Vec::new();
        for leaf in array.leaves() {
            contents.extend(if let Expr::Constant(constant) = self.converted(leaf, ty)? {
                Some(constant)
            } else {
                None
            });
        }
        let extent = Extent::Table(contents.into());
        let is_same = |(key, table): &&(Key, Declaration)| {
            let root = self.root(*key);
            table.extent == extent && root.origin == Origin::Copy(owner) && root.sides.len() == 1 && sides.len() == 1
        };
        if let Some((key, _)) = self.pass.tables.iter().find(is_same) {
            return Ok(Memory { root: *key, ..memory });
        }
        self.add_numbers(key, name, (Origin::Copy(owner), Space::Constant), sides, shape)?;
        let name = self.at_file_scope(self.root(key).declaration.variable.name.clone());
        if let Some(root) = self.pass.roots.get_mut(&key).and_then(Rc::get_mut) {
            (root.declaration.extent, root.declaration.variable.name) = (extent, name);
            self.pass.tables.push((key, root.declaration.clone()));
        }
        Ok(memory)
    }

    /// The items of what has a size that is known.
    pub fn spread(&mut self, value: Value<'a>) -> Flow<Vec<Value<'a>>> {
        match &value {
            Value::Group(Group { form: Form::Array | Form::Vector, items, .. }) => Ok(items.to_vec()),
            Value::Part(_) => match self.settled(value)? {
                record @ Value::Part(_) => Ok(vec![record]),
                other => self.spread(other),
            },
            Value::Memory(_) | Value::Sequence(_) | Value::Group(Group { form: Form::Range { .. }, .. }) => {
                self.unrolled(&value, LONGEST_ARRAY)
            }
            _ if value.is_nil() => Ok(Vec::new()),
            _ => Ok(vec![value]),
        }
    }
}

fn same_as<'a, 'b>(model: &Group<'a>, value: &'b Value<'a>) -> Option<&'b [Value<'a>]> {
    let Value::Group(group) = value else { return None };
    (group.form == model.form && group.items.len() == model.items.len()).then_some(&group.items)
}
