//! Cuts one long loop into pieces for separate tasks, with a later nest to join what they leave.

use crate::function::{Fold, Function};
use crate::nest::{Access, AxisId, Nest, OUTER, RangeId, Scan, Store, Term, Walk, Window};
use crate::operations::Op;
use crate::plan::{Place, Temporary};
use crate::types::Type;

pub type Temporaries = Vec<Temporary>;

/// Has each task loop over `span` of the range's last axis. Gives the outer axes that pick the piece, in order.
pub fn cut(nest: &mut Nest, range: RangeId, span: usize) -> Vec<AxisId> {
    let last = nest.last_axis(range);
    let mut pieces = std::mem::replace(&mut nest.ranges[range].axes, vec![last]);
    pieces.pop();
    nest.ranges[OUTER].axes.extend(&pieces);
    let chunk = nest.add_axis(OUTER, nest.axes[last].size.div_ceil(span));
    nest.axes[last].window = Some(Window { chunk, span });
    pieces.push(chunk);
    pieces
}

/// The one range of a nest that only folds, and then works on the results.
pub fn splittable(nest: &Nest) -> Option<RangeId> {
    let is_top = |range: RangeId| nest.ranges[range].depth == 1;
    let (range, mut follows_a_fold) = (nest.folds().find(|fold| is_top(fold.1))?.1, Vec::new());
    for term in &nest.terms {
        let follows = term.operands().iter().any(|&operand| follows_a_fold[operand]);
        match *term {
            Term::Fold { range: own, .. } if is_top(own) && (follows || own != range) => return None,
            Term::Scan(Scan { range: own, .. }) if own == range => return None,
            Term::Fold { range: own, .. } => follows_a_fold.push(follows || is_top(own)),
            _ => follows_a_fold.push(follows),
        }
    }
    nest.stores.iter().all(|store| store.range == OUTER).then_some(range)
}

/// A buffer with a value for each piece of each old task, and the two nests' ways through it.
struct Partials {
    by_pieces: Walk,
    by_range: Walk,
    size: usize,
}

impl Partials {
    /// `joining` loops over the pieces along `axis`. `is_piece_major` keeps neighbouring tasks' values side by side.
    fn new(cut: &Nest, pieces: &[AxisId], joining: &Nest, axis: AxisId, is_piece_major: bool) -> Self {
        let order =
            |own: &[AxisId]| if is_piece_major { [own, joining.outer()] } else { [joining.outer(), own] }.concat();
        let (by_pieces, by_range) = (cut.dense_walk(&order(pieces)), joining.dense_walk(&order(&[axis])));
        Self { by_pieces, by_range, size: cut.count(&order(pieces)) }
    }

    /// How each of the two nests reaches a new one.
    fn allocate(&self, ty: Type, temporaries: &mut Temporaries) -> [Access; 2] {
        let place = Place::Temporary(temporaries.len());
        temporaries.push(Temporary { ty, size: self.size, node: None });
        [&self.by_pieces, &self.by_range].map(|walk| Access {
            place,
            buffer: place,
            ty,
            start: 0,
            is_aligned: true,
            walk: walk.clone(),
        })
    }
}

fn outer_store(access: Access, value: usize) -> Store {
    Store { access, value, mask: None, range: OUTER }
}

/// A copy of the nest with a new range, which has an iteration for each piece.
fn joining(nest: &Nest, cut: &Nest, pieces: &[AxisId], is_piece_major: bool) -> (Nest, RangeId, Partials) {
    let mut joining = nest.clone();
    let range = joining.add_range(1);
    let axis = joining.add_axis(range, cut.count(pieces));
    let partials = Partials::new(cut, pieces, &joining, axis, is_piece_major);
    (joining, range, partials)
}

