//! Runs the plan for a set of nodes.

use std::sync::{Arc, Weak};

use opencl_rb_compiler::compile;
use opencl_rb_compiler::graph::{Graph, Operation};
use opencl_rb_compiler::plan::{Argument, FAULT_BYTES, Place, Plan, Step};
use opencl_rb_compiler::source::{Parameter, Source};
use opencl_rb_compiler::target::Target;
use opencl_rb_compiler::types::{Constant, Type};
use opencl_rb_core::commands::buffer::Fill;
use opencl_rb_core::commands::order::Order;
use opencl_rb_core::commands::transfer;
use opencl_rb_core::driver::geometry::Window;
use opencl_rb_core::kernel::function::Kernel;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::queue::Queue;
use opencl_rb_core::runtime::wait::Host;
use opencl_rb_core::{Error, Result, refuse};
use smallvec::SmallVec;

use crate::capture::Capture;
use crate::failure::overrun;
use crate::launch::{Value, launch, provided};
use crate::node::{Node, State};
use crate::runtime::{Prepared, Session};

/// A smaller result is not worth looking for an input to write over.
const WORTH_OVERWRITING: usize = 256 << 10;
/// Only during such a step is the host ahead of the device, with time to collect.
const LONG_STEP: f64 = 30e-6;

type Built = (Arc<Prepared>, SmallVec<[Arc<Kernel>; 2]>);

/// A plan with its kernels and buffers.
pub struct Run<'a> {
    capture: &'a Capture,
    prepared: Arc<Prepared>,
    kernels: SmallVec<[Arc<Kernel>; 2]>,
    /// Each with the element at which it starts.
    pub outputs: SmallVec<[(Arc<Memory>, usize); 2]>,
    temporaries: Vec<Arc<Memory>>,
    fault: Option<Arc<Memory>>,
}

pub fn plan_for(graph: &Graph, target: &Target) -> Result<Plan> {
    compile(graph, target)
        .ok_or_else(|| Error::Internal(format!("a bug in opencl_rb's compiler, please report it: {graph:?}")))
}

/// With the visits of its outputs. Nodes that are stored, or have no elements, are none of them.
pub fn capture(nodes: &[Arc<Node>]) -> (Capture, SmallVec<[usize; 2]>) {
    let (mut capture, mut results) = (Capture::with_room_for(nodes.iter()), SmallVec::<[usize; 2]>::new());
    results.extend(nodes.iter().filter(|node| node.size() > 0).map(|node| capture.visit(node)));
    let (wanted, mut outputs) = (std::mem::take(&mut capture.wanted_again), SmallVec::new());
    results.into_iter().chain(wanted).for_each(|visit| add_output(&mut capture, &mut outputs, visit));
    (capture, outputs)
}

fn add_output(capture: &mut Capture, outputs: &mut SmallVec<[usize; 2]>, visit: usize) {
    if capture.visits[visit].slot.is_none() && !outputs.contains(&visit) {
        outputs.push(visit);
        capture.output(visit);
    }
}

