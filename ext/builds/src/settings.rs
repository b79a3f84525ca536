//! The gem's environment variables. See docs/settings.md.

use std::path::PathBuf;
use std::time::Duration;

use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::driver::system::paths;
use opencl_rb_core::{Result, refuse};

const MEBIBYTE: f64 = (1 << 20) as f64;

pub const LIBRARY: &str = "OPENCL_RB_LIBRARY";
pub const DEVICE: &str = "OPENCL_RB_DEVICE";

pub fn debugs(environment: &Environment) -> bool {
    environment.get("OPENCL_RB_DEBUG").is_some_and(|value| value == "1")
}

pub fn isolates(environment: &Environment) -> bool {
    environment.get("OPENCL_RB_ISOLATE").is_none_or(|value| value != "0")
}

pub fn checked(environment: &Environment) -> Result<Option<bool>> {
    match environment.text("OPENCL_RB_CHECKED").as_deref() {
        None => Ok(None),
        Some(value @ ("0" | "1")) => Ok(Some(value == "1")),
        Some(value) => refuse!(Argument, "OPENCL_RB_CHECKED={value} must be 1 or 0"),
    }
}

pub(crate) fn helper_idle_time(environment: &Environment) -> Result<Duration> {
    let seconds = number(environment, "OPENCL_RB_HELPER_IDLE", 30.0)?;
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

pub(crate) fn cache_limit(environment: &Environment) -> Result<u64> {
    Ok((number(environment, "OPENCL_RB_CACHE_LIMIT", 256.0)? * MEBIBYTE) as u64)
}

pub fn kernel_cache_limit(environment: &Environment) -> Result<u64> {
    Ok(((number(environment, "OPENCL_RB_KERNEL_CACHE_LIMIT", 256.0)? * MEBIBYTE) as u64).min(1 << 62))
}

pub(crate) fn named_cache_folder(environment: &Environment) -> Option<PathBuf> {
    environment.get("OPENCL_RB_CACHE_DIR").map(Into::into)
}

/// Where this user's programs keep their caches.
pub fn caches(environment: &Environment) -> Option<PathBuf> {
    environment.get("XDG_CACHE_HOME").map(Into::into).or_else(|| paths::caches(environment))
}

fn number(environment: &Environment, name: &str, default: f64) -> Result<f64> {
    let Some(value) = environment.text(name) else { return Ok(default) };
    match value.trim().replace('_', "").parse() {
        Ok(number) if (0.0..f64::INFINITY).contains(&number) => Ok(number),
        _ => refuse!(Argument, "{name}={value} must be a number, zero or more"),
    }
}
