//! Invented exports in the layouts of GBIF, NBN Atlas, iRecord and iNaturalist.

use hectad_records::Dataset;

use crate::support::*;

fn get_format_name(dataset: &Dataset) -> &str {
    &dataset.summary().inputs[0].format
}

#[test]
fn gbif_download_is_read() {
    let text = "gbifID|species|taxonRank|scientificName|locality|occurrenceStatus|individualCount|decimalLatitude|decimalLongitude|coordinateUncertaintyInMeters|eventDate|basisOfRecord
1|Puma concolor|SUBSPECIES|Felis concolor costaricensis Merriam|\"Big rock|PRESENT||10.5|-83.5|30|2020-06-01T23:10Z|HUMAN_OBSERVATION
2|Panthera onca|SPECIES|Panthera onca (L.)|camp\"||0|10.5|-83.5||2020-06-01|HUMAN_OBSERVATION
3||GENUS|Leopardus Gray, 1842||PRESENT||10.5|-83.5||2020-06-01|HUMAN_OBSERVATION
4|Puma concolor|SPECIES|Puma concolor||PRESENT||10.5|-83.5|5000|2020-06-01|HUMAN_OBSERVATION
5|Puma concolor|SPECIES|Puma concolor||PRESENT||0|0||2020-06-01|HUMAN_OBSERVATION
6|Puma concolor|SPECIES|Puma concolor||PRESENT||10.5|-83.5||2020-06-02|FOSSIL_SPECIMEN
7|Puma concolor|SPECIES|Puma concolor||ABSENT||10.5|-83.5||2020-06-03|HUMAN_OBSERVATION
".replace('|', "\t");
    let dataset = read_dataset(build_zip(&[("0012345.csv", &text)]), "");
    assert_eq!(get_format_name(&dataset), "GBIF download");
    assert_eq!(
        format_columns(&dataset.visit_table(), "date n_species"),
        "2020-06-01 1; 2020-06-03 0"
    );
    for reason in ["not identified", "too coarse", "no site", "fossil"] {
        assert_eq!(count_dropped(&dataset, reason), 1, "{reason}");
    }
    assert_eq!(
        count_dropped(&read_dataset(&text, r#""grid": "10km""#), "too coarse"),
        0
    );
    assert_rejected(
        read_files(&[text], r#""bbox": [0, 0, 10, 10]"#),
        &["no visit is left", "bounding box"],
    );
}

#[test]
fn nbn_atlas_export_is_read() {
    let text = "NBN Atlas record ID,Scientific name,Start date,Start date day,Start date month,Start date year,End date,Locality,OSGR,Latitude (WGS84),Longitude (WGS84),Coordinate uncertainty (m),Recorder
1,Parus major,2019-09-09,09,09,2019,,Wood,SD4977,54.2,-2.8,1000,Withheld
2,Parus major,,,09,2019,,Wood,SD4977,54.2,-2.8,707.1,Withheld
3,Parus major,2019-09-09,09,09,2019,2019-09-30,Wood,SD4977,54.2,-2.8,707.1,Withheld
4,Parus major,2019-09-09,09,09,2019,,Wood,SD47X,54.2,-2.8,1414.2,Withheld
5,Pica pica,2019-09-09,09,09,2019,2019-09-09,Field,,54.1908,-2.7754,10,Withheld
";
    let dataset = read_dataset(text, "");
    assert_eq!(
        (get_format_name(&dataset), &*format_visits(&dataset)),
        ("NBN Atlas export", "SD4977 2019-09-09 2")
    );
    assert_eq!(
        (
            count_dropped(&dataset, "single day"),
            count_dropped(&dataset, "coarse")
        ),
        (2, 1)
    );
    assert!(
        dataset
            .trials(Some("Pica pica"))
            .unwrap()
            .covariates
            .get("own_year_tick")
            .is_none()
    );
}

#[test]
fn irecord_export_is_read() {
    let text = "\u{feff}ID,Rank,Taxon,Site name,Original map ref,Output map ref,Date from,Date to,Date type,Recorder,Zero abundance,Comment,Verification status 1
1,Species,Pieris rapae,Garden,\"53.437N, 2.520W\",SJ655935,13/06/2020,13/06/2020,D,\"Surname, A\",FALSE,\"two\nlines\",Accepted
2,Species,Pieris napi,Lane,SJ6593,SJ6593,13/06/2020,13/06/2020,D,\"Surname, A\",TRUE,,Unconfirmed
3,Species,Pieris napi,,SJ6593,SJ6593,01/06/2020,01/06/2020,D,\"Surname, A\",FALSE,,Rejected
4,Species,Pieris napi,,SJ6593,SJ6593,01/06/2020,,Y-,\"Surname, A\",FALSE,,Accepted
5,Species,Pieris napi,,SJ,~ SJ,02/06/2020,02/06/2020,D,\"Surname, A\",FALSE,,Accepted
6,Genus,Pieris,,SJ6593,SJ6593,02/06/2020,02/06/2020,D,\"Surname, A\",FALSE,,Accepted
";
    let dataset = read_dataset(text, "");
    assert_eq!(
        (get_format_name(&dataset), &*format_visits(&dataset)),
        ("iRecord export", "SJ6593 2020-06-13 1")
    );
    assert_eq!(format_trials(&dataset, "Pieris napi", "detected"), "0");
    for reason in ["rejected", "single day", "coarse", "not identified"] {
        assert_eq!(count_dropped(&dataset, reason), 1, "{reason}");
    }
}

#[test]
fn inaturalist_export_is_read() {
    let text = "observed_on,time_observed_at,user_id,quality_grade,captive_cultivated,latitude,longitude,positional_accuracy,private_latitude,private_longitude,public_positional_accuracy,coordinates_obscured,scientific_name,taxon_species_name
2022-10-28,2022-10-29 01:38:44 UTC,1,research,false,-33.15,-57.14,5,,,5,false,Salvator merianae,Salvator merianae
2022-10-28,,1,research,false,-33.05,-57.01,5,-33.15,-57.14,29000,true,Rhea americana intermedia,Rhea americana
2022-10-28,,2,research,false,-33.05,-57.01,5,,,29000,true,Rhea americana,Rhea americana
2022-10-28,,2,research,false,,,5,,,,true,Rhea americana,Rhea americana
2022-10-28,,2,casual,true,-33.15,-57.14,5,,,5,false,Rosa canina,Rosa canina
2022-10-28,,2,needs_id,false,-33.15,-57.14,5,,,5,false,Rosa,
";
    let dataset = read_dataset(text, "");
    assert_eq!(get_format_name(&dataset), "iNaturalist export");
    assert_eq!(
        format_columns(&dataset.visit_table(), "date n_species"),
        "2022-10-28 2"
    );
    let dropped_rows = &dataset.account().dropped_by_species[0];
    assert_eq!(
        (
            &*dropped_rows.species,
            &*dropped_rows.reason,
            dropped_rows.rows
        ),
        ("Rhea americana", "coordinates obscured", 2)
    );
    assert_rejected(
        dataset.trials(Some("Rosa canina")),
        &["every record", "captive"],
    );
}

#[test]
fn nbn_atlas_with_darwin_core_names() {
    let text = "scientificName,scientificName processed,eventDate processed,eventDateEnd,OSGR 10km,\
        decimalLatitude processed,decimalLongitude processed,coordinateUncertaintyInMeters processed\n\
        Great Tit,Parus major,2019-09-09,,SD47,54.190766,-2.775435,707.1\n\
        Great Tit,Parus major,2019-09-09,2019-09-12,SD47,54.190766,-2.775435,707.1\n\
        Great Tit,Parus major,2019-09-10,,SD47,54.17,-2.84,7071.1\n";
    let dataset = read_dataset(text, "");
    assert_eq!(
        (list_species_names(&dataset), &*format_visits(&dataset)),
        (vec!["Parus major"], "SD4977 2019-09-09 1")
    );
}

#[test]
fn a_row_shifted_by_a_tab_is_dropped_and_counted() {
    let header = "gbifID|species|locality|decimalLatitude|decimalLongitude|year|month|day|issue\n";
    let valid_rows = "1|Puma concolor|camp|10.5|3|2020|6|1|\n".repeat(20);
    let text =
        format!("{header}2|Puma concolor|plot|7|10.5|3|2020|6|\t\n{valid_rows}").replace('|', "\t");
    let dataset = read_dataset(&text, "");
    assert_eq!(
        (
            count_dropped(&dataset, "shifted"),
            dataset.summary().n_visits
        ),
        (1, 1)
    );
    assert!(dataset.summary().notes[0].contains("is file0.csv, row 2"));
    let directory = TestDirectory::new();
    assert_rejected(
        hectad_records::read_table(directory.write_file("a.csv", text)),
        &["row 2", "tab"],
    );
}
