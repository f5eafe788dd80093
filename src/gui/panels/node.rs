//! All that is known of one node: the selected one, or else the step's.

use eframe::egui::{Color32, Ui};

use crate::graph::{Dag, Node, NodeClass, NodeId, syntax};
use crate::gui::rows::{self, Row, Rows};
use crate::gui::step_context::StepContext;
use crate::gui::style::Colours;
use crate::report::indvars::IndvarsReport;
use crate::report::legalization::{self, legality_lines};
use crate::report::why::moment;
use crate::session::{Action, Motion, NodeMotion, ViewAction};
use crate::trace::StepId;

enum NodeRow<'a> {
    Text(String, Color32),
    /// Text that leads to a step.
    Link(String, StepId),
    /// Opens or closes a long line.
    Fold,
    Operand(usize),
    User(&'a Node),
}

pub fn show(ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) {
    let Some(id) = cx.document.inspected() else { return };
    let position = cx.position;
    let Some(node) = position.node(id) else {
        let absence = cx.document.history(cx.step).absence(id, cx.step);
        ui.weak(absence.unwrap_or_else(|| format!("{id} does not exist at this step.")));
        return;
    };
    let dag = position.dag_with(id);
    let (colours, columns) = (Colours::of(ui), rows::columns(ui));
    let wrapped = |text: &str, colour| rows::wrap(text, columns).into_iter().map(move |row| NodeRow::Text(row, colour));

    let (short, is_open) = (syntax::short_line(dag, node), cx.session.view_state().show_long_lines);
    let line = short.clone().filter(|_| !is_open).unwrap_or_else(|| syntax::line(dag, node));
    let mut entries: Vec<NodeRow<'_>> = wrapped(&line, colours.text).collect();
    if short.is_some() {
        entries.insert(if is_open { 0 } else { entries.len() }, NodeRow::Fold);
    }
    for (name, value) in facts(cx, node) {
        entries.extend(wrapped(&format!("{name:<9}{value}"), colours.weak));
    }
    for (text, step) in links(cx, id) {
        entries.extend(rows::wrap(&text, columns).into_iter().map(|row| NodeRow::Link(row, step)));
    }
    if !node.operands.is_empty() {
        entries.push(NodeRow::Text("operands".to_owned(), colours.accent));
        entries.extend((0..node.operands.len()).map(NodeRow::Operand));
    }
    let users = users(dag, id);
    entries.push(NodeRow::Text(if users.is_empty() { "no users" } else { "users" }.to_owned(), colours.accent));
    entries.extend(users.into_iter().map(NodeRow::User));
    let legality = cx.trace.actions(cx.step).map(|table| table.legality(node, &|id| dag.get(id).map(|it| &**it)));
    if let Some(rows) = legality.filter(|rows| !rows.is_empty()) {
        entries.push(NodeRow::Text("legalization actions".to_owned(), colours.accent));
        entries.extend(legality_lines(&rows).iter().flat_map(|line| wrapped(&format!("   {line}"), colours.text)));
    }
    let ir = node.ir_line.and_then(|line| cx.place().function.function.ir.lines().nth(line as usize));
    if let Some(line) = ir.map(str::trim).filter(|line| !line.is_empty()) {
        entries.push(NodeRow::Text("from the IR".to_owned(), colours.accent));
        entries.extend(wrapped(&format!("   {line}"), colours.text).take(if short.is_some() && !is_open {
            1
        } else {
            usize::MAX
        }));
    }
    let list = Rows::new("node rows", entries.len()).follow(Some(0), (cx.document.serial, id));
    list.show(ui, actions, |index| match &entries[index] {
        NodeRow::Text(text, colour) => Row::default().text(text, *colour),
        NodeRow::Link(text, step) => {
            Row::default().text(text, colours.weak).on_click(Motion::Node(NodeMotion::To(*step, id)))
        }
        NodeRow::Fold => Row::default()
            .text(if is_open { "▾ the short line" } else { "▸ the whole line" }, colours.accent)
            .on_click(ViewAction::ToggleLongLines),
        NodeRow::Operand(number) => {
            let value = node.operands[*number];
            let operand = dag.get(value.node);
            let line = operand.map_or(value.to_string(), |operand| syntax::brief_line(dag, operand));
            let row = Row::default().text(format!("{number:>2} "), colours.weak).text(&line, colours.text);
            let row = row.label(format!("operand {number}: {line}")).on_click(ViewAction::Reveal(value.node));
            match operand.is_some_and(|operand| operand.value_types().len() > 1) {
                true => row.tag(format!("result {}", value.result), colours.weak),
                false => row,
            }
        }
        NodeRow::User(user) => {
            let line = syntax::brief_line(dag, user);
            let row = Row::default().text(format!("   {line}"), colours.text);
            row.label(format!("user {line}")).on_click(ViewAction::Reveal(user.id))
        }
    });
}

/// The steps that made the node and queued it.
fn links(cx: StepContext<'_>, id: NodeId) -> Vec<(String, StepId)> {
    let history = cx.document.history(cx.step);
    let Some(lifetime) = history.lifetime(id) else { return Vec::new() };
    let mut links = vec![(format!("made     {}", moment(cx.trace, lifetime.made)), lifetime.made)];
    let push = lifetime.push_before(cx.step).filter(|_| cx.position.after.worklist.is_queued(id));
    links.extend(push.map(|push| (format!("queued   {}", push.sentence()), push.step)));
    links
}

fn users(dag: &Dag, id: NodeId) -> Vec<&Node> {
    dag.nodes().map(|node| &**node).filter(|node| node.operands.iter().any(|operand| operand.node == id)).collect()
}

fn facts(cx: StepContext<'_>, node: &Node) -> Vec<(&'static str, String)> {
    let (before, after) = (&cx.position.before, &cx.position.after);
    let old = before.dag.get(node.id).filter(|old| ***old != *node);
    let states = [
        (!before.dag.contains(node.id), "added by this step"),
        (!after.dag.contains(node.id), "removed by this step"),
        (old.is_some(), "changed by this step"),
        (after.worklist.is_queued(node.id), "on the worklist"),
        (after.worklist.is_combined(node.id), "combined"),
        (after.dag.root.is_some_and(|root| root.node == node.id), "the root"),
    ];
    let states: Vec<&str> = states.into_iter().filter_map(|(holds, state)| holds.then_some(state)).collect();
    let class = match node.class {
        NodeClass::Generic => "generic (ISD)",
        NodeClass::Target => "target-specific",
        NodeClass::Machine => "machine instruction",
    };
    let facts = [
        ("hex", syntax::hexadecimal(node)),
        ("with", syntax::remark(node, |id| cx.position.node(id).map(|it| &**it))),
        ("state", Some(states.join(", "))),
        ("parts", after.parts.get(&node.id.into()).map(legalization::listed)),
        ("was", old.map(|old| syntax::line(&before.dag, old))),
        ("opcode", node.ssa.is_none().then(|| class.to_owned())),
        ("block", node.ssa.as_ref().map(|ssa| ssa.block.to_string())),
        ("source", Some(node.location.to_string())),
        ("code", cx.trace.source_line(&node.location).map(|(line, text)| format!("{line} | {text}"))),
    ];
    let facts = facts.into_iter().filter_map(|(name, value)| Some((name, value.filter(|value| !value.is_empty())?)));
    let report = IndvarsReport::at(cx.trace, cx.step);
    facts.chain(report.into_iter().flat_map(|report| report.facts(node.id))).collect()
}
