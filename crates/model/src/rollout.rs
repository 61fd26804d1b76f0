//! Moving many orgs to a version: who goes in which wave, and what an install becomes.

use std::collections::BTreeMap;

use crate::{
    Key, Rejection,
    catalog::{Catalog, Install, Value, Version},
    platform::Platform,
    view::{Rollout, RolloutOrg, RolloutState, RolloutStatus, Run, RunStatus},
};

const USUAL_BATCH: u32 = 10;

/// What a rollout is asked to do.
#[derive(Clone, Debug)]
pub struct Upgrade {
    pub app: Key,
    pub to: u32,
    pub params: BTreeMap<Key, Value>,
    /// If empty, every org that has another version.
    pub orgs: Vec<Key>,
    pub canaries: Vec<Key>,
    pub batch: Option<u32>,
}

impl Upgrade {
    /// The installs as they will be, and each org's place in the rollout.
    /// To go on after a halt, give the orgs of the `halted` rollout, and the installs as they were `before` it.
    pub fn plan(
        &self,
        platform: &Platform,
        halted: &[RolloutOrg],
        before: &BTreeMap<Key, Install>,
    ) -> Result<(BTreeMap<Key, Install>, Vec<RolloutOrg>), Rejection> {
        let (Upgrade { app, to, params, orgs: named, canaries, batch }, catalog) = (self, &platform.catalog);
        let version = catalog.find_app(app)?.versions.get(to);
        let version = version
            .ok_or_else(|| Rejection::NotFound(format!("{app} has no version {to}; apply it first")))?;
        if *batch == Some(0) {
            return Err(Rejection::BadRequest("batch: must be at least 1".into()));
        }
        named.iter().chain(canaries).try_for_each(|org| catalog.find_install(org, app).map(drop))?;
        let (mut orgs, unproved): (Vec<RolloutOrg>, Vec<_>) =
            halted.iter().cloned().partition(|it| it.state == RolloutState::Proved);
        let is_chosen = |org: &Key| named.is_empty() || named.contains(org) || canaries.contains(org);
        let is_behind = |org: &Key, it: &Install| {
            it.version != *to || unproved.iter().any(|entry| entry.org == org.as_str())
        };
        let installs = catalog.orgs.iter().filter_map(|(org, it)| Some((org, it.installs.get(app)?)));
        let installs: BTreeMap<&Key, &Install> =
            installs.filter(|(org, it)| is_chosen(org) && is_behind(org, it)).collect();
        if installs.is_empty() {
            return Err(Rejection::BadRequest(format!("no such org has another version of {app}")));
        }
        if let Some(canary) =
            canaries.iter().find(|org| !installs.contains_key(org) || !platform.may_run(org))
        {
            return Err(Rejection::BadRequest(format!(
                "canary {canary} would prove nothing: it has version {to}, is suspended or is in observe mode"
            )));
        }

        let (able, unable): (Vec<Key>, Vec<Key>) =
            installs.keys().copied().cloned().partition(|org| platform.may_run(org));
        let entry = |org: &Key, wave, state| RolloutOrg {
            org: org.to_string(),
            wave,
            from: before.get(org).unwrap_or(installs[org]).version,
            state,
            runs: Vec::new(),
        };
        let waves = waves(&able, canaries, batch.unwrap_or(USUAL_BATCH));
        orgs.extend(waves.iter().map(|(org, wave)| entry(org, *wave, RolloutState::Waiting)));
        orgs.extend(unable.iter().map(|org| entry(org, 0, RolloutState::Skipped)));
        let installs =
            installs.into_iter().map(|(org, it)| (org.clone(), upgraded(it, *to, version, params)));
        Ok((installs.collect(), orgs))
    }
}

/// Each org with its wave. The canaries are wave 0; without any, the first org is.
fn waves(orgs: &[Key], canaries: &[Key], batch: u32) -> Vec<(Key, u32)> {
    let first = if canaries.is_empty() { &orgs[..orgs.len().min(1)] } else { canaries };
    let (first, rest): (Vec<&Key>, Vec<&Key>) = orgs.iter().partition(|org| first.contains(org));
    let later = (0..).zip(rest).map(|(place, org)| (org.clone(), 1 + place / batch));
    first.into_iter().map(|org| (org.clone(), 0)).chain(later).collect()
}

