//! Builds the console with npm and Vite in a copy under `OUT_DIR`, so that the sources stay clean.

use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs, io};

const LOCK: &str = "package-lock.json";
/// All that the bundle is made from, under `web/`.
const SOURCES: [&str; 6] = [".npmrc", "package.json", LOCK, "vite.config.ts", "index.html", "src"];
const NEEDS_NODE: &str = "The console is built with npm and Node.js 20.19+ or 22.12+. \
    Install them from https://nodejs.org, or run scripts/demo, which installs what the build needs.";

fn main() -> ExitCode {
    for source in SOURCES {
        println!("cargo::rerun-if-changed=web/{source}");
    }
    let out = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    match build(Path::new("web"), &Path::new(&out).join("web")) {
        Ok(()) => ExitCode::SUCCESS,
        Err(why) => {
            eprintln!("cannot build the console: {why}");
            ExitCode::FAILURE
        }
    }
}

fn build(web: &Path, copy: &Path) -> io::Result<()> {
    fs::create_dir_all(copy)?;
    for source in SOURCES {
        mirror(&web.join(source), &copy.join(source))?;
    }
    // Written last and removed by `npm ci` with the rest, so an install that was cut short is repeated.
    let installed = copy.join("node_modules/.installed-lock");
    let lock = fs::read(copy.join(LOCK))?;
    if fs::read(&installed).ok().as_ref() != Some(&lock) {
        npm(copy, &["ci", "--omit=dev", "--prefer-offline"])?;
        fs::write(installed, lock)?;
    }
    npm(copy, &["run", "build"])
}

fn mirror(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        let copied = fs::copy(from, to).map(drop);
        return copied.map_err(|cause| io::Error::other(format!("cannot copy {}: {cause}", from.display())));
    }
    if to.exists() {
        fs::remove_dir_all(to)?;
    }
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        mirror(&from.join(&name), &to.join(&name))?;
    }
    Ok(())
}

fn npm(folder: &Path, arguments: &[&str]) -> io::Result<()> {
    let output = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" })
        .args(arguments)
        .current_dir(folder)
        .env("NODE_ENV", "production")
        .output()
        .map_err(|cause| io::Error::other(format!("cannot run npm: {cause}\n{NEEDS_NODE}")))?;
    if output.status.success() {
        return Ok(());
    }
    let said = [output.stdout, output.stderr].concat();
    let said = String::from_utf8_lossy(&said);
    Err(io::Error::other(format!("`npm {}` failed:\n{said}\n{NEEDS_NODE}", arguments.join(" "))))
}
