//! The time that a report is for.

use jiff::{SignedDuration, Timestamp, civil, tz::TimeZone};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    At(Timestamp),
    /// Any time from the first to the second.
    During(Timestamp, Timestamp),
}

impl When {
    pub fn parse(text: &str, now: Timestamp) -> Result<When, String> {
        let text = text.trim();
        let bare = text.strip_suffix(" UTC").unwrap_or(text);
        let in_utc = bare.parse::<civil::DateTime>().and_then(|time| TimeZone::UTC.to_timestamp(time));
        let time = text.parse::<Timestamp>().or(in_utc).map_err(|_| {
            format!(
                "`{}` is not a date or a time, such as 2026-03-02 or 2026-03-02T18:00:00Z",
                text.escape_debug()
            )
        })?;
        // The caller's clock may be a little ahead.
        if time.duration_since(now) > SignedDuration::from_mins(1) {
            return Err(format!("{text} has not come yet"));
        }
        let end_of_day = || time + SignedDuration::from_hours(24) - SignedDuration::from_micros(1);
        Ok(if text.contains([':', 'T', 't']) {
            When::At(time.min(now))
        } else {
            When::During(time, end_of_day().min(now))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_its_whole_day_and_a_time_without_an_offset_is_in_utc() {
        let at = |text: &str| format!("2026-03-{text}Z").parse::<Timestamp>().unwrap();
        let (now, six) = (at("03T12:00:00"), Some(When::At(at("02T18:00:00"))));
        for (text, when) in [
            ("2026-03-02", Some(When::During(at("02T00:00:00"), at("02T23:59:59.999999")))),
            (" 2026-03-03 ", Some(When::During(at("03T00:00:00"), now))),
            ("2026-03-02T18:00:00Z", six),
            ("2026-03-02 19:00+01:00", six),
            ("2026-03-02 18:00", six),
            ("2026-03-02 18:00:00 UTC", six),
            ("2026-03-03T12:01:00Z", Some(When::At(now))),
            ("2026-03-03T12:01:01Z", None),
            ("2026-03-04", None),
            ("yesterday", None),
        ] {
            assert_eq!(When::parse(text, now).ok(), when, "{text}");
        }
    }
}
