//! Tables, factors and detection trials, with the errors, cancellation and elementary functions that computations share.

pub mod base64_bytes;
mod cancel;
pub mod earth;
mod error;
pub mod format;
pub mod math;
mod message;
mod table;
mod trials;

pub use cancel::{Cancel, cancellable};
pub use error::{Error, Result};
pub use message::{Interface, Message};
pub use table::{Column, Factor, Table};
pub use trials::{SeasonCovariates, Sites, Source, Trials};
