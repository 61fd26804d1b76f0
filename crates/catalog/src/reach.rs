//! Which rows an install may read now, and whether that has changed since some results were built.

use std::collections::BTreeMap;

use evergrant_core::{Key, Reach, ReachChange, SourceReach};

use crate::Catalog;

impl Catalog {
    /// `None` if the org has not installed the app.
    pub fn reach(&self, org: &Key, app: &Key) -> Option<Reach> {
        let installs = &self.orgs.get(org)?.installs;
        let (mut sources, mut apps) = (BTreeMap::new(), vec![app]);
        let mut next = 0;
        while let Some(app) = apps.get(next).copied() {
            next += 1;
            let Some(install) = installs.get(app) else { continue };
            let Some(version) = self.version_of(app, install) else { continue };
            for (alias, table) in install.tables(version) {
                let reach = SourceReach {
                    is_override: version.sources[&alias] != table,
                    tenant: self.tenant_filter(org, &table),
                    all_rows: version.all_rows.contains(&alias),
                    table,
                };
                sources.insert(format!("{app}/{alias}"), reach);
            }
            for shared in version.shared.values() {
                apps.extend((!apps.contains(&&shared.app)).then_some(&shared.app));
            }
        }
        Some(Reach { version: installs.get(app)?.version, sources })
    }

    /// An upgrade that reads other tables is no change. `built` is `None` for what release 0.1.0 built, from whole tables.
    pub fn reach_change(&self, org: &Key, app: &Key, built: Option<&Reach>) -> ReachChange {
        let Some(now) = self.reach(org, app) else { return ReachChange::None };
        let when = |is_changed| if is_changed { ReachChange::Other } else { ReachChange::None };
        let Some(built) = built else { return when(now.sources.values().any(|it| it.tenant.is_some())) };
        let change = |(alias, old): (&String, &SourceReach)| {
            let tenant = match self.sources.contains_key(&old.table) {
                true => self.tenant_filter(org, &old.table),
                false => old.tenant.as_ref().map(|it| self.filter_on(org, &it.column)),
            };
            if old
                .tenant
                .as_ref()
                .zip(tenant.as_ref())
                .is_some_and(|(old, new)| !old.values.is_subset(&new.values))
            {
                return ReachChange::ValueRemoved;
            }
            let new = now.sources.get(alias);
            let is_redirected =
                new.is_some_and(|new| new.table != old.table && (new.is_override || old.is_override));
            let lost_all_rows =
                old.all_rows && !now.sources.values().any(|it| it.all_rows && it.table == old.table);
            let got_all_rows =
                built.version == now.version && new.is_some_and(|new| new.all_rows && !old.all_rows);
            when(tenant != old.tenant || is_redirected || lost_all_rows || got_all_rows)
        };
        built.sources.iter().map(change).max().unwrap_or(ReachChange::None)
    }
}

#[cfg(test)]
mod tests {
    use evergrant_core::ReachChange::{None as Same, *};
    use serde_json::json;

    use crate::{patched, testing::*};

    #[test]
    fn a_change_of_tenant_column_all_rows_or_override_counts_and_a_plain_upgrade_does_not() {
        let before = catalog(json!({
            "sources": {"OPEN.S.T": {"tenant_column": "BRAND"}},
            "orgs": {"acme": {"tenant": ["a", "b"]}},
            "apps": {"sales": {"versions": {"2": {"all_rows": ["t"]}}}},
        }));
        let (org, app) = (key("acme"), key("sales"));
        let acme = |change| json!({"orgs": {"acme": change}});
        let version = |number| acme(json!({"installs": {"sales": {"version": number}}}));
        let column = |name| json!({"sources": {"OPEN.S.T": {"tenant_column": name}}});
        for (patch, wanted) in [
            (acme(json!({"title": "Acme"})), Same),
            (acme(json!({"tenant": {"BRAND": ["b", "a"], "SHOP": ["1"]}})), Same),
            (version(2), Same),
            (version(3), Same),
            (acme(json!({"tenant": ["a", "b", "c"]})), Other),
            (column(json!("SHOP")), Other),
            (column(json!(null)), Other),
            (acme(json!({"installs": {"sales": {"sources": {"t": "ERP.X.ORDERS"}}}})), Other),
            (json!({"apps": {"sales": {"versions": {"1": {"all_rows": ["t"]}}}}}), Other),
            (acme(json!({"tenant": ["a", "c"]})), ValueRemoved),
            (acme(json!({"tenant": null, "installs": {"sales": {"version": 3}}})), ValueRemoved),
        ] {
            let after = patched(&before, &patch).unwrap();
            assert_eq!(after.reach_change(&org, &app, before.reach(&org, &app).as_ref()), wanted, "{patch}");
        }
        let whole = patched(&before, &version(2)).unwrap().reach(&org, &app);
        assert_eq!(before.reach_change(&org, &app, whole.as_ref()), Other);
        assert_eq!(
            [&before, &catalog(json!({}))].map(|it| it.reach_change(&org, &app, Option::None)),
            [Other, Same]
        );
    }

    #[test]
    fn all_rows_counts_table_by_table_and_a_shared_model_brings_its_sources_along() {
        let (org, app) = (key("globex"), key("erp"));
        let erp = |number: &str, change| json!({"apps": {"erp": {"versions": {number: change}}}});
        let both = |all_rows: &[&str]| json!({"sources": {"t": "ERP.X.ORDERS", "u": "OPEN.S.T"}, "all_rows": all_rows, "logic": {"watched": []}});
        let before = catalog(erp("1", both(&["t"])));
        for (all_rows, wanted) in [(&["t"][..], Same), (&["t", "u"], Same), (&["u"], Other)] {
            let mut upgrade = erp("2", both(all_rows));
            upgrade["orgs"] = json!({"globex": {"installs": {"erp": {"version": 2}}}});
            let after = patched(&before, &upgrade).unwrap();
            assert_eq!(
                after.reach_change(&org, &app, before.reach(&org, &app).as_ref()),
                wanted,
                "{all_rows:?}"
            );
        }
        assert_eq!(before.reach_change(&org, &app, before.reach(&org, &app).as_ref()), Same);
        let sharing =
            catalog(erp("1", json!({"shared": {"u": {"app": "sales", "variant": "default", "model": "m"}}})));
        assert_eq!(
            Vec::from_iter(sharing.reach(&org, &app).unwrap().sources.into_keys()),
            ["erp/t", "sales/t"]
        );
    }
}
