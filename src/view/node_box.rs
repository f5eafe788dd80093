//! The inside of a node's box: operands on top, then number and opcode, details, and result types.

use std::sync::Arc;

use smol_str::{SmolStr, format_smolstr};

use super::merged_graph::{MergedGraph, Operand};
use super::{Marks, Port, SceneLeaf, SceneNode, TextRole, TextRun};
use crate::graph::{Change, Node, Opcode, Value, bracketed, syntax};
use crate::layout::{Point, Rect};
use crate::text::shortened;

const PADDING: f32 = 7.0;
const CELL_GAP: f32 = 4.0;
const LEAF_PADDING: f32 = 3.0;
const LEAF_HEIGHT: f32 = 14.0;
const ROW_HEIGHT: f32 = 16.0;
const SMALL_ROW_HEIGHT: f32 = 12.0;
/// Leaves that would make the operand row wider go to rows of their own.
const ROW_WIDTH: f32 = 280.0;
const OPCODE_CHARS: usize = 40;
const DETAIL_CHARS: usize = 28;
const LEAF_CHARS: usize = 20;

/// A node's box with its top left corner at the origin, and no marks yet.
pub struct NodeBox {
    pub node: SceneNode,
    /// The operands that need an edge, each with its port's x.
    pub edges: Vec<(Operand, f32)>,
}

/// A port's label, or a leaf.
struct Cell<'a> {
    operand: Operand,
    text: SmolStr,
    width: f32,
    leaf: Option<&'a Arc<Node>>,
}

impl NodeBox {
    pub fn of(merged: &MergedGraph, node: &Arc<Node>) -> NodeBox {
        let (rows, lost_edges) = operand_rows(merged, node);
        let number = format_smolstr!("{} ", shortened(&node.name(), OPCODE_CHARS));
        let opcode = shortened(&node.opcode, OPCODE_CHARS);
        let detail = shortened(&detail(merged, node), DETAIL_CHARS);
        let types: Vec<SmolStr> = match node.ssa.as_ref().filter(|ssa| !ssa.block.is_empty()) {
            Some(ssa) => vec![shortened(format!("{} in {}", node.types, ssa.block).trim_start(), DETAIL_CHARS)],
            None => node.type_names().map(|name| shortened(name, LEAF_CHARS)).collect(),
        };

        let title_width = TextRole::Number.width_of(&number) + TextRole::Opcode.width_of(&opcode);
        let type_widths: Vec<f32> = types.iter().map(|name| TextRole::Type.width_of(name) + CELL_GAP).collect();
        let other_widths = [title_width, TextRole::Detail.width_of(&detail), row_width(type_widths.iter().copied())];
        let row_widths = rows.iter().map(|row| row_width(row.iter().map(|cell| cell.width)));
        // An even width puts both sides of a centred box on whole pixels.
        let width = (row_widths.chain(other_widths).fold(0.0, f32::max) / 2.0 + PADDING).ceil() * 2.0;

        let mut node_box = NodeBox::empty(node);
        node_box.node.texts.reserve(rows.first().map_or(0, Vec::len) + 3 + types.len());
        let mut top = 3.0;
        for row in &rows {
            let widths: Vec<f32> = row.iter().map(|cell| cell.width).collect();
            for (cell, centre) in row.iter().zip(spread(&widths, width)) {
                node_box.add_cell(merged, cell, Point::new(centre, top + LEAF_HEIGHT / 2.0));
            }
            top += ROW_HEIGHT;
        }
        for operand in lost_edges {
            let ports = &node_box.node.operands;
            let port = ports[ports.partition_point(|port| port.index < operand.index)];
            node_box.edges.push((operand, port.at.x));
        }
        let title = Point::new((width - title_width) / 2.0, top + ROW_HEIGHT / 2.0);
        let after_number = title.moved(Point::new(TextRole::Number.width_of(&number), 0.0));
        node_box.node.texts.push(TextRun { at: title, text: number.trim_end().into(), role: TextRole::Number });
        node_box.node.texts.push(TextRun { at: after_number, text: opcode, role: TextRole::Opcode });
        top += ROW_HEIGHT;
        if !detail.is_empty() {
            let centre = Point::new(width / 2.0, top + SMALL_ROW_HEIGHT / 2.0);
            node_box.node.texts.push(centred(detail, TextRole::Detail, centre));
            top += SMALL_ROW_HEIGHT;
        }
        let height = top + SMALL_ROW_HEIGHT + 3.0;
        for (result, (name, x)) in (0..=u16::MAX).zip(types.into_iter().zip(spread(&type_widths, width))) {
            node_box.node.texts.push(centred(name, TextRole::Type, Point::new(x, top + SMALL_ROW_HEIGHT / 2.0 + 1.0)));
            let (value, kind) = (Value { node: node.id, result }, node.edge_kind(result));
            node_box.node.results.push(Port { index: result.into(), value, kind, at: Point::new(x, height) });
        }
        node_box.node.rect = Rect::new(0.0, 0.0, width, height);
        node_box.edges.retain(|&(operand, _)| merged.draws_edge(operand));
        node_box
    }

