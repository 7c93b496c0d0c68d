//! The summary of one species' fit.

use std::fmt::{self, Display, Formatter};

use hectad_report::labels;
use hectad_stats::format::{self, format_count};
use hectad_stats::{Estimate, Fit, GoodnessOfFit, IntervalMethod, Model, Series};

use super::text::{
    format_decimal, format_estimate, format_optional, format_probability, format_two_decimals, row,
    write_columns, write_paragraph,
};
use super::visits;
use crate::{Message, SpeciesFit, message, trends};

impl Display for SpeciesFit {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        let fit = &self.fit;
        visits::write_heading(formatter, self.species.as_deref(), &self.seasons, fit)?;
        visits::write_visit_pattern(formatter, fit)?;
        write_estimates(formatter, self)?;
        if let Some(overall_series) = trends::get_overall_series(fit) {
            write_seasons(formatter, fit, overall_series)?;
        }
        write_regions(formatter, self)?;
        write_coefficients(formatter, fit)?;
        (self.goodness_of_fit.iter()).try_for_each(|test| write_goodness_of_fit(formatter, test))
    }
}

/// Two columns, the default's and the conditional model's, unless they are the same model.
fn build_comparison_row(
    fit: &Fit,
    label: &str,
    primary_text: String,
    conditional_text: String,
) -> Vec<String> {
    match fit.model {
        Model::Conditional => row![label, primary_text],
        _ => row![label, primary_text, conditional_text],
    }
}

fn write_estimates(formatter: &mut Formatter, species: &SpeciesFit) -> fmt::Result {
    let fit = &species.fit;
    let method = match fit.interval_method {
        IntervalMethod::Wald => "",
        IntervalMethod::Profile => " profile",
        IntervalMethod::Bootstrap => " bootstrap",
    };
    writeln!(formatter, "\nEstimates, with 95%{method} intervals")?;
    let format_pair =
        |label: &str, primary_estimate, conditional_estimate: Option<Estimate>, format_value| {
            let conditional_estimate = conditional_estimate
                .map_or(String::new(), |value| format_estimate(value, format_value));
            build_comparison_row(
                fit,
                label,
                format_estimate(primary_estimate, format_value),
                conditional_estimate,
            )
        };
    let occupancy = match species.seasons[..] {
        [_, .., last_season] => format!("Occupancy in {last_season}"),
        _ => "Occupancy".into(),
    };
    let mut rows = vec![
        build_comparison_row(fit, "", fit.model.to_string(), "conditional".into()),
        format_pair(
            &occupancy,
            fit.occupancy,
            Some(fit.conditional_occupancy),
            format_probability,
        ),
        format_pair("Detection", fit.detection, None, format_probability),
    ];
    let mut definitions =
        String::from("Detection is the chance that a visit to such a site records it.");
    if let Some(abundance) = fit.abundance {
        rows.push(format_pair(
            "Mean abundance",
            abundance,
            None,
            format_decimal,
        ));
        definitions = "Detection is the chance that a visit records any one individual. Abundance is inferred from how detection differs between sites, so treat it as an index.".into();
    }
    if let Some(estimates) = &fit.false_positives {
        rows.push(format_pair(
            "False records",
            estimates.probability,
            None,
            format_decimal,
        ));
        rows.extend(estimates.certainty.map(|certainty| {
            format_pair(
                "Certain, of true records",
                certainty,
                None,
                format_probability,
            )
        }));
        definitions += &format!(
            " False records are the same chance at a site without it. {} of the {} records are certain.",
            format_count(estimates.n_certain),
            format_count(fit.n_detections)
        );
    }
    if let Some(overall_series) = trends::get_overall_series(fit) {
        let conditional_series = trends::get_conditional_series(fit);
        for (from_season, to_season) in species.list_change_periods() {
            let get_change =
                |series: &Series| series.change(from_season, to_season).unwrap_or_default();
            let label = format!("Change, {from_season} to {to_season}");
            rows.push(format_pair(
                &label,
                get_change(overall_series),
                conditional_series.map(get_change),
                format::format_change,
            ));
            let compute_growth_rate = |series: &Series| {
                trends::slice_series(series, (from_season, to_season)).growth_rate()
            };
            let format_value = |rate| format!("{:+.1}%", 100.0 * rate);
            rows.push(format_pair(
                "  growth a year",
                compute_growth_rate(overall_series),
                conditional_series.map(compute_growth_rate),
                format_value,
            ));
        }
    }
    write_columns(formatter, &rows)?;
    let conditional_explanation = match fit.model {
        Model::Conditional => Message::default(),
        _ if fit.abundance.is_some() || fit.false_positives.is_some() => {
            " The conditional model takes every visit as given.".into()
        }
        _ => {
            message!(
                " The conditional model is the usual one, which takes every visit as given; \
             {} tests whether revisits have biased it.",
                Message::command("diagnose")
            )
        }
    };
    let explanation = format!(
        "Occupancy is the share of these sites that hold the species. {definitions}{conditional_explanation}"
    );
    write_paragraph(formatter, "  ", &explanation)
}

fn write_seasons(formatter: &mut Formatter, fit: &Fit, overall_series: &Series) -> fmt::Result {
    writeln!(formatter, "\nOccupancy by season")?;
    let mut rows = vec![build_comparison_row(
        fit,
        "",
        fit.model.to_string(),
        "conditional".into(),
    )];
    for (&season, &primary_estimate) in overall_series.seasons.iter().zip(&overall_series.occupancy)
    {
        let conditional_estimate = trends::get_conditional_series(fit)
            .and_then(|series| trends::get_season_estimate(series, season));
        let [primary_estimate, conditional_estimate] =
            [primary_estimate, conditional_estimate.unwrap_or_default()]
                .map(|value| format_estimate(value, format_probability));
        rows.push(build_comparison_row(
            fit,
            &season.to_string(),
            primary_estimate,
            conditional_estimate,
        ));
    }
    write_columns(formatter, &rows)
}

