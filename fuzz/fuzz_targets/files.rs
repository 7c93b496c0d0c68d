#![no_main]

use hectad_records::{Dataset, ReadOptions, read};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = std::env::temp_dir().join(format!("hectad-fuzz-{}", std::process::id()));
    std::fs::write(&path, bytes).expect("a temporary file");
    let result = read(&[&path], &ReadOptions::default());
    std::fs::remove_file(&path).expect("the temporary file");
    if let Ok(dataset) = result {
        let account = dataset.account();
        let dropped: u64 = account.dropped.iter().map(|dropped| dropped.rows).sum();
        assert_eq!(account.rows_read, account.rows_used + dropped);
        assert_eq!(dataset.visit_table().rows(), dataset.summary().n_visits);
        for species in dataset.species() {
            dataset.trial_table(Some(&species.name), |_| Default::default()).ok();
        }
        Dataset::from_bytes(&dataset.to_bytes()).expect("stored bytes can be read");
    }
});
