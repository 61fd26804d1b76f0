//! The runs of one variant, one after the other, each as its org's runner user.

use std::time::Duration;

use evergrant_model::{Key, naming::OrgNames, resource::Program, view::RunStatus};
use evergrant_sqlapi::{Credential, Error as SqlError, Login, Priority, Statement};
use evergrant_store::{Parting, RunRecord};
use uuid::Uuid;

use crate::{Result, turn::Turn};

const TIME_LIMIT: Duration = Duration::from_secs(3600);
const FIRST_POLL: Duration = Duration::from_millis(25);
const LONGEST_POLL: Duration = Duration::from_secs(5);

pub(super) async fn take(turn: &Turn, org: &Key, app: &Key, variant: &Key) -> Result<Parting> {
    let engine = &turn.engine;
    while let Some(mut record) = engine.store.next_run(org, app, variant).await? {
        let outcome = execute(turn, &mut record, (org, app, variant)).await?;
        let run = &mut record.run;
        run.status = if outcome.is_ok() { RunStatus::Succeeded } else { RunStatus::Failed };
        (run.error, run.finished_at) = (outcome.err(), Some(engine.now()));
        // A success proves what was yellow, and any end may let an old version go.
        let wakes = engine.wakes(engine.platform().await?.scopes_of(org, Some(app)));
        engine.store.update_run(turn.lease(), &record, &wakes).await?;
        engine.bell.notify_one();
    }
    Ok(Parting::default())
}

/// The inner error is why the run failed.
async fn execute(
    turn: &Turn,
    record: &mut RunRecord,
    (org, app, variant): (&Key, &Key, &Key),
) -> Result<Result<(), String>> {
    let (engine, names) = (&turn.engine, OrgNames(org));
    let user = names.runner_user();
    let Some(key) = engine.key_of(&user).await? else {
        return Ok(Err(format!("The engine has not created user {user} yet.")));
    };
    let login = Login::new(user.as_str(), Credential::KeyPair(key))
        .role(names.runner_role().as_str())
        .warehouse(names.warehouse().as_str());

    if record.request_id.is_none() {
        let Some(call) = call(turn, record, (org, app, variant)).await? else {
            return Ok(Err(format!("Revision {} has no {org}/{app}/{variant}.", record.run.revision)));
        };
        let request_id = *record.request_id.insert(Uuid::new_v4());
        (record.run.status, record.run.started_at) = (RunStatus::Running, Some(engine.now()));
        engine.store.update_run(turn.lease(), record, &[]).await?;
        match engine.client.submit(&login, &call, request_id).await {
            Ok(handle) => record.run.query_id = Some(handle),
            Err(error) => return Ok(Err(error.to_string())),
        }
        engine.store.update_run(turn.lease(), record, &[]).await?;
    }
    let Some(handle) = &record.run.query_id else {
        return Ok(Err(
            "The engine stopped while it was starting this run, so it is unknown whether it ran.".into(),
        ));
    };

    let mut pause = FIRST_POLL;
    let deadline = record.run.started_at.unwrap_or(turn.began) + TIME_LIMIT * 2;
    loop {
        match engine.client.poll(&login, handle).await {
            Ok(Some(_)) => return Ok(Ok(())),
            Ok(None) | Err(SqlError::Unavailable(_)) if engine.now() < deadline => {}
            Ok(None) => return Ok(Err(SqlError::TimedOut.to_string())),
            Err(error) => return Ok(Err(error.to_string())),
        }
        engine.clock.sleep(pause).await;
        pause = pause.mul_f32(1.5).min(LONGEST_POLL);
    }
}

async fn call(
    turn: &Turn,
    record: &RunRecord,
    (org, app, key): (&Key, &Key, &Key),
) -> Result<Option<Statement>> {
    let (catalog, names) = (turn.engine.store.catalog(record.run.revision).await?, OrgNames(org));
    let Some(install) = catalog.orgs.get(org).and_then(|org| org.installs.get(app)) else { return Ok(None) };
    let (Some(version), Some(variant)) =
        (catalog.version_of(app, install), install.all_variants().remove(key))
    else {
        return Ok(None);
    };
    let program = Program { version: version.clone(), tables: install.tables(version) };
    let (procedure, output) = (names.procedure(app, install.version), names.output_schema(app, key));
    let call = evergrant_snowflake::call(&procedure, &program, &variant, &output, org, &record.run.id);
    Ok(Some(
        call.priority(Priority::Preflight)
            .timeout(TIME_LIMIT)
            .tag(&format!("evergrant:run:{}", record.run.id)),
    ))
}
