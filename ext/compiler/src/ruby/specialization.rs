//! A block for one signature: its proof, and the C of each variant.

use std::hash::BuildHasher;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::passes::formula::{self, Formula};
use super::passes::parts::statements;
use super::signature::{Element, Item};
use super::syntax::Refusal;
use super::translate::{Doubts, Findings, Request, Site, Translation, translate};
use crate::faults::{Fault, LOG_WORDS, Template};
use crate::function::{Routine, Slot};
use crate::ir::{Expr, Extent, Statement, WorkItem};
use crate::proof::interval::Interval;
use crate::proof::steps::Input;
use crate::proof::{Proof, Shape};
use crate::render::{Definitions, definitions};
use crate::report::{self, OVERFLOW_BYTES, REPORT_BYTES};
use crate::source::heading;
use crate::target::{Kind, Target};

/// After so many, each new variant covers all before it, so that their number stays small.
const MOST_LEAN_VARIANTS: usize = 4;
/// An id or a size up to this leaves an `int` room for some arithmetic.
const USUAL_SIZE: usize = 1 << 30;
/// The guess at how often a loop goes round, for the cost of a block.
const PASSES: u32 = 16;

pub struct Specialization {
    pub request: Request,
    findings: Findings,
    proof: Proof,
    sites: Vec<Site>,
    /// The leaves that are sides of memory.
    sides: Vec<usize>,
    /// The arithmetic that some launch leaves in doubt: one of the usual sizes, and one of any.
    general_doubts: [Vec<usize>; 2],
}

pub struct KernelText {
    pub source: String,
    pub name: String,
    pub options: String,
    /// Those that it takes, in order. If it reports, a page and its slot there follow them.
    pub leaves: Vec<usize>,
    pub faults: Vec<Fault>,
    pub templates: Vec<Template>,
    /// The ids and the sizes that it asks for.
    pub ids: Vec<WorkItem>,
}

/// An array's block.
pub struct Calculation {
    pub routine: Arc<Routine>,
    /// The same, where it is simple enough.
    pub formula: Option<Formula>,
    pub leaves: Vec<usize>,
}

impl KernelText {
    pub fn reports(&self) -> bool {
        !self.faults.is_empty() || !self.templates.is_empty()
    }
}

impl Specialization {
    pub fn new(request: Request) -> Result<Self, Box<Refusal>> {
        let mut findings = Findings::default();
        let Translation { proofs, sites, sides, .. } = translate(&request, &mut findings, None)?;
        let ([proof, arithmetic], group) =
            (proofs.expect("a study has its proofs"), 2 * request.target.largest_group as i128);
        let general_doubts = [USUAL_SIZE as i128, u64::MAX.into()]
            .map(|most| arithmetic.doubts_for(|it| general(it, &sides, most, group)));
        Ok(Self { request, findings, proof, sites, sides, general_doubts })
    }

    /// A shape's arguments are the leaves: an integer's bits, and for a real -1 if it is negative.
    pub fn doubts(&self, shape: Shape, checks_indices: bool) -> Doubts {
        let is_usual = shape.global.iter().chain(shape.offset).all(|&size| size <= USUAL_SIZE / 2)
            && self.sides.iter().all(|&leaf| shape.arguments[leaf] <= USUAL_SIZE as u64);
        Doubts { sites: self.proof.doubts(shape), is_usual, checks_indices }
    }

    /// Whether a variant for the first doubts may run a launch with the second. One that has checks is not used for a
    /// launch that needs none.
    pub fn covers(&self, built: &Doubts, needed: &Doubts) -> bool {
        let has_checks = |doubts: &Doubts| doubts.sites.iter().any(|&site| self.sites[site] == Site::Fault);
        (built.checks_indices, built.is_usual) == (needed.checks_indices, needed.is_usual)
            && needed.sites.iter().all(|site| built.sites.binary_search(site).is_ok())
            && has_checks(built) == has_checks(needed)
    }

