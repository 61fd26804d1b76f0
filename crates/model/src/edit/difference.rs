//! What an edit does to the resources.

use std::collections::{BTreeMap, BTreeSet};

use crate::{platform::Platform, resource::Scope, view::ResourceView};

#[derive(Debug, Default)]
pub struct Difference {
    /// Those that must be synced.
    pub scopes: BTreeSet<Scope>,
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
        let old = BTreeSet::from_iter(old.iter().map(|resource| &resource.id));
        let kept = new.iter().filter(|resource| old.contains(&resource.id)).count();
        found.added += (new.len() - kept) as u64;
        found.removed += (old.len() - kept) as u64;
        found.scopes.insert(scope);
    }
    found
}

/// A scope's new and altered resources, which show as queued at once. Those of all scopes together can fill the memory.
pub fn unproven(before: &Platform, after: &Platform, scope: &Scope) -> Vec<ResourceView> {
    let old =
        BTreeMap::from_iter(before.expand(scope).into_iter().map(|resource| (resource.id, resource.spec)));
    let new = after.expand(scope).into_iter().filter(|new| old.get(&new.id) != Some(&new.spec));
    new.map(|resource| resource.queued(scope)).collect()
}
