//! What the compiler knows of a device.

use crate::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Neighbouring work-items run in step, so each takes little.
    Gpu,
    /// A core runs one work-item at a time, so each takes a long run, in vectors.
    Cpu,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub kind: Kind,
    pub compute_units: usize,
    /// The size of a vector register.
    pub vector_bytes: usize,
    /// A power of two.
    pub largest_group: usize,
    pub local_memory: usize,
    /// For all of a kernel's arguments.
    pub parameter_bytes: usize,
    pub has_doubles: bool,
    pub has_long_atomics: bool,
    /// Whether it takes the build option that rounds division and square roots correctly.
    pub can_round_correctly: bool,
    /// Whether it takes inline PTX, by which 32 neighbouring work-items can trade values.
    pub takes_ptx: bool,
    /// Whether that PTX has asynchronous copies, and products of halves by 16 at a time.
    pub has_tensor_cores: bool,
    /// Whether a kernel may declare all of the local memory. Other cards keep a few bytes of it for themselves.
    pub can_fill_local_memory: bool,
    /// Its compiler crashes on a choice between a saturating cast and a constant.
    pub saturating_casts_crash: bool,
    /// Its `rint` rounds ties towards zero.
    pub misrounds_ties: bool,
    /// It ignores the option that silences warnings, and cannot run what `restrict` leaves in an inlined function.
    pub mishandles_restrict: bool,
    /// It turns a vector of truths into 255s where its optimizer asks for 1s.
    pub misruns_optimized_vectors: bool,
    /// A private array that stays in memory does not outlast a barrier.
    pub loses_arrays_at_barriers: bool,
    /// It may abort on a loop that all of a group go round alike, among branches and jumps.
    pub mishandles_uniform_loops: bool,
    /// Its vectorizer of loops regroups sums of reals, and miscounts with integers that wrap.
    pub misvectorizes_loops: bool,
    /// The user prefers speed to correct rounding.
    pub is_fast_math: bool,
}

impl Target {
    /// A large card, with the least that OpenCL promises of anything optional.
    pub fn gpu() -> Self {
        Self {
            kind: Kind::Gpu,
            compute_units: 128,
            vector_bytes: 16,
            largest_group: 256,
            local_memory: 32 << 10,
            parameter_bytes: 1024,
            has_doubles: true,
            has_long_atomics: false,
            can_round_correctly: true,
            takes_ptx: false,
            has_tensor_cores: false,
            can_fill_local_memory: false,
            saturating_casts_crash: false,
            misrounds_ties: false,
            mishandles_restrict: false,
            misruns_optimized_vectors: false,
            loses_arrays_at_barriers: false,
            mishandles_uniform_loops: false,
            misvectorizes_loops: false,
            is_fast_math: false,
        }
    }

    pub fn cpu() -> Self {
        Self { kind: Kind::Cpu, compute_units: 4, vector_bytes: 32, local_memory: 256 << 10, ..Self::gpu() }
    }

    pub fn is_cpu(&self) -> bool {
        self.kind == Kind::Cpu
    }

    pub fn fits_tensor_tiles(&self) -> bool {
        self.has_tensor_cores && self.largest_group >= 128 && self.local_memory >= 48 << 10
    }

    /// The widest real type.
    pub fn real(&self) -> Type {
        if self.has_doubles { Type::Double } else { Type::Float }
    }

    /// The lanes that a CPU computes at once. Two registers hide each other's latency.
    pub fn lanes_of(&self, ty: Type) -> usize {
        (2 * self.vector_bytes / ty.size()).clamp(2, 16)
    }

    pub fn build_options(&self) -> String {
        let options = [
            (true, "-w"),
            (self.can_round_correctly && !self.is_fast_math, " -cl-fp32-correctly-rounded-divide-sqrt"),
            (self.misruns_optimized_vectors, " -cl-opt-disable"),
        ];
        options.iter().filter(|(applies, _)| *applies).map(|(_, option)| *option).collect()
    }
}
