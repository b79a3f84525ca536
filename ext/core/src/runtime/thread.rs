//! Starting a thread with the stack that a driver's compiler needs.

use std::thread::JoinHandle;

use crate::driver::release::custodian::STACK_SIZE;
use crate::{Error, Result};

pub(super) fn spawn(body: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    let thread = std::thread::Builder::new().name("opencl-job".into()).stack_size(STACK_SIZE).spawn(body);
    thread.map_err(|error| Error::Shortage(format!("cannot start a thread for the driver: {error}")))
}
