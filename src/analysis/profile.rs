//! Where the pops, the changes and the time of a trace went.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use smol_str::SmolStr;

use crate::trace::{StepId, StepKind, Trace, demangled};

/// The row of the time that no one step can be charged with.
const BETWEEN_STEPS: &str = "(between steps)";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Grouping {
    #[default]
    Rule,
    Opcode,
    Phase,
    Function,
}

#[derive(Serialize)]
pub struct Profile {
    pub engine: String,
    pub by: Grouping,
    pub total: Cost,
    /// The costliest first: by time where it is known, and else by steps.
    pub rows: Vec<Group>,
}

#[derive(Serialize)]
pub struct Group {
    pub name: String,
    #[serde(flatten)]
    pub cost: Cost,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Cost {
    pub steps: usize,
    pub inner_steps: usize,
    pub pops: usize,
    pub changes: usize,
    pub nanoseconds: Option<u64>,
    /// The step to look at: the slowest, or without times the first that changes the graph, or else the first.
    pub step: Option<StepId>,
    /// Its k, if it is an inner step.
    pub inner: Option<usize>,
    #[serde(skip)]
    weight: u64,
}

impl Profile {
    pub fn of(trace: &Trace, by: Grouping) -> Profile {
        let times = trace.end().and_then(|end| end.times.as_deref());
        let (mut total, mut groups) = (Cost::default(), BTreeMap::<SmolStr, Cost>::new());
        for blocks in trace.pieces() {
            let trace = &*trace.unloaded();
            for step in trace.steps_of(&blocks).iter() {
                let time_of = |step| times.and_then(|times| times.of(step));
                let inner = trace.inner_steps(step).iter().map(|inner| (inner, time_of(inner)));
                let rest = inner
                    .clone()
                    .filter_map(|(_, time)| time)
                    .fold(time_of(step), |rest, time| Some(rest?.saturating_sub(time)));
                for (step, time) in [(step, rest)].into_iter().chain(inner) {
                    for cost in [&mut total, groups.entry(by.name_of(trace, step).into()).or_default()] {
                        cost.add_step(trace, step, time);
                    }
                }
            }
        }
        for &(step, time) in
            times.iter().flat_map(|times| &times.between).filter(|(step, _)| trace.steps().contains(*step))
        {
            let name = if by == Grouping::Function { &trace.place(step).function.function.name } else { BETWEEN_STEPS };
            total.add_time(time);
            groups.entry(name.into()).or_default().add_time(time);
        }
        let shown = |name: &str| if by == Grouping::Function { demangled(name) } else { name.to_owned() };
        let mut rows: Vec<Group> = groups.into_iter().map(|(name, cost)| Group { name: shown(&name), cost }).collect();
        rows.sort_by_key(|row| Reverse((row.cost.nanoseconds, row.cost.steps + row.cost.inner_steps)));
        Profile { engine: trace.engine(), by, total, rows }
    }
}

impl Cost {
    fn add_step(&mut self, trace: &Trace, step: StepId, time: Option<u64>) {
        let record = trace.step(step);
        *if step.inner().is_some() { &mut self.inner_steps } else { &mut self.steps } += 1;
        self.pops += usize::from(record.kind == StepKind::Combine);
        self.changes += usize::from(record.changed() && step.inner().is_none());
        time.into_iter().for_each(|time| self.add_time(time));
        let weight = time.unwrap_or(record.changed().into());
        if self.step.is_none() || weight > self.weight {
            (self.step, self.inner, self.weight) = (Some(step), step.inner(), weight);
        }
    }

    fn add_time(&mut self, time: u64) {
        self.nanoseconds = Some(self.nanoseconds.unwrap_or(0).saturating_add(time));
    }
}

impl Grouping {
    pub const ALL: [Grouping; 4] = [Grouping::Rule, Grouping::Opcode, Grouping::Phase, Grouping::Function];

    pub fn name(self) -> &'static str {
        match self {
            Grouping::Rule => "rule",
            Grouping::Opcode => "opcode",
            Grouping::Phase => "phase",
            Grouping::Function => "function",
        }
    }

    fn name_of(self, trace: &Trace, step: StepId) -> Cow<'_, str> {
        let record = trace.step(step);
        Cow::Borrowed(match self {
            Grouping::Rule if record.effects().rule_inferred => {
                return record.effects().marked_rule().unwrap_or_default().into();
            }
            Grouping::Rule => record.effects().rule.as_deref().unwrap_or(match record.kind {
                StepKind::Combine if !record.changed() => "(pops that change nothing)",
                StepKind::Indvars if !record.changed() => "(pops that change nothing)",
                StepKind::Combine | StepKind::Indvars | StepKind::Unattributed => "(unknown rule)",
                StepKind::LoopSimplify | StepKind::Lcssa => "(preparing the loops)",
                StepKind::Build => "(building the DAG)",
                StepKind::Dead => "(dead nodes)",
                StepKind::Legalize | StepKind::Relegalize => "(legalization)",
                _ => "(selection)",
            }),
            Grouping::Opcode => trace.subject(step).map_or("(whole graph)", |node| &node.opcode),
            Grouping::Phase => trace.place(step).phase.title(),
            Grouping::Function => &trace.place(step).function.function.name,
        })
    }
}
