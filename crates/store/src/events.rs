//! The timeline.

use evergrant_model::{
    access::Orgs,
    resource::Spec,
    review::Happening,
    view::{Attribution, Event},
};
use jiff::Timestamp;
use sqlx::AnyConnection;

use crate::{
    Lease, Result, Store,
    query::{insert, json, row, sql},
};

/// A drift whose cause is still being looked for.
#[derive(Debug)]
pub struct Awaiting {
    id: String,
    pub event: Event,
    pub spec: Spec,
    pub not_before: Option<Timestamp>,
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
        let query = sql!("SELECT event FROM events WHERE 1 = 1")
            .among(crate::states::IN_ORGS, orgs, ")")
            .when("AND resource = ?", resource)
            .and("ORDER BY at DESC, place DESC", row![]);
        query.when("LIMIT ?", limit).objects(&self.reader).await
    }

    /// Oldest first.
    pub async fn awaiting_history(&self) -> Result<Vec<Awaiting>> {
        let rows = sql!("SELECT id, event, spec, not_before FROM events WHERE awaiting = 1 ORDER BY at")
            .rows(&self.reader)
            .await?;
        let read = |row: &crate::query::Row| {
            Ok(Awaiting {
                id: row.text(0)?,
                event: row.json(1)?,
                spec: row.json(2)?,
                not_before: row.optional_time(3)?,
            })
        };
        rows.iter().map(read).collect()
    }

    pub async fn attribute(&self, lease: &Lease, events: &[Awaiting]) -> Result<()> {
        let mut tx = self.fenced(lease).await?;
        for Awaiting { id, event, .. } in events.iter().filter(|it| !awaits(&it.event)) {
            sql!("UPDATE events SET event = ?, awaiting = 0 WHERE id = ?", json(event), id.as_str())
                .run(&mut tx)
                .await?;
        }
        Ok(tx.commit().await?)
    }
}
