//! What every kind of kernel needs in being written: parameters, variables, coordinates, terms and stores.
//! Names go by the order of first use, so that equal work gives equal text.

use indexmap::IndexMap;

use crate::function::Function;
use crate::ir::{Address, Block, Entry, Expr, Kernel, Spread, Statement, Ty, Variable};
use crate::loops::Loops;
use crate::nest::{Access, Axes, AxisId, Nest, Store, Term, TermId, Walk};
use crate::operations::Op;
use crate::passes::order::Item;
use crate::plan::{Argument, Place};
use crate::target::Target;
use crate::types::{Constant, Type};

/// What a parameter is for: a stem for its name, and whose it is.
type Purpose = (&'static str, usize, usize);

pub struct Writer<'a> {
    pub nest: &'a Nest,
    pub loops: &'a Loops,
    pub target: &'a Target,
    /// The type of indices.
    pub index: Type,
    pub dependence: Vec<Axes>,
    pub block: Block,
    pub values: Vec<Expr>,
    pub coordinates: Vec<Expr>,
    /// How many of a vector's lanes are inside the axis. `None` where all always are.
    pub live_lanes: Option<Expr>,
    parameters: IndexMap<Purpose, (Variable, Argument)>,
    places: Vec<Place>,
    walks: Vec<(Option<(Place, i64)>, Walk)>,
    variables: usize,
}

fn number_of<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

impl<'a> Writer<'a> {
    pub fn new(nest: &'a Nest, loops: &'a Loops, target: &'a Target) -> Self {
        Self {
            nest,
            loops,
            target,
            index: nest.index_type(),
            dependence: nest.dependence(),
            block: Block::new(),
            values: vec![0.into(); nest.terms.len()],
            coordinates: vec![0.into(); nest.axes.len()],
            live_lanes: None,
            parameters: IndexMap::new(),
            places: Vec::new(),
            walks: Vec::new(),
            variables: 0,
        }
    }

    pub fn finish(self, label: &'static str, entry: Entry) -> Kernel {
        Kernel { label, parameters: self.parameters.into_values().collect(), entry }
    }

    pub fn variable(&mut self, stem: &str, ty: impl Into<Ty>) -> Variable {
        self.variables += 1;
        Variable { name: format!("{stem}{}", self.variables).into(), ty: ty.into() }
    }

    pub fn name(&mut self, stem: &str, value: Expr) -> Expr {
        let variable = self.variable(stem, value.ty());
        self.block.push(Statement::Let(variable.clone(), value));
        Expr::Variable(variable)
    }

    /// An index, whatever the types of its parts.
    pub fn name_index(&mut self, stem: &str, value: Expr) -> Expr {
        let variable = self.variable(stem, self.index);
        self.block.push(Statement::Let(variable.clone(), value));
        Expr::Variable(variable)
    }

    pub fn assign(&mut self, target: &Expr, value: Expr) {
        self.block.push(Statement::Assign(target.clone(), value.widened(target.ty().lanes)));
    }

    /// What `write` adds, as a block of its own.
    pub fn nested(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        let around = std::mem::take(&mut self.block);
        write(self);
        std::mem::replace(&mut self.block, around)
    }

    pub fn only_if(&mut self, condition: Option<Expr>, write: impl FnOnce(&mut Self)) {
        let Some(condition) = condition else { return write(self) };
        let then = self.nested(write);
        self.block.push(Statement::If { condition, then, otherwise: Block::new() });
    }

    fn parameter(&mut self, purpose: Purpose, name: Option<&str>, ty: Type, argument: Argument) -> Variable {
        let count = self.parameters.keys().filter(|known| known.0 == purpose.0).count();
        let name = || name.map_or_else(|| format!("{}{count}", purpose.0), Into::into);
        self.parameters
            .entry(purpose)
            .or_insert_with(|| (Variable { name: name().into(), ty: ty.into() }, argument))
            .0
            .clone()
    }

    fn fixed(&mut self, purpose: Purpose, value: i64) -> Expr {
        let argument = Argument::Fixed(Constant::integer(self.index, value.into()));
        (&self.parameter(purpose, None, self.index, argument)).into()
    }

    /// An argument by the very name that a hand-written kernel knows it by.
    pub fn setting(&mut self, name: &'static str, value: i64) -> Expr {
        let argument = Argument::Fixed(Constant::integer(self.index, value.into()));
        (&self.parameter((name, 0, 0), Some(name), self.index, argument)).into()
    }

    pub fn size(&mut self, axis: AxisId) -> Expr {
        self.fixed(("size", axis, 0), self.nest.axes[axis].size as i64)
    }

    /// Where a task's loop over the axis begins and ends.
    pub fn bounds(&mut self, axis: AxisId) -> (Expr, Expr) {
        let size = self.size(axis);
        let Some(window) = self.nest.axes[axis].window else { return (0.into(), size) };
        let span = self.fixed(("span", axis, 0), window.span as i64);
        let begin = self.name_index("begin", &self.coordinates[window.chunk] * &span);
        let end = self.name_index("end", (&begin + span).least(size));
        (begin, end)
    }

