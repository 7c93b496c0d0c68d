//! Text, which SVG neither measures nor wraps.

use maud::{Html, html};

use super::round_to_tenth_pixel;

/// The size of a figure's text.
pub const FONT_SIZE: f64 = 12.5;

/// About how wide the text is; seldom less than the truth.
pub fn estimate_text_width(text: &str) -> f64 {
    let get_width_in_em = |character: char| match character {
        ' ' | 'i' | 'j' | 'l' | 't' | 'f' | 'r' | '.' | ',' | ':' | '(' | ')' => 0.32,
        'm' | 'w' | 'M' | 'W' | '%' => 0.9,
        '\u{2e80}'.. => 1.05,
        character if character.is_uppercase() => 0.73,
        _ => 0.58,
    };
    FONT_SIZE * text.chars().map(get_width_in_em).sum::<f64>()
}

/// The text, cut with an ellipsis if it is too wide.
pub fn truncate_to_width(text: &str, width: f64) -> String {
    if estimate_text_width(text) <= width {
        return text.into();
    }
    let mut remaining_width = width - FONT_SIZE;
    let is_within_width = |character: &char| {
        remaining_width -= estimate_text_width(character.encode_utf8(&mut [0; 4]));
        remaining_width >= 0.0
    };
    text.chars()
        .take_while(is_within_width)
        .chain(['…'])
        .collect()
}

/// The text in lines no wider than `width`.
pub fn wrap_text(text: &str, width: f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line)
                if estimate_text_width(line)
                    + estimate_text_width(" ")
                    + estimate_text_width(word)
                    <= width =>
            {
                line.push(' ');
                line.push_str(word);
            }
            _ => lines.push(truncate_to_width(word, width)),
        }
    }
    lines
}

/// One line of text, centred on `y`. `anchor` is `start`, `middle` or `end`.
pub fn draw_label(text: &str, [x, y]: [f64; 2], anchor: &str) -> Html {
    html! { text x=(round_to_tenth_pixel(x)) y=(round_to_tenth_pixel(y + 0.35 * FONT_SIZE)) text-anchor=(anchor) { (text) } }
}
