//! Provisioning, drift, runs, rollouts and removals across two accounts.

use super::*;

#[tokio::test]
async fn each_org_is_set_up_mended_run_and_upgraded_in_its_own_account() {
    let pair = Pair::new(Setup::default()).await;
    let (home, away) = (&pair.home, &pair.away);
    let mut first = catalog();
    for (_, org) in first.orgs.iter_mut() {
        let install = org.installs.get_mut(&key("delays")).unwrap();
        (install.version, install.variants) = (1, Default::default());
    }
    let plan = home.engine.plan(&admin(), &Edit { catalog: first.clone(), ..Edit::default() }).await.unwrap();
    let accounts_of = |text: &str| {
        Vec::from_iter(plan.steps.iter().filter(|it| it.sql.starts_with(text)).map(|it| it.account.as_str()))
    };
    assert_eq!(accounts_of(&format!("CREATE ROLE {PROXY}")), ["default", "eu"]);
    home.apply(first).await;
    home.assert_green().await;
    for (world, databases) in [(home, &["FJORD__DB"][..]), (away, &["ALPINE__DB", "TIDEWATER__DB"])] {
        assert_eq!(Vec::from_iter(world.column("SHOW DATABASES LIKE '%__DB'", "name").await), databases);
    }

    // The source has one name in both accounts, and other rows.
    away.account.sql_on(OWNER, "INGEST", &format!("DELETE FROM {SHIPMENTS} WHERE SHIPMENT_ID % 2 = 0")).await;
    for (broken, whole) in [(away, home), (home, away)] {
        let marks = (broken.mark().await, whole.mark().await);
        broken.outside(ADMIN, &revoke_select()).await;
        home.pulse().await;
        assert_eq!((writes(broken, marks.0).await.len(), writes(whole, marks.1).await.len()), (1, 0));
        assert!(broken.can_read(PROXY, SHIPMENTS).await);
    }
    let drifts = home.events(EventKind::Drift).await;
    let mut told = Vec::from_iter(drifts.iter().map(|it| (it.account.as_str(), it.changed_by.is_some())));
    told.sort();
    assert_eq!(told, [("default", true), ("eu", true)]);

    let upgrade = RolloutRequest {
        app: "delays".into(),
        to: 2,
        canaries: vec!["alpine".into()],
        yes: true,
        ..Default::default()
    };
    home.engine.start_rollout(&admin(), &upgrade).await.unwrap();
    home.pass(MINUTE).await;
    let rollout = home.engine.rollout(&admin(), "delays").await.unwrap();
    assert!(
        rollout.orgs.len() == 3 && rollout.orgs.iter().all(|it| it.state == RolloutState::Proved),
        "{rollout:#?}"
    );
    let mut counts = Vec::new();
    for (world, org) in [(home, "FJORD"), (away, "ALPINE")] {
        let sql = format!("SELECT SUM(SHIPMENTS) AS N FROM {org}__DB.DELAYS__DEFAULT.LATE_BY_LANE");
        let viewer = world.account.as_user(&format!("{org}__VIEWER"));
        let mut rows = viewer.sql_on(&format!("{org}__F_APPS_VIEWER"), &format!("{org}__WH"), &sql).await;
        counts.push(rows[0].remove("N").flatten().unwrap().parse::<u32>().unwrap());
    }
    assert!(counts[0] > counts[1] && counts[1] > 0, "{counts:?}");

    home.engine.rotate_service_keys(&admin(), &RotateRequest::default()).await.unwrap();
    home.observe().await;
    home.assert_runs(ALPINE).await;
    home.assert_green().await;
    assert_eq!(home.findings().await, []);
    pair.assert_neither_heard_of_the_other().await;
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn an_org_moves_only_once_nothing_of_it_is_left_behind() {
    let pair = Pair::green(Setup::default()).await;
    let (home, away) = (&pair.home, &pair.away);
    home.assert_runs(FJORD).await;
    for (patch, says) in [
        (json!({"orgs": {"fjord": {"account": "eu"}}}), "evergrant purge fjord"),
        (
            json!({"orgs": {"new": {"account": "asia"}}}),
            "unknown account `asia`: the settings have default, eu",
        ),
        (json!({"sources": {"X.Y.Z": {"accounts": ["asia"]}}}), "unknown account `asia`"),
        (json!({"sources": {SHIPMENTS: {"accounts": ["eu"]}}}), "its account `default` does not have"),
        (
            json!({"sources": {"ALPINE__DB.S.T": {"only_orgs": ["alpine", "fjord"]}}, "orgs": {"fjord": {"reads": ["ALPINE__DB.S.T"]}}}),
            "is in another account",
        ),
    ] {
        let refusal = pair.refusal(patch).await;
        assert!(refusal.contains(says), "{refusal}");
    }

    let mut moved = json!(catalog().orgs[&key("fjord")]);
    moved["account"] = json!("eu");
    home.patch(json!({"orgs": {"fjord": null}})).await;
    home.pass(HOUR).await;
    assert!(home.column("SHOW ROLES LIKE 'FREIGHT%SHIPMENTS%'", "name").await.is_empty());
    assert!(away.can_read("ALPINE__F_APPS_RUNNER", SHIPMENTS).await, "the source of that name stays in eu");
    assert!(pair.refusal(json!({"orgs": {"fjord": moved}})).await.contains("would stay behind"));
    pair.assert_neither_heard_of_the_other().await;

    home.engine
        .purge(&admin(), &PurgeRequest { name: "fjord".into(), confirm: "fjord".into() })
        .await
        .unwrap();
    home.settle().await;
    let mark = home.mark().await;
    home.patch(json!({"orgs": {"fjord": moved}})).await;
    home.assert_runs(FJORD).await;
    assert!(away.can_read("FJORD__F_APPS_VIEWER", "FJORD__DB.DELAYS__DEFAULT.LATE_BY_LANE").await);
    assert_eq!(writes(home, mark).await, [""; 0]);

    // An org that has left the catalog is still removed from, and purged in, its own account.
    home.engine
        .apply(
            &admin(),
            &Edit { patch: Some(json!({"orgs": {"fjord": null}})), yes: true, ..Edit::default() },
        )
        .await
        .unwrap();
    assert!(home.status().await.orgs.iter().all(|it| it.account == eu()));
    home.settle().await;
    home.engine
        .purge(&admin(), &PurgeRequest { name: "fjord".into(), confirm: "fjord".into() })
        .await
        .unwrap();
    home.settle().await;
    assert!(away.column("SHOW DATABASES LIKE 'FJORD%'", "name").await.is_empty());
    assert!(home.sent(mark).await.iter().all(|it| !it.sql.contains("FJORD")));
}

#[tokio::test]
async fn slices_shares_previews_and_connections_are_in_the_orgs_account() {
    let mut pair = Pair::new(Setup { sigma: true, ..Setup::default() }).await;
    let organization = &mut pair.home.settings.sigma.as_mut().unwrap().organization;
    organization.other_accounts.insert(eu(), "CORP-EUROPE".into());
    pair.home.restart().await;
    let (home, away) = (&pair.home, &pair.away);
    home.account.place_elsewhere("CORP.EUROPE").await;
    for world in [home, away] {
        let rows = format!(
            "SELECT '7' AS WHO, '{}' AS PLACE UNION ALL SELECT '8', 'x'",
            world.settings.snowflake.role
        );
        world
            .account
            .sql_on(OWNER, "INGEST", &format!("CREATE TABLE FREIGHT.TRACKING.SALES AS {rows}"))
            .await;
    }
    // Each account numbers its customers by itself, so two orgs may have one tenant value.
    let yaml = format!(
        "sources: {{FREIGHT.TRACKING.SALES: {{tenant_column: WHO}}}}
apps: {{a: {{versions: {{1: {{models: v1, sources: {{s: FREIGHT.TRACKING.SALES}}, dashboard: {{workbook: '{}', database_attribute: db}}}}}}}}}}
orgs:
  fjord: {{tenant: '7', members: [both@example.com], installs: {{a: {{version: 1}}}}}}
  alpine: {{account: eu, tenant: '7', share_with: [CUSTOMER.PROD], members: [both@example.com], installs: {{a: {{version: 1}}}}}}",
        home.account.sigma().publish("A", &[]).await
    );
    let catalog = catalog_of(&[("c.yaml", &yaml), ("v1/mine.sql", "SELECT PLACE FROM {{ source('s') }}")]);
    home.apply(catalog.clone()).await;
    home.assert_green().await;
    for (world, org) in [(home, "fjord"), (away, "alpine")] {
        home.assert_runs(&format!("{org}/a/default")).await;
        let rows = world
            .account
            .sql_on(
                &format!("{}__F_APPS_VIEWER", org.to_uppercase()),
                "INGEST",
                &format!("SELECT * FROM {org}__DB.A__DEFAULT.MINE"),
            )
            .await;
        assert_eq!(json!(rows), json!([{"PLACE": world.settings.snowflake.role}]));
        let request = EmbedRequest {
            org: org.into(),
            app: "a".into(),
            variant: None,
            member: "both@example.com".into(),
        };
        home.engine.embed(&admin(), &request).await.unwrap();
    }
    let connections = home.account.sigma().list("/v2/connections").await;
    let mut named = Vec::from_iter(connections.iter().map(|it| format!("{} {}", it["user"], it["account"])));
    named.sort();
    assert_eq!(named, [r#""ALPINE__VIEWER" "CORP-EUROPE""#, r#""FJORD__VIEWER" "SANDBOX""#]);
    assert_eq!(
        home.column("SHOW SHARES", "name").await.len() + 1,
        away.column("SHOW SHARES", "name").await.len()
    );

    let request = json!({"org": "alpine", "app": "a", "variant": "default", "catalog": catalog});
    let preview =
        home.engine.start_preview(&admin(), serde_json::from_value(request).unwrap()).await.unwrap();
    home.settle().await;
    assert_eq!(home.engine.find_preview(&admin(), &preview.id).await.unwrap().status, RunStatus::Succeeded);
    pair.assert_neither_heard_of_the_other().await;
}
