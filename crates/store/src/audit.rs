//! The audit log. Only its own retention deletes from it.

use evergrant_model::{
    Key,
    view::{AuditEntry, AuditFilter},
};

use crate::{
    Result, Store,
    query::{json, listing_org, row, sql},
};

impl Store {
    /// Adds an entry, or completes it.
    pub async fn put_audit(&self, entry: &AuditEntry) -> Result<()> {
        let orgs = format!(",{},", entry.orgs.join(","));
        let put = sql!("INSERT INTO audit VALUES")
            .list(row![&*entry.id, entry.at, &*entry.actor, &*entry.action, orgs, json(entry)])
            .and("ON CONFLICT (id) DO UPDATE SET orgs = excluded.orgs, entry = excluded.entry", row![]);
        put.run(&mut *self.writer.acquire().await?).await.map(drop)
    }

    /// Newest first. `org` stands for the filter's own.
    pub async fn audit(&self, filter: &AuditFilter, org: Option<&Key>) -> Result<Vec<AuditEntry>> {
        let query = sql!("SELECT entry FROM audit WHERE 1 = 1")
            .when("AND actor = ?", filter.actor.as_deref())
            .when("AND action = ?", filter.action.as_deref())
            .when("AND at < ?", filter.before)
            .when("AND orgs LIKE ? ESCAPE '!'", org.map(listing_org))
            .and("ORDER BY at DESC", row![]);
        query.when("LIMIT ?", filter.limit).objects(&self.reader).await
    }
}
