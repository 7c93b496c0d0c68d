#![no_main]

use hectad_occupancy::Formula;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(formula) = Formula::parse(text) {
        let printed = formula.to_string();
        let again = Formula::parse(&printed).expect("a printed formula can be read");
        assert_eq!(again.to_string(), printed);
        assert_eq!(again.variables(), formula.variables());
    }
});
