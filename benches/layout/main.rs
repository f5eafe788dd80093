//! The layout: how still it holds, whether it is clear, and how it compares with Graphviz's dot.
//!
//! `cargo bench --bench layout -- A.dagtrace B.dagtrace` measures those traces instead of the tests' own.

#[path = "../../tests/corpus/clearness.rs"]
mod clearness;
mod drawing;
#[path = "../harness/mod.rs"]
mod harness;
mod measure;
#[path = "../../tests/corpus/stillness.rs"]
mod stillness;

use std::path::Path;

use stillness::{Stillness, load};

/// Smaller graphs measure how long dot takes to start.
const MIN_NODES: usize = 200;

fn main() {
    let mut files = harness::given_files();
    if files.is_empty() {
        let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
        files = ["arm-shift", "hvx-permute", "shuffle-pairs"].map(|it| fixtures.join(format!("{it}.dagtrace"))).into();
    }
    let (mut stillness, mut graphs, mut pictures, mut faults) = (Stillness::default(), Vec::new(), 0, 0);
    for file in &files {
        let trace = load(file);
        graphs.extend(measure::largest_graph(&trace).map(|(nodes, step)| (nodes, file, step)));
        stillness += Stillness::of(&trace, |step, scene| {
            pictures += 1;
            if let Some(fault) = clearness::fault(scene) {
                faults += 1;
                println!("{} step {step}: {fault}", file.display());
            }
        });
    }
    println!("{stillness}\nPictures with an overlap, an edge through a box or clipped text: {faults} of {pictures}");

    drawing::check_the_counter();
    graphs.sort();
    for (_, file, step) in graphs.into_iter().filter(|graph| graph.0 >= MIN_NODES) {
        measure::against_dot(&file.file_stem().unwrap_or_default().to_string_lossy(), &load(file), step);
    }
}
