//! Replies as Python's values.

use hectad_bridge::Reply;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::Value;

use crate::Table;

/// Fields, tables, and cleaned records.
pub type NativeReply = (Py<PyAny>, Vec<(&'static str, Table)>, Option<Vec<u8>>);

pub fn convert_reply(py: Python, reply: Reply) -> PyResult<NativeReply> {
    let tables = (reply.tables.into_iter()).map(|(name, table)| (name, Table(table)));
    let fields = convert_json(py, &Value::Object(reply.fields))?;
    Ok((fields, tables.collect(), reply.records))
}

fn convert_json(py: Python, json: &Value) -> PyResult<Py<PyAny>> {
    match json {
        Value::Null => Ok(py.None()),
        Value::Bool(flag) => flag.into_py_any(py),
        Value::String(text) => text.into_py_any(py),
        Value::Number(number) => match number.as_i128() {
            Some(integer) => integer.into_py_any(py),
            None => number.as_f64().into_py_any(py),
        },
        Value::Array(items) => {
            let items: PyResult<Vec<_>> = items.iter().map(|json| convert_json(py, json)).collect();
            items?.into_py_any(py)
        }
        Value::Object(fields) => {
            let dict = PyDict::new(py);
            for (name, json) in fields {
                dict.set_item(name, convert_json(py, json)?)?;
            }
            dict.into_py_any(py)
        }
    }
}
