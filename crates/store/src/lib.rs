//! The catalog, the ledger, the inventory and the queue, on SQLite or PostgreSQL. Each query is written once.

mod alerts;
mod browse;
mod connect;
mod events;
mod listings;
mod notes;
mod query;
mod queue;
mod reports;
mod revisions;
mod runs;
mod schedules;
mod scopes;
mod states;

use sqlx::AnyPool;

pub use self::{
    alerts::Routed,
    browse::{Criteria, Window},
    events::Awaiting,
    queue::{Claim, Details, Job, LEASE, Lane, Lease, Parting, Reason, Request},
    revisions::Revision,
    runs::{Limits, RunRecord, RunSelection, Stage},
    schedules::{Slot, Slots},
    scopes::Saved,
    states::Selection,
};

#[derive(Clone)]
pub struct Store {
    /// SQLite takes one writer at a time, so writes queue here and reads do not wait for them.
    writer: AnyPool,
    reader: AnyPool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot open the store {place}: {cause}")]
    Open { place: String, cause: String },
    #[error("the store has format {found}, and this release reads up to {known}; upgrade evergrant")]
    TooNew { found: i64, known: i64 },
    #[error("the lease on {0} has passed to another worker")]
    LeaseLost(Job),
    #[error("the store failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the store holds a value that cannot be read: {0}")]
    Corrupt(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
