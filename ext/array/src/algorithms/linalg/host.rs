//! Brings matrices to the host, and factors them there in doubles, on a thread that an interrupt may abandon.

use std::sync::Arc;

use opencl_rb_compiler::shape;
use opencl_rb_compiler::types::Type;
use opencl_rb_core::runtime::job;
use opencl_rb_core::{Error, Result};
use opencl_rb_linalg::Problem;

use super::stack::Stack;
use crate::array::Array;
use crate::runtime::Session;

/// A generous bound on faer's own memory, as a multiple of a matrix with its results.
const WORKSPACE: usize = 6;

fn parts(ty: Type) -> usize {
    ty.size() / ty.part().size()
}

fn room_for(doubles: usize) -> Result<Vec<f64>> {
    let (mut room, gigabytes) = (Vec::new(), doubles as f64 * 8e-9);
    let shortage = |_| Error::Shortage(format!("the host has no {gigabytes:.1} GB in which to factor these matrices"));
    room.try_reserve_exact(doubles).map_err(shortage).map(|()| room)
}

impl Session<'_> {
    pub(super) fn factor_on_host(&self, stack: &Stack) -> Result<Vec<Array>> {
        let (ty, count, shapes) = (stack.matrices.ty, stack.count(), stack.results());
        let mut lengths = Vec::new();
        for (ty, shape) in &shapes {
            crate::layout::check_shape(shape)?;
            self.context()?.account.require_allowed(shape::count(shape).saturating_mul(ty.size()))?;
            lengths.push(shape::count(shape) * parts(*ty));
        }
        // faer would abort if it ran out.
        room_for(
            (lengths.iter().sum::<usize>() / count + stack.rows * stack.columns * parts(ty)).saturating_mul(WORKSPACE),
        )?;
        let mut results = lengths.into_iter().map(room_for).collect::<Result<Vec<_>>>()?;
        let matrices = self.doubles_of(&stack.matrices)?;
        let right = stack.right.as_ref().map_or(Ok(Vec::new()), |right| self.doubles_of(right))?;
        let epsilon = if ty.part() == Type::Float { f32::EPSILON.into() } else { f64::EPSILON };
        let (task, rows, waiter) = (stack.task, stack.rows, Arc::new(()));
        let waiting = Arc::downgrade(&waiter);
        let outcome = job::run(self.host, move || {
            let mut numbers = (0..count).take_while(|_| waiting.strong_count() > 0);
            let outcome = numbers.try_for_each(|number| {
                let [matrix, right] =
                    [&matrices, &right].map(|all| &all[number * (all.len() / count)..][..all.len() / count]);
                let problem = Problem { task, is_complex: ty.is_complex(), epsilon, rows, matrix, right };
                opencl_rb_linalg::factor(&problem, &mut results).map_err(|failure| (failure, number))
            });
            Ok(outcome.map(|()| results))
        })?;
        let results = outcome.map_err(|(failure, number)| stack.error(failure, number))?;
        let array = |((ty, shape), all): ((Type, _), Vec<f64>)| {
            self.tabulate(ty, shape, |at| [all[at * parts(ty)], all[(at + 1) * parts(ty) - 1]])
        };
        shapes.into_iter().zip(results).map(array).collect()
    }

    fn doubles_of(&self, array: &Array) -> Result<Vec<f64>> {
        let (mut all, part) = (room_for(array.size().saturating_mul(parts(array.ty)))?, array.ty.part());
        self.download(array, |bytes| {
            match part {
                Type::Float => all.extend(bytes.as_chunks().0.iter().map(|it| f64::from(f32::from_le_bytes(*it)))),
                _ => all.extend(bytes.as_chunks().0.iter().map(|it| f64::from_le_bytes(*it))),
            }
            Ok(())
        })?;
        Ok(all)
    }
}