    fn empty(node: &Arc<Node>) -> NodeBox {
        let node = SceneNode {
            id: node.id,
            node: node.clone(),
            rect: Rect::default(),
            texts: Vec::new(),
            operands: Vec::new(),
            leaves: Vec::new(),
            results: Vec::new(),
            tags: Vec::new(),
            marks: Marks::default(),
        };
        NodeBox { node, edges: Vec::new() }
    }

    fn add_cell(&mut self, merged: &MergedGraph, cell: &Cell, centre: Point) {
        let Operand { index, value, change, .. } = cell.operand;
        let Some(leaf) = cell.leaf else {
            self.node.texts.push(centred(cell.text.clone(), TextRole::Operand, centre));
            let (kind, at) = (merged.edge_kind(cell.operand), Point::new(centre.x, 0.0));
            self.node.operands.push(Port { index, value, kind, at });
            self.edges.push((cell.operand, centre.x));
            return;
        };
        self.node.leaves.push(SceneLeaf {
            id: leaf.id,
            node: leaf.clone(),
            rect: Rect::new(centre.x - cell.width / 2.0, centre.y - LEAF_HEIGHT / 2.0, cell.width, LEAF_HEIGHT),
            text: centred(cell.text.clone(), TextRole::Leaf, centre),
            marks: Marks::default(),
            use_change: change.filter(|_| merged.change(self.node.id) == Some(Change::Changed)),
        });
    }

    pub fn move_by(&mut self, offset: Point) {
        let node = &mut self.node;
        node.rect = node.rect.moved(offset);
        let ports = node.operands.iter_mut().chain(&mut node.results).map(|port| &mut port.at);
        for point in ports.chain(node.texts.iter_mut().map(|run| &mut run.at)) {
            *point = point.moved(offset);
        }
        for leaf in &mut node.leaves {
            (leaf.rect, leaf.text.at) = (leaf.rect.moved(offset), leaf.text.at.moved(offset));
        }
        self.edges.iter_mut().for_each(|(_, x)| *x += offset.x);
    }
}

/// The rows of cells, with every port in the first, and the lost operands that share their successor's port.
fn operand_rows<'a>(merged: &'a MergedGraph, node: &Node) -> (Vec<Vec<Cell<'a>>>, Vec<Operand>) {
    let (mut cells, mut lost_edges) = (Vec::<Cell>::new(), Vec::new());
    for operand in merged.operands(node) {
        let leaf = merged.node(operand.value.node).filter(|source| merged.is_inline(source));
        let shares_port = |lost: &mut Cell| lost.operand.index == operand.index && lost.leaf.or(leaf).is_none();
        lost_edges.extend(cells.pop_if(shares_port).map(|lost| lost.operand));
        let named = merged.node(operand.value.node).filter(|source| source.ssa.is_some());
        let text = leaf.or(named).map_or_else(|| format_smolstr!("{}", operand.value), |leaf| leaf_label(leaf));
        cells.push(Cell::new(operand, text, leaf));
    }
    if row_width(cells.iter().map(|cell| cell.width)) <= ROW_WIDTH {
        return (Vec::from_iter((!cells.is_empty()).then_some(cells)), lost_edges);
    }

    // Out of their row, leaves say which operands they are, and a run of one leaf is one cell.
    let (leaves, ports): (Vec<Cell>, Vec<Cell>) = cells.into_iter().partition(|cell| cell.leaf.is_some());
    let limit = row_width(ports.iter().map(|cell| cell.width)).max(ROW_WIDTH);
    let mut rows = Vec::from_iter((!ports.is_empty()).then_some(ports));
    let mut used = f32::INFINITY;
    let repeats = |left: &Cell, right: &Cell| {
        let (left, right) = (left.operand, right.operand);
        (left.value, left.change, left.index + 1) == (right.value, right.change, right.index)
    };
    for run in leaves.chunk_by(repeats) {
        let Cell { operand, ref text, leaf, .. } = run[0];
        let text = match run.len() {
            1 => format_smolstr!("{}:{text}", operand.index),
            count => format_smolstr!("{}-{}:{text}", operand.index, operand.index + count - 1),
        };
        let cell = Cell::new(operand, text, leaf);
        used += CELL_GAP + cell.width;
        match rows.last_mut() {
            Some(row) if used <= limit => row.push(cell),
            _ => {
                used = cell.width;
                rows.push(vec![cell]);
            }
        }
    }
    (rows, lost_edges)
}

