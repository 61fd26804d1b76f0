//! A catalog with the indexes that let one scope be worked on without a walk over all of them.

mod excerpt;
mod index;
#[cfg(test)]
mod tests;
mod touched;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use evergrant_core::{AccountKey, Ident, Key, Mode, Name, Need, Scope, WritePolicy};

use self::index::{Index, Term};
use crate::{
    AccountName, Alias, Catalog, Install, NameKind, OrgNames, Program, ProxyMode, RunnerNames, RunsAs,
    SupportGrant, Version, is_all_rows_work,
};

#[derive(Clone, Debug)]
pub struct Platform {
    pub catalog: Catalog,
    /// That of an org that names none.
    mode: Mode,
    /// Every org is observed only, whatever its own mode.
    pub is_frozen: bool,
    /// The same holds for the orgs of these accounts.
    frozen_accounts: BTreeSet<AccountKey>,
    index: Index,
    private_sources: Arc<BTreeMap<Name, BTreeSet<Key>>>,
    sliced_sources: Arc<BTreeSet<Name>>,
    shared_sources: Arc<BTreeSet<Name>>,
    identities: Arc<Identities>,
    /// Those of `identities` that the catalog alone would not give.
    kept_identities: Arc<Identities>,
    support: Vec<SupportGrant>,
    support_roles: BTreeMap<Ident, Scope>,
}

/// The address under which Sigma knows each member, by org and by the address in the catalog.
pub type Identities = BTreeMap<Key, BTreeMap<String, String>>;

/// Data that not every org may read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Private {
    pub name: Name,
    pub readers: BTreeSet<Key>,
}

impl Platform {
    pub fn new(catalog: Catalog, mode: Mode, is_frozen: bool) -> Platform {
        let mut index = Index::default();
        index.replace(&Catalog::default(), &catalog);
        let sliced_sources =
            catalog.sources.keys().filter(|table| catalog.is_sliced(table)).cloned().collect();
        Platform {
            mode,
            is_frozen,
            frozen_accounts: BTreeSet::new(),
            index,
            private_sources: catalog.private_sources().into(),
            sliced_sources: Arc::new(sliced_sources),
            shared_sources: catalog.shared_sources().into(),
            identities: catalog.identities().into(),
            kept_identities: Arc::default(),
            support: Vec::new(),
            support_roles: BTreeMap::new(),
            catalog,
        }
    }

    /// Another catalog under the same mode and freeze. An edit of a few orgs updates only their part of the indexes.
    pub fn with_catalog(&self, catalog: Catalog) -> Platform {
        let Some([old, new]) = self.excerpts(&catalog) else {
            return Platform::new(catalog, self.mode, self.is_frozen)
                .with_freeze(self.is_frozen, self.frozen_accounts.clone())
                .with_support(self.support.clone())
                .keeping(&self.identities);
        };
        let mut next = Platform { catalog, ..self.clone() }.with_support(self.support.clone());
        next.index.replace(&old, &new);
        if old.identities() == new.identities() { next } else { next.keeping(&self.identities) }
    }

    /// With the support grants that have not ended.
    pub fn with_support(self, support: Vec<SupportGrant>) -> Platform {
        let known = support.iter().filter(|it| self.catalog.orgs.contains_key(&it.org));
        let support_roles = known.map(|it| (it.role.clone(), Scope::Org(it.org.clone()))).collect();
        Platform { support, support_roles, ..self }
    }

    /// Under a freeze of all accounts, of some, or of none.
    pub fn with_freeze(self, is_frozen: bool, frozen_accounts: BTreeSet<AccountKey>) -> Platform {
        Platform { is_frozen, frozen_accounts, ..self }
    }

    /// One account's part. Nothing is planned for an account, or sent to it, from any other platform.
    pub fn in_account(self: &Arc<Self>, account: &AccountKey) -> Arc<Platform> {
        let is_whole = self.frozen_accounts.is_empty()
            && self.catalog.orgs.values().all(|org| org.account == *account)
            && self.catalog.sources.values().all(|source| source.is_in(account));
        if is_whole && account.is_default() {
            return self.clone();
        }
        let is_frozen = self.is_frozen || self.frozen_accounts.contains(account);
        let part = Platform::new(self.catalog.in_account(account), self.mode, is_frozen);
        // An org that has gone may still have a grant to end, and that is done in the org's own job.
        let is_own =
            |it: &&SupportGrant| self.catalog.orgs.get(&it.org).is_none_or(|org| org.account == *account);
        let mut identities = Identities::clone(&self.identities);
        identities.retain(|org, _| part.catalog.orgs.contains_key(org));
        Arc::new(Platform {
            identities: identities.into(),
            ..part.with_support(self.support.iter().filter(is_own).cloned().collect())
        })
    }

