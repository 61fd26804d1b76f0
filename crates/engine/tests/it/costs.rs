//! Credits and quotas, beside what the account itself has metered.

use evergrant_api::*;
use evergrant_core::*;
use evergrant_engine::Access;
use serde_json::json;

use crate::world::*;

const DAY: std::time::Duration = std::time::Duration::from_hours(24);
const FJORD: &str = "fjord/delays/default";

fn setup() -> Setup {
    Setup::with(|it| (it.pulse, it.costs) = (DAY * 100, HOUR * 3))
}

impl World {
    async fn costs(&self) -> CostReport {
        self.engine.refresh_costs(&admin(), None).await.unwrap();
        self.settle().await;
        self.engine.costs(&admin(), &CostQuery::default()).await.unwrap()
    }

    async fn costs_of(&self, org: &str) -> OrgCosts {
        self.costs().await.orgs.into_iter().find(|it| it.org == org).unwrap()
    }

    /// Keeps fjord's X-Small warehouse running, at a credit an hour.
    async fn burn(&self, hours: u32) {
        for _ in 0..hours * 60 {
            self.account
                .sql_on("FJORD__F_APPS_RUNNER", "FJORD__WH", &format!("SELECT COUNT(*) FROM {SHIPMENTS}"))
                .await;
            self.clock.advance(MINUTE);
        }
    }

    async fn open_dashboard(&self) {
        let sql = "SELECT * FROM FJORD__DB.DELAYS__DEFAULT.LATE_BY_LANE";
        self.account.as_user("FJORD__VIEWER").sql_on("FJORD__F_APPS_VIEWER", "FJORD__WH", sql).await;
    }

    async fn quota_alerts(&self) -> Vec<String> {
        self.alerts()
            .await
            .into_iter()
            .rev()
            .filter(|it| it.kind == AlertKind::Quota)
            .filter_map(|it| it.cause.name)
            .collect()
    }
}

#[tokio::test]
async fn the_parts_add_up_to_the_accounts_figure_and_each_run_has_its_own() {
    let world = World::new(setup()).await;
    let pool = json!({"names": {"warehouse": "POOL"}, "warehouse": null});
    world.outside(ADMIN, "CREATE WAREHOUSE POOL").await;
    let catalog = evergrant_catalog::patched(
        &sample(&["alpine", "fjord", "prairie"]),
        &json!({"orgs": {"alpine": pool, "prairie": pool}}),
    );
    world.apply(catalog.unwrap()).await;
    let [own, shared] = [world.run(FJORD).await, world.run("alpine/delays/severe").await];
    assert_eq!([own.status, shared.status], [RunStatus::Succeeded; 2]);
    world.open_dashboard().await;
    assert_eq!(world.reread(&own).await.credits, None);

    // The timer reads them, and the next read has what the first one cost.
    world.pass(HOUR * 4).await;
    assert!(world.reread(&own).await.credits > Some(Credits::ZERO));
    let report = world.costs().await;
    let metered = "SELECT SUM(credits_used) AS N FROM SNOWFLAKE.ACCOUNT_USAGE.WAREHOUSE_METERING_HISTORY WHERE warehouse_name <> 'EVERGRANT_WH'";
    let metered: Credits =
        world.account.sql_on(ADMIN, "EVERGRANT_WH", metered).await[0]["N"].as_ref().unwrap().parse().unwrap();
    let rows = world.engine.cost_rows(&admin(), &CostQuery::default()).await.unwrap();
    let of_engine: Credits =
        rows.iter().filter(|it| it.part == CostPart::Engine && it.org.is_none()).map(|it| it.credits).sum();
    assert!(
        (report.credits - of_engine - metered).0.abs() < 10 && of_engine > Credits::ZERO,
        "{metered} {report:#?}"
    );
    assert_eq!(report.parts.values().copied().sum::<Credits>(), report.credits);

    let org = |name: &str| report.orgs.iter().find(|it| it.org == name).unwrap();
    for (run, is_idle_its_own) in [(own, true), (shared, false)] {
        let (costs, credits) = (org(&run.org), world.reread(&run).await.credits.unwrap());
        let variants = [VariantCosts { variant: run.variant.clone(), credits, runs: 1 }].into();
        assert_eq!(costs.apps, [AppCosts { app: run.app.clone(), credits, variants }]);
        assert_eq!(costs.parts.contains_key(&CostPart::Idle), is_idle_its_own);
        let customer = Access { role: Role::Customer, orgs: Some(&key(&run.org)).into(), ..admin() };
        assert_eq!(world.engine.run(&customer, &run.id).await.unwrap().credits, None);
    }
    assert!(
        org("fjord").parts[&CostPart::Dashboards] > Credits::ZERO
            && report.parts[&CostPart::SharedWarehouses] > Credits::ZERO
    );
    assert_eq!(org("prairie").credits, Credits::ZERO);

    let limited = Access { orgs: Some(&key("fjord")).into(), ..admin() };
    let seen = world.engine.costs(&limited, &CostQuery::default()).await.unwrap();
    assert_eq!((seen.credits, &seen.orgs[..]), (org("fjord").credits, std::slice::from_ref(org("fjord"))));

    // What an org has used stays its own when it is gone.
    world.patch(json!({"orgs": {"fjord": null}})).await;
    assert_eq!(world.costs_of("fjord").await.credits, seen.credits);
}

