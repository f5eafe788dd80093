//! The window. It draws a session and returns actions; no other part of dagscope uses egui.

mod app;
mod cached;
mod commands;
mod desktop;
mod dock;
mod graph;
mod headless;
mod panels;
mod rows;
mod step_context;
mod style;
mod widgets;

pub use desktop::open;
pub use headless::{Script, ScriptOutcome, screenshot};

const WINDOW_SIZE: [f32; 2] = [1440.0, 900.0];
