//! The queue of requests, and the leases under which jobs are worked on.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    time::Duration,
};

use evergrant_api::{Orgs, Trouble};
use evergrant_core::AccountKey;
use jiff::Timestamp;

use crate::{
    Error, Job, Lane, Line, Reason, Request, Result, Store,
    accounts::{accounts_of, job_key},
    database::Connection,
    database::Transaction,
    jobs::Owner,
    query::Query,
    query::{BATCH, insert, json, row, sql},
};

/// How long a lease lasts unless it is renewed.
pub const LEASE: Duration = Duration::from_secs(25);

#[derive(Clone, Debug)]
pub struct Lease {
    pub job: Job,
    /// As the store has it.
    key: String,
    epoch: i64,
}

#[derive(Debug)]
pub struct Claim {
    pub lease: Lease,
    /// All that was due for the job, to be served together.
    pub requests: Vec<Request>,
    /// The last holder never let go, so its last write may be unaccounted for.
    pub inherited: bool,
    ids: Vec<String>,
}

/// What a job leaves behind.
#[derive(Debug, Default)]
pub struct JobOutcome {
    pub requests: Vec<Request>,
    pub trouble: Option<Trouble>,
}

/// `account` is for the jobs that each account has. An org's job goes to the org's own.
pub(crate) async fn enqueue(on: &mut Connection, account: &AccountKey, requests: &[Request]) -> Result<()> {
    let org = |it: &'_ Request| if let Owner::Org(org) = it.job.owner() { Some(org.clone()) } else { None };
    let (orgs, mut accounts) = (BTreeSet::from_iter(requests.iter().filter_map(org)), BTreeMap::new());
    for batch in Vec::from_iter(&orgs).chunks(BATCH) {
        accounts.extend(accounts_of(&mut *on, batch).await?);
    }
    let row = |it: &Request| {
        let line = match it.job.owner() {
            Owner::Server => Line::Server,
            Owner::Account => Line::Account(account.clone()),
            Owner::Org(org) => Line::Account(accounts.get(org).cloned().unwrap_or_default()),
        };
        let (id, job) = (uuid::Uuid::new_v4().to_string(), job_key(account, &it.job));
        row![id, job, it.reason.word(), it.rank(), it.due_at, it.awaited, json(&it.details), line.as_str()]
    };
    insert(on, "INSERT INTO requests VALUES", requests.iter().map(row).collect(), "").await
}

impl Store {
    pub async fn enqueue(&self, requests: &[Request]) -> Result<()> {
        let mut tx = self.writer.begin().await?;
        enqueue(&mut tx, &self.account(), requests).await?;
        tx.commit().await
    }

    /// Queues a job that keeps itself going, unless it already is.
    pub async fn ensure_queued(&self, request: Request) -> Result<()> {
        let waiting = sql!(
            "SELECT COUNT(*) FROM requests WHERE job = ? AND due_at <= ?",
            self.job_key(&request.job),
            request.due_at
        );
        if waiting.number(&self.reader).await? == 0 { self.enqueue(&[request]).await } else { Ok(()) }
    }

    /// The lanes in which any request is due. Most are empty most of the time, and this asks them all at once.
    pub async fn due_lanes(&self, lines: &[Line], now: Timestamp) -> Result<Vec<(Line, Lane)>> {
        let lanes = lines.iter().flat_map(|line| Lane::ALL.map(|lane| (line, lane)));
        let query = lanes.clone().fold(sql!("SELECT 0"), |query, (line, lane)| {
            let first = ", (SELECT rank + 1 FROM requests WHERE account = ? AND due_at <= ? AND rank IN";
            query.and(first, row![line.as_str(), now]).list(lane.ranks()).and("LIMIT 1)", row![])
        });
        let mut due = Vec::new();
        for row in query.rows(&self.reader).await? {
            for ((line, lane), column) in lanes.clone().zip(1..) {
                due.extend((row.number(column)? > 0).then(|| (line.clone(), lane)));
            }
        }
        Ok(due)
    }

