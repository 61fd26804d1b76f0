//! The timeline.

use evergrant_model::{
    access::Orgs,
    review::Happening,
    view::{Attribution, Event, EventKind},
};
use sqlx::AnyConnection;

use crate::{
    Lease, Result, Store,
    browse::containing,
    query::{insert, json, row, sql},
};

/// The drifts whose causes are still being looked for, the oldest first.
#[derive(Debug)]
pub struct Awaiting {
    ids: Vec<String>,
    pub drifts: Vec<Happening>,
}

fn awaits(event: &Event) -> bool {
    event.attribution == Some(Attribution::AwaitingHistory)
}

pub(crate) async fn add(on: &mut AnyConnection, scope: &str, events: &[Happening]) -> Result<()> {
    let row = |(place, Happening { event, spec, not_before }): (u64, &Happening)| {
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
            awaits(event)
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
        self.likely_events(orgs, resource, None, &[], limit).await
    }

    /// Newest first: all of this kind that mention these lower-case words, among some that do not.
    pub async fn likely_events(
        &self,
        orgs: impl Into<Orgs>,
        resource: Option<&str>,
        kind: Option<EventKind>,
        words: &[&str],
        limit: Option<u32>,
    ) -> Result<Vec<Event>> {
        let query = sql!("SELECT event FROM events WHERE 1 = 1")
            .among(crate::states::IN_ORGS, orgs, ")")
            .when("AND resource = ?", resource)
            .when("AND event LIKE ?", kind.map(|kind| format!("%\"kind\":\"{kind}\"%")));
        // JSON spells some characters otherwise, and SQLite knows the case of ASCII letters only.
        let is_plain = |it: char| it.is_ascii_graphic() && !matches!(it, '"' | '\\');
        let pieces = words.iter().flat_map(|word| word.split(|it| !is_plain(it)));
        let query = pieces.filter(|piece| !piece.is_empty()).fold(query, |query, piece| {
            query.and("AND LOWER(event) LIKE ? ESCAPE '!'", row![containing(piece)])
        });
        query.and("ORDER BY at DESC, place DESC", row![]).when("LIMIT ?", limit).objects(&self.reader).await
    }

    /// Oldest first.
    pub async fn awaiting_history(&self) -> Result<Awaiting> {
        let rows = sql!("SELECT id, event, spec, not_before FROM events WHERE awaiting = 1 ORDER BY at")
            .rows(&self.reader)
            .await?;
        let drift = |row: &crate::query::Row| {
            Ok(Happening { event: row.json(1)?, spec: row.json(2)?, not_before: row.optional_time(3)? })
        };
        let ids = rows.iter().map(|row| row.text(0)).collect::<Result<_>>()?;
        Ok(Awaiting { ids, drifts: rows.iter().map(drift).collect::<Result<_>>()? })
    }

    pub async fn attribute(&self, lease: &Lease, awaiting: &Awaiting) -> Result<()> {
        let mut tx = self.fenced(lease).await?;
        let events = awaiting.drifts.iter().map(|drift| &drift.event);
        for (id, event) in awaiting.ids.iter().zip(events).filter(|(_, event)| !awaits(event)) {
            sql!("UPDATE events SET event = ?, awaiting = 0 WHERE id = ?", json(event), id.as_str())
                .run(&mut tx)
                .await?;
        }
        Ok(tx.commit().await?)
    }
}
