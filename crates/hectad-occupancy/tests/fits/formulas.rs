use std::sync::Arc;

use hectad_occupancy::{Column, Factor, Formula, Recipe, Result, Table};
use rand::prelude::*;
use serde_json::Value;

fn parse_table(columns: &Value) -> Table {
    let mut table = Table::new(columns["x"].as_array().unwrap().len());
    for (name, values) in columns.as_object().unwrap() {
        let values = values.as_array().unwrap();
        match values.iter().map(Value::as_f64).collect::<Option<Vec<_>>>() {
            Some(numbers) => table.insert(name, numbers),
            None => table.insert(name, Factor::from_values(values.iter().map(Value::as_str))),
        }
    }
    table
}

fn load_reference() -> Value {
    serde_json::from_str(include_str!("model_matrix.json")).unwrap()
}

fn learn(text: &str, table: &Table) -> Result<Recipe> {
    Recipe::learn(&Formula::parse(text)?, table)
}

fn evaluate_design(recipe: &Recipe, table: &Table) -> Result<Vec<Arc<Vec<f64>>>> {
    recipe.evaluate(table, &Vec::from_iter(0..recipe.columns().len()))
}

fn build_factor(values: &[&str]) -> Factor {
    Factor::from_values(
        values
            .iter()
            .map(|&value| Some(value).filter(|value| !value.is_empty())),
    )
}

fn assert_close(actual: &[f64], expected: &Value, text: &str) {
    let expected: Vec<f64> = serde_json::from_value(expected.clone()).unwrap();
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-9 * (1.0 + b.abs());
    assert!(
        actual.len() == expected.len() && actual.iter().zip(&expected).all(is_close),
        "{text}: {actual:?} is not {expected:?}"
    );
}

#[test]
fn design_matrices_match_r() {
    let reference = load_reference();
    for case in reference["cases"].as_array().unwrap() {
        let text = case["formula"].as_str().unwrap();
        let training = parse_table(&reference["seen"]);
        let recipe = learn(text, &training).unwrap();
        let canonical_text = Formula::parse(text).unwrap().to_string();
        assert_eq!(canonical_text, case["canonical"]);
        assert_eq!(learn(&canonical_text, &training).unwrap(), recipe);
        let names: Vec<&str> = recipe.columns().iter().map(|c| c.name.as_str()).collect();
        assert_eq!(Value::from(names), case["names"], "{text}");

        let stored_recipe: Recipe =
            serde_json::from_str(&serde_json::to_string(&recipe).unwrap()).unwrap();
        assert_eq!(stored_recipe, recipe);
        for data in ["seen", "new"]
            .into_iter()
            .filter(|data| !case[data].is_null())
        {
            for (index, column) in evaluate_design(&stored_recipe, &parse_table(&reference[data]))
                .unwrap()
                .iter()
                .enumerate()
            {
                assert_close(column, &case[data][index], text);
            }
        }
        match recipe.offset(&training).unwrap() {
            Some(offset) => assert_close(&offset, &case["offset"], text),
            None => assert!(case["offset"].is_null()),
        }
    }
}

#[test]
fn nested_scaling_is_stored() {
    let training = Table::new(3).with("x", vec![1.0, 2.0, 3.0]);
    let recipe = learn("0 + I(scale(x)^2)", &training).unwrap();
    let new_data = Table::new(1).with("x", vec![5.0]);
    assert_eq!(*evaluate_design(&recipe, &new_data).unwrap()[0], [9.0]);
}

#[test]
fn evaluate_reads_only_requested_columns_without_copying() {
    let x = Arc::new(vec![1.0, 2.0]);
    let only_x = Table::new(2).with("x", Column::Numbers(x.clone()));
    let recipe = learn(
        "x * a",
        &only_x.clone().with("a", build_factor(&["p", "q"])),
    )
    .unwrap();
    assert_eq!(recipe.columns()[3].variables, ["x", "a"]);
    assert!(Arc::ptr_eq(&recipe.evaluate(&only_x, &[1]).unwrap()[0], &x));
    assert!(recipe.evaluate(&only_x, &[2]).is_err());
}

#[test]
fn unused_levels_are_dropped() {
    let training = Table::new(3)
        .with("a", build_factor(&["bog", "fen", "wood"]))
        .take(&[1, 2]);
    let recipe = learn("a", &training).unwrap();
    assert_eq!(recipe.columns().len(), 2);
    assert_eq!(*evaluate_design(&recipe, &training).unwrap()[1], [0.0, 1.0]);
}

#[test]
fn missing_inputs_give_missing_values() {
    let text = "0 + a + I(x > 1) + I(x^0) + pmin(x, 1) + poly(x, 2) + ns(x, 3) + factor(year) + I(a == 'bog')";
    let recipe = learn(text, &parse_table(&load_reference()["seen"])).unwrap();
    let incomplete_data = Table::new(1)
        .with("x", vec![f64::NAN])
        .with("year", build_factor(&[""]))
        .with("a", vec![f64::NAN]);
    assert!(
        evaluate_design(&recipe, &incomplete_data)
            .unwrap()
            .iter()
            .all(|column| column[0].is_nan())
    );
}

