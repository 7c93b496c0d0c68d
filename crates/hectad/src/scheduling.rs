//! Distributes the species of an analysis or a validation over shards and threads.

use std::str::FromStr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use hectad_stats::Cancel;
use hectad_stats::format::format_count;
use rayon::prelude::*;

use crate::{Error, Monitor, Result, message};

/// One of several partitions of the species, written `I/N` with `I` from 1 to `N`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    number: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse_parts = |(number, shard_count): (&str, &str)| {
            let (number, shard_count) = (
                number.trim().parse().ok()?,
                shard_count.trim().parse().ok()?,
            );
            (1..=shard_count).contains(&number).then_some(Self {
                number,
                count: shard_count,
            })
        };
        (text.split_once('/').and_then(parse_parts)).ok_or_else(|| {
            Error::Input("a shard is written I/N, with I from 1 to N, as 3/20".into())
        })
    }
}

impl Shard {
    /// Every Nth of `indices`, from the Ith. Indices in order of cost give shards of similar cost.
    pub(crate) fn select_indices(self, indices: &[usize]) -> Vec<usize> {
        let remaining_indices = indices.iter().copied().skip(self.number - 1);
        remaining_indices.step_by(self.count).collect()
    }
}

/// The results in order. It is an error if any is missing; `get_name` names a species by its index.
pub fn require_all_results<T>(
    results: Vec<Option<T>>,
    get_name: impl Fn(usize) -> String,
) -> Result<Vec<T>> {
    match results.iter().position(Option::is_none) {
        None => Ok(results.into_iter().flatten().collect()),
        Some(first_missing) => Err(Error::Input(message!(
            "{} of the {} species have no result yet, such as {}; run the shards that did \
             not finish, with the same input and options as the others",
            format_count(results.iter().filter(|result| result.is_none()).count()),
            format_count(results.len()),
            get_name(first_missing)
        ))),
    }
}

/// The species that a process has yet to do.
pub struct WorkQueue<'a> {
    /// In the order in which they start.
    pub pending_indices: &'a [usize],
    /// Includes the species that are already done.
    pub total_count: usize,
    pub monitor: Monitor<'a>,
    /// The token that stops the fits.
    pub cancel: &'a Cancel,
}

impl WorkQueue<'_> {
    /// Passes the result of `compute` for each pending index to `store`, and stops at the first error.
    pub fn run<T>(
        &self,
        compute: impl Fn(usize) -> Result<T> + Sync,
        store: impl Fn(T) -> Result<()> + Sync,
    ) -> Result<()> {
        let resumed_count = self.total_count - self.pending_indices.len();
        let (next_position, completed_count) =
            (AtomicUsize::new(0), AtomicUsize::new(resumed_count));
        self.monitor.report(resumed_count, self.total_count);
        let process_index = |index| {
            self.monitor.check()?;
            let result = compute(index);
            // A result that was cut short would pass for a finished one on resuming.
            match self.cancel.is_requested() {
                true => Err(Error::Cancelled),
                false => store(result?),
            }
        };
        // With a task for each species, a thread that waited inside one fit would start another,
        // and memory would have no bound. One task for each thread sets that bound.
        let run_worker = |_| {
            while let Some(&index) =
                (self.pending_indices).get(next_position.fetch_add(1, Ordering::Relaxed))
            {
                process_index(index).inspect_err(|_| {
                    next_position.store(self.pending_indices.len(), Ordering::Relaxed)
                })?;
                self.monitor.report(
                    completed_count.fetch_add(1, Ordering::Relaxed) + 1,
                    self.total_count,
                );
            }
            Ok(())
        };
        (0..rayon::current_num_threads())
            .into_par_iter()
            .with_max_len(1)
            .try_for_each(run_worker)
    }

    /// As [`WorkQueue::run`], and returns the results in the order in which they finish.
    pub fn collect<T: Send>(&self, compute: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
        let results = Mutex::new(Vec::new());
        self.run(compute, |result| {
            results.lock().expect("pushing does not panic").push(result);
            Ok(())
        })?;
        Ok(results.into_inner().expect("pushing does not panic"))
    }
}
