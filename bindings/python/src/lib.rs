//! `hectad._native`: the bridge for Python. `python/hectad/_native.pyi` gives the signatures.

mod cluster;
mod error;
mod reply;
mod table;

use std::collections::BTreeMap;
use std::ffi::OsString;

use hectad_bridge::{self as bridge, Error, Interface, Monitor, Request};
use pyo3::prelude::*;

use error::to_python_error;
use reply::NativeReply;
use table::Table;

/// Runs `operation` without the interpreter's lock. A signal's exception or one from `progress` stops it.
fn run_supervised<T: Send + 'static>(
    py: Python,
    threads: Option<usize>,
    progress: Option<Py<PyAny>>,
    operation: impl FnOnce(Monitor) -> bridge::Result<T> + Send + 'static,
) -> PyResult<T> {
    let poll = |(completed_count, total_count)| {
        Python::attach(|py| {
            if let Some(progress) = progress.as_ref().filter(|_| total_count > 0) {
                progress.call1(py, (completed_count, total_count))?;
            }
            py.check_signals()
        })
    };
    py.detach(|| bridge::supervise(threads, operation, poll))?
        .map_err(to_python_error)
}

/// Settings as JSON, tables, and cleaned records.
type Arguments<'py> = (
    String,
    BTreeMap<String, Bound<'py, Table>>,
    Option<Bound<'py, pyo3::types::PyBytes>>,
);

/// The request, and its number of threads.
fn request((settings, tables, records): Arguments) -> PyResult<(Request, Option<usize>)> {
    let settings = serde_json::from_str(&settings)
        .map_err(|e| to_python_error(Error::Input(e.to_string().into())))?;
    let tables = (tables.into_iter()).map(|(name, table)| (name, table.get().0.clone()));
    let records = records.map(|bytes| bytes.as_bytes().to_vec());
    let mut request = Request::new(Interface::Python, settings, tables.collect(), records);
    let threads = request.threads().map_err(to_python_error)?;
    Ok((request, threads))
}

#[pyfunction]
fn call(
    py: Python,
    command: String,
    arguments: Arguments,
    progress: Option<Py<PyAny>>,
) -> PyResult<NativeReply> {
    let (request, threads) = request(arguments)?;
    let run_command = move |monitor: Monitor| bridge::call(&command, request, monitor);
    reply::convert_reply(py, run_supervised(py, threads, progress, run_command)?)
}

#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| bridge::cli::run(arguments))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("VERSION", bridge::VERSION)?;
    module.add_class::<Table>()?;
    module.add_class::<cluster::ResultCollector>()?;
    module.add_class::<cluster::Job>()?;
    module.add_function(wrap_pyfunction!(call, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
