//! The alerts about the whole account, which the pulse raises: a long outage, and lost rights.

use evergrant_model::view::{Alert, Finding};
use evergrant_snowflake::Failure;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Result, turn::Turn};

const NOTE: &str = "alarms";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Alarms {
    away_since: Option<Timestamp>,
    outage_raised: bool,
    rights_lost: Option<Finding>,
}

/// `outage` is set if the pulse could read nothing. Returns when an outage that lasts will count as long.
pub(super) async fn check(turn: &Turn, outage: Option<&Failure>) -> Result<Option<Timestamp>> {
    let (engine, now) = (&turn.engine, turn.engine.now());
    let before: Alarms = engine.store.note(NOTE).await?.unwrap_or_default();
    let away_since = outage.map(|_| before.away_since.unwrap_or(turn.began));
    let long_at = away_since.map(|since| since + engine.settings.alerts.outage);
    let outage_raised = long_at.is_some_and(|at| at <= now || before.outage_raised);
    let after = Alarms { away_since, outage_raised, rights_lost: engine.rights_finding().await? };

    let mut alerts = Vec::new();
    match (outage.zip(away_since), before.away_since) {
        (Some((failure, since)), _) if outage_raised && !before.outage_raised => {
            alerts.push(Alert::outage(now, since, failure.cause, &failure.message));
        }
        (None, Some(since)) if before.outage_raised => alerts.push(Alert::outage_ended(now, since)),
        _ => {}
    }
    if after.rights_lost != before.rights_lost {
        alerts.extend(before.rights_lost.iter().map(|finding| Alert::finding_cleared(now, finding)));
        alerts.extend(after.rights_lost.iter().map(|finding| Alert::finding(now, finding)));
    }
    if after != before {
        engine.store.raise_with_note(turn.lease(), &alerts, NOTE, &after).await?;
    }
    Ok(long_at.filter(|_| !outage_raised))
}
