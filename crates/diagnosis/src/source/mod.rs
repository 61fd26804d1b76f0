//! The three layers of one source.

mod definition;
mod report;

use std::collections::BTreeSet;

use evergrant_api::Cause;
use evergrant_catalog::{ProxyMode, Source};
use evergrant_core::{Ident, Key, Name, ResourceId, Scope, comma_list, plain_time};
use evergrant_reconcile::{Record, ResourceSpec};
use evergrant_snowflake::{
    Answer, Grant, Grantee, Query, RightSpec, Securable, Spec, USAGE, created_on,
    fix::{self, FixStatement, ProxyRole},
    proxy_holders, proxy_privileges,
};
use jiff::Timestamp;

pub(super) use self::{
    definition::{missing_beneath, missing_table},
    report::layer,
};
use super::{
    Case, Evidence, Probe, Work, distinct,
    evidence::{RoleChains, containers},
    gap::{FixedBy, Gap, Symptom},
};

/// A listing with more rows than this is read only where something is wrong.
const FEW_ROWS: usize = 50;

pub(super) struct SourceAccess<'a> {
    case: &'a Case<'a>,
    work: &'a Work,
    evidence: &'a Evidence,
    pub table: &'a Name,
    source: &'a Source,
    pub proxy: Ident,
    runner: Ident,
    /// What layer 2 consists of.
    grants: Vec<Grant>,
    reach: RoleChains,
}

fn describe(grants: &[&Grant]) -> String {
    comma_list(grants.iter().map(|grant| format!("{} on {}", grant.privilege, grant.on)))
}

impl<'a> SourceAccess<'a> {
    /// One for each source of `work`.
    pub fn all(case: &'a Case, work: &'a Work, evidence: &'a Evidence) -> Vec<SourceAccess<'a>> {
        work.sources.iter().filter_map(|table| SourceAccess::new(case, work, evidence, table)).collect()
    }

    fn new(
        case: &'a Case,
        work: &'a Work,
        evidence: &'a Evidence,
        table: &'a Name,
    ) -> Option<SourceAccess<'a>> {
        let source = case.platform.catalog.sources.get(table)?;
        let (proxy, runner) =
            (case.platform.catalog.proxy_role(table, source), work.runner(case.platform).role);
        let privileges = proxy_privileges(table, source).into_iter();
        let grants = privileges.map(|(privilege, on)| Grant::to_role(privilege, on, &proxy)).collect();
        let reach = evidence.reach(&runner);
        Some(SourceAccess { case, work, evidence, table, source, proxy, runner, grants, reach })
    }

    pub fn is_managed(&self) -> bool {
        self.source.proxy == ProxyMode::Managed
    }

    fn role(&self) -> Securable {
        Securable::Role(self.proxy.clone())
    }

    fn object(&self) -> Securable {
        Securable::Table(self.table.clone())
    }

    pub fn first_probes(&self) -> Vec<Probe> {
        let is_widely_held =
            self.case.platform.needs(self.table).len() > FEW_ROWS && self.work.role.is_none();
        let holders = (!is_widely_held).then(|| Probe::GrantsOn(self.role()));
        let of_table = [Probe::GrantsOn(self.object()), Probe::Object(self.object())];
        [self.proxy_probe(), Probe::GrantsTo(self.proxy.clone())]
            .into_iter()
            .chain(holders)
            .chain(of_table)
            .collect()
    }

    /// Lists the proxy role, with those of the same schema if they are few.
    fn proxy_probe(&self) -> Probe {
        let (schema, name) = (self.table.schema(), self.proxy.as_str());
        let siblings = self
            .case
            .platform
            .catalog
            .sources
            .range(schema.clone()..)
            .take_while(|(it, _)| it.is_within(&schema));
        let start = name
            .rfind(self.table.last().as_str())
            .filter(|at| *at > 0 && siblings.take(FEW_ROWS).count() < FEW_ROWS);
        Probe::Roles(name[..start.unwrap_or(name.len())].into())
    }

