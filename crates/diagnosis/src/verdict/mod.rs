//! From the gaps in an org's work, and from its error, to the first cause that applies.

mod complaint;
mod contact;
mod notes;
mod relevance;
mod unseen;

use std::collections::BTreeSet;

use evergrant_api::{Cause, Diagnosis, Layer, ResourceView};
use evergrant_catalog::{Install, Platform};
use evergrant_core::{ChangedBy, EventKind, FindingKind, Key, Mode, Name, State, comma_list};
use evergrant_snowflake::{
    SELECT, Securable,
    fix::{self, FixStatement},
};

use super::{
    Case, Evidence, Verdict, Work, all, distinct,
    durations::Durations,
    gap::{FixedBy, Gap, Symptom},
    login,
    org::OrgAccess,
    source::{SourceAccess, layer},
};

struct Diagnoser<'a> {
    case: &'a Case<'a>,
    platform: &'a Platform,
    work: &'a Work,
    evidence: &'a Evidence,
    sources: Vec<SourceAccess<'a>>,
    org: OrgAccess<'a>,
    durations: Durations,
}

pub(super) fn of(case: &Case, work: &Work, evidence: &Evidence) -> Verdict {
    let (sources, org, durations) = (
        SourceAccess::all(case, work, evidence),
        OrgAccess::new(case, work, evidence),
        Durations::of(&case.stored.runs),
    );
    Diagnoser { case, platform: case.platform, work, evidence, sources, org, durations }.verdict()
}

