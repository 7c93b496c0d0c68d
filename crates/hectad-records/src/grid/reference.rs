//! British, Irish and Channel Islands grid references.

use super::{BRITISH_EPSG, CHANNEL_ISLANDS_EPSG, IRISH_EPSG, Tile};

const SQUARE_LETTERS: &[u8; 25] = b"ABCDEFGHJKLMNOPQRSTUVWXYZ";
const TETRAD_LETTERS: &[u8; 25] = b"ABCDEFGHIJKLMNPQRSTUVWXYZ";
const QUADRANTS: [&[u8; 2]; 4] = [b"SW", b"SE", b"NW", b"NE"];
const LETTERED_SQUARE_METRES: i32 = 100_000;

/// A letter's column and row from the south-west of its block of 25.
fn locate_letter(letter: u8) -> Option<(i32, i32)> {
    let index = i32::from(letter.checked_sub(b'A')?) - i32::from(letter > b'I');
    (letter != b'I' && letter <= b'Z').then_some((index % 5, 4 - index / 5))
}

fn get_grid_letter(column: i32, row: i32) -> char {
    char::from(SQUARE_LETTERS[((4 - row) * 5 + column) as usize])
}

/// The EPSG code, and the position in units of 100 km, that `letters` denote.
fn parse_square_letters(letters: &[u8]) -> Option<(u16, i32, i32)> {
    match *letters {
        [b'W', b'A'] => Some((CHANNEL_ISLANDS_EPSG, 5, 55)),
        [b'W', b'V'] => Some((CHANNEL_ISLANDS_EPSG, 5, 54)),
        // Some atlases put an I before Irish references.
        [letter] | [b'I', letter] => locate_letter(letter).map(|(x, y)| (IRISH_EPSG, x, y)),
        [first_letter, second_letter] => {
            let ((block_x, block_y), (x, y)) =
                (locate_letter(first_letter)?, locate_letter(second_letter)?);
            let (x, y) = (5 * (block_x - 2) + x, 5 * (block_y - 1) + y);
            ((0..7).contains(&x) && (0..13).contains(&y)).then_some((BRITISH_EPSG, x, y))
        }
        _ => None,
    }
}

/// Parses a grid reference, ignoring case and spaces.
pub fn parse_grid_reference(text: &str) -> Option<Tile> {
    let mut buffer = [0; 12];
    let mut length = 0;
    for byte in text.bytes().filter(|byte| !b" ~".contains(byte)) {
        *buffer.get_mut(length)? = byte.to_ascii_uppercase();
        length += 1;
    }
    let text = &buffer[..length];
    let (letters, remainder) =
        text.split_at(text.iter().take_while(|b| !b.is_ascii_digit()).count());
    let (digits, suffix) =
        remainder.split_at(remainder.iter().take_while(|b| b.is_ascii_digit()).count());
    let (epsg_code, x, y) = parse_square_letters(letters)?;
    if digits.len() % 2 == 1 || digits.len() > 10 {
        return None;
    }
    let (east, north) = digits.split_at(digits.len() / 2);
    let append_digits = |start, digits: &[u8]| {
        digits
            .iter()
            .fold(start, |number, digit| number * 10 + i32::from(digit - b'0'))
    };
    let (x, y) = (append_digits(x, east), append_digits(y, north));
    let (side, x, y) = match (digits.len(), suffix) {
        (_, []) => (
            LETTERED_SQUARE_METRES as u32 / 10_u32.pow(east.len() as u32),
            x,
            y,
        ),
        (2, [tetrad]) => {
            let index = TETRAD_LETTERS.iter().position(|letter| letter == tetrad)? as i32;
            (2000, x * 5 + index / 5, y * 5 + index % 5)
        }
        (2, quadrant) => {
            let index = QUADRANTS
                .iter()
                .position(|candidate| *candidate == quadrant)? as i32;
            (5000, x * 2 + index % 2, y * 2 + index / 2)
        }
        _ => return None,
    };
    Some(Tile {
        epsg_code,
        side_metres: side,
        column_index: x,
        row_index: y,
    })
}

/// Formats the grid reference of `tile`, if its system, size and position have one.
pub fn format_grid_reference(tile: Tile) -> Option<String> {
    let side = tile.side_metres as i32;
    let (east, north) = (
        tile.column_index.checked_mul(side)?,
        tile.row_index.checked_mul(side)?,
    );
    let (x, y) = (
        east.div_euclid(LETTERED_SQUARE_METRES),
        north.div_euclid(LETTERED_SQUARE_METRES),
    );
    let letters: String = match (tile.epsg_code, x, y) {
        (BRITISH_EPSG, 0..7, 0..13) => [
            get_grid_letter(x / 5 + 2, y / 5 + 1),
            get_grid_letter(x % 5, y % 5),
        ]
        .iter()
        .collect(),
        (IRISH_EPSG, 0..5, 0..5) => get_grid_letter(x, y).into(),
        (CHANNEL_ISLANDS_EPSG, 5, 55) => "WA".into(),
        (CHANNEL_ISLANDS_EPSG, 5, 54) => "WV".into(),
        _ => return None,
    };
    let (east, north) = (
        east % LETTERED_SQUARE_METRES,
        north % LETTERED_SQUARE_METRES,
    );
    let format_hectad = || format!("{letters}{}{}", east / 10_000, north / 10_000);
    match side {
        LETTERED_SQUARE_METRES => Some(letters),
        2000 => {
            let tetrad = TETRAD_LETTERS[(tile.column_index % 5 * 5 + tile.row_index % 5) as usize];
            Some(format!("{}{}", format_hectad(), char::from(tetrad)))
        }
        5000 => {
            let quadrant = QUADRANTS[(tile.row_index % 2 * 2 + tile.column_index % 2) as usize];
            Some(format!("{}{}", format_hectad(), quadrant.escape_ascii()))
        }
        1 | 10 | 100 | 1000 | 10_000 => {
            let digits = 5 - side.ilog10() as usize;
            Some(format!(
                "{letters}{:0digits$}{:0digits$}",
                east / side,
                north / side
            ))
        }
        _ => None,
    }
}
