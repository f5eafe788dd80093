//! The tabs of the left panel, and their marks on the timeline.

use eframe::egui::{Id, Ui};

use super::timeline::Marks;
use super::{breakpoints, search, steps};
use crate::gui::step_context::Shown;
use crate::gui::style::Colours;
use crate::gui::widgets::OnClick;
use crate::session::{Action, List, SearchAction};

pub fn show(ui: &mut Ui, shown: Shown<'_>, actions: &mut Vec<Action>) {
    let current = shown.session.search().list;
    let breakpoints = match shown.session.breakpoints().enabled().count() {
        0 => "Breakpoints".to_owned(),
        count => format!("Breakpoints {count}"),
    };
    ui.horizontal_wrapped(|ui| {
        for (list, title) in [(List::Steps, "Steps"), (List::Search, "Search"), (List::Breakpoints, &breakpoints)] {
            ui.selectable_label(list == current, title).on_click(actions, SearchAction::Show(list));
        }
    });
    let requests = shown.session.search().focus_requests;
    let seen = ui.data_mut(|data| std::mem::replace(data.get_temp_mut_or_default(Id::new("list focus")), requests));
    match current {
        List::Steps => steps::show(ui, shown, actions),
        List::Search => search::show(ui, shown, seen != requests, actions),
        List::Breakpoints => breakpoints::show(ui, shown, seen != requests, actions),
    }
}

/// The timeline's marks for the search's hits and the breakpoints'.
pub fn marks<'a>(shown: Shown<'a>, colours: &Colours) -> Vec<Marks<'a>> {
    let (search, breakpoints) = (shown.session.search(), shown.session.breakpoints());
    let hits = search.scan(shown.document).map(|scan| Marks {
        label: format!("Hits of {}", search.text),
        steps: scan.steps(),
        span: None,
        colour: colours.nested,
    });
    let stops = breakpoints.enabled().map(|breakpoint| Marks {
        label: format!("Stops at {}", breakpoint.text),
        steps: breakpoint.scan.steps(),
        span: None,
        colour: colours.trouble,
    });
    hits.into_iter().chain(stops).collect()
}
