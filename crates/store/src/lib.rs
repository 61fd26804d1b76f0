//! Catalog, ledger and inventory, on SQLite or PostgreSQL.
