//! What the engine says of two accounts: access, findings, diagnoses, fixes, costs and figures.

use std::collections::BTreeSet;

use super::*;

#[tokio::test]
async fn access_and_findings_keep_two_principals_of_one_name_apart() {
    let pair = Pair::green(Setup::default()).await;
    let (home, away) = (&pair.home, &pair.away);
    home.assert_runs(ALPINE).await;
    let then = home.clock.now();
    home.clock.advance(MINUTE);
    for world in [home, away] {
        world.outside(ADMIN, &format!("CREATE ROLE NOSY; GRANT ROLE {PROXY} TO ROLE NOSY")).await;
    }
    home.observe().await;
    let readers = async |query: serde_json::Value| {
        let report = home.engine.readers(&admin(), &serde_json::from_value(query).unwrap()).await?;
        let is_shown = |name: &str| name == "NOSY" || name.ends_with("__RUNNER");
        let shown = report.readers.iter().filter(|it| is_shown(&it.principal)).map(|it| it.name());
        Ok::<_, Error>(Vec::from_iter(BTreeSet::from_iter(shown)))
    };
    for (query, expected) in [
        (
            json!({"table": SHIPMENTS}),
            &["ALPINE__RUNNER in account eu", "FJORD__RUNNER", "NOSY", "NOSY in account eu"][..],
        ),
        (json!({"table": SHIPMENTS, "account": "default"}), &["FJORD__RUNNER", "NOSY"]),
        (json!({"table": SHIPMENTS, "at": then}), &["ALPINE__RUNNER in account eu", "FJORD__RUNNER"]),
        (json!({"org": "alpine"}), &["ALPINE__RUNNER in account eu"]),
        (json!({"org": "alpine", "at": then}), &["ALPINE__RUNNER in account eu"]),
        (json!({"table": "ALPINE__DB.DELAYS__DEFAULT.LATE_BY_LANE"}), &["ALPINE__RUNNER in account eu"]),
    ] {
        assert_eq!(readers(query.clone()).await.unwrap(), expected, "{query}");
    }
    for query in [
        json!({"table": "ALPINE__DB.S.T", "account": "default"}),
        json!({"table": PRIVATE, "account": "default"}),
        json!({"org": "fjord", "account": "eu"}),
        json!({"table": SHIPMENTS, "account": "asia"}),
    ] {
        assert!(matches!(readers(query.clone()).await, Err(Error::BadRequest(_))), "{query}");
    }

    let [in_default, in_eu] = ["default", "eu"].map(async |account| {
        let mut own = home.findings().await.into_iter().filter(|it| it.account.as_str() == account);
        own.next().filter(|_| own.next().is_none()).unwrap()
    });
    let (in_default, in_eu) = (in_default.await, in_eu.await);
    home.accept(&in_default).await;
    let open =
        Vec::from_iter(home.findings().await.into_iter().filter(|it| it.accepted.is_none()).map(|it| it.id));
    assert_eq!(open, [&*in_eu.id]);
    home.engine.revoke(&admin(), &in_eu.id, &RevokeRequest::default()).await.unwrap();
    home.settle().await;
    assert!(home.can_read("NOSY", SHIPMENTS).await && !away.can_read("NOSY", SHIPMENTS).await);
    pair.assert_neither_heard_of_the_other().await;
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn a_fault_in_one_account_is_diagnosed_alerted_and_fixed_there() {
    let pair = Pair::green(Setup::default()).await;
    let (home, away) = (&pair.home, &pair.away);
    away.outside(ADMIN, &format!("ALTER TABLE {SHIPMENTS} RENAME TO FREIGHT.TRACKING.OLD_SHIPMENTS")).await;
    let run = home.run(ALPINE).await;
    home.assert_runs(FJORD).await;
    let why = async |question| home.engine.why(&admin(), &serde_json::from_value(question).unwrap()).await;
    for (question, account, cause) in [
        (json!({"run": run.id}), "eu", Cause::TableMissing),
        (json!({"org": "alpine", "app": "delays"}), "eu", Cause::TableMissing),
        (json!({"org": "alpine", "error": run.error}), "eu", Cause::TableMissing),
        (json!({"role": "ALPINE__F_APPS_RUNNER", "table": SHIPMENTS}), "eu", Cause::TableMissing),
        (json!({"role": OWNER, "table": SHIPMENTS, "account": "eu"}), "eu", Cause::TableMissing),
        (json!({"role": OWNER, "table": SHIPMENTS}), "default", Cause::None),
        (json!({"org": "fjord", "app": "delays"}), "default", Cause::None),
    ] {
        let found = why(question.clone()).await.unwrap();
        assert_eq!((found.account.as_str(), found.cause), (account, cause), "{question}");
    }
    let across = why(json!({"role": "FJORD__F_APPS_RUNNER", "table": "ALPINE__DB.S.T"})).await;
    assert!(matches!(across, Err(Error::BadRequest(_))));

    home.pass(HOUR).await;
    assert_eq!(home.the_one_red().await.account, eu());
    assert!(home.alerts().await.iter().all(|it| it.account == eu() && it.cause.id.ends_with("@eu")));
    let sources = home.engine.sources(&admin(), &Filter::default()).await.unwrap();
    let listed = |table: &str| {
        Vec::from_iter(sources.iter().filter(|it| it.table == table).map(|it| it.account.as_str()))
    };
    assert_eq!((listed(SHIPMENTS), listed(PRIVATE)), (vec!["default", "eu"], vec!["eu"]));
    let [fix] = &home.engine.fixes(&admin(), &Filter::default()).await.unwrap()[..] else {
        panic!("not one fix")
    };
    assert!(
        fix.account == eu() && fix.script.starts_with("-- Run this in the Snowflake account `eu`."),
        "{fix:?}"
    );
    away.outside(ADMIN, &format!("ALTER TABLE FREIGHT.TRACKING.OLD_SHIPMENTS RENAME TO {SHIPMENTS}")).await;
    home.retry(Filter::default()).await;
    home.assert_runs(ALPINE).await;
    home.assert_green().await;
    pair.assert_neither_heard_of_the_other().await;
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn costs_checks_and_figures_are_each_accounts_own_and_a_key_hears_only_of_its_orgs_account() {
    let store_url = Some(evergrant_harness::Postgres::start().url());
    let pair = Pair::green(Setup { store_url, ..Setup::with(|it| it.pulse = HOUR * 1000) }).await;
    let home = &pair.home;
    for variant in [FJORD, ALPINE] {
        home.assert_runs(variant).await;
    }
    home.clock.advance(HOUR * 12);
    home.engine.refresh_costs(&admin(), None).await.unwrap();
    home.settle().await;
    let mut totals = Vec::new();
    for (account, orgs) in [(None, "alpine fjord"), (Some("default"), "fjord"), (Some("eu"), "alpine")] {
        let query = CostQuery { account: account.map(Into::into), ..CostQuery::default() };
        let report = home.engine.costs(&admin(), &query).await.unwrap();
        let paying =
            BTreeSet::from_iter(report.orgs.iter().filter(|it| !it.apps.is_empty()).map(|it| &*it.org));
        assert_eq!((Vec::from_iter(paying).join(" "), report.reading.error), (orgs.into(), None));
        totals.push(report.credits.0);
    }
    assert_eq!(totals[0], totals[1] + totals[2]);

    let checks = home.engine.checkup(None, false).await.unwrap();
    let logins = checks
        .iter()
        .filter(|it| it.name == "service user")
        .map(|it| (it.account.clone().unwrap(), &*it.detail));
    assert_eq!(
        Vec::from_iter(logins),
        [(AccountKey::default(), "FJORD__RUNNER logged in"), (eu(), "ALPINE__RUNNER logged in")]
    );

    let status = home.status().await;
    assert_eq!(
        Vec::from_iter(status.accounts.iter().map(|it| (it.account.as_str(), it.orgs))),
        [("default", 1), ("eu", 2)]
    );
    let metrics = home.engine.metrics(&admin()).await.unwrap();
    assert!(metrics.contains("evergrant_account_troubles{account=\"eu\"} 0"), "{metrics}");
    let fjords = evergrant_engine::Access { orgs: Orgs::from(Some(&key("fjord"))), ..admin() };
    assert!(!json!(home.engine.status(&fjords).await.unwrap()).to_string().contains("\"eu\""));
    pair.assert_neither_heard_of_the_other().await;
}

#[tokio::test]
async fn with_one_account_no_reply_speaks_of_accounts() {
    let world = World::green(Setup::default(), &["fjord"]).await;
    world
        .outside(ADMIN, &format!("{}; CREATE ROLE NOSY; GRANT ROLE {PROXY} TO ROLE NOSY", revoke_select()))
        .await;
    let plan = world.plan().await;
    world.observe().await;
    let replies = json!([
        plan,
        world.run(FJORD).await,
        world.status().await,
        world.resources().await,
        world.findings().await,
        world.events(EventKind::Drift).await,
        world.engine.catalog(&admin(), None).await.unwrap(),
        world.engine.checkup(None, false).await.unwrap(),
    ]);
    assert!(!replies.to_string().contains("\"account\":") && !replies.to_string().contains("\"accounts\":"));
    assert!(!world.engine.metrics(&admin()).await.unwrap().contains("account_"));
}
