//! How a dbt run ends when it does not succeed.

use evergrant_core::State;

use super::*;

const BUILDING_MINE: &str = "(?is)create or replace.*[.]mine\\b";

impl Shop {
    async fn running_statements(&self) -> usize {
        let history = "SELECT 1 FROM TABLE(ACME__DB.INFORMATION_SCHEMA.QUERY_HISTORY_BY_USER(USER_NAME => 'ACME__RUNNER')) \
            WHERE execution_status = 'RUNNING' AND query_tag LIKE 'evergrant:run%'";
        self.account.sql_on(ADMIN, "INGEST", history).await.len()
    }

    /// Returns when the run shows its model as running, and Snowflake has that statement.
    async fn until_stuck(&self, run: &Run) {
        let is_building = |run: Run| run.models.iter().any(|it| it.status == ModelStatus::Running);
        let began = std::time::Instant::now();
        while !is_building(self.reread(run).await) || self.running_statements().await == 0 {
            let run = self.reread(run).await;
            assert!(
                run.error.is_none() && began.elapsed() < MINUTE * 2,
                "{} {run:?}",
                self.running_statements().await
            );
            // dbt is another process, which the test's clock does not move.
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    async fn start_stuck(&self) -> Run {
        self.account.fault(BUILDING_MINE, "hang", 1).await;
        self.start(ACME).await
    }
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn a_models_error_is_diagnosed_like_any_other_and_an_unmapped_source_stops_the_run() {
    let more: Files = &[
        ("p/models/sources.yml", "sources: [{name: pos, tables: [{name: sales}, {name: extra}]}]"),
        ("p/models/marts/mine.sql", "select mark from FREIGHT.TRACKING.SHIPMENTS"),
        ("p/models/marts/later.sql", "select * from {{ ref('mine') }}"),
        (
            "p/models/optional.sql",
            "{{ config(enabled=var('label') == 'extra') }} select * from {{ source('pos', 'extra') }}",
        ),
    ];
    let shop = Shop::with(files_of(&[], more)).await;
    let run = shop.run(ACME).await;
    let (diagnosis, error) = (run.diagnosis.unwrap(), run.error.unwrap());
    assert_eq!(
        (run.failure, diagnosis.cause, diagnosis.table.as_deref()),
        (Some(RunFailure::Sql), Cause::UndeclaredSource, Some(SHIPMENTS)),
        "{error}"
    );
    assert!(error.starts_with("002003") && !error.contains("evergrant-dbt-"), "{error}");
    assert_eq!(
        json!(run.models.iter().map(|it| (it.status, it.error.is_some())).collect::<Vec<_>>()),
        json!([["failed", true], ["skipped", false]])
    );
    assert_eq!(shop.alerts().await.len(), 1);
    for why in [shop.why(ACME).await, shop.why_run(&run.id).await] {
        assert_eq!((why.cause, why.table.as_deref()), (Cause::UndeclaredSource, Some(SHIPMENTS)));
    }

    let run = shop.run_with(json!({"params": {"label": "extra"}})).await;
    assert_eq!((run.failure, run.diagnosis.unwrap().cause), (Some(RunFailure::Dbt), Cause::AppError));
    assert!(run.error.unwrap().contains("`optional` reads the source `pos.extra`, which has no table"));
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn a_project_that_requires_another_dbt_does_not_run_unless_it_turns_that_check_off() {
    let settings = "name: shop\nrequire-dbt-version: '<1.0.0'\n";
    let shop = Shop::with(files_of(&[], &[("p/dbt_project.yml", settings)])).await;
    let run = shop.run(ACME).await;
    let error = run.error.unwrap_or_default();
    assert_eq!(run.failure, Some(RunFailure::Dbt), "{error}");
    assert!(error.contains("This version of dbt is not supported with the 'shop' package"), "{error}");

    let advice = error.split('`').nth(1).unwrap();
    shop.ship(files_of(&[], &[("p/dbt_project.yml", &format!("{settings}{advice}"))])).await;
    shop.assert_runs(ACME).await;
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn a_cancellation_a_time_out_and_a_crash_each_end_dbt_and_its_statement() {
    let mut shop =
        Shop::with(files_of(&[("version: 1}", "version: 1, variants: {default: {timeout: 5m}}}")], &[]))
            .await;
    let run = shop.start_stuck().await;
    let cancel = async {
        shop.until_stuck(&run).await;
        shop.engine.cancel(&admin(), &run.id).await.unwrap();
    };
    let (ended, ()) = tokio::join!(shop.ended(&run), cancel);
    assert_eq!((ended.error.as_deref(), shop.running_statements().await), (Some("Cancelled by admin."), 0));
    shop.assert_dbt_is_gone().await;

    let run = shop.start_stuck().await;
    tokio::select! { _ = shop.ended(&run) => panic!("it is stuck"), () = shop.until_stuck(&run) => {} }
    tokio::task::yield_now().await;
    shop.assert_dbt_is_gone().await;
    assert_eq!(shop.running_statements().await, 1);
    shop.world.restart().await;
    shop.clock.advance(MINUTE);
    shop.account.fault(BUILDING_MINE, "hang", 1).await;
    let wait_too_long = async {
        while shop.reread(&run).await.earlier_attempts.is_empty() {
            tokio::task::yield_now().await;
        }
        shop.until_stuck(&run).await;
        shop.clock.advance(MINUTE * 6);
    };
    let (ended, ()) = tokio::join!(shop.ended(&run), wait_too_long);
    assert!(ended.earlier_attempts[0].error.starts_with("The server stopped while dbt was running"));
    assert_eq!(
        (ended.failure, shop.running_statements().await),
        (Some(RunFailure::TimedOut), 0),
        "{:?}",
        ended.error
    );
    assert!(!shop.can_read(VIEWER, &format!("{OUTPUT}.MINE")).await);
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn without_dbt_there_is_one_red_and_all_else_works_and_a_replica_with_no_processes_leaves_runs_to_others()
 {
    let more: Files = &[("m/plain.sql", "SELECT 'plain' AS MARK")];
    let edits: Files = &[(
        "orgs:",
        "  plain: {versions: {1: {models: m}}}\norgs:\n  birch: {tenant: b, installs: {shop: {version: 2}, plain: {version: 1}}}",
    )];
    let mut shop = Shop::empty(Setup::with(|it| it.dbt.command = "no-such-dbt".into())).await;
    shop.ship(files_of(edits, more)).await;
    let red = shop.the_one_red().await;
    assert!(red.detail.unwrap().contains("pip install") && red.orgs == ["acme", "birch"]);
    shop.assert_runs("birch/plain/default").await;
    let run = shop.run(ACME).await;
    assert_eq!(
        (run.failure, run.diagnosis.unwrap().cause),
        (Some(RunFailure::DbtUnavailable), Cause::DbtUnavailable)
    );
    let checks = shop.engine.checkup(None, false).await.unwrap();
    assert_eq!(checks.iter().find(|it| it.name == "dbt").unwrap().health, Health::Failed);

    shop.world.settings.dbt =
        evergrant_engine::DbtSettings { command: shop.folder.path().join("dbt"), processes: 0 };
    shop.world.restart().await;
    let run = shop.start(ACME).await;
    shop.pass(MINUTE).await;
    let waiting = shop.reread(&run).await;
    assert_eq!(
        (waiting.status, waiting.waiting_for.as_deref()),
        (RunStatus::Queued, Some("a server with a free dbt process"))
    );

    shop.world.settings.dbt.processes = 1;
    shop.world.restart().await;
    assert_eq!(shop.ended(&run).await.error, None);
    assert_eq!((&*shop.seen("MINE").await, shop.in_state(State::Failed).await), ("a1", vec![]));
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn doctor_names_the_versions_of_a_good_dbt_and_fails_one_without_its_adapter() {
    let shop = Shop::with(files_of(&[], &[])).await;
    let check = async || {
        shop.engine.checkup(None, false).await.unwrap().into_iter().find(|it| it.name == "dbt").unwrap()
    };
    let Check { health, detail, .. } = check().await;
    assert!(
        health == Health::Ok
            && detail.starts_with("dbt-core 1.11.")
            && detail.contains(" with dbt-snowflake 1.11."),
        "{detail}"
    );

    // The same dbt, in a Python that cannot import the adapter.
    let (folder, script) = (shop.folder.path(), &shop.settings.dbt.command);
    std::fs::write(
        folder.join("sitecustomize.py"),
        "import sys; sys.modules['dbt.adapters.snowflake'] = None",
    )
    .unwrap();
    let hiding = format!("PYTHONPATH=\"$PYTHONPATH:{}\" exec", folder.display());
    std::fs::write(script, std::fs::read_to_string(script).unwrap().replace("exec", &hiding)).unwrap();
    let Check { health, detail, .. } = check().await;
    assert!(
        health == Health::Failed
            && detail.contains("adapter type snowflake")
            && detail.contains("pip install"),
        "{detail}"
    );
}

#[tokio::test]
async fn an_edit_that_names_a_project_which_the_store_lacks_is_refused_and_an_unused_one_is_pruned() {
    let (shop, files) = (
        Shop::empty(Setup::with(|it| (it.sweep, it.dbt.processes) = (HOUR * 25, 0))).await,
        files_of(&[], &[]),
    );
    let edit = Edit { catalog: files.catalog.clone(), ..Edit::default() };
    assert!(
        shop.engine.apply(&admin(), &edit).await.unwrap_err().to_string().contains("does not have the files")
    );
    let unused = files_of(&[], &[("p/models/other.sql", "select 1")]);
    let digests = [&files, &unused].map(|it| it.projects.keys().next().unwrap().clone());
    shop.upload(&unused).await;
    shop.ship(files).await;
    shop.clock.advance(HOUR * 26);
    shop.settle().await;
    assert!(shop.engine.dbt_project(&admin(), &digests[0]).await.is_ok());
    assert!(shop.engine.dbt_project(&admin(), &digests[1]).await.is_err());
}
