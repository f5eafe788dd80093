//! `why` of a line of the assembly or of the source.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::describe::{attributed_headline, block_name};
use super::why::Why;
use crate::analysis::assembly::is_instruction;
use crate::analysis::links::{Links, Selected, initial_nodes};
use crate::graph::SourcePlace;
use crate::text::printable;
use crate::trace::Trace;

/// The same facts twice.
pub struct Answer {
    pub text: String,
    pub json: Value,
}

/// The first instruction that starts with these words, and how many others do.
pub fn find_instruction(trace: &Trace, wanted: &str) -> Result<(usize, usize)> {
    let words =
        |text: &'_ str| text.split([' ', '\t', ',']).filter(|it| !it.is_empty()).map(str::to_owned).collect::<Vec<_>>();
    let start = words(wanted);
    let lines = assembly(trace)?
        .lines()
        .enumerate()
        .filter(|(_, line)| is_instruction(line) && words(line).starts_with(&start));
    let lines: Vec<usize> = lines.map(|(number, _)| number).collect();
    let known = lines.iter().find(|&&line| trace.instructions().is_some_and(|all| all.at(line).is_some()));
    let first = known.or(lines.first()).with_context(|| {
        format!(
            "no instruction starts with `{wanted}`, and it is not a node number such as t8, or a place such as f.c:6"
        )
    })?;
    Ok((*first, lines.len() - 1))
}

/// `line` counts from 0.
pub fn of_assembly_line(trace: &Trace, line: usize) -> Result<Answer> {
    let code = assembly(trace)?.lines().nth(line).with_context(|| format!("the assembly has no line {}", line + 1))?;
    ensure!(is_instruction(code), "line {} of the assembly is no instruction: {}", line + 1, printable(code.trim()));
    let all = trace.instructions().context("this trace does not link its assembly to nodes; record it again")?;
    let (block, pass) = all.at(line).map_or((None, None), |it| (it.node.map(|(block, _)| block), all.pass_of(it)));
    let links = block.filter(|&it| trace.has(it)).map(|step| Links::of(trace, trace.place(step).block.function));
    let selected = links.as_ref().and_then(|links| links.at_line(line));
    let why = selected.map(|it| Why::new(trace, it.step, it.node.id)).transpose()?;
    let head = format!("line {}: {}\n{}\n", line + 1, tidy(code), origin(trace, line, selected));
    let mut json = why.as_ref().map_or_else(|| json!({ "engine": trace.engine() }), Why::json);
    json["instruction"] = json!({
        "line": line + 1, "text": tidy(code), "pass": pass,
        "selected": selected.map(|it| it.step), "inferred": selected.is_some_and(|it| it.inferred),
    });
    Ok(Answer {
        text: head + &why.map_or_else(|| printable(&trace.engine()).into_owned() + "\n", |why| why.text()),
        json,
    })
}

/// Where an instruction came from, in a sentence.
pub fn origin(trace: &Trace, line: usize, selected: Option<&Selected>) -> String {
    let pass = trace.instructions().and_then(|all| all.pass_of(all.at(line)?));
    let selection = selected.map(|Selected { step, node, inferred, .. }| {
        let mark = if *inferred { " (inferred)" } else { "" };
        format!("from {}{mark}, selected at step {step}", node.title())
    });
    printable(&match (pass, selection) {
        (Some(pass), Some(selection)) => format!("made by the pass {pass}, {selection}"),
        (Some(pass), None) => format!("made by the pass {pass}, and from no known node"),
        (None, selection) => selection.unwrap_or_else(|| "its origin is unknown".to_owned()),
    })
    .into_owned()
}

/// The initial nodes and the instructions that were made for a place.
pub fn of_source_place(trace: &Trace, place: SourcePlace<'_>, name: &str) -> Result<Answer> {
    let (mut lines, mut nodes, mut instructions) = (Vec::new(), Vec::new(), Vec::new());
    let (code, mut functions) = (Vec::from_iter(trace.assembly().unwrap_or_default().lines()), Vec::new());
    let made_in = |trace: &Trace, block: usize| {
        initial_nodes(trace, block)
            .iter()
            .filter(|it| !it.is_leaf() && place.is_in(&it.location))
            .cloned()
            .collect::<Vec<_>>()
    };
    let by_block = trace.map_pieces(|trace, blocks| blocks.map(|block| made_in(trace, block)).collect::<Vec<_>>());
    for (block, made) in trace.blocks().iter().zip(by_block.into_iter().flatten()) {
        let (step, function) = (block.steps.start, &trace.functions()[block.function].function);
        if !made.is_empty() {
            let titles: Vec<String> = made.iter().map(|node| node.title()).collect();
            lines.push(format!(
                "{} · {} · step {step}: {}",
                function.display_name(),
                block_name(&block.block),
                titles.join(", ")
            ));
            nodes.extend(made.iter().map(
                |it| json!({ "function": function.name, "step": step, "node": it.id.to_string(), "opcode": it.opcode }),
            ));
            functions.push(block.function);
        }
    }
    ensure!(!nodes.is_empty(), "no node was made for {name}");
    functions.dedup();
    let selected = functions.into_iter().flat_map(|function| Links::of(trace, function).instructions);
    for Selected { line, inferred, node, step } in selected.filter(|it| place.is_in(&it.node.location)) {
        let (text, mark) = (tidy(code.get(line).unwrap_or(&"")), if inferred { " (inferred)" } else { "" });
        lines.push(format!(
            "  line {:<5} {text:<32} step {step}: {}{mark}",
            line + 1,
            attributed_headline(trace, step)
        ));
        instructions.push(json!({ "line": line + 1, "text": text, "selected": step, "node": node.id.to_string(), "inferred": inferred }));
    }
    lines.extend(instructions.is_empty().then(|| "No instruction is known to have this place.".to_owned()));
    let source = trace.source_line(&format!("{}:{}", place.file, place.line)).map(|(_, text)| text.to_owned());
    let head = [format!("{} · {name}", trace.engine())]
        .into_iter()
        .chain(source.iter().map(|it| format!("{} | {it}", place.line)));
    let text = head.chain(lines).map(|line| format!("{}\n", printable(&line))).collect();
    Ok(Answer {
        text,
        json: json!({ "engine": trace.engine(), "code": source, "nodes": nodes, "instructions": instructions }),
    })
}

fn assembly(trace: &Trace) -> Result<&str> {
    trace.assembly().filter(|_| !trace.is_ir()).context("this trace has no assembly")
}

fn tidy(line: &str) -> String {
    printable(&line.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned()
}
