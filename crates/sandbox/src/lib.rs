//! A local Snowflake for the demo, tests and benchmarks.
