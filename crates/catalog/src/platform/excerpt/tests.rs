use evergrant_core::Mode;
use fastrand::Rng;
use serde_json::{Value, json};

use super::*;
use crate::{all_dropped_settings, changes, newly_reading_all_rows, patched, testing::*};

fn start(orgs: usize) -> Catalog {
    let model = |pieces: Value| json!({"text": "", "pieces": pieces});
    let all = json!([{"sql": "SELECT * FROM "}, {"source": "t"}]);
    let own = json!([{"sql": "SELECT * FROM "}, {"source": "t"}, {"sql": " WHERE O = "}, "org"]);
    let version = |table: &str, models: Value| json!({"sources": {"t": table}, "logic": {"models": models}});
    let plain = |table| version(table, json!({"m": model(all.clone())}));
    let filtering = version("RAW.S.OF_O1", json!({"m": model(all.clone()), "own": model(own)}));
    let org = |number| (format!("o{number}"), json!({"installs": {"a": {"version": 1}}}));
    serde_json::from_value(json!({
        "sources": {
            "RAW.S.OPEN": {}, "RAW.S.SPARE": {}, "RAW.S.OF_O1": {"only_orgs": ["o1"]}, "RAW.S.SLICED": {"tenant_column": "C"},
            "RAW.W.WRITTEN": {"privileges": ["insert"]}, "O2__DB.S.T": {}, "HOME.S.T": {}, "RAW.U.UNUSED": {"role": "TAKEN"},
        },
        "apps": {"a": {"versions": {"1": plain("RAW.S.OPEN"), "2": plain("RAW.S.SLICED"), "3": filtering}}},
        "orgs": serde_json::Map::from_iter((0..orgs).map(org)),
    }))
    .unwrap()
}

/// One key of one org, from so few values that orgs often meet.
fn random_edit(rng: &mut Rng) -> Value {
    let mut one_of = |all: &[&str]| all[rng.usize(..all.len())].to_owned();
    let org = one_of(&["o0", "o1", "o2", "o3", "o4", "o5", "o6", "o7"]);
    let table =
        one_of(&["RAW.S.SPARE", "RAW.S.OF_O1", "RAW.S.SLICED", "RAW.W.WRITTEN", "O2__DB.S.T", "HOME.S.T"]);
    let kind = one_of(&["database", "warehouse", "runner_role", "viewer_user", "team", "connection"]);
    let name = one_of(&["HOME", "TAKEN", "OUT"]);
    let on =
        one_of(&["table OUT.S.T", "schema OUT.S", "table RAW.S.SPARE", "database O3__DB", "warehouse HOME"]);
    let privilege = if on.starts_with("table") { one_of(&["SELECT", "INSERT"]) } else { "USAGE".into() };
    let member = one_of(&["a@x.example", "a+o1@x.example", "a+o2@x.example"]);
    let (tenant, partner, account) = (one_of(&["x", "y"]), one_of(&["o0", "o1"]), one_of(&["default", "eu"]));
    let changes = [
        json!({"reads": [table]}),
        json!({"reads": [], "grants": [], "members": []}),
        json!({"installs": {"a": {"version": 1, "sources": {"t": table}}}}),
        json!({"installs": {"a": {"version": rng.u32(1..4), "sources": null}}}),
        json!({"names": {&kind: name}}),
        json!({"names": {&kind: name}}),
        json!({"names": null, "warehouse": null, "tenant": null}),
        json!({"warehouse": {"auto_suspend": 120}}),
        json!({"grants": [{"privileges": [privilege], "on": on, "to": "runner"}]}),
        json!({"grants": [{"privileges": [privilege], "on": on, "to": "runner"}]}),
        json!({"members": [member]}),
        json!({"tenant": [tenant], "shares_tenant_with": [partner]}),
        json!({"account": account}),
    ];
    json!({"orgs": {org: changes[rng.usize(..changes.len())]}})
}

#[test]
fn an_excerpt_gives_the_faults_the_indexes_and_the_changes_that_the_whole_catalog_gives() {
    let (mut rng, mut platform) = (Rng::with_seed(1), Platform::new(start(6), Mode::Repair, false));
    assert_eq!(check(&platform.catalog), []);
    let (mut refusals, mut excerpted) = (String::new(), 0);
    for _ in 0..2500 {
        let edit = random_edit(&mut rng);
        let after = patched(&platform.catalog, &edit).unwrap();
        let (faults, is_excerpted) = (check(&after), platform.excerpts(&after).is_some());
        assert_eq!(platform.check_edit(&after), faults, "{edit} to {}", json!(platform.catalog.orgs));
        if !faults.is_empty() {
            refusals.extend(faults.into_iter().filter(|_| is_excerpted).map(|it| it.message));
            continue;
        }
        let reported = |[old, new]: [&Catalog; 2]| {
            [changes(old, new), all_dropped_settings(old, new), newly_reading_all_rows(old, new)]
        };
        assert_eq!(
            reported(platform.compared_with(&after).each_ref()),
            reported([&platform.catalog, &after])
        );
        let fresh = Platform::new(after.clone(), Mode::Repair, false).keeping(&platform.identities);
        platform = platform.with_catalog(after);
        let derived = |it: &Platform| {
            (it.index.clone(), it.private_sources.clone(), it.shared_sources.clone(), it.identities.clone())
        };
        assert_eq!(derived(&platform), derived(&fresh), "{edit}");
        excerpted += usize::from(is_excerpted);
    }
    assert!(excerpted > 1000, "{excerpted}");
    for rule in [
        "both get the database",
        "both get the role",
        "both get the user",
        "both get the team",
        "both get the connection",
        "and the proxy role of",
        "several orgs share the warehouse",
        "both have the tenant value",
        "would both be",
        "is writable",
        "is in the database of org",
        "is of org",
        "would reach what",
        "would open the source",
    ] {
        assert!(refusals.contains(rule), "no edit of an excerpt broke the rule with `{rule}`");
    }
}

#[test]
fn the_excerpt_for_an_edit_of_one_org_is_as_large_among_many_orgs_as_among_few() {
    for edit in [
        json!({"orgs": {"o5": {"title": "Five", "members": ["a@x.example"]}}}),
        json!({"orgs": {"o5": {"tenant": ["x"], "installs": {"a": {"version": 2}}}}}),
        json!({"orgs": {"new": {"installs": {"a": {"version": 1}}}}}),
    ] {
        let sizes = [10, 200].map(|orgs| {
            let platform = Platform::new(start(orgs), Mode::Repair, false);
            let [_, new] = platform.excerpts(&patched(&platform.catalog, &edit).unwrap()).unwrap();
            (new.orgs.len(), new.sources.len())
        });
        assert_eq!(sizes, [(3, 3); 2], "{edit}");
    }
}

#[test]
fn any_other_edit_is_checked_whole() {
    let before = platform(json!({"sources": {"OWN.S.T": {}}}));
    for edit in [
        json!({"orgs": {"globex": null}}),
        json!({"sources": {"OPEN.S.U": {}}}),
        json!({"apps": {"sales": {"title": "Sales"}}}),
        json!({"names": {"prefix": "STG_"}}),
        json!({"orgs": {"acme": {"installs": {"sales": {"sources": {"t": "OWN.S.T"}}}}}}),
        json!({"orgs": serde_json::Map::from_iter((0..=MOST_CHANGED_ORGS).map(|it| (format!("o{it}"), json!({}))))}),
    ] {
        assert!(before.excerpts(&patched(&before.catalog, &edit).unwrap()).is_none(), "{edit}");
    }
}
