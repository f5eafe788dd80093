//! What a step looks like. A `View` chooses the steps and nodes to show, and a `Scene` is their picture as geometry.

mod hidden;
mod layout_range;
mod legend;
pub mod loops;
mod merged_graph;
mod neighborhood;
mod node_box;
mod palette;
pub mod parts;
mod scene;
mod scene_cache;
pub mod shapes;
mod shared_layout;
mod step_alone;
mod subgraph;
mod value_labels;
pub mod value_text;
mod view_options;

pub use legend::{LEGEND_FONT_SIZE, LegendFor, SAMPLE_WIDTH, legend, legend_entries};
pub use merged_graph::MergedGraph;
pub use neighborhood::{Neighborhood, Side};
pub use palette::{Colour, Palette};
pub use scene::{ADVANCE, Marks, OVERHANG, Port, Scene, SceneEdge, SceneLeaf, SceneNode, TextRole, TextRun};
pub use scene_cache::SceneCache;
pub use shapes::{Shape, Stroke};
pub use subgraph::Subgraph;
pub use view_options::{Replayed, View};
