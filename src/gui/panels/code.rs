//! The source, the function's IR and the module's assembly. What stands for one thing is lit in all of them.

use std::ops::Range;

use eframe::egui::{Align, Layout, ScrollArea, Ui, Vec2};

use crate::analysis::assembly;
use crate::analysis::links::{Linked, Place};
use crate::graph::{NodeId, listing};
use crate::gui::cached::Cached;
use crate::gui::rows::{Row, Rows};
use crate::gui::step_context::{StepContext, StepKey};
use crate::gui::style::{self, Colours};
use crate::gui::widgets::command_button;
use crate::report::module;
use crate::report::why_instruction::origin;
use crate::session::{Action, Document, Motion, Pane, ViewAction};
use crate::text::printable;
use crate::trace::Pass;

/// A document's serial, and the index of a function in it.
type FunctionKey = (u64, usize);
/// The step, whether the trace has ended, and a place.
type LinkKey = (StepKey, bool, Option<Place>);

#[derive(Default)]
pub struct CodePanel {
    source: Cached<u64, Listing>,
    ir: Cached<FunctionKey, Listing>,
    /// The text of `ir`, where the graph itself is IR.
    initial_ir: Cached<FunctionKey, String>,
    /// By the document, and whether directives are shown.
    assembly: Cached<(u64, bool), Listing>,
    /// The line of the assembly that starts a function.
    label_line: Cached<FunctionKey, Option<usize>>,
    scrolled_to: Option<(FunctionKey, bool)>,
    /// What the pointer was on in the frame before, and is on in this one.
    pointed_at: [Option<Place>; 2],
    /// The counterparts of what is picked or selected, and of what the pointer is on.
    links: [(Option<LinkKey>, Linked); 2],
}

struct Listing {
    /// The lines on show: the number of each, from 0, and where it lies in the text.
    lines: Vec<(usize, Range<usize>)>,
    columns: usize,
}

impl CodePanel {
    /// Call it once in each frame, before the panels are drawn.
    pub fn follow(&mut self, ui: &Ui, cx: StepContext<'_>) {
        let view_state = cx.session.view_state();
        let is_shown =
            view_state.show_code || matches!(view_state.pane, Some(Pane::Source | Pane::Ir | Pane::Assembly));
        let pointed_at = self.pointed_at[1].take().filter(|_| ui.input(|input| input.pointer.has_pointer()));
        // The frame after the pointer has left must be drawn too.
        if std::mem::replace(&mut self.pointed_at[0], pointed_at).is_some()
            && ui.input(|input| input.pointer.delta() != Vec2::ZERO)
        {
            ui.ctx().request_repaint();
        }
        for ((old, linked), place) in self.links.iter_mut().zip([cx.document.chosen_place(), pointed_at]) {
            let key = (cx.step_key(), cx.trace.end().is_some(), place.filter(|_| is_shown));
            if old.replace(key) != Some(key) {
                *linked = key.2.and_then(|place| cx.document.linked(place)).unwrap_or_default();
            }
        }
    }

    pub fn point_at(&mut self, ui: &Ui, place: Option<Place>) {
        self.pointed_at[1] = self.pointed_at[1].or(place);
        if place.is_some() && place != self.pointed_at[0] {
            ui.ctx().request_repaint();
        }
    }

    pub fn lit_nodes(&self) -> impl Iterator<Item = NodeId> {
        self.links.iter().flat_map(|(_, linked)| &linked.nodes).copied()
    }

