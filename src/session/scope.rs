//! How much the graph shows: which steps it compares, and which part of a huge block.

use super::{CameraMove, Document, Position, Session};
use crate::graph::NodeId;
use crate::trace::StepId;
use crate::view::{Neighborhood, Side, View};

/// A block whose graph ever has more nodes than this opens on the neighbourhood of the step.
const HUGE_BLOCK: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScopeAction {
    /// Shows more of the selected node's operands or users.
    Expand(Side),
    Collapse,
    ToggleWhole,
    ToggleLeaves,
    ToggleAnchor,
    TogglePhase,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Comparison {
    #[default]
    Step,
    /// The graph after this step, with the graph after the current one.
    Anchor(StepId),
    Phase,
}

#[derive(Default)]
pub(super) struct Scope {
    comparison: Comparison,
    /// Whether the user has asked for the opposite of what the block's size suggests.
    is_overruled: bool,
    near: Neighborhood,
}

impl Scope {
    pub fn leave_block(&mut self) {
        *self = Scope { comparison: self.comparison, ..Scope::default() };
    }

    pub fn reveal(&mut self, node: Option<NodeId>) {
        self.near.revealed = node;
    }
}

impl Document {
    pub fn comparison(&self) -> Comparison {
        self.scope.comparison
    }

    pub fn is_in_huge_block(&self) -> bool {
        self.place().is_some_and(|place| place.block.max_nodes > HUGE_BLOCK)
    }

    /// The first and last of the steps whose net change is shown, unless that is the current step's own.
    pub fn compared_steps(&self) -> Option<(StepId, StepId)> {
        let (step, place) = (self.position()?.step, self.place()?);
        match self.scope.comparison {
            Comparison::Anchor(anchor) if anchor != step && place.block.steps.contains(anchor) => {
                Some((anchor.min(step) + 1, anchor.max(step)))
            }
            Comparison::Phase => Some((place.phase.steps.start, place.phase.steps.last())),
            Comparison::Step | Comparison::Anchor(_) => None,
        }
    }

    fn near(&self) -> Option<Neighborhood> {
        (self.is_in_huge_block() != self.scope.is_overruled).then_some(self.scope.near)
    }
}

impl Session {
    /// What the graph shows.
    pub fn view(&self) -> Option<View> {
        self.view_with(!self.viewing.hide_diff)
    }

    /// What the graph would show with the diff on or off.
    pub fn view_with(&self, diff: bool) -> Option<View> {
        self.view_of(self.document()?, diff)
    }

    pub fn view_of(&self, document: &Document, diff: bool) -> Option<View> {
        let step = document.position()?.step;
        let (from, step) = document.compared_steps().filter(|_| diff).unwrap_or((step, step));
        Some(View { from, diff, near: document.near(), inline_leaves: !self.viewing.box_leaves, ..View::of_step(step) })
    }

    pub(super) fn apply_scope_action(&mut self, action: ScopeAction) {
        let Some(document) = &mut self.document else { return };
        let Some(&Position { step, .. }) = document.position() else { return };
        match action {
            ScopeAction::Expand(side) => self.notice = self.expand(side).err(),
            ScopeAction::Collapse => document.scope.near = Neighborhood::default(),
            ScopeAction::ToggleWhole => document.scope.is_overruled ^= true,
            ScopeAction::ToggleLeaves => self.viewing.box_leaves ^= true,
            ScopeAction::ToggleAnchor | ScopeAction::TogglePhase => {
                document.scope.comparison = match (action, document.scope.comparison) {
                    (ScopeAction::ToggleAnchor, Comparison::Anchor(_))
                    | (ScopeAction::TogglePhase, Comparison::Phase) => Comparison::Step,
                    (ScopeAction::ToggleAnchor, _) => Comparison::Anchor(step),
                    _ => Comparison::Phase,
                };
                self.viewing.hide_diff &= document.scope.comparison == Comparison::Step;
            }
        }
    }

    /// An error says why nothing happened.
    fn expand(&mut self, side: Side) -> Result<(), String> {
        let document = self.document.as_mut().filter(|document| document.near().is_some());
        let document = document.ok_or("The whole block is shown already")?;
        let node = document.inspected().ok_or("Select a node first")?;
        if !document.scope.near.expand(node, side) {
            return Err("No room for another expansion: collapse them, or show the whole block".to_owned());
        }
        self.viewing.camera_moves.push(CameraMove::Reveal(node));
        Ok(())
    }
}
