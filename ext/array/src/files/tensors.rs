//! .safetensors: the length of a header, that header in JSON, and then each array's elements.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{BufReader, Read, Write};

use opencl_rb_compiler::types::Type;
use opencl_rb_core::runtime::wait::unlocked;
use opencl_rb_core::{Error, Result, refuse};
use safetensors::tensor::{Dtype, Metadata, TensorInfo};

use super::elements::{Elements, Encoding, failure};
use crate::array::Array;
use crate::runtime::Session;

/// The format's own limit.
const LONGEST_HEADER: u64 = 100_000_000;
const TYPES: [(Type, Dtype); 14] = [
    (Type::Bool, Dtype::BOOL),
    (Type::Char, Dtype::I8),
    (Type::Uchar, Dtype::U8),
    (Type::Short, Dtype::I16),
    (Type::Ushort, Dtype::U16),
    (Type::Int, Dtype::I32),
    (Type::Uint, Dtype::U32),
    (Type::Long, Dtype::I64),
    (Type::Ulong, Dtype::U64),
    (Type::Half, Dtype::F16),
    (Type::Float, Dtype::F32),
    (Type::Float, Dtype::BF16),
    (Type::Double, Dtype::F64),
    (Type::Cfloat, Dtype::C64),
];

/// Each array's name and elements, in the file's order, which they fill to its end.
fn read_header(from: &mut impl Read, length: u64) -> Result<Vec<(String, Elements)>> {
    let mut bytes = [0; 8];
    from.read_exact(&mut bytes).map_err(failure)?;
    let claimed = u64::from_le_bytes(bytes);
    let Some(available) = (length - 8).checked_sub(claimed).filter(|_| claimed <= LONGEST_HEADER) else {
        refuse!(Format, "its header claims {claimed} bytes; the file has {length}, and the limit is {LONGEST_HEADER}")
    };
    let header: Metadata = serde_json::from_reader(from.take(claimed))
        .map_err(|error| Error::Format(format!("its header is damaged: {error}")))?;
    if header.data_len() as u64 != available {
        let state = if header.data_len() as u64 > available { "truncated" } else { "damaged" };
        refuse!(Format, "it is {state}: its arrays take {} bytes, and there are {available}", header.data_len());
    }
    let mut tensors: Vec<_> = header.tensors().into_iter().collect();
    tensors.sort_by(|one, other| (one.1.data_offsets, &one.0).cmp(&(other.1.data_offsets, &other.0)));
    let described = |(name, info): (String, &TensorInfo)| {
        let Some(&(ty, _)) = TYPES.iter().find(|it| it.1 == info.dtype) else {
            refuse!(Format, "{name:?} has the type {:?}, which no array has", info.dtype)
        };
        let encoding = if info.dtype == Dtype::BF16 { Encoding::Bfloat16 } else { Encoding::LittleEndian };
        let elements = Elements { ty, shape: info.shape[..].into(), encoding };
        elements.check(available).map(|()| (name, elements))
    };
    tensors.into_iter().map(described).collect()
}

impl Session<'_> {
    pub(super) fn read_tensors(&self, file: File, length: u64, real: Option<Type>) -> Result<Vec<(String, Array)>> {
        let mut from = BufReader::new(file);
        let all = unlocked(self.host, || read_header(&mut from, length))?;
        all.into_iter().map(|(name, elements)| Ok((name, self.read_elements(&mut from, &elements, real)?))).collect()
    }

    pub(super) fn write_tensors(&self, file: &mut File, arrays: &[(String, &Array)]) -> Result<()> {
        // The widest come first, so that each lies aligned.
        let (mut arrays, mut infos, mut end) = (arrays.to_vec(), Vec::new(), 0usize);
        arrays.sort_by_key(|(_, array)| Reverse(array.ty.size()));
        for (name, array) in &arrays {
            let Some(&(_, dtype)) = TYPES.iter().find(|it| it.0 == array.ty) else {
                refuse!(
                    Type,
                    "a .safetensors file cannot hold {name:?}, of {}; cast it to :cfloat, or use .npz",
                    array.ty
                )
            };
            if name == "__metadata__" {
                refuse!(Argument, "a .safetensors file keeps the name {name:?} for itself");
            }
            let data_offsets = (end, end.saturating_add(array.size().saturating_mul(array.ty.size())));
            infos.push((name.clone(), TensorInfo { dtype, shape: array.shape().to_vec(), data_offsets }));
            end = data_offsets.1;
        }
        let header = Metadata::new(None, infos).map_err(|error| Error::Range(error.to_string()))?;
        let mut json = serde_json::to_vec(&header).map_err(|error| Error::Internal(error.to_string()))?;
        json.resize(json.len().next_multiple_of(8), b' ');
        file.write_all(&[&(json.len() as u64).to_le_bytes(), &json[..]].concat()).map_err(failure)?;
        arrays.iter().try_for_each(|(_, array)| self.write_elements(file, array))
    }
}
