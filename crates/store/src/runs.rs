//! Runs, the limits on how many go at once, and the latest success of each variant.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_api::{Cause, Orgs, Run, RunStatus};
use evergrant_catalog::Target;
use evergrant_core::{Key, Need};
use evergrant_reconcile::Runs;
use jiff::Timestamp;

use crate::{
    Admission, Job, Lease, Reason, Request, Restore, Result, RunRecord, Stage, Store,
    database::Connection,
    publications::note_success,
    query::{Place, Row, insert, json, row, sql},
    queue::enqueue,
};

/// How many runs may be under way at once.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub per_org: u32,
    pub in_all: u32,
}

#[derive(Clone, Debug, Default)]
pub struct RunSelection {
    pub org: Option<Key>,
    pub among: Orgs,
    pub app: Option<Key>,
    pub variant: Option<Key>,
    pub status: Option<RunStatus>,
    pub cause: Option<Cause>,
    pub limit: Option<u32>,
}

impl RunSelection {
    pub fn of(target: &Target, limit: u32) -> RunSelection {
        let Target { org, app, variant } = target.clone();
        RunSelection {
            org: Some(org),
            app: Some(app),
            variant: Some(variant),
            limit: Some(limit),
            ..RunSelection::default()
        }
    }
}

fn cause(run: &Run) -> &str {
    run.diagnosis.as_ref().map_or("", |diagnosis| diagnosis.cause.into_str())
}

fn install(row: &Row) -> Result<Need> {
    Ok(Need {
        org: row.parsed(0)?,
        app: row.parsed(1)?,
        version: u32::try_from(row.number(2)?).unwrap_or_default(),
    })
}

fn record(row: &Row) -> Result<RunRecord> {
    Ok(RunRecord { cancelled_by: Some(row.text(1)?).filter(|by| !by.is_empty()), ..row.json(0)? })
}

/// Makes the decisions that count runs take turns, on all replicas.
async fn lock(on: &mut Connection) -> Result<()> {
    sql!("INSERT INTO notes VALUES ('runs', '0') ON CONFLICT (name) DO UPDATE SET value = excluded.value")
        .run(on)
        .await
        .map(drop)
}

pub(crate) async fn add(on: &mut Connection, records: &[RunRecord]) -> Result<()> {
    let (mut rows, mut requests) = (Vec::new(), Vec::new());
    for record @ RunRecord { run, .. } in records {
        rows.push(row![
            &*run.id,
            &*run.org,
            &*run.app,
            &*run.variant,
            run.version,
            run.status.into_str(),
            run.queued_at,
            false,
            "",
            json(record),
            cause(run),
            run.account.as_str()
        ]);
        requests.push(Request::new(Job::Run(record.target()?), Reason::Person, run.queued_at));
    }
    insert(on, "INSERT INTO runs VALUES", rows, "").await?;
    enqueue(on, &Default::default(), &requests).await
}

async fn update(on: &mut Connection, record: &RunRecord) -> Result<()> {
    let run = &record.run;
    let wants_room = record.stage == Stage::WantsRoom && run.status == RunStatus::Queued;
    let set = "UPDATE runs SET status = ?, version = ?, wants_room = ?, record = ?, cause = ? WHERE id = ?";
    sql!(set, run.status.into_str(), run.version, wants_room, json(record), cause(run), &*run.id)
        .run(on)
        .await
        .map(drop)
}

async fn open<'e>(on: impl Into<Place<'e>>, target: Option<&Target>) -> Result<Vec<RunRecord>> {
    let query = sql!("SELECT record, cancelled_by FROM runs WHERE status IN ('queued', 'running')")
        .when("AND org = ?", target.map(|it| it.org.as_str()))
        .when("AND app = ?", target.map(|it| it.app.as_str()))
        .when("AND variant = ?", target.map(|it| it.variant.as_str()));
    query.and("ORDER BY status DESC, queued_at", row![]).rows(on).await?.iter().map(record).collect()
}

pub(crate) async fn mark_restored(on: &mut Connection, restore: Restore) -> Result<()> {
    for record in open(&mut *on, None).await? {
        // The span of an earlier restore may not have been looked into yet.
        let restore = match record.admission {
            Admission::AfterRestore(Restore { backed_up_at, .. }) => Restore { backed_up_at, ..restore },
            _ => restore,
        };
        update(on, &RunRecord { admission: Admission::AfterRestore(restore), ..record }).await?;
    }
    Ok(())
}

