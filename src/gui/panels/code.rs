//! The function's IR and the module's assembly.

use std::ops::Range;

use eframe::egui::{ScrollArea, Ui};

use crate::graph::listing;
use crate::gui::cached::Cached;
use crate::gui::rows::{Row, Rows};
use crate::gui::step_context::StepContext;
use crate::gui::style::Colours;
use crate::report::module;
use crate::session::Document;
use crate::trace::Pass;

/// A document's serial, and the index of a function in it.
type FunctionKey = (u64, usize);

#[derive(Default)]
pub struct CodePanel {
    ir: Cached<FunctionKey, Listing>,
    /// The text of `ir`, where the graph itself is IR.
    initial_ir: Cached<FunctionKey, String>,
    assembly: Cached<u64, Listing>,
    /// The line of the assembly that starts a function.
    label_line: Cached<FunctionKey, Option<usize>>,
}

/// Where the lines of a text lie.
struct Listing {
    lines: Vec<Range<usize>>,
    columns: usize,
}

impl CodePanel {
    pub fn show_ir(&mut self, ui: &mut Ui, cx: StepContext<'_>) {
        let (trace, place) = (cx.trace, cx.place());
        let key = (cx.document.serial, place.block.function);
        let initial_ir = || listing::function(&trace.state_after(place.block.steps.start).dag).join("\n");
        let text = if trace.is_ir() { self.initial_ir.get(key, initial_ir) } else { &place.function.function.ir };
        if text.is_empty() {
            ui.weak("This trace does not hold the function's IR.");
            return;
        }
        let node = cx.document.inspected().and_then(|id| cx.position.node(id));
        let line = node.and_then(|node| node.ir_line).map(|line| line as usize);
        let ir = self.ir.get(key, || Listing::of(text));
        ir.show(ui, ir.rows("IR rows").follow(line, key), text, line);
    }

    pub fn show_assembly(&mut self, ui: &mut Ui, cx: StepContext<'_>) {
        let Some(text) = cx.trace.assembly() else {
            return explain_missing_assembly(ui, cx.document);
        };
        let key = (cx.document.serial, cx.place().block.function);
        let line = *self.label_line.get(key, || label_line(text, &cx.place().function.function.name));
        let assembly = self.assembly.get(cx.document.serial, || Listing::of(text));
        assembly.show(ui, assembly.rows("assembly rows").follow(line, key).at_the_top(), text, line);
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

impl Listing {
    fn of(text: &str) -> Listing {
        let mut end = 0;
        let span = |line: &str| {
            let start = end;
            end += line.len();
            start..start + line.trim_end().len()
        };
        let columns = text.lines().map(|line| without_tabs(line).chars().count()).max().unwrap_or(0);
        Listing { lines: text.split_inclusive('\n').map(span).collect(), columns }
    }

    fn rows(&self, name: &str) -> Rows {
        Rows::new(name, self.lines.len()).scroll_sideways(self.columns)
    }

    fn show(&self, ui: &mut Ui, rows: Rows, text: &str, current: Option<usize>) {
        let colours = Colours::of(ui);
        rows.show(ui, &mut Vec::new(), |index| {
            let line = without_tabs(&text[self.lines[index].clone()]);
            let is_aside = line.trim_start().starts_with(['.', ';', '#', '@', '/']) && !line.starts_with(".L");
            Row::default()
                .text(line, if is_aside { colours.weak } else { colours.text })
                .current(current == Some(index))
        });
    }
}

/// Some object formats put an underscore before every symbol.
fn label_line(assembly: &str, symbol: &str) -> Option<usize> {
    let defines = |line: &str| module::symbol(line).is_some_and(|name| name[1..].trim_matches('"') == symbol);
    let is_label = |line: &str| line.strip_prefix(symbol).is_some_and(|rest| rest.starts_with(':')) || defines(line);
    let underscored = || assembly.lines().position(|line| line.strip_prefix('_').is_some_and(is_label));
    assembly.lines().position(is_label).or_else(underscored)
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
