//! The parent's end of one helper process.

use std::ffi::OsString;
use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use bstr::ByteSlice;
use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::driver::system::process::{self, Child};
use opencl_rb_core::driver::system::terms::Pipes;
use opencl_rb_core::runtime::job::Job;
use opencl_rb_core::runtime::wait::Host;
use opencl_rb_core::{Error, Result};

use super::messages::{self, END_OF_OUTPUT, Reply, Request};
use crate::driver_build::{Attempt, Death, Mishap};
use crate::text::{first_line, utf8};

const TIME_TO_START: Duration = Duration::from_secs(60);
const MOST_OUTPUT: usize = 16 << 20;
/// They would have the helper's Ruby load the user's gems.
const WITHHELD: [&str; 2] = ["RUBYOPT", "BUNDLER_SETUP"];

/// It is killed when this is dropped.
pub struct Helper {
    child: Arc<Child>,
    pipes: Arc<Pipes>,
    owner: u32,
}

impl Helper {
    /// Or why none can be started.
    pub fn start(
        host: &dyn Host,
        program: &[OsString],
        environment: &Environment,
        idle_time: Duration,
    ) -> Result<std::result::Result<Self, String>> {
        let environment = environment.with(&WITHHELD.map(|name| (name.into(), None)));
        let helper = match process::start(
            program,
            &[std::process::id().to_string().into(), idle_time.as_secs_f64().to_string().into()],
            &environment,
        ) {
            Ok((child, pipes)) => Self { child: child.into(), pipes: pipes.into(), owner: std::process::id() },
            Err(error) => return Ok(Err(format!("{}: {error}", program[0].display()))),
        };
        Ok(match helper.exchange(host, None, Some(TIME_TO_START)) {
            Ok(_) => Ok(helper),
            Err(Mishap::Died(Death { fate, output })) => Err(format!("{fate}: {}", first_line(&output))),
            Err(Mishap::Other(error)) if !matches!(error, Error::Timeout(_)) => return Err(error),
            Err(_) => Err("it does not answer".into()),
        })
    }

    /// A forked child has its parent's helpers, and must leave them alone.
    pub fn is_ours(&self) -> bool {
        self.owner == std::process::id()
    }

    /// Gives its next reply, and what it has printed meanwhile.
    pub fn exchange(
        &self,
        host: &dyn Host,
        request: Option<Arc<Request>>,
        timeout: Option<Duration>,
    ) -> Attempt<(Reply, String)> {
        let (child, pipes) = (self.child.clone(), self.pipes.clone());
        let talk = move || {
            std::thread::scope(|threads| {
                let output = std::thread::Builder::new().spawn_scoped(threads, || read_output(&pipes.output));
                let output = output.map_err(|error| Error::Shortage(format!("cannot start a thread: {error}")))?;
                // If it cannot take the request, its reply or its fate tells why.
                let _ = request.map(|request| messages::write(&pipes.requests, &request));
                let reply = messages::read(&pipes.replies).ok_or_else(|| child.fate());
                Ok((reply, utf8(&output.join().unwrap_or_default())))
            })
        };
        match Job::start(talk)?.outcome(host, timeout)? {
            (Ok(reply), output) => Ok((reply, output)),
            (Err(fate), output) => Err(Mishap::Died(Death { fate, output: output.trim().into() })),
        }
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        if self.is_ours() {
            self.child.stop();
        }
    }
}

fn read_output(mut pipe: impl Read) -> Vec<u8> {
    let (mut output, mut chunk) = (Vec::new(), vec![0; 1 << 16]);
    loop {
        let count = match pipe.read(&mut chunk) {
            Err(error) if error.kind() == std::io::ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => return output,
            Ok(count) => count,
        };
        // The end may have begun in the chunk before, so that much is always kept.
        let unsearched = output.len().saturating_sub(END_OF_OUTPUT.len());
        output.extend(&chunk[..count]);
        if let Some(end) = output[unsearched..].find(END_OF_OUTPUT) {
            output.truncate(unsearched + end);
            return output;
        }
        if output.len() > MOST_OUTPUT + END_OF_OUTPUT.len() {
            output.drain(MOST_OUTPUT..output.len() - END_OF_OUTPUT.len());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_ends_at_its_mark_however_that_is_cut_and_however_long_it_is() {
        let (first, second) = END_OF_OUTPUT.split_at(5);
        assert_eq!(read_output(b"said".chain(first).chain(second).chain(&b"later"[..])), b"said");
        let flood =
            std::io::repeat(7).take(2 * MOST_OUTPUT as u64).chain(first).chain(second).chain(std::io::repeat(1));
        assert!(read_output(flood).len() <= MOST_OUTPUT + END_OF_OUTPUT.len());
    }
}
