//! NumPy's .npy: a header, and then the elements.

use std::io::{Read, Write};

use npyz::{DType, Endianness, NpyHeader, Order, WriteOptions, WriterBuilder};
use opencl_rb_compiler::types::Type;
use opencl_rb_core::{Error, Result, refuse};

use super::elements::{Elements, Encoding, failure};
use crate::array::Array;
use crate::runtime::Session;

/// NumPy's own limit.
const LONGEST_HEADER: usize = 10_000;

/// NumPy's letter for its kind, and its size.
fn code(ty: Type) -> String {
    let kind = match ty {
        Type::Bool => 'b',
        _ if ty.is_complex() => 'c',
        _ if ty.is_real() => 'f',
        _ if ty.is_signed() => 'i',
        _ => 'u',
    };
    format!("{kind}{}", ty.size())
}

/// The header's bytes. The parser gets none that would take it much memory or time.
fn header_bytes(from: &mut dyn Read) -> Result<Vec<u8>> {
    let mut bytes = vec![0; 12];
    from.read_exact(&mut bytes).map_err(failure)?;
    let (start, length) = match bytes[..] {
        [.., 1, _, low, high, _, _] => (10, u16::from_le_bytes([low, high]).into()),
        _ => (12, u32::from_le_bytes(bytes.as_chunks().0[2]) as usize),
    };
    if !bytes.starts_with(b"\x93NUMPY") || length < 2 {
        refuse!(Format, "it is not in the format of .npy");
    }
    if length > LONGEST_HEADER {
        refuse!(Format, "its header claims {length} bytes, and the limit is {LONGEST_HEADER}");
    }
    bytes.resize(start + length, 0);
    from.read_exact(&mut bytes[12..]).map_err(failure)?;
    if bytes[start..].iter().filter(|byte| b"{[(".contains(byte)).count() > 3 {
        refuse!(Format, "it holds records, and an array holds numbers; save each field by itself");
    }
    // The parser multiplies the sides, unchecked.
    let numbers = bytes[start..].split(|byte| !byte.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let mut numbers = numbers.map(|digits| String::from_utf8_lossy(digits).parse::<u64>().ok());
    if numbers.try_fold(1u64, |all, number| all.checked_mul(number?.max(1))).is_none() {
        refuse!(Format, "the size that its header claims overflows 64 bits");
    }
    Ok(bytes)
}

/// With whether they are column-major, in which case their shape is reversed.
fn elements_of(header: &[u8]) -> Result<(Elements, bool)> {
    let header = NpyHeader::from_reader(header).map_err(|_| Error::Format("its header is damaged".into()))?;
    if header.uses_pickled_array() {
        refuse!(Format, "it holds pickled Python objects, which could run any code");
    }
    let dtype = header.dtype();
    let known = |own: &npyz::TypeStr| {
        Type::ALL.into_iter().find(|&ty| code(ty) == own.to_string()[1..]).zip(Some(own.endianness()))
    };
    let Some((ty, order)) = (if let DType::Plain(own) = &dtype { known(own) } else { None }) else {
        refuse!(Format, "no array has the type {}", dtype.descr())
    };
    let encoding = if order == Endianness::Big { Encoding::BigEndian } else { Encoding::LittleEndian };
    let mut elements = Elements { ty, shape: header.shape().iter().map(|&side| side as usize).collect(), encoding };
    let is_column_major = header.order() == Order::Fortran;
    if is_column_major {
        elements.shape.reverse();
    }
    Ok((elements, is_column_major))
}

impl Session<'_> {
    /// It has `length` bytes at most.
    pub(super) fn read_npy(&self, from: &mut (dyn Read + Send), length: u64, real: Option<Type>) -> Result<Array> {
        let header = header_bytes(from)?;
        let (elements, is_column_major) = elements_of(&header)?;
        elements.check(length.saturating_sub(header.len() as u64))?;
        let array = self.read_elements(from, &elements, real)?;
        let backwards: Vec<_> = (0..elements.shape.len()).rev().collect();
        if is_column_major { self.copy(&array.view(array.layout.permuted(&backwards))) } else { Ok(array) }
    }

    pub(super) fn write_npy(&self, to: &mut (dyn Write + Send), array: &Array) -> Result<()> {
        let descr = format!("'{}{}'", if array.ty.size() == 1 { '|' } else { '<' }, code(array.ty));
        let shape: Vec<_> = array.shape().iter().map(|&side| side as u64).collect();
        let options = WriteOptions::new_header_only().dtype(DType::parse(&descr).map_err(failure)?).shape(&shape);
        options.writer(&mut *to).write_header_only().map_err(failure)?;
        self.write_elements(to, array)
    }
}
