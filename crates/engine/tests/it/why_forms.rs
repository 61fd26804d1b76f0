//! What else a diagnosis looks at: pasted errors, any role, hand-made grants, timing and history.

use evergrant_api::*;
use evergrant_catalog::{Custom, Variant};
use evergrant_core::*;
use evergrant_engine::Error;

use crate::{why::*, world::*};

async fn why_role(world: &World, role: &str, table: &str) -> Diagnosis {
    world
        .ask(WhyRequest { role: Some(role.into()), table: Some(table.into()), ..WhyRequest::default() })
        .await
}

#[tokio::test]
async fn a_healthy_variant_among_fifteen_unrelated_reds_gives_none() {
    let mut catalog = sample(&["alpine"]);
    let version = catalog.apps.get_mut(&key("fuel_cost")).unwrap().versions.get_mut(&1).unwrap();
    for number in 0..15 {
        let table: evergrant_core::Name = format!("FREIGHT.PRICES.GONE_{number}").parse().unwrap();
        version.sources.insert(format!("gone_{number}").parse().unwrap(), table.clone());
        catalog.sources.insert(table, Default::default());
    }
    let world = World::new(Setup::default()).await;
    world.apply(catalog).await;
    assert_eq!(world.in_state(State::Failed).await.len(), 15);

    let (mark, listings) = (world.mark().await, world.resources().await);
    let found = world.why(DELAYS).await;
    assert_eq!(
        (found.cause, layers(&found).as_str(), found.engine_agreed, found.custom),
        (Cause::None, "+++", true, false)
    );
    assert!(
        found.notes.iter().any(|note| note.contains("15 unrelated") && note.contains("not its concern")),
        "{:#?}",
        found.notes
    );
    assert_eq!(found.evidence.len(), world.account.log(mark).await.len());
    assert_eq!(world.why(FUEL).await.cause, Cause::TableMissing);
    assert_eq!(world.resources().await, listings, "a diagnosis stores nothing");
}

#[tokio::test]
async fn a_pasted_error_finds_its_table_its_version_and_its_org() {
    let mut world = World::green(Setup::default(), &["fjord", "prairie"]).await;
    world.stop_repairing().await;
    let lanes = format!("Object '{LANES}' does not exist or not authorized.");
    let found = world.why_error("prairie", &lanes).await;
    assert_eq!((found.cause, found.table.as_deref()), (Cause::UndeclaredSource, Some(LANES)));
    assert!(found.summary.contains("Version 2 of delays declares it"), "{}", found.summary);
    assert_eq!(world.why_error("fjord", &lanes).await.cause, Cause::None);
    assert_eq!(
        world.why_error("fjord", "Database 'RESEARCH' does not exist or not authorized.").await.cause,
        Cause::UndeclaredSource
    );

    world.outside(ADMIN, "REVOKE ROLE FREIGHT__TRACKING__LANES__ROLE FROM ROLE FJORD__F_APPS_RUNNER").await;
    for error in [
        &lanes,
        "> Object ‘freight.tracking.\n> LAN…",
        "Schema 'FREIGHT.TRACKING' does not exist",
        "Database 'FREIGHT' does not exist or not authorized.",
    ] {
        let found = world.why_error("fjord", error).await;
        assert_eq!(
            (found.cause, found.table.as_deref()),
            (Cause::RunnerGrantMissing, Some(LANES)),
            "{error}"
        );
    }
    let error = world.run("fjord/delays/default").await.error;
    assert_eq!(
        world.ask(WhyRequest { error, ..WhyRequest::default() }).await.cause,
        Cause::RunnerGrantMissing
    );
}

