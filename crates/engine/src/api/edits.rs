//! Edits of the catalog.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use evergrant_api::{
    Applied, Edit, Permission, RevisionView, StoredCatalog, Via, check_installed_versions, covered_by_files,
    differ_only_in_variants, require_yes,
};
use evergrant_catalog::{
    Catalog, Runnable, Target, ZonedSchedule, changed_entities, summary, unfiltered_faults,
};
use evergrant_core::{AccountKey, Credits, Key, Scope, State};
use evergrant_reconcile::{Command, Difference, Scopes, not_written};
use evergrant_store::{Accepted, AccountChange, Criteria, Job, Reason, Request, Revision};
use jiff::Timestamp;

use super::assessment::{Assessment, Effect};
use crate::{
    Access, Engine, Error, Result,
    access::key,
    account_engine::AccountEngine,
    catalog_faults::{names_of_kept_data, of_accounts, own_role_as_proxy},
    customers,
    jobs::sweep,
    notes,
    providers::Providers,
};

/// More new scopes than this wait for the next sweep, whose period allows for them in the statement budget.
const MOST_JOINING_A_SWEEP: usize = 3000;

impl Engine {
    /// The current revision, or an earlier one.
    pub async fn catalog(&self, access: &Access, revision: Option<u64>) -> Result<StoredCatalog> {
        let (current, platform) = self.current().await?;
        match revision.unwrap_or(current) {
            revision if revision == current => {
                Ok(StoredCatalog { revision, catalog: access.orgs.part_of(&platform.catalog) })
            }
            revision if (1..current).contains(&revision) && !self.store.has_catalog(revision).await? => {
                Err(Error::NotFound(format!(
                    "revision {revision} is older than store.retention_days, and has been pruned"
                )))
            }
            revision if (1..current).contains(&revision) => Ok(StoredCatalog {
                revision,
                catalog: access.orgs.part_of(&self.store.catalog(revision).await?),
            }),
            revision => {
                Err(Error::NotFound(format!("there is no revision {revision}; the latest is {current}")))
            }
        }
    }

    /// Only one org and the apps, which is all that a client needs in order to edit that org.
    pub async fn catalog_of(
        &self,
        access: &Access,
        revision: Option<u64>,
        org: &str,
    ) -> Result<StoredCatalog> {
        let StoredCatalog { revision, catalog } = self.catalog(access, revision).await?;
        Ok(StoredCatalog { revision, catalog: catalog.only(&key("org", org)?) })
    }

    /// Newest first.
    pub async fn history(&self, _: &Access, limit: Option<u32>) -> Result<Vec<RevisionView>> {
        Ok(self.store.revisions(limit).await?)
    }

    /// The platform that an edit would lead to, if it keeps every rule.
    pub(crate) async fn edited(
        &self,
        access: &Access,
        revision: u64,
        before: &Arc<Providers>,
        edit: &Edit,
    ) -> Result<Arc<Providers>> {
        if let Some(parent) = edit.parent.filter(|parent| *parent != revision) {
            return Err(Error::Conflict(format!(
                "the edit is based on revision {parent}, but the catalog is at {revision}; nothing was stored, so plan it again"
            )));
        }
        let catalog = match edit.via()? {
            Via::Restore if access.orgs.is_all() => self.catalog(access, edit.restore).await?.catalog,
            _ => edit.applied_to(&before.catalog, &access.orgs)?,
        };
        let [old, new] = compared(before, &catalog, edit);
        let customers = self.new_customers([&old, &new], revision + 1, edit.restore).await?;
        let reused = names_of_kept_data(
            &catalog,
            &self.store.records(&customers.into_keys().map(Scope::Org).collect()).await?,
        );
        let of_accounts = of_accounts(
            [&old, &new],
            &self.accounts.keys().cloned().collect(),
            &self.former_accounts(&old, &new).await?,
        );
        let (engine, sees_all, current) = (self.clone(), access.orgs.is_all(), before.clone());
        let checked = move || {
            let mut faults = [current.check_edit(&catalog), of_accounts, reused].concat();
            let roles = BTreeSet::from_iter(engine.accounts.values().map(|it| &it.settings.role));
            faults.extend(roles.into_iter().flat_map(|role| own_role_as_proxy(&new, role)));
            if !faults.is_empty() {
                // A stored version that is refused today is held back from readers, and must not block every edit.
                let stored_faults = unfiltered_faults(&current.catalog);
                faults.retain(|fault| !stored_faults.contains(fault));
            }
            match faults.is_empty() {
                true => Ok(engine.platform_of(catalog, &current)),
                false if sees_all => Err(Error::Catalog(faults)),
                false => Err(Error::Forbidden(
                    "this clashes with another part of the catalog; ask an admin for all orgs".into(),
                )),
            }
        };
        tokio::task::spawn_blocking(checked).await?
    }

