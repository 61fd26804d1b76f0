//! A client for Snowflake's SQL API v2.
