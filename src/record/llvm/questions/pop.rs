//! Single-steps a pop in a copy of llc, and turns the addresses into a tree of calls.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use smol_str::SmolStr;

use super::conversation::{Command, Conversation, Event, Pause};
use crate::analysis::fold_path::{CallTree, Place};
use crate::record::llvm::symbols::Symbols;
use crate::trace::{Frame, Trace};

const LONGEST_INSTRUCTION: u64 = 15;

/// LLVM is paused before `combine`.
pub fn single_step(conversation: &mut Conversation) -> Result<CallTree> {
    let reply = conversation.in_copy(|copy| copy.command(Command::Watch, &[0]))?.context("LLVM crashes in this pop")?;
    // The recording has already told the user about names.
    let symbols = conversation.symbols.get_or_insert_with(|| Symbols::new(reply.objects, &mut Trace::default()));
    let (mut tree, mut last): (_, Option<(u64, Vec<Frame>)>) = (CallTree::default(), None);
    for event in reply.events {
        match event {
            Event::Instructions(instructions) => {
                for (address, depth) in instructions {
                    // Without line tables, the next instruction is in the same frames.
                    let follows = |(before, frames): &(u64, Vec<Frame>)| {
                        address.wrapping_sub(*before) <= LONGEST_INSTRUCTION
                            && frames.iter().all(|it| it.file.is_none())
                    };
                    let offset = symbols.offset_in_llvm(address);
                    let frames = last
                        .take()
                        .filter(follows)
                        .map(|it| it.1)
                        .or_else(|| offset.map(|_| symbols.frames(&[address])));
                    let (_, frames) = last.insert((address, frames.unwrap_or_default()));
                    tree.add_instruction(depth as usize, offset.unwrap_or_default(), frames);
                }
            }
            Event::Hook(query) => tree.add_question(Place::Hook(query)),
            Event::Analysis(known) => tree.add_question(Place::Analysis(Rc::new(known))),
        }
    }
    ensure!(last.is_some(), "the probe can single-step LLVM only on an x86-64 machine");
    tree.is_cut_short = reply.pause != Pause::StepEnds { is_whole: true };
    Ok(tree)
}

/// The text of these lines of LLVM's source, where the line tables name a file that is on this machine.
pub fn source_lines(
    conversation: &mut Conversation,
    mut wanted: Vec<(SmolStr, u32)>,
) -> BTreeMap<(SmolStr, u32), String> {
    let mut found = BTreeMap::new();
    wanted.sort();
    for lines in wanted.chunk_by(|one, other| one.0 == other.0) {
        let path = conversation.symbols.as_mut().and_then(|it| it.source_path(&lines[0].0)).filter(|it| it.is_file());
        let text = path.and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default();
        let text: Vec<&str> = text.lines().collect();
        let line =
            |key: &(SmolStr, u32)| Some((key.clone(), text.get(key.1.checked_sub(1)? as usize)?.trim().to_owned()));
        found.extend(lines.iter().filter_map(line));
    }
    found
}
