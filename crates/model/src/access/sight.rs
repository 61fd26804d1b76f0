//! Which names in a text belong to other orgs.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    Orgs,
    words::{WITHHELD, map_words, orgs_in},
};
use crate::{catalog::Catalog, platform::Platform, view::Role};

/// How the names of an org's own objects end. They give away even an org that the catalog has dropped.
const OWN_ENDINGS: [&str; 6] = ["DB", "WH", "RUNNER", "VIEWER", "F_APPS_RUNNER", "F_APPS_VIEWER"];
pub(super) const ELSEWHERE: &str = "The details are with the platform's operators.";

/// What one key sees. Every reply that may tell of another org, or that goes to a customer, passes through it.
#[derive(Clone)]
pub struct Sight {
    /// Its part of the platform.
    pub platform: Arc<Platform>,
    pub(super) actor: String,
    pub(super) role: Role,
    pub(super) orgs: Orgs,
    whole: Arc<Platform>,
    /// In upper case and without quotes, as are `hidden` and `said`.
    known: Arc<BTreeSet<String>>,
    hidden: Arc<BTreeSet<String>>,
    said: String,
}

fn bare(text: &str) -> String {
    text.replace('"', "").to_uppercase()
}

/// Those of its sources, and those of its orgs, which need not hold the org's key.
fn names_in(catalog: &Catalog) -> impl Iterator<Item = String> {
    let sources = catalog.sources.iter().flat_map(|(table, source)| {
        [
            table.to_string(),
            table.schema().to_string(),
            table.database().to_string(),
            catalog.proxy_role(table, source).to_string(),
        ]
    });
    let renamed = catalog
        .orgs
        .keys()
        .filter(|org| catalog.names != Default::default() || !catalog.orgs[*org].names.is_empty());
    let orgs = renamed.flat_map(|org| {
        let names = catalog.names_of(org);
        let readers =
            catalog.orgs[org].installs.iter().map(move |(app, it)| names.reader_role(app, it.version));
        let own = [
            names.database().first().clone(),
            names.warehouse(),
            names.runner_role(),
            names.viewer_role(),
            names.runner_user(),
            names.viewer_user(),
        ];
        own.into_iter().chain(readers).map(|name| name.to_string())
    });
    sources.chain(orgs).map(|name| bare(&name))
}

impl Sight {
    pub fn new(whole: Arc<Platform>, actor: &str, role: Role, orgs: &Orgs) -> Sight {
        let (mut platform, mut known, mut hidden) = (whole.clone(), BTreeSet::new(), BTreeSet::new());
        if !orgs.is_all() {
            platform = Arc::new(Platform::new(orgs.part_of(&whole.catalog), whole.setup.clone()));
            let part = &platform.catalog;
            let variants =
                part.orgs.values().flat_map(|org| org.installs.values()).flat_map(|it| it.variants.keys());
            known.extend(part.apps.keys().chain(variants).map(|key| key.upper()));
            known.extend(names_in(part));
            hidden.extend(names_in(&whole.catalog));
        }
        let (actor, orgs, known, hidden) = (actor.into(), orgs.clone(), known.into(), hidden.into());
        Sight { platform, actor, role, orgs, whole, known, hidden, said: String::new() }
    }

    /// Leaves alone what the caller wrote: to withhold a word of theirs would tell them that it names an org.
    pub(super) fn echoing(&self, said: &str) -> Sight {
        Sight { said: bare(said), ..self.clone() }
    }

    /// Also hides these orgs, which the catalog may have dropped since.
    pub(super) fn hiding<'a>(&self, orgs: impl Iterator<Item = &'a String>) -> Sight {
        let mut sight = self.clone();
        for org in orgs.filter(|org| !self.orgs.has(org)) {
            Arc::make_mut(&mut sight.hidden).insert(bare(org));
        }
        sight
    }

    fn is_foreign(&self, word: &str) -> bool {
        let word = bare(word);
        if word.is_empty() || self.known.contains(&word) || self.said.contains(&word) {
            return false;
        }
        let first = word.split('.').next().unwrap_or_default();
        if self.known.contains(first)
            && self
                .platform
                .catalog
                .orgs
                .keys()
                .any(|org| self.platform.names(org).database().first().as_str() == first)
        {
            return false;
        }
        match first.split_once("__") {
            Some((org, rest)) if OWN_ENDINGS.contains(&rest) || rest.ends_with("__READER") => {
                !self.orgs.has(org)
            }
            _ => {
                let ends = word.match_indices('.').map(|(at, _)| at).chain([word.len()]);
                ends.map(|end| &word[..end])
                    .any(|start| self.hidden.contains(start) && !self.known.contains(start))
                    || orgs_in(&word, &self.whole.catalog).iter().any(|org| !self.orgs.has(org.as_str()))
            }
        }
    }

    /// The text without other orgs' names.
    pub fn text(&self, text: &str) -> String {
        if self.orgs.is_all() {
            return text.into();
        }
        map_words(text, |word| self.is_foreign(word).then(|| WITHHELD.into()))
    }

    pub fn may_read(&self, text: &str) -> bool {
        self.orgs.is_all() || self.text(text) == text
    }

    /// Our own words, without each sentence that names another org: the gaps in a list could be counted.
    pub fn prose(&self, text: &str) -> String {
        if self.may_read(text) {
            return text.into();
        }
        let kept: String = text.split_inclusive(". ").filter(|sentence| self.may_read(sentence)).collect();
        if kept.trim().is_empty() { ELSEWHERE.into() } else { kept.trim_end().into() }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::setup;

    #[test]
    fn only_what_names_another_org_or_its_data_is_withheld() {
        let catalog = json!({
            "sources": {"OPEN.GLOBEX.PRICES": {}, "ERP.X.ORDERS": {"only_orgs": ["globex"]}, "OPEN.OWN.T": {"only_orgs": ["acme_eu"], "role": "T_READ"}},
            "orgs": {"acme": {}, "acme_eu": {}, "globex": {}},
        });
        let whole = Arc::new(Platform::new(serde_json::from_value(catalog).unwrap(), setup()));
        let sight = Sight::new(whole, "kim", Role::Viewer, &Some(&"acme".parse().unwrap()).into());
        for own in [
            "acme/a/b",
            "ACME__DB.GLOBEX.T",
            "'OPEN.GLOBEX.PRICES'.",
            "OPEN__GLOBEX__PRICES__ROLE",
            "OPEN.OTHER.T",
        ] {
            assert_eq!(sight.text(own), own);
        }
        let foreign = [
            "globex",
            "Acme-EU",
            "ACME_EU__DB.S.T",
            "\"GLOBEX__RUNNER\"",
            "GONE__F_APPS_RUNNER",
            "GONE__A_APP__2__READER",
            "erp.x.orders",
            "ERP.Y",
            "ERP__X__ORDERS__ROLE",
            "OPEN.OWN.ANY",
            "T_READ",
            "LOAD_GLOBEX_DAILY",
        ];
        for name in foreign {
            assert_eq!(sight.text(&format!("role:{name}, so")), "role:[withheld], so");
        }
        assert_eq!(
            sight.prose("It is lost. It hits globex, acme_eu and 3 more. Retry."),
            "It is lost. Retry."
        );
        assert_eq!(sight.echoing("what of Globex?").text("globex acme_eu"), "globex [withheld]");
    }
}
