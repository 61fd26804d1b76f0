//! Reading the cached states and findings. A green that is too old is read as pending.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_model::{
    Key,
    access::Orgs,
    resource::Scope,
    view::{Acceptance, Counts, Finding, ResourceView, State},
};
use jiff::Timestamp;
use sqlx::AnyConnection;

use crate::{
    Criteria, Result, Store,
    query::{Query, Row, insert, json, row, sql},
};

pub(crate) const IN_ORGS: &str = "AND scope IN (SELECT scope FROM scope_orgs WHERE org IN";

pub(crate) async fn put(on: &mut AnyConnection, scope: &str, views: &[ResourceView]) -> Result<()> {
    let row = |view: &ResourceView| {
        row![
            scope,
            view.id.as_str(),
            view.state.as_str(),
            view.verified_at.unwrap_or(Timestamp::UNIX_EPOCH),
            view.kind.as_str(),
            view.impact.as_str(),
            format!(",{},", view.apps.join(",")),
            // The two databases fold letter case differently.
            view.name.to_lowercase(),
            json(view)
        ]
    };
    let replace = "ON CONFLICT (scope, id) DO UPDATE SET state = excluded.state, verified_at = excluded.verified_at, \
        impact = excluded.impact, apps = excluded.apps, view = excluded.view";
    insert(on, "INSERT INTO states VALUES", views.iter().map(row).collect(), replace).await
}

pub(crate) fn as_shown(mut view: ResourceView, state: State) -> ResourceView {
    if view.state != state {
        (view.state, view.waiting_for) = (state, Some("a check that is overdue".into()));
    }
    view
}

pub(crate) fn shown(head: &'static str, green_since: Timestamp) -> Query {
    sql!(head).and(
        "FROM (SELECT scope, id, kind, impact, apps, name, verified_at, view, \
         CASE WHEN state = 'synced' AND verified_at < ? THEN 'pending' ELSE state END AS state FROM states) s \
         WHERE 1 = 1",
        row![green_since],
    )
}

/// Counts by the stored state, which follows an index; by the shown one, every row would be sorted first.
fn by_scope(head: &'static str, green_since: Timestamp) -> Query {
    sql!(head).and(
        "FROM (SELECT scope, state, COUNT(*) AS n, COUNT(CASE WHEN verified_at < ? THEN 1 END) AS old FROM states WHERE 1 = 1",
        row![green_since],
    )
}

/// `row` has a stored state, its count, and how many of those were verified too long ago.
fn add_counted(counts: &mut Counts, row: &Row) -> Result<()> {
    let state = row.parsed(0)?;
    let overdue = if state == State::Synced { row.count(2)? } else { 0 };
    counts.add(state, row.count(1)? - overdue);
    counts.add(State::Pending, overdue);
    Ok(())
}

impl Store {
    /// Reds first.
    pub async fn resources(
        &self,
        criteria: &Criteria,
        limit: Option<u32>,
        green_since: Timestamp,
    ) -> Result<Vec<(Scope, ResourceView)>> {
        let order = "ORDER BY CASE state WHEN 'failed' THEN 0 WHEN 'observed' THEN 1 WHEN 'transient' THEN 2 WHEN 'pending' THEN 3 ELSE 4 END, scope, id";
        let query = criteria
            .query("SELECT scope, state, view", green_since)
            .and(order, row![])
            .when("LIMIT ?", limit);
        let mut found = Vec::new();
        for row in query.rows(&self.reader).await? {
            found.push((row.parsed(0)?, as_shown(row.json(2)?, row.parsed(1)?)));
        }
        Ok(found)
    }

    /// Counts each resource once.
    pub async fn totals(&self, orgs: impl Into<Orgs>, green_since: Timestamp) -> Result<Counts> {
        let query =
            by_scope("SELECT c.state, CAST(SUM(c.n) AS BIGINT), CAST(SUM(c.old) AS BIGINT)", green_since)
                .among(IN_ORGS, orgs, ")")
                .and("GROUP BY scope, state) c GROUP BY c.state", row![]);
        let mut counts = Counts::default();
        for row in query.rows(&self.reader).await? {
            add_counted(&mut counts, &row)?;
        }
        Ok(counts)
    }

    /// Counts a shared resource in each org that needs it.
    pub async fn counts(&self, green_since: Timestamp) -> Result<BTreeMap<Key, Counts>> {
        let query = by_scope(
            "SELECT c.state, CAST(SUM(c.n) AS BIGINT), CAST(SUM(c.old) AS BIGINT), o.org",
            green_since,
        )
        .and(
            "GROUP BY scope, state) c JOIN scope_orgs o ON o.scope = c.scope GROUP BY o.org, c.state",
            row![],
        );
        let mut counts = BTreeMap::<Key, Counts>::new();
        for row in query.rows(&self.reader).await? {
            add_counted(counts.entry(row.parsed(3)?).or_default(), &row)?;
        }
        Ok(counts)
    }

    /// Each finding once, with its acceptance and the scopes that have raised it.
    pub async fn findings(&self) -> Result<Vec<(Finding, Vec<Scope>)>> {
        let mut found = BTreeMap::<String, (Finding, Vec<Scope>)>::new();
        for row in sql!("SELECT scope, finding FROM findings").rows(&self.reader).await? {
            let finding: Finding = row.json(1)?;
            let (merged, scopes) =
                found.entry(finding.id.clone()).or_insert_with(|| (finding.clone(), Vec::new()));
            merged.blocks_repair |= finding.blocks_repair;
            scopes.push(row.parsed(0)?);
        }
        for row in sql!("SELECT finding, acceptance FROM acceptances").rows(&self.reader).await? {
            if let Some((finding, _)) = found.get_mut(&row.text(0)?) {
                (finding.accepted, finding.blocks_repair) = (Some(row.json(1)?), false);
            }
        }
        Ok(found.into_values().collect())
    }

    pub async fn accepted(&self) -> Result<BTreeSet<String>> {
        sql!("SELECT finding FROM acceptances")
            .rows(&self.reader)
            .await?
            .iter()
            .map(|row| row.text(0))
            .collect()
    }

    /// Accepts a finding, and queues the work that waited for that.
    pub async fn accept(
        &self,
        finding: &str,
        acceptance: &Acceptance,
        requests: &[crate::Request],
    ) -> Result<()> {
        let mut tx = self.writer.begin().await?;
        let keep = "INSERT INTO acceptances VALUES (?, ?) ON CONFLICT (finding) DO UPDATE SET acceptance = excluded.acceptance";
        sql!(keep, finding, json(acceptance)).run(&mut tx).await?;
        crate::queue::enqueue(&mut tx, requests).await?;
        Ok(tx.commit().await?)
    }
}
