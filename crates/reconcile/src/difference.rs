//! What an edit of the catalog does to the resources.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_core::{ResourceId, Scope};

use crate::{Provider, ResourceOf};

#[derive(Debug, Default)]
pub struct Difference {
    /// Those that must be synced.
    pub scopes: BTreeSet<Scope>,
    pub added: u64,
    pub removed: u64,
    /// What the catalog drops from each scope.
    pub dropped: BTreeMap<Scope, Vec<ResourceId>>,
}

impl Difference {
    /// Adds what the edit does in these scopes of one provider.
    pub fn with<P: Provider>(
        mut self,
        before: &P,
        after: &P,
        scopes: impl IntoIterator<Item = Scope>,
    ) -> Difference {
        for scope in scopes {
            let (old, new) = (before.resources(&scope), after.resources(&scope));
            if old == new
                && before.policy(&scope).mode == after.policy(&scope).mode
                && !after.is_affected(before, &scope)
            {
                continue;
            }
            let mut dropped = BTreeSet::from_iter(old.into_iter().map(|resource| resource.id));
            self.added += new.iter().filter(|resource| !dropped.remove(&resource.id)).count() as u64;
            self.removed += dropped.len() as u64;
            if !dropped.is_empty() {
                self.dropped.insert(scope.clone(), Vec::from_iter(dropped));
            }
            self.scopes.insert(scope);
        }
        self
    }
}

/// A scope's new and altered resources. It takes one scope at a time, since those of all scopes can fill the memory.
pub fn changed_resources<P: Provider>(before: &P, after: &P, scope: &Scope) -> Vec<ResourceOf<P>> {
    let old =
        BTreeMap::from_iter(before.resources(scope).into_iter().map(|resource| (resource.id, resource.spec)));
    after.resources(scope).into_iter().filter(|new| old.get(&new.id) != Some(&new.spec)).collect()
}
