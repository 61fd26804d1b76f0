//! The inventory, and which scopes rely on each listing.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_core::{ProviderId, Scope, digest};
use evergrant_reconcile::{Inventory, InventoryQuery, Listing, Recorded, Reliance};
use jiff::Timestamp;

use crate::{
    Details, Job, Lease, QueueClass, Reason, Request, Result, Store,
    database::Transaction,
    listing_history,
    query::Place,
    query::{BATCH, Query, Row, insert, json, row, sql},
    queue::enqueue,
};

/// Sorted as stored, so that two writers lock rows in one order and cannot deadlock.
fn texts<'a, Q: InventoryQuery>(queries: impl IntoIterator<Item = &'a Q>) -> Vec<String> {
    queries.into_iter().map(json).collect::<BTreeSet<_>>().into_iter().collect()
}

async fn users<'e>(
    on: impl Into<Place<'e>>,
    provider: &ProviderId,
    queries: &[String],
) -> Result<BTreeSet<Scope>> {
    let query = sql!("SELECT DISTINCT scope FROM reliances WHERE provider = ? AND query IN", provider);
    query.list(queries.iter().cloned()).rows(on).await?.iter().map(|row| row.scope(0)).collect()
}

/// How often a listing has been stored, and written to.
#[derive(Clone, Copy, Debug, Default)]
struct Counters {
    reads: i64,
    writes: i64,
}

impl Counters {
    fn of(row: &Row) -> Result<Counters> {
        Ok(Counters { reads: row.number(1)?, writes: row.number(2)? })
    }
}

/// The counters of some listings, taken just before they are read. They put that read in order with the writes and
/// the reads of other replicas, whose clocks may differ from ours.
#[derive(Debug)]
pub struct ReadTicket {
    provider: ProviderId,
    counters: BTreeMap<String, Counters>,
}

/// A listing on its way into the store.
struct Read {
    query: String,
    answer: String,
    identity: String,
    recorded: Option<Recorded>,
}

/// The queries whose answers have changed.
#[derive(Default)]
struct Changes {
    all: Vec<String>,
    /// Without those that still show the same object. Each org that gets a proxy role changes the role's count of
    /// holders. If its source went first each time, a large apply would sync every source once for each of its orgs.
    pressing: Vec<String>,
}

impl Store {
    pub async fn listings<Q: InventoryQuery>(
        &self,
        provider: &ProviderId,
        queries: impl IntoIterator<Item = &Q>,
    ) -> Result<Inventory<Q>> {
        let select = "SELECT query, answer, read_at, replaced_at, writes - writes_seen FROM inventory WHERE answer IS NOT NULL";
        let mut found = Inventory::new();
        let mut keep = |row: Row| {
            let (answer, read_at, replaced_at) = (row.json(1)?, row.time(2)?, row.optional_time(3)?);
            found.insert(
                row.json(0)?,
                Listing { answer, read_at, replaced_at, is_invalidated: row.number(4)? != 0 },
            );
            Ok(())
        };
        self.for_inventory_rows(select, provider, texts(queries), &mut keep).await?;
        Ok(found)
    }

    async fn for_inventory_rows(
        &self,
        select: &'static str,
        provider: &ProviderId,
        queries: Vec<String>,
        each: &mut (dyn FnMut(Row) -> Result<()> + Send),
    ) -> Result<()> {
        for batch in queries.chunks(BATCH) {
            let query =
                sql!(select).and("AND provider = ? AND query IN", row![provider]).list(batch.iter().cloned());
            query.for_each(&self.reader, each).await?;
        }
        Ok(())
    }

    pub async fn begin_read<Q: InventoryQuery>(
        &self,
        provider: &ProviderId,
        queries: &BTreeSet<Q>,
    ) -> Result<ReadTicket> {
        let (select, mut counters) =
            ("SELECT query, reads, writes FROM inventory WHERE 1 = 1", BTreeMap::new());
        let mut keep = |row: Row| {
            counters.insert(row.text(0)?, Counters::of(&row)?);
            Ok(())
        };
        self.for_inventory_rows(select, provider, texts(queries), &mut keep).await?;
        Ok(ReadTicket { provider: provider.clone(), counters })
    }