#[tokio::test]
async fn a_table_beneath_a_view_is_not_taken_for_an_undeclared_source() {
    let mut world = World::new(Setup::default()).await;
    let view = "CREATE TABLE FREIGHT.PRICES.BASE CLONE $lanes; DROP TABLE $lanes; CREATE VIEW $lanes AS SELECT * FROM FREIGHT.PRICES.BASE";
    world.outside(OWNER, &script(view)).await;
    world.apply(sample(&["alpine"])).await;
    world.stop_repairing().await;

    world.outside(ADMIN, "GRANT OWNERSHIP ON TABLE FREIGHT.PRICES.BASE TO ROLE SYSADMIN").await;
    let found = world.run(DELAYS).await.diagnosis.unwrap();
    assert_eq!(
        (found.cause, found.table.as_deref(), layers(&found).as_str()),
        (Cause::SourceBroken, Some(LANES), "+++")
    );
    world.run_fix(&found).await;
    world.assert_runs(DELAYS).await;

    world.outside(ADMIN, "DROP TABLE FREIGHT.PRICES.BASE").await;
    let found = world.run(DELAYS).await.diagnosis.unwrap();
    assert_eq!(
        (found.cause, found.table.as_deref(), found.contact.as_deref()),
        (Cause::TableMissing, Some("FREIGHT.PRICES.BASE"), Some("freight-data@example.com"))
    );
}

#[tokio::test]
async fn any_role_and_table_get_the_chain_that_gives_access_or_would() {
    let world = World::observing(Setup::default()).await;
    let table = "HR.PAY.\"Slips\"";
    let roles = format!(
        "CREATE DATABASE HR; CREATE SCHEMA HR.PAY; CREATE TABLE {table} (N INT); CREATE ROLE ANALYST; CREATE ROLE TEAM; CREATE ROLE PAY_READ; \
         GRANT ROLE TEAM TO ROLE ANALYST; GRANT USAGE ON DATABASE HR TO ROLE PAY_READ; GRANT USAGE ON SCHEMA HR.PAY TO ROLE PAY_READ; \
         GRANT SELECT ON TABLE {table} TO ROLE PAY_READ"
    );
    world.outside(ADMIN, &roles).await;
    let found = why_role(&world, "team", table).await;
    assert_eq!(
        (found.cause, found.chain.join(" "), layers(&found).as_str()),
        (Cause::RunnerGrantMissing, "TEAM PAY_READ".into(), "++-")
    );
    world.run_fix(&found).await;
    assert!(world.can_read("ANALYST", table).await);
    let found = why_role(&world, "ANALYST", table).await;
    assert_eq!((found.cause, found.chain.join(" ")), (Cause::None, "ANALYST TEAM".into()));

    world.outside(ADMIN, "REVOKE USAGE ON SCHEMA HR.PAY FROM ROLE TEAM").await;
    let found = why_role(&world, "ANALYST", table).await;
    assert_eq!(found.cause, Cause::ContainerUsageMissing);
    world.run_fix(&found).await;
    assert!(world.can_read("ANALYST", table).await);

    let runner = "ALPINE__F_APPS_RUNNER";
    assert_eq!(why_role(&world, runner, SHIPMENTS).await.chain, [runner, PROXY]);
    assert_eq!(why_role(&world, "ACCOUNTADMIN", LANES).await.chain, ["ACCOUNTADMIN", "SYSADMIN", OWNER]);
    assert_eq!(why_role(&world, "ANALYST", "HR.PAY.SLIPS").await.cause, Cause::TableMissing);
    assert!(why_role(&world, "ANALIST", table).await.summary.contains("There is a ANALYST"));
    for role in [runner, PROXY, "PUBLIC"] {
        let found = why_role(&world, role, PRIVATE).await;
        assert!(
            found.cause != Cause::None && found.fix_sql.is_empty(),
            "no fix hands {role} another org's table: {found:#?}"
        );
    }
}

#[tokio::test]
async fn what_the_engine_cannot_see_or_read_is_never_called_missing() {
    let world = World::observing(Setup::least_privilege()).await;
    let hidden = why_role(&world, OWNER, "FREIGHT.TRACKING.NOTHING").await;
    assert_eq!((hidden.cause, layers(&hidden).as_str()), (Cause::Unknown, "-??"));
    assert!(hidden.summary.contains("cannot tell"), "{}", hidden.summary);

    world.account.fault("^SHOW GRANTS (TO ROLE FREIGHT|ON TABLE)", "sql_error", 100).await;
    let found = world.why(DELAYS).await;
    assert_eq!((found.cause, layers(&found).as_str(), found.fix_sql), (Cause::Unknown, "??+", vec![]));
    world.account.stop().await;
    let found = world.why(DELAYS).await;
    assert_eq!((found.cause, layers(&found).as_str()), (Cause::ServiceBlip, "???"));
}

