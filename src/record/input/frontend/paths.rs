//! Keeps this machine's folders out of a front end's IR, since traces get attached to public bug reports.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::Job;

/// Flags that shorten the paths in `__FILE__`, panic messages and debug information. The last that fits counts.
pub fn prefix_maps(option: &str, job: &Job<'_>) -> Vec<String> {
    let maps = [
        (dirs::home_dir(), "~/"),
        (std::env::current_dir().ok(), ""),
        (Some(Path::new(".").join(job.folder)), ""),
        (job.file.parent().map(Path::to_owned), ""),
    ];
    let folders =
        maps.iter().filter_map(|(folder, short)| Some((folder.as_ref()?.to_str()?.trim_end_matches('/'), short)));
    // The flag has no way to quote an `=`.
    let usable = folders.filter(|(folder, _)| !folder.is_empty() && !folder.contains('='));
    usable.map(|(folder, short)| format!("{option}{folder}/={short}")).collect()
}

/// Does the rest: the module's own name, and system headers. Checksums go too, since line ends change them.
pub fn without_folders(ir: &str, file: &Path, name: &str) -> String {
    static NAMES: LazyLock<Regex> = LazyLock::new(|| {
        let file = r#"!DIFile\(filename: "([^"]*)", directory: "([^"]*)"(?:, checksumkind: \w+, checksum: "\w+")?"#;
        Regex::new(&format!(r"(?m)^; ModuleID = .*\n|^source_filename = .*|{file}")).expect("it is valid")
    });
    let (path, name) = (escaped(file.as_os_str().as_encoded_bytes()), escaped(name.as_bytes()));
    let shorten = |found: &Captures<'_>| match found.get(1).map(|file| file.as_str()) {
        None if found[0].starts_with(';') => String::new(),
        None => format!("source_filename = \"{name}\""),
        Some(file) => {
            let file = match file.rsplit_once('/') {
                _ if file == path => name.clone(),
                Some((_, last)) if file.starts_with('/') => format!(".../{last}"),
                _ => file.trim_start_matches("./").to_owned(),
            };
            // That one stands for the standard library's source on every machine.
            let folder = if found[2].starts_with("/rustc/") { &found[2] } else { "." };
            format!("!DIFile(filename: \"{file}\", directory: \"{folder}\"")
        }
    };
    NAMES.replace_all(ir, shorten).into_owned()
}

/// As LLVM writes a string.
fn escaped(bytes: &[u8]) -> String {
    let spelling = |&byte: &u8| match byte {
        b'\\' => r"\\".to_owned(),
        b' '..=b'~' if byte != b'"' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    bytes.iter().map(spelling).collect()
}
