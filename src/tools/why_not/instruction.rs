//! Questions about patterns: those that one selection tried, or the nearest misses of a wanted instruction.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::asker::Asker;
use crate::analysis::patterns::sightings::{self, Sighting};
use crate::analysis::patterns::{NameKind, Pattern, opcode_name};
use crate::analysis::why_not::{Answer, TriedPattern};
use crate::record::llvm::questions::{Ended, selection};
use crate::trace::{Candidate, CheckKind, MatchOutcome, StepId};

/// LLVM is asked about the nearest so many selections, and so many nodes that had the shape, at so many steps each.
const MAX_SELECTIONS: usize = 8;
const MAX_LINEAGES: usize = 12;
const MAX_STEPS: usize = 24;
const SUGGESTIONS: usize = 8;

#[derive(Debug, thiserror::Error)]
#[error("no pattern of this target makes an instruction `{name}`{}", if .similar.is_empty() { String::new() } else { format!("; some make {}", .similar.join(", ")) })]
pub struct UnknownInstruction {
    name: String,
    similar: Vec<String>,
}

/// The instructions of this name, or else of this mnemonic.
pub fn resolve(asker: &mut Asker, name: &str) -> Result<Result<BTreeSet<u32>, UnknownInstruction>> {
    let conversation = asker.anywhere()?;
    let table = conversation.table()?;
    let mut all: Vec<u32> = table.names.keys().filter(|key| key.0 == NameKind::Instruction).map(|key| key.1).collect();
    all.sort_unstable();
    let name_of = |number: u32| table.name(NameKind::Instruction, number);
    let mut found: BTreeSet<u32> = all.iter().copied().filter(|&it| name_of(it) == name).collect();
    // `vadd.vv` is `PseudoVADD_VV_M1` until after selection.
    let (lower, plain) = (name.to_lowercase(), name.to_lowercase().replace('.', "_"));
    if found.is_empty() {
        let mnemonics = conversation.mnemonics(&all)?;
        for (at, &number) in all.iter().enumerate() {
            let own = name_of(number).to_lowercase();
            let words = mnemonics.get(at).map_or(&[][..], Vec::as_slice);
            let rest = own.trim_start_matches("pseudo").strip_prefix(&plain).filter(|_| words.is_empty());
            let is_printed_so = words
                .iter()
                .any(|it| it.strip_prefix(&lower).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')));
            found.extend(
                (own == lower || is_printed_so || rest.is_some_and(|it| it.is_empty() || it.starts_with('_')))
                    .then_some(number),
            );
        }
    }
    let mut similar: Vec<String> =
        all.iter().map(|&it| name_of(it).to_owned()).filter(|it| it.to_lowercase().contains(&plain)).collect();
    similar.sort_by_key(String::len);
    similar.truncate(SUGGESTIONS);
    Ok(if found.is_empty() { Err(UnknownInstruction { name: name.into(), similar }) } else { Ok(found) })
}

/// Of a legalizer's step there is only what LLVM knows, which the caller adds.
pub fn tried(asker: &mut Asker, step: StepId) -> Result<Answer> {
    let mut answer = Answer { step: Some(step), ..Answer::default() };
    if asker.trace.step(step).kind.is_selection() {
        add_selection(asker, step, None, &mut answer)?;
    }
    answer.patterns.sort_by_key(rank);
    Ok(answer)
}

/// At one step, or anywhere in the trace.
pub fn nearest_misses(asker: &mut Asker, instructions: &BTreeSet<u32>, step: Option<StepId>) -> Result<Answer> {
    let (trace, table) = (asker.trace, asker.anywhere()?.table()?);
    let patterns = table.patterns(|_| false, |it| it.instructions.iter().any(|it| instructions.contains(it)));
    // An instruction is also a part of longer sequences, which is seldom what is meant.
    let is_named_after_it =
        |it: &Pattern| instructions.iter().any(|&own| table.name(NameKind::Instruction, own) == table.title(it.output));
    let has_own = patterns.iter().any(is_named_after_it);
    let patterns: Vec<Pattern> = patterns.into_iter().filter(|it| !has_own || is_named_after_it(it)).collect();

    let sightings = choose(sightings::find(trace, &table, &patterns)?, step);
    let (mut answer, mut fitted) = (Answer::default(), BTreeMap::new());
    for &Sighting { step, root, lineage, distance } in &sightings {
        match asker.at(step) {
            // The probe cannot stop at every kind of a legalizer's work.
            Err(error) if error.is::<Ended>() && step.inner().is_some() => continue,
            outcome => outcome?,
        };
        if distance.is_some() {
            let start = answer.patterns.len();
            add_selection(asker, step, Some(&patterns), &mut answer)?;
            let own = &mut answer.patterns[start..];
            let earlier: Option<TriedPattern> =
                fitted.remove(&lineage).filter(|_| !own.iter().any(|it| fits_the_nodes(&it.candidate)));
            let same = earlier
                .as_ref()
                .and_then(|earlier| own.iter_mut().find(|it| it.candidate.index == earlier.candidate.index));
            match (same, earlier) {
                (Some(same), Some(earlier)) => same.fitted_until = Some(earlier.step),
                (_, earlier) => answer.patterns.extend(earlier),
            }
        } else if let Some(candidate) =
            selection::hold_against(asker.at(step)?, root, Some(&patterns))?.into_iter().find(fits_the_nodes)
        {
            fitted.insert(
                lineage,
                TriedPattern { candidate, step, selector: None, chosen: None, fitted_until: Some(step) },
            );
        }
    }
    answer.patterns.extend(fitted.into_values());
    // A node that went into the wanted instruction is no miss.
    let served: BTreeSet<StepId> =
        answer.patterns.iter().filter(|it| it.candidate.outcome == MatchOutcome::Chosen).map(|it| it.step).collect();
    answer.patterns.retain(|it| !served.contains(&it.step) || it.candidate.outcome == MatchOutcome::Chosen);
    answer.patterns.sort_by_key(rank);
    (answer.step, answer.selector) =
        (step.or(answer.patterns.first().map(|it| it.step)), answer.selector.filter(|_| step.is_some()));
    if answer.patterns.is_empty() {
        let mut opcodes: BTreeSet<&str> = patterns.iter().map(|it| table.root_opcode(it)).collect();
        let before = step.map(|it| trace.state_before(it).dag).unwrap_or_default();
        step.and_then(|it| trace.subject(it))
            .into_iter()
            .for_each(|node| _ = opcodes.remove(opcode_name(&before, node)));
        answer.absent_opcodes = opcodes.into_iter().map(String::from).collect();
    }
    Ok(answer)
}

/// In the order of the trace.
fn choose(mut all: Vec<Sighting>, step: Option<StepId>) -> Vec<Sighting> {
    let lineages: BTreeSet<_> = all.iter().filter(|it| Some(it.step) == step).map(|it| it.lineage).collect();
    all.retain(|it| step.is_none_or(|step| it.step <= step && lineages.contains(&it.lineage)));
    let mut nearest: Vec<&Sighting> = all.iter().filter(|it| it.distance.is_some()).collect();
    nearest.sort_by_key(|it| it.distance);
    let mut kept: BTreeSet<_> = nearest.iter().take(MAX_SELECTIONS).map(|it| it.lineage).collect();
    for sighting in all.iter().filter(|it| it.distance.is_none()) {
        kept.extend((kept.len() < MAX_SELECTIONS + MAX_LINEAGES).then_some(sighting.lineage));
    }
    let mut counts = BTreeMap::<_, usize>::new();
    let mut is_kept = |it: &Sighting| {
        kept.contains(&it.lineage) && *counts.entry(it.lineage).and_modify(|it| *it += 1).or_default() < MAX_STEPS
    };
    let mut chosen: Vec<Sighting> = all.iter().rev().copied().filter(|it| is_kept(it)).collect();
    chosen.reverse();
    chosen
}

fn add_selection(asker: &mut Asker, step: StepId, wanted: Option<&[Pattern]>, answer: &mut Answer) -> Result<()> {
    let conversation = asker.at(step)?;
    for selection::Match { node, selector, chosen, candidates } in selection::explain(conversation, wanted)? {
        answer.selector = answer.selector.or((node == conversation.subject).then_some(selector));
        let tried = |candidate| TriedPattern {
            candidate,
            step,
            selector: Some(selector),
            chosen: chosen.clone(),
            fitted_until: None,
        };
        answer.patterns.extend(candidates.into_iter().map(tried));
    }
    Ok(())
}

fn fits_the_nodes(candidate: &Candidate) -> bool {
    candidate.outcome != MatchOutcome::Unknown
        && candidate.failures.iter().all(|it| it.check == CheckKind::PatternPredicate)
}

/// What fitted once is nearer than what never did.
fn rank(tried: &TriedPattern) -> (bool, i32, StepId, usize, u32) {
    let TriedPattern { candidate, step, fitted_until, .. } = tried;
    let is_served = candidate.outcome == MatchOutcome::Chosen;
    let distance =
        if fitted_until.is_some() && tried.selector.is_some() { candidate.distance - 3 } else { candidate.distance };
    (is_served, distance, *step, candidate.features_needed(), candidate.index)
}
