//! Work that must not grow with the number of orgs, and what is past Snowflake's 10,000 rows.

use evergrant_api::*;
use evergrant_core::*;
use evergrant_snowflake::{Answer, Query, Securable, Session};
use evergrant_sqlapi::Priority;
use evergrant_store::Store;
use serde_json::json;

use crate::{groups::orgs, world::*};

fn pulse_session(world: &World) -> Session {
    let parts = parts(&world.settings, &world.store, &world.clock, &world.account.url());
    Session::new(parts.client, parts.login, Ident::exact("EVERGRANT"), Priority::Pulse)
}

/// Makes this many sources, which the org `acme` reads.
async fn add_sources(world: &World, count: usize) -> Vec<String> {
    let tables = Vec::from_iter((0..count).map(|n| format!("FREIGHT.TRACKING.T{n}")));
    for_each(world, &tables, |it| format!("CREATE TABLE {it} (N INT)")).await;
    let sources = serde_json::Map::from_iter(tables.iter().map(|it| (it.clone(), json!({}))));
    world.patch(json!({"sources": sources, "orgs": {"acme": {"reads": tables}}})).await;
    tables
}

async fn for_each(world: &World, tables: &[String], sql: fn(&String) -> String) {
    world.outside(ADMIN, &Vec::from_iter(tables.iter().map(sql)).join("; ")).await;
}

#[tokio::test]
async fn a_proxy_role_with_more_holders_than_snowflake_lists_is_checked_and_mended() {
    let world = World::green(Setup::default(), &["alpine", "fjord"]).await;
    let listed = format!("SHOW GRANTS OF ROLE {PROXY}");
    // These stand in for the runners of other orgs.
    for thousand in 0..10 {
        if thousand == 9 {
            // By the time of a listing there could be too many, so none is tried.
            let mark = world.mark().await;
            world.pulse().await;
            assert!(world.sent(mark).await.iter().all(|it| it.sql != listed));
        }
        let each = |n| format!("CREATE ROLE A{thousand}_{n}; GRANT ROLE {PROXY} TO ROLE A{thousand}_{n};");
        world
            .account
            .sql("EVERGRANT", &format!("BEGIN {} END", String::from_iter((0..1000).map(each))))
            .await;
    }
    let lost = format!("REVOKE ROLE {PROXY} FROM ROLE FJORD__F_APPS_RUNNER");
    world
        .outside(ADMIN, &format!("{lost}; CREATE ROLE ZED; GRANT ROLE {PROXY} TO ROLE ZED; CREATE USER Z"))
        .await;
    world.outside(ADMIN, &format!("GRANT ROLE {PROXY} TO USER Z")).await;
    world.rebuild_shipments().await;
    world.pulse().await;
    assert!(world.can_read("FJORD__F_APPS_RUNNER", SHIPMENTS).await);
    world.observe().await;
    assert_eq!((world.not_green().await, world.causes().await), Default::default());
    let findings = world.findings().await;
    for stranger in ["role ZED", "user Z"] {
        assert!(findings.iter().any(|it| it.detail.contains(stranger)), "{stranger}: {findings:#?}");
    }
    world
        .outside(ADMIN, &format!("REVOKE ROLE {PROXY} FROM ROLE ZED; REVOKE ROLE {PROXY} FROM USER Z"))
        .await;
    world.pulse().await;
    assert_eq!(world.findings().await, []);
}

