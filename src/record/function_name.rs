//! What `--function NAME` means.

use crate::trace::demangled;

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
