//! The functions that one pop ran, as a tree, and where the paths of two pops part.

use std::rc::Rc;

use similar::{Algorithm, DiffOp, capture_diff_slices};
use smol_str::SmolStr;

use crate::trace::{Frame, HookQuery, KnownBits};

/// The classes whose methods are folds. The others are LLVM's data structures and their helpers.
const FOLD_CLASSES: [&str; 3] = ["DAGCombiner", "TargetLowering", "DAGCombinerInfo"];
/// A function that starts so, and goes on with a capital, builds a node or looks at one.
const HELPER_VERBS: [&str; 5] = ["get", "is", "has", "peek", "operator"];

/// The calls in the order in which they began, the first being `DAGCombiner::combine`.
#[derive(Default)]
pub struct CallTree {
    pub calls: Vec<Call>,
    /// Whether the pop ran more instructions than are stepped.
    pub is_cut_short: bool,
    /// For each depth of the machine's stack, its functions from the outermost, with the call of those that are shown.
    stack: Vec<Vec<Active>>,
}

pub struct Call {
    pub function: SmolStr,
    pub file: Option<SmolStr>,
    pub parent: Option<usize>,
    /// What it did itself, in order.
    pub path: Vec<Place>,
    /// Those that it ran itself.
    pub instructions: usize,
    /// The line in its caller, if it was inlined there.
    inlined_at: Option<u32>,
}

#[derive(Clone, PartialEq)]
pub enum Place {
    Line(u32),
    /// In its library, where there are no line tables.
    Address(u64),
    Call(usize),
    Hook(HookQuery),
    Analysis(Rc<KnownBits>),
}

#[derive(Clone)]
struct Active {
    function: Option<SmolStr>,
    inlined_at: Option<u32>,
    call: Option<usize>,
    /// It jumped to the next function, which returns in its place.
    has_jumped: bool,
}

/// Where a pop left the path of another, which went on to a fold.
pub struct Parting {
    /// The deepest call in which they differ. That it is the cause is inferred: it is the last before they part.
    pub call: usize,
    /// The last line that both ran there, and the next line of each.
    pub lines: [Option<u32>; 3],
    /// What the other went on to call, and this one never did.
    pub never_ran: Option<SmolStr>,
}

impl CallTree {
    /// `frames` is innermost first, and empty outside LLVM.
    pub fn add_instruction(&mut self, depth: usize, offset: u64, frames: &[Frame]) {
        let has_returned = self.stack.len() != depth + 1;
        self.stack.resize_with(depth + 1, Vec::new);
        let level = &mut self.stack[depth];
        let mut at = level.iter().rposition(|it| it.has_jumped).map_or(0, |last| last + 1);
        if !has_returned && level.get(at).zip(frames.last()).is_some_and(|(now, next)| now.function != next.function) {
            level.iter_mut().for_each(|it| it.has_jumped = true);
            at = level.len();
        }
        let mut inlined_at = None;
        for frame in frames.iter().rev() {
            let is_same = |it: &Active| it.function == frame.function && it.inlined_at == inlined_at;
            if !self.stack[depth].get(at).is_some_and(is_same) {
                self.stack[depth].truncate(at);
                let call =
                    frame.function.as_ref().filter(|_| is_fold(frame)).map(|name| self.enter(name, frame, inlined_at));
                self.stack[depth].push(Active {
                    function: frame.function.clone(),
                    inlined_at,
                    call,
                    has_jumped: false,
                });
            }
            if let Some(call) = self.stack[depth][at].call.map(|it| &mut self.calls[it]) {
                let place = frame.line.map_or(Place::Address(offset), Place::Line);
                let last = call.path.iter().rfind(|it| matches!(it, Place::Line(_) | Place::Address(_)));
                call.path
                    .extend((last != Some(&place) && (frame.line.is_some() || frame.file.is_none())).then_some(place));
            }
            (at, inlined_at) = (at + 1, Some(frame.line.unwrap_or_default()));
        }
        self.stack[depth].truncate(at);
        self.current().into_iter().for_each(|call| self.calls[call].instructions += 1);
    }

    /// A hook, or a question about bits, from the function that is running.
    pub fn add_question(&mut self, question: Place) {
        self.current().into_iter().for_each(|call| self.calls[call].path.push(question.clone()));
    }

    fn current(&self) -> Option<usize> {
        self.stack.iter().flatten().rev().find_map(|it| it.call)
    }

    fn enter(&mut self, function: &SmolStr, frame: &Frame, inlined_at: Option<u32>) -> usize {
        let parent = self.current();
        // A compiler scatters the instructions of an inlined function among those of its caller.
        let is_resumed = |&it: &usize| {
            inlined_at.is_some() && (&self.calls[it].function, self.calls[it].inlined_at) == (function, inlined_at)
        };
        if let Some(resumed) = parent.and_then(|parent| self.children(parent).find(is_resumed)) {
            return resumed;
        }
        let (function, file, call) = (function.clone(), frame.file.clone(), self.calls.len());
        self.calls.push(Call { function, file, parent, path: Vec::new(), instructions: 0, inlined_at });
        parent.into_iter().for_each(|parent| self.calls[parent].path.push(Place::Call(call)));
        call
    }

    pub fn children(&self, call: usize) -> impl DoubleEndedIterator<Item = usize> {
        self.calls[call].path.iter().filter_map(|it| if let Place::Call(child) = it { Some(*child) } else { None })
    }

