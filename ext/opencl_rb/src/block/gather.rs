//! A block's captured values and its arguments, as a signature and its leaves.

use std::collections::BTreeMap;
use std::sync::Arc;

use magnus::rb_sys::AsRawValue;
use magnus::value::ReprValue;
use magnus::{Fixnum, Integer, IntoValue, RArray, RComplex, RHash, RString, Range, Symbol, Value};
use opencl_rb_compiler::ir::Space;
use opencl_rb_compiler::ruby::{Element, Form, Image, Item, LONGEST_ARRAY, LONGEST_TABLE, Purpose, Record, Shared};
use opencl_rb_compiler::types::Type;
use opencl_rb_core::driver::memory::Form as MemoryForm;
use opencl_rb_core::element::{Element as Stored, Field, Number, Record as Layout, Scalar};
use opencl_rb_core::kernel::signature::Argument;
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::closure::NativeClosure;
use super::compiling::blocks;
use super::values::Values;
use crate::arguments::NativeLiteral;
use crate::check::truth;
use crate::element::{plain_number, unpack};
use crate::fault::Outcome;
use crate::image;
use crate::memory::NativeMemory;
use crate::nd_array::object::NdArray;
use crate::sampler::NativeSampler;
use crate::values::{FromRuby, describe};
use crate::vm::Vm;
use crate::wrapped::Wrapped;

/// Of Arrays and functions within each other.
const DEEPEST: usize = 64;

/// By the ids of their layouts.
static RECORDS: Mutex<BTreeMap<u64, Arc<Record>>> = Mutex::new(BTreeMap::new());

/// It must stay on the stack, where the GC finds its Ruby objects.
pub struct Gathering<'a> {
    vm: &'a Vm<'a>,
    purpose: Purpose,
    pub items: SmallVec<[Item; 12]>,
    pub leaves: Values,
    /// For each leaf, what a proof knows it by.
    pub numbers: SmallVec<[u64; 32]>,
    /// The first buffer, array, image or sampler, and the address of its context's state.
    pub resource: Option<(Value, usize)>,
    /// The block's own, and those of the functions that have been met.
    closure: Value,
    closures: Option<RArray>,
    depth: usize,
    /// How many more numbers the Array at hand may have.
    room: usize,
}

impl<'a> Gathering<'a> {
    #[inline(always)]
    pub fn new(vm: &'a Vm<'a>, purpose: Purpose) -> Self {
        let (items, numbers, leaves, closure) =
            (SmallVec::new(), SmallVec::new(), Values::new(vm.ruby), vm.ruby.qnil().as_value());
        Self { vm, purpose, items, leaves, numbers, resource: None, closure, closures: None, depth: 0, room: 0 }
    }

    /// The block and all that it captures, which come first.
    #[inline]
    pub fn block(&mut self, closure: &Wrapped<NativeClosure>) -> Outcome<()> {
        self.closure = closure.object();
        self.function(closure)
    }

    /// Gives what it is, if it is nothing that a block can take.
    #[inline(always)]
    pub fn argument(&mut self, value: Value) -> Outcome<Option<Arc<str>>> {
        let first = self.items.len();
        self.value(value, false)?;
        Ok(self.items[first..]
            .iter()
            .find_map(|item| if let Item::Unusable(why) = item { Some(why.clone()) } else { None }))
    }

    #[inline(always)]
    pub fn add(&mut self, item: Item, leaf: Value, number: u64) -> Outcome<()> {
        self.items.push(item);
        self.leaf(leaf, number)
    }

    #[inline(always)]
    fn leaf(&mut self, leaf: Value, number: u64) -> Outcome<()> {
        self.leaves.push(leaf);
        self.numbers.push(number);
        Ok(())
    }

    fn plain(&mut self, item: Item) -> Outcome<()> {
        self.items.push(item);
        Ok(())
    }

    fn unusable(&mut self, why: impl Into<Arc<str>>) -> Outcome<()> {
        self.plain(Item::Unusable(why.into()))
    }

