//! A replica that is stopped in the middle of its work, and what the others make of that.

use std::sync::Arc;

use evergrant_api::*;
use evergrant_core::{Clock, *};
use evergrant_engine::{Engine, Parts};
use evergrant_harness::{ACCOUNT, Postgres, TestClock};
use evergrant_sqlapi::{Client, Options};
use futures::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use crate::world::*;

/// For a client that stays in its first back-off until it is thawed.
struct Freezer {
    clock: Arc<TestClock>,
    frozen: CancellationToken,
    thaw: CancellationToken,
}

impl Clock for Freezer {
    fn now(&self) -> jiff::Timestamp {
        self.clock.now()
    }

    fn sleep(&self, _: std::time::Duration) -> BoxFuture<'static, ()> {
        self.frozen.cancel();
        Box::pin(self.thaw.clone().cancelled_owned())
    }
}

/// A replica that freezes just before it resends the next statement that matches.
async fn freezing_at(world: &World, statement: &str) -> (Engine, Arc<Freezer>) {
    world.account.fault(statement, "http_429", 1).await;
    let freezer = Arc::new(Freezer {
        clock: world.clock.clone(),
        frozen: Default::default(),
        thaw: Default::default(),
    });
    let client = Client::new(Options::new(world.account.url(), ACCOUNT), freezer.clone()).unwrap();
    let parts = Parts { client, ..parts(&world.settings, &world.store, &world.clock, &world.account.url()) };
    (Engine::start(parts).await.unwrap(), freezer)
}

async fn with_drift(setup: Setup) -> World {
    let world = World::green(setup, &["prairie"]).await;
    world.rebuild_shipments().await;
    world.engine.sync(&admin(), &org("prairie")).await.unwrap();
    world
}

#[tokio::test]
async fn a_replica_that_has_lost_its_lease_sends_neither_its_grant_nor_its_call() {
    let world = with_drift(Setup { store_url: Some(Postgres::start().url()), ..Setup::default() }).await;
    for statement in ["GRANT SELECT", "CALL"] {
        let (mark, (stale, freezer)) =
            (world.mark().await, freezing_at(&world, &format!("^{statement}")).await);
        if statement == "CALL" {
            world.start("prairie/fuel_cost/default").await;
        }
        let take_over = async {
            freezer.frozen.cancelled().await;
            while !world.account.log(mark).await.iter().any(|entry| entry.sql.starts_with(statement)) {
                world.pass(MINUTE / 2).await;
            }
            freezer.thaw.cancel();
        };
        _ = tokio::join!(stale.work_off(), take_over);
        world.pass(MINUTE).await;
        let sent = world.account.log(mark).await;
        assert_eq!(sent.iter().filter(|entry| entry.sql.starts_with(statement)).count(), 1, "{statement}");
    }
    assert_eq!(world.runs().await[0].status, RunStatus::Succeeded);
    world.assert_green().await;
}

#[tokio::test]
async fn a_stop_lets_a_turn_finish_or_else_hands_it_on_at_once() {
    for (drain, finishes) in [(HOUR, true), (MINUTE / 6000, false)] {
        let world = with_drift(Setup::with(|settings| settings.drain = drain)).await;
        let ((engine, freezer), stop) =
            (freezing_at(&world, "^GRANT SELECT").await, CancellationToken::new());
        let signal = async {
            freezer.frozen.cancelled().await;
            stop.cancel();
            if finishes {
                freezer.thaw.cancel();
            }
        };
        tokio::join!(engine.work(stop.clone()), signal);
        assert_eq!(world.events(EventKind::Repaired).await.len(), usize::from(finishes));
        world.engine.work_off().await.unwrap();
        assert_eq!(world.events(EventKind::Repaired).await.len(), 1, "no lease has had to lapse");
    }
}

#[tokio::test]
async fn replicas_keep_to_one_budget() {
    let setup = Setup::with(|settings| (settings.sweep, settings.statements_per_day) = (HOUR, 400));
    let mut world =
        World::green(Setup { store_url: Some(Postgres::start().url()), ..setup }, &["fjord"]).await;
    let mut other = world.replica(&world.account.url()).await;
    let (before, mark) = (world.status().await.budget.statements_today, world.mark().await);
    // From 09:00 to just before midnight.
    for _ in 0..29 {
        world.pass(MINUTE * 30).await;
        std::mem::swap(&mut world.engine, &mut other);
    }
    // A replica first asks which account this is, outside the budget.
    let reads = world.sent(mark).await.into_iter().filter(|it| !it.sql.contains("CURRENT_ACCOUNT()"));
    let sent = before + reads.count() as u64;
    assert!((250..=400).contains(&sent), "{sent}");
    for engine in [&world.engine, &other] {
        assert_eq!(engine.status(&admin()).await.unwrap().budget.statements_today, sent);
    }
}

#[tokio::test]
async fn a_sweep_that_is_stuck_in_a_read_makes_way_for_the_scopes_own_work() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    let (engine, freezer) = freezing_at(&world, "^DESC USER FJORD__RUNNER").await;
    engine.observe(&admin()).await.unwrap();
    let ask = async {
        freezer.frozen.cancelled().await;
        // Any earlier, the sweep's start would see it and wake the scope, whose turn would then be no sweep.
        world.outside(ADMIN, "REVOKE USAGE ON WAREHOUSE FJORD__WH FROM ROLE FJORD__F_APPS_VIEWER").await;
        engine.sync(&admin(), &org("fjord")).await.unwrap();
    };
    // It is never thawed. The limit only turns a hang into a failure.
    let (worked, ()) = tokio::join!(tokio::time::timeout(MINUTE * 2, engine.work_off()), ask);
    worked.unwrap().unwrap();
    assert_eq!(world.events(EventKind::Repaired).await.len(), 1);
}
