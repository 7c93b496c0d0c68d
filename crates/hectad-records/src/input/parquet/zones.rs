//! The time zones of timestamps. Parquet does not store them, so R, pandas and polars embed an Arrow
//! schema that does. Without the zone, a local midnight can fall on the previous day.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use parquet::file::metadata::FileMetaData;

/// Each column's zone, as far as any is given.
pub fn read_time_zones(metadata: &FileMetaData) -> Vec<Option<TimeZone>> {
    let mut pairs = metadata.key_value_metadata().into_iter().flatten();
    let schema_entry = pairs.find(|pair| pair.key == "ARROW:schema");
    let bytes = schema_entry.and_then(|pair| BASE64_STANDARD.decode(pair.value.as_ref()?).ok());
    bytes
        .and_then(|bytes| parse_arrow_time_zones(&bytes))
        .unwrap_or_default()
}

/// The integer arguments are field indices in Arrow's `Message.fbs` and `Schema.fbs`.
fn parse_arrow_time_zones(bytes: &[u8]) -> Option<Vec<Option<TimeZone>>> {
    const TIMESTAMP_TYPE_ID: u8 = 10;
    let buffer = FlatBuffer(bytes.strip_prefix(&[0xff; 4])?.get(4..)?);
    let schema = buffer.follow_field(buffer.follow_offset(0)?, 2)?;
    let fields = buffer.follow_field(schema, 1)?;
    let parse_zone = |index: usize| {
        let field = buffer.follow_offset(fields + 4 + 4 * index)?;
        (*buffer.0.get(buffer.find_field(field, 2)?)? == TIMESTAMP_TYPE_ID).then_some(())?;
        let name = buffer.follow_field(buffer.follow_field(field, 3)?, 1)?;
        let name = buffer
            .0
            .get(name + 4..)?
            .get(..buffer.read_u32(name)? as usize)?;
        DateTimeParser::new().parse_time_zone(name).ok()
    };
    let field_count = (buffer.read_u32(fields)? as usize).min(bytes.len());
    Some((0..field_count).map(parse_zone).collect())
}

struct FlatBuffer<'a>(&'a [u8]);

impl FlatBuffer<'_> {
    fn read_u32(&self, offset: usize) -> Option<u32> {
        Some(u32::from_le_bytes(*self.0.get(offset..)?.first_chunk()?))
    }

    fn follow_offset(&self, offset: usize) -> Option<usize> {
        offset.checked_add(self.read_u32(offset)? as usize)
    }

    /// The offset of field `index` of `table`, unless it is omitted.
    fn find_field(&self, table: usize, index: usize) -> Option<usize> {
        let vtable = table.checked_add_signed(-(self.read_u32(table)?.cast_signed() as isize))?;
        let read_u16 = |offset: usize| {
            Some(usize::from(u16::from_le_bytes(
                *self.0.get(offset..)?.first_chunk()?,
            )))
        };
        let entry = Some(4 + 2 * index).filter(|&entry| Some(entry) < read_u16(vtable))?;
        read_u16(vtable + entry)
            .filter(|&offset| offset > 0)
            .map(|offset| table + offset)
    }

    fn follow_field(&self, table: usize, index: usize) -> Option<usize> {
        self.follow_offset(self.find_field(table, index)?)
    }
}
