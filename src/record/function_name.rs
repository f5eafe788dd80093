//! What `--function NAME` means.

use crate::analysis::source_functions::{SourceFunction, defined_in};
use crate::trace::{Input, demangled};

const LISTED_FUNCTIONS: usize = 40;

/// Whether `wanted` is the symbol, its demangled form, or that form without its parameters.
pub fn matches(wanted: &str, symbol: &str) -> bool {
    if wanted == symbol || wanted.strip_prefix('@').is_some_and(|name| name.trim_matches('"') == symbol) {
        return true;
    }
    let name = demangled(symbol);
    // A template's name comes after its return type.
    let starts = std::iter::once(0)
        .chain(name.find('(').into_iter().flat_map(|end| name[..end].match_indices(' ')).map(|(at, _)| at + 1));
    let mut rests = starts.filter_map(|start| name[start..].strip_prefix(wanted));
    !wanted.is_empty() && rests.any(|rest| rest.is_empty() || rest.starts_with('(') || is_template_call(rest))
}

/// A name that [`matches`] takes, for one that may be only a part of a name. The instances of a generic function
/// count as one.
pub fn resolve(wanted: &str, input: &Input) -> anyhow::Result<String> {
    let functions = defined_in(input);
    if wanted.is_empty() || functions.iter().any(|function| matches(wanted, &function.symbol)) {
        return Ok(wanted.to_owned());
    }
    let ends_path = |function: &&SourceFunction| {
        let rests =
            function.name.match_indices("::").filter_map(|(at, _)| function.name[at + 2..].strip_prefix(wanted));
        rests.into_iter().any(|rest| {
            rest.is_empty() || rest.starts_with(['(', '<']) && !rest.contains(">::") || rest.starts_with(" #")
        })
    };
    let mut found: Vec<&SourceFunction> = functions.iter().filter(ends_path).collect();
    if found.is_empty() {
        found.extend(functions.iter().filter(|it| it.name.contains(wanted) || it.symbol.contains(wanted)));
    }
    if found.iter().any(|function| function.is_own) {
        found.retain(|function| function.is_own);
    }
    match found[..] {
        [] => Ok(wanted.to_owned()),
        [only] => Ok(only.symbol.clone()),
        [first, ..] if found.iter().all(|it| demangled(&it.symbol) == demangled(&first.symbol)) => {
            Ok(demangled(&first.symbol))
        }
        _ => {
            let names: String = found.iter().take(LISTED_FUNCTIONS).map(|it| format!("\n  {}", it.name)).collect();
            anyhow::bail!("`{wanted}` is a part of {} names. Give more of one:{names}", found.len())
        }
    }
}

/// Whether `rest` is `<arguments>(`, and not the start of a member of a class template.
fn is_template_call(rest: &str) -> bool {
    let mut depth = 0;
    let end = rest.bytes().position(|byte| {
        depth += i32::from(byte == b'<') - i32::from(byte == b'>');
        depth == 0
    });
    rest.starts_with('<') && end.is_some_and(|end| rest[end + 1..].starts_with('('))
}

/// The error for a name that matches none of `symbols`. It lists them, the likeliest first.
pub fn unknown(wanted: &str, symbols: &[String]) -> anyhow::Error {
    if symbols.is_empty() {
        return anyhow::anyhow!("there is no function `{wanted}`, nor any other");
    }
    let mut names: Vec<String> = symbols
        .iter()
        .map(|symbol| match demangled(symbol) {
            name if name == *symbol => format!("  {symbol}"),
            name => format!("  {symbol}  {name}"),
        })
        .collect();
    names.sort_by_key(|name| !name.contains(wanted));
    if names.len() > LISTED_FUNCTIONS {
        names.truncate(LISTED_FUNCTIONS);
        names.push(format!("  and {} more", symbols.len() - LISTED_FUNCTIONS));
    }
    anyhow::anyhow!("there is no function `{wanted}`. These are defined:\n{}", names.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_function_goes_by_its_symbol_or_its_source_name() {
        for (wanted, symbol) in [
            ("crc", "crc"),
            ("@\"a b\"", "a b"),
            ("_Z3addii", "_Z3addii"),
            ("add", "_Z3addii"),
            ("add(int, int)", "_Z3addii"),
            ("ns::f", "_ZN2ns1fEv"),
            ("twice", "_Z5twiceIiET_S0_"),
            ("demo::main", "_ZN4demo4main17h0123456789abcdefE"),
        ] {
            assert!(matches(wanted, symbol), "{wanted} should name {symbol}");
        }
        for (wanted, symbol) in
            [("cr", "crc"), ("ad", "_Z3addii"), ("int", "_Z3addii"), ("Box", "_ZN3BoxIiE3getEv"), ("", "f")]
        {
            assert!(!matches(wanted, symbol), "{wanted} should not name {symbol}");
        }
    }
}
