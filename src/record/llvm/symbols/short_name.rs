//! A function's name as LLVM's developers say it: `DAGCombiner::visitSHL`.

use cpp_demangle::{DemangleOptions, Symbol};
use smol_str::SmolStr;

/// The name that all of the symbols have, if they agree. Overloads and instances of a template do.
pub fn agreed_name(mut symbols: Vec<&str>) -> Option<SmolStr> {
    symbols.sort_unstable();
    symbols.dedup();
    // C libraries give one function several names, of which the shortest is the public one.
    if !symbols.iter().any(|symbol| symbol.starts_with("_Z")) {
        return symbols.into_iter().min_by_key(|symbol| symbol.len()).map(short_name);
    }
    let first = short_name(symbols[0]);
    symbols[1..].iter().all(|symbol| short_name(symbol) == first).then_some(first)
}

/// A lambda goes by the function that it is written in.
pub fn short_name(symbol: &str) -> SmolStr {
    // Compilers name their copies and parts of a function `f.isra.0` or `f.cold`.
    let symbol = symbol.split(['.', '@']).next().unwrap_or(symbol);
    let options = DemangleOptions::new().no_params().no_return_type();
    let demangled = symbol.starts_with("_Z").then(|| Symbol::new(symbol).ok()?.demangle(&options).ok()).flatten();
    let plain = without_brackets(&demangled.as_deref().unwrap_or(symbol).replace("(anonymous namespace)::", ""));
    let scopes = plain.split("::").take_while(|scope| !scope.is_empty() && !scope.starts_with("$_"));
    let name = scopes.map(|scope| scope.trim_end_matches(" const")).collect::<Vec<_>>().join("::");
    match name.strip_prefix("llvm::").unwrap_or(&name) {
        "" => symbol.into(),
        name => name.into(),
    }
}

fn without_brackets(name: &str) -> String {
    let (mut plain, mut depth) = (String::new(), 0usize);
    for (at, character) in name.char_indices() {
        match character {
            '<' | '>' | '(' | '[' if depth == 0 && plain.ends_with("operator") => {
                plain.push_str(name[at..].split([' ', ':']).next().unwrap_or_default());
                break;
            }
            '<' | '(' | '{' | '[' => depth += 1,
            '>' | ')' | '}' | ']' if depth > 0 => depth -= 1,
            _ if depth == 0 => plain.push(character),
            _ => {}
        }
    }
    plain
}