    /// By a freeze of all accounts, or of the org's own.
    pub fn is_frozen_for(&self, org: Option<&Key>) -> bool {
        let account = org.and_then(|org| self.catalog.orgs.get(org)).map(|org| &org.account);
        self.is_frozen || account.is_some_and(|it| self.frozen_accounts.contains(it))
    }

    pub fn support(&self) -> &[SupportGrant] {
        &self.support
    }

    /// An org's support grants that give access, unless they have expired. A suspended org has none.
    pub fn support_of<'a>(&'a self, org: &'a Key) -> impl Iterator<Item = &'a SupportGrant> {
        let is_open = self.catalog.orgs.get(org).is_some_and(|org| !org.suspended);
        self.support.iter().filter(move |it| is_open && it.org == *org)
    }

    /// An org's shares, unless it is suspended.
    pub fn shares_of(&self, org: &Key) -> Vec<(Ident, AccountName)> {
        let accounts =
            self.catalog.orgs.get(org).filter(|it| !it.suspended).into_iter().flat_map(|it| &it.share_with);
        accounts.map(|account| (self.names(org).share(account), account.clone())).collect()
    }

    fn org_with(&self, term: Term) -> Option<&Key> {
        self.index.terms.get(&term).last()?.org()
    }

    pub fn org_of_share(&self, share: &Ident) -> Option<&Key> {
        self.org_with(Term::Share(share.clone()))
    }

    /// The org whose database this is, or is in.
    pub fn org_of_path(&self, path: &Name) -> Option<&Key> {
        self.org_with(Term::Database(path.first().clone()))
    }

    pub fn orgs_on_warehouse(&self, warehouse: &Ident) -> usize {
        self.index.terms.get(&Term::Warehouse(warehouse.clone())).len()
    }

    /// An org's service users, each with its role.
    pub fn service_users(&self, org: &Key) -> Vec<(Ident, Ident)> {
        let (names, own) = (self.names(org), self.install_runners(org).into_iter());
        let usual = [(names.viewer_user(), names.viewer_role()), (names.runner_user(), names.runner_role())];
        usual.into_iter().chain(own.map(|(it, _)| (it.user, it.role))).collect()
    }

    /// The roles of the orgs and the sources.
    pub fn roles(&self) -> impl Iterator<Item = &Ident> {
        let named = self
            .index
            .terms
            .keys()
            .filter_map(|it| if let Term::Role(role) = it { Some(role) } else { None });
        named.filter(|role| self.scope_of_role(role).is_some()).chain(self.support_roles.keys())
    }

    pub fn users(&self) -> impl Iterator<Item = &Ident> {
        self.index.terms.keys().filter_map(|it| if let Term::User(user) = it { Some(user) } else { None })
    }

    /// The sources that hold an org's own data: those that it has a slice of, or that only it may read.
    pub fn sources_with_rows_of<'a>(&'a self, org: &'a Key) -> impl Iterator<Item = &'a Name> {
        let is_read = move |table: &&Name| self.needs(table).binary_search_by_key(&org, |it| &it.org).is_ok();
        let own = self.private_sources.iter().filter(|(_, orgs)| orgs.len() == 1 && orgs.contains(org));
        let own = own.map(|(table, _)| table).filter(|table| !self.sliced_sources.contains(table));
        self.sliced_sources.iter().chain(own).filter(is_read)
    }

    /// The scopes that a run relies on: its sources, then the org itself.
    pub fn scopes_of_runs(&self, org: &Key, app: Option<&Key>) -> BTreeSet<Scope> {
        let installs = self.catalog.orgs.get(org).into_iter().flat_map(|org| &org.installs);
        let chosen = installs.filter(|(key, _)| app.is_none_or(|app| app == *key));
        let tables =
            chosen.filter_map(|(key, install)| Some(install.tables(self.catalog.version_of(key, install)?)));
        let reads = self
            .catalog
            .orgs
            .get(org)
            .filter(|_| app.is_none())
            .into_iter()
            .flat_map(|org| org.reads.clone());
        tables
            .flat_map(BTreeMap::into_values)
            .chain(reads)
            .map(Scope::Source)
            .chain([Scope::Org(org.clone())])
            .collect()
    }

    pub fn names<'a>(&'a self, org: &'a Key) -> OrgNames<'a> {
        self.catalog.names_of(org)
    }

    /// The org whose runner has this name, which may be one that the catalog has dropped.
    pub fn org_of_runner(&self, role: &Ident) -> Option<Key> {
        match self.scope_of_role(role) {
            Some(Scope::Org(org)) if self.names(org).runner_role() == *role => Some(org.clone()),
            _ => self.catalog.names.parse(NameKind::RunnerRole, role, &[])?.get("org")?.parse().ok(),
        }
    }

