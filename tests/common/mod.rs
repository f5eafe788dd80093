//! Runs the dagscope binary as a user would.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// dagscope with no display, and with a cache and settings that are the tests' own.
pub fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dagscope"));
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    command.env("DAGSCOPE_CACHE", scratch.join("cache")).env("XDG_DATA_HOME", scratch.join("data"));
    command.env("XDG_CONFIG_HOME", scratch.join("config"));
    command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

pub fn dagscope<S: AsRef<OsStr>>(arguments: impl IntoIterator<Item = S>) -> Run {
    run(command().args(arguments))
}

pub fn run(command: &mut Command) -> Run {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let stderr = text(&output.stderr);
    assert!(!stderr.contains("panicked at"), "{command:?} panicked: {stderr}");
    Run { status: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr }
}

impl Run {
    /// Standard output, after checking the exit status.
    #[track_caller]
    pub fn expect(self, status: i32) -> String {
        assert_eq!(self.status, status, "stdout: {}\nstderr: {}", self.stdout, self.stderr);
        self.stdout
    }

    /// Checks for exit status 2 and an error that holds all of `parts`.
    #[track_caller]
    pub fn expect_error(self, parts: &[&str]) {
        for part in parts {
            assert!(self.stderr.contains(part), "`{part}` is missing from: {}", self.stderr);
        }
        self.expect(2);
    }
}

pub fn json_lines(text: &str) -> Vec<serde_json::Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A folder that is removed afterwards.
pub struct Scratch(tempfile::TempDir);

impl Default for Scratch {
    fn default() -> Scratch {
        Scratch::new()
    }
}

impl Scratch {
    pub fn new() -> Scratch {
        Scratch(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).into_os_string().into_string().unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }
}

/// The text of a file, by its path from the project's root or an absolute one.
pub fn read(path: impl AsRef<Path>) -> String {
    let path = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(path);
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
}
