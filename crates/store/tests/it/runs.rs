use evergrant_api::{
    RunStatus,
    RunStatus::{Failed, Queued, Running, Succeeded},
};
use evergrant_core::Need;
use evergrant_store::{Lane, Limits, Reason, RunRecord, Slot, Slots, Stage, Store};

use crate::world::*;

on_both!(
    a_run_under_way_goes_before_the_oldest_that_waits,
    history_comes_newest_first_and_can_be_narrowed,
    an_install_with_open_runs_counts_once,
    a_variants_latest_success_outlasts_later_failures,
    racing_replicas_keep_to_the_limits_and_join_one_run,
    slots_pauses_and_cancels_are_kept,
);

async fn add(store: &Store, id: &str, org: &str, status: RunStatus, queued: i64) {
    store.add_run(run(id, org, status, queued), |_| false).await.unwrap();
}

async fn a_run_under_way_goes_before_the_oldest_that_waits(place: &Place) {
    let store = place.open().await;
    for (id, org, queued) in [("second", "acme", 2), ("first", "acme", 1), ("other", "birch", 0)] {
        add(&store, id, org, Queued, queued).await;
    }
    let due = store.due(&line(), Lane::Run, at(2), 9).await.unwrap();
    assert_eq!(due, ["run:birch/app/default", "run:acme/app/default"].map(job));
    let lease = store.claim(&due[1], at(2)).await.unwrap().unwrap().lease;
    let next = async || {
        store.open_runs(Some(&"acme/app/default".parse().unwrap())).await.unwrap().into_iter().next()
    };
    assert_eq!(next().await, Some(run("first", "acme", Queued, 1)));

    let running = RunRecord {
        stage: Stage::Sent { request_id: uuid::Uuid::new_v4(), at: at(2), ends_by: at(9) },
        ..run("second", "acme", Running, 2)
    };
    store.update_run(&lease, &running, &[]).await.unwrap();
    assert_eq!(store.run("second").await.unwrap().as_ref(), Some(&running));
    assert_eq!(next().await, Some(running));
    for (id, queued) in [("first", 1), ("second", 2)] {
        store.update_run(&lease, &run(id, "acme", Failed, queued), &[]).await.unwrap();
    }
    assert_eq!(next().await, None);
}

async fn an_install_with_open_runs_counts_once(place: &Place) {
    let store = place.open().await;
    for (id, org, status, count) in [
        ("a", "acme", Failed, 0),
        ("b", "acme", Running, 1),
        ("c", "acme", Queued, 1),
        ("d", "birch", Queued, 2),
    ] {
        add(&store, id, org, status, 1).await;
        assert_eq!(store.count_installs_with_open_runs().await.unwrap(), count, "{id}");
    }
}

async fn history_comes_newest_first_and_can_be_narrowed(place: &Place) {
    let store = place.open().await;
    for (id, org, status, queued) in
        [("b", "birch", Failed, 2), ("a", "acme", Failed, 1), ("c", "acme", Queued, 3)]
    {
        add(&store, id, org, status, queued).await;
    }
    let ids = async |org: Option<&str>, app: Option<&str>, status, limit| -> String {
        let runs = store
            .runs(&evergrant_store::RunSelection {
                org: org.map(key),
                app: app.map(key),
                status,
                limit,
                ..Default::default()
            })
            .await
            .unwrap();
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
    assert_eq!(acme.successes, [(install("acme"), [(key("default"), at(4))].into())].into());
    assert_eq!(acme.active, [].into());
    let birch = store.run_facts(Some(&key("birch"))).await.unwrap();
    assert_eq!((birch.successes, birch.active), ([].into(), [install("birch")].into()));
    assert_eq!(store.queued_for(Reason::Wake).await.unwrap(), [job("org:acme")]);
}

async fn racing_replicas_keep_to_the_limits_and_join_one_run(place: &Place) {
    let limits = Limits { per_org: 1, in_all: 2 };
    let start = async |org: &'static str, id: &str| {
        let store = place.open().await;
        let joined = store.add_run(run(id, org, Queued, 0), |_| true).await.unwrap();
        let Some(claim) = store.claim(&job(&format!("run:{org}/app/default")), at(0)).await.unwrap() else {
            return;
        };
        let running = run(&joined.run.id, org, Running, 0);
        store
            .admit(&claim.lease, limits, (&running, &[]), &RunRecord { stage: Stage::WantsRoom, ..joined })
            .await
            .unwrap();
    };
    tokio::join!(start("a", "1"), start("a", "2"), start("b", "3"), start("c", "4"), start("d", "5"));
    let store = place.open().await;
    let open = store.open_runs(None).await.unwrap();
    assert_eq!(
        Vec::from_iter(open.iter().map(|record| record.run.status)),
        [Running, Running, Queued, Queued]
    );
    assert_eq!(store.next_in_line(limits).await.unwrap(), None);
    let next = store.next_in_line(Limits { in_all: 3, ..limits }).await.unwrap().unwrap();
    assert!(open[2..].iter().any(|record| record.target().unwrap() == next));
}

async fn slots_pauses_and_cancels_are_kept(place: &Place) {
    let store = place.open().await;
    let lease = hold(&store, "schedule").await.lease;
    let slot = |org, next_at| {
        (format!("{org}/app/default").parse().unwrap(), Slot { rule: "daily UTC".into(), next_at })
    };
    let (first, second) =
        (Slots::from([slot("a", Some(at(1))), slot("b", None)]), Slots::from([slot("a", Some(at(2)))]));
    store.advance_slots(&lease, &Slots::new(), &first, &[], &[]).await.unwrap();
    assert_eq!(store.slots().await.unwrap(), first);
    store
        .advance_slots(
            &lease,
            &first,
            &second,
            &[run("open", "a", Queued, 1), run("old", "a", Failed, 1)],
            &[],
        )
        .await
        .unwrap();
    assert_eq!(store.slots().await.unwrap(), second);

    store.ask_to_cancel("open", "ops", request("run:a/app/default", Reason::Person, 1)).await.unwrap();
    store.prune_runs(&lease, at(5)).await.unwrap();
    assert_eq!(store.run("open").await.unwrap().unwrap().cancelled_by.as_deref(), Some("ops"));
    assert_eq!(store.run("old").await.unwrap(), None);

    let pauses = ["", "a/app"].map(|target| evergrant_api::Pause {
        target: target.into(),
        at: at(1),
        by: "ops".into(),
        note: None,
    });
    for pause in pauses.iter().rev().chain(&pauses) {
        store.pause(pause).await.unwrap();
    }
    assert_eq!(store.pauses().await.unwrap(), pauses);
    store.lift(&pauses[..1]).await.unwrap();
    assert_eq!(store.pauses().await.unwrap(), pauses[1..]);
}
