//! Opening a store, and bringing its format up to date.

use std::{
    fs::{File, OpenOptions, TryLockError},
    io::ErrorKind,
    net::IpAddr,
    time::{Duration, Instant},
};

use sqlx::{
    ConnectOptions, SqlitePool,
    any::AnyConnectOptions,
    postgres::PgConnectOptions,
    sqlite::{SqliteConnectOptions, SqlitePoolOptions},
};
use tokio::time::timeout;

use crate::{
    Error, Result, Store,
    database::{CONNECT_DEADLINE, Pool, Purpose},
    migrate::{FORMAT, format_of, migrate},
    query::sql,
};

const SQLITE_READERS: u32 = 4;
/// The write-ahead log grows while a long read is under way, and is then cut back to this.
const WAL_BYTES_KEPT: u64 = 64 << 20;
const SQLITE_BUSY: &str = "5";
const PATIENCE: Duration = Duration::from_secs(20);
/// For the connections that are still in use when a server stops.
const CLOSE_PATIENCE: Duration = Duration::from_secs(2);
/// A server that has just been killed may take a moment to let go.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);
const TAKEN: &str = "another evergrant server is using it. SQLite serves one; replicas share a PostgreSQL, to which \
    `evergrant backup` and `restore` move a store";
const UNVERIFIED: &str = "Unless its URL says otherwise, a PostgreSQL on another host must have TLS, and a trusted \
    certificate for that host's name. Add `sslrootcert=FILE` to the URL to trust a private CA, or do without the check: \
    `sslmode=require` takes any certificate, and `sslmode=disable` does not encrypt";

impl Store {
    /// Takes `postgres://…`, `sqlite://PATH` or a path.
    pub async fn open(url: &str) -> Result<Store> {
        let store = Store::connect(url, true).await?;
        let mut tx = store.writer.begin_for(Purpose::Bulk).await?;
        let found = format_of(&mut tx).await?;
        migrate(&mut tx, found, FORMAT).await?;
        tx.commit().await?;
        Ok(store)
    }

    /// Opens it for a server, which has a SQLite file to itself for as long as any clone lives.
    pub async fn open_to_serve(url: &str) -> Result<Store> {
        if is_postgres(url) {
            return Store::open(url).await;
        }
        let lock = lock(sqlite_path(url, true)?).await?;
        let store = Store { _lock: Some(lock.into()), ..Store::open(url).await? };
        // Whoever held a lease is known to be dead, so there is no need to wait for it to lapse.
        sql!("UPDATE leases SET until = 0 WHERE until > 0").run(&mut store.writer.acquire().await?).await?;
        Ok(store)
    }

    pub(crate) async fn connect(url: &str, may_create: bool) -> Result<Store> {
        if is_postgres(url) {
            postgres(url).await
        } else {
            sqlite(sqlite_path(url, may_create)?, may_create).await
        }
    }

    /// Ends the use of the store, for every clone. A SQLite file then holds all that was written, with no WAL beside it.
    pub async fn close(&self) -> Result<()> {
        if let Pool::Sqlite(_) = self.writer {
            _ = timeout(CLOSE_PATIENCE, self.reader.close()).await;
            // The last connection would do this too, but it may be a backup's.
            self.writer.acquire().await?.script("PRAGMA wal_checkpoint(TRUNCATE)").await?;
        }
        _ = timeout(CLOSE_PATIENCE, self.writer.close()).await;
        Ok(())
    }
}

fn is_postgres(url: &str) -> bool {
    url.starts_with("postgres://") || url.starts_with("postgresql://")
}

/// A file of its own, since SQLite's locks on the database would not survive ours. It is never removed,
/// or two servers could each lock one.
async fn lock(path: &str) -> Result<File> {
    let failed = |cause: String| Error::Open { place: path.into(), cause };
    let mut name = std::fs::canonicalize(path).map_err(|error| failed(error.to_string()))?.into_os_string();
    name.push(".lock");
    let file =
        OpenOptions::new().create(true).append(true).open(name).map_err(|error| failed(error.to_string()))?;
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if started.elapsed() < LOCK_PATIENCE => {
                tokio::time::sleep(LOCK_PATIENCE / 20).await
            }
            Err(TryLockError::WouldBlock) => return Err(failed(TAKEN.into())),
            Err(TryLockError::Error(error)) => return Err(failed(error.to_string())),
        }
    }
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

/// Whether it reaches another host without naming an `sslmode`. Left alone, sqlx would then take any
/// certificate, or none. `hostaddr` is that of the environment.
fn needs_verifying(options: &AnyConnectOptions, hostaddr: Option<&str>) -> sqlx::Result<bool> {
    let (url, parsed) = (&options.database_url, PgConnectOptions::try_from(options)?);
    let given = |key| url.query_pairs().filter(|(name, _)| name == key).last().map(|(_, value)| value);
    let is_socket = parsed.get_socket().is_some() || parsed.get_host().starts_with('/');
    // sqlx connects to a `hostaddr` in place of the host, but has no way to ask for it.
    let hostaddr = given("hostaddr").as_deref().or(hostaddr).and_then(|text| text.parse::<IpAddr>().ok());
    let is_loopback = match hostaddr.or(parsed.get_host().trim_matches(['[', ']']).parse().ok()) {
        Some(address) => address.to_canonical().is_loopback(),
        None => parsed.get_host().eq_ignore_ascii_case("localhost"),
    };
    Ok(!is_socket && !is_loopback && given("sslmode").or(given("ssl-mode")).is_none())
}

