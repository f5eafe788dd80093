//! Finds the features that make a pattern predicate true, by asking it again with other subtargets.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::conversation::{Command, Conversation};

const TIMEOUT: Duration = Duration::from_secs(8);
/// Predicates read these attributes of the function too.
const ATTRIBUTES: [&str; 2] = ["optsize", "minsize"];

struct Trial {
    change: String,
    /// Each feature, after `+` if the subtarget then has it and after `-` if not.
    features: Vec<String>,
    answers: Vec<bool>,
}

struct Trials<'c, 'a> {
    conversation: &'c mut Conversation<'a>,
    predicates: &'c [u32],
    deadline: Instant,
}

/// Fills in the conversation's remedies for predicates that are false. Only for the first are features tried together.
pub fn find_remedies(conversation: &mut Conversation, predicates: &[u32]) -> Result<()> {
    if predicates.iter().all(|it| conversation.remedies.contains_key(it)) {
        return Ok(());
    }
    let mut trials = Trials { conversation, predicates, deadline: Instant::now() + TIMEOUT };
    let Some(own) = trials.run(vec![String::new()], |_| false)?.pop() else { return Ok(()) };
    let switched = own.features.iter().map(|it| format!("{}{}", if it.starts_with('+') { '-' } else { '+' }, &it[1..]));
    let singles = trials.run(switched.chain(ATTRIBUTES.map(String::from)).collect(), |_| false)?;
    for (at, &predicate) in predicates.iter().enumerate() {
        let passing: Vec<&Trial> = singles.iter().filter(|it| it.answers[at] && !own.answers[at]).collect();
        // +vaes says nothing new where +aes is enough.
        let includes = |larger: &Trial, smaller: &Trial| larger.features.contains(&smaller.change);
        let least =
            passing.iter().filter(|it| !passing.iter().any(|other| includes(it, other) && !includes(other, it)));
        let mut remedies: Vec<String> = least.map(|it| it.change.clone()).collect();
        if at == 0 && !own.answers[at] {
            // +avx10.1 may help only by two of the features that it implies.
            let start = match singles.iter().find(|it| remedies.first() == Some(&it.change)) {
                Some(single) => Some(single.features.iter().filter(|it| **it != single.change).cloned().collect()),
                None => trials.features_of_a_processor()?,
            };
            remedies.splice(..0, start.map(|start| trials.fewest(start, &own, &singles)).transpose()?.flatten());
        }
        trials.conversation.remedies.insert(predicate, remedies);
    }
    Ok(())
}

impl Trials<'_, '_> {
    /// Until one `is_enough`. A target may refuse a change by dying, and then the next copy goes on with the next.
    fn run(&mut self, changes: Vec<String>, is_enough: fn(&Trial) -> bool) -> Result<Vec<Trial>> {
        let (mut changes, mut done) = (changes.into_iter().peekable(), Vec::<Trial>::new());
        let is_over = |done: &[Trial]| Instant::now() > self.deadline || done.last().is_some_and(is_enough);
        while changes.peek().is_some() && !is_over(&done) {
            self.conversation.in_copy(|copy| {
                while let Some(change) = changes.next_if(|_| !is_over(&done)) {
                    let mut text = change.clone().into_bytes();
                    text.resize((text.len() + 1).next_multiple_of(4), 0);
                    let text = text.as_chunks().0.iter().map(|&bytes| u32::from_ne_bytes(bytes));
                    let words =
                        [self.predicates.len() as u32].into_iter().chain(self.predicates.iter().copied()).chain(text);
                    let reply = copy.command(Command::TrySubtarget, &words.collect::<Vec<_>>())?;
                    done.push(Trial {
                        change,
                        features: reply.texts,
                        answers: reply.answers.iter().map(|it| it.0).collect(),
                    });
                }
                Ok(())
            })?;
        }
        Ok(done)
    }

    /// Of one for which the first predicate is true.
    fn features_of_a_processor(&mut self) -> Result<Option<Vec<String>>> {
        let processors = self.conversation.command(Command::Processors, &[])?.texts;
        let mut tried =
            self.run(processors.iter().rev().map(|it| format!("cpu={it}")).collect(), |it| it.answers[0])?;
        Ok(tried.pop().filter(|it| it.answers[0]).map(|it| it.features))
    }

    /// Leaves out as many of these features as it can, while the first predicate stays true.
    fn fewest(&mut self, features: Vec<String>, own: &Trial, singles: &[Trial]) -> Result<Option<String>> {
        let is_added = |feature: &&String| feature.starts_with('+') && !own.features.contains(feature);
        let mut needed: Vec<String> = features.iter().filter(is_added).cloned().collect();
        // Those that imply many others are left out first.
        let implied = |feature: &String| {
            singles.iter().find(|it| it.change == *feature).map(|it| it.features.iter().filter(is_added).count())
        };
        needed.sort_by_cached_key(|feature| std::cmp::Reverse(implied(feature)));
        let mut passes = |features: &[String]| {
            anyhow::Ok(self.run(vec![features.join(",")], |_| true)?.iter().any(|it| it.answers[0]))
        };
        if needed.is_empty() || !passes(&needed)? {
            return Ok(None);
        }
        let mut size = needed.len();
        while size > 1 {
            size = size.div_ceil(2);
            let mut at = 0;
            while at < needed.len() {
                let rest = [&needed[..at], &needed[(at + size).min(needed.len())..]].concat();
                if passes(&rest)? { needed = rest } else { at += size }
            }
        }
        Ok(Some(needed.join(",")))
    }
}
