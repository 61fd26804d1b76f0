use evergrant_api::{RunStatus, Trouble};
use evergrant_core::Attribution;
use evergrant_snowflake::Spec;
use evergrant_store::{Claim, Error, JobOutcome, LEASE, Lane, Reason, Store};
use futures::future::join_all;

use crate::world::*;

on_both!(
    a_held_job_goes_to_nobody_else_until_its_lease_lapses_within_30_seconds,
    renewing_keeps_a_lease,
    every_write_of_a_holder_whose_lease_has_passed_on_is_refused,
    every_write_after_finishing_or_abandoning_is_refused,
    only_a_job_left_unfinished_is_inherited,
    of_replicas_that_claim_together_one_wins,
);

async fn a_held_job_goes_to_nobody_else_until_its_lease_lapses_within_30_seconds(place: &Place) {
    let (store, other, acme) = (place.open().await, place.open().await, job("org:acme"));
    let first = hold(&store, "org:acme").await;
    assert!(other.claim(&acme, at(0) + LEASE).await.unwrap().is_none());
    assert_eq!(other.due(&line(), Lane::Sync, at(0) + LEASE, 9).await.unwrap(), []);

    assert_eq!(other.due(&line(), Lane::Sync, at(30), 9).await.unwrap(), [job("org:acme")]);
    let second = other.claim(&acme, at(30)).await.unwrap().unwrap();
    assert_eq!((first.inherited, second.inherited), (false, true));
    assert_eq!(second.requests, first.requests);
}

async fn renewing_keeps_a_lease(place: &Place) {
    let store = place.open().await;
    let claim = hold(&store, "pulse").await;
    store.renew(&claim.lease, at(20)).await.unwrap();
    assert!(store.claim(&job("pulse"), at(40)).await.unwrap().is_none());
    assert!(store.claim(&job("pulse"), at(50)).await.unwrap().is_some());
}

/// A lease on `org:acme`, with something in the store for each write to change.
async fn furnished(store: &Store) -> Claim {
    let claim = hold(store, "org:acme").await;
    Planned::full("A").save(store, &claim.lease).await.unwrap();
    put_now(store, &claim.lease, at(1), &[(role("B"), object(0, 0))].into()).await.unwrap();
    store.add_run(run("r", "acme", RunStatus::Queued, 0), |_| false).await.unwrap();
    claim
}

async fn assert_every_write_is_refused(store: &Store, claim: &Claim) {
    let (before, lease) = (contents(store).await, &claim.lease);
    let mut awaiting = store.awaiting_history::<Spec>(None).await.unwrap();
    awaiting.drifts[0].event.attribution = Some(Attribution::NotFound);
    let trouble = Trouble {
        account: Default::default(),
        cause: "internal".into(),
        message: "late".into(),
        scopes: vec![],
    };
    let outcome = JobOutcome { requests: vec![request("pulse", Reason::Wake, 0)], trouble: Some(trouble) };
    for (write, outcome) in [
        ("save", Planned::full("B").save(store, lease).await),
        ("put_listings", put_now(store, lease, at(99), &[(role("A"), object(0, 0))].into()).await),
        ("outdate", store.invalidate(lease, &provider(), &[role("B")].into(), at(99)).await),
        ("prune_listings", store.prune_listings(lease, at(99)).await),
        ("attribute", store.attribute(lease, &awaiting).await),
        ("update_run", store.update_run(lease, &run("r", "acme", RunStatus::Succeeded, 0), &[]).await),
        ("renew", store.renew(lease, at(99)).await),
        ("abandon", store.abandon(lease).await),
        ("finish", store.finish(claim, &outcome).await),
    ] {
        assert!(matches!(&outcome, Err(Error::LeaseLost(job)) if *job == lease.job), "{write}: {outcome:?}");
    }
    assert_eq!(contents(store).await, before);
}

async fn every_write_of_a_holder_whose_lease_has_passed_on_is_refused(place: &Place) {
    let (store, other) = (place.open().await, place.open().await);
    let stale = furnished(&store).await;
    let heir = other.claim(&job("org:acme"), at(30)).await.unwrap().unwrap();
    assert_every_write_is_refused(&store, &stale).await;
    other.finish(&heir, &JobOutcome::default()).await.unwrap();
    hold(&other, "org:acme").await;
    assert_every_write_is_refused(&store, &stale).await;
}

async fn every_write_after_finishing_or_abandoning_is_refused(place: &Place) {
    let store = place.open().await;
    let finished = furnished(&store).await;
    store.finish(&finished, &JobOutcome::default()).await.unwrap();
    assert_every_write_is_refused(&store, &finished).await;
    let abandoned = hold(&store, "org:acme").await;
    store.abandon(&abandoned.lease).await.unwrap();
    assert_every_write_is_refused(&store, &abandoned).await;
}

async fn only_a_job_left_unfinished_is_inherited(place: &Place) {
    let store = place.open().await;
    store.abandon(&hold(&store, "org:acme").await.lease).await.unwrap();
    let heir = store.claim(&job("org:acme"), at(0)).await.unwrap().unwrap();
    assert!(heir.inherited);
    store.finish(&heir, &JobOutcome::default()).await.unwrap();
    // A claim that finds no work must leave no trace.
    assert!(store.claim(&job("org:acme"), at(0)).await.unwrap().is_none());
    assert!(!hold(&store, "org:acme").await.inherited);
}

async fn of_replicas_that_claim_together_one_wins(place: &Place) {
    let (replicas, acme) = (place.replicas().await, job("org:acme"));
    replicas[0].enqueue(&[request("org:acme", Reason::Person, 0)]).await.unwrap();
    // The first round makes the lease, and each later one takes it over.
    for round in 0..10 {
        let claims = join_all(replicas.iter().map(|store| store.claim(&acme, at(round * 30)))).await;
        assert_eq!(claims.into_iter().filter_map(Result::unwrap).count(), 1, "round {round}");
    }
}
