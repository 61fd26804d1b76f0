//! The JSON Schema has the keys that the reader has, at every level.

use std::collections::BTreeSet;

use serde_json::{Value, json};

/// Each mapping with fixed keys, and a path that leads to one.
fn mappings(schema: &Value, path: Vec<String>, found: &mut Vec<(Vec<String>, BTreeSet<String>)>) {
    let below = |key: &str| [path.clone(), vec![key.into()]].concat();
    if let Some(properties) = schema["properties"].as_object() {
        found.push((path.clone(), properties.keys().cloned().collect()));
        properties.iter().for_each(|(key, inner)| mappings(inner, below(key), found));
    } else if schema["additionalProperties"].is_object() {
        mappings(
            &schema["additionalProperties"],
            below(if path == ["sources"] { "A.B.C" } else { "1" }),
            found,
        );
    }
}

#[test]
fn the_schema_offers_the_keys_that_the_reader_takes() {
    let (mut found, folder) = (Vec::new(), tempfile::tempdir().unwrap());
    mappings(&serde_json::from_str(evergrant_catalog::SCHEMA).unwrap(), Vec::new(), &mut found);
    assert!(found.len() > 10);
    for (path, keys) in found {
        let file = folder.path().join("catalog.yaml");
        std::fs::write(
            &file,
            path.iter().rfold(json!({"qqqqqqqq": 1}), |inner, key| json!({ key: inner })).to_string(),
        )
        .unwrap();
        let faults = json!(evergrant_catalog::load(&file).unwrap_err().faults);
        let fault = faults
            .as_array()
            .unwrap()
            .iter()
            .find(|fault| fault["message"] == "unknown key `qqqqqqqq`")
            .unwrap();
        assert_eq!(
            BTreeSet::from_iter(
                fault["help"].as_str().unwrap().split('`').skip(1).step_by(2).map(String::from)
            ),
            keys,
            "{path:?}"
        );
    }
}
