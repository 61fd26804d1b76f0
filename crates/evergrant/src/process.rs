//! What the commands that keep running share: logs, signals and a socket.

use std::io::{self, IsTerminal};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

use crate::exit::bad_input;

#[cfg(unix)]
const SIGXFSZ: i32 = 25;

/// Sends logs to standard error, at `level` unless `EVERGRANT_LOG` says otherwise.
pub fn start_logs(level: &str) -> Result<()> {
    let wanted = std::env::var("EVERGRANT_LOG").ok().filter(|wanted| !wanted.trim().is_empty());
    let filter = EnvFilter::try_new(wanted.unwrap_or_else(|| format!("{level},sqlx=error")))
        .map_err(|cause| bad_input(format!("EVERGRANT_LOG: {cause}")))?;
    let logs =
        tracing_subscriber::fmt().with_env_filter(filter).with_target(false).log_internal_errors(false);
    let logs = logs.with_writer(io::stderr);
    match std::env::var("EVERGRANT_LOG_FORMAT").unwrap_or_default().trim().to_lowercase().as_str() {
        "" | "text" => logs.with_ansi(io::stderr().is_terminal()).init(),
        "json" => logs.json().flatten_event(true).with_span_list(false).init(),
        _ => return Err(bad_input("EVERGRANT_LOG_FORMAT: expected text or json")),
    }
    Ok(())
}

/// A token that Ctrl-C or SIGTERM cancels. The signals are caught from the moment this returns.
pub fn stop_on_signal() -> Result<CancellationToken> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        // Once caught, a limit on the size of files fails the write, as a full disk does, and does not end the process.
        drop(signal(SignalKind::from_raw(SIGXFSZ))?);
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) =
        (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_close()?);
    let stop = CancellationToken::new();
    let trigger = stop.clone();
    tokio::spawn(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        trigger.cancel();
    });
    Ok(stop)
}

/// Reads `HOST:PORT`. A port alone is on loopback.
pub fn address(text: &str) -> Result<SocketAddr, String> {
    let text = text.trim();
    if let Ok(port) = text.strip_prefix(':').unwrap_or(text).parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let found = text.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "expected HOST:PORT, such as 127.0.0.1:8080".to_owned())
}

pub fn loopback_address(text: &str) -> Result<SocketAddr, String> {
    let on_loopback = Some(address(text)?).filter(|address| address.ip().to_canonical().is_loopback());
    on_loopback.ok_or_else(|| "the sandbox listens on loopback only, such as 127.0.0.1:0".to_owned())
}

/// Binds, and returns the URL at which this machine reaches the socket.
pub async fn listen(address: SocketAddr) -> Result<(TcpListener, String)> {
    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    let mut bound = listener.local_addr()?;
    if bound.ip().is_unspecified() {
        bound.set_ip(if bound.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    Ok((listener, format!("http://{bound}")))
}

#[cfg(test)]
mod tests {
    use super::loopback_address;

    #[test]
    fn only_an_address_on_loopback_will_do_for_the_sandbox() {
        for (text, read) in [
            ("7", "127.0.0.1:7"),
            (":7", "127.0.0.1:7"),
            (" 127.0.0.2:0 ", "127.0.0.2:0"),
            ("[::1]:7", "[::1]:7"),
        ] {
            assert_eq!(loopback_address(text).unwrap().to_string(), read);
        }
        for text in ["0.0.0.0:0", "[::]:0", "127.0.0.1", "127.0.0.1:70000", ""] {
            assert!(loopback_address(text).is_err(), "{text}");
        }
    }
}
