use evergrant_api::Counts;
use evergrant_core::{Acceptance, Attribution, EventKind, Scope, State};
use evergrant_reconcile::{Ledger, Reliance, ResourceSpec};
use evergrant_snowflake::{Query, Spec};
use evergrant_store::{Criteria, Reason, Store, Window};
use strum::VariantArray;

use crate::world::*;

on_both!(
    a_review_replaces_what_its_scope_held_and_nothing_else,
    a_review_that_cannot_be_saved_leaves_nothing,
    a_shared_resource_counts_in_each_org_and_once_in_all,
    resources_come_reds_first_and_an_old_green_is_pending,
    pages_are_searched_sorted_and_counted,
    a_resource_that_thousands_of_apps_need_is_stored,
    a_finding_shows_once_and_stays_accepted,
    events_come_newest_first_and_only_to_their_orgs,
    a_drift_awaits_history_until_it_is_attributed,
);

async fn names(store: &Store, criteria: Criteria, green_since: i64) -> Vec<String> {
    let found = store.resources(&criteria, None, at(green_since)).await.unwrap();
    found.into_iter().map(|(_, view)| view.name).collect()
}

async fn a_review_replaces_what_its_scope_held_and_nothing_else(place: &Place) {
    let store = place.open().await;
    let (acme, birch) = (hold(&store, "org:acme").await.lease, hold(&store, "org:birch").await.lease);
    let scopes = ["acme", "birch", "cedar"].map(|org| Scope::Org(key(org)));
    let mut large = Planned::full("R0");
    for name in (1..900).map(|n| format!("R{n}")) {
        large.ledger.extend([entry(&name, 1)]);
        large.uses.insert(role(&name), Reliance::Watched);
        large.states.push(view(&name, State::Synced, 0));
    }
    large.save(&store, &acme).await.unwrap();
    Planned { orgs: [key("birch")].into(), ..large.clone() }.save(&store, &birch).await.unwrap();
    assert_eq!(store.secret("key").await.unwrap().as_deref(), Some("R0"));

    let small = Planned {
        ledger: [entry("R1", 2), entry("R2", 1), entry("NEW", 0)].into(),
        uses: [(role("R1"), Reliance::Used)].into(),
        secrets: [("key".into(), None)].into(),
        ..Planned::of(&["acme"])
    };
    small.save(&store, &acme).await.unwrap();
    let ledgers = store.ledgers::<Spec>(&scopes.clone().into()).await.unwrap();
    assert_eq!(Vec::from_iter(ledgers.into_values()), [small.ledger, large.ledger, Ledger::new()]);
    assert_eq!(store.uses::<Query>(&provider(), Some(&scopes[0])).await.unwrap(), small.uses);
    assert_eq!(store.uses::<Query>(&provider(), Some(&scopes[1])).await.unwrap(), large.uses);
    assert_eq!(Vec::from_iter(store.known_scopes().await.unwrap()), scopes[..2]);
    let counts = Counts { failed: 1, synced: 899, ..Counts::default() };
    assert_eq!(store.counts(at(0)).await.unwrap(), [(key("birch"), counts)].into());
    assert_eq!(store.findings().await.unwrap(), [(finding("R0", true), vec![scopes[1].clone()])]);
    assert_eq!(store.secret("key").await.unwrap(), None);
}

async fn a_review_that_cannot_be_saved_leaves_nothing(place: &Place) {
    let store = place.open().await;
    let lease = hold(&store, "org:acme").await.lease;
    Planned::full("A").save(&store, &lease).await.unwrap();
    let before = contents(&store).await;
    let repeats_an_id = Planned { findings: vec![finding("B", true); 2], ..Planned::full("B") };
    assert!(repeats_an_id.save(&store, &lease).await.is_err());
    assert_eq!(contents(&store).await, before);
    Planned::full("B").save(&store, &lease).await.unwrap();
}

async fn a_shared_resource_counts_in_each_org_and_once_in_all(place: &Place) {
    let store = place.open().await;
    let source = hold(&store, "source:D.S.T").await.lease;
    let mut shared =
        Planned { states: vec![view("PROXY", State::Synced, 0)], ..Planned::of(&["acme", "birch"]) };
    shared.save(&store, &source).await.unwrap();
    Planned::full("OWN").save(&store, &hold(&store, "org:acme").await.lease).await.unwrap();
    let green = Counts { synced: 1, ..Counts::default() };
    let both = Counts { failed: 1, ..green };
    assert_eq!(store.counts(at(0)).await.unwrap(), [(key("acme"), both), (key("birch"), green)].into());
    assert_eq!(store.totals(None, at(0)).await.unwrap(), both);
    assert_eq!(store.totals(Some(&key("birch")), at(0)).await.unwrap(), green);
    let birch = Criteria::of_org(&key("birch"));
    assert_eq!(names(&store, birch.clone(), 0).await, ["PROXY"]);

    shared.orgs.remove(&key("birch"));
    shared.save(&store, &source).await.unwrap();
    assert!(names(&store, birch, 0).await.is_empty());
}

