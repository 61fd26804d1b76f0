//! Which results may be published. All of it is pure.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use evergrant_catalog::{Logic, Platform};
use evergrant_core::{Ident, Mode, Publication, StateKind};
use evergrant_snowflake::publishing::Layout;
use evergrant_store::{Origin, PublicationRecord, ReplacementStep, SentSwap};

pub(crate) const REACH_CHANGED: &str =
    "The rows that it may read changed while it ran, so nothing was published.";

/// Whether what readers see was built under another reach than the catalog's.
pub(super) fn is_outdated(platform: &Platform, record: &PublicationRecord) -> bool {
    platform
        .catalog
        .reach_change(&record.org, &record.app, record.current.as_ref().map(|it| &it.reach))
        .is_some()
}

/// The tables that `origin` replaces, and that hold rows which no run could make again. They are to be set aside.
pub(super) fn lost_history(
    platform: &Platform,
    record: &PublicationRecord,
    origin: &Origin,
) -> BTreeSet<Ident> {
    let (is_outdated, replaced) = (is_outdated(platform, record), &origin.publication().tables);
    let run = if let Origin::Run(candidate) = origin { Some(candidate) } else { None };
    let state = match &record.current {
        Some(current) => current.state.tables.clone(),
        // From before the engine kept publications, or from the platform that it took over from.
        None if platform
            .catalog
            .runnable(&record.target())
            .is_some_and(|it| matches!(it.version.logic, Logic::Models(_))) =>
        {
            BTreeMap::new()
        }
        None => replaced.iter().map(|table| (table.clone(), StateKind::Procedure)).collect(),
    };
    let is_lost = |(table, kind): &(Ident, StateKind)| {
        replaced.contains(table)
            && !run.is_some_and(|run| run.continued.contains(table))
            && is_worth_keeping(*kind, is_outdated, run.is_some_and(|run| run.full_refresh))
    };
    state.into_iter().filter(is_lost).map(|(table, _)| table).collect()
}

fn is_worth_keeping(kind: StateKind, is_outdated: bool, full_refresh: bool) -> bool {
    match kind {
        StateKind::Snapshot | StateKind::ProtectedIncremental => true,
        StateKind::Incremental => is_outdated,
        StateKind::Procedure => is_outdated || full_refresh,
    }
}

/// Keeps on record the snapshots that `next` leaves behind, and the reach under which any snapshot got its rows.
pub(super) fn inherit_history(next: &mut Publication, current: &Publication) {
    for (table, kind) in
        current.state.tables.iter().filter(|(_, kind)| is_worth_keeping(**kind, false, false))
    {
        if !next.tables.contains(table) {
            next.state.tables.entry(table.clone()).or_insert(*kind);
        }
    }
    let has_older_rows =
        next.has_one_off_params() || next.state.tables.values().any(|it| is_worth_keeping(*it, false, false));
    for source in current.reach.sources.values().filter(|_| has_older_rows) {
        if next.reach.sources.values().all(|it| it.table != source.table) {
            next.reach.sources.insert(source.table.to_string(), source.clone());
        }
    }
}

/// Whether the results of a run of `version` are no longer wanted. A run that an upgrade overtakes is still published.
pub(super) fn is_withdrawn(version: u32, installed: Option<u32>, shown: Option<u32>) -> bool {
    installed.is_some_and(|installed| version > installed || version < installed && shown == Some(installed))
}

/// The copy to put back: the catalog is back at its version, with the same code, parameters, sources and reach.
pub(crate) fn due_for_restore<'a>(
    platform: &Platform,
    record: &'a PublicationRecord,
) -> Option<&'a Publication> {
    let previous = record.previous.as_ref().filter(|_| platform.mode_of(&record.org) == Mode::Repair)?;
    let runnable =
        platform.catalog.runnable(&record.target()).filter(|it| it.install.version == previous.version)?;
    let is_same =
        runnable.inputs() == previous.inputs && !runnable.reach_change(Some(&previous.reach)).is_some();
    (runnable.schemas().output == record.output && is_same).then_some(previous)
}

/// The layout that the next read should show, if no swap can still run. Only then is a listing that is read beside
/// it sure to be of the schema that the layout puts under that name. `has_swapped` is Snowflake's word on the last swap.
pub(super) fn foreseen_layout(
    step: ReplacementStep,
    sent_swap: Option<SentSwap>,
    has_swapped: bool,
) -> Option<Layout> {
    match (step, sent_swap) {
        (ReplacementStep::Staging, None) => Some(Layout::Normal),
        (_, Some(SentSwap::In(_))) if has_swapped => Some(Layout::Swapped),
        (_, Some(SentSwap::Back(_))) if has_swapped => Some(Layout::Staged),
        _ => None,
    }
}