#[tokio::test]
async fn the_orgs_of_a_recreated_proxy_role_get_it_back_without_each_listing_all_the_others() {
    let world = World::new(Setup { parameters: None, ..Setup::default() }).await;
    world.apply(orgs(6)).await;
    world.outside(ADMIN, &format!("CREATE OR REPLACE ROLE {PROXY}")).await;
    let mark = world.mark().await;
    world.pulse().await;
    let sent = world.sent(mark).await;
    let for_orgs = sent.iter().filter(|it| it.sql.starts_with(&format!("GRANT ROLE {PROXY} TO"))).count();
    let listings = sent.iter().filter(|it| it.sql == format!("SHOW GRANTS OF ROLE {PROXY}")).count();
    assert!(for_orgs == 6 && listings <= 2, "{for_orgs} grants, {listings} listings");
    assert!(world.can_read("ORG5__F_APPS_RUNNER", SHIPMENTS).await);
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn a_new_drift_does_not_have_the_history_searched_again_for_hundreds_of_older_ones() {
    let mut setup = Setup { parameters: None, ..Setup::default() };
    setup.sandbox.history_lag = MINUTE * 5;
    let world = World::new(setup).await;
    let tables = add_sources(&world, 40).await;
    for_each(&world, &tables, |it| format!("CREATE OR REPLACE ROLE {}__ROLE", it.replace('.', "__"))).await;
    world.pulse().await;
    world.pass(MINUTE / 2).await;
    let unexplained = async || {
        let drifts = world.events(EventKind::Drift).await;
        drifts.iter().filter(|it| it.attribution == Some(Attribution::AwaitingHistory)).count()
    };
    assert!(unexplained().await > 100);

    world.outside(ADMIN, "REVOKE USAGE ON WAREHOUSE ACME__WH FROM ROLE ACME__F_APPS_VIEWER").await;
    let mark = world.mark().await;
    world.engine.sync(&admin(), &org("acme")).await.unwrap();
    world.pass(MINUTE / 12).await;
    assert_eq!(world.sent(mark).await.iter().filter(|it| it.sql.contains("QUERY_HISTORY")).count(), 1);
    world.pass(MINUTE * 12).await;
    assert_eq!(unexplained().await, 0);
}

#[tokio::test]
async fn a_listing_of_the_account_that_fails_is_sent_again_before_one_for_each_of_many_orgs() {
    let world = World::new(Setup { parameters: None, ..Setup::default() }).await;
    for (orgs, failures, statements) in [(100, 1, 2), (100, 2, 102), (20, 1, 21)] {
        let session = pulse_session(&world);
        let roles = (0..orgs).map(|n| Query::role(&Ident::exact(&format!("ORG{n}__VIEWER")))).collect();
        world.account.fault("^SHOW ROLES LIMIT", "sql_error", failures).await;
        let mark = world.mark().await;
        assert!(session.read(&roles).await.iter().all(|(_, answer)| answer.is_ok()));
        assert_eq!(world.sent(mark).await.len(), statements, "{orgs} orgs, {failures} failures");
    }
}

#[tokio::test]
async fn more_warehouses_than_snowflake_lists_take_a_few_statements_and_not_one_each() {
    let world = World::new(Setup { parameters: None, ..Setup::default() }).await;
    let create = |n| format!("CREATE WAREHOUSE ORG{n}__WH INITIALLY_SUSPENDED = TRUE;");
    world
        .account
        .sql("EVERGRANT", &format!("BEGIN {} END", String::from_iter((0..10_050).map(create))))
        .await;
    let session = pulse_session(&world);
    let query = |n| Query::Object(Securable::Warehouse(Ident::exact(&format!("ORG{n}__WH"))));
    for (asked, most_statements) in [(0..10_060, 12), (0..10_060, 11), (10_048..10_052, 4)] {
        let mark = world.mark().await;
        let answers = session.read(&asked.clone().map(query).collect()).await;
        let count =
            |wanted: fn(&Answer) -> bool| answers.iter().filter(|it| wanted(it.1.as_ref().unwrap())).count();
        assert_eq!(
            (count(|it| matches!(it, Answer::Object(_))), count(|it| *it == Answer::Absent)),
            (10_050 - asked.start, asked.end - 10_050)
        );
        assert!(world.sent(mark).await.len() <= most_statements, "{asked:?}");
    }
}

#[tokio::test]
async fn rights_that_come_through_other_roles_are_found_without_a_listing_of_a_large_accounts_roles() {
    let world = World::new(Setup { parameters: None, ..Setup::least_privilege() }).await;
    let many = String::from_iter((0..3000).map(|n| format!("CREATE ROLE R{n};")));
    world.account.sql("EVERGRANT", &format!("BEGIN {many} END")).await;
    let session = pulse_session(&world);
    session.read(&[Query::GroupRoles].into()).await;
    for (script, manages_grants) in [
        ("CREATE ROLE A_B; CREATE ROLE AXB; GRANT MANAGE GRANTS ON ACCOUNT TO ROLE A_B", false),
        ("GRANT ROLE AXB TO ROLE EVERGRANT", false),
        ("GRANT ROLE A_B TO ROLE AXB", true),
        ("REVOKE ROLE AXB FROM ROLE EVERGRANT", false),
        ("GRANT MANAGE GRANTS ON ACCOUNT TO ROLE EVERGRANT", true),
    ] {
        world.outside(ADMIN, script).await;
        let mark = world.mark().await;
        let rights = session.rights().await.unwrap();
        assert_eq!(rights.manages_grants(), manages_grants, "{script}");
        assert!(world.sent(mark).await.iter().all(|it| !it.sql.starts_with("SHOW ROLES LIMIT")), "{script}");
        let by_listing = session.read(&[Query::Rights, Query::HeldRoles].into()).await;
        assert!(by_listing.contains(&(Query::Rights, Ok(Answer::Rights(rights)))), "{script}");
    }
}

#[tokio::test]
async fn a_loss_of_rights_has_no_source_read_again_what_it_could_not_trust() {
    let world = World::new(Setup { parameters: None, ..Setup::default() }).await;
    let tables = add_sources(&world, 8).await;
    world.outside(ADMIN, "REVOKE MANAGE GRANTS ON ACCOUNT FROM ROLE EVERGRANT").await;
    world.pulse().await;
    world.the_one_finding(FindingKind::RightsLost).await;

    // Each of these wakes its source, which finds it amiss.
    let revoke =
        |it: &String| format!("REVOKE SELECT ON TABLE {it} FROM ROLE {}__ROLE", it.replace('.', "__"));
    for_each(&world, &tables, revoke).await;
    let mark = world.mark().await;
    world.pulse().await;
    let sent = Vec::from_iter(world.sent(mark).await.into_iter().map(|it| it.sql));
    let count = |start: &str| sent.iter().filter(|it| it.starts_with(start)).count();
    let counts = ["SHOW GRANTS TO ROLE FREIGHT__", "SHOW GRANTS ON ACCOUNT", "SHOW TABLES"].map(count);
    assert_eq!(counts, [8, 1, 1], "{sent:#?}");

    world.outside(ADMIN, "GRANT MANAGE GRANTS ON ACCOUNT TO ROLE EVERGRANT").await;
    world.pulse().await;
    world.assert_green().await;
    assert!(world.can_read("ACME__F_APPS_RUNNER", &tables[7]).await);
}

#[tokio::test]
async fn an_orgs_part_of_the_catalog_has_no_other_org_and_no_source() {
    let world = World::new(Setup::default()).await;
    world.engine.apply(&admin(), &Edit { catalog: orgs(3), ..Edit::default() }).await.unwrap();
    for (org, count) in [("Org1", 1), ("other", 0)] {
        let part = world.engine.catalog_of(&admin(), None, org).await.unwrap().catalog;
        assert_eq!((part.orgs.len(), part.apps.len(), part.sources.len()), (count, 1, 0), "{org}");
    }
}

#[tokio::test]
async fn a_diagnosis_reads_and_an_edit_stores_no_more_for_sixty_orgs_than_for_three() {
    let mut figures = Vec::new();
    for count in [3, 60] {
        let world = World::new(Setup::default()).await;
        // Only the first org has to exist in Snowflake. The others' runners are made by hand, which is quicker.
        let mut catalog = orgs(count);
        catalog.orgs.iter_mut().skip(1).for_each(|(_, org)| org.mode = Some(Mode::Observe));
        world.apply(catalog).await;
        let runner = |n| {
            format!("CREATE ROLE ORG{n}__F_APPS_RUNNER; GRANT ROLE {PROXY} TO ROLE ORG{n}__F_APPS_RUNNER;")
        };
        world.outside("EVERGRANT", &String::from_iter((1..count).map(runner))).await;
        let question =
            WhyRequest { org: Some("org0".into()), app: Some("a".into()), ..WhyRequest::default() };
        let diagnosis = world.engine.why(&admin(), &question).await.unwrap();
        let rows: u64 = diagnosis.evidence.iter().map(|it| it.row_count).sum();

        let catalogs = async || {
            let mut backup = Vec::new();
            Store::back_up(&world.store_url, world.clock.now(), &mut backup).await.unwrap();
            let text = String::from_utf8(backup).unwrap();
            text.lines().filter(|it| it.contains(r#"\"installs\""#)).map(str::len).sum::<usize>()
        };
        let before = catalogs().await;
        world.patch(json!({"orgs": {"org0": {"title": "First"}}})).await;
        figures.push((rows, catalogs().await - before));
    }
    let [(few_rows, few_bytes), (many_rows, many_bytes)] = figures[..] else { panic!("{figures:?}") };
    assert!(many_rows <= few_rows, "{figures:?}");
    // The revision's time is written without the zeros that its fraction ends in.
    assert!(few_bytes > 0 && many_bytes.abs_diff(few_bytes) <= ".000000".len(), "{figures:?}");
}
