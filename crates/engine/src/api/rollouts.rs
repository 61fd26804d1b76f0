//! Planning and starting rollouts, and taking upgrades back.

use std::collections::BTreeMap;

use evergrant_api::{
    Applied, Edit, Parameters, Planned, RollbackPlan, RollbackRequest, Rollout, RolloutPlan, RolloutRequest,
    RolloutState, RolloutStatus, RunStatus, Trigger, Upgrade, Via, merge, require_yes, rolled_back,
    with_installs,
};
use evergrant_catalog::{Catalog, changes};
use evergrant_core::{Key, Scope};
use evergrant_store::{Job, Reason, Request, RunRecord};

use crate::{
    Access, Engine, Error, Result,
    access::key,
    jobs::rollout::{Saved, note_name},
};

/// How far back `rollback` looks for an install's previous version.
const REVISIONS_SEARCHED: usize = 500;

/// A rollout that has been checked, and not stored.
struct Draft {
    app: Key,
    /// The app's latest, which this one would replace.
    earlier: Option<Saved>,
    saved: Saved,
    /// Its orgs as they would end up.
    upgraded: Catalog,
    /// The reasons why it needs `yes`.
    approvals: Vec<String>,
}

fn keys(what: &str, texts: &[String]) -> Result<Vec<Key>> {
    texts.iter().map(|text| key(what, text)).collect()
}

impl Engine {
    async fn resting_rollout(&self, app: &Key) -> Result<Option<Saved>> {
        let saved: Option<Saved> = self.store.note(&note_name(app)).await?;
        match saved.as_ref().map(|saved| saved.rollout.status) {
            Some(status @ (RolloutStatus::Running | RolloutStatus::RollingBack)) => {
                Err(Error::Conflict(format!("a rollout of {app} is {}", status.into_str().replace('_', " "))))
            }
            _ => Ok(saved),
        }
    }

    /// After a halt, asking for the same version again goes on from there.
    pub async fn start_rollout(&self, access: &Access, request: &RolloutRequest) -> Result<Rollout> {
        let Draft { app, earlier, saved, approvals, .. } = self.draft_rollout(access, request).await?;
        require_yes(&approvals, request.yes)?;
        if self.hand_over(&app, earlier.as_ref(), &saved).await? {
            Ok(saved.rollout)
        } else {
            Err(Error::Conflict(format!("a rollout of {app} has just begun")))
        }
    }

    pub async fn plan_rollout(&self, access: &Access, request: &RolloutRequest) -> Result<RolloutPlan> {
        let Draft { mut saved, upgraded, approvals, .. } = self.draft_rollout(access, request).await?;
        let first = Vec::from_iter(saved.rollout.next_wave().into_iter().map(|entry| entry.org.clone()));
        let is_waiting = |org: &Key| {
            saved.rollout.orgs.iter().any(|it| it.org == org.as_str() && it.state == RolloutState::Waiting)
        };
        let plan = async |is_first: bool| {
            let is_in_wave =
                |org: &Key| is_waiting(org) && first.iter().any(|it| it == org.as_str()) == is_first;
            let catalog = upgraded.clone().with_orgs(is_in_wave);
            self.plan(access, &Edit { catalog, only_changed: true, ..Edit::default() }).await
        };
        let (first_wave, later_waves) = (plan(true).await?, plan(false).await?);
        Ok(RolloutPlan { orgs: saved.rollout.orgs, first_wave, later_waves, approvals })
    }

