//! What the unit tests of this crate, and of those that build on it, share.

use std::collections::BTreeSet;

use evergrant_core::{Ident, Key, Mode, Name, Publication, Reach};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{Catalog, Platform, patched};

pub fn key(text: &str) -> Key {
    text.parse().unwrap()
}

pub fn name(text: &str) -> Name {
    text.parse().unwrap()
}

pub fn at(second: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + second).unwrap()
}

/// Acme reads a table that is open to all, and globex also one of its own. `patch` changes that.
pub fn catalog(patch: Value) -> Catalog {
    let reading = |table: &str| json!({"sources": {"t": table}, "logic": {"watched": []}});
    let (open, private) = (reading("OPEN.S.T"), reading("ERP.X.ORDERS"));
    let usual = json!({
        "sources": {"OPEN.S.T": {}, "ERP.X.ORDERS": {"only_orgs": ["globex"]}},
        "apps": {"sales": {"versions": {"1": open, "2": open, "3": private}}, "erp": {"versions": {"1": private}}},
        "orgs": {
            "acme": {"installs": {"sales": {"version": 1}}},
            "globex": {"installs": {"sales": {"version": 1}, "erp": {"version": 1}}},
        },
    });
    patched(&serde_json::from_value(usual).unwrap(), &patch).unwrap()
}

pub fn platform(patch: Value) -> Platform {
    Platform::new(catalog(patch), Mode::Repair, false)
}

pub fn idents(words: &str) -> BTreeSet<Ident> {
    words.split_whitespace().map(Ident::exact).collect()
}

/// One of version 1 that has read no source, and all of which readers get.
pub fn publication(tables: &str) -> Publication {
    Publication {
        run: String::new(),
        version: 1,
        at: at(0),
        inputs: String::new(),
        tables: idents(tables),
        readable: idents(tables),
        sources_with_rows: Default::default(),
        reach: Reach { version: 1, sources: Default::default() },
        set_aside: Default::default(),
        one_off: Default::default(),
        state: Default::default(),
    }
}
