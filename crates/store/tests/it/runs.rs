use evergrant_model::{
    resource::Need,
    review::Success,
    view::RunStatus::{self, Failed, Queued, Running, Succeeded},
};
use evergrant_store::{Lane, Reason, RunRecord, Store};

use crate::world::*;

on_both!(
    a_run_under_way_goes_before_the_oldest_that_waits,
    history_comes_newest_first_and_can_be_narrowed,
    a_variants_latest_success_outlasts_later_failures,
);

async fn add(store: &Store, id: &str, org: &str, status: RunStatus, queued: i64) {
    let start = request(&format!("run:{org}/app/default"), Reason::Person, queued);
    store.add_run(&run(id, org, status, queued), start).await.unwrap();
}

async fn a_run_under_way_goes_before_the_oldest_that_waits(place: &Place) {
    let store = place.open().await;
    for (id, org, queued) in [("second", "acme", 2), ("first", "acme", 1), ("other", "birch", 0)] {
        add(&store, id, org, Queued, queued).await;
    }
    let due = store.due(Lane::Run, at(2), 9).await.unwrap();
    assert_eq!(due, ["run:birch/app/default", "run:acme/app/default"].map(job));
    let lease = store.claim(&due[1], at(2)).await.unwrap().unwrap().lease;
    let next = async || store.next_run(&key("acme"), &key("app"), &key("default")).await.unwrap();
    assert_eq!(next().await, Some(run("first", "acme", Queued, 1)));

    let running = RunRecord { request_id: Some(uuid::Uuid::new_v4()), ..run("second", "acme", Running, 2) };
    store.update_run(&lease, &running, &[]).await.unwrap();
    assert_eq!(store.run("second").await.unwrap().as_ref(), Some(&running));
    assert_eq!(next().await, Some(running));
    for (id, queued) in [("first", 1), ("second", 2)] {
        store.update_run(&lease, &run(id, "acme", Failed, queued), &[]).await.unwrap();
    }
    assert_eq!(next().await, None);
}

async fn history_comes_newest_first_and_can_be_narrowed(place: &Place) {
    let store = place.open().await;
    for (id, org, status, queued) in
        [("b", "birch", Failed, 2), ("a", "acme", Failed, 1), ("c", "acme", Queued, 3)]
    {
        add(&store, id, org, status, queued).await;
    }
    let ids = async |org: Option<&str>, app: Option<&str>, status, limit| -> String {
        let runs = store.runs(org.map(key).as_ref(), app.map(key).as_ref(), status, limit).await.unwrap();
        runs.into_iter().map(|run| run.id).collect()
    };
    assert_eq!(ids(None, None, None, None).await, "cba");
    assert_eq!(ids(Some("acme"), Some("app"), None, None).await, "ca");
    assert_eq!(ids(None, Some("other"), None, None).await, "");
    assert_eq!(ids(None, None, Some(Failed), Some(1)).await, "b");
    assert_eq!(store.run("d").await.unwrap(), None);
}

async fn a_variants_latest_success_outlasts_later_failures(place: &Place) {
    let store = place.open().await;
    let lease = hold(&store, "run:acme/app/default").await.lease;
    for (id, status, queued) in [("a", Succeeded, 1), ("b", Succeeded, 3), ("c", Failed, 5)] {
        add(&store, id, "acme", Queued, queued).await;
        let wake = [request("org:acme", Reason::Wake, queued)];
        store.update_run(&lease, &run(id, "acme", status, queued), &wake).await.unwrap();
    }
    add(&store, "d", "birch", Queued, 7).await;
    let install = |org| Need { org: key(org), app: key("app"), version: 1 };
    let acme = store.run_facts(Some(&key("acme"))).await.unwrap();
    assert_eq!(acme.successes, [Success { install: install("acme"), variant: key("default"), at: at(4) }]);
    assert_eq!(acme.active, []);
    let birch = store.run_facts(Some(&key("birch"))).await.unwrap();
    assert_eq!((birch.successes, birch.active), (vec![], vec![install("birch")]));
    assert_eq!(store.queued_for(Reason::Wake).await.unwrap(), [job("org:acme")]);
}
