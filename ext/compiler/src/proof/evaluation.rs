//! A kernel's claims, and their test against one launch.

use indexmap::IndexSet;
use smallvec::SmallVec;

use super::interval::Interval;
use super::steps::{Claim, Input, Step, StepId, Steps};

/// An image's number holds each of its sides less one, the width lowest, in so many bits.
pub const SIDE_BITS: [u32; 3] = [31, 18, 15];

type Intervals = SmallVec<[Interval; 64]>;

/// What a proof may know of a launch. `local` is empty where the driver chooses, and `offset` where there is none.
#[derive(Clone, Copy)]
pub struct Shape<'a> {
    pub global: &'a [usize],
    pub local: &'a [usize],
    pub offset: &'a [usize],
    /// For each parameter, an integer's bits, the bytes of memory, or the number of an image or a sampler.
    pub arguments: &'a [u64],
}

pub struct Proof {
    steps: Vec<Step>,
    /// Each drift, and its variable's values at the end of a pass.
    drifts: Vec<[StepId; 2]>,
    claims: Vec<Claim>,
    /// Sites that no launch can prove.
    doubted: Vec<usize>,
}

impl Proof {
    /// Keeps only the steps that the claims need.
    pub(super) fn new(all: &Steps, claims: Vec<Claim>, doubted: Vec<usize>) -> Self {
        let is_settled = |claim: &Claim| {
            let known = [claim.offset, claim.bytes, claim.size].map(|step| all.known(step));
            matches!(known, [Some(offset), Some(bytes), Some(size)] if fits(offset, bytes, size))
        };
        let mut claims = Vec::from_iter(claims.into_iter().filter(|it| !is_settled(it)).collect::<IndexSet<_>>());
        let mut open: Vec<_> = claims.iter().flat_map(|it| [it.path, it.offset, it.bytes, it.size]).collect();
        let mut needed = IndexSet::new();
        while let Some(step) = open.pop() {
            if needed.insert(step) {
                open.extend({ all.list[step as usize] }.operands().iter().chain(all.next_values.get(&step)));
            }
        }
        needed.sort();
        let renumber = |step: &mut StepId| *step = needed.get_index_of(step).unwrap_or_default() as StepId;
        let mut steps: Vec<_> = needed.iter().map(|&step| all.list[step as usize]).collect();
        let mut drifts: Vec<_> = needed.iter().filter_map(|step| Some([*step, *all.next_values.get(step)?])).collect();
        steps.iter_mut().flat_map(Step::operands).chain(drifts.iter_mut().flatten()).for_each(renumber);
        claims.iter_mut().flat_map(|it| [&mut it.path, &mut it.offset, &mut it.bytes, &mut it.size]).for_each(renumber);
        Self { steps, drifts, claims, doubted }
    }

    pub fn holds(&self, shape: Shape) -> bool {
        self.doubted.is_empty() && {
            let mut intervals = Intervals::new();
            self.evaluate(|input| shape.interval_of(input), &mut intervals);
            self.claims.iter().all(|claim| is_met(claim, &intervals))
        }
    }

    /// The sites that this launch may take out of range, in order.
    pub fn doubts(&self, shape: Shape) -> Vec<usize> {
        self.doubts_for(|input| shape.interval_of(input))
    }

    /// The same for all the launches whose inputs lie within these.
    pub(crate) fn doubts_for(&self, inputs: impl Fn(Input) -> Interval) -> Vec<usize> {
        let mut intervals = Intervals::new();
        self.evaluate(inputs, &mut intervals);
        let unmet = self.claims.iter().filter(|claim| !is_met(claim, &intervals)).map(|claim| claim.site);
        let mut sites: Vec<_> = unmet.chain(self.doubted.iter().copied()).collect();
        sites.sort_unstable();
        sites.dedup();
        sites
    }

    /// Starts again whenever a drift turns out false, with any value of its type in its place.
    fn evaluate(&self, inputs: impl Fn(Input) -> Interval, intervals: &mut Intervals) {
        let mut disproved = SmallVec::<[StepId; 4]>::new();
        loop {
            for step in &self.steps {
                let interval = match *step {
                    Step::Input(input) => inputs(input),
                    Step::Drift { ty, rises, start: [start], .. } => {
                        let (start, all) = (intervals[start as usize], Interval::of_type(ty));
                        match rises {
                            _ if disproved.contains(&(intervals.len() as StepId)) => all,
                            _ if start.is_empty() => start,
                            true => Interval { least: start.least, ..all },
                            false => Interval { most: start.most, ..all },
                        }
                    }
                    _ => step.compute(|earlier| intervals[earlier as usize]).unwrap_or(Interval::EMPTY),
                };
                intervals.push(interval);
            }
            let is_false =
                |[drift, next]: &&[StepId; 2]| !intervals[*next as usize].is_within(intervals[*drift as usize]);
            let Some([drift, _]) = self.drifts.iter().filter(|[drift, _]| !disproved.contains(drift)).find(is_false)
            else {
                return;
            };
            disproved.push(*drift);
            intervals.clear();
        }
    }
}

#[inline]
fn fits(offset: Interval, bytes: Interval, size: Interval) -> bool {
    bytes.is_empty() || offset.is_within(Interval::between(0, size.least - bytes.most))
}

#[inline]
fn is_met(claim: &Claim, intervals: &[Interval]) -> bool {
    let [path, offset, bytes, size] =
        [claim.path, claim.offset, claim.bytes, claim.size].map(|it| intervals[it as usize]);
    path.is_empty() || fits(offset, bytes, size)
}

/// Where a side lies in an image's number: a shift and a mask.
pub fn field_of(axis: usize) -> (u32, u64) {
    (SIDE_BITS[..axis].iter().sum(), (1 << SIDE_BITS[axis]) - 1)
}

impl Shape<'_> {
    #[inline]
    fn interval_of(&self, input: Input) -> Interval {
        let along = |sizes: &[usize], axis: u8| sizes.get(usize::from(axis)).copied();
        let global = |axis| along(self.global, axis).unwrap_or(1);
        let offset = |axis| along(self.offset, axis).unwrap_or(0) as i128;
        let sizes = |known: Option<usize>, axis| match known {
            Some(size) => Interval::only(size as i128),
            None => Interval::between(1, global(axis) as i128),
        };
        // The last group may be smaller.
        let local = |axis| sizes(along(self.local, axis).filter(|&size| global(axis).is_multiple_of(size)), axis);
        let groups = |axis| sizes(along(self.local, axis).map(|size| global(axis).div_ceil(size)), axis);
        match input {
            Input::Argument(index, ty) => Interval::only(ty.wrap(self.arguments[index as usize].into())),
            Input::Side(index, axis) => {
                let (shift, mask) = field_of(axis.into());
                Interval::only(i128::from(self.arguments[index as usize] >> shift & mask) + 1)
            }
            Input::Dimensions => Interval::only(self.global.len() as i128),
            Input::GlobalId(axis) => Interval::between(offset(axis), offset(axis) + global(axis) as i128 - 1),
            Input::GlobalSize(axis) => Interval::only(global(axis) as i128),
            Input::GlobalOffset(axis) => Interval::only(offset(axis)),
            Input::LocalId(axis) => Interval::between(0, local(axis).most - 1),
            Input::LocalSize(axis) => local(axis),
            Input::GroupId(axis) => Interval::between(0, groups(axis).most - 1),
            Input::GroupCount(axis) => groups(axis),
        }
    }
}
