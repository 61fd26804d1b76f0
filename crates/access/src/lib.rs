//! Who can read what in one Snowflake account. It is pure.
//!
//! [`Graph`] holds grants and finds the paths through them. Findings, held-back repairs, diagnoses and the
//! [`AccessReport`] all ask it.

mod export;
mod fact;
mod grant;
mod graph;
mod group;
mod period;
mod reason;
mod report;
mod survey;
#[cfg(test)]
mod tests;

pub use self::{
    export::*, fact::*, grant::*, graph::*, group::*, period::*, reason::*, report::*, survey::*,
};
