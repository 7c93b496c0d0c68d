//! The layer that the R and Python packages share: a [`Request`] in, a [`Reply`] out.
//!
//! Calls share no state. Cleaned records are passed as bytes and fits as text, so each language's results
//! are plain values that it can serialise natively.

mod collector;
mod columns;
mod commands;
mod input;
mod job;
mod message;
mod planning;
mod results;
mod runner;
mod serialisation;
mod settings;
mod species;

pub use collector::ResultCollector;
pub use columns::{ColumnType, build_factor, build_table};
pub use commands::call;
pub use hectad::{Column, Error, Factor, Interface, Message, Monitor, Result, Table, VERSION, cli};
pub use job::Job;
pub use message::{Reply, Request};
pub use runner::{Progress, supervise};

/// glibc's allocator hands large columns back at once, and faulting their pages in again for
/// the next call takes a third as long as a fit.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
