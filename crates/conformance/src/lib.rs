//! Our assumptions about Snowflake, as a suite that runs against any account.
