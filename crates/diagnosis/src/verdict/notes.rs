//! What a diagnosis adds to its cause: where the engine's state was wrong, and what else may matter.

use std::collections::BTreeSet;

use evergrant_api::Cause;
use evergrant_catalog::Version;
use evergrant_core::{Mode, ResourceId, Scope, State, comma_list};
use evergrant_reconcile::Provider;
use evergrant_snowflake::{Grant, Securable, USAGE};

use super::Diagnoser;
use crate::{
    gap::{FixedBy, Gap},
    source::SourceAccess,
};

impl Diagnoser<'_> {
    pub(super) fn disagreements(&self, gaps: &[Gap]) -> Vec<String> {
        let states = &self.case.stored.states;
        let rights = self.sources.iter().filter_map(SourceAccess::lost_right);
        let lost: BTreeSet<ResourceId> =
            gaps.iter().flat_map(|gap| gap.resources.clone()).chain(rights).collect();
        // A drift that only the run's own pre-flight found was still green when the run was asked for.
        let asked_at = self.work.run.as_ref().filter(|_| self.work.just_failed).map(|run| run.queued_at);
        let drifted_at =
            |id: &str| self.case.stored.ledgers.values().find_map(|ledger| ledger.get(id)?.sync.drifted_at());
        let was_green = |id| asked_at.is_some() && drifted_at(id) >= asked_at;
        let green = lost
            .iter()
            .filter_map(|id| states.get(id))
            .filter(|view| view.state == State::Synced || was_green(&view.id));
        let in_place =
            self.sources.iter().flat_map(SourceAccess::in_place).filter_map(|grant| states.get(&grant.id()));
        let red = in_place.filter(|view| matches!(view.state, State::Failed | State::Observed));
        let green = green.map(|view| {
            format!("The engine showed {} as synced, and Snowflake does not have it.", view.name)
        });
        green
            .chain(red.map(|view| {
                format!("The engine showed {} as {}, and Snowflake has it.", view.name, view.state)
            }))
            .collect()
    }

    /// Reds of this org that none of this work needs.
    fn unrelated_reds(&self) -> Option<String> {
        let work = self.work;
        let scopes = work.scopes().into_iter().filter(|scope| matches!(scope, Scope::Source(_)));
        let mut needed: BTreeSet<ResourceId> = scopes
            .flat_map(|scope| self.case.snowflake.resources(&scope))
            .map(|resource| resource.id)
            .collect();
        let runner = self.platform.names(&work.org).runner_role();
        needed.extend(
            self.sources
                .iter()
                .map(|source| Grant::to_role(USAGE, Securable::Role(source.proxy.clone()), &runner).id()),
        );
        needed.extend(self.org.ids().cloned());
        let failed = self
            .case
            .stored
            .states
            .values()
            .filter(|view| view.state == State::Failed && !needed.contains(&*view.id));
        let (count, apps) = (failed.clone().count(), BTreeSet::from_iter(failed.flat_map(|view| &view.apps)));
        let of_apps = if apps.is_empty() { String::new() } else { format!(" (of {})", comma_list(apps)) };
        let failed = if count == 1 {
            "1 unrelated failed resource".into()
        } else {
            format!("{count} unrelated failed resources")
        };
        (count > 0 && work.role.is_none()).then(|| {
            format!(
                "{} has {failed}{of_apps}. Those reds are not its concern: it needs none of them.",
                work.org
            )
        })
    }

    pub(super) fn notes(&self, first: &Gap, fixed_by: FixedBy) -> Vec<String> {
        let work = self.work;
        let mut notes: Vec<String> = self.sources.iter().flat_map(SourceAccess::notes).collect();
        if fixed_by != FixedBy::Person
            && !first.resources.is_empty()
            && self.platform.mode_of(&work.org) == Mode::Observe
        {
            notes.push(format!("{} is observe-only, so the engine mends this only once it is set to repair. Until then, run the SQL.", work.org));
        }
        let is_of_code = matches!(first.cause, Cause::AppError | Cause::DataError | Cause::LimitReached);
        if is_of_code && work.is_pasted() && work.apps.len() > 1 {
            notes
                .push("The error does not say which app it is from. Name the app to get its contact.".into());
        }
        if self.durations.rescued > 0 {
            notes.push(format!(
                "Scheduled runs that failed where a later manual one succeeded: {}.",
                self.durations.rescued
            ));
        }
        let empty = work.freshness().iter().filter(|source| {
            source.rows == Some(0) && matches!(first.cause, Cause::AppError | Cause::DataError)
        });
        notes.extend(empty.map(|source| format!("{} was empty when the run began.", source.table)));
        for (app, install, version) in work.installs(self.platform).filter(|_| first.table.is_some()) {
            let others = self.platform.catalog.apps.get(app).into_iter().flat_map(|app| &app.versions);
            let reads = |version: &Version| BTreeSet::from_iter(version.sources.values().cloned());
            for (number, other) in others
                .rev()
                .filter(|(number, other)| **number != install.version && reads(other) != reads(version))
                .take(3)
            {
                notes.push(format!(
                    "Version {number} of {app} reads {}, so orgs on it may fare differently.",
                    comma_list(reads(other))
                ));
            }
        }
        notes.extend(self.evidence.failures().map(|(_, message)| format!("Not read: {message}")).take(3));
        notes.extend(self.unrelated_reds());
        notes
    }
}
