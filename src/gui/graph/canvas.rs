//! egui_graphs pans, zooms, hit-tests and draws the part of a scene that is on screen.
//!
//! Its view asks for another frame every time that it is shown. So it is shown while the pointer is at work, and
//! other frames paint the same figures without it, which lets the window sleep.

use std::sync::Arc;

use eframe::egui::emath::{RectTransform, TSTransform};
use eframe::egui::{
    Align2, CursorIcon, Event, FontId, Id, Pos2, Rect, Response, Sense, Shape, Ui, UiBuilder, WidgetInfo, WidgetType,
    vec2,
};
use egui_graphs::{
    DisplayEdge, DisplayNode, Graph, GraphView, Layout, LayoutState, MetadataFrame, SettingsInteraction,
    SettingsNavigation,
};
use petgraph::EdgeType;
use petgraph::stable_graph::IndexType;

use super::batch;
use super::camera::Camera;
use super::figures::{FigureGraph, Figures, Picture};
use super::paint::{self, Brush};
use crate::graph::NodeId;
use crate::gui::style::colour;

/// Of the zoom's logarithm, for each point that the wheel scrolls.
const WHEEL_SPEED: f32 = 1.0 / 250.0;

#[derive(Default)]
pub struct Canvas {
    /// Where the view last saw its top left corner.
    corner: Option<Pos2>,
    /// Tells it from another on screen.
    name: Option<String>,
}

pub struct CanvasResponse {
    pub response: Response,
    /// The node or leaf under the pointer.
    pub pointed_at: Option<NodeId>,
}

impl Canvas {
    pub fn named(name: &str) -> Canvas {
        Canvas { corner: None, name: Some(name.to_owned()) }
    }

    pub fn id(&self) -> Id {
        Id::new(("canvas", &self.name))
    }

    pub fn show(&mut self, ui: &mut Ui, area: Rect, picture: &Arc<Picture>, camera: &mut Camera) -> CanvasResponse {
        // Either way of drawing then gives the canvas the same id, so a drag lasts through both.
        let ui = &mut ui.new_child(UiBuilder::new().id(self.id()).max_rect(area));
        ui.shrink_clip_rect(area);
        let pointer = ui.input(|input| input.pointer.hover_pos()).filter(|_| ui.rect_contains_pointer(area));
        let wheel = ui.input(|input| input.smooth_scroll_delta);
        if let Some(pointer) = pointer.filter(|_| wheel.x != 0.0 || wheel.y != 0.0) {
            camera.zoom_by((wheel.y * WHEEL_SPEED).exp(), Some(pointer - area.min));
            camera.pan(vec2(wheel.x, 0.0));
        }

        let has_moved = self.corner.replace(area.min) != Some(area.min);
        let is_worked = is_pointer_at_work(ui) && (pointer.is_some() || ui.ctx().dragged_id().is_some());
        let in_scene = pointer.map(|pointer| to_screen(area, camera).inverse() * pointer);
        let mut figures = picture.figures_in(seen(ui, area, camera), camera.transform().scaling, in_scene);
        let graph = &mut figures.graph;
        // It goes under the figures, but the camera may yet move in this frame.
        let backdrop = ui.painter().add(Shape::Noop);
        let response = if is_worked && !has_moved {
            navigate(ui, &self.name, graph, camera)
        } else {
            let response = match has_moved {
                // The view overrides the camera on its first frame and when it moves. Let it do so on nothing.
                true => {
                    GraphView::<FixedLayout, FixedLayout>::new()
                        .with_id(self.name.clone())
                        .show(ui, &mut FigureGraph::new())
                        .response
                }
                false => ui.allocate_painter(ui.available_size(), Sense::click_and_drag()).0,
            };
            let brush = brush(ui, area, camera);
            // `extend` holds egui's lock, which laying out text needs, so it must not get a lazy iterator.
            graph.edges_iter().for_each(|(_, edge)| ui.painter().extend(edge.payload().paint(&brush)));
            graph.nodes_iter().for_each(|(_, node)| ui.painter().extend(node.payload().paint(&brush)));
            response
        };
        ui.painter().set(backdrop, under_figures(ui, area, picture, camera, &figures));
        let overlay = brush(ui, area, camera).convert(picture.scene.overlay(picture.palette));
        ui.painter().extend(overlay);
        let graph = &figures.graph;
        response.widget_info(|| WidgetInfo::labeled(WidgetType::Other, true, "Graph"));

        let pointer = response.hover_pos().filter(|_| !response.dragged());
        let pointed_at = pointer.and_then(|pointer| {
            let (view, at) = (metadata(&self.name, camera), pointer - area.min.to_vec2());
            let node = graph.node(graph.node_by_screen_pos(&view, at)?)?.payload().node();
            let leaf = node.leaves.iter().find(|leaf| paint::rect(leaf.rect).contains(view.screen_to_canvas_pos(at)));
            ui.ctx().set_cursor_icon(CursorIcon::PointingHand);
            Some(leaf.map_or(node.id, |leaf| leaf.id))
        });
        CanvasResponse { response, pointed_at }
    }
}

