//! Arrays to and from files, and Marshal's strings.

use magnus::{Error, IntoValue, RArray, RModule, Value};
use opencl_rb_array::compiler::types::Type;
use opencl_rb_array::files::Contents;

use super::arguments::{Given, Owned};
use super::object::{Home, NdArray};
use crate::check;
use crate::fault::Outcome;
use crate::strings::string_of;
use crate::values::Binary;
use crate::vm::Vm;

/// An array, or a Hash of them.
fn load(vm: &Vm, home: Home, path: Value, real: Option<Type>) -> Outcome<Value> {
    let path = check::path(path, "a path")?;
    Ok(match home.with_session(vm, |session| session.load(&path, real))? {
        Contents::One(array) => home.wrap(array).into_value_with(vm.ruby),
        Contents::Named(arrays) => {
            let hash = vm.ruby.hash_new();
            arrays.into_iter().try_for_each(|(name, array)| hash.aset(name, home.wrap(array)))?;
            hash.into_value_with(vm.ruby)
        }
    })
}

/// Without names, there is one array.
fn save(vm: &Vm, home: Home, path: Value, names: Option<Vec<String>>, arrays: RArray, compresses: bool) -> Outcome<()> {
    let (path, owned) = (check::path(path, "a path")?, Owned::all(vm, &home, arrays)?);
    let mut arrays = owned.iter().filter_map(Owned::array);
    let contents = match names {
        None => arrays.next().map_or(Contents::Named(Vec::new()), Contents::One),
        Some(names) => Contents::Named(names.into_iter().zip(arrays).collect()),
    };
    home.with_session(vm, |session| session.save(&path, &contents, compresses))
}

fn dump(vm: &Vm, array: Given) -> Outcome<Value> {
    string_of(&array.home.with_session(vm, |session| session.dump(&array.array))?)
}

fn restore(vm: &Vm, home: Home, bytes: Binary) -> Outcome<NdArray> {
    home.make(vm, |session| session.restore(&bytes.0))
}

pub fn init(arrays: RModule) -> Result<(), Error> {
    expose!(arrays => load(home, path, real), save(home, path, names, arrays, compresses), dump(array), restore(home, bytes));
    Ok(())
}
