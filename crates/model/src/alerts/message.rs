//! The wording of a message, whatever its channel.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::view::{Alert, AlertKind, AlertMessage};

const MOST_NAMED: usize = 100;

impl AlertMessage {
    /// `first` and `others` share a kind and a cause. `site` is the console's public address.
    pub fn of(first: &Alert, others: &[Alert], site: &str, at: Timestamp) -> AlertMessage {
        let all = || [first].into_iter().chain(others);
        let orgs: BTreeSet<&String> = all().flat_map(|alert| &alert.hits).map(|hit| &hit.org).collect();
        let count = 1 + others.len();
        let (one, many) = match first.kind {
            AlertKind::RunFailed => ("Run failed", "runs failed"),
            AlertKind::RunRecovered => ("Run recovered", "runs recovered"),
            AlertKind::SlotMissed => ("Schedule missed", "schedules missed"),
            AlertKind::Outage => ("Outage", "outages"),
            AlertKind::OutageEnded => ("Outage ended", "outages ended"),
            AlertKind::Red => ("Needs a person", "resources need a person"),
            AlertKind::Finding => ("Serious finding", "serious findings"),
            AlertKind::Cleared => ("Cleared", "alerts cleared"),
            AlertKind::Report => ("Report", "reports"),
            AlertKind::Test => ("Test", "tests"),
        };
        let mut title = if count == 1 { format!("{one}: {}", first.name) } else { format!("{count} {many}") };
        if orgs.len() > 1 {
            title += &format!(" in {} orgs", orgs.len());
        }
        if let Some(cause) = &first.cause.name {
            title += &format!(" ({cause})");
        }
        AlertMessage {
            kind: first.kind,
            at,
            title,
            cause: first.cause.clone(),
            text: first.text.clone(),
            count: count as u64,
            names: all().take(MOST_NAMED).map(|alert| alert.name.clone()).collect(),
            orgs: orgs.into_iter().take(MOST_NAMED).cloned().collect(),
            contact: first.contact.clone(),
            fix_sql: first.fix_sql.clone(),
            command: first.command.clone(),
            link: format!("{}{}", site.trim_end_matches('/'), first.link),
        }
    }

    /// What people are shown below the text, each with its label.
    pub fn details(&self) -> Vec<(&'static str, String)> {
        let (cause, unnamed) = (&self.cause, self.count.saturating_sub(self.names.len() as u64));
        let more = if unnamed > 0 { format!(", and {unnamed} more") } else { String::new() };
        let on = cause.object.as_ref().map(|object| format!(" on {object}")).unwrap_or_default();
        let recurs = !self.kind.is_an_end() && !matches!(self.kind, AlertKind::Report | AlertKind::Test);
        let details = [
            ("Cause", cause.name.as_ref().map(|name| format!("{name}{on}"))),
            ("Shown above", self.names.first().filter(|_| self.count > 1).cloned()),
            ("All", (self.count > 1).then(|| self.names.join(", ") + &more)),
            ("Orgs", (self.count == 1 && !self.orgs.is_empty()).then(|| self.orgs.join(", "))),
            ("Contact", self.contact.clone()),
            ("Fix", (!self.fix_sql.is_empty()).then(|| self.fix_sql.join(";\n") + ";")),
            ("See", self.command.clone()),
            ("Silence", recurs.then(|| format!("evergrant alerts silence {} --until 4h", cause.id))),
        ];
        details.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
    }
}
