//! Mapped squares, and a probability for each.

use hectad_data::base64_bytes;
use serde::{Deserialize, Serialize};

/// Probabilities at one byte each, collected from `Option<f64>`. Exactly 1 means recorded.
///
/// ```
/// use hectad_report::Probabilities;
///
/// let sites: Probabilities = [Some(1.0), None, Some(0.9999)].into_iter().collect();
/// assert_eq!(sites.iter().collect::<Vec<_>>(), [Some(1.0), None, Some(0.9975)]);
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Probabilities(#[serde(with = "base64_bytes")] Vec<u8>);

impl Probabilities {
    const QUANTISATION_STEPS: u8 = 200;
    const MISSING: u8 = u8::MAX;

    /// The probabilities, each within 0.0025 of what was stored.
    pub fn iter(&self) -> impl Iterator<Item = Option<f64>> + '_ {
        self.0.iter().map(|&step| match step {
            Self::QUANTISATION_STEPS => Some(1.0),
            ..Self::QUANTISATION_STEPS => {
                Some((f64::from(step) + 0.5) / f64::from(Self::QUANTISATION_STEPS))
            }
            _ => None,
        })
    }
}

impl FromIterator<Option<f64>> for Probabilities {
    fn from_iter<I: IntoIterator<Item = Option<f64>>>(values: I) -> Self {
        let quantise_value = |value: Option<f64>| match value {
            Some(value) if value >= 1.0 => Self::QUANTISATION_STEPS,
            Some(value) if value.is_finite() => ((value * f64::from(Self::QUANTISATION_STEPS))
                as u8)
                .min(Self::QUANTISATION_STEPS - 1),
            _ => Self::MISSING,
        };
        Self(values.into_iter().map(quantise_value).collect())
    }
}

/// Sites, and where they are.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Squares {
    /// The sites' names.
    pub ids: Vec<String>,
    /// Each site's corners in order, as WGS 84 longitude and latitude; none for a site without
    /// geometry. Leave the whole list empty if no site has any.
    pub outlines: Vec<Vec<[f64; 2]>>,
}
