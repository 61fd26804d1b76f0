//! Finds who caused each drift and finding, once Snowflake's lagging query history shows it.

use std::time::Duration;

use evergrant_core::{Attribution, Failure};
use evergrant_snowflake::{
    RoleSpec, Spec,
    blame::{self, NewGrant},
};
use evergrant_store::{Job, JobOutcome, Reason, Request};
use jiff::Timestamp;

use crate::{Result, job_context::JobContext};

/// Each look resumes a warehouse, so they thin out to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(1800);
const DRIFTS_PER_STATEMENT: usize = 100;

/// Returns when the grants were made whose statements may yet arrive.
async fn attribute_findings(context: &JobContext, failure: &mut Option<Failure>) -> Result<Vec<Timestamp>> {
    let (engine, now) = (&context.engine, context.began);
    let Some(warehouse) = &engine.account.settings.history_warehouse else { return Ok(Vec::new()) };
    let findings = engine.store.findings().await?.into_iter();
    let mut wanted = Vec::from_iter(findings.filter_map(|(it, _)| Some((NewGrant::of(&it, now)?, it))));
    for some in wanted.chunks_mut(DRIFTS_PER_STATEMENT) {
        // The history is searched by name alone, so any grantee can stand as a role.
        let grantees = Vec::from_iter(some.iter().map(|it| Spec::Role(RoleSpec(it.0.to.clone()))));
        let from = some.iter().map(|it| it.0.earliest()).min().unwrap_or(now);
        let to = some.iter().map(|it| it.0.latest()).max().unwrap_or(now);
        let reader = &context.connectors.snowflake.reader;
        let changes = reader.history(warehouse, &Vec::from_iter(&grantees), from, to).await;
        let changes = changes.map_err(|cause| *failure = Some(cause)).unwrap_or_default();
        some.iter_mut().for_each(|(grant, finding)| finding.made_by = grant.maker(&changes));
    }
    let (grants, findings): (Vec<_>, Vec<_>) = wanted.into_iter().unzip();
    engine.store.set_makers(context.lease(), &findings).await?;
    let open =
        grants.iter().zip(&findings).filter(|(grant, it)| it.made_by.is_none() && grant.may_arrive(now));
    Ok(open.map(|(grant, _)| grant.at).collect())
}

pub(super) async fn take(context: &JobContext) -> Result<JobOutcome> {
    let engine = &context.engine;
    let timer =
        context.claim.requests.iter().filter(|it| it.reason == Reason::Timer).map(|it| it.due_at).min();
    // Each new drift wakes this job, and a common source can give thousands. The older ones wait for the timer.
    let is_woken = timer.is_some_and(|at| at > context.began);
    let mut awaiting =
        engine.store.awaiting_history::<Spec>(is_woken.then_some(DRIFTS_PER_STATEMENT)).await?;
    let mut failure = None;
    for drifts in awaiting.drifts.chunks_mut(DRIFTS_PER_STATEMENT) {
        let Some(warehouse) = &engine.account.settings.history_warehouse else {
            drifts.iter_mut().for_each(|drift| drift.event.attribution = Some(Attribution::NoWarehouse));
            continue;
        };
        let (from, to) = blame::span(drifts, context.began);
        let specs: Vec<_> = drifts.iter().map(|drift| &drift.spec).collect();
        let changes = context.connectors.snowflake.reader.history(warehouse, &specs, from, to).await;
        let changes = changes.map_err(|cause| failure = Some(cause)).unwrap_or_default();
        let suspects = |spec: &Spec| changes.iter().filter(|it| it.explains(spec)).map(|it| &it.by).collect();
        blame::attribute(drifts, suspects, context.began);
    }
    engine.store.attribute(context.lease(), &awaiting).await?;

    let open = awaiting.drifts.iter().filter(|it| it.event.attribution == Some(Attribution::AwaitingHistory));
    let unexplained = attribute_findings(context, &mut failure).await?;
    let youngest = open.map(|drift| drift.event.at).chain(unexplained).max();
    let statements = awaiting.drifts.len().div_ceil(DRIFTS_PER_STATEMENT).max(1) as u32;
    // Waiting as long again as the drift is old doubles the pause each time.
    let pause = |since| {
        context
            .began
            .duration_since(since)
            .unsigned_abs()
            .max(engine.settings.pulse * statements)
            .min(LONGEST_PAUSE)
    };
    let Some(next) = timer.filter(|_| awaiting.is_partial).or(youngest.map(|at| context.began + pause(at)))
    else {
        return Ok(JobOutcome::default());
    };
    let mut outcome = match &failure {
        Some(failure) => context.held_up(failure).await,
        None => JobOutcome::default(),
    };
    outcome.requests = vec![Request::new(Job::History, Reason::Timer, next)];
    Ok(outcome)
}
