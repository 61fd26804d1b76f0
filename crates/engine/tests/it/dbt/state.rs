//! What a dbt run starts from: incremental models and snapshots.

use super::*;

/// Each run adds one row to it, so its rows show which runs it has been built on.
const LOG: &str = "{{ config(materialized='incremental') }}
select '{{ var('label') }}' || max(mark) as mark from {{ source('pos', 'sales') }}";
const PAST: &str = "snapshots: [{name: past, relation: \"ref('latest')\", config: {unique_key: id, strategy: check, check_cols: all}}]";

fn project() -> Loaded {
    let more: Files = &[
        ("p/models/hidden.sql", LOG),
        ("p/models/marts/shown.sql", LOG),
        ("p/models/latest.sql", "select 1 as id, max(mark) as mark from {{ source('pos', 'sales') }}"),
        ("p/snapshots/past.yml", PAST),
        ("p/models/marts/parsed_by.sql", PARSED_BY),
        ("p/models/marts/mine.sql", "select mark from {{ ref('hidden') }}"),
        ("p/models/marts/history.sql", "select mark from {{ ref('past') }}"),
        (
            "p/tests/no_bad.sql",
            "select mark from {{ ref('mine') }} join {{ ref('history') }} using (mark) union all select mark from {{ ref('mine') }} where mark like '%bad'",
        ),
    ];
    files_of(&[("default: usual", "default: '+'")], more)
}

impl Shop {
    /// The log, and the snapshot.
    async fn state(&self) -> [String; 2] {
        assert_eq!(
            self.seen("SHOWN").await,
            self.seen("MINE").await,
            "published or not, it is the same state"
        );
        [self.seen("MINE").await, self.seen("HISTORY").await]
    }