    /// Who owns the containers and of what sort they are; or, for a table that is gone, what is left.
    pub fn further_probes(&self) -> Vec<Probe> {
        let [database, schema] = containers(self.table);
        let mut view = self.evidence.view();
        if self.missing(&mut view).is_some() || self.evidence.is_gone(&self.object()) {
            view.wanted.push(Probe::TablesIn(self.table.schema()));
            return view.wanted;
        }
        let unproved = [&database, &schema]
            .into_iter()
            .filter(|on| self.is_managed() && self.evidence.may_pass_on(USAGE, on) != Some(true));
        let options: Vec<Probe> = unproved.cloned().map(Probe::GrantsOn).collect();
        let kinds = [Probe::Object(database), Probe::Object(schema)];
        // The fix serves every org that lost the proxy, and names only roles that exist.
        let is_unlisted = |org: &Key| !self.evidence.lists(&self.holder(org));
        let others = self.orgs_that(false).iter().any(is_unlisted).then(|| Probe::Roles(String::new()));
        kinds
            .into_iter()
            .filter(|_| self.is_managed() || !self.lost().is_empty())
            .chain(options)
            .chain([Probe::GrantsOn(self.role())])
            .chain(others)
            .chain(view.wanted)
            .collect()
    }

    /// The role through whose hold on the proxy an org reads: its runner, or the engine's, which owns its slice.
    fn holder(&self, org: &Key) -> Ident {
        let holders = self.case.platform.proxy_holders_in(org, self.table).into_iter();
        let mut own = holders.filter(|role| self.source.tenant_column.is_none() || *role == self.runner);
        own.next().unwrap_or_else(|| self.evidence.engine.clone())
    }

    pub fn has_slice(&self) -> bool {
        self.holder(&self.work.org) == self.evidence.engine
    }

    fn membership(&self, org: &Key) -> Grant {
        Grant::membership(&self.proxy, Grantee::Role(self.holder(org)))
    }

    fn is_role_unseen(&self) -> bool {
        self.evidence.is_visible(&self.role()) == Some(false)
    }

    /// A sign that a role that the engine cannot list does exist.
    fn is_role_hidden(&self) -> bool {
        let state = self.case.stored.states.get(&self.role().id());
        let clashed = state.is_some_and(|view| {
            view.verified_at.is_none() && view.attempts.iter().any(|it| it.error.contains("already exists"))
        });
        self.is_role_unseen()
            && !self.evidence.sees_all()
            && (clashed || self.evidence.all_rows().any(|row| row.role() == Some(&self.proxy)))
    }

    fn proxy_has(&self, grant: &Grant) -> Option<bool> {
        // The engine would see a role of its own.
        let is_gone = self.is_role_unseen() && self.is_managed() && !self.is_role_hidden();
        self.evidence.has(&self.proxy, &grant.privilege, &grant.on).or(is_gone.then_some(false))
    }

    fn lost(&self) -> Vec<&Grant> {
        self.grants.iter().filter(|grant| self.proxy_has(grant) == Some(false)).collect()
    }

    fn holds(&self, org: &Key) -> Option<bool> {
        // The engine holds every runner role, and so sees each role that one of them holds.
        self.evidence.has(&self.holder(org), USAGE, &self.role()).or(self.is_role_unseen().then_some(false))
    }

    fn orgs(&self) -> BTreeSet<Key> {
        self.case.platform.orgs_of(&Scope::Source(self.table.clone()))
    }

    fn orgs_that(&self, hold: bool) -> Vec<Key> {
        // Without a listing of the proxy's holders, only the orgs whose own grants were listed can be judged.
        let is_known_of_all = self.is_role_unseen()
            || self.source.tenant_column.is_some()
            || self.evidence.rows(&Probe::GrantsOn(self.role())).is_some()
            || self.evidence.objects_of(&Probe::Roles(String::new())).is_some();
        let mut orgs = if is_known_of_all { self.orgs() } else { self.orgs_in_evidence() };
        orgs.retain(|org| self.holds(org) == Some(hold));
        Vec::from_iter(orgs)
    }

