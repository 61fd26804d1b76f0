//! An org's own tables and values, which no edit may drop without showing it.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_core::{Key, Name};

use crate::{Alias, Catalog, Install};

/// The overrides that an org's installs have had and do not have now, by app and alias.
pub type FormerOverrides = BTreeMap<Key, BTreeMap<Alias, Name>>;

fn install<'a>(catalog: &'a Catalog, org: &Key, app: &Key) -> Option<&'a Install> {
    catalog.orgs.get(org)?.installs.get(app)
}

fn has_alias(catalog: &Catalog, org: &Key, app: &Key, alias: &Alias) -> bool {
    let version = install(catalog, org, app).and_then(|install| catalog.version_of(app, install));
    version.is_some_and(|version| version.sources.contains_key(alias))
}

/// The orgs whose installs an edit changes, or that it adds or removes.
pub fn orgs_with_other_installs<'a>(before: &'a Catalog, after: &'a Catalog) -> BTreeSet<&'a Key> {
    let installs = |catalog: &'a Catalog, org| catalog.orgs.get(org).map(|it| &it.installs);
    before
        .orgs
        .keys()
        .chain(after.orgs.keys())
        .filter(|org| installs(before, *org) != installs(after, *org))
        .collect()
}

/// What `former` becomes. An override is remembered only while its alias is out of use: to unset one is a choice.
pub fn former_overrides(
    before: &Catalog,
    after: &Catalog,
    org: &Key,
    former: &FormerOverrides,
) -> FormerOverrides {
    // A later org of the same key is another customer.
    let Some(installs) = before.orgs.get(org).filter(|_| after.orgs.contains_key(org)).map(|it| &it.installs)
    else {
        return FormerOverrides::new();
    };
    let mut next = former.clone();
    for (app, install) in installs {
        next.entry(app.clone()).or_default().extend(install.sources.clone());
    }
    next.retain(|app, tables| {
        tables.retain(|alias, _| !has_alias(after, org, app, alias));
        !tables.is_empty()
    });
    next
}

/// The reasons to ask first, if an alias comes back into use without the override that it had.
pub fn lost_overrides(after: &Catalog, org: &Key, former: &FormerOverrides) -> Vec<String> {
    let mut reasons = Vec::new();
    for (app, tables) in former {
        let Some(install) = install(after, org, app) else { continue };
        let usual = |alias| after.version_of(app, install)?.sources.get(alias);
        for (alias, table) in tables.iter().filter(|(alias, _)| !install.sources.contains_key(*alias)) {
            if let Some(usual) =
                usual(alias).filter(|usual| *usual != table && after.sources.contains_key(table))
            {
                reasons.push(format!(
                    "{org}/{app} last read {table} as `{alias}`, and would now read {usual}; `--source {alias}={table}` keeps it as it was"
                ));
            }
        }
    }
    reasons
}

/// The overrides that an install loses, and the parameters that it loses along with its version.
pub fn dropped_settings(before: &Install, after: Option<&Install>) -> Vec<String> {
    let gone =
        before.sources.iter().filter(|(alias, _)| after.is_none_or(|it| !it.sources.contains_key(*alias)));
    let mut lines =
        Vec::from_iter(gone.map(|(alias, table)| format!("drops its override {alias} = {table}")));
    let Some(after) = after.filter(|after| after.version != before.version) else { return lines };
    for (key, variant) in &before.variants {
        let is_kept = |name| after.variants.get(key).is_some_and(|it| it.params.contains_key(name));
        let gone = variant.params.iter().filter(|(name, _)| !is_kept(*name));
        lines.extend(gone.map(|(name, value)| format!("drops {name} = {value} of variant {key}")));
    }
    lines
}

/// The same for each install of the orgs that stay.
pub fn all_dropped_settings(before: &Catalog, after: &Catalog) -> Vec<String> {
    let staying = before.installs().filter(|(org, ..)| after.orgs.contains_key(*org));
    let lines = |(org, app, old): (&Key, &Key, &Install)| {
        let lines = dropped_settings(old, install(after, org, app));
        Vec::from_iter(lines.into_iter().map(|line| format!("{org}/{app} {line}")))
    };
    staying.flat_map(lines).collect()
}
