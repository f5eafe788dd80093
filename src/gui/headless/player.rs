//! Plays a script as real input events, and reads the window back through AccessKit.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use eframe::egui::{self, Event, Pos2, Rect};
use egui_kittest::kittest::NodeT;

use super::script::{Expectation, Script, ScriptLine, Statement, Target};
use super::{Window, timing};
use crate::analysis::semantics::Verdict;
use crate::files;
use crate::graph::NodeId;
use crate::gui::graph::{label_prefix, marks_in_label};
use crate::session::{Action, CameraMove, Document, Motion, ValueAction};
use LineError::{Mismatch, Other};

const EDIT_TIMEOUT: Duration = Duration::from_secs(30);

/// How a script ended, unless an error stopped it.
pub enum ScriptOutcome {
    /// With the window as a PNG.
    Passed(Vec<u8>),
    /// A line did not hold. The message says which, and why.
    Failed(String),
}

enum LineError {
    /// What the window showed in place of what the line wanted.
    Mismatch(String),
    Other(anyhow::Error),
}

/// Something on screen that a screen reader would announce.
struct Widget {
    label: Option<String>,
    value: Option<String>,
    rect: Rect,
}

impl Window {
    pub(super) fn play(&mut self, script: &Script) -> Result<ScriptOutcome> {
        for ScriptLine { number, text, statement } in &script.lines {
            let context = || format!("script line {number}");
            let mut outcome = self.run(statement);
            // A script need not know that the graph shows a step alone, and hides the node that the line names.
            if outcome.is_err() && statement.names_a_node() && self.is_step_alone_by_default() {
                self.session_mut().apply(Action::Camera(CameraMove::Fit));
                self.settle();
                outcome = self.run(statement);
            }
            match outcome {
                Ok(()) => {}
                Err(Mismatch(cause)) => {
                    return Ok(ScriptOutcome::Failed(format!("{} failed: {text}: {cause}", context())));
                }
                Err(Other(error)) => return Err(error.context(context())),
            }
            if let Some(costs) = self.frame_costs.take() {
                writeln!(std::io::stdout(), "{text}: {}", timing::summary(costs)).with_context(context)?;
            }
        }
        self.png().map(ScriptOutcome::Passed)
    }

