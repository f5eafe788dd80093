//! IndVarSimplify's lists and scalar evolutions at one step, for the window's panel, text and JSON.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::graph::NodeId;
use crate::trace::{Moment, Pass, StepId, Trace};

#[derive(Serialize)]
pub struct IndvarsReport {
    /// `None` where the engine cannot show them.
    pub lists: Option<Lists>,
    pub evolutions: Vec<Evolution>,
}

#[derive(Serialize)]
pub struct Lists {
    pub pending: Vec<Item>,
    pub users: Vec<Item>,
    pub widening: Vec<Item>,
}

#[derive(Serialize)]
pub struct Item {
    #[serde(skip)]
    pub id: NodeId,
    pub value: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub to: String,
}

#[derive(Default, Serialize)]
pub struct Evolution {
    #[serde(skip)]
    pub id: NodeId,
    pub value: String,
    /// What the pass itself has worked out by this step.
    pub now: Option<String>,
    pub changed: bool,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl IndvarsReport {
    /// `None` for a trace of another pass.
    pub fn at(trace: &Trace, step: StepId) -> Option<IndvarsReport> {
        let block = Some(trace.place(step).block).filter(|_| trace.pass() == Pass::Indvars)?;
        let panel_of = |at: StepId| Some((at, trace.step(at).effects().indvars()?.state.as_deref()?));
        let mut known = BTreeMap::<NodeId, Evolution>::new();
        for (at, panel) in block.steps.start.through(step).iter().filter_map(panel_of) {
            for (id, text) in &panel.evolutions {
                known.insert(*id, Evolution { now: Some(text.clone()), changed: at == step, ..Evolution::default() });
            }
        }
        // What the pass knew of a value goes with the value.
        let removed = block.steps.start.through(step).iter().flat_map(|at| &trace.step(at).effects().removed);
        removed.for_each(|id| _ = known.remove(id));
        for evolutions in &block.evolutions {
            for (id, text) in &evolutions.values {
                let entry = known.entry(*id).or_default();
                let slot = if evolutions.moment == Moment::Before { &mut entry.before } else { &mut entry.after };
                *slot = Some(text.clone());
            }
        }
        let name = |id: NodeId| trace.name(step, id.into());
        let item = |id: NodeId, to: &str| Item { id, value: name(id), to: to.to_owned() };
        let items = |ids: &[NodeId]| ids.iter().map(|&id| item(id, "")).collect();
        let lists =
            trace.place(step).phase.steps.start.through(step).iter().rev().find_map(panel_of).map(|(_, panel)| Lists {
                pending: items(&panel.pending),
                users: items(&panel.users),
                widening: panel.widening.iter().map(|(id, to)| item(*id, to)).collect(),
            });
        let evolutions = known.into_iter().map(|(id, known)| Evolution { id, value: name(id), ..known }).collect();
        Some(IndvarsReport { lists, evolutions })
    }

    /// The lists, and the evolutions that the step changed.
    pub fn lines(&self) -> Vec<String> {
        let lists = self.lists.iter().flat_map(Lists::titled).filter(|(_, items)| !items.is_empty());
        let lists = lists
            .map(|(title, items)| format!("{title}: {}", items.iter().map(Item::text).collect::<Vec<_>>().join(", ")));
        let changed = self.evolutions.iter().filter(|evolution| evolution.changed);
        let changed = changed.filter_map(|it| Some(format!("the evolution of {} is {}", it.value, it.now.as_ref()?)));
        lists.chain(changed).collect()
    }

    /// One value's evolutions, as names and values.
    pub fn facts(&self, id: NodeId) -> Vec<(&'static str, String)> {
        let own = self.evolutions.iter().filter(|evolution| evolution.id == id);
        own.flat_map(Evolution::titled).map(|(title, text)| (title, text.to_owned())).collect()
    }
}

impl Lists {
    pub fn titled(&self) -> [(&'static str, &[Item]); 3] {
        [("pending phis", &self.pending), ("user worklist", &self.users), ("widening", &self.widening)]
    }
}

impl Item {
    pub fn text(&self) -> String {
        if self.to.is_empty() { self.value.clone() } else { format!("{} → {}", self.value, self.to) }
    }
}

impl Evolution {
    pub fn titled(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let all = [("before", &self.before), ("now", &self.now), ("after", &self.after)];
        all.into_iter().filter_map(|(title, text)| Some((title, text.as_deref()?)))
    }
}
