//! `plan` for an analysis, and for volunteers.

use std::collections::BTreeSet;

use hectad::stats::gain;
use serde_json::{Value, json};

use crate::support::{TestDirectory, assert_near, decode_utf8};

/// Three sites 11 km apart along a meridian.
const SITES_CSV: &str = "site,species,probability,detection,longitude,latitude
north,Rana temporaria,0.5,0.5,13,55.2\nnorth,Triturus cristatus,0.5,0.1,13,55.2
middle,Rana temporaria,0.5,0.9,13,55.1\nmiddle,Triturus cristatus,1,0.1,13,55.1
south,Rana temporaria,0.05,0.5,13,55\nsouth,Triturus cristatus,0.5,0.8,13,55\n";
/// Åsa reaches the two northern sites and Bo only the middle one.
const VOLUNTEERS: &str = "name,longitude,latitude,radius_km,visits,from,to
Åsa <b>,13.004321,55.154321,8,1,2031-05-03,2031-05-20\nBo,13.008765,55.098765,2,1,,\nCy,20.123456,60.123456,30,4,,\n";

fn create_directory() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("sites.csv", SITES_CSV);
    directory.write("people.csv", VOLUNTEERS);
    directory
}

fn list_column<'a>(plan: &'a Value, column: &str) -> Vec<&'a str> {
    plan["sites"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row[column].as_str().unwrap())
        .collect()
}

