//! The pulse: a few account-wide listings that show a lost grant, a recreated role or a rebuilt table within a minute.

use std::collections::BTreeSet;

use evergrant_alerts::{Alarms, raise};
use evergrant_core::Failure;
use evergrant_reconcile::{InventoryQuery, Reliance};
use evergrant_snowflake::Query;
use evergrant_store::{Job, JobOutcome, Reason, Request};
use jiff::Timestamp;

use crate::{
    Result,
    account_engine::AccountEngine,
    connectors::Connector,
    job_context::JobContext,
    notes::{ALARMS, READS, Reads},
};

/// The listings that failed resources rest on are reread too, this many at a time.
const WATCHED_LISTINGS: usize = 50;

pub(super) async fn take(context: &JobContext) -> Result<JobOutcome> {
    let (engine, snowflake) = (&context.engine, &context.connectors.snowflake);
    let uses = engine.store.uses_watched_or_beginning::<Query>(snowflake.id(), &Query::PULSED).await?;
    let mut queries: BTreeSet<Query> = uses.keys().filter(|query| query.is_pulsed()).cloned().collect();
    queries.insert(Query::Rights);
    let watched =
        uses.iter().filter(|(query, reliance)| **reliance == Reliance::Watched && !query.is_pulsed());
    let watched = Vec::from_iter(watched.map(|(query, _)| query));
    let mut watched = Vec::from_iter(engine.store.listings(snowflake.id(), watched).await?);
    watched.sort_by_key(|(_, listing)| listing.read_at);
    queries.extend(watched.into_iter().take(WATCHED_LISTINGS).map(|(query, _)| query));

    let before = engine.note::<Reads>(READS).await?.unwrap_or_default();
    let (first, count) = (before.next_group, engine.pace().await?.groups_a_pulse);
    let ((mut batch, ticket), groups) =
        tokio::try_join!(context.read(snowflake, &queries), super::groups::watch(context, first, count))?;
    let outage = batch.failed.values().next().filter(|_| batch.found.is_empty()).cloned();
    let stored = engine.store.listings(snowflake.id(), batch.found.keys()).await?;
    // Storing every role of a large account each minute would cost more than reading them.
    batch.found.retain(|query, answer| {
        !query.is_pulsed()
            || stored.get(query).is_none_or(|listing| listing.is_invalidated || listing.answer != *answer)
    });
    context.keep(&ticket, &batch).await?;

    engine.try_dbt_again().await?;
    // A server may have died after a run left its place, and before it called the next.
    engine.queue(&engine.run_wakes(engine.store.next_in_line(engine.settings.runs.limits).await?)).await?;

    let check_again = raise_alarms(context, outage.as_ref()).await?;
    let pulse = context.charge().await?.saturating_sub(count.min(groups));
    let mut outcome = match batch.failed.values().next() {
        Some(failure) => context.held_up(failure).await,
        None => {
            let (reliances, narrow) = count_narrow(engine, &before).await?;
            let next_group = (first + count) % groups.max(1);
            let earlier_pulse = Some(before.pulse).filter(|count| *count > 0);
            let reads = Reads { pulse, earlier_pulse, groups, next_group, narrow, reliances };
            engine.set_note(READS, &reads).await?;
            super::groups::request_regrouping(engine).await?;
            JobOutcome::default()
        }
    };
    // After trouble it keeps its usual pace, except that the end of an outage brings it forward.
    let next = check_again.into_iter().fold(context.began + engine.pace().await?.pulse, Ord::min);
    let reason = outcome.requests.first().map_or(Reason::Timer, |request| request.reason);
    outcome.requests = vec![Request { awaited: false, ..Request::new(Job::Pulse, reason, next) }];
    Ok(outcome)
}

/// Reading all reliances takes seconds on a large platform, so that is done only when their number has changed by a hundredth.
async fn count_narrow(engine: &AccountEngine, before: &Reads) -> Result<(u64, u64)> {
    let reliances = engine.store.count_reliances(&engine.account.id).await?;
    if reliances.abs_diff(before.reliances) * 100 <= before.reliances {
        return Ok((before.reliances, before.narrow));
    }
    let uses = engine.store.uses::<Query>(&engine.account.id, None).await?;
    Ok((reliances, uses.keys().filter(|query| !query.is_shared()).count() as u64))
}

/// Returns when an outage that lasts will count as long.
async fn raise_alarms(context: &JobContext, outage: Option<&Failure>) -> Result<Option<Timestamp>> {
    let (engine, long) = (&context.engine, context.engine.settings.alerts.outage);
    let before: Alarms = engine.note(ALARMS).await?.unwrap_or_default();
    let (outage, rights_lost) =
        (outage.map(|failure| (failure, context.began)), engine.rights_finding().await?);
    let (after, alerts) = before.after_pulse(outage, rights_lost, long, engine.now());
    let alerts = Vec::from_iter(alerts.into_iter().map(|it| raise::in_account(it, &engine.account.key)));
    if after != before {
        engine
            .store
            .raise_with_note(context.lease(), &alerts, &ALARMS.of(&engine.account.key), &after)
            .await?;
    }
    Ok(after.due_at(long))
}
