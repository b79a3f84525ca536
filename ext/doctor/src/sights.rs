//! What helpers see when they open loaders and drivers.

use opencl_rb_builds::helper::errands::{self, Sight};
use opencl_rb_builds::helper::messages::{Library, View};
use opencl_rb_core::Result;
use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::runtime::job::Job;
use opencl_rb_core::runtime::wait::{Host, Unhosted};

pub const NO_HELPER: &str = "no helper process could be started to try it";

pub fn view(sight: Option<&Sight>) -> Option<&View> {
    if let Sight::Seen(view) = sight? { Some(view) } else { None }
}

pub fn platforms(sight: Option<&Sight>) -> &[(String, Vec<String>)] {
    view(sight).map_or(&[], |view| &view.platforms)
}

pub fn devices(sight: Option<&Sight>) -> Vec<&str> {
    platforms(sight).iter().flat_map(|(_, devices)| devices).map(String::as_str).collect()
}

pub fn verdict(sight: &Sight) -> String {
    let platform = |(name, devices): &(String, Vec<String>)| {
        format!("{name} ({})", if devices.is_empty() { "no device".into() } else { devices.join(", ") })
    };
    match sight {
        Sight::Crashed(how) => how.clone(),
        Sight::Unloadable(error) => format!("cannot be loaded ({error})"),
        Sight::Seen(view) if view.platforms.is_empty() => "sees no platform".into(),
        Sight::Seen(view) => format!("sees {}", Vec::from_iter(view.platforms.iter().map(platform)).join("; ")),
    }
}

/// Gives each item's result, from threads that each wait for a helper.
pub fn side_by_side<T: Send + 'static, R: Send + 'static>(
    host: &dyn Host,
    environment: &Environment,
    items: impl IntoIterator<Item = T>,
    work: fn(T, &Environment) -> Result<R>,
) -> Result<Vec<R>> {
    let start = |(item, environment)| Job::start(move || work(item, &environment));
    let jobs = items.into_iter().map(|item| start((item, environment.clone()))).collect::<Result<Vec<_>>>()?;
    jobs.into_iter().map(|job| job.outcome(host, None)).collect()
}

/// From such a thread.
pub fn look(library: Library, environment: &Environment) -> Result<Option<Sight>> {
    errands::look(&Unhosted, library, environment, false)
}
