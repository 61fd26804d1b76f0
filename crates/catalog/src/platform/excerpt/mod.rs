//! The part of a catalog that an edit of a few orgs can concern, so that its cost does not grow with all the others.
//!
//! Every rule between orgs goes through a [`Term`] or a table that both have. An excerpt has the changed orgs and those
//! that share either with them, and the same code then checks and compares it as would a whole catalog.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use evergrant_core::{Key, Name, Scope};
use imbl::ordmap::DiffItem;

use super::{Platform, index::Term};
use crate::{Catalog, Fault, KeyPath, Org, check, check_around, check_size, unfiltered_faults};

/// With more, the excerpt may well be the whole catalog.
const MOST_CHANGED_ORGS: usize = 100;
/// Enough orgs to show that a table or a warehouse is not one org's alone.
const SEVERAL: usize = 2;

impl Platform {
    /// Every rule that `after` breaks, unless it is one that this catalog breaks too and the edit does not concern.
    pub fn check_edit(&self, after: &Catalog) -> Vec<Fault> {
        // A source's `only_orgs` may name orgs that the excerpt leaves out.
        let left_out = BTreeSet::from([KeyPath::default().at("orgs")]);
        let passes =
            |it: &Catalog| check_around(it, &left_out).is_empty() && unfiltered_faults(it).is_empty();
        if self.excerpts(after).is_some_and(|[_, new]| passes(&new)) {
            debug_assert!(check(after).is_empty() || !check(&self.catalog).is_empty(), "a fault was missed");
            return Vec::new();
        }
        check(after)
    }

    /// This catalog and `after`, cut down to what the edit concerns if that can be done.
    /// They then tell what differs, and not whether the catalog has some other org or source.
    pub fn compared_with(&self, after: &Catalog) -> [Catalog; 2] {
        self.excerpts(after).unwrap_or_else(|| [self.catalog.clone(), after.clone()])
    }

    /// `None` if the edit does more than add or change a few orgs, or changes which sources are one org's own.
    pub(super) fn excerpts(&self, after: &Catalog) -> Option<[Catalog; 2]> {
        let (before, changed) = (&self.catalog, changed_orgs(&self.catalog, after)?);
        let mut part = Part { platform: self, changed: &changed, scopes: BTreeSet::new() };
        for key in &changed {
            let [old, new] = [before, after].map(|it| it.orgs.get(key).map(|org| &org.members));
            let none = BTreeSet::new();
            for email in old.unwrap_or(&none).symmetric_difference(new.unwrap_or(&none)) {
                part.add_all(Term::mailbox(email));
            }
            for catalog in [before, after] {
                catalog.orgs.get(key).into_iter().for_each(|org| part.add_org(catalog, key, org));
            }
        }
        let [old, new] = part.cut([before, after]);
        (old.private_sources() == new.private_sources() && old.shared_sources() == new.shared_sources())
            .then_some([old, new])
    }
}

fn changed_orgs(before: &Catalog, after: &Catalog) -> Option<BTreeSet<Key>> {
    let is_same_but_for_orgs =
        before.names == after.names && before.apps == after.apps && before.sources == after.sources;
    if !is_same_but_for_orgs || check_size("orgs", after.orgs.len()).is_some() {
        return None;
    }
    let key = |change: DiffItem<'_, '_, Key, Org>| match change {
        DiffItem::Add(key, _) | DiffItem::Update { new: (key, _), .. } => Some(key.clone()),
        DiffItem::Remove(..) => None,
    };
    let changed = before.orgs.diff(&after.orgs).take(MOST_CHANGED_ORGS + 1).map(key);
    changed.collect::<Option<BTreeSet<Key>>>().filter(|it| it.len() <= MOST_CHANGED_ORGS)
}

fn sources_within<'a>(catalog: &'a Catalog, path: &'a Name) -> impl Iterator<Item = &'a Name> {
    catalog.sources.range(path.clone()..).map(|(table, _)| table).take_while(|table| table.is_within(path))
}

/// The orgs and sources of an excerpt, as they are collected.
struct Part<'a> {
    platform: &'a Platform,
    changed: &'a BTreeSet<Key>,
    scopes: BTreeSet<Scope>,
}

impl Part<'_> {
    fn add_org(&mut self, catalog: &Catalog, key: &Key, org: &Org) {
        self.scopes.insert(Scope::Org(key.clone()));
        for term in Term::of_org(catalog, key, org) {
            match &term {
                Term::Mailbox(_) => {}
                Term::Warehouse(name) => {
                    self.add_all(Term::GrantWithin(name.clone()));
                    self.add_several(term);
                }
                Term::Database(name) => {
                    self.add_all(Term::GrantWithin(name.clone()));
                    sources_within(catalog, &name.clone().into())
                        .for_each(|it| self.add_source(it, usize::MAX));
                    self.add_all(term);
                }
                Term::GrantWithin(name) => {
                    self.add_all(Term::Database(name.clone()));
                    self.add_several(Term::Warehouse(name.clone()));
                    self.add_all(term);
                }
                _ => self.add_all(term),
            }
        }
        let read = catalog.tables_read_by(org);
        let granted = org.grants.iter().flat_map(|grant| sources_within(catalog, &grant.on.name));
        for table in read.iter().chain(granted) {
            let has_one_writer =
                catalog.sources.get(table).is_some_and(|it| it.is_writable() && !it.shared_writes);
            self.add_source(table, if has_one_writer { usize::MAX } else { SEVERAL });
        }
    }

    /// With the org whose database it is in, and up to this many other orgs that read it.
    fn add_source(&mut self, table: &Name, readers: usize) {
        let source = Scope::Source(table.clone());
        let needs = self.platform.shared_needs(&source).chunk_by(|one, other| one.org == other.org);
        self.add_unchanged(needs.map(|it| &it[0].org), readers);
        self.add_all(Term::Database(table.first().clone()));
        self.scopes.insert(source);
    }

    fn add_all(&mut self, term: Term) {
        self.scopes.extend(self.platform.index.terms.get(&term).iter().cloned());
    }

    fn add_several(&mut self, term: Term) {
        self.add_unchanged(self.platform.index.terms.get(&term).iter().filter_map(Scope::org), SEVERAL);
    }

    fn add_unchanged<'o>(&mut self, orgs: impl Iterator<Item = &'o Key>, most: usize) {
        let unchanged = orgs.filter(|org| !self.changed.contains(org));
        self.scopes.extend(unchanged.take(most).cloned().map(Scope::Org));
    }

    /// Both get the same sources, among them all that their apps and orgs name.
    fn cut(&self, catalogs: [&Catalog; 2]) -> [Catalog; 2] {
        let (whole, keys) = (catalogs[0], self.scopes.iter().filter_map(Scope::org));
        let mut tables = BTreeSet::from_iter(self.scopes.iter().filter_map(Scope::source).cloned());
        let versions = whole.apps.values().flat_map(|app| app.versions.values());
        tables.extend(versions.flat_map(|version| version.sources.values().cloned()));
        tables.extend(
            keys.clone().filter_map(|key| whole.orgs.get(key)).flat_map(|it| whole.tables_read_by(it)),
        );
        let sources = tables.into_iter().filter_map(|it| Some((it.clone(), whole.sources.get(&it)?.clone())));
        let common = Catalog { sources: sources.collect(), orgs: Default::default(), ..whole.clone() };
        catalogs.map(|catalog| Catalog {
            orgs: keys
                .clone()
                .filter_map(|key| Some((key.clone(), catalog.orgs.get(key)?.clone())))
                .collect(),
            ..common.clone()
        })
    }
}
