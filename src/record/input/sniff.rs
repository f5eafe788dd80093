//! Tells a debug log from IR, and from a dump that the built-in engine takes.

use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::files;
use crate::graph::parse;
use crate::record::Language;
use crate::text::without_colours;

const MIN_READ_BYTES: u64 = 1 << 16;
const MAX_READ_BYTES: u64 = 64 << 20;

/// Reads on into `bytes` until it knows, which for a module of a usual size is at its end.
pub fn is_log(path: &Path, bytes: &mut Vec<u8>, rest: &mut impl Read) -> io::Result<bool> {
    static PLAIN: LazyLock<Regex> = LazyLock::new(|| sign_after(r"(?:[ \t>|`]|\xC2\xA0)*"));
    static IN_COMMENT: LazyLock<Regex> = LazyLock::new(|| sign_after(r"[ \t>|`;#/*]*"));
    static CODE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m-u)^[ \t]*(define |declare |target |@|\w.*\{[ \t\r]*$)").expect("it is valid")
    });
    if bytes.contains(&0) || files::has_extension(path, "dag") || Language::of_file(path).is_some() {
        return Ok(false);
    }
    // Under -debug, any amount of other passes' output comes first.
    loop {
        let searched = bytes.iter().rposition(|&byte| byte == b'\n').unwrap_or(0);
        let has_ended = rest.by_ref().take(MIN_READ_BYTES.max(bytes.len() as u64 / 4)).read_to_end(bytes)? == 0;
        let unsearched = if bytes.len() as u64 <= 2 * MIN_READ_BYTES { &bytes[..] } else { &bytes[searched..] };
        if PLAIN.is_match(&without_colours(unsearched)) && !starts_like_dump(bytes) {
            return Ok(true);
        }
        if bytes.len() as u64 > MAX_READ_BYTES {
            return Ok(false);
        }
        if has_ended {
            break;
        }
    }
    Ok(match starts_like_dump(bytes) {
        true => parse::graph(&String::from_utf8_lossy(&without_colours(bytes))).is_err(),
        false => !CODE.is_match(bytes) && IN_COMMENT.is_match(&without_colours(bytes)),
    })
}

pub fn starts_like_dump(bytes: &[u8]) -> bool {
    static START: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\A(\s*;.*\n)*\s*(t\d+: .* = |SelectionDAG has )").expect("it is valid"));
    START.is_match(&without_colours(bytes))
}

/// A line that only a log has.
fn sign_after(prefix: &str) -> Regex {
    let signs = [
        r"[A-Z][A-Za-z/() -]* selection DAG:",
        r"SelectionDAG has [0-9]+ nodes:",
        r"([A-Za-z0-9.: ]+ )?(t[0-9]+|0x[0-9a-fA-F]+): [A-Za-z][\w,]* = ",
        r#"([\w./][^"\n;]*: )?Cannot (yet )?select: "#,
    ];
    Regex::new(&format!("(?m-u)^{prefix}({})", signs.join("|"))).expect("it is valid")
}
