//! The `recorder` covariate of trials.

use crate::support::*;

const RECORDS: &str = "site,date,species,recorder
A,2020-06-01,Fox,Ann
A,2020-06-01,Hare,Bob
A,2020-06-02,Hare,Ann and Bob
A,2020-06-03,Hare,BOB
A,2020-06-04,Hare,Withheld
A,2020-06-04,Fox,Cy
A,2020-06-05,Fox,Bob
A,2020-06-05,Hare,Ann
";

#[test]
fn recorder_is_the_most_active_person_known_without_the_focal_record() {
    let dataset = read_dataset(RECORDS, "");
    let covariates = dataset.trials(Some("Fox")).unwrap().covariates;
    assert_eq!(
        format_columns(&covariates, "recorder"),
        "Bob; Bob; Bob; NA; Ann"
    );
    let covariates = dataset.trials(Some("Hare")).unwrap().covariates;
    assert_eq!(format_columns(&covariates, "recorder"), "Ann; Cy; Bob");
}

#[test]
fn trial_tables_name_recorders_only_on_request() {
    let table = read_dataset(RECORDS, "").trial_table(Some("Hare"), |_| Default::default());
    assert!(table.unwrap().get("recorder").is_none());
    let dataset = read_dataset(RECORDS, r#""keep": ["recorder"]"#);
    assert_eq!(format_trials(&dataset, "Hare", "recorder"), "Ann; Cy; Bob");
    assert_eq!(dataset.summary().covariates, ["recorder"]);
}

#[test]
fn visit_tables_derive_the_recorder_and_export_their_own_column() {
    for header in ["recorder", "observer"] {
        let rows = "A,1,0,Ann; Bob\nA,2,1,Bob\nA,3,0,unknown\n";
        let dataset = read_dataset(format!("site,visit,detected,{header}\n{rows}"), "");
        let covariates = dataset.trials(None).unwrap().covariates;
        assert_eq!(format_columns(&covariates, "recorder"), "Bob; Bob; NA");
        assert_eq!(
            format_trials(&dataset, "", header),
            "Ann; Bob; Bob; unknown"
        );
    }
}
