use evergrant_catalog::testing::{idents, key, name, platform, publication};
use evergrant_core::{RunState, StateKind::*};
use evergrant_store::Candidate;
use serde_json::{Value, json};

use super::*;

fn record() -> PublicationRecord {
    PublicationRecord::new("acme/sales/default".parse().unwrap(), name("ACME__DB.SALES__DEFAULT"))
}

/// It changes which rows acme's install reads.
fn slicing() -> Value {
    json!({"sources": {"OPEN.S.T": {"tenant_column": "BRAND"}}, "orgs": {"acme": {"tenant": ["a"]}}})
}

/// As acme's install makes it before any edit, with one table of each kind, named by its initials.
fn with_state() -> Publication {
    let tables = [("I", Incremental), ("PI", ProtectedIncremental), ("S", Snapshot), ("P", Procedure)];
    let usual = platform(json!({}));
    Publication {
        state: RunState {
            inputs: String::new(),
            tables: tables.map(|(it, kind)| (Ident::exact(it), kind)).into(),
        },
        reach: usual.catalog.reach(&key("acme"), &key("sales")).unwrap(),
        inputs: usual.catalog.runnable(&record().target()).unwrap().inputs(),
        ..publication("I PI S P")
    }
}

fn run(tables: &str, continued: &str, full_refresh: bool) -> Origin {
    Origin::Run(Candidate {
        attempt: String::new(),
        output: record().output,
        work: record().output,
        publication: publication(tables),
        fingerprints: BTreeMap::new(),
        unchanged: BTreeMap::new(),
        continued: idents(continued),
        full_refresh,
    })
}

#[test]
fn a_table_is_set_aside_if_it_is_replaced_and_no_run_could_make_its_rows_again() {
    const ALL: &str = "I PI S P";
    let models = json!({"apps": {"sales": {"versions": {"1": {"logic": {"watched": null, "models": {}}}}}}});
    for (reason, edit, current, origin, wanted) in [
        ("they go on", json!({}), Some(with_state()), run(ALL, ALL, false), ""),
        ("they are left alone", slicing(), Some(with_state()), run("OTHER", "", true), ""),
        ("they start again", json!({}), Some(with_state()), run(ALL, "", false), "PI S"),
        ("a full refresh", json!({}), Some(with_state()), run(ALL, "S", true), "PI P"),
        ("other rows", slicing(), Some(with_state()), run(ALL, "", false), ALL),
        ("a rollback", json!({}), Some(with_state()), Origin::Previous(publication(ALL)), "PI S"),
        ("a procedure's tables from before publications", json!({}), None, run("X", "", true), "X"),
        ("the same of models", models, None, run("X", "", true), ""),
    ] {
        let record = PublicationRecord { current, ..record() };
        assert_eq!(lost_history(&platform(edit), &record, &origin), idents(wanted), "{reason}");
    }
}

#[test]
fn a_publication_inherits_the_snapshots_left_behind_and_the_reach_of_any_older_rows() {
    let plain = Publication { state: RunState::default(), ..with_state() };
    let one_off = Publication { one_off: [("n".into(), "1".into())].into(), ..publication("A") };
    for (current, mut next, state, sources) in [
        (with_state(), publication("A"), "PI S", "OPEN.S.T"),
        (with_state(), publication("PI S"), "", ""),
        (with_state(), with_state(), "I PI S P", "sales/t"),
        (plain.clone(), publication("A"), "", ""),
        (plain, one_off, "", "OPEN.S.T"),
    ] {
        inherit_history(&mut next, &current);
        assert_eq!(BTreeSet::from_iter(next.state.tables.into_keys()), idents(state));
        assert_eq!(String::from_iter(next.reach.sources.into_keys()), sources);
    }
}

#[test]
fn a_copy_is_put_back_only_if_a_run_would_make_the_same() {
    let acme = |change| json!({"orgs": {"acme": change}});
    let kept = PublicationRecord { previous: Some(with_state()), ..record() };
    let outdated = Publication {
        reach: platform(slicing()).catalog.reach(&key("acme"), &key("sales")).unwrap(),
        ..with_state()
    };
    for (reason, edit, record, wanted) in [
        ("nothing differs", json!({}), kept.clone(), true),
        ("no copy", json!({}), record(), false),
        ("another version", acme(json!({"installs": {"sales": {"version": 2}}})), kept.clone(), false),
        ("observe mode", acme(json!({"mode": "observe"})), kept.clone(), false),
        (
            "other code",
            json!({"apps": {"sales": {"versions": {"1": {"publish": ["m"]}}}}}),
            kept.clone(),
            false,
        ),
        ("other rows", json!({}), PublicationRecord { previous: Some(outdated), ..record() }, false),
        ("another schema", json!({}), PublicationRecord { output: name("D.OTHER"), ..kept.clone() }, false),
    ] {
        assert_eq!(due_for_restore(&platform(edit), &record).is_some(), wanted, "{reason}");
    }
}

#[test]
fn a_rollback_withdraws_the_runs_under_way_and_an_upgrade_does_not() {
    for (version, installed, shown, wanted) in [
        (1, Some(1), None, false),
        (1, Some(1), Some(1), false),
        (1, Some(1), Some(2), false),
        (1, Some(2), Some(1), false),
        (1, Some(2), Some(2), true),
        (2, Some(1), Some(1), true),
        (2, Some(1), Some(2), true),
        (2, None, Some(2), false),
    ] {
        assert_eq!(is_withdrawn(version, installed, shown), wanted, "{version}, {installed:?}, {shown:?}");
    }
}

#[test]
fn nothing_is_listed_beside_the_layout_while_a_swap_may_still_run() {
    use ReplacementStep::{Abandoned, Published, Returned, Staged, Staging};
    let (swap_in, back) = (SentSwap::In(jiff::Timestamp::MIN), SentSwap::Back(jiff::Timestamp::MIN));
    for (step, sent_swap, has_swapped, wanted) in [
        (Staging, None, false, Some(Layout::Normal)),
        (Staged { kept: false }, Some(swap_in), true, Some(Layout::Swapped)),
        (Staged { kept: false }, Some(swap_in), false, None),
        (Published, Some(back), true, Some(Layout::Staged)),
        (Published, Some(back), false, None),
        (Published, None, false, None),
        (Returned, None, false, None),
        (Abandoned, None, false, None),
    ] {
        assert_eq!(foreseen_layout(step, sent_swap, has_swapped), wanted, "{step:?} {sent_swap:?}");
    }
}