    /// Jobs that are due in a lane and that nobody holds, the most urgent first.
    pub async fn due(&self, line: &Line, lane: Lane, now: Timestamp, limit: usize) -> Result<Vec<Job>> {
        // Grouping by job would read the whole lane each time, so look at its head, and further only if need be.
        let mut window = (limit as u64).saturating_mul(4);
        loop {
            let query = sql!(
                "SELECT r.job FROM requests r LEFT JOIN leases l ON l.job = r.job \
                 WHERE r.account = ? AND r.due_at <= ? AND COALESCE(l.until, 0) < ? AND r.rank IN",
                line.as_str(),
                now,
                now,
            );
            let query = query.list(lane.ranks()).and("ORDER BY r.rank, r.due_at LIMIT ?", row![window]);
            let rows = query.rows(&self.reader).await?;
            let mut jobs: Vec<Job> = rows.iter().map(|row| row.job(0)).collect::<Result<_>>()?;
            let mut seen = HashSet::new();
            jobs.retain(|job| seen.insert(job.clone()));
            if jobs.len() >= limit || (rows.len() as u64) < window {
                jobs.truncate(limit);
                return Ok(jobs);
            }
            window = window.saturating_mul(8);
        }
    }

    /// Takes the job's lease, unless someone holds it or has done the work meanwhile.
    pub async fn claim(&self, job: &Job, now: Timestamp) -> Result<Option<Claim>> {
        let mut tx = self.writer.begin().await?;
        let take = sql!(
            "INSERT INTO leases VALUES (?, 1, ?, 1, NULL) ON CONFLICT (job) DO UPDATE \
             SET epoch = leases.epoch + 1, until = excluded.until, claims = leases.claims + 1 WHERE leases.until < ? RETURNING epoch, claims",
            self.job_key(job),
            now + LEASE,
            now,
        );
        let Some(taken) = take.rows(&mut *tx).await?.pop() else { return Ok(None) };
        let lease = Lease { job: job.clone(), key: self.job_key(job), epoch: taken.number(0)? };
        let mut claim =
            Claim { lease, requests: Vec::new(), inherited: taken.number(1)? > 1, ids: Vec::new() };
        // A job's own timers are all served by any turn, which then sets new ones.
        let due = sql!(
            "SELECT id, reason, due_at, awaited, details FROM requests WHERE job = ? AND (due_at <= ? OR reason IN",
            self.job_key(job),
            now
        );
        for row in due
            .list([Reason::Timer, Reason::Resume, Reason::Outage].map(Reason::word))
            .and(")", row![])
            .rows(&mut *tx)
            .await?
        {
            let reason = serde_json::from_value(row.text(1)?.into())
                .map_err(|error| Error::Corrupt(error.to_string()))?;
            claim.ids.push(row.text(0)?);
            claim.requests.push(Request {
                job: job.clone(),
                reason,
                due_at: row.time(2)?,
                awaited: row.number(3)? == 1,
                details: row.json(4)?,
            });
        }
        if !claim.requests.iter().any(|request| request.due_at <= now) {
            return Ok(None);
        }
        tx.commit().await?;
        Ok(Some(claim))
    }

    /// Begins a write, which goes ahead only while the lease is still this holder's.
    pub(crate) async fn fenced(&self, lease: &Lease) -> Result<Transaction> {
        let mut tx = self.writer.begin().await?;
        let check = sql!(
            "UPDATE leases SET epoch = epoch WHERE job = ? AND epoch = ? AND claims > 0",
            &*lease.key,
            lease.epoch
        );
        if check.run(&mut tx).await? == 1 { Ok(tx) } else { Err(Error::LeaseLost(lease.job.clone())) }
    }

    pub async fn renew(&self, lease: &Lease, now: Timestamp) -> Result<()> {
        let mut tx = self.fenced(lease).await?;
        sql!("UPDATE leases SET until = ? WHERE job = ?", now + LEASE, &*lease.key).run(&mut tx).await?;
        tx.commit().await
    }

    /// Lets go with the work undone: the next holder takes over at once, as after a crash.
    pub async fn abandon(&self, lease: &Lease) -> Result<()> {
        let mut tx = self.fenced(lease).await?;
        sql!("UPDATE leases SET until = 0, epoch = epoch + 1 WHERE job = ?", &*lease.key)
            .run(&mut tx)
            .await?;
        tx.commit().await
    }

