//! Which of a schedule's slots have come.

use jiff::{Timestamp, tz::TimeZone};

use crate::catalog::{Schedule, Variant, time_zone};

/// After a longer stop, slots are no longer counted one by one.
const MOST_COUNTED: u32 = 1000;

/// A schedule in its time zone.
pub struct Rule(Schedule, TimeZone);

#[derive(Debug, PartialEq)]
pub struct Due {
    /// The latest slot that has come. One run serves it and all before it.
    pub slot: Timestamp,
    /// The slots before it.
    pub missed: u32,
    pub next: Option<Timestamp>,
}

impl Rule {
    /// Changes when the variant's slots do. `None` without a schedule.
    pub fn text(variant: &Variant) -> Option<String> {
        Some(format!("{} {}", variant.schedule.as_ref()?, variant.timezone.as_deref().unwrap_or("UTC")))
    }

    pub fn of(variant: &Variant) -> Option<Rule> {
        let zone = variant.timezone.as_deref().map_or(Some(TimeZone::UTC), time_zone)?;
        Some(Rule(variant.schedule.as_ref()?.parse().ok()?, zone))
    }

    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        self.0.next_after(time, &self.1)
    }

    /// Steps from slot to slot: from `now`, a time that the clock change repeats could come again.
    pub fn due(&self, first: Timestamp, now: Timestamp) -> Due {
        let mut due = Due { slot: first, missed: 0, next: self.next_after(first) };
        while let Some(slot) = due.next.filter(|next| *next <= now) {
            let from = if due.missed + 1 < MOST_COUNTED { slot } else { now };
            due = Due { slot, missed: due.missed + 1, next: self.next_after(from) };
        }
        due
    }
}
