//! Gives a service user a new key, with no moment in which a key that is in use does not work.
//!
//! The new key goes into the free one of Snowflake's two slots and is read back. Only then is it
//! used, and the old one is removed once nothing can be holding it any more.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Ident, Key, digest,
    ledger::{Entry, Record},
    resource::{Securable, Spec},
    view::{Finding, FindingKind, RotationState, ServiceKey},
};

/// Longer than one request to Snowflake can take, with all its resends.
pub const OVERLAP: Duration = Duration::from_mins(10);

/// Keys are named by their fingerprints.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rotation {
    /// Set until a new key is in use: how long the present one then stays.
    pub overlap: Option<Duration>,
    /// The new key, once it is stored.
    pub next: Option<String>,
    /// Earlier keys of ours, which have to go.
    pub old: Vec<String>,
    /// Until then, and until Sigma has the new key, they stay. Without it they go at once.
    pub old_until: Option<Timestamp>,
    /// It has stopped, until a person asks again.
    pub error: Option<String>,
}

/// Slots count from 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Move {
    MakeKey,
    Put(usize),
    Switch,
    Wait,
    Remove(usize),
    /// The other slot holds someone else's key.
    Refuse,
    Finish,
}

impl Rotation {
    /// `slots` has an empty text for a free one. `is_lent`: something else may still log in with an old key.
    pub fn next_move(&self, slots: &[String], is_lent: bool, now: Timestamp) -> Move {
        if let Some(slot) = slots.iter().position(|key| self.old.contains(key)) {
            let is_in_use = self.old_until.is_some_and(|until| now < until || is_lent);
            return if is_in_use { Move::Wait } else { Move::Remove(slot) };
        }
        match (self.overlap, &self.next, slots.iter().position(String::is_empty)) {
            (None, ..) => Move::Finish,
            (_, Some(next), _) if slots.contains(next) => Move::Switch,
            (_, _, None) => Move::Refuse,
            (_, Some(_), Some(free)) => Move::Put(free),
            (_, None, Some(_)) => Move::MakeKey,
        }
    }

    /// Whether the borrower with this record, such as a connection in Sigma, may still have an old key: its `new` one is unproved.
    pub fn is_lent_to(&self, borrower: &Record, new: Option<&String>) -> bool {
        borrower
            .key
            .as_ref()
            .is_some_and(|key| self.old.contains(key) || (Some(key) == new && borrower.writing))
    }

    /// Whether `key` is an old one that is still meant to work.
    pub fn spares(&self, key: Option<&String>) -> bool {
        self.old_until.is_some() && key.is_some_and(|key| self.old.contains(key))
    }

    pub fn finding(&self, user: &Ident, orgs: Vec<String>) -> Option<Finding> {
        let (error, resource) = (self.error.as_ref()?, Securable::User(user.clone()).id());
        let id = digest(&format!("rotation {resource} {error}"));
        let detail = format!(
            "The key of user {user} is not rotated: {error}. Mend that, then `evergrant rotate users`."
        );
        Some(Finding {
            orgs,
            resource: Some(resource),
            ..Finding::new(id, FindingKind::RotationFailed, detail)
        })
    }
}

impl Record {
    /// Also has a rotation that has stopped go on.
    pub fn ask_rotation(&mut self, overlap: Duration, now: Timestamp) {
        let rotation = self.rotation.get_or_insert_default();
        (rotation.overlap, rotation.error) = (Some(overlap), None);
        rotation.old_until = rotation.old_until.min(Some(now + overlap));
    }

    pub fn switch_key(&mut self, now: Timestamp) {
        let Some(Rotation { overlap: Some(overlap), next, .. }) = self.rotation.take() else { return };
        let old = Vec::from_iter(std::mem::replace(&mut self.key, next));
        (self.rotation, self.keyed_at) =
            (Some(Rotation { old, old_until: Some(now + overlap), ..Rotation::default() }), Some(now));
    }

    /// For a user that is created, or keyed afresh after an emergency. No earlier key of ours may survive that in the other slot.
    pub fn replace_key(&mut self, key: String, now: Timestamp) {
        let Rotation { next, mut old, .. } = self.rotation.take().unwrap_or_default();
        old.extend(next.into_iter().chain(self.key.take()).filter(|earlier| *earlier != key));
        self.rotation = (!old.is_empty()).then(|| Rotation { old, ..Rotation::default() });
        (self.key, self.keyed_at) = (Some(key), Some(now));
    }
}

