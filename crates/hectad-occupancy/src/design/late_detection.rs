//! The late-detection trial of the anchored dynamic model: for a site-season with no detection in
//! its base visits, whether there was one later that season.
//!
//! Recorders return to earlier seasons' detections, so the likelihood must include every detection.
//! This trial replaces all the revisits up to the first, and has a linear predictor of its own.
//! That must not use the base visits' days: the more visits a unit gets, the earlier its first
//! tends to be.

use std::sync::Arc;

use super::data::ModelData;
use super::matrix::{DesignColumn, DesignMatrix};
use crate::predictor::Predictor;
use crate::site_season::SiteSeason;

pub struct LateDetectionTrials {
    pub design: Arc<DesignMatrix>,
    pub outcomes: Vec<bool>,
    /// For each unit, its trial's row; the next unit's is the same if it has none.
    pub rows: Vec<u32>,
}

impl LateDetectionTrials {
    pub fn new(data: &ModelData) -> Self {
        let frame = &data.frame;
        let compute_log_visits = |unit: &SiteSeason| f64::from(unit.visit_count()).ln();
        let mean_log_visits =
            frame.units.iter().map(compute_log_visits).sum::<f64>() / frame.units.len() as f64;
        let (mut outcomes, mut rows) = (Vec::new(), Vec::new());
        let mut sites = Vec::new();
        let (mut detected_earlier, mut earlier_visits, mut earlier_seasons) =
            (Vec::new(), Vec::new(), Vec::new());
        for site in 0..frame.visited_site_count() {
            let (mut was_detected, mut total_log_visits) = (false, mean_log_visits);
            for (seasons, unit) in (1..).zip(&frame.units[frame.get_unit_range(site)]) {
                rows.push(outcomes.len() as u32);
                if unit.is_undetected_in_base() {
                    outcomes.push(unit.has_detection());
                    sites.push(site);

                    detected_earlier.push(f64::from(was_detected));
                    earlier_visits.push(total_log_visits / f64::from(seasons));
                    earlier_seasons.push(f64::from(seasons).ln());
                }
                was_detected |= unit.has_detection();
                total_log_visits += compute_log_visits(unit);
            }
        }
        rows.push(outcomes.len() as u32);

        let mut columns = vec![("(Intercept)".to_owned(), DesignColumn::Intercept)];
        let mut add_column =
            |name: &str, values: DesignColumn| columns.push((name.to_owned(), values));
        let to_column = |values: Vec<f64>| DesignColumn::Rows(Arc::new(values));
        add_column("recorded_earlier", to_column(detected_earlier));
        add_column("earlier_visits", to_column(earlier_visits));
        add_column("earlier_seasons", to_column(earlier_seasons));
        let psi = &data.get_predictor(Predictor::Occupancy).design;
        for (name, index) in psi
            .columns
            .iter()
            .filter_map(|(name, index)| Some((name, (*index)?)))
        {
            match psi.basis.columns.get(index) {
                Some(None) => {}
                Some(Some(values)) => add_column(
                    name,
                    to_column(sites.iter().map(|&site| values[site]).collect()),
                ),
                None => add_column(name, DesignColumn::Sparse),
            }
        }
        let sparse_basis = psi
            .basis
            .sparse_basis
            .select_rows(sites.iter().map(|&site| site as u32));
        let seasons = frame.first_season..frame.first_season + frame.season_count as i32;
        let mut design = DesignMatrix::new(columns, sparse_basis, None, outcomes.len(), seasons);
        design.columns.retain(|(_, index)| index.is_some());
        Self {
            design: Arc::new(design),
            outcomes,
            rows,
        }
    }
}
