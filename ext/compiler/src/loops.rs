//! Who runs which of a nest's loops.

use crate::nest::{Access, AxisId, Nest};

/// The work-items of one group that share a task's loop over an axis.
#[derive(Clone, Copy, Debug)]
pub struct Team {
    pub axis: AxisId,
    /// A power of two. It is an argument of the kernel.
    pub size: usize,
    /// Neighbouring work-items belong to neighbouring tasks, and not to one team.
    pub is_interleaved: bool,
}

/// A bound on a loop's steps that is compiled in, so that an array can hold a value for each.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    pub steps: usize,
    /// Then such arrays are registers.
    pub is_unrolled: bool,
    /// It takes just so many steps. For a team, which is then the whole group, the last window overlaps the one before.
    pub is_exact: bool,
}

/// A task is one iteration of the outer range.
#[derive(Clone, Debug)]
pub struct Loops {
    /// The axis that a vector's lanes lie along.
    pub vector: Option<AxisId>,
    pub lanes: usize,
    /// A GPU's lanes may be apart in memory, unaligned, or past the axis's end, as a CPU's always may.
    pub has_loose_lanes: bool,
    pub team: Option<Team>,
    /// For each range.
    pub capacities: Vec<Option<Capacity>>,
    pub group_size: usize,
    pub tasks_per_group: usize,
}

impl Loops {
    /// One task for each work-item, in scalars.
    pub fn plain(nest: &Nest, group_size: usize) -> Self {
        let capacities = vec![None; nest.ranges.len()];
        Self {
            vector: None,
            lanes: 1,
            has_loose_lanes: false,
            team: None,
            capacities,
            group_size,
            tasks_per_group: group_size,
        }
    }

    pub fn with_vector(self, axis: AxisId, lanes: usize) -> Self {
        Self { vector: (lanes > 1).then_some(axis), lanes, ..self }
    }

    pub fn lanes_along(&self, axis: AxisId) -> usize {
        if self.vector == Some(axis) { self.lanes } else { 1 }
    }

    pub fn team_along(&self, axis: AxisId) -> Option<Team> {
        self.team.filter(|team| team.axis == axis)
    }

    /// How many steps one work-item takes along the axis.
    pub fn steps(&self, nest: &Nest, axis: AxisId) -> usize {
        nest.axes[axis].length().div_ceil(self.lanes_along(axis) * self.team_along(axis).map_or(1, |team| team.size))
    }

    /// An axis that one work-item's unrolled loop walks in aligned fours, each of which it can load at once.
    pub fn quad_axis(&self, nest: &Nest, access: &Access) -> Option<AxisId> {
        let is_in_fours =
            |range: &usize| self.capacities[*range].is_some_and(|it| it.is_exact && it.steps.is_multiple_of(4));
        let mut axes = (1..nest.ranges.len()).filter(is_in_fours).map(|range| nest.last_axis(range));
        axes.find(|&axis| access.comes_in_quads(axis) && self.vector != Some(axis) && self.team_along(axis).is_none())
    }

    pub fn tasks(&self, nest: &Nest) -> usize {
        nest.outer().iter().fold(1, |tasks, &axis| self.steps(nest, axis).saturating_mul(tasks))
    }

    pub fn groups(&self, nest: &Nest) -> usize {
        self.tasks(nest).div_ceil(self.tasks_per_group)
    }
}

/// A scan whose team takes a tile at a time.
#[derive(Clone, Copy, Debug)]
pub struct Tiles {
    pub team: usize,
    /// How many vectors of four each work-item holds.
    pub rounds: usize,
    /// It stores only each tile's total, at the first place of the tile.
    pub is_totals: bool,
}

impl Tiles {
    pub fn size(&self) -> usize {
        self.team * self.rounds * 4
    }
}

/// How a product is cut up. Pairs are rows, then columns.
#[derive(Clone, Copy, Debug)]
pub struct Blocking {
    /// What a group computes.
    pub tile: [usize; 2],
    /// What a work-item keeps in registers.
    pub patch: [usize; 2],
    /// How much of the depth is in local memory at once.
    pub depth: usize,
    /// The parts of a group that share that depth out.
    pub slices: usize,
    /// Then a patch is a warp's, and the slices are slabs of the depth that are fetched ahead.
    pub is_for_tensor_cores: bool,
}

impl Blocking {
    /// Of a GPU's group.
    pub const fn work_items(&self) -> usize {
        self.tile[0] / self.patch[0]
            * (self.tile[1] / self.patch[1])
            * if self.is_for_tensor_cores { 32 } else { self.slices }
    }
}

#[derive(Clone, Debug)]
pub enum Scheme {
    Loops(Loops),
    Tiles(Tiles),
    Product(Blocking),
}

/// One launch of a nest.
#[derive(Clone, Debug)]
pub struct Stage {
    pub nest: Nest,
    pub scheme: Scheme,
    /// An estimate.
    pub seconds: f64,
}
