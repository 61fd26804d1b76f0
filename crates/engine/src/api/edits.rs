//! Edits of the catalog.

use std::{collections::BTreeSet, sync::Arc};

use evergrant_model::{
    catalog::{Catalog, Fault, KeyPath, check},
    edit::{difference, merge, missing_approval},
    naming,
    platform::Platform,
    resource::Scope,
    view::{Applied, Edit, State},
};
use evergrant_store::{Job, Reason, Request, Revision, Selection};
use jiff::Timestamp;

use crate::{Access, Engine, Error, Result, jobs::sweep, notes};

impl Engine {
    /// The platform that an edit would lead to, if it keeps every rule.
    pub(super) async fn edited(
        &self,
        revision: u64,
        before: &Platform,
        edit: &Edit,
    ) -> Result<Arc<Platform>> {
        if let Some(parent) = edit.parent.filter(|parent| *parent != revision) {
            return Err(Error::Conflict(format!(
                "the edit is based on revision {parent}, but the catalog is at {revision}"
            )));
        }
        let (engine, catalog) = (self.clone(), merge(&before.catalog, edit));
        let checked = move || {
            let faults = [check(&catalog), engine.own_role_as_proxy(&catalog)].concat();
            if faults.is_empty() { Ok(engine.platform_of(catalog)) } else { Err(Error::Catalog(faults)) }
        };
        tokio::task::spawn_blocking(checked).await?
    }

    /// Only the server knows what its role is called, so `validate` cannot see this.
    fn own_role_as_proxy(&self, catalog: &Catalog) -> Vec<Fault> {
        let role = &self.settings.role;
        let sources =
            catalog.sources.iter().filter(|(table, source)| naming::proxy_role(table, source) == *role);
        let fault = |(table, _)| Fault {
            path: KeyPath::of("sources", table).at("role").0,
            message: format!("{role} is the engine's own role, which would open every org to every other"),
            help: Some("name a role that has only this source".into()),
            other_path: None,
        };
        sources.map(fault).collect()
    }

    pub async fn apply(&self, access: &Access, edit: &Edit) -> Result<Applied> {
        loop {
            if let Some(applied) = self.try_apply(access, edit).await? {
                self.look_again_at_the_unwell(edit).await?;
                self.bell.notify_one();
                return Ok(applied);
            }
        }
    }

    /// `None` if another edit came first.
    async fn try_apply(&self, access: &Access, edit: &Edit) -> Result<Option<Applied>> {
        let (parent, before) = self.current().await?;
        let after = self.edited(parent, &before, edit).await?;
        if after.catalog == before.catalog {
            return Ok(Some(Applied {
                revision: parent,
                changed: false,
                resources_added: 0,
                resources_removed: 0,
            }));
        }
        let pair = (before.clone(), after.clone());
        let found = tokio::task::spawn_blocking(move || difference(&pair.0, &pair.1)).await?;
        if let Some((flag, message)) = missing_approval(&before.catalog, &after.catalog, &found, edit) {
            return Err(Error::NeedsApproval { flag, message });
        }

        let at = self.now();
        let mut requests: Vec<Request> = found.scopes.keys().map(|scope| edit_request(scope, at)).collect();
        requests.push(Request::new(Job::Schedule, Reason::Edit, at));
        if let Some(cycle) = self.store.note(notes::SWEEP).await? {
            // A new scope joins the sweep that is under way, so that it too is reread within one period.
            let known: BTreeSet<Scope> = before.scopes().collect();
            let slots = found
                .scopes
                .keys()
                .filter(|scope| !known.contains(scope))
                .map(|scope| sweep::slot(&cycle, scope));
            requests.extend(slots.filter(|request| request.due_at > at));
        }
        let scopes = found
            .scopes
            .into_iter()
            .map(|(scope, views)| (scope.clone(), (after.orgs_of(&scope), views)))
            .collect();
        let revision = Revision {
            parent,
            at,
            actor: &access.actor,
            catalog: &after.catalog,
            scopes: &scopes,
            requests: &requests,
        };
        let applied = Applied {
            revision: parent + 1,
            changed: true,
            resources_added: found.added,
            resources_removed: found.removed,
        };
        Ok(self.store.add_revision(revision).await?.then_some(applied))
    }

    /// Whoever applies again has often just mended a cause, and should not have to wait for the pulse.
    async fn look_again_at_the_unwell(&self, edit: &Edit) -> Result<()> {
        let platform = self.platform().await?;
        let named: BTreeSet<Scope> =
            edit.catalog.orgs.keys().flat_map(|org| platform.scopes_of(org, None)).collect();
        let reds = self
            .store
            .resources(
                &Selection { state: Some(State::Failed), ..Selection::default() },
                Timestamp::UNIX_EPOCH,
            )
            .await?;
        let mut unwell: BTreeSet<Scope> = reds.into_iter().map(|(scope, _)| scope).collect();
        for (job, _) in self.store.troubles(None).await? {
            unwell.extend(if let Job::Sync(scope) = job { Some(scope) } else { None });
        }
        let now = self.now();
        self.queue(&Vec::from_iter(unwell.intersection(&named).map(|scope| edit_request(scope, now)))).await
    }
}

fn edit_request(scope: &Scope, at: Timestamp) -> Request {
    Request::new(Job::Sync(scope.clone()), Reason::Edit, at).reading_all()
}
