//! A line of an answer, with the step and the nodes that it is about.

use crate::graph::NodeId;
use crate::text::printable;
use crate::trace::StepId;

#[derive(Clone)]
pub struct Line {
    pub text: String,
    pub kind: LineKind,
    pub step: Option<StepId>,
    /// Those that a pattern matched.
    pub nodes: Vec<NodeId>,
    /// The one at which it failed.
    pub failed: Option<NodeId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LineKind {
    Headline,
    /// A pattern or a fold.
    Name,
    Plain,
    Aside,
}

#[derive(Default)]
pub struct Lines(pub Vec<Line>);

impl Lines {
    pub fn add(&mut self, kind: LineKind, text: impl AsRef<str>) -> &mut Line {
        self.0.push_mut(Line {
            text: printable(text.as_ref()).into_owned(),
            kind,
            step: None,
            nodes: Vec::new(),
            failed: None,
        })
    }

    pub fn section(&mut self, title: impl AsRef<str>) {
        self.add(LineKind::Plain, "");
        self.add(LineKind::Plain, title);
    }
}
