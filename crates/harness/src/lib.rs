//! What the tests of every crate share: a clock, a sandbox and a PostgreSQL server.
