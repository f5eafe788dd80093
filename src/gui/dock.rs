//! Where the panels are. egui_tiles moves and resizes them, and the settings remember that.
//!
//! A panel that the user has resized keeps its size, and the others keep their share of the window.

use std::collections::BTreeMap;

use eframe::egui::{
    CursorIcon, Id, Rect, Sense, Stroke, Style, Ui, UiBuilder, Vec2, WidgetInfo, WidgetText, WidgetType, vec2,
};
use egui_tiles::{
    Behavior, Container, EditAction, Linear, LinearDir, ResizeState, Tile, TileId, Tiles, Tree, UiResponse,
};

use super::style;
use crate::session::{Arrangement, Panel, Settings};

/// Each panel's title, and the name that the settings keep its size under.
const PANELS: [(Panel, &str, &str); 10] = [
    (Panel::Outline, "Functions", "outline"),
    (Panel::Lists, "Steps", "lists"),
    (Panel::Graph, "Graph", "graph"),
    (Panel::Pane, "Tabs", "open pane"),
    (Panel::Step, "Step", "step"),
    (Panel::Worklist, "Worklist", "worklist"),
    (Panel::Details, "Node", "details"),
    (Panel::Source, "Source", "source"),
    (Panel::Ir, "IR", "ir"),
    (Panel::Assembly, "Assembly", "assembly"),
];
/// By that name: the share of its row or column that a tile has at first, and what a screen reader calls its edge.
const SIZES: [(&str, f32, &str); 7] = [
    ("left", 0.19, "Left divider"),
    ("right", 0.28, "Right divider"),
    ("outline", 0.32, "Upper left divider"),
    ("step", 0.38, "Upper right divider"),
    ("worklist", 0.24, "Lower right divider"),
    ("open pane", 0.4, "Bottom divider"),
    ("code", 0.38, "Code divider"),
];
const GAP: f32 = 1.0;
const HEADING_HEIGHT: f32 = 32.0;
const MIN_SIZE: f32 = 60.0;
/// The tile that takes the remaining room gets at least this share.
const MIN_REMAINING: f32 = 0.2;
const MARGIN: f32 = 6.0;
const GRIP: Vec2 = vec2(12.0, 22.0);

/// How much room a panel needs now.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Nothing,
    Heading,
    Usual,
    /// This share, in place of the usual one.
    Share(f32),
}

#[derive(Default)]
pub struct Dock {
    /// With the stored arrangement that it was made of.
    tree: Option<(Option<Arrangement>, Tree<Panel>)>,
    /// The tile whose edge is being dragged, and its size.
    resized: Option<(String, f32)>,
}

/// What the user has done, for the settings.
pub enum DockEdit {
    Resized(String, u16),
    Moved(Arrangement),
}

/// The edge between two tiles, with the one that dragging it gives a size.
struct Divider {
    rect: Rect,
    container: TileId,
    owner: TileId,
}

impl Dock {
    pub fn show(
        &mut self,
        ui: &mut Ui,
        settings: &Settings,
        need: impl Fn(Panel) -> Need,
        mut draw: impl FnMut(&mut Ui, Panel),
    ) -> Option<DockEdit> {
        self.tree.take_if(|(stored, _)| *stored != settings.arrangement);
        let (_, tree) =
            self.tree.get_or_insert_with(|| (settings.arrangement.clone(), tree_of(settings.arrangement.as_ref())));
        for (panel, ..) in PANELS {
            tree.tiles.find_pane(&panel).into_iter().for_each(|id| tree.set_visible(id, need(panel) != Need::Nothing));
        }
        let (root, mut sizer) =
            (tree.root?, Sizer { need: &need, stored: &settings.panels, resized: &self.resized, dividers: Vec::new() });
        sizer.assign(&mut tree.tiles, root, ui.available_rect_before_wrap());
        let (dividers, mut behavior) = (sizer.dividers, PanelBehavior { draw: &mut draw, edit: None });
        tree.ui(&mut behavior, ui);
        for divider in &dividers {
            let name = name_of(&tree.tiles, divider.owner);
            let label =
                SIZES.iter().find(|it| it.0 == name).map_or_else(|| format!("Edge of {name}"), |it| it.2.to_owned());
            let edge = ui.interact(divider.rect, Id::new(("divider", divider.owner)), Sense::hover());
            edge.widget_info(|| WidgetInfo::labeled(WidgetType::Other, true, &label));
        }
        match behavior.edit {
            Some(EditAction::TileDropped) => return Some(DockEdit::Moved(arrangement_of(&tree.tiles, tree.root?)?)),
            Some(EditAction::TileResized) => {
                let start = ui.input(|input| input.pointer.press_origin().or(input.pointer.latest_pos()))?;
                let is_held =
                    |it: &&Divider| self.resized.as_ref().is_none_or(|held| held.0 == name_of(&tree.tiles, it.owner));
                let nearest = dividers.iter().filter(is_held).min_by_key(|it| it.rect.distance_to_pos(start) as u32)?;
                if let Some(Container::Linear(linear)) = tree.tiles.get_container(nearest.container) {
                    self.resized = Some((name_of(&tree.tiles, nearest.owner), linear.shares[nearest.owner]));
                }
                ui.ctx().request_repaint();
            }
            _ => {}
        }
        let (name, size) = self.resized.take_if(|_| !ui.input(|input| input.pointer.any_down()))?;
        Some(DockEdit::Resized(name, size.round() as u16))
    }
}