    /// The same, for the role of an install that runs as its own user.
    pub fn org_of_install_runner(&self, role: &Ident) -> Option<Key> {
        self.org_of_runner(&Ident::exact(role.as_str().rsplit_once("__")?.0))
    }

    /// The org's own runner, for what is not an install in the catalog.
    pub fn runner(&self, need: &Need) -> RunnerNames {
        self.names(&need.org).runner(&need.app, self.version(need).map_or(RunsAs::Org, Version::runs_as))
    }

    /// The org's installs that run as their own users, each with the tables that it reads whole.
    pub fn install_runners(&self, org: &Key) -> Vec<(RunnerNames, BTreeSet<Name>)> {
        let installs = self.catalog.orgs.get(org).into_iter().flat_map(|org| &org.installs);
        let own = |(app, install): (&Key, &Install)| {
            let version =
                self.catalog.version_of(app, install).filter(|it| it.runs_as() == RunsAs::Install)?;
            Some((self.names(org).runner(app, RunsAs::Install), install.all_rows_tables(version)))
        };
        installs.filter_map(own).collect()
    }

    /// The roles of an org that hold the proxy role of a source that it reads.
    pub fn proxy_holders_in(&self, org: &Key, table: &Name) -> Vec<Ident> {
        if !self.catalog.is_sliced(table) {
            return vec![self.names(org).runner_role()];
        }
        self.install_runners(org)
            .into_iter()
            .filter(|(_, tables)| tables.contains(table))
            .map(|(it, _)| it.role)
            .collect()
    }

    /// The models of a stored version that readers do not get, because `validate` would refuse them today.
    pub fn withheld(&self, need: &Need) -> BTreeSet<Ident> {
        let install = self.catalog.orgs.get(&need.org).and_then(|org| org.installs.get(&need.app));
        let Some((install, version)) = install.zip(self.version(need)) else { return BTreeSet::new() };
        let table = |alias: &Alias| install.sources.get(alias).or(version.sources.get(alias));
        let models = version
            .unfiltered_models(|alias| table(alias).is_some_and(|it| self.shared_sources.contains(it)));
        models.into_iter().map(|model| model.table()).collect()
    }

    pub fn needs(&self, table: &Name) -> Arc<[Need]> {
        self.index.needs.shared(&Scope::Source(table.clone()))
    }

    /// Members keep these addresses in Sigma, so that joining or leaving another org does not cost them their account.
    pub fn keeping(self, earlier: &Identities) -> Platform {
        let (mut identities, mut kept) = (self.catalog.identities(), Identities::new());
        let taken: BTreeSet<String> = identities.values().flat_map(BTreeMap::values).cloned().collect();
        for (org, members) in &mut identities {
            for (email, identity) in members {
                if let Some(own) =
                    earlier.get(org).and_then(|it| it.get(email)).filter(|it| !taken.contains(*it))
                {
                    identity.clone_from(own);
                    kept.entry(org.clone()).or_default().insert(email.clone(), own.clone());
                }
            }
        }
        Platform { identities: identities.into(), kept_identities: kept.into(), ..self }
    }

    /// Those that the catalog alone would not give.
    pub fn kept_identities(&self) -> &Identities {
        &self.kept_identities
    }

    pub fn sources_in_use(&self) -> impl Iterator<Item = &Name> {
        self.index.needs.keys().filter_map(Scope::source)
    }

    /// The installs that read a scope's source, or that run dbt, in order. Empty for any other scope.
    pub fn shared_needs(&self, scope: &Scope) -> &[Need] {
        self.index.needs.get(scope)
    }

    /// A scope's own org, or those that read its source.
    pub fn orgs_of(&self, scope: &Scope) -> BTreeSet<Key> {
        scope
            .org()
            .into_iter()
            .chain(self.shared_needs(scope).iter().map(|need| &need.org))
            .cloned()
            .collect()
    }

    /// An org's installs.
    pub fn needs_of<'a>(&'a self, org: &'a Key) -> impl Iterator<Item = Need> + 'a {
        let installs = self.catalog.orgs.get(org).into_iter().flat_map(|it| &it.installs);
        installs.map(|(app, install)| Need { org: org.clone(), app: app.clone(), version: install.version })
    }

    pub fn version(&self, need: &Need) -> Option<&Version> {
        self.catalog.apps.get(&need.app)?.versions.get(&need.version)
    }

    pub fn program(&self, need: &Need) -> Option<Program> {
        let install = self.catalog.orgs.get(&need.org)?.installs.get(&need.app)?;
        Some(Program::of(&self.catalog, &need.org, install, self.version(need)?))
    }

    /// The other version of the same app that its org has now.
    pub fn successor(&self, old: &Need) -> Option<Need> {
        self.needs_of(&old.org)
            .find(|new| old.is_install() && new.app == old.app && new.version != old.version)
    }

