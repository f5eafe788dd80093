//! The tabs of the left panel, and their marks on the timeline.

use eframe::egui::{Id, Ui};

use super::steps::StepList;
use super::timeline::TimelineMarks;
use super::{breakpoints, search};
use crate::gui::step_context::StepContext;
use crate::gui::style::Colours;
use crate::gui::widgets::OnClick;
use crate::session::{Action, ListTab, SearchAction};

pub fn show(ui: &mut Ui, cx: StepContext<'_>, steps: &mut StepList, actions: &mut Vec<Action>) {
    let current = cx.session.search().list;
    let breakpoints = match cx.session.breakpoints().enabled().count() {
        0 => "Breakpoints".to_owned(),
        count => format!("Breakpoints {count}"),
    };
    ui.horizontal_wrapped(|ui| {
        for (list, title) in
            [(ListTab::Steps, "Steps"), (ListTab::Search, "Search"), (ListTab::Breakpoints, &breakpoints)]
        {
            ui.selectable_label(list == current, title).on_click(actions, SearchAction::Show(list));
        }
    });
    let requests = cx.session.search().focus_requests;
    let seen = ui.data_mut(|data| std::mem::replace(data.get_temp_mut_or_default(Id::new("list focus")), requests));
    match current {
        ListTab::Steps => steps.show(ui, cx, actions),
        ListTab::Search => search::show(ui, cx, seen != requests, actions),
        ListTab::Breakpoints => breakpoints::show(ui, cx, seen != requests, actions),
    }
}

/// The timeline's marks for the search's hits and the breakpoints'.
pub fn marks<'a>(cx: StepContext<'a>, colours: &Colours) -> Vec<TimelineMarks<'a>> {
    let (search, breakpoints) = (cx.session.search(), cx.session.breakpoints());
    let hits = search.scan(cx.document).map(|scan| TimelineMarks {
        label: format!("Hits of {}", search.text),
        steps: scan.steps(),
        span: None,
        colour: colours.nested,
    });
    let stops = breakpoints.enabled().map(|breakpoint| TimelineMarks {
        label: format!("Stops at {}", breakpoint.text),
        steps: breakpoint.scan.steps(),
        span: None,
        colour: colours.error,
    });
    hits.into_iter().chain(stops).collect()
}
