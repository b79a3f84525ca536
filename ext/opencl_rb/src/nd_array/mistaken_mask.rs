//! `x == 2` is `false`, and `false` is the index for all axes, so NumPy's `x[x == 2] = 0` would change every element.
//! The value cannot tell, so after such a test the caller's instructions are asked whether its boolean index was
//! written out.

use std::ffi::c_void;

use magnus::rb_sys::{FromRawValue, protect};
use magnus::value::ReprValue;
use magnus::{Error, Integer, RArray, RHash, RModule, Ruby, Symbol, Value};
use opencl_rb_core::refuse;
use parking_lot::Mutex;
use rb_sys::{Qnil, VALUE, rb_debug_inspector_t};

use super::arguments::Given;
use crate::check::{items, truth};
use crate::element::is_number;
use crate::fault::Outcome;
use crate::values::FromRuby;
use crate::values::text_of;
use crate::vm::Vm;

const TESTS: [&str; 3] = ["==", "!=", "!"];
/// How the names start of the instructions that push one value.
const PUSHES: [&str; 10] = [
    "put",
    "getlocal",
    "getinstance",
    "getglobal",
    "getclass",
    "duparray",
    "duphash",
    "dupstring",
    "opt_getconstant_path",
    "opt_getinlinecache",
];
/// What the others that an index or its value may be made of add to the stack.
const GROWTH: [(&str, i64); 5] =
    [("nop", 0), ("setn", 0), ("opt_setinlinecache", 0), ("getconstant", -1), ("newrange", -1)];
const SPREADS: [&str; 4] = ["splat", "concatarray", "concattoarray", "pushtoarray"];

/// For `false` and for `true`, the file of a test that has given it since such an index was last looked into.
static SUSPECTS: Mutex<[Option<String>; 2]> = Mutex::new([None, None]);

/// Gives `result` back. Its caller is the test that the user called.
fn note_test(vm: &Vm, result: bool, other: Value) -> Outcome<bool> {
    if is_number(other) || truth(other).is_some() || RArray::from_value(other).is_some() || Given::of(other).is_some() {
        let frame: Option<Value> =
            vm.ruby.module_kernel().funcall::<_, _, RArray>("caller_locations", (2, 1))?.entry(0)?;
        let file = frame.map(path_of).transpose()?;
        SUSPECTS.lock()[usize::from(result)] = file;
    }
    Ok(result)
}

fn path_of(frame: Value) -> Outcome<String> {
    text_of(frame.funcall("path", ())?)
}

/// The first `indices` of the arguments are the indices.
#[inline]
pub fn refuse(arguments: &[Value], indices: usize) -> Outcome<()> {
    for index in arguments[..indices].iter().filter_map(|&index| truth(index)) {
        let Some(file) = SUSPECTS.lock()[usize::from(index)].take() else { continue };
        let Some([frame, code]) = Option::<[Value; 2]>::from_ruby(caller()?)? else { continue };
        if path_of(frame)? != file {
            continue;
        }
        let steps = steps_of(code, frame.funcall("lineno", ())?)?;
        let count = arguments.iter().filter(|&&argument| truth(argument) == Some(index)).count();
        let is_tested = |at: usize| {
            steps[at].call.as_ref().is_some_and(|call| TESTS.contains(&&*call.0)) && becomes_an_index(&steps[at + 1..])
        };
        let spreads = steps.iter().any(|step| SPREADS.iter().any(|part| step.name.contains(part)));
        if (0..steps.len()).any(is_tested) || (literals(&steps, index) < count && !spreads) {
            refuse!(
                Argument,
                "this index is {index}, from ==, != or ! on a whole array, and would take every element; for a mask \
                 write x.eq(2), x.ne(2) or ~mask"
            );
        }
    }
    Ok(())
}

struct Step {
    name: String,
    /// The method that it calls, and the count of its arguments.
    call: Option<(String, i64)>,
    literal: Option<bool>,
}

