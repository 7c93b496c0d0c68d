//! Damaged and oversized files are errors, never shorter data sets.

use crate::support::*;

fn format_records() -> String {
    let format_row = |row: usize| {
        format!(
            "s{},2020-06-{:02},{}\n",
            row * 7919 % 1000,
            1 + row % 30,
            row % 17
        )
    };
    "site,date,species\n".to_owned() + &(0..2000).map(format_row).collect::<String>()
}

#[test]
fn a_truncated_or_damaged_archive_is_an_error() {
    for compressed in [
        compress_gzip(format_records().as_bytes()),
        build_zip(&[("records.csv", &format_records())]),
    ] {
        assert_eq!(read_dataset(&compressed, "").account().rows_read, 2000);
        for length in [
            10,
            compressed.len() / 2,
            compressed.len() - 30,
            compressed.len() - 4,
        ] {
            assert_rejected(
                read_files(&[&compressed[..length]], ""),
                &["cut short or damaged"],
            );
        }
        let mut damaged_bytes = compressed.clone();
        damaged_bytes[compressed.len() / 2] ^= 4;
        assert_rejected(read_files(&[damaged_bytes], ""), &["cut short or damaged"]);
    }
}

#[test]
fn gzip_files_concatenated_are_read_in_full() {
    let compressed_bytes = compress_gzip(format_records().as_bytes());
    assert_eq!(
        read_dataset([&compressed_bytes[..], &compressed_bytes].concat(), "")
            .account()
            .rows_read,
        4000
    );
}

#[test]
fn a_row_past_the_limit_is_rejected() {
    let text = format!(
        "site,date,species\nA,2020-06-01,x\nB,2020-06-01,{}\n",
        "x".repeat(9 << 20)
    );
    assert_rejected(read_files(&[text], ""), &["row 3", "8 MB"]);
}

#[test]
fn too_many_columns_are_rejected() {
    assert_rejected(read_files(&["c,".repeat(50_001)], ""), &["50000 columns"]);
}

#[test]
fn an_archive_that_exceeds_the_decompression_ratio_is_rejected() {
    let padding = compress_gzip(format!("A,2020-06-01,x,{}\n", "y".repeat(1 << 20)).as_bytes());
    let oversized_archive = [
        compress_gzip(b"site,date,species,note\n"),
        padding.repeat(2000),
    ]
    .concat();
    assert_rejected(
        read_files(&[oversized_archive], r#""keep": []"#),
        &["300 times"],
    );
}

#[test]
fn short_rows_under_a_very_wide_header_are_rejected() {
    let names: String = (0..20_000).map(|column| format!(",c{column}")).collect();
    let text = format!("site,visit,detected{names}\n{}", "A,1,1\n".repeat(20_000));
    assert_rejected(read_files(&[text], ""), &["far fewer cells"]);
}