    pub fn show_with_heading(&mut self, ui: &mut Ui, pane: Pane, cx: StepContext<'_>, actions: &mut Vec<Action>) {
        ui.horizontal(|ui| {
            style::heading(
                ui,
                match pane {
                    Pane::Source => cx.document.input_name(),
                    Pane::Ir => "The function's IR",
                    _ if cx.trace.is_ir() => "The resulting IR",
                    _ => "The assembly",
                },
            );
            if pane == Pane::Assembly && !cx.trace.is_ir() {
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    command_button(ui, "Directives", ViewAction::ToggleDirectives, actions);
                    command_button(ui, "Selection", Motion::ToSelection, actions);
                });
            }
        });
        self.show(ui, pane, cx, actions);
    }

    pub fn show(&mut self, ui: &mut Ui, pane: Pane, cx: StepContext<'_>, actions: &mut Vec<Action>) {
        let pointed_at = match pane {
            Pane::Source => self.show_source(ui, cx, actions).map(Place::Source),
            Pane::Ir => self.show_ir(ui, cx, actions).map(Place::Ir),
            _ => self.show_assembly(ui, cx, actions).map(Place::Assembly),
        };
        self.point_at(ui, pointed_at);
    }

    fn show_source(&mut self, ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) -> Option<usize> {
        let Some(text) = cx.source() else {
            ui.weak("This trace holds no source code. Open a file of C, C++ or Rust to see it here.");
            return None;
        };
        let ([(key, chosen), (_, pointed)], colours) = (&self.links, Colours::of(ui));
        let listing = self.source.get(cx.document.serial, || Listing::of(text, None));
        let of_function = || {
            let built = &cx.trace.step(cx.place().block.steps.start).effects().added;
            let input = &cx.trace.header()?.input;
            built.iter().find_map(|node| input.lines_in(&node.location).last()).map(|number| number - 1)
        };
        let first = chosen.first_source.or(chosen.source.first().copied()).or_else(of_function);
        let width = listing.lines.len().to_string().len();
        listing.show(
            ui,
            listing.rows("source rows", first, (cx.document.serial, key.map(|it| it.2))),
            text,
            actions,
            |line, code| {
                let row = Row::default().text(format!("{:>width$} ", line + 1), colours.weak).text(code, colours.text);
                let label = format!("source line {}: {}", line + 1, code.trim());
                linked_row(row, label, Place::Source(line), [chosen, pointed].map(|it| it.source.contains(&line)))
            },
        )
    }

    fn show_ir(&mut self, ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) -> Option<usize> {
        let (trace, place) = (cx.trace, cx.place());
        let key = (cx.document.serial, place.block.function);
        let initial_ir = || listing::function(&trace.state_after(place.block.steps.start).dag).join("\n");
        let text = if trace.is_ir() { self.initial_ir.get(key, initial_ir) } else { &place.function.function.ir };
        if text.is_empty() {
            ui.weak("This trace does not hold the function's IR.");
            return None;
        }
        let ([(_, chosen), (_, pointed)], colours) = (&self.links, Colours::of(ui));
        let listing = self.ir.get(key, || Listing::of(text, None));
        listing.show(ui, listing.rows("IR rows", chosen.ir.first().copied(), key), text, actions, |line, code| {
            let row = Row::default()
                .text(code, if code.trim_start().starts_with([';', '#']) { colours.weak } else { colours.text });
            let label = row.words();
            linked_row(row, label, Place::Ir(line), [chosen, pointed].map(|it| it.ir.contains(&line)))
        })
    }

    fn show_assembly(&mut self, ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) -> Option<usize> {
        let Some(text) = cx.trace.assembly() else {
            explain_missing_assembly(ui, cx.document);
            return None;
        };
        let (key, symbol) = ((cx.document.serial, cx.place().block.function), &cx.place().function.function.name);
        let defines = |line: &str| module::symbol(line).is_some_and(|name| name[1..].trim_matches('"') == symbol);
        let start = *self.label_line.get(key, || match cx.trace.is_ir() {
            true => text.lines().position(defines),
            false => assembly::label_line(&Vec::from_iter(text.lines()), symbol),
        });
        let shows_all = cx.session.view_state().show_directives || cx.trace.is_ir();
        let kept = || (!shows_all).then(|| assembly::essential(&Vec::from_iter(text.lines())));
        let listing = self.assembly.get((key.0, shows_all), || Listing::of(text, kept()));
        let ([(_, chosen), (_, pointed)], colours, links) = (&self.links, Colours::of(ui), cx.document.links()?);
        let rows = match chosen.assembly.first_key_value() {
            Some((&line, _)) => listing.rows("assembly rows", Some(line), key),
            // A step with no instruction leaves the list where it is.
            None if self.scrolled_to == Some((key, shows_all)) => listing.rows("assembly rows", None, key),
            None => listing.rows("assembly rows", start, key).at_the_top(),
        };
        self.scrolled_to = Some((key, shows_all));
        listing.show(ui, rows, text, actions, |line, code| {
            let is_aside = code.trim_start().starts_with(['.', ';', '#', '@', '/']) && !code.starts_with(".L");
            let mut row = Row::default().text(code, if is_aside { colours.weak } else { colours.text });
            let label = row.words();
            if let Some(known) = cx.trace.instructions().and_then(|all| all.at(line)) {
                let is_inferred =
                    known.inferred || [chosen, pointed].iter().any(|it| it.assembly.get(&line) == Some(&true));
                let selected = links.at_line(line);
                if let Some(selected) = selected {
                    row =
                        row.text(format!("  {}{}", selected.node.id, if is_inferred { "?" } else { "" }), colours.weak);
                }
                if selected.is_some() || known.node.is_none() {
                    row = row.on_hover(origin(cx.trace, line, selected));
                }
            }
            linked_row(row, label, Place::Assembly(line), [chosen, pointed].map(|it| it.assembly.contains_key(&line)))
        })
    }
}

