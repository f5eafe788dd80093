//! From an input to its functions' initial graphs.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::graph::Graph;
use super::target::{Target, TargetFlags};
use crate::dag::{Node, parse};
use crate::source::function_name;
use crate::source::input::Module;
use crate::trace::{Block, BooleanContents, Function};

/// One function of the input.
pub struct Unit {
    pub function: Function,
    /// `None` when the function has a refusal.
    pub body: Option<(Target, Vec<(Block, Graph)>)>,
}

/// Never empty. `wanted` is `--function`.
pub fn of(module: &Module, flags: &TargetFlags, wanted: Option<&str>) -> Result<Vec<Unit>> {
    ensure!(!module.is_bitcode(), "{} is bitcode, which only real LLVM reads (--engine llvm)", module.name);
    let text = String::from_utf8_lossy(&module.bytes);
    if !module.is_dag() {
        bail!("the built-in engine reads no IR yet");
    }
    let unit = of_dump(&module.name, &text, flags).with_context(|| format!("cannot read {}", module.name))?;
    match wanted.filter(|wanted| !function_name::matches(wanted, &unit.function.name)) {
        Some(wanted) => Err(function_name::unknown(wanted, &[unit.function.name])),
        None => Ok(vec![unit]),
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
    let function = described(name.strip_suffix(".dag").unwrap_or(name), &target);
    let block = Block { name: String::new(), number: Some(0) };
    Ok(Unit { function, body: Some((target, vec![(block, Graph::from_dag(nodes, root))])) })
}

/// A dump names no target, but its target nodes give it away. Flags override this.
fn implied_target(nodes: &[Node]) -> (&'static str, &'static str) {
    let has_type = |bits| nodes.iter().any(|node| node.value_type(0).is_some_and(|ty| ty.bits() == bits));
    match nodes.iter().find_map(|node| node.opcode.split_once("ISD::")) {
        Some(("ARM", _)) => ("armv7", ""),
        Some(("AArch64", _)) => ("aarch64", ""),
        Some(("X86", _)) => ("x86_64", ""),
        Some(("Hexagon", _)) if has_type(512) && !has_type(1024) => ("hexagon", "+hvx-length64b"),
        Some(("Hexagon", _)) => ("hexagon", "+hvx-length128b"),
        _ => ("", ""),
    }
}
