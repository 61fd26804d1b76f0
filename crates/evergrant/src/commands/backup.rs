//! `backup` and `restore`, which talk straight to the store.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use evergrant_store::{Error, Store};
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use tempfile::NamedTempFile;

use crate::exit::{Exit, Outcome, bad_input};
use crate::output::{self, Output};
use crate::settings;

const GZIP_MARK: [u8; 2] = [0x1f, 0x8b];

#[derive(clap::Args)]
pub struct Args {
    /// The backup
    file: PathBuf,
    /// The settings of `serve`, of which only store.url is read
    #[arg(long, value_name = "FILE", default_value = settings::SETTINGS_FILE)]
    config: PathBuf,
}

impl Args {
    fn store_url(&self) -> Result<SecretString> {
        settings::store_url(&self.config, &settings::environment()?)
    }
}

fn is_gzip(path: &Path) -> std::io::Result<bool> {
    let mut start = Vec::new();
    File::open(path)?.take(2).read_to_end(&mut start)?;
    Ok(start == GZIP_MARK)
}

pub async fn back_up(args: Args, out: &Output) -> Outcome {
    let (url, name) = (args.store_url()?, args.file.display());
    // A slip of the hand must not put a backup in place of the store or the settings.
    if args.file.exists()
        && !(args.file.is_file() && (args.file.metadata()?.len() == 0 || is_gzip(&args.file)?))
    {
        return Err(bad_input(format!("{name} exists, and is not an earlier backup")));
    }
    let path = std::path::absolute(&args.file)?;
    let draft = NamedTempFile::new_in(path.parent().unwrap_or(&path))
        .map_err(|cause| bad_input(format!("cannot write {name}: {}", cause.kind())))?;
    let mut packer = BufWriter::new(GzEncoder::new(draft, Compression::fast()));
    let backup = Store::back_up(url.expose_secret(), Timestamp::now(), &mut packer)
        .await
        .context("no backup was made")?;
    let keep = || -> Result<File> {
        let draft = packer.into_inner().map_err(|cause| cause.into_error())?.finish()?;
        draft.as_file().sync_all()?;
        Ok(draft.persist(&path)?)
    };
    keep().with_context(|| format!("cannot write {name}"))?;
    out.result(&backup, || {
        let rows = output::count(backup.rows, "row");
        format!(
            "Wrote revision {} and {rows} to {name}.\nIt does not hold the secrets key; keep that too.",
            backup.revision
        )
    })?;
    Ok(Exit::Fine)
}

pub async fn restore(args: Args, out: &Output) -> Outcome {
    let (url, name) = (args.store_url()?, args.file.display());
    let unreadable = |cause| bad_input(format!("cannot read {name}: {cause}"));
    let file = File::open(&args.file).map_err(unreadable)?;
    let input: Box<dyn Read> = if is_gzip(&args.file).map_err(unreadable)? {
        Box::new(MultiGzDecoder::new(file))
    } else {
        Box::new(file)
    };
    let restored = Store::restore(url.expose_secret(), Timestamp::now(), BufReader::new(input)).await;
    let backup = restored.map_err(|error| {
        let message = format!("nothing was restored from {name}: {error}");
        if matches!(error, Error::Backup(_) | Error::TooNew { .. }) {
            bad_input(message)
        } else {
            anyhow::anyhow!(message)
        }
    })?;
    out.result(&backup, || {
        let (at, rows) = (output::time(backup.at), output::count(backup.rows, "row"));
        format!(
            "Restored revision {} and {rows}, as of {at}.\nServe it with the secrets key that it had then.",
            backup.revision
        )
    })?;
    Ok(Exit::Fine)
}
