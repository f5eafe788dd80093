//! The probe's stacks. Only those that a step turns out to need are resolved, and go into the trace, each once.

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::roles::{MATCHER, is_dispatcher, is_legalizer_driver, is_plumbing};
use crate::record::llvm::symbols::Symbols;
use crate::trace::{Frame, StackId};

#[derive(Default)]
pub struct Stacks {
    pub symbols: Symbols,
    /// Those that have got a number and are not yet in the trace.
    pub unsent: Vec<Vec<Frame>>,
    /// By the probe's numbers.
    captured: Vec<(Vec<u64>, Option<Resolved>)>,
    numbers: FxHashMap<Vec<Frame>, StackId>,
}

pub struct Resolved {
    /// The innermost function that is no plumbing.
    pub actor: Option<SmolStr>,
    /// The innermost one that is no dispatcher either.
    pub fold: Option<SmolStr>,
    /// In a legalizer: the function to which it handed the node, or else the innermost of its own.
    pub legalizer: Option<SmolStr>,
    pub in_matcher: bool,
    frames: Vec<Frame>,
    number: Option<StackId>,
}

impl Stacks {
    pub fn new(symbols: Symbols) -> Stacks {
        Stacks { symbols, ..Stacks::default() }
    }

    pub fn add(&mut self, addresses: Vec<u64>) {
        self.captured.push((addresses, None));
    }

    pub fn contains(&self, stack: usize) -> bool {
        stack < self.captured.len()
    }

    pub fn resolve(&mut self, stack: usize) -> &Resolved {
        let (addresses, resolved) = &mut self.captured[stack];
        resolved.get_or_insert_with(|| Resolved::of(self.symbols.frames(addresses)))
    }

    #[cfg(test)]
    pub fn add_resolved(&mut self, frames: Vec<Frame>) -> usize {
        self.captured.push((Vec::new(), Some(Resolved::of(frames))));
        self.captured.len() - 1
    }

    /// The trace's number for a stack that has been resolved.
    pub fn number(&mut self, stack: usize) -> Option<StackId> {
        let resolved = self.captured[stack].1.as_mut()?;
        Some(*resolved.number.get_or_insert_with(|| {
            let next = StackId(self.numbers.len() as u32);
            *self.numbers.entry(std::mem::take(&mut resolved.frames)).or_insert_with_key(|frames| {
                self.unsent.push(frames.clone());
                next
            })
        }))
    }
}

impl Resolved {
    fn of(frames: Vec<Frame>) -> Resolved {
        let actors = || frames.iter().filter_map(|frame| frame.function.clone()).filter(|name| !is_plumbing(name));
        Resolved {
            actor: actors().next(),
            fold: actors().find(|name| !is_dispatcher(name)),
            legalizer: legalizer(actors().collect()),
            in_matcher: actors().any(|name| name == MATCHER),
            number: None,
            frames,
        }
    }
}

/// `actors` has the innermost first. The vector legalizer calls itself, so the search starts there.
fn legalizer(actors: Vec<SmolStr>) -> Option<SmolStr> {
    let driver = actors.iter().position(|name| is_legalizer_driver(name)).unwrap_or(actors.len());
    actors.get(driver.saturating_sub(1)).cloned()
}
