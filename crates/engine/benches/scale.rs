//! How costs grow with the catalog: `cargo bench -p evergrant-engine [-- ORGS...]`.
//!
//! Engine, SQLite store and sandbox share this process, and a statement has no added latency.

#[allow(dead_code)]
#[path = "../tests/it/world.rs"]
mod world;

use std::time::{Duration, Instant};

use evergrant_model::{Name, catalog::Catalog, view::State};
use world::*;

/// Each org reads one table that all share and one of its own.
async fn platform(world: &World, orgs: usize) -> Catalog {
    let mut catalog = sample(&["tidewater"]);
    let (template, private) =
        (catalog.orgs.pop_first().unwrap().1, catalog.sources.remove(&PRIVATE.parse().unwrap()).unwrap());
    for number in 0..orgs {
        let (org, table): (_, Name) =
            (key(&format!("org{number}")), format!("TIDEWATER_TMS.EXPORT.OF_{number}").parse().unwrap());
        world.outside(OWNER, &format!("CREATE TABLE {table} CLONE {PRIVATE}")).await;
        catalog.sources.entry(table.clone()).or_insert(private.clone()).only_orgs =
            Some([org.clone()].into());
        let installs = &mut catalog.orgs.entry(org).or_insert(template.clone()).installs;
        installs.get_mut(&key("delays")).unwrap().sources.insert(key("shipments"), table);
    }
    catalog
}

async fn measure(world: &World, what: &str, orgs: usize, work: impl Future<Output = ()>) {
    let (mark, began) = (world.mark().await, Instant::now());
    work.await;
    let (took, sent) = (began.elapsed(), world.sent(mark).await.len());
    println!(
        "| {what} | {orgs} | {sent} | {:.2} s | {:.2} ms |",
        took.as_secs_f64(),
        took.as_secs_f64() * 1000.0 / orgs as f64
    );
}

#[tokio::main]
async fn main() {
    let asked: Vec<usize> = std::env::args().filter_map(|word| word.parse().ok()).collect();
    println!("| Work | Orgs | Statements | Time | For each org |\n|---|---|---|---|---|");
    for orgs in if asked.is_empty() { vec![100, 1000] } else { asked } {
        let world = World::new(Setup::with(|settings| {
            (settings.sweep, settings.statements_per_day, settings.key_maker) =
                (MINUTE, 0, Default::default())
        }))
        .await;
        let catalog = platform(&world, orgs).await;
        measure(&world, "Provision", orgs, world.apply(catalog)).await;
        let totals = world.status().await.totals;
        assert_eq!(totals.synced, totals.total());

        // Speed that came from checking less would miss these.
        let last = orgs - 1;
        world
            .outside(
                ADMIN,
                &format!("REVOKE USAGE ON WAREHOUSE ORG{last}__WH FROM ROLE ORG{last}__F_APPS_VIEWER"),
            )
            .await;
        let whole_sweep = async {
            world.clock.advance(MINUTE + Duration::from_secs(1));
            world.settle().await;
        };
        measure(&world, "One sweep and one pulse", orgs, whole_sweep).await;
        assert_eq!(world.events(evergrant_model::view::EventKind::Repaired).await.len(), 1);

        world.outside(ADMIN, "CREATE OR REPLACE ROLE FREIGHT__TRACKING__LANES__ROLE").await;
        measure(&world, "`observe`, mending a proxy that all hold", orgs, world.observe()).await;
        assert_eq!(
            (
                world.holders("FREIGHT__TRACKING__LANES__ROLE").await.len(),
                world.in_state(State::Failed).await
            ),
            (orgs, vec![])
        );
        eprintln!("{orgs} orgs have {} resources", totals.total());
    }
}
