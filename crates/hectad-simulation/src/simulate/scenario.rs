//! The constants of a simulated county.

use serde::{Deserialize, Serialize};

use hectad_occupancy::{Error, Result};

/// Values for some of a [`Scenario`]'s constants, by name.
pub type Constants = serde_json::Map<String, serde_json::Value>;

/// Who gets extra visits after the base visits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Rule {
    /// Nobody.
    Fixed,
    /// Sites with a record so far.
    #[default]
    Sighting,
    /// Occupied sites with probability `a`, and unoccupied ones with probability `b`.
    Latent,
    /// As `Latent`, and then as `Sighting`.
    Mixed,
    /// Sites where the measured covariate `habitat` is high, which the species also favours.
    Covariate,
    /// Sites of high quality, an unmeasured covariate that also raises occupancy.
    Quality,
}

impl Rule {
    /// The name that users type.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fixed => "fixed",
            Self::Sighting => "sighting",
            Self::Latent => "latent",
            Self::Mixed => "mixed",
            Self::Covariate => "covariate",
            Self::Quality => "quality",
        }
    }
}

/// The distribution of a rule's number of extra visits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum CountShape {
    /// Poisson.
    #[default]
    Poisson,
    /// Geometric, from 0.
    Geometric,
    /// Negative binomial, with the scenario's `size`.
    Negbin,
}

/// A county, its species and its observer behaviour. The default is the published county: 500
/// sites, psi and p of 0.25, three base visits, and a mean of six extra.
///
/// A behaviour that *grows* is absent in the first season and reaches its value in the last.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct Scenario {
    /// The number of sites.
    pub sites: usize,
    /// Mean occupancy, in the first season.
    pub psi: f64,
    /// The probability that a visit to a typical occupied site records the species.
    pub p: f64,
    /// Planned visits to each visited site.
    pub base_visits: usize,

    /// Who gets extra visits.
    pub rule: Rule,
    /// The mean number of extra visits to a site that the rule picks.
    pub lambda: f64,
    /// That mean at unoccupied sites under the latent rule; `lambda` unless given.
    pub lambda0: Option<f64>,
    /// The probability that the rule picks an occupied site, or one of average habitat or quality.
    pub a: f64,
    /// The probability that the latent rule picks an unoccupied site: a rumour.
    pub b: f64,
    /// The probability of extra visits after a record. Unless given, 1 under the sighting rule, 0.7
    /// under the mixed rule and otherwise 0.
    pub follow_up: Option<f64>,
    /// The distribution of the number of extra visits.
    pub counts: CountShape,
    /// The size of negative binomial counts; the smaller, the more they vary.
    pub size: f64,
    /// The probability that a record on a revisit ends that run of revisits.
    pub stop_after_record: f64,

    /// The slope of logit psi on `habitat`. Unless given, 1 under the covariate rule, else 0.
    pub habitat_effect: Option<f64>,
    /// The slope of logit psi on quality. Unless given, 1 under the quality rule, else 0.
    pub quality_effect: Option<f64>,
    /// The slope of the logit of `a` on habitat or quality, under those two rules.
    pub attraction: f64,

    /// The standard deviation of a site effect on logit p.
    pub p_sd: f64,
    /// Everyone's p once the site has a record in the season.
    pub p_after_record: Option<f64>,
    /// The p of a recorder who has ever recorded the species at the site.
    pub p_finder: Option<f64>,
    /// The number of recorders. Above 0, visits have dates and recorder ids. Unless given, one
    /// for every 20 sites where lists, `p_finder` or `year_listers` need them.
    pub recorders: Option<usize>,
    /// The probability that a visit is made by the site's usual recorder, not by one picked at random.
    pub loyalty: f64,
    /// The proportion of recorders who log a species only once a season.
    pub year_listers: f64,
    /// The probability of a false record of the first species on a visit to a site that lacks it.
    pub false_records: f64,
    /// The probability that a true record of the first species is marked in the column `certain`.
    pub verified: f64,

    /// The number of species. Above 1 the data are presence-only lists: the first species has
    /// these constants and draws the revisits, and the others' are drawn at random.
    pub species: usize,
    /// The standard deviation of a visit's effort on logit p, in lists.
    pub effort_sd: f64,

    /// The number of seasons.
    pub seasons: usize,
    /// The first season's year, where visits have dates or there are several seasons.
    pub first_season: i16,
    /// The true change in mean occupancy: last season over first, minus 1.
    pub trend: f64,
    /// The probability of extinction between seasons. Colonisation follows from it and the trend.
    pub epsilon: f64,
    /// The probability that a site is visited in a season.
    pub visit_chance: f64,
    /// The mean of a geometric number of casual revisits to each visited site.
    pub revisits: f64,
    /// The standard deviation of the log of a site's lasting popularity, which is unrelated to
    /// occupancy and multiplies the odds of a visit and the casual revisits.
    pub popularity_sd: f64,
    /// Grows: `visit_chance` at sites recorded in an earlier season.
    pub return_chance: Option<f64>,
    /// Grows: the factor on casual revisits at sites recorded in an earlier season.
    pub returns: f64,
    /// Grows: the factor on casual revisits at occupied sites.
    pub knowledge: f64,
    /// Grows: the probability that a site with a record in the season gets an alert.
    pub alerts: f64,
    /// The mean of the Poisson number of visits that an alert brings.
    pub alert_visits: f64,
}

