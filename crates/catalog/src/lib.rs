//! Catalog files to a checked catalog.
