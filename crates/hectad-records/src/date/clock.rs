//! Times of day, and their zones.

use crate::names::starts_with_any;

/// The date and the time of day, either of which may be empty.
pub(super) fn split_date_and_time(text: &str) -> (&str, &str) {
    let Some(colon) = text.find(':') else {
        return match text.split_once('T') {
            Some((date, time)) if date.ends_with(|character: char| character.is_ascii_digit()) => {
                (date, time)
            }
            _ => (text, ""),
        };
    };
    let date = text[..colon].trim_end_matches(|character: char| character.is_ascii_digit());
    (date.trim_end_matches(['T', ' ', ',']), &text[date.len()..])
}

/// Seconds since midnight, from `13:27`, `13:27:05.2+02:00` or `1:27 pm`.
pub fn parse_time_of_day(text: &str) -> Option<u32> {
    let end = text.find(|character: char| !character.is_ascii_digit() && character != ':');
    let (clock_text, remainder) = text.split_at(end.unwrap_or(text.len()));
    let mut parts = clock_text.split(':').map(|part| part.parse::<u32>().ok());
    let (hour, minute) = (parts.next()??, parts.next()??);
    let second = parts.next().flatten().unwrap_or(0);
    let hour = match remainder.trim_start() {
        remainder if starts_with_any(remainder, &["pm", "p.m"]) => hour % 12 + 12,
        remainder if starts_with_any(remainder, &["am", "a.m"]) => hour % 12,
        _ => hour,
    };
    (hour < 24 && minute < 60 && second <= 60).then(|| hour * 3600 + minute * 60 + second)
}

/// The UTC offset of a timestamp in seconds, if it states one.
pub fn parse_utc_offset(text: &str) -> Option<i64> {
    let time = split_date_and_time(text).1;
    if time.ends_with(['Z', 'z']) || time.ends_with("UTC") {
        return Some(0);
    }
    let (sign, offset_text) = time.split_at(time.rfind(['+', '-'])? + 1);
    let offset_text = offset_text.replace(':', "");
    let (hours, minutes) = offset_text.split_at_checked(2)?;
    let seconds = i64::from(hours.parse::<u8>().ok()?) * 3600
        + i64::from(minutes.parse::<u8>().unwrap_or(0)) * 60;
    Some(if sign.ends_with('-') {
        -seconds
    } else {
        seconds
    })
}