async fn resources_come_reds_first_and_an_old_green_is_pending(place: &Place) {
    let store = place.open().await;
    let states = vec![
        view("FRESH", State::Synced, 5),
        view("OLD", State::Synced, 4),
        view("TRYING", State::Transient, 0),
        view("UNDONE", State::Observed, 0),
        view("WRONG", State::Failed, 0),
    ];
    let planned = Planned { states, ..Planned::of(&["acme"]) };
    planned.save(&store, &hold(&store, "org:acme").await.lease).await.unwrap();
    let all = Criteria::default;
    assert_eq!(names(&store, all(), 5).await, ["WRONG", "UNDONE", "TRYING", "OLD", "FRESH"]);
    assert_eq!(
        store
            .resources(&all(), Some(1), at(5))
            .await
            .unwrap()
            .iter()
            .map(|(_, it)| &it.name)
            .collect::<Vec<_>>(),
        ["WRONG"]
    );
    assert_eq!(names(&store, Criteria::of_state(State::Synced), 5).await, ["FRESH"]);
    // With no green overdue, one, or both: the tallies and the rows agree on each state.
    for green_since in [4, 5, 6] {
        let totals = store.totals(None, at(green_since)).await.unwrap();
        for state in State::VARIANTS {
            let found = store.resources(&Criteria::of_state(*state), None, at(green_since)).await.unwrap();
            assert!(found.iter().all(|(_, view)| view.state == *state));
            assert_eq!(found.len() as u64, totals.of(*state), "{state} since {green_since}");
        }
    }
    let each = Counts { failed: 1, pending: 1, transient: 1, observed: 1, synced: 1 };
    assert_eq!(store.counts(at(5)).await.unwrap()[&key("acme")], each);
    assert_eq!(store.totals(None, at(5)).await.unwrap(), each);

    let old = Criteria { ids: Some(vec![spec("OLD").id().to_string()]), ..all() };
    assert_eq!(store.resources(&old, None, at(4)).await.unwrap()[0].1, planned.states[1]);
    let (_, overdue) = store.resources(&old, None, at(5)).await.unwrap().remove(0);
    assert_eq!((overdue.state, overdue.verified_at), (State::Pending, Some(at(4))));
    assert!(overdue.waiting_for.unwrap().contains("overdue"));
}

async fn pages_are_searched_sorted_and_counted(place: &Place) {
    use evergrant_api::SortBy;
    let store = place.open().await;
    let states =
        vec![view("AXB", State::Synced, 5), view("A_B", State::Synced, 4), view("C", State::Failed, 0)];
    let planned = Planned { states, ..Planned::of(&["acme"]) };
    planned.save(&store, &hold(&store, "org:acme").await.lease).await.unwrap();
    let page = async |criteria: &Criteria, sort, descending, offset| {
        let found =
            store.browse(criteria, Window { sort, descending, offset, limit: 2 }, at(5)).await.unwrap();
        Vec::from_iter(found.into_iter().map(|view| view.name))
    };
    let all = Criteria { orgs: Some(&key("acme")).into(), ..Criteria::default() };
    assert_eq!(page(&all, SortBy::State, false, 0).await, ["C", "A_B"]);
    assert_eq!(page(&all, SortBy::State, false, 2).await, ["AXB"]);
    assert_eq!(page(&all, SortBy::Verified, true, 0).await, ["AXB", "A_B"]);
    for sort in SortBy::VARIANTS {
        assert_eq!(page(&all, *sort, true, 1).await.len(), 2);
    }
    for (word, found) in [("a_b", vec!["A_B"]), ("Xb", vec!["AXB"]), ("%", vec![]), ("!", vec![])] {
        let criteria = Criteria { words: vec![word.into()], ..all.clone() };
        assert_eq!(page(&criteria, SortBy::Name, false, 0).await, found);
        assert_eq!(store.count(&criteria, at(5)).await.unwrap(), found.len() as u64);
    }
    let counts = Counts { failed: 1, pending: 1, synced: 1, ..Counts::default() };
    assert_eq!(store.count_by_kind(&all, at(5)).await.unwrap()["role"], counts);
    assert_eq!(store.count_by_scope(&all, at(5)).await.unwrap().len(), 3);
}

