//! The separator, quote and line terminator of delimited text, and the splitting of cells.

use memchr::{memchr, memchr_iter, memrchr};

use super::CellBlock;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Dialect {
    pub separator: u8,
    pub quote: Option<u8>,
    pub newline: u8,
    /// A row with more cells is shifted.
    pub max_cell_count: usize,
}

impl Dialect {
    /// With no quoting, a separator inside a cell shifts the rest of its row. Programs write such
    /// files, so a row longer than most in `sample`, and than `named_count`, is one of those.
    pub(super) fn with_inferred_cell_count(self, sample: &CellBlock, named_count: usize) -> Self {
        let mut widths: Vec<usize> = sample.rows().map(|row| row.len()).collect();
        widths.sort_unstable();
        let median_width = widths.get(widths.len().saturating_sub(1) / 2).copied();
        Self {
            max_cell_count: median_width.unwrap_or(0).max(named_count),
            ..self
        }
    }

    /// The first rows of a text.
    pub(super) fn parse_sample(self, start: &[u8], rows: usize) -> CellBlock {
        let end = memchr_iter(self.newline, start).nth(rows);
        let start = &start[..end.unwrap_or(start.len()).min(1 << 20)];
        self.split_cells(String::from_utf8_lossy(start).into(), 1)
    }

    pub(super) fn count_lines(self, bytes: &[u8]) -> u64 {
        memchr_iter(self.newline, bytes).count() as u64
    }

    /// The byte length of the complete rows, or as the error the offset of an unclosed quote.
    pub(super) fn find_complete_rows_end(
        self,
        bytes: &[u8],
        is_at_end: bool,
    ) -> Result<usize, usize> {
        let complete_length = match is_at_end {
            true => bytes.len(),
            false => memrchr(self.newline, bytes).map_or(0, |offset| offset + 1),
        };
        let Some(quote) = self.quote else {
            return Ok(complete_length);
        };
        let bytes = &bytes[..complete_length];
        let is_cell_boundary = |byte: u8| byte == self.separator || byte == b'\n' || byte == b'\r';
        // Offsets of the row start and closing quote of the latest cell with a line break.
        let mut multiline_cell: Option<(usize, usize)> = None;
        let find_row_start = |offset: usize, multiline_cell: Option<(usize, usize)>| {
            let start = memrchr(self.newline, &bytes[..offset]).map_or(0, |offset| offset + 1);
            multiline_cell
                .filter(|&(_, closing_offset)| start <= closing_offset)
                .map_or(start, |(row, _)| row)
        };
        let mut line_end = 0;
        let mut quotes = memchr_iter(quote, bytes);
        while let Some(opening_offset) = quotes.next() {
            if opening_offset > 0 && !is_cell_boundary(bytes[opening_offset - 1]) {
                continue;
            }
            let closing_offset = loop {
                match quotes.next() {
                    Some(offset) if bytes.get(offset + 1) == Some(&quote) => drop(quotes.next()),
                    Some(offset) => break offset,
                    None if is_at_end => return Err(opening_offset),
                    None => return Ok(find_row_start(opening_offset, multiline_cell)),
                }
            };
            if line_end <= opening_offset {
                let remainder = &bytes[opening_offset..];
                line_end =
                    opening_offset + memchr(self.newline, remainder).unwrap_or(remainder.len());
            }
            if line_end < closing_offset {
                let mut following_bytes = bytes[closing_offset + 1..].iter().copied();
                if !(following_bytes.find(|&byte| byte != b' ' || is_cell_boundary(byte)))
                    .is_none_or(is_cell_boundary)
                {
                    return Err(opening_offset);
                }
                multiline_cell = Some((
                    find_row_start(opening_offset, multiline_cell),
                    closing_offset,
                ));
            }
        }
        Ok(complete_length)
    }

    /// Splits `text` into cells. Only cells with escaped quotes are copied.
    pub(super) fn split_cells(self, mut text: String, first_line: u64) -> CellBlock {
        text.push(char::from(self.newline));
        let mut cells = CellBlock::default();
        cells.spans.reserve(text.len() / 6);
        match self
            .quote
            .filter(|&quote_byte| memchr(quote_byte, text.as_bytes()).is_some())
        {
            Some(quote) => self.split_quoted_cells(&mut cells, &mut text, quote, first_line),
            None => {
                let (mut start, mut line) = (0, first_line);
                for_each_delimiter(
                    text.as_bytes(),
                    [self.separator, self.newline],
                    |end, byte| {
                        cells.spans.push([start, end]);
                        start = end + 1;
                        if byte == self.newline {
                            cells.close_row(line, self.max_cell_count);
                            line += 1;
                        }
                    },
                );
            }
        }
        cells.text = text;
        cells.retain(|row| !row.is_blank());
        cells
    }

