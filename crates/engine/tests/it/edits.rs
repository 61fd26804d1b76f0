//! Edits that take something away.

use evergrant_engine::Error;
use evergrant_model::view::*;

use crate::world::*;

#[tokio::test]
async fn a_removed_org_loses_all_but_its_data() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    let before = world.snapshot().await;
    world.apply(sample(&["fjord", "tidewater"])).await;
    world.assert_runs("tidewater/delays/default").await;

    let edit = Edit { catalog: sample(&["fjord"]), prune: true, ..Edit::default() };
    assert!(matches!(
        world.engine.apply(&admin(), &edit).await,
        Err(Error::NeedsApproval { flag: "yes", .. })
    ));
    assert_eq!(world.status().await.revision, 2);
    world.apply(edit.catalog).await;
    world.assert_green().await;
    let left = &world.snapshot().await ^ &before;
    assert!(
        left.iter().all(|fact| fact.contains("TIDEWATER__DB") && !fact.contains("ROLE TIDEWATER")),
        "{left:#?}"
    );
    assert_eq!(world.column("SHOW TABLES IN DATABASE TIDEWATER__DB", "name").await.len(), 2);
    assert!(
        world
            .findings()
            .await
            .iter()
            .any(|finding| finding.kind == FindingKind::RetainedData && finding.orgs == ["tidewater"])
    );
    assert_eq!(Vec::from_iter(world.status().await.orgs.into_iter().map(|it| it.org)), ["fjord"]);
}

#[tokio::test]
async fn an_old_version_keeps_its_access_until_the_new_one_has_run() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    world.assert_runs("fjord/delays/default").await;
    let mut catalog = sample(&["fjord"]);
    catalog.orgs.get_mut(&key("fjord")).unwrap().installs.get_mut(&key("delays")).unwrap().version = 1;
    world.apply(catalog).await;
    assert!(world.can_read("FJORD__F_APPS_RUNNER", "FREIGHT.TRACKING.LANES").await);
    assert!(world.can_read("FJORD__DELAYS_APP__2__READER", "FJORD__DB.DELAYS__DEFAULT.LATE_BY_LANE").await);
    assert_eq!(world.in_state(State::Failed).await, []);

    world.assert_runs("fjord/delays/default").await;
    world.assert_green().await;
    let roles = world.column("SHOW ROLES", "name").await;
    assert!(
        !roles.contains("FJORD__DELAYS_APP__2__READER") && !roles.contains("FREIGHT__TRACKING__LANES__ROLE"),
        "{roles:?}"
    );
}

#[tokio::test]
async fn a_refused_edit_stores_nothing() {
    let world = World::new(Setup::default()).await;
    world.submit(sample(&["fjord"])).await;
    let refusal = async |change: &dyn Fn(&mut Edit)| {
        let mut edit = Edit { catalog: sample(&["fjord", "prairie"]), ..Edit::default() };
        change(&mut edit);
        let error = world.engine.apply(&admin(), &edit).await.unwrap_err();
        assert_eq!(world.status().await.revision, 1);
        error
    };
    let own_role = |edit: &mut Edit| {
        edit.catalog.sources.values_mut().next().unwrap().role = Some("EVERGRANT".parse().unwrap())
    };
    assert!(matches!(refusal(&own_role).await, Error::Catalog(_)));
    assert!(matches!(refusal(&|edit| edit.parent = Some(0)).await, Error::Conflict(_)));
    let installed = |edit: &mut Edit| {
        let versions = &mut edit.catalog.apps.get_mut(&key("delays")).unwrap().versions;
        versions.insert(2, versions[&1].clone());
    };
    assert!(matches!(refusal(&installed).await, Error::NeedsApproval { flag: "force", .. }));
}
