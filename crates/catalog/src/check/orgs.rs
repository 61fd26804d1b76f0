//! Rules for orgs: their installs and variants.

use std::collections::BTreeMap;

use evergrant_core::Key;

use super::{Checker, KeyPath, MAX_SUGGESTIONS, install_path, section, version_path};
use crate::{
    Install, Org, Piece, SCHEDULE_WORDS, Schedule, ScheduleError, Variant, Version, nearest, time_zone,
};

impl Checker<'_> {
    pub(super) fn orgs(&mut self) {
        // Most orgs share a few schedules, and proving that one never fires is slow.
        let mut verdicts = BTreeMap::<&str, Option<ScheduleError>>::new();
        for (key, org) in &self.catalog.orgs {
            self.labels(&KeyPath::of("orgs", key), &[("title", &org.title), ("contact", &org.contact)]);
            if org.credit_quota.is_some_and(|it| !(0.001..=1e6).contains(&f64::from(it))) {
                let help = "leave it out for no quota, or suspend the org to stop all its use";
                self.fault(
                    &KeyPath::of("orgs", key).at("credit_quota"),
                    "a quota is from 0.001 to 1,000,000 credits",
                    help,
                );
            }
            self.spelling(key, org);
            for (app, install) in &org.installs {
                let path = install_path(key, app);
                self.install(&path, app, install);
                for (name, variant) in &install.variants {
                    let path = path.at("variants").at(name);
                    if let Some(text) = &variant.schedule
                        && let Some(error) =
                            verdicts.entry(text).or_insert_with(|| text.parse::<Schedule>().err())
                    {
                        self.bad_schedule(&path.at("schedule"), text, error);
                    }
                    if let Some(name) = variant.timezone.as_ref().filter(|name| time_zone(name).is_none()) {
                        self.bad_time_zone(&path.at("timezone"), name);
                    }
                }
            }
        }
    }

    /// `org()` binds the key in its usual form, which a filter on the typed one would never match.
    fn spelling(&mut self, key: &Key, org: &Org) {
        let Some(typed) = &org.typed_as else { return };
        let home = KeyPath::of("orgs", key);
        if typed == key.as_str() || typed != typed.trim() || typed.parse().as_ref() != Ok(key) {
            let message = format!("`{}` is not another spelling of `{key}`", typed.escape_debug());
            return self.fault(&home.at("typed_as"), message, "leave it out; an org can have any `title`");
        }
        for (app, install) in &org.installs {
            if self.catalog.version_of(app, install).is_some_and(|it| it.logic.calls(&Piece::Org)) {
                let message = format!("`{app}` uses `org()`, which for org `{typed}` gives `{key}`");
                let help = format!(
                    "if its rows have `{key}`, spell the key so, in its file or with `evergrant org set {key} --respell`; \
                     if they have `{typed}`, give the source a `tenant_column` and the org `tenant: {typed}`, and leave out `org()`"
                );
                self.clash(&install_path(key, app), &home, message, help);
            }
        }
    }

    fn install(&mut self, path: &KeyPath, key: &Key, install: &Install) {
        for (alias, table) in &install.sources {
            self.declared(&path.at("sources").at(alias), table);
        }
        if let Some(custom) = &install.custom {
            self.labels(&path.at("custom"), &[("maintainer", &custom.maintainer)]);
        }
        let Some(app) = self.catalog.apps.get(key) else {
            return self.unknown(path, "app", key, &section("apps"), self.catalog.apps.keys());
        };
        let Some(version) = app.versions.get(&install.version) else {
            let home = KeyPath::of("apps", key).at("versions");
            return self.unknown(&path.at("version"), "version", install.version, &home, app.versions.keys());
        };
        let home = version_path(key, install.version);
        for alias in install.sources.keys().filter(|alias| !version.sources.contains_key(alias)) {
            let place = path.at("sources").at(alias);
            if version.shared.contains_key(alias) {
                self.fault(
                    &place,
                    format!("`{alias}` is a shared model, which an install cannot replace"),
                    "remove it here",
                );
            } else {
                self.unknown(&place, "source alias", alias, &home.at("sources"), version.sources.keys());
            }
        }
        for (name, variant) in &install.all_variants() {
            self.params(&path.at("variants").at(name), name, variant, &home.at("params"), version);
        }
    }

    fn params(&mut self, path: &KeyPath, name: &Key, variant: &Variant, home: &KeyPath, version: &Version) {
        let path = path.at("params");
        let mut misspelt = Vec::new();
        for (key, value) in &variant.params {
            if version.params.contains_key(key) {
                self.value(&path.at(key), version, key, value);
            } else {
                if self.faults.len() < MAX_SUGGESTIONS {
                    misspelt.extend(nearest(key.as_str(), version.params.keys()));
                }
                self.unknown(&path.at(key), "parameter", key, home, version.params.keys());
            }
        }
        for (key, param) in &version.params {
            // A procedure that was imported is worth watching before anyone knows what to call it with.
            let is_needed = !version.logic.is_watched() && !version.takes_run_date(key);
            let unset = is_needed && param.default.is_none() && !variant.params.contains_key(key);
            if unset && !misspelt.contains(&key.to_string()) && self.was_read(&path.at(key)) {
                let message =
                    format!("variant `{name}` does not set parameter `{key}`, which has no default");
                let help = format!("set it under `variants > {name} > params`, or give it a `default`");
                self.clash(&path, &home.at(key), message, help);
            }
        }
    }

    fn bad_schedule(&mut self, path: &KeyPath, text: &str, error: &ScheduleError) {
        let help = match nearest(text, SCHEDULE_WORDS.map(|(word, _)| word)) {
            Some(word) => format!("did you mean `{word}`?"),
            None => "write minute, hour, day of month, month and day of week: \"30 6 * * 1-5\" is 06:30 on weekdays".into(),
        };
        self.fault(path, format!("`{text}` is not a schedule: {error}"), help);
    }

    fn bad_time_zone(&mut self, path: &KeyPath, name: &str) {
        let zones = || jiff::tz::db().available();
        let city = format!("/{}", name.replace(' ', "_")).to_lowercase();
        let help = match zones().find(|zone| zone.as_str().to_lowercase().ends_with(&city)) {
            Some(zone) => format!("did you mean `{zone}`?"),
            None => self.suggestion(name, zones(), "use an IANA name, such as `Europe/Oslo` or `UTC`"),
        };
        self.fault(path, format!("unknown time zone `{name}`"), help);
    }
}