impl Step {
    fn read(step: RArray) -> Outcome<Self> {
        let ruby = Ruby::get_with(step);
        let call = |data: RHash| {
            let [method, count, keywords] = ["mid", "orig_argc", "kw_arg"].map(|key| data.get(ruby.to_symbol(key)));
            let keywords = keywords.and_then(RArray::from_value).map_or(0, RArray::len);
            Some((
                Symbol::from_value(method?)?.name().ok()?.into_owned(),
                i64::from_ruby(count?).ok()? + keywords as i64,
            ))
        };
        let name = step.entry::<Symbol>(0)?.name()?.into_owned();
        let literal = truth(step.entry(1)?).filter(|_| name == "putobject");
        Ok(Self { name, call: items(step).filter_map(RHash::from_value).find_map(call), literal })
    }

    fn growth(&self) -> Option<i64> {
        PUSHES
            .iter()
            .any(|start| self.name.starts_with(start))
            .then_some(1)
            .or(GROWTH.iter().find(|it| it.0 == self.name).map(|it| it.1))
    }
}

/// From the line's first instruction to its last, with those of any lines that it continues on.
fn steps_of(code: Value, wanted: i64) -> Outcome<Vec<Step>> {
    let (mut steps, mut line, mut end) = (Vec::new(), None, 0);
    for item in items(code.funcall::<_, _, RArray>("to_a", ())?.entry(-1)?) {
        line = Integer::from_value(item).and_then(|number| number.to_i64().ok()).or(line);
        if let Some(step) = RArray::from_value(item).filter(|_| line == Some(wanted) || end > 0) {
            steps.push(Step::read(step)?);
            end = if line == Some(wanted) { steps.len() } else { end };
        }
    }
    steps.truncate(end);
    Ok(steps)
}

/// Whether the value on top of the stack goes on to be an index.
fn becomes_an_index(steps: &[Step]) -> bool {
    let mut above = 0;
    for step in steps {
        match (&step.call, step.growth()) {
            (Some((_, taken)), _) if *taken < above => above -= taken,
            (Some((method, taken)), _) => return *taken > above && (method == "[]" || (method == "[]=" && above > 0)),
            (None, Some(growth)) => above += growth,
            (None, None) => break,
        }
    }
    false
}

/// Ruby 3.1 also pushes a boolean for each constant that it looks up.
fn literals(steps: &[Step], value: bool) -> usize {
    (0..steps.len())
        .filter(|&at| steps[at].literal == Some(value) && steps.get(at + 1).is_none_or(|it| it.name != "getconstant"))
        .count()
}

/// The location and the instructions of the nearest frame that is Ruby's, or `nil`.
fn caller() -> Result<Value, Error> {
    unsafe extern "C" fn look(inspector: *const rb_debug_inspector_t, _: *mut c_void) -> VALUE {
        // SAFETY: Ruby passes an open inspector, which has a frame for each location.
        unsafe {
            let locations = rb_sys::rb_debug_inspector_backtrace_locations(inspector);
            let count = RArray::from_value(Value::from_raw(locations)).map_or(0, RArray::len);
            let mut frames = (0..count as _).map(|at| (at, rb_sys::rb_debug_inspector_frame_iseq_get(inspector, at)));
            let nearest = frames.find(|frame| frame.1 != Qnil as VALUE);
            nearest.map_or(Qnil as VALUE, |(at, code)| rb_sys::rb_assoc_new(rb_sys::rb_ary_entry(locations, at), code))
        }
    }
    // SAFETY: called with the GVL, and protected against jumps. The result is a Ruby value.
    protect(|| unsafe { rb_sys::rb_debug_inspector_open(Some(look), std::ptr::null_mut()) })
        .map(|raw| unsafe { Value::from_raw(raw) })
}

pub fn init(arrays: RModule) -> Result<(), Error> {
    expose!(arrays => note_test(result, other));
    Ok(())
}
