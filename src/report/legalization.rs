//! An inner step of a legalizer, and the target's legalization actions, in words and as JSON.

use serde::Serialize;
use smol_str::SmolStr;

use crate::trace::{Legality, Legalization, LegalizeAction, Parts, StepId, Trace};

/// The fields that `steps --json` adds for an inner step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct InnerRecord {
    pub inner: usize,
    pub action: LegalizeAction,
    pub result: Option<u16>,
    pub operand: Option<u32>,
    pub reason: Option<String>,
    pub custom: bool,
    pub libcall: Option<SmolStr>,
    pub parts: Vec<String>,
    pub part_types: Vec<SmolStr>,
}

impl InnerRecord {
    pub fn of(trace: &Trace, step: StepId) -> Option<InnerRecord> {
        let (inner, unknown) = (step.inner()?, Legalization::default());
        let legalization = trace.step(step).legalization().unwrap_or(&unknown);
        let parts = || legalization.own_parts().flat_map(|parts| parts.values.iter().map(move |value| (value, parts)));
        Some(InnerRecord {
            inner,
            action: legalization.action,
            result: legalization.result,
            operand: legalization.operand,
            reason: reason(trace, step),
            custom: legalization.custom,
            libcall: legalization.libcall.clone(),
            parts: parts().map(|(value, _)| value.to_string()).collect(),
            part_types: parts().map(|(_, parts)| parts.value_type.clone()).collect(),
        })
    }
}

/// What follows the node's title in a headline: `: expand i128 → lo t20, hi t22 (i64)`.
pub fn outcome(trace: &Trace, step: StepId) -> String {
    let (record, effects) = (trace.step(step), trace.step(step).effects());
    let Some(it) = record.legalization() else { return String::new() };
    let own = it.own_parts().min_by_key(|parts| parts.of.result);
    let action = match (it.action, it.result, it.operand) {
        (LegalizeAction::Legal, ..) if own.is_some() => "equals another node".to_owned(),
        (LegalizeAction::Legal, ..) => return " gets legalized operands".to_owned(),
        (LegalizeAction::Unknown, ..) => "legalize".to_owned(),
        (action, Some(_), _) => format!("{} {}", action.name(), it.key),
        (action, _, Some(operand)) if it.key.is_empty() => format!("{} operand {operand}", action.name()),
        (action, _, Some(operand)) => format!("{} operand {operand} ({})", action.name(), it.key),
        (action, ..) => action.name().to_owned(),
    };
    let title = |parts: &Parts| {
        let made = effects.written().find(|node| Some(node.id) == parts.values.first().map(|value| value.node));
        made.map_or_else(|| listed(parts), |node| node.title())
    };
    let result = match own {
        Some(parts) if it.result.is_some() && parts.values.len() > 1 => {
            format!(" → {} ({})", listed(parts), parts.value_type)
        }
        Some(parts) if it.result.is_some() => format!(" → {} ({})", title(parts), parts.value_type),
        Some(parts) => format!(" → {}", title(parts)),
        None if effects.updated.iter().any(|node| Some(node.id) == record.node) => ", in place".to_owned(),
        None => String::new(),
    };
    let call = it.libcall.as_ref().map(|name| format!(", calling {name}")).unwrap_or_default();
    format!(": {}{result}{call}", action.trim_end())
}

/// `lo t20, hi t22`.
pub fn listed(parts: &Parts) -> String {
    let named = parts.named().map(|(half, value)| half.map_or(value.to_string(), |half| format!("{half} {value}")));
    named.collect::<Vec<_>>().join(", ")
}

/// Why the legalizer did that.
pub fn reason(trace: &Trace, step: StepId) -> Option<String> {
    let Legalization { action, key, entry, custom, .. } = trace.step(step).legalization()?;
    let is_of_type = trace.step(step).legalization()?.is_of_type();
    Some(match (action, &**entry) {
        (LegalizeAction::Legal | LegalizeAction::Delete, _) | (LegalizeAction::Unknown, "") => return None,
        (_, "") if !trace.capabilities().observed_steps => return None,
        (LegalizeAction::Custom, "") => "the legalizer handed the node to the target".to_owned(),
        (_, "") => "no entry of the target's tables asks for it, so a rule of the legalizer's own does".to_owned(),
        _ if is_of_type => {
            let by_target = if *custom { ", and the target's custom lowering did the work" } else { "" };
            format!("the action for the type {key} is {entry}{by_target}")
        }
        (_, "Custom") if *action != LegalizeAction::Custom => {
            format!("the target's table says Custom for `{key}`, and its lowering declined")
        }
        _ => format!("the target's table says {entry} for `{key}`"),
    })
}

/// The reason, what stands for each result, and for a whole phase how to get inside.
pub fn lines(trace: &Trace, step: StepId) -> Vec<String> {
    let (record, inner) = (trace.step(step), trace.inner_steps(step));
    let mut lines = Vec::from_iter(reason(trace, step).map(|reason| format!("because {reason}")));
    for parts in record.legalization().iter().flat_map(|it| &it.parts) {
        if record.effects().replaced.iter().all(|pair| pair.0 != parts.of) {
            let verb = if parts.values.len() == 1 { "stands" } else { "stand" };
            lines.push(format!("{} ({}) {verb} for {} from now on", listed(parts), parts.value_type, parts.of));
        }
    }
    lines.extend((!inner.is_empty()).then(|| match inner.len() {
        1 => format!("its inner step is {}", inner.start),
        _ => format!("its inner steps are {} to {}", inner.start, inner.last()),
    }));
    lines
}

/// `i32 (result 0, operand 0): Legal; the type is Legal`, with equal rows joined.
pub fn legality_lines(rows: &[Legality]) -> Vec<String> {
    let alike = |one: &Legality, other: &Legality| {
        (&one.value_type, &one.action, &one.type_action) == (&other.value_type, &other.action, &other.type_action)
    };
    let line = |group: &[Legality]| {
        let Legality { value_type, action, type_action, .. } = &group[0];
        let roles = match group {
            [first, _, _, _, .., last] => format!("{} to {}", first.role, last.role),
            _ => group.iter().map(|entry| &*entry.role).collect::<Vec<_>>().join(", "),
        };
        let type_action = type_action.as_ref().map(|action| format!("; the type is {action}")).unwrap_or_default();
        format!("{value_type} ({roles}): {}{type_action}", action.as_deref().unwrap_or("none"))
    };
    rows.chunk_by(alike).map(line).collect()
}
