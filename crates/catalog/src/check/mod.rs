//! The rules that a whole catalog must keep.

mod apps;
mod columns;
mod dashboards;
mod grants;
mod limits;
mod names;
mod orgs;
mod publishing;
mod shared;
mod slices;
mod sources;
mod sql;
#[cfg(test)]
mod tests;
mod unfiltered;

use std::{
    collections::BTreeSet,
    fmt::{self, Display},
};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) use self::{limits::MOST_ORGS, publishing::LONGEST_TEST_NAME};
pub use self::{
    limits::check_size,
    sql::{SqlFlaw, SqlKind, SqlOutline},
    unfiltered::unfiltered_faults,
};
use crate::{Catalog, suggest};

/// One broken rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Fault {
    /// The keys that lead to the place, such as `orgs`, `acme`, `installs`, `forecast`, `version`.
    pub path: Vec<String>,
    pub message: String,
    pub help: Option<String>,
    /// The second place, where two clash.
    pub other_path: Option<Vec<String>>,
}

/// The keys that lead to a place in a catalog, as its files spell them.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeyPath(pub Vec<String>);

impl KeyPath {
    /// The place of one source, app or org.
    pub fn of(section: &str, key: impl Display) -> KeyPath {
        KeyPath(vec![section.into(), key.to_string()])
    }

    pub fn at(&self, key: impl Display) -> KeyPath {
        KeyPath(self.0.iter().cloned().chain([key.to_string()]).collect())
    }

    /// This path, then each shorter one that leads to it, down to the empty one.
    pub fn ancestors(&self) -> impl Iterator<Item = KeyPath> {
        (0..=self.0.len()).rev().map(|length| KeyPath(self.0[..length].to_vec()))
    }
}

impl Display for KeyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(" > "))
    }
}

/// Every rule that `catalog` breaks.
pub fn check(catalog: &Catalog) -> Vec<Fault> {
    check_around(catalog, &BTreeSet::new())
}

/// Checks a catalog that was read only in part. Nothing at or under an `unread` path is reported as missing.
pub fn check_around(catalog: &Catalog, unread: &BTreeSet<KeyPath>) -> Vec<Fault> {
    let too_large = limits::section_faults(catalog);
    if !too_large.is_empty() {
        return too_large;
    }
    let mut checker = Checker { catalog, unread, faults: limits::list_faults(catalog) };
    checker.sources();
    checker.apps();
    checker.orgs();
    checker.shared_models();
    checker.dashboards();
    checker.holders();
    checker.slices();
    checker.names();
    checker.grants();
    // Whatever was not read may be the `publish` or the `tenant_column` that would settle it.
    if unread.is_empty() {
        checker.faults.extend(unfiltered_faults(catalog));
    }
    checker.faults
}

/// Each suggestion searches all candidates, so only this many faults get one; the check stays linear.
const MAX_SUGGESTIONS: usize = 200;

struct Checker<'a> {
    catalog: &'a Catalog,
    unread: &'a BTreeSet<KeyPath>,
    faults: Vec<Fault>,
}

impl Checker<'_> {
    fn fault(&mut self, path: &KeyPath, message: impl Into<String>, help: impl Into<String>) {
        let (message, help) = (message.into(), Some(help.into()));
        self.faults.push(Fault { path: path.0.clone(), message, help, other_path: None });
    }

    fn clash(&mut self, path: &KeyPath, other: &KeyPath, message: String, help: impl Into<String>) {
        let (help, other_path) = (Some(help.into()), Some(other.0.clone()));
        self.faults.push(Fault { path: path.0.clone(), message, help, other_path });
    }

    fn was_read(&self, path: &KeyPath) -> bool {
        // A lost file may hold more sources, apps and orgs, but no part of one that was read elsewhere.
        let shortest = if path.0.len() > 2 { 2 } else { 0 };
        self.unread.is_empty()
            || !path.ancestors().any(|path| path.0.len() >= shortest && self.unread.contains(&path))
    }

    fn suggestion(&self, word: &str, known: impl IntoIterator<Item: Display>, otherwise: &str) -> String {
        if self.faults.len() < MAX_SUGGESTIONS { suggest(word, known, otherwise) } else { otherwise.into() }
    }

    /// Reports that `word`, named at `path`, is not among the `known` keys of the mapping at `home`.
    fn unknown(
        &mut self,
        path: &KeyPath,
        noun: &str,
        word: impl Display,
        home: &KeyPath,
        known: impl IntoIterator<Item: Display>,
    ) {
        if self.was_read(&home.at(&word)) {
            let help = self.suggestion(&word.to_string(), known, &format!("declare it under `{home}`"));
            self.fault(path, format!("unknown {noun} `{word}`"), help);
        }
    }

    /// Names and labels are printed in terminals and logs, where a control character could forge a line.
    fn printable(&mut self, path: &KeyPath, text: &str) {
        if let Some(bad) = text.chars().find(|c| c.is_control()) {
            let message = format!("`{}` holds the control character {bad:?}", text.escape_debug());
            self.fault(path, message, "write it on one line, in visible characters");
        }
    }

    fn labels(&mut self, path: &KeyPath, labels: &[(&str, &Option<String>)]) {
        for (key, text) in labels {
            if let Some(text) = text {
                self.printable(&path.at(key), text);
            }
        }
    }
}

fn section(name: &str) -> KeyPath {
    KeyPath::default().at(name)
}

pub fn version_path(app: &evergrant_core::Key, version: u32) -> KeyPath {
    KeyPath::of("apps", app).at("versions").at(version)
}

fn install_path(org: &evergrant_core::Key, app: &evergrant_core::Key) -> KeyPath {
    KeyPath::of("orgs", org).at("installs").at(app)
}