impl Session<'_> {
    /// Starts the kernels that store these nodes. It waits only if something is checked, and is false for a bad index.
    pub(crate) fn evaluate(&self, nodes: &[Arc<Node>]) -> Result<bool> {
        for node in nodes.iter().filter(|node| node.size() == 0 && node.is_lazy()) {
            node.store(self.allocate(node.ty, 0)?);
        }
        loop {
            let (mut capture, mut outputs) = capture(nodes);
            if outputs.is_empty() {
                return Ok(true);
            }
            let queue = self.queue()?;
            let mut prepared = self.prepare(&capture.builder.graph, &[])?;
            // What this plan passed over before, and was then wanted, is stored this time.
            let wishes = prepared.0.wishes.lock().clone();
            if !wishes.is_empty() {
                let visits: Vec<_> =
                    wishes.iter().filter_map(|&id| capture.visits.iter().position(|it| it.id == id)).collect();
                visits.into_iter().for_each(|visit| add_output(&mut capture, &mut outputs, visit));
                prepared = self.prepare(&capture.builder.graph, &[])?;
            }
            if let Some(is_sound) = self.run_once(&queue, Run::new(self, &capture, prepared)?, &outputs)? {
                return Ok(is_sound);
            }
        }
    }

    /// `None` if a write by another thread got in the way.
    fn run_once(&self, queue: &Arc<Queue>, mut run: Run, outputs: &[usize]) -> Result<Option<bool>> {
        let (capture, mut gift) = (run.capture, None);
        for (output, &visit) in outputs.iter().enumerate() {
            let node = &capture.visits[visit].node;
            let is_large = node.bytes() >= WORTH_OVERWRITING && run.fault.is_none();
            let spare = || is_large.then(|| run.spare_input(output, outputs)).flatten();
            // The allocation may collect whatever else held an input.
            let memory = match spare() {
                Some(slot) => Err(slot),
                None => self.allocate(node.ty, node.size()).map(|memory| spare().map_or(Ok(memory), Err))?,
            };
            gift = gift.or(memory.as_ref().err().copied());
            run.outputs.push((memory.unwrap_or_else(|slot| capture.inputs[slot].0.memory.clone()), 0));
        }
        let is_done = match gift {
            Some(slot) => {
                run.launch_provided(queue, self.host, &|| !capture.is_stale() && is_released(capture, outputs, slot))?
            }
            None => run.launch(queue, self.host).map(|()| !capture.is_stale())?,
        };
        if !is_done {
            return Ok(None);
        }
        if run.has_faulted(queue, self.host)? {
            return Ok(Some(false));
        }
        outputs
            .iter()
            .zip(&run.outputs)
            .for_each(|(&visit, (memory, _))| capture.visits[visit].node.store(memory.clone()));
        run.finish();
        Ok(Some(true))
    }

    pub(crate) fn known_plan(&self, graph: &Graph) -> Option<Built> {
        let prepared = self.runtime.caches().plans.lock().get(graph)?.clone();
        prepared.kernels.iter().map(Weak::upgrade).collect::<Option<_>>().map(|kernels| (prepared, kernels))
    }

    /// `others` are built along with it, if it is new, with their groups' sizes.
    pub(crate) fn prepare(&self, graph: &Graph, others: &[(Source, usize)]) -> Result<Built> {
        if let Some(known) = self.known_plan(graph) {
            return Ok(known);
        }
        let plans = &self.runtime.caches().plans;
        let (plan, mut kernels) = self.fitting(|target| {
            let plan = plan_for(graph, target)?;
            let sources = plan.steps.iter().map(|step| (step.source.clone(), step.group_size));
            let others = others.iter().map(|(source, size)| (source.clone(), target.largest_group.min(*size)));
            let sources = sources.chain(others).collect();
            Ok((plan, sources))
        })?;
        kernels.truncate(plan.steps.len());
        let prepared =
            Arc::new(Prepared { plan, kernels: kernels.iter().map(Arc::downgrade).collect(), wishes: Arc::default() });
        plans.lock().insert(graph.clone(), prepared.clone());
        Ok((prepared, kernels.into()))
    }
}

impl<'a> Run<'a> {
    /// Its outputs are the caller's to add.
    pub fn new(session: &Session, capture: &'a Capture, (prepared, kernels): Built) -> Result<Self> {
        let temporaries =
            prepared.plan.temporaries.iter().map(|it| session.allocate(it.ty, it.size)).collect::<Result<_>>()?;
        let is_checked = prepared.plan.steps.iter().any(|step| step.uses(Place::Fault));
        let fault = is_checked.then(|| session.allocate(Type::Uchar, FAULT_BYTES)).transpose()?;
        Ok(Self { capture, prepared, kernels, outputs: SmallVec::new(), temporaries, fault })
    }

    fn place(&self, place: Place) -> Option<(&Arc<Memory>, usize)> {
        match place {
            Place::Input(slot) => self.capture.inputs.get(slot).map(|input| (&input.0.memory, input.0.layout.offset)),
            Place::Output(at) => self.outputs.get(at).map(|(memory, start)| (memory, *start)),
            Place::Temporary(at) => self.temporaries.get(at).map(|memory| (memory, 0)),
            Place::Fault => self.fault.as_ref().map(|memory| (memory, 0)),
        }
    }

    fn step(&self, queue: &Arc<Queue>, host: &dyn Host, at: usize) -> Result<()> {
        let step: &Step = &self.prepared.plan.steps[at];
        let value = |(argument, parameter): (&Argument, &Parameter)| {
            let (Parameter::Buffer { ty, .. } | Parameter::Value(ty)) = *parameter;
            Some(match *argument {
                Argument::Buffer { place, writes: true } => Value::Writes(self.place(place)?.0, ty),
                Argument::Buffer { place, .. } => Value::Reads(self.place(place)?.0, ty),
                Argument::Start(place, more) => {
                    Value::Number(Constant::integer(ty, self.place(place)?.1 as i128 + i128::from(more)))
                }
                Argument::Number(slot) => Value::Number(self.capture.builder.numbers[slot]),
                Argument::Fixed(constant) => Value::Number(constant),
            })
        };
        let mut values = SmallVec::<[_; 64]>::new();
        for given in step.arguments.iter().zip(&step.source.parameters) {
            let Some(value) = value(given) else { refuse!(Internal, "a plan names a buffer that its run lacks") };
            values.push(value);
        }
        launch(queue, host, &self.kernels[at], &values, (step.groups, step.group_size))
    }

