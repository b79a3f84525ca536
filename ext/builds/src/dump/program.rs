//! Dumps a program, and builds one from a dump.

use std::sync::Arc;

use opencl_rb_core::context::Context;
use opencl_rb_core::program::Program;
use opencl_rb_core::runtime::wait::Host;
use opencl_rb_core::{Error, Result, refuse};

use super::contents::Contents;
use super::envelope::{seal, unseal};
use crate::builder::{Builder, Policy};
use crate::built::{Build, Built, Past, binaries};
use crate::recipe::{Making, Recipe};
use crate::source::{STRING, Source};

pub fn create(host: &dyn Host, program: &Arc<Program>, build: &Build, holds_source: bool) -> Result<Vec<u8>> {
    let recipe = build.signatures.origin.clone().filter(|origin| holds_source && !origin.is_binary());
    if build.is_part() && recipe.is_none() {
        refuse!(Argument, "a part for link is dumped with its source");
    }
    let binaries = if build.is_part() { Vec::new() } else { binaries(host, program)? };
    let identities = program.context.devices().iter().map(|device| device.identity.fields().map(Into::into));
    let (kernels, layouts) = build.signatures.complete(build.builder(host, program))?;
    let options = build.recipe.as_ref().filter(|recipe| !recipe.is_link()).map_or(Vec::new(), |it| it.language_flags());
    let text = recipe.as_ref().and(build.source.as_ref()).map(|source| source.text.clone());
    Ok(seal(
        &Contents { binaries: identities.zip(binaries).collect(), options, kernels, layouts, recipe, text }.write(),
    ))
}

/// From its binaries on the same driver, else from its source.
pub fn load(host: &dyn Host, context: &Arc<Context>, policy: Policy, bytes: &[u8]) -> Result<Built> {
    let read = unseal(bytes).and_then(|value| Contents::read(&value).ok_or("it does not hold a program".into()));
    let Contents { binaries, options, kernels, layouts, recipe, text } =
        read.or_else(|problem| -> Result<_> { refuse!(InvalidBinary, "cannot open the dump: {problem}") })?;
    let builder = Builder { host, context, policy: policy.settled()? };
    let source = text.map(|text| Arc::new(Source::new(STRING.into(), text, Vec::new())));
    let identities = || context.devices().iter().map(|device| device.identity.fields());
    let binary_for = |identity: [&str; 5]| {
        binaries.iter().find(|(own, _)| *own == identity).map(|it| it.1.clone()).filter(|it| !it.is_empty())
    };
    if let Some(own) = identities().map(binary_for).collect() {
        let past = Past { origin: recipe.clone(), kernels, layouts };
        match Build::run_with(builder, Recipe::new(Making::Binaries(own), options), source.clone(), Some(past)) {
            Err(Error::InvalidBinary(_)) if recipe.is_some() => {}
            built => return built,
        }
    }
    let Some(recipe) = recipe else {
        let name = |[_, _, device, _, driver]: [&str; 5]| format!("{device} (driver {driver})");
        let theirs = Vec::from_iter(binaries.iter().map(|(identity, _)| name(identity.each_ref().map(String::as_str))))
            .join(", ");
        let ours = Vec::from_iter(identities().map(name)).join(", ");
        refuse!(
            InvalidBinary,
            "the dump holds no source, and its binaries are for {theirs}, not {ours}; dump it again here"
        );
    };
    Build::run_with(builder, Arc::unwrap_or_clone(recipe), source, None)
}
