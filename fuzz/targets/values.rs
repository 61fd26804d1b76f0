//! Any text can be read as each kind of value, and a value that is read is written back as text that means the same.
#![no_main]

use std::{fmt::Debug, str::FromStr};

use evergrant_access::When;
use evergrant_catalog::{AccountName, GrantTarget, OrgRole, Pattern, Period, Schedule, Size};
use evergrant_core::{AccountKey, Credits, future_time, spreadsheet};

fn round_trip<T: FromStr + ToString + PartialEq + Debug>(text: &str) {
    if let Ok(value) = text.parse::<T>() {
        assert_eq!(value.to_string().parse().ok(), Some(value));
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    round_trip::<AccountKey>(text);
    round_trip::<AccountName>(text);
    round_trip::<GrantTarget>(text);
    round_trip::<OrgRole>(text);
    round_trip::<Pattern>(text);
    round_trip::<Period>(text);
    round_trip::<Size>(text);
    assert_eq!(spreadsheet::unescape(&spreadsheet::escape(text)), text);

    let now = "2026-09-15T12:00:00Z".parse().expect("a time");
    _ = (When::parse(text, now), future_time(text, now), text.parse::<Schedule>(), text.parse::<Credits>());
});
