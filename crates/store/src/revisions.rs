//! The catalog, as a line of revisions that never change.

use jiff::Timestamp;
use serde::de::IgnoredAny;
use std::collections::{BTreeMap, BTreeSet};

use evergrant_api::{ResourceView, RevisionView};
use evergrant_catalog::{Catalog, Delta};
use evergrant_core::{AccountKey, Key, Scope};

use crate::{
    Accepted, Result, Store,
    accounts::scope_key,
    commands, dbt_projects,
    prune::PRUNED,
    query::{insert, json, row, sql},
    scopes::add_orgs,
    states,
};

/// One revision in this many stores the whole catalog, which bounds the work of reading one.
const WHOLE_EVERY: u64 = 1000;

/// A scope's orgs, and its new resources.
type Queued = (BTreeSet<Key>, Vec<ResourceView>);

pub struct Revision<'a> {
    pub about: &'a RevisionView,
    pub catalog: &'a Catalog,
    /// The catalog of the revision before. With it, only the difference is stored.
    pub parent: Option<&'a Catalog>,
    /// What it changes, unless it comes from files.
    pub edited: &'a BTreeSet<String>,
    pub changes: &'a BTreeMap<AccountKey, AccountChange>,
    pub queued: &'a (dyn Fn(&AccountKey, &Scope) -> Queued + Sync),
}

/// What a revision brings about in one account.
#[derive(Debug, Default)]
pub struct AccountChange {
    /// Those that change.
    pub scopes: BTreeSet<Scope>,
    pub accepted: Accepted,
}

/// All that decides what should exist. The counts only grow.
#[derive(Clone, Debug, PartialEq)]
pub struct Edition {
    pub revision: u64,
    pub is_frozen: bool,
    pub frozen_accounts: BTreeSet<AccountKey>,
    pub support_changes: u64,
}

impl Store {
    /// 0 while there is none.
    pub async fn current_revision(&self) -> Result<u64> {
        Ok(sql!("SELECT MAX(number) FROM revisions").number(&self.reader).await?.unsigned_abs())
    }

    /// It takes the names of two notes, the second a mapping by account. It is one query, since every request and every turn asks.
    pub async fn edition(&self, freeze: &str, frozen_accounts: &str) -> Result<Edition> {
        let query = sql!(
            "SELECT MAX(number), (SELECT COUNT(*) FROM notes WHERE name = ? AND value <> 'null'), \
             (SELECT COUNT(*) + COUNT(ended_at) FROM support_grants), \
             COALESCE((SELECT value FROM notes WHERE name = ?), '{}') FROM revisions",
            freeze,
            frozen_accounts
        );
        let row = query.rows(&self.reader).await?.remove(0);
        let frozen_accounts = row.json::<BTreeMap<AccountKey, IgnoredAny>>(3)?.into_keys().collect();
        Ok(Edition {
            frozen_accounts,
            revision: row.count(0)?,
            is_frozen: row.count(1)? > 0,
            support_changes: row.count(2)?,
        })
    }

    /// The catalog that was current at a time or, if that has been pruned, the oldest that is kept.
    pub async fn catalog_at(&self, time: Timestamp) -> Result<Catalog> {
        let kept = sql!("SELECT about FROM revisions WHERE catalog <> ? ORDER BY number DESC", PRUNED);
        let kept: Vec<RevisionView> = kept.objects(&self.reader).await?;
        self.catalog(kept.iter().find(|it| it.at <= time).or(kept.last()).map_or(0, |it| it.number)).await
    }

    pub async fn catalog(&self, revision: u64) -> Result<Catalog> {
        self.catalog_since(0, &Catalog::default(), revision).await
    }

    /// The catalog of `revision`. Where it can, it reads only what has changed since `known`, whose catalog is `earlier`.
    pub async fn catalog_since(&self, known: u64, earlier: &Catalog, revision: u64) -> Result<Catalog> {
        let (known, mut catalog) =
            if known <= revision { (known, earlier.clone()) } else { Default::default() };
        let chain = "SELECT is_delta, catalog FROM revisions WHERE number > ? AND number <= ? AND number >= \
            (SELECT COALESCE(MAX(number), 0) FROM revisions WHERE number > ? AND number <= ? AND is_delta = 0 AND catalog <> ?) \
            AND catalog <> ? ORDER BY number";
        for row in sql!(chain, known, revision, known, revision, PRUNED, PRUNED).rows(&self.reader).await? {
            match row.number(0)? {
                0 => catalog = row.json(1)?,
                _ => row.json::<Delta>(1)?.apply_to(&mut catalog),
            }
        }
        Ok(catalog)
    }