pub fn split_folds(
    nest: &Nest,
    range: RangeId,
    span: usize,
    is_piece_major: bool,
    temporaries: &mut Temporaries,
) -> [Nest; 2] {
    let mut first = Nest { stores: Vec::new(), ..nest.clone() };
    let pieces = cut(&mut first, range, span);
    let (mut second, joined, partials) = joining(nest, &first, &pieces, is_piece_major);
    for (id, term) in nest.terms.iter().enumerate() {
        let Term::Fold { fold, range: own, .. } = term else { continue };
        if *own == range {
            let found = fold.finds_position.then(|| first.add(Term::Found(id)));
            let mut hand_over = |term| {
                let [written, read] = partials.allocate(first.type_of(term), temporaries);
                first.stores.push(outer_store(written, term));
                second.add(Term::Load(read))
            };
            let (value, position) = (hand_over(id), found.map(hand_over));
            second.terms[id] = Term::Fold { fold: fold.clone(), range: joined, value, position };
        }
    }
    [first, second].map(pruned)
}

/// The pieces' totals, an exclusive scan of those, and each piece's own scan, which starts from that.
pub fn split_scan(nest: &Nest, span: usize, is_piece_major: bool, temporaries: &mut Temporaries) -> Option<[Nest; 3]> {
    let scan = nest.lone_scan()?.clone();
    let Scan { ref fold, range, value, .. } = scan;
    let mut last = nest.clone();
    let pieces = cut(&mut last, range, span);
    let (mut middle, joined, partials) = joining(nest, &last, &pieces, is_piece_major);
    let [[totals_written, totals], [carries, carries_written]] =
        [(); 2].map(|()| partials.allocate(fold.ty(), temporaries));

    let mut first = Nest { is_ordered: matches!(fold.combine, Function::Snippet(_)), ..last.clone() };
    let total = first.add(Term::Fold { fold: fold.clone(), range, value, position: None });
    first.stores = vec![outer_store(totals_written, total)];
    let value = middle.add(Term::Load(totals));
    let value = middle.add(Term::Scan(Scan { range: joined, value, is_exclusive: true, ..scan.clone() }));
    middle.stores = vec![Store { access: carries_written, value, mask: None, range: joined }];
    let carry = Some(last.add(Term::Load(carries)));
    last.stores[0].value = last.add(Term::Scan(Scan { carry, ..scan }));
    Some([first, middle, last].map(pruned))
}

/// Products of pieces of the depth, and their sum with all that followed the product.
pub fn split_product(nest: &Nest, span: usize, temporaries: &mut Temporaries) -> Option<[Nest; 2]> {
    let ((id, product), mut first) = (nest.product()?, nest.clone());
    let (mut product, ty) = (product.clone(), nest.type_of(id));
    let chunk = first.add_axis(OUTER, product.depth.div_ceil(span));
    product.pieces = Some((chunk, span));
    for factor in [&mut product.left, &mut product.right].into_iter().filter(|factor| factor.step != 0) {
        factor.access.walk.0.push((chunk, factor.step * span as i64));
    }
    first.terms[id] = Term::Product(Box::new(product));
    let (mut second, range, partials) = joining(nest, &first, &[chunk], true);
    let [written, read] = partials.allocate(ty, temporaries);
    first.stores = vec![outer_store(written, id)];
    let value = second.add(Term::Load(read));
    second.terms[id] = Term::Fold { fold: Fold::of(Op::Add, ty), range, value, position: None };
    Some([first, second].map(pruned))
}

fn pruned(mut nest: Nest) -> Nest {
    nest.prune();
    nest
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::passes::lower::tests::nest_of;
    use crate::testing::Program;

    #[test]
    fn a_search_hands_over_a_value_and_a_position_for_each_piece() {
        let mut program = Program::default();
        let x = program.input(&[3, 1000]);
        let best = program.reduce(Op::Outdoes, x, &[1]);
        let (nest, mut temporaries) = (nest_of(program, best, 0), Vec::new());
        let [first, second] = split_folds(&nest, splittable(&nest).unwrap(), 300, false, &mut temporaries);
        let buffers: Vec<_> = temporaries.iter().map(|it| (it.ty, it.size)).collect();
        assert_eq!(buffers, [(Type::Float, 12), (Type::Long, 12)]);
        assert_eq!((first.count(first.outer()), first.stores.len(), second.loads().count()), (12, 2, 2));
    }

    #[test]
    fn a_fold_that_needs_another_is_not_split() {
        let mut program = Program::default();
        let soft = program.softmax(&[3, 1000]);
        let total = program.reduce(Op::Add, soft, &[1]);
        assert_eq!(splittable(&nest_of(program, total, 0)), None);
    }
}
