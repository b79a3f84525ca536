//! Images and samplers, and the one number in which a launch describes each to a proof and a twin.

/// In a sampler's number: it has an addressing mode or blends pixels, and so no coordinate takes it outside.
pub const STAYS_WITHIN: u64 = 1;
/// In a sampler's number: its coordinates run from 0 to 1.
pub const NORMALIZED: u64 = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Image {
    pub dimensions: usize,
    pub is_array: bool,
}

impl Image {
    pub fn of_type(name: &str) -> Option<Self> {
        let (dimensions, form) = name.strip_prefix("image")?.strip_suffix("_t")?.split_once('d')?;
        Some(Self { dimensions: dimensions.parse().ok()?, is_array: form.contains("array") })
    }

    /// What each coordinate counts.
    pub fn axes(self) -> impl Iterator<Item = &'static str> {
        ["column", "row", "slice"].into_iter().take(self.dimensions).chain(self.is_array.then_some("layer"))
    }

    /// How many coordinates can stray. Any sampler clamps the layer.
    pub fn open_axes(self, is_sampled: bool) -> usize {
        if is_sampled { self.dimensions } else { self.axes().count() }
    }
}

/// What one of OpenCL C's names adds to a sampler's number. Their own values differ among drivers.
pub(super) fn sampling_named(name: &str) -> Option<u64> {
    match name.strip_prefix("CLK_")? {
        "ADDRESS_NONE" | "FILTER_NEAREST" | "NORMALIZED_COORDS_FALSE" => Some(0),
        "NORMALIZED_COORDS_TRUE" => Some(NORMALIZED),
        other => (other == "FILTER_LINEAR" || other.starts_with("ADDRESS_")).then_some(STAYS_WITHIN),
    }
}
