//! Previews: what they show, and that they leave nothing behind and change nothing.

use evergrant_engine::{Access, Error};

use super::*;

const MODELS: Files = &[("dbt: p", "models: m"), ("pos.sales", "sales"), ("[marts]", "[mine]")];
const MINE: (&str, &str) = ("m/mine.sql", "SELECT MARK, 1 AS OLD FROM {{ source('sales') }}");

fn ci(orgs: Option<&str>) -> Access {
    Access { actor: "ci".into(), role: Role::Ci, orgs: Orgs(orgs.map(|org| [key(org)].into())), member: None }
}

impl Shop {
    async fn start_preview(&self, access: &Access, path: &str, files: Loaded) -> Result<Preview, Error> {
        self.upload(&files).await;
        let RunRequest { org, app, variant, params, .. } = run_request(path);
        self.engine
            .start_preview(
                access,
                PreviewRequest { org, app, variant, version: None, params, catalog: files.catalog },
            )
            .await
    }

    pub(super) async fn preview(&self, access: &Access, path: &str, files: Loaded) -> Result<Preview, Error> {
        let before =
            (self.snapshot().await, self.column("SHOW USERS", "name").await, self.runs().await.len());
        let started = self.start_preview(access, path, files).await?;
        self.settle().await;
        assert_eq!(
            (self.snapshot().await, self.column("SHOW USERS", "name").await, self.runs().await.len()),
            before
        );
        self.engine.find_preview(access, &started.id).await
    }
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn a_preview_of_a_dbt_project_builds_on_a_copy_of_the_state_and_shows_counts_and_columns() {
    let past = (
        "p/snapshots/past.yml",
        "snapshots: [{name: past, relation: \"source('pos', 'sales')\", config: {unique_key: brand, strategy: check, check_cols: all}}]",
    );
    let shop = Shop::with(files_of(
        &[],
        &[past, ("p/models/marts/old.sql", "select mark, 1 as n from {{ ref('past') }}")],
    ))
    .await;
    shop.assert_runs(ACME).await;
    shop.outside(OWNER, &format!("UPDATE {SALES} SET MARK = 'a2' WHERE BRAND = 'a'")).await;
    let changed: Files = &[
        past,
        ("p/models/marts/old.sql", "select mark, 1 as m from {{ ref('past') }}"),
        ("p/models/marts/new.sql", "select mark from {{ source('pos', 'sales') }}"),
        ("p/tests/fails.sql", "select * from {{ ref('new') }}"),
    ];
    let preview = shop.preview(&ci(Some("acme")), ACME, files_of(&[], changed)).await.unwrap();
    assert_eq!(
        (preview.status, preview.failure),
        (RunStatus::Failed, Some(RunFailure::CheckFailed)),
        "{:?}",
        preview.error
    );
    assert_eq!(
        json!(preview.diff),
        json!([
            {"model": "mine", "rows_before": 1, "rows_after": 1, "columns_added": [], "columns_removed": []},
            {"model": "new", "rows_before": null, "rows_after": 1, "columns_added": ["MARK"], "columns_removed": []},
            {"model": "old", "rows_before": 1, "rows_after": 2, "columns_added": ["M"], "columns_removed": ["N"]},
        ])
    );
    assert_eq!(
        [shop.seen("OLD").await, shop.marks("EVERGRANT", &format!("{OUTPUT}.PAST")).await],
        ["a1", "a1"]
    );
    shop.assert_dbt_is_gone().await;
}

#[tokio::test]
async fn a_previews_sql_reads_only_the_orgs_rows_and_writes_only_to_its_scratch_schema() {
    let writable = [("{sales: FREIGHT", "{log: RESEARCH.LOGS.ESTIMATES, sales: FREIGHT")];
    let shop = Shop::with(files_of(&[MODELS, &writable].concat(), &[MINE])).await;
    shop.assert_runs(ACME).await;
    let access = ci(Some("acme"));
    let preview = shop
        .preview(&access, ACME, files_of(MODELS, &[("m/mine.sql", "SELECT * FROM {{ source('sales') }}")]))
        .await
        .unwrap();
    assert_eq!(
        (preview.status, preview.models[0].rows),
        (RunStatus::Succeeded, Some(1)),
        "{:?}",
        preview.error
    );
    assert_eq!(
        json!(preview.diff[0]),
        json!({"model": "mine", "rows_before": 1, "rows_after": 1, "columns_added": ["BRAND"], "columns_removed": ["OLD"]})
    );

    let procedure = [&[("dbt: p", "procedure: {file: x.sql}")], &MODELS[1..], &writable].concat();
    for (statement, refusal) in [
        ("DELETE FROM {{ source('log') }}", "must be a table"),
        ("DELETE FROM RESEARCH.LOGS.ESTIMATES", "not authorized"),
        ("CREATE TABLE ACME__DB.SHOP__DEFAULT__WORK.X (N INT)", "not authorized"),
        ("CREATE TABLE {{ output('x') }} AS SELECT * FROM FREIGHT.TRACKING.SALES", "not authorized"),
        ("USE ROLE ACME__F_APPS_RUNNER", "role"),
        ("CREATE TABLE {{ output('x') }} AS SELECT MARK::INT AS N FROM {{ source('sales') }}", "'…'"),
    ] {
        let block =
            format!("BEGIN CREATE OR REPLACE TABLE {{{{ output('mine') }}}} (N INT); {statement}; END");
        let preview = shop.preview(&access, ACME, files_of(&procedure, &[("x.sql", &block)])).await.unwrap();
        let error = preview.error.unwrap_or_default();
        assert!(error.to_lowercase().contains(refusal) && !error.contains("a1"), "{statement}: {error}");
    }
    assert_eq!((&*shop.seen("MINE").await, shop.retained().await.len()), ("a1", 0));
}

#[tokio::test]
async fn only_an_admin_previews_a_new_source_and_a_ci_key_only_its_named_orgs() {
    for setup in [Setup::default(), Setup::least_privilege()] {
        let shop = Shop::empty(setup).await;
        shop.ship(files_of(&[MODELS, &[("{shop: {version: 1}}", "{}")]].concat(), &[MINE])).await;
        let lanes = || {
            let edits =
                [MODELS, &[("{sales: FREIGHT", "{lanes: FREIGHT.TRACKING.LANES, sales: FREIGHT")]].concat();
            files_of(&edits, &[MINE, ("m/other.sql", "SELECT * FROM {{ source('lanes') }}")])
        };
        let preview = shop.preview(&admin(), ACME, lanes()).await.unwrap();
        assert_eq!(
            (preview.error, preview.diff[0].rows_before, preview.diff[0].rows_after),
            (None, None, Some(1))
        );

        shop.ship(files_of(MODELS, &[MINE])).await;
        let own_admin = Access { role: Role::Admin, ..ci(Some("acme")) };
        for (access, files) in [
            (ci(Some("acme")), lanes()),
            (ci(Some("birch")), files_of(MODELS, &[MINE])),
            (ci(None), files_of(MODELS, &[MINE])),
            (own_admin, lanes()),
        ] {
            assert!(
                matches!(shop.start_preview(&access, ACME, files).await, Err(Error::Forbidden(_))),
                "{access:?}"
            );
        }
        let all_rows =
            files_of(&[MODELS, &[("[mine]", "[mine]\n        all_rows: [sales]")]].concat(), &[MINE]);
        let refusal = shop.start_preview(&ci(Some("acme")), ACME, all_rows).await;
        assert!(
            matches!(&refusal, Err(Error::Forbidden(why)) if why.contains(&format!("all rows of {SALES}"))),
            "{refusal:?}"
        );
        assert!(shop.engine.find_preview(&ci(Some("acme")), &preview.id).await.is_err());
        let plan =
            shop.engine.plan(&ci(Some("acme")), &Edit { catalog: lanes().catalog, ..Edit::default() }).await;
        assert!(!plan.unwrap().steps.is_empty());
    }
}

#[tokio::test]
async fn a_preview_is_not_over_until_its_objects_are_gone_even_after_a_crash() {
    let mut shop = Shop::with(files_of(MODELS, &[MINE])).await;
    let before = shop.snapshot().await;
    shop.account.fault("^CALL", "hang", 1).await;
    let preview = shop.start_preview(&admin(), ACME, files_of(MODELS, &[MINE])).await.unwrap();
    let has_procedure = async { while !shop.writes(0).await.iter().any(|sql| sql.contains("__CODE.RUN")) {} };
    tokio::select! { () = shop.settle() => panic!("it is stuck"), () = has_procedure => {} }
    shop.world.restart().await;
    shop.account.fail_with("^DROP SCHEMA", "not now", 1).await;
    shop.clock.advance(MINUTE);
    shop.engine.work_off().await.unwrap();
    let found = shop.engine.find_preview(&admin(), &preview.id).await.unwrap();
    assert!(found.status == RunStatus::Running && found.waiting_for.unwrap().contains("not now"));
    shop.pass(MINUTE).await;
    let found = shop.engine.find_preview(&admin(), &preview.id).await.unwrap();
    assert_eq!(
        (found.status, found.failure, shop.snapshot().await),
        (RunStatus::Failed, Some(RunFailure::Interrupted), before)
    );
}
