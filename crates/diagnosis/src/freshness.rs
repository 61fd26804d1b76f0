//! Whether a source's data has arrived.

use evergrant_api::Freshness;
use evergrant_catalog::{Catalog, Source};
use evergrant_core::{Name, plain_time};
use evergrant_snowflake::TableAge;
use jiff::Timestamp;

/// `had_rows` says that it had rows at the last good run, and that it matters if it has none now.
pub fn freshness(table: &Name, age: TableAge, source: &Source, had_rows: bool, now: Timestamp) -> Freshness {
    let within = source.fresh_within;
    let (changed_at, rows, fresh) = match age {
        TableAge::Absent => (None, None, within.map(|_| false)),
        TableAge::Unknown => (None, None, None),
        TableAge::EmptyView => (None, Some(0), None),
        // An org that has no rows in a shared table may be new to it, and is late only once it has had some.
        TableAge::Counted { rows: 0, changed_at }
            if source.tenant_column.is_some() || source.may_be_empty =>
        {
            (changed_at, Some(0), None)
        }
        TableAge::Counted { rows: 0, changed_at } => (changed_at, Some(0), within.map(|_| false)),
        TableAge::Counted { changed_at, rows } => {
            (changed_at, Some(rows), within.zip(changed_at).map(|(within, at)| at + within.duration() >= now))
        }
        // A rebuild makes the table new before it has its rows.
        TableAge::Known { changed_at, rows } => (
            Some(changed_at),
            rows,
            within.map(|within| {
                (rows != Some(0) || source.may_be_empty) && changed_at + within.duration() >= now
            }),
        ),
    };
    let fresh = if had_rows && rows == Some(0) { Some(false) } else { fresh };
    Freshness { table: table.to_string(), changed_at, rows, fresh, last_ddl: None }
}

/// A sentence for each source that is late; `None` if none is.
pub fn lateness(sources: &[Freshness], catalog: &Catalog) -> Option<String> {
    let sentence = |source: &Freshness| {
        let table = &source.table;
        let declared = table.parse::<Name>().ok().and_then(|table| catalog.sources.get(&table));
        let is_own = |it: &Source| {
            it.tenant_column.is_some() && (it.loaded_at_column.is_some() || source.rows == Some(0))
        };
        let table =
            if declared.is_some_and(is_own) { format!("this org's slice of {table}") } else { table.clone() };
        let wanted = declared
            .and_then(|it| it.fresh_within)
            .map(|within| format!(", and must be fresh within {within}"))
            .unwrap_or_default();
        match (source.changed_at.map(plain_time), source.rows) {
            (None, Some(0)) => format!("{table} is empty"),
            (None, _) => format!("{table} does not exist, or the runner may not see it"),
            (Some(at), Some(0)) => format!("{table} is empty; it last changed at {at}"),
            (Some(at), _) => format!("{table} last changed at {at}{wanted}"),
        }
    };
    let late: Vec<String> =
        sources.iter().filter(|source| source.fresh == Some(false)).map(sentence).collect();
    (!late.is_empty()).then(|| late.join("; "))
}
