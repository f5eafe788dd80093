//! Reads an input, IR or a dump, into the initial graphs of its functions.

use anyhow::{Context, Result, anyhow, ensure};

use super::dag_builder;
use super::graph::Graph;
use super::target::{Target, TargetFlags};
use crate::files;
use crate::graph::{Node, parse};
use crate::ir;
use crate::record::function_name;
use crate::record::input::Module;
use crate::trace::{Block, BooleanContents, Function};

/// One function of the input.
pub struct Unit {
    pub function: Function,
    /// `None` when the function has a refusal.
    pub body: Option<(Target, Vec<(Block, Graph)>)>,
}

/// Never empty. `wanted` is `--function`.
pub fn of(module: &Module, flags: &TargetFlags, wanted: Option<&str>) -> Result<Vec<Unit>> {
    let text = module.text()?;
    if !module.is_dag() {
        return of_ir(&module.name, &text, flags, wanted);
    }
    let unit = of_dump(&module.name, &text, flags).with_context(|| format!("cannot read {}", module.name))?;
    match wanted.filter(|wanted| !function_name::matches(wanted, &unit.function.name)) {
        Some(wanted) => Err(function_name::unknown(wanted, &[unit.function.name])),
        None => Ok(vec![unit]),
    }
}

fn of_ir(file: &str, text: &str, flags: &TargetFlags, wanted: Option<&str>) -> Result<Vec<Unit>> {
    let module = ir::parse(text).map_err(|error| anyhow!("{file}:{}: {}", error.line, error.cause))?;
    Ok(chosen(file, &module, wanted)?.into_iter().map(|it| of_definition(file, &module, it, flags)).collect())
}

/// Never empty.
pub fn chosen<'a>(file: &str, module: &'a ir::Module, wanted: Option<&str>) -> Result<Vec<&'a ir::Definition>> {
    ensure!(!module.definitions.is_empty(), "{file} defines no function");
    let is_wanted = |it: &&ir::Definition| wanted.is_none_or(|wanted| function_name::matches(wanted, &it.name));
    let chosen: Vec<_> = module.definitions.iter().filter(is_wanted).collect();
    if chosen.is_empty() {
        let names: Vec<String> = module.definitions.iter().map(|definition| definition.name.clone()).collect();
        return Err(function_name::unknown(wanted.unwrap_or_default(), &names));
    }
    Ok(chosen)
}

/// The function, or the refusal of one that does not parse.
pub fn readable<'a>(file: &str, definition: &'a ir::Definition) -> Result<&'a ir::Function, String> {
    let unreadable =
        |error: &ir::Error| format!("{file}:{}: cannot read `{}`: {}", error.line, definition.name, error.cause);
    definition.function.as_ref().map_err(unreadable)
}

pub fn refusal(file: &str, line: u32, name: &str, what: &dyn std::fmt::Display) -> String {
    format!(
        "{file}:{line}: `{name}` has {what}, which the built-in engine does not take. Use real LLVM (--engine llvm)."
    )
}

fn of_definition(file: &str, module: &ir::Module, definition: &ir::Definition, flags: &TargetFlags) -> Unit {
    let name = &definition.name;
    let refuse = |line: u32, what: &dyn std::fmt::Display| refusal(file, line, name, what);
    let lowered = || {
        let function = readable(file, definition)?;
        let [cpu, features] = ["target-cpu", "target-features"].map(|key| function.attributes.get(key).unwrap_or(""));
        let target =
            Target::new(flags, &module.triple, cpu, features).map_err(|what| refuse(definition.line, &what))?;
        let blocks =
            dag_builder::function(module, function, &target).map_err(|error| refuse(error.line, &error.cause))?;
        Ok((target, blocks))
    };
    let ir = module.source[definition.span.clone()].lines().flat_map(|line| [line, "\n"]).collect();
    match lowered() {
        Ok((target, blocks)) => {
            let data_layout = dag_builder::data_layout(module, &target).to_owned();
            Unit { function: Function { ir, data_layout, ..described(name, &target) }, body: Some((target, blocks)) }
        }
        Err(refusal) => Unit {
            function: Function { name: name.clone(), ir, refusal: Some(refusal), ..Function::default() },
            body: None,
        },
    }
}

/// What a trace says of a function for this target.
pub fn described(name: &str, target: &Target) -> Function {
    Function {
        name: name.to_owned(),
        triple: target.triple.clone(),
        cpu: target.cpu.clone(),
        features: target.features.clone(),
        // With no type legalization, a comparison's result has one bit.
        boolean_contents: Some([BooleanContents::ZeroOrOne; 3]),
        ..Function::default()
    }
}

fn of_dump(name: &str, text: &str, flags: &TargetFlags) -> Result<Unit> {
    let parse::Dump { nodes, root } = parse::graph(text)?;
    let (triple, features) = implied_target(&nodes);
    let target = Target::new(flags, triple, "", features)
        .map_err(|what| anyhow!("{what} is not one of the built-in engine's"))?;
    let stem = name.rsplit_once('.').filter(|_| files::has_extension(name, "dag")).map_or(name, |(stem, _)| stem);
    let function = described(stem, &target);
    let block = Block { name: String::new(), number: Some(0) };
    Ok(Unit { function, body: Some((target, vec![(block, Graph::from_dag(nodes, root))])) })
}

/// A dump names no target, but its target nodes imply one. Flags override this.
fn implied_target(nodes: &[Node]) -> (&'static str, &'static str) {
    let has_type =
        |bits| nodes.iter().any(|node| node.value_type(0).is_some_and(|ty| ty.is_fixed() && ty.bits() == bits));
    match nodes.iter().find_map(|node| node.opcode.split_once("ISD::")) {
        Some(("ARM", _)) => ("armv7", ""),
        Some(("AArch64", _)) => ("aarch64", ""),
        Some(("X86", _)) => ("x86_64", ""),
        Some(("Hexagon", _)) if has_type(512) && !has_type(1024) => ("hexagon", "+hvx-length64b"),
        Some(("Hexagon", _)) => ("hexagon", "+hvx-length128b"),
        _ => ("", ""),
    }
}
