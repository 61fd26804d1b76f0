//! Trouble costs only the part concerned, and is never taken for drift.

use std::{collections::BTreeSet, time::Duration};

use evergrant_api::*;
use evergrant_core::*;

use crate::world::*;

const ORGS: [&str; 4] = ["ALPINE", "FJORD", "PRAIRIE", "TIDEWATER"];

/// A platform without group roles, in which each org has lost a grant that only its turn in a sweep can find.
async fn with_a_revoke_in_each_org() -> World {
    let world = World::new(Setup::sweeping()).await;
    world.account.fault(&format!("^CREATE ROLE {GROUP}"), "sql_error", u64::MAX).await;
    world.apply(sample(&[])).await;
    for org in ORGS {
        world
            .outside(ADMIN, &format!("REVOKE USAGE ON WAREHOUSE {org}__WH FROM ROLE {org}__F_APPS_VIEWER"))
            .await;
    }
    world
}

async fn mended(world: &World) -> Vec<&'static str> {
    let mut orgs = Vec::new();
    for org in ORGS {
        let grantees = world.column(&format!("SHOW GRANTS ON WAREHOUSE {org}__WH"), "grantee_name").await;
        orgs.extend(grantees.contains(&format!("{org}__F_APPS_VIEWER")).then_some(org));
    }
    orgs
}

async fn pass_half_a_sweep(world: &World) {
    while mended(world).await.len() < 2 {
        world.pass(MINUTE).await;
    }
    let sweep = world.status().await.sweep;
    assert!(0 < sweep.done && sweep.done < sweep.total, "{sweep:?}");
}

#[tokio::test]
async fn a_database_dropped_in_mid_sweep_costs_only_its_org() {
    let world = with_a_revoke_in_each_org().await;
    pass_half_a_sweep(&world).await;
    let done = mended(&world).await;
    let ahead = ORGS.into_iter().find(|org| !done.contains(org)).unwrap();
    world.outside(ADMIN, &format!("DROP DATABASE {ahead}__DB")).await;
    world.pass(HOUR).await;
    assert_eq!(mended(&world).await, ORGS);
    assert_eq!(world.the_one_red().await.name, format!("{ahead}__DB"));
    assert!(world.not_green().await.keys().all(|id| id.contains(ahead)));
}

#[tokio::test]
async fn a_statement_that_always_fails_or_hangs_costs_only_what_it_lists() {
    for (fault, cause) in [("sql_error", "unreadable"), ("hang", "timed_out"), ("http_503", "unreachable")] {
        let world = with_a_revoke_in_each_org().await;
        world.outside(ADMIN, "ALTER WAREHOUSE FJORD__WH SET WAREHOUSE_SIZE = LARGE").await;
        world.account.fault("SHOW GRANTS TO ROLE FJORD__F_APPS_VIEWER", fault, u64::MAX).await;
        world.observe().await;
        assert_eq!(mended(&world).await, ["ALPINE", "PRAIRIE", "TIDEWATER"], "{fault}");
        assert_eq!(
            world.column("SHOW WAREHOUSES LIKE 'FJORD%'", "size").await,
            ["X-Small".to_owned()].into(),
            "{fault}"
        );
        let status = world.status().await;
        assert_eq!(status.totals.failed, 0, "{fault}");
        assert!(
            matches!(&status.troubles[..], [it] if it.cause == cause && it.scopes == ["org:fjord"]),
            "{status:#?}"
        );

        world.account.clear_faults().await;
        world.pass(MINUTE * 5).await;
        assert_eq!(mended(&world).await, ORGS, "{fault}");
        world.assert_green().await;
    }
}

#[tokio::test]
async fn a_wide_listing_that_fails_is_asked_for_in_parts() {
    let world = World::green(Setup::default(), &[]).await;
    world.account.fault("IN (ACCOUNT|DATABASE FREIGHT$)", "sql_error", u64::MAX).await;
    world.rebuild_shipments().await;
    world.pulse().await;
    assert!(world.can_read(PROXY, SHIPMENTS).await);
}

#[tokio::test]
async fn a_rate_limit_on_every_fifth_request_costs_nothing() {
    let world = with_a_revoke_in_each_org().await;
    world.account.fault_every(".", "http_429", u64::MAX, 5).await;
    world.pass(HOUR + MINUTE).await;
    world.account.clear_faults().await;
    assert_eq!(mended(&world).await, ORGS);
    world.assert_green().await;
    assert!(world.resources().await.iter().all(|view| view.attempts.is_empty()));
}

