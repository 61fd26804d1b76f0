//! The built binary, used as people use it. The sandbox is asked only in SQL.

mod alerts;
mod binary;
mod browser;
mod catalogs;
mod chromium;
mod client;
mod conformance;
mod dashboards;
mod demo;
mod drift;
mod http;
mod keys;
mod life;
mod limits;
mod moving;
mod operations;
mod provisioning;
mod rules;
mod runs;
mod schemathesis;
mod secrets;
mod servers;
mod soak;
mod sql;
mod stack;
mod why;
