//! The report for a past time.

use super::*;

async fn at(world: &World, when: impl ToString) -> Result<AccessReport, Error> {
    world.engine.readers(&admin(), &AccessQuery { at: Some(when.to_string()), ..about("acme") }).await
}

async fn stored_rows(world: &World) -> usize {
    let mut backup = Vec::new();
    evergrant_store::Store::back_up(&world.store_url, world.clock.now(), &mut backup).await.unwrap();
    let text = String::from_utf8(backup).unwrap();
    let history = text.split("{\"table\":").filter(|it| it.starts_with("{\"name\":\"listing_"));
    history.map(|it| it.lines().count()).sum()
}

#[tokio::test]
async fn a_past_time_and_a_past_day_have_those_who_could_read_then_and_say_how_fresh_that_is() {
    the_past_is_answered(shops(Setup::default()).await).await;
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn postgresql_keeps_the_past_support_access_and_a_findings_maker() {
    let postgres = evergrant_harness::Postgres::start();
    let world = shops(Setup { store_url: Some(postgres.url()), ..Setup::default() }).await;
    world.after(&format!("CREATE USER HELPDESK; {}", opening(MINE, "USER BIRCH__VIEWER"))).await;
    let request = json!({"user": "HELPDESK", "org": "acme", "for": "1h", "note": "a ticket"});
    world.engine.grant_support(&admin(), serde_json::from_value(request).unwrap()).await.unwrap();
    world.pass(MINUTE * 2).await;
    assert!(world.user_reads("HELPDESK", MINE).await);
    let leak = world.the_one_finding(FindingKind::CrossOrgAccess).await;
    assert_eq!((&*leak.made_by.unwrap().user, world.status().await.live_leaks), ("ADMIN", 1));
    world.pass(HOUR).await;
    let today = at(&world, world.clock.now().in_tz("UTC").unwrap().date()).await.unwrap();
    assert_eq!(names(&today.readers, false), ["user BIRCH__VIEWER"]);
    assert!(names(&today.readers, true).contains(&"user HELPDESK".into()));
    world
        .after(&opening(MINE, "USER BIRCH__VIEWER").replace("GRANT", "REVOKE").replace(" TO ", " FROM "))
        .await;
    world.clock.advance(HOUR * 24);
    world.observe().await;
    the_past_is_answered(world).await;
}

async fn the_past_is_answered(mut world: World) {
    let start: jiff::Timestamp = world.clock.now();
    let day = start.in_tz("UTC").unwrap().date().tomorrow().unwrap();
    world.advance_to(day.at(9, 0, 0, 0).in_tz("UTC").unwrap().timestamp());
    world
        .after(&format!(
            "CREATE ROLE AUDIT; CREATE USER GUEST; GRANT ROLE AUDIT TO USER GUEST; {}",
            opening(MINE, "ROLE AUDIT")
        ))
        .await;
    let opened = world.clock.now();
    world.clock.advance(HOUR);
    world.after("DROP ROLE AUDIT").await;
    let closed = world.clock.now();
    world.clock.advance(HOUR * 24);
    world.observe().await;
    world.remove("acme").await;
    world.restart().await;

    let leak = ["role AUDIT".to_owned(), "user GUEST".into()];
    for (when, unexpected) in [
        ((opened - HOUR).to_string(), &[][..]),
        ((opened + MINUTE * 30).to_string(), &leak),
        ((closed + MINUTE).to_string(), &[]),
        (day.to_string(), &leak),
        (day.yesterday().unwrap().to_string(), &[]),
    ] {
        let report = at(&world, &when).await.unwrap();
        assert_eq!(names(&report.readers, false), unexpected, "{when}");
        assert!(names(&report.readers, true).contains(&"user ACME__VIEWER".into()), "{when}");
    }
    let before = at(&world, opened - HOUR).await.unwrap();
    assert!(before.read_since <= start + MINUTE, "nothing was read for hours before: {before:#?}");
    assert!(matches!(at(&world, start - HOUR * 48).await, Err(Error::NotFound(_))));
    assert!(matches!(at(&world, world.clock.now() + HOUR).await, Err(Error::BadRequest(_))));
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn the_history_grows_with_changes_and_not_with_sweeps_or_runs() {
    let world = shops(Setup::default()).await;
    let round = async || {
        world.assert_runs(ACME).await;
        world.clock.advance(HOUR);
        world.observe().await;
        stored_rows(&world).await
    };
    let rows = round().await;
    assert_eq!([round().await, round().await, round().await], [rows; 3]);
    world.after("GRANT ROLE ACME__F_APPS_VIEWER TO ROLE SYSADMIN").await;
    assert!((rows + 1..rows + 12).contains(&stored_rows(&world).await));
}