    async fn draft_rollout(&self, access: &Access, request: &RolloutRequest) -> Result<Draft> {
        let (app, to) = (key("app", &request.app)?, request.to);
        let params = request.params.iter().map(|(name, value)| {
            Ok((name.parse().map_err(|cause| Error::BadRequest(format!("params: {cause}")))?, value.clone()))
        });
        let params: BTreeMap<_, _> = params.collect::<Result<_>>()?;
        let (revision, platform) = self.current().await?;
        let earlier = self.resting_rollout(&app).await?;
        let halted =
            earlier.as_ref().filter(|it| it.rollout.status == RolloutStatus::Halted && it.rollout.to == to);
        let (before, superseded) =
            halted.map(|it| (it.before.clone(), it.params.params.clone())).unwrap_or_default();
        // Going on after a halt keeps whatever the request leaves out.
        let (params, overwrite) = match halted.filter(|_| params.is_empty()) {
            Some(halted) => (halted.params.params.clone(), halted.params.overwrite),
            None => (params, request.overwrite),
        };
        let can_prove = |org: &&String| {
            org.parse()
                .is_ok_and(|org| platform.may_run(&org) && platform.catalog.find_install(&org, &app).is_ok())
        };
        let canaries = match halted.filter(|_| request.canaries.is_empty()) {
            Some(halted) => halted.rollout.canaries.iter().filter(can_prove).cloned().collect(),
            None => request.canaries.clone(),
        };
        let upgrade = Upgrade {
            app: app.clone(),
            to,
            params: Parameters { params, overwrite, superseded },
            orgs: keys("orgs", &request.orgs)?,
            canaries: keys("canaries", &canaries)?,
            batch: request.batch.or(halted.and_then(|it| it.rollout.batch)),
        };
        let Planned { installs, orgs, overwritten } =
            upgrade.plan(&platform, halted.map_or(&[], |it| &it.rollout.orgs), &before)?;
        // All of it is checked first, so that no fault of the last org's stops it half way.
        let all = Edit { catalog: with_installs(&platform.catalog, &app, installs), ..Edit::default() };
        let after = self.edited(access, revision, &platform, &all).await?;
        let approvals =
            [overwritten, self.reach_approvals(&platform.catalog, &after.catalog).await?].concat();

        let (id, by) = (uuid::Uuid::new_v4().to_string(), access.actor.clone());
        let rollout = Rollout {
            id,
            app: app.to_string(),
            to,
            status: RolloutStatus::Running,
            error: None,
            by,
            started_at: self.now(),
            canaries: upgrade.canaries.iter().map(Key::to_string).collect(),
            batch: upgrade.batch,
            orgs,
        };
        let saved = Saved {
            rollout,
            before,
            going_back: Default::default(),
            params: upgrade.params,
            actor: access.actor.clone(),
        };
        Ok(Draft { app, earlier, saved, upgraded: all.catalog, approvals })
    }

    async fn hand_over(&self, app: &Key, old: Option<&Saved>, new: &Saved) -> Result<bool> {
        let request =
            Request { awaited: false, ..Request::new(Job::Rollout(app.clone()), Reason::Person, self.now()) };
        let swapped = self.store.swap_note(&note_name(app), old, new, &[request]).await?;
        self.work_queued.notify_one();
        Ok(swapped)
    }

    async fn latest_rollout(&self, app: &Key) -> Result<Saved> {
        self.store
            .note(&note_name(app))
            .await?
            .ok_or_else(|| Error::NotFound(format!("{app} has had no rollout")))
    }

    /// The latest rollout of each app that has had one.
    pub async fn rollouts(&self, _: &Access) -> Result<Vec<Rollout>> {
        let mut found = Vec::new();
        for app in self.platform().await?.catalog.apps.keys() {
            found.extend(self.store.note::<Saved>(&note_name(app)).await?.map(|saved| saved.rollout));
        }
        Ok(found)
    }

    pub async fn rollout(&self, _: &Access, app: &str) -> Result<Rollout> {
        Ok(self.latest_rollout(&key("app", app)?).await?.rollout)
    }

    /// It reads nothing from Snowflake, since a rollback must not wait for that.
    pub async fn plan_rollback(&self, _: &Access, app: &str) -> Result<RollbackPlan> {
        let app = key("app", app)?;
        let (saved, platform) = (self.latest_rollout(&app).await?, self.platform().await?);
        let catalog = saved.rollout.undoing(&platform.catalog, &app, &saved.before, &saved.params)?;
        let (before, after) =
            (&platform.catalog, merge(&platform.catalog, &Edit { catalog, ..Edit::default() }));
        Ok(RollbackPlan {
            changes: changes(before, &after),
            approvals: self.reach_approvals(before, &after).await?,
        })
    }

