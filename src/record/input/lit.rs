//! The commands of a test, as lit reads them.

use std::sync::LazyLock;

use regex::bytes::Regex;

/// No test has a command so long, and definitions that use each other could make one of any length.
const MAX_COMMAND_BYTES: usize = 1 << 20;

/// Each `RUN:` command, with what `DEFINE:` and `REDEFINE:` have defined by then.
pub fn commands(file: &[u8]) -> Vec<String> {
    // The others hide a later keyword on their line.
    static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)(RUN:|DEFINE:|REDEFINE:|END\.|XFAIL:|REQUIRES:|UNSUPPORTED:|ALLOW_RETRIES:)(.*)")
            .expect("it is valid")
    });
    let (mut directives, mut is_continued) = (Vec::<(Vec<u8>, String)>::new(), false);
    for found in DIRECTIVE.captures_iter(file) {
        let text = String::from_utf8_lossy(&found[2]);
        match &found[1] {
            b"END." if text.trim().is_empty() => break,
            b"RUN:" | b"DEFINE:" | b"REDEFINE:" => {}
            _ => continue,
        }
        let (text, goes_on) =
            text.trim().strip_suffix('\\').map_or((text.trim(), false), |text| (text.trim_end(), true));
        match directives.last_mut().filter(|(keyword, _)| is_continued && *keyword == found[1]) {
            Some((_, earlier)) => *earlier += &format!(" {text}"),
            None => directives.push((found[1].to_vec(), text.to_owned())),
        }
        is_continued = goes_on;
    }
    let (mut definitions, mut commands) = (Vec::<(&str, &str)>::new(), Vec::new());
    for (keyword, text) in &directives {
        if keyword == b"RUN:" {
            // The newest first, each once, so that a definition can use an older one.
            let fits = |command: &String, name: &str, value: &str| {
                command.matches(name).count() * value.len() + command.len() < MAX_COMMAND_BYTES
            };
            let expand = |command: String, &(name, value): &(&str, &str)| {
                if fits(&command, name, value) { command.replace(name, value) } else { command }
            };
            commands.push(definitions.iter().rev().fold(text.clone(), expand));
        } else if let Some((name, value)) = text.split_once('=').filter(|(name, _)| name.starts_with("%{")) {
            match definitions.iter_mut().find(|(known, _)| *known == name.trim()) {
                Some(definition) => definition.1 = value.trim(),
                None => definitions.push((name.trim(), value.trim())),
            }
        }
    }
    commands
}
