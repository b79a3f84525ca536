//! The calls without a receiver that only a kernel has: ids, local memory, barriers, atomics and casts.

use super::kinds::{Kind, TRUTH};
use super::slots::fits_int;
use super::state::{Flow, Origin, Translator};
use super::value::{Fixed, Memory, NIL, Value};
use crate::ir::{Atomic, Callee, Expr, Space, Statement, WorkItem};
use crate::operations::Op;
use crate::ruby::signature::{Element, Form};
use crate::types::Type;

const IDS: [(&str, WorkItem); 6] = [
    ("global_id", WorkItem::GlobalId),
    ("local_id", WorkItem::LocalId),
    ("group_id", WorkItem::Group),
    ("global_size", WorkItem::GlobalSize),
    ("local_size", WorkItem::LocalSize),
    ("group_count", WorkItem::GroupCount),
];
const ATOMICS: [(&str, Atomic); 9] = [
    ("atomic_add", Atomic::Combine(Op::Add)),
    ("atomic_sub", Atomic::Combine(Op::Subtract)),
    ("atomic_min", Atomic::Combine(Op::Minimum)),
    ("atomic_max", Atomic::Combine(Op::Maximum)),
    ("atomic_and", Atomic::Combine(Op::And)),
    ("atomic_or", Atomic::Combine(Op::Or)),
    ("atomic_xor", Atomic::Combine(Op::Xor)),
    ("atomic_exchange", Atomic::Exchange),
    ("atomic_compare_exchange", Atomic::CompareAndExchange),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    let others = ["barrier", "local_array", "cast", "vector", "loop", "Complex"];
    IDS.iter().map(|row| row.0).chain(ATOMICS.iter().map(|row| row.0)).chain(others)
}

