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
use futures::{FutureExt, future::BoxFuture};

use crate::{Result, turn::Turn};

/// Boxed, so that the jobs are compiled here, once, and not in each crate that runs an engine.
pub(crate) fn take(turn: &Turn) -> BoxFuture<'_, Result<Parting>> {
    match turn.job() {
        Job::Sync(scope) => sync::take(turn, scope).boxed(),
        Job::Run(target) => run::take(turn, target).boxed(),
        Job::Rollout(app) => rollout::take(turn, app).boxed(),
        Job::Schedule => schedule::take(turn).boxed(),
        Job::Pulse => pulse::take(turn).boxed(),
        Job::Survey => sweep::take(turn).boxed(),
        Job::History => history::take(turn).boxed(),
        Job::Notify => notify::route(turn).boxed(),
        Job::Send(channel) => notify::send(turn, channel).boxed(),
    }
}
