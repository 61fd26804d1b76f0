//! What the report says of a clean account, of what it could not read, and to an auditor.

use super::*;

#[tokio::test]
async fn a_clean_account_is_quiet_and_each_reader_has_its_reason() {
    let world = shops(Setup::default()).await;
    world.after(&format!("CREATE USER ANALYST; GRANT ROLE {OWNER} TO USER ANALYST")).await;
    let report = world.readers("acme").await;
    assert_eq!(
        (world.findings().await, names(&report.readers, false), &report.unread),
        (vec![], vec![], &vec![])
    );
    assert_eq!(report.covers, [SALES, PRIVATE, "ACME__DB"]);
    let reason =
        |name: &str| report.readers.iter().find(|it| it.principal == name).map(|it| it.reason.unwrap());
    assert_eq!(
        ["ACME__VIEWER", "EVERGRANT", "ADMIN", "ANALYST", "FREIGHT__TRACKING__SALES__ROLE", "BIRCH__RUNNER"]
            .map(reason),
        [
            Some(Reason::Org),
            Some(Reason::Engine),
            Some(Reason::AccountAdmin),
            Some(Reason::SourceTeam),
            Some(Reason::Proxy),
            None
        ]
    );
    let viewer = report.readers.iter().find(|it| it.principal == "ACME__VIEWER").unwrap();
    assert_eq!(
        json!(viewer.paths),
        json!([{
            "exposure": "live", "expected": true, "privilege": "SELECT", "tables": [MINE],
            "through": ["ACME__F_APPS_VIEWER", "ACME__SHOP_APP__1__READER"],
        }])
    );

    // A sliced table is read through its slices too.
    let sliced = world.readers(SALES).await;
    let birch = sliced.readers.iter().find(|it| it.principal == "BIRCH__RUNNER").unwrap();
    assert!(
        birch.expected && birch.paths[0].tables == ["BIRCH__DB._SLICES.FREIGHT__TRACKING__SALES"],
        "{birch:#?}"
    );

    world.outside(OWNER, &format!("CREATE VIEW FREIGHT.PRICES.COPY AS SELECT * FROM {SALES}")).await;
    let body = format!("BEGIN RETURN (SELECT COUNT(*) FROM {SALES}); END");
    let procedure = "FREIGHT.PRICES.PEEK() RETURNS INT LANGUAGE SQL EXECUTE AS OWNER";
    world.account.sql(OWNER, &format!("CREATE PROCEDURE {procedure} AS $${body}$$")).await;
    world.observe().await;
    assert_eq!(
        BTreeSet::from_iter(world.readers("acme").await.not_followed),
        ["view FREIGHT.PRICES.COPY", "procedure FREIGHT.PRICES.PEEK()"]
            .map(|it| format!("{it}, of role {OWNER}"))
            .into()
    );
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn the_page_of_a_source_counts_every_way_in_and_why_follows_a_database_role() {
    let (world, lanes) = (shops(Setup::default()).await, "FREIGHT.TRACKING.LANES");
    let unexpected = async || {
        let sources = world.engine.sources(&admin(), &Filter::default()).await.unwrap();
        sources.into_iter().find(|it| it.table == lanes).unwrap().unexpected
    };
    let script = format!(
        "CREATE ROLE R; GRANT ROLE FREIGHT__TRACKING__LANES__ROLE TO ROLE R; CREATE ROLE OWN; {}; CREATE DATABASE ROLE FREIGHT.D; {}",
        opening(lanes, "ROLE OWN"),
        opening(lanes, "DATABASE ROLE FREIGHT.D").split_once(';').unwrap().1
    );
    world.after(&script).await;
    for (what, to) in [
        ("ROLE FREIGHT__TRACKING__LANES__ROLE", "USER BIRCH__RUNNER"),
        ("ROLE R", "ROLE BIRCH__F_APPS_VIEWER"),
        ("ROLE OWN", "ROLE BIRCH__SHOP_APP__1__READER"),
        ("ROLE ACME__F_APPS_RUNNER", "ROLE BIRCH__F_APPS_RUNNER"),
        ("ROLE R", "ROLE PUBLIC"),
        ("DATABASE ROLE FREIGHT.D", "ROLE BIRCH__F_APPS_RUNNER"),
    ] {
        assert_eq!(unexpected().await, [""; 0], "before {what} to {to}");
        world.after(&format!("GRANT {what} TO {to}")).await;
        assert_eq!(unexpected().await, ["birch"], "{what} to {to}");
        world.after(&format!("REVOKE {what} FROM {to}")).await;
    }

    world.outside(ADMIN, "CREATE ROLE ASKER; GRANT DATABASE ROLE FREIGHT.D TO ROLE ASKER").await;
    let question = serde_json::from_value(json!({"role": "ASKER", "table": lanes})).unwrap();
    let diagnosis = world.engine.why(&admin(), &question).await.unwrap();
    assert_eq!((diagnosis.cause, diagnosis.chain), (Cause::None, vec!["ASKER".into(), "D".into()]));
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn what_could_not_be_read_is_named() {
    let world = shops(Setup::default()).await;
    world.account.fail_with("^SHOW GRANTS ON DATABASE ACME__DB", "out of order", 1000).await;
    world.observe().await;
    let (report, status) = (world.readers("acme").await, world.status().await);
    assert!(report.unread.iter().any(|it| it.contains("SHOW GRANTS ON DATABASE ACME__DB")), "{report:#?}");
    assert!(report.markdown().contains("Not read: ") && !status.troubles.is_empty());

    let limited = shops(Setup::least_privilege()).await;
    limited.after(&format!("CREATE ROLE AUDIT; {}", opening(MINE, "ROLE AUDIT"))).await;
    let unread = limited.readers(MINE).await.unread;
    assert!(unread.iter().any(|it| it.starts_with("Who holds") && it.contains("AUDIT")), "{unread:?}");
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn past_the_limit_of_other_principals_neither_the_report_nor_the_findings_seem_whole() {
    let world = shops(Setup::default()).await;
    world.observe().await;
    assert!(!world.status().await.findings_partial && world.readers("acme").await.unread.is_empty());
    world.after(&String::from_iter((0..600).map(|n| format!("CREATE USER U{n};")))).await;
    assert!(world.status().await.findings_partial && !world.readers("acme").await.unread.is_empty());
}

#[tokio::test]
async fn an_org_that_has_gone_is_withheld_too() {
    let world = shops(Setup::default()).await;
    let (viewer, day) = ("GRANT ROLE ACME__F_APPS_VIEWER", world.clock.now().strftime("%F").to_string());
    world.after(&format!("CREATE ROLE BIRCH_TEAM; CREATE USER BIRCHBOT; {viewer} TO ROLE BIRCH_TEAM; {viewer} TO USER BIRCHBOT")).await;
    world.clock.advance(MINUTE);
    world.remove("birch").await;
    world.clock.advance(MINUTE);
    world.after("CREATE ROLE LATER; GRANT ROLE ACME__F_APPS_VIEWER TO ROLE LATER").await;
    let scoped = evergrant_engine::Access { orgs: Orgs::from(Some(&key("acme"))), ..admin() };
    for report in [
        world.engine.readers_for_auditor(&admin(), &about("acme")).await,
        world.engine.readers_for_auditor(&admin(), &AccessQuery { at: Some(day), ..about("acme") }).await,
        world.engine.readers(&scoped, &about("acme")).await,
    ] {
        let unexpected = BTreeSet::from_iter(names(&report.unwrap().readers, false));
        assert_eq!(Vec::from_iter(unexpected), ["role LATER", "role [withheld]", "user [withheld]"]);
    }
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn the_observe_only_set_up_gives_the_same_report_and_findings_and_sends_no_write() {
    let mut world = shops(Setup::default()).await;
    world
        .after(&format!("CREATE ROLE R; {}; GRANT ROLE R TO USER BIRCH__VIEWER", opening(MINE, "ROLE R")))
        .await;
    let everyone = |report: AccessReport| {
        BTreeSet::from_iter([true, false].into_iter().flat_map(|it| names(&report.readers, it)))
    };
    let (full, leak) =
        (everyone(world.readers(MINE).await), world.the_one_finding(FindingKind::CrossOrgAccess).await);

    let (role, user, warehouse) =
        (Ident::exact("WATCHER"), Ident::exact("EVERGRANT"), Ident::exact("EVERGRANT_WH"));
    let strength = evergrant_snowflake::Strength::ObserveOnly;
    world.outside(ADMIN, &evergrant_snowflake::setup_sql(&role, &user, None, strength, &warehouse)).await;
    (world.settings.snowflake.role, world.settings.mode) = (role, Mode::Observe);
    let mut world = world.with_another_store().await;
    let mark = world.mark().await;
    world.apply(catalog()).await;
    world.observe().await;

    assert_eq!(everyone(world.readers(MINE).await), full);
    assert!(world.findings().await.iter().any(|it| it.is_live_leak() && it.fix_sql == leak.fix_sql));
    let status = world.status().await;
    assert_eq!((status.troubles, status.findings_partial, status.totals.failed), (vec![], false, 0));
    let adopt = evergrant_api::AdoptRequest { all: true, yes: true, ..Default::default() };
    let refusal = world.engine.adopt(&admin(), &adopt).await.unwrap_err().to_string();
    assert!(refusal.contains("may only observe"), "{refusal}");
    assert_eq!(world.writes(mark).await, [""; 0]);
    assert!(!world.can_read("WATCHER", MINE).await);

    // A role with no privilege at all sees nothing, and says so.
    world.outside(ADMIN, "CREATE ROLE BLIND; GRANT ROLE BLIND TO USER EVERGRANT").await;
    (world.settings.snowflake.role, world.store_url) =
        (Ident::exact("BLIND"), format!("{}.blind", world.store_url));
    world.restart().await;
    world.engine.work_off().await.unwrap();
    let status = world.status().await;
    assert!(
        status.findings_partial && status.troubles.iter().any(|it| it.cause == "cannot_see"),
        "{status:#?}"
    );
}

#[tokio::test]
async fn an_auditors_form_and_a_key_for_one_org_name_no_other_org() {
    let world = shops(Setup::default()).await;
    world.after("GRANT ROLE ACME__F_APPS_VIEWER TO ROLE BIRCH__F_APPS_VIEWER").await;
    let scoped = evergrant_engine::Access { orgs: Orgs::from(Some(&key("acme"))), ..admin() };
    for subject in ["acme", MINE, SALES] {
        let for_auditor = world.engine.readers_for_auditor(&admin(), &about(subject)).await.unwrap();
        let for_key = world.engine.readers(&scoped, &about(subject)).await.unwrap();
        for text in
            [for_auditor.markdown(), json!(for_auditor.rows()).to_string(), json!(for_key).to_string()]
        {
            assert!(!text.to_uppercase().contains("BIRCH"), "{subject}: {text}");
        }
        let hidden = names(&for_auditor.readers, false);
        assert_eq!(
            hidden.contains(&"user [withheld]".into()),
            subject != SALES,
            "the leak itself is not hidden"
        );
    }
    for subject in ["birch", "BIRCH__DB.SHOP__DEFAULT.MINE", SHIPMENTS] {
        assert!(
            matches!(world.engine.readers(&scoped, &about(subject)).await, Err(Error::NotFound(_))),
            "{subject}"
        );
    }
    for (subject, is_bad) in
        [("FREIGHT.TRACKING", true), ("FREIGHT.TRACKING.NOTHING", false), ("nobody", false)]
    {
        let refusal = world.engine.readers(&admin(), &about(subject)).await.unwrap_err();
        assert_eq!(matches!(refusal, Error::BadRequest(_)), is_bad, "{refusal}");
    }
}
