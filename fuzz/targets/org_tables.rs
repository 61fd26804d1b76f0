//! Any text gives faults or orgs, and the table that is written of sound orgs asks for no change.
#![no_main]

use evergrant_catalog::{
    Catalog, Org, check,
    org_table::{Import, write},
    patched,
};
use evergrant_core::text::decode;
use serde_json::{Map, json};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (empty, template) = (Catalog::default(), Org::default());
    let Ok(import) = Import::read(text, &empty, &template) else { return };
    let Ok(catalog) = patched(&empty, &json!({ "orgs": import.patches })) else { return };
    if Vec::from_iter(check(&catalog).iter().map(|fault| import.locate(fault))).is_empty() {
        let written = decode(&write(&catalog.orgs)).expect("text");
        assert_eq!(Import::read(&written, &catalog, &template).expect("a table").patches, Map::new());
    }
});
