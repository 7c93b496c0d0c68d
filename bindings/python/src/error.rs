//! The bridge's errors as Python exceptions.

use hectad_bridge::{Error, Interface, Message};
use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

pub(crate) fn to_python_error(error: Error) -> PyErr {
    let message = Message::from_display(&error).render(Interface::Python);
    match error {
        Error::Input(_) => PyValueError::new_err(message),
        Error::Write { .. } => PyOSError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}