    /// The account of each org that an edit adds, if its key still has something there.
    async fn former_accounts(&self, before: &Catalog, after: &Catalog) -> Result<BTreeMap<Key, AccountKey>> {
        let added = after.orgs.keys().filter(|org| !before.orgs.contains_key(*org));
        let scopes =
            added.flat_map(|org| [Scope::Org(org.clone()), Scope::Dashboards(org.clone())]).collect();
        let mut found = BTreeMap::new();
        for (scope, records) in self.store.records(&scopes).await? {
            if let Some(org) = scope.org().filter(|_| !records.is_empty()) {
                found.insert(org.clone(), self.store.account_of(org).await?);
            }
        }
        Ok(found)
    }

    pub async fn apply(&self, access: &Access, edit: &Edit) -> Result<Applied> {
        let applied = self.apply_via(access, edit, edit.via()?).await?;
        for account in self.each_account() {
            account.recheck_failures(edit).await?;
        }
        Ok(applied)
    }

    pub(crate) async fn apply_via(&self, access: &Access, edit: &Edit, via: Via) -> Result<Applied> {
        loop {
            if let Some(applied) = self.try_apply(access, edit, via).await? {
                self.work_queued.notify_one();
                return Ok(applied);
            }
        }
    }

    /// `None` if another edit came first.
    async fn try_apply(&self, access: &Access, edit: &Edit, via: Via) -> Result<Option<Applied>> {
        let (parent, before) = self.current().await?;
        let after = self.edited(access, parent, &before, edit).await?;
        let [old, new] = compared(&before, &after.catalog, edit);
        if !access.role.may(Permission::EditCatalog) && !differ_only_in_variants(&old, &new) {
            return Err(Error::Forbidden(
                "only an admin edits sources, apps, orgs and installs; nothing was changed".into(),
            ));
        }
        let changed = changed_entities(&old, &new);
        let in_files = if via == Via::Apply {
            covered_by_files(edit, &changed, self.store.edits().await?)?
        } else {
            BTreeSet::new()
        };
        let mut applied = Applied {
            revision: parent,
            changed: false,
            resources_added: 0,
            resources_removed: 0,
            resources_left: 0,
            warnings: Vec::new(),
        };
        if changed.is_empty() {
            self.store.forget_edits(&in_files, parent).await?;
            return Ok(Some(applied));
        }
        self.require_dbt_projects(&after.catalog, &before.catalog).await?;
        check_installed_versions(&old, &new, edit)?;
        let Assessment { accounts, changes, approvals, mut warnings, counts, notes } =
            self.assess(access, &before, &after).await?;
        require_yes(&approvals, edit.yes)?;
        for (account, Effect { difference, removals }) in &accounts {
            let part = after.in_account(account);
            let unwritten = not_written(
                &**part,
                difference.scopes.iter().filter(|scope| part.is_frozen || part.has(scope)),
            );
            warnings.extend(removals.approvals.iter().cloned().chain(unwritten));
        }
        applied = Applied {
            revision: parent + 1,
            changed: true,
            resources_added: counts.added,
            resources_removed: counts.removed,
            resources_left: counts.left,
            warnings,
        };
        let about = RevisionView {
            number: parent + 1,
            at: self.now(),
            actor: access.actor.clone(),
            via,
            changes: summary(changes),
        };
        let customers = self.new_customers([&old, &new], about.number, edit.restore).await?;
        let mut changes = BTreeMap::new();
        for (account, effect) in accounts {
            let mut change = self.change_in(&account, before.in_account(&account), effect, about.at).await?;
            let has_other_quotas = quotas(&old, &account) != quotas(&new, &account);
            change
                .accepted
                .requests
                .extend(has_other_quotas.then(|| Request::new(Job::Costs, Reason::Edit, about.at)));
            changes.insert(account, change);
        }
        let accepted = &mut changes.entry(AccountKey::default()).or_default().accepted;
        let has_other_schedules = schedules(&old) != schedules(&new);
        accepted
            .requests
            .extend(has_other_schedules.then(|| Request::new(Job::Schedule, Reason::Edit, about.at)));
        accepted.notes = notes;
        let kept = Some(after.kept_identities()).filter(|it| !it.is_empty());
        accepted.notes.extend(kept.map(|it| (crate::notes::identities(about.number), serde_json::json!(it))));
        accepted
            .notes
            .extend(customers.iter().map(|(org, list)| (customers::note_name(org), serde_json::json!(list))));
        let edited = if via == Via::Apply { BTreeSet::new() } else { changed };
        let revision = Revision {
            about: &about,
            catalog: &after.catalog,
            parent: Some(&before.catalog),
            edited: &edited,
            changes: &changes,
            queued: &|account, scope| {
                (after.in_account(account).orgs_of(scope), after.queued_since(&before, account, scope))
            },
        };
        self.store.forget_namesakes(&customers.into_keys().collect()).await?;
        if !self.store.add_revision(revision).await? {
            return Ok(None);
        }
        self.store.forget_edits(&in_files, parent).await?;
        Ok(Some(applied))
    }

