//! Writes the page of a simulated scheme, for the browser test and for timing.
//!
//! `cargo run --release -p hectad-report --example simulated_page -- SPECIES SITES SEASONS > page.html`

#[path = "../tests/report/scheme.rs"]
mod scheme;

use std::time::Instant;

fn main() {
    let sizes: Result<Vec<usize>, _> = std::env::args().skip(1).map(|size| size.parse()).collect();
    let Ok(&[species, sites, seasons]) = sizes.as_deref() else {
        eprintln!("usage: simulated_page SPECIES SITES SEASONS");
        std::process::exit(2);
    };
    let report = scheme::simulate_report(species, sites, seasons);
    let start = Instant::now();
    let page = hectad_report::page(&report);
    eprintln!(
        "{:.1} MB made in {:.1?}",
        page.len() as f64 / 1e6,
        start.elapsed()
    );
    print!("{page}");
}
