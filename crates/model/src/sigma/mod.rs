//! Dashboards: what must exist in Sigma, what is read from it, and what is written to it.

mod call;
mod expand;
mod found;
pub mod link;

use std::fmt;

use serde::{Deserialize, Serialize};

pub(crate) use self::expand::{Index, identities};
pub use self::{call::*, found::*};
use crate::{Key, naming::OrgNames, resource::ResourceId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// The Snowflake account that connections name.
    pub account: String,
    /// The account type that members get.
    pub account_type: String,
}

/// One resource in Sigma. A workbook is named by the id that the catalog gives, a member by email address.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Thing {
    AccountType(String),
    Workbook(String),
    Tag { workbook: String, tag: String },
    Attribute(String),
    Connection { org: Key, name: String },
    Team { org: Key, name: String },
    Member(String),
    TeamMember { org: Key, email: String },
    Grant { org: Key, workbook: String, tag: Option<String> },
    Value { org: Key, attribute: String },
}

impl Thing {
    pub fn connection(names: OrgNames) -> Thing {
        Thing::Connection { org: names.org.clone(), name: names.connection() }
    }

    pub fn team(names: OrgNames) -> Thing {
        Thing::Team { org: names.org.clone(), name: names.team() }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Thing::AccountType(_) => "sigma_account_type",
            Thing::Workbook(_) => "sigma_workbook",
            Thing::Tag { .. } => "sigma_tag",
            Thing::Attribute(_) => "sigma_attribute",
            Thing::Connection { .. } => "sigma_connection",
            Thing::Team { .. } => "sigma_team",
            Thing::Member(_) => "sigma_member",
            Thing::TeamMember { .. } => "sigma_team_member",
            Thing::Grant { .. } => "sigma_grant",
            Thing::Value { .. } => "sigma_attribute_value",
        }
    }

    pub fn name(&self) -> String {
        match self {
            Thing::AccountType(name)
            | Thing::Workbook(name)
            | Thing::Attribute(name)
            | Thing::Member(name) => name.clone(),
            Thing::Tag { workbook, tag } => format!("{tag} of workbook {workbook}"),
            Thing::Connection { name, .. } | Thing::Team { name, .. } => name.clone(),
            Thing::TeamMember { org, email } => format!("{email} in the team of {org}"),
            Thing::Grant { org, workbook, tag } => {
                let tag = tag.as_ref().map(|tag| format!(", tag {tag},")).unwrap_or_default();
                format!("view on workbook {workbook}{tag} to the team of {org}")
            }
            Thing::Value { org, attribute } => format!("{attribute} of the team of {org}"),
        }
    }

    /// Sigma can rename a team or a connection, so those go by their org.
    pub fn id(&self) -> ResourceId {
        let name = match self {
            Thing::Tag { workbook, tag } => format!("{workbook}:{tag}"),
            Thing::Connection { org, .. } | Thing::Team { org, .. } => org.to_string(),
            Thing::TeamMember { org, email } => format!("{org}:{email}"),
            Thing::Grant { org, workbook, tag: None } => format!("{org}:{workbook}"),
            Thing::Grant { org, workbook, tag: Some(tag) } => format!("{org}:{workbook}:{tag}"),
            Thing::Value { org, attribute } => format!("{org}:{attribute}"),
            _ => self.name(),
        };
        format!("{}:{name}", self.kind().replacen('_', ":", 1))
    }

    /// From its id, one of those that orgs share.
    pub(crate) fn shared(id: &str) -> Option<Thing> {
        let (kind, name) = id.strip_prefix("sigma:")?.split_once(':')?;
        match kind {
            "account_type" => Some(Thing::AccountType(name.into())),
            "workbook" => Some(Thing::Workbook(name.into())),
            "attribute" => Some(Thing::Attribute(name.into())),
            "tag" => name
                .split_once(':')
                .map(|(workbook, tag)| Thing::Tag { workbook: workbook.into(), tag: tag.into() }),
            _ => None,
        }
    }
}

impl fmt::Display for Thing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "S{} {}", self.kind()[1..].replace('_', " "), self.name())
    }
}
