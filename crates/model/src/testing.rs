//! What the unit tests share.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    Ident, Key, Name,
    access::Orgs,
    catalog::Catalog,
    edit::patched,
    platform::{Platform, Setup},
    view::{Run, RunStatus, Trigger},
};

pub fn key(text: &str) -> Key {
    text.parse().unwrap()
}

pub fn name(text: &str) -> Name {
    text.parse().unwrap()
}

pub fn only(orgs: &[&str]) -> Orgs {
    Orgs(Some(orgs.iter().copied().map(key).collect()))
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

pub fn setup() -> Setup {
    Setup {
        engine_role: Ident::exact("ENGINE"),
        mode: Default::default(),
        frozen: false,
        compile: |_| Default::default(),
        sigma: None,
        network_policies: Default::default(),
    }
}

pub fn platform(patch: Value) -> Platform {
    Platform::new(catalog(patch), setup())
}

pub fn failed_run(org: &str, second: i64, error: &str) -> Run {
    let target = format!("{org}/sales/default").parse().unwrap();
    let queued = Run::queued("1".into(), &target, Trigger::Manual, "admin", at(second));
    Run { status: RunStatus::Failed, error: Some(error.into()), ..queued }
}
