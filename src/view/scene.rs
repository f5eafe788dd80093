//! A picture as plain geometry, which the window and the SVG writer both draw.

use std::sync::Arc;

use smol_str::SmolStr;

use crate::graph::{Change, EdgeKind, Node, NodeId, Value};
use crate::layout::{Point, Rect};

/// The width of a character of Hack, as a share of the font size.
pub const ADVANCE: f32 = 1233.0 / 2048.0;
/// How far rings and badges reach beyond a node's box.
pub const OVERHANG: f32 = 8.0;
pub const LABEL_PADDING: f32 = 3.0;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scene {
    /// Around all that is drawn now.
    pub bounds: Rect,
    /// Around all that is drawn at any step that shares this layout. A camera that fits it can stay still.
    pub stage: Rect,
    /// By rising number.
    pub nodes: Vec<SceneNode>,
    /// In drawing order. Edges are drawn before nodes.
    pub edges: Vec<SceneEdge>,
    /// Only for IR.
    pub groups: Vec<Group>,
    pub hidden: Hidden,
    /// Only at an inner step of a legalizer.
    pub parts: Vec<PartLink>,
}

/// From a value to one of the parts that stand for it.
#[derive(Clone, Debug, PartialEq)]
pub struct PartLink {
    pub route: Vec<Point>,
    pub tag: Rect,
    pub label: String,
    pub is_new: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SceneNode {
    pub id: NodeId,
    /// The node in full, as it is after the step; a removed one as it was before.
    pub node: Arc<Node>,
    pub rect: Rect,
    /// All text but that of the leaves.
    pub texts: Vec<TextRun>,
    /// The operands that edges lead to, from left to right. In a diff, those that the node lost too.
    pub operands: Vec<Port>,
    /// The operands that are drawn inside the node.
    pub leaves: Vec<SceneLeaf>,
    pub results: Vec<Port>,
    /// The values of its results, below the box.
    pub tags: Vec<ValueLabel>,
    pub marks: Marks,
}

/// One use of a leaf or of the entry token. The same node may be inside many users.
#[derive(Clone, Debug, PartialEq)]
pub struct SceneLeaf {
    pub id: NodeId,
    pub node: Arc<Node>,
    pub rect: Rect,
    pub text: TextRun,
    /// What happened to the leaf itself.
    pub marks: Marks,
    /// Whether its user gained or lost it as an operand.
    pub use_change: Option<Change>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    pub change: Option<Change>,
    /// The node that the step popped, selected or found dead.
    pub popped: bool,
    /// On the worklist after the step.
    pub queued: bool,
    /// Popped in this phase and not queued since.
    pub combined: bool,
    /// A legalizer has made its parts, and has yet to remove it.
    pub legalized: bool,
    pub root: bool,
    pub on_cycle: bool,
    /// In the set that the HVX selector is working through.
    pub dominated: bool,
    /// The HVX selector's order has it before one of its users.
    pub early: bool,
    /// How many of its operands, and of its users, lie outside the neighbourhood that is shown.
    pub hidden_operands: u32,
    pub hidden_users: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Port {
    /// The number of the operand or result.
    pub index: usize,
    pub value: Value,
    pub kind: EdgeKind,
    /// On the node's top side for an operand, on its bottom side for a result.
    pub at: Point,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SceneEdge {
    pub from: Value,
    pub user: NodeId,
    pub operand: usize,
    pub kind: EdgeKind,
    /// Added or removed, never changed.
    pub change: Option<Change>,
    pub on_cycle: bool,
    /// The HVX selector's order has the operand before this user.
    pub violated: bool,
    /// The operand is out of view or very far away, so the route is only a stub at the user.
    pub cut: bool,
    /// A polyline from the result to the operand port, fine enough to pass for a curve.
    pub route: Vec<Point>,
}

/// One line of text in Hack.
#[derive(Clone, Debug, PartialEq)]
pub struct TextRun {
    /// The left end, half way up the line.
    pub at: Point,
    pub text: SmolStr,
    pub role: TextRole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextRole {
    Number,
    Opcode,
    /// Flags, masks and memory operands.
    Detail,
    Operand,
    Leaf,
    Type,
    Value,
}

/// What a neighbourhood leaves out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hidden {
    /// With those that a diff removes.
    pub nodes: usize,
    /// Those of them that are added, removed or changed.
    pub changes: usize,
}

/// A tinted area that holds boxes of one block, and of no other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Group {
    /// The block's place among those in the picture.
    pub block: usize,
    pub rect: Rect,
}

/// The value of a result, below its node.
#[derive(Clone, Debug, PartialEq)]
pub struct ValueLabel {
    pub value: Value,
    pub rect: Rect,
    /// What fits.
    pub text: String,
    /// The value in full, as a sentence.
    pub whole: String,
    pub is_input: bool,
    /// Poison in every lane, or undefined behaviour.
    pub is_poison: bool,
    /// One of the two values that a wrong step should have kept equal.
    pub is_mismatch: bool,
}

impl ValueLabel {
    pub(super) fn text_start(&self) -> Point {
        Point::new(self.rect.min.x + LABEL_PADDING, self.rect.centre().y)
    }
}

impl Scene {
    pub fn node(&self, id: NodeId) -> Option<&SceneNode> {
        self.nodes.binary_search_by_key(&id, |node| node.id).ok().map(|index| &self.nodes[index])
    }

    /// Where a node is drawn: its box, or else its first use inside another node.
    pub fn rect_of(&self, id: NodeId) -> Option<Rect> {
        let inside = || self.nodes.iter().flat_map(|node| &node.leaves).find(|leaf| leaf.id == id);
        self.node(id).map(|node| node.rect).or_else(|| inside().map(|leaf| leaf.rect))
    }
}

impl TextRole {
    pub fn font_size(self) -> f32 {
        match self {
            TextRole::Number | TextRole::Opcode => 13.0,
            TextRole::Leaf | TextRole::Value => 11.0,
            TextRole::Detail | TextRole::Operand | TextRole::Type => 10.0,
        }
    }

    pub fn width_of(self, text: &str) -> f32 {
        text.chars().count() as f32 * self.font_size() * ADVANCE
    }
}
