//! The query syntax: words that must all hold, and at most one regular expression.

use std::str::FromStr;

use regex::Regex;

use crate::graph::{Dag, Node, NodeId, SourcePlace, syntax};
use crate::trace::{LegalizeAction, Step};

/// An example of each kind of word, and what it matches.
pub const SYNTAX: [(&str, &str); 11] = [
    ("t12", "that node"),
    ("%i.next", "that value of IR"),
    ("shuf", "part of an opcode, or a type"),
    ("op:add", "exactly that opcode"),
    ("type:v4i32", "a result's type"),
    ("f.c:6", "made for that source line"),
    ("/shl.*<3>/", "a regex, on the node's line"),
    ("rule:shift", "part of a step's rule"),
    ("on:make,pop", "or change, remove"),
    ("is:rewrite", "or gave-up"),
    ("action:split", "a legalizer's action"),
];

#[derive(Clone, Debug)]
pub struct Query {
    terms: Vec<Term>,
    regex: Option<Regex>,
    rules: Vec<String>,
    /// What must hold of a step, beside its rule.
    facts: Vec<StepFact>,
    /// Empty for all of them.
    touches: Vec<Touch>,
}

#[derive(Clone, Debug)]
enum Term {
    Number(NodeId),
    Name(String),
    Opcode(String),
    Type(String),
    Word(String),
    Source(String),
}

#[derive(Clone, Debug)]
enum StepFact {
    Rewrite,
    GaveUp,
    Action(LegalizeAction),
}

/// What a step does to a node. A step that does several is known by the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Touch {
    Make,
    Remove,
    Change,
    /// The node is the step's own: the combiner pops it, or the selector takes it.
    Pop,
}

impl FromStr for Query {
    type Err = String;

    fn from_str(text: &str) -> Result<Query, String> {
        // From the first slash to the last, so that spaces and slashes in it need no escape.
        let (before, pattern, after) = match text.split_once('/') {
            Some((before, rest)) => {
                let (pattern, after) = rest.rsplit_once('/').unwrap_or((rest, ""));
                (before, Some(pattern), after)
            }
            None => (text, None, ""),
        };
        let regex = pattern.map(compile).transpose()?;
        let mut query = Query { terms: Vec::new(), regex, rules: Vec::new(), facts: Vec::new(), touches: Vec::new() };
        for word in before.split_whitespace().chain(after.split_whitespace()) {
            query.add(word)?;
        }
        if text.trim().is_empty() { Err("the query is empty".into()) } else { Ok(query) }
    }
}

impl Query {
    fn add(&mut self, word: &str) -> Result<(), String> {
        if word.starts_with('%') {
            self.terms.push(Term::Name(word.into()));
            return Ok(());
        }
        // Two colons belong to an opcode, as in `ARMISD::CMP`.
        match word.split_once(':').filter(|(_, value)| !value.starts_with(':')) {
            Some((field @ ("op" | "type" | "rule" | "on" | "is" | "action"), "")) => {
                return Err(format!("`{field}:` needs a value"));
            }
            Some(("op", opcode)) => self.terms.push(Term::Opcode(opcode.into())),
            Some(("type", name)) => self.terms.push(Term::Type(name.into())),
            Some(("rule", part)) => self.rules.push(part.into()),
            Some(("on", names)) => {
                for name in names.split(',') {
                    self.touches.push(name.parse()?);
                }
            }
            Some(("is", "rewrite")) => self.facts.push(StepFact::Rewrite),
            Some(("is", "gave-up")) => self.facts.push(StepFact::GaveUp),
            Some(("is", other)) => return Err(format!("`is:` takes rewrite or gave-up, not `{other}`")),
            Some(("action", name)) => {
                let names = || LegalizeAction::ALL.map(LegalizeAction::name).join(", ");
                let action = LegalizeAction::ALL.into_iter().find(|action| action.name() == name);
                self.facts.push(StepFact::Action(
                    action.ok_or_else(|| format!("`action:` takes {}; not `{name}`", names()))?,
                ));
            }
            Some((file, _)) if file.contains('.') && SourcePlace::parse(word).is_some() => {
                self.terms.push(Term::Source(word.into()))
            }
            Some((field, _)) => {
                return Err(format!("`{field}:` is not one of op:, type:, rule:, on:, is: and action:"));
            }
            None => self.terms.push(match word.parse() {
                Ok(id) => Term::Number(id),
                Err(_) if word.contains(['*', '|', '^', '[', '(', '\\', '<']) => {
                    return Err(format!("a regex goes between slashes: /{word}/"));
                }
                Err(_) => Term::Word(word.into()),
            }),
        }
        Ok(())
    }

    /// `dag` gives the leaves that the node's line shows.
    pub fn matches_node(&self, dag: &Dag, node: &Node) -> bool {
        let has_type = |wanted: &str| node.type_names().any(|name| name.eq_ignore_ascii_case(wanted));
        let holds = |term: &Term| match term {
            Term::Number(id) => node.id == *id,
            Term::Name(name) => node.ssa.as_ref().is_some_and(|ssa| ssa.name == *name),
            Term::Opcode(opcode) => node.opcode.eq_ignore_ascii_case(opcode),
            Term::Type(name) => has_type(name),
            Term::Source(place) => SourcePlace::parse(place).is_some_and(|place| place.is_in(&node.location)),
            Term::Word(word) => contains(&node.opcode, word) || has_type(word),
        };
        self.terms.iter().all(holds) && self.regex.as_ref().is_none_or(|regex| regex.is_match(&syntax::line(dag, node)))
    }

    pub fn matches_step(&self, step: &Step) -> bool {
        let holds = |fact: &StepFact| match fact {
            StepFact::Rewrite => step.is_rewrite(),
            StepFact::GaveUp => step.gave_up(),
            StepFact::Action(action) => step.legalization().is_some_and(|it| it.action == *action),
        };
        self.facts.iter().all(holds)
            && self.rules.iter().all(|part| step.effects().rules().any(|rule| contains(rule, part)))
    }

    pub fn allows(&self, touch: Touch) -> bool {
        self.touches.is_empty() || self.touches.contains(&touch)
    }

    pub fn names_a_rule(&self) -> bool {
        !self.rules.is_empty()
    }

    pub fn names_a_node(&self) -> bool {
        self.terms.iter().any(|term| matches!(term, Term::Number(_) | Term::Name(_)))
    }

    /// Whether it asks something that a graph alone cannot answer.
    pub fn is_about_steps(&self) -> bool {
        self.names_a_rule() || !self.touches.is_empty() || !self.facts.is_empty()
    }
}

impl FromStr for Touch {
    type Err = String;

    fn from_str(name: &str) -> Result<Touch, String> {
        match name {
            "make" => Ok(Touch::Make),
            "change" => Ok(Touch::Change),
            "remove" => Ok(Touch::Remove),
            "pop" => Ok(Touch::Pop),
            _ => Err(format!("`on:` takes make, change, remove or pop, not `{name}`")),
        }
    }
}

fn compile(pattern: &str) -> Result<Regex, String> {
    Regex::new(pattern).map_err(|error| {
        // The lines before the cause point into the pattern, which needs a fixed-width font.
        let message = error.to_string();
        let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
        format!("bad regex /{pattern}/: {cause}")
    })
}

/// Ignores case. `part` is never empty.
fn contains(text: &str, part: &str) -> bool {
    text.as_bytes().windows(part.len()).any(|window| window.eq_ignore_ascii_case(part.as_bytes()))
}