    fn orgs_in_evidence(&self) -> BTreeSet<Key> {
        let (platform, needs) = (self.case.platform, self.case.platform.needs(self.table));
        let listed = self.evidence.answers.keys().filter_map(|probe| match probe {
            Probe::GrantsTo(role) => platform.scope_of_role(role)?.org(),
            _ => None,
        });
        let reads = |org: &&Key| needs.binary_search_by_key(org, |it| &it.org).is_ok();
        listed.chain([&self.work.org]).filter(reads).cloned().collect()
    }

    /// The orgs whose hold on the proxy is in question: the one asked about, or all if the proxy itself was.
    fn lacking(&self) -> Vec<Key> {
        if self.work.role.as_ref() == Some(&self.proxy) {
            return self.orgs_that(false);
        }
        let asked = self.orgs_in_evidence().into_iter().filter(|org| *org == self.work.org);
        asked.filter(|org| self.holds(org) == Some(false)).collect()
    }

    /// What layer 1 consists of, each with whether the engine may pass it on.
    fn rights(&self) -> Vec<(Grant, Option<bool>)> {
        let evidence = self.evidence;
        let privileges = self.grants.iter().filter(|_| self.is_managed());
        let mut rights: Vec<_> = privileges
            .map(|grant| (grant.clone(), evidence.may_pass_on(&grant.privilege, &grant.on)))
            .collect();
        let may_create = self.is_role_unseen() && self.is_managed() && !self.is_role_hidden();
        let on_role = if may_create {
            evidence.engine_may("CREATE ROLE")
        } else {
            evidence.may_pass_on(USAGE, &self.role())
        };
        rights.push((self.membership(&self.work.org), on_role));
        rights
    }

    fn missing_rights(&self) -> Vec<Grant> {
        self.rights().into_iter().filter(|(_, may)| *may == Some(false)).map(|(grant, _)| grant).collect()
    }

    fn record(&self, id: &str) -> Option<&Record> {
        self.case.stored.ledgers.values().find_map(|ledger| ledger.get(id))
    }

    /// When a read or a run last showed this grant in place.
    fn last_seen(&self, grant: &Grant) -> Option<Timestamp> {
        let (stored, id, needs) = (&self.case.stored, grant.id(), self.case.platform.needs(self.table));
        let needing =
            needs.iter().filter(|need| grant.role().is_none_or(|_| *grant == self.membership(&need.org)));
        let proofs = needing.filter_map(|need| stored.run_facts.successes.get(need)?.values().max()).copied();
        let read = stored.states.get(&id).and_then(|view| view.verified_at);
        self.record(&id)?.sync.placed_at().max(read).max(proofs.max())
    }

    fn created(&self, what: &Securable) -> Option<Timestamp> {
        self.evidence.object_of(what)?.created_on
    }

    /// When the role was created, if someone else did that after one of `lost` was last seen.
    fn recreated(&self, lost: &[Grant]) -> Option<Timestamp> {
        let created = self.created(&self.role())?;
        let is_ours = self.record(&self.role().id()).is_some_and(|record| {
            record.owner.id().and_then(created_on) == Some(created) && record.owner.audit().is_none()
        });
        // The two times come from two clocks, so the inventory must have known another role, and bounds the time by ours.
        let listing = self.case.stored.roles.get(&Query::role(&self.proxy))?;
        let is_known = matches!(&listing.answer, Answer::Object(known) if known.created_on == created);
        let latest = if is_known { listing.replaced_at?.min(created) } else { created };
        let is_newer = lost.iter().filter_map(|grant| self.last_seen(grant)).any(|seen| seen < latest);
        (is_newer && !is_ours).then_some(created)
    }