/// Gives each tile a share that is its size in points.
struct Sizer<'a> {
    need: &'a dyn Fn(Panel) -> Need,
    stored: &'a BTreeMap<String, u16>,
    resized: &'a Option<(String, f32)>,
    dividers: Vec<Divider>,
}

impl Sizer<'_> {
    fn assign(&mut self, tiles: &mut Tiles<Panel>, id: TileId, rect: Rect) {
        let Some(container) = tiles.get_container(id) else { return };
        let children: Vec<TileId> =
            container.children().copied().filter(|&child| tiles.is_visible_in_layout(child)).collect();
        let Container::Linear(Linear { dir, .. }) = container else {
            return children.into_iter().for_each(|child| self.assign(tiles, child, rect));
        };
        let axis = usize::from(*dir == LinearDir::Vertical);
        let room = rect.size()[axis] - GAP * children.len().saturating_sub(1) as f32;
        let (sizes, flexible) = self.sizes(tiles, &children, room, axis == 1);
        let mut part = rect;
        for (index, (&child, size)) in children.iter().zip(sizes).enumerate() {
            part.max[axis] = part.min[axis] + size;
            if let Some(Tile::Container(Container::Linear(linear))) = tiles.get_mut(id) {
                linear.shares.set_share(child, size);
            }
            self.assign(tiles, child, part);
            (part.min[axis], part.max[axis]) = (part.max[axis], part.max[axis] + GAP);
            let owner = if index < flexible { Some(child) } else { children.get(index + 1).copied() };
            self.dividers.extend(owner.map(|owner| Divider { rect: part, container: id, owner }));
            part.min[axis] += GAP;
        }
    }

    /// Returns also which child takes the remaining room: the one with the graph, or else the last that needs any.
    fn sizes(&self, tiles: &Tiles<Panel>, children: &[TileId], room: f32, is_column: bool) -> (Vec<f32>, usize) {
        let need = |child: &TileId| tiles.get_pane(child).map_or(Need::Usual, |&panel| (self.need)(panel));
        let is_folded = |child: &TileId| is_column && need(child) == Need::Heading;
        let with_graph = children.iter().position(|&child| panels_in(tiles, child).contains(&Panel::Graph));
        let flexible = with_graph.or(children.iter().rposition(|child| !is_folded(child))).unwrap_or(0);
        let share = |child: &TileId| match (need(child), SIZES.iter().find(|it| it.0 == name_of(tiles, *child))) {
            (Need::Share(share), _) | (_, Some(&(_, share, _))) => share * room,
            _ => room / children.len() as f32,
        };
        // What a folded panel gives up goes to the first.
        let freed: f32 =
            children.iter().filter(|child| is_folded(child)).map(|child| share(child) - HEADING_HEIGHT).sum();
        let size = |(index, child): (usize, &TileId)| {
            let name = name_of(tiles, *child);
            match self.resized.as_ref().filter(|held| held.0 == name) {
                _ if index == flexible => 0.0,
                Some((_, size)) => *size,
                None if is_folded(child) => HEADING_HEIGHT,
                None => self
                    .stored
                    .get(&name)
                    .map_or(share(child) + if index == 0 { freed } else { 0.0 }, |&it| f32::from(it).max(MIN_SIZE)),
            }
        };
        let mut sizes: Vec<f32> = children.iter().enumerate().map(size).collect();
        let scale = (room * (1.0 - MIN_REMAINING) / sizes.iter().sum::<f32>().max(1.0)).clamp(0.0, 1.0);
        sizes.iter_mut().for_each(|size| *size = (*size * scale).round());
        let remaining = room - sizes.iter().sum::<f32>();
        sizes.get_mut(flexible).into_iter().for_each(|size| *size = remaining);
        (sizes, flexible)
    }
}

struct PanelBehavior<'a> {
    draw: &'a mut dyn FnMut(&mut Ui, Panel),
    edit: Option<EditAction>,
}

