//! iCalendar files (RFC 5545) of all-day events.

use hectad_records::Date;

/// The maximum length of a line in bytes, without its line break.
const MAX_LINE_LENGTH: usize = 75;

/// An event that lasts whole days, and does not mark them as busy.
#[derive(Debug, Clone, PartialEq)]
pub struct CalendarEvent {
    /// Identifies it, so that importing it again does not duplicate it.
    pub id: String,
    /// Its title.
    pub summary: String,
    /// Its text.
    pub description: String,
    /// The name of its location.
    pub location: String,
    /// The longitude and latitude of its location.
    pub position: Option<[f64; 2]>,
    /// Its first and last day.
    pub days: [Date; 2],
}

fn escape_text(text: &str) -> String {
    let mut escaped_text = String::new();
    for character in text.chars() {
        match character {
            '\\' | ';' | ',' => escaped_text.extend(['\\', character]),
            '\n' => escaped_text.push_str("\\n"),
            _ if character.is_control() => escaped_text.push(' '),
            _ => escaped_text.push(character),
        }
    }
    escaped_text
}

/// Appends a content line, folded between characters.
fn push_line(calendar: &mut String, mut line: &str) {
    let mut max_length = MAX_LINE_LENGTH;
    while line.len() > max_length {
        let (start, remainder) = line.split_at(line.floor_char_boundary(max_length));
        calendar.extend([start, "\r\n "]);
        (line, max_length) = (remainder, MAX_LINE_LENGTH - 1);
    }
    calendar.extend([line, "\r\n"]);
}

/// The text of an `.ics` file. It depends only on `events`.
pub fn format_calendar(events: &[CalendarEvent]) -> String {
    let mut calendar =
        String::from("BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:-//hectad//Survey plan//EN\r\n");
    for event in events {
        let [first_day, last_day] = event.days;
        let lines = [
            Some("BEGIN:VEVENT".into()),
            Some(format!("UID:{}@hectad", escape_text(&event.id))),
            Some(format!(
                "DTSTAMP:{}T000000Z",
                first_day.first_of_year().strftime("%Y%m%d")
            )),
            Some(format!(
                "DTSTART;VALUE=DATE:{}",
                first_day.strftime("%Y%m%d")
            )),
            // The end is exclusive.
            Some(format!(
                "DTEND;VALUE=DATE:{}",
                last_day.tomorrow().unwrap_or(last_day).strftime("%Y%m%d")
            )),
            Some(format!("SUMMARY:{}", escape_text(&event.summary))),
            Some(format!("DESCRIPTION:{}", escape_text(&event.description))),
            Some(format!("LOCATION:{}", escape_text(&event.location))),
            event
                .position
                .map(|[longitude, latitude]| format!("GEO:{latitude:.6};{longitude:.6}")),
            Some("TRANSP:TRANSPARENT".into()),
            Some("END:VEVENT".into()),
        ];
        lines
            .iter()
            .flatten()
            .for_each(|line: &String| push_line(&mut calendar, line));
    }
    calendar + "END:VCALENDAR\r\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_escaped_and_folded_and_the_end_is_exclusive() {
        let calendar = format_calendar(&[CalendarEvent {
            id: "1".into(),
            summary: "a;b,c\\\r\nEND:VEVENT".into(),
            description: "å".repeat(100),
            location: "pond".into(),
            position: Some([13.5, 55.25]),
            days: [Date::constant(2027, 12, 20), Date::constant(2027, 12, 31)],
        }]);
        assert!(
            calendar
                .split("\r\n")
                .all(|line| line.len() <= MAX_LINE_LENGTH)
        );
        let unfolded_text = calendar.replace("\r\n ", "");
        let description = format!("DESCRIPTION:{}", "å".repeat(100));
        for line in [
            r"SUMMARY:a\;b\,c\\ \nEND:VEVENT",
            &description,
            "DTEND;VALUE=DATE:20280101",
            "GEO:55.250000;13.500000",
        ] {
            assert!(
                unfolded_text.split("\r\n").any(|actual| actual == line),
                "{line} in {unfolded_text}"
            );
        }
    }
}