#[test]
fn each_volunteer_gets_files_and_no_file_holds_a_home() {
    let directory = create_directory();
    let summary =
        directory.run_expecting_success("plan sites.csv --volunteers people.csv --out plan");
    assert!(
        summary.contains("No visits for Cy: no site is within reach."),
        "{summary}"
    );
    let plan: Value = directory.read("plan/plan.json").parse().unwrap();
    assert_eq!(list_column(&plan, "site"), ["middle", "north"]);
    assert_eq!(list_column(&plan, "volunteer"), ["Bo", "Åsa <b>"]);
    assert_near(
        &plan["gain"],
        gain(0.5, 0.9, 1) + gain(0.5, 0.5, 1) + gain(0.5, 0.1, 1),
        1e-12,
    );
    assert_eq!(
        directory.read("plan/volunteers/åsa-b.csv"),
        "site,visits,best_from,best_to,volunteer,look_for,longitude,latitude\nnorth,1,3 May,20 May,Åsa <b>,\"Rana temporaria; Triturus cristatus\",13,55.2\n"
    );
    assert!(
        directory
            .read("plan/volunteers/åsa-b.ics")
            .contains("DTSTART;VALUE=DATE:20310503\r\nDTEND;VALUE=DATE:20310521\r\n")
    );
    assert!(
        directory
            .read("plan/volunteers/bo.gpx")
            .contains(r#"<wpt lat="55.100000" lon="13.000000"><name>middle<"#)
    );
    let page = directory.read("plan/plan.html");
    assert!(page.contains("Åsa &lt;b&gt;") && !page.contains("<b>") && !page.contains("<script"));
    assert!(!directory.read("plan/volunteers/bo.html").contains("Åsa"));
    let files = directory.read_visible_files("plan");
    assert_eq!(files.len(), 5 + 2 * 4);
    for (name, bytes) in files {
        let text = decode_utf8(&bytes);
        assert!(
            ["13.004", "55.154", "13.008", "55.098", "20.123", "60.123"]
                .iter()
                .all(|home| !text.contains(home)),
            "{name}"
        );
    }

    // A removed volunteer's files are deleted.
    directory.write("people.csv", &VOLUNTEERS.replace("Bo,", "Di,"));
    directory.run_expecting_success("plan sites.csv --volunteers people.csv --out plan");
    assert!(
        directory.path("plan/volunteers/di.ics").exists()
            && !directory.path("plan/volunteers/bo.ics").exists()
    );
}

#[test]
fn volunteer_table_accepts_format_variants() {
    let directory = create_directory();
    let expected = directory.run_json("plan sites.csv --volunteers people.csv");
    let variants = [
        "Volunteer;Lat;Lon;Radius;Visits;From;To\nCy;60,123456;20,123456;30 km;4;;\n;;;;;;\nBo;55,098765;13,008765;2000 m;1;;\nÅsa <b>;55,154321;13,004321;8,0;1;03/05/2031;20/05/2031\n",
        "name,home,longitude,latitude,radius_m,visits,dates\nÅsa <b>,,13.004321,55.154321,8000,1,3 May..20 May; 1 Aug\nBo,Middle,,,2000,1,\nCy,SP5050,,,30000,4,\n",
    ];
    for text in variants {
        directory.write("variant.csv", text);
        assert_eq!(
            directory.run_json("plan sites.csv --volunteers variant.csv"),
            expected
        );
    }
    for (valid_text, invalid_text, fragments) in [
        (",8,1,", ",far,1,", ["row 2", "radius_km"]),
        (",2,1,", ",2,1.5,", ["row 3", "whole number"]),
        ("55.098765", "6100000", ["row 3", "latitude"]),
        ("2031-05-20", "2031-04-20", ["row 2", "before it starts"]),
        ("2031-05-20", "soon", ["row 2", "`soon`"]),
        ("Cy,", "bo,", ["row 4", "earlier row"]),
        ("radius_km", "size", ["no column", "radius_km"]),
    ] {
        directory.write("invalid.csv", &VOLUNTEERS.replace(valid_text, invalid_text));
        directory.assert_rejected(
            "plan sites.csv --volunteers invalid.csv --out plan",
            &fragments,
        );
    }
    assert!(!directory.path("plan").exists());
    directory.assert_rejected(
        "plan sites.csv --volunteers people.csv --lock-in south",
        &["`south`", "widen a radius"],
    );
    directory.assert_rejected("plan sites.csv", &["--budget"]);
}

#[test]
fn rounds_depend_on_phenology_and_volunteer_availability() {
    let directory = create_directory();
    directory.write("dates.csv", "species,best_from,best_to\nRana temporaria,1 Mar,31 Mar\nTriturus cristatus,1 May,31 May\n");
    let plan = directory.run_json("plan sites.csv --budget 2 --dates dates.csv --rounds 3");
    assert_eq!(
        [list_column(&plan, "site"), list_column(&plan, "best_from")],
        [["middle", "south"], ["1 Mar", "1 May"]]
    );
    let plan =
        directory.run_json("plan sites.csv --volunteers people.csv --dates dates.csv --rounds 3");
    assert_eq!(
        [
            list_column(&plan, "best_from"),
            list_column(&plan, "look_for")
        ],
        [
            ["1 Mar", "3 May"],
            ["Rana temporaria", "Triturus cristatus"]
        ]
    );
    let plan =
        directory.run_json("plan sites.csv --volunteers people.csv --dates dates.csv --year 2032");
    assert_eq!(
        plan["volunteers"][2]["note"],
        "the dates lie outside the survey season of 2032"
    );
}

#[test]
fn objectives_methods_and_assessments_choose_other_sites() {
    let directory = create_directory();
    directory.write("assessment.csv", "species,p_decline_30,p_decline_50,p_decline_80,threshold_a2\nRana temporaria,,,,\nTriturus cristatus,1,0.75,0.25,VU\nBufo bufo,0,0,0,none\n");
    let choose_site = |options: &str| {
        let plan = directory.run_json(&format!("plan sites.csv --budget 1 {options}"));
        (list_column(&plan, "site").join(" "), plan)
    };
    let (site, plan) = choose_site("--weights assessment.csv");
    assert_eq!((site.as_str(), &plan["notes"]), ("south", &json!([])));
    assert_near(
        &plan["gain"],
        gain(0.05, 0.5, 1) + 3.0 * gain(0.5, 0.8, 1),
        1e-12,
    );
    let (site, plan) = choose_site("--objective records --species 'Triturus cristatus'");
    assert_eq!(site, "south");
    assert_near(&plan["gain"], 0.4, 1e-12);
    for (method, key, expected_site) in [
        ("score", "highest_score_gain", "north"),
        ("richness", "richness_gain", "middle"),
        ("geographic", "geographic_gain", "middle"),
    ] {
        let (site, plan) = choose_site(&format!("--method {method}"));
        assert_eq!((site.as_str(), &plan["gain"]), (expected_site, &plan[key]));
    }
    directory.assert_rejected(
        "plan sites.csv --budget 1 --objective trend",
        &["several seasons"],
    );
    directory.assert_rejected(
        "plan sites.csv --budget 1 --species Bufo",
        &["`Bufo`", "not among the species"],
    );
}

#[test]
fn sensitive_species_neither_appears_in_a_plan_nor_moves_it() {
    let directory = create_directory();
    directory.write(
        "public.csv",
        &String::from_iter(
            SITES_CSV
                .split_inclusive('\n')
                .filter(|line| !line.contains("Triturus")),
        ),
    );
    for options in ["--volunteers people.csv", "--budget 3"] {
        directory.run_expecting_success(&format!(
            "plan sites.csv {options} --sensitive 'Triturus cristatus' --out hidden"
        ));
        directory.run_expecting_success(&format!("plan public.csv {options} --out public"));
        crate::support::assert_same_files(
            &directory.read_visible_files("hidden"),
            &directory.read_visible_files("public"),
        );
    }
}

#[test]
fn plan_of_an_analysis_is_dated_spread_and_better_than_the_usual_schemes() {
    let directory = TestDirectory::new();
    directory.run_expecting_success(
        "analyse --example --season 2022..2024 --sensitive 'Simulata palustris' --out out",
    );
    let plan = directory.run_json("plan out --budget 24 --weights out --out plan");
    let site_count = directory.read_rows("out/scores.csv").len() as u64;
    assert!(plan["n_candidates"].as_u64() > Some(site_count) && plan["n_visits"] == 24);
    assert!(BTreeSet::from_iter(list_column(&plan, "best_from")).len() > 1);
    let rows = plan["sites"].as_array().unwrap();
    assert_near(
        &plan["gain"],
        rows.iter().map(|row| row["gain"].as_f64().unwrap()).sum(),
        1e-9,
    );
    let locate = |row: &Value| {
        let [longitude, latitude] =
            ["longitude", "latitude"].map(|name| row[name].as_f64().unwrap());
        [
            111.3 * longitude,
            111.3 * latitude,
            latitude.to_radians().cos(),
        ]
    };
    for (a, b) in rows
        .iter()
        .flat_map(|a| rows.iter().map(move |b| (locate(a), locate(b))))
    {
        assert!(a == b || ((a[0] - b[0]) * a[2]).hypot(a[1] - b[1]) > 1.5);
    }
    let trend_plan = directory.run_json("plan out --budget 24 --objective trend");
    for key in [
        "highest_score_gain",
        "richness_gain",
        "geographic_gain",
        "environmental_gain",
        "random_gain",
    ] {
        for plan in [&plan, &trend_plan] {
            assert!(
                (Some(0.0)..plan["gain"].as_f64()).contains(&plan[key].as_f64()),
                "{key} of {plan}"
            );
        }
    }
    let visited_sites = BTreeSet::from_iter(
        directory
            .read_rows("out/scores.csv")
            .into_iter()
            .map(|row| row["site"].clone()),
    );
    assert!(
        list_column(&trend_plan, "site")
            .iter()
            .all(|&site| visited_sites.contains(site))
    );
    assert!(
        directory
            .read_visible_files("plan")
            .iter()
            .all(|(_, bytes)| !decode_utf8(bytes).contains("palustris"))
    );
    directory.assert_rejected(
        "plan out --budget 5 --objective records --species 'Simulata palustris'",
        &["sensitive"],
    );

    let results = hectad::Results::open(&directory.path("out")).unwrap();
    assert_eq!(
        hectad::Results::from_bytes(&results.to_bytes())
            .unwrap()
            .species(),
        results.species()
    );
    std::fs::remove_dir_all(directory.path("out/.hectad")).unwrap();
    let plain_plan = directory.run_json("plan out --budget 24");
    assert!(
        plain_plan["n_candidates"] == site_count
            && plain_plan["notes"].to_string().contains("plain table")
    );
}

#[test]
fn analysis_is_refused_beside_a_plan_that_names_a_newly_sensitive_species() {
    let directory = create_directory();
    directory.write("out/notes.csv", "Simulata palustris is scarce");
    directory.write(
        "marsh.csv",
        &SITES_CSV.replace("Rana temporaria", "Simulata palustris"),
    );
    for name in ["spring", "visits.csv", "visits.gpx"] {
        directory.run_expecting_success(&format!(
            "plan marsh.csv --volunteers people.csv --out out/{name}"
        ));
        let analysis = "analyse --example --season 2024 --sensitive 'Simulata palustris' --out out";
        directory.assert_rejected(analysis, &[name, "sensitive species"]);
        std::fs::rename(directory.path(&format!("out/{name}")), directory.path(name)).unwrap();
    }
}
