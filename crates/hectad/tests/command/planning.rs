//! `plan` and `predict`.

use hectad::stats::gain;
use serde_json::{Value, json};

use crate::support::{TestDirectory, assert_near, create_directory_with, decode_utf8};

/// The sites of a plan with their visits.
fn format_planned_visits(directory: &TestDirectory, options: &str) -> String {
    let plan = directory.run_json(&format!("plan {options}"));
    let format_site = |row: &Value| format!("{}:{}", row["site"].as_str().unwrap(), row["visits"]);
    let sites: Vec<String> = plan["sites"]
        .as_array()
        .unwrap()
        .iter()
        .map(format_site)
        .collect();
    sites.join(" ")
}

pub(crate) const LONG_TABLE: &str = "site,species,probability,detection
bog,frog,0.5,0.05\nbog,newt,0.5,0.05\nfen,frog,0.2,0.8\nfen,newt,1,0.8\npond,frog,0,0.5\npond,newt,0.5,0.5\n";

#[test]
fn plan_prefers_gain_to_score_and_reports_baselines() {
    let directory = create_directory_with(&[("long.csv", LONG_TABLE)]);
    assert!(
        directory
            .run_expecting_success("plan long.csv --budget 1")
            .starts_with("site,visits,cost,gain\nfen,1,1,0.489")
    );
    let plan = directory.run_json("plan long.csv --budget 1");
    assert_near(&plan["gain"], gain(0.2, 0.8, 1), 1e-12);
    assert_near(&plan["upper_bound"], gain(0.2, 0.8, 1), 1e-12);
    assert_near(&plan["highest_score_gain"], 2.0 * gain(0.5, 0.05, 1), 1e-12);
    assert_eq!(
        directory.run_expecting_success("plan long.csv --budget 0"),
        "site,visits,cost,gain\n"
    );
    directory.assert_rejected("plan long.csv --budget -1", &["0 or more"]);
}

#[test]
fn costs_locks_and_weights_change_the_plan() {
    let directory = create_directory_with(&[
        ("long.csv", LONG_TABLE),
        (
            "costs.csv",
            "site,visit_cost,travel_cost\npond,1,1\nfen,1,10\nbog,1,0\n",
        ),
        (
            "locks.csv",
            "site,locked_in,locked_out\nbog,TRUE,\nfen,no,yes\n",
        ),
        ("weights.csv", "species,weight\nNewt,10\n"),
        ("short.csv", "site,visit_cost\npond,1\nfen,1\n"),
        ("misnamed.csv", "site,cost,travel_cost\npond,1,1\n"),
    ]);
    assert_eq!(
        format_planned_visits(&directory, "long.csv --budget 3"),
        "pond:2 fen:1"
    );
    assert_eq!(
        format_planned_visits(&directory, "long.csv --budget 3 --max-visits 1"),
        "fen:1 pond:1 bog:1"
    );
    assert_eq!(
        format_planned_visits(&directory, "long.csv --budget 4 --costs costs.csv"),
        "pond:3"
    );
    assert_eq!(
        format_planned_visits(&directory, "long.csv --budget 2 --costs locks.csv"),
        "pond:1 bog:1"
    );
    assert_eq!(
        format_planned_visits(
            &directory,
            "long.csv --budget 2 --lock-in bog --lock-out fen"
        ),
        "pond:1 bog:1"
    );
    assert_eq!(
        format_planned_visits(&directory, "long.csv --budget 2 --weights weights.csv"),
        "pond:2"
    );
    assert_eq!(
        format_planned_visits(
            &directory,
            "long.csv --budget 1 --costs short.csv --lock-out bog"
        ),
        "fen:1"
    );
    for (options, cause) in [
        ("--costs short.csv", "no row for `bog`"),
        ("--costs misnamed.csv", "no column `visit_cost`"),
        ("--lock-in mere", "`mere`, which is not among the sites"),
        ("--lock-in fen --costs locks.csv", "locked both in and out"),
        ("--lock-in fen --costs costs.csv", "costs 11 in all"),
        ("--out plan.gpx", "no positions"),
    ] {
        directory.assert_rejected(&format!("plan long.csv --budget 5 {options}"), &[cause]);
    }
}

