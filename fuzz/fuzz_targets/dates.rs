#![no_main]

use hectad_records::{DateOrder, parse_date};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let [day_first, month_first, _] =
        [DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd].map(|order| parse_date(text, Some(order)));
    if let Some(date) = parse_date(text, None) {
        assert_eq!((day_first, month_first), (Some(date), Some(date)));
        assert_eq!(parse_date(&date.to_string(), None), Some(date));
    }
});
