//! One kernel's work as loops over scalar terms, before any choice of who runs which loop.

use smallvec::SmallVec;

use crate::function::{Fold, Function};
use crate::graph::NARROW;
use crate::plan::Place;
use crate::types::{Constant, Type};

pub type AxisId = usize;
pub type RangeId = usize;
/// Operands come before what uses them.
pub type TermId = usize;
/// A set of axes, a bit each.
pub type Axes = u128;

/// The longest scan that one task takes whole, and so the longest that fuses with what follows it.
pub const SHORT_SCAN: usize = 2048;

/// The range whose iterations are independent of each other.
pub const OUTER: RangeId = 0;

/// An axis's loop covers only the piece of this length that an outer axis picks.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub chunk: AxisId,
    pub span: usize,
}

#[derive(Clone, Debug)]
pub struct Axis {
    pub size: usize,
    pub window: Option<Window>,
}

impl Axis {
    /// The most that one loop over it covers.
    pub fn length(&self) -> usize {
        self.window.map_or(self.size, |window| window.span.min(self.size))
    }
}

/// Axes that are walked together, the last fastest. Sibling loops of equal sizes share one, and so share terms.
#[derive(Clone, Debug)]
pub struct Range {
    pub depth: usize,
    pub axes: Vec<AxisId>,
}

/// A sum of coordinates, each times its stride, which is not zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Walk(pub SmallVec<[(AxisId, i64); 4]>);

impl Walk {
    pub fn stride(&self, axis: AxisId) -> i64 {
        self.0.iter().find(|step| step.0 == axis).map_or(0, |step| step.1)
    }

