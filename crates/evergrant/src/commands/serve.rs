use std::net::SocketAddr;
use std::path::PathBuf;

use serde_json::json;

use crate::exit::{Exit, Outcome};
use crate::output::Output;
use crate::process;
use crate::service::Service;
use crate::settings::{self, Settings};

#[derive(clap::Args)]
pub struct Args {
    /// The settings, a TOML file
    #[arg(long, value_name = "FILE", default_value = settings::SETTINGS_FILE)]
    config: PathBuf,
    /// Where to listen, in place of server.listen; port 0 takes a free one
    #[arg(long, value_name = "ADDR", value_parser = process::address)]
    listen: Option<SocketAddr>,
}

pub async fn run(args: Args, out: &Output) -> Outcome {
    process::start_logs("info")?;
    let stop = process::stop_on_signal()?;
    let settings = Settings::load(&args.config, &settings::environment()?)?;
    let (listener, url) = process::listen(args.listen.unwrap_or(settings.listen)).await?;
    let url = if settings.tls.is_some() { url.replacen("http", "https", 1) } else { url };
    if settings.tls.is_none()
        && settings.proxy_hops == 0
        && !listener.local_addr()?.ip().to_canonical().is_loopback()
    {
        tracing::warn!(
            "keys reach this address in the clear; set server.tls_cert_file, or server.proxy_hops behind a proxy that ends TLS"
        );
    }
    if let Some(service) = stop.run_until_cancelled(Service::start(settings, &url)).await.transpose()? {
        out.result(&json!({ "url": url }), || format!("evergrant is listening on {url}"))?;
        service.serve(listener, stop).await?;
    }
    Ok(Exit::Fine)
}
