//! Who is told of what, and when.
//!
//! A fact raises an [`Alert`](crate::view::Alert). Each [`Route`] sees its own part of that, and its
//! [`Desk`] turns what it has seen into few messages.

mod alarms;
mod desk;
mod message;
mod raise;
mod retry;
mod route;
mod silence;
mod text;

pub use self::{
    alarms::Alarms,
    desk::{Desk, GATHER, Moment, Outgoing},
    raise::{OVERVIEW, Reviewed, of_review},
    retry::{Refusal, next_to_send},
    route::Route,
    silence::parse_until,
};

#[cfg(test)]
mod tests;