fn write_regions(formatter: &mut Formatter, species: &SpeciesFit) -> fmt::Result {
    let regions = trends::get_regions(&species.fit)
        .get(1..)
        .unwrap_or_default();
    if regions.is_empty() {
        return Ok(());
    }
    writeln!(formatter, "\nBy region")?;
    let period = species.list_change_periods().pop();
    let mut rows = vec![match period {
        Some((from, to)) => row![
            "",
            "sites",
            "last occupancy",
            format!("change, {from} to {to}")
        ],
        None => row!["", "sites", "occupancy"],
    }];
    for region in regions {
        let series = &region.projected;
        let change = period.map(|(from_season, to_season)| {
            series.change(from_season, to_season).unwrap_or_default()
        });
        rows.push(row![
            region.region,
            format_count(region.n_sites),
            format_estimate(
                series.occupancy.last().copied().unwrap_or_default(),
                format_probability
            ),
            change.map_or(String::new(), |change| format_estimate(
                change,
                format::format_change
            )),
        ]);
    }
    write_columns(formatter, &rows)?;
    for region in regions {
        if let Some(note) = &region.note {
            write_paragraph(formatter, "  - ", format!("{}: {note}", region.region))?;
        }
    }
    Ok(())
}

fn write_coefficients(formatter: &mut Formatter, fit: &Fit) -> fmt::Result {
    let scale = if fit.abundance.is_some() {
        "log scale for abundance and the logit scale for p"
    } else {
        "logit scale"
    };
    writeln!(formatter, "\nModel, on the {scale}")?;
    let formulas = labels::list_formulas(fit).map(|(purpose, formula)| row![purpose, formula]);
    write_columns(formatter, &Vec::from_iter(formulas))?;
    (labels::compose_glossary(fit).iter())
        .try_for_each(|glossary| write_paragraph(formatter, "  ", glossary))?;
    writeln!(formatter)?;
    // A dynamic model has a step for each season in several formulas, and a model of late first records.
    let (hidden_coefficients, shown_coefficients): (Vec<_>, Vec<_>) = (fit.coefficients.iter())
        .partition(|term| term.name.contains(":walk(") || term.name.starts_with("later:"));
    let mut rows = vec![row!["", "estimate", "se", "lower", "upper"]];
    for coefficient in shown_coefficients {
        let value = coefficient.value;
        let [estimate, se, lower, upper] =
            [value.estimate, coefficient.se, value.lower, value.upper]
                .map(|number| format_optional(number, format_decimal));
        rows.push(row![coefficient.name, estimate, se, lower, upper]);
    }
    write_columns(formatter, &rows)?;
    if !hidden_coefficients.is_empty() {
        let hidden_coefficients = hidden_coefficients.len();
        writeln!(
            formatter,
            "  {hidden_coefficients} more, for changes between seasons and late first records, are in {}.",
            Message::option("json")
        )?;
    }
    if let Some(effect) = &fit.random_effect {
        let (name, sigma) = (&effect.name, format_decimal(effect.sigma));
        writeln!(
            formatter,
            "  Random intercept {name}: standard deviation {sigma}"
        )?;
    }
    if !fit.variances.is_empty() {
        let mut rows = vec![row!["Latent term", "sd", "edf", "range in km"]];
        for term in &fit.variances {
            let format_range =
                |range| format_estimate(range, |metres| format_decimal(metres / 1000.0));
            rows.push(row![
                term.name,
                format_estimate(term.sd, format_decimal),
                term.edf.map_or_default(|edf| format!("{edf:.1}")),
                term.range.map_or_default(format_range)
            ]);
        }
        writeln!(formatter)?;
        write_columns(formatter, &rows)?;
    }
    if fit.loglik.is_none() && !fit.variances.is_empty() {
        return Ok(());
    }
    let likelihood = match fit.model {
        _ if !fit.variances.is_empty() => "Marginal log-likelihood",
        Model::Anchored => "Partial log-likelihood",
        _ => "Log-likelihood",
    };
    let aic = fit
        .aic
        .map_or(String::new(), |aic| format!(", AIC {aic:.2}"));
    let (loglik, parameters) = (
        format_optional(fit.loglik, format_two_decimals),
        fit.n_parameters,
    );
    writeln!(
        formatter,
        "  {likelihood} {loglik}, {parameters} parameters{aic}"
    )
}

fn write_goodness_of_fit(formatter: &mut Formatter, test: &GoodnessOfFit) -> fmt::Result {
    writeln!(formatter, "\nGoodness of fit")?;
    let interpretation = match test.p_value {
        ..0.05 => "The model misses something",
        _ => "Nothing shows that the model misses something",
    };
    let score_test_text = format!(
        "{interpretation}: chi-square {:.2} on {} degrees of freedom, {}. The test adds to the model: {}.",
        test.statistic,
        test.df,
        format::format_p_value(test.p_value),
        test.checks.join("; ")
    );
    write_paragraph(formatter, "  ", &score_test_text)?;
    let Some(histories) = &test.mackenzie_bailey else {
        return Ok(());
    };
    let history_test_text = format!(
        "MacKenzie and Bailey's test of whole histories: statistic {:.2}, {}, c-hat {:.2}.",
        histories.chi_square,
        format::format_p_value(histories.p_value),
        histories.c_hat
    );
    write_paragraph(formatter, "  ", &history_test_text)
}