#[test]
fn best_dates_match_phenology_of_uncertain_species() {
    let curves = "species,date,detection\nfrog,24/02/2021,0\nfrog,20/04/2021,0.8\nfrog,2020-06-14,0\nnewt,7 July,0.5\nnewt,01/07/2021,0\n";
    let windows = "species,best_from,best_to\nfrog,1 Dec,15 Jan\nnewt,05-01,05-31\n";
    let directory = create_directory_with(&[
        ("long.csv", LONG_TABLE),
        ("curves.csv", curves),
        ("windows.csv", windows),
    ]);
    let plan = directory.run_expecting_success("plan long.csv --budget 2 --dates curves.csv");
    assert!(
        plan.contains(",15 Apr,25 Apr\npond,") && plan.ends_with(",7 Jul,7 Jul\n"),
        "{plan}"
    );
    let plan = directory.run_expecting_success("plan long.csv --budget 2 --dates windows.csv");
    assert!(
        plan.contains(",1 Dec,15 Jan\npond,") && plan.ends_with(",1 May,31 May\n"),
        "{plan}"
    );
}

#[test]
fn a_plan_keeps_a_layers_geometry_and_its_columns_for_whole_sites() {
    let build_feature = |line: &str| {
        let cells: Vec<&str> = line.split(',').collect();
        let properties = json!({"site": cells[0], "species": cells[1], "probability": cells[2],
            "detection": cells[3], "letters": cells[0].len(), "initial": cells[1][..1]});
        let geometry = json!({"type": "Point", "coordinates": [349_500.0, 477_500.0]});
        json!({"type": "Feature", "properties": properties, "geometry": geometry})
    };
    let crs = json!({"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::27700"}});
    let features: Vec<Value> = LONG_TABLE.lines().skip(1).map(build_feature).collect();
    let layer = json!({"type": "FeatureCollection", "crs": crs, "features": features});
    let directory = create_directory_with(&[("in.geojson", &layer.to_string())]);
    directory.run_expecting_success("plan in.geojson --budget 1 --out out.geojson");
    let plan: Value = directory.read("out.geojson").parse().unwrap();
    let site = &plan["features"][0];
    assert_eq!(
        (&plan["crs"], &site["geometry"]),
        (&crs, &features[0]["geometry"])
    );
    let columns: Vec<&String> = site["properties"].as_object().unwrap().keys().collect();
    assert_eq!(columns, ["site", "visits", "cost", "gain", "letters"]);
    assert_eq!(site["properties"]["letters"], 3);
}