fn explained(error: &sqlx::Error) -> String {
    let is_of_tls = match error {
        // This is how a refused certificate arrives.
        sqlx::Error::Io(error) => error.kind() == ErrorKind::InvalidData,
        other => matches!(other, sqlx::Error::Tls(_)),
    };
    if is_of_tls { format!("{error}. {UNVERIFIED}") } else { error.to_string() }
}

async fn postgres(url: &str) -> Result<Store> {
    let failed = |error: sqlx::Error| Error::Open {
        place: format!("postgres://{}", address(url).as_deref().unwrap_or("…")),
        cause: explained(&error),
    };
    let mut options: AnyConnectOptions = url.parse().map_err(failed)?;
    if needs_verifying(&options, std::env::var("PGHOSTADDR").ok().as_deref()).map_err(failed)? {
        options.database_url.query_pairs_mut().append_pair("sslmode", "verify-full");
    }
    // PgBouncer refuses this start-up parameter, and the store has no floats.
    let options = PgConnectOptions::try_from(&options).map_err(failed)?.extra_float_digits(None);
    // A pool would keep trying until its time-out, and then hide the cause.
    let probe = async { sqlx::Connection::close(options.connect().await?).await };
    let probed = timeout(CONNECT_DEADLINE, probe).await;
    probed.unwrap_or_else(|_| Err(std::io::Error::from(ErrorKind::TimedOut).into())).map_err(failed)?;
    let pool = Pool::postgres(options);
    Ok(Store { writer: pool.clone(), reader: pool, only: None, _lock: None })
}

fn sqlite_path(url: &str, may_create: bool) -> Result<&str> {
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
        file.create(may_create).append(true).open(path).map_err(|error| failed(error.to_string()))?;
    }
    Ok(path)
}

async fn sqlite(path: &str, may_write: bool) -> Result<Store> {
    let failed = |cause: String| Error::Open { place: path.into(), cause };
    let absolute = std::path::absolute(path).map_err(|error| failed(error.to_string()))?;
    let file = SqliteConnectOptions::new().filename(absolute).busy_timeout(crate::STATEMENT_DEADLINE);
    let file = file.pragma("journal_size_limit", WAL_BYTES_KEPT.to_string());
    let connect = async |connections| -> Result<SqlitePool> {
        let options = SqlitePoolOptions::new().max_connections(connections).acquire_timeout(PATIENCE);
        options
            .test_before_acquire(false)
            .connect_with(file.clone())
            .await
            .map_err(|error| failed(error.to_string()))
    };
    let writer = connect(1).await?;
    // SQLite does not wait for its turn here: of two that switch a new file together, one is told that it is busy.
    let started = Instant::now();
    while may_write && let Err(error) = sqlx::raw_sql("PRAGMA journal_mode = WAL").execute(&writer).await {
        let is_busy =
            error.as_database_error().and_then(|it| it.code()).is_some_and(|code| code == SQLITE_BUSY);
        if !is_busy || started.elapsed() > PATIENCE {
            return Err(failed(error.to_string()));
        }
    }
    Ok(Store {
        only: None,
        writer: Pool::Sqlite(writer),
        reader: Pool::Sqlite(connect(SQLITE_READERS).await?),
        _lock: None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_host_is_verified_unless_the_url_names_a_mode() {
        for (rest, hostaddr, expected) in [
            ("db.example.com/d", None, true),
            ("192.0.2.1:5432/d", None, true),
            ("[2001:db8::1]/d", None, true),
            ("localhost.example.com/d", None, true),
            ("127.0.0.1.example.com/d", None, true),
            ("db.example.com/d?sslrootcert=ca.pem", None, true),
            ("db.example.com/d?application_name=sslmode=disable", None, true),
            ("db.example.com/d#sslmode=disable", None, true),
            ("db.example.com/d?sslmode=prefer", None, false),
            ("db.example.com/d?ssl-mode=disable", None, false),
            ("LocalHost/d", None, false),
            ("127.0.0.2/d", None, false),
            ("[::1]/d", None, false),
            ("[::ffff:127.0.0.1]/d", None, false),
            ("%2Frun%2Fpostgresql/d", None, false),
            ("db.example.com/d?host=/run/postgresql", None, false),
            ("db.example.com/d?host=::1", None, false),
            ("localhost/d?host=db.example.com", None, true),
            ("localhost/d?hostaddr=192.0.2.1", None, true),
            ("localhost/d?hostaddr=127.0.0.1&hostaddr=192.0.2.1", None, true),
            ("db.example.com/d?hostaddr=127.0.0.1", None, false),
            ("localhost/d", Some("192.0.2.1"), true),
            ("localhost/d?hostaddr=127.0.0.1", Some("192.0.2.1"), false),
            ("db.example.com/d", Some("no address"), true),
        ] {
            let options = format!("postgres://user:secret@{rest}").parse().unwrap();
            assert_eq!(needs_verifying(&options, hostaddr).unwrap(), expected, "{rest} {hostaddr:?}");
        }
    }
}