    /// The work that an edit leaves for one account, which the settings may lack.
    async fn change_in(
        &self,
        account: &AccountKey,
        before: &Providers,
        Effect { difference: Difference { scopes, .. }, removals }: Effect,
        at: Timestamp,
    ) -> Result<AccountChange> {
        let mut accepted = Accepted::default();
        accepted.requests.extend(scopes.iter().map(|scope| edit_request(scope, at)));
        if let Some(cycle) = self.store.note(&notes::SWEEP.of(account)).await? {
            // A new scope joins the sweep that is under way, so that it too is reread within one period.
            let slots =
                scopes.iter().filter(|scope| !before.has(scope)).map(|scope| sweep::slot(&cycle, scope));
            let slots = Vec::from_iter(slots.filter(|request| request.due_at > at));
            accepted
                .requests
                .extend(Some(slots).filter(|it| it.len() <= MOST_JOINING_A_SWEEP).into_iter().flatten());
        }
        for (scope, (removal, ids)) in removals.commands {
            accepted.add(&scope, &<Command>::SetRemoval(removal, ids));
        }
        Ok(AccountChange { scopes, accepted })
    }
}

impl AccountEngine {
    /// Whoever applies again has often just repaired a cause, and should not have to wait for the pulse.
    async fn recheck_failures(&self, edit: &Edit) -> Result<()> {
        let platform = self.platform().await?;
        let named: BTreeSet<Scope> = edit
            .catalog
            .orgs
            .keys()
            .filter(|org| platform.catalog.orgs.contains_key(*org))
            .flat_map(|org| platform.scopes_of(org, None))
            .collect();
        let failed =
            self.store.resources(&Criteria::of_state(State::Failed), None, Timestamp::UNIX_EPOCH).await?;
        let mut failing: BTreeSet<Scope> = failed.into_iter().map(|(scope, _)| scope).collect();
        for (job, _) in self.store.troubles(None).await? {
            failing.extend(if let Job::Sync(scope) = job { Some(scope) } else { None });
        }
        let now = self.now();
        self.queue(&Vec::from_iter(failing.intersection(&named).map(|scope| edit_request(scope, now)))).await
    }
}

/// A restore is compared whole, since it can make any key stand for another customer.
fn compared(before: &Providers, after: &Catalog, edit: &Edit) -> [Catalog; 2] {
    if edit.restore.is_some() { [before.catalog.clone(), after.clone()] } else { before.compared_with(after) }
}

fn quotas<'a>(catalog: &'a Catalog, account: &AccountKey) -> Vec<(&'a Key, Credits)> {
    let orgs = catalog.orgs.iter().filter(|(_, org)| org.account == *account);
    orgs.filter_map(|(key, org)| Some((key, org.credit_quota?))).collect()
}

fn schedules(catalog: &Catalog) -> Vec<(Target, String)> {
    let scheduled = |it: Runnable| Some((it.target, ZonedSchedule::text(&it.variant)?));
    catalog.runnables().filter_map(scheduled).collect()
}

fn edit_request(scope: &Scope, at: Timestamp) -> Request {
    Request::new(Job::Sync(scope.clone()), Reason::Edit, at).reading_all()
}
