//! When a write is tried again: the three tries, and the back-off from a grant that keeps being revoked.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    Reviewer, audit, decide::Decision, earliest, later, look::Look, plain_time, record::FLAP_WINDOW,
};
use crate::{
    digest_of,
    ledger::{Record, TRIES},
    resource::Resource,
    view::{Finding, FindingKind, State},
};

/// From this many unexplained drifts in a day, a grant is flapping.
const FLAPS: usize = 3;

/// The wait before the repair of a flapping grant, in pulses. It doubles with each further drift.
const BACK_OFF_PULSES: std::ops::RangeInclusive<u32> = 5..=360;

impl Reviewer<'_> {
    /// `conditions` gives what the step runs against. When that has changed, a red is tried again.
    pub(super) fn weigh_tries(
        &mut self,
        resource: &Resource,
        record: &mut Record,
        conditions: impl FnOnce(&mut Look) -> Option<Vec<String>>,
    ) -> Option<Decision> {
        let last = record.attempts.last().filter(|_| record.tries > 0 && !self.facts.ask.preview)?.clone();
        if record.tries < TRIES {
            let due = later(last.at, self.facts.timing.retry * 2u32.pow(record.tries - 1));
            let what = format!("try {} of {TRIES}, at {}", record.tries + 1, plain_time(due));
            return (due > self.facts.now).then(|| {
                earliest(&mut self.out.next_try, due);
                Decision::Wait(State::Transient, what)
            });
        }
        let (cause, evidence) = self.look.gather(Timestamp::MIN, |look| conditions(look));
        self.look.keep_an_eye_on(&evidence);
        if evidence.stale {
            return Some(Decision::Unknown);
        }
        let cause = cause.map(|conditions| digest_of(&conditions));
        if record.red.is_some() && cause.is_some() && cause != record.cause {
            record.tries = 0;
            return None;
        }
        record.cause = cause;
        Some(Decision::Red(self.explain_failure(resource, &last.error)))
    }

    pub(super) fn back_off(&mut self, record: &Record) -> Option<Decision> {
        let beyond = record.flaps.len().checked_sub(FLAPS)?;
        let last = *record.flaps.last().filter(|last| Some(**last) > record.placed_at)?;
        let ask = self.facts.ask;
        let pulses = (BACK_OFF_PULSES.start() << beyond.min(16)).min(*BACK_OFF_PULSES.end());
        let until = later(last, self.facts.timing.pulse.checked_mul(pulses).unwrap_or(Duration::MAX));
        (until > self.facts.now && !ask.impatient && !ask.preview && !record.writing).then(|| {
            earliest(&mut self.out.next_look, until);
            Decision::Wait(
                State::Observed,
                format!("a back-off, until {}: something keeps revoking it", plain_time(until)),
            )
        })
    }

    pub(super) fn report_flapping(&mut self, resource: &Resource, record: &Record) {
        let count = record.flaps.iter().filter(|at| later(**at, FLAP_WINDOW) > self.facts.now).count();
        if count >= FLAPS {
            let detail =
                format!("{} was revoked {count} times within a day. `events` shows by whom.", resource.spec);
            let finding = audit::finding(FindingKind::Flapping, &(), resource.id.clone(), detail);
            self.out.findings.push(Finding { orgs: self.orgs(), ..finding });
        }
    }
}