    pub fn axes(&self) -> Axes {
        self.0.iter().fold(0, |axes, step| axes | 1 << step.0)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Access {
    pub place: Place,
    /// The first of the places that lie in its buffer.
    pub buffer: Place,
    pub ty: Type,
    pub start: i64,
    /// Whether the place's own start and `start` add up to a multiple of four.
    pub is_aligned: bool,
    pub walk: Walk,
}

impl Access {
    /// As a stencil's loads do, which then share their bytes.
    pub fn walks_beside(&self, other: &Self) -> bool {
        self.buffer == other.buffer && self.walk == other.walk
    }

    /// Whether every fourth element along the axis starts an aligned vector.
    pub fn comes_in_quads(&self, axis: AxisId) -> bool {
        self.is_aligned
            && !self.ty.is_complex()
            && self.walk.stride(axis) == 1
            && self.walk.0.iter().all(|&(other, stride)| other == axis || stride % 4 == 0)
    }
}

/// One side of a matrix product.
#[derive(Clone, Debug, PartialEq)]
pub struct Factor {
    pub access: Access,
    /// The result's axis that only this side has.
    pub side: AxisId,
    /// The stride along the summed axis.
    pub step: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Product {
    pub left: Factor,
    pub right: Factor,
    pub depth: usize,
    /// An outer axis that picks a piece of the depth, and that piece's length.
    pub pieces: Option<(AxisId, usize)>,
}

/// A value joined to those before it in its range.
#[derive(Clone, Debug, PartialEq)]
pub struct Scan {
    pub fold: Fold,
    pub range: RangeId,
    pub value: TermId,
    pub is_exclusive: bool,
    /// What came before this window.
    pub carry: Option<TermId>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Load(Access),
    /// A load that lies `index` strides further on, of `side`.
    Gather {
        access: Access,
        index: TermId,
        stride: i64,
        side: usize,
        is_checked: bool,
    },
    /// The address of an operand that a routine takes whole.
    Whole(Access),
    Number(usize, Type),
    Literal(Constant),
    Count(Constant),
    /// Without a type, it has that of indices.
    Position(Walk, Option<Type>),
    Apply(Function, SmallVec<[TermId; 3]>),
    Fold {
        fold: Fold,
        range: RangeId,
        value: TermId,
        position: Option<TermId>,
    },
    Scan(Scan),
    /// Where a fold found its value.
    Found(TermId),
    Product(Box<Product>),
}

impl Term {
    pub fn operands(&self) -> SmallVec<[TermId; 3]> {
        let mut copy = match self {
            Self::Apply(_, operands) => return operands.clone(),
            Self::Gather { .. } | Self::Fold { .. } | Self::Scan(_) | Self::Found(_) => self.clone(),
            _ => return SmallVec::new(),
        };
        copy.operands_mut().into_iter().map(|operand| *operand).collect()
    }

    fn operands_mut(&mut self) -> SmallVec<[&mut TermId; 3]> {
        match self {
            Self::Apply(_, operands) => operands.iter_mut().collect(),
            Self::Gather { index: only, .. } | Self::Found(only) => [only].into_iter().collect(),
            Self::Fold { value, position, .. } | Self::Scan(Scan { value, carry: position, .. }) => {
                [value].into_iter().chain(position).collect()
            }
            _ => SmallVec::new(),
        }
    }

    pub fn accesses(&self) -> SmallVec<[&Access; 2]> {
        match self {
            Self::Load(access) | Self::Gather { access, .. } | Self::Whole(access) => [access].into_iter().collect(),
            Self::Product(product) => [&product.left.access, &product.right.access].into(),
            _ => SmallVec::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Store {
    pub access: Access,
    pub value: TermId,
    pub mask: Option<TermId>,
    /// `OUTER`, or a range just inside it.
    pub range: RangeId,
}

impl Store {
    pub fn terms(&self) -> impl Iterator<Item = TermId> + use<> {
        [self.value].into_iter().chain(self.mask)
    }
}

#[derive(Clone, Debug)]
pub struct Nest {
    pub axes: Vec<Axis>,
    pub ranges: Vec<Range>,
    pub terms: Vec<Term>,
    pub stores: Vec<Store>,
    pub has_wide_buffers: bool,
    /// Its folds must join their values in order.
    pub is_ordered: bool,
}

impl Nest {
    pub fn new(has_wide_buffers: bool) -> Self {
        let ranges = vec![Range { depth: 0, axes: Vec::new() }];
        Self { axes: Vec::new(), ranges, terms: Vec::new(), stores: Vec::new(), has_wide_buffers, is_ordered: false }
    }

    pub fn add_axis(&mut self, range: RangeId, size: usize) -> AxisId {
        self.axes.push(Axis { size, window: None });
        self.ranges[range].axes.push(self.axes.len() - 1);
        self.axes.len() - 1
    }

    pub fn add_range(&mut self, depth: usize) -> RangeId {
        self.ranges.push(Range { depth, axes: Vec::new() });
        self.ranges.len() - 1
    }

    /// An equal term, if there is one.
    pub fn add(&mut self, term: Term) -> TermId {
        self.terms.iter().position(|known| *known == term).unwrap_or_else(|| {
            self.terms.push(term);
            self.terms.len() - 1
        })
    }

    pub fn outer(&self) -> &[AxisId] {
        &self.ranges[OUTER].axes
    }

    pub fn axes_of(&self, range: RangeId) -> Axes {
        self.ranges[range].axes.iter().fold(0, |axes, axis| axes | 1 << axis)
    }

    /// The fastest axis of a range other than the outer.
    pub fn last_axis(&self, range: RangeId) -> AxisId {
        self.ranges[range].axes[self.ranges[range].axes.len() - 1]
    }

    pub fn count(&self, axes: &[AxisId]) -> usize {
        axes.iter().fold(1, |count, &axis| self.axes[axis].length().saturating_mul(count))
    }

    /// Row-major over these axes.
    pub fn dense_walk(&self, axes: &[AxisId]) -> Walk {
        Walk((0..axes.len()).map(|at| (axes[at], self.count(&axes[at + 1..]) as i64)).collect())
    }

    pub fn folds(&self) -> impl Iterator<Item = (TermId, RangeId)> {
        self.terms.iter().enumerate().filter_map(|(id, term)| match term {
            Term::Fold { range, .. } => Some((id, *range)),
            _ => None,
        })
    }

    pub fn scans(&self) -> impl Iterator<Item = &Scan> {
        self.terms.iter().filter_map(|term| if let Term::Scan(scan) = term { Some(scan) } else { None })
    }

    /// The scan that is all that this nest stores, with no other and no fold before it.
    pub fn lone_scan(&self) -> Option<&Scan> {
        let [Store { value, mask: None, .. }] = self.stores[..] else { return None };
        let Term::Scan(scan) = &self.terms[value] else { return None };
        (self.folds().count() + self.scans().count() == 1).then_some(scan)
    }

    /// Those that something loops over, beside the outer.
    pub fn inner_ranges(&self) -> Vec<RangeId> {
        let is_used =
            |range| self.folds().any(|fold| fold.1 == range) || self.stores.iter().any(|it| it.range == range);
        (1..self.ranges.len()).filter(|&range| is_used(range)).collect()
    }

    pub fn product(&self) -> Option<(TermId, &Product)> {
        self.terms.iter().enumerate().find_map(|(id, term)| match term {
            Term::Product(product) => Some((id, &**product)),
            _ => None,
        })
    }

    pub fn loads(&self) -> impl Iterator<Item = &Access> {
        self.terms.iter().flat_map(Term::accesses)
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.loads().chain(self.stores.iter().map(|store| &store.access))
    }

    pub fn walks_mut(&mut self) -> Vec<&mut Walk> {
        let mut walks: Vec<_> = self.stores.iter_mut().map(|store| &mut store.access.walk).collect();
        for term in &mut self.terms {
            match term {
                Term::Load(access) | Term::Gather { access, .. } => walks.push(&mut access.walk),
                Term::Position(walk, _) => walks.push(walk),
                Term::Product(product) => walks.extend([&mut product.left.access.walk, &mut product.right.access.walk]),
                _ => {}
            }
        }
        walks
    }

    /// The axes that each term varies with.
    pub fn dependence(&self) -> Vec<Axes> {
        let mut all = Vec::<Axes>::with_capacity(self.terms.len());
        for term in &self.terms {
            let inherited = term.operands().iter().fold(0, |axes, &operand| axes | all[operand]);
            all.push(match term {
                Term::Load(access) | Term::Gather { access, .. } => inherited | access.walk.axes(),
                Term::Position(walk, _) => walk.axes(),
                Term::Fold { range, .. } => inherited & !self.axes_of(*range),
                Term::Scan(scan) => inherited | self.axes_of(scan.range),
                Term::Product(_) => self.axes_of(OUTER),
                _ => inherited,
            });
        }
        all
    }

    /// The distinct elements that an access reaches.
    pub fn reach(&self, access: &Access) -> usize {
        access.walk.0.iter().fold(1, |count, step| self.axes[step.0].size.saturating_mul(count))
    }

    pub fn index_type(&self) -> Type {
        let whole = |range: &Range| range.axes.iter().fold(1, |all: usize, &it| all.saturating_mul(self.axes[it].size));
        let is_wide = self.has_wide_buffers || self.ranges.iter().any(|range| whole(range) >= NARROW);
        if is_wide || self.accesses().any(|access| self.reach(access) >= NARROW) { Type::Long } else { Type::Int }
    }

    pub fn type_of(&self, term: TermId) -> Type {
        match &self.terms[term] {
            Term::Load(access) | Term::Gather { access, .. } | Term::Whole(access) => access.ty,
            Term::Number(_, ty) => *ty,
            Term::Literal(constant) | Term::Count(constant) => constant.ty,
            Term::Position(_, ty) => ty.unwrap_or_else(|| self.index_type()),
            Term::Apply(function, _) => function.result(),
            Term::Fold { fold, .. } | Term::Scan(Scan { fold, .. }) => fold.ty(),
            Term::Found(_) => Type::Long,
            Term::Product(product) => product.left.access.ty.computed(),
        }
    }

    /// A complex number is a vector already, so such a nest has no lanes.
    pub fn has_complex_numbers(&self) -> bool {
        (0..self.terms.len()).any(|term| self.type_of(term).is_complex())
    }

    /// Drops the terms that no store needs, and puts the others back in order.
    pub fn prune(&mut self) {
        fn keep(id: &mut TermId, old: &[Term], new: &mut Vec<Term>, moved: &mut [Option<TermId>]) {
            *id = moved[*id].unwrap_or_else(|| {
                let mut term = old[*id].clone();
                term.operands_mut().into_iter().for_each(|operand| keep(operand, old, new, moved));
                new.push(term);
                *moved[*id].insert(new.len() - 1)
            });
        }
        let old = std::mem::take(&mut self.terms);
        let mut moved = vec![None; old.len()];
        for Store { value, mask, .. } in &mut self.stores {
            [value].into_iter().chain(mask).for_each(|id| keep(id, &old, &mut self.terms, &mut moved));
        }
    }
}
