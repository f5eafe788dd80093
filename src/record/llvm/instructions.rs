//! Turns the probe's reports on printed instructions into links from lines of the assembly.

use std::cmp::Reverse;

use smol_str::SmolStr;

use super::wire::{Member, Printed};
use crate::analysis::assembly::is_instruction;
use crate::trace::{Instruction, Instructions, StepId};

#[derive(Default)]
pub struct InstructionLinker {
    /// The first step of each block that the probe has reported.
    pub blocks: Vec<StepId>,
    pub printed: Vec<Printed>,
}

impl InstructionLinker {
    pub fn link(self, assembly: &[u8]) -> Option<Box<Instructions>> {
        let starts: Vec<usize> = [0].into_iter().chain(memchr::memchr_iter(b'\n', assembly).map(|at| at + 1)).collect();
        let mut linked = Instructions::default();
        for Printed { bytes, members } in &self.printed {
            let numbers = starts.partition_point(|&at| at < bytes.start)..starts.partition_point(|&at| at < bytes.end);
            let text = |line: usize| Some(String::from_utf8_lossy(&assembly[starts[line]..*starts.get(line + 1)?]));
            // Some targets print each member of a bundle by itself, and those reports came first.
            let is_new = |&line: &usize| linked.lines.last().is_none_or(|last| last.line < line);
            let lines = numbers.filter(is_new).filter_map(|line| Some((line, text(line)?)));
            let lines: Vec<_> = lines.filter(|(_, text)| is_instruction(text)).collect();
            let texts: Vec<&str> = lines.iter().map(|(_, text)| &**text).collect();
            for ((line, _), member) in lines.iter().zip(share_out(&texts, members)) {
                let node = member.node.and_then(|(block, id)| Some((*self.blocks.get(block)?, id)));
                let pass = (!member.pass.is_empty()).then(|| index_of(&mut linked.passes, &member.pass));
                let inferred = member.inferred || members.len() > 1;
                let is_known = node.is_some() || pass.is_some();
                linked.lines.extend(is_known.then_some(Instruction { line: *line, node, inferred, pass }));
            }
        }
        (!linked.lines.is_empty()).then(|| Box::new(linked))
    }
}

fn index_of(passes: &mut Vec<SmolStr>, pass: &SmolStr) -> u32 {
    let index = passes.iter().position(|known| known == pass).unwrap_or(passes.len());
    passes.extend((index == passes.len()).then(|| pass.clone()));
    index as u32
}

/// The member that each line is most like. Hexagon reorders and joins the members of a packet as it prints them.
fn share_out<'a>(lines: &[&str], members: &'a [Member]) -> Vec<&'a Member> {
    if members.len() < 2 {
        return lines.iter().filter_map(|_| members.first()).collect();
    }
    let pairs = (0..lines.len()).flat_map(|line| (0..members.len()).map(move |member| (line, member)));
    let mut pairs: Vec<(usize, usize)> = pairs.collect();
    pairs.sort_by_cached_key(|&(line, member)| {
        (Reverse(likeness(lines[line], &members[member])), line.abs_diff(member))
    });
    let mut chosen: Vec<Option<usize>> = vec![None; lines.len()];
    for may_share in [false, true] {
        for &(line, member) in &pairs {
            if chosen[line].is_none() && (may_share || !chosen.contains(&Some(member))) {
                chosen[line] = Some(member);
            }
        }
    }
    chosen.into_iter().flatten().map(|member| &members[member]).collect()
}

fn likeness(line: &str, member: &Member) -> isize {
    let code = line.split("//").next().unwrap_or_default();
    let mut numbers: Vec<u32> = code.split(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse().ok()).collect();
    let mut take = |wanted: &&u32| numbers.iter().position(|it| it == *wanted).map(|at| numbers.remove(at)).is_some();
    let shared = member.numbers.iter().filter(|wanted| take(wanted)).count() as isize;
    let opcode = member.opcode.to_ascii_lowercase();
    let is_named = code.split(|it: char| !it.is_ascii_alphabetic()).any(|word| word.len() > 1 && opcode.contains(word));
    3 * shared + 2 * isize::from(is_named) - member.numbers.len() as isize
}
