//! How much the graph shows: which steps it compares, and which part of a huge block.

use super::Document;
use crate::graph::NodeId;
use crate::trace::{StepId, StepKind};
use crate::view::{Neighborhood, Side};

/// A block whose graph ever has more nodes than this is laid out whole only on request.
const HUGE_BLOCK: usize = 500;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DiffRange {
    #[default]
    Step,
    /// The graph after this step, with the graph after the current one.
    Anchor(StepId),
    Phase,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Whole,
    Neighborhood,
    StepAlone,
}

#[derive(Default)]
pub struct GraphScope {
    pub diff_range: DiffRange,
    /// What the user has asked for in this block.
    chosen: Option<Extent>,
    /// Whether the whole graph would be too small to read.
    pub is_unreadable: bool,
    pub near: Neighborhood,
}

impl GraphScope {
    pub fn leave_block(&mut self) {
        *self = GraphScope { diff_range: self.diff_range, ..GraphScope::default() };
    }
}

impl Document {
    pub fn diff_range(&self) -> DiffRange {
        self.scope.diff_range
    }

    pub fn is_in_huge_block(&self) -> bool {
        self.place().is_some_and(|place| self.trace.max_nodes(place.phase.block) > HUGE_BLOCK)
    }

    /// The first and last of the steps whose net change is shown, unless that is the current step's own.
    pub fn compared_steps(&self) -> Option<(StepId, StepId)> {
        let (step, place) = (self.step()?, self.place()?);
        match self.scope.diff_range {
            DiffRange::Anchor(anchor)
                if anchor != step && anchor.is_level_with(step) && place.block.steps.contains(anchor) =>
            {
                Some((anchor.min(step) + 1, anchor.max(step)))
            }
            DiffRange::Phase => Some((place.phase.steps.start, place.phase.steps.last())),
            DiffRange::Step | DiffRange::Anchor(_) => None,
        }
    }

    /// Returns the node that was expanded, or why none was.
    pub fn expand(&mut self, side: Side) -> Result<NodeId, &'static str> {
        self.near().ok_or("The whole block is shown already")?;
        let node = self.inspected().ok_or("Select a node first")?;
        let has_room = self.scope.near.expand(node, side);
        has_room.then_some(node).ok_or("No room for another expansion: collapse them, or show the whole block")
    }

    pub fn near(&self) -> Option<Neighborhood> {
        let extent = self.extent();
        (extent != Extent::Whole).then(|| self.scope.near.of_step_alone(extent == Extent::StepAlone))
    }

    pub fn is_whole_unreadable(&self) -> bool {
        self.scope.is_unreadable || self.is_in_huge_block()
    }

    fn extent(&self) -> Extent {
        let changes = self
            .step()
            .is_some_and(|step| self.trace.step(step).changed() && self.trace.step(step).kind != StepKind::Build);
        self.scope.chosen.unwrap_or(match self.is_whole_unreadable() {
            // It holds still through the long runs of pops that such a block has.
            true if self.is_in_huge_block() && !changes => Extent::Neighborhood,
            true => Extent::StepAlone,
            false => Extent::Whole,
        })
    }

    pub fn toggle_whole(&mut self) {
        self.scope.chosen = match self.extent() {
            Extent::Whole => (!self.is_whole_unreadable()).then_some(Extent::Neighborhood),
            _ => Some(Extent::Whole),
        };
    }

    pub fn toggle_step_alone(&mut self) {
        self.scope.chosen =
            Some(if self.extent() == Extent::StepAlone { Extent::Neighborhood } else { Extent::StepAlone });
    }

    /// To fit the graph is to see all of it, unless that takes long to lay out.
    pub fn show_whole_unless_chosen(&mut self) {
        if self.is_step_alone_by_default() {
            self.scope.chosen = Some(Extent::Whole);
        }
    }

    /// In a block that could as well be shown whole.
    pub fn is_step_alone_by_default(&self) -> bool {
        self.scope.chosen.is_none() && self.scope.is_unreadable && !self.is_in_huge_block()
    }
}
