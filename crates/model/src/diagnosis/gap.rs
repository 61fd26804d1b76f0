//! One thing that is not as it should be, and what would mend it.

use std::sync::Arc;

use super::{Evidence, distinct};
use crate::{
    Ident, Key, Name,
    resource::{Grant, Program, ResourceId, Securable, Spec},
    step::{Remedy, Via},
    view::Cause,
};

/// One statement of a fix.
#[derive(Clone, Debug, PartialEq)]
pub enum Mend {
    Remedy(Remedy),
    /// A warehouse, schema or procedure, as the engine would create it.
    Create(Spec, Option<Arc<Program>>),
    Own(Securable, Ident),
    AutoResume(Ident),
}

/// Who can close a gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Closer {
    Engine,
    /// The engine, once a person retries: this may have been done in an emergency.
    Retry,
    Person,
}

#[derive(Clone, Debug)]
pub(super) struct Gap {
    pub cause: Cause,
    pub text: String,
    pub object: String,
    pub table: Option<Name>,
    /// The resources that it shows to be out of place.
    pub resources: Vec<ResourceId>,
    /// Empty if no SQL mends it.
    pub mends: Vec<Mend>,
    pub closer: Closer,
    /// Runs get by without it, through another grant.
    pub bypassed: bool,
    pub other_orgs: Vec<Key>,
}

impl Gap {
    pub fn new(cause: Cause, object: impl ToString, text: String) -> Gap {
        let (table, resources, mends, other_orgs) = Default::default();
        Gap {
            cause,
            text,
            object: object.to_string(),
            table,
            resources,
            mends,
            closer: Closer::Person,
            bypassed: false,
            other_orgs,
        }
    }

    pub fn on_table(cause: Cause, table: &Name, text: String) -> Gap {
        Gap { table: Some(table.clone()), ..Gap::new(cause, table, text) }
    }
}

impl Mend {
    pub(super) fn grant(evidence: &Evidence, grant: Grant, grant_option: bool) -> Mend {
        Mend::Remedy(match (evidence.via(&grant.on), grant.on.path()) {
            (via @ Via::ImportedPrivileges, Some(path)) => {
                let grant = Grant {
                    privilege: String::new(),
                    on: Securable::Database(path.database()),
                    to: grant.to,
                };
                Remedy::Grant { grant, via, grant_option: false }
            }
            (via, _) => Remedy::Grant { grant, via, grant_option },
        })
    }
}

/// The one role that owns all that `mends` touch, or else the least system role that may run them.
pub(super) fn run_as(mends: &[Mend], evidence: &Evidence) -> Option<String> {
    let made = |on: &Securable| {
        mends.iter().any(|mend| matches!(mend, Mend::Create(spec, _) if spec.object().as_ref() == Some(on)))
    };
    let able = |mend: &Mend| match mend {
        Mend::Remedy(Remedy::Grant { grant, .. }) if !made(&grant.on) => evidence.governor(&grant.on),
        Mend::Remedy(Remedy::CreateRole(_)) => None,
        Mend::Own(on, _) if !made(on) => None,
        _ => Some(&evidence.engine),
    };
    Some(match distinct(mends.iter().map(able))[..] {
        [] => return None,
        [Some(only)] => only.to_string(),
        _ if mends.iter().any(|mend| matches!(mend, Mend::Create(..) | Mend::AutoResume(_))) => {
            "ACCOUNTADMIN".into()
        }
        _ => "SECURITYADMIN".into(),
    })
}