    /// Marks the claimed requests as served, and lets go.
    pub async fn finish(&self, claim: &Claim, outcome: &JobOutcome) -> Result<()> {
        let mut tx = self.fenced(&claim.lease).await?;
        for ids in claim.ids.chunks(BATCH) {
            sql!("DELETE FROM requests WHERE id IN").list(ids.iter().cloned()).run(&mut tx).await?;
        }
        enqueue(&mut tx, &self.account(), &outcome.requests).await?;
        let trouble = outcome.trouble.as_ref().map(json);
        sql!(
            "UPDATE leases SET until = 0, claims = 0, trouble = ? WHERE job = ?",
            trouble,
            &*claim.lease.key
        )
        .run(&mut tx)
        .await?;
        tx.commit().await
    }

    /// Snowflake has answered, so what waits for it need wait no longer.
    pub async fn end_outage(&self, now: Timestamp) -> Result<()> {
        let waiting = sql!(
            "SELECT DISTINCT job, rank FROM requests WHERE account = ? AND reason = ? AND due_at > ?",
            self.account().as_str(),
            Reason::Outage.word(),
            now
        );
        let wake = |row: &crate::query::Row| {
            let mut request = Request::new(row.job(0)?, Reason::Wake, now);
            if row.number(1)? >= Lane::Sweep.first_rank() {
                request.details.class = crate::QueueClass::Background;
            }
            Ok(request)
        };
        let requests: Vec<Request> =
            waiting.rows(&self.reader).await?.iter().map(wake).collect::<Result<_>>()?;
        if requests.is_empty() { Ok(()) } else { self.enqueue(&requests).await }
    }

    /// The jobs that `--wait` waits for, each with the time of its next turn.
    pub async fn awaited(&self, orgs: impl Into<Orgs>) -> Result<Vec<(Job, Timestamp)>> {
        const OF_THEIR_ACCOUNTS: &str = "OR ((job LIKE 'sweep%' OR job LIKE 'history%' OR job LIKE 'groups%') \
            AND account IN (SELECT account FROM known_orgs WHERE org IN";
        let orgs = orgs.into();
        let query = sql!("SELECT job, MIN(due_at) FROM requests WHERE awaited = 1")
            .and_in_account(self)
            .among("AND (job IN (SELECT scope FROM scope_orgs WHERE org IN", &orgs, ")")
            .among(OF_THEIR_ACCOUNTS, &orgs, ")))")
            .and("GROUP BY job", row![]);
        query.rows(&self.reader).await?.iter().map(|row| Ok((row.job(0)?, row.time(1)?))).collect()
    }

    /// The scopes that are due, in the order in which they will be reached.
    pub async fn backlog(&self, now: Timestamp) -> Result<Vec<(Job, Lane)>> {
        let query = sql!("SELECT job, MIN(rank) FROM requests WHERE due_at <= ?", now)
            .and_in_account(self)
            .and("GROUP BY job ORDER BY MIN(rank), MIN(due_at)", row![]);
        let mut backlog = Vec::new();
        for row in query.rows(&self.reader).await? {
            let (job, rank) = (row.job(0)?, row.number(1)?);
            let lane = Lane::ALL.into_iter().rfind(|lane| lane.first_rank() <= rank);
            backlog.extend(lane.filter(|_| matches!(job, Job::Sync(_))).map(|lane| (job, lane)));
        }
        Ok(backlog)
    }

    /// How many of those are scopes of these orgs.
    pub async fn backlog_size(&self, now: Timestamp, orgs: &Orgs) -> Result<u64> {
        let ranks = [Lane::Sync, Lane::Dashboards, Lane::Sweep].into_iter().flat_map(Lane::ranks);
        let query = sql!("SELECT COUNT(DISTINCT job) FROM requests WHERE due_at <= ? AND rank IN", now)
            .list(ranks)
            .and_in_account(self)
            .among("AND job IN (SELECT scope FROM scope_orgs WHERE org IN", orgs, ")");
        Ok(query.number(&self.reader).await?.unsigned_abs())
    }

    /// Whether this job has a request for this reason, due or not.
    pub async fn is_queued_for(&self, job: &Job, reason: Reason) -> Result<bool> {
        // The empty text keeps the database from going by the reason, which thousands may have.
        let query = sql!(
            "SELECT COUNT(*) FROM requests WHERE job = ? AND reason || '' = ?",
            self.job_key(job),
            reason.word()
        );
        Ok(query.number(&self.reader).await? > 0)
    }

