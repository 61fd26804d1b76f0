//! The pulse: a few wide listings that show a recreated role or a rebuilt table within a minute.

use std::collections::BTreeSet;

use evergrant_model::{
    alerts::Alarms,
    inventory::{Failure, ListingKey},
    resource::Scope,
};
use evergrant_store::{Job, Parting, Reason, Request};
use jiff::Timestamp;

use crate::{
    Result,
    notes::{ALARMS, READS, Reads},
    turn::Turn,
};

/// The listings that reds rest on are reread too, this many at a time.
const RED_LISTINGS: usize = 50;

pub(super) async fn take(turn: &Turn) -> Result<Parting> {
    let engine = &turn.engine;
    let uses = engine.store.uses(None).await?;
    let mut keys: BTreeSet<ListingKey> = uses.keys().filter(|key| key.is_pulsed()).cloned().collect();
    keys.insert(ListingKey::Rights);
    let red = uses.iter().filter(|(key, red)| **red && !key.is_pulsed()).map(|(key, _)| key);
    let mut red = Vec::from_iter(engine.store.listings(red).await?);
    red.sort_by_key(|(_, listing)| listing.read_at);
    keys.extend(red.into_iter().take(RED_LISTINGS).map(|(key, _)| key));

    let mut batch = turn.read(&keys).await?;
    let outage = batch.failed.values().next().filter(|_| batch.found.is_empty()).cloned();
    let stored = engine.store.listings(batch.found.keys()).await?;
    // Storing every role of a large account each minute would cost more than reading them.
    batch.found.retain(|key, content| {
        !key.is_pulsed()
            || stored.get(key).is_none_or(|listing| listing.outdated || listing.content != *content)
    });
    turn.keep(&batch).await?;
    if batch.found.contains_key(&ListingKey::Rights) && stored.contains_key(&ListingKey::Rights) {
        // The engine's role may have been given, or have lost, the role that owns a source.
        engine
            .wake(engine.platform().await?.scopes().filter(|scope| matches!(scope, Scope::Source(_))))
            .await?;
    }

    let look_again = raise_alarms(turn, outage.as_ref()).await?;
    let pulse = engine.charge(&turn.reader).await?;
    let mut parting = match batch.failed.values().next() {
        Some(failure) => turn.troubled(failure).await,
        None => {
            let narrow = uses.keys().filter(|key| key.costs_a_statement()).count() as u64;
            engine.store.set_note(READS, &Reads { pulse, narrow }).await?;
            Parting::default()
        }
    };
    // After trouble it keeps its usual pace, except that the end of an outage brings it forward.
    let next = look_again.into_iter().fold(turn.began + engine.pace().await?.pulse, Ord::min);
    let reason = parting.requests.first().map_or(Reason::Timer, |request| request.reason);
    parting.requests = vec![Request { awaited: false, ..Request::new(Job::Pulse, reason, next) }];
    Ok(parting)
}

/// Returns when an outage that lasts will count as long.
async fn raise_alarms(turn: &Turn, outage: Option<&Failure>) -> Result<Option<Timestamp>> {
    let (engine, long) = (&turn.engine, turn.engine.settings.alerts.outage);
    let before: Alarms = engine.store.note(ALARMS).await?.unwrap_or_default();
    let (outage, rights_lost) = (outage.map(|failure| (failure, turn.began)), engine.rights_finding().await?);
    let (after, alerts) = before.after_pulse(outage, rights_lost, long, engine.now());
    if after != before {
        engine.store.raise_with_note(turn.lease(), &alerts, ALARMS, &after).await?;
    }
    Ok(after.due_at(long))
}
