//! Guarded reads and writes of pixels. An image's bounds are its sides and the number of its first axis's name, and a
//! sampler's hold its number.

use super::text::{ObjectKind, STATE, Writer, block, holder_of, type_holding};
use crate::c::images::{Image, STAYS_WITHIN};
use crate::c::tree::{Call, Expression, Touch};
use crate::c::types::Type;
use crate::proof::evaluation::field_of;

pub fn bounds_of_sampler(number: impl std::fmt::Display) -> String {
    format!("opencl_rb_bounds_of({number}, 0, 0, 0)")
}

impl Writer<'_> {
    pub fn bounds_of_image(&mut self, name: &str, image: Image, number: &str) -> String {
        let objects: Vec<_> = image.axes().map(|axis| self.object(name, ObjectKind::Axis(axis))).collect();
        let sides = [0, 1, 2].map(field_of).map(|(shift, mask)| format!("({number} >> {shift} & {mask}) + 1"));
        format!("opencl_rb_bounds_of({}, {})", sides.join(", "), objects[0])
    }

    /// For an image or a sampler. Anything else stands for a sampler that is not checked.
    pub fn bounds_of_opaque(&self, value: &Expression) -> String {
        match (&value.ty, value.place().and_then(|place| place.variable())) {
            (Type::Sampler(Some(number)), _) => bounds_of_sampler(number),
            (Type::Image(_) | Type::Sampler(None), Some(parameter)) => holder_of(parameter),
            _ => bounds_of_sampler(STAYS_WITHIN),
        }
    }

    /// Neither an image nor a sampler can be held in a variable, and naming one does nothing.
    pub fn guarded_pixel(&mut self, name: &str, call: &Call, touch: &Touch, is_sampled: bool) -> Option<String> {
        let Type::Image(image) = call.arguments[0].ty else { return None };
        let (opaque, values) = call.arguments.split_at(1 + usize::from(is_sampled));
        let (mut statements, mut arguments) =
            (String::new(), Vec::from_iter(opaque.iter().map(|it| self.original(it))));
        for (index, value) in values.iter().enumerate() {
            let ty = match index == 0 && !is_sampled {
                true => ["int", "int2", "int4"][image.axes().count() - 1].into(),
                false => type_holding(&self.original(value)),
            };
            let ((text, _), variable) = (self.written(value), self.new_name());
            statements += &format!("{ty} {variable} = {text}; ");
            arguments.push(variable);
        }
        let (bounds, access) = (self.bounds_of_opaque(&opaque[0]), 2 * touch.site + usize::from(touch.writes));
        let sampling = opaque.get(1).map(|sampler| self.bounds_of_opaque(sampler) + ".x");
        let check = |axis: usize| {
            let lane = if image.axes().count() > 1 { format!(".s{axis}") } else { String::new() };
            let (mut at, side) = (arguments[opaque.len()].clone() + &lane, format!("{bounds}.s{axis}"));
            if let Some(sampling) = &sampling {
                at = format!("opencl_rb_nearest({at}, {side}, {sampling})");
            }
            format!(
                "opencl_rb_fits({STATE}, opencl_rb_bounds_of(0, {side}, {bounds}.w + {axis}, 1), (long){at}, 1, 0, {access})"
            )
        };
        let fits = (0..image.open_axes(is_sampled)).map(check).collect::<Vec<_>>().join(" && ");
        let fits =
            sampling.as_ref().map_or(fits.clone(), |sampling| format!("({sampling} & {STAYS_WITHIN}) || ({fits})"));
        let invocation = format!("{name}({})", arguments.join(", "));
        Some(block(&match touch.writes {
            true => format!("{statements}if ({fits}) {invocation};"),
            false => format!("{statements}{fits} ? {invocation} : (__typeof__({invocation}))0;"),
        }))
    }
}
