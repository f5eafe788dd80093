//! Everything a user can ask for. Keys, menus, panels and scripts all end up here; the handlers are by topic.

use std::path::PathBuf;

use super::record_form::RecordForm;
use crate::analysis::links::Place;
use crate::analysis::profile::Grouping;
use crate::export::Format;
use crate::graph::{NodeId, Value};
use crate::trace::{Pass, StepId, WhatIf};
use crate::view::{Side, View};

/// Defines [`Action`], and `From` for each of its topics.
macro_rules! actions {
    ($($variant:ident($topic:ty),)*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub enum Action {
            $($variant($topic),)*
        }

        $(impl From<$topic> for Action {
            fn from(action: $topic) -> Action {
                Action::$variant(action)
            }
        })*
    };
}

actions! {
    Move(Motion),
    File(FileAction),
    Bisect(BisectAction),
    Run(RunAction),
    View(ViewAction),
    Camera(CameraMove),
    Pane(PaneAction),
    Scope(ScopeAction),
    Compare(CompareAction),
    Values(ValueAction),
    Search(SearchAction),
    Breakpoint(BreakpointAction),
}

/// Changes the position in the trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    By(Granularity, Direction),
    ToStep(StepId),
    /// To the pop that LLVM's `dagcombine` counter knows by this index.
    ToCounter(u64),
    ToFailure,
    /// To the first inner step. Of a selection or a pop, it asks what was tried.
    Into,
    Out,
    /// To a step whose verdict is that it differs.
    ToWrongStep(Direction),
    Node(NodeMotion),
    /// To the step that selected the picked instruction, or the first instruction of what else is picked.
    ToSelection,
    TogglePlay,
    /// Steps per second.
    SetSpeed(u32),
}

/// How far one move goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Granularity {
    Step,
    Change,
    /// A change that is more than making or removing dead nodes.
    Rewrite,
    Phase,
    Block,
    Trace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Back,
    Forward,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeMotion {
    /// To a step, with a node of its block selected.
    To(StepId, NodeId),
    Origin,
    Event(Direction),
    /// To the step that last put the node on the worklist.
    Push,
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
    /// Records the open input in another way too, and compares the two.
    CompareWith(OtherRun),
    /// Records again with exactly these differences.
    WhatIf(WhatIf),
    ChooseHookQuery,
    ToggleSkip,
    CancelRecording,
    CopyDebugCommand,
    ForgetRecent,
    Close,
}

/// What a path is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(clippy::large_enum_variant, reason = "it holds a view, and only one is made at a time")]
pub enum PathPurpose {
    Open,
    /// A second run, to set beside the open one.
    Compare,
    SaveTrace,
    Export(Format, View),
    /// What is on screen, in the format that the path's extension names.
    ExportByExtension,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BisectAction {
    Ask,
    Start(String),
    Cancel,
    CopyReport,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunAction {
    Start,
    NextSuspect,
    CopyReport,
    /// Cancels a run, or closes its report.
    Dismiss,
}

/// Changes how the trace is shown.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "an action lives for one frame")]
pub enum ViewAction {
    Select(Option<NodeId>),
    /// Selects a node and brings it into view.
    Reveal(NodeId),
    /// The same, and makes it large enough to read.
    ZoomTo(NodeId),
    /// Chooses a line of the source, the IR or the assembly, whose counterparts then stay lit.
    Pick(Place),
    /// Shows long masks and operand lists in full, or on one line.
    ToggleLongLines,
    ToggleDirectives,
    /// Puts every panel back where it was at first.
    ResetPanels,
    ShowTab(DetailTab),
    /// Opens a dialog, stores what was typed into it, or closes it.
    SetDialog(Option<Dialog>),
    SetTheme(Theme),
    /// From light to dark, or back.
    SwitchTheme,
    ToggleIgnoreEdits,
    FilterFunctions(String),
    ToggleChangesOnly,
    ToggleDiff,
    DismissProblem,
    ToggleEndOutput,
    /// Dismisses the problem if there is one, and otherwise the selection.
    Escape,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DetailTab {
    #[default]
    Node,
    History,
}

/// A dialog, with what has been typed into it.
#[derive(Clone, Debug, PartialEq)]
pub enum Dialog {
    Path(PathPurpose, String),
    Record(Box<RecordForm>),
    GoTo(String),
    Bisect(String),
    OtherRun(OtherRun),
    Help,
    Palette { query: String, chosen: usize },
}

/// How a second run of the open input differs. An empty field means no difference.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OtherRun {
    pub flags: String,
    pub llc: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Theme {
    #[default]
    System,
    Light,
    Dark,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CameraMove {
    Fit,
    /// To the step's node, at full size.
    Centre,
    ZoomIn,
    ZoomOut,
    Reveal(NodeId),
    ZoomTo(NodeId),
    Pan(ScreenDirection),
    /// Selects an operand, a user or a sibling of the selected node.
    Walk(ScreenDirection),
    /// Selects the step's node.
    SelectOwn,
    ToggleMinimap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScreenDirection {
    Up,
    Down,
    Left,
    Right,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PaneAction {
    /// Opens this tab, or closes the pane if it is open already.
    Toggle(Pane),
    /// Shows the source, the IR and the assembly at once.
    ToggleCode,
    /// Selects the node on a neighbouring line of the text.
    SelectLine(Direction),
    CopyLine,
    /// The graph after the step, without marks.
    CopyGraph,
    CopyDiagnosis,
    CopyProfile,
    ProfileBy(Grouping),
    /// Records again, with times.
    MeasureTime,
    /// About the current step, and perhaps one instruction or fold.
    AskWhyNot(Option<String>),
    ToggleWholeAnswer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pane {
    Source,
    Text,
    Lanes,
    Values,
    Ir,
    Assembly,
    Diagnosis,
    Profile,
    WhyNot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScopeAction {
    /// Shows more of the selected node's operands or users.
    Expand(Side),
    Collapse,
    ToggleWhole,
    ToggleStepAlone,
    ToggleLeaves,
    ToggleChains,
    ToggleAnchor,
    TogglePhase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompareAction {
    ToggleSideBySide,
    Divergence(Direction),
    CopyReport,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ValueAction {
    /// Empty text makes the value unknown again.
    Type(Value, String),
    TakeCounterexample,
    /// Gives the current step to the solver.
    Prove,
    Random,
    Clear,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SearchAction {
    /// Shows the tab, and puts the cursor in its field.
    Show(ListTab),
    Type(String),
    SetScope(SearchScope),
    NextScope,
    Walk(Direction),
    /// Goes to the hit at this step.
    Choose(StepId),
}

/// The tabs of the left panel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ListTab {
    #[default]
    Steps,
    Search,
    Breakpoints,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SearchScope {
    /// The nodes on show. The other scopes find steps.
    #[default]
    Graph,
    Block,
    Function,
    Trace,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BreakpointAction {
    /// Sets or clears a breakpoint on the changes of the selected node.
    ToggleOnNode,
    Type(String),
    /// Adds what was typed.
    Add,
    Choose(usize),
    ChooseNext,
    ToggleChosen,
    RemoveChosen,
    Run(Direction),
}
