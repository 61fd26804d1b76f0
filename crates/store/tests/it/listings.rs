use std::collections::{BTreeMap, BTreeSet};

use evergrant_model::inventory::{Content, Listing};
use evergrant_store::{Lease, Parting, Reason, Store};
use futures::future::join_all;

use crate::world::*;

on_both!(
    a_listing_begun_before_the_last_write_is_discarded,
    a_write_outdates_what_was_read_before_it,
    the_latest_read_wins_in_any_order_of_arrival,
    a_listing_knows_when_its_object_was_replaced,
    a_change_wakes_the_other_scopes_that_rest_on_it,
    only_old_listings_that_nothing_uses_are_pruned,
    replicas_store_many_of_the_same_listings_together,
);

async fn put(store: &Store, lease: &Lease, second: i64, content: Content) {
    store.put_listings(lease, at(second), &[(role("A"), content)].into()).await.unwrap();
}

async fn write(store: &Store, lease: &Lease, second: i64) {
    store.outdate(lease, &[role("A")].into(), at(second)).await.unwrap();
}

async fn stored(store: &Store) -> Option<Listing> {
    store.listings([&role("A")]).await.unwrap().remove(&role("A"))
}

async fn a_listing_begun_before_the_last_write_is_discarded(place: &Place) {
    let (store, other) = (place.open().await, place.open().await);
    let (writer, reader) = (hold(&store, "org:acme").await.lease, hold(&other, "pulse").await.lease);
    write(&store, &writer, 5).await;
    write(&store, &writer, 2).await;
    for second in [4, 5] {
        put(&other, &reader, second, Content::Absent).await;
        assert_eq!(stored(&store).await, None);
    }
    put(&other, &reader, 6, object(5, 0)).await;
    assert_eq!(stored(&store).await, Some(Listing::following(None, object(5, 0), at(6))));
}

async fn a_write_outdates_what_was_read_before_it(place: &Place) {
    let store = place.open().await;
    let lease = hold(&store, "org:acme").await.lease;
    put(&store, &lease, 1, object(0, 0)).await;
    let first = stored(&store).await.unwrap();
    write(&store, &lease, 3).await;
    put(&store, &lease, 2, object(0, 1)).await;
    assert_eq!(stored(&store).await, Some(Listing { outdated: true, ..first }));
    put(&store, &lease, 4, object(0, 2)).await;
    assert_eq!(stored(&store).await, Some(Listing::following(None, object(0, 2), at(4))));
}

async fn the_latest_read_wins_in_any_order_of_arrival(place: &Place) {
    let store = place.open().await;
    let lease = hold(&store, "pulse").await.lease;
    for second in [2, 3, 1] {
        put(&store, &lease, second, object(0, second.unsigned_abs())).await;
    }
    assert_eq!(stored(&store).await, Some(Listing::following(None, object(0, 3), at(3))));
}

async fn a_listing_knows_when_its_object_was_replaced(place: &Place) {
    let store = place.open().await;
    let lease = hold(&store, "pulse").await.lease;
    let (mut expected, mut times) = (None, Vec::new());
    let reads = [object(0, 0), object(0, 1), object(2, 1), object(2, 0), Content::Absent, object(5, 0)];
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
        let review = Review { uses: [(role(used), name == "org:birch")].into(), ..Review::default() };
        review.save(&store, &claim.lease).await.unwrap();
        claims.push(claim);
    }
    assert_eq!(store.uses(None).await.unwrap(), [(role("A"), true), (role("B"), false)].into());
    assert_eq!(store.users_of(&[role("B")].into()).await.unwrap(), ["org:cedar".parse().unwrap()].into());

    store.finish(&claims[1], &Parting::default()).await.unwrap();
    // New, the same again, changed, and changed but overtaken.
    for (second, holders, wakes) in [(1, 0, true), (2, 0, false), (4, 1, true), (3, 2, false)] {
        put(&store, &claims[0].lease, second, object(0, holders)).await;
        let woken = store.queued_for(Reason::Wake).await.unwrap();
        assert_eq!(woken, Vec::from_iter(wakes.then(|| job("org:birch"))), "second {second}");
        if let Some(turn) = store.claim(&job("org:birch"), at(9)).await.unwrap() {
            store.finish(&turn, &Parting::default()).await.unwrap();
        }
    }
}

async fn only_old_listings_that_nothing_uses_are_pruned(place: &Place) {
    let store = place.open().await;
    let lease = hold(&store, "org:acme").await.lease;
    let all = BTreeMap::from(["USED", "READ", "WRITTEN", "OLD"].map(|name| (role(name), Content::Absent)));
    store.put_listings(&lease, at(1), &all).await.unwrap();
    store.put_listings(&lease, at(9), &[(role("READ"), Content::Absent)].into()).await.unwrap();
    store.outdate(&lease, &[role("WRITTEN")].into(), at(9)).await.unwrap();
    Review::full("USED").save(&store, &lease).await.unwrap();
    store.prune_listings(&lease, at(5)).await.unwrap();
    let left = store.listings(all.keys()).await.unwrap();
    assert_eq!(Vec::from_iter(left.into_keys()), ["READ", "USED", "WRITTEN"].map(role));
}

async fn replicas_store_many_of_the_same_listings_together(place: &Place) {
    let replicas = place.replicas().await;
    let keys: BTreeSet<_> = (0..900).map(|n| role(&format!("R{n}"))).collect();
    join_all(replicas.iter().zip(1..).map(async |(store, n): (_, i64)| {
        let lease = hold(store, &format!("org:o{n}")).await.lease;
        store.outdate(&lease, &keys, at(n)).await.unwrap();
        let found = keys.iter().map(|key| (key.clone(), object(0, n.unsigned_abs()))).collect();
        store.put_listings(&lease, at(10 + n), &found).await.unwrap();
    }))
    .await;
    let latest = Listing::following(None, object(0, 3), at(13));
    let expected = keys.iter().map(|key| (key.clone(), latest.clone())).collect();
    assert_eq!(replicas[0].listings(&keys).await.unwrap(), expected);
}
