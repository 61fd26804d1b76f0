//! From a catalog to the resources in Sigma.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{Setup, Thing};
use crate::{
    Key,
    catalog::{Catalog, Dashboard},
    resource::{Need, Resource, Spec},
    view::Impact,
};

/// Each org's members, and the address under which Sigma knows each.
///
/// Sigma keeps the connection and the attributes of an embed with the person and not with the visit.
/// So one who is in several orgs is another member in each: `name+org@domain`.
pub(crate) fn identities(catalog: &Catalog) -> BTreeMap<Key, BTreeMap<String, String>> {
    let mut orgs_with = BTreeMap::<&str, usize>::new();
    catalog
        .orgs
        .values()
        .flat_map(|org| &org.members)
        .for_each(|email| *orgs_with.entry(email).or_default() += 1);
    let identity = |org: &Key, email: &String| match orgs_with[email.as_str()] {
        1 => email.clone(),
        _ => email.replacen('@', &format!("+{}@", org.as_str().replace('_', "-")), 1),
    };
    let of_org = |key, members: &BTreeSet<String>| {
        members.iter().map(|email| (email.clone(), identity(key, email))).collect()
    };
    catalog.orgs.iter().map(|(key, org)| (key.clone(), of_org(key, &org.members))).collect()
}

fn dashboards<'a>(catalog: &'a Catalog, org: &'a Key) -> impl Iterator<Item = (Need, &'a Dashboard)> {
    catalog.orgs.get(org).into_iter().flat_map(|it| &it.installs).filter_map(|(app, install)| {
        let need = Need { org: org.clone(), app: app.clone(), version: install.version };
        Some((need, catalog.version_of(app, install)?.dashboard.as_ref()?))
    })
}

fn shared_by(dashboard: &Dashboard, setup: &Setup) -> impl Iterator<Item = Thing> + use<> {
    let Dashboard { workbook, tag, database_attribute } = dashboard.clone();
    let tag = tag.map(|tag| Thing::Tag { workbook: workbook.clone(), tag });
    [
        Thing::AccountType(setup.account_type.clone()),
        Thing::Workbook(workbook),
        Thing::Attribute(database_attribute),
    ]
    .into_iter()
    .chain(tag)
}

fn resource(thing: Thing, needed_by: Arc<[Need]>, after: &[&Thing]) -> Resource {
    let after = after.iter().map(|thing| thing.id()).collect();
    Resource {
        after,
        impact: Impact::Dashboard,
        ..Resource::new(Spec::Sigma(thing), Impact::Dashboard, needed_by)
    }
}

/// Empty where Sigma is not set up.
#[derive(Debug, Default)]
pub(crate) struct Index {
    pub shared: BTreeMap<Thing, Arc<[Need]>>,
    /// Has every org.
    pub identities: BTreeMap<Key, BTreeMap<String, String>>,
}

impl Index {
    pub fn new(catalog: &Catalog, setup: &Setup) -> Index {
        let mut shared = BTreeMap::<Thing, Vec<Need>>::new();
        for (need, dashboard) in catalog.orgs.keys().flat_map(|org| dashboards(catalog, org)) {
            shared_by(dashboard, setup).for_each(|thing| shared.entry(thing).or_default().push(need.clone()));
        }
        Index {
            shared: shared.into_iter().map(|(thing, needs)| (thing, needs.into())).collect(),
            identities: identities(catalog),
        }
    }

    pub fn shared_of(catalog: &Catalog, setup: &Setup, org: &Key, app: Option<&Key>) -> Vec<Thing> {
        let chosen = dashboards(catalog, org).filter(|(need, _)| app.is_none_or(|app| *app == need.app));
        chosen.flat_map(|(_, dashboard)| shared_by(dashboard, setup)).collect()
    }

    pub fn expand_shared(&self, catalog: &Catalog, thing: &Thing) -> Vec<Resource> {
        let Some(needs) = self.shared.get(thing) else { return Vec::new() };
        // The app's people publish its workbook.
        let apps = needs.iter().filter(|_| !matches!(thing, Thing::AccountType(_)));
        let contact = apps.filter_map(|need| catalog.apps.get(&need.app)?.contact.clone()).next();
        vec![Resource {
            managed: matches!(thing, Thing::Attribute(_)),
            contact,
            ..resource(thing.clone(), needs.clone(), &[])
        }]
    }

    pub fn expand_org(&self, catalog: &Catalog, org: &Key) -> Vec<Resource> {
        let Some(members) = self.identities.get(org) else { return Vec::new() };
        let all: Arc<[Need]> = dashboards(catalog, org).map(|(need, _)| need).collect();
        let team = Thing::team(catalog.names_of(org));
        let mut resources = vec![
            resource(Thing::connection(catalog.names_of(org)), all.clone(), &[]),
            resource(team.clone(), all.clone(), &[]),
        ];
        for email in members.values() {
            let (member, seat) =
                (Thing::Member(email.clone()), Thing::TeamMember { org: org.clone(), email: email.clone() });
            resources.extend([
                resource(member.clone(), all.clone(), &[]),
                resource(seat, all.clone(), &[&team, &member]),
            ]);
        }
        let mut of_installs = BTreeMap::<Thing, Vec<Need>>::new();
        for (need, dashboard) in dashboards(catalog, org) {
            for thing in [dashboard.grant(org), dashboard.value(org)] {
                of_installs.entry(thing).or_default().push(need.clone());
            }
        }
        resources
            .extend(of_installs.into_iter().map(|(thing, needs)| resource(thing, needs.into(), &[&team])));
        resources
    }
}

impl Dashboard {
    pub fn grant(&self, org: &Key) -> Thing {
        Thing::Grant { org: org.clone(), workbook: self.workbook.clone(), tag: self.tag.clone() }
    }

    pub fn value(&self, org: &Key) -> Thing {
        Thing::Value { org: org.clone(), attribute: self.database_attribute.clone() }
    }
}
