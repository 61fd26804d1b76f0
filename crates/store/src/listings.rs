//! The inventory, and which scopes rest on each listing.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_model::{
    inventory::{Content, Inventory, Listing, ListingKey},
    resource::Scope,
};
use jiff::Timestamp;
use sqlx::{Any, Executor};

use crate::{
    Job, Lease, Reason, Request, Result, Store,
    query::{BATCH, insert, json, row, sql},
    queue::enqueue,
};

/// Sorted as stored, so that two writers lock rows in one order and cannot deadlock.
fn texts<'a>(keys: impl IntoIterator<Item = &'a ListingKey>) -> Vec<String> {
    keys.into_iter().map(json).collect::<BTreeSet<_>>().into_iter().collect()
}

async fn users<'e>(on: impl Executor<'e, Database = Any>, keys: &[String]) -> Result<Vec<Scope>> {
    let rows =
        sql!("SELECT DISTINCT scope FROM uses WHERE key IN").list(keys.iter().cloned()).rows(on).await?;
    rows.iter().map(|row| row.parsed(0)).collect()
}

impl Store {
    pub async fn listings(&self, keys: impl IntoIterator<Item = &ListingKey>) -> Result<Inventory> {
        let mut found = Inventory::new();
        for keys in texts(keys).chunks(BATCH) {
            let query = sql!(
                "SELECT key, content, read_at, replaced_at, written_at FROM listings WHERE content IS NOT NULL AND key IN"
            );
            for row in query.list(keys.iter().cloned()).rows(&self.reader).await? {
                let (read_at, replaced_at) = (row.time(2)?, row.optional_time(3)?);
                found.insert(
                    row.json(0)?,
                    Listing {
                        content: row.json(1)?,
                        read_at,
                        replaced_at,
                        outdated: read_at <= row.time(4)?,
                    },
                );
            }
        }
        Ok(found)
    }

    /// Stores what a read that began at `read_at` found, and wakes the other scopes that rest on
    /// a listing that has changed. A listing is discarded if we have written, or read, since.
    pub async fn put_listings(
        &self,
        lease: &Lease,
        read_at: Timestamp,
        found: &BTreeMap<ListingKey, Content>,
    ) -> Result<()> {
        let found: BTreeMap<String, &Content> =
            found.iter().map(|(key, content)| (json(key), content)).collect();
        for batch in Vec::from_iter(found).chunks(BATCH) {
            let mut tx = self.fenced(lease).await?;
            let keys = batch.iter().map(|(key, _)| key.clone());
            let stored =
                sql!("SELECT key, digest, read_at, written_at FROM listings WHERE key IN").list(keys);
            let (mut digests, mut overtaken) = (BTreeMap::new(), BTreeSet::new());
            for row in stored.rows(&mut *tx).await? {
                let (read, written) = (row.number(2)?, row.number(3)?);
                if read_at.as_microsecond() <= read.max(written) {
                    overtaken.insert(row.text(0)?);
                } else if read > written {
                    digests.insert(row.text(0)?, row.text(1)?);
                }
            }
            let (mut rows, mut changed) = (Vec::new(), Vec::new());
            for (key, content) in batch.iter().filter(|(key, _)| !overtaken.contains(key)) {
                let digest = content.digest();
                changed.extend((digests.get(key) != Some(&digest)).then(|| key.clone()));
                rows.push(row![
                    key.as_str(),
                    json(content),
                    digest,
                    content.identity(),
                    read_at,
                    None::<Timestamp>,
                    0_i64
                ]);
            }
            let replace = "ON CONFLICT (key) DO UPDATE SET content = excluded.content, digest = excluded.digest, \
                identity = excluded.identity, read_at = excluded.read_at, replaced_at = CASE WHEN listings.content IS NULL \
                OR listings.identity = excluded.identity THEN listings.replaced_at ELSE excluded.read_at END \
                WHERE excluded.read_at > listings.read_at AND excluded.read_at > listings.written_at";
            insert(&mut tx, "INSERT INTO listings VALUES", rows, replace).await?;

            let wakes = |scopes: Vec<Scope>| -> Vec<Request> {
                let others = scopes.into_iter().map(Job::Sync).filter(|job| *job != lease.job);
                others.map(|job| Request::new(job, Reason::Wake, read_at)).collect()
            };
            let woken = users(&mut *tx, &changed).await?;
            enqueue(&mut tx, &wakes(woken.clone())).await?;
            tx.commit().await?;
            // A scope that came to use one of them during the transaction has not seen the change either.
            if !changed.is_empty() {
                let late = wakes(
                    users(&self.reader, &changed)
                        .await?
                        .into_iter()
                        .filter(|scope| !woken.contains(scope))
                        .collect(),
                );
                if !late.is_empty() {
                    self.enqueue(&late).await?;
                }
            }
        }
        Ok(())
    }

    /// Notes that we write, or have just written, to what these keys list.
    pub async fn outdate(&self, lease: &Lease, keys: &BTreeSet<ListingKey>, now: Timestamp) -> Result<()> {
        let mut tx = self.fenced(lease).await?;
        let rows = texts(keys)
            .into_iter()
            .map(|key| row![key, None::<String>, "", "", 0_i64, None::<Timestamp>, now])
            .collect();
        let later = "ON CONFLICT (key) DO UPDATE SET written_at = excluded.written_at WHERE excluded.written_at > listings.written_at";
        insert(&mut tx, "INSERT INTO listings VALUES", rows, later).await?;
        Ok(tx.commit().await?)
    }

    pub async fn users_of(&self, keys: &BTreeSet<ListingKey>) -> Result<BTreeSet<Scope>> {
        let mut scopes = BTreeSet::new();
        for keys in texts(keys).chunks(BATCH) {
            scopes.extend(users(&self.reader, keys).await?);
        }
        Ok(scopes)
    }

    /// The listings that one scope, or any, rests on, and whether a red does.
    pub async fn uses(&self, scope: Option<&Scope>) -> Result<BTreeMap<ListingKey, bool>> {
        let query = sql!("SELECT key, MAX(red) FROM uses")
            .when("WHERE scope = ?", scope.map(Scope::to_string))
            .and("GROUP BY key", row![]);
        query.rows(&self.reader).await?.iter().map(|row| Ok((row.json(0)?, row.number(1)? == 1))).collect()
    }

    /// Forgets the listings that nothing has used since `before`.
    pub async fn prune_listings(&self, lease: &Lease, before: Timestamp) -> Result<()> {
        let mut tx = self.fenced(lease).await?;
        let unused = "DELETE FROM listings WHERE read_at < ? AND written_at < ? AND NOT EXISTS (SELECT 1 FROM uses WHERE uses.key = listings.key)";
        sql!(unused, before, before).run(&mut tx).await?;
        Ok(tx.commit().await?)
    }
}
