//! Checks of the roles guessed from a header against the values that were read.

use hectad_data::format::format_count_with_noun;
use hectad_data::{Message, message};

use crate::dataset_builder::DatasetBuilder;
use crate::error::{format_truncated_list, quote_value};
use crate::format::Format;
use crate::names::parse_bool;
use crate::row_audit::DropReason;
use crate::visit_data::VisitData;
use crate::{Error, InputSummary, ReadOptions, Result, Role};

/// Minimum row count at which a site column's values say anything about its role.
const MIN_ROW_COUNT: usize = 20;

/// Rejects a guessed site column that holds outcomes, or the ids of single records.
pub(crate) fn check_site_column(
    builder: &DatasetBuilder<VisitData>,
    inputs: &[InputSummary],
    options: &ReadOptions,
) -> Result<()> {
    let input = &inputs[0];
    let is_explicit = options.column.iter().any(|(role, _)| *role == Role::Site);
    let column = input
        .columns
        .iter()
        .find(|column| column.role == Role::Site.to_string());
    let (site_ids, row_count) = (&builder.sites.ids, builder.audit.rows_used as usize);
    let Some(column) = column.filter(|_| !is_explicit && row_count >= MIN_ROW_COUNT) else {
        return Ok(());
    };
    let is_nearly_unique = input.format == Format::Records.name()
        && builder.species.len() > 1
        && 20 * site_ids.len() >= 19 * row_count;
    let problem = match &site_ids[..] {
        [first_value, second_value]
            if parse_bool(first_value)
                .zip(parse_bool(second_value))
                .is_some_and(|(a, b)| a != b) =>
        {
            format!(
                "holds only {}, as outcomes do",
                format_truncated_list(site_ids.iter(), 2)
            )
        }
        _ if is_nearly_unique => format!(
            "has {} in {}, as record ids do",
            format_count_with_noun(site_ids.len(), "value"),
            format_count_with_noun(row_count, "row")
        ),
        _ => return Ok(()),
    };
    let name = quote_value(&column.column);
    Err(Error::in_file(
        &input.file,
        message!(
            "the column {name} was taken for the site, but it {problem}; name the site column with \
         {} (this one, if it is right), or use coordinates with {}",
            Message::option_with_value("column", "site=NAME"),
            Message::option_with_value("grid", "1km")
        ),
    ))
}

/// Notes on rows outside the area of `--crs`, and on named sites without a position.
pub(crate) fn format_position_notes(
    builder: &DatasetBuilder<VisitData>,
    options: &ReadOptions,
) -> Vec<Message> {
    let mut notes = Vec::new();
    let mut dropped_rows = builder.audit.dropped.iter();
    if let Some(dropped_rows) =
        dropped_rows.find(|dropped_rows| dropped_rows.reason == DropReason::OutsideCrsArea.label())
        && let Some(crs) = options.crs
    {
        notes.push(message!(
            "Dropped {} outside the area of {crs}. Look for degrees, kilometres or swapped axes \
             among the coordinates, or give the right {}.",
            format_count_with_noun(dropped_rows.rows, "row"),
            Message::option("crs")
        ));
    }
    let sites = builder.sites.ids.iter().zip(&builder.positions.squares);
    let unlocated_sites = Vec::from_iter(
        sites
            .filter(|(_, square)| square.is_none())
            .map(|(id, _)| id),
    );
    if !unlocated_sites.is_empty() {
        let (site_count_text, ids) = (
            format_count_with_noun(unlocated_sites.len(), "site"),
            format_truncated_list(&unlocated_sites, 3),
        );
        notes.push(message!(
            "Maps leave out {site_count_text} with no usable position ({ids})."
        ));
    }
    notes
}