    pub fn buffer(&mut self, place: Place, ty: Type, writes: bool) -> Variable {
        let purpose = (if writes { "out" } else { "in" }, number_of(&mut self.places, place), 0);
        self.parameter(purpose, None, ty.storage(), Argument::Buffer { place, writes })
    }

    /// Gives the outer axes their coordinates in a task.
    pub fn decode(&mut self, axes: &[AxisId], task: &Expr) {
        let mut rest = self.name("rest", task.cast(self.index.unsigned()));
        for (at, &axis) in axes.iter().enumerate().rev() {
            let mut step = rest.clone();
            if at > 0 {
                let steps = self.fixed(("steps", axis, 0), self.loops.steps(self.nest, axis) as i64);
                let steps = steps.cast(self.index.unsigned());
                step = &rest % &steps;
                rest = self.name("rest", rest / steps);
            }
            self.coordinates[axis] = self.name_index("i", step.cast(self.index) * self.loops.lanes_along(axis));
        }
    }

    /// Each stride is an argument, unless it is one.
    fn stride(&mut self, owner: Option<(Place, i64)>, walk: &Walk, axis: AxisId) -> Expr {
        let purpose = ("stride", number_of(&mut self.walks, (owner, walk.clone())), axis);
        match walk.stride(axis) {
            stride @ (0 | 1) => (stride as usize).into(),
            stride => self.fixed(purpose, stride),
        }
    }

    fn distance(&mut self, owner: Option<(Place, i64)>, walk: &Walk, from: Expr) -> Expr {
        walk.0
            .iter()
            .fold(from, |sum, &(axis, _)| sum + self.coordinates[axis].clone() * self.stride(owner, walk, axis))
    }

    /// Of the first lane's element.
    pub fn index_of(&mut self, access: &Access) -> Expr {
        let owner = Some((access.place, access.start));
        let purpose = ("start", number_of(&mut self.walks, (owner, Walk::default())), 0);
        let start = self.parameter(purpose, None, self.index, Argument::Start(access.place, access.start));
        self.distance(owner, &access.walk, (&start).into())
    }

    pub fn lanes_of(&self, axes: Axes) -> usize {
        self.loops.vector.filter(|axis| axes >> axis & 1 == 1).map_or(1, |_| self.loops.lanes)
    }

    fn lane_stride(&mut self, owner: Option<(Place, i64)>, walk: &Walk) -> Option<Expr> {
        let axis = self.loops.vector.filter(|&axis| walk.stride(axis) != 0)?;
        Some(self.stride(owner, walk, axis))
    }

    fn address(&mut self, access: &Access, writes: bool) -> Address {
        let (buffer, index) = (self.buffer(access.place, access.ty, writes), self.index_of(access));
        let spread = match (self.lane_stride(Some((access.place, access.start)), &access.walk), self.live_lanes.clone())
        {
            (None, _) => Spread::One,
            (Some(_), None) => Spread::Aligned,
            (Some(stride), Some(count)) if stride == 1.into() => Spread::Adjacent { count },
            (Some(stride), Some(count)) => Spread::Strided { stride, count },
        };
        Address { buffer, index, spread }
    }

    /// Lanes past the axis's end repeat the last that is inside it.
    fn lane_numbers(&self) -> Expr {
        let numbers = Expr::LaneNumbers(Ty { scalar: self.index, lanes: self.loops.lanes });
        let last = self.live_lanes.as_ref().map(|count| (count - 1).cast(self.index));
        last.map_or(numbers.clone(), |last| numbers.with(Op::Minimum, &last))
    }

    fn load(address: Address, ty: Type, lanes: usize) -> Expr {
        // A user's kernel may leave any byte in a mask, so a boolean is cast.
        Expr::Load(address.into(), Ty { scalar: ty.storage(), lanes }).cast(ty)
    }

    /// Loads the four around each lane's element, and picks that. Once the loop is unrolled, four steps share the load.
    fn load_from_quads(&mut self, access: &Access, axis: AxisId, lanes: usize) -> Expr {
        let (Address { buffer, index, spread }, within) = (self.address(access, false), &self.coordinates[axis] & 3);
        let mut element = |lane: usize| {
            let apart = match &spread {
                Spread::Strided { stride, count } => (count - 1).least(lane) * stride,
                _ => 0.into(),
            };
            let address = Address { buffer: buffer.clone(), index: &index - &within + apart, spread: Spread::Aligned };
            let four = self.name("four", Expr::Load(address.into(), Ty { scalar: access.ty.storage(), lanes: 4 }));
            let own = |at: usize| Expr::Lane(four.clone().into(), at);
            self.name("one", (1..4).fold(own(0), |others, at| within.is(at).select(&own(at), &others)))
        };
        if lanes == 1 { element(0) } else { Expr::Lanes((0..lanes).map(element).collect()) }.cast(access.ty)
    }