    #[inline]
    fn function(&mut self, closure: &Wrapped<NativeClosure>) -> Outcome<()> {
        let code = closure.code(self.vm.ruby)?;
        self.items.push(Item::Function(Shared(code.code.clone()), closure.real));
        for at in 0..code.code.outside.len() {
            match closure.look_up(self.vm.ruby, &code, at)? {
                (Some(value), is_constant) => {
                    self.value(value, is_constant || matches!(self.purpose, Purpose::Fold(_)))?;
                }
                (None, _) => self.unusable("is not defined. Define it before the first launch.")?,
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn value(&mut self, value: Value, is_known: bool) -> Outcome<()> {
        match plain_number(value.as_raw()) {
            Some(Number::Integer(integer)) => self.integer(value, integer, is_known),
            Some(Number::Real(real)) if is_known => self.plain(Item::KnownReal(real.to_bits())),
            Some(Number::Real(real)) => self.add(Item::Real, value, sign_of(real)),
            None => match Wrapped::<NativeMemory>::of(value) {
                Some(memory) => self.memory(value, &memory),
                None => self.rare(value, is_known),
            },
        }
    }

    #[inline]
    fn integer(&mut self, value: Value, integer: i128, is_known: bool) -> Outcome<()> {
        match [Type::Int, Type::Long, Type::Ulong].into_iter().find(|ty| ty.holds((integer, integer))) {
            _ if is_known => self.plain(Item::KnownInteger(integer)),
            Some(ty) => self.add(Item::Integer(ty), value, integer as u64),
            None => self.unusable("has more than 64 bits. Pass it as a Float."),
        }
    }

    #[inline(always)]
    fn sized(&mut self, item: Item, value: Value, sides: impl Iterator<Item = usize>) -> Outcome<()> {
        self.add(item, value, 0)?;
        sides.into_iter().try_for_each(|side| self.leaf(side.into_value_with(self.vm.ruby), side as u64))
    }

    #[inline]
    fn memory(&mut self, value: Value, native: &NativeMemory) -> Outcome<()> {
        let memory = native.get()?;
        self.resource.get_or_insert((value, Arc::as_ptr(&memory.context.state) as usize));
        match (memory.driver.form(), self.purpose) {
            (MemoryForm::Buffer | MemoryForm::Svm, purpose) => match (element_of(&native.element), purpose) {
                (element, Purpose::Kernel) | (element @ Element::Number(_), Purpose::Element(_)) => {
                    let size = memory.size / native.element.size().max(1);
                    self.sized(Item::Memory { space: Space::Global, element, rank: 1 }, value, std::iter::once(size))
                }
                _ => self.unusable("is a buffer that this block cannot use. Use OpenCL.kernel."),
            },
            (MemoryForm::Image(layout), Purpose::Kernel) => {
                let image::Image { format, geometry: image::Geometry { sides, .. }, .. } = FromRuby::from_ruby(value)?;
                let channel = format.colour().scalar().and_then(type_of).expect("a colour is of 32 bits");
                self.sized(
                    Item::Image(Image { type_name: layout.type_name(), axes: sides.len(), channel }),
                    value,
                    sides.into_iter(),
                )
            }
            (MemoryForm::Image(_), _) => {
                self.unusable("is an image, which an array's block cannot use. Use OpenCL.kernel.")
            }
            _ => self.unusable("is a pipe, which only a kernel in C can use."),
        }
    }

    fn literal(&mut self, value: Value, NativeLiteral(argument, stored): &NativeLiteral) -> Outcome<()> {
        match (argument, element_of(stored), self.purpose) {
            (Argument::Value(bytes), Element::Number(ty), Purpose::Kernel | Purpose::Element(_)) => {
                let number = unpack(self.vm.ruby, stored, bytes)?.entry::<Value>(0)?;
                let bits = if ty.is_real() {
                    sign_of(f64::from_ruby(number)?)
                } else {
                    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
                };
                self.add(Item::Typed(Element::Number(ty)), number, bits)
            }
            (Argument::Value(_), element @ (Element::Vector(..) | Element::Record(_)), Purpose::Kernel) => {
                self.add(Item::Typed(element), value, 0)
            }
            (Argument::Local(bytes), element, Purpose::Kernel) => {
                let size = std::iter::once(bytes / stored.size().max(1));
                self.sized(Item::Memory { space: Space::Local, element, rank: 1 }, value, size)
            }
            _ => self
                .unusable(format!("is {}, which this block cannot use. Pass a number or a buffer.", value.inspect())),
        }
    }

    #[inline(never)]
    fn rare(&mut self, value: Value, is_known: bool) -> Outcome<()> {
        if let Some(array) = Wrapped::<NdArray>::of(value) {
            let context = array.home.with_session(self.vm, |session| session.context())?;
            self.resource.get_or_insert((value, Arc::as_ptr(&context.state) as usize));
            let (element, shape) = (Element::of_array(array.array.ty), array.array.shape());
            return match self.purpose {
                Purpose::Fold(_) => {
                    self.unusable("is an array, which a reduction's block cannot use. Apply it with map first.")
                }
                _ => self.sized(
                    Item::Memory { space: Space::Global, element, rank: shape.len() },
                    value,
                    shape.iter().copied(),
                ),
            };
        }
        if let Some(truth) = truth(value) {
            let leaf = u8::from(truth).into_value_with(self.vm.ruby);
            return if is_known {
                self.plain(Item::KnownTruth(truth))
            } else {
                self.add(Item::Typed(Element::Number(Type::Bool)), leaf, truth.into())
            };
        }
        if let Some(integer) = Integer::from_value(value).filter(|_| Fixnum::from_value(value).is_none()) {
            return self.integer(value, integer.to_i128().unwrap_or(i128::MAX), is_known);
        }
        if let Some(literal) = Wrapped::<NativeLiteral>::of(value) {
            return self.literal(value, &literal);
        }
        if let Some(sampler) = Wrapped::<NativeSampler>::of(value).filter(|_| self.purpose == Purpose::Kernel) {
            return match sampler.get()?.may_stray {
                true => self
                    .unusable("is a sampler that can read outside its image. Give it an addressing:, such as :clamp."),
                false => self.add(Item::Sampler, value, 0),
            };
        }
        if let Some(symbol) = Symbol::from_value(value) {
            return self.plain(Item::Symbol(symbol.name()?.into()));
        }
        if value.is_nil() {
            return self.plain(Item::Nil);
        }
        if self.depth == DEEPEST {
            return self.unusable(format!("is nested more than {DEEPEST} deep. Use a buffer."));
        }
        self.depth += 1;
        let outcome = self.compound(value, is_known);
        self.depth -= 1;
        outcome
    }

    fn compound(&mut self, value: Value, is_known: bool) -> Outcome<()> {
        let pair = |names: [&'static str; 2]| names.into_iter().map(|name| value.funcall::<_, _, Value>(name, ()));
        let (form, items) = match RArray::from_value(value) {
            Some(array) => (Form::Array, array),
            None if RComplex::from_value(value).is_some() => {
                (Form::Complex, self.vm.ruby.ary_try_from_iter(pair(["real", "imaginary"]))?)
            }
            None if Range::from_value(value).is_some() => (
                Form::Range { excludes_end: value.funcall("exclude_end?", ())? },
                self.vm.ruby.ary_try_from_iter(pair(["begin", "end"]))?,
            ),
            None => return self.other(value),
        };
        let (count, most, around) = (items.len(), if is_known { LONGEST_TABLE } else { LONGEST_ARRAY }, self.room);
        let is_outermost = around == 0;
        let Some(room) = (if is_outermost { most + 1 } else { around + 1 }).checked_sub(count).filter(|room| *room > 0)
        else {
            return self.unusable(format!("has more than {most} items. Put them in a buffer, or an NDArray."));
        };
        self.room = room;
        self.items.push(Item::Group(form, count));
        (0..count).try_for_each(|at| self.value(items.entry(at as isize)?, is_known))?;
        self.room = if is_outermost { 0 } else { self.room };
        Ok(())
    }

    /// A function, a class of exceptions, or what has no use here.
    fn other(&mut self, value: Value) -> Outcome<()> {
        let meaning = match Wrapped::<NativeClosure>::of(value) {
            Some(_) => value,
            None => blocks(self.vm.ruby)?.funcall("meaning_of", (value,))?,
        };
        let Some(closure) = Wrapped::<NativeClosure>::of(meaning) else {
            let advice = match () {
                _ if !meaning.is_nil() => return self.plain(Item::Class(String::from_ruby(meaning)?.into())),
                _ if RHash::from_value(value).is_some() => {
                    "Put its values in local variables, or pass a value of an OpenCL.struct."
                }
                _ if RString::from_value(value).is_some() => "Put its bytes in a :uchar buffer.",
                _ => "Put what the kernel needs of it in local variables, or in a buffer.",
            };
            return self.unusable(format!("is {}, which a kernel cannot use. {advice}", describe(value)));
        };
        let closures = *self.closures.get_or_insert_with(|| self.vm.ruby.ary_new_from_values(&[self.closure]));
        let is_it =
            |at: &usize| closures.entry::<Value>(*at as isize).is_ok_and(|it| it.as_raw() == closure.object().as_raw());
        if let Some(known) = (0..closures.len()).find(is_it) {
            return self.plain(Item::SameFunction(known));
        }
        closures.push(closure.object())?;
        let around = std::mem::take(&mut self.room);
        self.function(&closure).map(|()| self.room = around)
    }
}

fn sign_of(real: f64) -> u64 {
    if real < 0.0 { u64::MAX } else { 0 }
}

#[inline]
fn type_of(scalar: Scalar) -> Option<Type> {
    Some(match scalar {
        Scalar::Char => Type::Char,
        Scalar::Uchar => Type::Uchar,
        Scalar::Short => Type::Short,
        Scalar::Ushort => Type::Ushort,
        Scalar::Int => Type::Int,
        Scalar::Uint => Type::Uint,
        Scalar::Long => Type::Long,
        Scalar::Ulong => Type::Ulong,
        Scalar::Float => Type::Float,
        Scalar::Double => Type::Double,
        Scalar::Half => return None,
    })
}

#[inline]
fn element_of(stored: &Stored) -> Element {
    match (stored, stored.scalar().and_then(type_of)) {
        (Stored::Numeric { lanes: 1, .. }, Some(ty)) => Element::Number(ty),
        (Stored::Numeric { lanes, .. }, Some(ty)) => Element::Vector(ty, *lanes),
        (Stored::Record(layout), _) => Element::Record(record_of(layout)),
        _ => Element::Unsupported(stored.to_string().into()),
    }
}

fn record_of(layout: &Layout) -> Arc<Record> {
    let known = RECORDS.lock().get(&layout.id).cloned();
    known.unwrap_or_else(|| {
        let field = |it: &Field| {
            (
                it.name.clone(),
                it.lengths.iter().rfold(element_of(&it.element), |inner, &length| Element::Array(inner.into(), length)),
            )
        };
        let record = Record {
            name: layout.name.clone(),
            declaration: layout.declaration(),
            fields: layout.fields.iter().map(field).collect(),
        };
        RECORDS.lock().entry(layout.id).or_insert(record.into()).clone()
    })
}
