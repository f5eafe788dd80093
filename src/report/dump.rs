//! A view in LLVM's dump syntax, or as IR.

use anyhow::Result;

use super::describe::{diff_lines, question, replacement, view_caption, view_headline};
use super::indvars::IndvarsReport;
use super::{hvx, legalization, module, stack, values};
use crate::analysis::step_values::StepValues;
use crate::graph::{listing, syntax};
use crate::text::printable;
use crate::trace::Trace;
use crate::view::View;

pub fn write(trace: &Trace, view: &View, flow: Option<&StepValues>) -> Result<String> {
    let is_the_result =
        trace.is_ir() && trace.last_step() == Some(view.step) && !view.diff && !view.stack && view.around.is_none();
    let body = match is_the_result.then(|| module::text(trace)).transpose()?.flatten() {
        Some(module) => module.lines().map(str::to_owned).collect(),
        None => body(trace, view, flow)?,
    };
    let titles = [view_caption(trace, view)].into_iter().chain(view_headline(trace, view));
    Ok(titles.map(|title| format!("; {title}")).chain(body).map(|line| line + "\n").collect())
}

/// The lines below the caption and the headline.
pub fn body(trace: &Trace, view: &View, flow: Option<&StepValues>) -> Result<Vec<String>> {
    let subgraph = view.subgraph(trace)?;
    let after = &subgraph.after.dag;
    let mut lines = Vec::new();
    lines.extend(trace.step(view.step).effects().note.iter().map(|note| format!("; {note}")));
    match &subgraph.before {
        None if trace.is_ir() => {
            let nodes = syntax::listed_nodes(after).into_iter().filter(|node| subgraph.shows(node.id));
            lines.extend(nodes.map(|node| format!("{}{}", listing::indent(node), syntax::line(after, node))));
            lines.extend(subgraph.kept().is_none().then(|| "}".to_owned()));
        }
        None => {
            let nodes = syntax::listed_nodes(after).into_iter().filter(|node| subgraph.shows(node.id));
            lines.extend(nodes.map(|node| format!("  {}", syntax::line(after, node))));
        }
        Some(before) => {
            let changes = diff_lines(before, after);
            if changes.is_empty() && before.root == after.root {
                let is_unsure = trace.step(view.step).effects().unfinished || !trace.capabilities().observed_steps;
                lines.push(if is_unsure { "; no change was seen" } else { "; no change" }.to_owned());
            }
            let changes = changes.iter().filter(|line| subgraph.shows(line.node));
            lines.extend(changes.map(|line| format!("{} {}", line.sign, line.text)));
            for step in view.from.through(view.step).iter() {
                let replaced = trace.step(step).effects().replaced.iter();
                let replaced = replaced.filter(|pair| subgraph.shows(pair.0.node) || subgraph.shows(pair.1.node));
                lines.extend(replaced.map(|&pair| format!("; {}", replacement(trace, step, pair))));
            }
            lines.extend(after.root.filter(|_| before.root != after.root).map(|root| format!("; the root is {root}")));
            let inner = (!view.is_range()).then(|| legalization::lines(trace, view.step));
            lines.extend(inner.into_iter().flatten().map(|line| format!("; {line}")));
            let creators = view
                .from
                .through(view.step)
                .iter()
                .flat_map(|step| stack::creator_lines(trace, step, |id| subgraph.shows(id)));
            lines.extend(creators.map(|line| format!("; {line}")));
            let asked = trace.step(view.step).effects().isel().hooks.iter().filter(|_| !view.is_range());
            lines.extend(asked.map(|query| format!("; {}", question(query))));
        }
    }
    lines.extend(super::lanes::fold(trace, view, &subgraph).into_iter().flat_map(super::lanes::comments));
    let run = subgraph.hvx.iter().flat_map(|run| hvx::lines(trace, run, view.step));
    lines.extend(run.map(|line| format!("; {line}")));
    lines.extend(
        IndvarsReport::at(trace, view.step).iter().flat_map(IndvarsReport::lines).map(|line| format!("; {line}")),
    );
    lines.extend(flow.iter().flat_map(|flow| values::lines(flow, &subgraph)).map(|line| format!("; {line}")));
    if view.stack {
        lines.extend(stack::lines(trace, view.step).iter().map(|line| format!("; {line}")));
    }
    Ok(lines.iter().map(|line| printable(line).into_owned()).collect())
}
