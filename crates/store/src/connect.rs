//! Opening a store, and bringing its format up to date.

use std::{
    fs::OpenOptions,
    time::{Duration, Instant},
};

use sqlx::{AnyPool, any::AnyPoolOptions};

use crate::{Error, Result, Store, query::sql};

/// Format `n` is the first `n` of these. A released one is never edited.
const MIGRATIONS: [&str; 1] = [include_str!("../migrations/1.sql")];

const POSTGRES_CONNECTIONS: u32 = 12;
const SQLITE_READERS: u32 = 4;
const SQLITE_BUSY: &str = "5";
const PATIENCE: Duration = Duration::from_secs(20);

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
        let mut tx = self.writer.begin_with(if is_postgres { "BEGIN" } else { "BEGIN IMMEDIATE" }).await?;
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
    AnyPoolOptions::new().max_connections(connections).acquire_timeout(PATIENCE)
}

/// The host and the database, unless a password with unescaped marks could be taken for either.
fn address(url: &str) -> Option<String> {
    let rest = url.split_once("://")?.1;
    let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let host = authority.rsplit('@').next()?;
    let port = host.rsplit(']').next()?.split_once(':').map(|(_, port)| port);
    let is_clear = !tail.contains('@') && port.is_none_or(|port| port.parse::<u16>().is_ok());
    is_clear.then(|| format!("{host}{}", tail.split(['?', '#']).next().unwrap_or_default()))
}

async fn postgres(url: &str) -> Result<Store> {
    let failed = |error: sqlx::Error| Error::Open {
        place: format!("postgres://{}", address(url).as_deref().unwrap_or("…")),
        cause: error.to_string(),
    };
    // A pool would keep trying until its time-out, and then hide the cause.
    let probe = <sqlx::AnyConnection as sqlx::Connection>::connect(url).await.map_err(failed)?;
    sqlx::Connection::close(probe).await.map_err(failed)?;
    let pool = pool(POSTGRES_CONNECTIONS).connect_lazy(url).map_err(failed)?;
    Ok(Store { writer: pool.clone(), reader: pool })
}

async fn sqlite(url: &str) -> Result<Store> {
    let path = url.strip_prefix("sqlite://").or(url.strip_prefix("sqlite:")).unwrap_or(url);
    // A mistyped connection string must become neither a file's name nor part of an error.
    let has_login =
        path.rsplit_once('@').is_some_and(|(login, _)| login.contains(':') && !login.starts_with(['/', '.']));
    if has_login || path.contains("://") || path.contains("password=") {
        return Err(Error::Open {
            place: "at the address given".into(),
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
    // SQLite does not wait for its turn here: of two that switch a new file together, one is told that it is busy.
    let started = Instant::now();
    while let Err(error) = sqlx::raw_sql("PRAGMA journal_mode = WAL").execute(&writer).await {
        let is_busy =
            error.as_database_error().and_then(|it| it.code()).is_some_and(|code| code == SQLITE_BUSY);
        if !is_busy || started.elapsed() > PATIENCE {
            return Err(failed(error.to_string()));
        }
    }
    Ok(Store { writer, reader: connect(SQLITE_READERS).await? })
}
