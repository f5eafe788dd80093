//! How far the nodes that a step does not touch move on the canvas. The layout benchmark shares this.

use std::fmt;
use std::fs::File;
use std::io::BufReader;
use std::ops::AddAssign;
use std::path::Path;

use dagscope::internal::{Change, Effects, Reader, Scene, SceneCache, SceneNode, StepId, Trace, View};

/// One file of the corpus has nearly as many steps as all the others, and would drown them out.
const STEPS_PER_TRACE: usize = 10_000;

#[derive(Default)]
pub struct Stillness {
    /// For each step with an untouched node: the share of those that moved, and whether the graph changed.
    steps: Vec<(f64, bool)>,
    untouched: usize,
    moved: usize,
    /// Boxes that a step removed in favour of a new box, and those of them whose place the new one took.
    replaced: usize,
    in_place: usize,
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
    /// Goes through the steps of each block, and shows `look` the picture of each that changes the graph.
    pub fn of(trace: &Trace, mut look: impl FnMut(StepId, &Scene)) -> Stillness {
        let (mut stillness, mut scenes) = (Stillness::default(), SceneCache::default());
        for block in trace.blocks() {
            let mut previous = None;
            for step in block.steps.iter().take_while(|&step| step.number() < STEPS_PER_TRACE) {
                let effects = trace.step(step).effects();
                let scene = scenes.scene(trace, &View::of_step(step), None, None).expect("a scene");
                if effects.change_the_graph() {
                    look(step, &scene);
                }
                if let Some(before) = previous.replace(scene.clone()) {
                    stillness.count_untouched(&before, &scene, effects.change_the_graph());
                    stillness.count_replaced(&before, &scene, effects);
                }
            }
        }
        stillness
    }

    fn count_untouched(&mut self, before: &Scene, after: &Scene, is_changing: bool) {
        let (mut untouched, mut moved) = (0, 0);
        for node in after.nodes.iter().filter(|node| node.marks.change.is_none()) {
            let Some(old) = before.node(node.id) else { continue };
            untouched += 1;
            moved += usize::from(!same_place(old, node));
        }
        if untouched > 0 {
            self.steps.push((moved as f64 / untouched as f64, is_changing));
        }
        (self.untouched, self.moved) = (self.untouched + untouched, self.moved + moved);
    }

    /// A node with several replacements has only one place to give.
    fn count_replaced(&mut self, before: &Scene, after: &Scene, effects: &Effects) {
        for old in effects.removed.iter().filter_map(|&id| before.node(id)) {
            let pairs = effects.replaced.iter().filter(|pair| pair.0.node == old.id);
            let boxes = pairs.filter_map(|pair| after.node(pair.1.node));
            let replacements: Vec<_> = boxes.filter(|new| new.marks.change == Some(Change::Added)).collect();
            self.replaced += usize::from(!replacements.is_empty());
            self.in_place += usize::from(replacements.iter().any(|new| same_place(old, new)));
        }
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

    pub fn share_in_place(&self) -> f64 {
        self.in_place as f64 / self.replaced as f64
    }
}

fn same_place(one: &SceneNode, other: &SceneNode) -> bool {
    let (from, to) = (one.rect.centre(), other.rect.centre());
    (to.x - from.x).hypot(to.y - from.y) <= 0.1
}

impl AddAssign for Stillness {
    fn add_assign(&mut self, other: Stillness) {
        self.steps.extend(other.steps);
        self.untouched += other.untouched;
        self.moved += other.moved;
        self.replaced += other.replaced;
        self.in_place += other.in_place;
    }
}

impl fmt::Display for Stillness {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [all, changing, nodes, in_place] =
            [self.mean(), self.mean_of_changing(), self.share_of_nodes(), self.share_in_place()].map(|it| it * 100.0);
        write!(out, "Untouched nodes that move in {} steps: {all:.2}% in the mean step, ", self.steps.len())?;
        writeln!(out, "{changing:.2}% in the mean changing step, {nodes:.2}% of all")?;
        write!(out, "Replacements that take the old place: {in_place:.1}% of {}", self.replaced)
    }
}
