//! A step's effects as a trace file holds them: one flat object for all passes, without its empty fields.

use std::borrow::Cow;
use std::ops::Not;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smol_str::SmolStr;

use super::{
    Creator, Effects, HookQuery, IndvarsEffects, IndvarsState, IselEffects, Legalization, Loop, PassEffects,
    Replacement, StackId, Step, UseList,
};
use crate::graph::{Node, NodeId, Value};

/// serde's `flatten` would buffer every node of the step.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    worklist: Option<Cow<'a, [NodeId]>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    added: Cow<'a, [Arc<Node>]>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    updated: Cow<'a, [Arc<Node>]>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    removed: Cow<'a, [NodeId]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    root: Option<Value>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pushed: Cow<'a, [NodeId]>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    replaced: Cow<'a, [Replacement]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<SmolStr>,
    #[serde(skip_serializing_if = "Not::not")]
    rule_inferred: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stack: Option<StackId>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    makers: Cow<'a, [Creator]>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    hooks: Cow<'a, [HookQuery]>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    nested_counters: Cow<'a, [u64]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    use_lists: Option<Cow<'a, [UseList]>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    r#loop: Option<Box<Loop>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    panel: Option<Box<IndvarsState>>,
    #[serde(skip_serializing_if = "Not::not")]
    unfinished: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    #[serde(skip_serializing_if = "Not::not")]
    refused: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    legalization: Option<Cow<'a, Legalization>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    inner: Cow<'a, [Step]>,
}

impl Serialize for Effects {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (isel, indvars) = (self.isel(), self.indvars());
        let stored = Stored {
            worklist: isel.worklist.as_deref().map(Cow::from),
            added: Cow::from(&self.added),
            updated: Cow::from(&self.updated),
            removed: Cow::from(&self.removed),
            root: self.root,
            pushed: Cow::from(&isel.pushed),
            replaced: Cow::from(&self.replaced),
            rule: self.rule.clone(),
            rule_inferred: self.rule_inferred,
            stack: self.stack,
            makers: Cow::from(&isel.creators),
            hooks: Cow::from(&isel.hooks),
            nested_counters: Cow::from(&isel.nested_counters),
            use_lists: isel.use_lists.as_deref().map(Cow::from),
            r#loop: indvars.and_then(|it| it.enters.clone()),
            panel: indvars.and_then(|it| it.state.clone()),
            unfinished: self.unfinished,
            note: self.note.clone(),
            refused: isel.fold_refused,
            legalization: isel.legalization.as_deref().map(Cow::Borrowed),
            inner: Cow::from(&isel.inner),
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Effects {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Effects, D::Error> {
        let stored = Stored::deserialize(deserializer)?;
        let pass = match (stored.r#loop, stored.panel) {
            (None, None) => PassEffects::Isel(IselEffects {
                worklist: stored.worklist.map(Cow::into_owned),
                pushed: stored.pushed.into(),
                creators: stored.makers.into(),
                hooks: stored.hooks.into(),
                nested_counters: stored.nested_counters.into(),
                use_lists: stored.use_lists.map(Cow::into_owned),
                inner: stored.inner.into(),
                legalization: stored.legalization.map(|it| Box::new(it.into_owned())),
                // Traces of the first release tell of a refusal only in their note.
                fold_refused: stored.refused || stored.note.as_ref().is_some_and(|it| it.contains(" was refused: ")),
            }),
            (enters, state) => PassEffects::Indvars(IndvarsEffects { enters, state }),
        };
        let Stored { root, rule, rule_inferred, stack, unfinished, note, .. } = stored;
        let (added, updated) = (stored.added.into(), stored.updated.into());
        let (removed, replaced) = (stored.removed.into(), stored.replaced.into());
        Ok(Effects { added, updated, removed, root, replaced, rule, rule_inferred, stack, unfinished, note, pass })
    }
}