    /// Stores what a read found, and wakes the other scopes that rely on a listing that has changed. A listing is
    /// discarded if the engine has written to it since `ticket` was taken, or if a later read has been stored.
    pub async fn put_listings<Q: InventoryQuery>(
        &self,
        lease: &Lease,
        ticket: &ReadTicket,
        read_at: Timestamp,
        found: &BTreeMap<Q, Q::Answer>,
    ) -> Result<()> {
        let read = |(text, query): (String, &Q)| {
            let answer = &found[query];
            Read {
                query: text,
                answer: json(answer),
                identity: Q::identity(answer),
                recorded: query.record(answer),
            }
        };
        let mut queries = BTreeMap::from_iter(found.keys().map(|query| (json(query), query))).into_iter();
        while queries.len() > 0 {
            let batch = Vec::from_iter(queries.by_ref().take(BATCH).map(read));
            self.put_reads(lease, ticket, read_at, &batch).await?;
        }
        Ok(())
    }

    async fn put_reads(
        &self,
        lease: &Lease,
        ticket: &ReadTicket,
        read_at: Timestamp,
        reads: &[Read],
    ) -> Result<()> {
        let (mut tx, provider) = (self.fenced(lease).await?, &ticket.provider);
        let seen = |query: &str| ticket.counters.get(query).copied().unwrap_or_default();
        let stored = sql!(
            "SELECT query, reads, writes, writes_seen, read_at, digest, identity FROM inventory WHERE provider = ? AND query IN",
            provider
        );
        let (mut digests, mut identities, mut overtaken) =
            (BTreeMap::new(), BTreeMap::new(), BTreeSet::new());
        for row in stored.list(reads.iter().map(|read| &*read.query)).rows(&mut *tx).await? {
            let (query, now) = (row.text(0)?, Counters::of(&row)?);
            identities.insert(query.clone(), row.text(6)?);
            // Only between two reads that overlap do the clocks decide.
            if now.writes != seen(&query).writes
                || (now.reads != seen(&query).reads && row.time(4)? >= read_at)
            {
                overtaken.insert(query);
            } else if now.writes == row.number(3)? {
                digests.insert(query, row.text(5)?);
            }
        }
        let (mut rows, mut changes, mut history) = (Vec::new(), Changes::default(), BTreeMap::new());
        for Read { query, answer, identity, recorded } in
            reads.iter().filter(|read| !overtaken.contains(&read.query))
        {
            history.extend(recorded.as_ref().map(|it| (query.as_str(), it)));
            let (digest, Counters { reads, writes }) = (digest(answer), seen(query));
            if digests.get(query) != Some(&digest) {
                changes.all.push(query.clone());
                let is_same_object = !identity.is_empty() && identities.get(query) == Some(identity);
                changes.pressing.extend((!is_same_object).then(|| query.clone()));
            }
            let (query, answer, identity) = (query.as_str(), answer.as_str(), identity.as_str());
            rows.push(row![
                provider,
                query,
                answer,
                digest,
                identity,
                read_at,
                None::<Timestamp>,
                reads + 1,
                writes,
                writes,
                0_i64
            ]);
        }
        // The conditions stand here too, since PostgreSQL lets another writer in after the SELECT.
        let replace = "ON CONFLICT (provider, query) DO UPDATE SET answer = excluded.answer, digest = excluded.digest, \
            identity = excluded.identity, read_at = excluded.read_at, reads = inventory.reads + 1, writes_seen = excluded.writes, \
            replaced_at = CASE WHEN inventory.answer IS NULL OR inventory.identity = excluded.identity \
            THEN inventory.replaced_at ELSE excluded.read_at END \
            WHERE inventory.writes = excluded.writes AND (inventory.reads < excluded.reads OR inventory.read_at < excluded.read_at)";
        insert(&mut tx, "INSERT INTO inventory VALUES", rows, replace).await?;
        listing_history::put(&mut tx, provider, read_at, history).await?;
        if changes.all.is_empty() {
            return tx.commit().await;
        }
        self.commit_and_wake(tx, lease, provider, read_at, changes).await
    }