impl Default for Scenario {
    fn default() -> Self {
        Self {
            sites: 500,
            psi: 0.25,
            p: 0.25,
            base_visits: 3,
            rule: Rule::default(),
            lambda: 6.0,
            lambda0: None,
            a: 0.6,
            b: 0.0,
            follow_up: None,
            counts: CountShape::default(),
            size: 0.7,
            stop_after_record: 0.0,
            habitat_effect: None,
            quality_effect: None,
            attraction: 1.5,
            p_sd: 0.0,
            p_after_record: None,
            p_finder: None,
            recorders: None,
            loyalty: 0.5,
            year_listers: 0.0,
            false_records: 0.0,
            verified: 0.0,
            species: 1,
            effort_sd: 0.7,
            seasons: 1,
            first_season: 2011,
            trend: 0.0,
            epsilon: 0.1,
            visit_chance: 1.0,
            revisits: 0.0,
            popularity_sd: 0.0,
            return_chance: None,
            returns: 1.0,
            knowledge: 1.0,
            alerts: 0.0,
            alert_visits: 4.0,
        }
    }
}

const MAX_VISITS: f64 = 1e8;
const MAX_RECORDERS: usize = 10_000;
/// Maximum of sites times seasons times species, and of visits times species.
const MAX_STATES: f64 = 5e8;
const MAX_DETECTION_DRAWS: f64 = 4e9;

impl Scenario {
    /// This scenario with some constants changed by name. It is not yet checked.
    pub fn with(&self, changes: &Constants) -> Result<Self> {
        let mut scenario = self.clone();
        for (name, value) in changes {
            let describe_error =
                |error| Error::Settings(format!("cannot set `{name}` to {value}: {error}").into());
            let mut fields = serde_json::to_value(&scenario).map_err(describe_error)?;
            fields[name] = value.clone();
            // TOML's `nan` and `inf` arrive as null.
            if value.is_null() {
                return Err(Error::Settings(
                    format!("`{name}` must have a finite value").into(),
                ));
            }
            scenario = serde_json::from_value(fields).map_err(describe_error)?;
        }
        Ok(scenario)
    }

    /// Fails if a constant is out of range, or the county would be too large.
    pub fn check(&self) -> Result<()> {
        self.check_ranges()?;
        let reject = |message: &str| Err(Error::Settings(message.into()));
        if self.psi * (1.0 + self.trend) > 1.0 {
            return reject("`trend` takes occupancy above 1; lower it or `psi`");
        }
        if self.seasons == 1
            && (self.trend != 0.0 || self.returns != 1.0 || self.return_chance.is_some())
        {
            return reject("`trend`, `returns` and `return_chance` need `seasons` above 1");
        }
        if self.revisits == 0.0 && (self.returns != 1.0 || self.knowledge != 1.0) {
            return reject(
                "`returns` and `knowledge` multiply casual revisits; set `revisits` above 0",
            );
        }
        if self.recorders == Some(0) && self.needs_recorders() {
            return reject("lists, `p_finder` and `year_listers` need `recorders` above 0");
        }
        let units = (self.sites * self.seasons) as f64;
        let extra_visit_mean = match self.rule {
            Rule::Fixed => 0.0,
            _ => self.lambda.max(self.lambda0.unwrap_or(0.0)),
        };
        let visits_per_unit = self.base_visits as f64
            + self.revisits * self.returns.max(1.0) * self.knowledge.max(1.0)
            + extra_visit_mean
            + (if self.false_records > 0.0 {
                1.0
            } else {
                self.psi
            }) * (self.follow_up() * self.lambda + self.alerts * self.alert_visits);
        let visits =
            units * visits_per_unit * self.visit_chance.max(self.return_chance.unwrap_or(0.0));
        if visits > MAX_VISITS {
            return reject(
                "the county could have over 100 million visits; use fewer sites, seasons or visits",
            );
        }
        if visits * self.species as f64 > MAX_DETECTION_DRAWS
            || units * self.species as f64 > MAX_STATES
        {
            return reject(
                "the county is too large for that many species; use fewer sites, seasons or species",
            );
        }
        Ok(())
    }

