//! Estimates and intervals as text.

pub use hectad_data::format::*;

use crate::Estimate;

/// A proportion's interval: "18–29%".
pub fn format_percent_interval(value: &Estimate) -> String {
    match (value.lower, value.upper) {
        (Some(lower), Some(upper)) => match (format_percentage(lower), format_percent(upper)) {
            (lower, upper) if lower.starts_with('<') || upper.starts_with(['<', '>']) => {
                format!("{lower} to {upper}")
            }
            (lower, upper) => format!("{lower}–{upper}"),
        },
        (Some(lower), None) => format!("at least {}", format_percent(lower)),
        (None, Some(upper)) => format!("at most {}", format_percent(upper)),
        (None, None) => "no interval".into(),
    }
}

/// A change's interval: "−3% to +30%".
pub fn format_change_interval(value: &Estimate) -> String {
    match (value.lower, value.upper) {
        (Some(lower), Some(upper)) => {
            format!("{} to {}", format_change(lower), format_change(upper))
        }
        _ => "no interval".into(),
    }
}

/// A proportion and its interval: "23% (18–29%)".
pub fn format_percent_with_interval(value: &Estimate) -> String {
    append_interval(
        value.estimate.map(format_percent),
        format_percent_interval(value),
    )
}

/// A change and its interval: "+12% (−3% to +30%)".
pub fn format_change_with_interval(value: &Estimate) -> String {
    append_interval(
        value.estimate.map(format_change),
        format_change_interval(value),
    )
}

fn append_interval(estimate: Option<String>, interval: String) -> String {
    estimate.map_or(NONE.into(), |estimate| format!("{estimate} ({interval})"))
}
