//! The named actions and their keys. Menus, buttons, the keyboard, the help dialog and the palette all read `GROUPS`.

use std::sync::LazyLock;

use anyhow::{Context as _, Result, bail};
use eframe::egui::text_selection::LabelSelectionState;
use eframe::egui::{Context, Event, FocusDirection, Key, Modifiers};

use crate::session::Direction::{Back, Forward};
use crate::session::{
    Action, BisectAction, BreakpointAction, CameraMove, CompareAction, DetailTab, Dialog, FileAction, Granularity,
    ListTab, Motion, NodeMotion, Pane, PaneAction, PathPurpose, RunAction, ScopeAction, ScreenDirection, SearchAction,
    Session, ValueAction, ViewAction,
};
use crate::view::Side;

pub struct Group {
    pub title: &'static str,
    pub menu: Menu,
    pub commands: Vec<Command>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Menu {
    File,
    Go,
    View,
    Scope,
    Find,
    WhatIf,
    Help,
}

pub struct Command {
    pub title: &'static str,
    keys: Vec<(Modifiers, Key)>,
    pub action: Action,
}

/// `keys` are spelt as in scripts, with commas between alternatives.
fn command(title: &'static str, keys: &str, action: impl Into<Action>) -> Command {
    let keys = keys.split(", ").map(|keys| parse_shortcut(keys).expect("a known key")).collect();
    Command { title, keys, action: action.into() }
}

pub static GROUPS: LazyLock<Vec<Group>> = LazyLock::new(groups);

fn groups() -> Vec<Group> {
    vec![
        Group {
            title: "Moving",
            menu: Menu::Go,
            commands: vec![
                command("Next step", "Right, Down", Motion::By(Granularity::Step, Forward)),
                command("Previous step", "Left, Up", Motion::By(Granularity::Step, Back)),
                command("Next rewrite", "Period", Motion::By(Granularity::Rewrite, Forward)),
                command("Previous rewrite", "Comma", Motion::By(Granularity::Rewrite, Back)),
                command("Next change", "Shift+Right, N", Motion::By(Granularity::Change, Forward)),
                command("Previous change", "Shift+Left, P", Motion::By(Granularity::Change, Back)),
                command("Step into", "I", Motion::Into),
                command("Step out", "Shift+I", Motion::Out),
                command("Next phase", "PageDown", Motion::By(Granularity::Phase, Forward)),
                command("Previous phase", "PageUp", Motion::By(Granularity::Phase, Back)),
                command("Next block", "Shift+PageDown", Motion::By(Granularity::Block, Forward)),
                command("Previous block", "Shift+PageUp", Motion::By(Granularity::Block, Back)),
                command("First step", "Home", Motion::By(Granularity::Trace, Back)),
                command("Last step", "End", Motion::By(Granularity::Trace, Forward)),
                command("Step or counter…", "G", ViewAction::SetDialog(Some(Dialog::GoTo(String::new())))),
                command("Where the engine stopped", "T", Motion::ToFailure),
                command("The instruction's selection", "Shift+G", Motion::ToSelection),
                command("Play or pause", "Space", Motion::TogglePlay),
            ],
        },
        Group {
            title: "Viewing",
            menu: Menu::View,
            commands: vec![
                command("Fit the graph", "F", CameraMove::Fit),
                command("Centre on the step", "C", CameraMove::Centre),
                command("Zoom in", "Plus, Equals", CameraMove::ZoomIn),
                command("Zoom out", "Minus", CameraMove::ZoomOut),
                command("Diff or result only", "D", ViewAction::ToggleDiff),
                command("All steps or changes only", "H", ViewAction::ToggleChangesOnly),
                command("Node tab", "1", ViewAction::ShowTab(DetailTab::Node)),
                command("Dismiss or deselect", "Escape", ViewAction::Escape),
            ],
        },
        Group {
            title: "Search and breakpoints",
            menu: Menu::Find,
            commands: vec![
                command("Search…", "Slash, Ctrl+F", SearchAction::Show(ListTab::Search)),
                command("Next hit", "F3", SearchAction::Walk(Forward)),
                command("Previous hit", "Shift+F3", SearchAction::Walk(Back)),
                command("Search further", "F4", SearchAction::NextScope),
                command("Steps tab", "S", SearchAction::Show(ListTab::Steps)),
                command("Break on the node", "B", BreakpointAction::ToggleOnNode),
                command("Break on a query…", "Shift+B", SearchAction::Show(ListTab::Breakpoints)),
                command("Run to a breakpoint", "F5", BreakpointAction::Run(Forward)),
                command("Run back to a breakpoint", "Shift+F5", BreakpointAction::Run(Back)),
                command("Choose a breakpoint", "F8", BreakpointAction::ChooseNext),
                command("Breakpoint on or off", "F9", BreakpointAction::ToggleChosen),
                command("Remove the breakpoint", "Shift+F9", BreakpointAction::RemoveChosen),
                command("Bisect with a test…", "Ctrl+B", BisectAction::Ask),
                command("Run the functions, and compare", "Ctrl+Enter", RunAction::Start),
                command("Next suspect", "Ctrl+Period", RunAction::NextSuspect),
                command("Copy the debug command", "Ctrl+D", FileAction::CopyDebugCommand),
            ],
        },
        Group {
            title: "In the graph",
            menu: Menu::View,
            commands: vec![
                command("Select the step's node", "Enter", CameraMove::SelectOwn),
                command("Select an operand", "Alt+Up", CameraMove::Walk(ScreenDirection::Up)),
                command("Select a user", "Alt+Down", CameraMove::Walk(ScreenDirection::Down)),
                command("Select the previous sibling", "Alt+Left", CameraMove::Walk(ScreenDirection::Left)),
                command("Select the next sibling", "Alt+Right", CameraMove::Walk(ScreenDirection::Right)),
                command("Pan up", "Ctrl+Up", CameraMove::Pan(ScreenDirection::Up)),
                command("Pan down", "Ctrl+Down", CameraMove::Pan(ScreenDirection::Down)),
                command("Pan left", "Ctrl+Left", CameraMove::Pan(ScreenDirection::Left)),
                command("Pan right", "Ctrl+Right", CameraMove::Pan(ScreenDirection::Right)),
                command("Minimap", "M", CameraMove::ToggleMinimap),
            ],
        },
        Group {
            title: "Under the graph",
            menu: Menu::View,
            commands: vec![
                command("Source, IR and assembly", "Z", PaneAction::ToggleCode),
                command("Source tab", "Shift+S", PaneAction::Toggle(Pane::Source)),
                command("IR tab", "2", PaneAction::Toggle(Pane::Ir)),
                command("Assembly tab", "3", PaneAction::Toggle(Pane::Assembly)),
                command("Text tab", "5", PaneAction::Toggle(Pane::Text)),
                command("Lanes tab", "6", PaneAction::Toggle(Pane::Lanes)),
                command("Diagnosis tab", "7", PaneAction::Toggle(Pane::Diagnosis)),
                command("Profile tab", "8", PaneAction::Toggle(Pane::Profile)),
                command("Why-not tab", "Q", PaneAction::Toggle(Pane::WhyNot)),
                command("Assembly directives", "Shift+Z", ViewAction::ToggleDirectives),
                command("Select the next line", "Shift+Down", PaneAction::SelectLine(Forward)),
                command("Select the previous line", "Shift+Up", PaneAction::SelectLine(Back)),
                command("Copy the node's line", "Ctrl+C", PaneAction::CopyLine),
                command("Copy the graph as text", "Shift+C", PaneAction::CopyGraph),
            ],
        },
        Group {
            title: "Comparing and huge blocks",
            menu: Menu::Scope,
            commands: vec![
                command("Set or clear the anchor", "A", ScopeAction::ToggleAnchor),
                command("Diff of the whole phase", "Shift+D", ScopeAction::TogglePhase),
                command("Chain edges", "Shift+L", ScopeAction::ToggleChains),
                command("Leaves inside or in boxes", "L", ScopeAction::ToggleLeaves),
                command("Whole block or neighbourhood", "W", ScopeAction::ToggleWhole),
                command("Step alone or neighbourhood", "Shift+A", ScopeAction::ToggleStepAlone),
                command("Show the node's operands", "O", ScopeAction::Expand(Side::Operands)),
                command("Show the node's users", "U", ScopeAction::Expand(Side::Users)),
                command("Collapse the neighbourhood", "Shift+W", ScopeAction::Collapse),
            ],
        },
        Group {
            title: "Files",
            menu: Menu::File,
            commands: vec![
                command("Open…", "Ctrl+O", FileAction::AskForPath(PathPurpose::Open)),
                command("Compare with…", "Ctrl+K", FileAction::AskForPath(PathPurpose::Compare)),
                command(
                    "Compare flags or llc…",
                    "Shift+K",
                    ViewAction::SetDialog(Some(Dialog::OtherRun(Default::default()))),
                ),
                command("Record again…", "Ctrl+R", FileAction::AskForSettings),
                command("Selection or IndVars", "Ctrl+I", FileAction::SwitchPass),
                command("Save trace…", "Ctrl+S", FileAction::AskForPath(PathPurpose::SaveTrace)),
                command("Export…", "Ctrl+E", FileAction::AskForPath(PathPurpose::ExportByExtension)),
                command("Follow or ignore edits", "Shift+R", ViewAction::ToggleIgnoreEdits),
                command("Close", "Ctrl+W", FileAction::Close),
            ],
        },
        Group {
            title: "A node's history",
            menu: Menu::Go,
            commands: vec![
                command("History tab", "4", ViewAction::ShowTab(DetailTab::History)),
                command("The node's origin", "Y", Motion::Node(NodeMotion::Origin)),
                command("The node's previous event", "OpenBracket", Motion::Node(NodeMotion::Event(Back))),
                command("The node's next event", "CloseBracket", Motion::Node(NodeMotion::Event(Forward))),
                command("Where the node was queued", "Shift+Y", Motion::Node(NodeMotion::Push)),
            ],
        },
        Group {
            title: "Meaning",
            menu: Menu::Find,
            commands: vec![
                command("Next wrong step", "V", Motion::ToWrongStep(Forward)),
                command("Previous wrong step", "Shift+V", Motion::ToWrongStep(Back)),
                command("Values tab", "0", PaneAction::Toggle(Pane::Values)),
                command("The counterexample's inputs", "E", ValueAction::TakeCounterexample),
                command("Prove this step", "Shift+P", ValueAction::Prove),
                command("Random inputs", "R", ValueAction::Random),
                command("Clear the inputs", "Shift+E", ValueAction::Clear),
            ],
        },
        Group {
            title: "What if",
            menu: Menu::WhatIf,
            commands: vec![
                command("Flip a question…", "X", FileAction::ChooseHookQuery),
                command("Skip or run this combine", "K", FileAction::ToggleSkip),
                command("Both runs side by side", "9", CompareAction::ToggleSideBySide),
                command("Next divergence", "J", CompareAction::Divergence(Forward)),
                command("Previous divergence", "Shift+J", CompareAction::Divergence(Back)),
            ],
        },
        Group {
            title: "The window",
            menu: Menu::Help,
            commands: vec![
                command("Keys and marks", "F1", ViewAction::SetDialog(Some(Dialog::Help))),
                command(
                    "Find a command…",
                    "Ctrl+P",
                    ViewAction::SetDialog(Some(Dialog::Palette { query: String::new(), chosen: 0 })),
                ),
                command("Light or dark", "Ctrl+T", ViewAction::SwitchTheme),
            ],
        },
    ]
}

pub fn all() -> impl Iterator<Item = &'static Command> {
    GROUPS.iter().flat_map(|group| &group.commands)
}

