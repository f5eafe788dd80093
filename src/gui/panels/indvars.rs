//! IndVarSimplify's lists after the step, and each value's scalar evolution.

use eframe::egui::Ui;

use crate::graph::NodeId;
use crate::gui::cached::Cached;
use crate::gui::rows::{self, Row, Rows};
use crate::gui::step_context::{StepContext, StepKey};
use crate::gui::style::{self, Colours};
use crate::report::indvars::IndvarsReport;
use crate::session::{Action, ViewAction};
use crate::text::printable;

#[derive(Default)]
pub struct IndvarsPanel {
    /// By the step, the trace's length and whether it has ended, and the width.
    lines: Cached<(StepKey, usize, bool, usize), Vec<IndvarsRow>>,
}

enum IndvarsRow {
    /// A title, and the values that fit beside it.
    List(&'static str, Vec<(NodeId, String)>),
    Heading(&'static str),
    Evolution {
        id: NodeId,
        text: String,
        changed: bool,
    },
}

const TITLE_COLUMNS: usize = 14;

impl IndvarsPanel {
    pub fn show(&mut self, ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) {
        ui.take_available_space();
        let (trace, selected) = (cx.trace, cx.document.selected());
        ui.horizontal(|ui| {
            style::heading(ui, "IndVars");
            ui.weak(if cx.document.is_builtin() {
                "after this step, next first"
            } else {
                "LLVM's own lists cannot be seen"
            });
        });
        let columns = rows::columns(ui);
        let lines = self.lines.get((cx.step_key(), trace.len(), trace.end().is_some(), columns), || {
            IndvarsReport::at(trace, cx.step).map(|report| lines(&report, columns)).unwrap_or_default()
        });
        let of_selected =
            lines.iter().position(|line| matches!(line, IndvarsRow::Evolution { id, .. } if Some(*id) == selected));
        let colours = Colours::of(ui);
        let rows =
            Rows::new("indvars rows", lines.len()).follow(of_selected.or(Some(0)), (cx.document.serial, selected));
        rows.show(ui, actions, |index| match &lines[index] {
            IndvarsRow::Heading(text) => Row::default().text(text, colours.accent),
            IndvarsRow::List(title, items) => {
                let row = Row::default().text(format!("{title:<TITLE_COLUMNS$}"), colours.accent);
                let row = if items.is_empty() { row.text("none", colours.weak) } else { row };
                items.iter().enumerate().fold(row, |row, (index, (id, text))| {
                    let row = row.text(if index == 0 { "" } else { ", " }, colours.weak);
                    let (is_current, action) = (selected == Some(*id), ViewAction::Reveal(*id));
                    row.link(text, colours.text, format!("listed {text}"), is_current, action)
                })
            }
            IndvarsRow::Evolution { id, text, changed } => {
                let row = Row::default().text(text, if *changed { colours.changed } else { colours.text });
                let row = row.current(selected == Some(*id)).on_click(ViewAction::Reveal(*id));
                if *changed { row.tag("●", colours.changed) } else { row }
            }
        });
    }
}

fn lines(report: &IndvarsReport, columns: usize) -> Vec<IndvarsRow> {
    let mut lines = Vec::new();
    for (mut title, items) in report.lists.iter().flat_map(|lists| lists.titled()) {
        let (mut row, mut used) = (Vec::new(), TITLE_COLUMNS);
        for item in items {
            let text = printable(&item.text()).into_owned();
            if !row.is_empty() && used + text.chars().count() > columns {
                lines.push(IndvarsRow::List(std::mem::take(&mut title), std::mem::take(&mut row)));
                used = TITLE_COLUMNS;
            }
            used += text.chars().count() + 2;
            row.push((item.id, text));
        }
        lines.push(IndvarsRow::List(title, row));
    }
    let mut add = |heading, rows: Vec<(NodeId, String, bool)>| {
        lines.extend((!rows.is_empty()).then_some(IndvarsRow::Heading(heading)));
        for (id, text, changed) in rows {
            let rows = rows::wrap(&printable(&text), columns.saturating_sub(2));
            lines.extend(rows.into_iter().map(|text| IndvarsRow::Evolution { id, text, changed }));
        }
    };
    let known = report
        .evolutions
        .iter()
        .filter_map(|it| Some((it.id, format!("{:<9} {}", it.value, it.now.as_ref()?), it.changed)));
    let mut known: Vec<_> = known.collect();
    known.sort_by_key(|&(_, _, changed)| !changed);
    add("evolutions that the pass has asked for", known);
    let apart = report.evolutions.iter().flat_map(|it| {
        let ends = it.titled().filter(|(title, _)| *title != "now");
        ends.map(move |(title, text)| (it.id, format!("{:<9} {title:<7}{text}", it.value), false))
    });
    add("evolutions before and after the pass", apart.collect());
    if lines.is_empty() {
        lines.push(IndvarsRow::Heading("no evolution is known"));
    }
    lines
}
