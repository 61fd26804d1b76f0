//! What an edit of the catalog changes, and the approvals that it needs.

mod changes;
mod patch;

use std::collections::{BTreeMap, BTreeSet};

pub use self::{changes::*, patch::patched};
use crate::{
    catalog::Catalog,
    platform::Platform,
    resource::{Resource, Scope},
    view::{Edit, ResourceView},
};

/// Removing more resources than this, when they are also over a tenth of all, needs approval.
const FEW_REMOVALS: u64 = 20;

pub fn merge(stored: &Catalog, edit: &Edit) -> Catalog {
    let mut next = if edit.prune { Catalog::default() } else { stored.clone() };
    if edit.catalog.names != Default::default() {
        next.names = edit.catalog.names.clone();
    }
    next.sources.extend(edit.catalog.sources.clone());
    next.apps.extend(edit.catalog.apps.clone());
    next.orgs.extend(edit.catalog.orgs.clone());
    next
}

#[derive(Debug, Default)]
pub struct Difference {
    /// Each scope that must be synced, with its new and altered resources.
    pub scopes: BTreeMap<Scope, Vec<ResourceView>>,
    pub added: u64,
    pub removed: u64,
    pub total_before: u64,
}

pub fn difference(before: &Platform, after: &Platform) -> Difference {
    let mut found = Difference::default();
    let private = |platform: &Platform| -> Vec<_> {
        let sources = platform.catalog.sources.iter();
        sources.filter_map(|(table, source)| Some((table.clone(), source.only_orgs.clone()?))).collect()
    };
    let (was, is) = (private(before), private(after));
    // Whether an imported database may be granted depends on its other sources.
    let reclassified: BTreeSet<_> = BTreeSet::from_iter(&was)
        .symmetric_difference(&BTreeSet::from_iter(&is))
        .map(|(table, _)| table.database())
        .collect();

    for scope in before.scopes().chain(after.scopes()).collect::<BTreeSet<Scope>>() {
        let (old, new) = (before.expand(&scope), after.expand(&scope));
        found.total_before += old.len() as u64;
        let neighbour = matches!(&scope, Scope::Source(table) if reclassified.contains(&table.database()));
        if old == new && before.may_write(&scope) == after.may_write(&scope) && !neighbour {
            continue;
        }
        let old: BTreeMap<&str, &Resource> =
            old.iter().map(|resource| (resource.id.as_str(), resource)).collect();
        let kept = new.iter().filter(|resource| old.contains_key(resource.id.as_str())).count();
        found.added += (new.len() - kept) as u64;
        found.removed += (old.len() - kept) as u64;
        let unproven =
            new.iter().filter(|new| old.get(new.id.as_str()).is_none_or(|old| old.spec != new.spec));
        let views = unproven.map(|resource| resource.queued(&scope)).collect();
        found.scopes.insert(scope, views);
    }
    found
}

/// The flag that an edit lacks, and why it needs it.
pub fn missing_approval(
    before: &Catalog,
    after: &Catalog,
    found: &Difference,
    edit: &Edit,
) -> Option<(&'static str, String)> {
    let still_installed = |org, app, version| {
        after
            .orgs
            .get(org)
            .and_then(|org| org.installs.get(app))
            .is_some_and(|install| install.version == version)
    };
    for (org, app, install) in before
        .orgs
        .iter()
        .flat_map(|(key, org)| org.installs.iter().map(move |(app, install)| (key, app, install)))
    {
        let edited = || before.version_of(app, install) != after.version_of(app, install);
        if !edit.force && still_installed(org, app, install.version) && edited() {
            let version = install.version;
            return Some((
                "force",
                format!(
                    "this edits version {version} of {app}, which {org} has installed; add a new version instead"
                ),
            ));
        }
    }
    let gone: Vec<&str> =
        before.orgs.keys().filter(|org| !after.orgs.contains_key(org)).map(|org| org.as_str()).collect();
    let (removed, total) = (found.removed, found.total_before);
    if edit.yes {
        None
    } else if !gone.is_empty() {
        Some((
            "yes",
            format!("this removes {}: {}", if gone.len() == 1 { "an org" } else { "orgs" }, gone.join(", ")),
        ))
    } else if removed > FEW_REMOVALS && removed * 10 > total {
        Some(("yes", format!("this removes {removed} of {total} resources")))
    } else {
        None
    }
}
