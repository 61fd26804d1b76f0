//! Gathers recorded reads from some data outward, and makes one graph of them.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet, btree_map::Entry},
};

use evergrant_catalog::Platform;
use evergrant_core::{Key, Name, Scope};
use jiff::Timestamp;

use crate::{Coverage, Fact, Grant, Grantee, Graph, Subject};

/// What a report is about.
#[derive(Clone, Debug, PartialEq)]
pub enum Question {
    Org(Key),
    Table(Name),
}

impl Question {
    /// The databases and tables that hold the data. A sliced table is also read through its slices.
    pub fn places(&self, platform: &Platform) -> Vec<Name> {
        match self {
            Question::Org(org) => {
                let database = platform.names(org).database();
                let sources = platform.sources_with_rows_of(org).filter(|it| !it.is_within(&database));
                Vec::from_iter(sources.cloned().chain([database.clone()]))
            }
            Question::Table(table) => {
                let orgs = platform.orgs_of(&Scope::Source(table.clone()));
                let slices = orgs.iter().filter_map(|org| platform.catalog.slice(org, table));
                [table.clone()].into_iter().chain(slices.map(|slice| slice.name)).collect()
            }
        }
    }
}

/// One read, as it stood at the time in question.
#[derive(Clone, Debug)]
pub struct Reading {
    pub facts: Vec<Fact>,
    /// It was read at this time, or between then and the time in question.
    pub read_since: Timestamp,
    /// The last time, up to the one in question, at which it is known to have held.
    pub held_at: Timestamp,
}

/// The caller fetches the readings of [`Survey::wanted`] until that is empty.
#[derive(Debug)]
pub struct Survey {
    pub(crate) places: Vec<Name>,
    asked: BTreeSet<Subject>,
    readings: BTreeMap<String, Reading>,
    /// Every grant of every reading, also those that a later one has shown to be gone.
    all: Graph,
}

impl Survey {
    pub fn new(places: Vec<Name>) -> Survey {
        Survey { places, asked: BTreeSet::new(), readings: BTreeMap::new(), all: Graph::default() }
    }

    /// `id` tells a reading that is found again, with the facts of further subjects.
    pub fn add(&mut self, id: String, reading: Reading) {
        reading.facts.iter().for_each(|fact| add_fact(&mut self.all, fact));
        match self.readings.entry(id) {
            Entry::Vacant(entry) => _ = entry.insert(reading),
            Entry::Occupied(entry) => entry.into_mut().facts.extend(reading.facts),
        }
    }

    /// The subjects that have not been asked for yet.
    pub fn wanted(&mut self, platform: &Platform) -> BTreeSet<Subject> {
        let mut wanted = BTreeSet::from_iter(self.places.iter().map(|it| Subject::Database(it.database())));
        wanted.insert(Subject::Account);
        let (graph, mut roles, mut containers) = (&self.all, BTreeSet::new(), BTreeSet::new());
        let (mut entering, mut shut_out) = (BTreeMap::new(), BTreeSet::new());
        for place in &self.places {
            for table in graph.tables_in(place).chain([place].into_iter().filter(|it| it.parts().len() == 3))
            {
                for Grant { to, .. } in graph.reads_of(table) {
                    roles.insert(to);
                    // Most readers enter by their own grants, which saves walking to all who enter.
                    let enters = [table.database(), table.schema()]
                        .iter()
                        .all(|it| graph.entries_to(it).any(|it| it.to == *to))
                        || entering
                            .entry(table.schema())
                            .or_insert_with_key(|it| graph.entering_schema(it))
                            .contains(to);
                    shut_out.extend((!enters).then(|| table.database()));
                }
            }
            roles.extend(graph.future_reads_in(place).map(|it| &it.to));
            containers.extend(graph.schemas_in(place).into_iter().chain([place.database()]));
        }
        // Many proxies enter a source's database. Who holds them matters only for a reader that cannot enter by itself.
        let is_proxy = |role: &Grantee| {
            matches!(role.role().and_then(|it| platform.scope_of_role(it)), Some(Scope::Source(_)))
        };
        for container in &containers {
            let entrants = graph.entries_to(container).map(|it| &it.to);
            roles.extend(entrants.filter(|it| !is_proxy(it) || shut_out.contains(&container.database())));
        }
        let public = Grantee::public();
        // Whoever holds a role through PUBLIC is found by asking for PUBLIC.
        let holders = graph.holding(roles, |it| *it != public).into_iter().cloned();
        wanted.extend(
            holders.filter(|it| matches!(it, Grantee::Role(_) | Grantee::DatabaseRole(_))).map(Subject::Role),
        );
        wanted.retain(|it| self.asked.insert(it.clone()));
        wanted
    }

    pub(crate) fn facts(&self) -> impl Iterator<Item = &Fact> {
        self.readings.values().flat_map(|it| &it.facts)
    }

    /// Every reading had been read since then.
    pub(crate) fn read_since(&self) -> Option<Timestamp> {
        self.readings.values().map(|it| it.read_since).min()
    }

    pub fn asked(&self) -> impl Iterator<Item = &Subject> {
        self.asked.iter()
    }

    /// Whether it has found any read of its places themselves.
    pub fn has_read(&self) -> bool {
        let databases =
            BTreeSet::from_iter(self.places.iter().map(|it| Some(Subject::Database(it.database()))));
        self.facts().any(|it| databases.contains(&it.subject()))
    }

    pub fn knows(&self, table: &Name) -> bool {
        self.all.tables_in(table).next().is_some()
    }

    /// Two readings may show one grant from its two ends. Where they disagree, the later one is right.
    pub fn graph(&self, platform: &Platform) -> Cow<'_, Graph> {
        let (mut covered, mut seen) = (BTreeMap::new(), BTreeMap::new());
        let mut graph = Graph::default();
        for Reading { facts, held_at, .. } in self.readings.values() {
            for fact in facts {
                let latest = match fact {
                    Fact::Complete(coverage) => covered.entry(coverage).or_insert(*held_at),
                    Fact::Grant(grant) => seen.entry(grant).or_insert(*held_at),
                    _ => {
                        add_fact(&mut graph, fact);
                        continue;
                    }
                };
                *latest = *held_at.max(latest);
            }
        }
        let is_gone = |grant: &Grant, at: &Timestamp| {
            Coverage::of(grant).iter().any(|it| covered.get(it).is_some_and(|later| later > at))
        };
        let count = seen.len();
        seen.retain(|grant, at| !is_gone(grant, at));
        if seen.len() == count && !self.all.has_principal(&Grantee::public()) {
            return Cow::Borrowed(&self.all);
        }
        graph.extend(seen.into_keys());
        // Each of the catalog's principals holds PUBLIC, though no reading may name it.
        if graph.has_principal(&Grantee::public()) {
            platform.roles().for_each(|it| graph.add_principal(Grantee::Role(it.clone())));
            platform.users().for_each(|it| graph.add_principal(Grantee::User(it.clone())));
        }
        Cow::Owned(graph)
    }
}

fn add_fact(graph: &mut Graph, fact: &Fact) {
    match fact {
        Fact::Grant(grant) => graph.add(grant),
        Fact::Table(name, kind) => graph.add_table(name.clone(), *kind),
        Fact::Imported(name) => graph.add_imported(name.clone()),
        Fact::Principal(principal) => graph.add_principal(principal.clone()),
        Fact::Complete(_) | Fact::Unread(_) => {}
    }
}
