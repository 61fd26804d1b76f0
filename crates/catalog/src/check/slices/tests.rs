use serde_json::{Value, json};

use super::*;
use crate::{patched, testing::catalog};

/// Both orgs have a slice of OPEN.S.T through version 1 of `sales`, which has the model `m`.
fn faults(edits: &[Value], unread: Option<KeyPath>) -> Vec<String> {
    let sliced = catalog(json!({
        "sources": {"OPEN.S.T": {"tenant_column": "BRAND"}},
        "orgs": {"acme": {"tenant": ["a"]}, "globex": {"tenant": ["g"]}},
    }));
    let all = [model(json!({"sql": "SELECT 1"}))].into_iter().chain(edits.iter().cloned());
    let catalog = all.fold(sliced, |catalog, edit| patched(&catalog, &edit).unwrap());
    let mut checker =
        Checker { catalog: &catalog, unread: &unread.into_iter().collect(), faults: Vec::new() };
    checker.slices();
    checker.faults.into_iter().map(|it| it.message).collect()
}

fn version(change: Value) -> Value {
    json!({"apps": {"sales": {"versions": {"1": change}}}})
}

fn model(piece: Value) -> Value {
    version(json!({"logic": {"watched": null, "models": {"m": {"text": "", "pieces": [piece]}}}}))
}

fn org(key: &str, change: Value) -> Value {
    json!({"orgs": {key: change}})
}

/// An empty text stands for no fault.
fn assert_faults<const N: usize>(cases: [(Vec<Value>, &str); N]) {
    for (edits, wanted) in cases {
        let found = faults(&edits, None);
        assert_eq!(found.is_empty(), wanted.is_empty(), "{edits:?}: {found:?}");
        assert!(found.iter().all(|it| it.contains(wanted)), "{edits:?}: {found:?}");
    }
}

#[test]
fn a_tenant_value_is_within_its_limits_and_no_other_orgs_unless_both_say_so() {
    const SHARED: &str = "both have the tenant value";
    let tenant = |values| org("acme", json!({"tenant": values}));
    let numbers = |count| tenant(json!(Vec::from_iter((0..count).map(|it: usize| it.to_string()))));
    let agrees = |one, other| org(one, json!({"shares_tenant_with": [other]}));
    assert_faults([
        (vec![numbers(1000)], ""),
        (vec![numbers(1001)], "the limit is 1000"),
        (vec![tenant(json!(["é".repeat(255)]))], ""),
        (vec![tenant(json!(["x".repeat(256)]))], "from 1 to 255"),
        (vec![tenant(json!([" "]))], "from 1 to 255"),
        (vec![tenant(json!({"SHOP": ["1"]}))], "has no tenant value for its column BRAND"),
        (vec![tenant(json!({"BRAND": ["a"], "SHOP": ["a"]}))], ""),
        (vec![tenant(json!(["g"]))], SHARED),
        (vec![tenant(json!(["g"])), agrees("acme", "globex")], SHARED),
        (vec![tenant(json!(["g"])), agrees("globex", "acme")], SHARED),
        (vec![tenant(json!(["g"])), agrees("acme", "globex"), agrees("globex", "acme")], ""),
        (vec![tenant(json!({"BRAND": ["g"]})), org("globex", json!({"tenant": {"BRAND": ["g"]}}))], SHARED),
        (
            vec![
                tenant(json!({"BRAND": ["a"], "SHOP": ["g"]})),
                org("globex", json!({"tenant": {"BRAND": ["g"]}})),
            ],
            "",
        ),
    ]);
}

#[test]
fn a_slice_is_only_read_and_is_replaced_only_by_rows_that_are_the_orgs_own() {
    const WHOLE: &str = "would read all of";
    let writable = |table: &str| json!({"sources": {table: {"privileges": ["select", "insert"]}}});
    let instead = |table: &str, source: Value| {
        vec![
            json!({"sources": {table: source}}),
            org("acme", json!({"installs": {"sales": {"sources": {"t": table}}}})),
        ]
    };
    let own = || instead("D.S.T", json!({"only_orgs": ["acme"]}));
    assert_faults([
        (vec![writable("OPEN.S.T")], "orgs may write to it"),
        (vec![writable("ERP.X.ORDERS")], ""),
        (vec![org("acme", json!({"installs": {"sales": {"version": 2}}}))], "has a watched procedure"),
        (instead("D.S.T", json!({})), WHOLE),
        (instead("D.S.T", json!({"only_orgs": ["acme", "globex"]})), WHOLE),
        (instead("D.S.T", json!({"tenant_column": "BRAND"})), ""),
        (instead("ACME__DB.S.T", json!({})), ""),
        (own(), ""),
        ([own(), vec![model(json!({"tenant": "t"}))]].concat(), "has no `tenant_column`"),
        (vec![json!({"sources": {"OPEN.S.T": {"tenant_column": null}}})], ""),
    ]);
}

#[test]
fn a_version_with_all_rows_says_what_it_publishes_and_shares_nothing_else() {
    let whole = |publish| version(json!({"all_rows": ["t"], "publish": publish}));
    let reading = || {
        let shared = json!({"shared": {"u": {"app": "sales", "variant": "default", "model": "m"}}});
        json!({"apps": {"erp": {"versions": {"1": shared}}}})
    };
    assert_faults([
        (vec![whole(json!(null))], "must say what it publishes"),
        (vec![version(json!({"all_rows": ["x"], "publish": ["m"]}))], "unknown source alias"),
        (vec![whole(json!(["m"])), reading()], ""),
        (vec![whole(json!(["other"])), reading()], "does not publish it"),
        (vec![version(json!({"publish": ["other"]})), reading()], ""),
    ]);
    let publish = version_path(&"sales".parse().unwrap(), 1).at("publish");
    assert_eq!(faults(&[whole(json!(null))], Some(publish)), [""; 0], "it may be in what could not be read");
}
