//! What a run and a dashboard need in the org itself: its roles, procedure, warehouse and outputs.

use evergrant_api::{Cause, RunnerCheck};
use evergrant_catalog::{Platform, RunnerNames, is_among_slices};
use evergrant_core::{Ident, Impact, Name, ResourceId, Scope, comma_list};
use evergrant_reconcile::{Provider, Records, Runs};
use evergrant_snowflake::{
    Grant, Grantee, OWNERSHIP, OutputFacts, OutputGrantSpec, ProbedObject, SchemaSpec, ScratchSchemaSpec,
    Securable, Spec, TableKind, Traits, WarehouseSpec, created_on, declared_grants,
    fix::{self, FixStatement, Missing},
    sql,
};

use super::{
    Case, Evidence, Probe, Work,
    clue::Complaint,
    gap::{FixedBy, Gap, Symptom},
    login::unlock_step,
    slice,
    view::View,
};

type Resource = evergrant_reconcile::Resource<Spec>;

pub(super) struct OrgAccess<'a> {
    work: &'a Work,
    evidence: &'a Evidence,
    platform: &'a Platform,
    runs: &'a Runs,
    ledger: Option<&'a Records>,
    resources: Vec<Resource>,
}

fn mendable(text: String, fix: Vec<FixStatement>) -> Gap {
    Gap { fix, fixed_by: FixedBy::Engine, ..Gap::new(Cause::Unknown, "", text) }
}

