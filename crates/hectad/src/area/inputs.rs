//! An analysis's spatial inputs: its study area, and further site covariates.

use std::sync::Arc;

use hectad_records::{Dataset, Square, find_column};
use hectad_stats::format::{format_count, format_count_with_noun, format_name_list};
use hectad_stats::{Column, FitOptions, Formula, Table};
use serde::{Deserialize, Serialize};

use super::paths::{get_area_path, get_region_path, list_map_paths};
use super::polygon_layer::PolygonLayer;
use super::rasters::RasterRequest;
use super::site_covariates::{copy_site_covariates, list_state_variables};
use super::squares::{AreaSquares, SiteGrids};
use super::{StoredTable, StudyArea};
use crate::{AnalysisSettings, Error, Message, Result, message};

/// Names that the models or the area's layer give a meaning of their own.
const RESERVED_NAMES: [&str; 9] = [
    "site",
    "square",
    "season",
    "day",
    "visit",
    "list_length",
    "longitude",
    "latitude",
    "visited",
];

/// Everything that was read from map files, so that a worker need not open them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SpatialInputs {
    pub area: Option<StudyArea>,
    /// For the sites of all the data, and for those of the public data, whose positions may differ.
    site_covariates: [StoredTable; 2],
    /// The covariate that holds the regions of a polygon layer.
    polygon_region: Option<String>,
    raster_names: Vec<String>,
    pub notes: Vec<Message>,
}

impl SpatialInputs {
    /// `public_data` is `data` without the sensitive species, and `published_sites` are the sites that
    /// outputs may show. Only they shape the area.
    pub fn load(
        data: &Dataset,
        public_data: &Dataset,
        published_sites: &[usize],
        settings: &AnalysisSettings,
    ) -> Result<Self> {
        let site_squares = Vec::from_iter(
            published_sites
                .iter()
                .map(|&site| public_data.squares()[site]),
        );
        let Some(grids) = SiteGrids::new(&Vec::from_iter(site_squares.iter().flatten().copied()))
        else {
            return match list_map_paths(settings).first() {
                Some(path) => Err(Error::Input(message!(
                    "{} cannot be used, since the sites have no coordinates or grid references",
                    path.display()
                ))),
                None => settings
                    .raster
                    .iter()
                    .try_for_each(|text| RasterRequest::parse(text).map(drop))
                    .map(|()| Self::default()),
            };
        };
        let area_layer = get_area_path(settings)
            .map(PolygonLayer::open)
            .transpose()?;
        let area = match (&area_layer, &settings.area) {
            (Some(layer), _) => grids.list_squares_within(layer)?,
            (None, Some(_)) => Default::default(),
            (None, None) => grids.list_squares_near_sites(),
        };

        let (mut inputs, squares) = (Self::default(), &area.squares);
        let all_squares = Vec::from_iter(
            (data.squares().iter().chain(public_data.squares()).copied())
                .chain(squares.iter().map(|located_square| Some(located_square.0))),
        );
        let columns = inputs.read_covariates(data, &all_squares, area_layer.as_ref(), settings)?;
        let site_count = data.squares().len();
        let select_rows = |start: usize, length: usize| {
            columns.take(&Vec::from_iter(start as u32..(start + length) as u32))
        };
        inputs.site_covariates =
            [0, site_count].map(|start| StoredTable(select_rows(start, site_count)));
        let published_rows = Vec::from_iter(published_sites.iter().map(|&site| site as u32));
        inputs.check_site_coverage(&inputs.site_covariates[1].0.take(&published_rows))?;
        if !squares.is_empty() {
            let sites = public_data.sites().covariates.take(&published_rows);
            let site_squares = Vec::from_iter(
                site_squares
                    .iter()
                    .map(|&square| grids.convert_square(square?)),
            );
            let model = inputs.resolve_model(&settings.model);
            let covariates = copy_site_covariates(
                select_rows(2 * site_count, squares.len()),
                squares,
                &sites,
                &site_squares,
                &model,
            )?;
            inputs.area = inputs.build_area(area, &covariates, &site_squares, &model)?;
        }
        Ok(inputs)
    }

