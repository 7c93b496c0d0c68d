//! Merges the shards of whichever command was run last in a directory.

use std::path::Path;

use crate::checkpoint::RunKind;
use crate::{Result, Results, ValidationReport, merge, merge_validation};

/// The results that [`merge_shards`] wrote.
#[derive(Debug)]
pub enum MergedRun {
    /// Those of `analyse`.
    Analysis(Box<Results>),
    /// Those of `validate`.
    Validation(Box<ValidationReport>),
}

/// Calls [`merge`] or [`merge_validation`], for the run that was started last in `output_directory`.
pub fn merge_shards(output_directory: &Path) -> Result<MergedRun> {
    Ok(match RunKind::find_latest(output_directory) {
        RunKind::Analysis => MergedRun::Analysis(merge(output_directory)?.into()),
        RunKind::Validation => MergedRun::Validation(merge_validation(output_directory)?.into()),
    })
}
