//! Runs the passes, and puts their kernels together as a plan.

use crate::emit::emit;
use crate::graph::{Graph, Id, Operation};
use crate::loops::{Scheme, Stage};
use crate::nest::{Access, Nest, OUTER, Term};
use crate::passes::cost::bytes_of;
use crate::passes::deviations::in_one_pass;
use crate::passes::group::{Grouped, group};
use crate::passes::simplify::simplify;
use crate::plan::{Argument, Place, Plan, Step};
use crate::render::render;
use crate::shape;
use crate::target::Target;

/// Every output must have elements. `None` for a graph that breaks the rules of its nodes.
pub fn compile(graph: &Graph, target: &Target) -> Option<Plan> {
    let (mut graph, mut renamed) = simplify(graph, target);
    let mut grouped = group(&graph, target)?;
    if let Some((other, renamed_again)) = in_one_pass(&graph)
        && let Some(its) = group(&other, target).filter(|its| its.seconds() < grouped.seconds())
    {
        (graph, grouped) = (other, its);
        renamed.iter_mut().for_each(|id| *id = renamed_again[*id]);
    }
    let Grouped { temporaries, stages } = grouped;
    let (mut plan, mut kept) = (Plan::default(), Vec::new());
    for stage in &stages {
        let mut step = step(stage, target)?;
        for argument in &mut step.arguments {
            if let Argument::Buffer { place: Place::Temporary(number), .. }
            | Argument::Start(Place::Temporary(number), _) = argument
            {
                *number = kept.iter().position(|known| known == number).unwrap_or_else(|| {
                    kept.push(*number);
                    kept.len() - 1
                });
            }
        }
        plan.steps.push(step);
    }
    plan.temporaries = kept.into_iter().map(|number| temporaries[number].clone()).collect();
    for temporary in &mut plan.temporaries {
        temporary.node = temporary.node.and_then(|id| renamed.iter().position(|&new| holds_same(&graph, new, id)));
    }
    Some(plan)
}

/// Whether `id`'s row-major elements are those of `stored`.
fn holds_same(graph: &Graph, id: Id, stored: Id) -> bool {
    let node = &graph.nodes[id];
    let is_reshaped =
        matches!(&node.operation, Operation::View(strides, 0) if shape::is_row_major(&node.shape, strides));
    id == stored || (is_reshaped && node.operands[0] == stored && node.size() == graph.nodes[stored].size())
}

fn step(stage: &Stage, target: &Target) -> Option<Step> {
    let (nest, launch) = (&stage.nest, emit(stage, target)?);
    let bytes_read = match nest.product() {
        Some((_, product)) => {
            let depth = product.pieces.map_or(product.depth, |(_, span)| span);
            let factors = [&product.left.access, &product.right.access].map(|it| bytes_of(nest, [it].into_iter()));
            bytes_of(nest, nest.loads()) + factors.iter().sum::<usize>() * (depth - 1)
        }
        None => {
            let loads =
                nest.terms.iter().filter_map(|term| if let Term::Load(access) = term { Some(access) } else { None });
            bytes_of(nest, loads) + nest.terms.iter().map(|term| bytes_gathered(nest, term)).sum::<usize>()
        }
    };
    Some(Step {
        source: render(&launch.kernel, target),
        arguments: launch.kernel.parameters.iter().map(|parameter| parameter.1).collect(),
        groups: launch.groups,
        group_size: launch.group_size,
        seconds: stage.seconds,
        work: work(nest),
        bytes_read,
        bytes_written: bytes_of(nest, nest.stores.iter().map(|store| &store.access)),
        overwrites: overwrites(stage),
    })
}

fn bytes_gathered(nest: &Nest, term: &Term) -> usize {
    match term {
        Term::Gather { access, index, .. } => {
            let axes = nest.dependence()[*index] | access.walk.axes();
            let sizes = (0..nest.axes.len()).filter(|axis| axes >> axis & 1 == 1).map(|axis| nest.axes[axis].size);
            sizes.fold(access.ty.size(), usize::saturating_mul)
        }
        _ => 0,
    }
}

fn work(nest: &Nest) -> String {
    let name = |term: &Term| match term {
        Term::Apply(function, _) => Some(function.name()),
        Term::Fold { fold, .. } => Some(fold.name()),
        Term::Scan(_) => Some("scan"),
        Term::Gather { .. } => Some("take"),
        Term::Product(_) => Some("matmul"),
        _ => None,
    };
    let names: Vec<_> = nest.terms.iter().filter_map(name).collect();
    if names.is_empty() { "copy".into() } else { names.join(", ") }
}

/// An element may be written over if only the work-item that writes it reads it, and does so first.
fn overwrites(Stage { nest, scheme, .. }: &Stage) -> Vec<(usize, usize)> {
    let (Scheme::Loops(_), [store]) = (scheme, &nest.stores[..]) else { return Vec::new() };
    let is_alone = nest.inner_ranges() == [store.range] && store.range != OUTER && store.mask.is_none();
    let twins = nest.terms.iter().filter_map(|term| match (term, store.access.place) {
        (Term::Load(load @ Access { place: Place::Input(input), .. }), Place::Output(output))
            if is_alone
                && (load.start, load.ty.size()) == (0, store.access.ty.size())
                && (0..nest.axes.len()).all(|axis| load.walk.stride(axis) == store.access.walk.stride(axis))
                && nest.loads().filter(|other| other.place == load.place).count() == 1 =>
        {
            Some((output, *input))
        }
        _ => None,
    });
    twins.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operations::Op;
    use crate::testing::Program;

    #[test]
    fn a_softmax_reads_its_input_once_and_may_write_over_it() {
        let mut program = Program::default();
        let soft = program.softmax(&[100, 64]);
        let plan = compile(&program.finish(&[soft]), &Target::gpu()).unwrap();
        let text = "1 kernel\n1. reduce: max, -, exp, sum, /\n   reads 25600 bytes, writes 25600; 4 x 256 work-items\n";
        assert_eq!((plan.explain(), &plan.steps[0].overwrites[..]), (text.into(), &[(0, 0)][..]));
    }

    #[test]
    fn an_input_that_is_also_read_transposed_is_not_written_over() {
        let mut program = Program::default();
        let x = program.input(&[64, 64]);
        let flipped = program.transpose(x);
        let sum = program.map(Op::Add, &[x, flipped]);
        assert_eq!(compile(&program.finish(&[sum]), &Target::cpu()).unwrap().steps[0].overwrites, []);
    }

    #[test]
    fn a_thousand_shapes_take_few_kernels() {
        for target in [Target::gpu(), Target::cpu()] {
            let mut sources = std::collections::HashSet::new();
            for number in 0..1000 {
                let mut program = Program::default();
                let soft = program.softmax(&[1 + number * 7919 % 997, 1 + number * 104_729 % 3001]);
                let plan = compile(&program.finish(&[soft]), &target).unwrap();
                sources.extend(plan.steps.into_iter().map(|step| step.source));
            }
            assert!(sources.len() <= 12, "{} on {:?}", sources.len(), target.kind);
        }
    }
}
