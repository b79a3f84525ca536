//! A compiler's messages, as `OpenCL::Diagnostic`s.

use magnus::value::ReprValue;
use magnus::{RArray, RClass, Ruby, Value, kwargs};
use opencl_rb_core::driver::error::Diagnostic;

use crate::fault::Outcome;
use crate::values::text_of;
use crate::values::{FromRuby, constant};
use crate::vm::Vm;

pub fn for_ruby(ruby: &Ruby, all: &[Diagnostic]) -> Result<RArray, magnus::Error> {
    let class: RClass = constant(ruby, "Diagnostic")?;
    ruby.ary_try_from_iter(all.iter().cloned().map(|it| {
        let fields = kwargs!(ruby, "file" => it.file, "line" => it.line, "column" => it.column,
            "severity" => ruby.to_symbol(it.severity), "message" => it.message, "source_line" => it.source_line);
        class.funcall::<_, _, Value>("new", (fields,))
    }))
}

pub fn diagnostic_text(_: &Vm, fields: [Option<Value>; 6]) -> Outcome<String> {
    let [file, line, column, severity, message, source_line] = fields;
    let text = |field: Option<Value>| field.map(text_of).transpose();
    let number = |field: Option<Value>| field.map(i64::from_ruby).transpose().map(|it| it.map(|it| it.max(0) as usize));
    let (severity, message) = (text(severity)?.unwrap_or_default(), text(message)?.unwrap_or_default());
    let (line, column) = (number(line)?, number(column)?);
    Ok(Diagnostic { file: text(file)?, line, column, severity, message, source_line: text(source_line)? }.to_string())
}
