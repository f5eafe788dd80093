//! One file a panel. Each draws what it is shown and pushes actions; none changes the session.

pub mod banners;
mod bisect;
mod breakpoints;
mod code;
mod command_palette;
mod dag_text;
pub mod dialogs;
mod help;
pub mod history;
pub mod hvx;
mod lanes;
pub mod lists;
pub mod menu;
pub mod node;
pub mod outline;
pub mod pane;
mod recent;
pub mod scope;
mod search;
pub mod start;
pub mod step;
mod steps;
pub mod timeline;
pub mod transport;
mod what_if;
pub mod worklist;
