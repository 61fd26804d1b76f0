//! The start of a sweep or an `observe`: the shared listings, read once for all, then a request for each scope.

use std::collections::BTreeSet;

use evergrant_core::{Scope, digest};
use evergrant_reconcile::InventoryQuery;
use evergrant_snowflake::Query;
use evergrant_store::{Job, JobOutcome, Reason, Request, Reread};

use super::costs;
use crate::{
    Result,
    connectors::Connector,
    job_context::JobContext,
    notes::{Cycle, SWEEP},
};

/// Also how long an uploaded dbt project waits for the edit or the preview that names it.
const PREVIEWS_KEPT: std::time::Duration = std::time::Duration::from_hours(24);

/// A scope's request in a sweep. It has the same place in each, so it is read once a period.
pub(crate) fn slot(cycle: &Cycle, scope: &Scope) -> Request {
    let place = u16::from_str_radix(&digest(&scope.to_string())[..4], 16).unwrap_or_default();
    let due_at = cycle.started_at + cycle.period.mul_f64(f64::from(place) / 65_536.0);
    let mut request = Request::new(Job::Sync(scope.clone()), Reason::Sweep, due_at);
    request.details.reread = Reread::All { since: due_at, shared_since: cycle.started_at };
    request
}

pub(super) async fn take(context: &JobContext) -> Result<JobOutcome> {
    let (engine, now) = (&context.engine, context.began);
    let snowflake = &context.connectors.snowflake;
    let (shared, others): (BTreeSet<Query>, BTreeSet<Query>) =
        engine.store.uses(snowflake.id(), None).await?.into_keys().partition(Query::is_shared);
    // What fails here is left to the scopes that need it, which ask more narrowly and report it.
    let read_shared = async {
        let (batch, ticket) = context.read(snowflake, &shared).await?;
        context.keep(&ticket, &batch).await.map(|()| batch)
    };
    let confirmed = super::groups::confirm(context, others.into_iter(), read_shared).await?;
    let survey = context.charge().await?;
    let (scopes, platform) = (engine.all_scopes().await?, engine.platform().await?);

    let mut requests = Vec::new();
    if context.claim.requests.iter().any(|request| request.reason == Reason::Observe) {
        requests.extend(scopes.iter().map(|scope| {
            Request::new(Job::Sync(scope.clone()), Reason::Observe, now).reading_all().urgent()
        }));
        requests.extend(costs::for_quotas(&platform.catalog, Reason::Observe, now));
    }
    let timers = context.claim.requests.iter().filter(|request| request.reason != Reason::Observe);
    let next = match timers.map(|request| request.due_at).min().filter(|due| *due > now) {
        Some(not_yet) => {
            if let Some(cycle) = engine.note::<Cycle>(SWEEP).await? {
                engine.set_note(SWEEP, &Cycle { survey, confirmed, ..cycle }).await?;
            }
            not_yet
        }
        None => {
            let mut cycle = Cycle { started_at: now, period: engine.settings.sweep, survey, confirmed };
            cycle.period = engine.pace_in(Some(&cycle)).await?.sweep;
            engine.set_note(SWEEP, &cycle).await?;
            engine.store.prune_listings(context.lease(), now - cycle.period).await?;
            if engine.account.key.is_default() {
                prune(context).await?;
            }
            requests.extend(scopes.iter().map(|scope| slot(&cycle, scope)));
            requests.push(Request::new(Job::Groups, Reason::Sweep, now));
            requests.extend(costs::for_quotas(&platform.catalog, Reason::Sweep, now));
            now + cycle.period
        }
    };
    requests.push(Request::new(Job::SweepStart, Reason::Timer, next));
    Ok(JobOutcome { requests, trouble: None })
}

/// Forgets what is too old to keep, in all accounts.
async fn prune(context: &JobContext) -> Result<()> {
    let (engine, now) = (&context.engine.whole, context.began);
    if let Some(retention) = engine.settings.runs.retention {
        engine.store.prune_runs(context.lease(), now - retention).await?;
    }
    if let Some(retention) = engine.settings.retention {
        engine.store.prune(context.lease(), now - retention).await?;
    }
    if let Some(retention) = engine.settings.audit_retention {
        engine.store.prune_audit(context.lease(), now - retention).await?;
    }
    engine.store.prune_previews_and_projects(context.lease(), now - PREVIEWS_KEPT).await?;
    engine.store.end_acceptances().await?;
    engine.store.forget_alerts(now - super::notify::KEPT).await?;
    Ok(())
}
