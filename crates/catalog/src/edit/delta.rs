//! The sources, apps and orgs in which one catalog differs from another.

use std::collections::BTreeMap;

use evergrant_core::{Key, Name};
use imbl::{OrdMap, ordmap::DiffItem};
use serde::{Deserialize, Serialize};

use crate::{App, Catalog, Naming, Org, Source};

/// Each entry is the new value, or `None` for one that is removed.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Delta {
    pub names: Option<Naming>,
    pub sources: BTreeMap<Name, Option<Source>>,
    pub apps: BTreeMap<Key, Option<App>>,
    pub orgs: BTreeMap<Key, Option<Org>>,
}

fn differing<K: Ord + Clone, V: PartialEq + Clone>(
    old: &OrdMap<K, V>,
    new: &OrdMap<K, V>,
) -> BTreeMap<K, Option<V>> {
    let entry = |change: DiffItem<'_, '_, K, V>| match change {
        DiffItem::Add(key, value) | DiffItem::Update { new: (key, value), .. } => {
            (key.clone(), Some(value.clone()))
        }
        DiffItem::Remove(key, _) => (key.clone(), None),
    };
    old.diff(new).map(entry).collect()
}

fn update<K: Ord + Clone, V: Clone>(section: &mut OrdMap<K, V>, entries: BTreeMap<K, Option<V>>) {
    for (key, value) in entries {
        match value {
            Some(value) => section.insert(key, value),
            None => section.remove(&key),
        };
    }
}

impl Delta {
    pub fn between(before: &Catalog, after: &Catalog) -> Delta {
        Delta {
            names: (before.names != after.names).then(|| after.names.clone()),
            sources: differing(&before.sources, &after.sources),
            apps: differing(&before.apps, &after.apps),
            orgs: differing(&before.orgs, &after.orgs),
        }
    }

    pub fn apply_to(self, catalog: &mut Catalog) {
        if let Some(names) = self.names {
            catalog.names = names;
        }
        update(&mut catalog.sources, self.sources);
        update(&mut catalog.apps, self.apps);
        update(&mut catalog.orgs, self.orgs);
    }
}
