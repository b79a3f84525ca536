//! The pixels that built-in functions read and write.

use super::scopes::Lowering;
use crate::c::built_ins::Extent;
use crate::c::images::STAYS_WITHIN;
use crate::c::tokens::Span;
use crate::c::tree::{Expression, Touch};
use crate::c::types::Type;

const UNREAD_SAMPLER: &str = "a sampler that is not made of CLK_ names is not followed";

impl Lowering<'_> {
    /// `None` where the call cannot stray, or cannot be followed.
    pub fn pixel_touched(&mut self, name: &str, arguments: &[Expression], span: &Span) -> Option<Touch> {
        let (writes, types) = (name.starts_with("write"), Vec::from_iter(arguments.iter().map(|it| &it.ty)));
        let form = match (writes, types.as_slice()) {
            (false, [_, Type::Sampler(Some(sampling)), ..]) if sampling & STAYS_WITHIN != 0 => return None,
            (true, [Type::Image(_), _, _]) | (false, [Type::Image(_), _]) => Ok(false),
            (false, [Type::Image(_), Type::Sampler(_), _]) => Ok(true),
            (false, [Type::Image(_), _, _]) => Err(UNREAD_SAMPLER.into()),
            _ => Err(format!("this form of {name} is not followed")),
        };
        let site = self.add_site(span, form.clone().err());
        Some(Touch { argument: 0, extent: Extent::Pixel { is_sampled: form.ok()? }, writes, site })
    }

    /// A helper cannot tell what its caller could not.
    pub fn note_unread_samplers(&mut self, item: usize, arguments: &[Expression], span: &Span) {
        let parameters = self.tree.function(item).map_or(&[][..], |function| &function.parameters);
        let is_sampler = |ty: &Type| matches!(ty, Type::Sampler(_));
        let mut pairs = parameters.iter().zip(arguments);
        if pairs.any(|(&parameter, given)| is_sampler(&self.tree.variables[parameter].ty) && !is_sampler(&given.ty)) {
            self.add_site(span, Some(UNREAD_SAMPLER.into()));
        }
    }
}
