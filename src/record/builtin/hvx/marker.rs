//! One run of the HVX selector: removes an `ISEL` marker and selects what it dominated.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::{Graph, MARKER, Report, Stop, patterns};
use crate::graph::hvx_select_order::{Algorithm, Edge, Run, sharing_user};
use crate::graph::{NodeClass, NodeId, Opcode};
use crate::trace::{Effects, StepKind, UseList};

const EDGES_NAMED: usize = 3;

pub fn run(graph: &mut Graph, marker: NodeId, algorithm: Algorithm, report: &mut Report) -> Result<(), Stop> {
    // Two equal control vectors of one shuffle share a marker.
    if !graph.contains(marker) {
        return Ok(());
    }
    let under = graph.node(marker).operands[0];
    let refusal = refusal(graph, under.node);
    graph.replace_value(marker.into(), under);
    graph.remove_if_dead(marker);
    if refusal.is_some() || !graph.contains(under.node) {
        return report(StepKind::SelectRest, None, Effects { note: refusal, ..graph.take_effects() });
    }
    report(StepKind::SelectRest, None, graph.take_effects())?;

    let (run, use_lists) = sort(graph, under.node, algorithm);
    let mut passed_over = BTreeMap::<NodeId, Vec<Edge>>::new();
    for &edge in &run.violated {
        passed_over.entry(edge.operand).or_default().push(edge);
    }
    let mut use_lists = Some(use_lists);
    for id in run.order() {
        // Numbers are never reused, so this drops exactly the nodes that an earlier selection deleted.
        if !graph.contains(id) {
            continue;
        }
        let violated = if use_lists.is_some() { Some(&run.violated) } else { passed_over.get(&id) };
        let misorder = violated.and_then(|edges| misorder(edges));
        let notes: Vec<String> = misorder.into_iter().chain(patterns::select(graph, id).err()).collect();
        let note = (!notes.is_empty()).then(|| notes.join(" "));
        let mut effects = Effects { note, ..graph.take_effects() };
        effects.isel_mut().use_lists = use_lists.take();
        report(StepKind::HvxSelect, Some(id), effects)?;
    }
    Ok(())
}

/// Why a marker over `root` starts no run, if it does not.
fn refusal(graph: &Graph, root: NodeId) -> Option<String> {
    if graph.node(root).class == NodeClass::Machine {
        return Some(format!("{root} is selected already, so only the marker goes."));
    }
    let user = sharing_user(&graph.users(root).collect::<Vec<_>>(), |user| graph.node(user).opcode == MARKER)?;
    Some(format!("{root} is shared with {user}, which is no marker, so the HVX selector leaves it alone."))
}

/// The run, and the use lists that broke its ties.
fn sort(graph: &Graph, root: NodeId, algorithm: Algorithm) -> (Run, Vec<UseList>) {
    let consulted = RefCell::new(BTreeMap::<NodeId, Vec<NodeId>>::new());
    // Under a control vector nothing is shared from within, so a node of several uses is outside. Proving that by its
    // users would walk the rest of the block for each shuffle, since all such loads share the entry token.
    let is_tree = is_pool_load(graph, root);
    let may_be_member = |&operand: &NodeId| !is_tree || graph.users(operand).len() == 1;
    let operands = |id| graph.node(id).operands.iter().map(|operand| operand.node).filter(may_be_member).collect();
    let users = |id| consulted.borrow_mut().entry(id).or_insert_with(|| graph.users(id).collect()).clone();
    let run = Run::new(root, algorithm, operands, users);
    let shared = consulted.into_inner().into_iter().filter(|(_, users)| users.len() > 1);
    (run, shared.map(|(id, users)| UseList(id, users)).collect())
}

fn is_pool_load(graph: &Graph, id: NodeId) -> bool {
    let operands = |id| graph.node(id).operands.iter().map(|operand| graph.node(operand.node)).collect::<Vec<_>>();
    let [chain, address, offset] = operands(id)[..] else { return false };
    (chain.op(), offset.op()) == (Opcode::EntryToken, Opcode::Undef)
        && address.opcode == "HexagonISD::CP"
        && matches!(operands(address.id)[..], [pool] if pool.op() == Opcode::TargetConstantPool)
}

fn misorder(edges: &[Edge]) -> Option<String> {
    let name = |edge: &Edge| format!("{} before its user {}", edge.operand, edge.user);
    let mut named: Vec<String> = edges.iter().take(EDGES_NAMED).map(name).collect();
    if edges.len() > EDGES_NAMED {
        named.push(format!("and {} more", edges.len() - EDGES_NAMED));
    }
    (!named.is_empty()).then(|| format!("The order is not topological: it has {}.", named.join(", ")))
}
