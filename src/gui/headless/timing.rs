//! What frames cost the CPU: egui's pass and its tessellation, without the painting that a GPU does.

use std::time::{Duration, Instant};

use super::Window;

impl Window {
    /// Runs a frame, and notes its cost if a `time` command is listening.
    pub(super) fn step(&mut self) {
        let start = Instant::now();
        self.harness.step();
        let pass = start.elapsed();
        if let Some(costs) = &mut self.frame_costs {
            let (shapes, start) = (self.harness.output().shapes.clone(), Instant::now());
            std::hint::black_box(self.harness.ctx.tessellate(shapes, 1.0));
            costs.push(pass + start.elapsed());
        }
    }
}

pub(super) fn summary(mut costs: Vec<Duration>) -> String {
    costs.sort();
    let Some(&worst) = costs.last() else { return "no frames".to_owned() };
    let [median, worst] = [costs[costs.len() / 2], worst].map(|cost| cost.as_secs_f64() * 1e3);
    format!("{} frames, median {median:.2} ms, worst {worst:.2} ms", costs.len())
}
