//! Holds patterns against a node of the paused DAG, and finds out what their failed checks want.

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::conversation::{Conversation, CopyEnded, Pause};
use super::generated::GeneratedSelector;
use super::replay::{Replay, replay};
use super::{subtarget, trials};
use crate::analysis::patterns::{Attempt, Oracle, Pattern, Question, Table, Test, opcode_name};
use crate::analysis::why_not::Selector;
use crate::graph::{Dag, NodeId};
use crate::trace::{Candidate, CheckKind, MatchOutcome, MatcherQueryKind, SelectionFailure};

/// So many of the nearest misses get trials and names. For so many more, their pattern predicates do.
const EXPLAINED: usize = 12;
const WITH_REMEDIES: usize = 40;
/// Added to the distance of a pattern for another mode of the processor, or one that no feature helps.
const NO_REMEDY: i32 = 4;

/// One node's selection. The target's `Select` may give the matcher others than its own.
pub struct Match {
    pub node: NodeId,
    pub selector: Selector,
    pub chosen: Option<SmolStr>,
    /// The nearest miss first.
    pub candidates: Vec<Candidate>,
}

/// LLVM is paused before `Select`. Without `wanted` patterns, these are those that the matcher tried.
pub fn explain(conversation: &mut Conversation, wanted: Option<&[Pattern]>) -> Result<Vec<Match>> {
    let (table, subject, mut matches) = (conversation.table()?, conversation.subject, Vec::new());
    conversation.in_copy(|copy| {
        loop {
            match copy.watch(false)? {
                Pause::MatcherStarts(node) => matches.push(explain_match(copy, &table, node, wanted)?),
                Pause::StepEnds { .. } => return Ok(()),
                _ => {}
            }
        }
    })?;
    if matches.iter().all(|it| it.node != subject) {
        let candidates = hold_against(conversation, subject, wanted)?;
        matches.insert(0, Match { node: subject, selector: Selector::Target, chosen: None, candidates });
    }
    Ok(matches)
}

/// At any pause, as if the matcher were given the node now.
pub fn hold_against(
    conversation: &mut Conversation,
    node: NodeId,
    wanted: Option<&[Pattern]>,
) -> Result<Vec<Candidate>> {
    let table = conversation.table()?;
    let all = if wanted.is_none() { table.patterns_for(&conversation.dag, node) } else { Vec::new() };
    candidates(conversation, &table, node, wanted.unwrap_or(&all), &Replay::default())
}

/// Adds the nearest patterns, and what is known of the predicates. LLVM is paused before the selection that fails.
pub fn explain_failure(conversation: &mut Conversation, failure: &mut SelectionFailure) -> Result<()> {
    let matches = explain(conversation, None)?;
    failure.candidates =
        matches.into_iter().rfind(|it| it.chosen.is_none()).map(|it| it.candidates).unwrap_or_default();
    failure.candidates.truncate(EXPLAINED);
    let generated = GeneratedSelector::beside(&conversation.executable, &failure.backend);
    for question in &mut failure.questions {
        question.name = generated.as_ref().and_then(|it| it.name(question.kind, question.index));
        let remedies =
            conversation.remedies.get(&question.index).filter(|_| question.kind == MatcherQueryKind::PatternPredicate);
        question.true_with = remedies.filter(|_| !question.answer).cloned().unwrap_or_default();
    }
    Ok(())
}

fn explain_match(
    conversation: &mut Conversation,
    table: &Table,
    node: NodeId,
    wanted: Option<&[Pattern]>,
) -> Result<Match> {
    let mut replayed = None;
    conversation.in_copy(|copy| {
        let (replay, ending) = replay(copy, table, node)?;
        replayed = Some(replay);
        ending
    })?;
    let replayed = replayed.ok_or_else(|| anyhow::anyhow!("LLVM crashes while it matches {node}"))?;
    let Some(walk) = &replayed.walk else {
        return Ok(Match { node, selector: Selector::Generic, chosen: None, candidates: Vec::new() });
    };
    let mut tried = if wanted.is_none() { table.patterns_for(&conversation.dag, node) } else { Vec::new() };
    tried.retain(|it| walk.chosen.is_none_or(|chosen| it.output.index <= chosen.index));
    let candidates = candidates(conversation, table, node, wanted.unwrap_or(&tried), &replayed)?;
    Ok(Match { node, selector: Selector::Matcher, chosen: walk.chosen.map(|it| table.title(it).into()), candidates })
}

