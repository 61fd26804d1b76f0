//! What the tests of every crate share. Everything here panics on failure, as a test should.

mod clock;
mod postgres;

pub use clock::TestClock;
pub use postgres::Postgres;
