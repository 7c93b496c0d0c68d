//! The commands that the manual shows are run.
#![cfg(unix)]

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::support::{FileContents, TestDirectory, decode_utf8};

/// Pages whose commands make every file that they read. The others start with the example inputs.
const SELF_CONTAINED_PAGES: [&str; 3] = ["tutorial.md", "commands.md", "clusters.md"];

static EXAMPLE_INPUTS: LazyLock<FileContents> = LazyLock::new(build_example_inputs);

fn get_repository_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn extract_blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let blocks = page.split("```").skip(1).step_by(2);
    Vec::from_iter(blocks.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')))
}

/// The `hectad` commands in a page's `sh` and `console` blocks.
fn extract_commands(page: &str) -> Vec<String> {
    let page = page
        .replace("\\\n", " ")
        .replace("cargo run --release -- ", "hectad ")
        .replace("```console", "```sh")
        .replace("\n$ ", "\n");
    select_hectad_commands(extract_blocks(&page, "sh").into_iter().flat_map(str::lines))
}

/// The lines that are `hectad` commands, with studies made short.
fn select_hectad_commands<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<String> {
    let limit_replicates =
        |line: &str| match line.contains("--replicates") || line.contains("--show") {
            true => line.to_owned(),
            false => line.replacen("hectad study ", "hectad study --replicates 2 ", 1),
        };
    (lines
        .filter(|line| line.starts_with("hectad "))
        .map(limit_replicates))
    .collect()
}

fn create_directory_with_example_inputs() -> TestDirectory {
    let directory = TestDirectory::new();
    for (name, bytes) in &*EXAMPLE_INPUTS {
        let path = directory.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    directory
}

#[test]
fn manual_commands_succeed() {
    let docs = fs::read_dir(get_repository_root().join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let mut command_count = 0;
    for path in pages.chain([get_repository_root().join("README.md")]) {
        let name = path.file_name().unwrap().to_str().unwrap();
        let directory = match SELF_CONTAINED_PAGES.contains(&name) {
            true => TestDirectory::new(),
            false => create_directory_with_example_inputs(),
        };
        let page = fs::read_to_string(&path).unwrap();
        if let Some(study) = extract_blocks(&page, "toml").first() {
            directory.write("mine.toml", study);
        }
        for command in extract_commands(&page) {
            let output = directory.run_shell(&command);
            let message = decode_utf8(&output.stderr);
            assert!(output.status.success(), "{name}: {command}\n{message}");
            command_count += 1;
        }
    }
    assert!(command_count > 40);
}

#[test]
fn slurm_script_completes_sharded_run() {
    let directory = TestDirectory::with_simulated_lists();
    let script = get_repository_root()
        .join("docs/analyse.sbatch")
        .display()
        .to_string();
    let output = directory.run_shell(&format!(
        "for task in 1 2; do SLURM_ARRAY_TASK_ID=$task SLURM_ARRAY_TASK_COUNT=2 SLURM_CPUS_PER_TASK=1 \
         bash '{script}' out lists.csv --season 2013; done; bash '{script}' out"
    ));
    assert!(output.status.success(), "{}", decode_utf8(&output.stderr));
    assert_eq!(directory.read_rows("out/species.csv").len(), 6);
}

/// The files, species and columns that the examples of the manual and of `--help` name.
fn build_example_inputs() -> FileContents {
    let directory = TestDirectory::new();
    let records = directory
        .run_expecting_success("simulate --species 3 --sites 100 --seasons 2 --first-season 2019");
    let records = (records.replace("Simulata bababa", "Aeshna viridis"))
        .replace("Simulata bababe", "Aeshna grandis");
    directory.write("records.csv", &records);
    let mut squares =
        String::from("site,county,forest,elevation,habitat,frog,toad,newt,visit_cost\n");
    for site in 1..=100 {
        squares += &format!(
            "site{site:03},C{},{},{},{},0.5,0.2,1,2\n",
            site % 2,
            site % 7,
            site % 11,
            site % 3
        );
    }
    for name in ["squares.csv", "costs.csv", "ponds.csv"] {
        directory.write(name, &squares);
    }
    let mut visits =
        String::from("site,visit,detected,habitat,forest,elevation,wind,reason,route\n");
    let simulated_csv = directory.run_expecting_success("simulate --sites 100 --habitat-effect 1");
    for (row_index, line) in simulated_csv.lines().skip(1).enumerate() {
        let site: usize = line[4..7].parse().unwrap();
        let reason = ["casual", "survey"][row_index % 2];
        visits += &format!(
            "{line},{},{},{},{reason},R{}\n",
            site % 7,
            site % 11,
            row_index % 5,
            site % 8
        );
    }
    directory.write("visits.csv", &visits);
    directory.write(
        "volunteers.csv",
        "name,longitude,latitude,radius_km,visits\nAnn,-1.1,52.3,20,5\n",
    );
    for command in [
        "analyse records.csv --season 2020 --out out",
        "score squares.csv --columns frog --out grid.gpkg",
        "score squares.csv --columns frog --out ponds.gpkg",
    ] {
        directory.run_expecting_success(command);
    }
    directory.read_files("")
}

#[test]
fn every_command_has_examples_that_run_and_completions() {
    let directory = TestDirectory::new();
    let (help, completions) = (
        directory.run_expecting_success("--help"),
        directory.run_expecting_success("completions bash"),
    );
    let command_section = help
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .split("\n\n")
        .next()
        .unwrap();
    let names = command_section
        .lines()
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next());
    for name in names.filter(|&name| name != "help") {
        let help = directory.run_expecting_success(&format!("{name} --help"));
        let examples = help.lines().filter_map(|line| line.strip_prefix("  "));
        // Nothing is written to the home directory.
        let examples =
            select_hectad_commands(examples.filter_map(|line| line.split(" > ~").next()));
        assert!(
            examples
                .iter()
                .any(|line| line.starts_with(&format!("hectad {name} "))),
            "{name}"
        );
        let directory = create_directory_with_example_inputs();
        for example in examples {
            let output = directory.run_shell(&example);
            let message = decode_utf8(&output.stderr);
            assert!(output.status.success(), "{example}\n{message}");
        }
        assert!(completions.contains(&format!("hectad,{name})")));
    }
}