    /// Why filling the role or handing it out could spread a leak.
    fn objection(&self, is_recreated: bool) -> Option<String> {
        let id = self.role().id();
        let mut findings =
            self.case.stored.findings.iter().filter(|finding| finding.resource.as_deref() == Some(&*id));
        if let Some(finding) = findings.clone().find(|finding| finding.blocks_repair) {
            return Some(format!("Repair waits for finding {}: {}", finding.id, finding.detail));
        }
        if !is_recreated || findings.any(|finding| finding.accepted.is_some()) {
            return None;
        }
        let holders = proxy_holders(self.case.platform, &self.evidence.engine, self.table).into_iter();
        let runners: Vec<Grant> =
            holders.map(|role| Grant::membership(&self.proxy, Grantee::Role(role))).collect();
        let is_stray = |grant: &&Grant| match grant.role() {
            _ if grant.to == Grantee::Role(self.proxy.clone()) => !self.grants.contains(grant),
            Some(role) if *role == self.proxy && self.is_managed() => {
                !runners.contains(grant)
                    && !grant.to.name().is_system_role()
                    && *grant.to.name() != self.evidence.engine
            }
            _ => false,
        };
        let strays = distinct(self.evidence.all_rows().map(|row| &row.grant).filter(is_stray));
        (!strays.is_empty()).then(|| {
            format!(
                "Refilling or handing it out could spread a leak, since the catalog does not declare: {}.",
                comma_list(strays)
            )
        })
    }

    fn is_bypassed(&self, grant: &Grant) -> bool {
        !self.evidence.routes(&self.reach, &grant.privilege, &grant.on).is_empty()
    }

    pub fn fix(&self) -> Vec<FixStatement> {
        let state = match self.is_role_unseen() {
            false => ProxyRole::Seen,
            true if self.is_role_hidden() => ProxyRole::Hidden,
            true => ProxyRole::Unseen,
        };
        let mut fix = fix::source_access(&mut self.evidence.view(), self.case.platform, self.table, state);
        // The org's own fix makes a runner role that is gone, and this one follows it.
        let is_gone = self.evidence.is_visible(&Securable::Role(self.holder(&self.work.org))) == Some(false);
        fix.extend(
            (is_gone && !self.has_slice()).then(|| {
                FixStatement::grant(&mut self.evidence.view(), self.membership(&self.work.org), false)
            }),
        );
        fix
    }

