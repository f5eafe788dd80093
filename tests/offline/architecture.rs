//! The invariants of `docs/architecture.md`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use regex::Regex;

use crate::common::read;

/// Each may import only from those before it.
const LAYERS: &str = "limits os files text ir graph trace examples eval interpreter analysis layout view report export record tools session gui cli";

type ModulePath = Vec<String>;

fn rust_files(folder: &str) -> Vec<PathBuf> {
    let (mut pending, mut found) = (vec![Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)], Vec::new());
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            found.push(path);
        }
    }
    found
}

/// The text of every module below the crate's root.
fn modules() -> BTreeMap<ModulePath, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let module = |file: &Path| -> ModulePath {
        let stem = file.strip_prefix(&root).unwrap().with_extension("");
        stem.iter().map(|part| part.to_str().unwrap().to_owned()).filter(|part| part != "mod").collect()
    };
    let all = rust_files("src").into_iter().map(|file| (module(&file), read(file)));
    all.filter(|(path, _)| !matches!(&*path[0], "lib" | "main")).collect()
}

/// Every path that a module's code names, from the crate's root. Its tests do not count.
fn imports(module: &[String], text: &str, modules: &BTreeMap<ModulePath, String>) -> Vec<ModulePath> {
    let code = text.split("\nmod tests {").next().unwrap().lines().filter(|line| !line.trim().starts_with("//"));
    let code = code.collect::<Vec<_>>().join("\n");
    let path = Regex::new(r"(\w+(?:::\w+)*)::(\w+|\{[^}]*\})").unwrap();
    let mut found = Vec::new();
    for parts in path.captures_iter(&code) {
        let mut segments = parts[1].split("::").peekable();
        let mut start = match *segments.peek().unwrap() {
            "crate" => Vec::new(),
            first if first == "super" || modules.contains_key(&[module, &[first.into()]].concat()) => module.to_vec(),
            _ => continue,
        };
        for segment in segments.filter(|&segment| segment != "crate") {
            if segment == "super" { _ = start.pop() } else { start.push(segment.into()) }
        }
        let names = parts[2].trim_matches(['{', '}']).split(',').filter_map(|name| name.split_whitespace().next());
        found.extend(names.map(|name| [&start[..], &[name.into()]].concat()));
    }
    found
}

/// For each module that is no test, the modules that define what it imports.
fn dependencies(modules: &BTreeMap<ModulePath, String>) -> BTreeMap<ModulePath, Vec<ModulePath>> {
    let named: BTreeMap<_, _> = modules.iter().map(|(path, text)| (path, imports(path, text, modules))).collect();
    let definer = |item: &ModulePath| {
        let mut item = item;
        loop {
            let module = (1..=item.len()).rev().map(|end| item[..end].to_vec()).find(|it| modules.contains_key(it))?;
            let is_re_export = |other: &&ModulePath| {
                other.len() > module.len() + 1 && other.starts_with(&module) && other.last() == item.get(module.len())
            };
            match named[&module].iter().find(is_re_export) {
                Some(original) => item = original,
                None => return Some(module),
            }
        }
    };
    let product = named.iter().filter(|(path, _)| !path.iter().any(|part| part == "tests"));
    product.map(|(&path, items)| (path.clone(), items.iter().filter_map(definer).collect())).collect()
}

/// The files and folders of one folder that import each other.
fn rings(modules: &BTreeMap<ModulePath, String>) -> Vec<Vec<String>> {
    let (dependencies, mut siblings) = (dependencies(modules), DiGraphMap::<&[String], ()>::new());
    for (user, used) in dependencies.iter().flat_map(|(user, all)| all.iter().map(move |used| (user, used))) {
        if let Some(depth) = user.iter().zip(used).position(|(one, other)| one != other) {
            siblings.add_edge(&user[..=depth], &used[..=depth], ());
        }
    }
    let groups = tarjan_scc(&siblings).into_iter().filter(|group| group.len() > 1);
    groups.map(|group| group.iter().map(|path| path.join("/")).collect()).collect()
}

#[test]
fn imports_run_one_way() {
    let layer = |path: &ModulePath| {
        LAYERS.split(' ').position(|layer| layer == path[0]).unwrap_or_else(|| panic!("{path:?} has no layer"))
    };
    let dependencies = dependencies(&modules());
    for (user, all) in &dependencies {
        all.iter().for_each(|used| assert!(layer(used) <= layer(user), "{user:?} imports {used:?}"));
    }
    assert!(dependencies.values().flatten().count() > 1000);
}

#[test]
fn no_files_of_a_folder_import_each_other() {
    let mut modules = modules();
    assert_eq!(rings(&modules), Vec::<Vec<String>>::new());

    // One that passes through a re-export is found too.
    modules.get_mut(&["graph", "node"].map(String::from)[..]).unwrap().push_str("use super::Dag;");
    assert!(rings(&modules).concat().contains(&"graph/dag".to_owned()));
}

#[test]
fn each_part_keeps_to_what_it_may_know() {
    let rules = [
        (r"\b(egui\w*|eframe|rfd)::", "gui"),
        (r"\bstd::os::", "os"),
        (r"\bEngineKind::Log\b", "trace record"),
        (r"\bstd::(fs|io|process)\b", "limits os files trace eval export record tools session gui cli"),
    ];
    for (pattern, allowed) in rules {
        let pattern = Regex::new(pattern).unwrap();
        let users: Vec<_> = modules().into_iter().filter(|(_, text)| pattern.is_match(text)).collect();
        assert!(!users.is_empty(), "nothing uses {pattern}");
        for (path, _) in users {
            assert!(allowed.split(' ').any(|layer| layer == path[0]), "{path:?} uses {pattern}");
        }
    }
}

#[test]
fn tests_and_benchmarks_use_the_library() {
    let reaches_into_src = Regex::new(r#"#\[path = "[^"]*src/"#).unwrap();
    for file in rust_files("tests").into_iter().chain(rust_files("benches")) {
        assert!(!reaches_into_src.is_match(&read(&file)), "{} compiles a file of src", file.display());
    }
}