    /// The call, its caller, and so on.
    pub fn callers(&self, call: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(call), |&it| self.calls[it].parent)
    }

    pub fn calls_of(&self, function: &str) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.calls.len()).filter(move |&it| is_named(&self.calls[it].function, function))
    }

    /// `other` made its change in the call `fold`. Unless both are of the `same_build`, only their calls are compared.
    pub fn parting(&self, other: &CallTree, fold: usize, same_build: bool) -> Option<Parting> {
        let mut way: Vec<usize> = other.callers(fold).collect();
        let (mut other_call, mut call) = (way.pop()?, self.calls_of(&other.calls.first()?.function).next()?);
        let never_ran = loop {
            let Some(next) = way.pop() else { break None };
            let namesakes = self.children(call).filter(|&it| self.calls[it].function == other.calls[next].function);
            let shared = |&it: &usize| common_prefix(&self.marks(it, same_build), &other.marks(next, same_build));
            match namesakes.max_by_key(shared) {
                Some(same) => (call, other_call) = (same, next),
                None => break Some(next),
            }
        };
        let (ours, mut theirs) = (self.marks(call, same_build), other.marks(other_call, same_build));
        theirs.truncate(theirs.iter().position(|it| it.call.is_some() && it.call == never_ran).unwrap_or(theirs.len()));
        let keys = [&ours, &theirs].map(|marks| marks.iter().map(|it| &it.key).collect::<Vec<_>>());
        // Two paths can differ for a while and meet again, so what counts is the last stretch that they share.
        let shared =
            capture_diff_slices(Algorithm::Myers, &keys[0], &keys[1]).into_iter().rev().find_map(|it| match it {
                DiffOp::Equal { old_index, new_index, len } if never_ran.is_some() && len > 2 => {
                    Some([old_index + len, new_index + len])
                }
                _ => None,
            });
        let ends = shared.unwrap_or([common_prefix(&ours, &theirs); 2]);
        let never_ran = never_ran.map(|_| other.calls[fold].function.clone());
        let mut parting = Parting { call, lines: [None; 3], never_ran };
        let (mut marks, mut ends) = ([ours, other.marks(other_call, same_build)], ends);
        loop {
            let line = |marks: &[Mark]| {
                marks.iter().find_map(|it| if let Key::Line(line) = it.key { Some(line) } else { None })
            };
            let before: Vec<Mark> = marks[0][..ends[0]].iter().rev().cloned().collect();
            parting.lines = [line(&before), line(&marks[0][ends[0]..]), line(&marks[1][ends[1]..])];
            let last_calls =
                [0, 1].map(|side| marks[side][..ends[side]].iter().rev().take(NEAR).find_map(|it| it.call));
            let [Some(call), Some(other_call)] = last_calls else { return Some(parting) };
            marks = [self.marks(call, same_build), other.marks(other_call, same_build)];
            ends = [common_prefix(&marks[0], &marks[1]); 2];
            if self.calls[call].function != other.calls[other_call].function
                || marks.iter().all(|it| it.len() == ends[0])
            {
                return Some(parting);
            }
            parting.call = call;
        }
    }

    fn marks(&self, call: usize, same_build: bool) -> Vec<Mark> {
        let mark = |place: &Place| match place {
            Place::Line(line) if same_build => Some(Mark { key: Key::Line(*line), call: None }),
            Place::Address(offset) if same_build => Some(Mark { key: Key::Address(*offset), call: None }),
            Place::Call(it) => Some(Mark { key: Key::Call(self.calls[*it].function.clone()), call: Some(*it) }),
            Place::Hook(query) => Some(Mark { key: Key::Call(query.hook.clone()), call: None }),
            _ => None,
        };
        self.calls[call].path.iter().filter_map(mark).collect()
    }
}

/// A call is taken for the cause of a branch that follows within so many lines or instructions.
const NEAR: usize = 12;

#[derive(Clone)]
struct Mark {
    key: Key,
    call: Option<usize>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Key {
    Line(u32),
    Address(u64),
    Call(SmolStr),
}

fn common_prefix(one: &[Mark], other: &[Mark]) -> usize {
    one.iter().zip(other).take_while(|(one, other)| one.key == other.key).count()
}

impl Call {
    /// The last line that it ran, but for the first and the last of the function, which only save and restore.
    pub fn last_line(&self) -> Option<u32> {
        let lines = self.path.iter().filter_map(|it| if let Place::Line(line) = it { Some(*line) } else { None });
        let ends = [lines.clone().min(), lines.clone().max()].map(|it| it.filter(|_| self.inlined_at.is_none()));
        lines.clone().rfind(|&line| !ends.contains(&Some(line))).or(lines.clone().next_back())
    }
}

/// A function may be named without its class.
pub fn is_named(function: &str, name: &str) -> bool {
    function.strip_suffix(name).is_some_and(|class| class.is_empty() || class.ends_with("::"))
}

fn is_fold(frame: &Frame) -> bool {
    let function = frame.function.as_deref().unwrap_or_default();
    let (class, name) = function.rsplit_once("::").unwrap_or(("", function));
    let is_helper = |verb: &&str| name.strip_prefix(verb).is_some_and(|rest| !rest.starts_with(char::is_lowercase));
    let is_constant_folder = class == "SelectionDAG" && name.to_lowercase().starts_with("fold");
    (class.is_empty() || is_constant_folder || FOLD_CLASSES.iter().any(|it| class.ends_with(it)))
        && frame.file.as_ref().is_none_or(|file| file.ends_with(".cpp"))
        && !name.starts_with(['_', '~'])
        && !HELPER_VERBS.iter().any(is_helper)
}
