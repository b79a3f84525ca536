//! A program's kernels and their parameters, and what has been found out about them so far.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use indexmap::{IndexMap, IndexSet};
use opencl_rb_compiler::c::structs::{Lookup, look_up};
use opencl_rb_compiler::c::{Obstacle, Unit};
use opencl_rb_core::element::Record;
use opencl_rb_core::runtime::job;
use opencl_rb_core::{Error, Result, refuse};
use parking_lot::Mutex;

use super::probe::{Probe, classify, type_for};
use super::{layout_check, macros, named_structs, stack_probe, structs};
use crate::builder::Builder;
use crate::recipe::{Making, Recipe};
use crate::signature::{Declaration, Kernels};

/// What a driver puts before the name of a kernel that is also a built-in function's.
pub const RENAMED: &str = "_cl_";

pub struct Signatures {
    /// The recipe that holds the source, if any does.
    pub origin: Option<Arc<Recipe>>,
    /// Threads may race to find the same thing out, and none waits for another.
    known: Mutex<Known>,
    has_large_arrays: OnceLock<bool>,
}

#[derive(Default)]
struct Known {
    kernels: Kernels,
    /// The structs that were checked against the compiler, as a dump has them.
    layouts: IndexSet<String>,
    /// The sources whose typedefs have been resolved.
    probed: HashSet<usize>,
    units: HashMap<usize, std::result::Result<Arc<Unit>, Obstacle>>,
    structs: HashMap<String, Arc<Record>>,
}

impl Signatures {
    pub fn new(kernels: Kernels, layouts: Vec<String>, origin: Option<Arc<Recipe>>) -> Self {
        let known = Known { kernels, layouts: layouts.into_iter().collect(), ..Known::default() };
        Self { origin, known: known.into(), has_large_arrays: OnceLock::new() }
    }

    pub fn names(&self) -> Vec<String> {
        self.known.lock().kernels.keys().cloned().collect()
    }

    /// The probe of the text that defines a kernel.
    pub fn probe_of<'a>(&'a self, builder: Builder<'a>, kernel: &str) -> Option<Probe<'a>> {
        let recipe = self.origin.as_deref()?;
        let names = [kernel, kernel.strip_prefix(RENAMED).unwrap_or(kernel)].map(regex_lite::escape).join("|");
        let source = match &recipe.sources()[..] {
            [_] => 0,
            all => {
                let definition = regex_lite::Regex::new(&format!(r"\bvoid\s+({names})\s*\([^;{{]*\{{")).ok()?;
                all.iter().position(|(source, _)| definition.is_match(source.words()))?
            }
        };
        Some(Probe { builder, recipe, source })
    }

    fn neighbours(&self, probe: Probe) -> Vec<String> {
        let is_in_it = |name: &String| self.probe_of(probe.builder, name).is_some_and(|it| it.source == probe.source);
        self.names().into_iter().filter(is_in_it).collect()
    }

    pub fn declarations(&self, builder: Builder, kernel: &str) -> Result<Vec<Declaration>> {
        let own = || self.known.lock().kernels.get(kernel).cloned().unwrap_or_default();
        let probe = own().iter().any(Declaration::is_unresolved).then(|| self.probe_of(builder, kernel)).flatten();
        if let Some(probe) = probe.filter(|probe| !self.known.lock().probed.contains(&probe.source)) {
            self.resolve(probe)?;
        }
        Ok(own())
    }

    fn resolve(&self, probe: Probe) -> Result<()> {
        let names = self.neighbours(probe);
        let all: Vec<_> = names.iter().flat_map(|name| self.known.lock().kernels[name].clone()).collect();
        let open: IndexMap<_, _> = all.iter().filter(|it| it.is_unresolved()).map(|it| (questions(it), it)).collect();
        let mut answers = HashMap::new();
        answer(probe, &Vec::from_iter(open), &mut answers)?;
        let known = &mut *self.known.lock();
        for (_, declarations) in known.kernels.iter_mut().filter(|(name, _)| names.contains(name)) {
            for declaration in declarations.iter_mut().filter(|it| it.is_unresolved()) {
                if let Some(&[kind, size]) = answers.get(&questions(declaration)) {
                    (declaration.resolved, declaration.bytesize) =
                        (Some(type_for(kind).into()), (size > 0).then_some(size as usize));
                }
            }
        }
        known.probed.insert(probe.source);
        Ok(())
    }

    pub fn unit(&self, probe: Probe) -> Result<std::result::Result<Arc<Unit>, Obstacle>> {
        let known = self.known.lock().units.get(&probe.source).cloned();
        let unit = known.map_or_else(|| macros::read(probe.builder, probe.recipe.sources()[probe.source]), Ok)?;
        Ok(self.known.lock().units.entry(probe.source).or_insert(unit).clone())
    }

    /// A work-item's private memory: 0 if that is small, `None` if it cannot be measured.
    pub fn private_bytes(&self, builder: Builder, kernel: &str) -> Result<Option<usize>> {
        let Some(probe) = self.probe_of(builder, kernel) else {
            return Ok(self.origin.as_ref().filter(|origin| matches!(origin.making, Making::BuiltIns(_))).map(|_| 0));
        };
        let declared = |name: String| self.declarations(builder, &name).map(|declarations| (name, declarations));
        self.private_bytes_in(probe, kernel, || self.neighbours(probe).into_iter().map(declared).collect())
    }

    /// The same, in a recipe that is made from the origin.
    pub fn private_bytes_in(
        &self,
        probe: Probe,
        kernel: &str,
        kernels: impl FnOnce() -> Result<Kernels>,
    ) -> Result<Option<usize>> {
        let is_needed =
            || self.origin.as_ref().is_some_and(|origin| stack_probe::is_needed(origin, probe.builder.context));
        match *self.has_large_arrays.get_or_init(is_needed) {
            false => Ok(Some(0)),
            true if probe.builder.policy.isolates => stack_probe::measure(probe, &kernels()?, kernel),
            true => Ok(None),
        }
    }

