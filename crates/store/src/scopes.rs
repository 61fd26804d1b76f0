//! Saving a plan: the scope's ledger and the caches made from it, in one transaction.

use jiff::Timestamp;
use std::collections::{BTreeMap, BTreeSet};

use evergrant_api::{Alert, ResourceView};
use evergrant_core::{Finding, Key, ProviderId, ResourceId, Scope};
use evergrant_reconcile::{Entry, EventRecord, InventoryQuery, Ledger, Records, Reliance, ResourceSpec};

use crate::{
    CommandId, Lease, Request, Result, Store, commands,
    database::Connection,
    events,
    query::{BATCH, Row, insert, json, row, sql},
    queue::enqueue,
    states,
};

/// Where a field has a `_before`, only the difference is written.
pub struct Saved<'a, S, Q> {
    pub provider: &'a ProviderId,
    pub scope: &'a Scope,
    pub orgs: &'a BTreeSet<Key>,
    pub ledger_before: &'a Ledger<S>,
    pub ledger: &'a Ledger<S>,
    pub uses_before: &'a BTreeMap<Q, Reliance>,
    pub uses: &'a BTreeMap<Q, Reliance>,
    pub states: &'a [ResourceView],
    pub findings: &'a [Finding],
    pub events: &'a [EventRecord<S>],
    pub alerts: &'a [Alert],
    /// Sealed secrets to keep by name, or with `None` to forget.
    pub secrets: &'a BTreeMap<String, Option<String>>,
    pub requests: &'a [Request],
    /// The commands that `ledger` reflects.
    pub commands: &'a [CommandId],
    pub at: Timestamp,
}

/// Returns the other orgs that the scope has.
pub(crate) async fn add_orgs(on: &mut Connection, scope: &str, orgs: &BTreeSet<Key>) -> Result<Vec<String>> {
    // In one row, since a source may have thousands.
    let known = sql!("SELECT COALESCE(string_agg(org, ','), '') FROM scope_orgs WHERE scope = ?", scope);
    let known = known.rows(&mut *on).await?.remove(0).text(0)?;
    let mut others = BTreeSet::from_iter(known.split_terminator(','));
    let rows =
        orgs.iter().filter(|org| !others.remove(org.as_str())).map(|org| row![scope, org.as_str()]).collect();
    insert(on, "INSERT INTO scope_orgs VALUES", rows, "ON CONFLICT DO NOTHING").await?;
    Ok(others.into_iter().map(Into::into).collect())
}

async fn delete_in(on: &mut Connection, head: &'static str, scope: &str, gone: Vec<String>) -> Result<()> {
    for batch in gone.chunks(BATCH) {
        sql!(head, scope).list(batch.iter().cloned()).run(on).await?;
    }
    Ok(())
}

