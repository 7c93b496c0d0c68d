//! One species' part of an analysis, as it is kept on disk or sent between machines.

use hectad_report::Probabilities;
use hectad_stats::{AreaMean, Diagnosis, EffectCurve, Fit, OccupancySurface, RegionTrend, Series};
use serde::{Deserialize, Serialize};

use super::area_estimates::AreaEstimates;
use super::survey_evidence::SurveyEvidence;
use crate::{Error, FORMAT_VERSION, Message, Result, checksum, versioned};

/// The outcome of a species' analysis.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It was fitted.
    Fitted(Box<SpeciesEstimates>),
    /// It was not fitted, because it has too few records.
    TooFewRecords,
    /// Its data and the settings do not suit each other, for this reason.
    Refused(Message),
    /// An internal error stopped it, with this message.
    Crashed(Message),
}

/// The estimates of a fitted species.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SpeciesEstimates {
    /// Its fit, without the covariance and equations that prediction needs.
    pub fit: Fit,
    /// Whether the fit is informative enough for a map and for the indicator.
    pub informative: bool,
    /// How its visits arose.
    pub diagnosis: Option<Diagnosis>,
    /// Detection against the day of the season.
    pub detection_curve: Option<EffectCurve>,
}

/// How much of a species' location data a result holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MapDisclosure {
    /// Nothing, since it has no informative fit.
    #[default]
    None,
    /// Nothing, since it is sensitive.
    Withheld,
    /// A probability for each large square, since it is sensitive.
    Coarsened,
    /// A probability for each site.
    Sites,
}

/// One species' result. [`SpeciesResult::to_bytes`] keeps all of it; serde leaves out the map.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SpeciesResult {
    format_version: u32,
    /// The checksum of the data and settings that gave it.
    pub(super) run: String,
    /// The species.
    pub species: String,
    /// Sites with a trial for it.
    pub n_sites: usize,
    /// Trials that recorded it.
    pub n_detections: usize,
    /// Sites with such a trial.
    pub n_detected_sites: usize,
    /// Records that were the only one of their visit, and so are no trial.
    #[serde(default)]
    pub n_set_aside_records: usize,
    /// Each season with a trial, and their count. Empty for a species that was not fitted.
    #[serde(default)]
    pub(super) season_trial_counts: Vec<(i32, usize)>,
    /// Its outcome.
    pub outcome: Outcome,
    /// What its probabilities are of.
    #[serde(rename = "mapping")]
    pub map_disclosure: MapDisclosure,
    /// Each site, by its index in the run, and season with a record. Empty for a sensitive species.
    #[serde(default)]
    pub(crate) recorded_site_seasons: Vec<(u32, i32)>,
    /// Site probabilities in a few earlier seasons, for the report. Empty for a sensitive species.
    #[serde(default)]
    pub(super) earlier_maps: Vec<(i32, Probabilities)>,
    /// Its estimates over the study area. A sensitive species has none.
    #[serde(default)]
    pub(super) area: Option<AreaEstimates>,
    /// What a survey plan needs of its fit. A sensitive species has none.
    #[serde(default)]
    pub(crate) survey_evidence: Option<SurveyEvidence>,
    /// The probabilities of presence and of detection at each of the run's sites or large squares.
    #[serde(skip)]
    pub(super) site_probabilities: Vec<[StoredProbability; 2]>,
}

/// A probability to six decimals, or none, in half the size of a float.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StoredProbability(u32);

impl StoredProbability {
    pub const MISSING: Self = Self(u32::MAX);
    const SCALE: u32 = 1_000_000;

    /// Only certainty gives 1, which in a site table means a record.
    pub fn new(probability: Option<f64>) -> Self {
        match probability {
            Some(1.0..) => Self(Self::SCALE),
            Some(probability @ 0.0..) => {
                Self(((probability * f64::from(Self::SCALE)).round() as u32).min(Self::SCALE - 1))
            }
            _ => Self::MISSING,
        }
    }

    pub fn get(self) -> Option<f64> {
        (self.0 <= Self::SCALE).then(|| f64::from(self.0) / f64::from(Self::SCALE))
    }
}

