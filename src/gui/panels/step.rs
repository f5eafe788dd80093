//! What the step did, in words and as a text diff.

use eframe::egui::Ui;

use crate::dag::NodeId;
use crate::export::describe::{diff_lines, headline};
use crate::gui::app::Shown;
use crate::gui::rows::{self, Row, Rows};
use crate::gui::style::{self, Colours};
use crate::session::{Action, ViewAction};
use crate::trace::HookQuery;

/// A vector constant would push the rest of the diff out of sight. A click shows the node in full.
const MOST_ROWS_A_NODE: usize = 3;

#[derive(Default)]
pub struct StepPanel {
    /// The moment and the width that `rows` were made for.
    key: Option<((u64, usize), usize)>,
    rows: Vec<Line>,
}

struct Line {
    text: String,
    tone: Tone,
    node: Option<NodeId>,
}

#[derive(Clone, Copy)]
enum Tone {
    Plain,
    Aside,
    Rule,
    Added,
    Removed,
}

impl StepPanel {
    pub fn show(&mut self, ui: &mut Ui, shown: Shown<'_>, actions: &mut Vec<Action>) {
        ui.take_available_space();
        let (trace, step) = (shown.document.trace(), shown.position.step);
        ui.horizontal(|ui| {
            style::heading(ui, format!("Step {step}"));
            let counter = trace.step(step).counter.map(|counter| format!(" · counter {counter}"));
            ui.weak(format!("{}{}", trace.place(step).phase.phase.title(), counter.unwrap_or_default()));
        });
        let key = (shown.moment(), rows::columns(ui));
        if self.key.replace(key) != Some(key) {
            self.rows = lines(shown).into_iter().flat_map(|line| line.wrapped(key.1)).collect();
        }
        let colours = Colours::of(ui);
        Rows::new("diff rows", self.rows.len()).follow(Some(0), shown.moment()).show(ui, actions, |index| {
            let Line { text, tone, node } = &self.rows[index];
            let colour = match tone {
                Tone::Plain => colours.text,
                Tone::Aside => colours.weak,
                Tone::Rule => colours.nested,
                Tone::Added => colours.added,
                Tone::Removed => colours.removed,
            };
            let row = Row::default().text(text, colour);
            match *node {
                Some(id) => row.current(shown.document.selected() == Some(id)).on_click(ViewAction::Reveal(id)),
                None => row,
            }
        });
    }
}

impl Line {
    fn wrapped(self, columns: usize) -> impl Iterator<Item = Line> {
        let mut rows = rows::wrap(&self.text, columns);
        if self.node.is_some() && rows.len() > MOST_ROWS_A_NODE {
            rows.truncate(MOST_ROWS_A_NODE);
            rows[MOST_ROWS_A_NODE - 1] = "    … click for the rest".to_owned();
        }
        rows.into_iter().map(move |text| Line { text, ..self })
    }
}

fn lines(shown: Shown<'_>) -> Vec<Line> {
    let (trace, position) = (shown.document.trace(), shown.position);
    let step = trace.step(position.step);
    let effects = step.effects();
    let words = |tone, text| Line { text, tone, node: None };
    let mut lines = vec![words(Tone::Plain, headline(trace, position.step))];
    lines.extend(effects.rule.iter().map(|rule| words(Tone::Rule, format!("by {rule}"))));
    lines.extend(effects.note.iter().map(|note| words(Tone::Aside, note.clone())));
    if !step.changed() {
        lines.push(words(Tone::Aside, if effects.unfinished { "no change was seen" } else { "no change" }.to_owned()));
    }
    lines.extend(diff_lines(&position.before.dag, &position.after.dag).into_iter().map(|line| Line {
        text: format!("{} {}", line.sign, line.text),
        tone: if line.sign == '+' { Tone::Added } else { Tone::Removed },
        node: Some(line.node),
    }));
    lines.extend(
        effects.replaced.iter().map(|pair| words(Tone::Aside, format!("{} is replaced by {}", pair.0, pair.1))),
    );
    lines.extend(effects.root.map(|root| words(Tone::Aside, format!("the root is {root}"))));
    lines.extend(effects.hooks.iter().map(|query| words(Tone::Aside, hook_line(query))));
    lines
}

fn hook_line(query: &HookQuery) -> String {
    let forced = query.forced.map(|forced| format!(", overridden to {forced}")).unwrap_or_default();
    format!("asked {}({}): {}{forced}", query.hook, query.arguments, query.answer)
}
