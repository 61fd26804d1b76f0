//! The catalog, the ledger, the inventory and the queue, on SQLite or PostgreSQL. Each query is written once.

mod accounts;
mod alerts;
mod audit;
mod backup;
mod browse;
mod commands;
mod connect;
mod costs;
mod database;
mod dbt_projects;
mod events;
mod figures;
mod findings;
mod jobs;
mod keys;
mod listing_history;
mod listings;
mod migrate;
mod notes;
mod previews;
mod prune;
mod publications;
mod query;
mod queue;
mod replies;
mod reports;
mod revisions;
mod run_record;
mod runs;
mod schedules;
mod scopes;
mod source_columns;
mod sso_logins;
mod states;
mod support;
mod tallies;

use self::database::Pool;

pub use self::{
    alerts::Routed,
    backup::Backup,
    browse::{Criteria, Window},
    commands::{Accepted, CommandId},
    database::{LOCK_DEADLINE, STATEMENT_DEADLINE},
    events::Awaiting,
    figures::Figures,
    jobs::{Details, Job, Lane, Line, QueueClass, Reason, Request, Reread, Urgency},
    listing_history::PastListing,
    listings::ReadTicket,
    migrate::FORMAT,
    previews::{PreviewRecord, PreviewStage},
    prune::REVISIONS_KEPT,
    publications::{Candidate, Origin, PublicationRecord, Refusal, Replacement, ReplacementStep, SentSwap},
    queue::{Claim, JobOutcome, LEASE, Lease},
    replies::KeyUse,
    revisions::Edition,
    revisions::{AccountChange, Revision},
    run_record::{Admission, Build, BuildMethod, Restore, RunRecord, Stage},
    runs::{Limits, RunSelection},
    schedules::{Slot, Slots},
    scopes::Saved,
    sso_logins::{LoginRecord, StoredLogin},
};

#[derive(Clone)]
pub struct Store {
    /// SQLite takes one writer at a time, so writes queue here and reads do not wait for them.
    writer: Pool,
    reader: Pool,
    /// Set on a handle for one account.
    only: Option<evergrant_core::AccountKey>,
    _lock: Option<std::sync::Arc<std::fs::File>>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot open the store {place}: {cause}")]
    Open { place: String, cause: String },
    #[error("the store has format {found}, and this release reads up to {known}; upgrade evergrant")]
    TooNew { found: i64, known: i64 },
    #[error("the lease on {0} has passed to another worker")]
    LeaseLost(Job),
    #[error("the store cannot be reached, or is too busy: {0}")]
    Away(String),
    #[error("the store cannot be written, as its disk is full or failing: {0}")]
    Disk(String),
    #[error("the store failed: {0}")]
    Database(sqlx::Error),
    #[error("{0}")]
    Backup(String),
    #[error("the store holds a value that cannot be read: {0}")]
    Corrupt(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Error {
        let Some(refusal) = error.as_database_error() else {
            return match error {
                sqlx::Error::PoolTimedOut => Error::Away("no connection could be had in time".into()),
                sqlx::Error::Io(cause) => Error::Away(cause.to_string()),
                other => Error::Database(other),
            };
        };
        // PostgreSQL's codes have five characters. SQLite's are shorter numbers, whose low byte is their kind.
        let code = refusal.code().unwrap_or_default();
        match (&*code, code.parse::<u16>().ok().filter(|_| code.len() < 5).map(|number| number & 0xff)) {
            ("53100" | "58030", _) | (_, Some(10 | 13)) => Error::Disk(refusal.message().into()),
            ("57P01" | "57P02" | "57P03" | "53300" | "25P03", _) | (_, Some(5)) => {
                Error::Away(refusal.message().into())
            }
            _ => Error::Database(error),
        }
    }
}