#[tokio::test]
async fn a_day_without_drift_keeps_the_history_warehouse_under_half_a_credit() {
    let usual = evergrant_engine::Settings::default().costs;
    let setup = Setup::with(|it| (it.pulse, it.sweep, it.costs) = (HOUR, HOUR * 6, usual));
    let world = World::green(setup, &["fjord"]).await;
    world.pass(DAY + MINUTE * 5).await;
    let metered = "SELECT SUM(credits_used) AS N FROM SNOWFLAKE.ACCOUNT_USAGE.WAREHOUSE_METERING_HISTORY WHERE warehouse_name = 'EVERGRANT_WH'";
    let rows = world.account.sql_on(ADMIN, "INGEST", metered).await;
    let credits: f64 = rows[0]["N"].as_ref().unwrap().parse().unwrap();
    // Eight reads of the costs, each billed for at least a minute at a credit an hour.
    assert!((0.13..0.5).contains(&credits), "{credits}");
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn without_a_monitor_a_quota_holds_scheduled_runs_and_leaves_the_rest() {
    let world = World::green(setup(), &["fjord"]).await;
    let hourly = json!({"delays": {"variants": {"default": {"schedule": "0 * * * *"}}}});
    world.patch(json!({"orgs": {"fjord": {"credit_quota": 1.2, "installs": hourly}}})).await;
    world.burn(1).await;
    let costs = world.costs_of("fjord").await;
    assert_eq!(
        (costs.held, costs.monitor, world.quota_alerts().await),
        (false, Some(MonitorState::Missing), vec!["80%".into()])
    );
    assert!(costs.forecast > costs.month);
    world.burn(1).await;
    assert!(world.costs_of("fjord").await.held);
    let count = world.runs().await.len();
    world.pass(HOUR * 4).await;
    assert_eq!(
        (world.runs().await.len(), world.quota_alerts().await),
        (count, vec!["80%".into(), "100%".into()])
    );
    let schedule = world.engine.schedules(&admin(), &org("fjord")).await.unwrap().remove(0);
    assert_eq!((schedule.held_by_quota, schedule.next_at), (true, None));
    let question =
        WhyRequest { org: Some("fjord".into()), app: Some("delays".into()), ..WhyRequest::default() };
    assert!(world.engine.why(&admin(), &question).await.unwrap().notes[0].contains("credit quota"));
    world.open_dashboard().await;
    world.assert_runs(FJORD).await;

    let raise = Edit { patch: Some(json!({"orgs": {"fjord": {"credit_quota": 50}}})), ..Edit::default() };
    let own_admin = Access { orgs: Some(&key("fjord")).into(), ..admin() };
    world.engine.apply(&own_admin, &raise).await.unwrap_err();
    world.engine.apply(&admin(), &raise).await.unwrap();
    world.pass(HOUR).await;
    assert_eq!(world.runs().await.len(), count + 2);
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn the_printed_monitor_stops_the_warehouse_why_names_it_and_its_loss_is_told() {
    for setup in [setup(), Setup { manage_grants: false, ..setup() }] {
        let world = World::green(setup, &["fjord"]).await;
        world.patch(json!({"orgs": {"fjord": {"credit_quota": 1}}})).await;
        let script = world.costs_of("fjord").await.monitor_sql;
        for statement in [&script[0], &script[3]] {
            world.account.try_sql("EVERGRANT", statement).await.unwrap_err();
        }
        world.outside(ADMIN, &script.join(";")).await;
        assert_eq!(world.costs_of("fjord").await.monitor, Some(MonitorState::InPlace));
        world.assert_green().await;
        world
            .outside(
                ADMIN,
                "ALTER WAREHOUSE FJORD__WH SET AUTO_SUSPEND = 0; ALTER WAREHOUSE FJORD__WH RESUME",
            )
            .await;
        world.clock.advance(HOUR);
        let diagnosis = world.run(FJORD).await.diagnosis.unwrap();
        assert_eq!(
            (diagnosis.cause, diagnosis.summary.contains("FJORD__QUOTA")),
            (Cause::WarehouseUnavailable, true)
        );
        assert!(!world.costs_of("fjord").await.held);

        world.outside(ADMIN, "ALTER RESOURCE MONITOR FJORD__QUOTA SET CREDIT_QUOTA = 99").await;
        let costs = world.costs_of("fjord").await;
        assert_eq!((costs.monitor, costs.held), (Some(MonitorState::Different), true));
        assert_eq!(world.quota_alerts().await, ["100%", "monitor"]);
        world.outside(ADMIN, &costs.monitor_sql.join(";")).await;
        assert_eq!(world.costs_of("fjord").await.monitor, Some(MonitorState::InPlace));
    }
}

#[tokio::test]
async fn credits_that_cannot_be_read_keep_their_last_figures_and_say_so() {
    let world = World::green(setup(), &["fjord"]).await;
    world.patch(json!({"orgs": {"fjord": {"credit_quota": 9}}})).await;
    world.assert_runs(FJORD).await;
    let before = world.costs().await;
    world.outside(ADMIN, "REVOKE DATABASE ROLE SNOWFLAKE.USAGE_VIEWER FROM ROLE EVERGRANT").await;
    world.pass(HOUR * 7).await;
    let after = world.costs().await;
    assert_eq!((after.credits, after.reading.read_at), (before.credits, before.reading.read_at));
    assert!(after.reading.error.unwrap().contains("WAREHOUSE_METERING_HISTORY"));
    assert_eq!((world.quota_alerts().await, world.causes().await), (vec!["unread".into()], vec![]));
}

#[tokio::test]
async fn an_upgrade_that_makes_runs_dearer_is_marked() {
    let world = World::green(setup(), &["prairie"]).await;
    world.assert_runs("prairie/delays/default").await;
    world.patch(json!({"orgs": {"prairie": {"warehouse": {"size": "large"}, "installs": {"delays": {"version": 2}}}}})).await;
    world.assert_runs("prairie/delays/default").await;
    let jumps = world.costs_of("prairie").await.jumps;
    assert_eq!(Vec::from_iter(jumps.iter().map(|it| (it.from_version, it.to_version))), [(1, 2)]);
}

#[tokio::test]
async fn monitors_that_cannot_be_read_are_a_trouble_until_they_can() {
    let world = World::green(setup(), &["fjord"]).await;
    world.patch(json!({"orgs": {"fjord": {"credit_quota": 9}}})).await;
    world.account.fault("^SHOW RESOURCE MONITORS", "sql_error", 1).await;
    assert_eq!(world.costs_of("fjord").await.monitor, Some(MonitorState::Missing));
    assert!(world.status().await.troubles[0].message.starts_with("Resource monitors were not read"));
    world.costs().await;
    assert_eq!(world.status().await.troubles, []);
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn warehouses_and_monitors_past_ten_thousand_are_asked_for_in_parts() {
    let mut world = World::new(setup()).await;
    // They start as the orgs' do and come before them, so the first LIKE is cut off too.
    let others = (0..10_050).map(|n| {
        format!(
            "CREATE WAREHOUSE WH__A{n} INITIALLY_SUSPENDED = TRUE; GRANT MONITOR ON WAREHOUSE WH__A{n} TO ROLE EVERGRANT; \
             CREATE RESOURCE MONITOR A{n}; GRANT MONITOR ON RESOURCE MONITOR A{n} TO ROLE EVERGRANT;"
        )
    });
    world.account.sql(ADMIN, &format!("BEGIN {} END", String::from_iter(others))).await;
    let org = |name| json!({"credit_quota": 5, "names": {"warehouse": name}, "warehouse": {}});
    world.patch(json!({"orgs": {"x": org("WH__X"), "y": org("WH__Y")}})).await;
    world.restart().await;
    world.observe().await;
    world.assert_green().await;
    world.outside(ADMIN, &world.costs_of("x").await.monitor_sql.join(";")).await;
    let found = Vec::from_iter(world.costs().await.orgs.into_iter().map(|it| it.monitor));
    assert_eq!(found, [Some(MonitorState::InPlace), Some(MonitorState::Missing)]);
    assert_eq!(world.status().await.troubles, []);
}
