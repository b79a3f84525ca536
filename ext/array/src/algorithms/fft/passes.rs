//! The passes of a transform, in Stockham's order, which needs no sorting of the results.
//!
//! A pass sees the elements as sequences of its length. It turns each point by what the passes before it require,
//! transforms the sequence, and writes it with another stride. Within a pass, stages do the same with their radices.

use std::fmt::Display;
use std::sync::Arc;

use opencl_rb_compiler::source::Source;
use opencl_rb_compiler::target::Target;
use opencl_rb_compiler::types::{Constant, Type};
use opencl_rb_core::Result;
use opencl_rb_core::memory::Memory;

use super::butterflies::{butterfly, root_of_unity};
use super::factors::{grouped, small_primes};
use crate::algorithms::written::{index_type, source};
use crate::launch::{Range, Value, launch};
use crate::runtime::Session;

/// The sequences that a CPU transforms at once, and the longest that stay near at hand.
const CPU_LANES: usize = 8;
const CPU_LONGEST: usize = 1024;
const CPU_RADICES: [usize; 9] = [2, 4, 8, 3, 5, 6, 7, 11, 13];
/// What a GPU's work-item holds, and the shortest run of memory that a group should touch.
const GPU_HELD_BYTES: usize = 128;
const GPU_RUN_BYTES: usize = 64;

pub struct Work<'a> {
    pub ty: Type,
    /// Of the whole array.
    pub size: usize,
    /// Of the axis's length.
    pub primes: &'a [usize],
    /// The elements between two places along the axis.
    pub inner: usize,
    pub is_inverse: bool,
    pub scale: f64,
}

struct Pass<'a> {
    work: &'a Work<'a>,
    length: usize,
    /// The product of the earlier passes' lengths.
    before: usize,
    radices: Vec<usize>,
}

/// Local memory has a gap after every sixteen points, and an odd pitch, which keeps neighbours out of one bank.
fn pitch(length: usize) -> usize {
    (length + length / 16) | 1
}

impl Work<'_> {
    fn length(&self) -> usize {
        self.primes.iter().product()
    }

    /// The points that a GPU's group, or each lane of a CPU's, has room for.
    fn room(&self, target: &Target) -> usize {
        let points = target.local_memory / self.ty.size();
        match target.is_cpu() {
            true => CPU_LONGEST.min(points / (2 * CPU_LANES + 1)),
            false => (target.largest_group.min(256) * GPU_HELD_BYTES / self.ty.size()).min(points * 8 / 9),
        }
    }

    fn passes(&self, target: &Target) -> Vec<Pass<'_>> {
        let (room, is_cpu) = (self.room(target), target.is_cpu());
        let is_one_run = self.inner == 1 && self.length() <= room;
        let longest = if is_cpu || is_one_run { room } else { room * self.ty.size() / GPU_RUN_BYTES };
        let (radix, mut before) = (if is_cpu { 8 } else { GPU_HELD_BYTES / self.ty.size() }, 1);
        let pass = |length| {
            before *= length;
            let radices = grouped(&small_primes(length).unwrap_or_default(), radix);
            Pass { work: self, length, before: before / length, radices }
        };
        grouped(self.primes, longest).into_iter().map(pass).collect()
    }
}

