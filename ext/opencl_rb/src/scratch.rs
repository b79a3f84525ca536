//! Bytes between an Array and the device. The last block is kept, as new pages cost more than converting.

use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

use opencl_rb_core::Result;
use opencl_rb_core::driver::host_memory::zeroed;

const LARGEST_KEPT: usize = 8 << 20;

static SPARE: Mutex<Vec<u8>> = Mutex::new(Vec::new());

/// Its first contents are left over from earlier use.
pub struct Scratch {
    block: Vec<u8>,
    length: usize,
}

impl Scratch {
    pub fn new(length: usize) -> Result<Self> {
        let spare =
            SPARE.try_lock().ok().filter(|spare| spare.len() >= length).map(|mut spare| std::mem::take(&mut *spare));
        Ok(Self { block: spare.map_or_else(|| zeroed(length), Ok)?, length })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Ok(mut spare) = SPARE.try_lock()
            && (spare.len()..=LARGEST_KEPT).contains(&self.block.len())
        {
            *spare = std::mem::take(&mut self.block);
        }
    }
}

impl Deref for Scratch {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.block[..self.length]
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.block[..self.length]
    }
}