impl<'a> Cell<'a> {
    fn new(operand: Operand, text: SmolStr, leaf: Option<&'a Arc<Node>>) -> Cell<'a> {
        let width = match leaf {
            Some(_) => TextRole::Leaf.width_of(&text) + 2.0 * LEAF_PADDING,
            None => TextRole::Operand.width_of(&text) + CELL_GAP,
        };
        Cell { operand, text, width, leaf }
    }
}

fn row_width(widths: impl Iterator<Item = f32>) -> f32 {
    widths.map(|width| width + CELL_GAP).sum::<f32>() - CELL_GAP
}

/// The centres of cells that share a box's spare width evenly.
fn spread(widths: &[f32], box_width: f32) -> impl Iterator<Item = f32> {
    let spare = (box_width - 2.0 * PADDING - row_width(widths.iter().copied())) / widths.len() as f32;
    widths.iter().scan(PADDING, move |left, width| {
        let centre = *left + (width + spare) / 2.0;
        *left += width + spare + CELL_GAP;
        Some(centre)
    })
}

fn centred(text: SmolStr, role: TextRole, centre: Point) -> TextRun {
    TextRun { at: centre.moved(Point::new(-role.width_of(&text) / 2.0, 0.0)), text, role }
}

fn detail(merged: &MergedGraph, node: &Node) -> String {
    let access = memory_access(node);
    let remark = syntax::remark(node, |id| merged.node(id).map(|it| &**it)).unwrap_or_default();
    let parts = [
        node.flags.as_str(),
        access.as_deref().unwrap_or(node.detail.trim()),
        &remark,
        if node.divergent { "D:1" } else { "" },
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

/// `<(load (s8) from %ir.p, !tbaa !5), zext from i8>` as `zext from i8 [%ir.p]`: how it extends matters most, and
/// would be the first thing to be cut off.
fn memory_access(node: &Node) -> Option<String> {
    let access = node.memory()?;
    let operand = access.operand.as_ref()?;
    let is_telling = |word: &&str| node.opcode != *word && !matches!(*word, "dereferenceable" | "invariant");
    let last = if access.suffix.is_empty() { &operand.size } else { &access.suffix };
    let words: Vec<&str> = operand.kind.split(' ').filter(is_telling).chain([last.as_str()]).collect();
    Some(format!("{} [{}]", words.join(" "), operand.address))
}

/// A leaf in a few characters: `173` for a constant, `#173` for a target constant, `%0` for a register.
pub fn leaf_label(node: &Node) -> SmolStr {
    if node.ssa.is_some() {
        return shortened(&node.name(), LEAF_CHARS);
    }
    let detail = node.detail.trim();
    let bare = bracketed(detail).unwrap_or(detail);
    let (mark, opcode) = match node.opcode.strip_prefix("Target") {
        Some(opcode) => ("#", opcode),
        None => ("", node.opcode.as_str()),
    };
    // These print as `<ptr @name> 0` and `<name 0x55d0c8>`.
    let symbol = detail.split_once('@').and_then(|(_, rest)| rest.rsplit_once('>'));
    let label = match (Opcode::from_name(opcode).unwrap_or(Opcode::Other), symbol) {
        (Opcode::EntryToken, _) => "entry".to_owned(),
        (Opcode::Constant | Opcode::ConstantFp | Opcode::Register | Opcode::ExternalSymbol, _) if !bare.is_empty() => {
            format!("{mark}{bare}")
        }
        (Opcode::ValueType, _) if !bare.is_empty() => bare.trim_start_matches(':').to_owned(),
        (Opcode::GlobalAddress | Opcode::GlobalTlsAddress, Some((name, rest))) => {
            format!("{mark}@{name}{}", rest.strip_prefix(" 0").unwrap_or(rest))
        }
        (Opcode::BasicBlock, _) => {
            format!("bb {}", bare.split_once(" 0x").map_or(bare, |(name, _)| name)).trim().to_owned()
        }
        (Opcode::FrameIndex, _) => format!("{mark}FI{detail}"),
        _ => format!("{mark}{opcode}{}", node.detail),
    };
    shortened(&label, LEAF_CHARS)
}
