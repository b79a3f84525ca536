//! Lays an array's first rows out as Numo does.

use magnus::value::ReprValue;
use magnus::{Error, Float, RArray, RComplex, RModule, Value};

use super::arguments::Given;
use crate::check::{items, truth};
use crate::fault::Outcome;
use crate::values::text_of;
use crate::vm::Vm;

const COLUMNS: usize = 80;
const ROWS: usize = 20;

fn show(vm: &Vm, value: Value) -> Outcome<String> {
    let formatted = |format, values: Value| vm.ruby.str_new(format).funcall::<_, _, String>("%", (values,));
    Ok(match truth(value) {
        Some(truth) => u8::from(truth).to_string(),
        None if Float::from_value(value).is_some() => formatted("%g", value)?.to_lowercase(),
        None if RComplex::from_value(value).is_some() => {
            formatted("%g%+gi", value.funcall("rect", ())?)?.to_lowercase()
        }
        None => text_of(value)?,
    })
}

fn line(vm: &Vm, array: &Given, (outer, length): (&[usize], usize), number: usize) -> Outcome<String> {
    // From the innermost axis.
    let place: Vec<_> = outer
        .iter()
        .rev()
        .scan(number, |rest, &side| Some((std::mem::replace(rest, *rest / side) % side, side)))
        .collect();
    let opening = 1 + place.iter().take_while(|(index, _)| *index == 0).count();
    let closing = 1 + place.iter().take_while(|(index, side)| index + 1 == *side).count();
    let indices = vm.ruby.ary_from_iter(place.iter().rev().map(|it| it.0));
    indices.push(vm.ruby.range_new(0, length.min(COLUMNS / 2), true)?)?;
    // SAFETY: nobody else has the Array.
    let values: RArray =
        array.object().funcall::<_, _, Value>("[]", unsafe { indices.as_slice() })?.funcall("to_a", ())?;
    let (mut shown, mut width) = (Vec::new(), outer.len() + 1);
    for text in items(values).map(|value| show(vm, value)).collect::<Outcome<Vec<_>>>()? {
        width += text.len() + 2;
        shown.extend((width <= COLUMNS - 4).then_some(text));
    }
    shown.extend((shown.len() < length).then(|| "...".into()));
    Ok(format!("{:>indent$}{}{}", "[".repeat(opening), shown.join(", "), "]".repeat(closing), indent = outer.len() + 1))
}

fn rows_as_text(vm: &Vm, array: Given) -> Outcome<String> {
    let Some((&length, outer)) = array.array.shape().split_last() else {
        return show(vm, array.object().funcall("item", ())?);
    };
    if array.array.size() == 0 {
        return Ok("[]".into());
    }
    let count: usize = outer.iter().product();
    let lines =
        (0..count.min(ROWS)).map(|number| line(vm, &array, (outer, length), number)).collect::<Outcome<Vec<_>>>()?;
    Ok(lines.join(", \n") + if count > ROWS { ", \n ..." } else { "" })
}

pub fn init(arrays: RModule) -> Result<(), Error> {
    expose!(arrays => rows_as_text(array));
    Ok(())
}
