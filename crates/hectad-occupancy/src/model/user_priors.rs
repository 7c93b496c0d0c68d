//! Parsing of `--prior`, and the check that each names a term.

use std::collections::BTreeMap;

use hectad_latent::Scale;

use crate::defaults::latent_priors::DEFAULT_PRIORS;
use crate::format::format_name_list;
use crate::hierarchical::ModelTerm;
use crate::{Error, Message, Result, message};

/// Parses each `NAME=LOW..HIGH` or `NAME=VALUE`.
pub(super) fn parse_priors(entries: &[String]) -> Result<BTreeMap<String, Scale>> {
    let parse_entry = |entry: &str| {
        let entry = entry.replace(' ', "");
        let (name, value) = entry.rsplit_once('=')?;
        let parse_number =
            |text: &str| text.parse::<f64>().ok().filter(|number| number.is_finite());
        let scale = match value.split_once("..") {
            Some((lower, upper)) => {
                let (lower, upper) = (parse_number(lower)?, parse_number(upper)?);
                (lower < upper).then_some(Scale::Range(lower, upper))?
            }
            None => Scale::Fixed(parse_number(value)?),
        };
        Some((name.to_owned(), scale))
    };
    let to_error = |entry: &str| {
        Error::Settings(message!(
            "{} cannot be `{entry}`; give NAME=LOW..HIGH, a 95% range with LOW below HIGH, or NAME=VALUE",
            Message::option("prior")
        ))
    };
    entries
        .iter()
        .map(|entry| parse_entry(entry).ok_or_else(|| to_error(entry)))
        .collect()
}

/// Rejects a prior that names no term, and a standard deviation's prior that is not positive.
pub(super) fn check_prior_names(
    priors: &BTreeMap<String, Scale>,
    terms: &[ModelTerm],
) -> Result<()> {
    for (name, scale) in priors {
        // A smooth by a factor has a term for each level, and they share one prior.
        let is_named = |term: &&ModelTerm| {
            term.name
                .strip_prefix(name.as_str())
                .is_some_and(|suffix| suffix.is_empty() || suffix.starts_with(':'))
        };
        let is_positive = match *scale {
            Scale::Range(lower, _) => lower > 0.0,
            Scale::Fixed(value) => value >= 0.0,
            Scale::Estimated => true,
        };
        if !is_positive
            && terms
                .iter()
                .filter(is_named)
                .any(|term| term.prior.get_scale().is_some())
        {
            return Err(Error::Settings(message!(
                "the prior of `{name}` is on a standard deviation, so its range must be above 0"
            )));
        }
        // A default term may be absent for one species of many, so its name is always accepted.
        let is_default = DEFAULT_PRIORS.iter().any(|prior| prior.0 == name);
        if !is_default && !terms.iter().any(|term| is_named(&term)) {
            let mut names = Vec::from_iter(
                terms
                    .iter()
                    .map(|term| term.name.as_str())
                    .filter(|name| name.contains(':')),
            );
            names.dedup();
            return Err(Error::Settings(message!(
                "there is no prior called `{name}`; this model has {}",
                format_name_list(&names)
            )));
        }
    }
    Ok(())
}