    fn run(&mut self, statement: &Statement) -> Result<(), LineError> {
        match statement {
            Statement::Key((modifiers, key), times) => {
                for _ in 0..*times {
                    // One frame a press, so that the median of a timed line is that of its presses.
                    let (key, modifiers) = (*key, egui::Modifiers { ctrl: modifiers.command, ..*modifiers });
                    let event = |pressed| Event::Key { key, physical_key: None, pressed, repeat: false, modifiers };
                    self.harness.input_mut().events.extend([true, false].map(event));
                    self.step();
                }
            }
            Statement::Click(target) => {
                let at = self.locate(target)?;
                self.drag(at, None);
            }
            Statement::Hover(target) => self.harness.hover_at(self.locate(target)?),
            Statement::Drag(target, by) => {
                let from = self.locate(target)?;
                self.drag(from, Some(from + *by));
            }
            Statement::Scroll(modifiers, up) => self.harness.event(Event::MouseWheel {
                unit: egui::MouseWheelUnit::Point,
                delta: egui::vec2(0.0, *up),
                phase: egui::TouchPhase::Move,
                modifiers: *modifiers,
            }),
            Statement::Pinch(factor) => self.harness.event(Event::Zoom(*factor)),
            Statement::Activate(id) => {
                let prefix = label_prefix(*id);
                let is_the_node = |label: String| label.starts_with(&prefix);
                let mut nodes = self.harness.root().children_recursive();
                let node = nodes.find(|node| node.accesskit_node().label().is_some_and(is_the_node));
                node.ok_or_else(|| Mismatch(format!("{id} is not on screen")))?.click_accesskit();
            }
            Statement::Pin(id) => self.pinned = Some((*id, self.node(*id)?.rect.center())),
            Statement::Type(text) => self.harness.event(Event::Text(text.clone())),
            Statement::Set(value, text) => self.session_mut().apply(ValueAction::Type(*value, text.clone()).into()),
            Statement::Drop(path) => self.harness.input_mut().dropped_files.push(Arc::new(DroppedPath(path.clone()))),
            Statement::Paste(path) => {
                let text = std::fs::read_to_string(path).map_err(|error| Other(error.into()))?;
                self.harness.event(Event::Paste(text));
            }
            Statement::Resize(size) => _ = self.harness.set_size(*size),
            Statement::Frames(count, by) => {
                let pointer = self.harness.ctx.pointer_hover_pos().filter(|_| *by != egui::Vec2::ZERO);
                for offset in [*by, egui::Vec2::ZERO].into_iter().cycle().take(*count) {
                    self.harness.input_mut().events.extend(pointer.map(|at| Event::PointerMoved(at + offset)));
                    self.step();
                }
            }
            Statement::Time(timed) => {
                self.frame_costs = Some(Vec::new());
                return self.run(timed);
            }
            Statement::Try(tried) => {
                let outcome = match self.run(tried) {
                    Ok(()) => "ok".to_owned(),
                    Err(Mismatch(cause)) => cause,
                    other => return other,
                };
                let step = self.app().session.document().and_then(Document::step).unwrap_or_default();
                return writeln!(std::io::stdout(), "step {step}: {outcome}").map_err(|error| Other(error.into()));
            }
            Statement::Go(step) => self.session_mut().apply(Motion::ToStep(*step).into()),
            Statement::Wait => self.wait_until(|window| !window.is_busy()),
            Statement::WaitForEdit => self.wait_for_edit()?,
            Statement::WaitForText(text) => {
                self.wait_until(|window| !window.is_busy() || window.text_with(text).is_some());
                return self.check(&Expectation::Text(text.clone()));
            }
            Statement::Screenshot(path) => {
                return self.png().and_then(|png| files::write(path, &png)).map_err(Other);
            }
            Statement::Expect(expectation) => return self.check(expectation),
        }
        self.settle();
        Ok(())
    }

    fn is_step_alone_by_default(&self) -> bool {
        self.app().session.document().is_some_and(Document::is_step_alone_by_default)
    }

    /// With nowhere to go, a click.
    fn drag(&mut self, from: Pos2, to: Option<Pos2>) {
        let (button, modifiers) = (egui::PointerButton::Primary, egui::Modifiers::NONE);
        let press = |pos, pressed| Event::PointerButton { pos, button, pressed, modifiers };
        let (start, end) = ([Event::PointerMoved(from), press(from, true)], press(to.unwrap_or(from), false));
        for event in start.into_iter().chain(to.map(Event::PointerMoved)).chain([end, Event::PointerGone]) {
            self.harness.event(event);
            self.step();
        }
    }

    fn wait_for_edit(&mut self) -> Result<(), LineError> {
        let (loads, since) = (self.app().session.loads_started(), Instant::now());
        while self.app().session.loads_started() == loads {
            if since.elapsed() > EDIT_TIMEOUT {
                return Err(Mismatch(format!("no edit was recorded in {EDIT_TIMEOUT:?}")));
            }
            std::thread::sleep(Duration::from_millis(20));
            self.harness.step();
        }
        self.wait_until(|window| !window.is_busy());
        Ok(())
    }

