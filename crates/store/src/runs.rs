//! Runs, and the latest success of each variant.

use evergrant_model::{
    Key,
    resource::Need,
    review::{Runs, Success},
    view::{Run, RunStatus},
};
use serde::{Deserialize, Serialize};

use crate::{
    Lease, Request, Result, Store,
    query::{Row, json, row, sql},
    queue::enqueue,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunRecord {
    pub run: Run,
    /// Saved before the CALL is sent: from then on it may have run.
    pub request_id: Option<uuid::Uuid>,
}

fn install(row: &Row) -> Result<Need> {
    Ok(Need {
        org: row.parsed(0)?,
        app: row.parsed(1)?,
        version: u32::try_from(row.number(2)?).unwrap_or_default(),
    })
}

impl Store {
    pub async fn add_run(&self, record: &RunRecord, request: Request) -> Result<()> {
        let mut tx = self.writer.begin().await?;
        let run = &record.run;
        let values = row![
            &*run.id,
            &*run.org,
            &*run.app,
            &*run.variant,
            run.version,
            run.status.as_str(),
            run.queued_at,
            json(record)
        ];
        sql!("INSERT INTO runs VALUES").list(values).run(&mut tx).await?;
        enqueue(&mut tx, &[request]).await?;
        Ok(tx.commit().await?)
    }

    pub async fn update_run(&self, lease: &Lease, record: &RunRecord, requests: &[Request]) -> Result<()> {
        let mut tx = self.fenced(lease).await?;
        let run = &record.run;
        sql!(
            "UPDATE runs SET status = ?, record = ? WHERE id = ?",
            run.status.as_str(),
            json(record),
            &*run.id
        )
        .run(&mut tx)
        .await?;
        if run.status == RunStatus::Succeeded {
            let keep = "INSERT INTO successes VALUES (?, ?, ?, ?, ?) \
                ON CONFLICT (org, app, variant) DO UPDATE SET version = excluded.version, at = excluded.at";
            sql!(keep, &*run.org, &*run.app, &*run.variant, run.version, run.finished_at)
                .run(&mut tx)
                .await?;
        }
        enqueue(&mut tx, requests).await?;
        Ok(tx.commit().await?)
    }

    pub async fn run(&self, id: &str) -> Result<Option<RunRecord>> {
        Ok(sql!("SELECT record FROM runs WHERE id = ?", id).objects(&self.reader).await?.pop())
    }

    /// The oldest run of a variant that has not ended.
    pub async fn next_run(&self, org: &Key, app: &Key, variant: &Key) -> Result<Option<RunRecord>> {
        let open = "SELECT record FROM runs WHERE org = ? AND app = ? AND variant = ? AND status IN ('queued', 'running') \
            ORDER BY status DESC, queued_at LIMIT 1";
        Ok(sql!(open, org.as_str(), app.as_str(), variant.as_str()).objects(&self.reader).await?.pop())
    }

    /// Newest first.
    pub async fn runs(
        &self,
        org: Option<&Key>,
        app: Option<&Key>,
        status: Option<RunStatus>,
        limit: Option<u32>,
    ) -> Result<Vec<Run>> {
        let query = sql!("SELECT record FROM runs WHERE 1 = 1")
            .when("AND org = ?", org.map(Key::as_str))
            .when("AND app = ?", app.map(Key::as_str))
            .when("AND status = ?", status.map(RunStatus::as_str))
            .and("ORDER BY queued_at DESC", row![])
            .when("LIMIT ?", limit);
        Ok(query.objects::<RunRecord>(&self.reader).await?.into_iter().map(|record| record.run).collect())
    }

    /// What a review needs to know of one org's runs, or of all.
    pub async fn run_facts(&self, org: Option<&Key>) -> Result<Runs> {
        let org = org.map(Key::as_str);
        // Open runs first: one that ends between the two reads is then seen twice, and not missed.
        let open = sql!("SELECT org, app, version FROM runs WHERE status IN ('queued', 'running')")
            .when("AND org = ?", org);
        let active = open.rows(&self.reader).await?.iter().map(install).collect::<Result<_>>()?;
        let done = sql!("SELECT org, app, version, variant, at FROM successes").when("WHERE org = ?", org);
        let success =
            |row: &Row| Ok(Success { install: install(row)?, variant: row.parsed(3)?, at: row.time(4)? });
        Ok(Runs {
            successes: done.rows(&self.reader).await?.iter().map(success).collect::<Result<_>>()?,
            active,
        })
    }
}
