//! A dump's checksummed bytes, and the values in them.

use sha2::{Digest, Sha256};

use crate::recipe::DUMP_MAGIC as MAGIC;

const VERSION: u32 = 1;
const DEEPEST: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Nil,
    Truth(bool),
    Integer(u64),
    Bytes(Vec<u8>),
    /// A source's literals need not be UTF-8.
    Text(Vec<u8>),
    List(Vec<Value>),
    Map(Vec<(Value, Value)>),
}

pub fn seal(value: &Value) -> Vec<u8> {
    let mut bytes = [MAGIC, &VERSION.to_le_bytes()].concat();
    encode(value, &mut bytes);
    bytes.extend(Sha256::digest(&bytes));
    bytes
}

/// Or what is wrong with it.
pub fn unseal(bytes: &[u8]) -> Result<Value, String> {
    if !bytes.starts_with(MAGIC) {
        return Err("it does not start as a dump does; for a driver's own binary use build_binary".into());
    }
    let sound = bytes.split_last_chunk::<32>().filter(|(body, checksum)| Sha256::digest(body)[..] == checksum[..]);
    let (body, _) = sound.ok_or("its checksum is wrong, so it is cut short or damaged")?;
    let mut rest = body.get(MAGIC.len()..).unwrap_or_default();
    let version = u32::from_le_bytes(take(&mut rest)?);
    if version != VERSION {
        return Err(format!("it has format version {version}; upgrade opencl_rb, which reads version {VERSION}"));
    }
    let value = decode(&mut rest, 0)?;
    if rest.is_empty() { Ok(value) } else { Err("it has bytes after its end".into()) }
}

fn encode(value: &Value, out: &mut Vec<u8>) {
    let (tag, number) = match value {
        Value::Nil => (b'n', None),
        Value::Truth(truth) => (if *truth { b't' } else { b'f' }, None),
        Value::Integer(number) => (b'i', Some(*number)),
        Value::Bytes(bytes) => (b'b', Some(bytes.len() as u64)),
        Value::Text(bytes) => (b's', Some(bytes.len() as u64)),
        Value::List(items) => (b'a', Some(items.len() as u64)),
        Value::Map(pairs) => (b'h', Some(pairs.len() as u64)),
    };
    out.push(tag);
    out.extend(number.into_iter().flat_map(u64::to_le_bytes));
    match value {
        Value::Bytes(bytes) | Value::Text(bytes) => out.extend(bytes),
        Value::List(items) => items.iter().for_each(|item| encode(item, out)),
        Value::Map(pairs) => pairs.iter().flat_map(|(key, item)| [key, item]).for_each(|item| encode(item, out)),
        _ => {}
    }
}

const CUT_SHORT: &str = "it is cut short";

fn take<const N: usize>(rest: &mut &[u8]) -> Result<[u8; N], &'static str> {
    rest.split_off(..N).and_then(|bytes| bytes.try_into().ok()).ok_or(CUT_SHORT)
}

/// It trusts no length.
fn decode(rest: &mut &[u8], depth: usize) -> Result<Value, &'static str> {
    if depth > DEEPEST {
        return Err("it is nested too deeply");
    }
    let number = |rest: &mut &[u8]| take(rest).map(u64::from_le_bytes);
    let bytes = |rest: &mut &[u8]| {
        number(rest).and_then(|count| rest.split_off(..count as usize).map(<[u8]>::to_vec).ok_or(CUT_SHORT))
    };
    let item = |rest: &mut &[u8]| decode(rest, depth + 1);
    Ok(match take(rest)? {
        [b'n'] => Value::Nil,
        [tag @ (b't' | b'f')] => Value::Truth(tag == b't'),
        [b'i'] => Value::Integer(number(rest)?),
        [b'b'] => Value::Bytes(bytes(rest)?),
        [b's'] => Value::Text(bytes(rest)?),
        [b'a'] => Value::List((0..number(rest)?).map(|_| item(rest)).collect::<Result<_, _>>()?),
        [b'h'] => Value::Map((0..number(rest)?).map(|_| Ok((item(rest)?, item(rest)?))).collect::<Result<_, &str>>()?),
        _ => return Err("it holds an unknown kind of value"),
    })
}
