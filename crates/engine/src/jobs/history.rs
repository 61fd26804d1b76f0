//! Finds who caused each drift, once Snowflake's lagging query history shows it.

use std::time::Duration;

use evergrant_model::{
    resource::OWNERSHIP,
    view::{Attribution, ChangedBy},
};
use evergrant_snowflake::history::Change;
use evergrant_store::{Awaiting, Job, Parting, Reason, Request};
use jiff::Timestamp;

use crate::{Result, turn::Turn};

/// Snowflake documents a lag of up to 45 minutes.
const GIVE_UP_AFTER: Duration = Duration::from_secs(3 * 3600);
/// Each look resumes a warehouse, so they thin out to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(1800);
const FURTHEST_BACK: Duration = Duration::from_secs(14 * 86_400);
/// How far Snowflake's clock may be ahead of ours.
const SKEW: Duration = Duration::from_secs(5);
const DRIFTS_PER_STATEMENT: usize = 100;

pub(super) async fn take(turn: &Turn) -> Result<Parting> {
    let engine = &turn.engine;
    let mut drifts = engine.store.awaiting_history().await?;
    let mut failure = None;
    for drifts in drifts.chunks_mut(DRIFTS_PER_STATEMENT) {
        let Some(warehouse) = &engine.settings.history_warehouse else {
            drifts.iter_mut().for_each(|drift| drift.event.attribution = Some(Attribution::NoWarehouse));
            continue;
        };
        let from = drifts.iter().map(earliest).min().unwrap_or(turn.began);
        let specs: Vec<_> = drifts.iter().map(|drift| &drift.spec).collect();
        let changes = turn.reader.history(warehouse, &specs, from, turn.began + SKEW).await;
        let changes = changes.map_err(|cause| failure = Some(cause)).unwrap_or_default();
        let blame =
            |drift| culprit(drift, &changes).or_else(|| culprit(lost_owner(drift, drifts)?, &changes));
        let culprits: Vec<_> = drifts.iter().map(blame).collect();
        for (drift, culprit) in drifts.iter_mut().zip(culprits) {
            drift.event.changed_by = culprit;
            if drift.event.changed_by.is_some() {
                drift.event.attribution = Some(Attribution::Found);
            } else if drift.event.at + GIVE_UP_AFTER < turn.began {
                drift.event.attribution = Some(Attribution::NotFound);
            }
        }
    }
    engine.store.attribute(turn.lease(), &drifts).await?;

    let open = drifts.iter().filter(|drift| drift.event.attribution == Some(Attribution::AwaitingHistory));
    let Some(youngest) = open.map(|drift| drift.event.at).max() else { return Ok(Parting::default()) };
    let mut parting = match &failure {
        Some(failure) => turn.troubled(failure).await,
        None => Parting::default(),
    };
    // Waiting as long again as the drift is old doubles the pause each time.
    let pause =
        turn.began.duration_since(youngest).unsigned_abs().max(engine.settings.pulse).min(LONGEST_PAUSE);
    parting.requests = vec![Request::new(Job::History, Reason::Timer, turn.began + pause)];
    Ok(parting)
}

fn earliest(drift: &Awaiting) -> Timestamp {
    drift.not_before.unwrap_or(Timestamp::MIN).max(drift.event.at - FURTHEST_BACK)
}

/// Grants go with the role that made them, and on an output that is its owner.
fn lost_owner<'a>(drift: &Awaiting, others: &'a [Awaiting]) -> Option<&'a Awaiting> {
    let on = &drift.spec.grant()?.on;
    let mut together = others.iter().filter(|other| other.event.at == drift.event.at);
    together
        .find(|other| other.spec.grant().is_some_and(|grant| grant.privilege == OWNERSHIP && grant.on == *on))
}

/// The last statement that could have caused the drift. `changes` has the newest first.
fn culprit(drift: &Awaiting, changes: &[Change]) -> Option<ChangedBy> {
    let span = earliest(drift)..=drift.event.at + SKEW;
    let suspects =
        changes.iter().filter(|change| span.contains(&change.by.at) && change.explains(&drift.spec));
    suspects.min_by_key(|change| change.by.at > drift.event.at).map(|change| change.by.clone())
}
