//! What an edit of the catalog does to an account's resources.

use std::collections::BTreeSet;

use evergrant_catalog::{Platform, testing::*};
use evergrant_core::{Ident, Mode::*, Scope};
use evergrant_reconcile::{Difference, Removal::*, Scopes, changed_resources, removals};
use evergrant_snowflake::{Settings, Snowflake};
use serde_json::{Value, json};

fn account_of(platform: Platform) -> Snowflake {
    let (network_policies, key_life, has_dashboards) = Default::default();
    Snowflake::new(
        platform.into(),
        Settings { engine_role: Ident::exact("ENGINE"), network_policies, key_life, has_dashboards },
    )
}

fn account(patch: Value) -> Snowflake {
    account_of(platform(patch))
}

fn difference(before: &Snowflake, after: &Snowflake) -> Difference {
    let mut scopes = all_scopes(before, after);
    if let Some(touched) = after.platform.touched_since(&before.platform) {
        scopes.retain(|it| touched.contains(it));
    }
    Difference::default().with(before, after, scopes)
}

fn all_scopes(before: &Snowflake, after: &Snowflake) -> BTreeSet<Scope> {
    before.scopes().into_iter().chain(after.scopes()).collect()
}

#[test]
fn an_edit_of_one_org_is_compared_for_it_alone_and_finds_what_a_comparison_of_all_finds() {
    let acme = |change: Value| json!({"orgs": {"acme": change}});
    let edits = [
        json!({}),
        acme(Value::Null),
        acme(json!({"mode": "observe"})),
        acme(json!({"tenant": ["a"], "suspended": true})),
        acme(json!({"installs": {"sales": {"version": 2}}})),
        acme(json!({"installs": {"sales": {"sources": {"t": "ERP.X.ORDERS"}}}})),
        acme(json!({"reads": ["ERP.X.ORDERS"]})),
        acme(json!({"names": {"warehouse": "GLOBEX__WH"}})),
        acme(json!({"names": {"database": "OPEN"}})),
        json!({"orgs": {"new": {"installs": {"sales": {"version": 1}}}}}),
        json!({"sources": {"OPEN.S.T": {"tenant_column": "BRAND"}}}),
    ];
    for (from, to) in edits.iter().flat_map(|from| edits.iter().map(move |to| (from, to))) {
        let before = account(from.clone());
        let after = account_of(before.platform.with_catalog(catalog(to.clone())));
        let whole = Difference::default().with(&before, &account(to.clone()), all_scopes(&before, &after));
        assert_eq!(format!("{:?}", difference(&before, &after)), format!("{whole:?}"), "{from} to {to}");
    }
    let before = platform(json!({}));
    for (change, wanted) in [
        (json!({"title": "Acme"}), "org:acme dashboards:acme"),
        (json!({"installs": {"sales": {"version": 2}}}), "source:OPEN.S.T org:acme dashboards:acme"),
    ] {
        let touched = before.with_catalog(catalog(acme(change))).touched_since(&before).unwrap();
        assert_eq!(Vec::from_iter(touched.iter().map(Scope::to_string)).join(" "), wanted);
    }
}

#[test]
fn a_difference_has_each_scope_that_must_be_synced_and_counts_what_comes_and_goes() {
    let before = account(json!({"sources": {"OPEN.S.U": {}}}));
    let found = |mut patch: Value| {
        patch["sources"]["OPEN.S.U"]["contact"] = Value::Null;
        let after = account(patch);
        let found = difference(&before, &after);
        let scopes = found
            .scopes
            .iter()
            .map(|scope| format!("{scope} {}", changed_resources(&before, &after, scope).len()));
        (Vec::from_iter(scopes).join(", "), found.added, found.removed)
    };
    let acme = |change: Value| json!({"orgs": {"acme": change}});
    for (patch, scopes, added, removed) in [
        (acme(json!({"title": "Acme"})), "", 0, 0),
        (acme(json!({"mode": "observe"})), "org:acme 0", 0, 0),
        (acme(json!({"warehouse": {"size": "large"}})), "org:acme 1", 0, 0),
        (acme(json!({"suspended": true})), "org:acme 0", 0, 2),
        (acme(json!({"reads": ["OPEN.S.U"]})), "source:OPEN.S.U 6, org:acme 1", 7, 0),
        (json!({"sources": {"OPEN.S.U": {"only_orgs": ["acme"]}}}), "source:OPEN.S.T 0", 0, 0),
    ] {
        assert_eq!(found(patch.clone()), (scopes.into(), added, removed), "{patch}");
    }
}

#[test]
fn the_mode_at_the_time_of_an_edit_settles_what_it_removes() {
    let uninstalled = |mode| json!({"mode": mode, "installs": {"sales": null}});
    for (server, mode, acme, wanted) in [
        (Repair, None, Value::Null, ByMode),
        (Repair, Some(Observe), Value::Null, Left),
        (Observe, None, Value::Null, Left),
        (Observe, Some(Repair), Value::Null, Always),
        (Repair, Some(Observe), uninstalled(Observe), Left),
        (Repair, Some(Observe), uninstalled(Repair), ByMode),
        (Repair, Some(Repair), uninstalled(Observe), Left),
    ] {
        // A freeze only delays.
        for frozen in [false, true] {
            let platform =
                |acme| account_of(Platform::new(catalog(json!({"orgs": {"acme": acme}})), server, frozen));
            let (before, after) = (platform(json!({"mode": mode})), platform(acme.clone()));
            let found = removals(&before, &after, &difference(&before, &after), &Default::default());
            let removal = found.commands[&Scope::Org(key("acme"))].0;
            assert_eq!((removal, found.left > 0), (wanted, wanted == Left), "{server:?}, {mode:?}, {acme}");
        }
    }
}
