//! Edits that take something away.

use evergrant_api::*;
use evergrant_core::*;
use evergrant_engine::Error;
use serde_json::json;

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
    assert_eq!((world.not_green().await, world.findings().await), ([].into(), vec![]));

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
        edit.catalog.sources.iter_mut().next().unwrap().1.role = Some("EVERGRANT".parse().unwrap())
    };
    assert!(matches!(refusal(&own_role).await, Error::Catalog(_)));
    assert!(matches!(refusal(&|edit| edit.parent = Some(0)).await, Error::Conflict(_)));
    let installed = |edit: &mut Edit| {
        let versions = &mut edit.catalog.apps.get_mut(&key("delays")).unwrap().versions;
        versions.insert(2, versions[&1].clone());
    };
    assert!(matches!(refusal(&installed).await, Error::NeedsApproval { flag: "force", .. }));
}

#[tokio::test]
async fn files_do_not_silently_undo_an_edit_made_elsewhere() {
    let world = World::new(Setup::default()).await;
    let apply = async |edit| world.engine.apply(&admin(), &edit).await;
    let files = |orgs: &[&str], force| Edit { catalog: sample(orgs), force, ..Edit::default() };
    let retitle =
        |title| Edit { patch: Some(json!({"orgs": {"Fjord": {"title": title}}})), ..Edit::default() };
    apply(files(&["fjord"], false)).await.unwrap();
    apply(retitle("Edited")).await.unwrap();
    let refusal = apply(files(&["fjord"], false)).await.unwrap_err();
    assert!(
        matches!(&refusal, Error::NeedsApproval { flag: "force", message } if message.contains("orgs.fjord (revision 2, by admin)"))
    );
    apply(files(&["prairie"], false)).await.unwrap();
    apply(files(&["fjord"], true)).await.unwrap();

    // Files that have caught up may change it again.
    apply(retitle("Again")).await.unwrap();
    let catalog = world.engine.catalog(&admin(), None).await.unwrap().catalog;
    assert!(!apply(Edit { catalog, ..Edit::default() }).await.unwrap().changed);
    apply(files(&["fjord"], false)).await.unwrap();

    apply(Edit { restore: Some(2), yes: true, ..Edit::default() }).await.unwrap();
    let history = world.engine.history(&admin(), Some(1)).await.unwrap();
    assert_eq!((history[0].number, history[0].via), (7, Via::Restore));
    assert_eq!(
        history[0].changes,
        ["orgs.fjord.title: \"Fjørd Sjøfrakt\" → \"Edited\"", "orgs.prairie: removed"]
    );
}

#[tokio::test]
async fn a_patch_is_checked_like_files_and_an_override_that_it_drops_is_named() {
    let world = World::new(Setup::default()).await;
    world.submit(sample(&["fjord", "tidewater"])).await;
    let reading = |table| Edit {
        patch: Some(json!({"orgs": {"fjord": {"installs": {"delays": {"sources": {"shipments": table}}}}}})),
        ..Edit::default()
    };
    assert!(matches!(world.engine.apply(&admin(), &reading(PRIVATE)).await, Err(Error::Catalog(_))));
    let unset = json!({"orgs": {"tidewater": {"installs": {"delays": {"sources": {"shipments": null}}}}}});
    let unset = Edit { patch: Some(unset), ..Edit::default() };
    let warnings = world.engine.plan(&admin(), &unset).await.unwrap().warnings;
    assert_eq!(warnings, [format!("tidewater/delays drops its override shipments = {PRIVATE}")]);
    assert_eq!(world.engine.apply(&admin(), &unset).await.unwrap().warnings, warnings);
}

#[tokio::test]
async fn a_suspension_shuts_the_orgs_users_out_and_is_undone_whole() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    world.assert_runs("fjord/delays/default").await;
    let before = world.snapshot().await;
    world.patch(json!({"orgs": {"fjord": {"suspended": true}}})).await;
    let lost = &before ^ &world.snapshot().await;
    assert!(
        lost.len() == 2
            && lost.iter().all(|fact| fact.contains("FJORD__RUNNER") || fact.contains("FJORD__VIEWER")),
        "{lost:#?}"
    );
    let request = RunRequest {
        org: "fjord".into(),
        app: "delays".into(),
        variant: "default".into(),
        ..RunRequest::default()
    };
    assert!(matches!(world.engine.start_run(&admin(), &request).await, Err(Error::Conflict(_))));
    world.clock.advance(HOUR * 24);
    world.settle().await;
    world.assert_green().await;
    assert_eq!((world.runs().await.len(), world.findings().await), (1, vec![]));

    world.patch(json!({"orgs": {"fjord": {"suspended": false}}})).await;
    assert_eq!(world.snapshot().await, before);
    world.assert_runs("fjord/delays/default").await;
}
