//! Puts each term in the outermost loop that can compute it, and joins the folds that can share a pass.
//! What a later pass would compute again is kept in an array, where the loop's capacity allows.

use crate::loops::Loops;
use crate::nest::{Axes, Nest, OUTER, RangeId, Term, TermId};
use crate::target::Target;

/// The lanes that a GPU's work-item may hold in registers.
const GPU_ROOM: usize = 96;
/// The lanes that a CPU's task may hold on its stack.
const CPU_ROOM: usize = 16 << 10;
/// On a CPU, less work than this is as quick to repeat as to keep.
const WORTH_KEEPING: u32 = 6;

#[derive(Debug)]
pub enum Item {
    Compute(TermId),
    /// From the array that an earlier pass filled.
    Recall(TermId),
    Pass(Pass),
    Store(usize),
}

#[derive(Debug, Default)]
pub struct Pass {
    pub range: RangeId,
    pub folds: Vec<TermId>,
    pub keeps: Vec<TermId>,
    pub stores: Vec<usize>,
    pub body: Vec<Item>,
}

impl Pass {
    pub fn is_innermost(&self) -> bool {
        !self.body.iter().any(|item| matches!(item, Item::Pass(_)))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unknown,
    Known,
    Kept,
}

struct Ordering<'a> {
    nest: &'a Nest,
    loops: &'a Loops,
    target: &'a Target,
    dependence: Vec<Axes>,
    room: usize,
}

/// What one task does.
pub fn order(nest: &Nest, loops: &Loops, target: &Target) -> Vec<Item> {
    let room = if target.is_cpu() { CPU_ROOM } else { GPU_ROOM };
    let mut ordering = Ordering { nest, loops, target, dependence: nest.dependence(), room };
    let task = Pass { range: OUTER, stores: (0..nest.stores.len()).collect(), ..Pass::default() };
    ordering.body(&task, 0, vec![State::Unknown; nest.terms.len()])
}

impl Ordering<'_> {
    fn roots(&self, pass: &Pass) -> Vec<TermId> {
        let folded = pass.folds.iter().flat_map(|&fold| self.nest.terms[fold].operands());
        let stored = pass.stores.iter().flat_map(|&store| self.nest.stores[store].terms());
        folded.chain(stored).chain(pass.keeps.iter().copied()).collect()
    }

    /// The terms that the roots need, in order. `is_at_hand` ends the search, and is asked about users first.
    fn cone(&self, roots: &[TermId], mut is_at_hand: impl FnMut(TermId) -> bool) -> Vec<TermId> {
        let mut is_needed = vec![false; self.nest.terms.len()];
        roots.iter().for_each(|&root| is_needed[root] = true);
        for term in (0..is_needed.len()).rev() {
            if is_needed[term] && !is_at_hand(term) {
                self.nest.terms[term].operands().into_iter().for_each(|operand| is_needed[operand] = true);
            }
        }
        (0..is_needed.len()).filter(|&term| is_needed[term]).collect()
    }

    fn body(&mut self, pass: &Pass, around: Axes, mut states: Vec<State>) -> Vec<Item> {
        let (nest, bound) = (self.nest, around | self.nest.axes_of(pass.range));
        let cone = self.cone(&self.roots(pass), |term| states[term] != State::Unknown);
        // A term's wave is the count of passes, one after another, that it waits for.
        let (mut waves, mut singles, mut passes) = (vec![0; states.len()], Vec::new(), Vec::new());
        for term in cone {
            let is_here = self.dependence[term] & !bound == 0;
            if states[term] == State::Unknown {
                waves[term] = nest.terms[term].operands().iter().map(|&operand| waves[operand]).max().unwrap_or(0);
            }
            match (states[term], &nest.terms[term]) {
                (State::Unknown, Term::Fold { range, .. }) if is_here => {
                    pass_at(&mut passes, waves[term], *range).folds.push(term);
                    waves[term] += 1;
                }
                (State::Unknown, _) if is_here => singles.push((waves[term], Item::Compute(term))),
                (State::Kept, _) if is_here => singles.push((0, Item::Recall(term))),
                _ => continue,
            }
            states[term] = State::Known;
        }
        // Stores come after every fold, so that a result may overwrite its input.
        let last_wave = waves.iter().copied().max().unwrap_or(0);
        for &store in &pass.stores {
            match nest.stores[store].range {
                range if range == pass.range => singles.push((last_wave, Item::Store(store))),
                range => pass_at(&mut passes, last_wave, range).stores.push(store),
            }
        }
        passes.sort_by_key(|pass| pass.0);
        self.keep_between(&mut passes, bound, &states);

        let mut items = Vec::new();
        for wave in 0..=last_wave {
            items.extend(singles.extract_if(.., |single| single.0 == wave).map(|single| single.1));
            for (_, pass) in passes.extract_if(.., |pass| pass.0 == wave) {
                for mut pass in self.hoisted_from(&pass, bound, &states).into_iter().chain([pass]) {
                    pass.body = self.body(&pass, bound, states.clone());
                    pass.keeps.iter().for_each(|&term| states[term] = State::Kept);
                    items.push(Item::Pass(pass));
                }
            }
        }
        items
    }

    /// Has the first pass that computes a term keep it for the later ones over the same range.
    fn keep_between(&mut self, passes: &mut [(usize, Pass)], bound: Axes, states: &[State]) {
        let (mut makers, mut is_kept) = (vec![None::<usize>; states.len()], vec![false; states.len()]);
        for at in 0..passes.len() {
            let (range, mut room) = (passes[at].1.range, self.room);
            let cone = self.cone(&self.roots(&passes[at].1), |term| {
                if let Some(maker) = makers[term].filter(|_| !is_kept[term] && self.takes_room(term, range, &mut room))
                {
                    passes[maker].1.keeps.push(term);
                    is_kept[term] = true;
                }
                states[term] != State::Unknown || is_kept[term]
            });
            self.room = room;
            for term in
                cone.into_iter().filter(|&term| states[term] == State::Unknown && self.lies_in(term, range, bound))
            {
                makers[term].get_or_insert(at);
            }
        }
    }

    /// Passes to run first, for the terms of its inner loops that are the same at each of its own steps.
    fn hoisted_from(&mut self, pass: &Pass, bound: Axes, states: &[State]) -> Vec<Pass> {
        let (mut hoisted, mut room) = (Vec::new(), self.room);
        self.cone(&self.roots(pass), |term| {
            let mut ranges = (1..self.nest.ranges.len()).filter(|&range| range != pass.range);
            states[term] != State::Unknown
                || ranges
                    .find(|&range| self.lies_in(term, range, bound) && self.takes_room(term, range, &mut room))
                    .map(|range| pass_at(&mut hoisted, 0, range).keeps.push(term))
                    .is_some()
        });
        self.room = room;
        hoisted.into_iter().map(|(_, pass)| pass).collect()
    }

    /// Whether a loop over the range, just here, is the place to compute it.
    fn lies_in(&self, term: TermId, range: RangeId, bound: Axes) -> bool {
        let axes = self.nest.axes_of(range);
        self.dependence[term] & axes & !bound != 0 && self.dependence[term] & !(axes | bound) == 0
    }

    /// Whether keeping it pays, and fits.
    fn takes_room(&self, term: TermId, range: RangeId, room: &mut usize) -> bool {
        let Some(capacity) = self.loops.capacities[range] else { return false };
        let needed = capacity.steps * self.loops.lanes * self.nest.type_of(term).size().div_ceil(4);
        let least = if self.target.is_cpu() || !capacity.is_unrolled { WORTH_KEEPING } else { 1 };
        let is_search = matches!(self.nest.terms[term], Term::Fold { position: Some(_), .. });
        let does = !is_search && needed <= *room && self.effort(term, self.nest.axes_of(range)) >= least;
        *room -= if does { needed } else { 0 };
        does
    }

    /// Of computing it again along these axes.
    fn effort(&self, term: TermId, axes: Axes) -> u32 {
        let varies = |term: &TermId| self.dependence[*term] & axes != 0;
        let own = |term: TermId| match &self.nest.terms[term] {
            Term::Load(access) if self.loops.vector.is_none_or(|axis| matches!(access.walk.stride(axis), 0 | 1)) => 1,
            Term::Apply(function, _) => function.cost(),
            Term::Position(..) => 0,
            _ => WORTH_KEEPING,
        };
        self.cone(&[term], |term| !varies(&term)).into_iter().filter(varies).map(own).sum()
    }
}

