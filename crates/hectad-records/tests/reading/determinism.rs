//! A data set depends on neither the thread count nor the row order.

use std::fmt::Write;

use crate::support::*;

/// Enough rows for several blocks of text, so that several threads parse them.
const ROW_COUNT: usize = 30_000;

#[track_caller]
fn assert_deterministic(text: &str, options_json: &str) {
    let read_with_threads = |text: &str, thread_count| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count);
        let dataset = pool
            .build()
            .unwrap()
            .install(|| read_dataset(text, options_json));
        (dataset.cleaned_bytes(), dataset.account().clone())
    };
    let expected = read_with_threads(text, 1);
    assert!(read_with_threads(text, 4) == expected, "thread count");
    let shuffled_text = TestRng(1).shuffle_rows(text);
    assert!(
        read_with_threads(&shuffled_text, 3) == expected,
        "row order"
    );
}

fn draw_recorders(rng: &mut TestRng) -> String {
    let (first_person, second_person) = (rng.draw_below(300), rng.draw_below(300));
    match rng.draw_below(5) {
        0 => format!("Person {first_person} & Person {second_person}"),
        1 => format!("PERSON {first_person}"),
        2 => String::new(),
        _ => format!("Person {first_person}"),
    }
}

#[test]
fn records_are_independent_of_thread_count_and_row_order() {
    let mut rng = TestRng(7);
    let mut text = String::from("species,site,gridref,date,recorder,status,weather,wind\n");
    for _ in 0..ROW_COUNT {
        let (species, site, day) = (
            rng.draw_below(6),
            rng.draw_below(200),
            1 + rng.draw_below(9),
        );
        let status = ["present", "present", "absent"][rng.draw_below(3)];
        let weather = ["sun", "Sun", "rain", ""][rng.draw_below(4)];
        let wind = ["0", "-0", "0.1", "0.7"][rng.draw_below(4)];
        let recorders = draw_recorders(&mut rng);
        let location = format!("Pond {site},SD{:04}", site + rng.draw_below(2));
        let values = format!("{recorders},{status},{weather},{wind}");
        writeln!(text, "Taxon{species},{location},2020-06-0{day},{values}").unwrap();
    }
    assert_deterministic(&text, r#""keep": ["weather", "wind", "recorder"]"#);
    assert_deterministic(&text, r#""grid": "1km""#);
}

#[test]
fn visit_tables_are_independent_of_thread_count_and_row_order() {
    let mut rng = TestRng(8);
    let mut text = String::from("site,gridref,date,observer,detected,weather\n");
    for _ in 0..ROW_COUNT {
        let (site, day, detected) = (
            rng.draw_below(2000),
            1 + rng.draw_below(9),
            rng.draw_below(2),
        );
        let weather = ["sun", "Sun", "rain", ""][rng.draw_below(4)];
        let values = format!("{},{detected},{weather}", draw_recorders(&mut rng));
        writeln!(text, "Pond {site},SD{site:04},2020-06-0{day},{values}").unwrap();
    }
    assert_deterministic(&text, "");
}
