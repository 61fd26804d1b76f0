//! Which scopes an edit can have changed, so that an edit of one org is not compared for all the others.

use std::{collections::BTreeSet, sync::Arc};

use evergrant_core::{Key, Scope};

use super::{Platform, index::Term};

impl Platform {
    /// The scopes of orgs and sources that the edit from `before` may have changed. `None` stands for all.
    pub fn touched_since(&self, before: &Platform) -> Option<BTreeSet<Scope>> {
        let [old, new] = before.excerpts(&self.catalog).filter(|_| before.support == self.support)?;
        let mut orgs =
            BTreeSet::from_iter(new.orgs.keys().filter(|key| old.orgs.get(*key) != new.orgs.get(*key)));
        let mut scopes = BTreeSet::new();
        for org in orgs.clone() {
            // Whether a source is written goes by the modes of its orgs.
            let is_moved = before.declared_mode(org) != self.declared_mode(org)
                || old.account_of(org) != new.account_of(org);
            let needs = |it: &Platform, scope: &Scope| it.index.needs.shared(scope);
            let read = [before, self].into_iter().flat_map(|it| it.scopes_of_runs(org, None));
            scopes.extend(read.filter(|it| is_moved || !Arc::ptr_eq(&needs(before, it), &needs(self, it))));
            // An org's warehouse is managed only while no other org has it.
            for warehouse in [before, self].map(|it| it.names(org).warehouse()) {
                if (before.orgs_on_warehouse(&warehouse) > 1) != (self.orgs_on_warehouse(&warehouse) > 1) {
                    orgs.extend(
                        self.index.terms.get(&Term::Warehouse(warehouse)).iter().filter_map(Scope::org),
                    );
                }
            }
        }
        orgs.extend(new.orgs.keys().filter(|org| before.identities.get(org) != self.identities.get(org)));
        let rehomed = new.sources.keys().filter(|table| before.org_of_path(table) != self.org_of_path(table));
        scopes.extend(rehomed.cloned().map(Scope::Source));
        let own = |org: &Key| [Scope::Org(org.clone()), Scope::Dashboards(org.clone())];
        Some(scopes.into_iter().chain(orgs.into_iter().flat_map(own)).collect())
    }
}
