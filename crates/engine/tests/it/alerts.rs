//! From a fact in Snowflake to a message at a receiver.

use std::time::Duration;

use evergrant_alerts::{Channel, Destination, Route, raise};
use evergrant_api::*;
use evergrant_core::*;
use evergrant_harness::{Postgres, Receiver};

use crate::world::*;

const SOON: Duration = Duration::from_secs(30);
const DIESEL: &str = "SELECT ON TABLE FREIGHT.PRICES.DIESEL";
const DIESEL_ROLE: &str = "ROLE FREIGHT__PRICES__DIESEL__ROLE";

fn webhook(receiver: &Receiver) -> Channel {
    Channel::Webhook(receiver.url().into(), "A".repeat(32).parse().unwrap())
}

/// Adds a route for these orgs, or for all, with a webhook.
fn listen(setup: &mut Setup, name: &str, orgs: &[&str]) -> Receiver {
    let (receiver, alerts) = (Receiver::start(), &mut setup.settings.alerts);
    let route = Route { orgs: orgs.iter().copied().map(key).collect(), ..Route::default() };
    alerts.routes.insert(name.into(), Destination { route, channels: vec![webhook(&receiver)] });
    alerts.site = Some("https://grants.example".into());
    receiver
}

async fn heard(mut setup: Setup, orgs: &[&str]) -> (World, Receiver) {
    let ops = listen(&mut setup, "ops", &[]);
    (World::green(setup, orgs).await, ops)
}

fn messages(receiver: &Receiver) -> Vec<AlertMessage> {
    receiver
        .accepted()
        .into_iter()
        .map(|mut body| serde_json::from_value(body["data"].take()).unwrap())
        .collect()
}

fn kinds(receiver: &Receiver) -> Vec<&'static str> {
    messages(receiver).iter().map(|message| message.kind.into_str()).collect()
}

async fn revoke_diesel(world: &World) {
    world.outside(OWNER, &format!("REVOKE {DIESEL} FROM {DIESEL_ROLE}")).await;
    world.observe().await;
}

async fn grant_diesel(world: &World) {
    world.outside(OWNER, &format!("GRANT {DIESEL} TO {DIESEL_ROLE}")).await;
    world.observe().await;
}

/// Orgs whose app `a` reads a column that can be taken away, and whose app `b` reads `a`'s model.
async fn breakable(setup: Setup, orgs: usize, installs: &str) -> World {
    let orgs = String::from_iter((0..orgs).map(|n| format!("org{n:02}: {{installs: {installs}}}, ")));
    let yaml = format!(
        "sources: {{RESEARCH.LOGS.T: {{}}}}\norgs: {{{orgs}}}\napps:\n  a: {{versions: {{1: {{models: a, sources: {{t: RESEARCH.LOGS.T}}}}}}}}\n  \
         b: {{versions: {{1: {{models: b, sources: {{m: {{app: a, variant: default, model: m}}}}}}}}}}"
    );
    let files = [
        ("c.yaml", &*yaml),
        ("a/m.sql", "SELECT KM FROM {{ source('t') }}"),
        ("b/n.sql", "SELECT KM FROM {{ source('m') }}"),
    ];
    let world = World::new(setup).await;
    rebuild_with(&world, "MILES").await;
    world.apply(catalog_of(&files)).await;
    world
}

async fn rebuild_with(world: &World, column: &str) {
    world.outside(OWNER, &format!("CREATE OR REPLACE TABLE RESEARCH.LOGS.T AS SELECT 1 AS {column}")).await;
}

