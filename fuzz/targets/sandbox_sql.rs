//! Any script either runs in the sandbox or is refused with one of Snowflake's errors.
#![no_main]

use evergrant_sandbox::{Options, Sandbox, Script};

const FIXTURE: &str = "CREATE ROLE OWNER; CREATE ROLE A; CREATE ROLE B; CREATE WAREHOUSE W; CREATE DATABASE D; \
    CREATE SCHEMA D.S; USE WAREHOUSE W; CREATE TABLE D.S.T AS SELECT 1 AS N;";

libfuzzer_sys::fuzz_target!(|sql: &str| {
    let script = Script { name: "input".into(), sql: format!("{FIXTURE}\n{sql}") };
    if let Err(error) = Sandbox::open(Options::default(), &[script]) {
        let error = error.to_string();
        assert!(!error.starts_with("input, line 1:"), "the fixture fails: {error}");
    }
});
