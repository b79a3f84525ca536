//! Runs a kernel on each device that the gem would find, each in a process of its own.

use std::time::Duration;

use opencl_rb_builds::driver_build::{Death, Mishap, Refusal};
use opencl_rb_builds::helper::errands::{self, Sight};
use opencl_rb_builds::helper::messages::{DevicePlace, Library, Place};
use opencl_rb_core::Result;
use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::driver::system::remedies;
use opencl_rb_core::driver::system::terms::Finding;
use opencl_rb_core::runtime::wait::{Host, Unhosted};

use crate::drivers::Drivers;
use crate::loaders::Loaders;
use crate::sights::{self, NO_HELPER};

const TIME_TO_RUN: Duration = Duration::from_secs(120);

pub struct Trial {
    pub device: DevicePlace,
    pub problem: Option<String>,
}

pub fn try_all(host: &dyn Host, loaders: &Loaders, drivers: &Drivers, environment: &Environment) -> Result<Vec<Trial>> {
    let ways = match loaders.in_use().filter(|_| loaders.sees_device()) {
        Some(loader) => vec![(Library::Loader(loader.path.display().to_string()), loader.sight())],
        // The gem then goes on with the drivers that do not crash.
        None if matches!(loaders.first_sight, Sight::Crashed(_)) => drivers
            .all
            .iter()
            .filter_map(|it| Some((Library::Driver(it.entry.library.clone().ok()?), it.sight.as_ref())))
            .collect(),
        None => Vec::new(),
    };
    let mut places = Vec::new();
    for (library, sight) in ways {
        for (platform, names) in sights::platforms(sight) {
            let device =
                |(index, name): (usize, &String)| DevicePlace { platform: platform.clone(), index, name: name.clone() };
            places.extend(
                names.iter().enumerate().map(|it| Place { library: library.clone(), devices: vec![device(it)] }),
            );
        }
    }
    sights::side_by_side(host, environment, places, Trial::run)
}

impl Trial {
    fn run(place: Place, environment: &Environment) -> Result<Self> {
        let device = place.devices[0].clone();
        let start =
            |text: &str, lines| text.lines().take(lines).map(|line| format!("; {}", line.trim())).collect::<String>();
        let problem = match errands::run_any_kernel(&Unhosted, place, environment, Some(TIME_TO_RUN)) {
            Ok(has_run) => (!has_run).then(|| NO_HELPER.into()),
            Err(Mishap::Died(Death { fate, output })) => Some(format!("it crashes ({fate}){}", start(&output, 3))),
            Err(Mishap::Refused(Refusal { status, log })) => {
                Some(format!("its compiler fails with {status}{}", start(&log, 1)))
            }
            Err(Mishap::Other(error)) => Some(error.to_string()),
        };
        Ok(Self { device, problem })
    }

    pub fn verdict(&self) -> String {
        let name = &self.device.name;
        self.problem
            .as_ref()
            .map_or(format!("{name} runs a kernel"), |problem| format!("{name} cannot run a kernel: {problem}"))
    }

    pub fn finding(&self) -> Option<Finding> {
        let is_the_linkers = self.problem.as_ref()?.to_lowercase().contains("link");
        Some(Finding::new(
            self.verdict(),
            if is_the_linkers { remedies::install_linker() } else { remedies::install_driver() },
        ))
    }
}