async fn a_finding_shows_once_and_stays_accepted(place: &Place) {
    let store = place.open().await;
    let (acme, birch) = (hold(&store, "org:acme").await.lease, hold(&store, "org:birch").await.lease);
    let raising = |blocks| Planned { findings: vec![finding("leak", blocks)], ..Planned::default() };
    raising(false).save(&store, &acme).await.unwrap();
    raising(true).save(&store, &birch).await.unwrap();
    let [(merged, scopes)] = &store.findings().await.unwrap()[..] else { panic!("not one finding") };
    assert_eq!((merged, scopes.len()), (&finding("leak", true), 2));

    let acceptance = Acceptance { at: at(1), by: "admin".into(), note: None, granted_at: None };
    store.set_acceptance("leak", Some(&acceptance), &[request("org:birch", Reason::Wake, 1)]).await.unwrap();
    raising(true).save(&store, &birch).await.unwrap();
    let (accepted, _) = store.findings().await.unwrap().remove(0);
    assert_eq!((accepted.accepted, accepted.blocks_repair), (Some(acceptance), false));
    assert_eq!(Vec::from_iter(store.acceptances().await.unwrap().all.keys()), ["leak"]);
    assert_eq!(store.queued_for(Reason::Wake).await.unwrap(), [job("org:birch")]);
}

async fn events_come_newest_first_and_only_to_their_orgs(place: &Place) {
    let store = place.open().await;
    for (org, events) in
        [("acme", vec![drift("A", 1), drift("C", 3), drift("D", 3)]), ("birch", vec![drift("B", 2)])]
    {
        let lease = hold(&store, &format!("org:{org}")).await.lease;
        Planned { events, ..Planned::of(&[org]) }.save(&store, &lease).await.unwrap();
    }
    let names = async |org: Option<&str>, resource: Option<&str>, limit| -> String {
        let events = store.events(org.map(key).as_ref(), resource, limit).await.unwrap();
        events.into_iter().map(|event| event.name).collect()
    };
    assert_eq!(names(None, None, None).await, "DCBA");
    assert_eq!(names(Some("acme"), None, None).await, "DCA");
    assert_eq!(names(None, None, Some(1)).await, "D");
    assert_eq!(names(None, Some(&spec("B").id()), None).await, "B");
    assert_eq!(names(Some("acme"), Some(&spec("B").id()), None).await, "");

    let count = async |kind, words: &[&str]| {
        store.search_events(None, None, Some(kind), words, Some(3)).await.unwrap().len()
    };
    assert_eq!(count(EventKind::Drift, &[]).await, 3);
    assert_eq!(count(EventKind::Repaired, &[]).await, 0);
    assert_eq!(count(EventKind::Drift, &["gone", "a"]).await, 1);
    assert_eq!(count(EventKind::Drift, &["g_ne"]).await, 0);
}

async fn a_drift_awaits_history_until_it_is_attributed(place: &Place) {
    let store = place.open().await;
    let lease = hold(&store, "org:acme").await.lease;
    let mut events = vec![drift("LATE", 2), drift("EARLY", 1), drift("SETTLED", 0)];
    (events[0].not_before, events[2].event.attribution) = (Some(at(0)), Some(Attribution::NoWarehouse));
    Planned { events, ..Planned::default() }.save(&store, &lease).await.unwrap();
    let mut awaiting = store.awaiting_history::<Spec>(None).await.unwrap();
    let found: Vec<_> = awaiting.drifts.iter().map(|it| (it.spec.clone(), it.not_before)).collect();
    assert_eq!(found, [(spec("EARLY"), None), (spec("LATE"), Some(at(0)))]);

    awaiting.drifts[0].event.attribution = Some(Attribution::NotFound);
    store.attribute(&lease, &awaiting).await.unwrap();
    assert_eq!(store.events(None, None, None).await.unwrap()[1], awaiting.drifts[0].event);
    let left = store.awaiting_history::<Spec>(None).await.unwrap();
    assert_eq!(Vec::from_iter(left.drifts.iter().map(|it| &it.event.name)), ["LATE"]);
}

async fn a_resource_that_thousands_of_apps_need_is_stored(place: &Place) {
    let store = place.open().await;
    // Random names, since PostgreSQL compresses an index row before it measures it.
    let apps = Vec::from_iter((0..2000).map(|_| uuid::Uuid::new_v4().simple().to_string()));
    let states = vec![evergrant_api::ResourceView { apps: apps.clone(), ..view("R", State::Synced, 0) }];
    Planned { states, ..Planned::of(&["acme"]) }
        .save(&store, &hold(&store, "org:acme").await.lease)
        .await
        .unwrap();
    assert_eq!(store.resources(&Criteria::default(), None, at(0)).await.unwrap()[0].1.apps, apps);
}
