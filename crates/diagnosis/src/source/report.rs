//! What a diagnosis reports about a source besides its gaps: layers, notes and holders.

use std::collections::BTreeSet;

use evergrant_api::{Cause, HolderCount, Layer, SourceCheck};
use evergrant_catalog::Source;
use evergrant_core::{Ident, Key, Name, comma_list};
use evergrant_snowflake::{Probe, Securable, Traits};

use super::{SourceAccess, describe};
use crate::{all, arrows, distinct};

pub(crate) fn layer(layer: u8, ok: Option<bool>, broken: String) -> Layer {
    let detail = match (ok, layer) {
        (Some(false), _) => broken,
        (None, _) => "the engine cannot see enough to tell".into(),
        (_, 1) => "the engine may grant what is needed".into(),
        (_, 2) => "the proxy role has its privileges, and can enter the database and the schema".into(),
        _ => "the proxy role is held".into(),
    };
    Layer { layer, ok, detail }
}

impl SourceAccess<'_> {
    pub fn layers(&self) -> Vec<Layer> {
        let (engine, proxy, missing_rights) = (&self.evidence.engine, &self.proxy, self.missing_rights());
        let holds = if self.lacking().is_empty() { self.holds(&self.work.org) } else { Some(false) };
        let facts = [
            (
                all(self.rights().into_iter().map(|(_, may)| may)),
                format!("{engine} may not grant {}", describe(&Vec::from_iter(&missing_rights))),
            ),
            (
                all(self.grants.iter().map(|grant| self.proxy_has(grant))),
                format!("{proxy} lacks {}", describe(&self.lost())),
            ),
            (
                holds,
                format!(
                    "{} does not hold {proxy}",
                    comma_list(distinct(self.lacking().iter().map(|org| self.holder(org))))
                ),
            ),
        ];
        (1..).zip(facts).map(|(number, (ok, broken))| layer(number, ok, broken)).collect()
    }

    /// The ways, other than through the proxy, in which the runner has a privilege on the table.
    fn side_routes(&self) -> Vec<&Vec<Ident>> {
        let on_table = self.grants.iter().filter(|grant| grant.on == self.object());
        let routes =
            on_table.flat_map(|grant| self.evidence.routes(&self.reach, &grant.privilege, &grant.on));
        distinct(
            routes.filter(|chain| self.has_slice() || **chain != [self.runner.clone(), self.proxy.clone()]),
        )
    }

    pub fn custom_reasons(&self) -> Vec<String> {
        let table = self.table;
        let mut reasons = Vec::new();
        if self.source.is_writable() {
            reasons.push(format!("runs write to {table}"));
        }
        if self.proxy
            != self.case.platform.catalog.proxy_role(table, &Source { role: None, ..self.source.clone() })
        {
            reasons.push(format!("{table} is behind the hand-named role {}", self.proxy));
        }
        reasons.extend(
            self.side_routes()
                .iter()
                .map(|chain| format!("a hand-made grant gives access to {table}: {}", arrows(chain))),
        );
        reasons
    }

    pub fn notes(&self) -> Vec<String> {
        let (evidence, table, gaps) = (self.evidence, self.table, self.gaps());
        let mut notes = Vec::new();
        if gaps.first().is_some_and(|gap| gap.bypassed) {
            let broken = if self.lacking().is_empty() { self.lost() } else { self.grants.iter().collect() };
            let routes = broken.into_iter().filter_map(|grant| {
                evidence.routes(&self.reach, &grant.privilege, &grant.on).first().map(|chain| arrows(chain))
            });
            notes.push(format!(
                "Runs still reach {table}, but only through {}.",
                comma_list(distinct(routes))
            ));
        }
        let admins = self.side_routes().into_iter().flatten().filter(|role| role.is_system_role());
        notes.extend(distinct(admins).iter().map(|role| {
            format!("The runner reaches {table} through the admin role {role}, which gives it far more.")
        }));
        let rows = evidence.rows(&Probe::GrantsOn(self.object())).unwrap_or_default();
        let grantors =
            rows.iter().filter(|row| row.role() == Some(&self.proxy)).filter_map(|row| row.by.as_ref());
        for by in distinct(
            grantors.filter(|by| Some(*by) != evidence.owner(&self.object()) && **by != evidence.engine),
        ) {
            notes.push(format!("The proxy's access to {table} was granted by {by}, which does not own it, and goes if that role is dropped."));
        }
        if gaps.is_empty() && !self.missing_rights().is_empty() {
            notes.push(format!(
                "Layer 1 is broken for {table}. Runs work, but the engine could not mend a lost grant."
            ));
        }
        let cause = |cause| gaps.iter().any(|gap| gap.cause == cause);
        let holding = if cause(Cause::RunnerGrantMissing) { self.orgs_that(true) } else { Vec::new() };
        if !holding.is_empty() {
            notes.push(format!("{} is still held by {}.", self.proxy, comma_list(holding)));
        }
        if cause(Cause::ProxyRoleRecreated) {
            notes.push("Use CREATE ROLE IF NOT EXISTS: unlike CREATE OR REPLACE ROLE, it leaves a role's grants alone.".into());
        } else if cause(Cause::ProxySelectMissing) {
            notes.push("A pipeline that rebuilds a table keeps its grants with CREATE OR REPLACE TABLE … COPY GRANTS.".into());
        }
        notes
    }

    pub fn check(&self) -> SourceCheck {
        const MOST_SIBLINGS: usize = 10;
        let (platform, schema) = (self.case.platform, self.table.schema());
        let listed = self.evidence.listed_roles().filter_map(|role| platform.scope_of_role(role)?.source());
        let siblings =
            BTreeSet::from_iter(listed.filter(|table| table.is_within(&schema) && *table != self.table));
        let siblings = siblings.into_iter().filter_map(|table| platform.catalog.sources.get_key_value(table));
        let count = |(table, source): (&Name, &Source)| {
            // No org holds the proxy of a sliced source, so its count says nothing about them.
            source.tenant_column.is_none().then_some(())?;
            let role = self.case.platform.catalog.proxy_role(table, source);
            let Traits::Role { holders, .. } = self.evidence.traits(&Securable::Role(role.clone()))? else {
                return None;
            };
            Some(HolderCount {
                role: role.to_string(),
                holders: *holders,
                expected: platform.needs(table).chunk_by(|one, other| one.org == other.org).count() as u64,
            })
        };
        let names = |orgs: Vec<Key>| orgs.iter().map(Key::to_string).collect();
        SourceCheck {
            slice: self.has_slice().then(|| platform.names(&self.work.org).slice(self.table).to_string()),
            table: self.table.to_string(),
            owner: self.evidence.owner(&self.object()).map(Ident::to_string),
            created_at: self.created(&self.object()),
            proxy_role: self.proxy.to_string(),
            proxy_created_at: self.created(&self.role()),
            layers: self.layers(),
            holder_counts: [(self.table, self.source)]
                .into_iter()
                .chain(siblings)
                .filter_map(count)
                .take(MOST_SIBLINGS)
                .collect(),
            held_by: names(self.orgs_that(true)),
            missing_from: names(self.orgs_that(false)),
        }
    }
}