    /// Stops the app's latest rollout, and takes back every upgrade that it made.
    pub async fn roll_back_rollout(&self, access: &Access, app: &str, yes: bool) -> Result<Rollout> {
        let app = key("app", app)?;
        loop {
            let old = self.latest_rollout(&app).await?;
            if matches!(old.rollout.status, RolloutStatus::RollingBack | RolloutStatus::RolledBack) {
                return Ok(old.rollout);
            }
            require_yes(&self.plan_rollback(access, app.as_str()).await?.approvals, yes)?;
            let mut new = Saved { actor: access.actor.clone(), ..old.clone() };
            new.rollout.status = RolloutStatus::RollingBack;
            if self.hand_over(&app, Some(&old), &new).await? {
                return Ok(new.rollout);
            }
        }
    }

    /// Queues a run of each variant, or of those whose readers see the results of `only_showing`.
    pub(crate) async fn refresh_after_rollback(
        &self,
        app: &Key,
        orgs: impl IntoIterator<Item = &Key>,
        actor: &str,
        only_showing: Option<u32>,
    ) -> Result<()> {
        let (revision, platform) = self.current().await?;
        let is_active = |org: &&Key| {
            !platform.is_suspended(org) && platform.policy(&Scope::Org((*org).clone()), &[]).repairs()
        };
        for org in Vec::from_iter(orgs.into_iter().filter(is_active)) {
            let runs = self.store.run_facts(Some(org)).await?;
            for runnable in platform.catalog.runnables_of(org).filter(|it| it.target.app == *app) {
                if only_showing.is_none()
                    || runs.shown_version(org, app, &runnable.target.variant) == only_showing
                {
                    // A run that has not begun will run the version that is installed by then.
                    let will_do = |open: &RunRecord| {
                        open.run.status == RunStatus::Queued && !open.patient && open.cancelled_by.is_none()
                    };
                    self.queue_run(
                        self.new_run(&platform, &runnable, revision, Trigger::Rollback, actor),
                        will_do,
                    )
                    .await?;
                }
            }
        }
        Ok(())
    }

    /// Takes back one install's last change of version.
    pub async fn roll_back(&self, access: &Access, request: &RollbackRequest) -> Result<Applied> {
        let (org, app) = (key("org", &request.org)?, key("app", &request.app)?);
        let (revision, tenant) = self.current_view(access).await?;
        let platform = tenant.providers;
        let now = platform.catalog.find_install(&org, &app)?;
        self.resting_rollout(&app).await?;
        let mut upgraded = now.clone();
        for earlier in (1..revision).rev().take(REVISIONS_SEARCHED) {
            let catalog = self.store.catalog(earlier).await?;
            let Ok(then) = catalog.find_install(&org, &app) else { break };
            if then.version == now.version {
                upgraded = then.clone();
                continue;
            }
            let gone =
                || Error::NotFound(format!("the catalog no longer has version {} of {app}", then.version));
            let back =
                rolled_back(now, &upgraded, then, platform.catalog.version_of(&app, then).ok_or_else(gone)?);
            let catalog = with_installs(&platform.catalog, &app, [(org.clone(), back)]);
            let edit = Edit { catalog, yes: true, parent: Some(revision), ..Edit::default() };
            let before = self.platform().await?;
            let after = self.edited(access, revision, &before, &edit).await?;
            require_yes(&self.reach_approvals(&before.catalog, &after.catalog).await?, request.yes)?;
            let applied = self.apply_via(access, &edit, Via::Rollback).await?;
            self.refresh_after_rollback(&app, [&org], &access.actor, None).await?;
            return Ok(applied);
        }
        Err(Error::NotFound(format!(
            "{org} has had no other version of {app} in the last {REVISIONS_SEARCHED} revisions"
        )))
    }
}