impl Entry {
    /// How far the rotation has come, if this is a service user with a key of ours.
    pub fn service_key(&self, org: &Key, may_write: bool) -> Option<ServiceKey> {
        let Entry { spec: Spec::User { name, .. }, record } = self else { return None };
        let rotation = record.rotation.as_ref();
        let held_up = if may_write { record.red.clone() } else { Some("the org is observe-only".into()) };
        let error = rotation.and_then(|rotation| rotation.error.clone().or(held_up));
        let state = match rotation {
            _ if error.is_some() => RotationState::Failed,
            Some(rotation) if rotation.overlap.is_some() => RotationState::Rotating,
            Some(_) => RotationState::Overlapping,
            None => RotationState::Current,
        };
        Some(ServiceKey {
            org: org.to_string(),
            user: name.to_string(),
            fingerprint: record.key.clone()?,
            since: record.keyed_at,
            state,
            overlap_until: rotation.and_then(|rotation| rotation.old_until),
            error,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{at, key};

    const MINUTE: Duration = Duration::from_secs(60);

    fn keyed(key: &str) -> Record {
        Record { key: Some(key.into()), ..Record::default() }
    }

    fn next_move(record: &Record, slots: [&str; 2], is_lent: bool, second: i64) -> Move {
        record.rotation.as_ref().unwrap().next_move(&slots.map(Into::into), is_lent, at(second))
    }

    fn shown(record: &Record, may_write: bool) -> ServiceKey {
        let name = Ident::exact("U");
        let spec =
            Spec::User { name: name.clone(), role: name.clone(), warehouse: name, network_policy: None };
        Entry { spec, record: record.clone() }.service_key(&key("acme"), may_write).unwrap()
    }

    #[test]
    fn a_new_key_is_used_once_it_is_read_back_and_the_old_one_goes_once_nothing_holds_it() {
        let mut record = keyed("old");
        assert_eq!(shown(&record, false).state, RotationState::Current);
        record.ask_rotation(MINUTE, at(0));
        assert_eq!(
            [true, false].map(|it| shown(&record, it).state),
            [RotationState::Rotating, RotationState::Failed]
        );
        assert_eq!(next_move(&record, ["old", ""], false, 0), Move::MakeKey);
        record.rotation.as_mut().unwrap().next = Some("new".into());
        let moves =
            [["old", ""], ["old", "theirs"], ["old", "new"]].map(|slots| next_move(&record, slots, false, 0));
        assert_eq!(moves, [Move::Put(1), Move::Refuse, Move::Switch]);

        record.switch_key(at(10));
        let ServiceKey { fingerprint, since, state, overlap_until, .. } = shown(&record, true);
        assert_eq!(
            (&*fingerprint, since, state, overlap_until),
            ("new", Some(at(10)), RotationState::Overlapping, Some(at(70)))
        );
        let moves = [(false, 69), (true, 70), (false, 70)]
            .map(|(is_lent, second)| next_move(&record, ["old", "new"], is_lent, second));
        assert_eq!(moves, [Move::Wait, Move::Wait, Move::Remove(0)]);
        assert_eq!(next_move(&record, ["", "new"], false, 70), Move::Finish);

        let (rotation, new) = (record.rotation.clone().unwrap(), record.key.clone());
        let spared = ["old", "other"].map(|key| rotation.spares(Some(&key.into())));
        let borrowers = [("old", false), ("new", true), ("new", false), ("other", true)];
        let lent = borrowers
            .map(|(key, writing)| rotation.is_lent_to(&Record { writing, ..keyed(key) }, new.as_ref()));
        assert_eq!((spared, lent), ([true, false], [true, true, false, false]));

        // After a leak, asking again cuts the overlap short.
        record.ask_rotation(MINUTE / 6, at(20));
        assert_eq!(shown(&record, true).overlap_until, Some(at(30)));
    }

    #[test]
    fn after_an_emergency_every_earlier_key_goes_at_once() {
        let rotation =
            Rotation { next: Some("next".into()), old: vec!["older".into()], ..Rotation::default() };
        let mut record = Record { rotation: Some(rotation), ..keyed("old") };
        record.replace_key("fresh".into(), at(0));
        for earlier in ["older", "old", "next"] {
            assert_eq!(next_move(&record, ["fresh", earlier], true, 0), Move::Remove(1));
            assert!(!record.rotation.as_ref().unwrap().spares(Some(&earlier.into())));
        }
        let mut repeated = keyed("same");
        repeated.replace_key("same".into(), at(0));
        assert_eq!(repeated, Record { keyed_at: Some(at(0)), ..keyed("same") });
    }

    #[test]
    fn only_a_rotation_that_has_stopped_is_a_finding() {
        let finding = |error: Option<&str>| {
            Rotation { error: error.map(Into::into), ..Rotation::default() }
                .finding(&Ident::exact("U"), vec!["acme".into()])
        };
        let Finding { orgs, resource, .. } = finding(Some("refused")).unwrap();
        assert_eq!(
            (orgs, resource, finding(None)),
            (vec!["acme".into()], Some("snowflake:user:U".into()), None)
        );
    }
}
