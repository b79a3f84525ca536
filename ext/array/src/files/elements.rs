//! An array's elements as a file has them.

use std::io::{self, ErrorKind, Read, Write};

use opencl_rb_compiler::operations::Op;
use opencl_rb_compiler::shape::{self, Shape};
use opencl_rb_compiler::types::Type;
use opencl_rb_core::{Error, Result, refuse};

use crate::array::Array;
use crate::elementwise::Operand;
use crate::layout::check_shape;
use crate::number::Number;
use crate::runtime::Session;

pub fn failure(error: io::Error) -> Error {
    match (opencl_rb_core::driver::system::paths::errno(&error), error.kind()) {
        (None, ErrorKind::UnexpectedEof) => Error::Format("it ends too soon".into()),
        (None, ErrorKind::InvalidData | ErrorKind::InvalidInput) => Error::Format(format!("it is damaged: {error}")),
        (_, ErrorKind::OutOfMemory) => Error::Shortage("the host is out of memory".into()),
        (code, _) => Error::File { code, message: error.to_string() },
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    LittleEndian,
    BigEndian,
    /// The upper half of a float.
    Bfloat16,
}

pub struct Elements {
    pub ty: Type,
    pub shape: Shape,
    pub encoding: Encoding,
}

impl Elements {
    fn element_bytes(&self) -> usize {
        if self.encoding == Encoding::Bfloat16 { 2 } else { self.ty.size() }
    }

    /// Refuses a claim of more than `available` bytes.
    pub fn check(&self, available: u64) -> Result<()> {
        check_shape(&self.shape).map_err(|error| Error::Format(error.to_string()))?;
        let claimed = shape::count(&self.shape) as u128 * self.element_bytes() as u128;
        if claimed > available.into() {
            refuse!(
                Format,
                "it is truncated: shape {:?} of {} takes {claimed} bytes, and there are {available}",
                self.shape,
                self.ty
            );
        }
        Ok(())
    }
}

impl Session<'_> {
    /// Doubles that are to be narrower become floats on the host, since the device may have none.
    pub(super) fn read_elements(
        &self,
        from: &mut (dyn Read + Send),
        elements: &Elements,
        real: Option<Type>,
    ) -> Result<Array> {
        let (&Elements { ty, encoding, .. }, own) = (elements, elements.element_bytes());
        let wanted =
            real.filter(|_| ty.is_inexact()).map_or(ty, |real| if ty.is_complex() { real.complex() } else { real });
        let narrow = if ty.is_complex() { Type::Cfloat } else { Type::Float };
        let sent = if ty.part() == Type::Double && wanted.part() != Type::Double { narrow } else { ty };
        if self.runtime.supported(sent).is_err() {
            refuse!(
                Unsupported,
                "{} does not support double; load the file with real: :float",
                self.runtime.device.name
            );
        }
        let mut given = Vec::new();
        let array = self.upload(sent, elements.shape.clone(), |piece| {
            given.resize(if own == sent.size() { 0 } else { piece.len() / sent.size() * own }, 0);
            let bytes = if given.is_empty() { &mut *piece } else { &mut given };
            from.read_exact(bytes).map_err(failure)?;
            if encoding == Encoding::BigEndian {
                bytes.chunks_exact_mut(ty.part().size()).for_each(<[u8]>::reverse);
            }
            let floats = piece.as_chunks_mut().0.iter_mut();
            match encoding {
                Encoding::Bfloat16 => {
                    floats.zip(given.as_chunks().0).for_each(|(float, &[low, high])| *float = [0, 0, low, high])
                }
                _ => floats
                    .zip(given.as_chunks().0)
                    .for_each(|(float, &double)| *float = (f64::from_le_bytes(double) as f32).to_le_bytes()),
            }
            Ok(())
        })?;
        let array = self.cast(&array, wanted)?;
        self.eval(&[&array]).map(|()| array)
    }

    pub(super) fn write_elements(&self, to: &mut (dyn Write + Send), array: &Array) -> Result<()> {
        // A kernel may have left any byte for true.
        let plain = match array.ty {
            Type::Bool => self.binary(Op::Unequal, array, Operand::Number(Number::Bool(false)))?,
            _ => array.clone(),
        };
        self.download(&plain, |bytes| to.write_all(bytes).map_err(failure))
    }
}