    /// Any term but a fold, its position, a scan or a product: those get their values from whoever runs them.
    pub fn compute(&mut self, id: TermId) {
        let lanes = self.lanes_of(self.dependence[id]);
        let value = match &self.nest.terms[id] {
            Term::Load(access) => match self.loops.quad_axis(self.nest, access) {
                Some(axis) => self.load_from_quads(access, axis, lanes),
                None => Self::load(self.address(access, false), access.ty, lanes),
            },
            Term::Gather { access, .. } => Self::load(self.gathering_address(id, access), access.ty, lanes),
            Term::Number(slot, ty) => {
                let number = self.parameter(("number", *slot, 0), None, ty.storage(), Argument::Number(*slot));
                Expr::from(&number).cast(*ty)
            }
            Term::Literal(constant) => Expr::Constant(*constant),
            Term::Count(count) => (&self.parameter(("amount", id, 0), None, count.ty, Argument::Fixed(*count))).into(),
            Term::Position(walk, ty) => {
                let first = self.distance(None, walk, 0.into());
                let mut position = self.name_index("position", first);
                if let Some(stride) = self.lane_stride(None, walk) {
                    position =
                        position.with(Op::Add, &self.lane_numbers().with(Op::Multiply, &stride.cast(self.index)));
                }
                position.cast(ty.unwrap_or(self.index))
            }
            Term::Whole(access) => {
                let first = Expr::Element(self.buffer(access.place, access.ty, false), self.index_of(access).into());
                return self.values[id] = Expr::AddressOf(first.into());
            }
            Term::Apply(function, operands) => {
                let operands: Vec<_> = operands.iter().map(|&it| self.values[it].clone()).collect();
                match function {
                    Function::Routine(routine) => self.call_routine(routine, &operands),
                    Function::Guard(routine, number, _) => self.guard(routine, *number, &operands),
                    _ => Expr::apply(function.clone(), &operands),
                }
            }
            Term::Fold { .. } | Term::Scan(_) | Term::Found(_) | Term::Product(_) => return,
        };
        self.values[id] = self.name("v", value);
    }

    fn gathering_address(&mut self, id: TermId, access: &Access) -> Address {
        let mut address = self.address(access, false);
        let Term::Gather { index, stride, side, is_checked, .. } = self.nest.terms[id] else { return address };
        let work = if self.nest.type_of(index) == Type::Int { self.index } else { Type::Long };
        let (given, side) = (self.values[index].cast(work), self.fixed(("side", id, 0), side as i64).cast(work));
        let zero = Expr::from(0).cast(work);
        let given = self.name("given", given);
        let forward = self.name("index", given.with(Op::Less, &zero).select(&given.with(Op::Add, &side), &given));
        let is_stray = forward.cast(work.unsigned()).with(Op::AtLeast, &side.cast(work.unsigned()));
        let is_stray = self.name("is_stray", is_stray);
        if is_checked {
            let flag =
                Address { buffer: self.buffer(Place::Fault, Type::Int, true), index: 0.into(), spread: Spread::One };
            let raise = Statement::Store { address: flag, value: 1.into(), mask: None };
            self.only_if(Some(Expr::Any(is_stray.clone().into())), |writer| writer.block.push(raise));
        }
        let stride = self.fixed(("step", id, 0), stride);
        let distance =
            self.name("distance", is_stray.select(&zero, &forward).cast(self.index).with(Op::Multiply, &stride));
        if distance.ty().lanes == 1 {
            address.index = address.index + distance;
        } else {
            let along = self.lane_stride(Some((access.place, access.start)), &access.walk);
            let along = along.map(|stride| self.lane_numbers().with(Op::Multiply, &stride.cast(self.index)));
            address.spread =
                Spread::Scattered { distances: along.map_or(distance.clone(), |it| it.with(Op::Add, &distance)) };
        }
        address
    }

    pub fn store(&mut self, store: &Store, value: &Expr, mask: Option<Expr>) {
        let (address, lanes) = (self.address(&store.access, true), self.lanes_of(store.access.walk.axes()));
        let (value, mask) =
            (value.cast(store.access.ty.storage()).widened(lanes), mask.map(|mask| mask.widened(lanes)));
        self.block.push(Statement::Store { address, value, mask });
    }

    /// For a kernel whose loops are written by hand.
    pub fn straight_through(&mut self, items: &[Item]) {
        for item in items {
            match *item {
                Item::Compute(term) => self.compute(term),
                Item::Store(store) => {
                    let store = &self.nest.stores[store];
                    self.store(store, &self.values[store.value].clone(), store.mask.map(|it| self.values[it].clone()));
                }
                _ => {}
            }
        }
    }
}
