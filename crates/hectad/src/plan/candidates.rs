//! The sites that a plan chooses among, and each species' probabilities at them.

use hectad_records::Square;
use hectad_stats::{Column, Prospects, SpeciesModel, compute_presence_slope};
use hectad_tables::{ColumnReadMode, DataType, TableSource};
use rayon::prelude::*;

use crate::site_files::{
    NameIndex, SITE_COLUMN_NAMES, SiteRows, SiteSpeciesProbabilities, find_coordinate_columns,
    find_site_id_type, read_site_positions,
};
use crate::{Error, MapDisclosure, Message, Result, Results, SpeciesResult, layers, message};

/// The maximum of sites times species in a dated plan.
const MAX_CELL_COUNT: usize = 100_000_000;

/// The sites and species of a plan.
pub struct Candidates {
    pub sites: NameIndex,
    pub site_id_type: DataType,
    /// The number of sites that the input lists. The study area's other squares follow them.
    pub listed_count: usize,
    /// Each site's longitude and latitude, or NaN.
    pub positions: Vec<[f64; 2]>,
    /// The outlines of an analysis' listed sites.
    outlines: Vec<Vec<[f64; 2]>>,
    /// Each site's square, if it is one and has no entry in `outlines`.
    squares: Vec<Option<Square>>,
    /// Columns of covariates, for environmental coverage.
    pub environment: Vec<Vec<f64>>,
    pub species: NameIndex,
    /// The species of an analysis that have no site probabilities.
    pub unmapped_species: Vec<String>,
    /// For a dated plan, each species' values, without its weight and dates.
    pub models: Vec<SpeciesModel>,
    pub is_simulated: bool,
}

impl Candidates {
    /// Positions come from the first of `location_sources` that has any.
    pub fn from_table(
        source: &TableSource,
        table: &SiteSpeciesProbabilities,
        location_sources: &[&TableSource],
        needs_positions: bool,
    ) -> Result<Self> {
        let site_count = table.sites.all().len();
        let mut positions = match location_sources
            .iter()
            .find_map(|source| read_site_positions(source, &table.sites).transpose())
        {
            // Positions serve only the comparison with even coverage, which can be left out.
            Some(Err(_)) if !needs_positions => None,
            positions => positions.transpose()?,
        };
        let squares = positions
            .is_none()
            .then(|| Square::parse_all(table.sites.all()))
            .flatten()
            .unwrap_or_default();
        if !squares.is_empty() {
            positions = Some(squares.par_iter().map(Square::centre).collect());
        }
        Ok(Self {
            sites: table.sites.all().iter().collect(),
            site_id_type: find_site_id_type(source, &table.site_column),
            listed_count: site_count,
            positions: positions.unwrap_or_else(|| vec![[f64::NAN; 2]; site_count]),
            outlines: Vec::new(),
            squares: squares.into_iter().map(Some).collect(),
            environment: Vec::new(),
            species: table.species.all().iter().collect(),
            unmapped_species: Vec::new(),
            models: Vec::new(),
            is_simulated: false,
        })
    }