    pub fn launch(&self, queue: &Arc<Queue>, host: &dyn Host) -> Result<()> {
        if let Some(fault) = &self.fault {
            Fill::new(fault.clone(), vec![0; 4], 0, FAULT_BYTES)?.run(&Order::on(queue, host))?;
        }
        (0..self.kernels.len()).try_for_each(|at| self.step(queue, host, at))
    }

    /// For a plan whose last step destroys something. Says whether that was launched.
    pub fn launch_provided(&self, queue: &Arc<Queue>, host: &dyn Host, holds: &dyn Fn() -> bool) -> Result<bool> {
        let last = self.kernels.len() - 1;
        (0..last).try_for_each(|at| self.step(queue, host, at))?;
        provided(host, holds, |host| self.step(queue, host, last))
    }

    /// Whether an index was bad. A block's fault is an error.
    fn has_faulted(&self, queue: &Arc<Queue>, host: &dyn Host) -> Result<bool> {
        let (Some(fault), mut bytes) = (&self.fault, [0; FAULT_BYTES]) else { return Ok(false) };
        transfer::read(&Order::on(queue, host), fault, Window::Bytes { offset: 0, length: FAULT_BYTES }, &mut bytes)?;
        let [flags, id, first, second] = std::array::from_fn(|at| u64::from_le_bytes(bytes.as_chunks().0[at]));
        let mut routines = self.capture.builder.graph.nodes.iter().filter_map(|node| match &node.operation {
            Operation::Map(function) => function.routine(),
            _ => None,
        });
        let (number, routine) = ((flags >> 32) as usize, routines.find(|routine| u64::from(routine.id) == id));
        match routine.and_then(|routine| routine.faults.get(number.checked_sub(1)?)) {
            Some(fault) if flags as u32 == 0 => {
                Err(Error::Bounds(overrun(fault, [first, second], "the block", "").into()))
            }
            _ => Ok(flags != 0),
        }
    }

    /// The slot of an input that the last step may write this output over, as nothing will need it again.
    fn spare_input(&self, output: usize, outputs: &[usize]) -> Option<usize> {
        let bytes = self.capture.visits[outputs[output]].node.bytes();
        let candidates = self.prepared.plan.steps.last()?.overwrites.iter().filter(|it| it.0 == output);
        candidates.map(|it| it.1).find(|&slot| {
            let leaf = &self.capture.inputs[slot].0;
            // The nodes' leaves hold the memory, and so does the capture's.
            let holders = self.capture.visits.iter().filter(|visit| visit.slot == Some(slot)).count() + 1;
            (leaf.memory.size, leaf.layout.offset, Arc::strong_count(&leaf.memory)) == (bytes, 0, holders)
                && leaf.memory.is_recyclable()
                && is_released(self.capture, outputs, slot)
        })
    }

    /// Gives nodes what was stored for them on the way, and has the dear ones remember if nothing was.
    pub fn finish(self) {
        let seconds =
            self.prepared.plan.steps.iter().map(|step| step.seconds).filter(|&seconds| seconds > LONG_STEP).sum();
        self.kernels[0].program.context.collector.note_work(seconds);
        for (temporary, memory) in self.prepared.plan.temporaries.iter().zip(self.temporaries) {
            let visit = self.capture.visits.iter().find(|visit| Some(visit.id) == temporary.node);
            visit.inspect(|visit| visit.node.store(memory));
        }
        for visit in self.capture.visits.iter().filter(|visit| visit.slot.is_none()) {
            visit.node.with_state(|state| match state {
                State::Lazy(work) if visit.node.is_dear(work) => {
                    work.passed_over = Some((Arc::downgrade(&self.prepared.wishes), visit.id))
                }
                _ => {}
            });
        }
    }
}

/// Whether nothing will hold the slot's nodes once the outputs are stored.
fn is_released(capture: &Capture, outputs: &[usize], slot: usize) -> bool {
    // The capture holds each node once.
    let mut holds_to_end = vec![1; capture.visits.len()];
    for (at, visit) in capture.visits.iter().enumerate().rev() {
        let goes = Arc::strong_count(&visit.node) == holds_to_end[at];
        if visit.slot == Some(slot) && !goes {
            return false;
        }
        if goes || outputs.contains(&at) {
            visit.operands.iter().for_each(|&operand| holds_to_end[operand] += 1);
        }
    }
    true
}
