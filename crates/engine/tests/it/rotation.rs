//! New keys for the service users, a new secrets key, and network policies.

use std::collections::BTreeSet;

use evergrant_api::*;
use evergrant_core::{Ident, *};
use evergrant_engine::Engine;
use evergrant_reconcile::OVERLAP;
use evergrant_snowflake::NetworkPolicies;
use evergrant_sqlapi::KeyPair;

use crate::world::*;

const RUN: &str = "fjord/delays/default";
const RUNNER: &str = "FJORD__RUNNER";

impl World {
    pub async fn rotate(&self) {
        self.engine.rotate_service_keys(&admin(), &RotateRequest::default()).await.unwrap();
        self.settle().await;
    }

    /// The runner's, then the viewer's.
    pub async fn rotations(&self) -> Vec<RotationState> {
        self.service_keys().await.iter().map(|key| key.state).collect()
    }

    async fn service_keys(&self) -> Vec<ServiceKey> {
        self.engine.service_keys(&admin(), &Filter::default()).await.unwrap()
    }

    /// The fingerprints that Snowflake has for a user.
    pub async fn keys_of(&self, user: &str) -> BTreeSet<String> {
        self.column(&format!("DESC USER {user}"), "value")
            .await
            .into_iter()
            .filter(|it| it.starts_with("SHA256:"))
            .collect()
    }

    async fn assert_only_new_keys(&self, earlier: &[ServiceKey]) {
        for key in self.service_keys().await {
            assert_eq!(
                (key.state, self.keys_of(&key.user).await),
                (RotationState::Current, [key.fingerprint.clone()].into())
            );
            assert!(earlier.iter().all(|earlier| earlier.fingerprint != key.fingerprint));
        }
        self.assert_runs(RUN).await;
    }
}

