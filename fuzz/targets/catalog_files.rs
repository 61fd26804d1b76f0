//! Any files give a report or a catalog, and a catalog's export reads back as the same catalog.
#![no_main]

use std::{fs, path::Path};

use evergrant_catalog::{export, validate};
use tempfile::TempDir;

/// The input has them in this order, with a line of `==` between them.
const FILES: [&str; 4] = ["catalog.yaml", "m/a.sql", "m/b.sql", "m/schema.yml"];

fn folder_of<'a>(files: impl Iterator<Item = (&'a str, &'a str)>) -> TempDir {
    let folder = TempDir::new().expect("a folder");
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap_or(Path::new("."))).expect("a folder");
        fs::write(path, text).expect("a file");
    }
    folder
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    // A path in the YAML could otherwise lead anywhere on this machine.
    if text.split("\n==\n").take(1).any(|yaml| yaml.contains(['/', '\\']) || yaml.contains("..")) {
        return;
    }
    match validate(folder_of(FILES.into_iter().zip(text.split("\n==\n"))).path()) {
        Err(report) => assert!(!report.to_string().is_empty()),
        Ok(loaded) => {
            let files = export(&loaded.catalog, &Default::default()).expect("an export");
            let folder = folder_of(files.iter().map(|(name, text)| (&**name, &**text)));
            let again = validate(folder.path()).unwrap_or_else(|report| panic!("{report}"));
            assert_eq!(again.catalog, loaded.catalog);
        }
    }
});