    /// The gaps in the access to it.
    pub fn gaps(&self) -> Vec<Gap> {
        let (evidence, table, proxy) = (self.evidence, self.table, &self.proxy);
        let others =
            |orgs: Vec<Key>| orgs.into_iter().filter(|org| *org != self.work.org).collect::<Vec<_>>();
        let (lost, lacking) = (self.lost(), self.lacking());
        let memberships = lacking.iter().map(|org| self.membership(org));
        let broken: Vec<Grant> = lost.iter().copied().cloned().chain(memberships).collect();
        let mut resources: Vec<_> = broken.iter().map(Grant::id).collect();
        let symptom = Symptom::Source(table.clone());
        if let Some(missing) = self.missing(&mut evidence.view()) {
            resources.push(self.object().id());
            return vec![Gap {
                resources,
                symptom,
                other_orgs: others(self.orgs().into_iter().collect()),
                ..missing_table(evidence, table, &missing)
            }];
        }
        if broken.is_empty() {
            return Vec::new();
        }

        let (recreated, unseen) = (self.recreated(&broken), self.is_role_unseen());
        let missing_rights = self.missing_rights();
        let blocked: Vec<&Grant> = missing_rights
            .iter()
            .filter(|right| {
                broken.iter().any(|grant| (&grant.privilege, &grant.on) == (&right.privilege, &right.on))
            })
            .collect();
        let objection = self.objection(recreated.is_some());
        let needs_proxy_owner = !self.is_managed() && (unseen || !lost.is_empty());
        let (entry, on_table): (Vec<&Grant>, Vec<&Grant>) =
            lost.iter().partition(|grant| grant.on != self.object());

        let mut found = Vec::new();
        if !blocked.is_empty() {
            let text = format!(
                "Access to {table} is broken, and the engine cannot mend it: role {} may not grant {}.{}",
                evidence.engine,
                describe(&blocked),
                fix::managed_access_note(&mut evidence.view(), table)
            );
            found.push((Cause::RegrantRightMissing, text));
        }
        if unseen {
            let how = match (evidence.sees_all(), self.is_role_hidden()) {
                (true, _) => "does not exist",
                (_, true) => "exists, but the engine may not see it",
                _ => "does not exist, or was recreated by a role that hides it from the engine",
            };
            found.push((Cause::ProxyRoleMissing, format!("The proxy role {proxy} {how}.")));
        } else if let Some(at) = recreated {
            let text = format!(
                "The proxy role {proxy} was recreated at {}, which destroyed every grant to it and of it.",
                plain_time(at)
            );
            found.push((Cause::ProxyRoleRecreated, text));
        }
        if !unseen && !entry.is_empty() {
            found.push((
                Cause::ContainerUsageMissing,
                format!("The proxy role {proxy} lacks {}.", describe(&entry)),
            ));
        }
        if !unseen && let Some(first) = on_table.first() {
            let rebuilt = self
                .created(&self.object())
                .filter(|created| self.last_seen(first).is_some_and(|seen| seen < *created));
            let rebuilt = rebuilt
                .map(|at| format!(" The table was rebuilt at {}, which dropped its grants.", plain_time(at)));
            found.push((
                Cause::ProxySelectMissing,
                format!(
                    "The proxy role {proxy} lacks {}.{}",
                    describe(&on_table),
                    rebuilt.unwrap_or_default()
                ),
            ));
        }
        if !unseen && !lacking.is_empty() {
            let runners = comma_list(distinct(lacking.iter().map(|org| self.holder(org))));
            found.push((
                Cause::RunnerGrantMissing,
                format!("{runners} does not hold the proxy role {proxy}."),
            ));
        }

        let template = Gap {
            resources,
            symptom,
            next_step: objection.as_ref().map(|_| {
                "Read the role's finding in `evergrant findings`, and end its cause or accept it.".into()
            }),
            fix: if objection.is_some() { Vec::new() } else { self.fix() },
            fixed_by: if needs_proxy_owner || objection.is_some() || !blocked.is_empty() {
                FixedBy::Person
            } else {
                FixedBy::Engine
            },
            bypassed: !self.has_slice() && self.grants.iter().all(|grant| self.is_bypassed(grant)),
            other_orgs: others(if lost.is_empty() {
                self.orgs_that(false)
            } else {
                self.orgs().into_iter().collect()
            }),
            ..Gap::on_table(Cause::Unknown, table, String::new())
        };
        let doubt = (evidence.is_visible(&self.object()) == Some(false) && !unseen).then(|| {
            format!("Without MANAGE GRANTS, the engine cannot tell whether {table} is missing or only forbidden to it. If it was dropped, the fix will fail, and its owner may be able to UNDROP it.")
        });
        if let Some((_, text)) = found.first_mut() {
            text.extend(objection.into_iter().chain(doubt).map(|sentence| format!(" {sentence}")));
        }
        found.into_iter().map(|(cause, text)| Gap { cause, text, ..template.clone() }).collect()
    }

    /// The grants that are seen to be in place.
    pub fn in_place(&self) -> Vec<Grant> {
        let own = (self.holds(&self.work.org) == Some(true)).then(|| self.membership(&self.work.org));
        self.grants.iter().filter(|grant| self.proxy_has(grant) == Some(true)).cloned().chain(own).collect()
    }

    /// Layer 1 as a resource, if it is broken.
    pub fn lost_right(&self) -> Option<ResourceId> {
        let is_tracked = |grant: &Grant| {
            grant.role().is_some() != self.is_managed() && self.evidence.reserved_for(&grant.on).is_none()
        };
        self.missing_rights()
            .iter()
            .any(is_tracked)
            .then(|| Spec::Right(RightSpec { source: self.table.clone(), grants: Vec::new() }).id())
    }
}