#[test]
fn waypoints_come_from_square_ids_or_coordinates() {
    let directory = create_directory_with(&[
        (
            "squares.csv",
            "site,probability,detection\nSD4977,0.5,0.5\nSD5178,1,0.5\n",
        ),
        (
            "points.csv",
            "site,probability,detection,lon,lat\nA1234,0.5,0.5,-2.775435,54.190766\n",
        ),
    ]);
    for table in ["squares.csv", "points.csv"] {
        directory.run_expecting_success(&format!("plan {table} --budget 1 --out plan.gpx"));
        let gpx = directory.read("plan.gpx");
        assert!(
            gpx.contains(r#"<wpt lat="54.19076"#) && gpx.contains(r#" lon="-2.7754"#),
            "{gpx}"
        );
    }
}

#[test]
fn plan_takes_dates_and_positions_from_analysis() {
    let directory = TestDirectory::new();
    directory.run_expecting_success("analyse --example --out out");
    assert_eq!(
        directory.run_expecting_success("score out/sites.csv"),
        directory.read("out/scores.csv")
    );
    directory.run_expecting_success("plan out/sites.csv --budget 10 --out plan.gpx");
    assert!(directory.read("plan.gpx").contains("; best_from: "));
}

#[test]
fn predictions_follow_coefficients_and_flag_extrapolation() {
    let mut visits = String::from("site,visit,detected,forest,soil\n");
    for (site, visit) in (0..120).flat_map(|site| (1..=3).map(move |visit| (site, visit))) {
        let (forest, soil) = (site % 10, ["clay", "peat"][site / 60]);
        let detected = u8::from(site * 7 % 13 < forest + 2 && (site + visit * visit) % 3 > 0);
        visits += &format!("s{site},{visit},{detected},{forest},{soil}\n");
    }
    let directory = create_directory_with(&[
        ("visits.csv", &visits),
        ("new.csv", "Forest,soil\n4,Peat\n12,clay\nNA,clay\n"),
        ("sand.csv", "forest,soil\n4,peat\n4,clay\n4,sand\n4,clay\n"),
    ]);
    let fit = directory.run_json("fit visits.csv --psi forest+soil --save fit.json");
    let get_coefficient = |name: &str| fit["coef"][format!("psi:{name}")].as_f64().unwrap();
    let logit = get_coefficient("(Intercept)")
        + 4.0 * get_coefficient("forest")
        + get_coefficient("soilpeat");

    let output = directory
        .build_command("predict fit.json new.csv")
        .output()
        .unwrap();
    let (table, notes) = (decode_utf8(&output.stdout), decode_utf8(&output.stderr));
    let rows: Vec<Vec<&str>> = table
        .lines()
        .map(|line| line.split(',').collect())
        .collect();
    assert_eq!(
        rows[0][2..],
        ["occupancy", "lower", "upper", "outside_range"]
    );
    let [occupancy, lower, upper] = [2, 3, 4].map(|index| rows[1][index].parse::<f64>().unwrap());
    assert!((occupancy - 1.0 / (1.0 + (-logit).exp())).abs() < 1e-9);
    assert!(lower < occupancy && occupancy < upper);
    assert_eq!([rows[1][5], rows[2][5], rows[3][2]], ["FALSE", "TRUE", ""]);
    assert!(notes.contains("1 of 3 rows have no prediction"));

    directory.assert_rejected("predict fit.json sand.csv", &["sand.csv, row 4: "]);
    directory.assert_rejected("predict fit.json visits.csv --effects", &["no SITES"]);
    let effects = directory.run_expecting_success("predict fit.json --effects");
    assert!(
        effects.contains("\npsi,forest,9,,") && effects.contains("\npsi,soil,,peat,"),
        "{effects}"
    );
}

#[test]
fn cost_on_any_row_applies_to_its_site() {
    let table = "site,species,probability,detection,visit_cost\n\
        A,frog,0.5,0.5,3\nA,newt,0.5,0.5,\nB,frog,0.1,0.5,\nB,newt,0.1,0.5,2\n";
    let directory = create_directory_with(&[("sites.csv", table)]);
    let plan = directory.run_json("plan sites.csv --budget 5 --max-visits 1");
    assert_eq!(
        [&plan["sites"][0]["cost"], &plan["sites"][1]["cost"]],
        [3, 2]
    );
}

#[test]
fn encoding_and_decimal_options_do_not_apply_to_an_analysis_tables() {
    let directory = TestDirectory::with_simulated_lists();
    directory.write(
        "lists.csv",
        &directory
            .read("lists.csv")
            .replace(",site0", ",Åsjö ")
            .replace(",site1", ",Åsjö 1"),
    );
    directory.run_expecting_success("analyse lists.csv --season 2013 --out out");
    let mut costs = String::from("site;visit_cost\n");
    costs.extend(
        directory
            .read_rows("out/scores.csv")
            .iter()
            .map(|row| format!("{};1,500\n", row["site"])),
    );
    directory.write("utf8.csv", &costs.replace("1,500", "1.5"));
    let latin1: Vec<u8> = costs.chars().map(|character| character as u8).collect();
    std::fs::write(directory.path("latin1.csv"), latin1).unwrap();
    let expected = directory.run_expecting_success("plan out --budget 9 --costs utf8.csv");
    assert!(expected.contains("Åsjö"));
    let options = "--encoding windows-1252 --decimal comma";
    for input in ["out", "out/sites.csv --dates out/detection.csv"] {
        assert_eq!(
            directory.run_expecting_success(&format!(
                "plan {input} --budget 9 --costs latin1.csv {options}"
            )),
            expected
        );
    }
    assert_eq!(
        directory.run_expecting_success(&format!("score out {options}")),
        directory.read("out/scores.csv")
    );

    let resaved_bytes: Vec<u8> = directory
        .read("out/sites.csv")
        .chars()
        .map(|character| character as u8)
        .collect();
    std::fs::write(directory.path("out/sites.csv"), resaved_bytes).unwrap();
    assert_eq!(
        directory.run_expecting_success("score out --encoding windows-1252"),
        directory.read("out/scores.csv")
    );
}
