//! Everything a user can ask for. Keys, menus, panels and scripts all end up here.

use std::path::PathBuf;

use super::{CameraMove, Dialog, NodeMotion, PathPurpose, RecordForm, ScopeAction, Tab, Theme};
use crate::graph::NodeId;
use crate::trace::{Pass, StepId, WhatIf};

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Move(Motion),
    File(FileAction),
    View(ViewAction),
    Search(super::SearchAction),
}

/// Changes the position in the trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    By(Stride, Direction),
    ToStep(StepId),
    /// To the pop that LLVM's `dagcombine` counter knows by this index.
    ToCounter(u64),
    ToTrouble,
    /// To a step whose verdict is that it differs.
    ToWrongStep(Direction),
    Node(NodeMotion),
    TogglePlay,
    /// Steps a second.
    SetSpeed(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    Step,
    Change,
    Phase,
    Block,
    Trace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Back,
    Forward,
}

/// Opens, records and writes.
#[derive(Clone, Debug, PartialEq)]
pub enum FileAction {
    /// An index into [`crate::examples::EXAMPLES`].
    OpenExample(usize),
    AskForPath(PathPurpose),
    UsePath(PathPurpose, PathBuf),
    /// Opens text from the clipboard.
    Paste(String),
    AskForSettings,
    /// For the files that are opened from now on.
    ChoosePass(Pass),
    /// Records the open input with the other pass.
    SwitchPass,
    Record(Box<RecordForm>),
    /// Records again with exactly these differences.
    WhatIf(WhatIf),
    ChooseQuestion,
    ToggleSkip,
    CancelRecording,
    Bisect(super::BisectAction),
    CopyDebugCommand,
    ForgetRecent,
    Close,
}

/// Changes how the trace is shown.
#[derive(Clone, Debug, PartialEq)]
pub enum ViewAction {
    Select(Option<NodeId>),
    /// Selects a node and brings it into view.
    Reveal(NodeId),
    Camera(CameraMove),
    ShowTab(Tab),
    Pane(super::PaneAction),
    /// Opens a dialog, stores what was typed into it, or closes it.
    SetDialog(Option<Dialog>),
    SetTheme(Theme),
    /// From light to dark, or back.
    SwitchTheme,
    ToggleIgnoreEdits,
    FilterFunctions(String),
    ToggleChangesOnly,
    ToggleDiff,
    Scope(ScopeAction),
    Compare(super::CompareAction),
    Values(super::ValueAction),
    DismissProblem,
    ToggleEndOutput,
    /// Dismisses the problem if there is one, and otherwise the selection.
    Escape,
}

impl From<Motion> for Action {
    fn from(motion: Motion) -> Action {
        Action::Move(motion)
    }
}

impl From<FileAction> for Action {
    fn from(action: FileAction) -> Action {
        Action::File(action)
    }
}

impl From<ViewAction> for Action {
    fn from(action: ViewAction) -> Action {
        Action::View(action)
    }
}