    pub fn runs_dbt(&self) -> bool {
        !self.shared_needs(&Scope::Dbt).is_empty()
    }

    pub fn has_dashboards(&self) -> bool {
        self.catalog
            .installs()
            .any(|(_, app, it)| self.catalog.version_of(app, it).is_some_and(|it| it.dashboard.is_some()))
    }

    /// See [`Catalog::identities`].
    pub fn identities(&self) -> &Identities {
        &self.identities
    }

    /// The address under which Sigma knows this member of `org`.
    pub fn identity(&self, org: &Key, email: &str) -> Option<&String> {
        self.identities.get(org)?.get(&email.trim().to_lowercase())
    }

    /// Whether the catalog has anything in a scope. `sharing` are the installs that need it, if orgs share it.
    pub fn has(&self, scope: &Scope, sharing: &[Need]) -> bool {
        scope.org().map_or(!sharing.is_empty(), |org| self.catalog.orgs.contains_key(org))
    }

    /// What orgs share is in repair mode if any of the installs that are `sharing` it is.
    pub fn policy(&self, scope: &Scope, sharing: &[Need]) -> WritePolicy {
        let mode = match (scope.org(), sharing) {
            (Some(org), _) => self.declared_mode(org),
            (None, []) => self.mode,
            (None, needs) if needs.iter().any(|need| self.declared_mode(&need.org) == Mode::Repair) => {
                Mode::Repair
            }
            (None, _) => Mode::Observe,
        };
        WritePolicy { mode, is_frozen: self.is_frozen_for(scope.org()) }
    }

    pub fn mode_of(&self, org: &Key) -> Mode {
        if self.is_frozen_for(Some(org)) { Mode::Observe } else { self.declared_mode(org) }
    }

    fn declared_mode(&self, org: &Key) -> Mode {
        self.catalog.orgs.get(org).and_then(|org| org.mode).unwrap_or(self.mode)
    }

    pub fn is_suspended(&self, org: &Key) -> bool {
        self.catalog.orgs.get(org).is_some_and(|org| org.suspended)
    }

    /// Whether the engine may start an org's runs by itself.
    pub fn may_run(&self, org: &Key) -> bool {
        self.mode_of(org) == Mode::Repair && !self.is_suspended(org)
    }

    /// Whether the settings or the catalog put it in observe mode. A freeze does not.
    pub fn is_observed(&self, org: &Key) -> bool {
        self.declared_mode(org) == Mode::Observe
    }

    /// Whether the catalog lets an org read a source.
    pub fn may_read(&self, org: &Key, table: &Name) -> bool {
        self.private_sources.get(table).is_none_or(|readers| readers.contains(org))
    }

    pub fn scope_of_role(&self, role: &Ident) -> Option<&Scope> {
        let in_use = |scope: &&Scope| self.has(scope, self.shared_needs(scope));
        self.support_roles
            .get(role)
            .or_else(|| self.index.terms.get(&Term::Role(role.clone())).iter().find(in_use))
    }

    pub fn proxy_of(&self, scope: &Scope) -> Option<Ident> {
        let Scope::Source(table) = scope else { return None };
        Some(self.catalog.proxy_role(table, self.catalog.sources.get(table)?))
    }

    pub fn org_of_user(&self, user: &Ident) -> Option<&Key> {
        self.org_with(Term::User(user.clone()))
    }

    pub fn is_watched_role(&self, role: &Ident) -> bool {
        let Some(Scope::Source(table)) = self.scope_of_role(role) else { return false };
        self.catalog.sources.get(table).is_some_and(|source| source.proxy == ProxyMode::Watched)
    }

    /// The private data at or below `path`, or that `path` is part of. No org may read all of a sliced source.
    pub fn private_at(&self, path: &Name) -> Vec<Private> {
        let below = self.private_sources.range(path..).take_while(|(table, _)| table.is_within(path));
        let below = below.filter(|(table, _)| !self.sliced_sources.contains(table));
        let mut found = Vec::from_iter(
            below.map(|(name, readers)| Private { name: name.clone(), readers: readers.clone() }),
        );
        if let Some(org) = self.org_of_path(path) {
            found.iter_mut().for_each(|private| private.readers.extend([org.clone()]));
            if !self.catalog.sources.contains_key(path) {
                let readers = BTreeSet::from_iter((!is_all_rows_work(path)).then(|| org.clone()));
                found.push(Private { name: path.clone(), readers });
            }
        }
        let sliced = self.sliced_sources.range(path..).take_while(|table| table.is_within(path));
        found.extend(sliced.map(|name| Private { name: name.clone(), readers: BTreeSet::new() }));
        found
    }
}
