//! Writes a stage in the IR.

mod accumulator;
mod loops;
mod member;
mod product;
mod routines;
mod scanner;
mod tiles;
mod writer;

use crate::ir::Kernel;
use crate::loops::{Scheme, Stage};
use crate::target::Target;

pub struct Launch {
    pub kernel: Kernel,
    pub groups: usize,
    pub group_size: usize,
}

/// `None` for a nest that its scheme cannot run.
pub fn emit(Stage { nest, scheme, .. }: &Stage, target: &Target) -> Option<Launch> {
    let (kernel, groups, group_size) = match scheme {
        Scheme::Loops(loops) => (loops::kernel(nest, loops, target), loops.groups(nest), loops.group_size),
        Scheme::Tiles(tiles) => (tiles::kernel(nest, tiles, target)?, nest.count(nest.outer()), tiles.team),
        Scheme::Product(blocking) => product::kernel(nest, blocking, target)?,
    };
    Some(Launch { kernel, groups, group_size })
}
