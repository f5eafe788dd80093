//! Rust.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Context as _, Result, ensure};
use regex::Regex;

use super::{Job, paths, tool};
use crate::record::Context;
use crate::record::child::output_of;
use crate::record::llvm_tools::{LlvmTools, llvm_major};

pub fn command(job: &Job<'_>) -> Result<Command> {
    let name = std::env::var_os("RUSTC").filter(|name| !name.is_empty()).unwrap_or("rustc".into());
    let rustc = which::which(&name)
        .ok()
        .with_context(|| format!("there is no {} to compile Rust with (RUSTC names one)", name.display()))?;
    let (mut command, target) = (Command::new(&rustc), &job.target);
    // Without link-dead-code, a small function is left for the crates that call it to compile.
    command.args(["-Copt-level=2", "-Cdebuginfo=line-tables-only", "-Ccodegen-units=1", "-Clink-dead-code"]);
    let stem = job.file.file_stem().unwrap_or_default().to_string_lossy();
    // rustc has a target for each float ABI.
    let suffix =
        |triple: &str| if target.has_hard_float_abi == Some(true) && triple.ends_with("eabi") { "hf" } else { "" };
    let triple =
        target.triple.as_deref().filter(|_| !target.is_host()).map(|triple| format!("{triple}{}", suffix(triple)));
    let defaults = [
        ("--crate-type", Some("lib".to_owned())),
        ("--crate-name", Some(stem.trim_matches(['<', '>']).replace(|c: char| !c.is_ascii_alphanumeric(), "_"))),
        ("--edition", Some("2021".to_owned())),
        ("--target", triple.map(|triple| nearest_target(&rustc, &triple))),
    ];
    // rustc refuses these if they are given twice.
    for (option, value) in defaults {
        let is_given = job.flags.iter().any(|flag| flag.split('=').next() == Some(option));
        command.args(value.filter(|_| !is_given).map(|value| format!("{option}={value}")));
    }
    command.args(target.cpu.iter().map(|cpu| format!("-Ctarget-cpu={cpu}")));
    command.args(target.features.iter().map(|feature| format!("-Ctarget-feature={feature}")));
    command.args(job.is_for_indvars.then_some("-Cno-prepopulate-passes"));
    command.args(paths::prefix_maps("--remap-path-prefix=", job)).args(job.flags);
    command.args(["--emit=llvm-ir=-", "--out-dir"]).arg(job.scratch).arg(job.file);
    Ok(command)
}

/// rustc knows targets only by their whole names: `aarch64` must become `aarch64-unknown-linux-gnu`.
fn nearest_target(rustc: &Path, triple: &str) -> String {
    let list = output_of(rustc, &["--print", "target-list"]).unwrap_or_default();
    let mut parts = triple.split('-').filter(|part| !matches!(*part, "" | "unknown" | "pc"));
    let arch = parts.next().map_or("", |arch| if arch == "arm64" { "aarch64" } else { arch });
    let fits = |known: &&str| {
        let first = known.split('-').next().unwrap_or_default();
        (first == arch || first.strip_suffix("gc") == Some(arch))
            && parts.clone().all(|part| known.split('-').any(|its| its == part))
    };
    let rank = |known: &&str| {
        (*known != triple, !known.contains("-unknown-linux-gnu"), !known.ends_with("-unknown"), known.len())
    };
    list.lines().filter(fits).min_by_key(rank).unwrap_or(triple).to_owned()
}

/// IR of a newer LLVM is refused only if the older one really cannot read it.
pub fn check_version(rustc: &Path, ir: &str, llvm: &LlvmTools, context: &Context) -> Result<Option<String>> {
    let Some(major) = llvm_major(rustc, "-vV").filter(|&major| major > llvm.major) else { return Ok(None) };
    let fact = format!("rustc has LLVM {major}, which is newer than llc's {}", llvm.major);
    let read = |program| tool::filter(Command::new(program).arg("-disable-output"), ir.as_bytes(), context);
    llvm.find("llvm-as").ok().map(read).transpose().with_context(|| {
        format!("{fact}, and llc cannot read its IR. Choose an older Rust with RUSTUP_TOOLCHAIN or RUSTC")
    })?;
    Ok(Some(format!("{fact}. If llc refuses its IR, choose an older Rust with RUSTUP_TOOLCHAIN or RUSTC.")))
}

/// Names the `pub` functions that have no code. It is an error if no function has, or if the wanted one has none.
pub fn check_functions(source: &str, ir: &str, wanted: Option<&str>) -> Result<Option<String>> {
    static PUBLIC: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)^(?:#\[.*\] *)?pub (?:const |unsafe |extern (?:"\w+" )?)*fn (\w+)"#).expect("it is valid")
    });
    const CAUSE: &str = "A generic or #[inline(always)] function is compiled only where it is used, and equal \
        functions are merged; call it from a plain `pub fn`.";
    let symbols = ir.lines().filter_map(|line| line.strip_prefix("define ")?.split_once('@')?.1.split('(').next());
    let names: Vec<String> =
        symbols.map(|symbol| format!("{:#}", rustc_demangle::demangle(symbol.trim_matches('"')))).collect();
    ensure!(!names.is_empty(), "rustc emitted no function. {CAUSE}");
    let emitted: BTreeSet<&str> = names.iter().flat_map(|name| name.split("::")).collect();
    let public = PUBLIC.captures_iter(source).filter_map(|found| Some(found.get(1)?.as_str()));
    let missing: Vec<&str> = public.filter(|name| name.is_ascii() && !emitted.contains(name)).collect();
    if let Some(name) = wanted.and_then(|wanted| wanted.rsplit("::").next()) {
        ensure!(!missing.contains(&name), "rustc emitted no code for `{name}`. {CAUSE}");
        return Ok(None);
    }
    Ok((!missing.is_empty()).then(|| format!("rustc emitted no code for `{}`. {CAUSE}", missing.join("`, `"))))
}
