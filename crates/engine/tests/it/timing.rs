//! Late data, and pipelines that rebuild their tables.

use evergrant_api::*;
use evergrant_core::*;
use evergrant_engine::Error;

use crate::world::*;

/// Fjord's `delays` on a schedule, with shipments that must be at most 12 hours old.
async fn with_fresh_shipments(schedule: &str) -> World {
    let mut catalog = sample(&["fjord"]);
    catalog.sources.get_mut(&SHIPMENTS.parse::<evergrant_core::Name>().unwrap()).unwrap().fresh_within =
        Some("12h".parse().unwrap());
    let variants =
        &mut catalog.orgs.get_mut(&key("fjord")).unwrap().installs.get_mut(&key("delays")).unwrap().variants;
    variants.insert(
        key("default"),
        evergrant_catalog::Variant { schedule: Some(schedule.into()), ..Default::default() },
    );
    let world = World::new(Setup::with(|settings| settings.pulse = MINUTE * 5)).await;
    world.apply(catalog).await;
    world.outside(OWNER, &format!("CREATE TABLE FREIGHT.TRACKING.RAW CLONE {SHIPMENTS}")).await;
    world.advance_to("2026-03-02T23:59:00Z".parse().unwrap());
    world
}

const LOAD: &str = "INSERT INTO FREIGHT.TRACKING.SHIPMENTS SELECT * FROM FREIGHT.TRACKING.RAW";

async fn assert_waits(world: &World, words: &str) {
    let run = world.runs().await.remove(0);
    assert!(
        run.status == RunStatus::Queued
            && run.waiting_for.as_ref().is_some_and(|what| what.contains(SHIPMENTS) && what.contains(words)),
        "{run:#?}"
    );
}

#[tokio::test]
async fn a_scheduled_run_waits_visibly_for_late_data_and_a_rebuilt_empty_table_is_not_fresh() {
    let world = with_fresh_shipments("daily").await;
    world.pass(MINUTE * 8).await;
    assert_waits(&world, "last changed at 2026-03-02 09:00:00 UTC").await;
    let manual = world.run("fjord/delays/default").await;
    assert_eq!(
        (manual.status, manual.sources[1].fresh),
        (RunStatus::Succeeded, Some(false)),
        "a manual run does not wait"
    );

    world.outside(OWNER, &format!("DROP TABLE {SHIPMENTS}")).await;
    world.pass(MINUTE * 5).await;
    assert_waits(&world, "does not exist").await;
    world.outside(OWNER, &format!("CREATE TABLE {SHIPMENTS} LIKE FREIGHT.TRACKING.RAW")).await;
    world.pass(MINUTE * 10).await;
    assert_waits(&world, "is empty").await;

    world.outside(OWNER, LOAD).await;
    world.pass(MINUTE * 6).await;
    let run = world.runs().await.remove(0);
    let sources = Vec::from_iter(
        run.sources.iter().map(|it| (it.table.as_str(), it.rows, it.fresh, it.changed_at > run.slot)),
    );
    assert_eq!(
        sources,
        [("FREIGHT.TRACKING.LANES", Some(3), None, false), (SHIPMENTS, Some(8), Some(true), true)]
    );
    assert_eq!(run.status, RunStatus::Succeeded);
}

#[tokio::test]
async fn data_that_does_not_come_ends_the_run_at_its_deadline() {
    let world = with_fresh_shipments("daily").await;
    world.pass(HOUR * 2 + MINUTE * 2).await;
    let run = world.runs().await.remove(0);
    assert_eq!((run.failure, world.calls().await), (Some(RunFailure::SourceLate), vec![]));
    let message = "by 2026-03-03 02:00:00 UTC: FREIGHT.TRACKING.SHIPMENTS last changed at 2026-03-02 09:00:00 UTC, and must be fresh within 12h.";
    assert!(run.error.as_ref().unwrap().ends_with(message), "{run:#?}");
    let on_warehouse = world
        .account
        .log(0)
        .await
        .iter()
        .filter(|entry| entry.sql.contains("INFORMATION_SCHEMA.TABLES"))
        .count();
    assert!(on_warehouse <= 10, "waiting does not keep the warehouse awake: {on_warehouse}");
}

