//! Programs. Building may take minutes and cannot be cancelled, so hosts run it as a job.

use std::ffi::CStr;
use std::sync::Arc;

use crate::Result;
use crate::context::Context;
use crate::driver::program::Program as DriverProgram;

pub struct Program {
    pub driver: Arc<DriverProgram>,
    pub context: Arc<Context>,
}

/// Commands behind a user event may be waiting for this very build.
fn make_way(context: &Context) {
    context.driver.make_way_for_build(|| context.has_open_user_events());
}

impl Program {
    pub fn new(context: &Arc<Context>, driver: Arc<DriverProgram>) -> Arc<Self> {
        Arc::new(Self { driver, context: context.clone() })
    }

    pub fn build(&self, options: &CStr) -> Result<()> {
        make_way(&self.context);
        self.driver.build(options)
    }

    /// The status, and the program, which a failed link may still return for the sake of its log.
    pub fn link(context: &Arc<Context>, parts: &[Arc<Self>], options: &CStr) -> Result<(i32, Option<Arc<Self>>)> {
        make_way(context);
        let parts: Vec<_> = parts.iter().map(|part| &*part.driver).collect();
        let (status, linked) = DriverProgram::link(&context.driver, &parts, options)?;
        Ok((status, linked.map(|linked| Self::new(context, linked))))
    }
}