    /// The jobs that have a request for this reason, due or not.
    pub async fn queued_for(&self, reason: Reason) -> Result<Vec<Job>> {
        let query =
            sql!("SELECT DISTINCT job FROM requests WHERE reason = ?", reason.word()).and_in_account(self);
        query.rows(&self.reader).await?.iter().map(|row| row.job(0)).collect()
    }

    /// Whether a scope in Snowflake has yet to serve an edit or a person's request.
    pub async fn has_asked_syncs(&self) -> Result<bool> {
        let first = Lane::Sync.first_rank();
        let query = sql!(
            "SELECT 1 FROM requests WHERE account = ? AND rank >= ? AND rank < ? AND reason IN",
            self.account().as_str(),
            first,
            first + Lane::WIDTH
        );
        let query = query.list([Reason::Edit, Reason::Person].map(Reason::word)).and("LIMIT 1", row![]);
        Ok(!query.rows(&self.reader).await?.is_empty())
    }

    /// How many scopes of these orgs have a request for this reason.
    pub async fn scopes_queued_for(&self, reason: Reason, orgs: &Orgs) -> Result<u64> {
        let query = sql!("SELECT COUNT(DISTINCT job) FROM requests WHERE reason = ?", reason.word())
            .and_in_account(self)
            .among("AND job IN (SELECT scope FROM scope_orgs WHERE org IN", orgs, ")");
        Ok(query.number(&self.reader).await?.unsigned_abs())
    }

    /// Those of these jobs that have a request due in a lane, be they held or not.
    pub async fn due_among(
        &self,
        jobs: impl IntoIterator<Item = &Job>,
        lane: Lane,
        now: Timestamp,
    ) -> Result<Vec<Job>> {
        // The sums keep the database from reading the whole lane, where the jobs are few.
        let query = sql!(
            "SELECT DISTINCT job FROM requests WHERE rank + 0 >= ? AND rank + 0 < ? AND due_at + 0 <= ? AND job IN",
            lane.first_rank(),
            lane.first_rank() + Lane::WIDTH,
            now
        );
        let rows = query.list(jobs.into_iter().map(|job| self.job_key(job))).rows(&self.reader).await?;
        rows.iter().map(|row| row.job(0)).collect()
    }

    /// When the first request falls due that is not due at `now`.
    pub async fn due_after(&self, now: Timestamp) -> Result<Option<Timestamp>> {
        let rows = sql!("SELECT MIN(due_at) FROM requests WHERE due_at > ?", now).rows(&self.reader).await?;
        rows.first().map_or(Ok(None), |row| row.optional_time(0))
    }

    /// Whether one of the jobs has yet to serve a pre-flight that was asked for by `since`.
    pub async fn awaits_preflight(
        &self,
        jobs: impl IntoIterator<Item = &Job>,
        since: Timestamp,
    ) -> Result<bool> {
        let query = sql!(
            "SELECT COUNT(*) FROM requests WHERE reason = ? AND due_at <= ? AND job IN",
            Reason::Preflight.word(),
            since
        );
        Ok(query.list(jobs.into_iter().map(|job| self.job_key(job))).number(&self.reader).await? > 0)
    }

    pub async fn troubles(&self, orgs: impl Into<Orgs>) -> Result<Vec<(Job, Trouble)>> {
        let query = sql!("SELECT job, trouble FROM leases WHERE trouble IS NOT NULL")
            .among("AND job IN (SELECT scope FROM scope_orgs WHERE org IN", orgs, ")")
            .and("ORDER BY job", row![]);
        let rows = query.rows(&self.reader).await?;
        let all =
            rows.iter().map(|row| Ok((row.job(0)?, row.json(1)?))).collect::<Result<Vec<(_, Trouble)>>>()?;
        Ok(all.into_iter().filter(|(_, trouble)| self.lists(&trouble.account)).collect())
    }
}

impl Query {
    /// Keeps to the requests of the handle's account, if it has one. The server's own count as the default account's.
    fn and_in_account(self, store: &Store) -> Query {
        let also = if store.account().is_default() { Line::Server } else { Line::Account(store.account()) };
        match store.only() {
            Some(account) => self.and("AND account IN (?, ?)", row![account, also.as_str()]),
            None => self,
        }
    }
}