#[tokio::test]
async fn a_failed_run_is_told_once_with_its_error_and_a_link_and_so_is_its_recovery() {
    let mut setup = Setup::default();
    let ops = listen(&mut setup, "ops", &[]);
    let world = breakable(setup, 1, "{a: {version: 1}, b: {version: 1}}").await;
    world.run("org00/b/default").await;
    world.pass(SOON).await;
    let producer = world.runs().await.into_iter().find(|run| run.app == "a").unwrap();
    let [message] = &messages(&ops)[..] else { panic!("{:#?}", messages(&ops)) };
    assert_eq!(message.names, ["org00/a/default", "org00/b/default"], "a reader has its producer's cause");
    assert!(message.text.contains(producer.error.as_ref().unwrap()), "{message:#?}");
    assert!(message.link.starts_with("https://grants.example/") && message.link.contains(&producer.id));
    assert!(message.at < producer.finished_at.unwrap() + SOON);

    world.run("org00/a/default").await;
    world.pass(HOUR * 2).await;
    rebuild_with(&world, "KM").await;
    for _ in 0..2 {
        world.assert_runs("org00/a/default").await;
        world.pass(SOON).await;
    }
    assert_eq!(kinds(&ops), ["run_failed", "run_recovered"]);
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn one_cause_in_fifty_orgs_sends_one_message_and_an_org_hears_only_of_itself() {
    let mut setup = Setup::with(|settings| settings.pulse = HOUR * 24);
    let (ops, own) = (listen(&mut setup, "ops", &[]), listen(&mut setup, "own", &["org07"]));
    let world =
        breakable(setup, 50, "{a: {version: 1, variants: {default: {schedule: '0 10,11 * * *'}}}}").await;
    world.pass(HOUR * 4).await;
    assert_eq!(world.runs().await.iter().filter(|run| run.status == RunStatus::Failed).count(), 100);
    assert_eq!(Vec::from_iter(messages(&ops).iter().map(|it| (it.count, it.orgs.len()))), [(50, 50)]);
    let [request] = &own.requests()[..] else { panic!("{:#?}", own.requests()) };
    assert!(
        request.body.contains("org07/a/default")
            && !request.body.to_lowercase().replace("org07", "").contains("org0")
    );
    assert_eq!(messages(&own)[0].orgs, ["org07"]);
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn a_new_red_is_told_once_however_often_it_is_retried_and_again_if_it_comes_back() {
    let mut setup = Setup::least_privilege();
    let fjord = listen(&mut setup, "fjord", &["fjord"]);
    let (world, ops) = heard(setup, &["alpine", "fjord"]).await;
    for episode in 1..=2 {
        world.rebuild_shipments().await;
        world.observe().await;
        world.pass(SOON).await;
        world.retry(Filter::default()).await;
        world.pass(MINUTE * 5).await;
        let (red, all) = (world.the_one_red().await, messages(&ops));
        assert_eq!(kinds(&ops), vec!["red"; episode]);
        assert_eq!(
            (&all[0].text, &all[0].contact, &all[0].fix_sql),
            (&red.detail.unwrap(), &red.contact, &red.fix_sql)
        );
        assert_eq!(all[0].orgs, ["alpine", "fjord"]);
        world.outside(OWNER, &red.fix_sql.join(";")).await;
        world.observe().await;
        world.pass(SOON).await;
    }
    assert_eq!(kinds(&fjord), ["red", "red"]);
    assert!(fjord.requests().iter().all(|request| !request.body.to_lowercase().contains("alpine")));
}

#[tokio::test]
async fn rebuilds_mended_drift_and_harmless_findings_raise_nothing() {
    let (world, ops) = heard(Setup::default(), &["alpine", "prairie"]).await;
    let declared = world.engine.findings(&admin(), &Filter::default()).await.unwrap();
    assert!(declared.iter().any(|finding| finding.kind == FindingKind::SharedWrites));
    world.rebuild_shipments().await;
    world.pulse().await;
    world.outside(ADMIN, &format!("CREATE OR REPLACE ROLE {PROXY}")).await;
    world.outside(ADMIN, "GRANT MONITOR ON WAREHOUSE INGEST TO ROLE ALPINE__F_APPS_VIEWER").await;
    world.observe().await;
    world.assert_runs("alpine/delays/default").await;
    world.pass(SOON).await;
    world.the_one_finding(FindingKind::UnexpectedGrant).await;
    assert!(world.events(EventKind::Repaired).await.len() > 1);
    assert_eq!((world.alerts().await, ops.requests().len()), (vec![], 0));
}

#[tokio::test]
async fn a_leak_and_lost_rights_are_told_to_operators_and_an_org_gets_no_details() {
    let mut setup = Setup::default();
    let fjord = listen(&mut setup, "fjord", &["fjord"]);
    let (world, ops) = heard(setup, &["fjord", "tidewater"]).await;
    world
        .outside(ADMIN, "GRANT ROLE TIDEWATER_TMS__EXPORT__SHIPMENTS__ROLE TO ROLE FJORD__F_APPS_RUNNER")
        .await;
    for _ in 0..2 {
        world.observe().await;
        world.pass(SOON).await;
    }
    world.outside(ADMIN, "REVOKE MANAGE GRANTS ON ACCOUNT FROM ROLE EVERGRANT").await;
    world.pass(MINUTE * 4).await;
    let all = messages(&ops);
    assert_eq!(
        Vec::from_iter(all.iter().map(|it| it.cause.name.as_deref().unwrap())),
        ["cross_org_access", "rights_lost"]
    );
    assert!(all[0].text.contains("fjord can reach TIDEWATER_TMS"), "{all:#?}");
    assert_eq!(kinds(&fjord), ["finding"]);
    let listed = format!("{:?}", world.engine.alerts(&admin(), &org("fjord")).await.unwrap());
    assert!(!(listed + &fjord.requests()[0].body).to_lowercase().contains("tidewater"));
}

#[tokio::test]
async fn only_a_long_outage_is_told_and_then_its_end_too() {
    let (mut world, ops) = heard(Setup::default(), &["fjord"]).await;
    for (length, expected) in [(MINUTE * 3, &[][..]), (MINUTE * 20, &["outage"][..])] {
        world.account.fault(".", "http_503", u64::MAX).await;
        world.pass(length / 2).await;
        world.restart().await;
        world.pass(length / 2).await;
        assert_eq!((world.causes().await, &kinds(&ops)[..]), (vec!["unreachable".into()], expected));
        world.account.clear_faults().await;
        world.pass(MINUTE * 2).await;
    }
    assert_eq!(kinds(&ops), ["outage", "outage_ended"]);
}

#[tokio::test]
async fn slots_missed_in_downtime_are_one_message() {
    let (mut world, ops) =
        heard(Setup::with(|settings| settings.pulse = HOUR * 6), &["fjord", "prairie"]).await;
    world.pass(HOUR * 24).await;
    assert_eq!((world.runs().await.len(), kinds(&ops)), (1, vec![]));
    world.clock.advance(HOUR * 24 * 8);
    world.restart().await;
    world.pass(SOON).await;
    assert_eq!(kinds(&ops), ["slot_missed"]);
    assert_eq!(messages(&ops)[0].names, ["fjord/delays/default", "prairie/fuel_cost/heavy"]);
}

#[tokio::test]
async fn receivers_that_answer_429_and_500_get_the_alert_in_the_end_across_a_restart() {
    let (mut setup, slack) = (Setup::default(), Receiver::start());
    let (hook, healthy) = (listen(&mut setup, "ops", &[]), listen(&mut setup, "healthy", &[]));
    setup.settings.alerts.routes.get_mut("ops").unwrap().channels.push(Channel::Slack(slack.url().into()));
    for receiver in [&slack, &hook] {
        receiver.answer(500, &[]);
        receiver.answer(500, &[]);
        receiver.answer(429, &["Retry-After: 120"]);
        receiver.answer(500, &[]);
    }
    let facts = |receiver| kinds(receiver).into_iter().filter(|kind| !kind.starts_with("outage")).count();
    let mut world = World::green(setup, &["prairie"]).await;
    revoke_diesel(&world).await;
    world.pass(SOON).await;
    world.store.raise(&[raise::of_message(world.clock.now(), "1", "a report", "text", None)]).await.unwrap();
    world.restart().await;
    world.pass(MINUTE).await;
    assert_eq!(
        [slack.requests().len(), hook.requests().len(), facts(&healthy)],
        [3, 3, 2],
        "Retry-After holds its own channel"
    );
    assert_eq!(world.causes().await, ["alerts_delayed"]);

    world.pass(MINUTE * 5).await;
    assert_eq!((facts(&hook), slack.accepted().len() >= 2, world.causes().await), (2, true, vec![]));
    let tries = Vec::from_iter(hook.requests().into_iter().filter(|it| it.body.contains("DIESEL")));
    assert!(tries.iter().all(|it| it.headers["webhook-id"] == tries[0].headers["webhook-id"]));
    assert_ne!(tries[0].headers["webhook-timestamp"], tries.last().unwrap().headers["webhook-timestamp"]);
}

#[tokio::test]
async fn a_message_is_given_up_when_it_is_refused_for_good_or_for_three_days() {
    let mut setup = Setup::with(|settings| settings.pulse = HOUR * 100);
    let (gone, broken) = (listen(&mut setup, "gone", &[]), listen(&mut setup, "broken", &[]));
    gone.answer(410, &[]);
    (0..100).for_each(|_| broken.answer(503, &["Retry-After: 999999999"]));
    let world = World::new(setup).await;
    world.store.raise(&[raise::of_message(world.clock.now(), "1", "a report", "text", None)]).await.unwrap();
    world.pass(HOUR * 80).await;
    let outbox = world.engine.outbox(&admin(), &Filter::default()).await.unwrap();
    let reports = outbox.iter().filter(|it| it.message.kind == AlertKind::Report);
    let ends = Vec::from_iter(reports.map(|it| (it.channel.as_str(), it.status, it.tries > 1)));
    assert_eq!(
        ends,
        [("gone/webhook", DeliveryStatus::Failed, false), ("broken/webhook", DeliveryStatus::Failed, true)]
    );
}

#[tokio::test]
async fn replicas_send_each_message_once() {
    let (world, ops) =
        heard(Setup { store_url: Some(Postgres::start().url()), ..Setup::default() }, &["prairie"]).await;
    let other = world.replica(&world.account.url()).await;
    let reports =
        Vec::from_iter((0..20).map(|n| raise::of_message(world.clock.now(), &n.to_string(), "a", "b", None)));
    world.store.raise(&reports).await.unwrap();
    tokio::try_join!(world.engine.work_off(), other.work_off()).unwrap();
    world.pass(SOON).await;
    assert_eq!(kinds(&ops), ["report"; 20]);
}

#[tokio::test]
async fn a_silence_holds_an_alert_until_it_ends_or_is_lifted() {
    let (world, ops) = heard(Setup::with(|settings| settings.pulse = HOUR), &["prairie"]).await;
    let silence = async |cause: Option<String>| {
        let request = SilenceRequest { until: "2h".into(), cause, ..SilenceRequest::default() };
        world.engine.silence(&admin(), &request).await.unwrap()
    };
    silence(None).await;
    revoke_diesel(&world).await;
    world.pass(HOUR).await;
    assert_eq!(kinds(&ops).len(), 0);
    world.pass(HOUR + SOON).await;
    assert_eq!(kinds(&ops), ["red"]);

    grant_diesel(&world).await;
    world.pass(SOON).await;
    let second = silence(Some(messages(&ops)[0].cause.id.clone())).await;
    revoke_diesel(&world).await;
    world.pass(HOUR).await;
    assert_eq!(kinds(&ops), ["red"]);
    world.engine.lift_silence(&admin(), &second.id).await.unwrap();
    world.pass(SOON).await;
    assert_eq!((kinds(&ops), world.engine.silences(&admin()).await.unwrap()), (vec!["red", "red"], vec![]));
}

#[tokio::test]
async fn a_channel_that_refuses_its_messages_shows_in_status_and_metrics_and_the_others_hear_of_it() {
    let (mut setup, slack) = (Setup::default(), Receiver::start());
    let hook = listen(&mut setup, "ops", &[]);
    setup.settings.alerts.routes.get_mut("ops").unwrap().channels.push(Channel::Slack(slack.url().into()));
    (0..2).for_each(|_| slack.answer(404, &[]));
    let mut world = World::new(setup).await;
    let report = async |world: &World, id| {
        world
            .store
            .raise(&[raise::of_message(world.clock.now(), id, "a report", "text", None)])
            .await
            .unwrap();
        world.pass(HOUR / 4).await;
    };
    report(&world, "1").await;
    world.restart().await;
    let trouble = world.status().await.troubles.remove(0);
    assert_eq!(
        (&*trouble.cause, &*trouble.message),
        ("alerts_undelivered", "ops/slack: it answered 404 Not Found: channel_not_found")
    );
    assert!(
        world
            .engine
            .metrics(&admin())
            .await
            .unwrap()
            .contains(r#"evergrant_troubles{cause="alerts_undelivered"} 1"#)
    );
    assert_eq!((kinds(&hook), slack.requests().len()), (vec!["report", "outage"], 2));
    assert!(messages(&hook)[1].text.contains("channel_not_found"));
    report(&world, "2").await;
    assert_eq!((kinds(&hook)[2..].to_vec(), world.causes().await), (vec!["report", "outage_ended"], vec![]));
}

#[tokio::test]
async fn a_dead_slack_webhook_that_is_the_only_channel_shows_in_status_and_metrics_until_it_is_back() {
    let (mut setup, slack) = (Setup::default(), Receiver::start());
    let destination =
        Destination { route: Route::default(), channels: vec![Channel::Slack(slack.url().into())] };
    setup.settings.alerts.routes.insert("ops".into(), destination);
    // The report, and the alert about its loss.
    (0..2).for_each(|_| slack.answer(404, &[]));
    let world = World::new(setup).await;
    for (id, causes) in [("1", vec!["alerts_undelivered"]), ("2", vec![])] {
        let report = raise::of_message(world.clock.now(), id, "a report", "text", None);
        world.store.raise(&[report]).await.unwrap();
        world.pass(HOUR / 4).await;
        assert_eq!(world.causes().await, causes);
        let metrics = world.engine.metrics(&admin()).await.unwrap();
        assert_eq!(metrics.contains(r#"evergrant_troubles{cause="alerts_undelivered"} 1"#), id == "1");
        assert_eq!(slack.accepted().is_empty(), id == "1");
    }
}

#[tokio::test]
async fn slack_gets_one_message_a_second() {
    let (mut setup, slack) = (Setup::default(), Receiver::start());
    let destination =
        Destination { route: Route::default(), channels: vec![Channel::Slack(slack.url().into())] };
    setup.settings.alerts.routes.insert("ops".into(), destination);
    let world = World::new(setup).await;
    let report = |id| raise::of_message(world.clock.now(), id, "a report", "text", None);
    world.store.raise(&["1", "2", "3"].map(report)).await.unwrap();
    for sent in 1..=3 {
        world.engine.work_off().await.unwrap();
        assert_eq!(slack.requests().len(), sent);
        world.clock.advance(Duration::from_secs(1));
    }
}