    /// Wakes the other scopes that rely on a changed listing.
    async fn commit_and_wake(
        &self,
        mut tx: Transaction,
        lease: &Lease,
        provider: &ProviderId,
        read_at: Timestamp,
        Changes { all: changed, pressing }: Changes,
    ) -> Result<()> {
        let wakes = |scopes: BTreeSet<Scope>, class: QueueClass| -> Vec<Request> {
            let others = scopes.into_iter().map(Job::Sync).filter(|job| *job != lease.job);
            let details = Details { class, ..Details::default() };
            others
                .map(|job| Request { details: details.clone(), ..Request::new(job, Reason::Wake, read_at) })
                .collect()
        };
        let woken = users(&mut *tx, provider, &changed).await?;
        let first =
            if pressing == changed { woken.clone() } else { users(&mut *tx, provider, &pressing).await? };
        let later = &woken - &first;
        let requests = [wakes(first, QueueClass::Foreground), wakes(later, QueueClass::AmongOrgs)].concat();
        enqueue(&mut tx, &self.account(), &requests).await?;
        tx.commit().await?;
        // A scope that came to rely on one of them during the transaction has not seen the change either.
        let late = wakes(&users(&self.reader, provider, &changed).await? - &woken, QueueClass::Foreground);
        if late.is_empty() { Ok(()) } else { self.enqueue(&late).await }
    }

    /// Notes that the engine is about to write, or has just written, to what these queries list.
    pub async fn invalidate<Q: InventoryQuery>(
        &self,
        lease: &Lease,
        provider: &ProviderId,
        queries: &BTreeSet<Q>,
        now: Timestamp,
    ) -> Result<()> {
        let mut tx = self.fenced(lease).await?;
        let row = |query| {
            row![provider, query, None::<String>, "", "", 0_i64, None::<Timestamp>, 0_i64, 1_i64, 0_i64, now]
        };
        let count = "ON CONFLICT (provider, query) DO UPDATE SET writes = inventory.writes + 1, written_at = excluded.written_at";
        insert(&mut tx, "INSERT INTO inventory VALUES", texts(queries).into_iter().map(row).collect(), count)
            .await?;
        tx.commit().await
    }

    pub async fn users_of<Q: InventoryQuery>(
        &self,
        provider: &ProviderId,
        queries: &BTreeSet<Q>,
    ) -> Result<BTreeSet<Scope>> {
        let mut scopes = BTreeSet::new();
        for batch in texts(queries).chunks(BATCH) {
            scopes.extend(users(&self.reader, provider, batch).await?);
        }
        Ok(scopes)
    }

    /// The listings that one scope, or any, relies on.
    pub async fn uses<Q: InventoryQuery>(
        &self,
        provider: &ProviderId,
        scope: Option<&Scope>,
    ) -> Result<BTreeMap<Q, Reliance>> {
        let query = sql!("SELECT query, MAX(watched) FROM reliances WHERE provider = ?", provider)
            .when("AND scope = ?", scope.map(|it| self.scope_key(it)));
        self.reliances(query).await
    }

    /// Of the listings that any scope relies on, those that are watched or whose JSON begins in one of these ways.
    pub async fn uses_watched_or_beginning<Q: InventoryQuery>(
        &self,
        provider: &ProviderId,
        beginnings: &[&str],
    ) -> Result<BTreeMap<Q, Reliance>> {
        let query =
            sql!("SELECT query, MAX(watched) FROM reliances WHERE provider = ? AND (watched = 1", provider);
        let query = beginnings.iter().fold(query, |query, start| {
            query.and("OR SUBSTR(query, 1, CAST(? AS INTEGER)) = ?", row![start.len() as u64, *start])
        });
        self.reliances(query.and(")", row![])).await
    }

    pub async fn count_reliances(&self, provider: &ProviderId) -> Result<u64> {
        let count = sql!("SELECT COUNT(*) FROM reliances WHERE provider = ?", provider);
        Ok(count.number(&self.reader).await?.unsigned_abs())
    }

    async fn reliances<Q: InventoryQuery>(&self, query: Query) -> Result<BTreeMap<Q, Reliance>> {
        let mut found = BTreeMap::new();
        let mut keep = |row: Row| {
            found.insert(row.json(0)?, if row.number(1)? == 1 { Reliance::Watched } else { Reliance::Used });
            Ok(())
        };
        query.and("GROUP BY query", row![]).for_each(&self.reader, &mut keep).await?;
        Ok(found)
    }

    /// Forgets the listings that nothing has used since `before`.
    pub async fn prune_listings(&self, lease: &Lease, before: Timestamp) -> Result<()> {
        let mut tx = self.fenced(lease).await?;
        let unused = "DELETE FROM inventory WHERE read_at < ? AND written_at < ? \
            AND NOT EXISTS (SELECT 1 FROM reliances r WHERE r.provider = inventory.provider AND r.query = inventory.query)";
        sql!(unused, before, before).run(&mut tx).await?;
        listing_history::end_forgotten(&mut tx).await?;
        tx.commit().await
    }
}
