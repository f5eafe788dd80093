//! Names the function that replaced or deleted an instruction.

use anyhow::{Context, Result};
use smol_str::SmolStr;

use super::wire::PrintedLine;
use crate::record::Sink;
use crate::record::llvm::symbols::Symbols;
use crate::trace::{Event, StackId};

/// How the names of the functions start that carry out a change for another.
const PLUMBING: [&str; 8] =
    ["Value::", "ValueHandleBase::", "User::", "Instruction::", "ilist", "iplist", "SymbolTableList", "std::"];

pub struct RuleFinder {
    pub symbols: Symbols,
    /// By the probe's numbers, with the trace's number once it has one.
    stacks: Vec<(Vec<u64>, Option<StackId>)>,
    sent: u32,
}

impl RuleFinder {
    pub fn new(symbols: Symbols) -> RuleFinder {
        RuleFinder { symbols, stacks: Vec::new(), sent: 0 }
    }

    pub fn add_stack(&mut self, addresses: Vec<u64>) {
        self.stacks.push((addresses, None));
    }

    /// The innermost function that is no plumbing, unless it has no name, and the stack, which is sent if it is new.
    pub fn name(&mut self, stack: usize, sink: &mut dyn Sink) -> Result<(Option<SmolStr>, StackId)> {
        let (addresses, number) = self.stacks.get_mut(stack).context("the probe named a stack that it had not sent")?;
        let frames = self.symbols.frames(addresses);
        let is_plumbing = |name: &SmolStr| name.contains("::~") || PLUMBING.iter().any(|start| name.starts_with(start));
        let actor =
            frames.iter().map(|frame| frame.function.clone()).find(|name| !name.as_ref().is_some_and(is_plumbing));
        let id = *number.get_or_insert(StackId(self.sent));
        if id.0 == self.sent {
            self.sent += 1;
            sink.event(Event::Stack(frames))?;
        }
        Ok((actor.flatten(), id))
    }
}

/// The rewrite that an optimizing compiler has merged into `seen`, told by what it replaced with what.
pub fn inlined_rewrite(
    seen: &str,
    old: &PrintedLine,
    replacement: Option<&PrintedLine>,
    replacement_text: &str,
) -> Option<&'static str> {
    let opcodes = (old.opcode.as_str(), replacement.map_or(replacement_text, |replacement| &replacement.opcode));
    Some(match seen {
        "WidenIV::createWideIV" | "createWideIV" => "WidenIV::widenIVUse",
        "SimplifyIndvar::simplifyUsers" | "SimplifyIndvar::eliminateIVUser" | "simplifyUsersOfIV" => match opcodes {
            ("icmp", "true" | "false") => "SimplifyIndvar::eliminateIVComparison",
            ("icmp", "icmp") | ("trunc", "poison") => "SimplifyIndvar::eliminateTrunc",
            ("srem" | "urem", _) => "SimplifyIndvar::simplifyIVRemainder",
            ("sdiv", "udiv") => "SimplifyIndvar::eliminateSDiv",
            ("extractvalue", _) => "SimplifyIndvar::eliminateOverflowIntrinsic",
            ("fptosi" | "fptoui", _) => "SimplifyIndvar::replaceFloatIVWithIntegerIV",
            _ if replacement.is_some_and(|replacement| old.operands.contains(&replacement.key)) => {
                "SimplifyIndvar::eliminateIdentitySCEV"
            }
            ("call", "add" | "sub") => "SimplifyIndvar::eliminateSaturatingIntrinsic",
            _ => return None,
        },
        "IndVarSimplify::run" | "IndVarSimplify::rewriteNonIntegerIVs" | "IndVarSimplifyPass::run" => match opcodes {
            ("fcmp", "icmp") | ("fadd", "poison") | ("phi", "sitofp") => "IndVarSimplify::handleFloatingPointIV",
            _ => return None,
        },
        _ => return None,
    })
}

/// What the names of new instructions suggest about who made them.
pub fn hints<'a>(new: impl Iterator<Item = &'a PrintedLine>) -> impl Iterator<Item = &'static str> {
    const HINTS: [(&str, &str); 2] = [
        ("%indvars.iv", "A name like %indvars.iv suggests the widening of a variable (createWideIV)."),
        ("%exitcond", "A name like %exitcond suggests a rewritten exit test (linearFunctionTestReplace)."),
    ];
    let texts: Vec<&str> = new.filter_map(|line| line.text.lines().last()).map(str::trim_start).collect();
    let found = HINTS.map(|(name, hint)| texts.iter().any(|text| text.starts_with(name)).then_some(hint));
    found.into_iter().flatten()
}
