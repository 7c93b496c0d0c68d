//! Tables as people really save them give the clean table's result.

use hectad_records::{TableReader, read_table};

use crate::support::*;

const RECORDS: &str = "species,date,latitude,longitude,depth\n\
    Aeshna grandis,2020-06-21,56.17858,13.17617,1.5\nLestes sponsa,2020-06-21,56.17858,13.17617,1.5\n\
    Lestes sponsa,2020-07-03,-7.21133,-16.03988,0.25\nAeshna grandis,2020-07-03,56.17858,13.17617,2\n";
const VISITS: &str =
    "site,date,detected,depth\nÅ 1,2020-06-21,1,1.5\nÅ 1,2020-07-03,0,0.25\nB,2020-07-03,0,2\n";

fn generate_variants(clean_csv: &str) -> Vec<(&'static str, Vec<u8>)> {
    let (header, body) = clean_csv.split_once('\n').unwrap();
    let map_lines = |change: &dyn Fn(&str) -> String| {
        clean_csv
            .lines()
            .map(|line| change(line) + "\n")
            .collect::<String>()
    };
    let replace_dates = |june: &str, july: &str| {
        clean_csv
            .replace("2020-06-21", june)
            .replace("2020-07-03", july)
    };
    let encode_utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{clean_csv}")
            .encode_utf16()
            .flat_map(bytes)
            .collect()
    };
    let commas = ",".repeat(header.matches(',').count());
    let text = [
        ("semicolons", clean_csv.replace(',', ";")),
        ("tabs", clean_csv.replace(',', "\t")),
        ("bars", clean_csv.replace(',', "|")),
        (
            "decimal commas",
            clean_csv.replace(',', ";").replace('.', ","),
        ),
        (
            "quoted decimal commas",
            map_lines(&|line| format!("\"{}\"", line.replace(',', "\",\"").replace('.', ","))),
        ),
        (
            "spaces between",
            map_lines(&|line| format!("\"{}\"", line.replace(',', "\" \""))),
        ),
        (
            "upper-case header",
            format!(
                "{}\n{body}",
                header.to_uppercase().replace("DEPTH", "depth")
            ),
        ),
        ("spaces around", clean_csv.replace(',', " , ")),
        ("byte-order mark", format!("\u{feff}{clean_csv}")),
        ("CRLF", clean_csv.replace('\n', "\r\n")),
        ("CR", clean_csv.replace('\n', "\r")),
        ("no last line end", clean_csv.trim_end().to_owned()),
        (
            "empty rows",
            format!("\n{}", clean_csv.replace('\n', &format!("\n\n{commas}\n"))),
        ),
        ("empty columns", map_lines(&|line| format!(",{line},,"))),
        (
            "titles",
            format!("Pond survey, 2020\nExported by the county{commas}\n\n{clean_csv}"),
        ),
        ("padded title", format!("Pond survey{commas}\n{clean_csv}")),
        (
            "separator line",
            format!("sep=;\n{}", clean_csv.replace(',', ";")),
        ),
        (
            "header repeated",
            clean_csv.replacen("2\n", &format!("2\n{header}\n"), 1),
        ),
        (
            "day first",
            replace_dates("21/06/2020 00:00", "03/07/2020 00:00").replace(',', ";"),
        ),
        (
            "month first",
            replace_dates("6/21/2020 12:00 AM", "7/3/2020 12:00 AM"),
        ),
        ("month names", replace_dates("21-Jun-20", "3 July 2020")),
        ("day numbers", replace_dates("44003", "44015")),
    ];
    let binary = [
        ("UTF-16LE", encode_utf16(u16::to_le_bytes)),
        ("UTF-16BE", encode_utf16(u16::to_be_bytes)),
        ("gzip", compress_gzip(clean_csv.as_bytes())),
        (
            "zip",
            build_zip(&[("citation.txt", "Thanks"), ("data/records.csv", clean_csv)]),
        ),
    ];
    text.into_iter()
        .map(|(name, text)| (name, text.into_bytes()))
        .chain(binary)
        .collect()
}

