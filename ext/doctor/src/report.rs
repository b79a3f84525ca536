//! An examination's results, as text and as data.

use opencl_rb_builds::helper::errands::Sight;
use opencl_rb_core::Result;
use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::driver::system::terms::Finding;
use opencl_rb_core::runtime::wait::Host;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::devices::Trial;
use crate::drivers::Driver;
use crate::examination::Examination;
use crate::loaders::{Loader, Variable};
use crate::sights;

/// The part that an exception carries.
pub fn brief(host: &dyn Host, environment: &Environment) -> Result<String> {
    static LATEST: Mutex<Option<(Environment, String)>> = Mutex::new(None);
    if let Some((_, text)) = LATEST.try_lock().and_then(|it| it.clone()).filter(|(known, _)| known == environment) {
        return Ok(text);
    }
    let examination = Examination::run(host, environment, false)?;
    let in_use = examination.loaders.in_use().filter(|loader| loader.sight().is_some());
    let heading = in_use.map(|loader| format!("The loader {} {}.", loader.path.display(), state(loader)));
    let lines = heading
        .into_iter()
        .chain(finding_lines(&examination))
        .chain(["`opencl_rb doctor` gives the whole diagnosis.".into()]);
    let text = Vec::from_iter(lines).join("\n");
    LATEST.try_lock().into_iter().for_each(|mut latest| *latest = Some((environment.clone(), text.clone())));
    Ok(text)
}

fn state(loader: &Loader) -> String {
    loader.state.as_ref().map_or_else(|defect| format!("is {defect}"), sights::verdict)
}

fn finding_lines(examination: &Examination) -> Vec<String> {
    let lines = |(number, Finding { problem, fix }): (u32, Finding)| {
        let without_root = fix.without_root.map(|command| format!("   without root: {command}"));
        [format!("{number}. {problem}"), format!("   fix: {}", fix.command)].into_iter().chain(without_root)
    };
    (1..).zip(examination.findings()).flat_map(lines).collect()
}

fn section(title: &str, lines: impl IntoIterator<Item = String>) -> String {
    let body: String = lines.into_iter().map(|line| format!("  {line}\n")).collect();
    format!("{title}\n{}\n", if body.is_empty() { "  none\n" } else { &body })
}

pub fn text(examination: &Examination) -> String {
    let Examination { loaders, drivers, trials } = examination;
    let loader = |it: &Loader| {
        let family = it.sight().map_or(String::new(), |_| format!("{}, ", it.family()));
        [format!("{} ({family}{})", it.path.display(), loaders.role(it)), format!("  {}", state(it))]
    };
    let variable = |Variable { name, value, reader, is_obeyed }| {
        format!("{name}={value} ({} by {reader})", if is_obeyed { "obeyed" } else { "ignored" })
    };
    let driver = |it: &Driver| {
        let library =
            it.entry.place().and(it.entry.library.as_ref().ok()).map_or(String::new(), |name| format!("{name} "));
        [it.entry.label(), format!("  {library}{}", it.verdict())]
    };
    [
        section("Loaders", loaders.all.iter().flat_map(loader)),
        section("Variables", loaders.variables().into_iter().map(variable)),
        section(&format!("Drivers ({})", drivers.registry.location), drivers.all.iter().flat_map(driver)),
        section("Devices", trials.iter().map(Trial::verdict)),
        section("Findings", finding_lines(examination)),
        format!("OpenCL {} run.", if examination.can_run() { "can" } else { "cannot" }),
    ]
    .concat()
}

fn list<T>(items: impl IntoIterator<Item = T>, write: impl Fn(T) -> Value) -> Value {
    items.into_iter().map(write).collect()
}

pub fn json(examination: &Examination) -> String {
    let Examination { loaders, drivers, trials } = examination;
    let platforms = |sight: Option<&Sight>| {
        list(sights::platforms(sight), |(name, devices)| json!({ "name": name, "devices": devices }))
    };
    let data = json!({
        "can_run": examination.can_run(),
        "loaders": list(&loaders.all, |it| json!({
            "path": it.path.to_string_lossy(), "family": it.family(), "role": loaders.role(it), "state": state(it),
            "platforms": platforms(it.sight()),
        })),
        "variables": list(loaders.variables(), |it| json!({ "name": it.name, "value": it.value, "obeyed": it.is_obeyed })),
        "vendors": drivers.registry.location,
        "drivers": list(&drivers.all, |it| json!({
            "file": it.entry.place(), "library": it.entry.library.as_ref().ok(), "state": it.verdict(),
            "platforms": platforms(it.sight.as_ref()),
        })),
        "devices": list(trials, |it| json!({
            "platform": it.device.platform, "name": it.device.name, "problem": it.problem, "usable": it.problem.is_none(),
        })),
        "findings": list(examination.findings(), |it| json!({
            "problem": it.problem, "fix": it.fix.command, "fix_without_root": it.fix.for_any_user(),
        })),
    });
    format!("{data:#}")
}
