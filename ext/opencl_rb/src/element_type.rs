//! `Native::ElementType`: what a buffer holds.

use magnus::value::{Lazy, Opaque, ReprValue};
use magnus::{
    DataTypeFunctions, IntoValue, Module, RArray, RHash, RModule, RString, Ruby, Symbol, TypedData, Value, gc,
};
use opencl_rb_builds::inquiry::named_structs;
use opencl_rb_core::driver::host_memory::zeroed;
use opencl_rb_core::element::{Element, Field, Record, Scalar};
use opencl_rb_core::refuse;

use crate::check::{self, LARGEST_SIZE, items};
use crate::element::{encode, pack, unpack};
use crate::fault::Outcome;
use crate::strings::string_of;
use crate::values::{Binary, FromRuby, describe, suggestion, symbols};
use crate::vm::Vm;
use crate::wrapped::Wrapped;

static BY_NAME: Lazy<RHash> = Lazy::new(Ruby::hash_new);

#[derive(TypedData)]
#[magnus(class = "OpenCL::Native::ElementType", free_immediately, mark)]
pub struct NativeElement {
    element: Element,
    /// The Symbol or the StructType that users know it by.
    known_as: Opaque<Value>,
}

impl DataTypeFunctions for NativeElement {
    fn mark(&self, marker: &gc::Marker) {
        marker.mark(self.known_as);
    }
}

impl FromRuby for Element {
    fn from_ruby(value: Value) -> Outcome<Self> {
        Ok(Wrapped::<NativeElement>::from_ruby(value)?.element.clone())
    }
}

pub fn wrap(ruby: &Ruby, element: Element) -> NativeElement {
    NativeElement { known_as: ruby.to_symbol(element.to_string()).as_value().into(), element }
}

/// From a Symbol, a String or a StructType.
fn of(vm: &Vm, given: Value) -> Outcome<Value> {
    if Symbol::from_value(given).is_none() && RString::from_value(given).is_none() {
        let Some(own) = Wrapped::<NativeElement>::of(given) else {
            refuse!(Type, "a type is a Symbol such as :float, or an OpenCL.struct; not {}", describe(given));
        };
        return Ok(own.object());
    }
    let known = vm.ruby.get_inner(&BY_NAME);
    if let Some(found) = known.get(given) {
        return Ok(found);
    }
    let Some(element) = Element::parse(&check::text(given, "a type")?) else {
        let scalars = symbols(vm.ruby, Scalar::all().map(Scalar::name));
        let (listed, guess) = (scalars.join(", ")?, suggestion(given, scalars)?);
        refuse!(
            Argument,
            "unknown type {}; use one of {listed}, a vector such as :float4, or :void{guess}",
            given.inspect()
        );
    };
    let made = wrap(vm.ruby, element).into_value_with(vm.ruby);
    Ok(known.aset(given, made).map(|()| made)?)
}

fn identifier(name: Value, role: &str) -> Outcome<String> {
    let text = check::text(name, role)?;
    if !text.starts_with(|first: char| !first.is_ascii_digit())
        || !text.chars().all(|it| it == '_' || it.is_ascii_alphanumeric())
    {
        refuse!(Argument, "{role} must be a C identifier, not {}", name.inspect());
    }
    Ok(text)
}

/// A struct by OpenCL C's rules. Each field is a type, or a type and lengths.
fn declare(vm: &Vm, name: Value, fields: Value) -> Outcome<NativeElement> {
    let (fields, name) = (check::hash(fields, "the fields")?, identifier(name, "a struct's name")?);
    let field = |pair| {
        let [name, declared]: [Value; 2] = FromRuby::from_ruby(pair)?;
        let (name, row) = (identifier(name, "a field's name")?, RArray::from_value(declared));
        let element = Element::from_ruby(of(vm, row.map_or(Ok(declared), |row| row.entry(0))?)?)?;
        if element == Element::Void {
            refuse!(Argument, "field {name} cannot be void");
        }
        let length = |length| check::positive(length, format_args!("the length of {name}"), LARGEST_SIZE);
        let lengths = row.into_iter().flat_map(items).skip(1).map(length).collect::<Outcome<_>>()?;
        Ok(Field { name, element, lengths, offset: 0 })
    };
    let record = Record::new(name, items(fields.funcall("to_a", ())?).map(field).collect::<Outcome<_>>()?, None)?;
    named_structs::add(&record);
    Ok(wrap(vm.ruby, Element::Record(record)))
}

impl NativeElement {
    fn known_by(&self, _: &Vm, owner: Value) -> Outcome<Self> {
        Ok(Self { element: self.element.clone(), known_as: owner.into() })
    }

    fn known_as(&self, vm: &Vm) -> Outcome<Value> {
        Ok(vm.ruby.get_inner(self.known_as))
    }

    fn name(&self, _: &Vm) -> Outcome<String> {
        Ok(self.element.to_string())
    }

    fn bytesize(&self, _: &Vm) -> Outcome<usize> {
        Ok(self.element.size())
    }

    fn alignment(&self, _: &Vm) -> Outcome<usize> {
        Ok(self.element.alignment())
    }

    /// `nil` for a struct, and for void.
    fn scalar(&self, vm: &Vm) -> Outcome<Option<Symbol>> {
        Ok(self.element.scalar().map(|scalar| vm.ruby.to_symbol(scalar.name())))
    }

    fn lanes(&self, _: &Vm) -> Outcome<usize> {
        Ok(self.element.lanes())
    }

    /// A struct's, by their names: each one's type, lengths and offset.
    fn fields(&self, vm: &Vm) -> Outcome<Option<RHash>> {
        let Element::Record(record) = &self.element else { return Ok(None) };
        let row = |it: &Field| {
            (vm.ruby.to_symbol(&it.name), (wrap(vm.ruby, it.element.clone()), it.lengths.clone(), it.offset))
        };
        Ok(Some(vm.ruby.hash_from_iter(record.fields.iter().map(row))))
    }

    fn declaration(&self, _: &Vm) -> Outcome<Option<String>> {
        Ok(if let Element::Record(record) = &self.element { Some(record.declaration()) } else { None })
    }

    fn bytes_for(&self, _: &Vm, count: Value) -> Outcome<usize> {
        Ok(self.element.bytes_for(check::size(count, "size:")?)?)
    }

    fn count_in(&self, _: &Vm, bytes: usize) -> Outcome<usize> {
        Ok(self.element.count_in(bytes)?)
    }

    fn pack(&self, _: &Vm, array: RArray) -> Outcome<Value> {
        string_of(&pack(&self.element, array)?)
    }

    fn pack_one(&self, _: &Vm, value: Value) -> Outcome<Value> {
        let mut bytes = zeroed(self.element.size())?;
        encode(&self.element, value, &mut bytes).and_then(|()| string_of(&bytes))
    }

    fn unpack(&self, vm: &Vm, bytes: Binary) -> Outcome<RArray> {
        unpack(vm.ruby, &self.element, &bytes.0[..bytes.0.len() / self.element.size() * self.element.size()])
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = native.define_class("ElementType", ruby.class_object())?;
    expose!(class => of(given) as "for", declare(name, fields));
    expose!(class, NativeElement: known_by(owner), known_as(), name(), bytesize(), alignment(), scalar(), lanes());
    expose!(class, NativeElement: fields(), declaration(), bytes_for(count), count_in(bytes));
    expose!(class, NativeElement: pack(array), pack_one(value), unpack(bytes));
    class.define_alias("type", "known_as")
}