impl Store {
    /// Queues a run, unless one of the variant's open runs without one-off values `will_do`. Returns the one that stands.
    pub async fn add_run(
        &self,
        record: RunRecord,
        will_do: impl Fn(&RunRecord) -> bool,
    ) -> Result<RunRecord> {
        let mut tx = self.writer.begin().await?;
        lock(&mut tx).await?;
        let others = open(&mut *tx, Some(&record.target()?)).await?;
        if let Some(other) = others
            .into_iter()
            .filter(|it| it.run.one_off.is_empty() && it.admission == record.admission)
            .find(will_do)
        {
            return Ok(other);
        }
        add(&mut tx, std::slice::from_ref(&record)).await?;
        tx.commit().await?;
        Ok(record)
    }

    /// All or none.
    pub async fn add_runs(&self, records: &[RunRecord]) -> Result<()> {
        let mut tx = self.writer.begin().await?;
        add(&mut tx, records).await?;
        tx.commit().await
    }

    pub async fn update_run(&self, lease: &Lease, record: &RunRecord, requests: &[Request]) -> Result<()> {
        self.end_run(lease, record, requests, &[]).await
    }

    /// Saves a run together with the alerts that tell of it.
    pub async fn end_run(
        &self,
        lease: &Lease,
        record: &RunRecord,
        requests: &[Request],
        alerts: &[evergrant_api::Alert],
    ) -> Result<()> {
        let mut tx = self.fenced(lease).await?;
        update(&mut tx, record).await?;
        crate::alerts::raise(&mut tx, alerts).await?;
        let run = &record.run;
        // The success of a run that publishes is saved with its publication.
        if let (RunStatus::Succeeded, Some(at), None) = (run.status, run.finished_at, &record.build) {
            note_success(&mut tx, &record.target()?, run.version, at).await?;
        }
        enqueue(&mut tx, &self.account(), requests).await?;
        tx.commit().await
    }

    /// Saves `running` and its requests if the limits leave room, and else `waiting`. Says which.
    pub async fn admit(
        &self,
        lease: &Lease,
        limits: Limits,
        (running, requests): (&RunRecord, &[Request]),
        waiting: &RunRecord,
    ) -> Result<bool> {
        let mut tx = self.fenced(lease).await?;
        lock(&mut tx).await?;
        let count = "SELECT COUNT(*), COUNT(CASE WHEN org = ? THEN 1 END) FROM runs WHERE status = 'running' AND account = ?";
        let counts =
            sql!(count, &*running.run.org, running.run.account.as_str()).rows(&mut *tx).await?.remove(0);
        let has_room = counts.number(0)? < limits.in_all.into() && counts.number(1)? < limits.per_org.into();
        update(&mut tx, if has_room { running } else { waiting }).await?;
        enqueue(&mut tx, &self.account(), if has_room { requests } else { &[] }).await?;
        tx.commit().await?;
        Ok(has_room)
    }

    /// The waiting run that there is room for: the oldest of the org that has the fewest under way.
    pub async fn next_in_line(&self, limits: Limits) -> Result<Option<Target>> {
        let account = self.account();
        let running = "SELECT org, COUNT(*) FROM runs WHERE status = 'running' AND account = ? GROUP BY org";
        let rows = sql!(running, account.as_str()).rows(&self.reader).await?;
        let running = rows.iter().map(|row| Ok((row.text(0)?, row.count(1)?))).collect::<Result<Vec<_>>>()?;
        if running.iter().map(|(_, count)| count).sum::<u64>() >= limits.in_all.into() {
            return Ok(None);
        }
        // Each look stops at the first run that fits. To sort by the count would read the whole line.
        let counts = BTreeSet::from_iter(running.iter().map(|(_, count)| *count).chain([0]));
        for most in counts.range(..u64::from(limits.per_org)) {
            let busier = running.iter().filter(|(_, count)| count > most).map(|(org, _)| org.as_str());
            let waiting = "SELECT org, app, variant FROM runs w WHERE wants_room = 1 AND account = ? AND NOT EXISTS \
                (SELECT 1 FROM runs r WHERE r.status = 'running' AND r.org = w.org AND r.app = w.app AND r.variant = w.variant) \
                AND org NOT IN";
            // The empty name is no org's, and keeps the list from being empty.
            let first = sql!(waiting, account.as_str()).list(busier.chain([""]));
            let first = first.and("ORDER BY queued_at LIMIT 1", row![]);
            if let Some(row) = first.rows(&self.reader).await?.first() {
                return Ok(Some(Target {
                    org: row.parsed(0)?,
                    app: row.parsed(1)?,
                    variant: row.parsed(2)?,
                }));
            }
        }
        Ok(None)
    }

    /// Leaves the rest to the holder of the variant's lease.
    pub async fn ask_to_cancel(&self, id: &str, by: &str, request: Request) -> Result<()> {
        let mut tx = self.writer.begin().await?;
        sql!("UPDATE runs SET cancelled_by = ? WHERE id = ? AND status IN ('queued', 'running')", by, id)
            .run(&mut tx)
            .await?;
        enqueue(&mut tx, &self.account(), &[request]).await?;
        tx.commit().await
    }

