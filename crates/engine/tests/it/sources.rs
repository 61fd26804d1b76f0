//! Sources: other people's tables, in all their kinds, and the rights that the engine has on them.

use std::time::Duration;

use evergrant_api::*;
use evergrant_core::*;

use crate::world::*;

async fn run_fixes(world: &World, contact: &str) -> String {
    let mut fixes = world.engine.fixes(&admin(), &Filter::default()).await.unwrap();
    assert_eq!(Vec::from_iter(fixes.iter().map(|fix| fix.contact.as_deref())), [Some(contact)]);
    world.outside(OWNER, &fixes[0].script).await;
    fixes.remove(0).script
}

#[tokio::test]
async fn without_manage_grants_a_rebuilt_table_goes_red_then_yellow_then_green() {
    let world = World::green(Setup::least_privilege(), &[]).await;
    world.rebuild_shipments().await;
    world.pass(MINUTE * 12).await;
    let red = world.the_one_red().await;
    assert_eq!(
        (red.id.as_str(), red.contact.as_deref(), red.attempts.len()),
        (SELECT_SHIPMENTS, Some("freight-data@example.com"), 3)
    );
    assert_eq!(red.orgs, ["alpine", "fjord", "prairie"]);
    assert!(matches!(&red.fix_sql[..], [sql] if sql.ends_with("WITH GRANT OPTION")), "{red:#?}");

    world.account.stop().await;
    world.observe().await;
    world.account.resume().await;
    assert_eq!(world.the_one_red().await.fix_sql, red.fix_sql, "an outage changes nothing about a red");

    let script = run_fixes(&world, "freight-data@example.com").await;
    assert!(script.contains("COPY GRANTS") && script.contains("FUTURE TABLES"), "{script}");
    world.pulse().await;
    assert_eq!(
        Vec::from_iter(world.not_green().await.into_iter().map(|(id, (state, _))| (id, state))),
        [(red.id, State::Transient)]
    );
    world.assert_runs("tidewater/delays/default").await;
    assert_eq!(world.resource(SELECT_SHIPMENTS).await.state, State::Transient, "that run did not need it");
    world.assert_runs("prairie/delays/default").await;
    world.assert_green().await;
}

#[tokio::test]
async fn what_is_watched_is_checked_and_never_written() {
    const ROLE: &str = "FREIGHT__PRICES__DIESEL__ROLE";
    let world = World::green(Setup::default(), &["prairie"]).await;
    let cases = [
        (format!("REVOKE SELECT ON TABLE FREIGHT.PRICES.DIESEL FROM ROLE {ROLE}"), false),
        (format!("REVOKE USAGE ON SCHEMA FREIGHT.PRICES FROM ROLE {ROLE}"), false),
        (
            "CREATE OR REPLACE TABLE FREIGHT.PRICES.DIESEL AS SELECT * FROM FREIGHT.PRICES.DIESEL".to_owned(),
            false,
        ),
        (format!("CREATE OR REPLACE ROLE {ROLE}"), false),
        // Here the engine has a step of its own to try: the membership.
        (format!("DROP ROLE {ROLE}"), true),
    ];
    for (script, managed) in cases {
        let mark = world.mark().await;
        world.outside(OWNER, &script).await;
        world.observe().await;
        assert_eq!(world.the_one_red().await.managed, managed, "{script}");
        let fix = run_fixes(&world, "pricing@example.com").await;
        assert!(!fix.contains("FUTURE"), "that would open the whole schema to the proxy's holders: {fix}");
        world.pulse().await;
        assert_eq!(world.in_state(State::Failed).await, [], "{script}");
        assert_eq!(world.in_state(State::Transient).await.len(), usize::from(managed), "{script}");
        world.assert_runs("prairie/fuel_cost/default").await;
        world.assert_green().await;
        assert!(
            world
                .writes(mark)
                .await
                .iter()
                .all(|sql| sql.starts_with("GRANT ROLE") || sql.contains("__NEXT")),
            "{script}"
        );
    }
}

#[tokio::test]
async fn the_right_to_regrant_is_watched_before_it_is_needed() {
    let world = World::green(Setup::least_privilege(), &["fjord"]).await;
    // The owner's own grant keeps the proxy working when the engine's goes.
    let script = format!(
        "GRANT SELECT ON TABLE {SHIPMENTS} TO ROLE {PROXY}; REVOKE GRANT OPTION FOR SELECT ON TABLE {SHIPMENTS} FROM ROLE EVERGRANT CASCADE"
    );
    world.outside(OWNER, &script).await;
    world.observe().await;
    let red = world.the_one_red().await;
    assert_eq!((red.kind.as_str(), red.impact), ("right", Impact::None));
    run_fixes(&world, "freight-data@example.com").await;
    world.pulse().await;
    world.assert_green().await;
}