impl Store {
    pub async fn save<S: ResourceSpec, Q: InventoryQuery>(
        &self,
        lease: &Lease,
        saved: Saved<'_, S, Q>,
    ) -> Result<()> {
        let mut tx = self.fenced(lease).await?;
        let scope = self.scope_key(saved.scope);
        let scope = scope.as_str();

        let gone = saved
            .ledger_before
            .keys()
            .filter(|id| !saved.ledger.contains_key(*id))
            .map(ToString::to_string)
            .collect();
        delete_in(&mut tx, "DELETE FROM ledger WHERE scope = ? AND id IN", scope, gone).await?;
        let changed = saved.ledger.iter().filter(|(id, entry)| saved.ledger_before.get(*id) != Some(entry));
        let rows =
            changed.map(|(id, entry)| row![scope, &**id, json(&entry.record), json(&entry.spec)]).collect();
        insert(
            &mut tx,
            "INSERT INTO ledger (scope, id, record, spec) VALUES",
            rows,
            "ON CONFLICT (scope, id) DO UPDATE SET record = excluded.record, spec = excluded.spec",
        )
        .await?;

        let gone =
            Vec::from_iter(saved.uses_before.keys().filter(|key| !saved.uses.contains_key(key)).map(json));
        delete_in(&mut tx, "DELETE FROM reliances WHERE scope = ? AND query IN", scope, gone.clone()).await?;
        crate::listing_history::end_unused(&mut tx, saved.provider, &gone, saved.at).await?;
        let changed =
            saved.uses.iter().filter(|(query, reliance)| saved.uses_before.get(query) != Some(reliance));
        let rows = changed
            .map(|(query, reliance)| row![scope, saved.provider, json(query), *reliance == Reliance::Watched])
            .collect();
        insert(
            &mut tx,
            "INSERT INTO reliances VALUES",
            rows,
            "ON CONFLICT (scope, provider, query) DO UPDATE SET watched = excluded.watched",
        )
        .await?;

        // Most rows stay, and updating those leaves two of their indexes alone.
        let known = sql!("SELECT id FROM states WHERE scope = ?", scope).rows(&mut *tx).await?;
        let mut gone: BTreeSet<String> = known.iter().map(|row| row.text(0)).collect::<Result<_>>()?;
        saved.states.iter().for_each(|view| _ = gone.remove(&view.id));
        delete_in(&mut tx, "DELETE FROM states WHERE scope = ? AND id IN", scope, Vec::from_iter(gone))
            .await?;
        states::put(&mut tx, scope, saved.states).await?;
        sql!("DELETE FROM findings WHERE scope = ?", scope).run(&mut tx).await?;
        let rows =
            saved.findings.iter().map(|finding| row![scope, finding.id.as_str(), json(finding)]).collect();
        insert(&mut tx, "INSERT INTO findings VALUES", rows, "").await?;

        let gone = add_orgs(&mut tx, scope, saved.orgs).await?;
        delete_in(&mut tx, "DELETE FROM scope_orgs WHERE scope = ? AND org IN", scope, gone).await?;

        for (name, sealed) in saved.secrets {
            sql!("DELETE FROM secrets WHERE name = ?", name.as_str()).run(&mut tx).await?;
            insert(
                &mut tx,
                "INSERT INTO secrets VALUES",
                sealed.iter().map(|sealed| row![name.as_str(), sealed.as_str()]).collect(),
                "",
            )
            .await?;
        }
        events::add(&mut tx, scope, saved.events).await?;
        let news = crate::findings::untold(&mut tx, scope, saved.findings, saved.alerts).await?;
        crate::alerts::raise(&mut tx, &news).await?;
        commands::delete(&mut tx, saved.commands).await?;
        enqueue(&mut tx, &self.account(), saved.requests).await?;
        tx.commit().await
    }

    /// Every scope asked for is in the answer, with an empty ledger if it has none.
    pub async fn ledgers<S: ResourceSpec>(
        &self,
        scopes: &BTreeSet<Scope>,
    ) -> Result<BTreeMap<Scope, Ledger<S>>> {
        let entry = |row: &Row| Ok(Entry { record: row.json(2)?, spec: row.json(3)? });
        self.by_scope("SELECT scope, id, record, spec FROM ledger WHERE scope IN", scopes, entry).await
    }

    pub async fn ledger<S: ResourceSpec>(&self, scope: &Scope) -> Result<Ledger<S>> {
        Ok(self.ledgers(&[scope.clone()].into()).await?.remove(scope).unwrap_or_default())
    }

    /// Like `ledgers`, for scopes of any provider.
    pub async fn records(&self, scopes: &BTreeSet<Scope>) -> Result<BTreeMap<Scope, Records>> {
        self.by_scope("SELECT scope, id, record FROM ledger WHERE scope IN", scopes, |row| row.json(2)).await
    }

    async fn by_scope<T>(
        &self,
        select: &'static str,
        scopes: &BTreeSet<Scope>,
        read: fn(&Row) -> Result<T>,
    ) -> Result<BTreeMap<Scope, BTreeMap<ResourceId, T>>> {
        let mut found = BTreeMap::from_iter(scopes.iter().map(|scope| (scope.clone(), BTreeMap::new())));
        for batch in Vec::from_iter(scopes.iter().map(|it| self.scope_key(it))).chunks(BATCH) {
            for row in sql!(select).list(batch.iter().cloned()).rows(&self.reader).await? {
                found.entry(row.scope(0)?).or_default().insert(row.text(1)?.into(), read(&row)?);
            }
        }
        Ok(found)
    }

    /// Each with its name.
    pub async fn secrets(&self) -> Result<Vec<(String, String)>> {
        sql!("SELECT name, sealed FROM secrets ORDER BY name")
            .rows(&self.reader)
            .await?
            .iter()
            .map(|row| Ok((row.text(0)?, row.text(1)?)))
            .collect()
    }

    /// Does nothing if the secret has changed since it was read.
    pub async fn reseal(&self, name: &str, old: &str, new: &str) -> Result<()> {
        let swap = sql!("UPDATE secrets SET sealed = ? WHERE name = ? AND sealed = ?", new, name, old);
        swap.run(&mut self.writer.acquire().await?).await.map(drop)
    }

    pub async fn secret(&self, name: &str) -> Result<Option<String>> {
        sql!("SELECT sealed FROM secrets WHERE name = ?", name)
            .rows(&self.reader)
            .await?
            .first()
            .map(|row| row.text(0))
            .transpose()
    }
}
