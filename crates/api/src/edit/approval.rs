//! The edits that need a person's `--yes` or `--force`.

use std::collections::BTreeSet;

use evergrant_catalog::{Catalog, Rejection, entities};
use evergrant_core::{Key, Name};

use crate::{Edit, RevisionView};

/// Removing more resources than this, when they are also over a tenth of all, needs approval.
const FEW_REMOVALS: u64 = 20;
/// A refusal names this many of the edits that it protects.
const EDITS_NAMED: usize = 5;

fn needs<T>(flag: &'static str, message: String) -> Result<T, Rejection> {
    Err(Rejection::NeedsApproval { flag, message })
}

/// Refuses unless `yes` is given. It names every reason, since one `yes` approves them all.
pub fn require_yes(reasons: &[String], yes: bool) -> Result<(), Rejection> {
    if yes || reasons.is_empty() { Ok(()) } else { needs("yes", reasons.join("\n")) }
}

pub fn check_installed_versions(before: &Catalog, after: &Catalog, edit: &Edit) -> Result<(), Rejection> {
    for (org, app, install) in before.installs().filter(|_| !edit.force) {
        let version = install.version;
        let stays =
            after.orgs.get(org).and_then(|org| org.installs.get(app)).is_some_and(|it| it.version == version);
        if stays && before.version_of(app, install) != after.version_of(app, install) {
            return needs(
                "force",
                format!(
                    "this edits version {version} of {app}, which {org} has installed; add a new version instead"
                ),
            );
        }
    }
    Ok(())
}

/// The reason to ask first, if the edit removes an org or many of the `total` resources.
pub fn large_removal(
    before: &Catalog,
    after: &Catalog,
    removed: u64,
    total: impl FnOnce() -> u64,
) -> Option<String> {
    let gone: Vec<&str> =
        before.orgs.keys().filter(|org| !after.orgs.contains_key(*org)).map(|org| org.as_str()).collect();
    if !gone.is_empty() {
        Some(format!("this removes {}: {}", if gone.len() == 1 { "an org" } else { "orgs" }, gone.join(", ")))
    } else {
        let total = (removed > FEW_REMOVALS).then(total)?;
        (removed * 10 > total).then(|| format!("this removes {removed} of {total} resources"))
    }
}

/// The reasons to ask first, if the edit gives one org's table to another without an `only_orgs` that says so.
pub fn newly_shared(before: &Catalog, after: &Catalog) -> Vec<String> {
    let readers = after.readers();
    let reason = |(table, owners): (Name, BTreeSet<Key>)| {
        after.sources.get(&table).filter(|source| source.only_orgs.is_none())?;
        let others = Vec::from_iter(readers.get(&table)?.difference(&owners).map(Key::as_str)).join(", ");
        let owners = Vec::from_iter(owners.iter().map(Key::as_str)).join(", ");
        (!others.is_empty() && !owners.is_empty())
            .then(|| format!("this gives {others} the table {table}, which so far is for {owners} alone"))
    };
    before.private_sources().into_iter().filter_map(reason).collect()
}

/// Of what was last edited `elsewhere`, all that these files speak for. They may not undo any of it unasked.
pub fn covered_by_files(
    edit: &Edit,
    changed: &BTreeSet<String>,
    mut elsewhere: Vec<(String, RevisionView)>,
) -> Result<BTreeSet<String>, Rejection> {
    let named = entities(&edit.catalog);
    elsewhere.retain(|(entity, _)| edit.prune || named.contains(entity));
    let undone = elsewhere.iter().filter(|(entity, _)| changed.contains(entity) && !edit.force);
    let mut undone: Vec<String> =
        undone.map(|(entity, it)| format!("{entity} (revision {}, by {})", it.number, it.actor)).collect();
    if undone.is_empty() {
        return Ok(elsewhere.into_iter().map(|(entity, _)| entity).collect());
    }
    let more = undone.split_off(undone.len().min(EDITS_NAMED)).len();
    let more = if more > 0 { format!(" and {more} more") } else { String::new() };
    let message = format!(
        "this overwrites edits made since the last apply: {}{more}; `evergrant export` gives files that have them",
        undone.join(", ")
    );
    needs("force", message)
}
