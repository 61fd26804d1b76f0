//! `why` for a dashboard: each link from a member to the output tables, as it is now.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::{
    inventory::{Content, ListingKey},
    ledger::{Ledger, Record},
    naming::output_table,
    resource::Scope,
    review::{Facts, look::Look, measure::Measure},
    runs::Target,
    sigma::{Thing, link},
    view::{Cause, DashboardLink, Diagnosis},
};

/// Adds the dashboard's links to what was found in Snowflake, and returns the listings that it lacks.
///
/// `facts` has the ledgers of the org's own scopes.
pub fn trace_dashboard(
    facts: Facts,
    target: &Target,
    member: Option<&str>,
    diagnosis: &mut Diagnosis,
) -> BTreeSet<ListingKey> {
    let (platform, mut look) = (facts.platform, Look::new(facts));
    let Some(ledger) = look.ledger(&Scope::Dashboards(target.org.clone())) else { return BTreeSet::new() };
    let Some((grant, version)) = link::shown(platform, ledger, &target.org, &target.app) else {
        return BTreeSet::new();
    };
    let identity = member.map(|email| (email, link::identity(platform, &target.org, email)));

    let mut links = Vec::new();
    if let Some((email, None)) = identity {
        links.push(link_of(
            "sigma_member",
            email.into(),
            Some(Err(format!("not among the members of {}", target.org))),
        ));
    }
    let (mut mendable, mut watched) = (links.is_empty(), false);
    for thing in things(facts, target, identity.and_then(|(_, identity)| identity), grant) {
        let record = ledger.get(&thing.id()).map(|entry| entry.record.clone()).unwrap_or_default();
        let state = look.state_of(&thing, &record, ledger);
        if let Some(Err(how)) = &state {
            watched |= matches!(thing, Thing::Workbook(_) | Thing::Tag { .. } | Thing::AccountType(_));
            if record.is_in_place() {
                diagnosis.disagreements.push(format!("The {thing} was shown as in place, and is {how}."));
            }
        }
        links.push(link_of(thing.kind(), thing.name(), state));
    }
    let reader = match diagnosis.cause {
        Cause::None => Some(Ok(())),
        Cause::ReaderAccessMissing => Some(Err("without its access".into())),
        _ => None,
    };
    links.push(link_of(
        "reader_role",
        platform.names(&target.org).reader_role(&target.app, version).to_string(),
        reader,
    ));
    let outputs = look.outputs(target);
    mendable &= !watched && outputs.ok != Some(false);
    links.push(outputs);

    // A fault in Snowflake may be why a connection fails, so it comes first.
    if let Some(broken) =
        links.iter().find(|link| link.ok == Some(false)).filter(|_| diagnosis.cause == Cause::None)
    {
        let what = broken.link.replace("sigma_", "Sigma ").replace('_', " ");
        diagnosis.summary = format!(
            "Runs work, and the dashboard does not: the {what} {} is {}.",
            broken.name, broken.detail
        );
        (diagnosis.cause, diagnosis.object, diagnosis.retry_helps) =
            (Cause::ReaderAccessMissing, Some(broken.name.clone()), mendable);
        diagnosis.contact = platform.catalog.apps.get(&target.app).and_then(|app| app.contact.clone());
    }
    diagnosis.engine_agreed &= diagnosis.disagreements.is_empty();
    diagnosis.dashboard = links;
    look.finish().0
}

/// Each comes after those whose loss would take it along.
fn things(
    facts: Facts,
    Target { org, app, .. }: &Target,
    member: Option<&String>,
    grant: Thing,
) -> Vec<Thing> {
    let platform = facts.platform;
    let mut things = Vec::from_iter(member.cloned().map(Thing::Member));
    things.push(Thing::team(platform.names(org)));
    things.extend(member.map(|email| Thing::TeamMember { org: org.clone(), email: email.clone() }));
    things.extend(platform.setup.sigma.iter().map(|setup| Thing::AccountType(setup.account_type.clone())));
    if let Thing::Grant { workbook, tag, .. } = &grant {
        things.push(Thing::Workbook(workbook.clone()));
        things.extend(tag.clone().map(|tag| Thing::Tag { workbook: workbook.clone(), tag }));
    }
    let install = platform.catalog.orgs.get(org).and_then(|it| it.installs.get(app));
    let dashboard = install.and_then(|install| platform.catalog.version_of(app, install)?.dashboard.as_ref());
    things.push(grant);
    things.extend(dashboard.map(|it| it.value(org)));
    things.push(Thing::connection(platform.names(org)));
    things
}

fn link_of(kind: &str, name: String, state: Option<Result<(), String>>) -> DashboardLink {
    let ok = state.as_ref().map(Result::is_ok);
    let detail = state.map_or("not known".into(), |state| state.err().unwrap_or("in place".into()));
    DashboardLink { link: kind.into(), name, ok, detail }
}

impl Look<'_> {
    fn state_of(&mut self, thing: &Thing, record: &Record, ledger: &Ledger) -> Option<Result<(), String>> {
        let sight = self.gather(Timestamp::MIN, |look| look.sight(thing, record, ledger)).0?;
        Some(match sight.measure {
            _ if sight.is_foreign => Err("one that the engine did not create".into()),
            Measure::InPlace => Ok(()),
            Measure::Differs(how) if how.contains(" instead of ") => Err(format!("set to {how}")),
            measure => Err(measure.describe()),
        })
    }

    fn outputs(&mut self, target: &Target) -> DashboardLink {
        let schema = self.facts.platform.names(&target.org).output_schema(&target.app, &target.variant);
        let wanted = self
            .facts
            .platform
            .catalog
            .runnable(target)
            .and_then(|it| it.version.logic.outputs())
            .unwrap_or_default();
        let tables =
            self.listing(ListingKey::TablesIn(schema.clone()), None).map(|listing| match &listing.content {
                Content::Tables(tables) => tables.keys().cloned().collect(),
                _ => BTreeSet::new(),
            });
        let lacking = wanted
            .iter()
            .map(output_table)
            .find(|table| tables.as_ref().is_some_and(|tables| !tables.contains(table)));
        let state = tables.map(|tables| {
            if lacking.is_some() || tables.is_empty() {
                Err("missing until a run makes it".into())
            } else {
                Ok(())
            }
        });
        link_of(
            "output_table",
            lacking.map_or(format!("{schema}.*"), |table| schema.child(table).to_string()),
            state,
        )
    }
}
