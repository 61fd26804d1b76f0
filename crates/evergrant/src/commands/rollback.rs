use std::collections::BTreeSet;

use anyhow::Result;
use evergrant_api::{
    Applied, Approval, Filter, Goal, ResourceView, RollbackRequest, Rollout, RolloutState, RolloutStatus,
    Run, RunStatus, VariantView,
};

use super::{apply, rollout};
use crate::{
    api::Api,
    exit::{Exit, Outcome},
    output::{self, Output},
    wait::{self, Expected, Wait},
};

#[derive(clap::Args)]
pub struct Args {
    /// The app whose upgrade is taken back
    app: String,
    /// Only this org, however it was upgraded; without it, all that the app's latest rollout touched
    #[arg(long)]
    org: Option<String>,
    /// Approve giving an org a table that has since become another's
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    wait: Wait,
}

pub async fn run(Args { app, org, yes, wait }: Args, out: &Output) -> Outcome {
    let api = Api::from_env()?;
    let filter = Filter { org: org.clone(), app: Some(app.clone()), ..Filter::default() };
    if let Some(org) = org {
        let applied: Applied = api.post(&["rollback"], &RollbackRequest { org, app, yes }).await?;
        let shown = read_back(&api, &filter, None, wait.is_set()).await?;
        let exit = apply::finish(&wait, &api, out, &applied, Expected::all(Goal::InPlace, filter)).await?;
        return Ok(if shown == Exit::Fine { exit } else { shown });
    }
    let asked: Rollout = api.post(&["rollouts", &app, "rollback"], &Approval { yes }).await?;
    let ended = wait::until_rolled(&api, &asked.app).await?;
    let orgs = ended
        .orgs
        .iter()
        .filter(|it| it.state == RolloutState::RolledBack)
        .map(|it| it.org.as_str())
        .collect();
    let shown = read_back(&api, &filter, Some(&orgs), wait.is_set()).await?;
    // An org that the rollout never touched has the app too, and its failures are not the rollback's.
    let keeps =
        |it: &ResourceView| it.orgs.is_empty() || it.orgs.iter().any(|org| orgs.contains(org.as_str()));
    let expected = Expected { goal: Goal::InPlace, filter, keeps: &keeps };
    let exit = wait.finish(&api, out, (&ended, rollout::describe(&ended)), expected).await?;
    Ok(if ended.status == RolloutStatus::RolledBack && shown == Exit::Fine { exit } else { Exit::Failed })
}

/// Waits for the kept copies to be put back and, if `waits_for_runs`, for the runs of the variants that have none.
/// Names each variant whose readers then still lack the old version's results.
async fn read_back(
    api: &Api,
    filter: &Filter,
    orgs: Option<&BTreeSet<&str>>,
    waits_for_runs: bool,
) -> Outcome {
    let app: evergrant_core::Key = filter.app.as_deref().unwrap_or_default().parse()?;
    let behind = async || -> Result<Vec<VariantView>> {
        wait::until_idle(api, filter.org.clone()).await?;
        let mut variants: Vec<VariantView> =
            api.get(&["variants"], &Filter { org: filter.org.clone(), ..Filter::default() }).await?;
        variants
            .retain(|it| it.app == app.as_str() && orgs.is_none_or(|orgs| orgs.contains(it.org.as_str())));
        variants.retain(|it| it.published.as_ref().is_none_or(|shown| shown.version != it.version));
        Ok(variants)
    };
    let mut variants = behind().await?;
    let mut ended = Vec::<Run>::new();
    if waits_for_runs {
        for brief in variants.iter().filter_map(|it| it.last_run.as_ref()) {
            ended.push(
                wait::until_ended(api, &api.get(&["runs", &brief.id], &Filter::default()).await?).await?,
            );
        }
        variants = behind().await?;
    }
    let mut exit = Exit::Fine;
    for it in variants {
        let run = ended.iter().find(|run| {
            it.last_run.as_ref().is_some_and(|last| last.id == run.id) && run.version == it.version
        });
        let shown = it.published.as_ref().map_or("has nothing published".into(), |it| {
            format!("still shows the results of version {}", it.version)
        });
        let (why, is_fault) = match run {
            // A watched procedure has no publication to read back.
            Some(run) if run.status == RunStatus::Succeeded => continue,
            Some(run) => (
                format!(
                    "run {} is {}: {}",
                    run.id,
                    run.status,
                    run.error_line.as_deref().unwrap_or_default()
                ),
                true,
            ),
            None if it.restoring => {
                ("its copy could not be put back yet; `evergrant status` says why".into(), true)
            }
            None if it.published.is_none() && !waits_for_runs => continue,
            None => (format!("it has no copy of version {}, and needs a run", it.version), waits_for_runs),
        };
        output::note(&output::line(&format!("{}/{}/{} {shown}: {why}", it.org, it.app, it.variant)));
        exit = if is_fault { Exit::Failed } else { exit };
    }
    Ok(exit)
}
