//! What differs between two catalogs, in words.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::catalog::Catalog;

const MOST_LINES: usize = 50;
const LONGEST_VALUE: usize = 60;

/// Each source, app and org of a catalog, as `orgs.acme`.
pub fn entities(catalog: &Catalog) -> BTreeSet<String> {
    changed_entities(&Catalog::default(), catalog)
}

pub fn changed_entities(before: &Catalog, after: &Catalog) -> BTreeSet<String> {
    fn differing<K: Ord + std::fmt::Display, V: PartialEq>(
        section: &str,
        old: &BTreeMap<K, V>,
        new: &BTreeMap<K, V>,
    ) -> Vec<String> {
        old.keys()
            .chain(new.keys())
            .filter(|key| old.get(key) != new.get(key))
            .map(|key| format!("{section}.{key}"))
            .collect()
    }
    let sections = [
        differing("sources", &before.sources, &after.sources),
        differing("apps", &before.apps, &after.apps),
        differing("orgs", &before.orgs, &after.orgs),
    ];
    sections.into_iter().flatten().chain((before.names != after.names).then(|| "names".into())).collect()
}

/// One line for each change, as `orgs.acme.installs.sales.version: 1 → 2`.
pub fn changes(before: &Catalog, after: &Catalog) -> Vec<String> {
    let [before, after] = [before, after].map(|catalog| serde_json::to_value(catalog).unwrap_or_default());
    let mut lines = Vec::new();
    compare("", &before, &after, &mut lines);
    if lines.len() > MOST_LINES {
        let more = lines.split_off(MOST_LINES).len();
        lines.push(format!("and {more} more"));
    }
    lines
}

fn compare(path: &str, before: &Value, after: &Value, lines: &mut Vec<String>) {
    match (before, after) {
        _ if before == after => {}
        (Value::Object(old), Value::Object(new)) if !old.contains_key("pieces") => {
            for key in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                let place = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                compare(&place, &before[key], &after[key], lines);
            }
        }
        (Value::Null, Value::Object(_)) => lines.push(format!("{path}: added")),
        (Value::Object(_), Value::Null) => lines.push(format!("{path}: removed")),
        _ => lines.push(
            match [before, after]
                .map(|value| if value.is_null() { "unset".into() } else { value.to_string() })
            {
                [old, new] if old.len().max(new.len()) <= LONGEST_VALUE => format!("{path}: {old} → {new}"),
                _ => format!("{path}: changed"),
            },
        ),
    }
}

/// What is allowed in `after`, is new in it, and is probably not meant.
pub fn warnings(before: &Catalog, after: &Catalog) -> Vec<String> {
    let earlier = open_overrides(before);
    open_overrides(after).difference(&earlier).cloned().collect()
}

fn open_overrides(catalog: &Catalog) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for (org, app, install) in catalog.installs() {
        for (alias, table) in &install.sources {
            if catalog.sources.get(table).is_some_and(|source| source.only_orgs.is_none()) {
                found.insert(format!("{org}/{app} reads {table} as `{alias}`, and any org may read that table; if it is {org}'s own, set its `only_orgs`"));
            }
        }
    }
    found
}
