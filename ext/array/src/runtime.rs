//! What arrays keep for one context: its target, and its caches of plans and kernels.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use opencl_rb_compiler::graph::Graph;
use opencl_rb_compiler::plan::Plan;
use opencl_rb_compiler::source::Source;
use opencl_rb_compiler::target::{Kind, Target};
use opencl_rb_compiler::types::Type;
use opencl_rb_core::commands::buffer;
use opencl_rb_core::commands::order::Order;
use opencl_rb_core::context::Context;
use opencl_rb_core::driver::constants::*;
use opencl_rb_core::driver::device::Device;
use opencl_rb_core::held::Held;
use opencl_rb_core::kernel::function::Kernel;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::program::Program;
use opencl_rb_core::queue::Queue;
use opencl_rb_core::runtime::members::Member;
use opencl_rb_core::runtime::wait::{Host, await_turn};
use opencl_rb_core::{Result, refuse};
use parking_lot::Mutex;
use quick_cache::Weighter;
use quick_cache::unsync::Cache;
use rustc_hash::FxBuildHasher;

use crate::node::{Node, Wishes};

const PLAN_BYTES: u64 = 32 << 20;
/// No driver says what a kernel takes of the host's memory, so each is charged this, and some for each byte of C.
const BYTES_PER_KERNEL: u64 = 256 << 10;
const BYTES_PER_SOURCE_BYTE: u64 = 32;
/// Memory up to this size is left to its first use to commit, which spares the device a command.
const SMALL: usize = 64 << 10;

/// Of `cl_nv_device_attribute_query`.
const COMPUTE_CAPABILITY_MAJOR: u32 = 0x4000;
const TABLE_BYTES: u64 = 128 << 20;

pub static IS_FAST_MATH: AtomicBool = AtomicBool::new(false);

/// What arrays need of the language beyond waiting.
pub trait ArrayHost: Host {
    /// Builds through the host's cache. `foreign` names a kernel with users' code, which is not known to be safe;
    /// the host then also says how much private memory it takes, if it can.
    fn build(&self, text: &str, options: &str, foreign: Option<&str>) -> Result<(Arc<Program>, Option<usize>)>;

    fn refuse_if_recording(&self) -> Result<()>;
}

/// A plan, and its kernels while their cache has them.
pub(crate) struct Prepared {
    pub plan: Plan,
    pub kernels: Vec<Weak<Kernel>>,
    pub wishes: Arc<Wishes>,
}

#[derive(Clone)]
pub(crate) struct InBytes;

impl Weighter<Source, Arc<Kernel>> for InBytes {
    fn weight(&self, source: &Source, _: &Arc<Kernel>) -> u64 {
        BYTES_PER_KERNEL + BYTES_PER_SOURCE_BYTE * (source.text.len() + source.foreign.len()) as u64
    }
}

impl Weighter<Graph, Arc<Prepared>> for InBytes {
    fn weight(&self, graph: &Graph, prepared: &Arc<Prepared>) -> u64 {
        (size_of_val(&graph.nodes[..])
            + prepared.plan.steps.iter().map(|step| step.source.text.len() + 1024).sum::<usize>()) as u64
    }
}

/// What a table on the device is for, its type, and the numbers that it follows from.
pub(crate) type TableKey = (&'static str, Type, Vec<usize>);

impl Weighter<TableKey, Arc<Memory>> for InBytes {
    fn weight(&self, _: &TableKey, memory: &Arc<Memory>) -> u64 {
        memory.size.max(SMALL) as u64
    }
}

/// For one setting of fast maths.
pub(crate) struct Caches {
    pub target: Target,
    pub plans: Mutex<Cache<Graph, Arc<Prepared>, InBytes, FxBuildHasher>>,
    pub kernels: Mutex<Cache<Source, Arc<Kernel>, InBytes, FxBuildHasher>>,
}

/// Lazy nodes that keep much memory alive, and how much has been added since they were last looked at.
#[derive(Default)]
pub(crate) struct Hoard {
    pub nodes: Vec<Weak<Node>>,
    pub bytes: usize,
}

pub struct Runtime {
    context: Held<Context>,
    home: Held<Queue>,
    pub device: Arc<Device>,
    caches: [Caches; 2],
    /// The signatures of the nodes at which long chains were last cut.
    pub(crate) cuts: Mutex<Vec<u64>>,
    pub(crate) hoard: Mutex<Hoard>,
    pub(crate) tables: Mutex<Cache<TableKey, Arc<Memory>, InBytes, FxBuildHasher>>,
}

impl Member for Runtime {
    fn release(&self) {
        self.tables.lock().clear();
        for caches in &self.caches {
            caches.plans.lock().clear();
            caches.kernels.lock().clear();
        }
    }

    fn live_noun(&self) -> Option<&'static str> {
        None
    }
}

