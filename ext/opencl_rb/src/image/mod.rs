//! `Native::Image`: making an image's memory, and commands on it.

mod commands;
mod format;
mod geometry;
mod making;

pub use commands::Image;
pub use geometry::Geometry;

use magnus::{Module, RModule, Ruby};

use self::commands::*;
use self::making::{create, formats};

pub fn init(_: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    let module = native.define_module("Image")?;
    expose!(module => create(context, names, keywords, buffer), formats(context, kind, access), describe(image));
    expose!(module => read(image, route, part), read_values(image, route, part), write(image, route, part, data));
    expose!(module => clear(image, route), fill(image, route, part, colour), copy(image, route, part, target, to));
    expose!(module => exchange(image, route, part, buffer, offset, to_buffer));
    Ok(())
}