    fn split_quoted_cells(
        self,
        cells: &mut CellBlock,
        text: &mut String,
        quote: u8,
        first_line: u64,
    ) {
        let (mut start, mut row_line, mut line) = (0, first_line, first_line);
        // The count of quotes in the current quoted cell, and the offset of the latest.
        let (mut quote_count, mut last_quote_offset) = (0, 0);
        let mut unescaped_text = String::new();
        let mut build_span =
            |start: u32, end: u32, quote_count: u32, closing_offset: u32| match quote_count {
                0 => [start, end],
                2 if matches!(&text[closing_offset as usize + 1..end as usize], "" | "\r") => {
                    [start + 1, closing_offset]
                }
                _ => {
                    let (delimiter, copy_start) = (
                        char::from(quote).to_string(),
                        text.len() + unescaped_text.len(),
                    );
                    let quoted_text = &text[start as usize + 1..closing_offset as usize];
                    unescaped_text.push_str(&quoted_text.replace(&delimiter.repeat(2), &delimiter));
                    unescaped_text.push_str(&text[closing_offset as usize + 1..end as usize]);
                    [
                        copy_start as u32,
                        (text.len() + unescaped_text.len()) as u32,
                    ]
                }
            };
        for_each_delimiter(
            text.as_bytes(),
            [self.separator, self.newline, quote],
            |offset, byte| {
                let is_inside = quote_count % 2 == 1;
                line += u64::from(byte == self.newline);
                if byte == quote {
                    if is_inside
                        || offset == start
                        || quote_count > 0 && offset == last_quote_offset + 1
                    {
                        (quote_count, last_quote_offset) = (quote_count + 1, offset);
                    }
                } else if !is_inside || offset as usize + 1 == text.len() {
                    // A sample may end inside a cell.
                    cells.spans.push(build_span(
                        start,
                        offset,
                        if is_inside { 0 } else { quote_count },
                        last_quote_offset,
                    ));
                    (start, quote_count) = (offset + 1, 0);
                    if byte == self.newline {
                        cells.close_row(row_line, self.max_cell_count);
                        row_line = line;
                    }
                }
            },
        );
        text.push_str(&unescaped_text);
    }
}

/// Calls `visit` with the offset and value of each byte that is one of `delimiters`. The comparisons
/// are written so that the compiler vectorises them.
#[inline]
fn for_each_delimiter<const N: usize>(
    bytes: &[u8],
    delimiters: [u8; N],
    mut visit: impl FnMut(u32, u8),
) {
    let (chunks, remainder) = bytes.as_chunks::<64>();
    let mut padded_tail = [b'_'; 64];
    padded_tail[..remainder.len()].copy_from_slice(remainder);
    for (index, chunk) in chunks.iter().chain([&padded_tail]).enumerate() {
        // Multiplying eight flag bytes by this gathers their lowest bits in the top byte.
        const BIT_GATHER_MULTIPLIER: u64 = 0x0102_0408_1020_4080;
        let flags = chunk.map(|byte| {
            delimiters.iter().fold(0, |match_mask, &delimiter| {
                match_mask | u8::from(byte == delimiter)
            })
        });
        let mut match_mask = 0;
        for (word_index, &word) in flags.as_chunks::<8>().0.iter().enumerate() {
            match_mask |= (u64::from_le_bytes(word).wrapping_mul(BIT_GATHER_MULTIPLIER) >> 56)
                << (8 * word_index);
        }
        while match_mask != 0 {
            let offset = match_mask.trailing_zeros();
            visit(64 * index as u32 + offset, chunk[offset as usize % 64]);
            match_mask &= match_mask - 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::names::splitmix64;

    #[test]
    fn splitting_agrees_with_the_csv_crate() {
        let dialect = Dialect {
            separator: b',',
            quote: Some(b'"'),
            newline: b'\n',
            max_cell_count: usize::MAX,
        };
        let fragments = [
            "a",
            "é",
            "\"",
            "\"\"",
            ",",
            ",\"",
            "\",",
            "\n",
            "some longer words",
        ];
        let mut compared_count = 0;
        for seed in 0..5000_u64 {
            let draw_fragment =
                |offset: u64| fragments[(splitmix64(seed * 64 + offset) % 9) as usize];
            let text: String = (0..seed % 40).map(draw_fragment).collect();
            if dialect
                .find_complete_rows_end(text.as_bytes(), true)
                .is_err()
            {
                continue;
            }
            let mut reader = csv::ReaderBuilder::new();
            let mut expected = CellBlock::default();
            let reader = reader.has_headers(false).flexible(true);
            for record in reader.from_reader(text.as_bytes()).records() {
                record.unwrap().iter().for_each(|cell| expected.push(cell));
                expected.end_row(0);
            }
            let format_rows = |cells: &CellBlock| {
                Vec::from_iter(
                    cells
                        .rows()
                        .map(|row| Vec::from_iter(row.cells()).join("|")),
                )
            };
            assert_eq!(
                format_rows(&dialect.split_cells(text.clone(), 1)),
                format_rows(&expected),
                "{text:?}"
            );
            compared_count += 1;
        }
        assert!(compared_count > 1000);
    }
}