pub fn for_action(action: &Action) -> Option<&'static Command> {
    all().find(|command| command.action == *action)
}

pub fn keys_for(action: &Action) -> String {
    for_action(action).map(Command::key_names).unwrap_or_default()
}

/// Such as `Ctrl+Right`.
pub fn parse_shortcut(keys: &str) -> Result<(Modifiers, Key)> {
    let mut names: Vec<&str> = keys.split('+').collect();
    let name = names.pop().unwrap_or_default();
    let key = Key::from_name(name).with_context(|| format!("`{name}` is not a key such as Right, Space, F1 or N"))?;
    let mut modifiers = Modifiers::NONE;
    for name in names {
        modifiers |= match name {
            "Shift" => Modifiers::SHIFT,
            "Ctrl" => Modifiers::COMMAND,
            "Alt" => Modifiers::ALT,
            _ => bail!("`{name}` is not Shift, Ctrl or Alt"),
        };
    }
    Ok((modifiers, key))
}

/// Removes this frame's shortcuts from the input. Every press counts, however many arrive in one frame.
pub fn take_keys(context: &Context, session: &Session) -> Vec<Action> {
    let mut actions = Vec::new();
    if session.view_state().dialog.is_some() || context.any_popup_open() {
        return actions;
    }
    let is_typing = context.text_edit_focused();
    let has_focus = context.memory(|memory| memory.focused().is_some());
    let has_selected_text = context.plugin::<LabelSelectionState>().lock().has_selection();
    context.input_mut(|input| {
        input.events.retain(|event| match *event {
            // It presses the button that Tab has reached.
            Event::Key { key: Key::Enter, .. } if has_focus => true,
            Event::Key { key, modifiers, pressed: true, .. } if !is_typing || works_while_typing(modifiers, key) => {
                let command = all().find(|command| command.answers_to(modifiers, key));
                actions.extend(command.filter(|command| command.is_enabled(session)).map(|found| found.action.clone()));
                command.is_none()
            }
            // The desktop sends this in place of Ctrl+C.
            Event::Copy if !is_typing && !has_selected_text => {
                actions.push(PaneAction::CopyLine.into());
                false
            }
            Event::Paste(ref text) if !is_typing => {
                actions.push(FileAction::Paste(text.clone()).into());
                false
            }
            // Or the letter that opens a dialog would be typed into it.
            Event::Text(_) => is_typing,
            _ => true,
        });
    });
    if !actions.is_empty() {
        context.memory_mut(|memory| memory.move_focus(FocusDirection::None));
    }
    actions
}

