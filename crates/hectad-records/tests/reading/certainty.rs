//! The role `certain`, and the verification column that can supply it.

use hectad_records::Dataset;

use crate::support::{read_dataset, read_files};

fn list_flags(dataset: &Dataset, species: Option<&str>) -> Option<Vec<bool>> {
    dataset.trials(species).unwrap().flag_certain_detections()
}

#[test]
fn only_accepting_verdicts_are_certain() {
    let certain_statuses = [
        "Accepted",
        "Accepted - considered correct",
        "VERIFIED",
        "research",
        "Godkänd baserat på media",
        "TRUE",
        "1",
    ];
    let doubtful_statuses = [
        "Unconfirmed - plausible",
        "Not reviewed",
        "unverified",
        "To be verified",
        "needs_id",
        "Uncertain",
        "Assumed correct",
        "0",
        "",
    ];
    let mut text = String::from("site,visit,detected,certain\n");
    for (visit, verdict) in certain_statuses
        .iter()
        .chain(&doubtful_statuses)
        .enumerate()
    {
        text += &format!("A,{visit},1,{verdict}\n");
    }
    let expected = [
        vec![true; certain_statuses.len()],
        vec![false; doubtful_statuses.len()],
    ]
    .concat();
    assert_eq!(list_flags(&read_dataset(&text, ""), None), Some(expected));
    assert_eq!(
        list_flags(&read_dataset(&text, r#""column": {"certain": ""}"#), None),
        None
    );
}

#[test]
fn certainty_belongs_to_one_species_on_one_visit() {
    let text = "species,site,date,verification
Rana temporaria,A,2020-05-01,Unconfirmed
Bufo bufo,A,2020-05-01,Accepted
Rana temporaria,A,2020-05-02,Unconfirmed
Rana temporaria,A,2020-05-02,Accepted
Bufo bufo,A,2020-05-02,
Rana temporaria,B,2020-05-03,Accepted
Rana temporaria,B,2020-05-04,Rejected
Natrix natrix,C,2020-05-05,Accepted
";
    for options in ["", r#""column": {"certain": "verification"}"#] {
        let dataset = read_dataset(text, options)
            .without(&["Natrix natrix"])
            .unwrap();
        assert_eq!(
            list_flags(&dataset, Some("Rana temporaria")),
            Some(vec![false, true])
        );
        assert_eq!(
            dataset
                .trials(Some("Rana temporaria"))
                .unwrap()
                .is_lone_record_certain,
            [true]
        );
        assert_eq!(
            dataset
                .account()
                .dropped
                .iter()
                .map(|dropped| dropped.rows)
                .sum::<u64>(),
            1
        );
    }
}

#[test]
fn visit_tables_need_not_all_mark_certain_records() {
    let files = [
        "site,visit,detected,recorder\nA,1,1,Ann\n",
        "site,visit,detected,Certain\nB,1,1,1\nB,2,1,0\n",
    ];
    assert_eq!(
        list_flags(&read_files(&files, "").unwrap(), None),
        Some(vec![false, true, false])
    );
}
