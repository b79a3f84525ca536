//! Cuts a transfer into pieces that each fit a stage, and each lie in one run on the host.

use std::ops::Range;

use crate::driver::geometry::{Rect, Region, Window};

pub(super) struct Pieces {
    window: Window,
    /// In units, which are bytes or pixels.
    size: [usize; 3],
    step: [usize; 3],
    unit: usize,
}

impl Pieces {
    /// `length` is the whole window's size in bytes, and `most` a piece's.
    pub fn new(window: Window, length: usize, most: usize) -> Self {
        let size = match window {
            Window::Bytes { .. } => [length, 1, 1],
            Window::Rect(Rect { region, .. }) | Window::Pixels(region) => region.size,
        };
        let unit = length.checked_div(size.iter().product()).unwrap_or(1);
        let mut room = most / unit;
        let step = size.map(|side| {
            let step = side.min(room).max(1);
            room /= side.max(1);
            step
        });
        Self { window, size, step, unit }
    }

    fn counts(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.size[axis].div_ceil(self.step[axis]))
    }

    pub fn count(&self) -> usize {
        self.counts().iter().product()
    }

    /// In bytes.
    pub fn largest(&self) -> usize {
        self.step.iter().product::<usize>() * self.unit
    }

    /// A piece, and its bytes among the whole window's on the host.
    pub fn get(&self, index: usize) -> (Window, Range<usize>) {
        let [across, down, _] = self.counts();
        let place = [index % across, index / across % down, index / across / down];
        let origin = [0, 1, 2].map(|axis| place[axis] * self.step[axis]);
        let part = Region { origin, size: [0, 1, 2].map(|axis| self.step[axis].min(self.size[axis] - origin[axis])) };
        let start = ((origin[2] * self.size[1] + origin[1]) * self.size[0] + origin[0]) * self.unit;
        let window = match self.window {
            Window::Bytes { offset, .. } => Window::Bytes { offset: offset + start, length: part.size[0] },
            Window::Rect(rect) => Window::Rect(Rect { region: rect.region.within(part), ..rect }),
            Window::Pixels(region) => Window::Pixels(region.within(part)),
        };
        (window, start..start + part.count() * self.unit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pixels_of(Region { origin: [x, y, z], size: [width, height, depth] }: Region) -> Vec<[usize; 3]> {
        (z..z + depth).flat_map(|z| (y..y + height).flat_map(move |y| (x..x + width).map(move |x| [x, y, z]))).collect()
    }

    #[test]
    fn pieces_of_any_size_cover_each_pixel_once_and_in_order() {
        let region = Region { origin: [1, 2, 3], size: [5, 4, 3] };
        for most in 4..=260 {
            let (pieces, mut covered) = (Pieces::new(Window::Pixels(region), 240, most), Vec::new());
            for (window, bytes) in (0..pieces.count()).map(|index| pieces.get(index)) {
                let Window::Pixels(part) = window else { panic!() };
                assert_eq!(bytes, 4 * covered.len()..4 * (covered.len() + part.count()));
                assert!(bytes.len() <= pieces.largest() && pieces.largest() <= most);
                covered.extend(pixels_of(part));
            }
            assert_eq!(covered, pixels_of(region), "{most}");
        }
    }

    #[test]
    fn bytes_are_cut_from_their_offset() {
        let pieces = Pieces::new(Window::Bytes { offset: 7, length: 25 }, 25, 10);
        assert_eq!((pieces.count(), pieces.get(2)), (3, (Window::Bytes { offset: 27, length: 5 }, 20..25)));
        assert_eq!(Pieces::new(Window::Bytes { offset: 7, length: 0 }, 0, 10).count(), 0);
    }
}