#[tokio::test]
async fn a_sweep_resumes_after_a_restart_and_keeps_what_it_had_read() {
    let mut world = with_a_revoke_in_each_org().await;
    pass_half_a_sweep(&world).await;
    let (done, sweep, mark) = (mended(&world).await, world.status().await.sweep, world.mark().await);
    world.restart().await;
    assert_eq!(world.status().await.sweep, sweep);
    world
        .pass(
            world
                .clock
                .now()
                .duration_until(sweep.started_at.unwrap() + HOUR - Duration::from_secs(1))
                .unsigned_abs(),
        )
        .await;
    assert_eq!(mended(&world).await, ORGS);
    let again = |sql: &str| {
        sql.starts_with("SHOW GRANTS TO") && done.iter().any(|org| sql.contains(&format!("{org}__")))
    };
    assert_eq!(Vec::from_iter(world.sent(mark).await.into_iter().filter(|entry| again(&entry.sql))), []);
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn writes_without_an_answer_use_up_no_tries() {
    for fault in ["lost_reply", "http_503", "http_429", "hang"] {
        let world = World::new(Setup::default()).await;
        world.account.fault("^CREATE (USER|ROLE) FJORD__(F_APPS_)?RUNNER", fault, u64::MAX).await;
        world.apply(sample(&["fjord"])).await;
        world.pass(MINUTE * 3).await;
        assert_eq!(world.events(EventKind::Failed).await, [], "{fault}");
        // A lost reply is made up for by the read-back.
        assert_eq!(world.causes().await.is_empty(), fault == "lost_reply", "{fault}");
        world.account.clear_faults().await;
        world.pass(MINUTE * 16).await;
        world.assert_green().await;
        world.assert_runs("fjord/delays/default").await;
    }
}

async fn assert_calm(world: &World, mark: u64, cause: &str) {
    let status = world.status().await;
    assert_eq!(
        (world.writes(mark).await, status.totals.failed),
        (vec![], 0),
        "{:#?}",
        world.not_green().await
    );
    assert_eq!(world.causes().await, [cause]);
    assert_eq!(world.events(EventKind::Drift).await, []);
}

#[tokio::test]
async fn with_snowflake_down_nothing_turns_red_and_green_expires() {
    let world = World::green(Setup::sweeping(), &[]).await;
    let mark = world.mark().await;
    world.account.stop().await;
    world.observe().await;
    assert_eq!(world.causes().await, ["unreachable"]);
    assert_eq!(world.engine.progress(&admin(), &org("fjord")).await.unwrap().troubles.len(), 1);
    assert!(matches!(
        world.engine.plan(&admin(), &Edit::default()).await,
        Err(evergrant_engine::Error::Service(_))
    ));
    assert_eq!(world.not_green().await, [].into());

    world.clock.advance(HOUR * 3);
    world.pulse().await;
    let totals = world.status().await.totals;
    assert_eq!(totals.pending, totals.total());
    assert!(
        world
            .resources()
            .await
            .iter()
            .all(|view| view.waiting_for.as_deref() == Some("a check that is overdue"))
    );

    world.account.resume().await;
    assert_calm(&world, mark, "unreachable").await;
    world.pulse().await;
    assert_eq!(world.causes().await, Vec::<String>::new());
    world.pass(HOUR).await;
    world.assert_green().await;
}

#[tokio::test]
async fn a_listing_cut_at_ten_thousand_rows_proves_nothing() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    let tables = String::from_iter((0..100).map(|n| format!("CREATE TABLE BULK.S0.T{n} (A INT);")));
    let schemas = String::from_iter((1..101).map(|n| format!("CREATE SCHEMA BULK.S{n} CLONE BULK.S0;")));
    world.outside(ADMIN, &format!("CREATE DATABASE BULK; CREATE SCHEMA BULK.S0; {tables} {schemas}")).await;
    world.outside(ADMIN, &format!("GRANT SELECT ON ALL TABLES IN DATABASE BULK TO ROLE {PROXY}")).await;
    let mark = world.mark().await;
    world.observe().await;
    assert_calm(&world, mark, "cut_off").await;
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn an_engine_role_that_has_lost_its_rights_says_so_and_nothing_else() {
    let losses = [
        ("REVOKE MANAGE GRANTS ON ACCOUNT FROM ROLE EVERGRANT", "rights_lost"),
        ("REVOKE CREATE ROLE, CREATE USER, MANAGE GRANTS ON ACCOUNT FROM ROLE EVERGRANT", "rights_lost"),
        ("REVOKE ROLE EVERGRANT FROM USER EVERGRANT", "login_refused"),
        ("ALTER USER EVERGRANT SET DISABLED = TRUE", "login_refused"),
    ];
    let world = World::green(Setup::default(), &[]).await;
    for (loss, cause) in losses {
        let mark = world.mark().await;
        world.outside(ADMIN, loss).await;
        world.pass(MINUTE * 12).await;
        world.observe().await;
        assert_calm(&world, mark, cause).await;

        world
            .outside(
                ADMIN,
                &loss.replace("REVOKE", "GRANT").replace(" FROM ", " TO ").replace("TRUE", "FALSE"),
            )
            .await;
        world.pulse().await;
        world.assert_green().await;
        assert_eq!(
            (world.writes(mark).await, world.events(EventKind::Drift).await),
            (vec![], vec![]),
            "{loss}"
        );
    }
}

#[tokio::test]
async fn an_engine_role_that_was_recreated_empty_is_not_taken_for_an_empty_account() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    let mark = world.mark().await;
    world.outside(ADMIN, "CREATE OR REPLACE ROLE EVERGRANT; GRANT ROLE EVERGRANT TO USER EVERGRANT").await;
    world.observe().await;
    assert_calm(&world, mark, "rights_lost").await;
}

#[tokio::test]
async fn a_loss_of_rights_that_was_meant_can_be_accepted() {
    let world = World::green(Setup::least_privilege(), &["fjord"]).await;
    world.outside(ADMIN, "GRANT MANAGE GRANTS ON ACCOUNT TO ROLE EVERGRANT").await;
    world.pulse().await;
    world
        .outside(ADMIN, "REVOKE MANAGE GRANTS ON ACCOUNT FROM ROLE EVERGRANT; DROP WAREHOUSE FJORD__WH")
        .await;
    world.observe().await;
    assert_eq!(world.column("SHOW WAREHOUSES LIKE 'FJORD%'", "name").await, BTreeSet::new());
    world.accept(&world.the_one_finding(FindingKind::RightsLost).await).await;
    world.assert_green().await;
}