fn candidates(
    conversation: &mut Conversation,
    table: &Table,
    node: NodeId,
    patterns: &[Pattern],
    replayed: &Replay,
) -> Result<Vec<Candidate>> {
    let (dag, answers) =
        (conversation.dag.clone(), replayed.answers.iter().map(|(it, answer)| (it.clone(), Some(*answer))));
    let opcode = dag.get(node).map_or("", |it| opcode_name(&dag, it));
    let mut oracle = InCopy { conversation, dag: &dag, answers: answers.collect(), is_forked: false };
    let patterns = patterns.iter().filter(|it| ["", opcode].contains(&table.root_opcode(it)));
    let attempts = patterns.map(|it| Attempt::of(table, it, node, &mut oracle)).collect::<Result<Vec<_>>>()?;
    if oracle.is_forked {
        conversation.end_copy()?;
    }
    let chosen = replayed.walk.as_ref().and_then(|it| it.chosen).map(|it| it.index);
    let mut ranked: Vec<(&Attempt, Candidate)> = attempts.iter().map(|it| (it, it.candidate(table, &dag))).collect();
    ranked.iter_mut().filter(|(_, it)| Some(it.index) == chosen).for_each(|(_, it)| it.outcome = MatchOutcome::Chosen);
    let rank = |(_, it): &(&Attempt, Candidate)| {
        (it.outcome == MatchOutcome::Chosen, it.distance, it.features_needed(), it.index)
    };
    ranked.sort_by_key(rank);

    let mut seen = FxHashSet::default();
    let near = ranked.iter().take(WITH_REMEDIES).flat_map(|(attempt, _)| &attempt.failures);
    let predicates =
        near.filter_map(|(check, ..)| if let Test::PatternPredicate(it) = check.test { Some(it) } else { None });
    subtarget::find_remedies(conversation, &predicates.filter(|it| seen.insert(*it)).collect::<Vec<_>>())?;
    for (attempt, candidate) in &mut ranked {
        for ((check, ..), failure) in attempt.failures.iter().zip(&mut candidate.failures) {
            if let Test::PatternPredicate(predicate) = check.test {
                failure.true_with = conversation.remedies.get(&predicate).cloned().unwrap_or_default();
                let is_helped = failure.true_with.iter().any(|it| !it.starts_with('-') && !it.ends_with("-mode"));
                candidate.distance += if is_helped { 0 } else { NO_REMEDY };
            }
        }
    }
    ranked.sort_by_key(rank);

    let generated = GeneratedSelector::beside(&conversation.executable, &conversation.backend);
    let mut explained = FxHashMap::default();
    for (attempt, candidate) in ranked.iter_mut().take(EXPLAINED) {
        for ((check, ..), failure) in attempt.failures.iter().zip(&mut candidate.failures) {
            let is_opaque = matches!(failure.check, CheckKind::NodePredicate | CheckKind::ComplexPattern);
            if let Some(question) = table.question(check, node, &dag).filter(|_| is_opaque) {
                match explained.get(&question) {
                    Some(known) => (failure.true_if, failure.asked) = Clone::clone(known),
                    None => trials::explain(conversation, &question, failure)?,
                }
                explained.insert(question, (failure.true_if.clone(), failure.asked.clone()));
            }
        }
        generated.iter().for_each(|generated| add_names(generated, attempt, candidate));
    }
    Ok(ranked.into_iter().map(|(_, candidate)| candidate).collect())
}

fn add_names(generated: &GeneratedSelector, attempt: &Attempt, candidate: &mut Candidate) {
    for ((check, ..), failure) in attempt.failures.iter().zip(&mut candidate.failures) {
        let name = match check.test {
            Test::PatternPredicate(it) => generated.name(MatcherQueryKind::PatternPredicate, it),
            Test::NodePredicate(it) => generated.name(MatcherQueryKind::NodePredicate, it),
            Test::OperandsPredicate(it, _) => generated.name(MatcherQueryKind::NodePredicateWithOperands, it),
            Test::ComplexPattern(it) => generated.name(MatcherQueryKind::ComplexPattern, it),
            _ => None,
        };
        name.into_iter().for_each(|name| failure.wanted = name);
    }
    generated.pattern(candidate.index).into_iter().for_each(|pattern| candidate.pattern = pattern);
    candidate.place = attempt.pattern.output.coverage.and_then(|number| generated.place(number));
}

/// Asks a copy of llc, and a new one whenever a question has changed the DAG or killed it.
struct InCopy<'c, 'a> {
    conversation: &'c mut Conversation<'a>,
    dag: &'c Dag,
    answers: FxHashMap<Question, Option<bool>>,
    is_forked: bool,
}

impl Oracle for InCopy<'_, '_> {
    fn dag(&self) -> &Dag {
        self.dag
    }

    fn ask(&mut self, question: &Question, is_safe: bool) -> Result<Option<bool>> {
        if let Some(known) = self.answers.get(question).copied().or((!is_safe).then_some(None)) {
            return Ok(known);
        }
        if !std::mem::replace(&mut self.is_forked, true) {
            self.conversation.fork()?;
        }
        let answer = match self.conversation.ask(question, &[(0, 0)], false) {
            Ok(reply) => {
                if reply.has_rewired {
                    self.is_forked = false;
                    self.conversation.end_copy()?;
                }
                reply.answers.first().map(|it| it.0)
            }
            Err(error) if error.is::<CopyEnded>() => {
                self.is_forked = false;
                None
            }
            Err(error) => return Err(error),
        };
        self.answers.insert(question.clone(), answer);
        Ok(answer)
    }
}
