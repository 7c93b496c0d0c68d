//! The notes of a fit, and their text.

use crate::format::{
    capitalise, format_count, format_count_with_noun, format_name_list, format_percent,
};
use crate::predictor::Predictor;
use crate::{Message, message};

/// A finding about a fit or its data. Counts of sites and visits are `usize`.
#[derive(Debug, Clone, PartialEq)]
pub enum Note {
    // Why there is no estimate.
    NoDetections,
    EarlierDetectionNotIdentified,
    NoRepeatVisits,
    NotConverged,
    IndistinguishableStates,

    // Why the status is not `interior`.
    Aliased {
        predictor: Predictor,
        dropped: Vec<String>,
        retained: Vec<String>,
    },
    /// Each holds the identified product of psi and p.
    SingleVisitRidge(f64),
    NoVisitAfterDetectionRidge(f64),
    /// The coefficients that are not identified.
    Ridge(Vec<String>),
    InfiniteCountSize,
    InfiniteCountMean,
    InfiniteAbundance,
    NoFalsePositives,
    /// Every fitted probability is 0 or every one is 1.
    Saturated {
        predictor: Predictor,
        is_at_one: bool,
    },
    FullOccupancy {
        is_every_site_detected: bool,
    },
    /// Some levels' mean probabilities are 0 or 1.
    ExtremeLevels {
        predictor: Predictor,
        variable: String,
        extreme_levels: Vec<(String, f64)>,
        other_levels: Vec<(String, f64)>,
        includes_baseline: bool,
    },
    Separation {
        predictor: Predictor,
        coefficients: Vec<String>,
    },
    BoundarySeason,
    ZeroRandomSd,
    InfiniteRandomSd,

    // Why the estimate is weak.
    WideInterval {
        lower: f64,
        upper: f64,
    },
    SecondMode {
        loglik_difference: f64,
        occupancy: f64,
    },
    FewDetectedSites {
        site_count: usize,
        can_profile: bool,
    },
    SingleVisits,
    NoVisitAfterDetection,
    LowerDetectionOnRevisits,
    HigherDetectionOnRevisits,
    FailedRefits {
        failed_count: usize,
        replicates: usize,
    },

    // How the records constrain the estimates.
    Raised {
        recorded_proportion: f64,
        model_estimate: f64,
        has_set_aside: bool,
    },
    Rejected {
        recorded_proportion: f64,
        model_estimate: f64,
        has_set_aside: bool,
    },
    RaisedSeasons(Vec<String>),
    RejectedSeasons {
        seasons: Vec<String>,
        has_set_aside: bool,
    },
    ConstrainedRegions(Vec<String>),

    // What was done with the data and the formulas.
    FewShortHistories {
        short_unit_count: usize,
        total: usize,
        modal_visits: usize,
        base_visits: usize,
    },
    NoCertainRecords,
    ConstantTransitions,
    FirstDayAdded,
    FirstDayAdvised,
    /// The trials that were dropped, and how many lack each variable.
    DroppedTrials(usize, Vec<(String, usize)>),
    Imputed {
        variable: String,
        visits: usize,
    },
    MissingRegion {
        variable: String,
        visits: usize,
    },
    CarriedForward {
        variable: String,
        seasons: usize,
    },
    UnsupportedTerms(Vec<String>),
    RegionNotInFormula {
        predictor: Predictor,
        variable: String,
    },
    IterationLimit,
    PosteriorIntervals,
    UnweightedSites(usize),
    UnpredictableSites(usize),
    SeparateSeasons,

    // Why a region has no estimate.
    RegionNotVisited,
    RegionWithoutRecords,
    RegionWithOnlySetAsideRecords,
}

fn describe_predictor(predictor: Predictor) -> String {
    capitalise(match predictor {
        Predictor::Occupancy => "occupancy (psi)",
        Predictor::Detection => "detection (p)",
        Predictor::FalsePositive => "the probability of a false record (fp)",
        Predictor::Certainty => "the share of true records that are certain (b)",
        Predictor::Colonisation => "colonisation (gamma)",
        Predictor::Extinction => "extinction (epsilon)",
        Predictor::ExtraVisits => "the chance of extra visits at occupied sites",
        Predictor::ExtraVisitsUnoccupied => "the chance of extra visits at empty sites",
        Predictor::LateDetection => "the chance of a later record",
        other => other.name(),
    })
}

