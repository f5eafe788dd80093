//! `--verify`: replays the steps as a reader of the trace would, and compares with the probe's full scans.

use anyhow::{Result, bail, ensure};
use rustc_hash::FxHashMap;

use super::wire::{COMBINED_MARK, Scan};
use crate::graph::{Node, NodeId, syntax};
use crate::trace::{Effects, Event, State, Step, StepKind, Worklist};

#[derive(Default)]
pub struct ReplayChecker {
    state: State,
    digests: FxHashMap<NodeId, u32>,
    /// A copy that follows the inner steps of a phase. This one then takes the phase as a whole.
    inner: Option<Box<ReplayChecker>>,
}

impl ReplayChecker {
    pub fn replay(&mut self, event: &Event, is_late: bool) -> Result<()> {
        match event {
            Event::Block(_) => *self = ReplayChecker::default(),
            Event::Phase(_) => self.state.worklist = Worklist::default(),
            Event::Step(step) => {
                ensure!(!is_late, "a change was noticed late");
                self.inner = None;
                self.apply(step)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn apply(&mut self, step: &Step) -> Result<()> {
        self.state.apply_with_inner(step)?;
        self.digests.extend(step.effects().written().map(|node| (node.id, digest(node))));
        Ok(())
    }

    /// `changes` lead from the last inner step that was compared to the scan.
    pub fn compare_inner(&mut self, changes: impl Iterator<Item = Effects>, scan: &Scan) -> Result<()> {
        let copy = || Box::new(ReplayChecker { state: self.state.clone(), digests: self.digests.clone(), inner: None });
        let inner = self.inner.get_or_insert_with(copy);
        for effects in changes {
            inner.apply(&Step::new(StepKind::Legalize, None, None, effects))?;
        }
        inner.compare(scan, None)
    }

    /// `pop` is the combine that had begun when the scan was taken, if one had.
    pub fn compare(&mut self, scan: &Scan, pop: Option<Step>) -> Result<()> {
        let dag = &self.state.dag;
        for scanned in &scan.nodes {
            let Some(node) = dag.get(scanned.id) else { bail!("LLVM has {}, and the replay does not", scanned.id) };
            if scanned.digest.is_some_and(|digest| digest != self.digests[&node.id]) {
                bail!("LLVM's {} is not the replay's `{}`", node.id, syntax::line(dag, node));
            }
        }
        ensure!(dag.len() == scan.nodes.len(), "LLVM has {} nodes, and the replay {}", scan.nodes.len(), dag.len());
        ensure!(scan.root.is_none() || scan.root == dag.root, "LLVM's root is not the replay's");
        pop.map_or(Ok(()), |pop| self.compare_worklist(scan, &pop))
    }

    /// The pop is replayed again once it is complete, which does no harm: it pushes the same nodes on top.
    fn compare_worklist(&mut self, scan: &Scan, pop: &Step) -> Result<()> {
        self.state.apply(pop)?;
        let worklist = &self.state.worklist;
        let mut queued: Vec<_> = scan.nodes.iter().filter(|node| node.worklist_index >= 0).collect();
        queued.sort_by_key(|node| -node.worklist_index);
        ensure!(worklist.iter().eq(queued.iter().map(|node| node.id)), "LLVM's worklist is not the replay's");
        match scan.nodes.iter().find(|node| (node.worklist_index == COMBINED_MARK) != worklist.is_combined(node.id)) {
            Some(node) => bail!("LLVM's combined mark on {} is not the replay's", node.id),
            None => Ok(()),
        }
    }
}

/// FNV-1a, as in `probe/mirror.h`. Bytes outside ASCII are left out, since invalid UTF-8 does not reach us unchanged.
fn digest(node: &Node) -> u32 {
    let details = syntax::details(node);
    let text = [&*node.opcode, &node.types, &details, &node.location].into_iter().flat_map(str::bytes);
    let operands = node.operands.iter().flat_map(|operand| [operand.node.0, operand.result.into()]);
    let words = text.filter(u8::is_ascii).map(u32::from).chain([node.divergent.into()]).chain(operands);
    words.fold(2_166_136_261, |digest: u32, word| (digest ^ word).wrapping_mul(16_777_619)) | 1
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::super::wire::ScannedNode;
    use super::*;

    #[test]
    fn every_kind_of_difference_is_reported() {
        let entry = Node { opcode: "EntryToken".into(), types: "ch".into(), ..Node::default() };
        let mut effects = Effects { added: vec![Arc::new(entry.clone())], ..Effects::default() };
        effects.isel_mut().worklist = Some(vec![]);
        let mut verifier = ReplayChecker::default();
        verifier.replay(&Event::Step(Step::new(StepKind::Build, None, None, effects)), false).unwrap();
        let mut compare = |nodes: &[(&Node, i32)], popped: bool| {
            let scanned = |&(node, worklist_index): &(&Node, i32)| ScannedNode {
                id: node.id,
                worklist_index,
                digest: Some(digest(node)),
            };
            let pop = popped.then(|| Step::new(StepKind::Combine, Some(entry.id), Some(0), Effects::default()));
            let scan = Scan { root: None, nodes: nodes.iter().map(scanned).collect() };
            verifier.compare(&scan, pop).map_err(|error| error.to_string())
        };
        let (flagged, other) = (Node { flags: "nuw".into(), ..entry.clone() }, Node { id: NodeId(1), ..entry.clone() });
        assert_eq!(compare(&[(&entry, COMBINED_MARK)], true), Ok(()));
        assert_eq!(compare(&[], false).unwrap_err(), "LLVM has 0 nodes, and the replay 1");
        assert_eq!(compare(&[(&other, -1)], false).unwrap_err(), "LLVM has t1, and the replay does not");
        assert_eq!(
            compare(&[(&flagged, -1)], false).unwrap_err(),
            "LLVM's t0 is not the replay's `t0: ch = EntryToken`"
        );
        assert_eq!(compare(&[(&entry, 0)], true).unwrap_err(), "LLVM's worklist is not the replay's");
        assert_eq!(compare(&[(&entry, -1)], true).unwrap_err(), "LLVM's combined mark on t0 is not the replay's");
    }
}
