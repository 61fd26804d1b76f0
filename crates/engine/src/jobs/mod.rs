//! What a turn does, for each kind of job.

mod history;
mod notify;
mod pulse;
pub(crate) mod rollout;
mod run;
mod schedule;
pub(crate) mod sweep;
mod sync;

use evergrant_store::{Job, Parting};

use crate::{Result, turn::Turn};

pub(crate) async fn take(turn: &Turn) -> Result<Parting> {
    match turn.job() {
        Job::Sync(scope) => sync::take(turn, scope).await,
        Job::Run(target) => run::take(turn, target).await,
        Job::Rollout(app) => rollout::take(turn, app).await,
        Job::Schedule => schedule::take(turn).await,
        Job::Pulse => pulse::take(turn).await,
        Job::Survey => sweep::take(turn).await,
        Job::History => history::take(turn).await,
        Job::Notify => notify::route(turn).await,
        Job::Send(channel) => notify::send(turn, channel).await,
    }
}
