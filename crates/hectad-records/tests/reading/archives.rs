//! Darwin Core Archives and Camtrap DP packages.

use hectad_records::read;

use crate::support::*;

fn format_table_element(
    element: &str,
    row_type: &str,
    attributes: &str,
    file: &str,
    terms: &str,
) -> String {
    let format_field = |(index, term): (usize, &str)| match term.split_once('=') {
        Some((term, value)) => {
            format!(r#"<field term="http://rs.tdwg.org/dwc/terms/{term}" default="{value}"/>"#)
        }
        None if index == 0 => format!(r#"<{term} index="0"/>"#),
        None => format!(r#"<field index="{index}" term="http://rs.tdwg.org/dwc/terms/{term}"/>"#),
    };
    let fields: String = terms.split(' ').enumerate().map(format_field).collect();
    format!(
        r#"<{element} rowType="http://rs.tdwg.org/dwc/terms/{row_type}" {attributes}><files><location>{file}</location></files>{fields}</{element}>"#
    )
}

fn format_meta_xml(tables: &[String]) -> String {
    format!(
        r#"<archive xmlns="http://rs.tdwg.org/dwc/text/">{}</archive>"#,
        tables.concat()
    )
}

fn format_occurrence_meta(file: &str) -> String {
    let terms = "id scientificName decimalLatitude decimalLongitude eventDate=2020-06-01";
    format_meta_xml(&[
        format_table_element("core", "Occurrence", "", file, terms),
        format_table_element(
            "extension",
            "Occurrence",
            "",
            "verbatim.txt",
            "coreid scientificName",
        ),
    ])
}

const OCCURRENCES: &str =
    "1,\"Lestes sponsa (Hansemann, 1823)\",56.1,13.1,undescribed\n2,Aeshna grandis,56.1,13.1,\n";

#[test]
fn an_occurrence_core_follows_the_defaults_of_the_standard() {
    let members = [
        ("a/meta.xml", &*format_occurrence_meta("data.txt")),
        ("a/data.txt", OCCURRENCES),
        ("a/verbatim.txt", "1,Anax imperator\n"),
    ];
    let dataset = read_dataset(build_zip(&members), "");
    assert_eq!(
        list_species_names(&dataset),
        ["Aeshna grandis", "Lestes sponsa"]
    );
    assert_eq!(
        format_columns(&dataset.visit_table(), "date n_species"),
        "2020-06-01 2"
    );
}

#[test]
fn locations_are_never_followed_outside_the_archive() {
    let directory = TestDirectory::new();
    let outside_path = directory.write_file("outside.txt", OCCURRENCES);
    std::fs::create_dir(directory.join_path("archive")).unwrap();
    let mut locations = vec![
        "../outside.txt",
        outside_path.to_str().unwrap(),
        "https://example.invalid/data.txt",
    ];
    for location in &locations {
        assert_rejected(
            read_files(
                &[build_zip(&[(
                    "meta.xml",
                    &format_occurrence_meta(location),
                )])],
                "",
            ),
            &["outside it"],
        );
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside_path, directory.join_path("archive/link.txt")).unwrap();
        locations.push("link.txt");
    }
    for location in locations {
        directory.write_file("archive/meta.xml", format_occurrence_meta(location));
        assert_rejected(
            read(&[directory.join_path("archive")], &parse_options("")),
            &["outside it"],
        );
    }
}

#[test]
fn events_are_surveys_and_inherit_from_their_parents() {
    let tabs = r#"fieldsTerminatedBy="\t" fieldsEnclosedBy="" ignoreHeaderLines="1""#;
    let meta = format_meta_xml(&[
        format_table_element(
            "core",
            "Event",
            tabs,
            "event.txt",
            "id parentEventID eventDate locationID eventRemarks",
        ),
        format_table_element(
            "extension",
            "Occurrence",
            tabs,
            "occurrence.txt",
            "coreid scientificName",
        ),
    ]);
    let events = "header\nroute|||L1|\"wet\nv1|route|2020-06-01|NA|\nstop|v1|||\nv2|route|2020-06-08||\nloop|loop|2020-06-09|L2|\n";
    let occurrences = "header\nstop|Lagopus lagopus\nlost|Lagopus muta\n";
    let [events, occurrences] = [events, occurrences].map(|text| text.replace('|', "\t"));
    let dataset = read_dataset(
        build_zip(&[
            ("meta.xml", &meta),
            ("event.txt", &events),
            ("occurrence.txt", &occurrences),
        ]),
        "",
    );
    assert_eq!(
        format_trials(&dataset, "Lagopus lagopus", "site date detected"),
        "L1 2020-06-01 1; L1 2020-06-08 0; L2 2020-06-09 0"
    );
    assert_eq!(
        (
            count_dropped(&dataset, "only groups"),
            count_dropped(&dataset, "event missing")
        ),
        (1, 1)
    );
}

#[test]
fn camera_deployments_are_cut_into_occasions() {
    let package = r#"{"resources": [{"name": "deployments", "path": "d.csv"}, {"name": "observations", "path": "o.csv"}]}"#;
    let deployments =
        "deploymentID,locationID,latitude,longitude,deploymentStart,deploymentEnd,timestampIssues
d1,gate,51.4,4.7,2020-06-01T01:00:00+02:00,2020-06-16T01:00:00+02:00,false
d2,,51.1,5.6,2020-06-01T12:00:00Z,2020-06-02T12:00:00Z,
d3,pond,51.1,5.6,2020-06-01T12:00:00Z,2020-06-02T12:00:00Z,true
";
    let observations = "deploymentID,eventStart,observationLevel,observationType,scientificName
d1,2020-06-07T23:30:00Z,event,animal,Vulpes vulpes
d1,2020-06-02T10:00:00Z,media,animal,Vulpes vulpes
d1,2020-06-02T11:00:00Z,event,human,Homo sapiens
d1,2020-07-01T10:00:00Z,event,animal,Vulpes vulpes
d2,2020-06-02T12:00:00Z,media,animal,Vulpes vulpes
d3,2020-06-02T10:00:00Z,event,animal,Vulpes vulpes
";
    let package = build_zip(&[
        ("datapackage.json", package),
        ("d.csv", deployments),
        ("o.csv", observations),
        ("media.csv", "a,b\n"),
    ]);
    let dataset = read_dataset(&package, "");
    let expected = "d2 2020-06-01 1 1440; gate 2020-06-01 0 10080; gate 2020-06-08 1 10080; gate 2020-06-15 0 1440";
    assert_eq!(
        format_trials(
            &dataset,
            "Vulpes vulpes",
            "site date detected duration_minutes"
        ),
        expected
    );
    for reason in [
        "repeating",
        "not an animal",
        "outside its",
        "unreliable",
        "deployment missing",
    ] {
        assert_eq!(count_dropped(&dataset, reason), 1, "{reason}");
    }
    assert_eq!(
        read_dataset(&package, r#""occasion_days": 1"#)
            .summary()
            .n_visits,
        16
    );
}

#[test]
fn extra_tab_in_archive_never_shifts_fields() {
    let tabs = r#"fieldsTerminatedBy="\t" fieldsEnclosedBy="""#;
    let terms = "id eventDate locality decimalLatitude decimalLongitude";
    let rows = "e\t2020-06-01\tfen\t56\t13\n".repeat(20) + "f\t2020-06-01\tplot\t7\t56\t13\n";
    let species = format!("{terms} scientificName=Lestes_sponsa");
    let core_xml = format_meta_xml(&[format_table_element(
        "core",
        "Occurrence",
        tabs,
        "a.txt",
        &species,
    )]);
    let dataset = read_dataset(build_zip(&[("meta.xml", &core_xml), ("a.txt", &rows)]), "");
    assert_eq!(
        (
            count_dropped(&dataset, "shifted"),
            dataset.summary().n_sites
        ),
        (1, 1)
    );
    let events = format_meta_xml(&[
        format_table_element("core", "Event", tabs, "a.txt", terms),
        format_table_element(
            "extension",
            "Occurrence",
            tabs,
            "b.txt",
            "coreid scientificName",
        ),
    ]);
    let members = [
        ("meta.xml", &*events),
        ("a.txt", &rows),
        ("b.txt", "e\tLestes sponsa"),
    ];
    assert_rejected(read_files(&[build_zip(&members)], ""), &["row 21", "tab"]);
}

#[test]
fn a_declared_date_format_resolves_ambiguous_dates() {
    let terms = "id eventDate scientificName=Lestes_sponsa decimalLatitude=56 decimalLongitude=13";
    for (format, rows, dates) in [
        ("MM-DD-YYYY", "1,03-04-2020", "2020-03-04"),
        (
            "DDMMYYYY",
            "1,03042020\n2,21122020",
            "2020-04-03; 2020-12-21",
        ),
        (
            "MM/DD/YYYY",
            "1,03/04/2020\n2,21/12/2020",
            "2020-04-03; 2020-12-21",
        ),
    ] {
        let format = format!(r#"dateFormat="{format}""#);
        let core_xml = format_meta_xml(&[format_table_element(
            "core",
            "Occurrence",
            &format,
            "a.txt",
            terms,
        )]);
        let dataset = read_dataset(build_zip(&[("meta.xml", &core_xml), ("a.txt", rows)]), "");
        assert_eq!(format_columns(&dataset.visit_table(), "date"), dates);
    }
}

#[test]
fn a_camera_package_from_before_version_1_is_read() {
    let deployments = "deploymentID,latitude,longitude,start,end\nd,56,13,2020-06-01T00:00:00Z,2020-06-15T00:00:00Z";
    let observations = "deploymentID,timestamp,observationType,scientificName\nd,2020-06-09T03:00:00Z,animal,Meles meles";
    let dataset = read_files(&[deployments, observations], "").unwrap();
    assert_eq!(format_trials(&dataset, "Meles meles", "detected"), "0; 1");
}

#[test]
fn one_event_without_a_location_id_leaves_sites_named() {
    let terms = "id eventDate locationID decimalLatitude=56 decimalLongitude=13";
    let meta = format_meta_xml(&[
        format_table_element("core", "Event", "", "a.txt", terms),
        format_table_element(
            "extension",
            "Occurrence",
            "",
            "b.txt",
            "coreid scientificName",
        ),
    ]);
    let events: String = (10..30)
        .map(|day| format!("e{day},2020-06-{day},L{}\n", day % 2))
        .collect();
    let members = [
        ("meta.xml", &*meta),
        ("a.txt", &format!("{events}odd,2020-07-01,\n")),
        ("b.txt", "e10,Lestes sponsa"),
    ];
    let dataset = read_dataset(build_zip(&members), "");
    assert_eq!(
        (
            dataset.summary().n_sites,
            count_dropped(&dataset, "no site")
        ),
        (2, 1)
    );
}
