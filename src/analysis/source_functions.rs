//! The functions of a module as their author knows them: which are the file's own, and names that tell them apart.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use crate::trace::{Input, demangled};

pub struct SourceFunction {
    pub symbol: String,
    /// No two functions of a module have the same.
    pub name: String,
    /// It is not from a header or a library.
    pub is_own: bool,
}

/// In the module's order.
pub fn defined_in(input: &Input) -> Vec<SourceFunction> {
    static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^define [^@]*@(?:"([^"]*)"|([^(]+))\((?:.* !dbg (!\d+))?"#).expect("it is valid")
    });
    static SUBPROGRAM: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^name: "([^"]*)".*? file: (!\d+)"#).expect("it is valid"));
    let (mut definitions, mut subprograms, mut own_files) = (Vec::new(), FxHashMap::default(), Vec::new());
    let own_file = format!("!DIFile(filename: \"{}\"", input.name);
    for line in input.text.lines() {
        if line.starts_with("define ") {
            definitions.extend(DEFINITION.captures(line));
        } else if let Some((number, node)) =
            Some(line).filter(|it| it.starts_with('!')).and_then(|it| it.split_once(" = "))
        {
            subprograms.extend(node.strip_prefix("distinct !DISubprogram(").map(|fields| (number, fields)));
            own_files.extend(node.starts_with(&own_file).then_some(number));
        }
    }
    let (mut functions, mut instances) = (Vec::new(), Vec::new());
    for definition in definitions {
        let symbol = definition.get(1).or(definition.get(2)).map_or("", |it| it.as_str()).to_owned();
        let fields = definition.get(3).and_then(|number| SUBPROGRAM.captures(subprograms.get(number.as_str())?));
        let is_own = own_files.is_empty() || fields.as_ref().is_some_and(|it| own_files.contains(&&it[2]));
        instances.push(fields.and_then(|it| Some(it[1][it[1].find('<')?..].to_owned())));
        functions.push(SourceFunction { name: demangled(&symbol), symbol, is_own });
    }
    // Rust's symbols leave out the generic arguments, which its debug information has.
    extend_shared_names(&mut functions, |index, _| instances[index].clone().unwrap_or_default());
    extend_shared_names(&mut functions, |_, nth| format!(" #{nth}"));
    functions
}

/// `suffix` gets a function's index, and its place among those of its name, from 1.
fn extend_shared_names(functions: &mut [SourceFunction], suffix: impl Fn(usize, usize) -> String) {
    let mut by_name: FxHashMap<String, Vec<usize>> = FxHashMap::default();
    functions.iter().enumerate().for_each(|(index, it)| by_name.entry(it.name.clone()).or_default().push(index));
    for sharing in by_name.into_values().filter(|sharing| sharing.len() > 1) {
        (1..).zip(sharing).for_each(|(nth, index)| functions[index].name += &suffix(index, nth));
    }
}
