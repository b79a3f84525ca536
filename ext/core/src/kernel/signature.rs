//! What each parameter takes, and the check of an argument against it.

use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::context::Context;
use crate::driver::constants::{CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY};
use crate::driver::memory::Form;
use crate::driver::sampler::Sampler;
use crate::element::{Element, Scalar};
use crate::memory::Memory;
use crate::{Result, refuse};

pub type Bytes = SmallVec<[u8; 16]>;

#[derive(Clone)]
pub enum Argument {
    Memory(Arc<Memory>),
    Sampler(Arc<Sampler>),
    Null,
    /// The on-device queue of whichever device runs the launch.
    DeviceQueue,
    Value(Bytes),
    Local(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Global,
    Constant,
    Local,
    Value,
    Image,
    Sampler,
    Pipe,
    DeviceQueue,
    /// The driver told nothing.
    Unknown,
}

/// What a parameter takes on the quick path, worked out once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shortcut {
    Integer { least: i64, most: i64, size: u8 },
    Real(Scalar),
    Buffer,
}

pub struct Parameter {
    /// As in the source, for messages.
    pub declaration: String,
    pub kind: Kind,
    /// With typedefs resolved; without the `*`.
    pub type_name: String,
    /// `None` for a struct, or where it is unknown.
    pub element: Option<Element>,
    pub is_struct: bool,
    /// Of a struct passed by value, where known.
    pub size: Option<usize>,
    pub reads: bool,
    pub writes: bool,
    /// Struct layouts found to match the compiler's.
    pub approved_layouts: Mutex<Vec<u64>>,
}

impl Parameter {
    #[cold]
    pub fn refuse<T>(&self, given: &str) -> Result<T> {
        let wanted = match (self.kind, &self.element) {
            (Kind::Global | Kind::Constant, _) => "a buffer, or OpenCL::NULL for no buffer".into(),
            (Kind::Local, Some(element)) => format!("OpenCL.local(:{element}, count)"),
            (Kind::Local, None) => "OpenCL.local(type, count)".into(),
            (Kind::Value, Some(Element::Numeric { lanes: 1, .. })) => "a number".into(),
            (Kind::Value, Some(Element::Numeric { lanes, .. })) => format!("an Array of {lanes} numbers"),
            (Kind::Value, _) if self.is_struct => {
                "a Hash of its fields, or a value of an OpenCL.struct, made with its `new`".into()
            }
            (Kind::Image, _) => format!("an image that is an {}", self.type_name),
            (Kind::Sampler, _) => "an OpenCL.sampler".into(),
            (Kind::Pipe, _) => "an OpenCL.pipe".into(),
            (Kind::DeviceQueue, _) => "OpenCL::DEVICE_QUEUE".into(),
            _ => "a buffer or OpenCL.scalar(type, value), as the driver does not tell this parameter's type".into(),
        };
        refuse!(Type, "got {given}; pass {wanted}")
    }

    pub(super) fn shortcut(&self) -> Option<Shortcut> {
        match (self.kind, &self.element) {
            (Kind::Global | Kind::Constant, _) => Some(Shortcut::Buffer),
            (Kind::Value, &Some(Element::Numeric { scalar, lanes: 1 })) if scalar.is_real() => {
                Some(Shortcut::Real(scalar))
            }
            (Kind::Value, &Some(Element::Numeric { scalar, lanes: 1 })) => {
                let (least, most) = scalar.integer_range();
                let (least, most) = (least.try_into().ok()?, most.try_into().unwrap_or(i64::MAX));
                Some(Shortcut::Integer { least, most, size: scalar.size() as u8 })
            }
            _ => None,
        }
    }

    /// Whether `element` is a struct that the host has yet to compare with the compiler's.
    #[inline]
    pub fn needs_approval(&self, element: &Element) -> bool {
        matches!(element, Element::Record(record) if self.is_struct && !self.approved_layouts.lock().contains(&record.id))
    }

    /// Any width of a scalar fits any other behind a pointer, as `vload` would have it.
    #[inline(always)]
    fn points_to(&self, given: &Element) -> bool {
        match (&self.element, given) {
            (_, Element::Void) | (Some(Element::Void), _) => true,
            (Some(Element::Numeric { scalar: wanted, .. }), Element::Numeric { scalar, .. }) => wanted == scalar,
            (Some(_), _) => false,
            (None, Element::Numeric { .. }) => !self.is_struct,
            (None, Element::Record(_)) => !self.needs_approval(given),
        }
    }