impl Pass<'_> {
    fn sequences(&self) -> usize {
        self.work.size / self.length
    }

    /// Between a sequence's points, as it is read and as it is written.
    fn strides(&self) -> [usize; 2] {
        [self.work.length() / self.length * self.work.inner, self.before * self.work.inner]
    }

    /// The table of turns between passes has two levels, for the low bits of a step and for the high.
    fn low_bits(&self) -> u32 {
        (self.before * self.length).ilog2().div_ceil(2)
    }

    /// The stages' turns, by leg and then by place. After the length come the low level, less one, and the high.
    fn turns(&self) -> Vec<[f64; 2]> {
        let (mut turns, mut done, whole) = (vec![[1.0, 0.0]], 1, self.before * self.length);
        for radix in &self.radices {
            turns.extend((1..*radix).flat_map(|leg| (0..done).map(move |at| root_of_unity(leg * at, done * radix))));
            done *= radix;
        }
        let less_one = |step| [-2.0 * root_of_unity(step, 2 * whole)[1].powi(2), root_of_unity(step, whole)[1]];
        turns.extend((0..1 << self.low_bits()).map(less_one));
        turns.extend((0..whole).step_by(1 << self.low_bits()).map(|step| root_of_unity(step, whole)));
        turns
    }

    fn arguments<'a>(
        &self,
        to: &'a Arc<Memory>,
        from: &'a (Arc<Memory>, usize),
        turns: &'a Arc<Memory>,
    ) -> Vec<Value<'a>> {
        let (&Work { ty, size, inner, is_inverse, scale, .. }, [read, written]) = (self.work, self.strides());
        // An inverse is the conjugate of the conjugate's transform.
        let (sign, is_last) = (if is_inverse { -1.0 } else { 1.0 }, self.before * self.length == self.work.length());
        let factors = [if self.before == 1 { sign } else { 1.0 }].into_iter().chain(if is_last {
            [scale, sign * scale]
        } else {
            [1.0; 2]
        });
        let radices = self.radices.iter().rev().fold(0, |all, radix| all << 4 | (radix - 1));
        let mut values = vec![
            Value::Writes(to, ty),
            Value::Reads(&from.0, ty),
            Value::integer(Type::Ulong, from.1),
            Value::Reads(turns, ty),
        ];
        values.extend([self.sequences(), read, written, inner].map(|number| Value::integer(index_type(size), number)));
        values.extend([self.length, self.low_bits() as usize].map(|number| Value::integer(Type::Uint, number)));
        values.push(Value::integer(Type::Ulong, radices));
        values.extend(factors.map(|factor| Value::Number(Constant::real(ty.part(), factor))));
        values
    }

    fn kernel(&self, target: &Target, arguments: &[Value]) -> (Source, Range) {
        let (ty, real) = (self.work.ty, self.work.ty.part());
        let common: [(_, &dyn Display); 3] =
            [("R", &real), ("C", &ty.spelling()), ("INDEX", &index_type(self.work.size))];
        let kernel = |macros: &[(&str, &dyn Display)], radices: &[usize], file| {
            let mut radices = radices.to_vec();
            radices.dedup();
            let butterflies: String = radices.into_iter().map(|radix| butterfly(radix, real)).collect();
            source("fft", &[&common, macros].concat(), &[&butterflies, include_str!("passes.cl"), file], arguments)
        };
        if target.is_cpu() {
            let radices = &CPU_RADICES[..if self.work.length().is_power_of_two() { 3 } else { CPU_RADICES.len() }];
            let cases: String = radices.iter().map(|radix| format!("STAGE({radix}) ")).collect();
            let longest = self.work.room(target).max(13);
            let macros: [(_, &dyn Display); 4] =
                [("V", &format!("{real}8")), ("V2", &format!("{real}16")), ("LONGEST", &longest), ("CASES", &cases)];
            let groups = self.sequences().div_ceil(CPU_LANES).min(8 * target.compute_units);
            return (kernel(&macros, radices, include_str!("cpu.cl")), (groups, 1));
        }
        let team = self.length.div_ceil(self.radices[0]).min(target.largest_group.min(256));
        let fitting =
            if self.radices.len() > 1 { target.local_memory / (pitch(self.length) * ty.size()) } else { usize::MAX };
        let together = 1 << (target.largest_group.min(256) / team).min(fitting).max(1).ilog2();
        let held = self.radices.iter().map(|radix| (self.length / radix).div_ceil(team) * radix).max().unwrap_or(1);
        let [read, written] = self.strides();
        let macros: [(_, &dyn Display); 10] = [
            ("V", &real),
            ("LENGTH", &self.length),
            ("TEAM", &team),
            ("TOGETHER", &together),
            ("PITCH", &if self.radices.len() > 1 { pitch(self.length) } else { 1 }),
            ("HELD", &held),
            ("READS_ALONG", &u8::from(read == 1)),
            ("WRITES_ALONG", &u8::from(written == 1)),
            ("IS_TURNED", &u8::from(self.before > 1)),
            ("STAGES", &self.stages()),
        ];
        (kernel(&macros, &self.radices, include_str!("gpu.cl")), (self.sequences().div_ceil(together), together * team))
    }

    /// A GPU's, in the macros of its file.
    fn stages(&self) -> String {
        let (mut text, mut done) = (format!("LOAD({})", self.radices[0]), 1);
        for (at, radix) in self.radices.iter().enumerate() {
            text += &match self.radices.get(at + 1) {
                Some(next) => format!(" STAGE({radix}, {done}) TRADE({radix}, {done}, {next})"),
                None => format!(" STAGE({radix}, {done}) STORE({radix})"),
            };
            done *= radix;
        }
        text
    }
}

impl Session<'_> {
    /// `given` is row-major, from the place after it.
    pub(super) fn run_passes(&self, work: &Work, mut given: (Arc<Memory>, usize)) -> Result<Arc<Memory>> {
        let queue = self.queue()?;
        let (passes, kernels) = self.fitting(|target| {
            let design = |pass| {
                let (source, range) = Pass::kernel(&pass, target, &pass.arguments(&given.0, &given, &given.0));
                ((pass, range), (source, range.1))
            };
            Ok(work.passes(target).into_iter().map(design).unzip::<_, _, Vec<_>, _>())
        })?;
        let mut spare = None;
        for ((pass, range), kernel) in passes.iter().zip(&kernels) {
            let turns = self.table(("turns", work.ty, [&[pass.before], &pass.radices[..]].concat()), || {
                let turns = pass.turns();
                self.tabulate(work.ty, [turns.len()][..].into(), |at| turns[at])
            })?;
            let result = spare.take().map_or_else(|| self.allocate(work.ty, work.size), Ok)?;
            launch(&queue, self.host, kernel, &pass.arguments(&result, &given, &turns), *range)?;
            spare = Some(std::mem::replace(&mut given, (result, 0)).0).filter(|_| pass.before > 1);
        }
        self.note_traffic(2 * passes.len() * work.size * work.ty.size()).map(|()| given.0)
    }
}