    /// The analysis' sites, and then the squares of its study area that hold none of them.
    pub fn from_analysis(
        results: &Results,
        sites_table: Option<&TableSource>,
        notes: &mut Vec<Message>,
    ) -> Result<Self> {
        let (mapped_species, unmapped_species): (Vec<_>, Vec<_>) = (results.species().iter())
            .partition(|result| result.map_disclosure == MapDisclosure::Sites);
        if mapped_species.is_empty() {
            return Err(Error::Input("no species of the analysis has site probabilities, so there is nothing to plan for; the `note` column of its species table says why".into()));
        }
        let run_squares = &results.run.squares;
        let mut candidates = Self {
            sites: run_squares.ids.iter().collect(),
            site_id_type: DataType::Text,
            listed_count: run_squares.ids.len(),
            positions: (0..run_squares.ids.len())
                .map(|site| {
                    run_squares
                        .outlines
                        .get(site)
                        .and_then(|outline| layers::compute_centre(outline))
                        .unwrap_or([f64::NAN; 2])
                })
                .collect(),
            outlines: run_squares.outlines.clone(),
            squares: vec![None; run_squares.ids.len()],
            environment: Vec::new(),
            species: mapped_species
                .iter()
                .map(|result| &result.species)
                .collect(),
            unmapped_species: unmapped_species
                .iter()
                .map(|result| result.species.clone())
                .collect(),
            models: Vec::new(),
            is_simulated: results.run.provenance.simulated,
        };
        if candidates.sites.all().len() != run_squares.ids.len()
            || candidates.species.all().len() != mapped_species.len()
        {
            return Err(Error::Input("two sites or species of the analysis have names that differ only in case or spacing; rename one, and analyse again".into()));
        }
        if let (false, Some(source)) = (candidates.has_positions(), sites_table) {
            candidates.positions =
                read_site_positions(source, &candidates.sites)?.unwrap_or(candidates.positions);
        }
        let added_squares = candidates.add_area_squares(results);
        check_size(candidates.positions.len(), mapped_species.len())?;
        let build_model =
            |result: &&SpeciesResult| build_species_model(results, result, &added_squares);
        candidates.models = mapped_species
            .par_iter()
            .map(build_model)
            .collect::<Result<_>>()?;
        if candidates
            .models
            .iter()
            .all(|model| model.shared_effects.is_none())
        {
            notes.push(message!(
                "The analysis has no spatial field, so a visit counts only at its own site. The default model of {} has one.",
                Message::command("analyse")
            ));
        }
        Ok(candidates)
    }

    /// Returns the index in the study area of each square that was added.
    fn add_area_squares(&mut self, results: &Results) -> Vec<usize> {
        let Some(area) = results.area() else {
            return Vec::new();
        };
        let mut has_site = vec![false; area.squares().len()];
        area.site_squares()
            .iter()
            .flatten()
            .for_each(|&square| has_site[square as usize] = true);
        let mut added_squares = Vec::new();
        for (index, square) in area
            .squares()
            .iter()
            .enumerate()
            .filter(|&(index, _)| !has_site[index])
        {
            if self.sites.add(&square.to_string()) as usize == self.positions.len() {
                self.positions
                    .push(area.centres()[index].map(|degrees| (degrees * 1e6).round() / 1e6));
                self.squares.push(Some(*square));
                added_squares.push(index);
            }
        }
        let area_rows = (area
            .site_squares()
            .iter()
            .map(|square| Some((*square)? as usize)))
        .chain(added_squares.iter().copied().map(Some));
        let covariates = area
            .covariates()
            .columns()
            .filter(|(name, _)| !["longitude", "latitude"].contains(name));
        self.environment = (covariates.filter_map(|(_, column)| column.numbers()))
            .map(|values| {
                area_rows
                    .clone()
                    .map(|row| row.map_or(f64::NAN, |row| values[row]))
                    .collect()
            })
            .collect();
        added_squares
    }

    pub fn has_positions(&self) -> bool {
        self.positions
            .iter()
            .any(|position| position[0].is_finite())
    }

    /// The corners of a site; none if it is a point or has no position.
    pub fn get_outline(&self, site: usize) -> Vec<[f64; 2]> {
        match self.squares.get(site).copied().flatten() {
            Some(square) => square.outline(),
            None => self.outlines.get(site).cloned().unwrap_or_default(),
        }
    }

