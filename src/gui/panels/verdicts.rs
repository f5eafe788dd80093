//! The three verdicts as marks. Each has a sign of its own, so that no colour carries a meaning alone.

use eframe::egui::{Color32, Label, RichText, Ui};

use crate::analysis::semantics::{Proof, Verdict};
use crate::gui::style::Colours;
use crate::report::verdict::summary;
use crate::session::Document;

#[derive(Clone, Copy)]
pub struct VerdictMark {
    pub sign: &'static str,
    pub name: &'static str,
    pub colour: Color32,
}

const SIGNS: [&str; 3] = ["=", "≠", "?"];
const PROVED: &str = "≡";
const PENDING: [&str; 2] = ["●", "not judged yet"];

/// In the order in which the session counts them.
pub fn marks(colours: &Colours) -> [VerdictMark; 3] {
    [
        VerdictMark { sign: SIGNS[0], name: "no difference found", colour: colours.nested },
        VerdictMark { sign: SIGNS[1], name: "differs", colour: colours.violated },
        VerdictMark { sign: SIGNS[2], name: "not checked", colour: colours.weak },
    ]
}

pub fn mark(verdict: Option<&Verdict>, colours: &Colours) -> VerdictMark {
    let [same, differs, not_checked] = marks(colours);
    match verdict {
        Some(verdict) if verdict.is_proved() => VerdictMark { sign: PROVED, name: "proved", ..same },
        Some(Verdict::NoDifference { .. }) => same,
        Some(Verdict::Differs(_)) => differs,
        Some(Verdict::NotChecked(_)) => not_checked,
        None => VerdictMark { sign: PENDING[0], name: PENDING[1], colour: colours.changed },
    }
}

/// Of a step that changes the graph.
pub fn sentence(verdict: Option<&Verdict>) -> String {
    let [same, differs, not_checked] = SIGNS;
    match verdict {
        Some(it) if it.is_proved() => format!("{PROVED} {}", summary(it)),
        Some(it @ Verdict::NoDifference { proof: Proof::NotTried, .. }) => {
            format!("{same} {}; testing is no proof, and Shift+P asks for one", summary(it))
        }
        Some(it @ Verdict::NoDifference { .. }) => format!("{same} {}", summary(it)),
        Some(it @ Verdict::Differs(_)) => format!("{differs} {}", summary(it)),
        Some(it @ Verdict::NotChecked(_)) => format!("{not_checked} {}", summary(it)),
        None => PENDING.join(" "),
    }
}

pub fn show_legend(ui: &mut Ui) {
    let colours = Colours::of(ui);
    ui.weak("On a step that changes the graph:");
    for VerdictMark { sign, name, colour } in marks(&colours).into_iter().chain([mark(None, &colours)]) {
        ui.colored_label(colour, format!(" {sign} {name}"));
    }
}

/// How many steps have each verdict, and how far the checker has come. It is the marks' legend too.
pub fn show_tally(ui: &mut Ui, document: &Document) {
    let (verdicts, colours) = (document.verdicts(), Colours::of(ui));
    if let Some(percent) = verdicts.progress(document.trace()) {
        ui.add(Label::new(RichText::new(format!("judging: {percent}%")).color(colours.accent)).truncate());
    }
    if verdicts.are_on_demand() {
        ui.add(Label::new(RichText::new("judged in part").color(colours.accent)).truncate());
    }
    // A narrow window keeps its room for the notices.
    let has_room = ui.available_width() > 540.0;
    for (VerdictMark { sign, name, colour }, count) in marks(&colours).into_iter().zip(verdicts.counts()) {
        if count > 0 {
            let text = if has_room { format!("{sign} {name}: {count}") } else { format!("{sign} {count}") };
            let hint = format!("Changing steps marked {sign}: {name}. Testing is no proof.");
            ui.label(RichText::new(text).color(colour)).on_hover_text(hint);
        }
    }
}