    /// For a pointer, the part of `check_memory` that the driver's side leaves. False leaves the verdict to that.
    #[inline(always)]
    pub(super) fn takes_plainly(&self, memory: &Memory, element: &Element) -> bool {
        let is_unrestricted = self.kind == Kind::Global && memory.flags & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY) == 0;
        self.points_to(element)
            && memory.is_plain(self.writes)
            && (is_unrestricted || self.check_access(memory, &memory.context).is_ok())
    }

    pub fn check_memory(&self, memory: &Memory, element: &Element, context: &Context) -> Result<()> {
        match (memory.driver.form(), self.kind) {
            (_, Kind::Unknown) => {}
            (Form::Buffer | Form::Svm, Kind::Global | Kind::Constant) if self.points_to(element) => {}
            (Form::Buffer | Form::Svm, Kind::Global | Kind::Constant) => return self.refuse_element(element),
            (Form::Image(layout), Kind::Image) if self.type_name.is_empty() || layout.type_name() == self.type_name => {
            }
            (Form::Pipe { packet_size }, Kind::Pipe)
                if self.points_to(element)
                    && self.element.as_ref().is_none_or(|wanted| wanted.size() == *packet_size) => {}
            (Form::Image(layout), _) => return self.refuse(&format!("an {}", layout.type_name())),
            (Form::Pipe { .. }, _) => return self.refuse(&format!("a pipe of {element}")),
            _ => return self.refuse("a buffer"),
        }
        context.admit(&memory.context.state, "memory")?;
        if self.kind == Kind::Unknown { Ok(()) } else { self.check_access(memory, context) }
    }

    #[inline(never)]
    fn check_access(&self, memory: &Memory, context: &Context) -> Result<()> {
        if self.writes && memory.flags & CL_MEM_READ_ONLY != 0 {
            refuse!(Argument, "got read-only memory; declare the parameter const, or make it with access: :read_write");
        }
        if self.reads && !self.writes && memory.flags & CL_MEM_WRITE_ONLY != 0 {
            refuse!(Argument, "got write-only memory; make it with access: :read_write");
        }
        if self.kind == Kind::Constant
            && let Some(device) = context.devices().iter().find(|device| memory.size > device.constant_memory)
        {
            refuse!(
                Argument,
                "got {} bytes, but {} has {} of constant memory; declare it global const",
                memory.size,
                device.name,
                device.constant_memory
            );
        }
        Ok(())
    }

    #[cold]
    fn refuse_element(&self, given: &Element) -> Result<()> {
        match (&self.element, given) {
            (Some(Element::Numeric { scalar, .. }), &Element::Numeric { lanes, .. }) => {
                let (lane, converted) =
                    (Element::Numeric { scalar: *scalar, lanes: 1 }, Element::Numeric { scalar: *scalar, lanes });
                refuse!(
                    Type,
                    "got a buffer of {given}; use a :{lane} buffer, such as OpenCL.buffer(:{converted}, buffer.to_a), \
                     or an array's cast(:{lane})"
                )
            }
            (Some(wanted), _) => refuse!(Type, "got a buffer of {given}; use a :{wanted} buffer"),
            (None, _) => refuse!(
                Type,
                "got a buffer of {given}; use a buffer of the program's `struct`, or buffer.as(:void) if these very \
                 bytes are the structs"
            ),
        }
    }

    pub fn accept_sampler(&self, sampler: Arc<Sampler>, context: &Context) -> Result<Argument> {
        if !matches!(self.kind, Kind::Sampler | Kind::Unknown) {
            return self.refuse("a sampler");
        }
        context.driver.admit(sampler.context(), "a sampler")?;
        Ok(Argument::Sampler(sampler))
    }

    /// For what states its own type: `OpenCL.scalar`, `OpenCL.local`, a struct's value and the constants.
    pub fn accept_literal(&self, argument: &Argument, element: &Element) -> Result<Argument> {
        let fits = match (argument, self.kind) {
            (_, Kind::Unknown) | (Argument::Null, Kind::Global | Kind::Constant) => true,
            (Argument::DeviceQueue, Kind::DeviceQueue) => true,
            (Argument::Local(_), Kind::Local) => self.points_to(element),
            (Argument::Value(bytes), Kind::Value) => match &self.element {
                Some(wanted) => wanted == element,
                None => self.points_to(element) && self.size.is_none_or(|size| size == bytes.len()),
            },
            _ => false,
        };
        match argument {
            _ if fits => Ok(argument.clone()),
            Argument::Local(_) => self.refuse(&format!("local memory of {element}")),
            Argument::Value(bytes) => self.refuse(&format!("a value of type {element} ({} bytes)", bytes.len())),
            Argument::DeviceQueue => self.refuse("OpenCL::DEVICE_QUEUE"),
            _ => self.refuse("OpenCL::NULL"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parameter(kind: Kind, type_name: &str) -> Parameter {
        let element = Element::parse(type_name);
        Parameter {
            declaration: String::new(),
            kind,
            type_name: type_name.into(),
            is_struct: element.is_none(),
            element,
            size: None,
            reads: true,
            writes: true,
            approved_layouts: Mutex::default(),
        }
    }

    #[test]
    fn a_float_buffer_fits_float_pointers_of_any_width() {
        let float = Element::parse("float").unwrap();
        let fits =
            ["float", "float4", "void", "int", "Body"].map(|name| parameter(Kind::Global, name).points_to(&float));
        assert_eq!(fits, [true, true, true, false, false]);
    }

    #[test]
    fn eight_bytes_are_no_pointer() {
        let eight_bytes = Argument::Value(Bytes::from_slice(&[1; 8]));
        assert!(
            parameter(Kind::Global, "long").accept_literal(&eight_bytes, &Element::parse("long").unwrap()).is_err()
        );
    }
}
