//! A view as Graphviz source. Graphviz does its own layout, and nothing is shortened.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;

use crate::analysis::step_values::StepValues;
use crate::graph::{Change, EdgeKind, Node, syntax};
use crate::report::describe::{picture_caption, view_headline};
use crate::report::values;
use crate::text::printable;
use crate::trace::Trace;
use crate::view::shapes::{border, edge_stroke};
use crate::view::{MergedGraph, Palette, View, loops, parts, value_text};

/// Graphviz's scanner refuses a quoted string much longer than this.
const STRING_PIECE: usize = 2000;

pub fn write(trace: &Trace, view: &View, flow: Option<&StepValues>) -> Result<String> {
    let mut subgraph = view.subgraph(trace)?;
    loops::core(trace, view).iter().for_each(|core| subgraph.keep(core));
    let (merged, palette) = (MergedGraph::of(&subgraph, view), &Palette::LIGHT);
    let popped = trace.step(view.step).node.filter(|_| !view.is_range());
    let on_cycles = subgraph.after.dag.nodes_on_cycles();
    let caption: Vec<String> = view_headline(trace, view).into_iter().chain([picture_caption(trace, view)]).collect();
    let caption: Vec<String> =
        caption.into_iter().chain(flow.map(values::caption)).map(|line| escaped(&line, "")).collect();

    let mut out = String::from("digraph dag {\n");
    writeln!(out, "  graph [label={}, labelloc=t, fontname=monospace, fontsize=11];", quoted(&caption.join("\\n")))?;
    writeln!(out, "  node [shape=record, fontname=monospace, fontsize=10];\n  edge [arrowsize=0.6];")?;
    let nodes = merged.boxed_nodes(&subgraph);
    for node in &nodes {
        let change = merged.change(node.id);
        let mut notes = String::from_iter(change.map(|change| format!("{} ", change.sign())));
        notes.push_str(if on_cycles.contains(&node.id) { "↻ " } else { "" });
        let (stroke, fill) = (border(change, palette), palette.fill(node.class, change));
        let style = if stroke.dash.is_some() { "filled,dashed" } else { "filled" };
        let width = if popped == Some(node.id) { 4.0 } else { stroke.width };
        write!(out, "  {} [label={}, ", node.id, quoted(&label(&merged, node, &notes)))?;
        writeln!(out, r#"style="{style}", color="{}", fillcolor="{fill}", penwidth={width}];"#, stroke.colour)?;
    }
    let mut blocks = BTreeMap::<&str, Vec<String>>::new();
    for (node, ssa) in nodes.iter().filter_map(|node| Some((node, node.ssa.as_ref()?))) {
        blocks.entry(&ssa.block).or_default().push(node.id.to_string());
    }
    for (index, (name, members)) in blocks.iter().filter(|(name, _)| !name.is_empty()).enumerate() {
        let (label, fill) = (quoted(&escaped(name, "")), palette.block(index));
        writeln!(out, r#"  subgraph cluster_{index} {{ label={label}; bgcolor="{fill}"; {}; }}"#, members.join("; "))?;
    }
    for node in &nodes {
        for (port, operand) in merged.operands(node).into_iter().enumerate() {
            let value = operand.value;
            let source =
                merged.node(value.node).filter(|source| subgraph.shows(source.id) && !merged.is_inline(source));
            let Some(source) = source else { continue };
            let result = source.type_name(value.result).map(|_| format!(":r{}", value.result)).unwrap_or_default();
            let kind = merged.edge_kind(operand);
            let stroke = edge_stroke(kind, operand.change, false, palette);
            let style = match (kind, operand.change) {
                (EdgeKind::Back, _) => "dashed, dir=back",
                (EdgeKind::Chain, _) => "dashed",
                (_, Some(Change::Removed)) => "dotted",
                _ => "solid",
            };
            // Turned round, a back edge keeps its phi above the loop's body.
            let mut ends = [format!("{}{result}:s", source.id), format!("{}:o{port}:n", node.id)];
            ends.rotate_left(usize::from(kind == EdgeKind::Back));
            write!(out, "  {} ", ends.join(" -> "))?;
            write!(out, r#"[style={style}, color="{}", penwidth={:.1}"#, stroke.colour, stroke.width)?;
            if let Some((flow, words)) = flow.and_then(|flow| Some((flow, value_text::words(flow, value, view.diff)?)))
            {
                let is_mismatch = flow.differing.is_some_and(|pair| pair.contains(&value));
                let ink = if is_mismatch { palette.violated } else { palette.text };
                write!(
                    out,
                    r#", label={}, fontname=monospace, fontsize=10, fontcolor="{ink}""#,
                    quoted(&escaped(&words, ""))
                )?;
            }
            writeln!(out, "];")?;
        }
    }
    let is_boxed = |id| nodes.binary_search_by_key(&id, |node| node.id).is_ok();
    for link in
        parts::links(trace, view, &subgraph).iter().filter(|it| is_boxed(it.whole.node) && is_boxed(it.part.node))
    {
        let (label, colour) = (quoted(&escaped(&link.label, "")), palette.cycle);
        write!(out, r#"  {} -> {} [label={label}, style=dotted, constraint=false, "#, link.whole.node, link.part.node)?;
        writeln!(out, r#"color="{colour}", fontcolor="{colour}", fontname=monospace, fontsize=10];"#)?;
    }
    Ok(out + "}\n")
}

/// A record of three rows: operands, the node, results.
fn label(merged: &MergedGraph, node: &Node, notes: &str) -> String {
    let field = |text: &str| escaped(text, "{}|<> ");
    let operands = merged.operands(node).into_iter().enumerate().map(|(port, operand)| {
        let leaf = merged
            .node(operand.value.node)
            .filter(|source| source.ssa.is_some() || (source.is_leaf() && merged.is_inline(source)));
        let text = leaf.map_or_else(|| operand.value.to_string(), |leaf| syntax::leaf(leaf));
        let change = operand.change.filter(|_| merged.change(node.id) == Some(Change::Changed));
        format!("<o{port}>{}{}", String::from_iter(change.map(Change::sign)), field(&text))
    });
    let results = node.type_names().enumerate().map(|(port, name)| format!("<r{port}>{}", field(name)));
    let row = |fields: Vec<String>| (!fields.is_empty()).then(|| format!("{{{}}}", fields.join("|")));
    let title = field(&format!("{notes}{}: {}{}", node.name(), node.opcode, syntax::details(node)));
    let rows: Vec<String> =
        [row(operands.collect()), Some(title), row(results.collect())].into_iter().flatten().collect();
    format!("{{{}}}", rows.join("|"))
}

/// Text that Graphviz shows as it is, in a label where `special` characters mean something.
fn escaped(text: &str, special: &str) -> String {
    let mut out = String::new();
    for character in printable(text).chars() {
        match character {
            '&' => out.push_str("&amp;"),
            _ if matches!(character, '"' | '\\') || special.contains(character) => out.extend(['\\', character]),
            _ => out.push(character),
        }
    }
    out
}

/// Escaped text in quotes, as a sum of pieces when it is long.
fn quoted(text: &str) -> String {
    let (mut out, mut piece, mut in_escape) = (String::from('"'), 0, false);
    for character in text.chars() {
        if piece >= STRING_PIECE && !in_escape {
            out.push_str("\" + \"");
            piece = 0;
        }
        out.push(character);
        (piece, in_escape) = (piece + 1, character == '\\' && !in_escape);
    }
    out + "\""
}