fn pass_at(passes: &mut Vec<(usize, Pass)>, wave: usize, range: RangeId) -> &mut Pass {
    let at = passes.iter().position(|it| it.0 == wave && it.1.range == range).unwrap_or_else(|| {
        passes.push((wave, Pass { range, ..Pass::default() }));
        passes.len() - 1
    });
    &mut passes[at].1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::loops::Capacity;
    use crate::passes::lower::tests::nest_of;
    use crate::testing::Program;

    /// Each pass in brackets, with `L` for a load, `c` for other work, `r` for a recall and `S` for a store.
    fn sketch(nest: &Nest, items: &[Item]) -> String {
        let letter = |item: &Item| match item {
            Item::Compute(term) if matches!(nest.terms[*term], Term::Load(_)) => "L".into(),
            Item::Compute(_) => "c".into(),
            Item::Recall(_) => "r".into(),
            Item::Store(_) => "S".into(),
            Item::Pass(pass) => format!("[{}]", sketch(nest, &pass.body)),
        };
        items.iter().map(letter).collect()
    }

    fn sketched(nest: &Nest, target: &Target, has_capacity: bool) -> String {
        let capacity = has_capacity.then_some(Capacity { steps: 8, is_unrolled: !target.is_cpu(), is_exact: false });
        let loops = Loops { capacities: vec![capacity; nest.ranges.len()], ..Loops::plain(nest, 1) };
        sketch(nest, &order(nest, &loops, target))
    }

    #[test]
    fn a_gpu_reads_a_softmaxs_row_once_and_a_cpu_keeps_only_what_is_dear() {
        let mut program = Program::default();
        let soft = program.softmax(&[5, 7]);
        let nest = nest_of(program, soft, 0b10);
        assert_eq!(sketched(&nest, &Target::gpu(), true), "[L][rcc][rcS]");
        assert_eq!(sketched(&nest, &Target::cpu(), true), "[L][Lcc][rcS]");
        assert_eq!(sketched(&nest, &Target::gpu(), false), "[L][Lcc][LcccS]");
    }

    #[test]
    fn a_point_is_loaded_once_for_all_centres() {
        let mut program = Program::default();
        let nearest = program.nearest_centres(100, 9, 3);
        assert_eq!(sketched(&nest_of(program, nearest, 0), &Target::gpu(), true), "[L][c[rLcc]]cS");
    }
}
