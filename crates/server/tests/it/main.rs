//! The routes are tested through the built binary, in the `evergrant` crate.

mod document;
mod manual;
