//! A view as one JSON object.

use anyhow::Result;
use serde::Serialize;

use crate::analysis::step_values::StepValues;
use crate::graph::ssa::Role;
use crate::graph::{Change, Dag, Diff, Node, NodeClass, syntax};
use crate::report::describe::{StepRecord, headline};
use crate::report::hvx::RunRecord;
use crate::report::indvars::IndvarsReport;
use crate::report::lanes::{self, FoldRecord};
use crate::report::stack::{self, StackRecord};
use crate::report::values::FlowRecord;
use crate::trace::{HookQuery, Legality, StepId, Trace};
use crate::view::View;

pub fn write(trace: &Trace, view: &View, flow: Option<&StepValues>) -> Result<String> {
    let subgraph = view.subgraph(trace)?;
    let (after, worklist) = (&subgraph.after.dag, &subgraph.after.worklist);
    let diff = subgraph.before.as_deref().map(|before| {
        let mut record = DiffRecord { from: view.from, from_inner: view.from.inner(), ..DiffRecord::default() };
        for (id, change) in Diff::between(before, after).iter().filter(|(id, _)| subgraph.shows(*id)) {
            let [old, new] = [before, after].map(|dag| dag.get(id).map(|node| NodeRecord::of(dag, node)));
            match change {
                Change::Added => record.added.extend(new),
                Change::Removed => record.removed.extend(old),
                Change::Changed => record.changed.extend(old.zip(new).map(|(before, after)| Pair { before, after })),
            }
        }
        let replaced = view.from.through(view.step).iter().flat_map(|step| &trace.step(step).effects().replaced);
        let replaced = replaced.filter(|pair| subgraph.shows(pair.0.node) || subgraph.shows(pair.1.node));
        record.replaced = replaced.map(|pair| Pair { before: pair.0.to_string(), after: pair.1.to_string() }).collect();
        record.lanes = lanes::fold(trace, view, &subgraph).map(FoldRecord::of);
        record
    });
    let effects = trace.step(view.step).effects();
    let nodes = after.operands_first().into_iter().filter(|node| subgraph.shows(node.id));
    let combined = after.nodes().filter(|node| worklist.is_combined(node.id));
    let legality = |node: &Node| Some(trace.actions(view.step)?.legality(node, &|id| after.get(id).map(|it| &**it)));
    let record = ViewRecord {
        step: StepRecord::of(trace, view.step),
        headline: headline(trace, view.step),
        unfinished: effects.unfinished,
        note: effects.note.as_deref(),
        hooks: &effects.isel().hooks,
        root: after.root.map(|root| root.to_string()),
        nodes: nodes.map(|node| NodeRecord { actions: legality(node), ..NodeRecord::of(after, node) }).collect(),
        worklist: trace.capabilities().worklist.then(|| worklist.iter().map(|id| id.to_string()).collect()),
        combined: trace.capabilities().worklist.then(|| combined.map(|node| node.id.to_string()).collect()),
        hvx: subgraph.hvx.as_ref().map(|run| RunRecord::of(run, view.step)),
        indvars: IndvarsReport::at(trace, view.step),
        diff,
        flow: flow.map(|flow| FlowRecord::of(flow, &subgraph)),
        stacks: view.stack.then(|| stack::stacks(trace, view.step)),
    };
    Ok(serde_json::to_string_pretty(&record)? + "\n")
}

#[derive(Serialize)]
struct ViewRecord<'a> {
    #[serde(flatten)]
    step: StepRecord,
    headline: String,
    unfinished: bool,
    note: Option<&'a str>,
    hooks: &'a [HookQuery],
    root: Option<String>,
    nodes: Vec<NodeRecord<'a>>,
    /// The next to be popped first. Both are `None` where they are unknown.
    worklist: Option<Vec<String>>,
    combined: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hvx: Option<RunRecord>,
    #[serde(skip_serializing_if = "Option::is_none")]
    indvars: Option<IndvarsReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<DiffRecord<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    flow: Option<FlowRecord>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stacks: Option<Vec<StackRecord<'a>>>,
}

#[derive(Default, Serialize)]
struct DiffRecord<'a> {
    from: StepId,
    #[serde(skip_serializing_if = "Option::is_none")]
    from_inner: Option<usize>,
    added: Vec<NodeRecord<'a>>,
    removed: Vec<NodeRecord<'a>>,
    changed: Vec<Pair<NodeRecord<'a>>>,
    replaced: Vec<Pair<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lanes: Option<FoldRecord>,
}

#[derive(Serialize)]
struct Pair<T> {
    before: T,
    after: T,
}

#[derive(Serialize)]
struct NodeRecord<'a> {
    id: String,
    opcode: &'a str,
    class: NodeClass,
    types: Vec<&'a str>,
    operands: Vec<String>,
    flags: Vec<&'a str>,
    detail: &'a str,
    divergent: bool,
    location: Option<&'a str>,
    ir_line: Option<u32>,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    actions: Option<Vec<Legality>>,
    #[serde(flatten)]
    ssa: Option<SsaRecord<'a>>,
}

#[derive(Serialize)]
struct SsaRecord<'a> {
    name: Option<&'a str>,
    role: Role,
    block: Option<&'a str>,
    back_edges: &'a [usize],
}

impl<'a> NodeRecord<'a> {
    fn of(dag: &Dag, node: &'a Node) -> Self {
        NodeRecord {
            id: node.id.to_string(),
            opcode: &node.opcode,
            class: node.class,
            types: node.type_names().collect(),
            operands: node.operands.iter().map(ToString::to_string).collect(),
            flags: node.flags.split_whitespace().collect(),
            detail: node.detail.trim(),
            divergent: node.divergent,
            location: Some(node.location.as_str()).filter(|location| !location.is_empty()),
            ir_line: node.ir_line,
            text: syntax::line(dag, node),
            actions: None,
            ssa: node.ssa.as_deref().map(|ssa| SsaRecord {
                name: Some(&*ssa.name).filter(|name| !name.is_empty()),
                role: ssa.role,
                block: Some(&*ssa.block).filter(|name| !name.is_empty()),
                back_edges: &ssa.back,
            }),
        }
    }
}
