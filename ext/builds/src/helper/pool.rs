//! How helpers are started, and the few that wait for more work.

use std::ffi::OsString;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use opencl_rb_core::driver::device::Device;
use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::driver::system::{descriptors, process};
use opencl_rb_core::runtime::wait::Host;
use opencl_rb_core::{Error, Result};
use parking_lot::Mutex;

use super::messages::{DevicePlace, Library, Place, Reply, Request};
use super::process::Helper;
use crate::driver_build::Attempt;
use crate::settings;

const MOST_IDLE: usize = 2;

/// A command that takes its further arguments to `process::enter` and `worker::serve`. The last two are its parent's
/// id, and the seconds for which it may be idle. The host gives it before the first use.
pub static PROGRAM: OnceLock<Vec<OsString>> = OnceLock::new();
/// It is set when the loader is opened.
pub static HOME: OnceLock<Home> = OnceLock::new();
/// Each with the variables that it was started with. The lock is only ever tried, as a fork may have caught it held.
static IDLE: Mutex<Vec<(Helper, Environment)>> = Mutex::new(Vec::new());

/// The loader in use, and the variables that it was opened with: a helper needs the same.
pub struct Home {
    pub loader: String,
    pub environment: Environment,
}

pub(crate) fn home() -> Result<&'static Home> {
    HOME.get().ok_or_else(|| Error::Loader("no OpenCL library is loaded".into()))
}

/// A helper has whole devices in place of their parts.
pub(crate) fn place_of<'a>(devices: impl IntoIterator<Item = &'a Device>) -> Result<Place> {
    let place = |device: &Device| DevicePlace {
        platform: device.identity.platform_name.clone(),
        index: device.root.index,
        name: device.root.name.clone(),
    };
    Ok(Place { library: Library::Loader(home()?.loader.clone()), devices: devices.into_iter().map(place).collect() })
}

pub(crate) struct Errand<'a> {
    pub request: Request,
    pub environment: &'a Environment,
    pub timeout: Option<Duration>,
    /// Whether one that has done other work may do it.
    pub takes_idle: bool,
    /// Whether the helper is fit for other work after this reply.
    pub keeps: &'a dyn Fn(&Reply) -> bool,
}

impl Errand<'_> {
    /// The reply, and what the helper printed; `None` if no helper can be started.
    pub fn run(self, host: &dyn Host) -> Attempt<Option<(Reply, String)>> {
        let request = Arc::new(self.request);
        loop {
            let idle = self.takes_idle.then(|| take_idle(self.environment)).flatten();
            let Some(helper) = idle.map_or_else(|| start(host, self.environment), |idle| Ok(Some(idle)))? else {
                return Ok(None);
            };
            match helper.exchange(host, Some(request.clone()), self.timeout)? {
                (Reply::Retired, _) => {}
                (reply, output) => {
                    if let Some(mut idle) =
                        IDLE.try_lock().filter(|idle| idle.len() < MOST_IDLE && (self.keeps)(&reply))
                    {
                        idle.push((helper, self.environment.clone()));
                    }
                    return Ok(Some((reply, output)));
                }
            }
        }
    }
}

fn take_idle(environment: &Environment) -> Option<Helper> {
    let mut idle = IDLE.try_lock()?;
    let usual = HOME.get().map_or(environment, |home| &home.environment);
    idle.retain(|(helper, own)| helper.is_ours() && own == usual);
    idle.pop_if(|(_, own)| own == environment).map(|(helper, _)| helper)
}

fn start(host: &dyn Host, environment: &Environment) -> Result<Option<Helper>> {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    // Or a shortage that will pass would cost this build its trial.
    descriptors::require_spare(process::DESCRIPTORS)?;
    let program = PROGRAM.get().ok_or_else(|| Error::Internal("the helper's command is not known".into()))?;
    match Helper::start(host, program, environment, settings::helper_idle_time(environment)?)? {
        Ok(helper) => Ok(Some(helper)),
        Err(_) if HAS_WARNED.swap(true, Relaxed) => Ok(None),
        Err(reason) => host
            .warn(&format!("cannot start a helper process ({reason}); a driver's crash will end this process"))
            .map(|()| None),
    }
}
