//! Moving many orgs to a version: who goes in which wave, and what an install becomes.

use std::collections::BTreeMap;

use crate::{
    Key,
    catalog::{Install, Value, Version},
    view::{Rollout, RolloutOrg, RolloutState},
};

/// Each org with its wave. The canaries are wave 0; without any, the first org is.
pub fn waves(orgs: &[Key], canaries: &[Key], batch: u32) -> Vec<(Key, u32)> {
    let first = if canaries.is_empty() { &orgs[..orgs.len().min(1)] } else { canaries };
    let (first, rest): (Vec<&Key>, Vec<&Key>) = orgs.iter().partition(|org| first.contains(org));
    let later = (0..).zip(rest).map(|(place, org)| (org.clone(), 1 + place / batch.max(1)));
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

impl Rollout {
    /// The orgs of the first wave that is not yet proved.
    pub fn current_wave(&mut self) -> Vec<&mut RolloutOrg> {
        let is_open = |org: &RolloutOrg| matches!(org.state, RolloutState::Waiting | RolloutState::Proving);
        let wave = self.orgs.iter().filter(|org| is_open(org)).map(|org| org.wave).min();
        self.orgs.iter_mut().filter(|org| is_open(org) && Some(org.wave) == wave).collect()
    }
}