    /// Those of these runs that exist.
    pub async fn runs_by_id(&self, ids: &[String]) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        for batch in ids.chunks(crate::query::BATCH) {
            let query = sql!("SELECT record FROM runs WHERE id IN").list(batch.iter().cloned());
            runs.extend(query.objects::<RunRecord>(&self.reader).await?.into_iter().map(|it| it.run));
        }
        Ok(runs)
    }

    pub async fn run(&self, id: &str) -> Result<Option<RunRecord>> {
        sql!("SELECT record, cancelled_by FROM runs WHERE id = ?", id)
            .rows(&self.reader)
            .await?
            .first()
            .map(record)
            .transpose()
    }

    pub async fn cancelled_by(&self, id: &str) -> Result<Option<String>> {
        let rows = sql!("SELECT cancelled_by FROM runs WHERE id = ? AND cancelled_by <> ''", id)
            .rows(&self.reader)
            .await?;
        rows.first().map(|row| row.text(0)).transpose()
    }

    /// Of one variant or of all: those under way first, then the oldest.
    pub async fn open_runs(&self, target: Option<&Target>) -> Result<Vec<RunRecord>> {
        open(&self.reader, target).await
    }

    pub async fn count_installs_with_open_runs(&self) -> Result<u64> {
        let count = "SELECT COUNT(*) FROM (SELECT DISTINCT org, app, version FROM runs WHERE status IN ('queued', 'running')) o";
        Ok(sql!(count).number(&self.reader).await?.unsigned_abs())
    }

    /// The run of each of an org's variants that was queued last.
    pub async fn last_records(&self, org: &Key) -> Result<Vec<RunRecord>> {
        let query = "SELECT record, cancelled_by FROM (SELECT org, app, variant, MAX(queued_at) AS queued_at FROM runs \
            WHERE org = ? GROUP BY org, app, variant) l JOIN runs USING (org, app, variant, queued_at)";
        sql!(query, org.as_str()).rows(&self.reader).await?.iter().map(record).collect()
    }

    pub async fn running_in(&self, org: &Key) -> Result<Vec<RunRecord>> {
        let query =
            sql!("SELECT record, cancelled_by FROM runs WHERE status = 'running' AND org = ?", org.as_str());
        query.rows(&self.reader).await?.iter().map(record).collect()
    }

    /// Newest first.
    pub async fn runs(&self, selection: &RunSelection) -> Result<Vec<Run>> {
        let RunSelection { org, among, app, variant, status, cause, limit } = selection;
        let query = sql!("SELECT record FROM runs WHERE 1 = 1")
            .when("AND org = ?", org.as_ref().map(Key::as_str))
            .among("AND org IN", among, "")
            .when("AND app = ?", app.as_ref().map(Key::as_str))
            .when("AND variant = ?", variant.as_ref().map(Key::as_str))
            .when("AND status = ?", status.map(|it| it.into_str()))
            .when("AND cause = ?", cause.map(|it| it.into_str()))
            .and("ORDER BY queued_at DESC", row![])
            .when("LIMIT ?", *limit);
        Ok(query.objects::<RunRecord>(&self.reader).await?.into_iter().map(|record| record.run).collect())
    }

    /// Forgets the ended runs that were queued before `before`.
    pub async fn prune_runs(&self, lease: &Lease, before: Timestamp) -> Result<()> {
        let mut tx = self.fenced(lease).await?;
        sql!("DELETE FROM runs WHERE queued_at < ? AND status NOT IN ('queued', 'running')", before)
            .run(&mut tx)
            .await?;
        tx.commit().await
    }

    /// What a plan needs to know of one org's runs, or of all.
    pub async fn run_facts(&self, org_key: Option<&Key>) -> Result<Runs> {
        let org = org_key.map(Key::as_str);
        // Open runs first: one that ends between the two reads is then seen twice, and not missed.
        let open = sql!("SELECT org, app, version FROM runs WHERE status IN ('queued', 'running')")
            .when("AND org = ?", org);
        let active = open.rows(&self.reader).await?.iter().map(install).collect::<Result<_>>()?;
        let done = sql!("SELECT org, app, version, variant, at FROM successes").when("WHERE org = ?", org);
        let mut successes = BTreeMap::<Need, BTreeMap<Key, Timestamp>>::new();
        for row in done.rows(&self.reader).await? {
            successes.entry(install(&row)?).or_default().insert(row.parsed(3)?, row.time(4)?);
        }
        let records = self.publications(org_key).await?.into_iter();
        let publications = records.filter_map(|(output, record)| Some((output, record.current?))).collect();
        Ok(Runs { successes, publications, active, ..Runs::default() })
    }
}
