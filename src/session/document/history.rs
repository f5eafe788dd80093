//! The history of a block's nodes, and where a move along it leads.

use std::cell::RefCell;
use std::rc::Rc;

use super::Document;
use crate::analysis::history::History;
use crate::graph::NodeId;
use crate::session::{Direction, NodeMotion};
use crate::trace::StepId;

/// The history of the block that was last asked about.
#[derive(Default)]
pub(super) struct HistoryCache(RefCell<Option<Rc<History>>>);

impl Document {
    /// The history of the block that holds `step`.
    pub fn history(&self, step: StepId) -> Rc<History> {
        let (trace, mut cached) = (self.trace(), self.history.0.borrow_mut());
        let block = trace.place(step).phase.block;
        cached.take_if(|history| history.block() != block);
        let history = cached.get_or_insert_with(|| Rc::new(History::of_block(trace, block)));
        if history.is_behind(trace) {
            Rc::make_mut(history).catch_up(trace);
        }
        history.clone()
    }

    pub fn destination(&self, motion: NodeMotion) -> Result<(StepId, NodeId), String> {
        let start = self.step().zip(self.inspected());
        let (here, id) = match motion {
            NodeMotion::To(step, id) => return Ok((step, id)),
            _ => start.ok_or("Select a node to follow its history.")?,
        };
        let history = self.history(here);
        let (entry, missing) = match motion {
            NodeMotion::Origin => (history.origin_from(id, here), "earlier origin"),
            NodeMotion::Event(Direction::Back) => (history.event_before(id, here), "earlier event"),
            NodeMotion::Event(Direction::Forward) => (history.event_after(id, here), "later event"),
            NodeMotion::Push if !self.trace().capabilities().worklist => {
                return Err("A log does not show the worklist.".into());
            }
            NodeMotion::Push | NodeMotion::To(..) => {
                let push = history.lifetime(id).and_then(|lifetime| lifetime.push_before(here));
                return push
                    .map(|push| (push.step, id))
                    .ok_or(format!("{} has not been on the worklist.", self.name_of(id)));
            }
        };
        entry
            .map(|entry| (entry.step, entry.node))
            .ok_or(format!("The trace shows no {missing} of {}.", self.name_of(id)))
    }
}
