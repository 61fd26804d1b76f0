//! Any text can be read as an error of dbt's, and is placed in one of the project's files.
#![no_main]

use evergrant_catalog::ProjectFiles;
use evergrant_dbt::{FaultPlace, ProjectFault, snowflake_error};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let files = [("dbt_project.yml", ""), ("models/a.sql", "select *\nfrom gone"), ("models/schema.yml", "")];
    let files = ProjectFiles(files.map(|(path, text)| (path.into(), text.into())).into());
    let place = ProjectFault::of_error(text, &files).place;
    assert!(matches!(place, FaultPlace::File { path, .. } if files.0.contains_key(&path)));
    assert_ne!(snowflake_error(text).as_deref(), Some(""));
});