#[tokio::test]
async fn a_hand_made_grant_or_a_maintainer_makes_a_setup_custom() {
    let mut catalog = sample(&["alpine", "fjord"]);
    let custom = Custom { maintainer: Some("kim@example.com".into()), note: None };
    catalog.orgs.get_mut(&key("fjord")).unwrap().installs.get_mut(&key("delays")).unwrap().custom =
        Some(custom);
    let mut world = World::new(Setup::default()).await;
    world.apply(catalog).await;
    world.stop_repairing().await;
    assert_eq!(
        world.why("fjord/delays/default").await.custom_setup.unwrap().maintainer.as_deref(),
        Some("kim@example.com")
    );

    let by_hand = "CREATE ROLE PATCH; GRANT SELECT ON TABLE $shipments TO ROLE PATCH; GRANT ROLE PATCH TO ROLE $runner; REVOKE ROLE $proxy FROM ROLE $runner";
    world.outside(ADMIN, &script(by_hand)).await;
    let found = world.why(DELAYS).await;
    assert_eq!((found.cause, found.custom), (Cause::RunnerGrantMissing, true));
    assert!(
        found.notes.iter().any(|note| note.contains("only through") && note.contains("PATCH")),
        "{:#?}",
        found.notes
    );
    let source = found.sources.iter().find(|source| source.table == SHIPMENTS).unwrap();
    let counts = Vec::from_iter(source.holder_counts.iter().map(|count| (count.holders, count.expected)));
    assert_eq!((source.owner.as_deref(), counts), (Some(OWNER), vec![(1, 2), (2, 2)]));
    assert_eq!((source.held_by.join(" "), source.missing_from.join(" ")), ("fjord".into(), "alpine".into()));

    assert!(source.created_at.is_some() && source.created_at < source.proxy_created_at, "{source:#?}");

    let by_admins = "GRANT SELECT ON TABLE $lanes TO ROLE USERADMIN; GRANT ROLE USERADMIN TO ROLE $runner; \
        GRANT SELECT ON TABLE $shipments TO ROLE PATCH WITH GRANT OPTION; \
        GRANT USAGE ON DATABASE FREIGHT TO ROLE PATCH; GRANT USAGE ON SCHEMA FREIGHT.TRACKING TO ROLE PATCH";
    world.outside(ADMIN, &script(by_admins)).await;
    world.outside("PATCH", &script("GRANT SELECT ON TABLE $shipments TO ROLE $proxy")).await;
    let notes = world.why(DELAYS).await.notes.join("\n");
    for words in ["through the admin role USERADMIN", "granted by PATCH, which does not own it"] {
        assert!(notes.contains(words), "{words}: {notes}");
    }

    world.outside(OWNER, &script("ALTER TABLE $lanes RENAME COLUMN CORRIDOR TO WAY")).await;
    assert_eq!(
        world.run(DELAYS).await.diagnosis.unwrap().cause,
        Cause::AppError,
        "a gap that runs get around did not fail this one"
    );
}

#[tokio::test]
async fn no_fix_hands_out_a_recreated_role_that_reaches_other_data() {
    let world = World::observing(Setup::default()).await;
    world
        .outside(
            ADMIN,
            &format!("CREATE OR REPLACE ROLE {PROXY}; GRANT SELECT ON TABLE {PRIVATE} TO ROLE {PROXY}"),
        )
        .await;
    for _ in ["before the engine has seen it", "after"] {
        let found = world.why(DELAYS).await;
        assert_eq!(
            (found.cause, found.retry_helps, found.fix_sql.len()),
            (Cause::ProxyRoleRecreated, false, 0)
        );
        assert!(found.summary.contains(PRIVATE), "{}", found.summary);
        world.observe().await;
    }
}

