//! What the console's pages ask.

use evergrant_api::{Cause, Edit, Filter, Listed, Search};
use evergrant_core::{Impact, State};

use crate::world::*;

async fn listed(world: &World, id: &str) -> Listed {
    world.engine.dependencies(&admin(), id, None).await.unwrap().remove(0).resource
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
    let found = world.engine.dependencies(&admin(), &id, None).await.unwrap();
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
    watching.orgs.get_mut(&key("fjord")).unwrap().mode = Some(evergrant_core::Mode::Observe);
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

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn failures_are_grouped_by_cause_until_each_variant_succeeds_and_a_source_shows_its_broken_layer() {
    let world = World::green(Setup::default(), &["alpine", "prairie"]).await;
    let (engine, all) = (&world.engine, Filter::default());
    let select = "SELECT ON TABLE FREIGHT.PRICES.DIESEL";
    world.outside(OWNER, &format!("REVOKE {select} FROM ROLE FREIGHT__PRICES__DIESEL__ROLE")).await;
    world.outside(ADMIN, "GRANT ROLE FREIGHT__TRACKING__LANES__ROLE TO ROLE PRAIRIE__F_APPS_RUNNER").await;
    for variant in ["alpine/fuel_cost/default", "prairie/fuel_cost/heavy", "prairie/delays/default"] {
        world.run(variant).await;
    }
    let [group] = engine.failures(&admin(), &all).await.unwrap().try_into().unwrap();
    assert_eq!((group.cause, group.runs.len()), (Some(Cause::ProxySelectMissing), 2));
    let heavy = Filter { variant: Some("Heavy".into()), ..org("prairie") };
    let [run] = engine.runs(&admin(), &heavy).await.unwrap().try_into().unwrap();
    assert_eq!(run.diagnosis.unwrap().runner.unwrap().held, Some(true));

    world.pass(10 * MINUTE).await;
    world.observe().await;
    let sources = engine.sources(&admin(), &all).await.unwrap();
    let source = |name: &str| sources.iter().find(|it| it.table.ends_with(name)).unwrap();
    let layers = Vec::from_iter(source("DIESEL").layers.iter().map(|it| it.state.unwrap()));
    assert_eq!(layers, [State::Synced, State::Failed, State::Synced]);
    assert_eq!(
        (&*source("LANES").holders[0].org, &source("LANES").unexpected),
        ("alpine", &vec!["prairie".to_owned()])
    );
    assert_eq!(source(SHIPMENTS).freshness.as_ref().unwrap().rows, Some(8));

    world.outside(OWNER, &format!("GRANT {select} TO ROLE FREIGHT__PRICES__DIESEL__ROLE")).await;
    let [rerun] = engine.rerun_group(&admin(), &group.id, &org("alpine")).await.unwrap().try_into().unwrap();
    world.ended(&rerun).await;
    let [left] = engine.failures(&admin(), &all).await.unwrap().try_into().unwrap();
    assert_eq!(Vec::from_iter(left.runs.iter().map(|run| &*run.id)), [&*run.id]);
}

#[tokio::test]
async fn a_plan_of_only_what_an_edit_changes_has_the_same_steps_and_reads_no_other_org() {
    let world = World::green(Setup::default(), &["fjord", "prairie"]).await;
    for change in [
        serde_json::json!({"prairie": {"installs": {"delays": {"version": 2}, "fuel_cost": null}}}),
        serde_json::json!({"prairie": null}),
        serde_json::json!({"newcomer": {"installs": {"delays": {"version": 2}}}}),
    ] {
        let edit = Edit { patch: Some(serde_json::json!({"orgs": change})), ..Edit::default() };
        let (whole, mark) = (world.engine.plan(&admin(), &edit).await.unwrap(), world.mark().await);
        let narrow = world.engine.plan(&admin(), &Edit { only_changed: true, ..edit }).await.unwrap();
        assert!(!whole.steps.is_empty() && !whole.changes.is_empty());
        assert_eq!(narrow, whole);
        assert!(world.sent(mark).await.iter().all(|it| !it.sql.contains("FJORD__F_APPS_VIEWER")));
    }
}
