//! Excel and Parquet.

use std::sync::Arc;

use parquet::data_type::{ByteArrayType, DoubleType, Int32Type, Int64Type};
use parquet::file::writer::SerializedFileWriter;
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};

use crate::support::*;

fn add_records(workbook: &mut Workbook, name: &str, year: u16) {
    let sheet = workbook.add_worksheet().set_name(name).unwrap();
    sheet.write(0, 1, "Pond survey").unwrap();
    sheet
        .write_row(2, 1, ["Site", "Date", "Species", "Depth"])
        .unwrap();
    let month_first = Format::new().set_num_format("mm/dd/yy");
    for (row, species) in (3..).zip(["Aeshna grandis", "Lestes sponsa"]) {
        let date = ExcelDateTime::from_ymd(year, 3, 4).unwrap();
        sheet
            .write(row, 1, 12)
            .unwrap()
            .write_with_format(row, 2, &date, &month_first)
            .unwrap();
        sheet
            .write(row, 3, species)
            .unwrap()
            .write(row, 4, 1.125)
            .unwrap();
    }
}

#[test]
fn data_sheet_is_detected_or_required() {
    let mut workbook = Workbook::new();
    workbook
        .add_worksheet()
        .write_row(0, 0, ["Notes", "See the next sheet"])
        .unwrap();
    add_records(&mut workbook, "Spring", 2020);
    let first_case = workbook.save_to_buffer().unwrap();
    assert_eq!(
        format_trials(
            &read_dataset(&first_case, ""),
            "Lestes sponsa",
            "site date depth"
        ),
        "12 2020-03-04 1.125"
    );
    assert_rejected(
        read_files(&[&first_case[..first_case.len() - 100]], ""),
        &["cut short"],
    );

    add_records(&mut workbook, "Later", 2021);
    let second_case = workbook.save_to_buffer().unwrap();
    assert_rejected(
        read_files(&[&second_case], ""),
        &["`Spring`", "`Later`", "--sheet"],
    );
    assert_eq!(
        read_dataset(&second_case, r#""sheet": "later""#).seasons(),
        [2021]
    );
}

#[test]
fn distant_worksheet_cell_allocates_no_dense_range() {
    let mut workbook = Workbook::new();
    add_records(&mut workbook, "Spring", 2020);
    workbook
        .worksheet_from_index(0)
        .unwrap()
        .write(1_000_000, 16_000, "x")
        .unwrap();
    assert_rejected(
        read_files(&[workbook.save_to_buffer().unwrap()], ""),
        &["row 1000001"],
    );
}

#[test]
fn parquet_dates_and_timestamps_are_read() {
    let schema = "message records { required binary species (UTF8); required int32 site; \
        required int64 date (TIMESTAMP(NANOS, false)); required int32 end_date (DATE); optional double depth; }";
    let schema = Arc::new(parquet::schema::parser::parse_message_type(schema).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Default::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    macro_rules! column {
        ($type:ty, $values:expr, $present:expr) => {
            let mut column = group.next_column().unwrap().unwrap();
            column
                .typed::<$type>()
                .write_batch(&$values, $present, None)
                .unwrap();
            column.close().unwrap();
        };
    }
    // 2020-06-21 is day 18,434.
    column!(
        ByteArrayType,
        ["Aeshna grandis".into(), "Lestes sponsa".into()],
        None
    );
    column!(Int32Type, [7, 7], None);
    column!(
        Int64Type,
        [(18_434 * 86_400 + 86_399) * 1_000_000_000; 2],
        None
    );
    column!(Int32Type, [18_434; 2], None);
    column!(DoubleType, [1.125], Some(&[0, 1]));
    group.close().unwrap();
    let bytes = writer.into_inner().unwrap();
    assert_eq!(
        format_trials(
            &read_dataset(&bytes, ""),
            "Lestes sponsa",
            "site date depth"
        ),
        "7 2020-06-21 1.125"
    );
    assert_rejected(read_files(&[&bytes[..bytes.len() - 9]], ""), &["cut short"]);
}

#[test]
fn parquet_keeps_time_zones_lists_and_decimals() {
    // Invented values, written by pyarrow in two row groups.
    let path = TestDirectory::new();
    let path = path.write_file("kinds.parquet", include_bytes!("data/kinds.parquet"));
    let table = hectad_records::read_table(path).unwrap();
    let midnight = "2020-06-21T00:00:00";
    assert_eq!(
        format_columns(&table, "local"),
        format!("{midnight}; NA; {midnight}")
    );
    assert!(format_columns(&table, "fixed clock").starts_with("2020-06-20T19:00:00 07:05:00"));
    assert_eq!(
        format_columns(&table, "people group cost big small flag"),
        "Ann|Bo x|y -1.25 1 0.1 true; NA NA NA 2 NA false; NA z 30 4000000000 2 NA"
    );
}
