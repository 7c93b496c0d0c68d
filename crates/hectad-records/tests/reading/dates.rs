use hectad_records::{Date, DateOrder, parse_date};

use crate::support::*;

fn format_records(dates: &[&str]) -> String {
    let format_row = |(site, date)| format!("s{site}\t{date}\tLestes sponsa\n");
    "site\tdate\tspecies\n".to_owned()
        + &dates.iter().enumerate().map(format_row).collect::<String>()
}

#[test]
fn every_spelling_of_a_day_gives_that_day() {
    let spellings = "2020-06-21|2020-6-21|2020/06/21|2020.06.21|20200621|2020-06-21T23:30:00Z|\
        2020-06-21T00:10+12:00|2020-06-21 13:27|2020-06-21 11:38:44 UTC|2020-06-21/2020-06-21|\
        2020-06-21T08:00/2020-06-21T09:00|2020-06-21T08:00/09:00|2020-06-21/21|21/06/2020|6/21/2020|\
        21.06.2020|21-06-2020|21/06/20|6/21/20 1:05 PM|21/06/2020 13:05:00|21 June 2020|21-Jun-20|\
        21JUN2020|June 21, 2020|Sunday, 21st June 2020|21.vi.2020|44003|44003.5|20200621T101500";
    for text in spellings.split('|') {
        assert_eq!(
            parse_date(text, None),
            Some(Date::constant(2020, 6, 21)),
            "{text}"
        );
    }
    assert_eq!(
        parse_date("20-06-21", Some(DateOrder::Ymd)),
        Some(Date::constant(2020, 6, 21))
    );
}

#[test]
fn vague_dates_make_no_visit() {
    let vague_dates = "2023|2023-09|2023-09-05/18|2023-09-05/2023-09-06|2022/2023|2023-09/2023-10|Sep 2023|\
        09/2023|Summer 2023|2023-09-00|00/09/2023|13/09/2023 - 15/09/2023|5-18 Sep 2023|1990-1995";
    let mut dates: Vec<&str> = vague_dates.split('|').collect();
    dates.extend(["2023-09-05", "", "NA"]);
    let dataset = read_dataset(format_records(&dates), "");
    assert_eq!(dataset.summary().n_visits, 1);
    assert_eq!(
        count_dropped(&dataset, "not a single day") as usize,
        dates.len() - 3
    );
    assert_eq!(count_dropped(&dataset, "no date"), 2);
}

#[test]
fn one_unambiguous_date_determines_the_order() {
    let mut dates = vec!["03/04/2020"; 20_000];
    dates.extend(["2020-04-03", "04/13/2020 10:00"]);
    let table = read_dataset(format_records(&dates), "").visit_table();
    let dates = table.get("date").unwrap();
    assert_eq!(dates.text(0).unwrap(), "2020-03-04");
    assert_eq!(dates.text(20_000).unwrap(), "2020-04-03");
}

#[test]
fn contradictions_are_rejected() {
    assert_rejected(
        read_files(&[format_records(&["13/04/2020", "04/13/2020"])], ""),
        &["mix day first"],
    );
    let day_first = [format_records(&["13/04/2020"])];
    assert_rejected(
        read_files(&day_first, r#""date_order": "mdy""#),
        &["13/04/2020", "contradicts"],
    );
    assert_rejected(
        read_files(&[format_records(&["20-06-21"])], ""),
        &["--date-order"],
    );
}

#[test]
fn a_few_unreadable_dates_are_dropped_and_many_are_rejected() {
    let mut dates = vec!["2020-06-01"; 20];
    dates.push("2021-02-29");
    let dataset = read_dataset(format_records(&dates), "");
    assert_eq!(dataset.account().dropped[0].examples, ["2021-02-29"]);
    assert!(dataset.summary().notes[0].contains("row 22"));
    assert_rejected(
        read_files(&[format_records(&dates[18..])], ""),
        &["row 4", "`date`", "2021-02-29"],
    );
}

#[test]
fn seasons_may_start_on_any_day() {
    let text = format_records(&["2019-09-30", "2019-10-01", "2020-09-30", "2020-10-01"]);
    let dataset = read_dataset(&text, r#""season_start": "10-01", "season": 2019"#);
    assert_eq!(
        format_columns(&dataset.visit_table(), "season date"),
        "2019 2019-10-01; 2019 2020-09-30"
    );
    assert_eq!(
        dataset.season_start().first_day(2019),
        Some(Date::constant(2019, 10, 1))
    );
    assert_eq!(
        read_dataset(&text, r#""from": "2019-10-01", "to": "2020-09-30""#)
            .summary()
            .n_visits,
        2
    );
    assert_eq!(
        read_dataset(&text, r#""season": [2020, 2021, 2022]"#)
            .summary()
            .n_visits,
        2
    );
}

#[test]
fn a_date_may_be_split_over_columns() {
    let dataset = read_dataset(
        "site,year,month,day,species\nA,2020,Jun,3,x\nB,2020,6,,x\n",
        "",
    );
    assert_eq!(format_visits(&dataset), "A 2020-06-03 1");
    assert_eq!(count_dropped(&dataset, "not a single day"), 1);
}

#[test]
fn too_many_first_of_month_dates_get_a_note() {
    let dates: Vec<&str> = (0..300)
        .map(|row| ["2020-06-01", "2020-06-09", "2020-07-17"][row % 3])
        .collect();
    assert!(
        read_dataset(format_records(&dates), "").summary().notes[0].contains("first of a month")
    );
}
