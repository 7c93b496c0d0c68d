use std::fs;
use std::io::{self, Read};

use hectad_data::Table;
use hectad_tables::{TableWriter, write_atomically, write_table};

use crate::build_factor;

fn format_as_csv(table: &Table) -> String {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("out.CSV");
    write_table(Some(&path), table).unwrap();
    fs::read_to_string(path).unwrap()
}

#[test]
fn text_never_becomes_a_formula_and_numbers_stay_numbers() {
    let table = Table::new(6)
        .with(
            "=site",
            build_factor(&["=1+1", "-5", "@a,\"b\"", "'=x", "a;=b", "'t Zand"]),
        )
        .with("x", vec![-1.5, -0.0, f64::NAN, 1e-300, 3.0, 0.1 + 0.2]);
    let expected = "'=site,x\n'=1+1,-1.5\n-5,0\n\"'@a,\"\"b\"\"\",\n''=x,1e-300\n\"a;=b\",3\n't Zand,0.30000000000000004\n";
    assert_eq!(format_as_csv(&table), expected);
}

#[test]
fn a_single_missing_value_is_still_a_row() {
    assert_eq!(
        format_as_csv(&Table::new(1).with("x", vec![f64::NAN])),
        "x\n\"\"\n"
    );
}

#[test]
fn batches_keep_their_order_under_one_header() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("out.csv.gz");
    let mut writer = TableWriter::create(Some(&path)).unwrap();
    for rows in [0..0, 0..40_000, 40_000..50_000] {
        let values: Vec<f64> = rows.map(f64::from).collect();
        writer
            .write(&Table::new(values.len()).with("x", values))
            .unwrap();
    }
    writer.finish().unwrap();
    let mut actual = String::new();
    let mut file = flate2::read::GzDecoder::new(fs::File::open(path).unwrap());
    file.read_to_string(&mut actual).unwrap();
    assert!(
        actual
            .lines()
            .skip(1)
            .eq((0..50_000).map(|x| x.to_string()))
    );
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("out.xlsx");
    fs::write(&path, "old").unwrap();
    let failed_write = write_atomically(&path, |output| {
        output.write_all(b"new").and(Err(io::Error::other("full")))
    });
    assert!(!failed_write.unwrap_err().is_input());
    let oversized_table = Table::new(1 << 20).with("x", vec![0.0; 1 << 20]);
    let error = write_table(Some(&path), &oversized_table).unwrap_err();
    assert!(error.is_input() && error.to_string().contains("at most 1048575 rows"));
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}

#[test]
fn outputs_have_ordinary_permissions() {
    let directory = tempfile::tempdir().unwrap();
    let [ordinary_output, atomic_output] = ["a", "b"].map(|name| directory.path().join(name));
    fs::write(&ordinary_output, "").unwrap();
    write_atomically(&atomic_output, |_| Ok(())).unwrap();
    let [ordinary_output, atomic_output] =
        [ordinary_output, atomic_output].map(|path| fs::metadata(path).unwrap().permissions());
    assert_eq!(atomic_output, ordinary_output);
}

#[test]
fn bad_output_names_are_explained() {
    let directory = tempfile::tempdir().unwrap();
    for (name, cause) in [
        ("out.doc", ".parquet"),
        ("absent/out.csv", "folder does not exist"),
    ] {
        let error = write_table(Some(&directory.path().join(name)), &Table::new(0)).unwrap_err();
        assert!(
            error.is_input() && error.to_string().contains(cause),
            "{error}"
        );
    }
}

#[test]
fn the_same_table_gives_the_same_bytes() {
    let table = Table::new(2)
        .with("site", build_factor(&["a", "b"]))
        .with("x", vec![1.5, f64::NAN]);
    let write_all = || {
        let directory = tempfile::tempdir().unwrap();
        ["csv.gz", "xlsx", "parquet", "gpkg", "geojson"].map(|extension| {
            let path = directory.path().join(format!("out.{extension}"));
            write_table(Some(&path), &table).unwrap();
            fs::read(path).unwrap()
        })
    };
    let first_bytes = write_all();
    // Zip files count time in steps of two seconds.
    std::thread::sleep(std::time::Duration::from_millis(2100));
    assert!(first_bytes == write_all());
}

#[test]
fn a_write_protected_file_is_not_overwritten() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("kept.csv");
    std::fs::write(&path, "mine").unwrap();
    let mut permissions = path.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(&path, permissions).unwrap();
    let error = write_table(Some(&path), &Table::new(1).with("a", vec![1.0])).unwrap_err();
    assert!(error.to_string().contains("write-protected"));
    assert_eq!(std::fs::read_to_string(path).unwrap(), "mine");
}
