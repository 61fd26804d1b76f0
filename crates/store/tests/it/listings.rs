use std::collections::{BTreeMap, BTreeSet};

use evergrant_core::ProviderId;
use evergrant_reconcile::{Listing, Reliance};
use evergrant_snowflake::{Answer, Query};
use evergrant_store::{JobOutcome, Lease, ReadTicket, Reason, Store};
use futures::future::join_all;

use crate::world::*;

on_both!(
    a_read_counts_only_if_it_began_after_the_last_write_whatever_the_clocks_say,
    of_reads_that_overlap_the_latest_wins_in_any_order_of_arrival,
    providers_keep_their_listings_apart,
    a_listing_knows_when_its_object_was_replaced,
    a_change_wakes_the_other_scopes_that_rest_on_it,
    a_source_goes_before_the_orgs_for_a_replaced_role_and_not_for_a_new_count,
    only_old_listings_that_nothing_uses_are_pruned,
    replicas_store_many_of_the_same_listings_together,
);

async fn put(store: &Store, lease: &Lease, second: i64, content: Answer) {
    put_now(store, lease, at(second), &[(role("A"), content)].into()).await.unwrap();
}

async fn write(store: &Store, lease: &Lease, second: i64) {
    store.invalidate(lease, &provider(), &[role("A")].into(), at(second)).await.unwrap();
}

async fn stored(store: &Store) -> Option<Listing<Query>> {
    store.listings(&provider(), [&role("A")]).await.unwrap().remove(&role("A"))
}

async fn begin(store: &Store) -> ReadTicket {
    store.begin_read(&provider(), &[role("A")].into()).await.unwrap()
}

async fn finish(store: &Store, lease: &Lease, ticket: &ReadTicket, second: i64, holders: u64) {
    store.put_listings(lease, ticket, at(second), &[(role("A"), object(0, holders))].into()).await.unwrap();
}

async fn a_read_counts_only_if_it_began_after_the_last_write_whatever_the_clocks_say(place: &Place) {
    let (store, other) = (place.open().await, place.open().await);
    let (writer, reader) = (hold(&store, "org:acme").await.lease, hold(&other, "pulse").await.lease);
    for (skew, holders) in [(60, 1), (0, 2), (-60, 3)] {
        let (earlier, before) = (stored(&store).await, begin(&other).await);
        write(&store, &writer, 100).await;
        finish(&other, &reader, &before, 99 + skew, 9).await;
        assert_eq!(stored(&store).await, earlier.map(|it| Listing { is_invalidated: true, ..it }), "{skew}");

        finish(&other, &reader, &begin(&other).await, 101 + skew, holders).await;
        assert_eq!(stored(&store).await, Some(Listing::following(None, object(0, holders), at(101 + skew))));
    }
}

async fn of_reads_that_overlap_the_latest_wins_in_any_order_of_arrival(place: &Place) {
    let store = place.open().await;
    let (lease, ticket) = (hold(&store, "pulse").await.lease, begin(&store).await);
    for second in [2, 3, 1] {
        finish(&store, &lease, &ticket, second, second.unsigned_abs()).await;
    }
    assert_eq!(stored(&store).await, Some(Listing::following(None, object(0, 3), at(3))));
}

async fn providers_keep_their_listings_apart(place: &Place) {
    let (store, other) = (place.open().await, ProviderId("eu".into()));
    let lease = hold(&store, "pulse").await.lease;
    put(&store, &lease, 1, object(0, 0)).await;
    store.invalidate(&lease, &other, &[role("A")].into(), at(2)).await.unwrap();
    assert_eq!(store.listings(&other, [&role("A")]).await.unwrap(), [].into());
    assert!(!stored(&store).await.unwrap().is_invalidated);
}

async fn a_listing_knows_when_its_object_was_replaced(place: &Place) {
    let store = place.open().await;
    let lease = hold(&store, "pulse").await.lease;
    let (mut expected, mut times) = (None, Vec::new());
    let reads = [object(0, 0), object(0, 1), object(2, 1), object(2, 0), Answer::Absent, object(5, 0)];
    for (second, content) in (1..).zip(reads) {
        put(&store, &lease, second, content.clone()).await;
        expected = Some(Listing::following(expected.as_ref(), content, at(second)));
        assert_eq!(stored(&store).await, expected);
        times.extend(expected.as_ref().unwrap().replaced_at);
    }
    assert_eq!(times, [3, 3, 5, 6].map(at));
}

