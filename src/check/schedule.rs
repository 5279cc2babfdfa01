//! Spreads the files over threads, where that pays.

use std::collections::HashMap;
use std::io;
use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use crate::input::Input;

/// Less text than this is checked before threads would pay off. It must not exceed the size
/// from which `verifier::File::check` uses threads, as a short run sets up no pool.
const SHORT_RUN_BYTES: u64 = 128 << 10;

/// Workers get as much stack as a main thread, so that no file passes with one thread and fails with more.
const STACK_SIZE: usize = 8 << 20;

/// Runs `work` on every input, and hands the results to `take` in the order of the inputs.
pub fn in_order<T: Send>(
    inputs: &[Input],
    jobs: Option<NonZeroUsize>,
    work: impl Fn(&Input) -> T + Sync,
    take: impl FnMut(T) -> io::Result<()> + Send,
) -> anyhow::Result<()> {
    let jobs = jobs.map_or(0, NonZeroUsize::get);
    let size: Option<u64> = inputs.iter().map(|input| input.size).sum();
    if size.is_some_and(|size| size < SHORT_RUN_BYTES) {
        return Ok(inputs.iter().map(work).try_for_each(take)?);
    }
    if jobs == 1 {
        // The verifier shares a large file out over the global pool, which must then be this thread alone.
        ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
        return Ok(inputs.iter().map(work).try_for_each(take)?);
    }
    ThreadPoolBuilder::new().num_threads(jobs).stack_size(STACK_SIZE).build_global()?;
    // The worker that finishes an input also passes on every result that is next in order. Waking another thread for
    // that would cost as much as checking a small file.
    let queue = Mutex::new((HashMap::new(), 0, take));
    // The bridge hands the inputs out in order, so few results wait.
    inputs.iter().enumerate().par_bridge().try_for_each(|(index, input)| {
        let result = work(input);
        let (waiting, next, take) = &mut *queue.lock().unwrap_or_else(PoisonError::into_inner);
        waiting.insert(index, result);
        while let Some(result) = waiting.remove(next) {
            take(result)?;
            *next += 1;
        }
        Ok(())
    })
}
