//! Elimination by panels of columns, each on one thread. A panel waits only for the next one that it needs, where
//! faer's own threads all meet hundreds of times, which costs more than the arithmetic on many cores.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::lu::partial_pivoting::factor::{lu_in_place, lu_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::solve_unit_lower_triangular_in_place;
use faer::reborrow::{IntoConst, Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef, Par, c64};

use crate::element::Element;

pub struct Elimination<T> {
    /// Column by column: L below the diagonal, and U on it and above.
    pub both: Vec<T>,
    /// The row that each came from.
    pub order: Vec<usize>,
    pub swaps: usize,
}

/// Each row that changed places, and where it was.
struct Moves(Vec<(usize, usize)>);

impl Moves {
    fn apply<T: Copy>(&self, column: &mut [T], room: &mut Vec<T>) {
        room.extend(self.0.iter().map(|&(_, from)| column[from]));
        self.0.iter().zip(room.drain(..)).for_each(|(&(to, _), element)| column[to] = element);
    }
}

struct Factored<'a, T> {
    /// From the diagonal down.
    lower: MatRef<'a, T>,
    moves: Moves,
    swaps: usize,
}

struct Panels<'a, T> {
    parts: &'a [f64],
    count: usize,
    width: usize,
    waiting: Vec<Mutex<Option<&'a mut [T]>>>,
    done: Vec<OnceLock<Factored<'a, T>>>,
}

impl<'a, T: Element> Panels<'a, T> {
    /// Factors it, or waits for the thread that does.
    fn factored(&self, panel: usize) -> &Factored<'a, T> {
        self.done[panel].get_or_init(|| {
            let columns = self.waiting[panel].lock().ok().and_then(|mut own| own.take());
            let columns = columns.expect("a panel's first thread panicked");
            self.fill(columns, panel * self.width);
            (0..panel).for_each(|earlier| self.update(columns, self.factored(earlier)));
            self.eliminate(columns, panel * self.width)
        })
    }

    fn fill(&self, columns: &mut [T], first: usize) {
        for (row, parts) in self.parts.chunks_exact(self.count * T::PARTS).enumerate() {
            let elements = parts[first * T::PARTS..].chunks_exact(T::PARTS).map(T::from_parts);
            columns.chunks_exact_mut(self.count).zip(elements).for_each(|(column, element)| column[row] = element);
        }
    }

    fn below<'b>(&self, columns: &'b mut [T], first: usize) -> MatMut<'b, T> {
        let width = columns.len() / self.count;
        MatMut::from_column_major_slice_mut(columns, self.count, width).get_mut(first.., ..)
    }

    fn update(&self, columns: &mut [T], Factored { lower, moves, .. }: &Factored<T>) {
        let mut room = Vec::new();
        columns.chunks_exact_mut(self.count).for_each(|column| moves.apply(column, &mut room));
        let (triangle, factors) = lower.split_at_row(self.width);
        let (mut top, rest) = self.below(columns, self.count - lower.nrows()).split_at_row_mut(self.width);
        solve_unit_lower_triangular_in_place(triangle, top.rb_mut(), Par::Seq);
        matmul(rest, Accum::Add, factors, top.rb(), T::from_complex(-c64::ONE), Par::Seq);
    }

    fn eliminate(&self, columns: &'a mut [T], first: usize) -> Factored<'a, T> {
        let mut lower = self.below(columns, first);
        let (rows, width) = lower.shape();
        let (mut order, mut back) = (vec![0; rows], vec![0; rows]);
        let mut room = MemBuffer::new(lu_in_place_scratch::<usize, T>(rows, width, Par::Seq, Default::default()));
        let room = MemStack::new(&mut room);
        let swaps = lu_in_place(lower.rb_mut(), &mut order, &mut back, Par::Seq, room, Default::default())
            .0
            .transposition_count;
        let moves = (first..).zip(order).map(|(to, from)| (to, first + from)).filter(|(to, from)| to != from);
        Factored { lower: lower.into_const(), moves: Moves(moves.collect()), swaps }
    }
}

/// Calls `work` with each number below `count`, the least first.
fn share(count: usize, work: &(dyn Fn(usize) + Sync)) {
    let next = AtomicUsize::new(0);
    let take =
        || std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&at| at < count).for_each(work);
    // Up to three panels are done sooner than a thread wakes.
    if count <= 3 {
        return take();
    }
    rayon::in_place_scope(|scope| {
        (1..count.min(rayon::current_num_threads())).for_each(|_| scope.spawn(|_| take()));
        take();
    });
}

pub fn eliminate<T: Element>(parts: &[f64], count: usize) -> Elimination<T> {
    let width = (count / 16).next_multiple_of(16).clamp(64, 256);
    let mut both = vec![T::from_complex(c64::ZERO); count * count];
    let waiting: Vec<_> = both.chunks_mut(width * count).map(|columns| Mutex::new(Some(columns))).collect();
    let panels = Panels { parts, count, width, done: waiting.iter().map(|_| OnceLock::new()).collect(), waiting };
    share(panels.done.len(), &|panel| _ = panels.factored(panel));
    let (moves, swaps): (Vec<_>, Vec<_>) =
        panels.done.into_iter().filter_map(OnceLock::into_inner).map(|panel| (panel.moves, panel.swaps)).unzip();

    let finished: Vec<_> = both.chunks_mut(width * count).map(Mutex::new).collect();
    share(finished.len(), &|panel| {
        let mut room = Vec::new();
        for column in finished[panel].lock().iter_mut().flat_map(|columns| columns.chunks_exact_mut(count)) {
            moves[panel + 1..].iter().for_each(|later| later.apply(column, &mut room));
        }
    });
    let mut order: Vec<_> = (0..count).collect();
    moves.iter().for_each(|own| own.apply(&mut order, &mut Vec::new()));
    Elimination { both, order, swaps: swaps.iter().sum() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_factors_multiply_to_the_rows_in_their_order() {
        for count in [1, 64, 65, 200, 300] {
            let parts: Vec<_> = (0..2 * count * count).map(|at| ((at * at) as f64).sin()).collect();
            let Elimination { both, order, .. } = eliminate::<c64>(&parts, count);
            let (lower, upper) = (|row, at| both[at * count + row], |at, column| both[column * count + at]);
            for (row, column) in (0..count * count).step_by(37).map(|at| (at / count, at % count)) {
                let term = |at| upper(at, column) * if at == row { c64::ONE } else { lower(row, at) };
                let wanted = c64::from_parts(&parts[2 * (order[row] * count + column)..][..2]);
                assert!(((0..=row.min(column)).map(term).sum::<c64>() - wanted).norm() < 1e-11);
                assert!(column >= row || lower(row, column).norm() < 1.5, "the largest pivot was not taken");
            }
        }
    }
}
