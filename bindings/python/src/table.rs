//! Whole columns, through the buffer protocol.

use hectad_bridge::{self as bridge, Column, ColumnType, Factor};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

/// A name, then numbers, or codes with their levels and whether the user ordered those.
type InputColumn<'py> = (String, Bound<'py, PyAny>, Option<Vec<String>>, bool);
/// A name, a operation, then numbers, or codes with their levels.
type OutputColumn<'py> = (
    String,
    &'static str,
    Bound<'py, PyByteArray>,
    Option<Vec<String>>,
);

#[pyclass(frozen, module = "hectad._native")]
pub struct Table(pub bridge::Table);

#[pymethods]
impl Table {
    #[new]
    fn new(py: Python, columns: Vec<InputColumn>) -> PyResult<Self> {
        let convert_column = |(name, values, levels, is_ordered): InputColumn| {
            let column = match levels {
                None => match PyBuffer::<f64>::get(&values) {
                    Ok(reals) => reals.to_vec(py)?.into(),
                    Err(_) => convert_integers(py, &PyBuffer::get(&values)?)?,
                },
                Some(levels) => {
                    let codes = PyBuffer::<i32>::get(&values)?.to_vec(py)?;
                    bridge::build_factor(levels, codes.into_iter(), is_ordered).into()
                }
            };
            Ok((name, column))
        };
        let columns = columns
            .into_iter()
            .map(convert_column)
            .collect::<PyResult<_>>()?;
        bridge::build_table(columns)
            .map(Self)
            .map_err(crate::error::to_python_error)
    }

    fn columns<'py>(&self, py: Python<'py>) -> PyResult<Vec<OutputColumn<'py>>> {
        let export_column = |(name, column): (&str, &Column)| {
            let (values, levels) = match column {
                Column::Numbers(values) => (to_bytearray(py, values, f64::to_ne_bytes)?, None),
                Column::Factor(text) => (
                    to_bytearray(py, &text.codes, u32::to_ne_bytes)?,
                    Some(text.levels.to_vec()),
                ),
            };
            Ok((
                name.into(),
                ColumnType::infer(name, column).name(),
                values,
                levels,
            ))
        };
        self.0.columns().map(export_column).collect()
    }
}

/// Numbers, unless they are ids that would lose digits as floats.
fn convert_integers(py: Python, buffer: &PyBuffer<i64>) -> PyResult<Column> {
    let values = buffer.to_vec(py)?;
    let bits = (values.iter()).fold(0, |bits, value| bits | value.unsigned_abs());
    // Before AVX-512, only 32-bit integers become floats several at a time.
    if bits < 1 << 31 {
        return Ok(Vec::from_iter(values.into_iter().map(|value| f64::from(value as i32))).into());
    }
    if bits < 1 << 53 {
        return Ok(Vec::from_iter(values.into_iter().map(|value| value as f64)).into());
    }
    let ids = Vec::from_iter(values.iter().map(i64::to_string));
    Ok(Factor::from_values(ids.iter().map(|id| Some(id.as_str()))).into())
}

fn to_bytearray<'py, T: Copy, const SIZE: usize>(
    py: Python<'py>,
    values: &[T],
    encode: impl Fn(T) -> [u8; SIZE],
) -> PyResult<Bound<'py, PyByteArray>> {
    PyByteArray::new_with(py, SIZE * values.len(), |bytes| {
        for (value_bytes, &value) in bytes.as_chunks_mut().0.iter_mut().zip(values) {
            *value_bytes = encode(value);
        }
        Ok(())
    })
}
