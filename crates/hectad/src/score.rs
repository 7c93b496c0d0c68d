//! Uncertainty scores for a table of sites.

use hectad_stats::{entropy, rescale, scores};
use hectad_tables::{Batch, ColumnReadMode, DataType, SourceOptions, TableSource};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::site_files::{PerSiteTable, SiteSpeciesProbabilities, add_columns, find_site_id_type};
use crate::{Destination, Error, Message, Result, TableInput, TableWithWarnings, message};

/// How to score sites.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct ScoreSettings {
    /// The columns of probabilities, one for each species. With none, the table is a long one
    /// of site, species and probability, and the result has a row for each site.
    #[cfg_attr(feature = "cli", arg(long, value_delimiter = ',', value_name = "A,B"))]
    pub columns: Vec<String>,
    /// Map the scores linearly to the range 0.01 to 1, in place of bits.
    #[cfg_attr(feature = "cli", arg(long))]
    pub rescale: bool,
}

/// Adds a `score` column: each site's uncertainty in bits, summed over species.
///
/// ```
/// use hectad::{Destination, ScoreSettings, Table};
///
/// let sites = Table::new(2).with("frog", vec![0.5, 1.0]).with("newt", vec![0.5, 0.5]);
/// let settings = ScoreSettings { columns: vec!["frog".into(), "newt".into()], rescale: false };
/// let scored = hectad::score(&sites.into(), &settings, &Default::default(), Destination::Memory)?;
/// assert_eq!(scored.table.get("score").unwrap().numbers().unwrap(), [2.0, 1.0]);
/// # Ok::<(), hectad::Error>(())
/// ```
pub fn score(
    sites: &TableInput,
    settings: &ScoreSettings,
    options: &SourceOptions,
    destination: Destination,
) -> Result<TableWithWarnings> {
    destination.check([sites])?;
    let source = sites.open("sites", options)?;
    match settings.columns.is_empty() {
        true => score_long(
            &source,
            sites.open_sibling_squares(destination)?.as_ref(),
            settings,
            destination,
        ),
        false => score_wide(&source, settings, destination),
    }
}

fn score_wide(
    source: &TableSource,
    settings: &ScoreSettings,
    destination: Destination,
) -> Result<TableWithWarnings> {
    let (mut input_columns, mut seen_names) = (Vec::new(), foldhash::HashSet::default());
    for name in &settings.columns {
        let column = (
            source.require(&[name], message!("Correct {}", Message::option("columns")))?,
            ColumnReadMode::Numbers,
        );
        if !seen_names.insert(column.0) {
            return Err(Error::Input(message!(
                "{} names `{}` twice",
                Message::option("columns"),
                column.0
            )));
        }
        input_columns.push(column);
    }
    let cell_error = source.make_cell_error_builder();
    let score_batch = |batch: &Batch| -> Result<Vec<f64>> {
        let columns = batch.table.columns();
        let columns =
            Vec::from_iter(columns.filter_map(|(name, column)| Some((name, column.numbers()?))));
        Ok(scores(&columns).map_err(|cell| {
            cell_error(
                batch.row_numbers[cell.row],
                &cell.column,
                &cell.describe_problem(),
            )
        })?)
    };
    // Rescaling needs the lowest and the highest score before the first is written.
    let mut range = [f64::INFINITY, 0.0];
    if settings.rescale {
        source.for_each_batch(&input_columns, |batch| {
            let extend_range = |[min, max]: [f64; 2], score: f64| [min.min(score), max.max(score)];
            score_batch(&batch).map(|scores| range = scores.into_iter().fold(range, extend_range))
        })?;
    }
    add_columns(
        source,
        &input_columns,
        &[("score", DataType::Real)],
        destination,
        |batch| {
            let mut scores = score_batch(batch)?;
            if settings.rescale {
                scores.extend(range);
                rescale(&mut scores);
                scores.truncate(batch.table.rows());
            }
            Ok(vec![scores.into()])
        },
    )
}

fn score_long(
    source: &TableSource,
    geometry_source: Option<&TableSource>,
    settings: &ScoreSettings,
    destination: Destination,
) -> Result<TableWithWarnings> {
    let remedy = &message!(
        "Give the columns site, species and probability, or name one column of \
        probabilities for each species with {}",
        Message::option("columns")
    );
    let mut site_probabilities = SiteSpeciesProbabilities::read(source, false, remedy)?;
    let missing_rows_note = site_probabilities.describe_missing_rows();
    let prospects = site_probabilities.take_prospects(source, Vec::new())?;
    let sites: Vec<u32> = (0..prospects.n_sites() as u32).collect();
    // Summed in the order of an analysis' own scores, so that the digits agree.
    let score = |&site: &u32| {
        let site_probabilities = prospects.species_states(site as usize).iter();
        site_probabilities
            .map(|species_state| entropy(species_state.probability))
            .sum()
    };
    let mut scores: Vec<f64> = sites.par_iter().map(score).collect();
    if settings.rescale {
        rescale(&mut scores);
    }
    let columns = vec![("score", DataType::Real, scores.into())];
    let id_type = find_site_id_type(source, &site_probabilities.site_column);
    let mut result =
        PerSiteTable::from_columns(&site_probabilities.sites, id_type, &sites, columns);
    let attribute_source = geometry_source.unwrap_or(source);
    result.join_attributes(
        attribute_source,
        geometry_source.is_some(),
        &site_probabilities.sites,
        &sites,
    )?;
    result.notes.extend(missing_rows_note.map(Message::from));
    result.write(destination)
}
