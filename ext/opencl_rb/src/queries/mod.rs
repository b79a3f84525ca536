//! The driver's answers, as Ruby values.

mod tables;

use magnus::value::ReprValue;
use magnus::{RArray, RHash, Ruby, Value};
use opencl_rb_core::Error;
use opencl_rb_core::driver::constants::{CL_INVALID_OPERATION, CL_INVALID_VALUE};
use opencl_rb_core::driver::info::{Info, text_of};
use opencl_rb_core::runtime::wait::await_turn;

pub use self::tables::{AFFINITY_DOMAINS, DEVICE, PARTITIONS, PLATFORM, WORK_GROUP};
use self::tables::{Format, Table};
use crate::fault::Outcome;
use crate::values::symbols;
use crate::vm::Vm;

/// A version, and then its name.
const NAMED_VERSION_BYTES: usize = 4 + 64;

/// Each name, and whether its answer is true or false.
pub fn names(ruby: &Ruby, table: Table) -> RArray {
    ruby.ary_from_iter(table.iter().map(|(name, _, format)| (ruby.to_symbol(name), *format == Format::Boolean)))
}

/// `nil` for a query that the driver does not know.
pub fn answer(vm: &Vm, info: Info, &(_, query, format): &(&str, u32, Format)) -> Outcome<Option<Value>> {
    await_turn(vm, None)?;
    match info.bytes(query) {
        Err(Error::Driver { code: CL_INVALID_VALUE | CL_INVALID_OPERATION, .. }) => Ok(None),
        bytes => Ok(Some(decode(vm.ruby, &bytes?, format)).inspect(|value| value.freeze())),
    }
}

pub fn answers(vm: &Vm, info: Info, table: Table) -> Outcome<RHash> {
    vm.ruby.hash_try_from_iter(
        table.iter().map(|row| answer(vm, info, row).map(|value| (vm.ruby.to_symbol(row.0), value))),
    )
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn version(bytes: &[u8]) -> String {
    let bits = number(bytes);
    format!("{}.{}.{}", bits >> 22, bits >> 12 & 0x3FF, bits & 0xFFF)
}

fn decode(ruby: &Ruby, bytes: &[u8], format: Format) -> Value {
    let (text, sizes) = (text_of(bytes), bytes.chunks_exact(8).map(number));
    let partition = |code: u64| PARTITIONS.iter().find(|way| way.1 as u64 == code).map(|way| way.0);
    match format {
        Format::Number => ruby.into_value(number(bytes)),
        Format::Boolean => ruby.into_value(number(bytes) != 0),
        Format::Sizes => ruby.ary_from_iter(sizes).as_value(),
        Format::Text => ruby.into_value(text),
        Format::Words => ruby.ary_from_iter(text.split_whitespace()).as_value(),
        Format::List => ruby.ary_from_iter(text.split(';').map(str::trim).filter(|name| !name.is_empty())).as_value(),
        Format::Version => ruby.into_value(version(bytes)),
        Format::NamedVersions => ruby
            .ary_from_iter(bytes.chunks_exact(NAMED_VERSION_BYTES).map(|it| (text_of(&it[4..]), version(&it[..4]))))
            .as_value(),
        Format::Flags(names) => {
            let set = names.iter().enumerate().filter(|(bit, name)| !name.is_empty() && number(bytes) >> bit & 1 == 1);
            symbols(ruby, set.map(|(_, name)| name)).as_value()
        }
        Format::Choice(names) => ruby.to_symbol(names.get(number(bytes) as usize).unwrap_or(&"unknown")).as_value(),
        Format::Partitions => symbols(ruby, sizes.filter_map(partition)).as_value(),
        Format::Partition => ruby.into_value(partition(number(bytes)).map(|way| ruby.to_symbol(way))),
    }
}