    fn check_ranges(&self) -> Result<()> {
        let to_f64 = |value: usize| Some(value as f64);
        let ranges = [
            ("sites", to_f64(self.sites), 1.0, 5e6),
            ("psi", Some(self.psi), 0.0, 1.0),
            ("p", Some(self.p), 0.0, 1.0),
            ("base_visits", to_f64(self.base_visits), 1.0, 1e4),
            ("lambda", Some(self.lambda), 0.0, 1e4),
            ("lambda0", self.lambda0, 0.0, 1e4),
            ("a", Some(self.a), 0.0, 1.0),
            ("b", Some(self.b), 0.0, 1.0),
            ("follow_up", self.follow_up, 0.0, 1.0),
            ("size", Some(self.size), 0.01, 1e6),
            ("stop_after_record", Some(self.stop_after_record), 0.0, 1.0),
            ("habitat_effect", self.habitat_effect, -5.0, 5.0),
            ("quality_effect", self.quality_effect, -5.0, 5.0),
            ("attraction", Some(self.attraction), -10.0, 10.0),
            ("p_sd", Some(self.p_sd), 0.0, 5.0),
            ("p_after_record", self.p_after_record, 0.0, 1.0),
            ("p_finder", self.p_finder, 0.0, 1.0),
            (
                "recorders",
                self.recorders.and_then(to_f64),
                0.0,
                MAX_RECORDERS as f64,
            ),
            ("loyalty", Some(self.loyalty), 0.0, 1.0),
            ("year_listers", Some(self.year_listers), 0.0, 1.0),
            ("false_records", Some(self.false_records), 0.0, 1.0),
            ("verified", Some(self.verified), 0.0, 1.0),
            ("species", to_f64(self.species), 1.0, 5000.0),
            ("effort_sd", Some(self.effort_sd), 0.0, 5.0),
            ("seasons", to_f64(self.seasons), 1.0, 200.0),
            (
                "first_season",
                Some(self.first_season.into()),
                1600.0,
                2400.0,
            ),
            ("trend", Some(self.trend), -1.0, 100.0),
            ("epsilon", Some(self.epsilon), 0.0, 1.0),
            ("visit_chance", Some(self.visit_chance), 0.0, 1.0),
            ("revisits", Some(self.revisits), 0.0, 1e4),
            ("popularity_sd", Some(self.popularity_sd), 0.0, 3.0),
            ("return_chance", self.return_chance, 0.0, 1.0),
            ("returns", Some(self.returns), 0.0, 100.0),
            ("knowledge", Some(self.knowledge), 0.0, 100.0),
            ("alerts", Some(self.alerts), 0.0, 1.0),
            ("alert_visits", Some(self.alert_visits), 0.0, 1e4),
        ];
        for (name, value, min, max) in ranges {
            if let Some(value) = value.filter(|value| !(min..=max).contains(value)) {
                let message = format!("`{name}` is {value}; give a value from {min} to {max}");
                return Err(Error::Settings(message.into()));
            }
        }
        Ok(())
    }

    /// Expected records over expected visits, where that has a closed form: one season of alike
    /// sites under the fixed, sighting or latent rule.
    pub fn expected_reporting_rate(&self) -> Option<f64> {
        let are_sites_identical =
            self.habitat_effect() == 0.0 && self.quality_effect() == 0.0 && self.p_sd == 0.0;
        let is_p_constant =
            self.p_after_record.is_none() && self.false_records == 0.0 && !self.needs_recorders();
        let other_visits = self.revisits + self.alerts + self.stop_after_record > 0.0;
        if self.seasons > 1 || !are_sites_identical || !is_p_constant || other_visits {
            return None;
        }
        let base_detection_probability = 1.0 - (1.0 - self.p).powi(self.base_visits as i32);
        let (if_occupied, if_unoccupied) = match self.rule {
            Rule::Fixed | Rule::Sighting => (
                self.follow_up() * base_detection_probability * self.lambda,
                0.0,
            ),
            Rule::Latent if self.follow_up() == 0.0 => (
                self.a * self.lambda,
                self.b * self.lambda0.unwrap_or(self.lambda),
            ),
            _ => return None,
        };
        let base_count = self.base_visits as f64;
        let visits = base_count + self.psi * if_occupied + (1.0 - self.psi) * if_unoccupied;
        Some(self.psi * self.p * (base_count + if_occupied) / visits)
    }

    pub(super) fn follow_up(&self) -> f64 {
        self.follow_up.unwrap_or(match self.rule {
            Rule::Sighting => 1.0,
            Rule::Mixed => 0.7,
            _ => 0.0,
        })
    }

    pub(super) fn habitat_effect(&self) -> f64 {
        self.habitat_effect
            .unwrap_or(f64::from(self.rule == Rule::Covariate))
    }

    pub(super) fn quality_effect(&self) -> f64 {
        self.quality_effect
            .unwrap_or(f64::from(self.rule == Rule::Quality))
    }

    pub(super) fn recorders(&self) -> usize {
        let compute_default_count =
            || self.sites.div_ceil(20).min(MAX_RECORDERS) * usize::from(self.needs_recorders());
        self.recorders.unwrap_or_else(compute_default_count)
    }

    fn needs_recorders(&self) -> bool {
        self.species > 1 || self.p_finder.is_some() || self.year_listers > 0.0
    }

    /// How far a season is from the first (0) to the last (1).
    pub(super) fn compute_season_fraction(&self, season: usize) -> f64 {
        match self.seasons {
            1 => 1.0,
            seasons => season as f64 / (seasons - 1) as f64,
        }
    }
}