    /// As the source declares it.
    pub fn own_struct(&self, builder: Builder, name: &str) -> Result<Arc<Record>> {
        let known = self.known.lock().structs.get(name).cloned();
        let record = known.map_or_else(|| self.find_struct(builder, name), Ok)?;
        Ok(self.known.lock().structs.entry(name.into()).or_insert(record).clone())
    }

    fn find_struct(&self, builder: Builder, name: &str) -> Result<Arc<Record>> {
        let Some(recipe) = self.origin.as_deref().filter(|origin| !origin.sources().is_empty()) else {
            refuse!(Unsupported, "without the source, the layout of {name} cannot be found");
        };
        let mut known = Vec::new();
        for probe in (0..recipe.sources().len()).map(|source| Probe { builder, recipe, source }) {
            let (unit, wanted) = (self.unit(probe)?, name.to_owned());
            match job::run(builder.host, move || Ok(unit.and_then(|unit| look_up(&unit, &wanted))))? {
                Ok(Lookup::Found(spelling, members)) => return structs::lay_out(probe, name, &spelling, &members),
                Ok(Lookup::Missing(names)) => known.extend(names),
                Ok(Lookup::Unusable(reason)) | Err(Obstacle { reason, .. }) => {
                    refuse!(Unsupported, "struct {name} cannot be taken from the source: {reason}")
                }
            }
        }
        let listed = if known.is_empty() { "none".into() } else { known.join(", ") };
        Err(Error::Key {
            message: format!("no struct named {name:?}; the source has {listed}"),
            key: name.into(),
            known,
        })
    }

    /// One that the user has taken or declared.
    fn namesake(&self, name: &str) -> Option<Arc<Record>> {
        self.known.lock().structs.get(name).cloned().or_else(|| named_structs::find(name))
    }

    /// For a Hash that is passed for a struct.
    pub fn struct_for(&self, builder: Builder, name: &str) -> Result<Option<Arc<Record>>> {
        match self.namesake(name).map_or_else(|| self.own_struct(builder, name), Ok) {
            Err(Error::Key { .. } | Error::Unsupported(_)) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Fails unless the parameter's struct is laid out as `record`.
    pub fn verify_layout(
        &self,
        builder: Builder,
        (kernel, parameter): (&str, &Declaration),
        record: &Record,
    ) -> Result<()> {
        let ty = parameter.pointee(parameter.is_pointer());
        let leaves = record
            .leaves()
            .into_iter()
            .map(|it| format!(" {} {} {} {}", it.path, it.numeric.unwrap_or_default(), it.offset, it.size));
        let line = format!("{kernel} {ty} {}{}", record.size, leaves.collect::<String>());
        if self.known.lock().layouts.contains(&line) {
            return Ok(());
        }
        let Some(probe) = self.probe_of(builder, kernel) else {
            refuse!(
                Unsupported,
                "got a struct, but without the source, the layout of {ty} cannot be checked; build from the source, or for a \
                 buffer pass buffer.as(:void) to go on unchecked"
            );
        };
        let is_own = self.known.lock().structs.get(&record.name).is_some_and(|own| **own == *record);
        if !(is_own && probe.recipe.text().is_some() && parameter.element_name() == Some(&record.name)) {
            layout_check::run(probe, &ty, record)?;
        }
        self.known.lock().layouts.insert(line);
        Ok(())
    }

    /// The kernels and the layouts, whole, for a dump that may travel without its source.
    pub fn complete(&self, builder: Builder) -> Result<(Kernels, Vec<String>)> {
        for kernel in self.names() {
            for parameter in self.declarations(builder, &kernel)?.iter().filter(|it| it.is_struct()) {
                let namesake = parameter.element_name().and_then(|name| self.namesake(name));
                match namesake.map(|record| self.verify_layout(builder, (&kernel, parameter), &record)) {
                    None | Some(Ok(()) | Err(Error::Type(_) | Error::Unsupported(_))) => {}
                    Some(Err(error)) => return Err(error),
                }
            }
        }
        let known = self.known.lock();
        Ok((known.kernels.clone(), known.layouts.iter().cloned().collect()))
    }
}

/// Its type and size. A struct behind a pointer may be incomplete, so only a value's size is asked.
fn questions(declaration: &Declaration) -> [String; 2] {
    let is_value = declaration.is_in("private");
    let ty = declaration.pointee(!is_value && declaration.access.is_none());
    [classify(&ty), if is_value { format!("sizeof({ty})") } else { "0".into() }]
}

/// A type that cannot be asked about must not spoil it for the others.
fn answer(
    probe: Probe,
    open: &[([String; 2], &Declaration)],
    answers: &mut HashMap<[String; 2], [u64; 2]>,
) -> Result<()> {
    let names: Vec<_> = open.iter().filter_map(|(_, declaration)| declaration.type_name.as_deref()).collect();
    match probe.ask(&Vec::from_iter(open.iter().flat_map(|(questions, _)| questions.clone())), &names.join(" ")) {
        Ok(numbers) => answers
            .extend(open.iter().map(|(questions, _)| questions.clone()).zip(numbers.as_chunks().0.iter().copied())),
        Err(Error::Build(_)) if open.len() > 1 => {
            open.chunks(open.len().div_ceil(2)).try_for_each(|half| answer(probe, half, answers))?
        }
        Err(Error::Build(_)) => {}
        Err(error) => return Err(error),
    }
    Ok(())
}