impl<'a> OrgAccess<'a> {
    pub fn new(case: &'a Case<'a>, work: &'a Work, evidence: &'a Evidence) -> OrgAccess<'a> {
        let platform = case.platform;
        let is_needed = |resource: &Resource| {
            let variant = resource.needed_by.iter().find_map(|need| work.apps.get(&need.app));
            let fits = variant.is_some_and(|variant| {
                variant.is_none() || resource.variant.is_none() || *variant == resource.variant
            });
            let proxy =
                resource.spec.grant().and_then(Grant::role).and_then(|role| platform.scope_of_role(role));
            fits && !matches!(proxy, Some(Scope::Source(_))) && work.role.is_none()
        };
        let resources =
            case.snowflake.resources(&Scope::Org(work.org.clone())).into_iter().filter(is_needed).collect();
        let ledger = case.stored.ledgers.get(&Scope::Org(work.org.clone()));
        OrgAccess { work, platform, runs: &case.stored.run_facts, ledger, evidence, resources }
    }

    fn objects(&self, impact: Impact) -> impl Iterator<Item = Securable> {
        self.resources
            .iter()
            .filter(move |resource| resource.impact == impact)
            .filter_map(|resource| resource.spec.object())
    }

    fn dashboard_roles(&self) -> Vec<Ident> {
        let role = |what| if let Securable::Role(role) = what { Some(role) } else { None };
        self.objects(Impact::Dashboard).filter_map(role).collect()
    }

    /// Lists the org's roles and no other org's. With the usual names, that is one statement.
    pub fn role_probes(&self) -> Vec<Probe> {
        let (names, key) = (self.platform.names(&self.work.org), self.work.org.as_str().to_uppercase());
        let usual = [names.runner_role(), names.viewer_role(), self.work.runner(self.platform).role];
        let probe = |role: Ident| {
            let name = role.as_str();
            let end = name.find(&format!("{key}_")).map_or(name.len(), |at| at + key.len() + 1);
            Probe::Roles(name[..end].into())
        };
        usual
            .into_iter()
            .chain(self.resources.iter().filter_map(|it| it.spec.role().cloned()))
            .map(probe)
            .collect()
    }

    pub fn first_probes(&self) -> Vec<Probe> {
        let probe = |resource: &Resource| match &resource.spec {
            Spec::Warehouse(WarehouseSpec { name, .. }) => {
                Some(Probe::Object(Securable::Warehouse(name.clone())))
            }
            Spec::Schema(SchemaSpec { name, holds_output: true })
            | Spec::ScratchSchema(ScratchSchemaSpec(name)) => Some(Probe::TablesIn(name.clone())),
            _ => None,
        };
        let slices = self
            .resources
            .iter()
            .filter_map(|it| if let Spec::Slice(spec) = &it.spec { Some(spec) } else { None });
        slices.flat_map(slice::probes).chain(self.resources.iter().filter_map(probe)).collect()
    }

    /// The objects that no grant has shown to exist, and what the error casts doubt on.
    pub fn run_probes(&self) -> Vec<Probe> {
        let evidence = self.evidence;
        let mut probes = Vec::new();
        for what in self.objects(Impact::Run) {
            match (&what, evidence.is_visible(&what), evidence.traits(&what)) {
                (Securable::Procedure(..), None, _) => probes.push(Probe::Object(what)),
                (Securable::Procedure(name, _), Some(false), _)
                    if evidence.is_visible(&Securable::Schema(name.schema())).is_none() =>
                {
                    probes.push(Probe::Object(Securable::Schema(name.schema())))
                }
                (Securable::User(_), ..) if self.work.complaint() == Some(&Complaint::Login) => {
                    probes.push(Probe::Object(what))
                }
                (Securable::Database(_), None, _) => probes.push(Probe::Object(what)),
                (Securable::Database(_) | Securable::Schema(_), Some(false), _)
                    if self.outer_loss(&what).is_none() =>
                {
                    let mut view = evidence.view();
                    self.fate(&mut view, &what);
                    probes.extend(view.wanted)
                }
                (.., Some(Traits::Warehouse { monitor: Some(monitor), .. })) => {
                    probes.push(Probe::Monitor(monitor.clone()))
                }
                _ => {}
            }
        }
        probes
    }

    pub fn dashboard_probes(&self) -> Vec<Probe> {
        let roles = self.dashboard_roles();
        let users = [Impact::Run, Impact::Dashboard]
            .into_iter()
            .flat_map(|impact| self.objects(impact))
            .filter(|what| matches!(what, Securable::User(_)));
        let grants = roles.iter().rev().cloned().map(Probe::GrantsTo);
        grants.chain(users.map(Probe::Object)).collect()
    }

    /// The engine owns all of these, so one that it cannot see is gone or no longer its own.
    fn is_missing(&self, what: &Securable) -> bool {
        let in_missing_schema = || matches!(what, Securable::Procedure(name, _) if self.is_missing(&Securable::Schema(name.schema())));
        self.evidence.is_visible(what) == Some(false) && self.evidence.object_of(what).is_none()
            || in_missing_schema()
    }

    /// What has become of the org's database or schema, if SQL can bring it back.
    fn fate(&self, view: &mut View, what: &Securable) -> Option<Missing> {
        let record = |it: &Securable| self.ledger?.get(&it.id());
        let runners =
            [self.platform.names(&self.work.org).runner_role(), self.work.runner(self.platform).role];
        record(what)
            .and_then(|it| created_on(it.owner.id()?))
            .and_then(|at| Missing::renamed_container(view, what, at, &runners, |it| record(it).is_some()))
            .or_else(|| Missing::dropped(view, what, None))
    }

    /// The org's database or output schema whose loss has taken `what` along.
    fn outer_loss(&self, what: &Securable) -> Option<Securable> {
        let holds_data = |it: &&Resource| {
            matches!(it.spec, Spec::Database(_) | Spec::Schema(SchemaSpec { holds_output: true, .. }))
        };
        let mut containers = self.resources.iter().filter(holds_data).filter_map(|it| it.spec.object());
        containers.find(|it| {
            it != what
                && what.path().zip(it.path()).is_some_and(|(inner, outer)| inner.is_within(outer))
                && self.is_missing(it)
        })
    }

    fn has(&self, grant: &Grant) -> Option<bool> {
        let evidence = self.evidence;
        match (&grant.to, evidence.traits(&grant.on)) {
            (to, _) if self.is_missing(&to.securable()) || self.is_missing(&grant.on) => Some(false),
            (Grantee::User(_), Some(Traits::Role { users, .. })) => Some(*users > 0),
            (Grantee::Role(role), Some(Traits::Role { inherited, .. })) if *role == evidence.engine => {
                Some(*inherited)
            }
            (Grantee::Role(role), _) => evidence.has(role, &grant.privilege, &grant.on),
            _ => None,
        }
    }

    /// The output tables that lack a grant which is due on all of them.
    fn outputs_lacking(&self, resource: &Resource, grant: &Grant, schema: &Name) -> Vec<Securable> {
        let tables = self.evidence.objects_of(&Probe::TablesIn(schema.clone())).into_iter().flatten();
        let Some(install) = resource.needed_by.first() else { return Vec::new() };
        let (spec, engine) = (OutputGrantSpec(grant.clone()), &self.evidence.engine);
        let facts =
            OutputFacts { platform: self.platform, runs: self.runs, engine, install, is_adopted: false };
        let outputs = tables.filter(|(name, object)| {
            object.traits == Traits::Table(TableKind::Table)
                && spec.is_due_on(name, object.owner.as_ref(), &facts)
        });
        let lacks = |(name, object): (&Ident, &ProbedObject)| {
            let on = Securable::Table(schema.child(name.clone()));
            let has = match grant.privilege.as_str() {
                OWNERSHIP => object.owner.as_ref() == Some(grant.to.name()),
                _ => self.has(&Grant { on: on.clone(), ..grant.clone() }) != Some(false),
            };
            (!has).then_some(on)
        };
        outputs.filter_map(lacks).collect()
    }

    fn warehouse_trouble(&self, name: &Ident) -> Option<Gap> {
        let Traits::Warehouse { suspended, auto_resume, monitor } =
            self.evidence.traits(&Securable::Warehouse(name.clone()))?
        else {
            return None;
        };
        let is_spent = |monitor: &&Ident| match self
            .evidence
            .objects_of(&Probe::Monitor((*monitor).clone()))
            .and_then(|all| all.get(monitor))
        {
            Some(found) => found.traits == Traits::Monitor { exhausted: true },
            None => *suspended && self.work.complaint() == Some(&Complaint::Warehouse { over_quota: true }),
        };
        if let Some(monitor) = monitor.as_ref().filter(is_spent) {
            let text = format!("The warehouse {name} is over the quota of resource monitor {monitor}.");
            let step = format!(
                "Have an account admin raise the quota with ALTER RESOURCE MONITOR {} SET CREDIT_QUOTA, or wait for its next interval.",
                sql::ident(monitor)
            );
            return Some(Gap::new(Cause::WarehouseUnavailable, name, text).then(step));
        }
        let text = format!("The warehouse {name} is suspended, and does not resume by itself.");
        let owner = self.evidence.owner(&Securable::Warehouse(name.clone())).cloned();
        (*suspended && !auto_resume).then(|| mendable(text, vec![fix::auto_resume(name, owner)]))
    }

    /// `gaps` gives it its cause and its object.
    fn trouble(&self, resource: &Resource) -> Option<Gap> {
        let (evidence, spec) = (self.evidence, &resource.spec);
        let Some(what) = spec.object() else {
            let grant = spec.grant()?;
            let role = grant.to.securable();
            if let Securable::AllTables(schema) = &grant.on {
                let tables = self.outputs_lacking(resource, grant, schema);
                let text = format!(
                    "The {role} lacks {} on {}.",
                    grant.privilege,
                    comma_list(tables.iter().map(Securable::name))
                );
                let mend = |on: Securable| match grant.privilege.as_str() {
                    OWNERSHIP => FixStatement::Transfer(on, grant.to.name().clone()),
                    _ => FixStatement::grant(&mut evidence.view(), Grant { on, ..grant.clone() }, false),
                };
                // Tables go to whoever drops their owner, where the engine may not see them.
                let hidden = (!evidence.sees_all() && grant.privilege == OWNERSHIP && self.is_missing(&role))
                    .then(|| grant.on.clone());
                let fix: Vec<FixStatement> = tables.into_iter().chain(hidden).map(mend).collect();
                return (!fix.is_empty()).then(|| mendable(text, fix));
            }
            let text = format!("The {role} lacks {} on {}.", grant.privilege, grant.on);
            return (self.has(grant) == Some(false)).then(|| {
                mendable(text, vec![FixStatement::grant(&mut evidence.view(), grant.clone(), false)])
            });
        };
        if !self.is_missing(&what) {
            return match (spec, evidence.traits(&what)) {
                (Spec::Warehouse(WarehouseSpec { name, .. }), _) => self.warehouse_trouble(name),
                (_, Some(Traits::User { disabled: true })) => Some(
                    Gap::new(Cause::LoginRefused, "", format!("The {spec} is disabled."))
                        .then(unlock_step(&what.name())),
                ),
                _ => None,
            };
        }
        let text = format!(
            "The {spec} does not exist{}.",
            if evidence.sees_all() { "" } else { ", or is hidden from the engine" }
        );
        let create = match (spec.role(), spec.create_sql(self.platform, &resource.needed_by)) {
            (Some(role), _) => FixStatement::CreateRole(role.clone()),
            (None, Some(statement)) => FixStatement::Create(what.clone(), statement),
            (None, None) if matches!(what, Securable::Database(_) | Securable::Schema(_)) => {
                let gap = |text| Gap::new(Cause::DatabaseMissing, "", text);
                return Some(match self.fate(&mut evidence.view(), &what) {
                    Some(missing) => Gap {
                        fix: missing.fix.clone(),
                        ..gap(missing.describe()).then(missing.next_step_in_org())
                    },
                    None => gap(text).then(unlock_step(&what.name())),
                });
            }
            (None, None) => return Some(mendable(text, Vec::new())),
        };
        Some(mendable(text, vec![create, FixStatement::Transfer(what, evidence.engine.clone())]))
    }

    /// In the order in which they can be repaired. `Cause::None` marks what stops nothing by itself.
    pub fn gaps(&self) -> Vec<Gap> {
        let procedure = self.objects(Impact::Run).find(|what| matches!(what, Securable::Procedure(..)));
        let declared = declared_grants(self.platform, &self.work.org);
        let is_declared = |it: &Resource| declared.iter().any(|(grant, _)| it.spec.grant() == Some(grant));
        let login = self.login_ids();
        let gap = |resource: &Resource| {
            let on = resource.spec.object().or_else(|| Some(resource.spec.grant()?.on.clone()))?;
            let is_on_lost_data = resource.spec.grant().is_some()
                && matches!(on, Securable::Database(_) | Securable::Schema(_))
                && on
                    .path()
                    .is_some_and(|path| self.outer_loss(&Securable::AllTables(path.clone())).is_some());
            if is_on_lost_data || self.outer_loss(&on).is_some() {
                return None;
            }
            if let Spec::Slice(spec) = &resource.spec {
                return slice::gap(spec, self.evidence);
            }
            let found = self.trouble(resource)?;
            let name = |what: &Securable| what.path().map_or_else(|| what.name(), Name::to_string);
            let (cause, object) = match (resource.impact, &on) {
                (Impact::None, _) => (Cause::None, &on),
                (Impact::Dashboard, _) => (Cause::ReaderAccessMissing, &on),
                _ if found.cause != Cause::Unknown => (found.cause, &on),
                _ if login.contains(&resource.id) => (Cause::LoginRefused, &on),
                _ if on.path().is_some_and(is_among_slices) => (Cause::SliceBroken, &on),
                (_, Securable::Warehouse(_)) => (Cause::WarehouseUnavailable, &on),
                _ if is_declared(resource) => (Cause::DeclaredGrantMissing, &on),
                (_, Securable::Procedure(..)) => (Cause::ProcedureMissing, &on),
                (_, Securable::Schema(_)) if resource.variant.is_none() => {
                    (Cause::ProcedureMissing, procedure.as_ref().unwrap_or(&on))
                }
                _ => (Cause::RunnerPrivilegeMissing, &on),
            };
            let symptom = match (cause, &on) {
                (Cause::LoginRefused, _) => Symptom::Login,
                (_, Securable::Warehouse(_)) => Symptom::Warehouse,
                _ => Symptom::Org(on.clone()),
            };
            // No resource stands for a quota.
            let is_quota = cause == Cause::WarehouseUnavailable && found.fixed_by == FixedBy::Person;
            let resources = Vec::from_iter((!is_quota).then(|| resource.id.clone()));
            Some(Gap { cause, symptom, resources, object: name(object), ..found })
        };
        self.resources.iter().filter_map(gap).collect()
    }

    /// The runner's user, its role, and the grant between them.
    fn login_ids(&self) -> [ResourceId; 3] {
        let RunnerNames { user, role } = self.work.runner(self.platform);
        [
            Grant::membership(&role, Grantee::User(user.clone())).id(),
            Securable::User(user).id(),
            Securable::Role(role).id(),
        ]
    }

    /// Whether the catalog gives the org's roles this privilege on anything.
    pub fn gives(&self, privilege: &str) -> bool {
        self.resources.iter().filter_map(|it| it.spec.grant()).any(|grant| grant.privilege == privilege)
    }

    /// The first link of every path to a table.
    pub fn runner(&self) -> Option<RunnerCheck> {
        let RunnerNames { user, role } = self.work.runner(self.platform);
        let membership = Grant::membership(&role, Grantee::User(user.clone()));
        let link = self.login_ids();
        let mut resources = self.resources.iter().filter(|resource| link.contains(&resource.id));
        let held =
            if resources.any(|it| self.trouble(it).is_some()) { Some(false) } else { self.has(&membership) };
        self.work.role.is_none().then(|| RunnerCheck { user: user.to_string(), role: role.to_string(), held })
    }

    pub fn ids(&self) -> impl Iterator<Item = &ResourceId> {
        self.resources.iter().map(|resource| &resource.id)
    }

    /// The names whose rows belong in the evidence.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.resources.iter().filter_map(|resource| resource.spec.object()).map(|what| what.name())
    }
}
