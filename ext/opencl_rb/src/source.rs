//! `Native::Source`: users' C with its keywords, read and checked. It touches no driver.

use magnus::value::ReprValue;
use magnus::{Float, Integer, Module, RArray, RModule, RString, Ruby, Symbol, Value, kwargs};
use opencl_rb_builds::source::options::{self, Options};
use opencl_rb_builds::source::{Given, Prepared, Settings, decoding};
use opencl_rb_builds::text;
use opencl_rb_core::refuse;

use crate::check::{self, items};
use crate::fault::Outcome;
use crate::values::text_of;
use crate::values::{Binary, FromRuby, describe};
use crate::vm::Vm;

#[magnus::wrap(class = "OpenCL::Native::Source", free_immediately)]
pub struct NativeSource(pub Prepared);

fn code(value: Value, name: &str) -> Outcome<Vec<u8>> {
    let (string, ruby) = (check::bytes(value, name)?, Ruby::get_with(value));
    decoding::require_fit(string.len() as u64, &name)?;
    let (Binary(mut bytes), encoding) = (Binary::from_ruby(value)?, text_of(string.funcall("encoding", ())?)?);
    if !["ASCII-8BIT", "UTF-8"].contains(&&*encoding)
        && !decoding::is_marked(&bytes)
        && string.funcall("valid_encoding?", ())?
    {
        let replace = ruby.to_symbol("replace");
        bytes = Binary::from_ruby(
            string.funcall("encode", ("UTF-8", kwargs!(&ruby, "invalid" => replace, "undef" => replace)))?,
        )?
        .0;
    }
    Ok(decoding::from_string(&bytes, name)?.into())
}

fn split(_: &Vm, text: Value) -> Outcome<Vec<String>> {
    Ok(options::split(&check::text(text, "options:")?)?)
}

fn take(vm: &Vm, options: &mut Options, given: Option<Value>) -> Outcome<()> {
    let words: Vec<_> = match given.map(|given| RArray::from_value(given).ok_or(given)) {
        None => Vec::new(),
        Some(Ok(words)) => {
            items(words).map(|word| check::string(word, "options:").map(Into::into)).collect::<Outcome<_>>()?
        }
        Some(Err(text)) => split(vm, text)?.into_iter().map(Into::into).collect(),
    };
    Ok(options.take(&words)?)
}

/// For a build that has no source.
pub fn only_flags(vm: &Vm, given: Option<Value>) -> Outcome<Vec<String>> {
    let mut options = Options::default();
    take(vm, &mut options, given)?;
    Ok(options.only_flags()?)
}

fn literal(name: &str, value: Value) -> Outcome<String> {
    Ok(match (Integer::from_value(value), Float::from_value(value), check::truth(value)) {
        (Some(_), ..) if check::saturated(value, name)? > i64::MAX.into() => text_of(value)? + "UL",
        (_, Some(real), _) if !real.to_f64().is_finite() => text_of(value)?.to_uppercase(),
        (Some(_), ..) | (_, Some(_), _) => text_of(value)?,
        (.., Some(truth)) => u8::from(truth).to_string(),
        _ if value.is_nil() => String::new(),
        _ if RString::from_value(value).is_some() || Symbol::from_value(value).is_some() => {
            check::text(value, format_args!("the value of {name}"))?
        }
        _ => {
            refuse!(Type, "define: {name} takes a number, String, Symbol, true, false or nil; not {}", describe(value))
        }
    })
}

pub fn each_pair(hash: Value, name: &str, mut visit: impl FnMut(Value, Value) -> Outcome<()>) -> Outcome<()> {
    let pairs = check::hash(hash, name)?.funcall("to_a", ())?;
    items(pairs).try_for_each(|pair| FromRuby::from_ruby(pair).and_then(|[key, value]: [Value; 2]| visit(key, value)))
}

fn prepare(
    vm: &Vm,
    given: Given,
    [define, include, headers, options, debug]: [Value; 5],
    is_part: bool,
) -> Outcome<NativeSource> {
    let mut settings = Settings { debugs: debug.to_bool(), is_part, ..Settings::default() };
    for folder in items(check::list(include, "include:")?).filter(|folder| !folder.is_nil()) {
        settings.options.include(&check::path(folder, "include:")?)?;
    }
    take(vm, &mut settings.options, FromRuby::from_ruby(options)?)?;
    each_pair(define, "define:", |name, value| {
        let value = literal(&text_of(name)?, value)?;
        Ok(settings.options.define(&check::text(name, "a macro's name")?, &value)?)
    })?;
    each_pair(headers, "headers:", |name, text| {
        let name = check::text(name, "a header's name")?;
        code(text, &name).map(|code| _ = settings.headers.insert(name, code.into()))
    })?;
    Ok(NativeSource(Prepared::new(vm, given, settings)?))
}

/// `callers` are the files and lines that have passed it.
fn of_string(vm: &Vm, string: Value, settings: [Value; 5], callers: RArray, is_part: bool) -> Outcome<NativeSource> {
    let caller = |place| {
        let [file, line] = FromRuby::from_ruby(place)?;
        Ok((check::path(file, "a path")?, i64::from_ruby(line)?.max(0) as usize))
    };
    prepare(
        vm,
        Given::String(code(string, "the source")?.into(), items(callers).map(caller).collect::<Outcome<_>>()?),
        settings,
        is_part,
    )
}

fn of_file(vm: &Vm, path: Value, settings: [Value; 5]) -> Outcome<NativeSource> {
    prepare(vm, Given::File(check::path(path, "a path")?), settings, false)
}

fn without_comments(_: &Vm, code: Value, name: Value) -> Outcome<String> {
    Ok(text::without_comments(&check::text(code, name)?))
}

impl NativeSource {
    fn title(&self, _: &Vm) -> Outcome<String> {
        Ok(self.0.source.title().into())
    }
}

pub fn init(ruby: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let class = native.define_class("Source", ruby.class_object())?;
    expose!(class => of_string(string, settings, callers, is_part), of_file(path, settings), split(text), without_comments(code, name));
    expose!(class, NativeSource: title());
    Ok(())
}
