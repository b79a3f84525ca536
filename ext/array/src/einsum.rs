//! Einstein's sums, as views, reductions and matrix products.

use opencl_rb_compiler::function::Fold;
use opencl_rb_compiler::operations::Op;
use opencl_rb_compiler::shape::{self, Shape};
use opencl_rb_compiler::types::Type;
use opencl_rb_core::{Result, refuse};
use rustc_hash::FxHashMap;

use crate::array::Array;
use crate::layout::{Layout, MOST_DIMENSIONS, check_shape};
use crate::runtime::Session;

const MOST_OPERANDS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Label {
    /// An axis of the ellipsis. Its last has the greatest number.
    Dots(usize),
    Letter(char),
}

struct Factor {
    array: Array,
    labels: Vec<Label>,
}

/// `dots` gives the count of the ellipsis's axes from that of the letters.
fn labels(text: &str, dots: impl FnOnce(usize) -> usize) -> Result<Vec<Label>> {
    let (before, after) = text.split_once("...").map_or((text, None), |(before, after)| (before, Some(after)));
    let letters = |text: &str| text.chars().map(Label::Letter).collect::<Vec<_>>();
    if let Some(odd) = before.chars().chain(after.unwrap_or("").chars()).find(|it| !it.is_ascii_alphabetic()) {
        refuse!(Argument, "einsum takes letters and one ... for each array, not {odd:?} in {text:?}");
    }
    let count = after.map_or(0, |after| dots(before.len() + after.len()));
    let dots: Vec<_> = (MOST_DIMENSIONS - count..MOST_DIMENSIONS).map(Label::Dots).collect();
    Ok([letters(before), dots, letters(after.unwrap_or(""))].concat())
}

/// Each array's labels, and the result's.
fn parse(subscripts: &str, ranks: &[usize]) -> Result<(Vec<Vec<Label>>, Vec<Label>)> {
    let text = subscripts.replace(' ', "");
    let (given, wanted) = text.split_once("->").map_or((&*text, None), |(given, wanted)| (given, Some(wanted)));
    if given.split(',').count() != ranks.len() {
        refuse!(Argument, "{subscripts:?} names {} arrays, and there are {}", given.split(',').count(), ranks.len());
    }
    let one = |(text, &rank): (&str, &usize)| match labels(text, |letters| rank.saturating_sub(letters))? {
        own if own.len() == rank => Ok(own),
        _ => refuse!(Argument, "{text:?} does not fit an array of {rank} dimensions"),
    };
    let inputs = given.split(',').zip(ranks).map(one).collect::<Result<Vec<_>>>()?;
    let mut all = inputs.concat();
    all.sort();
    let is_dots = |label: &Label| matches!(label, Label::Dots(_));
    let kept = all.chunk_by(Label::eq).filter(|same| same.len() == 1 || is_dots(&same[0]));
    let implied: Vec<_> = kept.map(|same| same[0]).collect();
    let Some(wanted) = wanted else { return Ok((inputs, implied)) };
    let output = labels(wanted, |_| implied.iter().filter(|it| is_dots(it)).count())?;
    if (0..output.len()).any(|at| !all.contains(&output[at]) || output[..at].contains(&output[at])) {
        refuse!(Argument, "each letter after the arrow of {subscripts:?} must come once, and also before it");
    }
    Ok((inputs, output))
}

impl Factor {
    fn has(&self, label: &Label) -> bool {
        self.labels.contains(label)
    }

    /// Its axes in this order, with a side of one for each label that it lacks.
    fn arranged(&self, labels: &[Label]) -> Array {
        let Layout { shape, strides, offset } = &self.array.layout;
        let axis =
            |label| self.labels.iter().position(|own| own == label).map_or((1, 0), |at| (shape[at], strides[at]));
        let (shape, strides) = labels.iter().map(axis).unzip();
        self.array.view(Layout { shape, strides, offset: *offset })
    }

    /// A label that repeats walks a diagonal. A side of one goes, where other arrays have a longer one.
    fn tidied(mut self, sides: &FxHashMap<Label, usize>) -> Result<Self> {
        let repeat = |labels: &[Label]| {
            (0..labels.len()).find_map(|late| Some([labels[..late].iter().position(|it| *it == labels[late])?, late]))
        };
        while let Some([early, late]) = repeat(&self.labels) {
            if self.array.shape()[early] != self.array.shape()[late] {
                refuse!(Argument, "shape {:?} has no diagonal along axes {early} and {late}", self.array.shape());
            }
            self.array = self.array.view(self.array.layout.diagonal([early, late]));
            self.labels.remove(late);
            let label = self.labels.remove(early);
            self.labels.push(label);
        }
        let whole = self.labels.iter().zip(self.array.shape()).filter(|(label, side)| sides[label] == **side);
        let labels: Vec<_> = whole.map(|it| *it.0).collect();
        Ok(Self { array: self.arranged(&labels), labels })
    }
}

