//! Writes a block in the IR, for one signature.
//!
//! The tree is evaluated as Ruby would, but into `Value`s, which are constants or expressions. Blocks and the
//! library's methods are written in place, and Arrays become their items. What a place must hold is found by going
//! through the whole again until nothing widens.
//!
//! Whatever could go wrong, and whatever allows cheaper C, is a *site*. A study marks each with its claim, for the
//! proof. A variant is then written for the sites that a launch leaves in doubt.

mod arithmetic;
mod arrays;
mod blocks;
mod calls;
mod control;
mod entry;
mod expressions;
mod functions;
mod images;
mod integers;
mod intrinsics;
mod kinds;
mod memory;
mod methods;
mod names;
mod sequences;
mod sites;
mod slots;
mod state;
mod texts;
mod value;
mod variables;

pub use entry::{Translation, translate};
pub use state::{Doubts, Findings, Purpose, Request, Site};
