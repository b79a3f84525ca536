//! Elements to and from the host, a piece at a time.

use std::sync::Arc;

use opencl_rb_compiler::shape::Shape;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::Result;
use opencl_rb_core::commands::order::Order;
use opencl_rb_core::commands::transfer;
use opencl_rb_core::driver::geometry::Window;
use opencl_rb_core::memory::Memory;
use opencl_rb_core::runtime::wait::unlocked;

use crate::array::Array;
use crate::runtime::{Session, TableKey};

/// A small array's pieces stay in the cache, and a large one's are copied by several threads. Each holds whole elements.
fn piece_of(bytes: usize) -> usize {
    (bytes / 16).clamp(1 << 20, 16 << 20).next_power_of_two()
}

impl Session<'_> {
    /// `fill` gives each piece its bytes, in order and without the host's lock.
    pub(crate) fn upload(
        &self,
        ty: Type,
        shape: Shape,
        mut fill: impl FnMut(&mut [u8]) -> Result<()> + Send,
    ) -> Result<Array> {
        let (queue, array) = (self.queue()?, self.empty(ty, shape)?);
        let (memory, bytes) = (self.peek(&array)?.get()?, array.size() * ty.size());
        let mut room = vec![0; bytes.min(piece_of(bytes))];
        for offset in (0..bytes).step_by(piece_of(bytes)) {
            let piece = &mut room[..piece_of(bytes).min(bytes - offset)];
            unlocked(self.host, || fill(piece))?;
            transfer::write(
                &Order::on(&queue, self.host),
                &memory,
                Window::Bytes { offset, length: piece.len() },
                piece,
            )?;
        }
        Ok(array)
    }

    /// `take` gets the row-major bytes, without the host's lock. Another thread's write meanwhile does not reach them.
    pub(crate) fn download(&self, array: &Array, mut take: impl FnMut(&[u8]) -> Result<()> + Send) -> Result<()> {
        let array = if array.layout.is_contiguous() { array.clone() } else { self.copy(array)? };
        self.eval(&[&array])?;
        let (queue, node, bytes) = (self.queue()?, array.node()?, array.size() * array.ty.size());
        let (mut room, mut done) = (vec![0; bytes.min(piece_of(bytes))], 0);
        while let Some(leaf) = node.leaf().filter(|_| done < bytes) {
            let piece = &mut room[..piece_of(bytes).min(bytes - done)];
            let window = Window::Bytes { offset: leaf.layout.offset * array.ty.size() + done, length: piece.len() };
            transfer::read(&Order::on(&queue, self.host), &leaf.memory, window, piece)?;
            if node.leaf().is_some_and(|now| now.is_same_place(&leaf)) {
                unlocked(self.host, || take(piece))?;
                done += piece.len();
            }
        }
        Ok(())
    }

    /// Reals or complex numbers, each from its row-major position: its real part, and its imaginary.
    pub(crate) fn tabulate(&self, ty: Type, shape: Shape, value: impl Fn(usize) -> [f64; 2] + Sync) -> Result<Array> {
        let mut next = 0;
        self.upload(ty, shape, |piece| {
            for element in piece.chunks_exact_mut(ty.size()) {
                for (bytes, part) in element.chunks_exact_mut(ty.part().size()).zip(value(next)) {
                    match ty.part() {
                        Type::Float => bytes.copy_from_slice(&(part as f32).to_le_bytes()),
                        _ => bytes.copy_from_slice(&part.to_le_bytes()),
                    }
                }
                next += 1;
            }
            Ok(())
        })
    }

    /// A vector that is made once, and kept while there is room.
    pub(crate) fn table(&self, key: TableKey, make: impl FnOnce() -> Result<Array>) -> Result<Arc<Memory>> {
        let known = self.runtime.tables.lock().get(&key).cloned();
        known.map_or_else(
            || {
                let memory = self.peek(&make()?)?.get()?;
                self.runtime.tables.lock().insert(key, memory.clone());
                Ok(memory)
            },
            Ok,
        )
    }
}