impl Runtime {
    pub fn new(context: Held<Context>, home: Held<Queue>, kernel_bytes: u64) -> Result<Arc<Self>> {
        let (state, device) = context.get().map(|it| (it.state.clone(), it.devices()[0].clone()))?;
        let target = target_of(&device)?;
        let caches = [false, true].map(|is_fast_math| Caches {
            target: Target { is_fast_math, ..target.clone() },
            plans: Cache::with(1024, PLAN_BYTES, InBytes, FxBuildHasher, Default::default()).into(),
            kernels: Cache::with(256, kernel_bytes, InBytes, FxBuildHasher, Default::default()).into(),
        });
        let tables = Cache::with(64, TABLE_BYTES, InBytes, FxBuildHasher, Default::default()).into();
        let runtime =
            Arc::new(Self { context, home, device, caches, cuts: Mutex::default(), hoard: Mutex::default(), tables });
        state.members.add(Arc::downgrade(&runtime) as _);
        Ok(runtime)
    }

    pub(crate) fn caches(&self) -> &Caches {
        &self.caches[usize::from(IS_FAST_MATH.load(Relaxed))]
    }

    pub(crate) fn caches_for(&self, target: &Target) -> &Caches {
        &self.caches[usize::from(target.is_fast_math)]
    }

    /// The device's widest real type.
    pub fn real(&self) -> Type {
        self.caches[0].target.real()
    }

    pub fn supported(&self, ty: Type) -> Result<Type> {
        if ty.part() == Type::Double && self.real() != Type::Double {
            let narrow = if ty.is_complex() { Type::Cfloat } else { Type::Float };
            refuse!(Unsupported, "{} does not support double; use :{narrow}", self.device.name);
        }
        Ok(ty)
    }
}

pub fn target_of(device: &Device) -> Result<Target> {
    let (info, quirks) = (device.info(), &device.quirks);
    let is_cpu = device.is_cpu && !quirks.runs_items_in_step;
    let extensions = info.text(CL_DEVICE_EXTENSIONS)?;
    let has = |wanted| extensions.split(' ').any(|name| name == wanted);
    let generation = if quirks.accepts_inline_ptx { info.u32(COMPUTE_CAPABILITY_MAJOR).unwrap_or(0) } else { 0 };
    Ok(Target {
        kind: if is_cpu { Kind::Cpu } else { Kind::Gpu },
        compute_units: device.compute_units,
        vector_bytes: 4 * (info.u32(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT)? as usize).clamp(4, 16).next_power_of_two(),
        largest_group: 1 << device.max_group_size.min(device.max_item_sizes[0]).max(1).ilog2(),
        local_memory: device.local_memory,
        parameter_bytes: info.size(CL_DEVICE_MAX_PARAMETER_SIZE)?.min(2048),
        has_doubles: has("cl_khr_fp64"),
        has_long_atomics: has("cl_khr_int64_base_atomics"),
        can_round_correctly: info.u64(CL_DEVICE_SINGLE_FP_CONFIG)? & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
        takes_ptx: quirks.accepts_inline_ptx,
        has_tensor_cores: generation >= 8,
        can_fill_local_memory: generation == 9,
        saturating_casts_crash: quirks.saturating_casts_crash,
        misrounds_ties: quirks.misrounds_ties,
        mishandles_restrict: quirks.mishandles_restrict,
        misruns_optimized_vectors: quirks.misruns_optimized_vectors,
        loses_arrays_at_barriers: quirks.loses_arrays_at_barriers,
        mishandles_uniform_loops: quirks.mishandles_uniform_loops,
        misvectorizes_loops: quirks.misvectorizes_loops,
        is_fast_math: false,
    })
}

/// One call from the host.
#[derive(Clone, Copy)]
pub struct Session<'a> {
    pub runtime: &'a Runtime,
    pub host: &'a dyn ArrayHost,
}

impl Session<'_> {
    pub fn context(&self) -> Result<Arc<Context>> {
        self.runtime.context.get()
    }

    /// The context's default queue, for a command that is about to go there.
    pub(crate) fn queue(&self) -> Result<Arc<Queue>> {
        self.host.refuse_if_recording()?;
        self.runtime.home.get()
    }

    pub fn target(&self) -> &Target {
        &self.runtime.caches().target
    }

    pub(crate) fn allocate(&self, ty: Type, size: usize) -> Result<Arc<Memory>> {
        let (context, bytes) = (self.context()?, size.saturating_mul(ty.size()));
        context.account.require_allowed(bytes)?;
        if let Some(memory) = Memory::recycled_or_collected(&context, self.host, bytes)? {
            return Ok(memory);
        }
        context.retrying(self.host, || {
            await_turn(self.host, None)?;
            let memory = Memory::pooled(&context, bytes)?;
            if bytes > SMALL {
                buffer::commit(&Order::on(&self.runtime.home.get()?, self.host), &memory)?;
            }
            Ok(memory)
        })
    }
}
