//! Each species' weight: from a table, from the chosen species, and 0 for a sensitive one.

use hectad_tables::{Batch, ColumnReadMode, TableSource};

use super::candidates::Candidates;
use super::request::PlanRequest;
use crate::analysis::select_sensitive_names;
use crate::site_files::{NameIndex, format_some_names, get_name_column, get_number_column};
use crate::{Error, Message, Result, message};

const DECLINE_COLUMNS: [&str; 3] = ["p_decline_30", "p_decline_50", "p_decline_80"];
const THRESHOLD_COLUMN: &str = "threshold_a2";
const THRESHOLD_NAMES: [&str; 3] = ["VU", "EN", "CR"];

/// A weight for each of the candidates' species.
pub fn resolve_weights(
    request: &PlanRequest,
    candidates: &Candidates,
    notes: &mut Vec<Message>,
) -> Result<Vec<f64>> {
    let (settings, species) = (request.settings, &candidates.species);
    let mut weights = match &request.weights {
        Some(source) => read_species_weights(source, species, notes)?,
        None => vec![1.0; species.all().len()],
    };
    let all_names = [species.all(), &candidates.unmapped_species].concat();
    let hidden_names = select_sensitive_names(
        &all_names,
        &settings.sensitive,
        settings.sensitive_list.as_deref(),
    )?;
    let mut is_hidden = vec![false; weights.len()];
    hidden_names
        .iter()
        .filter_map(|name| species.find(name))
        .for_each(|index| is_hidden[index] = true);
    let mut is_chosen = vec![settings.species.is_empty(); weights.len()];
    for name in &settings.species {
        let index = species.find(name).filter(|&index| !is_hidden[index]).ok_or_else(|| {
            let problem = match all_names.iter().collect::<NameIndex>().find(name) {
                Some(_) => "which is sensitive or has no site probabilities, so no plan can be made for it".into(),
                None => format!("which is not among the species: {}", format_some_names(species.all())),
            };
            Error::Input(message!("{} names `{name}`, {problem}", Message::option("species")))
        })?;
        is_chosen[index] = true;
    }
    for (index, weight) in weights.iter_mut().enumerate() {
        *weight *= f64::from(is_chosen[index] && !is_hidden[index]);
    }
    Ok(weights)
}

/// 1 plus the number of the IUCN's thresholds of decline that a species passes: the expected number,
/// or the number that its estimate passes if that is greater.
fn compute_assessment_weight(
    batch: &Batch,
    row: usize,
    decline_columns: &[&str],
    threshold_column: Option<&str>,
) -> f64 {
    let probabilities = decline_columns
        .iter()
        .map(|name| get_number_column(batch, name)[row]);
    let expected_count: f64 = probabilities
        .filter(|probability| !probability.is_nan())
        .sum();
    let threshold = threshold_column
        .and_then(|name| get_name_column(batch, name).get(row))
        .unwrap_or_default();
    let passed_count = THRESHOLD_NAMES
        .iter()
        .position(|name| name.eq_ignore_ascii_case(threshold));
    1.0 + expected_count.max(passed_count.map_or(0.0, |index| index as f64 + 1.0))
}

/// 1 unless the table gives another.
fn read_species_weights(
    source: &TableSource,
    species: &NameIndex,
    notes: &mut Vec<Message>,
) -> Result<Vec<f64>> {
    let remedy = "Give the columns species and weight, or the assessment.csv of an analysis";
    let name = source.require(&["species"], remedy)?;
    let decline_columns = Vec::from_iter(
        DECLINE_COLUMNS
            .iter()
            .filter_map(|name| source.find(&[name])),
    );
    let threshold_column = source.find(&[THRESHOLD_COLUMN]);
    let assessment_column = decline_columns
        .first()
        .copied()
        .or(threshold_column)
        .filter(|_| source.find(&["weight"]).is_none());
    let mut columns = vec![(name, ColumnReadMode::Names)];
    let value_column = match assessment_column {
        Some(column) => {
            columns.extend(
                decline_columns
                    .iter()
                    .map(|&name| (name, ColumnReadMode::Numbers)),
            );
            columns.extend(threshold_column.map(|name| (name, ColumnReadMode::Names)));
            column
        }
        None => {
            let column = source.require(&["weight"], remedy)?;
            columns.push((column, ColumnReadMode::Numbers));
            column
        }
    };
    let mut weights = vec![None; species.all().len()];
    let mut unknown_names = Vec::new();
    let cell_error = source.make_cell_error_builder();
    source.for_each_batch(&columns, |batch: Batch| {
        for row in 0..batch.table.rows() {
            let reject =
                |problem: &str| Err(cell_error(batch.row_numbers[row], value_column, &problem));
            let value = match assessment_column {
                Some(_) => {
                    compute_assessment_weight(&batch, row, &decline_columns, threshold_column)
                }
                None => get_number_column(&batch, value_column)[row],
            };
            let species_name = get_name_column(&batch, name).get(row).unwrap_or_default();
            match species.find(species_name) {
                _ if !super::constraints::is_valid_amount(value) => {
                    return reject("the weight is missing or negative. Give a number of 0 or more");
                }
                None => unknown_names.push(species_name.to_owned()),
                Some(index)
                    if weights[index]
                        .replace(value)
                        .is_some_and(|previous_weight| previous_weight != value) =>
                {
                    return reject("an earlier row gives this species another weight. Give it one");
                }
                Some(_) => {}
            }
        }
        Ok(())
    })?;
    if weights.iter().all(Option::is_none) {
        let problem = format!(
            "it names none of the species, which are {}",
            format_some_names(species.all())
        );
        return Err(source.error(problem).into());
    }
    // An assessment also lists the species that are unfitted or sensitive.
    if !unknown_names.is_empty() && assessment_column.is_none() {
        let names = format_some_names(&unknown_names);
        notes.push(message!(
            "Weights for species that the sites do not have were not used: {names}."
        ));
    }
    Ok(weights
        .into_iter()
        .map(|weight| weight.unwrap_or(1.0))
        .collect())
}
