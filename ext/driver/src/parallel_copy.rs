//! Host copies on several threads: one thread moves 12 GB/s, a quarter of what PCIe takes.

use once_cell::sync::Lazy;

const LEAST_PER_THREAD: usize = 2 << 20;

/// Half the cores, since the driver or the user's threads need some too.
static THREADS: Lazy<usize> =
    Lazy::new(|| std::thread::available_parallelism().map_or(1, |cores| cores.get() / 2).clamp(1, 8));

pub(crate) fn copy(target: &mut [u8], source: &[u8]) {
    let share = source.len().div_ceil(*THREADS).max(LEAST_PER_THREAD);
    if source.len() <= share {
        return target.copy_from_slice(source);
    }
    let pieces = parking_lot::Mutex::new(target.chunks_mut(share).zip(source.chunks(share)));
    let work = || {
        while let Some((target, source)) = { pieces.lock().next() } {
            target.copy_from_slice(source);
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..source.len().div_ceil(share) {
            // A thread that fails to start leaves its piece to the others.
            let _ = std::thread::Builder::new().stack_size(64 << 10).spawn_scoped(scope, work);
        }
        work();
    });
}

#[cfg(test)]
mod tests {
    #[test]
    fn copies_every_byte_of_an_uneven_length() {
        let source: Vec<u8> = (0..5_000_003u32).map(|index| (index % 251) as u8).collect();
        let mut target = vec![0; source.len()];
        super::copy(&mut target, &source);
        assert!(target == source);
    }
}
