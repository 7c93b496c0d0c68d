//! The words that record files use for presence, absence and rejection.

use crate::input::NumberStyle;
use crate::names::{equals_any, parse_bool, starts_with_any};

/// Whether `text` means present or absent, in whatever column it occurs.
pub(crate) fn parse_explicit_presence(text: &str) -> Option<bool> {
    const PRESENT_WORDS: &str = "present|presence|detected|seen|found|observed|recorded|positive|présent|presente|aanwezig|anwesend";
    const ABSENT_WORDS: &str = "absent|absence|abs|not detected|notdetected|undetected|non-detection|not seen|not found|not present|not observed|not recorded|none|none seen|none found|nil|zero|negative|ausente|assente|afwezig|abwesend";
    // Most cells of most files are this word.
    if text.eq_ignore_ascii_case("present") {
        return Some(true);
    }
    let text = text.trim_end_matches('.').to_lowercase().replace('_', " ");
    let is_listed = |words: &str| words.split('|').any(|word| word == text);
    is_listed(PRESENT_WORDS)
        .then_some(true)
        .or(is_listed(ABSENT_WORDS).then_some(false))
}

/// Whether `text` is a code for present or absent. Other kinds of status use these codes too.
pub(super) fn parse_presence_code(text: &str) -> Option<bool> {
    parse_bool(text).or(equals_any(text, &["p", "x", "a"]).then(|| !equals_any(text, &["a"])))
}

/// Whether `text` means present or absent in a column that is known to say which.
#[inline]
pub(super) fn parse_presence(text: &str) -> Option<bool> {
    // Darwin Core's older vocabulary has degrees of presence.
    let parse_degree = || equals_any(text, &["common", "rare", "irregular"]).then_some(true);
    parse_presence_code(text)
        .or_else(|| parse_explicit_presence(text))
        .or_else(parse_degree)
}

/// Whether a cell of a count column, which is often free text, says that nothing was found.
#[inline]
pub(super) fn is_zero_count(text: &str, style: NumberStyle) -> bool {
    match text.as_bytes() {
        [b'1'..=b'9', ..] | [b'X'] => false,
        [b'0', b' ', unit @ ..] => !unit.iter().any(u8::is_ascii_digit),
        [b'0', ..] => style.parse(text) == Some(0.0),
        _ => equals_any(text, &["no", "false"]) || parse_explicit_presence(text) == Some(false),
    }
}

/// Whether a cell of a count or status column says that no survey was made.
#[inline]
pub(super) fn is_unsurveyed(text: &str) -> bool {
    equals_any(
        text,
        &[
            "not surveyed",
            "not visited",
            "not checked",
            "not searched",
            "no survey",
        ],
    )
}

/// Whether a verifier's verdict rejects or doubts the record.
pub(super) fn is_rejection(verdict: &str) -> bool {
    const REJECTION_STEMS: &str = "reject|not accept|unaccept|incorrect|not correct|invalid|not valid|not proven|unproven|not approved|unable to verify|erroneous|error|wrong|misident|doubtful|dubious|implausible|unlikely";
    if equals_any(verdict, &["accepted", "unconfirmed"]) {
        return false;
    }
    let verdict = verdict.to_lowercase().replace(['_', '-'], " ");
    REJECTION_STEMS
        .split('|')
        .any(|stem| verdict.contains(stem))
}

/// Whether a flag or a verifier's verdict says that the record is certain.
pub(crate) fn is_certain(text: &str) -> bool {
    const ACCEPTING_WORDS: [&str; 13] = [
        "accepted",
        "correct",
        "verified",
        "confirmed",
        "validated",
        "valid",
        "approved",
        "certain",
        "research",
        "godkänd",
        "ja",
        "oui",
        "x",
    ];
    const NEGATING_WORDS: [&str; 15] = [
        "not", "non", "no", "un", "be", "needs", "awaiting", "pending", "assumed", "presumed",
        "probably", "possibly", "likely", "ej", "inte",
    ];
    // Most cells of most files are one of these.
    if equals_any(text, &["accepted", "unconfirmed"]) {
        return text.eq_ignore_ascii_case("accepted");
    }
    if let Some(flag) = parse_bool(text) {
        return flag;
    }
    let text = text.to_lowercase();
    let has_word = |words: &[&str]| {
        text.split(|character: char| !character.is_alphabetic())
            .any(|word| words.contains(&word))
    };
    has_word(&ACCEPTING_WORDS) && !has_word(&NEGATING_WORDS) && !is_rejection(&text)
}

/// Whether a flag, or Darwin Core's `degreeOfEstablishment`, says that the organism is not wild.
pub(super) fn is_captive(text: &str) -> bool {
    parse_bool(text) == Some(true)
        || starts_with_any(text, &["captive", "cultivated"])
        || text.ends_with("/d002")
        || text.ends_with("/d003")
}

/// Whether an identification qualifier, such as `cf.` or `aff. virens`, doubts the species.
pub(super) fn is_doubtful_qualifier(text: &str) -> bool {
    let first_word = text.split(['.', ' ']).next().unwrap_or("");
    text.contains('?')
        || equals_any(
            first_word,
            &[
                "cf",
                "aff",
                "nr",
                "near",
                "sp",
                "spp",
                "indet",
                "uncertain",
                "unsure",
                "probable",
                "possible",
            ],
        )
}
