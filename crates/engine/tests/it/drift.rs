//! Each kind of drift is found by the reader that should find it, and mended.

use evergrant_core::*;

use crate::world::*;

async fn assert_blamed(world: &World, resource: &str, role: &str, sql: &str) {
    let drifts = world.events(EventKind::Drift).await;
    let drift =
        drifts.iter().find(|event| event.resource == resource).unwrap_or_else(|| panic!("{drifts:#?}"));
    let by = drift.changed_by.as_ref().unwrap_or_else(|| panic!("{drift:#?}"));
    assert_eq!(
        (by.user.as_str(), by.role.as_str(), by.sql.as_str(), drift.before.as_str()),
        ("ADMIN", role, sql, "in place")
    );
    assert!(
        world
            .events(EventKind::Repaired)
            .await
            .iter()
            .any(|event| event.resource == resource && event.at >= drift.at)
    );
}

#[tokio::test]
async fn the_next_pulse_mends_a_recreated_proxy_that_three_orgs_hold() {
    let world = World::green(Setup::default(), &[]).await;
    let holders = world.holders(PROXY).await;
    assert_eq!(holders.len(), 3);
    let (mark, sql) = (world.mark().await, format!("CREATE OR REPLACE ROLE {PROXY}"));
    world.outside(ADMIN, &sql).await;
    world.pulse().await;

    assert_eq!(world.holders(PROXY).await, holders);
    assert!(world.can_read("FJORD__F_APPS_RUNNER", SHIPMENTS).await);
    let sent = world.sent(mark).await;
    let has_read =
        |org| sent.iter().any(|entry| entry.sql.starts_with(&format!("SHOW GRANTS TO ROLE {org}")));
    assert_eq!(["FJORD", "TIDEWATER"].map(has_read), [true, false], "only the suspects are read");
    assert_eq!(world.writes(mark).await.len(), 6);
    world.assert_green().await;
    assert_blamed(&world, SELECT_SHIPMENTS, ADMIN, &sql).await;
    assert_blamed(
        &world,
        &format!("snowflake:grant:USAGE:role:{PROXY}:role:FJORD__F_APPS_RUNNER"),
        ADMIN,
        &sql,
    )
    .await;
}

#[tokio::test]
async fn the_next_pulse_mends_a_rebuilt_table() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    world.rebuild_shipments().await;
    assert!(!world.can_read(PROXY, SHIPMENTS).await);
    world.pulse().await;
    assert!(world.can_read(PROXY, SHIPMENTS).await);
    world.assert_green().await;
    assert_blamed(
        &world,
        SELECT_SHIPMENTS,
        OWNER,
        &format!("CREATE OR REPLACE TABLE {SHIPMENTS} AS SELECT * FROM {SHIPMENTS}"),
    )
    .await;
}

#[tokio::test]
async fn the_sweep_mends_a_plain_revoke_within_one_period() {
    let world = World::green(Setup::sweeping(), &["fjord"]).await;
    let sql = format!("REVOKE SELECT ON TABLE {SHIPMENTS} FROM ROLE {PROXY}");
    for _ in 0..2 {
        world.outside(OWNER, &sql).await;
        world.pass(HOUR + MINUTE).await;
        assert!(world.can_read(PROXY, SHIPMENTS).await);
    }
    world.assert_green().await;
    assert_blamed(&world, SELECT_SHIPMENTS, OWNER, &sql).await;
}

/// Stages each script in turn, and expects all to be as it was before.
async fn assert_each_is_mended(world: &World, scripts: &[&str], by_pulse: bool) {
    for script in scripts {
        let drifts = world.events(EventKind::Drift).await.len();
        world.outside(ADMIN, script).await;
        if by_pulse {
            world.pulse().await
        } else {
            world.observe().await
        }
        assert_eq!(world.not_green().await, [].into(), "{script}");
        assert_eq!(world.plan().await.steps, [], "{script}");
        let events = world.events(EventKind::Drift).await;
        assert!(events.len() > drifts, "{script}");
        assert!(events.iter().all(|event| event.changed_by.is_some()), "{script}: {events:#?}");
        assert!(
            world.can_read("FJORD__F_APPS_VIEWER", "FJORD__DB.DELAYS__DEFAULT.LATE_BY_LANE").await,
            "{script}"
        );
        world.assert_runs("fjord/delays/default").await;
    }
}

