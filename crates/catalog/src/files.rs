//! Finding files, and reading them as text however they were saved.

use std::{
    collections::HashSet,
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use evergrant_model::catalog::nearest;

use crate::{
    Problem,
    places::{Span, TextFile},
};

pub const MAX_YAML_MIB: u64 = 16;
pub const MAX_CODE_MIB: u64 = 1;
const MAX_FILES: usize = 50_000;
const MAX_TOTAL_MIB: u64 = 32;
pub const ODD_SPACE_HELP: &str =
    "retype it as an ordinary space; a no-break space often comes from a web page or a chat";

/// The files at or under `path` with one of these extensions, in a fixed order. A file named outright is always taken.
pub fn find(path: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>, Box<Problem>> {
    if !fs::metadata(path).map_err(|error| unreadable(path, &error))?.is_dir() {
        return Ok(vec![path.into()]);
    }
    let (mut found, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![path.to_path_buf()]);
    while let Some(next) = pending.pop() {
        let is_folder = next.is_dir();
        if !is_folder && !has_extension(&next, extensions) {
            continue;
        }
        // Links may reach one place twice, or form a loop.
        if !seen.insert(next.canonicalize().map_err(|error| unreadable(&next, &error))?) {
            continue;
        }
        if is_folder {
            let entries =
                fs::read_dir(&next).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
            let mut entries: Vec<PathBuf> = entries.map_err(|error| unreadable(&next, &error))?;
            entries.sort();
            pending.extend(entries.into_iter().rev().filter(|entry| !is_litter(entry)));
        } else if next.is_file() {
            found.push(next);
            if found.len() > MAX_FILES {
                return Err(too_much(path));
            }
        }
    }
    if found.is_empty() {
        let message = format!("the folder {} holds no .{} file", path.display(), extensions.join(" or ."));
        return Err(Problem::about(
            path,
            message,
            "add one, or name another folder; hidden files do not count",
        )
        .into());
    }
    Ok(found)
}

/// The files that one catalog has had read. One that several versions name counts each time.
#[derive(Default)]
pub struct Tally {
    files: usize,
    bytes: u64,
}

impl Tally {
    /// Counts files before they are read. One over `max_mib` is left for `read` to refuse by name.
    pub fn add(&mut self, paths: &[PathBuf], max_mib: u64, named_as: &Path) -> Result<(), Box<Problem>> {
        let sizes = paths.iter().filter_map(|path| fs::metadata(path).ok()).map(|file| file.len());
        self.bytes += sizes.filter(|size| *size <= max_mib << 20).sum::<u64>();
        self.files += paths.len();
        if self.is_spent() { Err(too_much(named_as)) } else { Ok(()) }
    }

    pub fn is_spent(&self) -> bool {
        self.files > MAX_FILES || self.bytes > MAX_TOTAL_MIB << 20
    }
}

fn too_much(path: &Path) -> Box<Problem> {
    let message = format!(
        "with {}, the catalog is over the limit of {MAX_FILES} files or {MAX_TOTAL_MIB} MiB",
        path.display()
    );
    Problem::about(path, message, "check that this is the folder that you mean, or apply it in parts").into()
}

pub fn is_odd_space(c: char) -> bool {
    !c.is_ascii() && c.is_whitespace()
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|wanted| found.eq_ignore_ascii_case(wanted)))
}

/// Hidden entries, and what editors, merge tools and archivers leave behind.
fn is_litter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = Path::new(path.file_stem().unwrap_or_default());
    name.starts_with(['.', '#', '~'])
        || name.ends_with('~')
        || name == "__MACOSX"
        || has_extension(stem, &["bak", "orig"])
}

fn unreadable(path: &Path, error: &io::Error) -> Problem {
    if error.kind() != io::ErrorKind::NotFound {
        let message = format!("cannot read {}: {error}", path.display());
        return Problem::about(path, message, "check that it is a file which this user may read");
    }
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let siblings = fs::read_dir(folder).into_iter().flatten().flatten();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let help = match nearest(&name, siblings.map(|entry| entry.file_name().to_string_lossy().into_owned())) {
        Some(near) if near == name => "it is a link to something that is gone".into(),
        Some(near) => format!("did you mean `{near}`?"),
        None => "check the path; inside a catalog, it is relative to the file that names it".into(),
    };
    Problem::about(path, format!("{} does not exist", path.display()), help)
}

/// The text of a file, with no byte-order mark and with `\n` for every line end.
pub fn read(path: &Path, max_mib: u64) -> Result<Arc<TextFile>, Box<Problem>> {
    let (limit, mut bytes) = (max_mib << 20, Vec::new());
    let read = fs::File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    if read.map_err(|error| unreadable(path, &error))? as u64 > limit {
        let message = format!("{} is larger than the limit of {max_mib} MiB", path.display());
        return Err(Problem::about(path, message, "split it into several files").into());
    }
    let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or(match bytes[..] {
        [1..=255, 0, ..] => (UTF_16LE, 0),
        [0, 1..=255, ..] => (UTF_16BE, 0),
        _ => (UTF_8, 0),
    });
    let (text, malformed) = encoding.decode_without_bom_handling(&bytes[mark..]);
    // Joined files carry marks at the starts of lines, and DOS tools end a file with Ctrl-Z.
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace("\n\u{feff}", "\n");
    let file = TextFile::new(path, text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}').into());
    match file.text.find(|c| c == '\0' || (malformed && c == char::REPLACEMENT_CHARACTER)) {
        Some(at) => {
            let message = format!("this file is not {} text", encoding.name());
            Err(Span::new(&file, at..at).problem(message, "save it as UTF-8").into())
        }
        None => Ok(file),
    }
}