#[tokio::test]
async fn history_is_asked_apart_and_names_who_did_it() {
    let world = World::observing(Setup::default()).await;
    world.rebuild_shipments().await;
    let mark = world.mark().await;
    let found = world.why(DELAYS).await;
    assert!(
        world.sent(mark).await.iter().all(|it| it.sql.starts_with("SHOW ") || it.sql.starts_with("DESC ")),
        "the answer needs no warehouse"
    );
    assert_eq!((found.other_orgs, found.changes), (vec!["fjord".to_owned()], vec![]));

    let changes = world
        .engine
        .why_history(&admin(), &HistoryRequest { account: Default::default(), names: found.suspects })
        .await
        .unwrap();
    assert!(
        changes[0].role == OWNER && changes[0].sql.starts_with("CREATE OR REPLACE TABLE"),
        "{changes:#?}"
    );
    assert!(!changes.iter().any(|by| by.sql.contains("DIESEL")), "{changes:#?}");
    world.pulse().await;
    world.pulse().await;
    assert_eq!(world.why(DELAYS).await.changes, changes[..1]);
}

#[tokio::test]
async fn late_data_is_named_and_a_later_schedule_is_suggested() {
    let mut catalog = sample(&["fjord"]);
    catalog.sources.get_mut(&SHIPMENTS.parse::<evergrant_core::Name>().unwrap()).unwrap().fresh_within =
        Some("12h".parse().unwrap());
    let variant = Variant {
        schedule: Some("daily".into()),
        wait_for_data: Some("30m".parse().unwrap()),
        ..Variant::default()
    };
    catalog
        .orgs
        .get_mut(&key("fjord"))
        .unwrap()
        .installs
        .get_mut(&key("delays"))
        .unwrap()
        .variants
        .insert(key("default"), variant);
    let world = World::new(Setup::with(|settings| settings.pulse = MINUTE * 20)).await;
    world.apply(catalog).await;
    let path = "fjord/delays/default";

    world.advance_to("2026-03-02T23:59:00Z".parse().unwrap());
    world.pass(MINUTE * 5).await;
    assert_eq!(world.why(path).await.cause, Cause::SourceLate, "while it waits");
    world.pass(HOUR * 2).await;
    let first = world.runs().await.remove(0).diagnosis.unwrap();
    assert_eq!(
        (
            first.cause,
            first.table.as_deref(),
            first.contact.as_deref(),
            layers(&first).as_str(),
            first.suggested_schedule.as_deref()
        ),
        (Cause::SourceLate, Some(SHIPMENTS), Some("freight-data@example.com"), "+++", None)
    );
    world.outside(OWNER, &script("INSERT INTO $shipments SELECT * FROM $shipments")).await;
    world.assert_runs(path).await;

    world.advance_to("2026-03-03T23:59:00Z".parse().unwrap());
    world.pass(HOUR).await;
    assert_eq!(world.why(path).await.suggested_schedule.as_deref(), Some("30 2 * * *"));
}

#[tokio::test]
async fn a_request_that_is_no_form_or_names_nothing_is_refused() {
    let world = World::new(Setup::default()).await;
    let text = |text: &str| Some(text.to_owned());
    let blank = WhyRequest::default;
    let bad = [
        blank(),
        WhyRequest { run: text("1"), error: text("x"), ..blank() },
        WhyRequest { error: text(" \n"), org: text("a"), ..blank() },
        WhyRequest { error: text(&"x".repeat(300_000)), org: text("a"), ..blank() },
        WhyRequest { error: text("x"), ..blank() },
        WhyRequest { role: text("R; DROP ROLE X"), table: text("A.B.C"), ..blank() },
        WhyRequest { role: text("R"), table: text("B.C"), ..blank() },
    ];
    for request in bad {
        assert!(
            matches!(world.engine.why(&admin(), &request).await, Err(Error::BadRequest(_))),
            "{request:?}"
        );
    }
    for request in
        [WhyRequest { run: text("1"), ..blank() }, WhyRequest { org: text("a"), app: text("b"), ..blank() }]
    {
        assert!(matches!(world.engine.why(&admin(), &request).await, Err(Error::NotFound(_))), "{request:?}");
    }
}
