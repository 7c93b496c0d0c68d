//! Parquet's values as the text that a delimited file would have.

use std::fmt::Write;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, civil};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use parquet::schema::types::ColumnDescriptor;

use crate::date::to_date;
use crate::input::number::push_number;

pub enum PhysicalValues {
    Booleans(Vec<bool>),
    Integers(Vec<i32>),
    LongIntegers(Vec<i64>),
    Int96Timestamps(Vec<Int96>),
    Floats(Vec<f32>),
    Doubles(Vec<f64>),
    Bytes(Vec<ByteArray>),
    FixedBytes(Vec<FixedLenByteArray>),
}

enum ValueType {
    Plain,
    Unsigned,
    /// With this many decimal places.
    Decimal(i32),
    HalfFloat,
    /// Binary data, such as a UUID.
    Binary,
    Date,
    /// With this many ticks in a second.
    Time(i64),
    Timestamp(i64),
}

/// The formatter of one leaf column.
pub struct LeafFormatter {
    /// The definition level of a non-null value.
    pub max_definition_level: i16,
    value_type: ValueType,
    zone: TimeZone,
    /// Whether timestamps are written with their UTC offset.
    writes_offset: bool,
}

impl LeafFormatter {
    pub fn new(column: &ColumnDescriptor, zone: Option<TimeZone>, needs_offset: bool) -> Self {
        use ConvertedType as Legacy;
        let count_ticks_per_second = |unit: &TimeUnit| match *unit {
            TimeUnit::MILLIS => 1000,
            TimeUnit::MICROS => 1_000_000,
            TimeUnit::NANOS => 1_000_000_000,
        };
        let value_type = match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(logical_type)), _) => {
                ValueType::Timestamp(count_ticks_per_second(&logical_type.unit))
            }
            (Some(LogicalType::Time(logical_type)), _) => {
                ValueType::Time(count_ticks_per_second(&logical_type.unit))
            }
            (Some(LogicalType::Float16), _) => ValueType::HalfFloat,
            (Some(LogicalType::Uuid), _) => ValueType::Binary,
            (_, Legacy::TIMESTAMP_MILLIS) => ValueType::Timestamp(1000),
            (_, Legacy::TIMESTAMP_MICROS) => ValueType::Timestamp(1_000_000),
            (_, Legacy::TIME_MILLIS) => ValueType::Time(1000),
            (_, Legacy::TIME_MICROS) => ValueType::Time(1_000_000),
            (_, Legacy::DATE) => ValueType::Date,
            (_, Legacy::DECIMAL) => ValueType::Decimal(column.type_scale()),
            (_, Legacy::UINT_32 | Legacy::UINT_64) => ValueType::Unsigned,
            _ => ValueType::Plain,
        };
        Self {
            max_definition_level: column.max_def_level(),
            value_type,
            writes_offset: needs_offset
                && matches!(column.logical_type_ref(), Some(LogicalType::Timestamp(timestamp)) if timestamp.is_adjusted_to_u_t_c),
            zone: zone.unwrap_or(TimeZone::UTC),
        }
    }

    pub fn write_value(&self, values: &PhysicalValues, index: usize, text: &mut String) {
        let is_unsigned = matches!(self.value_type, ValueType::Unsigned);
        match values {
            PhysicalValues::Booleans(typed_values) => write_display(text, typed_values[index]),
            PhysicalValues::Integers(typed_values) if is_unsigned => {
                write_display(text, typed_values[index].cast_unsigned())
            }
            PhysicalValues::LongIntegers(typed_values) if is_unsigned => {
                write_display(text, typed_values[index].cast_unsigned())
            }
            PhysicalValues::Integers(typed_values) => {
                self.write_integer(typed_values[index].into(), text)
            }
            PhysicalValues::LongIntegers(typed_values) => {
                self.write_integer(typed_values[index], text)
            }
            PhysicalValues::Int96Timestamps(typed_values) => {
                self.write_timestamp(typed_values[index].to_seconds(), text)
            }
            PhysicalValues::Floats(typed_values) if typed_values[index].is_nan() => {}
            PhysicalValues::Floats(typed_values) => write_display(text, typed_values[index]),
            PhysicalValues::Doubles(typed_values) => push_number(text, typed_values[index]),
            PhysicalValues::Bytes(typed_values) => self.write_bytes(&typed_values[index], text),
            PhysicalValues::FixedBytes(typed_values) => {
                self.write_bytes(&typed_values[index], text)
            }
        }
    }

    fn write_integer(&self, value: i64, text: &mut String) {
        match self.value_type {
            ValueType::Decimal(scale) => write_decimal(value.into(), scale, text),
            ValueType::Date => write_display(text, to_date(value as i32)),
            ValueType::Time(ticks) => {
                let time_of_day = SignedDuration::from_secs(value / ticks);
                write_display(text, civil::Time::MIN.saturating_add(time_of_day));
            }
            ValueType::Timestamp(ticks) => self.write_timestamp(value.div_euclid(ticks), text),
            _ => write_display(text, value),
        }
    }

    fn write_timestamp(&self, epoch_second: i64, text: &mut String) {
        match Timestamp::from_second(epoch_second) {
            Ok(timestamp) if self.writes_offset => write_display(
                text,
                timestamp.display_with_offset(self.zone.to_offset(timestamp)),
            ),
            Ok(timestamp) => write_display(text, self.zone.to_datetime(timestamp)),
            Err(_) => write_display(text, epoch_second),
        }
    }

    fn write_bytes(&self, value: &ByteArray, text: &mut String) {
        match (&self.value_type, value.data()) {
            (&ValueType::Decimal(scale), bytes @ [first_byte, ..]) => {
                let sign = -i128::from(first_byte >> 7);
                let digits = bytes
                    .iter()
                    .fold(sign, |accumulator, &b| accumulator << 8 | i128::from(b));
                write_decimal(digits, scale, text);
            }
            (ValueType::HalfFloat, &[low_byte, high_byte]) => {
                write_display(text, half::f16::from_le_bytes([low_byte, high_byte]))
            }
            (ValueType::Binary, bytes) => {
                (bytes.iter()).for_each(|b| write_display(text, format_args!("{b:02x}")))
            }
            (_, bytes) => text.push_str(str::from_utf8(bytes).unwrap_or("")),
        }
    }
}

fn write_decimal(digits: i128, scale: i32, text: &mut String) {
    match scale {
        0 => write_display(text, digits),
        _ => push_number(
            text,
            format!("{digits}e-{scale}").parse().unwrap_or(f64::NAN),
        ),
    }
}

fn write_display(text: &mut String, value: impl std::fmt::Display) {
    write!(text, "{value}").expect("a string takes any text");
}
