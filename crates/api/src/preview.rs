//! The catalog that a preview runs under, and what it shows of its results. All of it is pure.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_catalog::{Catalog, Fault, Install, Rejection, Runnable, Target, Version, check};
use evergrant_core::{Ident, Name, comma_list};
use serde::{Deserialize, Serialize};

use crate::{ModelDiff, rollout::Parameters};

/// How much of the working copy a preview takes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PreviewTrust {
    /// Also its sources and the org's tenant values, which an admin could apply anyway.
    Admin,
    /// Only the version and the install, and those only if they read nothing new.
    Ci,
}

/// The working copy, with one install changed to another version as a rollout would change it.
pub fn with_version(
    stored: &Catalog,
    mut copy: Catalog,
    Target { org, app, .. }: &Target,
    number: u32,
) -> Result<Catalog, Rejection> {
    let version = copy.apps.get(app).and_then(|it| it.versions.get(&number));
    let version = version
        .ok_or_else(|| Rejection::BadRequest(format!("the files have no version {number} of `{app}`")))?;
    let install = copy.find_install(org, app).or_else(|_| stored.find_install(org, app))?;
    let upgraded = Parameters::default().upgraded(install, install, number, version);
    let mut own = copy.find_org(org).or_else(|_| stored.find_org(org))?.clone();
    own.installs.insert(app.clone(), upgraded);
    copy.orgs.insert(org.clone(), own);
    Ok(copy)
}

/// The stored catalog, with the working copy's version of one install.
pub fn previewed(
    stored: &Catalog,
    copy: &Catalog,
    target: &Target,
    trust: PreviewTrust,
) -> Result<Catalog, Rejection> {
    let Target { org, app, .. } = target;
    if copy.orgs.contains_key(org) && !stored.orgs.contains_key(org) {
        return Err(Rejection::NotFound(format!(
            "org `{org}` is only in these files, and a preview runs in the org's database; apply the org first, with or without this install"
        )));
    }
    let (mut catalog, mut own) = (stored.clone(), stored.find_org(org)?.clone());
    let install = copy.find_install(org, app).or_else(|_| stored.find_install(org, app))?;
    let version = copy.version_of(app, install).ok_or_else(|| {
        Rejection::BadRequest(format!(
            "the files have no version {} of `{app}`, which is that of {org}/{app}",
            install.version
        ))
    })?;
    if version.logic.is_watched() {
        return Err(Rejection::BadRequest(
            "a watched procedure writes where it likes, so it has no preview".into(),
        ));
    }
    let tables = BTreeSet::from_iter(install.tables(version).into_values());
    match trust {
        PreviewTrust::Admin => {
            catalog
                .sources
                .extend(copy.sources.clone().into_iter().filter(|(table, _)| tables.contains(table)));
            own.tenant = copy.orgs.get(org).map_or(own.tenant, |it| it.tenant.clone());
        }
        PreviewTrust::Ci => refuse_new_reads(stored, target, install, version)?,
    }
    own.typed_as = copy.orgs.get(org).map_or(own.typed_as, |it| it.typed_as.clone());
    own.installs.insert(app.clone(), install.clone());
    catalog.orgs.insert(org.clone(), own);
    catalog.apps.entry(app.clone()).or_default().versions.insert(install.version, version.clone());

    // Other orgs go on running the stored version.
    let (install_path, version_path) = (
        ["orgs", org.as_str(), "installs", app.as_str()].map(String::from),
        evergrant_catalog::version_path(app, install.version).0,
    );
    let concerns_it = |fault: &Fault| {
        let is_of_a_table = matches!(&fault.path[..], [section, name, ..] if section == "sources" && tables.iter().any(|it| it.to_string() == *name));
        let is_of_tenant = [Some(&fault.path), fault.other_path.as_ref()]
            .into_iter()
            .flatten()
            .any(|it| it == &["orgs", org.as_str(), "tenant"]);
        fault.path.starts_with(&install_path)
            || fault.path.starts_with(&version_path)
            || is_of_a_table
            || is_of_tenant
    };
    let faults = Vec::from_iter(check(&catalog).into_iter().filter(concerns_it));
    if !faults.is_empty() {
        return Err(Rejection::Catalog(faults));
    }
    catalog.find_variant(target)?;
    Ok(catalog)
}

fn refuse_new_reads(
    stored: &Catalog,
    target: &Target,
    install: &Install,
    version: &Version,
) -> Result<(), Rejection> {
    let reads = |install: &Install, version: &Version| {
        let tables = install.tables(version).into_values().map(|table| table.to_string());
        let whole = install.all_rows_tables(version).into_iter().map(|table| format!("all rows of {table}"));
        let shared =
            version.shared.values().map(|it| format!("model {} of {}/{}", it.model, it.app, it.variant));
        BTreeSet::from_iter(tables.chain(whole).chain(shared))
    };
    let Target { org, app, .. } = target;
    let old = stored.find_install(org, app).ok().and_then(|it| Some(reads(it, stored.version_of(app, it)?)));
    let new = old.map(|old| comma_list(reads(install, version).difference(&old)));
    match new {
        Some(new) if new.is_empty() => Ok(()),
        Some(new) => Err(format!("this version reads {new}, and the stored {org}/{app} does not")),
        None => Err(format!("{org} has not installed `{app}`")),
    }
    .map_err(|why| Rejection::Forbidden(format!("{why}; only an admin's key can preview that")))
}

/// The table behind each alias, before any slice.
pub fn source_tables(runnable: &Runnable) -> BTreeMap<evergrant_catalog::Alias, Name> {
    let mut tables = runnable.program().tables;
    tables.extend(runnable.install.tables(runnable.version));
    tables
}

