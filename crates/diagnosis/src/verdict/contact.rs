//! Whom to ask about a cause.

use evergrant_api::{Cause, CustomSetup};
use evergrant_core::Name;

use super::Diagnoser;
use crate::distinct;

/// The contact that all of them have, if there is one.
fn common(contacts: impl Iterator<Item = Option<String>>) -> Option<String> {
    <[Option<String>; 1]>::try_from(distinct(contacts)).ok().and_then(|[contact]| contact)
}

impl Diagnoser<'_> {
    pub(super) fn contact(&self, cause: Cause, table: Option<&Name>) -> Option<String> {
        let (catalog, work) = (&self.platform.catalog, self.work);
        let of_source = |table: &Name| {
            catalog.sources.get(table).filter(|_| self.platform.may_read(&work.org, table))?.contact.clone()
        };
        let source = || table.and_then(of_source).or_else(|| of_source(work.beneath()?.0));
        // A pasted error may be from any of several apps, and is then for no contact that only some of them have.
        let app =
            || common(work.installs(self.platform).map(|(app, ..)| catalog.apps.get(app)?.contact.clone()));
        let maintainers = || {
            work.installs(self.platform).map(|(_, install, _)| install.custom.as_ref()?.maintainer.clone())
        };
        let maintainer = || common(maintainers());
        let org = || catalog.orgs.get(&work.org)?.contact.clone();
        match cause {
            Cause::None => self
                .sources
                .iter()
                .find(|source| source.lost_right().is_some())
                .and_then(|source| of_source(source.table)),
            // These are for an account admin, or for whoever runs the engine. The catalog names neither.
            Cause::ServiceBlip
            | Cause::DbtUnavailable
            | Cause::NetworkPolicy
            | Cause::LoginRefused
            | Cause::AccountProblem
            | Cause::DatabaseMissing
            | Cause::RunnerPrivilegeMissing => None,
            Cause::SourceBroken | Cause::SourceChanged | Cause::Unknown => source(),
            Cause::DataError => source()
                .or_else(|| self.has_run_well().then(|| self.common_contact())?)
                .or_else(app)
                .or_else(maintainer)
                .or_else(org),
            Cause::UndeclaredSource
            | Cause::AppError
            | Cause::CheckFailed
            | Cause::LimitReached
            | Cause::ProcedureMissing
            | Cause::ReaderAccessMissing => app().or_else(maintainer).or_else(org),
            Cause::DeclaredGrantMissing => maintainers().flatten().next().or_else(org).or_else(app),
            Cause::WarehouseUnavailable => org().or_else(app),
            _ => source().or_else(maintainer).or_else(app).or_else(org),
        }
    }

    /// The one who looks after all of its sources, if there is one.
    fn common_contact(&self) -> Option<String> {
        common(
            self.work.sources.iter().map(|table| self.platform.catalog.sources.get(table)?.contact.clone()),
        )
    }

    pub(super) fn custom(&self) -> Option<CustomSetup> {
        let declared = self
            .work
            .installs(self.platform)
            .find_map(|(app, install, _)| Some((app, install.custom.as_ref()?)));
        let mut reasons =
            Vec::from_iter(declared.map(|(app, _)| format!("the install of {app} is marked as custom")));
        let by_source: Vec<_> = self
            .sources
            .iter()
            .map(|source| (source.table, source.custom_reasons()))
            .filter(|(_, reasons)| !reasons.is_empty())
            .collect();
        let keeper = by_source
            .iter()
            .find_map(|(table, _)| self.platform.catalog.sources.get(*table)?.contact.clone());
        reasons.extend(by_source.into_iter().flat_map(|(_, reasons)| reasons));
        let custom = declared.map(|(_, custom)| custom.clone()).unwrap_or_default();
        (!reasons.is_empty()).then(|| CustomSetup {
            reasons,
            maintainer: custom.maintainer.or(keeper),
            note: custom.note,
        })
    }
}