#[tokio::test]
async fn the_pulse_mends_all_that_roles_and_source_tables_show() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    world.assert_runs("fjord/delays/default").await;
    let scripts = [
        "DROP ROLE FREIGHT__TRACKING__LANES__ROLE",
        "REVOKE ROLE FREIGHT__TRACKING__SHIPMENTS__ROLE FROM ROLE FJORD__F_APPS_RUNNER",
        "REVOKE ROLE FJORD__F_APPS_RUNNER FROM USER FJORD__RUNNER",
        "DROP ROLE FJORD__F_APPS_RUNNER",
        "CREATE OR REPLACE ROLE FJORD__F_APPS_RUNNER",
        "CREATE OR REPLACE ROLE FJORD__DELAYS_APP__2__READER",
        "DROP ROLE FJORD__F_APPS_VIEWER",
        "DROP USER FJORD__RUNNER",
        "GRANT OWNERSHIP ON TABLE FREIGHT.TRACKING.SHIPMENTS TO ROLE SYSADMIN REVOKE CURRENT GRANTS",
        "CREATE TABLE FREIGHT.TRACKING.STAGED CLONE FREIGHT.TRACKING.LANES; ALTER TABLE FREIGHT.TRACKING.STAGED SWAP WITH FREIGHT.TRACKING.LANES",
    ];
    assert_each_is_mended(&world, &scripts, true).await;
    for (schema, owner) in
        [("DELAYS__DEFAULT", "EVERGRANT"), ("DELAYS__DEFAULT__WORK", "FJORD__F_APPS_RUNNER")]
    {
        let owners = world.column(&format!("SHOW TABLES IN SCHEMA FJORD__DB.{schema}"), "owner").await;
        assert_eq!(Vec::from_iter(owners), [owner]);
    }
}

#[tokio::test]
async fn a_full_read_mends_the_rest() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    world.assert_runs("fjord/delays/default").await;
    let scripts = [
        "ALTER WAREHOUSE FJORD__WH SET WAREHOUSE_SIZE = LARGE",
        "ALTER WAREHOUSE FJORD__WH SET AUTO_SUSPEND = NULL AUTO_RESUME = FALSE",
        "DROP WAREHOUSE FJORD__WH",
        "CREATE OR REPLACE WAREHOUSE FJORD__WH WAREHOUSE_SIZE = MEDIUM",
        "CREATE OR REPLACE PROCEDURE FJORD__DB.DELAYS.DELAYS_2(A VARCHAR, B VARCHAR, C VARCHAR, D INT) RETURNS VARCHAR LANGUAGE SQL \
         AS $$BEGIN RETURN 'other'; END$$",
        "DROP PROCEDURE FJORD__DB.DELAYS.DELAYS_2(VARCHAR, VARCHAR, VARCHAR, NUMBER)",
        "DROP SCHEMA FJORD__DB.DELAYS",
        "ALTER SCHEMA FJORD__DB.DELAYS__DEFAULT DISABLE MANAGED ACCESS",
        "ALTER USER FJORD__RUNNER SET DEFAULT_SECONDARY_ROLES = ('ALL')",
        "REVOKE SELECT ON TABLE FJORD__DB.DELAYS__DEFAULT.LATE_BY_LANE FROM ROLE FJORD__DELAYS_APP__2__READER",
        "GRANT OWNERSHIP ON TABLE FJORD__DB.DELAYS__DEFAULT.LATE_BY_LANE TO ROLE EVERGRANT REVOKE CURRENT GRANTS",
    ];
    assert_each_is_mended(&world, &scripts, false).await;
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn any_one_revoked_grant_is_put_back_with_one_write() {
    for setup in [Setup::default(), Setup::least_privilege()] {
        let world = World::green(setup, &["fjord"]).await;
        let (before, provisioning) = (world.snapshot().await, world.writes(0).await);
        let grants =
            provisioning.iter().filter(|sql| sql.starts_with("GRANT") && !sql.contains(" ON ALL TABLES "));
        assert!(grants.clone().count() > 20);
        for grant in grants {
            let mark = world.mark().await;
            world.outside(ADMIN, &grant.replacen("GRANT", "REVOKE", 1).replace(" TO ", " FROM ")).await;
            // A group role is in no scope, so the pulse keeps it.
            match grant.ends_with(GROUP) {
                true => world.pulse().await,
                false => world.observe().await,
            }
            assert_eq!(world.writes(mark).await, std::slice::from_ref(grant));
        }
        assert_eq!(world.snapshot().await, before);
        world.assert_green().await;
    }
}

