//! The edits that need a person's `--yes` or `--force`.

use std::collections::BTreeSet;

use super::{Difference, entities};
use crate::{
    Rejection,
    catalog::Catalog,
    view::{Edit, RevisionView},
};

/// Removing more resources than this, when they are also over a tenth of all, needs approval.
const FEW_REMOVALS: u64 = 20;
/// A refusal names this many of the edits that it protects.
const EDITS_NAMED: usize = 5;

fn needs<T>(flag: &'static str, message: String) -> Result<T, Rejection> {
    Err(Rejection::NeedsApproval { flag, message })
}

pub fn check_approvals(
    before: &Catalog,
    after: &Catalog,
    found: &Difference,
    edit: &Edit,
) -> Result<(), Rejection> {
    for (org, app, install) in before.installs().filter(|_| !edit.force) {
        let version = install.version;
        let stays =
            after.orgs.get(org).and_then(|org| org.installs.get(app)).is_some_and(|it| it.version == version);
        if stays && before.version_of(app, install) != after.version_of(app, install) {
            return needs(
                "force",
                format!(
                    "this edits version {version} of {app}, which {org} has installed; add a new version instead"
                ),
            );
        }
    }
    let gone: Vec<&str> =
        before.orgs.keys().filter(|org| !after.orgs.contains_key(org)).map(|org| org.as_str()).collect();
    let (removed, total) = (found.removed, found.total_before);
    if edit.yes {
        Ok(())
    } else if !gone.is_empty() {
        needs(
            "yes",
            format!("this removes {}: {}", if gone.len() == 1 { "an org" } else { "orgs" }, gone.join(", ")),
        )
    } else if removed > FEW_REMOVALS && removed * 10 > total {
        needs("yes", format!("this removes {removed} of {total} resources"))
    } else {
        Ok(())
    }
}

/// Of what was last edited `elsewhere`, all that these files speak for. They may not undo any of it unasked.
pub fn covered_by_files(
    edit: &Edit,
    changed: &BTreeSet<String>,
    mut elsewhere: Vec<(String, RevisionView)>,
) -> Result<BTreeSet<String>, Rejection> {
    let named = entities(&edit.catalog);
    elsewhere.retain(|(entity, _)| edit.prune || named.contains(entity));
    let undone = elsewhere.iter().filter(|(entity, _)| changed.contains(entity) && !edit.force);
    let mut undone: Vec<String> =
        undone.map(|(entity, it)| format!("{entity} (revision {}, by {})", it.number, it.actor)).collect();
    if undone.is_empty() {
        return Ok(elsewhere.into_iter().map(|(entity, _)| entity).collect());
    }
    let more = undone.split_off(undone.len().min(EDITS_NAMED)).len();
    let more = if more > 0 { format!(" and {more} more") } else { String::new() };
    let message = format!(
        "this overwrites edits made since the last apply: {}{more}; `evergrant export` gives files that have them",
        undone.join(", ")
    );
    needs("force", message)
}
