//! Running the built binary: to its end, or in the background.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::NamedTempFile;

/// Only turns a hang into a failure; nothing is expected to take this long.
const PATIENCE: Duration = Duration::from_secs(180);
const POLL: Duration = Duration::from_millis(25);

/// The binary, with none of the developer's own settings.
pub fn evergrant(args: &[&str]) -> Command {
    program(env!("CARGO_BIN_EXE_evergrant"), args)
}

pub fn program(path: &str, args: &[&str]) -> Command {
    let mut command = Command::new(path);
    let is_own = |name: &str| name.starts_with("EVERGRANT_") || name.starts_with("SNOWFLAKE_");
    for (name, _) in std::env::vars_os().filter(|(name, _)| is_own(&name.to_string_lossy())) {
        command.env_remove(name);
    }
    command.args(args).env("NO_PROXY", "*").stdin(Stdio::null());
    command
}

/// Runs `command` on a terminal, at which `typed` is typed. All that the terminal shows comes back as `stdout`.
pub fn on_a_terminal(command: &Command, typed: &str) -> Ended {
    const SPAWN: &str = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
    let keys = NamedTempFile::new().unwrap();
    std::fs::write(&keys, typed).unwrap();
    let mut python = Command::new("python3");
    python
        .args(["-c", SPAWN])
        .arg(command.get_program())
        .args(command.get_args())
        .stdin(keys.reopen().unwrap());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => python.env(name, value),
            None => python.env_remove(name),
        };
    }
    Ended::of(python.current_dir(command.get_current_dir().unwrap_or(".".as_ref())))
}

/// Asks again until there is an answer. Another process keeps its own clock, so this one has to wait.
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(POLL);
    }
}

#[derive(Debug)]
pub struct Ended {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    pub fn of(command: &mut Command) -> Ended {
        Running::start(command).wait()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Ended {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Ended {
        assert!(self.stdout.contains(text), "{text:?} is not in:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn complains(self, text: &str) -> Ended {
        assert!(self.stderr.contains(text), "{text:?} is not in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("not one JSON value ({error}):\n{}", self.stdout))
    }
}

/// A process that is killed when this is dropped.
pub struct Running {
    child: Child,
    lines: Receiver<String>,
    stdout: String,
    stderr: NamedTempFile,
}

impl Running {
    pub fn start(command: &mut Command) -> Running {
        let stderr = NamedTempFile::new().unwrap();
        let mut child = command.stdout(Stdio::piped()).stderr(stderr.reopen().unwrap()).spawn().unwrap();
        let (stdout, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Running { child, lines, stdout: String::new(), stderr }
    }

    /// Reads on to the line that holds `label`, and returns the rest of that line.
    pub fn after(&mut self, label: &str) -> String {
        loop {
            let line = self
                .lines
                .recv_timeout(PATIENCE)
                .unwrap_or_else(|_| panic!("no {label:?} in:\n{}\n{}", self.stdout, self.log()));
            self.stdout += &format!("{line}\n");
            if let Some((_, rest)) = line.split_once(label) {
                return rest.trim().to_owned();
            }
        }
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.stderr.path()).unwrap()
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn send(&self, signal: &str) {
        let kill = format!("kill -{signal} {}", self.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Sends `INT` or `TERM`, and waits for the end.
    pub fn signal(&mut self, name: &str) -> Ended {
        self.send(name);
        self.wait()
    }

    pub fn wait(&mut self) -> Ended {
        let status = eventually("the process ends", || self.child.try_wait().unwrap());
        self.stdout.extend(self.lines.iter().map(|line| line + "\n"));
        Ended { code: status.code(), stdout: self.stdout.clone(), stderr: self.log() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprint!("{}", self.log());
        }
    }
}
