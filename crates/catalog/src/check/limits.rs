//! How large a catalog and an org's lists may be.

use super::{Fault, KeyPath, section};
use crate::{Catalog, Org};

pub const MOST_ORGS: usize = 20_000;
pub(super) const MOST_GRANTS: usize = 2_000;
const MOST_ENTRIES: [(&str, usize); 3] = [("sources", 50_000), ("apps", 5_000), ("orgs", MOST_ORGS)];

pub(super) fn section_faults(catalog: &Catalog) -> Vec<Fault> {
    let sizes =
        [("sources", catalog.sources.len()), ("apps", catalog.apps.len()), ("orgs", catalog.orgs.len())];
    sizes.into_iter().filter_map(|(name, count)| check_size(name, count)).collect()
}

pub(super) fn list_faults(catalog: &Catalog) -> Vec<Fault> {
    let faults = catalog.orgs.iter().flat_map(|(key, org)| {
        lists(org).into_iter().filter(|(_, count, most)| count > most).map(move |(name, count, most)| Fault {
            path: KeyPath::of("orgs", key).at(name).0,
            message: format!("`{name}` has {count} entries, and the limit is {most}"),
            help: Some("leave some out".into()),
            other_path: None,
        })
    });
    faults.collect()
}

/// Each with its length and its limit.
fn lists(org: &Org) -> [(&'static str, usize, usize); 3] {
    [
        ("members", org.members.len(), 10_000),
        ("grants", org.grants.len(), MOST_GRANTS),
        ("share_with", org.share_with.len(), 10),
    ]
}

/// The fault of a section with too many entries.
pub fn check_size(name: &str, count: usize) -> Option<Fault> {
    let (_, most) = MOST_ENTRIES.into_iter().find(|(section, most)| *section == name && count > *most)?;
    let message = format!("the catalog has {count} {name}, and the limit is {most}");
    let help = Some(
        "divide them between several servers; the limit is for a whole catalog, whatever its accounts".into(),
    );
    Some(Fault { path: section(name).0, message, help, other_path: None })
}

/// A stored org may be past a limit, and a preview of another org relies on the other rules.
#[test]
fn a_list_that_is_too_long_hides_no_other_fault() {
    let members = Vec::from_iter((0..=10_000).map(|it| format!("m{it}@example.com")));
    let orgs = serde_json::json!({"orgs": {"acme": {"members": members, "tenant": ["a"]}, "globex": {"tenant": ["a"]}}});
    let faults = super::check(&crate::testing::catalog(orgs));
    for wanted in ["`members` has 10001 entries", "both have the tenant value"] {
        assert!(faults.iter().any(|it| it.message.contains(wanted)), "{wanted}");
    }
}
