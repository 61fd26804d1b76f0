//! A day without runs, under the default settings and on the tests' clock. `bench/run day` gives it a platform.

#[allow(dead_code)]
#[path = "../tests/it/world.rs"]
mod world;

use std::{collections::BTreeSet, path::Path, time::Duration};

use evergrant_api::Edit;
use evergrant_core::State;
use evergrant_engine::Settings;
use serde_json::json;
use tokio::task::spawn_blocking;
use world::*;

/// Shorter than any auto-suspend, so that a warehouse that was resumed is seen running.
const STEP: Duration = Duration::from_secs(50);

async fn running_warehouses(world: &World) -> impl Iterator<Item = String> {
    let rows = world.account.sql(ADMIN, "SHOW WAREHOUSES").await.into_iter();
    rows.filter(|row| row["state"].as_deref() != Some("SUSPENDED"))
        .filter_map(|mut row| row.remove("name")?)
}

#[tokio::main]
async fn main() {
    let paths: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    let [catalog, sql] = paths.as_slice() else { return eprintln!("Run this as `bench/run day`.") };
    let world = World::new(Setup { settings: Settings::default(), ..Setup::default() }).await;
    world.outside(ADMIN, &std::fs::read_to_string(sql).unwrap()).await;
    world.apply(evergrant_catalog::load(Path::new(catalog)).unwrap().catalog).await;
    // Long enough for the warehouse that loaded the sample's tables to suspend.
    world.pass(HOUR).await;

    let (mark, end) = (world.mark().await, world.clock.now() + HOUR * 24);
    let mut resumed = BTreeSet::new();
    while let Ok(left) = Duration::try_from(world.clock.now().duration_until(end)) {
        world.pass(STEP.min(left)).await;
        resumed.extend(running_warehouses(&world).await);
    }
    let statements = world.sent(mark).await.len();

    // A blind look at the warehouses would miss this.
    world.outside(ADMIN, "ALTER WAREHOUSE ORG0099__WH RESUME").await;
    assert!(running_warehouses(&world).await.any(|name| name == "ORG0099__WH"));
    let figures = json!({ "statements": statements, "warehouses_resumed": resumed.len() });
    println!(
        "{}",
        json!({ "figures": figures, "url": world.account.url(), "token": world.account.admin_token() })
    );

    // The caller now plants faults, and names an action on each line.
    while let Some(line) = spawn_blocking(|| std::io::stdin().lines().next()).await.unwrap() {
        act(&world, &line.unwrap()).await;
        let not_green =
            Vec::from_iter(world.resources().await.into_iter().filter(|it| it.state != State::Synced));
        println!("{}", json!({ "findings": world.findings().await, "not_green": not_green }));
    }
}

async fn act(world: &World, line: &str) {
    match line.split_once(' ').unwrap() {
        ("apply", folder) => {
            let catalog = evergrant_catalog::load(Path::new(folder)).unwrap().catalog;
            world.engine.apply(&admin(), &Edit { catalog, ..Edit::default() }).await.unwrap();
        }
        ("run", variant) => world.assert_runs(variant).await,
        ("sync", key) => _ = world.engine.sync(&admin(), &org(key)).await.unwrap(),
        // Nobody asks for it, so what is found was found at the pace of the day that was counted.
        ("check", _) => world.pass(HOUR + MINUTE).await,
        _ => panic!("there is no action `{line}`"),
    }
    world.settle().await;
}
