//! For a driver that runs the system's linker at a kernel's first launch, and aborts if that fails: a helper launches a
//! kernel first, once for each set-up.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use opencl_rb_core::driver::device::Device;
use opencl_rb_core::driver::system::environment::{Environment, Overrides};
use opencl_rb_core::driver::system::libraries;
use opencl_rb_core::runtime::wait::{Bell, Host, Wait};
use opencl_rb_core::{Error, Result};
use parking_lot::Mutex;

use crate::driver_build::{Deadline, Mishap};
use crate::failure::crash;
use crate::helper::errands;
use crate::helper::pool::{home, place_of};
use crate::store::cache::{Entry, stamp};
use crate::text::start_of;

const VARIABLES: [&str; 3] = ["COMPILER_PATH", "PATH", "LIBRARY_PATH"];
/// For another thread's check. That thread may be the one which a trap handler has interrupted.
const PATIENCE: Duration = Duration::from_secs(10);

/// Each is a platform's address, and the variables.
static PASSED: Mutex<Vec<(usize, Overrides)>> = Mutex::new(Vec::new());
static UNDER_WAY: AtomicUsize = AtomicUsize::new(0);

pub fn run(host: &dyn Host, device: &Device, environment: &Environment, deadline: Deadline) -> Result<()> {
    let set_up = (device.platform.address(), VARIABLES.map(|name| (name.into(), environment.text(name))).into());
    let has_passed = || PASSED.lock().contains(&set_up);
    let timeout = Some(deadline.time_left().map_or(PATIENCE, |left| left.min(PATIENCE)));
    let wait = Wait { host, bell: &Bell::default(), timeout, polling: Duration::ZERO };
    match wait.until(|| (), || Ok(has_passed() || UNDER_WAY.load(SeqCst) == 0)) {
        Ok(()) | Err(Error::Timeout(_)) if has_passed() => return Ok(()),
        Ok(()) | Err(Error::Timeout(_)) => UNDER_WAY.fetch_add(1, SeqCst),
        Err(error) => return Err(error),
    };
    let outcome = check(host, device, environment, &set_up.1, deadline).map(|()| PASSED.lock().push(set_up));
    UNDER_WAY.fetch_sub(1, SeqCst);
    outcome
}

fn check(
    host: &dyn Host,
    device: &Device,
    environment: &Environment,
    variables: &Overrides,
    deadline: Deadline,
) -> Result<()> {
    // A linker that comes, goes or changes shows in these, and so does a package of its libraries.
    let linkers = VARIABLES[..2].iter().flat_map(|name| environment.paths(name)).map(|folder| folder.join("ld"));
    let stamps: Vec<_> = libraries::INDICES.iter().map(stamp).chain(linkers.map(stamp)).collect();
    let entry = Entry::new(environment, &("linker", device.identity.fields(), variables, stamps));
    if entry.fetch() == Some(true) {
        return Ok(());
    }
    let with_variables = home()?.environment.with(variables);
    match errands::run_any_kernel(host, place_of([device])?, &with_variables, deadline.time_left()) {
        Ok(true) => entry.store(&true),
        // The user's own build will say more.
        Ok(false) | Err(Mishap::Refused(_)) => Ok(()),
        Err(Mishap::Other(error)) => Err(error),
        Err(Mishap::Died(death)) => {
            let message = format!(
                "{} cannot link kernels: the system's linker, which its driver runs, failed ({}). Install or mend `ld` ({}); \
                 this process is unharmed.\n{}",
                device.name,
                death.fate,
                opencl_rb_core::driver::system::remedies::install_linker().command,
                start_of(&death.output, 2000)
            );
            Err(crash(message.trim_end().into(), death))
        }
    }
}