fn linked_row(row: Row, label: String, place: Place, [is_chosen, is_pointed_at]: [bool; 2]) -> Row {
    let label = if is_chosen || is_pointed_at { format!("{label}; lit") } else { label };
    row.label(label).current(is_chosen).lit(is_pointed_at).on_click(ViewAction::Pick(place))
}

impl Listing {
    /// `kept` chooses lines by their numbers.
    fn of(text: &str, kept: Option<Vec<usize>>) -> Listing {
        let mut end = 0;
        let span = |line: &str| {
            let start = end;
            end += line.len();
            start..start + line.trim_end().len()
        };
        let mut lines: Vec<(usize, Range<usize>)> = text.split_inclusive('\n').map(span).enumerate().collect();
        lines.retain(|(number, _)| kept.as_ref().is_none_or(|kept| kept.binary_search(number).is_ok()));
        let widths = lines.iter().map(|(_, span)| span.len() + 7 * text[span.clone()].matches('\t').count());
        // With room for a line's number or an instruction's node.
        Listing { columns: widths.max().unwrap_or(0) + 8, lines }
    }

    fn rows(&self, name: &str, followed: Option<usize>, reason: impl std::hash::Hash) -> Rows {
        let row = followed.map(|line| self.lines.partition_point(|(number, _)| *number < line));
        Rows::new(name, self.lines.len()).scroll_sideways(self.columns).follow(row, reason)
    }

    /// Returns the line under the pointer.
    fn show(
        &self,
        ui: &mut Ui,
        rows: Rows,
        text: &str,
        actions: &mut Vec<Action>,
        row: impl Fn(usize, &str) -> Row,
    ) -> Option<usize> {
        let pointed_at = rows.show(ui, actions, |index| {
            let (number, span) = self.lines[index].clone();
            row(number, &printable(&without_tabs(&text[span])))
        });
        pointed_at.map(|index| self.lines[index].0)
    }
}

fn explain_missing_assembly(ui: &mut Ui, document: &Document) {
    let (trace, is_indvars) = (document.trace(), document.trace().pass() == Pass::Indvars);
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        ui.label(match trace.end() {
            None if is_indvars => "The resulting IR comes when the pass has finished.",
            Some(_) if is_indvars => "This recording ended without the resulting IR.",
            _ if document.is_builtin() => "There is no assembly. For IR, Ctrl+R can record with real LLVM.",
            Some(_) if !trace.capabilities().observed_steps => "A debug log holds no assembly.",
            None => "The assembly comes when LLVM has finished.",
            Some(_) => "This recording ended without assembly.",
        });
        for limit in trace.header().iter().flat_map(|header| &header.limits) {
            ui.weak(limit);
        }
    });
}

fn without_tabs(line: &str) -> String {
    let body = line.trim_start_matches('\t');
    let mut text = "  ".repeat(line.len() - body.len());
    let mut fields = body.split('\t').peekable();
    while let Some(field) = fields.next() {
        text += &if fields.peek().is_some() { format!("{field:<7} ") } else { field.to_owned() };
    }
    text
}