impl Behavior<Panel> for PanelBehavior<'_> {
    fn pane_ui(&mut self, ui: &mut Ui, _: TileId, panel: &mut Panel) -> UiResponse {
        let (rect, is_graph) = (ui.max_rect(), *panel == Panel::Graph);
        ui.painter().rect_filled(rect, 0.0, if is_graph { style::canvas(ui) } else { ui.visuals().panel_fill });
        let inside = if is_graph { rect } else { rect.shrink(MARGIN).with_min_x(rect.left() + GRIP.x) };
        let mut content = ui.new_child(UiBuilder::new().id(Id::new(*panel)).max_rect(inside));
        content.set_clip_rect(rect);
        (self.draw)(&mut content, *panel);
        if is_graph {
            return UiResponse::None;
        }
        let area = Rect::from_min_size(rect.min + vec2(0.0, MARGIN - 1.0), GRIP);
        for dot in [-4.0, 0.0, 4.0].map(|y| area.center() + vec2(1.0, y)) {
            ui.painter().circle_filled(dot, 1.1, ui.visuals().weak_text_color());
        }
        let grip = ui.interact(area, Id::new(("grip", *panel)), Sense::DRAG).on_hover_cursor(CursorIcon::Grab);
        grip.widget_info(|| WidgetInfo::labeled(WidgetType::Other, true, format!("grip of {}", entry(*panel).2)));
        if grip.drag_started() { UiResponse::DragStarted } else { UiResponse::None }
    }

    fn tab_title_for_pane(&mut self, panel: &Panel) -> WidgetText {
        entry(*panel).1.into()
    }

    fn gap_width(&self, _: &Style) -> f32 {
        GAP
    }

    fn resize_stroke(&self, style: &Style, state: ResizeState) -> Stroke {
        let widgets = &style.visuals.widgets;
        if state == ResizeState::Idle { widgets.noninteractive.bg_stroke } else { widgets.active.fg_stroke }
    }

    fn on_edit(&mut self, edit: EditAction) {
        self.edit = Some(edit).filter(|it| *it != EditAction::TabSelected).or(self.edit.take());
    }
}

fn entry(panel: Panel) -> (Panel, &'static str, &'static str) {
    PANELS[panel as usize]
}

/// A row or a column is named after the panel that it starts with.
fn name_of(tiles: &Tiles<Panel>, id: TileId) -> String {
    match (tiles.get_pane(&id), &panels_in(tiles, id)[..]) {
        (Some(&panel), _) => entry(panel).2.to_owned(),
        (_, panels) if panels.contains(&Panel::Graph) => "middle".to_owned(),
        (_, [Panel::Outline, ..]) => "left".to_owned(),
        (_, [Panel::Step, ..]) => "right".to_owned(),
        (_, [Panel::Source, ..]) => "code".to_owned(),
        (_, panels) => panels.iter().map(|&panel| entry(panel).2).collect::<Vec<_>>().join(", "),
    }
}

fn panels_in(tiles: &Tiles<Panel>, id: TileId) -> Vec<Panel> {
    match tiles.get(id) {
        Some(Tile::Pane(panel)) => vec![*panel],
        Some(Tile::Container(container)) => container.children().flat_map(|&child| panels_in(tiles, child)).collect(),
        None => Vec::new(),
    }
}

/// A stored arrangement counts only if it has each panel once.
fn tree_of(stored: Option<&Arrangement>) -> Tree<Panel> {
    let rows = |panels: &[Panel]| Arrangement::Rows(panels.iter().copied().map(Arrangement::Panel).collect());
    let columns = [
        &[Panel::Outline, Panel::Lists][..],
        &[Panel::Graph, Panel::Pane],
        &[Panel::Step, Panel::Worklist, Panel::Details],
    ];
    let code = [Panel::Source, Panel::Ir, Panel::Assembly].map(Arrangement::Panel);
    let usual =
        Arrangement::Rows(vec![Arrangement::Columns(columns.map(rows).into()), Arrangement::Columns(code.into())]);
    let mut tiles = Tiles::default();
    let root = insert(&mut tiles, stored.unwrap_or(&usual));
    let mut panels = panels_in(&tiles, root);
    panels.sort();
    if panels == PANELS.map(|it| it.0) { Tree::new("panels", root, tiles) } else { tree_of(None) }
}

fn insert(tiles: &mut Tiles<Panel>, arrangement: &Arrangement) -> TileId {
    let mut all = |parts: &[Arrangement]| parts.iter().map(|part| insert(tiles, part)).collect();
    let container = match arrangement {
        Arrangement::Panel(panel) => return tiles.insert_pane(*panel),
        Arrangement::Columns(parts) => Container::new_horizontal(all(parts)),
        Arrangement::Rows(parts) => Container::new_vertical(all(parts)),
        Arrangement::Tabs(parts) => Container::new_tabs(all(parts)),
    };
    tiles.insert_container(container)
}

fn arrangement_of(tiles: &Tiles<Panel>, id: TileId) -> Option<Arrangement> {
    let Some(container) = tiles.get_container(id) else { return tiles.get_pane(&id).copied().map(Arrangement::Panel) };
    let parts = container.children().filter_map(|&child| arrangement_of(tiles, child)).collect();
    Some(match container {
        Container::Linear(Linear { dir: LinearDir::Vertical, .. }) => Arrangement::Rows(parts),
        Container::Tabs(_) => Arrangement::Tabs(parts),
        _ => Arrangement::Columns(parts),
    })
}
