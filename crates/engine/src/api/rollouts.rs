//! Starting rollouts, and taking upgrades back.

use std::collections::BTreeMap;

use evergrant_model::{
    Key,
    catalog::{Catalog, Install},
    rollout::{rolled_back, upgraded, waves},
    view::{
        Applied, Edit, RollbackRequest, Rollout, RolloutOrg, RolloutRequest, RolloutState, RolloutStatus, Via,
    },
};
use evergrant_store::{Job, Reason, Request};

use super::not_found;
use crate::{
    Access, Engine, Error, Result,
    access::key,
    jobs::rollout::{Saved, note_name, with_installs},
};

const BATCH: u32 = 10;
/// How far back `rollback` looks for an install's previous version.
const REVISIONS_SEARCHED: usize = 500;

fn keys(what: &str, texts: &[String]) -> Result<Vec<Key>> {
    texts.iter().map(|text| key(what, text)).collect()
}

fn install<'a>(catalog: &'a Catalog, org: &Key, app: &Key) -> Result<&'a Install> {
    let installs = &catalog
        .orgs
        .get(org)
        .ok_or_else(|| not_found("the catalog has no org", org, catalog.orgs.keys()))?
        .installs;
    installs.get(app).ok_or_else(|| not_found(&format!("{org} has not installed"), app, installs.keys()))
}

impl Engine {
    async fn resting_rollout(&self, app: &Key) -> Result<Option<Saved>> {
        let saved: Option<Saved> = self.store.note(&note_name(app)).await?;
        match saved.as_ref().map(|saved| saved.rollout.status) {
            Some(status @ (RolloutStatus::Running | RolloutStatus::RollingBack)) => {
                Err(Error::Conflict(format!("a rollout of {app} is {}", status.as_str().replace('_', " "))))
            }
            _ => Ok(saved),
        }
    }

    /// After a halt, asking for the same version again goes on from there.
    pub async fn start_rollout(&self, access: &Access, request: &RolloutRequest) -> Result<Rollout> {
        let (app, to, canaries) =
            (key("app", &request.app)?, request.to, keys("canaries", &request.canaries)?);
        let (revision, platform) = self.current().await?;
        let catalog = &platform.catalog;
        let versions = &catalog
            .apps
            .get(&app)
            .ok_or_else(|| not_found("the catalog has no app", &app, catalog.apps.keys()))?
            .versions;
        let version = versions
            .get(&to)
            .ok_or_else(|| Error::NotFound(format!("{app} has no version {to}; apply it first")))?;
        let params = request
            .params
            .iter()
            .map(|(name, value)| Ok((key("params", name)?, value.clone())))
            .collect::<Result<_>>()?;
        if request.batch == Some(0) {
            return Err(Error::BadRequest("batch: must be at least 1".into()));
        }
        let earlier = self.resting_rollout(&app).await?;
        let halted =
            earlier.as_ref().filter(|it| it.rollout.status == RolloutStatus::Halted && it.rollout.to == to);
        let entries = halted.into_iter().flat_map(|it| &it.rollout.orgs);
        let (proved, unproved): (Vec<&RolloutOrg>, Vec<_>) =
            entries.partition(|it| it.state == RolloutState::Proved);

        let named = keys("orgs", &request.orgs)?;
        named.iter().chain(&canaries).try_for_each(|org| install(catalog, org, &app).map(drop))?;
        let is_chosen = |org: &Key| named.is_empty() || named.contains(org) || canaries.contains(org);
        let is_behind = |org: &Key, it: &Install| {
            it.version != to || unproved.iter().any(|entry| entry.org == org.as_str())
        };
        let installs = catalog.orgs.iter().filter_map(|(org, it)| Some((org, it.installs.get(&app)?)));
        let installs: BTreeMap<&Key, &Install> =
            installs.filter(|(org, it)| is_chosen(org) && is_behind(org, it)).collect();
        if installs.is_empty() {
            return Err(Error::BadRequest(format!("no such org has another version of {app}")));
        }
        if let Some(canary) =
            canaries.iter().find(|org| !installs.contains_key(org) || !platform.may_run(org))
        {
            return Err(Error::BadRequest(format!(
                "canary {canary} would prove nothing: it has version {to}, is suspended or is in observe mode"
            )));
        }
        // All of it is checked first, so that no fault of the last org's stops it half way.
        let all = with_installs(
            catalog,
            &app,
            installs.iter().map(|(org, it)| ((*org).clone(), upgraded(it, to, version, &params))),
        );
        self.edited(access, revision, &platform, &Edit { catalog: all, ..Edit::default() }).await?;

        let before = halted.map(|it| it.before.clone()).unwrap_or_default();
        let (able, unable): (Vec<Key>, Vec<Key>) =
            installs.keys().copied().cloned().partition(|org| platform.may_run(org));
        let entry = |org: &Key, wave, state| RolloutOrg {
            org: org.to_string(),
            wave,
            from: before.get(org).unwrap_or(installs[org]).version,
            state,
            runs: Vec::new(),
        };
        let mut orgs: Vec<RolloutOrg> = proved.into_iter().cloned().collect();
        orgs.extend(
            waves(&able, &canaries, request.batch.unwrap_or(BATCH))
                .iter()
                .map(|(org, wave)| entry(org, *wave, RolloutState::Waiting)),
        );
        orgs.extend(unable.iter().map(|org| entry(org, 0, RolloutState::Skipped)));
        let (id, by) = (uuid::Uuid::new_v4().to_string(), access.actor.clone());
        let rollout = Rollout {
            id,
            app: app.to_string(),
            to,
            status: RolloutStatus::Running,
            error: None,
            by,
            started_at: self.now(),
            orgs,
        };
        let saved = Saved { rollout, before, params, actor: access.actor.clone() };
        if self.hand_over(&app, earlier.as_ref(), &saved).await? {
            Ok(saved.rollout)
        } else {
            Err(Error::Conflict(format!("a rollout of {app} has just begun")))
        }
    }