    /// The rasters and any polygon regions, at `squares`.
    fn read_covariates(
        &mut self,
        data: &Dataset,
        squares: &[Option<Square>],
        area_layer: Option<&PolygonLayer>,
        settings: &AnalysisSettings,
    ) -> Result<Table> {
        let data_columns = &data.summary().covariates;
        let mut columns = Table::new(squares.len());
        for text in &settings.raster {
            let raster = RasterRequest::parse(text)?;
            let name = raster.name;
            if find_column(data_columns, name).is_some()
                || RESERVED_NAMES.contains(&name.to_lowercase().as_str())
                || columns.get(name).is_some()
            {
                return Err(Error::Input(message!(
                    "{} names `{name}`, which is already a column; give it another name",
                    Message::option("raster")
                )));
            }
            columns.insert(name, raster.summarise(squares)?);
            self.raster_names.push(name.into());
        }
        let region_layer = get_region_path(settings)
            .map(PolygonLayer::open)
            .transpose()?;
        let is_known =
            |name: &str| find_column(data_columns, name).is_some() || columns.get(name).is_some();
        let (layer, field_name) =
            match (&region_layer, area_layer, settings.model.region.as_deref()) {
                (Some(layer), ..) => (layer, settings.region_column.as_deref()),
                _ if settings.region_column.is_some() => {
                    return Err(Error::Input(message!(
                        "{} needs a polygon layer as {}",
                        Message::option("region-column"),
                        Message::option("region")
                    )));
                }
                (None, Some(layer), Some(name)) if !is_known(name) => (layer, Some(name)),
                _ => return Ok(columns),
            };
        let name = match (&region_layer, field_name) {
            (None, Some(name)) => name,
            _ if is_known("region") => "polygon_region",
            _ => "region",
        };
        let centres = Vec::from_iter(squares.iter().map(|square| Some(square.as_ref()?.centre())));
        columns.insert(
            name,
            layer.look_up_field(layer.find_name_field(field_name)?, &centres),
        );
        self.polygon_region = Some(name.into());
        Ok(columns)
    }

    /// Notes the sites at which a map file has no value. It is an error if it has none at any.
    fn check_site_coverage(&mut self, sites: &Table) -> Result<()> {
        for (name, column) in sites.columns() {
            let missing_count = (0..sites.rows())
                .filter(|&row| column.is_missing(row))
                .count();
            if missing_count == sites.rows() {
                return Err(Error::Input(message!(
                    "`{name}` has no value at any site; check that its file covers them, and its coordinate system"
                )));
            } else if missing_count > 0 {
                self.notes.push(message!(
                    "The map of `{name}` has no value at {} of the {}.",
                    format_count(missing_count),
                    format_count_with_noun(sites.rows(), "site")
                ));
            }
        }
        Ok(())
    }

    /// The area of those `squares` that have every covariate of `model`.
    fn build_area(
        &mut self,
        AreaSquares {
            squares,
            mut description,
            is_land,
        }: AreaSquares,
        covariates: &Table,
        site_squares: &[Option<Square>],
        model: &FitOptions,
    ) -> Result<Option<StudyArea>> {
        let required_names = list_state_variables(model)?;
        let has_gaps = |column: &Column| (0..squares.len()).any(|row| column.is_missing(row));
        let (names, incomplete_columns): (Vec<&str>, Vec<&Column>) = (covariates.columns())
            .filter(|(name, column)| {
                find_column(&required_names, name).is_some() && has_gaps(column)
            })
            .unzip();
        let rows = Vec::from_iter((0..squares.len() as u32).filter(|&row| {
            incomplete_columns
                .iter()
                .all(|column| !column.is_missing(row as usize))
        }));
        let (retained_squares, centres): (Vec<Square>, Vec<_>) =
            rows.iter().map(|&row| squares[row as usize]).unzip();
        let site_squares = Vec::from_iter(
            site_squares
                .iter()
                .map(|square| Some(retained_squares.binary_search(square.as_ref()?).ok()? as u32)),
        );
        if !names.is_empty() {
            self.notes.push(message!(
                "Of the study area's {}, {} lack {} and are not mapped. {} or {} can supply values.",
                format_count_with_noun(squares.len(), "square"),
                format_count(squares.len() - rows.len()),
                format_name_list(&names),
                Message::option("raster"),
                Message::option("sites")
            ));
            description += ", where the covariates are known";
        }
        Ok((!rows.is_empty()).then(|| StudyArea {
            description,
            is_land,
            squares: Arc::new(retained_squares),
            covariates: StoredTable(covariates.take(&rows)),
            region_column: model.region.clone(),
            site_squares,
            centres: Arc::new(centres.into()),
            prediction_sites: Arc::default(),
        }))
    }

    /// `model` with polygon regions as a column, and with the rasters in the default formula for occupancy.
    pub fn resolve_model(&self, model: &FitOptions) -> FitOptions {
        let mut model = model.clone();
        model.region = self.polygon_region.clone().or(model.region);
        let formula_variables = Vec::from_iter(
            model
                .given_formulas()
                .flat_map(Formula::parse)
                .flat_map(|formula| formula.list_all_variables()),
        );
        let formula_variables = [
            formula_variables,
            model.covariate.clone(),
            Vec::from_iter(model.region.iter().chain(&model.target_weight).cloned()),
        ]
        .concat();
        if model.psi.is_none() && model.abundance.is_none() {
            model.covariate.extend(
                self.raster_names
                    .iter()
                    .filter(|name| find_column(&formula_variables, name).is_none())
                    .cloned(),
            );
        }
        model
    }

    /// The data and the public data, with the sites' values from the map files.
    pub fn add_site_covariates(&self, datasets: [Arc<Dataset>; 2]) -> [Arc<Dataset>; 2] {
        [0, 1].map(
            |index| match self.site_covariates[index].0.columns().next() {
                Some(_) => {
                    Arc::new(datasets[index].with_site_covariates(&self.site_covariates[index].0))
                }
                None => datasets[index].clone(),
            },
        )
    }
}
