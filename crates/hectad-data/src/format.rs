//! Formatting of numbers and lists for notes, summaries and pages.

/// The placeholder for a missing value.
pub const NONE: &str = "–";

/// An integer with thousands separators.
pub fn format_count(value: impl ToString) -> String {
    let digits = value.to_string();
    let groups = digits.as_bytes().rchunks(3).rev();
    let groups: Vec<_> = groups.map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// A count and its noun: "1 site", "2 sites".
pub fn format_count_with_noun(value: impl ToString, noun: &str) -> String {
    let value = format_count(value);
    let suffix = if value == "1" || noun.ends_with("species") {
        ""
    } else {
        "s"
    };
    format!("{value} {noun}{suffix}")
}

/// A number with a true minus sign, and none on zero.
pub fn format_decimal(value: f64, decimals: usize) -> String {
    let magnitude = format!("{:.decimals$}", value.abs());
    let is_zero = magnitude.chars().all(|c| matches!(c, '0' | '.'));
    if value < 0.0 && !is_zero {
        format!("−{magnitude}")
    } else {
        magnitude
    }
}

/// A proportion in percent, without the sign. It never rounds to 0 or 100.
pub fn format_percentage(proportion: f64) -> String {
    match 100.0 * proportion {
        value if value <= 0.0 => "0".into(),
        value if value < 0.05 => "<0.1".into(),
        value if value < 9.95 => format_decimal(value, 1),
        value if (99.5..100.0).contains(&value) => ">99".into(),
        value => format_decimal(value, 0),
    }
}

/// A proportion: "23%", "4.2%".
pub fn format_percent(proportion: f64) -> String {
    format!("{}%", format_percentage(proportion))
}

/// One count as a percentage of another.
pub fn format_percent_of(numerator: usize, denominator: usize) -> String {
    format_percent(numerator as f64 / denominator.max(1) as f64)
}

/// A relative change: "+12%", "−30%".
pub fn format_change(change: f64) -> String {
    match (100.0 * change).round() {
        value if value >= 1e5 => "over +100,000%".into(),
        value if value > 0.0 => format!("+{}%", format_count(value)),
        value => format!("{}%", format_decimal(value, 0)),
    }
}

/// A p-value: "p = 0.03", "p < 0.001".
pub fn format_p_value(p: f64) -> String {
    match p {
        ..0.001 => "p < 0.001".into(),
        ..0.1 => format!("p = {p:.3}"),
        _ => format!("p = {p:.2}"),
    }
}

/// "a, b and c".
pub fn format_list(items: &[String]) -> String {
    match items {
        [leading_items @ .., last_item] if !leading_items.is_empty() => {
            format!("{} and {last_item}", leading_items.join(", "))
        }
        _ => items.concat(),
    }
}

/// "a, b, c", or the first few "and 12 more".
pub fn format_name_list(names: &[impl AsRef<str>]) -> String {
    const MAX_NAMES: usize = 20;
    let listed_names: Vec<&str> = names.iter().take(MAX_NAMES).map(AsRef::as_ref).collect();
    match names.len().saturating_sub(MAX_NAMES) {
        0 if names.is_empty() => "none".into(),
        0 => listed_names.join(", "),
        omitted_count => format!(
            "{} and {} more",
            listed_names.join(", "),
            format_count(omitted_count)
        ),
    }
}

/// The text with a capital letter first.
pub fn capitalise(text: &str) -> String {
    let mut letters = text.chars();
    let first_letter = letters.next().into_iter().flat_map(char::to_uppercase);
    first_letter.chain(letters).collect()
}

/// The text as a sentence, with its capital and its full stop.
pub fn format_sentence(text: &str) -> String {
    capitalise(text.trim().trim_end_matches('.')) + "."
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percent_never_rounds_to_zero_or_one_hundred() {
        let percent_texts = [0.0, 1e-5, 0.042, 0.0999, 0.23, 0.998, 1.0].map(format_percent);
        assert_eq!(
            percent_texts,
            ["0%", "<0.1%", "4.2%", "10%", "23%", ">99%", "100%"]
        );
    }

    #[test]
    fn change_has_a_sign() {
        let change_texts = [-0.3, -0.001, 0.12, 11.0, 1e30].map(format_change);
        assert_eq!(
            change_texts,
            ["−30%", "0%", "+12%", "+1,100%", "over +100,000%"]
        );
    }

    #[test]
    fn count_has_thousands_separators() {
        assert_eq!(
            [0, 999, 1000, 1234567].map(format_count),
            ["0", "999", "1,000", "1,234,567"]
        );
    }
}