#[tokio::test]
async fn no_run_fails_before_during_or_after_a_rotation_and_the_old_key_goes() {
    let (world, mut catalog) = (World::new(Setup::default()).await, sample(&["fjord"]));
    let install = catalog.orgs.get_mut(&key("fjord")).unwrap().installs.get_mut(&key("delays")).unwrap();
    install.variants.insert(key("other"), Default::default());
    world.apply(catalog).await;
    for _ in ["into the second slot", "and back"] {
        let before = world.service_keys().await;
        world.account.fault("^CALL", "hang", 1).await;
        let run = world.start(RUN).await;
        world.pass(MINUTE / 6).await;
        world.rotate().await;
        assert_eq!(
            (world.rotations().await, world.keys_of(RUNNER).await.len()),
            (vec![RotationState::Overlapping; 2], 2)
        );
        world.assert_runs("fjord/delays/other").await;
        world.pass(OVERLAP).await;
        // The statement that the old key sent is polled, and stopped, with the new one.
        world.engine.cancel(&admin(), &run.id).await.unwrap();
        assert_eq!(world.ended(&run).await.error.as_deref(), Some("Cancelled by admin."));
        world.assert_only_new_keys(&before).await;
    }
    assert_eq!(world.events(EventKind::Drift).await, []);
    world.assert_green().await;
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn whatever_becomes_of_a_write_runs_go_on_and_the_rotation_ends() {
    let mut world = World::green(Setup::default(), &["fjord"]).await;
    for (statement, fault) in
        [("SET RSA", "lost_reply"), ("UNSET RSA", "http_503"), (" SET RSA", "sql_error")]
    {
        let before = world.service_keys().await;
        world.account.fault(&format!("^ALTER USER {RUNNER}.*{statement}"), fault, 20).await;
        world.rotate().await;
        for _ in 0..2 {
            world.restart().await;
            world.assert_runs(RUN).await;
            world.pass(OVERLAP / 2).await;
        }
        world.account.clear_faults().await;
        if fault == "sql_error" {
            assert_eq!(world.rotations().await[0], RotationState::Failed);
            world.the_one_finding(FindingKind::RotationFailed).await;
            world.rotate().await;
        }
        world.pass(OVERLAP * 2).await;
        world.assert_only_new_keys(&before).await;
    }
    assert_eq!(world.findings().await, []);
}

#[tokio::test]
async fn a_strangers_key_is_left_alone_and_an_emergency_leaves_no_key_of_ours() {
    let world =
        World::green(Setup::with(|settings| settings.user_key_life = Some(HOUR * 24)), &["fjord"]).await;
    let (before, theirs) = (world.service_keys().await, KeyPair::generate().unwrap());
    world
        .outside(ADMIN, &format!("ALTER USER FJORD__VIEWER SET RSA_PUBLIC_KEY_2 = '{}'", theirs.public_key()))
        .await;
    world.clock.advance(HOUR * 24);
    world.observe().await;
    assert_eq!(
        world.rotations().await,
        [RotationState::Overlapping, RotationState::Failed],
        "keys of that age rotate by themselves"
    );
    assert_eq!(
        world.keys_of("FJORD__VIEWER").await,
        [before[1].fingerprint.clone(), theirs.fingerprint()].into()
    );

    let rotated = world.service_keys().await;
    world.outside(ADMIN, &format!("ALTER USER {RUNNER} SET DISABLED = TRUE")).await;
    world.observe().await;
    world.unlock(RUNNER).await;
    let keys = world.keys_of(RUNNER).await;
    assert!(
        keys.len() == 1 && !keys.contains(&before[0].fingerprint) && !keys.contains(&rotated[0].fingerprint)
    );
    world.assert_runs(RUN).await;
}

#[tokio::test]
async fn the_secrets_key_is_rotated_with_no_moment_in_which_a_run_fails() {
    let mut world = World::green(Setup::default(), &["fjord"]).await;
    let start = async |world: &World, with_old: bool| {
        let mut parts = parts(&world.settings, &world.store, &world.clock, &world.account.url());
        let old = std::mem::replace(&mut parts.secrets_key, "the new secrets key".into());
        parts.settings.other_secrets_key = with_old.then_some(old);
        Engine::start(parts).await
    };
    world.engine = start(&world, true).await.unwrap();
    world.assert_runs(RUN).await;
    assert!(start(&world, false).await.is_err());
    for (resealed, current) in [(2, 0), (0, 2)] {
        assert_eq!(
            world.engine.rotate_secrets_key(&admin()).await.unwrap(),
            Resealed { resealed, current, unreadable: vec![] }
        );
    }
    world.engine = start(&world, false).await.unwrap();
    world.assert_runs(RUN).await;
    assert!(
        Engine::start(parts(&world.settings, &world.store, &world.clock, &world.account.url()))
            .await
            .is_err()
    );
}

#[tokio::test]
async fn service_users_carry_their_network_policy_and_get_it_back() {
    let mut world = World::green(Setup::default(), &["fjord"]).await;
    let policies = "CREATE NETWORK POLICY ENGINE ALLOWED_IP_LIST = ('127.0.0.0/8'); CREATE NETWORK POLICY SIGMA ALLOWED_IP_LIST = ('192.0.2.1'); \
        GRANT USAGE ON NETWORK POLICY ENGINE TO ROLE EVERGRANT";
    world.outside(ADMIN, policies).await;
    world.settings.snowflake.network_policies =
        NetworkPolicies { runner: Some(Ident::exact("ENGINE")), viewer: Some(Ident::exact("SIGMA")) };
    world.restart().await;
    world.apply(sample(&["fjord"])).await;
    assert!(world.the_one_red().await.attempts[0].error.contains("SIGMA"));
    world.outside(ADMIN, "GRANT USAGE ON NETWORK POLICY SIGMA TO ROLE EVERGRANT").await;
    world.retry(org("fjord")).await;
    world.apply(sample(&["fjord", "tidewater"])).await;

    world.outside(ADMIN, &format!("ALTER USER {RUNNER} UNSET NETWORK_POLICY")).await;
    world.observe().await;
    assert_eq!(world.events(EventKind::Drift).await[0].after, "network policy unset instead of ENGINE");
    for (user, policy) in [(RUNNER, "ENGINE"), ("FJORD__VIEWER", "SIGMA"), ("TIDEWATER__RUNNER", "ENGINE")] {
        assert_eq!(
            world.column(&format!("SHOW PARAMETERS LIKE 'network_policy' IN USER {user}"), "value").await,
            [policy.to_owned()].into()
        );
    }
    world.assert_runs(RUN).await;
    world.assert_green().await;

    world.outside(ADMIN, "ALTER NETWORK POLICY ENGINE SET BLOCKED_IP_LIST = ('127.0.0.1')").await;
    assert!(world.run(RUN).await.error.unwrap().contains("not allowed to access"));
}
