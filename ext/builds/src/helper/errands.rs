//! What helpers are asked to do. Each gives `None`, or `false`, if no helper can be started.

use std::time::Duration;

use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::runtime::wait::Host;
use opencl_rb_core::{Error, Result, refuse};

use super::messages::{Library, Place, Reply, Request, View};
use super::pool::{Errand, HOME, home, place_of};
use crate::driver_build::{Attempt, DriverBuild, Mishap, Report};
use crate::recipe::Recipe;

const TIME_TO_LOOK: Duration = Duration::from_secs(30);

/// What came of opening a loader or a driver.
#[derive(Clone)]
pub enum Sight {
    Seen(View),
    Unloadable(String),
    /// How: "crashes (SIGSEGV)", or "hangs".
    Crashed(String),
}

/// For any reply but the one that was asked for.
pub(crate) fn mishap(reply: Reply) -> Mishap {
    match reply {
        Reply::Refused(refusal) => Mishap::Refused(refusal),
        Reply::Failed(message) => Error::Internal(format!("the helper process failed: {message}")).into(),
        _ => Error::Internal("the helper process answered another question".into()).into(),
    }
}

/// With `keeps`, a helper that sees a platform stays for the builds to come.
pub fn look(host: &dyn Host, library: Library, environment: &Environment, keeps: bool) -> Result<Option<Sight>> {
    let keeps = &|reply: &Reply| keeps && matches!(reply, Reply::Seen(view) if !view.platforms.is_empty());
    let errand =
        Errand { request: Request::Look(library), environment, timeout: Some(TIME_TO_LOOK), takes_idle: false, keeps };
    Ok(Some(match errand.run(host) {
        Ok(None) => return Ok(None),
        Ok(Some((Reply::Seen(view), _))) => Sight::Seen(view),
        Ok(Some((Reply::Failed(message), _))) => Sight::Unloadable(message),
        Err(Mishap::Died(death)) => Sight::Crashed(format!("crashes ({})", death.fate)),
        Err(Mishap::Other(Error::Timeout(_))) => Sight::Crashed("hangs".into()),
        Err(Mishap::Other(error)) => return Err(error),
        Ok(_) | Err(Mishap::Refused(_)) => refuse!(Internal, "the helper process answered another question"),
    }))
}

pub(crate) fn build(driver: DriverBuild, recipe: &Recipe, wants_binaries: bool) -> Attempt<Option<Report>> {
    let all = place_of(driver.context.devices().iter().map(|device| &**device))?;
    let first_of = |device| all.devices.iter().position(|other| other == device).unwrap_or_default();
    let distinct: Vec<_> = (0..all.devices.len()).filter(|&index| first_of(&all.devices[index]) == index).collect();
    let place =
        Place { library: all.library.clone(), devices: distinct.iter().map(|&it| all.devices[it].clone()).collect() };
    let request = Request::Build { place, recipe: recipe.narrowed(&distinct), wants_binaries };
    // Loading a damaged binary may leave a helper unsound without killing it.
    let keeps = &|reply: &Reply| !recipe.is_binary() && !matches!(reply, Reply::Failed(_));
    let errand = Errand {
        request,
        environment: &home()?.environment,
        timeout: driver.deadline.time_left(),
        takes_idle: true,
        keeps,
    };
    match errand.run(driver.host)? {
        None => Ok(None),
        Some((Reply::Built(report), _)) => {
            let spread = |own: Vec<_>| {
                all.devices
                    .iter()
                    .map(|it| Clone::clone(&own[distinct.partition_point(|&at| at < first_of(it))]))
                    .collect()
            };
            Ok(Some(Report { binaries: report.binaries.map(spread), ..report }))
        }
        Some((other, _)) => Err(mishap(other)),
    }
}

/// Runs one work-item of a kernel that takes two `ulong`s, and gives the first.
pub(crate) fn answer(
    host: &dyn Host,
    (place, recipe, kernel): (Place, Recipe, &str),
    environment: &Environment,
    timeout: Option<Duration>,
) -> Attempt<Option<u64>> {
    let is_usual = HOME
        .get()
        .is_some_and(|home| home.environment == *environment && place.library == Library::Loader(home.loader.clone()));
    let keeps = &|reply: &Reply| is_usual && !matches!(reply, Reply::Failed(_));
    let request = Request::Answer { place, recipe, kernel: kernel.into() };
    match (Errand { request, environment, timeout, takes_idle: is_usual, keeps }).run(host)? {
        None => Ok(None),
        Some((Reply::Answered(number), _)) => Ok(Some(number)),
        Some((other, _)) => Err(mishap(other)),
    }
}

/// Builds and runs a kernel that no cache has seen.
pub fn run_any_kernel(
    host: &dyn Host,
    place: Place,
    environment: &Environment,
    timeout: Option<Duration>,
) -> Attempt<bool> {
    let number = u64::from(fastrand::u32(..) ^ std::process::id());
    let code = format!("__kernel void trial(__global ulong *out) {{ out[0] = {number}UL; }}");
    match answer(host, (place, Recipe::of_code(code, Vec::new()), "trial"), environment, timeout)? {
        Some(other) if other != number => refuse!(Internal, "a kernel gave {other} in place of {number}"),
        answer => Ok(answer.is_some()),
    }
}