fn works_while_typing(modifiers: Modifiers, key: Key) -> bool {
    matches!(key, Key::F1 | Key::F3 | Key::F4 | Key::F5 | Key::F8 | Key::F9)
        || (modifiers.command && matches!(key, Key::F | Key::P))
}

impl Command {
    fn answers_to(&self, mut modifiers: Modifiers, key: Key) -> bool {
        // Which of these keys need Shift depends on the keyboard.
        modifiers.shift &=
            !matches!(key, Key::Slash | Key::Plus | Key::Equals) && !(Key::Num0..=Key::Num9).contains(&key);
        self.keys.iter().any(|&(wanted, name)| name == key && modifiers.matches_exact(wanted))
    }

    pub fn key_names(&self) -> String {
        let name = |&(modifiers, key): &(Modifiers, Key)| {
            let prefix = [(modifiers.command, "Ctrl+"), (modifiers.shift, "Shift+"), (modifiers.alt, "Alt+")]
                .into_iter()
                .find(|(held, _)| *held);
            let is_arrow = matches!(key, Key::ArrowUp | Key::ArrowDown | Key::ArrowLeft | Key::ArrowRight);
            let key = if is_arrow { key.name() } else { key.symbol_or_name() };
            format!("{}{key}", prefix.map_or("", |(_, name)| name))
        };
        self.keys.iter().map(name).collect::<Vec<_>>().join(", ")
    }

