//! The catalog, as a line of revisions that never change.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_model::{Key, catalog::Catalog, resource::Scope, view::ResourceView};
use jiff::Timestamp;

use crate::{
    Request, Result, Store,
    query::{json, sql},
    queue::enqueue,
    scopes::add_orgs,
    states,
};

pub struct Revision<'a> {
    pub parent: u64,
    pub at: Timestamp,
    pub actor: &'a str,
    pub catalog: &'a Catalog,
    /// For each scope that changes: its orgs, and its new resources, which show as queued at once.
    pub scopes: &'a BTreeMap<Scope, (BTreeSet<Key>, Vec<ResourceView>)>,
    pub requests: &'a [Request],
}

impl Store {
    /// 0 while there is none.
    pub async fn current_revision(&self) -> Result<u64> {
        Ok(sql!("SELECT MAX(number) FROM revisions").number(&self.reader).await?.unsigned_abs())
    }

    pub async fn catalog(&self, revision: u64) -> Result<Catalog> {
        Ok(sql!("SELECT catalog FROM revisions WHERE number = ?", revision)
            .objects(&self.reader)
            .await?
            .pop()
            .unwrap_or_default())
    }

    /// Returns false, and stores nothing, unless the parent is the current revision.
    pub async fn add_revision(&self, revision: Revision<'_>) -> Result<bool> {
        let Revision { parent, at, actor, catalog, scopes, requests } = revision;
        let mut tx = self.writer.begin().await?;
        // The condition refuses any other parent, and the key settles a race between two edits of the current one.
        let add = "INSERT INTO revisions SELECT ?, ?, ?, ? WHERE ? = (SELECT COALESCE(MAX(number), 0) FROM revisions) ON CONFLICT DO NOTHING";
        if sql!(add, parent.saturating_add(1), at, actor, json(catalog), parent).run(&mut tx).await? == 0 {
            return Ok(false);
        }
        // A scope's writer holds its lease row while it saves, so this waits for it instead of deadlocking.
        for batch in Vec::from_iter(scopes.keys().map(Scope::to_string)).chunks(crate::query::BATCH) {
            sql!("UPDATE leases SET epoch = epoch WHERE job IN")
                .list(batch.iter().cloned())
                .run(&mut tx)
                .await?;
        }
        let (mut orgs, mut views) = (Vec::new(), Vec::new());
        for (scope, (its_orgs, its_views)) in scopes {
            orgs.extend(its_orgs.iter().map(|org| (scope.to_string(), org)));
            views.extend(its_views.iter().map(|view| (scope.to_string(), view)));
        }
        add_orgs(&mut tx, orgs).await?;
        states::put(&mut tx, views).await?;
        enqueue(&mut tx, requests).await?;
        tx.commit().await?;
        Ok(true)
    }
}
