//! Compares a recording with the debug log of an LLVM built with assertions, which shares no code with dagscope.

use std::collections::BTreeSet;

use regex::{Captures, Regex};
use serde::Deserialize;

use crate::common::{dagscope, run};
use crate::python::python;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub pops: usize,
    pub selections: usize,
    pub nested_selections: usize,
}

/// Checks every pop, every selection and every graph that LLVM logs for `input`, by node number and full text.
///
/// Two nodes that are made as arguments of one call are numbered in the order that LLVM's own compiler chose.
/// `swapped` lists the pairs that Debian's llc and the assertions build number the other way round.
pub fn compare(input: &str, swapped: &[(u32, u32)]) -> Counts {
    let steps = dagscope(["show", input, "--llc", "llc-22", "--step", "0..last", "--format", "json"]).expect(0);
    compare_with_log(&steps, &renumbered(&log_of(input), swapped))
}

/// The same check, for the JSON that `show` prints of every step.
pub fn compare_with_log(steps: &str, log: &str) -> Counts {
    let mut recorded: Vec<Step> = serde_json::Deserializer::from_str(steps).into_iter().map(Result::unwrap).collect();
    // The log is read by lines, and inline assembly has line breaks inside a node's text.
    let (mut log, mut joined) = (log.to_owned(), BTreeSet::new());
    for node in recorded.iter_mut().flat_map(|step| &mut step.nodes).filter(|node| node.text.contains('\n')) {
        let one_line = node.text.replace('\n', "\\n");
        if joined.insert(one_line.clone()) {
            log = log.replace(&node.text, &one_line);
        }
        node.text = one_line;
    }
    let logged = logged_blocks(&log);
    let recorded: Vec<&[Step]> = recorded.chunk_by(|_, next| next.kind != "build").collect();
    assert_eq!(recorded.len(), logged.len(), "the number of blocks");
    let mut counts = Counts::default();
    for (steps, block) in recorded.into_iter().zip(&logged) {
        assert_eq!(steps[0].function, block.function);
        compare_visits(steps, block);
        compare_graphs(steps, block);
        let count = |kind: &str| steps.iter().filter(|step| step.kind == kind).count();
        counts.pops += count("combine");
        counts.selections += count("select");
        counts.nested_selections += count("hvx-select");
    }
    counts
}

/// Each phase in order, with the header of the dump that follows it, if one can.
const PHASES: [(&str, Option<&str>); 12] = [
    ("build", Some("Initial")),
    ("combine-1", Some("Optimized lowered")),
    ("legalize-types", Some("Type-legalized")),
    ("combine-types", Some("Optimized type-legalized")),
    ("legalize-vectors", Some("Vector-legalized")),
    ("legalize-types-2", Some("Vector/type-legalized")),
    ("combine-vectors", Some("Optimized vector-legalized")),
    ("legalize", Some("Legalized")),
    ("combine-2", Some("Optimized legalized")),
    ("preprocess", Some("Address tree balanced")), // Only Hexagon prints this one.
    ("select", None),
    ("postprocess", Some("Selected")),
];
const UNCONDITIONAL_DUMPS: [&str; 6] = ["build", "combine-1", "legalize-types", "legalize", "combine-2", "postprocess"];

/// How the log announces each kind of step.
const VISITS: [(&str, &str); 3] = [
    ("combine", "Combining: "),
    ("select", "ISEL: Starting selection on root node: "),
    ("hvx-select", "HVX selecting: "),
];

fn compare_visits(steps: &[Step], block: &Block) {
    let mut logged = block.visits.iter();
    for (before, step) in steps.iter().zip(&steps[1..]) {
        if VISITS.iter().any(|(kind, _)| *kind == step.kind) {
            let node = before.nodes.iter().find(|node| Some(&node.id) == step.node.as_ref()).unwrap();
            let visit = Visit { phase: &step.phase, kind: &step.kind, node: node.text.clone() };
            assert_eq!(Some(&visit), logged.next(), "step {}", step.step);
        }
    }
    assert_eq!(logged.next(), None, "the recording of {} stops early", block.function);
}

