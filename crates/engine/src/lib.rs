//! The loops: sync, observe and run.
