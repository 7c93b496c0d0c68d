#![no_main]

use hectad_records::{Grid, Square};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(grid) = text.parse::<Grid>() {
        assert_eq!(grid.to_string().parse(), Ok(grid));
    }
    if let Some(square) = Square::parse(text) {
        assert_eq!(Square::parse(&square.to_string()), Some(square));
        assert!(square.outline().len() >= 4);
        let coarser = square.coarser(10_000);
        assert!(coarser.grid().side() >= 10_000.0);
        assert_eq!(coarser.coarser(10_000), coarser);
    }
});