impl Session<'_> {
    /// Of many arrays, the two that leave the smallest result go first.
    pub fn einsum(&self, subscripts: &str, arrays: &[&Array]) -> Result<Array> {
        if arrays.len() > MOST_OPERANDS {
            refuse!(Argument, "einsum takes at most {MOST_OPERANDS} arrays");
        }
        let (inputs, output) = parse(subscripts, &arrays.iter().map(|it| it.shape().len()).collect::<Vec<_>>())?;
        let mut sides = FxHashMap::default();
        for (label, &side) in inputs.iter().zip(arrays).flat_map(|(labels, array)| labels.iter().zip(array.shape())) {
            match sides.entry(*label).or_insert(side) {
                known @ 1 => *known = side,
                known if side == 1 || *known == side => {}
                known => {
                    let name = if let Label::Letter(letter) = label { letter.to_string() } else { "...".into() };
                    refuse!(Argument, "in {subscripts:?}, {name} stands for sides of both {known} and {side}")
                }
            }
        }
        check_shape(&output.iter().map(|label| sides[label]).collect::<Shape>())?;
        let ty = arrays.iter().fold(Type::Bool, |ty, array| ty.promote(array.ty, self.runtime.real()));
        let work = if ty == Type::Bool { Type::Int } else { ty };
        let factor = |(labels, array): (_, &&Array)| Factor { array: self.cast(array, work)?, labels }.tidied(&sides);
        let mut factors = inputs.into_iter().zip(arrays).map(factor).collect::<Result<Vec<_>>>()?;
        let outlives = |factors: &[Factor], pair: [usize; 2], label: &Label| {
            output.contains(label) || (0..factors.len()).any(|at| !pair.contains(&at) && factors[at].has(label))
        };
        while factors.len() > 1 {
            let size = |pair: &[usize; 2]| {
                let kept = sides.iter().filter(|(label, _)| pair.iter().any(|&at| factors[at].has(label)));
                kept.filter(|(label, _)| outlives(&factors, *pair, label))
                    .fold(1, |size, (_, side)| side.saturating_mul(size))
            };
            let pairs = (1..factors.len()).flat_map(|late| (0..late).map(move |early| [early, late]));
            let pair = pairs.min_by_key(size).unwrap_or([0, 1]);
            let joined = self.contract(&factors[pair[0]], &factors[pair[1]], &|it| outlives(&factors, pair, it))?;
            factors.remove(pair[1]);
            factors[pair[0]] = joined;
        }
        let result = self.summed(&factors[0], |label| output.contains(label))?.arranged(&output);
        let is_view = arrays.iter().any(|array| result.shares_storage(array));
        self.cast(&if is_view { self.lazy_copy(&result)? } else { result }, ty)
    }

    fn summed(&self, factor: &Factor, stays: impl Fn(&Label) -> bool) -> Result<Factor> {
        let axes: Vec<_> = (0..factor.labels.len()).filter(|&axis| !stays(&factor.labels[axis])).collect();
        let (mut array, ty) = (factor.array.clone(), factor.array.ty);
        if !axes.is_empty() {
            array = self.cast(&self.reduce(&array, Fold::of(Op::Add, ty.accumulator()), &axes, false)?, ty)?;
        }
        Ok(Factor { array, labels: factor.labels.iter().copied().filter(stays).collect() })
    }

    fn contract(&self, left: &Factor, right: &Factor, outlives: &dyn Fn(&Label) -> bool) -> Result<Factor> {
        let left = self.summed(left, |label| outlives(label) || right.has(label))?;
        let right = self.summed(right, |label| outlives(label) || left.has(label))?;
        let (shared, rows): (Vec<_>, Vec<_>) = left.labels.iter().partition(|label| right.has(label));
        let (stack, depth): (Vec<_>, Vec<_>) = shared.into_iter().partition(outlives);
        let columns: Vec<_> = right.labels.iter().copied().filter(|label| !left.has(label)).collect();
        let labels = [&stack[..], &rows, &columns].concat();
        if depth.is_empty() {
            return Ok(Factor {
                array: self.binary(Op::Multiply, &left.arranged(&labels), &right.arranged(&labels))?,
                labels,
            });
        }
        let (tall, wide) = (
            left.arranged(&[&stack[..], &rows, &depth].concat()),
            right.arranged(&[&stack[..], &depth, &columns].concat()),
        );
        let shape = [&tall.shape()[..stack.len() + rows.len()], &wide.shape()[stack.len() + depth.len()..]].concat();
        let product = self.matmul(
            &self.as_matrices(&tall, stack.len(), rows.len())?,
            &self.as_matrices(&wide, stack.len(), depth.len())?,
        )?;
        Ok(Factor { array: self.reshape(&product, shape.into())?, labels })
    }

    /// After the stack's axes come those of the rows, and then those of the columns.
    fn as_matrices(&self, array: &Array, stack: usize, rows: usize) -> Result<Array> {
        let (layout, groups) = (&array.layout, [stack..stack + rows, stack + rows..array.shape().len()]);
        let sides = groups.clone().map(|axes| shape::count(&layout.shape[axes]));
        let shape = [&layout.shape[..stack], &sides].concat().into();
        let [Some(down), Some(across)] = groups.map(|axes| layout.joined_stride(axes)) else {
            return self.reshape(array, shape);
        };
        let strides = [&layout.strides[..stack], &[down, across]].concat().into();
        Ok(array.view(Layout { shape, strides, offset: layout.offset }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_an_arrow_the_result_has_the_dots_and_then_the_single_letters_in_order() {
        let (inputs, output) = parse("...kj, j b", &[4, 2]).unwrap();
        let dots = [MOST_DIMENSIONS - 2, MOST_DIMENSIONS - 1].map(Label::Dots);
        assert_eq!((inputs[0].len(), output), (4, [dots, ['b', 'k'].map(Label::Letter)].concat()));
    }

    #[test]
    fn bad_subscripts_are_refused() {
        for text in ["ij,jk", "i", "ijk...", "i1", "ij->ii", "ij->k", "..i", "......", "ij->i->j", "ié"] {
            assert!(parse(text, &[2]).is_err(), "{text}");
        }
    }
}
