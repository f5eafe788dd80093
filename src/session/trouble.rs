//! Going to the trouble, and measuring where the time goes.

use super::opening::Destination;
use super::{Document, Pane, Session};
use crate::record::Request;

impl Session {
    /// Selects the node that LLVM could not select, if the position is there.
    pub(super) fn select_stuck_node(&mut self) -> bool {
        let Some(document) = &mut self.document else { return false };
        let is_there = document.position().map(|position| position.step) == document.trouble();
        let stuck = document.trace().unselectable_node().filter(|_| is_there);
        document.selected = stuck.or(document.selected);
        stuck.is_some()
    }

    pub(super) fn open_on_stuck_node(&mut self) {
        if self.select_stuck_node() {
            self.viewing.pane.get_or_insert(Pane::Diagnosis);
        }
    }

    pub(super) fn measure_time(&mut self) {
        let Some(document) = self.document().filter(|document| document.can_be_timed()) else { return };
        let destination = document.position().map_or(Destination::OpeningStep, |at| Destination::Step(at.step));
        self.load(Request { times: true, ..document.request.clone() }, destination);
    }
}

impl Document {
    /// A saved trace cannot, since its flags are never run.
    pub fn can_be_timed(&self) -> bool {
        !self.is_builtin() && self.trace().capabilities().what_if && self.request.input.can_be_recorded_again()
    }
}
