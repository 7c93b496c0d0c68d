//! A shapefile's dBASE table. Its values are fixed-width text, which is read to the last digit.

use std::borrow::Cow;
use std::io::{self, Read};

use encoding_rs::Encoding;
use oem_cp::code_table::DECODING_TABLE_CP_MAP;
use oem_cp::code_table_type::TableType;

use super::feature::FeatureValue;
use crate::DataType;

const DESCRIPTOR_BYTES: usize = 32;

pub struct DbfField {
    pub name: String,
    pub kind: DataType,
    width: usize,
}

pub struct DbfReader<R> {
    input: R,
    encoding: CodePage,
    record_buffer: Vec<u8>,
    pub fields: Vec<DbfField>,
    pub record_count: usize,
}

impl<R: Read> DbfReader<R> {
    /// `code_page` is the text of the `.cpg` file, if there is one.
    pub fn open(mut input: R, code_page: Option<&str>) -> io::Result<Self> {
        let mut header_bytes = [0; DESCRIPTOR_BYTES];
        input.read_exact(&mut header_bytes)?;
        let read_length = |offset: usize| {
            usize::from(u16::from_le_bytes([
                header_bytes[offset],
                header_bytes[offset + 1],
            ]))
        };
        let mut descriptors = vec![0; read_length(8).saturating_sub(DESCRIPTOR_BYTES)];
        input.read_exact(&mut descriptors)?;
        let encoding = detect_encoding(code_page, header_bytes[29])?;
        let descriptors = descriptors.as_chunks::<DESCRIPTOR_BYTES>().0.iter();
        let fields: Vec<DbfField> = descriptors
            .take_while(|descriptor| descriptor[0] != b'\r')
            .map(|descriptor| parse_field(descriptor, encoding))
            .collect();
        if fields.iter().map(|field| field.width).sum::<usize>() >= read_length(10) {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(Self {
            input,
            encoding,
            record_buffer: vec![0; read_length(10)],
            fields,
            record_count: u32::from_le_bytes([
                header_bytes[4],
                header_bytes[5],
                header_bytes[6],
                header_bytes[7],
            ]) as usize,
        })
    }

    /// The next record's values, or `None` if it is marked as deleted.
    pub fn next_record(&mut self) -> io::Result<Option<Vec<FeatureValue>>> {
        self.input.read_exact(&mut self.record_buffer)?;
        let (deletion_flag, mut remainder) = self.record_buffer.split_at(1);
        let read_next_value = |field: &DbfField| {
            let bytes = remainder.split_off(..field.width).unwrap_or_default();
            let text = self.encoding.decode(bytes);
            let text = text.ok_or_else(|| {
                io::Error::other(format!(
                    "column `{}` is not text in the layer's encoding. Name its encoding, such as windows-1252, in a \
                     .cpg file beside the .shp",
                    field.name
                ))
            })?;
            Ok(parse_value(text.trim_matches([' ', '\0']), field.kind))
        };
        let values =
            (deletion_flag != b"*").then(|| self.fields.iter().map(read_next_value).collect());
        values.transpose()
    }
}

#[derive(Clone, Copy)]
enum CodePage {
    Standard(&'static Encoding),
    Dos(&'static TableType),
}

impl CodePage {
    fn decode(self, bytes: &[u8]) -> Option<Cow<'_, str>> {
        match self {
            Self::Standard(encoding) => {
                encoding.decode_without_bom_handling_and_without_replacement(bytes)
            }
            Self::Dos(table) => table.decode_string_checked(bytes).map(Cow::from),
        }
    }
}

/// The encoding that the `.cpg` file names, or else the header's language driver id.
fn detect_encoding(code_page: Option<&str>, language_driver: u8) -> io::Result<CodePage> {
    let name = match (code_page.map(str::trim), language_driver) {
        (None, 0x01) => "437",
        (None, 0x02) => "850",
        (None, 0x03 | 0x57..=0x59) => "1252",
        (None, 0x64) => "852",
        (None, 0x26 | 0x65) => "866",
        (None, 0x66) => "865",
        (None, 0xc8) => "1250",
        (None, 0xc9) => "1251",
        (None, 0xca) => "1254",
        (None, 0xcb) => "1253",
        (None, 0xcc) => "1257",
        (None, 0x13 | 0x7b) | (Some("932" | "CP932"), _) => "shift_jis",
        (None, 0x4d | 0x7a) | (Some("936" | "CP936"), _) => "gbk",
        (None, 0x4e | 0x79) | (Some("949" | "CP949"), _) => "euc-kr",
        (None, 0x4f | 0x78) | (Some("950" | "CP950"), _) => "big5",
        (None | Some("" | "65001"), _) => "utf-8",
        (Some(name), _) => name.trim_start_matches("ANSI ").trim_start_matches("OEM "),
    };
    // Esri writes bare numbers: 1252 for windows-1252, and 88591 for ISO 8859-1.
    let labels = ["", "cp", "iso"].map(|prefix| format!("{prefix}{name}"));
    let standard_encoding = labels
        .iter()
        .find_map(|label| Encoding::for_label(label.as_bytes()));
    let find_dos =
        || DECODING_TABLE_CP_MAP.get(&name.trim_start_matches(char::is_alphabetic).parse().ok()?);
    standard_encoding
        .map(CodePage::Standard)
        .or_else(|| find_dos().map(CodePage::Dos))
        .ok_or_else(|| {
            io::Error::other(format!(
                "its .cpg file names the unknown encoding `{name}`. Save the layer as UTF-8"
            ))
        })
}

fn parse_field(descriptor: &[u8; DESCRIPTOR_BYTES], encoding: CodePage) -> DbfField {
    let name = descriptor[..11]
        .split(|&byte| byte == 0)
        .next()
        .unwrap_or_default();
    let (width, decimals) = (descriptor[16].into(), descriptor[17]);
    DbfField {
        name: encoding
            .decode(name)
            .unwrap_or_else(|| String::from_utf8_lossy(name))
            .trim()
            .into(),
        kind: match descriptor[11] {
            b'N' if decimals == 0 && width <= 9 => DataType::Integer,
            b'N' if decimals == 0 && width <= 19 => DataType::LongInteger,
            b'N' | b'F' => DataType::Real,
            b'L' => DataType::Boolean,
            b'D' => DataType::Date,
            _ => DataType::Text,
        },
        width,
    }
}

fn parse_value(text: &str, kind: DataType) -> FeatureValue {
    match (kind, text.as_bytes()) {
        (_, [])
        | (DataType::Integer | DataType::LongInteger | DataType::Real, [b'*', ..])
        | (DataType::Date, b"00000000") => FeatureValue::Missing,
        (DataType::Real, _) => text
            .parse()
            .map_or_else(|_| FeatureValue::Text(text.into()), FeatureValue::Real),
        (DataType::Boolean, b"T" | b"t" | b"Y" | b"y") => FeatureValue::Text("true".into()),
        (DataType::Boolean, b"F" | b"f" | b"N" | b"n") => FeatureValue::Text("false".into()),
        (DataType::Boolean, _) => FeatureValue::Missing,
        (DataType::Date, _) => FeatureValue::Text(
            text.parse()
                .map_or(text.into(), |date: jiff::civil::Date| date.to_string()),
        ),
        _ => FeatureValue::Text(text.into()),
    }
}
