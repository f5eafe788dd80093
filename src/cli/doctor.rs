//! `dagscope doctor`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use super::input::{load, was_interrupted};
use super::{Outcome, inert, print};
use crate::record::llvm::{cache, known_function};
use crate::record::toolchain::{Toolchain, installed};
use crate::tools::run;

#[derive(clap::Args)]
pub struct Arguments {
    /// The llc to test [default: the one that recording would use]
    #[arg(long, value_name = "PATH", env = "DAGSCOPE_LLC")]
    llc: Option<PathBuf>,
    /// Passed to llc: -mtriple for an LLVM that has no default target
    #[arg(last = true, value_name = "LLC FLAGS")]
    llc_flags: Vec<String>,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let say = |line: String| print(&(line + "\n"));
    let found = installed();
    say(format!("LLVMs found:{}", if found.is_empty() { " none" } else { "" }))?;
    for llc in found {
        match Toolchain::inspect_unnamed(&llc) {
            Ok(toolchain) => say(format!("  usable: {}", summary(&toolchain)))?,
            Err(problem) => say(format!("  not usable: {problem}"))?,
        }
    }
    let toolchain = match Toolchain::find(arguments.llc.as_deref()) {
        Ok(toolchain) => toolchain,
        Err(problem) => {
            say(format!("Real LLVM cannot be recorded: {problem}."))?;
            problem.remedy().map(|command| say(format!("To install what is missing:\n  {command}"))).transpose()?;
            problem.alternative().map(&say).transpose()?;
            return Ok(Outcome::Unusable);
        }
    };
    say(format!("Using: {}", summary(&toolchain)))?;
    say(format!("Compiler: {}\nCache: {}", toolchain.compiler.display(), cache::folder()?.display()))?;
    let trace = load(&known_function::request(&toolchain.llc.path, arguments.llc_flags));
    match trace.and_then(|trace| Ok((known_function::check(&trace)?, trace))) {
        Ok((result, trace)) => {
            let build = trace.header().and_then(|header| header.engine.build.as_deref());
            say(format!("Build: {}\nProbe: ok, {result}", build.unwrap_or("unknown")))?;
        }
        Err(error) if was_interrupted() => return Err(error),
        Err(error) => {
            say(format!("Probe: failed: {}", inert(&format!("{error:#}"))))?;
            return Ok(Outcome::Unusable);
        }
    }
    runnable_targets(&toolchain).into_iter().try_for_each(say)?;
    Ok(Outcome::Done)
}

fn runnable_targets(toolchain: &Toolchain) -> Vec<String> {
    let mut by_package: BTreeMap<Option<&str>, Vec<&str>> = BTreeMap::new();
    for architecture in &run::ARCHITECTURES {
        by_package.entry(run::missing_package(architecture, &toolchain.llc)).or_default().push(architecture.name);
    }
    let line = |(package, names): (Option<&str>, Vec<&str>)| match package {
        None => format!("--run can run: {}", names.join(", ")),
        Some(package) => format!("--run needs `sudo apt-get install {package}` for: {}", names.join(", ")),
    };
    by_package.into_iter().map(line).collect()
}

fn summary(toolchain: &Toolchain) -> String {
    format!("{}, {} assertions", toolchain.llc, if toolchain.llc.has_assertions { "with" } else { "without" })
}