/// What a preview may know of a table.
#[derive(Clone, Debug, Default)]
pub struct TableShape {
    pub rows: Option<u64>,
    pub columns: Vec<Ident>,
}

pub fn diff(before: &BTreeMap<Ident, TableShape>, after: &BTreeMap<Ident, TableShape>) -> Vec<ModelDiff> {
    let compare = |table: &Ident| {
        let [old, new] = [before, after].map(|side| side.get(table).cloned().unwrap_or_default());
        let only_in = |one: &TableShape, other: &TableShape| {
            one.columns
                .iter()
                .filter(|it| !other.columns.contains(it))
                .map(|it| it.as_str().to_owned())
                .collect()
        };
        ModelDiff {
            model: model_of(table),
            rows_before: old.rows,
            rows_after: new.rows,
            columns_added: only_in(&new, &old),
            columns_removed: only_in(&old, &new),
        }
    };
    BTreeSet::from_iter(before.keys().chain(after.keys())).into_iter().map(compare).collect()
}

/// The name of the model that would have this table.
pub fn model_of(table: &Ident) -> String {
    if table.is_plain() { table.as_str().to_ascii_lowercase() } else { table.to_string() }
}

/// An error that comes up while rows are read quotes the value at fault. One from compiling quotes only names.
pub fn without_values(error: &str) -> String {
    if ["SQL compilation error", "SQL access control error", "Compilation Error"]
        .iter()
        .any(|it| error.contains(it))
    {
        return error.into();
    }
    // A procedure's wrapper quotes the kind of its exception, before the error itself.
    let own = error.find("Uncaught exception of type").and_then(|at| Some(at + error[at..].find(" : ")?));
    let (wrapper, own) = error.split_at(own.unwrap_or(0));
    match own.find(['\'', '"', '[']) {
        Some(at) => {
            let rest = own[at + 1..].rfind(['\'', '"', ']']).map_or("", |end| &own[at + end + 2..]);
            format!("{wrapper}{}'…'{rest}", &own[..at])
        }
        None => error.into(),
    }
}

#[cfg(test)]
mod tests {
    use evergrant_catalog::testing::catalog;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_ci_key_previews_new_code_and_nothing_that_would_read_more() {
        let stored = catalog(json!({
"apps": {"sales": {"versions": {"1": {"logic": {"watched": null, "models": {"m": {"text": "", "pieces": [{"sql": "SELECT 1"}]}}}}}}},
"sources": {"OPEN.S.T": {"tenant_column": "BRAND"}}, "orgs": {"acme": {"tenant": ["a"]}, "globex": {"tenant": ["g"]}}}));
        let target = "acme/sales/default".parse().unwrap();
        let version = |change| json!({"apps": {"sales": {"versions": {"1": change}}}});
        let preview = |patch, trust| {
            previewed(&stored, &evergrant_catalog::patched(&stored, &patch).unwrap(), &target, trust)
        };
        for (patch, refused) in [
            (version(json!({"all_rows": ["t"], "publish": ["m"]})), "all rows of OPEN.S.T"),
            (version(json!({"sources": {"u": "ERP.X.ORDERS"}})), "ERP.X.ORDERS"),
            (
                json!({"orgs": {"acme": {"installs": {"sales": {"sources": {"t": "ERP.X.ORDERS"}}}}}}),
                "ERP.X.ORDERS",
            ),
            (
                version(json!({"shared": {"u": {"app": "erp", "variant": "default", "model": "m"}}})),
                "model m of erp/default",
            ),
        ] {
            assert!(
                matches!(preview(patch, PreviewTrust::Ci), Err(Rejection::Forbidden(why)) if why.contains(refused)),
                "{refused}"
            );
        }
        for patch in [
            json!({"sources": {"OPEN.S.T": {"tenant_column": null}}}),
            json!({"orgs": {"acme": {"tenant": ["b"]}}}),
        ] {
            assert_eq!(preview(patch.clone(), PreviewTrust::Ci).unwrap(), stored);
            assert_ne!(preview(patch, PreviewTrust::Admin).unwrap(), stored);
        }
        assert!(matches!(
            preview(json!({"orgs": {"acme": {"tenant": ["g"]}}}), PreviewTrust::Admin),
            Err(Rejection::Catalog(_))
        ));
    }

    #[test]
    fn an_error_about_data_loses_its_value_and_one_about_names_keeps_them() {
        let wrapped =
            "100132 (P0000): Uncaught exception of type 'STATEMENT_ERROR' on line 2 at position 0 :";
        for (error, wanted) in [
            (
                "100038 (22018): Numeric value 'O'Neil' is not recognized".into(),
                "100038 (22018): Numeric value '…' is not recognized".into(),
            ),
            (
                "100090 (42P18): Duplicate row Row Values: [1, \"x\"]".into(),
                "100090 (42P18): Duplicate row Row Values: '…'".into(),
            ),
            (
                format!("{wrapped} Date 'x' is not recognized"),
                format!("{wrapped} Date '…' is not recognized"),
            ),
            (
                format!("{wrapped} SQL compilation error: invalid identifier 'X'"),
                format!("{wrapped} SQL compilation error: invalid identifier 'X'"),
            ),
            (
                "000904 (42000): SQL compilation error: invalid identifier 'X'".to_owned(),
                "000904 (42000): SQL compilation error: invalid identifier 'X'".to_owned(),
            ),
        ] {
            assert_eq!(without_values(&error), wanted);
        }
    }
}
