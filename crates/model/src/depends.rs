//! What a resource rests on, across scopes.

use std::collections::BTreeMap;

use crate::{
    platform::Platform,
    resource::{Resource, ResourceId, Scope},
};

impl Platform {
    /// `id` and all that it rests on, each with those that it rests on directly.
    pub fn dependencies(&self, scope: &Scope, id: &str) -> BTreeMap<ResourceId, Vec<ResourceId>> {
        let by_id = |resources: Vec<Resource>| resources.into_iter().map(|it| (it.id.clone(), it));
        let mut known: BTreeMap<ResourceId, Resource> = by_id(self.expand(scope)).collect();
        let mut found = BTreeMap::new();
        let mut next = vec![id.to_owned()];
        while let Some(id) = next.pop() {
            let Some(resource) = known.get(&id).filter(|_| !found.contains_key(&id)) else { continue };
            let (mut direct, grant) = (resource.after.clone(), resource.spec.grant().cloned());
            if let Some(grant) = grant {
                // Holding a proxy role is worth only what the role holds, and its last grant follows the others.
                if let Some(source @ Scope::Source(_)) =
                    grant.role().and_then(|role| self.scope_of_role(role))
                {
                    let resources = self.expand(source);
                    direct.extend(
                        resources.iter().rfind(|it| it.spec.grant().is_some()).map(|it| it.id.clone()),
                    );
                    known.extend(by_id(resources));
                }
                direct
                    .extend(Some(grant.on.id()).filter(|on| known.contains_key(on) && !direct.contains(on)));
            }
            next.extend(direct.iter().cloned());
            found.insert(id, direct);
        }
        found
    }
}