#[tokio::test]
async fn nightly_rebuilds_are_routine_and_a_table_that_stays_away_is_not() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    world.outside(OWNER, &format!("CREATE TABLE FREIGHT.TRACKING.RAW CLONE {SHIPMENTS}")).await;
    let create = format!("CREATE TABLE {SHIPMENTS} CLONE FREIGHT.TRACKING.RAW");
    for _ in 0..4 {
        let mark = world.mark().await;
        world.outside(OWNER, &format!("DROP TABLE {SHIPMENTS}")).await;
        world.pass(MINUTE * 3).await;
        assert_eq!(
            (world.resource(SELECT_SHIPMENTS).await.state, world.writes(mark).await),
            (State::Pending, vec![])
        );
        world.outside(OWNER, &create).await;
        world.pulse().await;
        world.assert_green().await;
        world.rebuild_shipments().await;
        world.pulse().await;
        world.assert_green().await;
    }
    assert_eq!((world.findings().await, world.events(EventKind::Failed).await), (vec![], vec![]));

    world.outside(OWNER, &format!("DROP TABLE {SHIPMENTS}")).await;
    world.pass(MINUTE * 12).await;
    assert_eq!(world.the_one_red().await.id, SELECT_SHIPMENTS);
    world.outside(OWNER, &create).await;
    world.pulse().await;
    assert_eq!(world.resource(SELECT_SHIPMENTS).await.state, State::Transient);
}

#[tokio::test]
async fn a_source_may_be_of_any_kind_and_change_from_one_to_another() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    world.outside(OWNER, &format!("CREATE TABLE FREIGHT.TRACKING.RAW CLONE {SHIPMENTS}")).await;
    let kinds = [
        ("VIEW", "AS SELECT * FROM FREIGHT.TRACKING.RAW"),
        ("DYNAMIC TABLE", "TARGET_LAG = '1 hour' WAREHOUSE = INGEST AS SELECT * FROM FREIGHT.TRACKING.RAW"),
        (
            "ICEBERG TABLE",
            "CATALOG = 'SNOWFLAKE' EXTERNAL_VOLUME = 'LAKE' BASE_LOCATION = 'shipments' AS SELECT * FROM FREIGHT.TRACKING.RAW",
        ),
        (
            "EXTERNAL TABLE",
            "(LANE_ID NUMBER AS (VALUE:c1::NUMBER), HOURS_LATE NUMBER AS (VALUE:c2::NUMBER)) LOCATION = @LAKE FILE_FORMAT = (TYPE = CSV)",
        ),
        ("TABLE", "CLONE FREIGHT.TRACKING.RAW"),
    ];
    let mut previous = "TABLE";
    for (kind, definition) in kinds {
        world
            .outside(OWNER, &format!("DROP {previous} {SHIPMENTS}; CREATE {kind} {SHIPMENTS} {definition}"))
            .await;
        world.pulse().await;
        assert_eq!(world.not_green().await, [].into(), "{kind}");
        let granted_on = world.column(&format!("SHOW GRANTS TO ROLE {PROXY}"), "granted_on").await;
        assert!(granted_on.contains(&kind.replace(' ', "_")), "{kind}: {granted_on:?}");
        previous = kind;
    }
    assert!(
        world.sent(0).await.iter().all(|entry| entry.ok || !is_write(&entry.sql)),
        "each was granted at the first try"
    );
    world.assert_green().await;
}

