//! What each role may do, and how much of the platform a key may see.

mod redactor;
mod replies;
mod tenant_view;
#[cfg(test)]
mod tests;
mod words;

use std::collections::BTreeSet;

use evergrant_catalog::{App, Catalog, Org, Rejection, Source};
use evergrant_core::{Key, Name};
use strum::VariantArray;

pub use self::{redactor::Redactor, tenant_view::TenantView, words::*};
use crate::{Permission, Role};

impl Role {
    pub fn permissions(self) -> &'static [Permission] {
        use Permission::*;
        match self {
            Role::Admin => Permission::VARIANTS,
            Role::Operator => &[SeeRuns, Read, Plan, SendReport, Operate, EditVariants, SourcesLoaded],
            Role::Viewer => &[SeeRuns, Read, Plan],
            Role::Customer => &[SeeRuns, OpenDashboards, SendReport],
            Role::Pipeline => &[SourcesLoaded],
            Role::Ci => &[Plan, Preview],
        }
    }

    pub fn may(self, permission: Permission) -> bool {
        self.permissions().contains(&permission)
    }
}

/// All orgs, which is the default, or these only.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Orgs(pub Option<BTreeSet<Key>>);

impl Orgs {
    pub const ALL: Orgs = Orgs(None);

    pub fn is_all(&self) -> bool {
        self.0.is_none()
    }

    pub fn must_be_all(&self, what: &str) -> Result<(), Rejection> {
        if self.is_all() {
            Ok(())
        } else {
            Err(Rejection::Forbidden(format!("{what} takes a key for all orgs")))
        }
    }

    pub fn has(&self, org: &str) -> bool {
        self.0.as_ref().is_none_or(|orgs| org.parse().is_ok_and(|org: Key| orgs.contains(&org)))
    }

    /// The org, if it is exactly one.
    pub fn one(&self) -> Option<&Key> {
        self.0.as_ref().filter(|orgs| orgs.len() == 1)?.first()
    }

    pub fn names(&self) -> Option<Vec<String>> {
        self.0.as_ref().map(|orgs| orgs.iter().map(Key::to_string).collect())
    }

    /// The catalog as these orgs may know it: themselves, the sources that they may read, and the versions that need no others.
    pub fn part_of(&self, catalog: &Catalog) -> Catalog {
        let Some(own) = &self.0 else { return catalog.clone() };
        let orgs = own.iter().filter_map(|key| Some((key.clone(), catalog.orgs.get(key)?.clone()))).collect();
        let mut part = Catalog { orgs, names: catalog.names.clone(), ..Catalog::default() };
        let private = catalog.private_sources();
        let is_open = |table: &Name| {
            catalog.sources.contains_key(table)
                && !own.is_empty()
                && private.get(table).is_none_or(|orgs| !orgs.is_disjoint(own))
        };
        let mut tables: BTreeSet<&Name> = catalog.sources.keys().filter(|table| is_open(table)).collect();
        for (key, app) in &catalog.apps {
            let is_installed = |number| {
                part.orgs.values().any(|org| org.installs.get(key).is_some_and(|it| it.version == number))
            };
            let known = app
                .versions
                .iter()
                .filter(|(number, it)| is_installed(**number) || it.sources.values().all(is_open));
            tables.extend(known.clone().flat_map(|(_, version)| version.sources.values()));
            let versions = known.map(|(number, version)| (*number, version.clone())).collect();
            let app = App { versions, ..app.clone() };
            if !app.versions.is_empty() {
                part.apps.insert(key.clone(), app);
            }
        }
        for (table, source) in catalog.sources.iter().filter(|(table, _)| tables.contains(table)) {
            let only_orgs = source.only_orgs.as_ref().map(|orgs| orgs & own);
            part.sources.insert(table.clone(), Source { only_orgs, ..source.clone() });
        }
        part
    }
}

impl From<Option<&Key>> for Orgs {
    fn from(org: Option<&Key>) -> Orgs {
        Orgs(org.map(|org| [org.clone()].into()))
    }
}

impl From<&Orgs> for Orgs {
    fn from(orgs: &Orgs) -> Orgs {
        orgs.clone()
    }
}

/// Both take out what may differ and compare the rest, so that a new field of the catalog is protected from the start.
pub fn differ_only_in_variants(before: &Catalog, after: &Catalog) -> bool {
    let bare = |catalog: &Catalog| {
        let mut catalog = catalog.clone();
        catalog
            .orgs
            .iter_mut()
            .flat_map(|(_, org)| org.installs.values_mut())
            .for_each(|install| install.variants.clear());
        catalog
    };
    bare(before) == bare(after)
}

/// An org's account, names, tenant values, shares and grants are not its own affair, since they could be those of anyone in the account.
/// Nor is its quota, which limits it.
pub fn differ_only_within_orgs(before: &Catalog, after: &Catalog) -> bool {
    let bare = |catalog: &Catalog| {
        let orgs = catalog.orgs.iter().map(|(key, org)| {
            let Org { account, names, tenant, shares_tenant_with, share_with, grants, credit_quota, .. } =
                org.clone();
            (
                key.clone(),
                Org {
                    account,
                    names,
                    tenant,
                    shares_tenant_with,
                    share_with,
                    grants,
                    credit_quota,
                    ..Org::default()
                },
            )
        });
        Catalog { orgs: orgs.collect(), ..catalog.clone() }
    };
    bare(before) == bare(after)
}
