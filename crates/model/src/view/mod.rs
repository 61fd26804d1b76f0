//! What the API takes and returns. Fields may be added; none is renamed or removed.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

macro_rules! views {
    ($($item:item)*) => { $(#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)] $item)* };
}

/// An enum whose JSON, `Display` and `FromStr` forms are the same word. The word is a `tt`, since
/// utoipa does not see a rename that arrives as a `literal`.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:tt,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        pub enum $name { $($(#[$doc])* #[serde(rename = $word)] $variant,)* }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant),*];

            pub fn as_str(self) -> &'static str {
                match self { $($name::$variant => $word),* }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<$name, String> {
                let found = $name::ALL.iter().find(|word| word.as_str().eq_ignore_ascii_case(text));
                found.copied().ok_or_else(|| format!("`{text}` is not one of {}", [$($word),*].join(", ")))
            }
        }
    };
}

// After the macros, which they use.
mod access;
mod adoption;
mod alerts;
mod browse;
mod checkup;
mod dashboards;
mod diagnosis;
mod edits;
mod events;
mod findings;
mod incidents;
mod reports;
mod resources;
mod rollouts;
mod rotation;
mod runs;
mod sources;
mod status;
mod variants;

pub use self::{
    access::*, adoption::*, alerts::*, browse::*, checkup::*, dashboards::*, diagnosis::*, edits::*,
    events::*, findings::*, incidents::*, reports::*, resources::*, rollouts::*, rotation::*, runs::*,
    sources::*, status::*, variants::*,
};

/// Narrows a listing or a request. Each route says which fields it reads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub org: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    /// A resource's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<State>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<RunStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<EventKind>,
    /// Words that an event must all mention.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub q: Option<String>,
    /// The most items to return; all of them if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<u32>,
}