    async fn hand_over(&self, app: &Key, old: Option<&Saved>, new: &Saved) -> Result<bool> {
        let request =
            Request { awaited: false, ..Request::new(Job::Rollout(app.clone()), Reason::Person, self.now()) };
        let swapped = self.store.swap_note(&note_name(app), old, new, &[request]).await?;
        self.bell.notify_one();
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

    /// Stops the app's latest rollout, and takes back every upgrade that it made.
    pub async fn roll_back_rollout(&self, access: &Access, app: &str) -> Result<Rollout> {
        let app = key("app", app)?;
        loop {
            let old = self.latest_rollout(&app).await?;
            if matches!(old.rollout.status, RolloutStatus::RollingBack | RolloutStatus::RolledBack) {
                return Ok(old.rollout);
            }
            let mut new = Saved { actor: access.actor.clone(), ..old.clone() };
            new.rollout.status = RolloutStatus::RollingBack;
            if self.hand_over(&app, Some(&old), &new).await? {
                return Ok(new.rollout);
            }
        }
    }

    /// Puts one install back to the version and parameters that it had before its last change of version.
    pub async fn roll_back(&self, access: &Access, request: &RollbackRequest) -> Result<Applied> {
        let (org, app) = (key("org", &request.org)?, key("app", &request.app)?);
        let (revision, sight) = self.current_sight(access).await?;
        let platform = sight.platform;
        let now = install(&platform.catalog, &org, &app)?;
        self.resting_rollout(&app).await?;
        for earlier in (1..revision).rev().take(REVISIONS_SEARCHED) {
            let catalog = self.store.catalog(earlier).await?;
            let Ok(then) = install(&catalog, &org, &app) else { break };
            if then.version != now.version {
                let gone = || {
                    Error::NotFound(format!("the catalog no longer has version {} of {app}", then.version))
                };
                let back = rolled_back(now, then, platform.catalog.version_of(&app, then).ok_or_else(gone)?);
                let catalog = with_installs(&platform.catalog, &app, [(org, back)]);
                return self
                    .apply_via(
                        access,
                        &Edit { catalog, yes: true, parent: Some(revision), ..Edit::default() },
                        Via::Rollback,
                    )
                    .await;
            }
        }
        Err(Error::NotFound(format!(
            "{org} has had no other version of {app} in the last {REVISIONS_SEARCHED} revisions"
        )))
    }
}
