//! What OpenCL C's built-in functions do with pointers, and which of them a whole group must reach.

/// The elements that a function reaches from a pointer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Extent {
    /// One, on which it acts atomically.
    Atomic,
    /// One, where it leaves a second result.
    Result,
    /// A vector's lanes. The argument before the pointer counts strides.
    Lanes { count: u64, stride: u64, are_halves: bool },
    /// As many as the third argument says, with the fourth between those in global memory if it is strided.
    Run { is_strided: bool },
    /// One of an image, at the coordinates that follow it or its sampler.
    Pixel { is_sampled: bool },
}

pub(super) enum Pointers {
    /// Each argument's position, its extent, and whether it is written.
    Touched(Vec<(usize, Extent, bool)>),
    /// It returns its argument, in this address space.
    Converted(&'static str),
    /// It takes an image, and reads or writes a pixel.
    Pixel,
    Unknown,
}

pub(super) fn pointers_of(name: &str) -> Pointers {
    let touched = |list: &[_]| Pointers::Touched(list.to_vec());
    match name {
        "prefetch" | "printf" | "get_fence" | "wait_group_events" => touched(&[]),
        "to_global" => Pointers::Converted("global"),
        "to_local" => Pointers::Converted("local"),
        "to_private" => Pointers::Converted("private"),
        "fract" | "frexp" | "lgamma_r" | "modf" | "sincos" => touched(&[(1, Extent::Result, true)]),
        "remquo" => touched(&[(2, Extent::Result, true)]),
        "async_work_group_copy" | "async_work_group_strided_copy" => {
            let run = Extent::Run { is_strided: name.contains("strided") };
            touched(&[(0, run, true), (1, run, false)])
        }
        "atomic_work_item_fence" => touched(&[]),
        _ if name.starts_with("read_image") || name.starts_with("write_image") => Pointers::Pixel,
        _ if name.starts_with("atomic_compare_exchange") => {
            touched(&[(0, Extent::Atomic, true), (1, Extent::Atomic, true)])
        }
        _ if name.starts_with("atomic_") || name.starts_with("atom_") => {
            touched(&[(0, Extent::Atomic, !name.starts_with("atomic_load"))])
        }
        _ => match (name.strip_prefix("vload").and_then(lanes), name.strip_prefix("vstore").and_then(lanes)) {
            (Some(lanes), _) => touched(&[(1, lanes, false)]),
            (_, Some(lanes)) => touched(&[(2, lanes, true)]),
            _ => Pointers::Unknown,
        },
    }
}

/// From the end of a name: `4`, `_half`, `a_half3_rte`.
fn lanes(ending: &str) -> Option<Extent> {
    let ending = ending.split("_rt").next()?;
    let (digits, are_halves) = ending.split_once("_half").map_or((ending, false), |(_, digits)| (digits, true));
    let count: u64 = if digits.is_empty() && are_halves { 1 } else { digits.parse().ok()? };
    let stride = if ending.starts_with('a') { count.next_power_of_two() } else { count };
    Some(Extent::Lanes { count, stride, are_halves })
}

pub(super) fn is_collective(name: &str) -> bool {
    name == "barrier" || name.contains("_group_") && !name.starts_with("get_")
}

/// Whether its result is the same however the driver runs work-items.
pub(super) fn is_exact(name: &str) -> bool {
    const PREFIXES: &str =
        "get_global get_local get_group get_num_groups get_work atom vload vstore convert_ as_ async_";
    const NAMES: &str = "barrier mem_fence wait_group_events min max clamp abs fabs fmin fmax floor ceil trunc rint round fma \
                         sqrt mul24 mad24 mul_hi rotate popcount clz select any all isnan isinf isfinite printf";
    PREFIXES.split(' ').any(|prefix| name.starts_with(prefix)) || NAMES.split(' ').any(|known| known == name)
}
