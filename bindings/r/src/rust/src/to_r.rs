//! Replies as R's lists and vectors.
//!
//! Vectors are made from slices, since savvy's `try_from_iter` reads out of bounds when empty.

use hectad_bridge::{Column, ColumnType, Factor, Reply, Table};
use savvy::{
    NotAvailableValue, OwnedIntegerSexp, OwnedListSexp, OwnedRawSexp, OwnedRealSexp,
    OwnedStringSexp, Result, Sexp,
};
use serde_json::Value;

/// Each item is made only when the list is ready to protect it from the garbage collector.
fn build_list<'a, T>(
    items: impl IntoIterator<Item = (&'a str, T)>,
    convert: impl Fn(&str, T) -> Result<Sexp>,
) -> Result<OwnedListSexp> {
    let items = Vec::from_iter(items);
    let has_names = items.iter().any(|(name, _)| !name.is_empty());
    let mut list = OwnedListSexp::new(items.len(), has_names)?;
    for (index, (name, item)) in items.into_iter().enumerate() {
        list.set_value(index, convert(name, item)?)?;
        if has_names {
            list.set_name(index, name)?;
        }
    }
    Ok(list)
}

pub fn convert_reply(reply: &Reply) -> Result<Sexp> {
    let parts = ["fields", "tables", "records"].map(|name| (name, ()));
    let convert_part = |name: &str, ()| match (name, &reply.records) {
        ("fields", _) => convert_object(&reply.fields),
        ("tables", _) => {
            let tables = reply.tables.iter().map(|(name, element)| (*name, element));
            build_list(tables, |_, element| convert_table(element))?.into()
        }
        (_, Some(bytes)) => OwnedRawSexp::try_from_slice(bytes)?.into(),
        (_, None) => ().try_into(),
    };
    build_list(parts, convert_part)?.into()
}

fn convert_object(fields: &serde_json::Map<String, Value>) -> Result<Sexp> {
    let fields = fields.iter().map(|(name, item)| (name.as_str(), item));
    build_list(fields, |_, item| convert_value(item))?.into()
}

/// Null is NA, and a list of numbers or of text is a vector.
pub fn convert_value(json: &Value) -> Result<Sexp> {
    let to_number = |json: &Value| json.as_f64().unwrap_or(f64::na());
    let is_number = |json: &Value| json.is_number() || json.is_null();
    match json {
        Value::Null | Value::Number(_) => to_number(json).try_into(),
        Value::Bool(flag) => (*flag).try_into(),
        Value::String(text) => to_string_vector([text.as_str()]),
        Value::Object(fields) => convert_object(fields),
        Value::Array(items) if items.iter().all(Value::is_string) => {
            to_string_vector(items.iter().filter_map(Value::as_str))
        }
        Value::Array(items) if items.iter().all(is_number) => {
            OwnedRealSexp::try_from_slice(Vec::from_iter(items.iter().map(to_number)))?.into()
        }
        Value::Array(items) => build_list(items.iter().map(|json| ("", json)), |_, json| {
            convert_value(json)
        })?
        .into(),
    }
}

/// R's strings cannot hold a NUL.
fn to_string_vector<'a>(texts: impl IntoIterator<Item = &'a str>) -> Result<Sexp> {
    let texts = Vec::from_iter(texts.into_iter().map(|text| text.replace('\0', "\u{fffd}")));
    OwnedStringSexp::try_from_slice(texts)?.into()
}

/// Each column is a list of its `kind`, its `values` and the `levels` that those may index.
fn convert_table(table: &Table) -> Result<Sexp> {
    let convert_column = |name: &str, column: &Column| {
        let convert_part = |part_name: &str, ()| match (part_name, column) {
            ("kind", _) => ColumnType::infer(name, column).name().try_into(),
            ("values", Column::Numbers(values)) => {
                let nan_to_na = |&value: &f64| if value.is_nan() { f64::na() } else { value };
                OwnedRealSexp::try_from_slice(Vec::from_iter(values.iter().map(nan_to_na)))?.into()
            }
            ("values", Column::Factor(text)) => {
                let to_one_based = |&code: &u32| match code {
                    Factor::MISSING => i32::na(),
                    code => code as i32 + 1,
                };
                OwnedIntegerSexp::try_from_slice(Vec::from_iter(
                    text.codes.iter().map(to_one_based),
                ))?
                .into()
            }
            (_, Column::Factor(text)) => to_string_vector(text.levels.iter().map(String::as_str)),
            (_, Column::Numbers(_)) => ().try_into(),
        };
        build_list(
            ["kind", "values", "levels"].map(|name| (name, ())),
            convert_part,
        )?
        .into()
    };
    build_list(table.columns(), convert_column)?.into()
}
