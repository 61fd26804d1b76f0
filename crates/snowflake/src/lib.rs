//! Renders steps as Snowflake SQL and reads SHOW rows into listings.