impl SpeciesResult {
    pub(super) fn new(run: &str, species: &str, outcome: Outcome) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            run: run.into(),
            species: species.into(),
            n_sites: 0,
            n_detections: 0,
            n_detected_sites: 0,
            n_set_aside_records: 0,
            season_trial_counts: Vec::new(),
            outcome,
            map_disclosure: MapDisclosure::None,
            recorded_site_seasons: Vec::new(),
            earlier_maps: Vec::new(),
            area: None,
            survey_evidence: None,
            site_probabilities: Vec::new(),
        }
    }

    /// What the report calls the species.
    pub(super) fn get_report_name(&self) -> &str {
        match self.species.as_str() {
            "unnamed" => hectad_report::UNNAMED_SPECIES,
            name => name,
        }
    }

    /// For each of the run's sites, or large squares if it is coarsened: the probability of occupancy
    /// in the last season given the records, and of detection.
    pub fn site_probabilities(&self) -> impl Iterator<Item = [Option<f64>; 2]> {
        (self.site_probabilities.iter()).map(|pair| pair.map(StoredProbability::get))
    }

    /// Its estimates, if it was fitted.
    pub fn estimates(&self) -> Option<&SpeciesEstimates> {
        match &self.outcome {
            Outcome::Fitted(estimates) => Some(estimates),
            _ => None,
        }
    }

    /// Its fit, if it was fitted.
    pub fn fit(&self) -> Option<&Fit> {
        self.estimates().map(|estimates| &estimates.fit)
    }

    /// Its diagnosis, if one was made.
    pub fn diagnosis(&self) -> Option<&Diagnosis> {
        self.estimates()?.diagnosis.as_ref()
    }

    /// Its fit's status, `too_few_records` or `failed`.
    pub fn status(&self) -> &'static str {
        match &self.outcome {
            Outcome::Fitted(estimates) => estimates.fit.status.name(),
            Outcome::TooFewRecords => "too_few_records",
            Outcome::Refused(_) | Outcome::Crashed(_) => "failed",
        }
    }

    /// A line of JSON, the probabilities as little-endian integers, and the checksum of both.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes =
            Message::with_markup(|| serde_json::to_vec(self)).expect("a result has only text keys");
        bytes.push(b'\n');
        bytes.extend(
            self.site_probabilities
                .as_flattened()
                .iter()
                .flat_map(|probability| probability.0.to_le_bytes()),
        );
        checksum::append_checksum(bytes)
    }

    /// Opens what [`SpeciesResult::to_bytes`] gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let parts = checksum::strip_checksum(bytes).and_then(|body| {
            body.split_at_checked(body.iter().position(|&byte| byte == b'\n')? + 1)
        });
        let (json, probability_bytes) = parts
            .ok_or_else(|| Error::Input("this species' result is corrupt or truncated".into()))?;
        let mut result: Self = versioned::from_json(json, "species' result", "analyse")?;
        let (byte_pairs, _) = probability_bytes.as_chunks().0.as_chunks::<2>();
        let decode_pair =
            |pair: &[[u8; 4]; 2]| pair.map(|bytes| StoredProbability(u32::from_le_bytes(bytes)));
        result.site_probabilities = byte_pairs.iter().map(decode_pair).collect();
        Ok(result)
    }
}

impl SpeciesResult {
    /// What predicts its occupancy at the squares of the [study area](crate::Results::area). A
    /// sensitive species has none, nor has one without an informative fit.
    pub fn surface(&self) -> Option<&OccupancySurface> {
        Some(&self.area.as_ref()?.surface)
    }

    /// Its mean occupancy over the study area's squares in `region`, or in [`RegionTrend::ALL`]. A
    /// region whose sites have no estimate has none.
    pub fn area_mean(&self, region: &str) -> Option<&AreaMean> {
        let lacks_estimate =
            |trend: &RegionTrend| trend.region == region && trend.projected.occupancy.is_empty();
        let regions = crate::trends::get_regions(self.fit()?);
        let (_, mean) = self
            .area
            .as_ref()?
            .means
            .iter()
            .find(|(name, _)| name == region)?;
        Some(mean)
            .filter(|mean| mean.square_count > 0 && !regions.iter().skip(1).any(lacks_estimate))
    }

    pub(crate) fn get_area_series(&self, region: &str) -> Option<&Series> {
        Some(&self.area_mean(region)?.series)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_certainty_is_stored_as_one() {
        let stored_probabilities = [1.0, 0.999_999_9, 0.0, f64::NAN]
            .map(|probability| StoredProbability::new(Some(probability)).get());
        assert_eq!(
            stored_probabilities,
            [Some(1.0), Some(0.999_999), Some(0.0), None]
        );
    }

    #[test]
    fn truncated_result_is_rejected() {
        let mut result = SpeciesResult::new("run", "Aeshna\ngrandis", Outcome::TooFewRecords);
        result.site_probabilities = vec![[StoredProbability(10), StoredProbability::MISSING]; 3];
        let bytes = result.to_bytes();
        assert_eq!(SpeciesResult::from_bytes(&bytes).unwrap(), result);
        assert!(
            (0..bytes.len()).all(|length| SpeciesResult::from_bytes(&bytes[..length]).is_err())
        );
    }
}