#[tokio::test]
async fn an_imported_database_is_granted_whole_unless_that_would_expose_a_private_source() {
    let world = World::new(Setup::default()).await;
    let share = "CREATE SHARE FEED; GRANT USAGE ON DATABASE FREIGHT TO SHARE FEED; GRANT USAGE ON SCHEMA FREIGHT.TRACKING TO SHARE FEED; \
        GRANT SELECT ON ALL TABLES IN SCHEMA FREIGHT.TRACKING TO SHARE FEED; CREATE DATABASE BOUGHT FROM SHARE SANDBOX.FEED";
    world.outside(ADMIN, share).await;
    let reading = |readers: &[(&str, &str, bool)]| {
        let mut catalog = sample(&["fjord", "tidewater"]);
        for (org, table, private) in readers {
            // A table that one org alone reads through an override is that org's, unless the catalog says more.
            let only_orgs = (!private).then(|| [key("fjord"), key("tidewater")].into());
            let name: evergrant_core::Name = format!("BOUGHT.TRACKING.{table}").parse().unwrap();
            catalog
                .sources
                .insert(name.clone(), evergrant_catalog::Source { only_orgs, ..Default::default() });
            catalog
                .orgs
                .get_mut(&key(org))
                .unwrap()
                .installs
                .get_mut(&key("delays"))
                .unwrap()
                .sources
                .insert(table.parse().unwrap(), name);
        }
        catalog
    };

    world.apply(reading(&[("fjord", "LANES", false), ("tidewater", "SHIPMENTS", true)])).await;
    assert!(!world.can_read("FJORD__F_APPS_RUNNER", "BOUGHT.TRACKING.SHIPMENTS").await);
    assert!(world.the_one_red().await.name.contains("BOUGHT__TRACKING__LANES__ROLE"));
    assert!(world.the_one_finding(FindingKind::CrossOrgAccess).await.detail.contains("imported"));
    world.assert_runs("tidewater/delays/default").await;

    world.apply(reading(&[("fjord", "LANES", false), ("tidewater", "SHIPMENTS", false)])).await;
    world.assert_runs("fjord/delays/default").await;
    world.assert_green().await;
    let on_share =
        world.writes(0).await.into_iter().filter(|sql| sql.contains("BOUGHT") && sql.contains(" ON "));
    let on_share = Vec::from_iter(on_share.filter(|sql| sql.starts_with("GRANT")));
    assert!(
        !on_share.is_empty() && on_share.iter().all(|sql| sql.starts_with("GRANT IMPORTED PRIVILEGES")),
        "{on_share:#?}"
    );
}

#[tokio::test]
async fn a_preflight_mends_a_source_that_has_come_back_before_any_pulse_has_seen_that() {
    // It is found missing within its grace period, or has failed by the time that it is back.
    for absence in [Duration::ZERO, HOUR] {
        let world = World::green(Setup::with(|settings| settings.pulse = MINUTE * 5), &["fjord"]).await;
        world.outside(OWNER, &format!("ALTER TABLE {SHIPMENTS} RENAME TO FREIGHT.TRACKING.AWAY")).await;
        world.observe().await;
        world.pass(absence).await;
        assert_eq!(world.run("fjord/delays/default").await.status, RunStatus::Failed);
        world
            .outside(OWNER, &format!("CREATE TABLE {SHIPMENTS} AS SELECT * FROM FREIGHT.TRACKING.AWAY"))
            .await;
        let run = world.run("fjord/delays/default").await;
        assert_eq!((run.status, run.earlier_attempts.len()), (RunStatus::Succeeded, 0), "{absence:?}");
    }
}

#[tokio::test]
async fn every_source_notices_a_new_role_of_the_engines_whichever_job_reads_that_first() {
    let world = World::green(Setup::least_privilege(), &["fjord"]).await;
    for table in [SHIPMENTS, "FREIGHT.TRACKING.LANES"] {
        world.outside(OWNER, &format!("CREATE OR REPLACE TABLE {table} AS SELECT * FROM {table}; GRANT REFERENCES ON TABLE {table} TO ROLE EVERGRANT")).await;
    }
    world.observe().await;
    let failed = world.in_state(State::Failed).await;
    assert_eq!(failed.len(), 2, "{failed:#?}");
    world.outside(ADMIN, &format!("GRANT ROLE {OWNER} TO ROLE EVERGRANT")).await;
    world.retry(Filter { id: Some(failed[0].id.clone()), ..Filter::default() }).await;
    assert_eq!(world.in_state(State::Failed).await, []);
}

#[tokio::test]
async fn a_repair_that_keeps_losing_to_rebuilds_never_goes_red_and_one_that_just_fails_does() {
    let second = std::time::Duration::from_secs(1);
    let world = World::green(Setup::with(|settings| settings.pulse = second), &["fjord"]).await;
    world.account.fault("^GRANT SELECT ON TABLE FREIGHT.TRACKING.SHIPMENTS", "sql_error", u64::MAX).await;
    for _ in 0..12 {
        world.rebuild_shipments().await;
        world.pass(second * 4).await;
    }
    assert_eq!((world.events(EventKind::Failed).await, world.alerts().await), (vec![], vec![]));
    world.pass(second * 30).await;
    assert_eq!(world.the_one_red().await.id, SELECT_SHIPMENTS);
}