impl Diagnoser<'_> {
    /// All that is out of place, whatever the error. The org's own come first, since the rest is granted to its roles.
    fn gaps(&self) -> Vec<Gap> {
        let mut found = self.org.gaps();
        if found.iter().all(|gap| gap.symptom != Symptom::Login) {
            found.extend(login::gap(self.case, &self.work.runner(self.platform), self.evidence));
        }
        for source in &self.sources {
            let of_access = source.gaps();
            let is_reached = of_access.iter().all(|gap| gap.bypassed);
            found.extend(of_access);
            found.extend(source.broken_view().or_else(|| source.changed_columns()).filter(|_| is_reached));
        }
        found
    }

    /// The gap that matters most, and all that stand in the way with it.
    fn judge(&self, found: &[Gap]) -> (Gap, Vec<Gap>) {
        let work = self.work;
        let is_access_error = work.clue.as_ref().is_none_or(|clue| clue.is_about_access());
        let mut gaps = Vec::from_iter(found.iter().filter(|gap| !gap.bypassed || is_access_error).cloned());
        if let Some(precise) = self.undeclared().or_else(|| self.beneath()) {
            gaps.retain(|gap| !matches!(&gap.symptom, Symptom::BrokenView(view) if work.beneath().is_some_and(|it| it.0 == view)));
            gaps.push(precise);
        }
        let (mut causes, others): (Vec<Gap>, Vec<Gap>) =
            gaps.into_iter().filter(|gap| gap.cause != Cause::None).partition(|gap| self.could_cause(gap));
        if causes.iter().all(|gap| gap.cause == Cause::ReaderAccessMissing) {
            causes.extend(self.of_error(!causes.is_empty()));
        }
        let named = work.named_sources(self.platform);
        let weightiest = |gaps: &[Gap]| {
            let rank = |gap: &&Gap| {
                let is_named = gap.table.as_ref().is_some_and(|table| named.contains(table));
                (
                    gap.cause == Cause::ReaderAccessMissing,
                    gap.bypassed,
                    gap.fixed_by == FixedBy::Engine,
                    gap.cause,
                    !is_named,
                )
            };
            gaps.iter().min_by_key(rank).cloned()
        };
        // Another app's gaps are not in this one's way, and a pasted error may not say which app it is from.
        let is_harmful = |gap: &Gap| gap.stops_runs() || gap.cause == Cause::ReaderAccessMissing;
        let others = Vec::from_iter(others.into_iter().filter(|gap| is_harmful(gap) && work.app().is_some()));
        let first = weightiest(&causes).unwrap_or_else(|| {
            let clear = self.all_clear();
            // What failed the last run is mended, so the question is now about the next.
            weightiest(&others).filter(|_| clear.cause == Cause::None && !work.is_pasted()).unwrap_or(clear)
        });
        let is_of_readers = |gap: &Gap| gap.cause == Cause::ReaderAccessMissing;
        let in_the_way = causes
            .into_iter()
            .chain(others)
            .filter(|gap| is_of_readers(gap) == is_of_readers(&first))
            .collect();
        (first, in_the_way)
    }

    /// Whether a pre-flight or a retry would close these gaps, as things stand.
    fn engine_mends(&self, gaps: &[Gap]) -> bool {
        let stored = &self.case.stored;
        let has_rights = !stored
            .findings
            .iter()
            .any(|it| matches!(it.kind, FindingKind::RightsLost | FindingKind::UnfitRole));
        let may_write = has_rights && self.platform.mode_of(&self.work.org) == Mode::Repair;
        // Its right to grant a source has just been read, and it starts over if that has changed since the red, as
        // another fix shows. For the rest, its failed tries are all that is known.
        let has_given_up = |gap: &Gap| {
            let is_as_it_was = |red: &ResourceView| {
                !matches!(gap.symptom, Symptom::Source(_))
                    || (!red.attempts.is_empty()
                        && red.fix_sql.iter().cloned().eq(gap.fix.iter().map(FixStatement::sql)))
            };
            let mut states = gap.resources.iter().filter_map(|id| stored.states.get(id));
            states.any(|it| it.state == State::Failed && is_as_it_was(it))
        };
        gaps.iter().all(|gap| {
            gap.fixed_by == FixedBy::Engine && (gap.resources.is_empty() || (may_write && !has_given_up(gap)))
        })
    }

    fn fix(&self, first: &Gap, in_the_way: &[Gap], found: &[Gap]) -> Vec<FixStatement> {
        let for_a_person = Vec::from_iter(in_the_way.iter().filter(|gap| gap.fixed_by == FixedBy::Person));
        let gaps = match first.cause {
            Cause::None => {
                let barred =
                    self.sources.iter().filter(|it| it.lost_right().is_some() && it.gaps().is_empty());
                return distinct(barred.flat_map(SourceAccess::fix));
            }
            _ if first.fix.is_empty() => Vec::new(),
            _ if !for_a_person.is_empty() && self.platform.mode_of(&self.work.org) == Mode::Repair => {
                for_a_person
            }
            // The roles and grants that stop no run go with the rest, in the order in which they can be made.
            _ => {
                let is_wanted = |gap: &&Gap| {
                    !gap.stops_runs() && gap.columns.is_none() && !gap.fix.is_empty()
                        || in_the_way.iter().any(|it| it.text == gap.text)
                };
                found.iter().filter(is_wanted).chain(in_the_way).collect()
            }
        };
        if gaps.iter().any(|gap| gap.fix.is_empty()) {
            Vec::new()
        } else {
            distinct(gaps.iter().flat_map(|gap| gap.fix.clone()))
        }
    }

    fn next_step(&self, first: &Gap, in_the_way: &[Gap], retry_helps: bool, has_fix: bool) -> Option<String> {
        let org = &self.work.org;
        let of_person = in_the_way
            .iter()
            .filter(|gap| gap.fixed_by == FixedBy::Person)
            .find_map(|gap| gap.next_step.clone());
        Some(match first.next_step.clone().filter(|_| first.fixed_by == FixedBy::Person).or(of_person) {
            Some(step) => step,
            None if retry_helps && first.cause == Cause::ReaderAccessMissing => {
                format!("Run `evergrant retry --org {org}`.")
            }
            None if retry_helps && in_the_way.iter().all(|gap| gap.resources.is_empty()) => {
                "Run it again.".into()
            }
            None if retry_helps => "Run it again. The engine mends this first.".into(),
            None if has_fix => return None,
            None if first.cause == Cause::None && in_the_way.is_empty() => "Nothing needs doing.".into(),
            None => format!(
                "Follow the next step of each entry in `evergrant resources --org {org} --state failed`, or let the engine repair."
            ),
        })
    }

    fn verdict(&self) -> Verdict {
        let (work, found) = (self.work, self.gaps());
        let ((first, in_the_way), named) = (self.judge(&found), work.named_sources(self.platform));
        let fixed_by =
            in_the_way.iter().chain([&first]).map(|gap| gap.fixed_by).max().unwrap_or(first.fixed_by);
        let retry_helps = fixed_by == FixedBy::Engine && self.engine_mends(&in_the_way);
        let fix = self.fix(&first, &in_the_way, &found);
        let next_step = self.next_step(&first, &in_the_way, retry_helps, !fix.is_empty());
        let advice = fix::advice(&fix, next_step, &mut self.evidence.view()).unwrap_or_default();
        let table = first.table.clone().or_else(|| named.first().filter(|_| named.len() == 1).cloned());
        let (custom_setup, disagreements) = (self.custom(), self.disagreements(&found));
        let mut notes = Vec::from_iter(
            found.iter().filter(|gap| gap.text != first.text).map(|gap| format!("Also: {}", gap.text)),
        );
        notes.truncate(12);
        notes.extend(self.notes(&first, fixed_by));
        let suspect = self.sources.iter().find(|source| Some(source.table) == first.table.as_ref());
        let is_a_change = !first.resources.is_empty()
            || matches!(
                first.cause,
                Cause::TableMissing
                    | Cause::SourceChanged
                    | Cause::SourceBroken
                    | Cause::NetworkPolicy
                    | Cause::LoginRefused
            );
        let suspects = [first.object.clone()]
            .into_iter()
            .chain(suspect.map(|source| source.proxy.to_string()))
            .filter(|name| is_a_change && name.parse::<Name>().is_ok());

        let diagnosis = Diagnosis {
            cause: first.cause,
            summary: first.text.clone(),
            table: table.as_ref().map(Name::to_string),
            object: Some(first.object.clone()).filter(|object| !object.is_empty()),
            layers: self.layers(),
            runner: self.org.runner(),
            fix_sql: advice.sql,
            run_as: advice.run_as,
            next_step: advice.next_step,
            columns: first.columns.clone(),
            contact: self.contact(first.cause, table.as_ref()),
            retry_helps,
            custom: custom_setup.is_some(),
            custom_setup,
            engine_agreed: disagreements.is_empty(),
            disagreements,
            other_orgs: first.other_orgs.iter().map(Key::to_string).collect(),
            notes: distinct(notes),
            chain: self.chain(),
            suggested_schedule: self.suggestion().filter(|_| first.cause == Cause::SourceLate),
            sources: self.sources.iter().map(SourceAccess::check).collect(),
            changes: self.changes(&found),
            suspects: suspects.collect(),
            evidence: self.evidence.shown(&self.names()),
            ..Diagnosis::blank(self.subject(), self.case.now)
        };
        Verdict { diagnosis, worth_a_rerun: retry_helps && first.cause != Cause::ReaderAccessMissing }
    }

    fn subject(&self) -> String {
        let work = self.work;
        if let Some((role, table)) = work.role.as_ref().zip(work.sources.first()) {
            return format!("role {role} on {table}");
        }
        let install = |(app, install, _): (&Key, &Install, _)| {
            let variant = work.apps.get(app).cloned().flatten().map(|variant| format!("/{variant}"));
            format!("{}/{app}{} (version {})", work.org, variant.unwrap_or_default(), install.version)
        };
        Some(comma_list(work.installs(self.platform).map(install)))
            .filter(|all| !all.is_empty())
            .unwrap_or_else(|| work.org.to_string())
    }

    fn layers(&self) -> Vec<Layer> {
        let each: Vec<Layer> = self.sources.iter().flat_map(SourceAccess::layers).collect();
        let merged = |number: u8| {
            let these = each.iter().filter(|layer| layer.layer == number);
            let broken =
                these.clone().filter(|layer| layer.ok == Some(false)).map(|layer| layer.detail.as_str());
            layer(number, all(these.map(|layer| layer.ok)), Vec::from_iter(broken).join("; "))
        };
        (1..=3).map(merged).collect()
    }

    fn changes(&self, gaps: &[Gap]) -> Vec<ChangedBy> {
        let events = &self.case.stored.events;
        let ids = gaps.iter().flat_map(|gap| &gap.resources);
        // An earlier drift of the same resource has been repaired since, and had another cause.
        let latest = ids.filter_map(|id| {
            events.iter().find(|event| {
                event.resource == **id && matches!(event.kind, EventKind::Drift | EventKind::Repaired)
            })
        });
        distinct(latest.filter_map(|event| event.changed_by.clone()))
    }

    fn suggestion(&self) -> Option<String> {
        self.durations.suggestion(&self.platform.catalog.runnable(&self.work.target()?)?.variant)
    }

    fn chain(&self) -> Vec<String> {
        let ends = self.work.role.iter().zip(&self.sources).flat_map(|(role, source)| {
            let reach = self.evidence.reach(role);
            let routes = self.evidence.routes(&reach, SELECT, &Securable::Table(source.table.clone()));
            routes.first().map_or_else(|| vec![role.clone(), source.proxy.clone()], |chain| (*chain).clone())
        });
        distinct(ends).iter().map(ToString::to_string).collect()
    }

    fn names(&self) -> BTreeSet<String> {
        let of_sources = self.sources.iter().flat_map(|source| {
            let table = source.table;
            [
                table.to_string(),
                table.schema().to_string(),
                table.database().to_string(),
                table.last().as_str().into(),
                source.proxy.as_str().into(),
            ]
        });
        of_sources.chain(self.org.names()).chain(["MANAGE GRANTS".into()]).collect()
    }
}
