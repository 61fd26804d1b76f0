//! Reading the text files that people save, and writing files that hold secrets.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use evergrant_sqlapi::KeyPair;
use secrecy::ExposeSecret;
use tempfile::NamedTempFile;

use crate::exit::bad_input;

/// Reads UTF-8, or UTF-16 that has a byte order mark.
pub fn read_text(path: &Path, limit_mib: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take((limit_mib << 20) + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit_mib << 20 {
        return Err(io::Error::other(format!("it is over the limit of {limit_mib} MiB")));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed || text.contains('\0') {
        return Err(io::Error::other("it is not text; save it as UTF-8"));
    }
    // Where lines end in CR alone, a comment in the first would swallow the whole file.
    Ok(if text.contains('\n') { text.into_owned() } else { text.replace('\r', "\n") })
}

/// Replaces the file in one step, so that nobody reads half of it. Only its owner can read it.
pub fn write_private(path: &Path, text: &str) -> Result<()> {
    let written = draft(path, text).and_then(|draft| Ok(draft.persist(path)?));
    written.map(drop).with_context(|| format!("cannot write {}", path.display()))
}

/// Reads the file, first writing it as [`write_private`] does if it is not there. Of two
/// processes that race to make it, both get the winner's text.
pub fn read_or_create(path: &Path, make: impl FnOnce() -> Result<String>) -> Result<String> {
    if !path.exists() {
        match draft(path, &make()?).and_then(|draft| Ok(draft.persist_noclobber(path)?)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            other => drop(other.with_context(|| format!("cannot write {}", path.display()))?),
        }
    }
    read_text(path, 1).with_context(|| format!("cannot read {}", path.display()))
}

/// The key in the file, which gets a new one if it does not exist.
pub fn key_in(file: &Path, passphrase: Option<&str>) -> Result<KeyPair> {
    let pem = read_or_create(file, || Ok(KeyPair::generate()?.to_pem().expose_secret().to_owned()))
        .map_err(|cause| bad_input(format!("{cause:#}")))?;
    KeyPair::from_pem(&pem, passphrase).map_err(|cause| bad_input(format!("{}: {cause}", file.display())))
}

fn draft(path: &Path, text: &str) -> io::Result<NamedTempFile> {
    let mut draft = NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    Ok(draft)
}
