//! Reads from a SPIR-V module what it needs, and the types of its specialization constants.

use std::collections::{BTreeMap, HashMap};

use opencl_rb_core::element::Scalar;
use opencl_rb_core::{Result, refuse};

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;
const CAPABILITY: u32 = 17;
const DEVICE_ENQUEUE: u32 = 19;
const TYPE_BOOL: u32 = 20;
const TYPE_INT: u32 = 21;
const TYPE_FLOAT: u32 = 22;
const SPEC_CONSTANT_TRUE: u32 = 48;
const SPEC_CONSTANT: u32 = 50;
const DECORATE: u32 = 71;
const SPEC_ID: u32 = 1;

#[derive(Clone, Copy)]
pub enum Constant {
    Truth,
    Real(Scalar),
    /// SPIR-V for OpenCL does not say whether it is signed, so here are both types.
    Integer(Scalar, Scalar),
}

pub struct Module(Vec<u32>);

impl Module {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let (words, rest) = bytes.as_chunks();
        let word = if bytes.starts_with(&MAGIC.to_be_bytes()) { u32::from_be_bytes } else { u32::from_le_bytes };
        let words: Vec<_> = words.iter().copied().map(word).collect();
        if words.len() <= HEADER_WORDS || words[0] != MAGIC || !rest.is_empty() {
            refuse!(InvalidBinary, "this is not a SPIR-V module");
        }
        let module = Self(words);
        match HEADER_WORDS + module.instructions().map(|(_, operands)| 1 + operands.len()).sum::<usize>() {
            end if end == module.0.len() => Ok(module),
            end => refuse!(InvalidBinary, "this SPIR-V module is damaged at word {end}"),
        }
    }

    /// Up to the first that is damaged.
    fn instructions(&self) -> impl Iterator<Item = (u32, &[u32])> {
        let mut rest = &self.0[HEADER_WORDS..];
        std::iter::from_fn(move || {
            let (first, operands) = rest.split_off(..(rest.first()? >> 16) as usize)?.split_first()?;
            Some((first & 0xFFFF, operands))
        })
    }

    pub(crate) fn enqueues(&self) -> bool {
        self.instructions().any(|instruction| matches!(instruction, (CAPABILITY, [DEVICE_ENQUEUE, ..])))
    }

    /// By their ids.
    pub fn constants(&self) -> BTreeMap<u32, Constant> {
        let (mut types, mut constants, mut ids) = (HashMap::new(), HashMap::new(), Vec::new());
        for (opcode, operands) in self.instructions() {
            match (opcode, operands) {
                (TYPE_BOOL..=TYPE_FLOAT, [result, rest @ ..]) => _ = types.insert(result, kind(opcode, rest.first())),
                (SPEC_CONSTANT_TRUE..=SPEC_CONSTANT, [ty, result, ..]) => _ = constants.insert(result, ty),
                (DECORATE, [target, SPEC_ID, id, ..]) => ids.push((*id, target)),
                _ => {}
            }
        }
        ids.into_iter().filter_map(|(id, target)| Some((id, (*types.get(constants.get(target)?)?)?))).collect()
    }
}

fn kind(opcode: u32, width: Option<&u32>) -> Option<Constant> {
    Some(match (opcode, width) {
        (TYPE_BOOL, _) => Constant::Truth,
        (TYPE_INT, Some(8)) => Constant::Integer(Scalar::Char, Scalar::Uchar),
        (TYPE_INT, Some(16)) => Constant::Integer(Scalar::Short, Scalar::Ushort),
        (TYPE_INT, Some(32)) => Constant::Integer(Scalar::Int, Scalar::Uint),
        (TYPE_INT, Some(64)) => Constant::Integer(Scalar::Long, Scalar::Ulong),
        (TYPE_FLOAT, Some(16)) => Constant::Real(Scalar::Half),
        (TYPE_FLOAT, Some(32)) => Constant::Real(Scalar::Float),
        (TYPE_FLOAT, Some(64)) => Constant::Real(Scalar::Double),
        _ => return None,
    })
}