#[test]
fn each_variation_gives_the_clean_result() {
    for clean_csv in [RECORDS, VISITS] {
        let expected = read_dataset(clean_csv, "");
        for (name, bytes) in generate_variants(clean_csv) {
            let actual = read_files(&[bytes], "").unwrap_or_else(|error| panic!("{name}: {error}"));
            assert_eq!(
                format_all_tables(&actual),
                format_all_tables(&expected),
                "{name}"
            );
            assert_eq!(actual.account(), expected.account(), "{name}");
        }
    }
}

#[test]
fn non_utf8_encoding_must_be_specified() {
    let latin1_bytes: Vec<u8> = VISITS.chars().map(|character| character as u8).collect();
    assert_rejected(read_files(&[&latin1_bytes], ""), &["row 2", "--encoding"]);
    assert_eq!(
        format_all_tables(&read_dataset(&latin1_bytes, r#""encoding": "latin1""#)),
        format_all_tables(&read_dataset(VISITS, ""))
    );
}

#[test]
fn thousands_are_disambiguated_by_other_numbers_or_rejected() {
    let read_height = |cells: [&str; 2], options_json: &str| {
        let text = format!(
            "site;visit;detected;height\nA;1;0;{}\nA;2;0;{}\n",
            cells[0], cells[1]
        );
        read_files(&[text], options_json).map(|dataset| format_trials(&dataset, "", "height"))
    };
    assert_eq!(read_height(["1.050", "2,5"], "").unwrap(), "1050; 2.5");
    assert_eq!(read_height(["1,050", "2.5"], "").unwrap(), "1050; 2.5");
    assert_eq!(read_height(["1,050", "2,5"], "").unwrap(), "1.05; 2.5");
    assert_eq!(read_height(["1 050", "−2"], "").unwrap(), "1050; -2");
    assert_eq!(
        read_height(["1,050", "2"], r#""decimal": "comma""#).unwrap(),
        "1.05; 2"
    );
    assert_rejected(
        read_height(["1,050", "2"], ""),
        &["row 2", "`1,050`", "--decimal"],
    );
    assert_rejected(
        read_height(["2", "1.050"], ""),
        &["row 3", "`1.050`", "--decimal"],
    );
}

#[test]
fn quoted_cells_survive_block_boundaries() {
    let mut rng = TestRng(5);
    let fragments = [
        "a",
        ",",
        "\"",
        "\n",
        "\r\n",
        "é",
        "long enough to move the edges",
    ];
    let cells: Vec<String> = (0..30_000)
        .map(|_| {
            (0..rng.draw_below(9))
                .map(|_| fragments[rng.draw_below(7)])
                .collect()
        })
        .collect();
    let format_row = |(index, cell): (usize, &String)| {
        format!(
            "{index},\"<{0}>\",6\" deep,\"{0}\"\n",
            cell.replace('"', "\"\"")
        )
    };
    let directory = TestDirectory::new();
    let path = directory.write_file(
        "notes.csv",
        "site,note,depth,date\n".to_owned()
            + &cells.iter().enumerate().map(format_row).collect::<String>(),
    );
    let mut table = TableReader::open(&path, &parse_options("")).unwrap();
    let mut line = 2;
    for cell in &cells {
        assert!(table.advance().unwrap());
        assert_eq!(
            (table.row().number(), table.row().get(1)),
            (line, &*format!("<{cell}>"))
        );
        line += 1 + 2 * cell.matches('\n').count() as u64;
    }
    assert!(!table.advance().unwrap());
}

#[test]
fn any_table_can_be_read_into_memory() {
    let text = "A title\n\nsite;cost;code;kind\n007;1,5;01;b\n7;-;1E;A\n";
    let table = read_table(TestDirectory::new().write_file("costs.csv", text)).unwrap();
    assert_eq!(
        format_columns(&table, "site cost code kind"),
        "007 1.5 01 b; 7 NA 1E A"
    );
    let r_table = read_table(TestDirectory::new().write_file(
        "r.txt",
        "\"site\" \"visit\"\n\"1\" \"A\" 5\n\"2\" \"B\" 6\n",
    ))
    .unwrap();
    assert_eq!(format_columns(&r_table, "site visit"), "A 5; B 6");
}