#[tokio::test]
async fn two_spellings_of_one_value_come_clean() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    for (ours, theirs) in [
        ("x-small", "XSMALL"),
        ("2X-Large", "X2LARGE"),
        ("xxxlarge", "'3X-LARGE'"),
        ("X6LARGE", "'6x-large'"),
    ] {
        let mut catalog = sample(&["fjord"]);
        catalog.orgs.get_mut(&key("fjord")).unwrap().warehouse.size = ours.parse().unwrap();
        world.apply(catalog).await;
        world.outside(ADMIN, &format!("ALTER WAREHOUSE FJORD__WH SET WAREHOUSE_SIZE = {theirs}")).await;
        world.assert_green().await;
    }

    let created = world
        .writes(0)
        .await
        .into_iter()
        .find(|sql| sql.contains("PROCEDURE") && sql.starts_with("CREATE"))
        .unwrap();
    let (head, body) = created.split_once(" RETURNS ").unwrap();
    let respelled =
        head.replacen(" VARCHAR", " TEXT", 1).replace(" VARCHAR", " STRING").replace(" NUMBER", " INT");
    assert_ne!(respelled, head);
    world.account.sql("EVERGRANT", &format!("{respelled} RETURNS {body}")).await;
    let mark = world.mark().await;
    world.observe().await;
    world.assert_green().await;
    assert_eq!(world.writes(mark).await, Vec::<String>::new());
}

#[tokio::test]
async fn a_grant_that_keeps_being_revoked_flaps_and_backs_off() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    let revoke = format!("REVOKE ROLE {PROXY} FROM ROLE FJORD__F_APPS_RUNNER");
    let mut waits = Vec::new();
    for _ in 0..4 {
        world.outside(ADMIN, &revoke).await;
        let mut pulses = 0;
        while world.holders(PROXY).await.is_empty() {
            world.pulse().await;
            pulses += 1;
            assert!(pulses < 20, "{:#?}", world.not_green().await);
        }
        waits.push(pulses);
    }
    assert!(matches!(waits[..], [1, 1, 5..=7, 10..=12]), "{waits:?}");
    assert_eq!(world.the_one_finding(FindingKind::Flapping).await.orgs, ["fjord"]);

    world.clock.advance(HOUR * 25);
    world.observe().await;
    assert_eq!(world.findings().await, []);
}

#[tokio::test]
async fn an_object_whose_loss_the_pulse_sees_only_by_its_grants_is_back_with_them_within_two_pulses() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    world.assert_runs("fjord/delays/default").await;
    for script in [
        "DROP WAREHOUSE FJORD__WH",
        "CREATE OR REPLACE WAREHOUSE FJORD__WH WAREHOUSE_SIZE = MEDIUM",
        "DROP PROCEDURE FJORD__DB.DELAYS.DELAYS_2(VARCHAR, VARCHAR, VARCHAR, NUMBER)",
        "DROP SCHEMA FJORD__DB.DELAYS",
        "DROP SCHEMA FJORD__DB.DELAYS__DEFAULT__WORK",
    ] {
        // So long that the losses do not add up to a grant that flaps.
        world.clock.advance(HOUR * 25);
        world.observe().await;
        let mark = world.mark().await;
        world.outside(ADMIN, script).await;
        world.pass(MINUTE * 2).await;
        assert_eq!(world.not_green().await, [].into(), "{script}");
        assert!(world.writes(mark).await.iter().any(|sql| sql.starts_with("GRANT")), "{script}");
        let query = "SELECT * FROM FJORD__DB.DELAYS__DEFAULT.LATE_BY_LANE";
        let read = world.account.try_sql_on("FJORD__F_APPS_VIEWER", "FJORD__WH", query).await;
        assert_eq!(read.err(), None, "{script}");
        world.assert_runs("fjord/delays/default").await;
    }
}

#[tokio::test]
async fn a_red_grant_on_a_warehouse_is_tried_again_once_that_is_another_warehouse() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    let grant = "USAGE ON WAREHOUSE FJORD__WH";
    world.account.fault(&format!("^GRANT {grant} TO ROLE FJORD__F_APPS_VIEWER"), "sql_error", 3).await;
    world.outside(ADMIN, &format!("REVOKE {grant} FROM ROLE FJORD__F_APPS_VIEWER")).await;
    world.pass(MINUTE * 5).await;
    assert_eq!(Vec::from_iter(world.not_green().await.into_values().map(|it| it.0)), [State::Failed]);

    world.outside(ADMIN, "DROP WAREHOUSE FJORD__WH").await;
    world.observe().await;
    world.assert_green().await;
}
