//! How far the nodes that a step does not touch move on the canvas. The layout benchmark shares this.

use std::fmt;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use crate::export::{Scene, Scenes, View};
use crate::trace::Trace;
use crate::trace::file::Reader;

/// One file of the corpus has nearly as many steps as all the others, and would drown them out.
const STEPS_PER_TRACE: usize = 10_000;

#[derive(Default)]
pub struct Stillness {
    /// For each step with an untouched node: the share of those that moved, and whether the graph changed.
    steps: Vec<(f64, bool)>,
    untouched: usize,
    moved: usize,
}

pub fn load(path: impl AsRef<Path>) -> Trace {
    let mut reader = Reader::new(BufReader::new(File::open(path).expect("a trace")));
    let mut trace = Trace::default();
    while let Some(event) = reader.next_event().expect("a sound trace") {
        trace.push(event).expect("a trace that replays");
    }
    trace
}

impl Stillness {
    /// Goes through the steps as the window does, and shows `look` each picture.
    pub fn add(&mut self, trace: &Trace, mut look: impl FnMut(usize, &Scene)) {
        let mut scenes = Scenes::default();
        for block in trace.blocks() {
            let mut previous = None;
            for step in block.steps.clone().take_while(|&step| step < STEPS_PER_TRACE) {
                let scene = scenes.scene(trace, &View::of_step(step)).expect("a scene");
                look(step, &scene);
                if let Some(before) = previous.replace(scene.clone()) {
                    self.compare(&before, &scene, trace.step(step).effects().change_the_graph());
                }
            }
        }
    }

    fn compare(&mut self, before: &Scene, after: &Scene, is_changing: bool) {
        let (mut untouched, mut moved) = (0, 0);
        for node in after.nodes.iter().filter(|node| node.marks.change.is_none()) {
            let Some(old) = before.node(node.id) else { continue };
            let (from, to) = (old.rect.centre(), node.rect.centre());
            untouched += 1;
            moved += usize::from((to.x - from.x).hypot(to.y - from.y) > 0.1);
        }
        if untouched > 0 {
            self.steps.push((moved as f64 / untouched as f64, is_changing));
        }
        (self.untouched, self.moved) = (self.untouched + untouched, self.moved + moved);
    }

    /// The mean over all steps of the share that moved.
    pub fn mean(&self) -> f64 {
        self.steps.iter().map(|step| step.0).sum::<f64>() / self.steps.len() as f64
    }

    /// The same over the steps that change the graph, and those that move something all the same.
    pub fn mean_of_changing(&self) -> f64 {
        let count = self.steps.iter().filter(|&&(share, is_changing)| is_changing || share > 0.0).count();
        self.mean() * self.steps.len() as f64 / count as f64
    }

    /// Of all untouched nodes in all steps. Below a half, the median movement is 0.
    pub fn share_of_nodes(&self) -> f64 {
        self.moved as f64 / self.untouched as f64
    }
}

impl fmt::Display for Stillness {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [all, changing, nodes] = [self.mean(), self.mean_of_changing(), self.share_of_nodes()].map(|it| it * 100.0);
        write!(out, "Untouched nodes that move in {} steps: {all:.2}% in the mean step, ", self.steps.len())?;
        write!(out, "{changing:.2}% in the mean changing step, {nodes:.2}% of all")
    }
}
