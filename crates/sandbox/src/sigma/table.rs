//! Objects of one kind, as they are now and as a lagging list still shows them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::clock::Micros;

/// The order of creation, which is also the order of lists.
pub type Place = i64;

pub struct Table<T> {
    /// Oldest first. `None` is a deletion, which is kept so that no place is given out twice.
    versions: BTreeMap<Place, Vec<(Micros, Option<T>)>>,
    unsaved: BTreeSet<Place>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { versions: BTreeMap::new(), unsaved: BTreeSet::new() }
    }
}

impl<T: Clone> Table<T> {
    pub fn as_of(&self, time: Micros) -> impl Iterator<Item = (Place, &T)> {
        self.versions.iter().filter_map(move |(place, versions)| {
            Some((*place, versions.iter().rfind(|(since, _)| *since <= time)?.1.as_ref()?))
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.as_of(Micros::MAX).map(|(_, item)| item)
    }

    pub fn find(&self, wanted: impl Fn(&T) -> bool) -> Option<&T> {
        self.all().find(|item| wanted(item))
    }

    pub fn add(&mut self, now: Micros, item: T) {
        self.put(now, self.versions.last_key_value().map_or(1, |(last, _)| last + 1), Some(item));
    }

    pub fn change(&mut self, now: Micros, wanted: impl Fn(&T) -> bool, change: impl Fn(&mut T)) {
        for (place, mut item) in self.copies(wanted) {
            change(&mut item);
            self.put(now, place, Some(item));
        }
    }

    /// Whether there was any.
    pub fn remove(&mut self, now: Micros, wanted: impl Fn(&T) -> bool) -> bool {
        let found = self.copies(wanted);
        found.iter().for_each(|(place, _)| self.put(now, *place, None));
        !found.is_empty()
    }

    fn copies(&self, wanted: impl Fn(&T) -> bool) -> Vec<(Place, T)> {
        let found = self.as_of(Micros::MAX).filter(|(_, item)| wanted(item));
        found.map(|(place, item)| (place, item.clone())).collect()
    }

    fn put(&mut self, now: Micros, place: Place, item: Option<T>) {
        self.versions.entry(place).or_default().push((now, item));
        self.unsaved.insert(place);
    }
}

/// A table of any kind, on its way to and from the folder.
pub trait Kept {
    fn load(&mut self, rows: Vec<(Place, String)>) -> serde_json::Result<()>;
    /// The rows that changed, without the versions that lists as of `listed` no longer show.
    fn unsaved(&mut self, listed: Micros) -> serde_json::Result<Vec<(Place, String)>>;
}

impl<T: Serialize + DeserializeOwned> Kept for Table<T> {
    fn load(&mut self, rows: Vec<(Place, String)>) -> serde_json::Result<()> {
        let rows = rows.into_iter().map(|(place, json)| Ok((place, serde_json::from_str(&json)?)));
        *self = Table { versions: rows.collect::<serde_json::Result<_>>()?, unsaved: BTreeSet::new() };
        Ok(())
    }

    fn unsaved(&mut self, listed: Micros) -> serde_json::Result<Vec<(Place, String)>> {
        let row = |place| {
            let versions = self.versions.entry(place).or_default();
            versions.drain(..versions.iter().rposition(|(since, _)| *since <= listed).unwrap_or(0));
            Ok((place, serde_json::to_string(versions)?))
        };
        std::mem::take(&mut self.unsaved).into_iter().map(row).collect()
    }
}
