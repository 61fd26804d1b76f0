//! The only place that writes Snowflake SQL: renders steps, and reads SHOW rows into listings.

mod checkup;
mod fix;
pub mod history;
mod probe;
mod procedure;
mod read;
mod render;
mod runner;
mod session;
mod setup;
mod sql;

pub use evergrant_model::inventory::Failure;
pub use fix::{fix_script, mend_sql, remedy_sql};
pub use procedure::{call, compile};
pub use read::{Pool, rows as show_names};
pub use render::{Write, key_slot_sql, render};
pub use runner::Traced;
pub use session::Session;
pub use setup::{Strength, setup_sql};
pub use sql::comment;
