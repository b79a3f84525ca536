//! Answers the parent's requests, inside a helper process.

use std::fs::File;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use opencl_rb_core::commands::order::Order;
use opencl_rb_core::context::Context;
use opencl_rb_core::driver::context::Context as DriverContext;
use opencl_rb_core::driver::device::Device;
use opencl_rb_core::driver::platform::Platform;
use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::driver::system::{descriptors, exit, paths};
use opencl_rb_core::queue::Queue;
use opencl_rb_core::runtime::job::{self, panic_error};
use opencl_rb_core::runtime::wait::Unhosted;
use opencl_rb_core::{Error, Result};

use super::messages::{self, DevicePlace, END_OF_OUTPUT, Library, Place, Reply, Request, View};
use super::{own_kernels, performance};
use crate::driver_build::{self, Attempt, Deadline, DriverBuild, Mishap};
use crate::recursion;

type Platforms = Vec<(String, Vec<Arc<Device>>)>;

#[derive(Default)]
struct Worker {
    environment: Environment,
    opened: Option<(View, Platforms)>,
    contexts: Vec<(Place, Arc<Context>, Arc<Queue>)>,
}

/// Ends the process when the parent has gone, or has asked nothing for so many seconds.
pub fn serve(requests: File, replies: File, idle_seconds: f64) -> ! {
    let send = |reply: &Reply| {
        exit::flush_c_output();
        std::io::stderr().write_all(END_OF_OUTPUT).and_then(|()| messages::write(&replies, reply)).is_ok()
    };
    descriptors::silence_standard_input();
    let (sender, inbox) = mpsc::channel();
    std::thread::spawn(move || while messages::read(&requests).is_some_and(|request| sender.send(request).is_ok()) {});
    let mut worker = Worker { environment: Environment::current(), ..Worker::default() };
    // The first request is on its way, however short the idle time.
    let (mut reply, mut patience) = (Reply::Ready, Duration::MAX);
    while send(&reply) && !matches!(reply, Reply::Retired) {
        reply = inbox.recv_timeout(patience).map_or(Reply::Retired, |request| worker.reply_to(request));
        patience = Duration::try_from_secs_f64(idle_seconds).unwrap_or(Duration::MAX);
    }
    exit::at_once(0)
}

impl Worker {
    fn reply_to(&mut self, request: Request) -> Reply {
        match catch_unwind(AssertUnwindSafe(|| self.perform(request))).unwrap_or_else(|it| Err(panic_error(it).into()))
        {
            Ok(reply) => reply,
            Err(Mishap::Refused(refusal)) => Reply::Refused(refusal),
            Err(Mishap::Other(error)) => Reply::Failed(error.to_string()),
            Err(Mishap::Died(_)) => unreachable!("a helper has no helper"),
        }
    }

    fn perform(&mut self, request: Request) -> Attempt<Reply> {
        let (place, recipe) = match &request {
            Request::Look(library) => return Ok(Reply::Seen(self.open(library)?.0.clone())),
            Request::Build { place, recipe, .. }
            | Request::Answer { place, recipe, .. }
            | Request::Launch { place, recipe, .. } => (place, recipe),
        };
        let (context, queue) = self.context(place)?;
        let driver = DriverBuild {
            host: &Unhosted,
            context: &context,
            environment: &self.environment,
            deadline: Deadline::after(None),
        };
        let program = driver.run(recipe)?;
        Ok(match request {
            Request::Build { recipe, wants_binaries, .. } => {
                // PoCL 3.1 generates code only at a launch, or for its binaries, and recursion crashes it there.
                if recipe.is_executable() && recursion::is_suspected(recipe.words()) {
                    driver_build::binaries(&Unhosted, &program)?;
                }
                Reply::Built(driver.report(&program, &recipe, wants_binaries)?)
            }
            Request::Answer { kernel, .. } => Reply::Answered(own_kernels::ask(&Unhosted, &program, &kernel, 2)?[0]),
            Request::Launch { recipe, launch, .. } => {
                driver.open_device_queues(&recipe)?;
                performance::perform(&Order::on(&queue, &Unhosted), &program, launch)?
            }
            Request::Look(_) => unreachable!("it needs no program"),
        })
    }

    /// A process has one library, so all requests name the same.
    fn open(&mut self, library: &Library) -> Result<&(View, Platforms)> {
        let library = library.clone();
        let opened = self.opened.take().map_or_else(|| job::run(&Unhosted, move || open(&library)), Ok)?;
        Ok(self.opened.insert(opened))
    }

    fn context(&mut self, place: &Place) -> Result<(Arc<Context>, Arc<Queue>)> {
        if let Some((_, context, queue)) = self.contexts.iter().find(|(known, ..)| known == place) {
            return Ok((context.clone(), queue.clone()));
        }
        let (_, platforms) = self.open(&place.library)?;
        let find = |DevicePlace { platform, index, name }: &DevicePlace| {
            let namesakes = platforms.iter().filter(|(known, _)| known == platform);
            let found = namesakes.filter_map(|(_, devices)| devices.get(*index)).find(|device| device.name == *name);
            found.cloned().ok_or_else(|| Error::Internal(format!("it does not see {name}; pass isolate: false")))
        };
        let devices = place.devices.iter().map(find).collect::<Result<_>>()?;
        let (context, queue) = job::run(&Unhosted, move || Context::new(DriverContext::new(devices)?, 0))?;
        self.contexts.push((place.clone(), context.clone(), queue.clone()));
        Ok((context, queue))
    }
}

fn open(library: &Library) -> Result<(View, Platforms)> {
    let (file, platforms) = match library {
        Library::Loader(name) => Platform::list(name)?,
        Library::Driver(name) => (None, Platform::list_in_driver(name)?),
    };
    // One broken platform must not hide the others.
    let with_devices =
        |platform: Platform| (platform.name().unwrap_or_default(), Device::list(platform).unwrap_or_default());
    let platforms: Platforms = platforms.into_iter().map(with_devices).collect();
    let names = |devices: &[Arc<Device>]| devices.iter().map(|device| device.name.clone()).collect();
    let view = View {
        file: file.map(|file| paths::real(&file).unwrap_or(file).into()),
        platforms: platforms.iter().map(|(name, devices)| (name.clone(), names(devices))).collect(),
        has_device: platforms.iter().flat_map(|(_, devices)| devices).any(|device| device.is_recent_enough()),
    };
    Ok((view, platforms))
}
