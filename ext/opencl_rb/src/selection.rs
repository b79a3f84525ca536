//! Picks a device by kind, name or index.

use std::sync::Arc;

use magnus::value::ReprValue;
use magnus::{Integer, RArray, RModule, RRegexp, RString, Ruby, Symbol, Value};
use opencl_rb_builds::settings;
use opencl_rb_core::driver::constants::*;
use opencl_rb_core::driver::device::Device;
use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::refuse;
use opencl_rb_core::runtime::wait::await_turn;
use opencl_rb_doctor::report;

use crate::check;
use crate::fault::Outcome;
use crate::values::{FromRuby, constant, describe};
use crate::vm::Vm;

/// The best first.
const KINDS: [(&str, u64); 4] = [
    ("gpu", CL_DEVICE_TYPE_GPU),
    ("accelerator", CL_DEVICE_TYPE_ACCELERATOR),
    ("cpu", CL_DEVICE_TYPE_CPU),
    ("custom", CL_DEVICE_TYPE_CUSTOM),
];

enum Wanted {
    Any,
    Index(i128),
    Kind(u64),
    /// In lower case.
    Name(String),
    Pattern(RRegexp),
}

impl Wanted {
    fn of_value(value: Value) -> Outcome<Self> {
        Ok(match RRegexp::from_value(value) {
            Some(pattern) => Self::Pattern(pattern),
            _ if Integer::from_value(value).is_some() => Self::Index(check::saturated(value, "an index")?),
            _ if Symbol::from_value(value).is_some() => Self::Kind(check::choice(value, &KINDS, "a kind of device")?),
            _ if RString::from_value(value).is_some() => Self::Name(check::text(value, "a name")?.to_lowercase()),
            _ => refuse!(Type, "a device is chosen by Symbol, String, Regexp or index, not {}", describe(value)),
        })
    }

    fn of_setting(setting: &str) -> Self {
        let (name, is_number) = (setting.to_lowercase(), setting.bytes().all(|byte| byte.is_ascii_digit()));
        match KINDS.iter().find(|kind| kind.0 == name) {
            Some(kind) => Self::Kind(kind.1),
            None if is_number => Self::Index(setting.parse().unwrap_or(-1)),
            None => Self::Name(name),
        }
    }

    fn fits(&self, index: usize, device: &Device) -> Outcome<bool> {
        let [name, platform] = [&*device.name, &device.identity.platform_name];
        Ok(match self {
            Self::Any => true,
            Self::Index(wanted) => *wanted == index as i128,
            Self::Kind(bit) => number(device, CL_DEVICE_TYPE) & bit != 0,
            Self::Name(part) => [name, platform].iter().any(|name| name.to_lowercase().contains(part)),
            Self::Pattern(pattern) => pattern.funcall("match?", (name,))? || pattern.funcall("match?", (platform,))?,
        })
    }
}

fn number(device: &Device, query: u32) -> u64 {
    device.info().u64(query).unwrap_or(0)
}

fn kinds(device: &Device) -> Vec<usize> {
    (0..KINDS.len()).filter(|&kind| number(device, CL_DEVICE_TYPE) & KINDS[kind].1 != 0).collect()
}

/// One that is too old last, then a simulator; a card with memory of its own before one that shares the CPU's.
fn merit(device: &Device) -> impl Ord + use<> {
    let rank = if let [kind] = kinds(device)[..] { KINDS.len() - kind } else { 0 };
    let speed = u64::from(device.clock_rate()).saturating_mul(device.compute_units as u64);
    (device.is_recent_enough(), rank, number(device, CL_DEVICE_HOST_UNIFIED_MEMORY) == 0, speed)
}

fn select_device(vm: &Vm, given: Option<Value>, all: RArray) -> Outcome<Value> {
    let (environment, devices) = (Environment::current(), Vec::<Arc<Device>>::from_ruby(all.as_value())?);
    let setting = environment.text(settings::DEVICE);
    let wanted =
        given.map_or_else(|| Ok(setting.as_deref().map_or(Wanted::Any, Wanted::of_setting)), Wanted::of_value)?;
    await_turn(vm, None)?;
    let fits = devices
        .iter()
        .enumerate()
        .map(|(index, it)| Ok(wanted.fits(index, it)? && it.is_available()))
        .collect::<Outcome<Vec<_>>>()?;
    // Unlike a key, a comparison asks nothing of a lone device.
    let by_merit = |a: &usize, b: &usize| merit(&devices[*a]).cmp(&merit(&devices[*b]));
    if let Some(best) = (0..devices.len()).rev().filter(|&index| fits[index]).max_by(by_merit) {
        return Ok(all.entry(best as isize)?);
    }
    let kind =
        |device| kinds(device).into_iter().min_by_key(|&kind| KINDS[kind].1).map_or("custom", |kind| KINDS[kind].0);
    let found = Vec::from_iter(devices.iter().map(|device| format!("{} ({})", device.name, kind(device)))).join(", ");
    let request = given.map(|it| it.inspect()).or(setting.map(|it| format!("{}={it}", settings::DEVICE)));
    let request = request.map_or("was found".into(), |it| format!("matches {it}"));
    let others = if found.is_empty() { found } else { format!("; there is {found}") };
    let message = format!("no OpenCL device {request}{others}\n{}", report::brief(vm, &environment)?);
    Err(magnus::Error::new(constant(vm.ruby, "NoDeviceError")?, message).into())
}

pub fn init(_: &Ruby, native: RModule) -> Result<(), magnus::Error> {
    expose!(native => select_device(given, all));
    Ok(())
}