    fn check(&self, expectation: &Expectation) -> Result<(), LineError> {
        let document = self.app().session.document();
        let mismatch = match expectation {
            Expectation::Step(wanted) => match document.and_then(Document::position) {
                Some(position) => (position.step != *wanted).then(|| format!("the step is {}", position.step)),
                None => Some("no step is shown".to_owned()),
            },
            Expectation::Selected(wanted) => match document.and_then(Document::selected) {
                selected if selected == *wanted => None,
                Some(other) => Some(format!("{other} is selected")),
                None => Some("no node is selected".to_owned()),
            },
            Expectation::Text(text) => self.text_with(text).is_none().then(|| "no such text is on screen".to_owned()),
            Expectation::NoText(text) => self.text_with(text).map(|found| format!("the window shows `{found}`")),
            Expectation::Copied(text) => {
                let copied = self.clipboard();
                (!copied.contains(text)).then(|| format!("the clipboard holds `{copied}`"))
            }
            Expectation::Mark(id, wanted) => {
                let label = self.node(*id)?.label.unwrap_or_default();
                let mut marks = marks_in_label(&label);
                let holds = match wanted {
                    Some(wanted) => marks.any(|mark| mark == *wanted),
                    None => marks.next().is_none(),
                };
                (!holds).then(|| format!("the window shows `{label}`"))
            }
            Expectation::Still(wanted) => {
                let (id, was) = self.pinned.ok_or_else(|| Mismatch("no node is pinned".to_owned()))?;
                let distance = self.node(id)?.rect.center().distance(was);
                ((distance <= 1.0) != *wanted).then(|| format!("{id} moved by {distance:.0} pixels"))
            }
            Expectation::Value(value, wanted) => {
                let prefix = format!("value {value} = ");
                let label = self.text_with(&prefix);
                // What follows in brackets is the same value in other words.
                let drawn = label.as_deref().and_then(|label| label.strip_prefix(&prefix));
                let holds = match drawn.zip(wanted.as_deref()) {
                    Some((drawn, wanted)) => {
                        drawn.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with(" ("))
                    }
                    None => drawn.is_none() && wanted.is_none(),
                };
                (!holds).then(|| format!("the graph shows {}", drawn.unwrap_or("no value there")))
            }
            Expectation::Verdict(wanted) => {
                let verdict = document.and_then(|document| document.verdicts().at(document.step()?));
                let found = verdict.map_or("none", Verdict::name);
                (found != *wanted).then(|| format!("the verdict is {found}"))
            }
            Expectation::Readable => self.app().graph().require_readable().err(),
            Expectation::Idle => (self.repaint_delay() != Duration::MAX)
                .then(|| format!("the window keeps repainting, for {:?}", self.harness.ctx.repaint_causes())),
        };
        mismatch.map_or(Ok(()), |cause| Err(Mismatch(cause)))
    }

    fn widgets(&self) -> Vec<Widget> {
        let screen = self.harness.ctx.content_rect();
        let placed = self.harness.root().children_recursive().filter(|node| node.accesskit_node().has_bounds());
        placed
            .map(|node| Widget { label: node.accesskit_node().label(), value: node.value(), rect: node.rect() })
            .filter(|widget| screen.intersects(widget.rect))
            .collect()
    }

    fn text_with(&self, part: &str) -> Option<String> {
        let texts = self.widgets().into_iter().flat_map(|widget| [widget.label, widget.value]);
        texts.flatten().find(|text| text.contains(part))
    }

    fn node(&self, id: NodeId) -> Result<Widget, LineError> {
        let prefix = label_prefix(id);
        let is_the_node = |widget: &Widget| widget.label.as_ref().is_some_and(|label| label.starts_with(&prefix));
        self.widgets().into_iter().find(is_the_node).ok_or_else(|| Mismatch(format!("{id} is not on screen")))
    }

    fn locate(&self, target: &Target) -> Result<Pos2, LineError> {
        let wanted = match target {
            Target::Node(id) => return Ok(self.node(*id)?.rect.center()),
            Target::Widget(label) => label,
        };
        let labelled = self.widgets().into_iter().filter_map(|widget| Some((widget.label?, widget.rect)));
        let (exact, partial): (Vec<_>, Vec<_>) =
            labelled.filter(|(label, _)| label.contains(wanted)).partition(|(label, _)| label == wanted);
        match if exact.is_empty() { &partial[..] } else { &exact[..] } {
            [] => Err(Mismatch("nothing on screen has that label".to_owned())),
            [(_, rect)] => Ok(rect.center()),
            [(first, _), (second, _), ..] => Err(Mismatch(format!("it could mean `{first}` or `{second}`"))),
        }
    }
}

#[derive(Debug)]
struct DroppedPath(PathBuf);

impl egui::DroppedFile for DroppedPath {
    fn path(&self) -> &Path {
        &self.0
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        std::fs::read(&self.0).map_err(|error| error.to_string())
    }
}
