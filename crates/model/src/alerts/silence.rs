//! What a silence covers, and how its end is given.

use jiff::{SignedDuration, Timestamp};

use crate::view::{Alert, AlertHit, Silence};

const LONGEST: SignedDuration = SignedDuration::from_hours(366 * 24);

impl Silence {
    fn covers(&self, alert: &Alert, hit: Option<&AlertHit>) -> bool {
        let allows =
            |wanted: &Option<String>, given: Option<&String>| wanted.is_none() || wanted.as_ref() == given;
        (allows(&self.cause, Some(&alert.cause.id)) || allows(&self.cause, alert.cause.name.as_ref()))
            && self.kind.is_none_or(|kind| kind == alert.kind)
            && allows(&self.org, hit.map(|hit| &hit.org))
            && allows(&self.app, hit.and_then(|hit| hit.app.as_ref()))
    }
}

/// An alert that hits several orgs is silent only while each of them is.
pub(super) fn silent_until(alert: &Alert, silences: &[Silence], now: Timestamp) -> Option<Timestamp> {
    let end = |hit| silences.iter().filter(|it| it.covers(alert, hit)).map(|it| it.until).max();
    let until = if alert.hits.is_empty() { end(None) } else { alert.hits.iter().map(Some).map(end).min()? };
    until.filter(|until| *until > now)
}

pub fn parse_until(text: &str, now: Timestamp) -> Result<Timestamp, String> {
    let until = crate::future_time(text, now)?;
    if until.duration_since(now) > LONGEST { Err("a silence lasts a year at most".into()) } else { Ok(until) }
}
