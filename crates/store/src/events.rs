//! The timeline.

use evergrant_api::Orgs;
use evergrant_core::{Attribution, Event, EventKind};
use evergrant_reconcile::EventRecord;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Lease, Result, Store,
    browse::containing,
    database::Connection,
    query::{insert, json, row, sql},
};

/// The drifts whose causes are still being looked for, the oldest first.
#[derive(Debug)]
pub struct Awaiting<S> {
    ids: Vec<String>,
    pub drifts: Vec<EventRecord<S>>,
    /// Whether the limit has left older ones out.
    pub is_partial: bool,
}

fn awaits(event: &Event) -> bool {
    event.attribution == Some(Attribution::AwaitingHistory)
}

pub(crate) async fn add<S: Serialize>(
    on: &mut Connection,
    scope: &str,
    events: &[EventRecord<S>],
) -> Result<()> {
    let row = |(place, EventRecord { event, spec, not_before }): (u64, &EventRecord<S>)| {
        let id = uuid::Uuid::new_v4().to_string();
        row![
            id,
            event.at,
            place,
            scope,
            event.resource.as_str(),
            json(event),
            json(spec),
            *not_before,
            awaits(event),
            event.kind.into_str(),
            event.searched_text()
        ]
    };
    insert(on, "INSERT INTO events VALUES", (0..).zip(events).map(row).collect(), "").await
}

impl Store {
    /// Newest first.
    pub async fn events(
        &self,
        orgs: impl Into<Orgs>,
        resource: Option<&str>,
        limit: Option<u32>,
    ) -> Result<Vec<Event>> {
        self.search_events(orgs, resource, None, &[], limit).await
    }

    /// Newest first: those of this kind that mention all these lower-case words.
    pub async fn search_events(
        &self,
        orgs: impl Into<Orgs>,
        resource: Option<&str>,
        kind: Option<EventKind>,
        words: &[&str],
        limit: Option<u32>,
    ) -> Result<Vec<Event>> {
        let query = sql!("SELECT event FROM events WHERE 1 = 1")
            .among(crate::query::IN_ORGS, orgs, ")")
            .when("AND resource = ?", resource)
            .when("AND kind = ?", kind.map(|kind| kind.into_str()));
        let query = words
            .iter()
            .fold(query, |query, word| query.and("AND words LIKE ? ESCAPE '!'", row![containing(word)]));
        query.and("ORDER BY at DESC, place DESC", row![]).when("LIMIT ?", limit).objects(&self.reader).await
    }

    /// All, or only so many of the newest.
    pub async fn awaiting_history<S: DeserializeOwned>(&self, newest: Option<usize>) -> Result<Awaiting<S>> {
        let mut rows = sql!(
            "SELECT id, event, spec, not_before FROM events WHERE awaiting = 1 ORDER BY at DESC, place DESC"
        )
        .when("LIMIT ?", newest.map(|it| it as u64 + 1))
        .rows(&self.reader)
        .await?;
        let is_partial = newest.is_some_and(|it| rows.len() > it);
        rows.truncate(newest.unwrap_or(usize::MAX));
        rows.reverse();
        let drift = |row: &crate::query::Row| {
            Ok::<_, crate::Error>(EventRecord {
                event: row.json(1)?,
                spec: row.json(2)?,
                not_before: row.optional_time(3)?,
            })
        };
        let all = rows
            .iter()
            .map(|row| Ok((row.text(0)?, drift(row)?)))
            .collect::<Result<Vec<(_, EventRecord<S>)>>>()?;
        let (ids, drifts) = all.into_iter().filter(|(_, it)| self.lists(&it.event.account)).unzip();
        Ok(Awaiting { ids, drifts, is_partial })
    }

    pub async fn attribute<S>(&self, lease: &Lease, awaiting: &Awaiting<S>) -> Result<()> {
        let mut tx = self.fenced(lease).await?;
        let events = awaiting.drifts.iter().map(|drift| &drift.event);
        for (id, event) in awaiting.ids.iter().zip(events).filter(|(_, event)| !awaits(event)) {
            sql!(
                "UPDATE events SET event = ?, words = ?, awaiting = 0 WHERE id = ?",
                json(event),
                event.searched_text(),
                id.as_str()
            )
            .run(&mut tx)
            .await?;
        }
        tx.commit().await
    }
}