impl<'a> Translator<'a> {
    pub fn intrinsic(&mut self, name: &str, arguments: &[Value<'a>]) -> Flow<Option<Value<'a>>> {
        if let Some((_, which)) = IDS.iter().find(|row| row.0 == name) {
            return self.id(*which, arguments).map(Some);
        }
        if let Some((_, atomic)) = ATOMICS.iter().find(|row| row.0 == name) {
            return self.atomic(*atomic, name, arguments).map(Some);
        }
        Ok(Some(match (name, arguments) {
            ("barrier", []) => self.barrier()?,
            ("barrier", _) => return self.refuse("barrier takes no arguments."),
            ("local_array", [Value::Fixed(Fixed::Symbol(ty)), sides @ ..]) if !sides.is_empty() => {
                self.local_array(ty, sides)?
            }
            ("local_array", _) => {
                return self.refuse("local_array takes a type and its sides, as in local_array(:float, 64).");
            }
            ("cast", [Value::Fixed(Fixed::Symbol(ty)), value]) => self.cast_to(ty, value)?,
            ("cast", _) => return self.refuse("cast takes a type and a number, as in cast(:uint, value)."),
            ("vector", items) => self.vector(items.to_vec())?,
            ("Complex", [Value::Group(it)]) if it.form == Form::Complex => arguments[0].clone(),
            ("Complex", [_] | [_, _]) => {
                arguments.iter().try_for_each(|part| self.sort_of(part).map(drop))?;
                Value::group(
                    Form::Complex,
                    [arguments[0].clone(), arguments.get(1).cloned().unwrap_or(Value::Integer(0))],
                )
            }
            _ => return Ok(None),
        }))
    }

    pub fn vector(&mut self, items: Vec<Value<'a>>) -> Flow<Value<'a>> {
        items.iter().try_for_each(|item| self.sort_of(item).map(drop))?;
        if items.is_empty() {
            self.refuse("a vector needs its numbers, as in vector(0.0, 1.0).")
        } else {
            Ok(Value::group(Form::Vector, items))
        }
    }

    fn id(&mut self, which: WorkItem, arguments: &[Value]) -> Flow<Value<'a>> {
        self.require_kernel("ask for a work-item's ids")?;
        let axis = match arguments {
            [] => 0,
            [Value::Integer(axis @ 0..=2)] => *axis as u8,
            _ => return self.refuse("the axis is 0, 1 or 2, and is known before the launch."),
        };
        let (wide, fits) = self.assume(Expr::WorkItem(which, axis, Type::Long), fits_int());
        Ok(Value::number(if fits { Expr::WorkItem(which, axis, Type::Int) } else { wide }, Kind::Counted))
    }

    fn barrier(&mut self) -> Flow<Value<'a>> {
        self.require_kernel("wait at a barrier")?;
        self.pass.has_widened |= !std::mem::replace(&mut self.findings.has_barrier, true);
        self.pass.changes += 1;
        if self.is_study() {
            let (label, refusal) = (
                self.shared_name("orb_barrier"),
                self.refusal(
                    "some of a group's work-items may get to this barrier while others do not, which would hang. \
                 Move it out of the branch or the loop that depends on an id, and let no work-item return before it.",
                ),
            );
            self.pass.barriers.insert(label.clone(), refusal);
            self.emit(Statement::Label(label));
        }
        self.emit(Statement::Barrier(Space::Global));
        Ok(NIL)
    }

    fn element_named(&self, name: &str) -> Flow<Element> {
        match Element::named(name) {
            Element::Unsupported(_) => {
                self.refuse(format!(":{name} is no type here. Use one such as :int, :uint, :long, :float or :float4."))
            }
            element => self.supported(element.ty().scalar).map(|_| element),
        }
    }

    fn local_array(&mut self, ty: &str, sides: &[Value<'a>]) -> Flow<Value<'a>> {
        self.require_kernel("have local memory")?;
        if !self.pass.body.is_kernel {
            return self
                .refuse("only the kernel itself makes local memory. Make it there, and pass it to the function.");
        }
        let known =
            |side: &Value| if let Value::Integer(side @ 1..) = side { usize::try_from(*side).ok() } else { None };
        let Some(sides) = sides.iter().map(known).collect::<Option<Vec<_>>>() else {
            return self.refuse(
                "a local_array's sides are positive, and known before the launch. \
                 Write a number or a constant, or pass OpenCL.local(type, count) as an argument.",
            );
        };
        let (element, room) = (self.element_named(ty)?, self.request.target.local_memory);
        let size = element.ty().scalar.size() * element.ty().lanes.next_power_of_two();
        if sides.iter().fold(size, |bytes, side| bytes.saturating_mul(*side)) > room {
            return self
                .refuse(format!("this is more than the device's {room} bytes of local memory. Make it smaller."));
        }
        let (key, name) = (self.new_key(), self.hinted("shared"));
        self.add_array(key, &name, (Origin::Local, Space::Local), element, &sides, None);
        Ok(Value::Memory(Memory { root: key, depth: 0, offset: None }))
    }

    /// As an array's `cast` does: an integer wraps, and a real saturates.
    fn cast_to(&mut self, name: &str, value: &Value<'a>) -> Flow<Value<'a>> {
        match (self.element_named(name)?, value) {
            (Element::Number(ty) | Element::Vector(ty, _), Value::Group(group)) if value.list().is_some() => {
                let items = group.items.iter().map(|item| self.cast_to(ty.name(), item)).collect::<Flow<Vec<_>>>()?;
                Ok(Value::group(if name == ty.name() { group.form } else { Form::Vector }, items))
            }
            (Element::Number(ty), _) if value.sort().is_some() => {
                let is_loose = value.sort().is_some_and(|sort| sort.kind == Kind::Loose) && !ty.is_real();
                let from = if is_loose { self.converted(value, self.real)? } else { self.converted(value, ty)? };
                Ok(Value::number(from.cast(ty), if ty == Type::Bool { TRUTH } else { Kind::Typed(ty) }))
            }
            _ => self.refuse(format!("{} cannot be cast to :{name}.", self.describe(value))),
        }
    }

    fn atomic(&mut self, atomic: Atomic, name: &str, arguments: &[Value<'a>]) -> Flow<Value<'a>> {
        self.require_kernel("write to memory")?;
        let count = if atomic == Atomic::CompareAndExchange { 2 } else { 1 };
        let place = match arguments.split_at_checked(arguments.len().wrapping_sub(count)) {
            Some(([Value::Memory(memory), indices @ ..], _)) => self.locate(memory, indices, true)?,
            _ => NIL,
        };
        let Value::Part(part) = place else {
            let values = if count == 2 { "expected, new" } else { "1" };
            return self.refuse(format!(
                "{name} takes memory, an index for each axis, and then its values: {name}(counts, i, {values})."
            ));
        };
        let (space, target) = (self.written(&part)?, &self.request.target);
        let ty = match part.element {
            _ if !matches!(space, Space::Global | Space::Local) => {
                return self.refuse("a work-item's own Array needs no atomic. Use +=.");
            }
            Element::Number(ty) if ty.size() == 8 && !target.has_long_atomics => {
                return self.refuse("this device has no atomics of 64 bits. Use :int, :uint or :float.");
            }
            Element::Number(ty)
                if ty.size() >= 4 && !matches!(atomic, Atomic::Combine(op) if op.form(ty).is_none()) =>
            {
                ty
            }
            _ => return self.refuse(format!("{name} cannot work on these elements. Use :int or :uint.")),
        };
        let mut operands = vec![Expr::AddressOf(part.place.clone().into())];
        for value in &arguments[arguments.len() - count..] {
            operands.push(self.stored(value, ty)?);
        }
        let name = self.hinted("old");
        let old = Expr::Variable(self.variable(&name, ty));
        let call = Expr::Call(Callee::Atomic(atomic, space), operands.into(), ty.into());
        self.emit_guarded(part.is_doubtful || space == Space::Global, Statement::Assign(old.clone(), call));
        Ok(Value::number(old, Kind::Typed(ty)))
    }
}
