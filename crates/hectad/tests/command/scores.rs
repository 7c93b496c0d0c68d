//! `score`, and the tables of sites that it reads and writes.

use crate::planning::LONG_TABLE;
use crate::support::{TestDirectory, create_directory_with};

const WIDE_TABLE: &str =
    "site,a,b,c,note\n007,0.5,0.5,0.5,1.10\n=x,0,0.5,0.5,NA\nC,1,1,0.5,\nD,0,0,0,\"x,y\"\n";

#[test]
fn scores_are_added_and_the_other_columns_stay_as_written() {
    let directory = create_directory_with(&[("wide.csv", WIDE_TABLE)]);
    let expected = "site,a,b,c,note,score\n007,0.5,0.5,0.5,1.10,3\n'=x,0,0.5,0.5,NA,2\nC,1,1,0.5,,1\nD,0,0,0,\"x,y\",0\n";
    assert_eq!(
        directory.run_expecting_success("score wide.csv --columns a,B,c"),
        expected
    );
    let rescaled_csv = directory.run_expecting_success("score wide.csv --columns a,b,c --rescale");
    assert!(rescaled_csv.contains("1.10,1\n") && rescaled_csv.ends_with(",0.01\n"));
}

#[test]
fn ids_round_trip_in_every_format_and_existing_score_is_retained() {
    let directory = create_directory_with(&[(
        "wide.csv",
        &WIDE_TABLE.replace(",NA", ",n").replace("1.10", "m"),
    )]);
    let round_trip = |extension: &str| {
        directory.run_expecting_success(&format!(
            "score wide.csv --columns a --out once.{extension}"
        ));
        directory.run_expecting_success(&format!("score once.{extension} --columns a,b"))
    };
    let expected = round_trip("csv");
    assert!(expected.starts_with("site,a,b,c,note,score_input,score\n007,0.5,0.5,0.5,m,1,2\n'=x,"));
    for extension in ["tsv", "csv.gz", "xlsx", "parquet", "geojson"] {
        assert_eq!(round_trip(extension), expected, "{extension}");
    }
    assert!(round_trip("gpkg").contains("\n1,007,0.5,0.5,0.5,m,1,2\n2,'=x,"));
}

#[test]
fn a_damaged_parquet_file_gives_one_message_and_no_panic() {
    let directory = create_directory_with(&[("sites.csv", "site,a\nfen,0.5\nbog,0.25\n")]);
    directory.run_expecting_success("score sites.csv --columns a --out whole.parquet");
    let intact_bytes = std::fs::read(directory.path("whole.parquet")).unwrap();
    let mut inconsistent_count = 0;
    for index in 4..64 {
        let mut bytes = intact_bytes.clone();
        bytes[index] ^= 0x10;
        std::fs::write(directory.path("damaged.parquet"), bytes).unwrap();
        let output = directory
            .build_command("score damaged.parquet --columns a")
            .output()
            .unwrap();
        let message = String::from_utf8_lossy_owned(output.stderr);
        std::assert_matches!(output.status.code(), Some(0 | 2), "{message}");
        assert!(!message.contains("panicked"), "{message}");
        inconsistent_count += usize::from(message.contains("structure is inconsistent"));
    }
    assert!(inconsistent_count > 0, "no damage made the library panic");
}

#[test]
fn a_spreadsheets_table_gives_the_clean_result() {
    let spreadsheet_csv = "Pond survey\r\n\r\nSite;A;Area\r\nfen;0,5;1,25\r\n;;\r\nbog; 1 ;3\r\n";
    let directory = create_directory_with(&[("saved.csv", spreadsheet_csv)]);
    assert_eq!(
        directory.run_expecting_success("score saved.csv --columns a"),
        "Site,A,Area,score\nfen,0.5,1.25,1\nbog,1,3,0\n"
    );
}

#[test]
fn late_invalid_cell_is_reported_and_nothing_is_written() {
    let directory = TestDirectory::new();
    for (cell, problem) in [
        ("NA", "the probability is missing"),
        ("50", "50 is not"),
        ("x", "`x` is not"),
    ] {
        directory.write(
            "in.csv",
            &format!("site,a\n{}s,{cell}\n", "s,0.5\n".repeat(70_000)),
        );
        directory.assert_rejected(
            "score in.csv --columns a",
            &[&format!("in.csv, row 70002, column `a`: {problem}")],
        );
    }
    directory.assert_rejected("score in.csv --columns a --out out.gpkg", &["row 70002"]);
    directory.assert_rejected(
        "score in.csv --columns b",
        &["no column `b` among `site`, `a`"],
    );
    directory.assert_rejected(
        "score in.csv --columns a --out ./in.csv",
        &["reads or writes that file"],
    );
}

#[test]
fn long_tables_are_summed_by_site_in_any_order() {
    let mut lines: Vec<&str> = LONG_TABLE.lines().collect();
    lines[1..].reverse();
    let duplicated_csv = format!("{LONG_TABLE}BOG,Frog,0.1,0.1\n");
    let directory = create_directory_with(&[
        ("a.csv", LONG_TABLE),
        ("b.csv", &lines.join("\n")),
        ("c.csv", &duplicated_csv),
    ]);
    assert!(
        directory
            .run_expecting_success("score a.csv")
            .starts_with("site,score\nbog,2\nfen,0.72192809")
    );
    assert_eq!(
        directory.run_expecting_success("score a.csv"),
        directory.run_expecting_success("score b.csv")
    );
    assert_eq!(
        directory.run_expecting_success("plan a.csv --budget 9 --json"),
        directory.run_expecting_success("plan b.csv --budget 9 --json --threads 1")
    );
    directory.assert_rejected("score c.csv", &["more than one row for `Frog`"]);
}

#[test]
fn copied_rows_keep_their_cells_whatever_the_line_endings_and_quotes() {
    let directory = create_directory_with(&[
        (
            "a.csv",
            "site,p,note\r\nA,0.50,x\r\n\"B\",1,\"y,z\"\r\nC,1\r\nD,1,=1\r\n\"E,1\",1\r\n",
        ),
        ("b.csv", "site;p;note\nA;0,5;x,y\n"),
    ]);
    assert_eq!(
        directory.run_expecting_success("score a.csv --columns p"),
        "site,p,note,score\nA,0.50,x,1\nB,1,\"y,z\",0\nC,1,,0\nD,1,'=1,0\n\"E,1\",1,,0\n"
    );
    assert_eq!(
        directory.run_expecting_success("score b.csv --columns p"),
        "site,p,note,score\nA,0.5,\"x,y\",1\n"
    );
}
