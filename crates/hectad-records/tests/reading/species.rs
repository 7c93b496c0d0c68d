use hectad_records::read;

use crate::support::*;

fn format_records(names: &[&str]) -> String {
    let rows: String = names
        .iter()
        .map(|name| format!("A\t2020-06-01\t{name}\n"))
        .collect();
    format!("site\tdate\tspecies\n{rows}")
}

#[test]
fn case_spacing_and_authorship_do_not_make_a_species() {
    let spellings = [
        "Aeshna grandis",
        "aeshna  GRANDIS",
        "Aeshna grandis (Linnaeus, 1758)",
        "Aeshna grandis L.",
        "Aeshna_grandis",
        "Aeshna (Aeshna) grandis",
        "Aeshna grandis ssp. linnaei",
        "Aeshna\u{a0}grandis.",
    ];
    let dataset = read_dataset(format_records(&spellings), "");
    assert_eq!(
        (list_species_names(&dataset), dataset.species()[0].records),
        (vec!["Aeshna grandis"], 8)
    );
    assert!(dataset.find_species(Some("AESHNA grandis (L.)")).is_ok());
}

#[test]
fn non_species_names_are_dropped() {
    let written_names = [
        "Lestes sponsa",
        "Lestes dryas",
        "Aeshna cyanea",
        "Aeshna juncea",
        "Aeshna mixta",
        "Rubus fruticosus agg.",
        "Lestes",
        "Lestes sp.",
        "Lestes Leach, 1815",
        "Lestes sponsa/dryas",
        "Lestes cf. virens",
        "Salix alba x fragilis",
        "Lestidae",
    ];
    let dataset = read_dataset(format_records(&written_names), "");
    assert_eq!(count_dropped(&dataset, "not identified"), 7);
    assert_eq!(
        list_species_names(&dataset)[3..],
        ["Lestes dryas", "Lestes sponsa", "Rubus fruticosus agg."]
    );
}

#[test]
fn vernacular_names_and_codes_are_species() {
    let birds = [
        "Robin",
        "robin",
        "Robin",
        "Great spotted woodpecker",
        "Great spotted cuckoo",
        "Blue tit",
        "gull sp.",
    ];
    let expected = [
        "Blue tit",
        "Great spotted cuckoo",
        "Great spotted woodpecker",
        "Robin",
    ];
    assert_eq!(
        list_species_names(&read_dataset(format_records(&birds), "")),
        expected
    );
    assert_eq!(
        list_species_names(&read_dataset(
            format_records(&["10", "2", "007", "Species 1"]),
            ""
        )),
        ["2", "007", "10", "Species 1"]
    );
    assert_eq!(
        list_species_names(&read_dataset(
            format_records(&["Pica pica", "Robin"]),
            r#""names": "vernacular""#
        )),
        ["Pica pica", "Robin"]
    );
}

#[test]
fn synonyms_are_followed() {
    let directory = TestDirectory::new();
    let file = directory.write_file(
        "records.csv",
        format_records(&[
            "Anas strepera L.",
            "Mareca strepera",
            "Gadwall",
            "Anas crecca",
        ]),
    );
    let mut options = parse_options(r#""species": ["gadwall"]"#);
    let synonyms = "accepted,synonym\nMareca strepera,Anas strepera\nAnas strepera,Gadwall\n";
    options.synonyms = Some(directory.write_file("synonyms.csv", synonyms));
    let dataset = read(&[&file], &options).unwrap();
    assert_eq!(
        (list_species_names(&dataset), dataset.species()[0].records),
        (vec!["Mareca strepera"], 3)
    );
    assert_eq!(
        format_trials(&dataset, "gadwall", "detected list_length"),
        "1 1"
    );
    options.synonyms = Some(directory.write_file("circle.csv", "name,accepted\na,b\nb,a\n"));
    assert_rejected(read(&[&file], &options), &["circle"]);
}

#[test]
fn unknown_species_error_suggests_similar_names() {
    let dataset = read_dataset(format_records(&["Aeshna grandis", "Lestes sponsa"]), "");
    assert_rejected(
        dataset.trials(Some("Aeschna grandis")),
        &["did you mean `Aeshna grandis`?"],
    );
    assert_rejected(dataset.trials(None), &["2 species", "--species"]);
}

#[test]
fn records_in_two_files_count_once() {
    let (first_case, other_case) = (
        format_records(&["Lestes sponsa", "Lestes sponsa", "Aeshna grandis"]),
        format_records(&["lestes sponsa", "Lestes dryas"]),
    );
    for files in [[&first_case, &other_case], [&other_case, &first_case]] {
        let dataset = read_files(&files, "").unwrap();
        assert_eq!(format_visits(&dataset), "A 2020-06-01 3");
        assert_eq!(
            (
                count_dropped(&dataset, "duplicate"),
                dataset.account().rows_used
            ),
            (1, 4)
        );
    }
    let is_gridded = "gridref,date,species\nSD4977,2020-06-01,Lestes dryas\n".to_owned();
    assert_rejected(
        read_files(&[first_case, is_gridded], ""),
        &["names its sites", "squares"],
    );
}

#[test]
fn a_vernacular_name_among_scientific_ones_is_kept() {
    let written_names = [
        "Lestes sponsa",
        "Aeshna grandis",
        "Blå jungfruslända",
        "Aeshna Müller, 1764",
    ];
    let expected = ["Aeshna grandis", "Blå jungfruslända", "Lestes sponsa"];
    assert_eq!(
        list_species_names(&read_dataset(format_records(&written_names), "")),
        expected
    );
}

#[test]
fn a_data_set_finds_species_by_their_synonyms() {
    let directory = TestDirectory::new();
    let mut options = parse_options("");
    options.synonyms = Some(directory.write_file("names.csv", "name,accepted\nold owl,barn owl\n"));
    let records = "species,site,date\nbarn owl,A,2020-06-01\nwren,A,2020-06-01\n";
    let dataset =
        hectad_records::read(&[directory.write_file("a.csv", records)], &options).unwrap();
    assert_eq!(
        dataset.find_species(Some("Old owl")).unwrap().name,
        "barn owl"
    );
    assert_eq!(
        dataset.cleaned_bytes(),
        read_dataset(records, "").cleaned_bytes()
    );
}
