use evergrant_api::{RevisionView, Via};
use evergrant_catalog::{Catalog, Org};
use evergrant_core::{Scope, State};
use evergrant_store::{Reason, Revision, Store};
use futures::future::join_all;

use crate::world::*;

on_both!(
    a_revision_is_kept_and_its_resources_are_queued_with_it,
    a_revision_on_any_parent_but_the_current_changes_nothing,
    a_catalog_follows_from_any_other_whatever_has_been_pruned_between_them,
    of_edits_that_race_one_is_accepted,
    an_edit_and_a_plan_of_its_scope_both_go_through,
    a_note_is_swapped_by_its_value_however_it_was_written,
);

fn catalog(org: &str) -> Catalog {
    Catalog { orgs: [(key(org), Org::default())].into_iter().collect(), ..Catalog::default() }
}

pub async fn edit(store: &Store, parent: u64, org: &str, actor: &str) -> bool {
    let mut accepted = evergrant_store::Accepted::default();
    accepted.requests.push(request(&format!("org:{org}"), Reason::Edit, 0));
    let before = store.catalog(parent).await.unwrap();
    let revision = Revision {
        parent: Some(&before),
        about: &RevisionView {
            number: parent.saturating_add(1),
            at: at(0),
            actor: actor.into(),
            via: Via::Patch,
            changes: Vec::new(),
        },
        edited: &[format!("orgs.{org}")].into(),
        catalog: &catalog(org),
        changes: &[(
            Default::default(),
            evergrant_store::AccountChange { scopes: [Scope::Org(key(org))].into(), accepted },
        )]
        .into(),
        queued: &|_, _| ([key(org)].into(), vec![view(org, State::Pending, 0)]),
    };
    store.add_revision(revision).await.unwrap()
}

async fn a_revision_is_kept_and_its_resources_are_queued_with_it(place: &Place) {
    let store = place.open().await;
    assert_eq!(store.current_revision().await.unwrap(), 0);
    assert!(edit(&store, 0, "acme", "admin").await && edit(&store, 1, "birch", "admin").await);
    assert_eq!(store.current_revision().await.unwrap(), 2);
    for (revision, expected) in (0..).zip([Catalog::default(), catalog("acme"), catalog("birch")]) {
        assert_eq!(store.catalog(revision).await.unwrap(), expected);
    }
    assert_eq!(Vec::from_iter(store.revisions(Some(1)).await.unwrap().iter().map(|it| it.number)), [2]);
    store.forget_edits(&["orgs.acme".into(), "orgs.birch".into()].into(), 1).await.unwrap();
    assert!(
        matches!(&store.edits().await.unwrap()[..], [(entity, it)] if entity == "orgs.birch" && it.number == 2)
    );
    for (old, new, swapped) in [(None, 1, true), (None, 2, false), (Some(&2), 3, false), (Some(&1), 4, true)]
    {
        assert_eq!(store.swap_note("n", old, &new, &[]).await.unwrap(), swapped);
    }
    assert_eq!(store.counts(at(0)).await.unwrap()[&key("birch")].pending, 1);
    assert_eq!(store.awaited(Some(&key("birch"))).await.unwrap(), [(job("org:birch"), at(0))]);
}

async fn a_revision_on_any_parent_but_the_current_changes_nothing(place: &Place) {
    let store = place.open().await;
    for current in 0..3 {
        let before = contents(&store).await;
        for parent in [0, 1, 2, 3, u64::MAX].into_iter().filter(|parent| *parent != current) {
            assert!(!edit(&store, parent, "birch", "admin").await, "{parent} on {current}");
        }
        assert_eq!(contents(&store).await, before);
        assert!(edit(&store, current, "acme", "admin").await);
    }
}

async fn a_catalog_follows_from_any_other_whatever_has_been_pruned_between_them(place: &Place) {
    let (store, last) = (place.open().await, evergrant_store::REVISIONS_KEPT + 4);
    let of = |revision: u64| catalog(&format!("o{revision}"));
    for parent in 0..last {
        assert!(edit(&store, parent, &format!("o{}", parent + 1), "admin").await);
    }
    store.prune(&hold(&store, "sweep").await.lease, at(1)).await.unwrap();
    assert!(!store.has_catalog(4).await.unwrap());
    for (known, wanted) in [(2, 5), (2, 7), (4, 5), (5, 6), (6, last), (9, 9), (9, 6)] {
        assert_eq!(store.catalog_since(known, &of(known), wanted).await.unwrap(), of(wanted), "from {known}");
    }
}

async fn of_edits_that_race_one_is_accepted(place: &Place) {
    let replicas = place.replicas().await;
    for parent in 0..10 {
        let orgs = ["a", "b", "c"].map(|letter| format!("{letter}{parent}"));
        let edits = replicas.iter().zip(&orgs).map(|(store, org)| edit(store, parent, org, "admin"));
        let won: Vec<_> = orgs.iter().zip(join_all(edits).await).filter(|(_, won)| *won).collect();
        assert_eq!(won.len(), 1);
        assert_eq!(replicas[0].catalog(parent + 1).await.unwrap(), catalog(won[0].0));
    }
    assert_eq!(replicas[0].queued_for(Reason::Edit).await.unwrap().len(), 10);
    assert_eq!(replicas[0].totals(None, at(0)).await.unwrap().total(), 10);
}

async fn an_edit_and_a_plan_of_its_scope_both_go_through(place: &Place) {
    let (store, other) = (place.open().await, place.open().await);
    let (lease, planned) = (hold(&store, "org:acme").await.lease, Planned::full("acme"));
    for parent in 0..10 {
        let (saved, accepted) =
            tokio::join!(planned.save(&store, &lease), edit(&other, parent, "acme", "admin"));
        assert!(saved.is_ok() && accepted, "{saved:?}");
    }
}

async fn a_note_is_swapped_by_its_value_however_it_was_written(place: &Place) {
    let store = place.open().await;
    // A float is written as `1.0`, as a struct is written with the fields that it has gained.
    store.set_note("n", &1).await.unwrap();
    assert!(!store.swap_note("n", Some(&2.0), &3.0, &[]).await.unwrap());
    assert!(store.swap_note("n", Some(&1.0), &3.0, &[]).await.unwrap());
    assert_eq!(store.note("n").await.unwrap(), Some(3.0));
}