#[tokio::test]
async fn sources_loaded_repairs_at_once_and_starts_what_waits() {
    for (schedule, started) in [("after_sources", 1), ("daily", 0)] {
        let world = with_fresh_shipments(schedule).await;
        world.pass(MINUTE * 2).await;
        assert_eq!(world.engine.sources_loaded(&admin(), "freight.prices.*").await.unwrap().runs, []);
        assert!(matches!(
            world.engine.sources_loaded(&admin(), "FREIGHT.TRACKIN.*").await,
            Err(Error::NotFound(_))
        ));

        world.rebuild_shipments().await;
        for _ in 0..2 {
            let loaded = world.engine.sources_loaded(&admin(), "freight.tracking.*").await.unwrap();
            assert_eq!((loaded.sources.len(), loaded.runs.len()), (2, started));
        }
        world.pass(MINUTE / 2).await;
        assert!(
            matches!(&world.runs().await[..], [run] if run.status == RunStatus::Succeeded),
            "{schedule}: {:#?}",
            world.runs().await
        );
        assert_eq!(world.events(EventKind::Repaired).await.len(), 1);
    }
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn two_hundred_tables_rebuilt_on_seven_nights_give_no_failed_run_and_no_alert() {
    let tables = Vec::from_iter((0..200).map(|n| format!("RESEARCH.LOGS.T{n}")));
    let each = |line: &dyn Fn(usize, &str) -> String| {
        String::from_iter(tables.iter().enumerate().map(|(n, table)| line(n, table)))
    };
    let yaml = format!(
        "sources: {{{}}}\napps: {{a: {{versions: {{1: {{models: m, sources: {{{}}}}}}}}}}}\n\
         orgs: {{o: {{installs: {{a: {{version: 1, variants: {{v: {{schedule: daily}}}}}}}}}}}}",
        each(&|_, table| format!("{table}: {{fresh_within: 12h}}, ")),
        each(&|n, table| format!("t{n}: {table}, "))
    );
    let select = |n| format!("SELECT * FROM {{{{ source('t{n}') }}}}");
    let model = |tens: usize| {
        (
            format!("m/m{tens}.sql"),
            Vec::from_iter((tens * 10..tens * 10 + 10).map(select)).join(" UNION ALL "),
        )
    };
    let files = Vec::from_iter((0..20).map(model).chain([("c.yaml".into(), yaml)]));

    let world = World::new(Setup::with(|settings| {
        (settings.pulse, settings.snowflake.history_warehouse) = (HOUR * 12, None)
    }))
    .await;
    let rebuild = each(&|_, table| format!("CREATE OR REPLACE TABLE {table} AS SELECT 1 AS N;"));
    world.outside(OWNER, &rebuild).await;
    world
        .apply(catalog_of(&Vec::from_iter(files.iter().map(|(name, text)| (name.as_str(), text.as_str())))))
        .await;

    for night in 2..9 {
        // On even nights the pulse comes between the rebuild and the run, and on odd ones only the pre-flight does.
        world.advance_to(format!("2026-03-0{night}T23:58:00Z").parse().unwrap());
        if night % 2 == 1 {
            world.settle().await;
        }
        world.outside(OWNER, &rebuild).await;
        world.pass(MINUTE * 4).await;
    }
    assert_eq!(
        Vec::from_iter(world.runs().await.into_iter().map(|run| (run.status, run.error))),
        vec![(RunStatus::Succeeded, None); 7]
    );
    assert_eq!((world.findings().await, world.events(EventKind::Failed).await), (vec![], vec![]));
    assert_eq!(world.events(EventKind::Repaired).await.len(), 1400);
    assert_eq!(world.alerts().await, []);
}