async fn a_change_wakes_the_other_scopes_that_rest_on_it(place: &Place) {
    let store = place.open().await;
    let mut claims = Vec::new();
    for (name, used) in [("org:acme", "A"), ("org:birch", "A"), ("org:cedar", "B")] {
        let claim = hold(&store, name).await;
        let planned = Planned {
            uses: [(role(used), if name == "org:birch" { Reliance::Watched } else { Reliance::Used })].into(),
            ..Planned::default()
        };
        planned.save(&store, &claim.lease).await.unwrap();
        claims.push(claim);
    }
    assert_eq!(
        store.uses::<Query>(&provider(), None).await.unwrap(),
        [(role("A"), Reliance::Watched), (role("B"), Reliance::Used)].into()
    );
    for (beginnings, wanted) in [(&[r#"{"object":{"table":"#][..], &["A"][..]), (&Query::PULSED, &["A", "B"])]
    {
        let found = store.uses_watched_or_beginning::<Query>(&provider(), beginnings).await.unwrap();
        assert_eq!(Vec::from_iter(found.into_keys()), Vec::from_iter(wanted.iter().map(|it| role(it))));
    }
    assert_eq!(
        store.users_of(&provider(), &[role("B")].into()).await.unwrap(),
        ["org:cedar".parse().unwrap()].into()
    );

    store.finish(&claims[1], &JobOutcome::default()).await.unwrap();
    let early = begin(&store).await;
    // New, the same again, changed, and changed but overtaken.
    for (second, holders, wakes) in [(1, 0, true), (2, 0, false), (4, 1, true), (3, 2, false)] {
        let ticket = begin(&store).await;
        finish(&store, &claims[0].lease, if second == 3 { &early } else { &ticket }, second, holders).await;
        let woken = store.queued_for(Reason::Wake).await.unwrap();
        assert_eq!(woken, Vec::from_iter(wakes.then(|| job("org:birch"))), "second {second}");
        if let Some(turn) = store.claim(&job("org:birch"), at(9)).await.unwrap() {
            store.finish(&turn, &JobOutcome::default()).await.unwrap();
        }
    }
}

async fn a_source_goes_before_the_orgs_for_a_replaced_role_and_not_for_a_new_count(place: &Place) {
    let store = place.open().await;
    let (pulse, source) = (hold(&store, "pulse").await.lease, hold(&store, "source:D.S.T").await);
    put_now(&store, &pulse, at(1), &[(role("A"), object(0, 1))].into()).await.unwrap();
    let planned = Planned { uses: [(role("A"), Reliance::Used)].into(), ..Planned::default() };
    planned.save(&store, &source.lease).await.unwrap();
    store.finish(&source, &Default::default()).await.unwrap();
    store.enqueue(&[request("org:acme", Reason::Edit, 1)]).await.unwrap();
    for (second, answer, first) in [(2, object(0, 2), "org:acme"), (3, object(1, 2), "source:D.S.T")] {
        put_now(&store, &pulse, at(second), &[(role("A"), answer)].into()).await.unwrap();
        let backlog = store.backlog(at(9)).await.unwrap();
        assert_eq!((backlog.len(), &backlog[0].0), (2, &job(first)));
    }
}

async fn only_old_listings_that_nothing_uses_are_pruned(place: &Place) {
    let store = place.open().await;
    let lease = hold(&store, "org:acme").await.lease;
    let all = BTreeMap::from(["USED", "READ", "WRITTEN", "OLD"].map(|name| (role(name), Answer::Absent)));
    put_now(&store, &lease, at(1), &all).await.unwrap();
    put_now(&store, &lease, at(9), &[(role("READ"), Answer::Absent)].into()).await.unwrap();
    store.invalidate(&lease, &provider(), &[role("WRITTEN")].into(), at(9)).await.unwrap();
    Planned::full("USED").save(&store, &lease).await.unwrap();
    store.prune_listings(&lease, at(5)).await.unwrap();
    let left = store.listings(&provider(), all.keys()).await.unwrap();
    assert_eq!(Vec::from_iter(left.into_keys()), ["READ", "USED", "WRITTEN"].map(role));
}

async fn replicas_store_many_of_the_same_listings_together(place: &Place) {
    let replicas = place.replicas().await;
    let keys: BTreeSet<_> = (0..900).map(|n| role(&format!("R{n}"))).collect();
    let leases = join_all(replicas.iter().zip(1..).map(async |(store, n): (_, i64)| {
        let lease = hold(store, &format!("org:o{n}")).await.lease;
        store.invalidate(&lease, &provider(), &keys, at(n)).await.unwrap();
        lease
    }))
    .await;
    let ticket = replicas[0].begin_read(&provider(), &keys).await.unwrap();
    join_all(replicas.iter().zip(&leases).zip(1..).map(async |((store, lease), n): (_, i64)| {
        let found = keys.iter().map(|key| (key.clone(), object(0, n.unsigned_abs()))).collect();
        store.put_listings(lease, &ticket, at(10 + n), &found).await.unwrap();
    }))
    .await;
    let latest = Listing::following(None, object(0, 3), at(13));
    let expected = keys.iter().map(|key| (key.clone(), latest.clone())).collect();
    assert_eq!(replicas[0].listings(&provider(), &keys).await.unwrap(), expected);
}