    pub fn tooltip(&self) -> String {
        format!("{} ({})", self.title, self.key_names())
    }

    pub fn is_enabled(&self, session: &Session) -> bool {
        let document = session.document();
        match &self.action {
            Action::File(FileAction::AskForPath(PathPurpose::Open))
            | Action::View(ViewAction::Escape | ViewAction::SetDialog(Some(Dialog::Help | Dialog::Palette { .. })))
            | Action::View(ViewAction::SwitchTheme | ViewAction::ToggleIgnoreEdits) => true,
            Action::File(FileAction::AskForSettings | FileAction::SwitchPass) => {
                document.is_some() || session.failed_request().is_some()
            }
            Action::File(FileAction::ChooseHookQuery) => {
                session.current_step().is_some_and(|step| !step.effects().isel().hooks.is_empty())
            }
            Action::File(FileAction::ToggleSkip) => {
                // So that the key says why it cannot work.
                let is_unrepeatable = document.is_some_and(|document| !document.trace().capabilities().what_if);
                is_unrepeatable || session.current_step().is_some_and(|step| step.counter.is_some())
            }
            Action::Compare(_) => session.baseline().is_some(),
            Action::File(_) | Action::Bisect(_) | Action::Run(_) => document.is_some(),
            Action::Move(Motion::ToFailure) => document.is_some_and(|document| document.failure_step().is_some()),
            _ => document.is_some_and(|document| document.position().is_some()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gui::headless::{Script, ScriptOutcome, screenshot};
    use crate::session::Launch;

    #[test]
    fn no_two_commands_share_a_key_or_a_title() {
        for command in all() {
            for &(modifiers, key) in &command.keys {
                let answering = all().filter(|other| other.answers_to(modifiers, key)).map(|other| other.title);
                assert_eq!(answering.collect::<Vec<_>>(), [command.title], "{modifiers:?} {key:?}");
            }
            assert_eq!(all().filter(|other| other.title == command.title).count(), 1, "{}", command.title);
        }
    }

    #[test]
    fn the_help_shows_every_command_without_scrolling() {
        let picture = |script: &str| {
            let launch = Launch {
                request: Default::default(),
                has_input: false,
                step: None,
                runs: false,
                store: Default::default(),
            };
            match screenshot(launch, &Script::parse(script).unwrap()).unwrap() {
                ScriptOutcome::Passed(picture) => picture,
                ScriptOutcome::Failed(message) => panic!("{message}"),
            }
        };
        let texts = all().flat_map(|command| [command.title.to_owned(), command.key_names()]);
        let checks: String = texts.map(|text| format!("expect text \"{text}\"\n")).collect();
        assert!(picture(&format!("key F1\n{checks}")) == picture("key F1\nkey PageDown"), "the help scrolls");
    }
}
