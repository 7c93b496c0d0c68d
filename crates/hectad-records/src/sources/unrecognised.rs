//! The error for a table that is neither records nor visits.

use hectad_data::{Message, message};

use super::InputTable;
use super::matrix::find_max_outcome;
use crate::date::{DateParser, ParsedDate};
use crate::error::format_truncated_list;
use crate::format::Format;
use crate::grid::parse_grid_reference;
use crate::grid_assigner::LOCATION_ROLES;
use crate::taxon::has_latin_suffix;
use crate::{Error, Result, Role};

/// Rejects records that lack a species or a date. The message lists every missing role, says what
/// the table resembles, and suggests options from the columns' values.
pub(crate) fn check_recognised(InputTable { table, roles }: &InputTable) -> Result<()> {
    let has_date = roles.has(Role::Date) || roles.has(Role::Year) && roles.has_date_column();
    if !matches!(roles.format, Format::Records | Format::Portal)
        || roles.has(Role::Species) && has_date
    {
        return Ok(());
    }
    let sample = table.sample();
    let list_unassigned_columns =
        || (0..roles.header.len()).filter(|&column| !roles.has_role_for_column(column));
    let find_by_values = |is_typical: &dyn Fn(&str) -> bool| {
        let is_match = |&column: &usize| {
            2 * sample
                .rows()
                .take(100)
                .filter(|row| is_typical(row.get(column)))
                .count()
                > sample.len().min(100)
        };
        list_unassigned_columns()
            .find(is_match)
            .map(|column| roles.header[column].as_str())
    };
    let (mut missing_items, mut suggestions) = (Vec::new(), Vec::new());
    let mut suggest = |description: &str, role: Role, name: Option<&str>| {
        missing_items.push(description.to_owned());
        suggestions.push(Message::option_with_value(
            "column",
            format!("{role}={}", name.unwrap_or("NAME")),
        ));
    };
    if !roles.has(Role::Species) {
        let is_binomial = |cell: &str| cell.split(' ').nth(1).is_some_and(has_latin_suffix);
        suggest("the species", Role::Species, find_by_values(&is_binomial));
    }
    if !has_date {
        let is_date = |cell: &str| {
            cell.len() > 5
                && matches!(
                    DateParser::new(None).parse(cell),
                    ParsedDate::Day(..) | ParsedDate::Ambiguous
                )
        };
        suggest("the date", Role::Date, find_by_values(&is_date));
    }
    if !roles.has(Role::Site) && !LOCATION_ROLES.iter().any(|&role| roles.has(role)) {
        let gridref =
            find_by_values(&|cell| cell.len() > 4 && parse_grid_reference(cell).is_some());
        suggest(
            "the site or position",
            gridref.map_or(Role::Site, |_| Role::Gridref),
            gridref,
        );
    }
    let outcome_names = Vec::from_iter(
        list_unassigned_columns()
            .filter(|&column| find_max_outcome(sample, &[column]).is_some())
            .map(|column| &roles.header[column]),
    );
    let similar_format_hint = match &outcome_names[..] {
        [name] => message!(
            " If it is a table of visits, try {}.",
            Message::option_with_value("column", format!("detected={name}"))
        ),
        [_, ..] => message!(
            " It looks like a detection matrix ({}): if those columns are visits, call them y.1, y.2 and so on; if they are species, name one with {}.",
            format_truncated_list(outcome_names, 5),
            Message::option_with_value("column", "detected=NAME")
        ),
        [] if has_date => " If it lists visits, give it together with their records.".into(),
        [] => Message::default(),
    };
    Err(Error::in_file(
        &roles.file,
        message!(
            "no column gives {}. If its rows are records, try {}.{} The columns are {}",
            missing_items.join(", or "),
            Message::join(suggestions, " "),
            similar_format_hint,
            format_truncated_list(&roles.header, 20)
        ),
    ))
}
