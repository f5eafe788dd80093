//! The line that the user has picked, and what it is linked with.

use std::cell::RefCell;
use std::rc::Rc;

use super::Document;
use crate::analysis::links::{Linked, Links, Place, initial_nodes};
use crate::graph::{Node, NodeId};
use crate::report::why_instruction::origin;
use crate::trace::{StepId, Trace};

/// The links of one function, by its index, its last step, and whether the trace had ended.
#[derive(Default)]
pub(super) struct LinksCache(RefCell<Option<(LinksKey, Rc<Links>)>>);
type LinksKey = (usize, StepId, bool);

impl Document {
    /// Those of the current function.
    pub fn links(&self) -> Option<Rc<Links>> {
        let (place, mut cached) = (self.place()?, self.links.0.borrow_mut());
        let key = (place.block.function, place.function.steps.end, self.trace.end().is_some());
        cached.take_if(|(old, _)| *old != key);
        Some(cached.get_or_insert_with(|| (key, Rc::new(Links::of(&self.trace, key.0)))).1.clone())
    }

    /// The picked line, or else the inspected node.
    pub fn chosen_place(&self) -> Option<Place> {
        self.picked.or(self.inspected().map(Place::Node))
    }

    pub fn linked(&self, place: Place) -> Option<Linked> {
        let (position, input) = (self.position()?, &self.trace.header()?.input);
        let graphs = [&position.before.dag, &position.after.dag];
        Some(self.links()?.from(place, input, graphs, &self.history(position.step)))
    }

    /// Goes to another block if the line has nothing in this one. Returns what is known of an instruction.
    pub fn pick(&mut self, place: Place) -> Option<String> {
        let (trace, here) = (self.trace.clone(), self.place()?.phase.block);
        let (own, input) = (self.place()?.function.blocks.clone(), &trace.header()?.input);
        let mut near = [here].into_iter().chain(own);
        let block = match place {
            Place::Source(line) => {
                let is_there = |node: &Node| input.lines_in(&node.location).any(|number| number == line + 1);
                let has_it = |trace: &Trace, block| {
                    initial_nodes(trace, block).iter().any(|node| is_there(node)).then_some(block)
                };
                near.find_map(|block| has_it(&trace, block)).or_else(|| trace.find_in_blocks(has_it))
            }
            Place::Ir(line) => {
                near.find(|&block| initial_nodes(&trace, block).iter().any(|node| node.ir_line == Some(line as u32)))
            }
            Place::Assembly(line) => {
                let node = trace.instructions().and_then(|all| all.at(line)?.node);
                node.filter(|&(step, _)| trace.has(step)).map(|(step, _)| trace.place(step).phase.block)
            }
            Place::Node(_) => None,
        };
        block
            .filter(|&block| block != here)
            .into_iter()
            .for_each(|block| self.go_to(trace.blocks()[block].steps.start));
        (self.picked, self.selected) = (Some(place), None);
        self.scope.near.revealed = self.linked(place)?.nodes.last().copied();
        let Place::Assembly(line) = place else { return None };
        let links = self.links()?;
        let key = if links.at_line(line).is_some() { "; Shift+G goes there" } else { "" };
        Some(format!("Line {}: {}{key}", line + 1, origin(&trace, line, links.at_line(line))))
    }

    /// The selection of the first instruction that is linked with the chosen place.
    pub fn selection(&self) -> Result<(StepId, NodeId), &'static str> {
        let linked = self.chosen_place().and_then(|place| self.linked(place)).ok_or("Click an instruction first")?;
        let links = self.links().ok_or("There is no step")?;
        let first = linked.assembly.keys().find_map(|&line| links.at_line(line));
        first.map(|it| (it.step, it.node.id)).ok_or("No selection is known for this")
    }
}
