//! What the API has accepted is done, in the order of acceptance, whatever comes in between.

use evergrant_api::*;
use evergrant_core::*;
use evergrant_engine::Error;
use serde_json::json;

use crate::world::*;

/// While `work` runs, the store refuses every write to `table`.
async fn refusing(world: &World, table: &str, work: impl AsyncFnOnce()) {
    let store = rusqlite::Connection::open(world.store_url.trim_start_matches("sqlite://")).unwrap();
    for change in ["INSERT", "UPDATE", "DELETE"] {
        let trigger = format!(
            "CREATE TRIGGER no_{change} BEFORE {change} ON {table} BEGIN SELECT RAISE(FAIL, 'no'); END"
        );
        store.execute_batch(&trigger).unwrap();
    }
    work().await;
    store.execute_batch("DROP TRIGGER no_INSERT; DROP TRIGGER no_UPDATE; DROP TRIGGER no_DELETE").unwrap();
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn what_was_accepted_is_done_after_the_store_has_refused_writes() {
    for table in ["inventory", "ledger", "commands"] {
        let world = World::green(Setup::default(), &["alpine"]).await;
        world
            .patch(json!({"orgs": {"alpine": {"installs": {"delays": {"variants": {"severe": null}}}}}}))
            .await;
        let outside = "GRANT ROLE ALPINE__F_APPS_VIEWER TO ROLE USERADMIN; ALTER USER ALPINE__VIEWER SET DISABLED = TRUE";
        world.outside(ADMIN, outside).await;
        world.observe().await;
        let (engine, name) = (&world.engine, "ALPINE__DB.DELAYS__SEVERE");
        let runner_key =
            async || engine.service_keys(&admin(), &org("alpine")).await.unwrap().remove(0).fingerprint;
        let old_key = runner_key().await;

        let finding = world.findings().await.into_iter().find(|it| !it.grants.is_empty()).unwrap();
        engine.purge(&admin(), &PurgeRequest { name: name.into(), confirm: name.into() }).await.unwrap();
        engine.revoke(&admin(), &finding.id, &RevokeRequest::default()).await.unwrap();
        engine.rotate_service_keys(&admin(), &RotateRequest::default()).await.unwrap();
        engine
            .retry(&admin(), &RetryRequest { unlock: vec!["ALPINE__VIEWER".into()], ..Default::default() })
            .await
            .unwrap();
        refusing(&world, table, async || _ = engine.work_off().await).await;
        assert_eq!(runner_key().await, old_key, "with {table} refused, the work cannot have been done yet");

        world.pass(MINUTE).await;
        world.assert_green().await;
        assert_eq!(world.findings().await, [], "{table}");
        assert!(
            !world.column("SHOW SCHEMAS IN DATABASE ALPINE__DB", "name").await.contains("DELAYS__SEVERE"),
            "{table}"
        );
        assert_eq!(
            Vec::from_iter(world.holders("ALPINE__F_APPS_VIEWER").await),
            ["ALPINE__VIEWER"],
            "{table}"
        );
        assert_ne!(runner_key().await, old_key, "{table}");
    }
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn an_adoption_after_a_release_that_was_held_up_ends_adopted() {
    // The release gets nowhere, or only as far as one kind of statement.
    for held_up in ["^(ALTER|GRANT|REVOKE|DROP)", "^GRANT OWNERSHIP", "^ALTER USER", "^DROP"] {
        let world = World::new(Setup { parameters: None, ..Setup::default() }).await;
        world.outside(ADMIN, "CREATE DATABASE FJORD__DB; CREATE ROLE FJORD__F_APPS_RUNNER; CREATE USER FJORD__RUNNER TYPE = SERVICE").await;
        let mut catalog = sample(&["fjord"]);
        catalog.orgs.iter_mut().for_each(|(_, org)| org.mode = Some(Mode::Observe));
        world.apply(catalog).await;
        let adopt = AdoptRequest {
            account: Default::default(),
            orgs: vec!["fjord".into()],
            all: false,
            repair: true,
            yes: true,
        };
        world.engine.adopt(&admin(), &adopt).await.unwrap();
        world.settle().await;

        world.account.fault(held_up, "http_503", u64::MAX).await;
        world.engine.release(&admin(), &ReleaseRequest { org: "fjord".into() }).await.unwrap();
        world.engine.work_off().await.unwrap();
        world.engine.adopt(&admin(), &adopt).await.unwrap();
        world.account.clear_faults().await;
        world.pass(MINUTE * 3).await;
        world.assert_runs("fjord/delays/default").await;
        world.assert_green().await;

        // It still knows whose the user was.
        world.engine.release(&admin(), &ReleaseRequest { org: "fjord".into() }).await.unwrap();
        world.settle().await;
        assert_eq!(
            Vec::from_iter(world.column("SHOW USERS LIKE 'FJORD__RUNNER'", "owner").await),
            [ADMIN],
            "{held_up}"
        );
    }
}

async fn restore(world: &World, revision: u64) -> Result<Applied, Error> {
    let applied =
        world.engine.apply(&admin(), &Edit { restore: Some(revision), yes: true, ..Edit::default() }).await;
    world.settle().await;
    applied
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn a_removed_org_that_is_restored_has_its_data_and_runs_whatever_part_of_the_removal_was_refused() {
    for refused in ["^$", "^DROP USER", "^DROP ROLE", "^REVOKE", "^DROP"] {
        let world = World::green(Setup::default(), &["fjord"]).await;
        world.assert_runs("fjord/delays/default").await;
        let tables =
            Vec::from_iter(world.column("SHOW TABLES IN SCHEMA FJORD__DB.DELAYS__DEFAULT", "name").await);
        world.account.fail_with(refused, "no", u64::MAX).await;
        world.patch(json!({"orgs": {"fjord": null}})).await;
        world.account.clear_faults().await;

        restore(&world, 1).await.unwrap();
        assert!(
            world.can_read("FJORD__F_APPS_VIEWER", &format!("FJORD__DB.DELAYS__DEFAULT.{}", tables[0])).await,
            "{refused}"
        );
        world.assert_runs("fjord/delays/default").await;
        world.assert_green().await;
        assert_eq!(world.findings().await, [], "{refused}");
    }
}

#[tokio::test]
async fn a_users_key_is_deleted_once_the_user_is_read_back_as_gone() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    world.account.fail_with("^DROP USER IF EXISTS FJORD__RUNNER", "no", 3).await;
    world.patch(json!({"orgs": {"fjord": null}})).await;
    let stored =
        async || Vec::from_iter(world.store.secrets().await.unwrap().into_iter().map(|(name, _)| name));
    assert_eq!(stored().await, ["snowflake:user:FJORD__RUNNER"]);
    world.retry(Filter::default()).await;
    assert_eq!(stored().await, [""; 0]);
}

#[tokio::test]
async fn a_restore_does_not_give_an_earlier_customer_the_data_of_a_later_one_with_the_same_key() {
    let world = World::new(Setup::default()).await;
    let first = world.patch(json!({"orgs": {"cove": {"title": "First"}}})).await.revision;
    world.patch(json!({"orgs": {"cove": null}})).await;
    world
        .engine
        .purge(&admin(), &PurgeRequest { name: "cove".into(), confirm: "cove".into() })
        .await
        .unwrap();
    world.settle().await;
    let second = world.patch(json!({"orgs": {"cove": {"title": "Second"}}})).await.revision;
    for is_removed in [false, true] {
        if is_removed {
            world.patch(json!({"orgs": {"cove": null}})).await;
        }
        let refusal = restore(&world, first).await.unwrap_err().to_string();
        assert!(refusal.contains("COVE__DB still holds the data of another"), "{refusal}");
    }
    restore(&world, second).await.unwrap();
    world.assert_green().await;
}

#[tokio::test]
async fn under_a_freeze_a_load_waits_and_a_rotation_is_refused_or_waits() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    let variant = json!({"default": {"schedule": "after_sources", "timezone": null}});
    world.patch(json!({"orgs": {"fjord": {"installs": {"delays": {"variants": variant}}}}})).await;
    let engine = &world.engine;
    let runner_key =
        async || engine.service_keys(&admin(), &org("fjord")).await.unwrap().remove(0).fingerprint;
    let old_key = runner_key().await;
    engine.rotate_service_keys(&admin(), &RotateRequest::default()).await.unwrap();
    engine.freeze(&admin(), Default::default()).await.unwrap();

    assert!(matches!(
        engine.rotate_service_keys(&admin(), &RotateRequest::default()).await,
        Err(Error::Conflict(_))
    ));
    world.rebuild_shipments().await;
    let mark = world.mark().await;
    let [run] = engine.sources_loaded(&admin(), SHIPMENTS).await.unwrap().runs.try_into().unwrap();
    world.pass(MINUTE * 5).await;
    assert_eq!((world.writes(mark).await, world.reread(&run).await.status), (vec![], RunStatus::Queued));

    engine.unfreeze(&admin(), None).await.unwrap();
    assert_eq!(world.ended(&run).await.status, RunStatus::Succeeded);
    assert_ne!(runner_key().await, old_key);
}