    /// The numeric columns of `sites_table` that are not ids, coordinates, costs or locks, if it has
    /// any, and otherwise the study area's covariates.
    pub fn read_environment(&self, sites_table: Option<&TableSource>) -> Result<Vec<Vec<f64>>> {
        let Some((source, site)) =
            sites_table.and_then(|source| Some((source, source.find(SITE_COLUMN_NAMES)?)))
        else {
            return Ok(self.environment.clone());
        };
        let coordinates = find_coordinate_columns(source).unwrap_or_default();
        let is_covariate = |name: &&str| {
            *name != site
                && !coordinates.contains(name)
                && !super::constraint_columns::is_constraint_column(source, name)
        };
        let columns = Vec::from_iter(
            source
                .column_names()
                .filter(is_covariate)
                .map(|name| (name, ColumnReadMode::Verbatim)),
        );
        let rows = SiteRows::read(source, site, &columns, &self.sites)?;
        let convert_column = |column: &Column| {
            let parse = |row| {
                column
                    .text(row)
                    .and_then(|text| hectad_records::parse_number(&text))
                    .unwrap_or(f64::NAN)
            };
            (0..column.len()).map(parse).collect()
        };
        let numeric_columns = (rows.schema.fields.iter().zip(rows.batch.table.columns()))
            .filter(|(field, _)| matches!(field.kind, DataType::Real | DataType::Integer));
        let environment =
            Vec::from_iter(numeric_columns.map(|(_, (_, column))| convert_column(column)));
        Ok(if environment.is_empty() {
            self.environment.clone()
        } else {
            environment
        })
    }
}

fn check_size(site_count: usize, species_count: usize) -> Result<()> {
    match site_count * species_count <= MAX_CELL_COUNT {
        true => Ok(()),
        false => Err(Error::Input(message!(
            "{site_count} sites times {species_count} species is above the {MAX_CELL_COUNT} that a dated plan can hold; plan a smaller area or fewer species"
        ))),
    }
}

fn build_species_model(
    results: &Results,
    result: &SpeciesResult,
    added_squares: &[usize],
) -> Result<SpeciesModel> {
    let mut model = SpeciesModel::default();
    for [presence, detection] in result.site_probabilities() {
        model.presence.push(presence.unwrap_or(0.0));
        model.detection.push(presence.and(detection).unwrap_or(0.0));
        model.is_recorded.push(presence == Some(1.0));
    }
    for &(site, _) in &result.recorded_site_seasons {
        model.is_recorded[site as usize] = true;
    }
    let known_count = model
        .detection
        .iter()
        .filter(|&&detection| detection > 0.0)
        .count();
    let mean_detection = model.detection.iter().sum::<f64>() / known_count.max(1) as f64;
    let evidence = result.survey_evidence.as_ref();
    if let Some(evidence) = evidence {
        let forecasts = evidence.list_forecasts();
        model.presence = forecasts.iter().map(|forecast| forecast.presence).collect();
        model.presence_slope = forecasts
            .iter()
            .map(|forecast| forecast.presence_slope as f32)
            .collect();
        model.past_information = forecasts
            .iter()
            .map(|forecast| forecast.past_information as f32)
            .collect();
        for detection in model
            .detection
            .iter_mut()
            .filter(|detection| **detection > 0.0)
        {
            *detection = evidence.average_detection(*detection);
        }
        let scales = result
            .surface()
            .map_or_default(|surface| surface.list_field_scales());
        model.shared_effects = Some(hectad_stats::SharedEffects {
            field_scales: scales
                .into_iter()
                .map(|(spacing, sd)| (spacing, sd * sd))
                .collect(),
            ..evidence.shared_effects.clone()
        });
    }
    let map = match (result.surface(), results.area()) {
        (Some(surface), Some(area)) => {
            Some(surface.predict_season(area.prediction_sites(), results.last_season())?)
        }
        _ => None,
    };
    for &square in added_squares {
        let prediction = map.as_ref().filter(|map| map.occupancy[square].is_finite());
        let (presence, variance) = prediction.map_or((0.0, 0.0), |map| {
            (
                map.occupancy[square].into(),
                (map.site_sd.powi(2) + map.logit_sd[square].powi(2)).into(),
            )
        });
        model.presence.push(presence);
        model
            .detection
            .push(evidence.map_or(mean_detection, |evidence| {
                evidence.predict_detection(presence)
            }));
        model.is_recorded.push(false);
        model
            .presence_slope
            .push(compute_presence_slope(presence, variance) as f32);
        model.past_information.push(0.0);
    }
    Ok(model)
}

/// A plain table's probabilities by species. A probability of 1 stands for a record.
pub fn convert_prospects(prospects: &Prospects, species_count: usize) -> Result<Vec<SpeciesModel>> {
    check_size(prospects.n_sites(), species_count)?;
    Ok(prospects.build_species_models())
}