#[test]
fn invalid_value_errors_name_the_term_and_the_value() {
    let training = parse_table(&load_reference()["seen"]);
    for (text, name, column, expected) in [
        (
            "log(x)",
            "x",
            Column::from(vec![0.0]),
            "log(x): it has no finite value where `x` is 0",
        ),
        ("I(sqrt(x) > 1)", "x", vec![-4.0].into(), "`x` is -4"),
        ("x", "x", vec![f64::INFINITY].into(), "`x` is inf"),
        (
            "x",
            "x",
            build_factor(&["high"]).into(),
            "text such as \"high\"",
        ),
        ("a", "a", vec![3.0].into(), "numbers such as 3"),
        (
            "a",
            "a",
            build_factor(&["dune"]).into(),
            "never saw the level \"dune\"; it knows bog, heath, wood",
        ),
        (
            "factor(year)",
            "year",
            vec![2030.0].into(),
            "never saw the level \"2030\"",
        ),
    ] {
        let new_data = Table::new(1).with(name, column);
        let message = evaluate_design(&learn(text, &training).unwrap(), &new_data)
            .unwrap_err()
            .to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn errors_have_a_caret_at_their_position() {
    let training = parse_table(&load_reference()["seen"]).with("same", vec![0.1; 12]);
    for (text, position, expected) in [
        ("~", 1, "empty"),
        ("x +", 3, "ends"),
        ("x + * y", 4, "before `*`"),
        ("tree cover", 5, "backticks"),
        ("log(x", 3, "never closed"),
        ("x)", 1, "closes nothing"),
        ("`höjd` + $", 9, "no meaning"),
        ("psi ~ x", 4, "nothing before it"),
        ("x, y", 1, "comma"),
        ("x + x^2", 5, "I(x^2)"),
        ("x/1000", 2, "I()"),
        ("x > 3", 2, "I()"),
        ("I(1 < x < 3)", 8, "`&`"),
        ("y + te(x)", 4, "no function `te`"),
        ("poly(x, 2.5)", 8, "whole number"),
        ("poly(x, 2, simple = TRUE)", 20, "poly(x, degree, raw)"),
        ("log(factor(x))", 4, "inside another"),
        ("(x | a)", 1, "correlated"),
        ("x:s(y)", 2, "only be added"),
        ("x:offset(y)", 2, "only be added"),
        ("I(2)", 0, "constant"),
        ("x + elev", 4, "no column `elev`"),
        ("x + log(a)", 4, "text"),
        ("offset(a)", 0, "text"),
        ("I(a == 'Wood')", 0, "never \"Wood\""),
        ("scale(same)", 0, "do not vary"),
        ("factor(same)", 0, "only \"0.1\""),
        ("poly(year, 4)", 0, "distinct"),
        ("ns(x, knots = 50)", 0, "strictly between"),
        ("factor(x):factor(y):a:b", 22, "500 columns"),
    ] {
        let message = learn(text, &training).unwrap_err().to_string();
        let pointer = format!("\n  {text}\n  {}^", " ".repeat(position));
        assert!(
            message.contains(expected) && message.ends_with(&pointer),
            "{message}"
        );
    }
}

#[test]
fn oversized_formulas_are_rejected() {
    let list_names =
        |separator: &str| Vec::from_iter((0..40).map(|i| format!("x{i}"))).join(separator);
    for (text, expected) in [
        ("(".repeat(1000), "nested"),
        ("-".repeat(1000), "nested"),
        ("x+".repeat(100_000), "at most 2000"),
        (list_names("*"), "500 columns"),
        (format!("({})^40", list_names("+")), "500 columns"),
    ] {
        let message = Formula::parse(&text).unwrap_err().to_string();
        assert!(
            message.contains(expected) && message.len() < 400,
            "{message}"
        );
    }
    let training = parse_table(&load_reference()["seen"]);
    for longest_formula in [
        format!("I({}x)", "x+".repeat(990)),
        format!("{}x", "x+".repeat(999)),
    ] {
        assert_eq!(
            evaluate_design(&learn(&longest_formula, &training).unwrap(), &training)
                .unwrap()
                .len(),
            2
        );
    }
}

#[test]
fn random_text_never_panics() {
    let fragments = "x y a b year 0 1 2 + + + - * : ^ / ( ) ) , | > == I( log( scale( poly( ns( factor( offset( 'bog' ` é ~";
    let fragments: Vec<&str> = fragments.split(' ').collect();
    let training = parse_table(&load_reference()["seen"]);
    let mut rng = StdRng::seed_from_u64(1);
    let mut valid_count = 0;
    for _ in 0..200_000 {
        let length = rng.random_range(1..8);
        let text: String = (0..length)
            .map(|_| *fragments.choose(&mut rng).unwrap())
            .collect();
        valid_count += usize::from(
            learn(&text, &training)
                .and_then(|recipe| evaluate_design(&recipe, &training))
                .is_ok(),
        );
    }
    assert!(valid_count > 1000);
}
