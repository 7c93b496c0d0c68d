//! A species' estimates over the study area, as a result keeps them.

use hectad_stats::{AreaMean, Fit, OccupancySurface, RegionTrend, Trials};
use serde::{Deserialize, Serialize};

use crate::{StudyArea, message};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AreaEstimates {
    pub surface: OccupancySurface,
    /// The mean over the whole area, and then over each region of it.
    pub(super) means: Vec<(String, AreaMean)>,
}

impl AreaEstimates {
    /// `None` if `fit` cannot be carried to the area. A note in it then says why.
    pub fn new(fit: &mut Fit, trials: &Trials, area: &StudyArea) -> Option<Self> {
        let Some(surface) = fit.build_surface(trials) else {
            if !fit.options.separate_years {
                fit.notes.push("It has no whole-area map, since the records do not determine its coefficients.".into());
            }
            return None;
        };
        let regions = area.regions();
        let (names, codes) = regions.as_ref().map_or((&[][..], &[][..]), |regions| {
            (&regions.levels[..], &regions.codes[..])
        });
        let means = surface.compute_means(area.prediction_sites(), codes, names.len());
        let means = means
            .inspect_err(|error| {
                fit.notes.push(message!(
                    "It has no whole-area map: {}.",
                    error.to_message()
                ))
            })
            .ok()?;
        (means[0].square_count > 0).then_some(())?;
        let names = std::iter::once(RegionTrend::ALL.to_owned()).chain(names.iter().cloned());
        Some(Self {
            surface,
            means: names.zip(means).collect(),
        })
    }
}
