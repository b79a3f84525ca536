//! The simulator words every race at length, and compares each with all the others. So a large launch is first tried
//! on copies, in its first and last groups alone. A kernel that races there is reported, and from then on runs where
//! only bad accesses are looked for.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use opencl_rb_builds::isolated_launch::{Isolated, Outcome};
use opencl_rb_builds::store::folders;
use opencl_rb_builds::text::utf8;
use opencl_rb_core::commands::order::Order;
use opencl_rb_core::driver::kernel::Sizes;
use opencl_rb_core::driver::system::environment::Environment;
use opencl_rb_core::{Error, Result};

pub const FEW_ITEMS: usize = 256;

/// The simulator's own choice is groups of one, which have no neighbours to race with.
pub fn group_for(global: &[usize]) -> Sizes {
    let mut room = FEW_ITEMS;
    let largest = |&side: &usize| {
        let size = (1..=side.min(room)).rfind(|&size| side.is_multiple_of(size)).unwrap_or(1);
        room /= size;
        size
    };
    global.iter().map(largest).collect()
}

/// The reports, if any is of a race.
pub fn scout(launch: Isolated, order: &Order) -> Result<Option<String>> {
    let (_, reports) = logged(launch, ("OCLGRIND_QUICK", Some("1")), order)?;
    Ok(reports.contains(" data race at ").then_some(reports))
}

/// Gives what it printed, and the reports.
pub fn run_without_detector(launch: Isolated, order: &Order) -> Result<(String, String)> {
    let (Outcome { printed, results }, reports) =
        logged(Isolated { variables: Vec::new(), ..launch }, ("OCLGRIND_DATA_RACES", None), order)?;
    launch.bring_back(order, &results).map(|()| (printed, reports))
}

fn logged(launch: Isolated, (name, value): (&str, Option<&str>), order: &Order) -> Result<(Outcome, String)> {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let scratch = folders::scratch(&Environment::current())
        .map_err(|error| Error::File { code: None, message: error.to_string() })?;
    let log = format!("{scratch}/simulator-{}-{}.log", std::process::id(), COUNT.fetch_add(1, Relaxed));
    let variables = vec![(name.into(), value.map(Into::into)), ("OCLGRIND_LOG".into(), Some(log.clone()))];
    let outcome = Isolated { variables, ..launch }.run(order);
    let reports = utf8(&std::fs::read(&log).unwrap_or_default());
    let _ = std::fs::remove_file(&log);
    Ok((outcome?, reports))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_group_divides_each_side_and_stays_small() {
        assert_eq!(
            [&[1000][..], &[10, 257, 100]].map(|global| super::group_for(global).to_vec()),
            [vec![250], vec![10, 1, 25]]
        );
    }
}