    pub async fn has_catalog(&self, revision: u64) -> Result<bool> {
        let kept = sql!("SELECT COUNT(*) FROM revisions WHERE number = ? AND catalog <> ?", revision, PRUNED);
        Ok(kept.number(&self.reader).await? > 0)
    }

    /// Newest first.
    pub async fn revisions(&self, limit: Option<u32>) -> Result<Vec<RevisionView>> {
        sql!("SELECT about FROM revisions ORDER BY number DESC")
            .when("LIMIT ?", limit)
            .objects(&self.reader)
            .await
    }

    pub async fn revision(&self, number: u64) -> Result<Option<RevisionView>> {
        Ok(sql!("SELECT about FROM revisions WHERE number = ?", number).objects(&self.reader).await?.pop())
    }

    /// Each source, app and org that was last changed other than from files, with that revision.
    pub async fn edits(&self) -> Result<Vec<(String, RevisionView)>> {
        let rows = sql!("SELECT e.entity, r.about FROM edits e JOIN revisions r ON r.number = e.revision ORDER BY e.entity").rows(&self.reader).await?;
        rows.iter().map(|row| Ok((row.text(0)?, row.json(1)?))).collect()
    }

    /// Files have caught up with these entities, as they were at revision `seen`.
    pub async fn forget_edits(&self, entities: &BTreeSet<String>, seen: u64) -> Result<()> {
        for batch in Vec::from_iter(entities.iter().cloned()).chunks(crate::query::BATCH) {
            let forget =
                sql!("DELETE FROM edits WHERE revision <= ? AND entity IN", seen).list(batch.iter().cloned());
            forget.run(&mut self.writer.acquire().await?).await?;
        }
        Ok(())
    }

    /// Returns false, and stores nothing, unless it follows the current revision.
    pub async fn add_revision(&self, revision: Revision<'_>) -> Result<bool> {
        let Revision { about, catalog, parent, edited, changes, queued } = revision;
        let delta = Delta::between(parent.unwrap_or(&Catalog::default()), catalog);
        let is_delta = parent.is_some() && about.number % WHOLE_EVERY != 1;
        let content = if is_delta { json(&delta) } else { json(catalog) };
        let mut tx = self.writer.begin().await?;
        // The condition refuses any other parent, and the key settles a race between two edits of the current one.
        let add = "INSERT INTO revisions SELECT ?, ?, ?, ? WHERE ? = (SELECT COALESCE(MAX(number), 0) + 1 FROM revisions) ON CONFLICT DO NOTHING";
        if sql!(add, about.number, json(about), content, is_delta, about.number).run(&mut tx).await? == 0 {
            return Ok(false);
        }
        // A scope's writer holds its lease row while it saves, so this waits for it instead of deadlocking.
        let scopes = Vec::from_iter(
            changes.iter().flat_map(|(account, it)| it.scopes.iter().map(move |scope| (account, scope))),
        );
        for batch in Vec::from_iter(scopes.iter().map(|(account, scope)| scope_key(account, scope)))
            .chunks(crate::query::BATCH)
        {
            sql!("UPDATE leases SET epoch = epoch WHERE job IN")
                .list(batch.iter().cloned())
                .run(&mut tx)
                .await?;
        }
        for (account, scope) in scopes {
            let ((orgs, views), scope) = (queued(account, scope), scope_key(account, scope));
            add_orgs(&mut tx, &scope, &orgs).await?;
            states::put(&mut tx, &scope, &views).await?;
        }
        let added = delta.orgs.iter().filter(|(key, _)| parent.is_none_or(|it| !it.orgs.contains_key(*key)));
        let added =
            added.filter_map(|(key, org)| Some(row![key.as_str(), org.as_ref()?.account.as_str()])).collect();
        let replace = "ON CONFLICT (org) DO UPDATE SET account = excluded.account";
        insert(&mut tx, "INSERT INTO known_orgs VALUES", added, replace).await?;
        let edits = edited.iter().map(|entity| row![entity.as_str(), about.number]).collect();
        insert(
            &mut tx,
            "INSERT INTO edits VALUES",
            edits,
            "ON CONFLICT (entity) DO UPDATE SET revision = excluded.revision",
        )
        .await?;
        dbt_projects::note_use(&mut tx, &catalog.dbt_projects(), about.number).await?;
        for (account, change) in changes {
            commands::put(&mut tx, account, about.number, &change.accepted).await?;
        }
        tx.commit().await?;
        Ok(true)
    }
}
