//! The measurements.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use dagscope::internal::{
    self as internal, Ends, Format, Graph, Item, Layout, Link, LiveRange, Scene, SceneCache, SceneEdge, StepId, Trace,
    View,
};
use serde_json::json;

use crate::drawing::{self, Polyline};
use crate::stillness::load;

/// Lays out the graph after `step` by itself, and has dot lay out the same nodes, ports and edges.
pub fn against_dot(name: &str, trace: &Trace, step: StepId) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let dag = trace.state_after(step).dag;
    let events = [
        json!({"dagtrace": 1, "engine": {"kind": "llvm", "version": "22"}, "input": {"name": "", "text": ""}}),
        json!({"function": {"name": "f"}}),
        json!({"block": {"name": "b"}}),
        json!({"phase": "build"}),
        json!({"step": {"kind": "legalize", "effects": {"added": dag.nodes().collect::<Vec<_>>()}}}),
    ];
    let [trace_file, dot_file] = ["one.dagtrace", "one.dot"].map(|name| folder.path().join(name));
    std::fs::write(&trace_file, events.map(|event| format!("{event}\n")).concat()).expect("room for the graph");
    let (alone, view) = (load(trace_file), View { diff: false, ..View::of_step(StepId::FIRST) });
    std::fs::write(&dot_file, internal::render(&alone, &view, Format::Dot, internal::ValueSource::None).expect("DOT"))
        .expect("room for the graph");

    let (seconds, scene) = fresh_scene(&alone, &view, 9);
    let Some((dot_seconds, plain)) = run_dot(&dot_file) else {
        let nodes = dag.nodes().count();
        println!("{name} step {step}: {nodes} nodes, {:.2} ms; dot does not finish in a minute", seconds * 1e3);
        return;
    };
    let in_run = fresh_scene(trace, &View { diff: false, ..View::of_step(step) }, 1).1;
    let [ours, in_run] = [&scene, &in_run].map(|scene| drawing::crossings(&lines(scene)));
    let dots = drawing::crossings(&drawing::from_graphviz(&plain));
    let cut = scene.edges.iter().filter(|edge| edge.cut).count();
    print!("{name} step {step}: {} nodes, {} boxes, {cut} edges cut; ", dag.nodes().count(), scene.nodes.len());
    println!("dot {:.0} ms", dot_seconds * 1e3);
    for (what, seconds) in [("layout", layout_alone(&scene, 9)), ("whole picture", seconds)] {
        println!("    {what:<15} {:>6.2} ms, {:.0} times faster", seconds * 1e3, dot_seconds / seconds);
    }
    for (what, ours, in_run, dots) in
        [("points", ours.points, in_run.points, dots.points), ("pairs", ours.pairs, in_run.pairs, dots.pairs)]
    {
        let ratio = ours as f64 / dots as f64;
        println!("    crossing {what:<6} {ours:>6}, dot {dots:>6}, ratio {ratio:.2}; as part of its run {in_run}");
    }
}

fn run_dot(file: &Path) -> Option<(f64, String)> {
    let start = cpu_seconds(libc::RUSAGE_CHILDREN);
    let output =
        Command::new("sh").args(["-c", "ulimit -t 60; exec dot -Tplain \"$0\""]).arg(file).output().expect("sh");
    if !output.status.success() && cpu_seconds(libc::RUSAGE_CHILDREN) - start > 59.0 {
        return None;
    }
    assert!(output.status.success(), "dot failed: {}", String::from_utf8_lossy(&output.stderr));
    Some((cpu_seconds(libc::RUSAGE_CHILDREN) - start, String::from_utf8_lossy(&output.stdout).into_owned()))
}

/// The median seconds from a trace to boxes, text and routes.
fn fresh_scene(trace: &Trace, view: &View, runs: usize) -> (f64, Arc<Scene>) {
    timed(runs, || SceneCache::default().scene(trace, view, None, None).expect("a scene"))
}

/// The median seconds from the sizes of a scene's boxes to their places and the routes.
fn layout_alone(scene: &Scene, runs: usize) -> f64 {
    let live = LiveRange { first: 0, last: 0 };
    let index = |id| scene.nodes.binary_search_by_key(&id, |node| node.id).expect("a box");
    let items = scene.nodes.iter().map(|node| Item { width: node.rect.width(), height: node.rect.height(), live });
    let ports = |edge: &SceneEdge| (edge.route[0], edge.route[edge.route.len() - 1]);
    let links = scene.edges.iter().map(|edge| {
        let ends = Ends { source: index(edge.from.node), result: edge.from.result, user: index(edge.user) };
        let ([source, user], (start, end)) = ([ends.source, ends.user].map(|it| scene.nodes[it].rect), ports(edge));
        Link { ends, source_offset: start.x - source.centre().x, user_offset: end.x - user.centre().x, live }
    });
    let graph = Graph { items: items.collect(), links: links.collect(), ..Graph::default() };
    let lay_out = || {
        let layout = Layout::of(&graph);
        let ends = graph.links.iter().zip(scene.edges.iter().map(ports));
        ends.map(|(link, (start, end))| layout.route(link.ends, start, end)).collect::<Vec<_>>()
    };
    timed(runs, lay_out).0
}

fn cpu_seconds(whose: libc::c_int) -> f64 {
    // SAFETY: rusage is plain numbers, for which zero is a value, and the pointer is to a live local.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::getrusage(whose, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum()
}

fn timed<T>(runs: usize, work: impl Fn() -> T) -> (f64, T) {
    let run = |_| {
        let start = cpu_seconds(libc::RUSAGE_SELF);
        let result = std::hint::black_box(work());
        (cpu_seconds(libc::RUSAGE_SELF) - start, result)
    };
    let mut all: Vec<_> = (0..runs).map(run).collect();
    all.sort_by(|left, right| left.0.total_cmp(&right.0));
    all.swap_remove(runs / 2)
}

fn lines(scene: &Scene) -> Vec<Polyline> {
    scene.edges.iter().map(|edge| Polyline { source: edge.from.node.to_string(), points: edge.route.clone() }).collect()
}

/// The most nodes that any step leaves, and that step.
pub fn largest_graph(trace: &Trace) -> Option<(usize, StepId)> {
    let sizes = trace.blocks().iter().flat_map(|block| {
        block.steps.iter().scan(0, |size, step| {
            let effects = trace.step(step).effects();
            *size = *size + effects.added.len() - effects.removed.len();
            Some((*size, step))
        })
    });
    sizes.reduce(|largest, next| if next.0 > largest.0 { next } else { largest })
}
