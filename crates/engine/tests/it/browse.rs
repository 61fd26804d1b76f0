//! What the console's pages ask.

use evergrant_model::view::{Filter, Impact, Listed, Search, State};

use crate::world::*;

async fn listed(world: &World, id: &str) -> Listed {
    world.engine.dependencies(&admin(), id).await.unwrap().remove(0).resource
}

#[tokio::test]
async fn every_count_is_the_length_of_the_list_that_it_opens() {
    let world = World::green(Setup::default(), &[]).await;
    let engine = &world.engine;
    for (app, impact) in [(None, None), (Some("fuel_cost"), None), (Some("delays"), Some(Impact::Dashboard))]
    {
        let search = Search { app: app.map(Into::into), impact, ..Search::default() };
        let all = engine.tally(&admin(), &search).await.unwrap();
        assert_eq!(all.totals.total(), engine.resource_page(&admin(), &search).await.unwrap().total);
        assert_eq!(all.orgs.len(), if app == Some("fuel_cost") { 2 } else { 4 });
        for (org, counts) in all.orgs {
            let search = Search { org: Some(org), ..search.clone() };
            let tally = engine.tally(&admin(), &search).await.unwrap();
            assert_eq!(tally.totals, counts);
            for (kind, counts) in tally.kinds {
                let search = Search { kind: Some(kind), state: Some(State::Synced), ..search.clone() };
                assert_eq!(engine.search(&admin(), &search).await.unwrap().len() as u64, counts.synced);
            }
        }
    }
    let too_long = Search { limit: Some(1001), ..Search::default() };
    assert!(
        engine.resource_page(&admin(), &too_long).await.unwrap_err().to_string().contains("at most 1000")
    );
}

#[tokio::test]
async fn a_proxy_membership_rests_on_the_proxys_grants_and_the_table() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    let id = format!("snowflake:grant:USAGE:role:{PROXY}:role:FJORD__F_APPS_RUNNER");
    let found = world.engine.dependencies(&admin(), &id).await.unwrap();
    let ids = Vec::from_iter(found.iter().map(|it| it.resource.resource.id.clone()));
    assert_eq!(ids[0], id);
    for part in
        [SELECT_SHIPMENTS, &format!("snowflake:table:{SHIPMENTS}"), "snowflake:role:FJORD__F_APPS_RUNNER"]
    {
        assert!(ids.iter().any(|id| id == part), "{part} is not among {ids:?}");
    }
    assert!(found.iter().flat_map(|it| &it.depends_on).all(|id| ids.contains(id)));
}

#[tokio::test]
async fn the_engine_is_named_only_for_changes_that_it_made() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    let id = format!("snowflake:grant:USAGE:role:{PROXY}:role:FJORD__F_APPS_RUNNER");
    assert_eq!(listed(&world, &id).await.changed_by.as_deref(), Some("evergrant"));
    assert_eq!(listed(&world, &format!("snowflake:table:{SHIPMENTS}")).await.changed_by, None);

    let mut watching = sample(&["fjord"]);
    watching.orgs.get_mut(&key("fjord")).unwrap().mode = Some(evergrant_model::catalog::Mode::Observe);
    world.apply(watching).await;
    world.outside(ADMIN, &format!("REVOKE ROLE {PROXY} FROM ROLE FJORD__F_APPS_RUNNER")).await;
    world.pulse().await;
    assert_eq!(listed(&world, &id).await.changed_by.as_deref(), Some("ADMIN"));

    world.outside(ADMIN, &format!("GRANT ROLE {PROXY} TO ROLE FJORD__F_APPS_RUNNER")).await;
    world.pulse().await;
    let mended = listed(&world, &id).await;
    assert_eq!((mended.resource.state, mended.changed_by), (State::Synced, None));
}

#[tokio::test]
async fn the_stated_costs_are_within_a_fifth_of_what_is_sent() {
    let world = World::green(Setup::default(), &[]).await;
    let cost = world.engine.cost(&admin()).await.unwrap();
    let mark = world.mark().await;
    world.observe().await;
    let (observed, mark) = (world.sent(mark).await.len() as u64, world.mark().await);
    world.engine.sync(&admin(), &Filter::default()).await.unwrap();
    assert_eq!(world.engine.cost(&admin()).await.unwrap().backlog, cost.scopes);
    world.settle().await;
    let pairs =
        [(cost.observe_statements, observed), (cost.sync_statements, world.sent(mark).await.len() as u64)];
    assert!(pairs.iter().all(|(stated, sent)| stated.abs_diff(*sent) * 5 <= *sent), "{pairs:?}");
}
