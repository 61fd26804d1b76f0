//! Counts and ages for the metrics.

use jiff::Timestamp;

use crate::{Result, Store, query::sql};

#[derive(Debug, Default)]
pub struct Figures {
    pub oldest_green: Option<Timestamp>,
    /// Of the work that is due, or under way.
    pub oldest_due: Option<Timestamp>,
    pub queued_runs: u64,
    pub running_runs: u64,
    pub unsent_messages: u64,
}

impl Store {
    pub async fn figures(&self, now: Timestamp) -> Result<Figures> {
        let query = sql!(
            "SELECT (SELECT MIN(oldest_green) FROM tallies), (SELECT MIN(due_at) FROM requests WHERE due_at <= ?), \
             (SELECT COUNT(*) FROM runs WHERE status = 'queued'), (SELECT COUNT(*) FROM runs WHERE status = 'running'), \
             (SELECT COUNT(*) FROM outbox WHERE waiting = 1)",
            now
        );
        let Some(row) = query.rows(&self.reader).await?.pop() else { return Ok(Figures::default()) };
        Ok(Figures {
            oldest_green: row.optional_time(0)?,
            oldest_due: row.optional_time(1)?,
            queued_runs: row.count(2)?,
            running_runs: row.count(3)?,
            unsent_messages: row.count(4)?,
        })
    }
}