/// Parameters that the new version lacks fall away. Its own tables stay, so that a lost alias is refused and not overlooked.
pub fn upgraded(install: &Install, number: u32, version: &Version, params: &BTreeMap<Key, Value>) -> Install {
    let variants = if params.is_empty() { install.variants.clone() } else { install.all_variants() };
    let mut next = Install { version: number, variants, ..install.clone() };
    for variant in next.variants.values_mut() {
        variant.params.retain(|key, _| version.params.contains_key(key));
        variant.params.extend(params.clone());
    }
    next
}

/// The version, tables and parameters of `earlier`. Schedules and variants stay as they are now.
pub fn rolled_back(install: &Install, earlier: &Install, version: &Version) -> Install {
    let mut next = Install {
        sources: earlier.sources.clone(),
        ..upgraded(install, earlier.version, version, &BTreeMap::new())
    };
    let then = earlier.all_variants();
    for (key, variant) in &mut next.variants {
        variant.params = then.get(key).map_or(variant.params.clone(), |then| then.params.clone());
    }
    if next.all_variants() == then { Install { variants: earlier.variants.clone(), ..next } } else { next }
}

/// The part of a catalog that gives these orgs these installs of `app`.
pub fn with_installs(
    catalog: &Catalog,
    app: &Key,
    installs: impl IntoIterator<Item = (Key, Install)>,
) -> Catalog {
    let changed = |(key, install): (Key, Install)| {
        let mut org = catalog.orgs.get(&key)?.clone();
        org.installs.insert(app.clone(), install);
        Some((key, org))
    };
    Catalog { orgs: installs.into_iter().filter_map(changed).collect(), ..Catalog::default() }
}

impl Rollout {
    /// The orgs of the first wave that is not yet proved.
    pub fn current_wave(&mut self) -> Vec<&mut RolloutOrg> {
        let is_open = |org: &RolloutOrg| matches!(org.state, RolloutState::Waiting | RolloutState::Proving);
        let wave = self.orgs.iter().filter(|org| is_open(org)).map(|org| org.wave).min();
        self.orgs.iter_mut().filter(|org| is_open(org) && Some(org.wave) == wave).collect()
    }

    pub fn halt(&mut self, why: String) {
        (self.status, self.error) = (RolloutStatus::Halted, Some(why));
    }

    /// An org is proved once all its `runs` have succeeded on the new version. Any other end halts the rollout.
    pub fn judge_wave(&mut self, runs: &[Run]) {
        let (to, mut failure) = (self.to, None);
        for entry in self.current_wave() {
            let mut own = runs.iter().filter(|run| entry.runs.contains(&run.id));
            let disproves = |run: &&Run| {
                run.finished_at.is_some() && (run.status != RunStatus::Succeeded || run.version != to)
            };
            if let Some(Run { id, org, app, variant, version, error_line, .. }) = own.clone().find(disproves)
            {
                let why = error_line.clone().unwrap_or_else(|| format!("it ran version {version}"));
                failure.get_or_insert(format!("Run {id} of {org}/{app}/{variant} did not prove it: {why}"));
                entry.state = RolloutState::Failed;
            } else if own.all(|run| run.finished_at.is_some()) {
                entry.state = RolloutState::Proved;
            }
        }
        if let Some(why) = failure {
            self.halt(why);
        } else if self.current_wave().is_empty() {
            self.status = RolloutStatus::Done;
        }
    }

    /// The part of a catalog that puts the installs back as they were `before`.
    /// An org that someone has since moved to yet another version is left there.
    pub fn undoing(
        &self,
        catalog: &Catalog,
        app: &Key,
        before: &BTreeMap<Key, Install>,
    ) -> Result<Catalog, Rejection> {
        let mut installs = Vec::new();
        for (org, earlier) in before {
            let install = catalog.orgs.get(org).and_then(|it| it.installs.get(app));
            let Some(install) = install.filter(|it| [self.to, earlier.version].contains(&it.version)) else {
                continue;
            };
            let version = catalog.version_of(app, earlier).ok_or_else(|| {
                Rejection::NotFound(format!(
                    "cannot roll back: the catalog no longer has version {} of {app}",
                    earlier.version
                ))
            })?;
            installs.push((org.clone(), rolled_back(install, earlier, version)));
        }
        Ok(with_installs(catalog, app, installs))
    }

    /// `part` is what `undoing` gave, once it is stored.
    pub fn mark_undone(&mut self, part: &Catalog) {
        for entry in self.orgs.iter_mut().filter(|it| part.orgs.keys().any(|org| org.as_str() == it.org)) {
            entry.state = RolloutState::RolledBack;
        }
        self.status = RolloutStatus::RolledBack;
    }
}
