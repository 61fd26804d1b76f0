//! Opening a store, and bringing its format up to date.

use std::{fs::OpenOptions, time::Duration};

use sqlx::{AnyPool, any::AnyPoolOptions};

use crate::{Error, Result, Store, query::sql};

/// Format `n` is the first `n` of these. A released one is never edited.
const MIGRATIONS: [&str; 1] = [include_str!("../migrations/1.sql")];

const POSTGRES_CONNECTIONS: u32 = 12;
const SQLITE_READERS: u32 = 4;

impl Store {
    /// Takes `postgres://…`, `sqlite://PATH` or a path.
    pub async fn open(url: &str) -> Result<Store> {
        sqlx::any::install_default_drivers();
        let is_postgres = url.starts_with("postgres://") || url.starts_with("postgresql://");
        let store = if is_postgres { postgres(url).await? } else { sqlite(url).await? };
        store.migrate(is_postgres).await?;
        Ok(store)
    }

    async fn migrate(&self, is_postgres: bool) -> Result<()> {
        let mut tx = self.writer.begin().await?;
        if is_postgres {
            // Replicas that start together would otherwise race to create the same tables.
            sqlx::raw_sql("SELECT pg_advisory_xact_lock(7311702519)::TEXT").execute(&mut *tx).await?;
        }
        sql!("CREATE TABLE IF NOT EXISTS formats (number BIGINT PRIMARY KEY)").run(&mut tx).await?;
        let found = sql!("SELECT MAX(number) FROM formats").number(&mut *tx).await?;
        let known = MIGRATIONS.len() as i64;
        if found > known {
            return Err(Error::TooNew { found, known });
        }
        for (number, migration) in (1_i64..).zip(MIGRATIONS).filter(|(number, _)| *number > found) {
            sqlx::raw_sql(migration).execute(&mut *tx).await?;
            sql!("INSERT INTO formats VALUES (?)", number).run(&mut tx).await?;
        }
        Ok(tx.commit().await?)
    }
}

fn pool(connections: u32) -> AnyPoolOptions {
    AnyPoolOptions::new().max_connections(connections).acquire_timeout(Duration::from_secs(20))
}

async fn postgres(url: &str) -> Result<Store> {
    let failed = |error: sqlx::Error| {
        // Only the host and the database: a password may stand before the one or after the other.
        let address = url.rsplit(['@']).next().unwrap_or_default().rsplit("://").next().unwrap_or_default();
        let place =
            if url.contains("password=") { "" } else { address.split('?').next().unwrap_or_default() };
        Error::Open { place: format!("postgres://{place}"), cause: error.to_string() }
    };
    // A pool would keep trying until its time-out, and then hide the cause.
    let probe = <sqlx::AnyConnection as sqlx::Connection>::connect(url).await.map_err(failed)?;
    sqlx::Connection::close(probe).await.map_err(failed)?;
    let pool = pool(POSTGRES_CONNECTIONS).connect_lazy(url).map_err(failed)?;
    Ok(Store { writer: pool.clone(), reader: pool })
}

async fn sqlite(url: &str) -> Result<Store> {
    let path = url.strip_prefix("sqlite://").or(url.strip_prefix("sqlite:")).unwrap_or(url);
    if let Some((scheme, _)) = path.split_once("://") {
        return Err(Error::Open {
            place: format!("{scheme}://…"),
            cause: "use a path, sqlite://PATH or postgres://…".into(),
        });
    }
    let path = path.strip_suffix("?mode=rwc").unwrap_or(path);
    let failed = |cause: String| Error::Open { place: path.into(), cause };
    let mut file = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    // Closing any handle on an open database would drop this process's locks on it.
    if !std::path::Path::new(path).exists() {
        file.create(true).append(true).open(path).map_err(|error| failed(error.to_string()))?;
    }

    let absolute = std::path::absolute(path).map_err(|error| failed(error.to_string()))?;
    let escape = |byte: &u8| {
        if byte.is_ascii_alphanumeric() || b"/.-_".contains(byte) {
            char::from(*byte).into()
        } else {
            format!("%{byte:02X}")
        }
    };
    let url = format!(
        "sqlite://{}",
        absolute.as_os_str().as_encoded_bytes().iter().map(escape).collect::<String>()
    );
    let connect = async |connections| -> Result<AnyPool> {
        let options = pool(connections).test_before_acquire(false);
        options.connect(&url).await.map_err(|error| failed(error.to_string()))
    };
    let writer = connect(1).await?;
    sqlx::raw_sql("PRAGMA journal_mode = WAL")
        .execute(&writer)
        .await
        .map_err(|error| failed(error.to_string()))?;
    Ok(Store { writer, reader: connect(SQLITE_READERS).await? })
}