    /// What to build a variant for, given those that there are.
    pub fn next_variant<'a>(&self, mut needed: Doubts, built: impl ExactSizeIterator<Item = &'a Doubts>) -> Doubts {
        let has_checks = needed.sites.iter().any(|&site| self.sites[site] == Site::Fault);
        if built.len() >= MOST_LEAN_VARIANTS {
            needed.sites.extend(
                built.flat_map(|doubts| &doubts.sites).filter(|&&site| has_checks || self.sites[site] != Site::Fault),
            );
            needed.sites.sort_unstable();
            needed.sites.dedup();
        }
        needed
    }

    fn variant(&self, doubts: &Doubts) -> Result<Translation, Box<Refusal>> {
        let mut all = doubts.clone();
        all.sites.extend(&self.general_doubts[usize::from(!doubts.is_usual)]);
        all.sites.sort_unstable();
        let translation = translate(&self.request, &mut self.findings.clone(), Some(&all))?;
        assert!(translation.sites == self.sites, "a variant's sites are not its study's");
        Ok(translation)
    }

    pub fn kernel(&self, doubts: &Doubts) -> Result<KernelText, Box<Refusal>> {
        let Translation { procedures, tables, leaves, faults, templates, .. } = self.variant(doubts)?;
        // A CPU's forms are for code in explicit vectors, and would keep the driver from making its own.
        let target = Target { kind: Kind::Gpu, ..self.request.target.clone() };
        let Definitions { helpers, own, .. } = definitions(&tables, &procedures, true, &target);
        let mut parts = vec![heading(&target)];
        if own.contains("write_only image3d_t") {
            parts[0] += "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable\n";
        }
        parts.extend(self.records().into_iter().map(String::from));
        if !faults.is_empty() || !templates.is_empty() {
            parts.push(reporting(&target, !templates.is_empty()));
        }
        parts.extend(helpers.into_values().chain([own]));
        let name = procedures.last().map(|entry| entry.name.to_string()).unwrap_or_default();
        // The option that goes further would also let the driver assume that no value is NaN, and drop checks for it.
        let options = target.build_options() + if target.is_fast_math { " -cl-unsafe-math-optimizations" } else { "" };
        let asked = procedures.iter().flat_map(|it| statements(&it.body)).flat_map(Statement::expressions);
        let ids = asked
            .flat_map(Expr::descendants)
            .filter_map(|it| if let Expr::WorkItem(which, ..) = it { Some(*which) } else { None })
            .collect();
        Ok(KernelText { source: parts.join("\n"), name, options, leaves, faults, templates, ids })
    }

    fn records(&self) -> IndexSet<&str> {
        let elements = self.request.signature.iter().filter_map(|item| match item {
            Item::Typed(Element::Record(record)) | Item::Memory { element: Element::Record(record), .. } => {
                Some(record)
            }
            _ => None,
        });
        elements.map(|record| &*record.declaration).collect()
    }

    pub fn calculation(&self, doubts: &Doubts) -> Result<Calculation, Box<Refusal>> {
        let Translation { procedures, tables, leaves, faults, result, .. } = self.variant(doubts)?;
        let Definitions { helpers, own, declaration } = definitions(&tables, &procedures, false, &self.request.target);
        let (text, entry) = (helpers.into_values().chain([own]).collect::<String>(), &procedures[procedures.len() - 1]);
        let id = FxBuildHasher.hash_one((&text, &faults)) as u32;
        let prefix = format!("orb_{id:x}_");
        let slots = entry.parameters.iter().take(leaves.len()).map(|it| match it.extent {
            Extent::One => Slot::Value(it.variable.ty.scalar),
            _ => Slot::Memory(it.variable.ty.scalar),
        });
        let all = || procedures.iter().flat_map(|procedure| statements(&procedure.body));
        let loops = all().filter(|statement| statement.is_loop()).count() as u32;
        let work = all().flat_map(Statement::expressions).flat_map(Expr::descendants);
        let work: u32 = work.map(|part| if let Expr::Apply(function, _) = part { function.cost() } else { 0 }).sum();
        let routine = Routine {
            id,
            name: entry.name.replace("orb_", &prefix),
            declaration: declaration.replace("orb_", &prefix),
            text: text.replace("orb_", &prefix),
            slots: slots.collect(),
            result: result.expect("an array's block has a result"),
            cost: (work + 4).saturating_mul(1 + PASSES * loops).min(10_000),
            faults: if entry.parameters.len() > leaves.len() { faults } else { Vec::new() },
            has_loops: loops > 0,
        };
        Ok(Calculation { routine: routine.into(), formula: formula::of(&procedures), leaves })
    }
}

/// What an input may be in any launch whose sizes are at most `most`, and whose groups at most `group`.
fn general(input: Input, sides: &[usize], most: i128, group: i128) -> Interval {
    match input {
        Input::Argument(leaf, ty) if !sides.contains(&(leaf as usize)) => Interval::of_type(ty),
        Input::LocalId(_) => Interval::between(0, group - 1),
        Input::LocalSize(_) => Interval::between(1, group),
        Input::GlobalId(_) | Input::GroupId(_) => Interval::between(0, most - 1),
        Input::GlobalSize(_) | Input::GroupCount(_) => Interval::between(1, most),
        _ => Interval::between(0, most.min(i64::MAX.into())),
    }
}

fn reporting(target: &Target, prints: bool) -> String {
    let (faults, printing) = include_str!("reporting.cl").split_once("// == printing\n").unwrap_or_default();
    let inline = if target.loses_arrays_at_barriers { " __attribute__((always_inline))" } else { "" };
    let text = format!("#define OPENCL_RB_STATIC static inline{inline}\n{}{faults}", report::writing());
    let log = (OVERFLOW_BYTES + REPORT_BYTES) / 8;
    if prints { format!("{text}#define ORB_LOG {log}\n#define ORB_LOG_WORDS {LOG_WORDS}\n{printing}") } else { text }
}
