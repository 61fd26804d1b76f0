//! The sandbox, asked over HTTP and in SQL. It has a client of its own here, since it may use no crate of ours.

mod cancel;
mod control;
mod driver;
mod history;
mod lifetime;
mod limits;
mod login;
mod peers;
mod sigma;
mod sigma_embed;
mod sqlapi;
mod support;
// Its unit test runs here, which saves compiling the whole crate a second time.
#[path = "../../src/token.rs"]
mod token;
mod transcript;