    async fn run_after(&self, mark: &str, request: Value) -> [String; 2] {
        self.sell(mark).await;
        self.succeeds_with(request).await;
        self.state().await
    }
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn only_a_published_run_without_one_off_params_replaces_the_state() {
    let shop = Shop::with(project()).await;
    shop.assert_runs(ACME).await;
    assert!(!shop.can_read(VIEWER, &format!("{OUTPUT}.HIDDEN")).await);
    let parser = shop.seen("PARSED_BY").await;

    shop.sell("a9bad").await;
    let failed = shop.run(ACME).await;
    assert_eq!(
        (failed.failure, failed.diagnosis.unwrap().cause),
        (Some(RunFailure::CheckFailed), Cause::CheckFailed)
    );
    assert_eq!(shop.state().await, ["+a1", "a1"]);
    shop.outside(OWNER, &format!("DELETE FROM {SALES} WHERE MARK = 'a9bad'")).await;

    assert_eq!(shop.run_after("a2", json!({"params": {"label": "?"}})).await, ["?a2", "a1 a2"]);
    assert_ne!(shop.seen("PARSED_BY").await, parser, "other vars need a parse of their own");
    let published = shop.engine.variants(&admin(), &org("acme")).await.unwrap().remove(0).published.unwrap();
    assert_eq!(json!(published.one_off), json!({"label": "\"?\""}));
    assert!(!shop.can_read(VIEWER, &format!("{OUTPUT}.SHOWN$STATE")).await);

    assert_eq!(shop.run_after("a3", json!({})).await, ["+a1 +a3", "a1 a3"]);
    assert_eq!(shop.retained().await, [""; 0]);
    shop.assert_green().await;
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn dbt_gets_a_one_off_date_and_an_allowed_quote_and_each_day_of_a_backfill_builds_on_the_last() {
    let days = r"{{ config(materialized='incremental') }}
        select '{{ dbt.escape_single_quotes(var('label').replace('\\', '\\\\')) }}{{ var('run_date') }}' as mark";
    let edits: Files = &[("default: usual", "default: '+', allow_quotes: true")];
    let shop = Shop::with(files_of(edits, &[("p/models/marts/mine.sql", days)])).await;
    shop.succeeds_with(json!({"date": "2026-01-05", "params": {"label": r"it's\n"}})).await;
    assert_eq!(shop.seen("MINE").await, r"it's\n2026-01-05");

    // Were the second day a full refresh too, the first day's row would be gone.
    let date = Some("2026-01-31..2026-02-01".into());
    shop.engine
        .start_backfill(&admin(), &RunRequest { date, full_refresh: true, ..run_request(ACME) })
        .await
        .unwrap();
    shop.finish_open_runs().await;
    assert_eq!(shop.seen("MINE").await, "+2026-01-31 +2026-02-01");
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn an_upgrade_rebuilds_incremental_models_and_a_rollback_restores_them_and_no_snapshot_is_lost() {
    let shop = Shop::with(project()).await;
    shop.assert_runs(ACME).await;
    shop.patch(json!({"orgs": {"acme": {"installs": {"shop": {"version": 2}}}}})).await;
    assert_eq!(shop.run_after("a2", json!({})).await, ["+a2", "a1 a2"]);

    shop.sell("a3").await;
    shop.engine
        .roll_back(&admin(), &RollbackRequest { org: "acme".into(), app: "shop".into(), yes: false })
        .await
        .unwrap();
    shop.settle().await;
    shop.finish_open_runs().await;
    assert_eq!(shop.state().await, ["+a1 +a3", "a1 a3"]);
    let [kept] = &shop.retained().await[..] else { panic!("{:?}", shop.findings().await) };
    assert_eq!(shop.marks("EVERGRANT", &format!("{OUTPUT}.{kept}")).await, "a1 a2");
    shop.assert_green().await;
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn a_full_refresh_keeps_snapshots_and_a_change_of_reach_sets_all_state_aside() {
    let shop = Shop::with(project()).await;
    shop.assert_runs(ACME).await;
    assert_eq!(shop.run_after("a2", json!({"full_refresh": true})).await, ["+a2", "a1 a2"]);
    shop.patch(json!({"orgs": {"acme": {"tenant": ["b"]}}})).await;
    shop.finish_open_runs().await;
    assert_eq!(shop.state().await, ["+b1", "b1"]);
    let kept = shop.retained().await;
    assert_eq!(
        Vec::from_iter(kept.iter().map(|it| it.split('$').next().unwrap())),
        ["HIDDEN", "PAST", "SHOWN"]
    );
    for (role, table) in kept.iter().flat_map(|it| [VIEWER, "ACME__F_APPS_RUNNER"].map(|role| (role, it))) {
        assert!(!shop.can_read(role, &format!("{OUTPUT}.{table}")).await, "{role} {table}");
    }
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn other_params_rebuild_and_a_snapshot_outlives_a_version_that_lacks_it_until_it_is_purged() {
    let shop = Shop::with(project()).await;
    shop.assert_runs(ACME).await;
    shop.patch(json!({"orgs": {"acme": {"installs": {"shop": {"variants": {"default": {"params": {"label": "-"}}}}}}}})).await;
    assert_eq!(shop.run_after("a2", json!({})).await, ["-a2", "a1 a2"]);

    let with_snapshot = shop.engine.catalog(&admin(), None).await.unwrap().catalog;
    shop.ship(files_of(&[], &[])).await;
    shop.assert_runs(ACME).await;
    assert!(shop.retained().await.contains(&"PAST".to_owned()));
    shop.apply(with_snapshot).await;
    assert_eq!(shop.run_after("a3", json!({})).await, ["-a3", "a1 a2 a3"]);
    assert_eq!(shop.retained().await, [""; 0]);

    shop.ship(files_of(&[], &[("p/models/marts/past.sql", "select 'model' as mark")])).await;
    shop.assert_runs(ACME).await;
    let kept = shop.retained().await.into_iter().find(|it| it.starts_with("PAST$")).unwrap();
    assert_eq!(
        [shop.seen("PAST").await, shop.marks("EVERGRANT", &format!("{OUTPUT}.{kept}")).await],
        ["model", "a1 a2 a3"]
    );

    let name = format!("{OUTPUT}.{kept}");
    shop.engine.purge(&admin(), &PurgeRequest { name: name.clone(), confirm: name }).await.unwrap();
    shop.settle().await;
    assert!(!shop.retained().await.contains(&kept));
    let left = shop.names(ADMIN, "SHOW TABLES IN DATABASE ACME__DB").await;
    assert!(!left.contains(&kept), "{left}");
    assert_eq!(shop.seen("PAST").await, "model");
}
