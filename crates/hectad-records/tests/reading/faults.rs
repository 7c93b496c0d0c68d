//! Kinds of input that have broken other occupancy tools.

use crate::support::*;

const VISITS: &str = "site,visit,detected\nA,1,1\nA,2,0\nC,1,0\nC,2,0\nD,1,1\nD,2,1\n";

#[test]
fn sites_are_joined_by_id_and_unvisited_ones_are_kept() {
    let dataset =
        read_with_site_table(VISITS, "site,forest\nD,0.9\nC,0.4\nB,0.5\nA,0.1\n", "").unwrap();
    assert_eq!(*dataset.sites().ids, ["A", "C", "D", "B"]);
    assert_eq!(
        format_columns(&dataset.sites().covariates, "forest"),
        "0.1; 0.4; 0.9; 0.5"
    );
    assert_eq!(dataset.summary().n_unvisited_sites, 1);
}

#[test]
fn a_visited_site_missing_from_the_site_table_is_named() {
    assert_rejected(
        read_with_site_table(VISITS, "site,forest\nD,0.9\nA,0.1\n", ""),
        &["sites.csv", "`C`"],
    );
}

#[test]
fn a_site_listed_twice_with_different_values_is_rejected() {
    let sites = "site,forest\nA,0.2\nC,1\nD,1\nA,0.3\n";
    assert_rejected(
        read_with_site_table(VISITS, sites, ""),
        &["row 5", "`forest`", "`A`", "0.2", "0.3"],
    );
}

#[test]
fn a_covariate_that_varies_within_a_site_is_not_made_constant() {
    let dataset = read_dataset(
        "site,visit,detected,forest\nA,1,1,0.2\nA,2,0,0.3\nB,1,0,0.5\nB,2,0,0.5\n",
        "",
    );
    let trials = dataset.trials(None).unwrap();
    assert_eq!(
        format_columns(&trials.covariates, "forest"),
        "0.2; 0.3; 0.5; 0.5"
    );
    assert!(trials.sites.covariates.get("forest").is_none());
}

#[test]
fn seasons_keep_their_labels_across_a_gap() {
    let text = "site,date,species\nP1,2001-06-01,Aeshna grandis\nP2,2002-06-03,Lestes sponsa\n\
        P1,2005-07-09,Lestes sponsa\n";
    assert_eq!(read_dataset(text, "").seasons(), [2001, 2002, 2005]);
}

#[test]
fn subspecies_are_rolled_up_and_a_genus_is_dropped() {
    let ranked_csv = "site,date,scientificName,taxonRank\nP1,2020-06-01,Calopteryx virgo,species\n\
        P1,2020-06-01,Calopteryx virgo meridionalis,subspecies\nP1,2020-06-01,Calopteryx,genus\n\
        P1,2020-06-01,Lestes sponsa,species\n";
    for text in [
        ranked_csv.to_owned(),
        ranked_csv.replace("taxonRank", "remark"),
    ] {
        let dataset = read_dataset(text, "");
        assert_eq!(format_visits(&dataset), "P1 2020-06-01 2");
        assert_eq!(dataset.account().dropped[0].examples, ["Calopteryx"]);
        assert_eq!(dataset.account().rows_used, 3);
    }
}

#[test]
fn ambiguous_dates_are_rejected() {
    let text = "site,date,species\nP1,03/04/2020,Aeshna grandis\nP2,05/06/2020,Lestes sponsa\n";
    assert_rejected(
        read_files(&[text], ""),
        &["row 2", "03/04/2020", "--date-order"],
    );
    assert_eq!(
        format_visits(&read_dataset(text, r#""date_order": "mdy""#)),
        "P1 2020-03-04 1; P2 2020-05-06 1"
    );
}

#[test]
fn unmatched_quote_drops_no_row() {
    let text = "site,date,species,comment\nP1,2020-06-01,Aeshna grandis,pool 6\" deep\n\
        P1,2020-06-01,Lestes sponsa,\nP2,2020-06-02,Lestes sponsa,\n";
    assert_eq!(
        format_visits(&read_dataset(text, "")),
        "P1 2020-06-01 2; P2 2020-06-02 1"
    );
    let unclosed_quote_csv = text.replace("pool 6\" deep", "\"big pool");
    assert_rejected(
        read_files(&[&unclosed_quote_csv], ""),
        &["row 2", "quotation mark"],
    );
    let constant_by_coincidence = unclosed_quote_csv + "P3,2020-06-02,Lestes sponsa,6\" deep\n";
    assert_rejected(
        read_files(&[constant_by_coincidence], ""),
        &["row 2", "quotation mark"],
    );
}

#[test]
fn missing_outcomes_are_no_visits() {
    let plain_dataset = read_dataset("site,visit,detected\nA,1,1\nA,2,0\nA,3,1\n", "");
    let dataset_with_blanks = read_dataset(
        "site,visit,detected\nA,1,NA\nA,2,1\nA,3,\nA,4,0\nA,5,1\n",
        "",
    );
    assert_eq!(
        dataset_with_blanks.trials(None).unwrap().detected,
        plain_dataset.trials(None).unwrap().detected
    );
    assert_eq!(count_dropped(&dataset_with_blanks, "no outcome"), 2);
}

#[test]
fn memory_scales_with_records_not_visits_times_species() {
    let format_row = |visit: usize| {
        format!(
            "s{},2020-06-{:02},{}\n",
            visit / 20,
            1 + visit % 20,
            visit % 2000
        )
    };
    let dataset = read_dataset(
        "site,date,species\n".to_owned() + &(0..20_000).map(format_row).collect::<String>(),
        "",
    );
    assert_eq!(
        (dataset.summary().n_visits, dataset.species().len()),
        (20_000, 2000)
    );
    assert!(dataset.to_bytes().len() < 40 * 20_000);
}

#[test]
fn common_input_errors_are_named() {
    assert_rejected(read_files(&[""], ""), &["file0.csv", "empty"]);
    assert_rejected(read_files(&["site,date,species\n"], ""), &["no rows"]);
    assert_rejected(
        read_files(&["site,species\nA,x\n"], ""),
        &["--column date="],
    );
    assert_rejected(
        read_files(&["date,species\n2020-01-01,x\n"], ""),
        &["--column site="],
    );
    assert_rejected(
        read_files(&[VISITS], r#""column": {"site": "plot"}"#),
        &["`plot`", "`detected`"],
    );
    assert_rejected(
        read_files(&["site,visit,detected\nA,1,0,5\n"], ""),
        &["row 2", "4 cells"],
    );
    assert_rejected(
        read_files(&["site,visit,detected\nA,1,maybe\n"], ""),
        &["row 2", "`maybe`"],
    );
    assert!(serde_json::from_str::<hectad_records::ReadOptions>(r#"{"grids": 1}"#).is_err());
}
