//! The engine is cut off at each write of a provisioning, an upgrade and a removal, and a new one takes over.

use std::collections::BTreeSet;

use evergrant_catalog::Catalog;
use evergrant_core::EventKind;

use crate::{proxy::Cut, world::*};

/// A run and its publication have tests of their own.
fn is_of_sync(sql: &str) -> bool {
    !sql.contains("__NEXT") && !sql.contains("$PREV") && !sql.starts_with("DROP TABLE")
}

const PATH: &str = "prairie/delays/default";

/// The life of one org: it is provisioned, upgraded and removed.
fn phases() -> [Catalog; 3] {
    [Some(1), Some(2), None].map(|version| {
        let mut catalog = sample(&["prairie"]);
        let installs = &mut catalog.orgs.get_mut(&key("prairie")).unwrap().installs;
        installs.remove(&key("fuel_cost"));
        installs.get_mut(&key("delays")).unwrap().version = version.unwrap_or_default();
        catalog = catalog.with_orgs(|_| version.is_some());
        catalog
    })
}

/// A run shows that the key in the store is the one in Snowflake, and lets an old version go.
async fn live_through(world: &World, catalog: &Catalog) {
    world.apply(catalog.clone()).await;
    if !catalog.orgs.is_empty() {
        world.assert_runs(PATH).await;
    }
}

async fn outcome(world: &World) -> BTreeSet<String> {
    // An empty group role may stay until the next pulse.
    world.pulse().await;
    assert_eq!(
        (world.not_green().await, world.causes().await, world.plan().await.steps),
        ([].into(), vec![], vec![])
    );
    assert_eq!(world.events(EventKind::Drift).await, []);
    let findings = world.findings().await.into_iter().map(|finding| finding.detail);
    findings.chain(world.snapshot().await).collect()
}

/// Has an engine work on a phase until write number `last`, and die there. Returns whether that write came.
async fn crash(world: &mut World, catalog: &Catalog, last: usize, arrives: bool) -> bool {
    world
        .crash(Cut { last, arrives, counts: is_of_sync }, None, async |world| {
            live_through(world, catalog).await
        })
        .await
}

/// How many writes a phase takes when nothing goes wrong, and where it ends.
async fn clean_run(world: &World, catalog: &Catalog) -> (usize, BTreeSet<String>) {
    let mark = world.mark().await;
    live_through(world, catalog).await;
    let count = world.sent(mark).await.iter().filter(|it| is_write(&it.sql) && is_of_sync(&it.sql)).count();
    assert!(count > 15);
    (count, outcome(world).await)
}

async fn assert_ends_as(world: &World, expected: &BTreeSet<String>, mark: u64, case: &str) {
    assert_eq!(&outcome(world).await ^ expected, BTreeSet::new(), "{case}");
    let mut writes = world.writes(mark).await;
    writes.retain(|sql| is_of_sync(sql));
    assert_eq!(BTreeSet::from_iter(&writes).len(), writes.len(), "{case}: {writes:#?}");
}

async fn crash_a_provisioning_at_each_write(arrives: bool) {
    let [catalog, ..] = phases();
    let (count, expected) = clean_run(&World::new(Setup::default()).await, &catalog).await;
    for last in 0..count {
        let mut world = World::new(Setup::default()).await;
        assert!(crash(&mut world, &catalog, last, arrives).await, "write {last} never came");
        live_through(&world, &catalog).await;
        assert_ends_as(&world, &expected, 0, &format!("write {last}")).await;
    }
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn a_crash_before_any_write_ends_as_a_clean_run_does() {
    crash_a_provisioning_at_each_write(false).await;
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn a_crash_after_any_write_ends_as_a_clean_run_does() {
    crash_a_provisioning_at_each_write(true).await;
}

/// No engine gets further than its first write, so each write is cut off once before it arrives and once after.
#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn an_upgrade_and_a_removal_that_crash_at_every_write_end_as_clean_ones_do() {
    let [first, later @ ..] = phases();
    let (clean, mut world) = (World::new(Setup::default()).await, World::new(Setup::default()).await);
    tokio::join!(live_through(&clean, &first), live_through(&world, &first));
    for catalog in later {
        let ((count, expected), mark) = (clean_run(&clean, &catalog).await, world.mark().await);
        let mut crashes = 0;
        while crash(&mut world, &catalog, 0, crashes % 2 == 1).await {
            crashes += 1;
        }
        assert!(crashes >= count * 2, "{crashes} crashes for {count} writes");
        assert_ends_as(&world, &expected, mark, "after the last crash").await;
    }
}
