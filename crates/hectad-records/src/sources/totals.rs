//! Tables that give each site's detections out of a number of surveys, in no known order.

use hectad_data::Table;

use crate::column_roles::ColumnRoles;
use crate::format::Format;
use crate::input::{CellBlock, SourceTable, parse_number};
use crate::names::{hash_text, splitmix64};
use crate::role::normalise_header;
use crate::{Result, Role, limits};

const SURVEY_COUNT_HEADERS: &str = "j trials ntrials surveys nsurveys numsurveys visits nvisits numvisits occasions noccasions replicates k n";

/// Recognises a table of totals by a column of survey counts that bounds the outcome.
pub(super) fn detect_totals(roles: &mut ColumnRoles, sample: &CellBlock) {
    let Some(outcome_column) = roles
        .get(Role::Detected)
        .filter(|_| roles.format == Format::Visits && !roles.has(Role::Visit))
    else {
        return;
    };
    let find_header = |key| {
        Some((
            key,
            roles
                .header
                .iter()
                .position(|name| normalise_header(name) == key)?,
        ))
    };
    let Some((key, count_column)) = SURVEY_COUNT_HEADERS.split(' ').find_map(find_header) else {
        return;
    };
    let parse_pair = |row: crate::Row| {
        Some((
            parse_number(row.get(outcome_column))?,
            parse_number(row.get(count_column))?,
        ))
    };
    let list_count_pairs = || sample.rows().filter_map(parse_pair);
    let excess_count = list_count_pairs()
        .filter(|(detections, surveys)| detections > surveys)
        .count();
    // Beside a date, each row may be one visit, and `n` the number of animals or observers.
    let is_unambiguous = !roles.has_date_column()
        || key == "j"
        || key.len() > 1 && list_count_pairs().any(|(detections, _)| detections > 1.0);
    if is_unambiguous
        && 10 * excess_count <= sample.len()
        && count_column != outcome_column
        && roles.get(Role::Count) != Some(outcome_column)
    {
        roles.format = Format::DetectionTotals;
        roles.wide_format_columns = vec![count_column];
    }
}

/// One row for each survey, with the detections in a pseudo-random order that the site determines.
pub(super) fn expand_totals(
    totals: &SourceTable,
    roles: &ColumnRoles,
) -> Result<(Table, Vec<u32>)> {
    let names = [
        roles.get_column_name(Role::Detected).unwrap_or(""),
        &roles.header[roles.wide_format_columns[0]],
    ];
    let get_text = |name: &str, row| {
        totals
            .table
            .get(name)
            .and_then(|column| column.text(row))
            .unwrap_or_default()
    };
    let (mut source_rows, mut visits, mut outcomes) = (Vec::new(), Vec::new(), Vec::new());
    for row in 0..totals.table.rows() {
        let is_count = |count: &f64| count.is_nan() || *count >= 0.0 && count.fract() == 0.0;
        let (detections, surveys) =
            match names.map(|name| parse_number(&get_text(name, row)).filter(is_count)) {
                [Some(detections), Some(surveys)]
                    if detections.is_nan() || detections == 0.0 && surveys.is_nan() =>
                {
                    (0, 0)
                }
                [Some(detections), Some(surveys)] if detections <= surveys => {
                    (detections as usize, surveys as usize)
                }
                _ => {
                    return Err(totals.make_cell_error(
                        row,
                        names[0],
                        format!(
                            "the detections must be a whole number, and at most `{}`",
                            names[1]
                        ),
                    ));
                }
            };
        if outcomes.len().saturating_add(surveys) > limits::MAX_EXPANDED_CELLS {
            return Err(totals.make_cell_error(
                row,
                names[1],
                format!(
                    "the surveys number more than {}, the limit",
                    limits::MAX_EXPANDED_CELLS
                ),
            ));
        }
        // A site with no survey keeps one row, which supplies its covariates.
        let mut history = vec![if surveys == 0 { f64::NAN } else { 0.0 }; surveys.max(1)];
        history[..detections].fill(1.0);
        let keys = [
            Role::Site,
            Role::Gridref,
            Role::Latitude,
            Role::X,
            Role::Season,
            Role::Date,
        ];
        let key_texts = keys
            .iter()
            .filter_map(|&role| Some(get_text(roles.get_column_name(role)?, row)));
        let mut random_bits = hash_text(&key_texts.collect::<String>().to_lowercase());
        for last_index in (1..history.len()).rev() {
            random_bits = splitmix64(random_bits);
            history.swap(last_index, (random_bits % (last_index as u64 + 1)) as usize);
        }
        source_rows.extend(std::iter::repeat_n(row as u32, history.len()));
        visits.extend((1..=history.len()).map(|visit| visit as f64));
        outcomes.extend(history);
    }
    let mut long_table = totals.table.clone();
    names.iter().for_each(|name| long_table.remove(name));
    Ok((
        long_table
            .take(&source_rows)
            .with("visit", visits)
            .with("detected", outcomes),
        source_rows,
    ))
}