fn format_items<T>(items: &[T], format_item: impl Fn(&T) -> String) -> String {
    format_name_list(&Vec::from_iter(items.iter().map(format_item)))
}

impl Note {
    /// The note in sentences.
    pub fn to_message(&self) -> Message {
        let format_conditional_option = || Message::option_with_value("model", "conditional");
        let penalise = || Message::option("penalise");
        let format_removal_advice = || {
            message!(
                "If visits stopped at the first record by design, use {}.",
                format_conditional_option()
            )
        };
        let format_anchoring_advice = || {
            message!(
                "Its interval is widened to hold the conditional model's. Put the date or the visit number in the formula for p or, if the visits were planned, use {} or {}.",
                format_conditional_option(),
                Message::option("base-visits")
            )
        };
        let format_bound_advice = |has_set_aside: &bool| {
            match has_set_aside {
            true => "Records on visits that are no trials prove their sites, but tell nothing of detection. To use them, mark complete lists as such, or give a table of visits with a `detected` column.".into(),
            false => message!("Detection or occupancy varies in a way that the formulas lack: add covariates, or try {}.", format_conditional_option()),
        }
        };
        match self {
            Self::NoDetections => "The species has no detections, so occupancy cannot be estimated: an absent species (psi = 0) and an undetectable one (p = 0) fit equally well.".into(),
            Self::EarlierDetectionNotIdentified => message!("With one base visit, the anchored model learns detection only from visits after a record, so `seen_before` leaves occupancy and detection not identified. Remove it, or use {}.", format_conditional_option()),
            Self::NoRepeatVisits => message!("No visit that the model reads is a repeat, so nothing tells occupancy from detection. Repeat visits to sites with records are needed. {}", format_removal_advice()),
            Self::NotConverged => message!("The search found no maximum, so there is no estimate. Try simpler formulas, or {}.", penalise()),
            Self::IndistinguishableStates => message!("There is no estimate: one rate of records fits all the sites, so they could be all occupied, or all empty with false records. Mark the records that are certain, or leave out {}.", Message::option("fp")),
            Self::InfiniteAbundance => message!("Abundance has no finite estimate: the likelihood keeps rising as it grows and p falls, because detection differs too little between sites. It is held near 1,000 at most, and the coefficients are not given. Use {} in place of {}.", Message::option("psi"), Message::option("abundance")),
            Self::NoFalsePositives => "The probability of a false record (fp) is estimated at 0, on the boundary: the doubtful records need no explanation but occupancy.".into(),
            Self::NoCertainRecords => "No record is certain, so false records are told from true ones only by their lower rate. Occupied sites where the species is hard to find then pass for empty ones, which understates occupancy.".into(),
            Self::ConstantTransitions => message!("With false records, colonisation and extinction are constant by default, so the trend is smooth. For a value in each season, use {} and {}.", Message::option_with_value("gamma", "~factor(season)"), Message::option_with_value("epsilon", "~factor(season)")),
            Self::Aliased { predictor, dropped, retained } => {
                let [dropped, retained] = [dropped, retained].map(|names| format_items(names, |name| format!("`{name}`")));
                message!("In the formula for {predictor}, {dropped} is collinear with the other columns ({retained}), so its effect is not identified. It was dropped, and the results are those of the model without it.")
            }
            Self::SingleVisitRidge(product) => message!("With one visit to each site, occupancy and detection cannot be told apart. Only their product is identified: psi × p = {product:.3}. Repeat visits are needed."),
            Self::NoVisitAfterDetectionRidge(product) => message!("No visit followed a record, so the anchored model cannot tell occupancy from detection. Only their product is identified: psi × p = {product:.3}. {}", format_removal_advice()),
            Self::Ridge(coefficients) => message!("The data cannot tell these coefficients apart: {}. The values that are given are identified. Try simpler formulas, or {}.", format_name_list(coefficients), penalise()),
            Self::InfiniteCountSize => "The extra visits vary no more than Poisson counts, so the negative binomial's size is infinite, on the boundary.".into(),
            Self::InfiniteCountMean => "The mean number of extra visits has no finite estimate in one state, which gets no such visits.".into(),
            Self::Saturated { predictor, is_at_one } => message!("{} is estimated at {}, on the boundary, so it has no standard error.", describe_predictor(*predictor), if *is_at_one { "1" } else { "0" }),
            Self::FullOccupancy { is_every_site_detected } => {
                let saturation_note = Self::Saturated { predictor: Predictor::Occupancy, is_at_one: true };
                let reason = match is_every_site_detected {
                    true => "Every site has a record. Its interval is a one-sided profile interval.",
                    false => "Missed visits alone can account for the sites with no record. Read its one-sided profile interval, not the estimate.",
                };
                message!("{} {reason}", saturation_note.to_message())
            }
            Self::ExtremeLevels { predictor, variable, extreme_levels, other_levels, includes_baseline } => {
                let extreme_levels = format_items(extreme_levels, |(level, mean)| format!("{mean:.0} for the level {level}"));
                let mut text = message!("{} is estimated at {extreme_levels} of `{variable}`, on the boundary, with no standard error.", describe_predictor(*predictor));
                if !other_levels.is_empty() {
                    let other_levels = format_items(other_levels, |(level, mean)| format!("{level} {mean:.3}"));
                    text.push(format!(" For the other levels it is: {other_levels}."));
                }
                if *includes_baseline {
                    text.push(" That level is the baseline, so the other coefficients are infinite too: choose another baseline.");
                }
                text
            }
            Self::Separation { predictor, coefficients } => message!("{} is estimated at 0 or 1 for some covariate values (separation), so there is no finite estimate or standard error for {}. A penalised fit ({}) keeps slopes finite.", describe_predictor(*predictor), format_name_list(coefficients), penalise()),
            Self::BoundarySeason => "A season whose occupancy is 0 or 1 has no interval, nor has a change that involves it. The default formulas keep clear of that.".into(),
            Self::ZeroRandomSd => "The random intercept's standard deviation is estimated at 0, on the boundary: the groups differ no more than by chance.".into(),
            Self::InfiniteRandomSd => "The random intercept's standard deviation has no finite estimate, and is held near 8: each group's probability is close to 0 or 1.".into(),
            Self::WideInterval { lower, upper } => message!("The estimate means little: its interval, {lower:.2} to {upper:.2}, covers most of the possible range."),
            Self::SecondMode { loglik_difference, occupancy } => message!("The likelihood has another maximum close to this one: {loglik_difference:.2} lower in log-likelihood, with mean occupancy {occupancy:.3}. Standard errors describe only the higher maximum."),
            Self::FewDetectedSites { site_count, can_profile } => {
                let consequence = match can_profile {
                    true => message!("and Wald intervals are unreliable; {} gives better ones", Message::option("profile")),
                    false => "are unreliable".into(),
                };
                message!("The estimate rests on records from only {}, so standard errors {}.", format_count_with_noun(site_count, "site"), consequence)
            }
            Self::SingleVisits => "With one visit to each site, occupancy and detection are told apart only by the assumed shape of the logistic curves. Do not rely on the estimate.".into(),
            Self::NoVisitAfterDetection => message!("No visit followed a record, so occupancy and detection are told apart only by the assumed shape of the logistic curves. {}", format_removal_advice()),
            Self::LowerDetectionOnRevisits => message!("Visits after a record found the species no more often than first visits did, so detection may be lower on revisits, which the anchored model takes for full occupancy. {}", format_anchoring_advice()),
            Self::HigherDetectionOnRevisits => message!("The anchored model's own estimate is too low: it is below the share of sites with a record. First visits found the species less often than revisits did. {}", format_anchoring_advice()),
            Self::FailedRefits { failed_count, replicates } => message!("{failed_count} of {replicates} bootstrap refits found no maximum, and are left out of the intervals."),
            Self::Raised { recorded_proportion, model_estimate, has_set_aside } => message!("The estimate is raised to {}, the share of the sites with a record; the trials alone give {}. {}", format_percent(*recorded_proportion), format_percent(*model_estimate), format_bound_advice(has_set_aside)),
            Self::Rejected { recorded_proportion, model_estimate, has_set_aside } => message!("There is no estimate: {} of the sites have a record, so occupancy is at least that, but the trials give {}. {}", format_percent(*recorded_proportion), format_percent(*model_estimate), format_bound_advice(has_set_aside)),
            Self::RaisedSeasons(seasons) => message!("The estimate for {} is raised to the share of the sites with a record, which is more than the trials alone give.", format_name_list(seasons)),
            Self::RejectedSeasons { seasons, has_set_aside } => message!("There is no estimate for {}: far more sites have a record than the trials can account for. {}", format_name_list(seasons), format_bound_advice(has_set_aside)),
            Self::ConstrainedRegions(regions) => message!("In {}, more sites have a record than the model expects. Such an estimate is raised to their share, or left out if it is far below.", format_name_list(regions)),
            Self::FewShortHistories { short_unit_count, total, modal_visits, base_visits } => message!("Only {} of {} sites have fewer than {modal_visits} visits, yet they set the base visits to {base_visits}, which widens the interval. If the first {modal_visits} visits were planned, use {}.", format_count(short_unit_count), format_count(total), Message::option_with_value("base-visits", modal_visits)),
            Self::FirstDayAdded => "The formula for psi gained `base_day`, the day of each site's first visit, with a weak penalty. Sites with more visits had that visit at another time of year, so the day terms in p would otherwise bias the estimate. To go without it, write `- base_day`.".into(),
            Self::FirstDayAdvised => "Sites with more visits had their first one at another time of year. If occupied sites get more visits, that biases this estimate: add `base_day` to the formula for psi, as the default formula does.".into(),
            Self::DroppedTrials(visits, variables) => {
                let causes = format_items(variables, |(name, visits)| format!("{} without `{name}`", format_count(visits)));
                message!("Missing values leave out {}: {causes}.", format_count_with_noun(visits, "visit"))
            }
            Self::Imputed { variable, visits } => message!("`{variable}` is missing for {}, where the default formulas give it a typical effect.", format_count_with_noun(visits, "visit")),
            Self::MissingRegion { variable, visits } => message!("`{variable}` is missing for {}. A site with no value at all counts in the overall estimate, but in no region's.", format_count_with_noun(visits, "visit")),
            Self::CarriedForward { variable, seasons } => message!("`{variable}` has no value for {} of visited sites, which take the site's last value, or else its next. Give {} a table with a season column to set them.", format_count_with_noun(seasons, "season"), Message::option("sites")),
            Self::UnsupportedTerms(terms) => message!("The default formulas go without {}, which these data cannot support.", format_name_list(terms)),
            Self::RegionNotInFormula { predictor, variable } => message!("The formula for {predictor} lacks `{variable}`, so there the regions differ only through its covariates. Add it to give each region an estimate of its own."),
            Self::IterationLimit => "The estimation stopped at its iteration limit, so the results are approximate.".into(),
            Self::PosteriorIntervals => message!("A model with latent terms has intervals from its posterior, so {} and {} change nothing. They apply to formulas of fixed effects: psi for one season, and gamma or epsilon for several.", Message::option("profile"), Message::option("bootstrap")),
            Self::UnweightedSites(sites) => message!("The means leave out {} with no target weight.", format_count_with_noun(sites, "visited site")),
            Self::UnpredictableSites(sites) => message!("{} target sites are left out of the means: they lack a covariate, or have a value that no visited site has.", format_count(sites)),
            Self::SeparateSeasons => "Each season was fitted alone. People return to earlier seasons' records, which makes such a trend rise; the default dynamic model does not have this fault.".into(),
            Self::RegionNotVisited => "No site in this region was visited, so it has no estimate.".into(),
            Self::RegionWithoutRecords => "The species has no records in this region, so it has no estimate.".into(),
            Self::RegionWithOnlySetAsideRecords => "The species' only records in this region are on visits that are no trials, so it has no estimate. Lists that name other species too would give one.".into(),
        }
    }
}

impl From<Note> for Message {
    fn from(note: Note) -> Self {
        note.to_message()
    }
}