fn compare_graphs(steps: &[Step], block: &Block) {
    for phase in UNCONDITIONAL_DUMPS {
        assert!(block.dumps.iter().any(|dump| dump.phase == phase), "the log has no dump after {phase}");
    }
    let rank = |name: &str| PHASES.iter().position(|(phase, _)| *phase == name).unwrap();
    for dump in &block.dumps {
        let step = steps.iter().rfind(|step| rank(&step.phase) <= rank(dump.phase)).unwrap();
        let place = format!("{} after {}, step {}", block.function, dump.phase, step.step);
        let (recorded, logged) = (step.listed_nodes(), dump.lines.iter().map(String::as_str).collect());
        let differences: Vec<_> = recorded.symmetric_difference(&logged).collect();
        assert!(differences.is_empty(), "{place}: only one side has {differences:#?}");
        assert_eq!(step.nodes.len(), dump.node_count, "{place}: the number of nodes");
        assert_eq!(node_of(&step.root), node_of(dump.lines.last().unwrap()), "{place}: the root");
    }
}

/// The `t6` of `t6:1`, or of `t6: i32 = add t2, t4`.
fn node_of(text: &str) -> &str {
    text.split(':').next().unwrap()
}

/// A step, and the graph after it.
#[derive(Deserialize)]
struct Step {
    step: usize,
    function: String,
    phase: String,
    kind: String,
    node: Option<String>,
    root: String,
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
struct Node {
    id: String,
    opcode: String,
    operands: Vec<String>,
    text: String,
}

impl Step {
    /// LLVM gives no line to a leaf that its users show in full.
    fn listed_nodes(&self) -> BTreeSet<&str> {
        let used: BTreeSet<&str> = self.nodes.iter().flat_map(|node| &node.operands).map(|id| node_of(id)).collect();
        let is_inline =
            |node: &Node| node.operands.is_empty() && node.opcode != "EntryToken" && used.contains(&*node.id);
        self.nodes.iter().filter(|node| !is_inline(node)).map(|node| &*node.text).collect()
    }
}

struct Block {
    function: String,
    visits: Vec<Visit<'static>>,
    dumps: Vec<Dump>,
}

#[derive(Debug, PartialEq, Eq)]
struct Visit<'a> {
    phase: &'a str,
    kind: &'a str,
    node: String,
}

struct Dump {
    phase: &'static str,
    node_count: usize,
    /// The root comes last.
    lines: Vec<String>,
}

fn logged_blocks(log: &str) -> Vec<Block> {
    let mut lines = log.lines().peekable();
    let mut blocks: Vec<Block> = Vec::new();
    // Only the dump that follows a pop tells its phase.
    let mut pops = Vec::new();
    while let Some(line) = lines.next() {
        match VISITS.iter().find_map(|&(kind, prefix)| Some((kind, line.strip_prefix(prefix)?.to_owned()))) {
            Some(("combine", node)) => pops.push(node),
            Some((kind, node)) => blocks.last_mut().unwrap().visits.push(Visit { phase: "select", kind, node }),
            None => {}
        }
        let Some((header, rest)) = line.split_once(" selection DAG:") else { continue };
        let Some(&(phase, _)) = PHASES.iter().find(|(_, known)| *known == Some(header)) else { continue };
        if phase == "build" {
            let function = rest.split(['\'', ':']).nth(1).unwrap().to_owned();
            blocks.push(Block { function, visits: Vec::new(), dumps: Vec::new() });
        }
        let size = if phase == "preprocess" { rest } else { lines.next().unwrap() };
        let node_count = size.strip_prefix("SelectionDAG has ").unwrap().strip_suffix(" nodes:").unwrap();
        let nodes = std::iter::from_fn(|| lines.next_if(|line| line.starts_with("  ")));
        let lines = nodes.map(|line| line.trim_start().to_owned()).collect();
        let block = blocks.last_mut().unwrap();
        block.visits.extend(pops.drain(..).map(|node| Visit { phase, kind: "combine", node }));
        block.dumps.push(Dump { phase, node_count: node_count.parse().unwrap(), lines });
    }
    blocks
}

fn renumbered(log: &str, swapped: &[(u32, u32)]) -> String {
    let rename = |name: &Captures| {
        let number: u32 = name[1].parse().unwrap();
        let pair = swapped.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).find(|&(from, _)| from == number);
        format!("t{}", pair.map_or(number, |(_, to)| to))
    };
    Regex::new(r"\bt([0-9]+)\b").unwrap().replace_all(log, rename).into_owned()
}

fn log_of(input: &str) -> String {
    let result = run(python().args(["tests/llvm/assertions_log.py", input]));
    assert_eq!(result.status, 0, "{}", result.stderr);
    result.stderr
}
