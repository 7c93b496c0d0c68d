//! `simulate` and `study`.

use crate::support::{TestDirectory, assert_near, parse_number, parse_rows};

#[test]
fn simulation_is_determined_by_seed_and_constants() {
    let directory = TestDirectory::new();
    let simulated_csv = directory.run_expecting_success(
        "simulate --rule fixed --sites 40 --base-visits 2 --seed 1 --site-truth z.csv",
    );
    assert_eq!(
        simulated_csv,
        directory
            .run_expecting_success("--seed 1 simulate --rule fixed --sites 40 --base-visits 2")
    );
    assert_ne!(
        simulated_csv,
        directory
            .run_expecting_success("--seed 2 simulate --rule fixed --sites 40 --base-visits 2")
    );
    let (visits, truth) = (parse_rows(&simulated_csv), directory.read_rows("z.csv"));
    assert_eq!(visits.len(), 80);
    for (pair, site) in visits.chunks(2).zip(&truth) {
        assert!(pair.iter().all(|visit| visit["site"] == site["site"] && visit["detected"] <= site["occupied"]));
    }
    directory.assert_rejected("simulate --psi 1.5 --out county.csv", &["psi", "0 to 1"]);
    directory.assert_rejected("simulate --rule rumour", &["latent"]);
}

#[test]
fn a_study_from_a_file_gives_cells_and_figures() {
    let directory = TestDirectory::new();
    directory.write(
        "mine.toml",
        "replicates = 40\n[[scenarios]]\nrule = \"latent\"\nvary = { b = [0, 0.2] }\n",
    );
    let study = directory.run_json("study mine.toml --out out");
    assert_eq!(study["cells"].as_array().unwrap().len(), 4);
    let compute_tolerance =
        |index: usize| 3.5 * study["cells"][index]["mc_error"].as_f64().unwrap();
    assert_near(&study["cells"][0]["bias"], 0.0, compute_tolerance(0));
    assert_near(&study["cells"][1]["mean"], 0.383, compute_tolerance(1));
    assert_near(
        &study["cells"][1]["mean"],
        parse_number(&directory.read_rows("out/cells.csv")[1], "mean"),
        0.0,
    );
    assert_eq!(directory.read_rows("out/replicates.csv").len(), 160);
    assert!(
        directory
            .read_files("out")
            .keys()
            .any(|name| name.ends_with(".svg"))
    );

    assert_eq!(
        directory.run_json("study mine.toml --models conditional --threads 1")["cells"][0],
        study["cells"][1]
    );
    assert_ne!(
        directory.run_json("study mine.toml --seed 9")["cells"],
        study["cells"]
    );
    assert!(
        directory
            .run_expecting_success("study mine.toml")
            .contains("latent, b = 0.2")
    );
}

#[test]
fn invalid_study_errors_name_their_cause() {
    let directory = TestDirectory::new();
    directory.write("slip.toml", "[[scenarios]]\nlamda = 3\n");
    directory.assert_rejected("study slip.toml --out out", &["slip.toml", "lamda"]);
    directory.write(
        "formula.toml",
        "[[scenarios]]\nfit = { psi = \"~ forest\" }\n",
    );
    directory.assert_rejected("study formula.toml --out out", &["forest"]);
    directory.assert_rejected("study publishd", &["published"]);
    directory.assert_rejected("study published --models best", &["best"]);
}