fn brush<'a>(ui: &'a Ui, area: Rect, camera: &Camera) -> Brush<'a> {
    Brush::new(ui.painter(), to_screen(area, camera))
}

pub fn to_screen(area: Rect, camera: &Camera) -> TSTransform {
    TSTransform::from_translation(area.min.to_vec2()) * camera.transform()
}

fn under_figures(ui: &Ui, area: Rect, picture: &Picture, camera: &Camera, figures: &Figures) -> Vec<Shape> {
    let brush = brush(ui, area, camera);
    let mut shapes = brush.convert(picture.scene.backdrop(picture.palette));
    shapes.extend(picture.departing(brush));
    if !figures.has_all_edges {
        let (mesh, is_complete) = batch::edges(picture, to_screen(area, camera), area);
        shapes.push(Shape::mesh(mesh));
        if !is_complete {
            add_note(ui, area, picture, "Too many edges to draw: zoom in");
        }
    }
    if !figures.has_all_nodes {
        shapes.push(Shape::mesh(batch::nodes(picture, RectTransform::from_to(camera.seen(), area))));
    }
    shapes
}

fn add_note(ui: &Ui, area: Rect, picture: &Picture, note: &str) {
    let (painter, ink) = (ui.painter(), colour(picture.palette.weak_text));
    let text = painter.layout_no_wrap(note.to_owned(), FontId::proportional(12.0), ink);
    let rect = Align2::LEFT_BOTTOM.align_size_within_rect(text.size(), area.shrink(8.0));
    painter.rect_filled(rect.expand(3.0), 3.0, colour(picture.palette.background));
    painter.galley(rect.min, text, ink);
    ui.interact(rect, ui.id().with("note"), Sense::hover())
        .widget_info(|| WidgetInfo::labeled(WidgetType::Other, true, note));
}

fn is_pointer_at_work(ui: &Ui) -> bool {
    let is_pointer = |event: &Event| matches!(event, Event::PointerMoved(_) | Event::PointerButton { .. });
    ui.input(|input| input.zoom_delta() != 1.0 || input.events.iter().any(is_pointer))
}

/// The part of the scene that this frame can show, allowing for the pan or pinch that it is about to get.
fn seen(ui: &Ui, area: Rect, camera: &Camera) -> Rect {
    let (pan, pinch) = ui.input(|input| (input.pointer.delta().abs(), input.zoom_delta()));
    let slack = pan + area.size() * (1.0 / pinch - 1.0).max(0.0);
    camera.transform().inverse() * Rect::from_min_size(Pos2::ZERO, area.size()).expand2(slack)
}

fn navigate(ui: &mut Ui, name: &Option<String>, graph: &mut FigureGraph, camera: &mut Camera) -> Response {
    metadata(name, camera).save(ui);
    // The view zooms by a fixed step, so the step is set to this frame's pinch.
    let step = (camera.allowed(ui.input(|input| input.zoom_delta())) - 1.0).abs();
    let navigation = SettingsNavigation::new().with_fit_to_screen_enabled(false).with_zoom_and_pan_enabled(true);
    let shown = GraphView::<FixedLayout, FixedLayout>::new()
        .with_id(name.clone())
        .with_navigations(&navigation.with_zoom_speed(step))
        .with_interactions(&SettingsInteraction::new().with_dragging_enabled(false).with_hover_enabled(true))
        .show(ui, graph);
    let view = MetadataFrame::new(name.clone()).load(ui);
    let transform = TSTransform::new(view.pan, view.zoom);
    if transform != camera.transform() {
        camera.steer(transform);
    }
    shown.response
}

fn metadata(name: &Option<String>, camera: &Camera) -> MetadataFrame {
    let mut view = MetadataFrame::new(name.clone());
    (view.pan, view.zoom) = (camera.transform().translation, camera.transform().scaling);
    view
}

/// The layout that leaves nodes where the scene put them.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
struct FixedLayout;

impl LayoutState for FixedLayout {}

impl Layout<FixedLayout> for FixedLayout {
    fn from_state(state: FixedLayout) -> impl Layout<FixedLayout> {
        state
    }

    fn next<N, E, Ty, Ix, Dn, De>(&mut self, _graph: &mut Graph<N, E, Ty, Ix, Dn, De>, _ui: &Ui)
    where
        N: Clone,
        E: Clone,
        Ty: EdgeType,
        Ix: IndexType,
        Dn: DisplayNode<N, E, Ty, Ix>,
        De: DisplayEdge<N, E, Ty, Ix, Dn>,
    {
    }

    fn state(&self) -> FixedLayout {
        FixedLayout
    }
}
