//! R's values as settings and columns. `R/bridge.R` has made their text UTF-8.

use hectad_bridge::{self as bridge, Column};
use savvy::{IntegerSexp, ListSexp, NotAvailableValue, Result, Sexp, StringSexp, TypedSexp};
use serde_json::{Map, Value, json};

pub fn convert_object(list: &ListSexp) -> Result<Map<String, Value>> {
    (list.iter())
        .map(|(name, item)| Ok((name.to_owned(), convert_value(item)?)))
        .collect()
}

/// A vector of one is a single value, and a integer is an integer.
fn convert_value(object: Sexp) -> Result<Value> {
    let convert_number = |&number: &f64| match number as i64 {
        integer if integer as f64 == number => json!(integer),
        _ => json!(number),
    };
    let mut values: Vec<Value> = match object.into_typed() {
        TypedSexp::Null(_) => return Ok(Value::Null),
        TypedSexp::List(list) => return convert_object(&list).map(Value::Object),
        TypedSexp::Real(values) => values.iter().map(convert_number).collect(),
        TypedSexp::Integer(values) => values.iter().map(|value| json!(value)).collect(),
        TypedSexp::Logical(values) => values.iter().map(Value::from).collect(),
        TypedSexp::String(values) => values.iter().map(Value::from).collect(),
        _ => return Err(savvy::Error::new("an option must be a vector or a list")),
    };
    Ok(match values.len() {
        1 => values.remove(0),
        _ => values.into(),
    })
}

/// Each column is numbers, or a list of codes from 1, their levels, and whether those are in order.
pub fn convert_columns(frame: Sexp) -> Result<Vec<(String, Column)>> {
    let convert_integer = |value: &i32| match value.is_na() {
        true => f64::NAN,
        false => f64::from(*value),
    };
    // R's NA is a NaN with a payload, which must not reach a checksum of the data.
    let convert_real = |&value: &f64| if value.is_nan() { f64::NAN } else { value };
    let convert_column = |(name, values): (&str, Sexp)| {
        let column = match values.into_typed() {
            TypedSexp::Real(values) => Vec::from_iter(values.iter().map(convert_real)).into(),
            TypedSexp::Integer(values) => Vec::from_iter(values.iter().map(convert_integer)).into(),
            TypedSexp::List(parts) => convert_factor(&parts)?,
            _ => return Err(savvy::Error::new(format!("cannot use column `{name}`"))),
        };
        Ok((name.to_owned(), column))
    };
    ListSexp::try_from(frame)?
        .iter()
        .map(convert_column)
        .collect()
}

fn convert_factor(parts: &ListSexp) -> Result<Column> {
    let get_part = |name| parts.get(name).ok_or(savvy::Error::NotScalar);
    let codes = IntegerSexp::try_from(get_part("codes")?)?;
    let levels = StringSexp::try_from(get_part("levels")?)?;
    let levels = levels.iter().map(String::from).collect();
    let codes = codes.iter().map(|code| code.saturating_sub(1));
    Ok(bridge::build_factor(levels, codes, get_part("ordered")?.try_into()?).into())
}
