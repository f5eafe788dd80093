//! What `check --run` says: the inputs on which a function is wrong, and how much was compared.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use serde_json::{Value, json};

use super::suspects;
use crate::analysis::run::{Difference, Obstacle, Origin, RunOutcome, Stage, Symptom};
use crate::analysis::suspects::Suspect;
use crate::text::{printable, shortened};
use crate::trace::{Trace, demangled};

/// How many the text shows.
const MAX_DIFFERENCES: usize = 5;
const MAX_MEMORY_LINES: usize = 12;
const MAX_REASONS: usize = 12;
const MAX_NAMES: usize = 3;

impl Obstacle {
    /// As JSON spells it.
    pub fn kind(&self) -> &'static str {
        match self {
            Obstacle::Target(_) => "target",
            Obstacle::Missing { .. } => "not-installed",
            Obstacle::Unsupported(_) => "unsupported",
            Obstacle::Undefined(_) => "undefined-behaviour",
            Obstacle::TooLarge => "too-large",
            Obstacle::NoDefinedBits => "no-defined-bits",
            Obstacle::Build(_) => "build",
            Obstacle::Routine(_) => "routine",
            Obstacle::IllegalInstruction => "illegal-instruction",
            Obstacle::Emulator(_) => "emulator",
        }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Obstacle::Target(reason) => out.write_str(reason),
            Obstacle::Missing { program, package } => {
                write!(out, "{program} is not installed; run `sudo apt-get install {package}`")
            }
            Obstacle::Unsupported(what) => write!(out, "it has {what}"),
            Obstacle::Undefined(what) => {
                write!(out, "no input was found without undefined behaviour; on most it {what}")
            }
            Obstacle::TooLarge => {
                out.write_str("it takes too many steps or too much stack on the inputs that were tried")
            }
            Obstacle::NoDefinedBits => out.write_str("no bit of what it gives is fixed by its IR"),
            Obstacle::Build(message) => write!(out, "it cannot be compiled and linked: {message}"),
            Obstacle::Routine(name) => write!(out, "its code calls {name}, which dagscope does not supply"),
            Obstacle::IllegalInstruction => {
                out.write_str("its code has an instruction that the machine lacks, or a trap")
            }
            Obstacle::Emulator(message) => write!(out, "the program {message}"),
        }
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn bytes(all: impl Iterator<Item = Option<u8>>) -> String {
    all.map(|byte| byte.map_or("??".into(), |byte| format!("{byte:02x}"))).collect::<Vec<_>>().join(" ")
}

impl Symptom {
    pub fn predicate(&self) -> &'static str {
        match self {
            Symptom::Result { .. } => "returns a wrong result",
            Symptom::Memory { .. } => "leaves wrong bytes in memory",
            Symptom::Fault(_) => "faults",
            Symptom::Hang => "does not return",
        }
    }
}

impl Difference {
    /// `f returns a wrong result`.
    pub fn headline(&self) -> String {
        printable(&format!("{} {}", demangled(&self.function), self.symptom.predicate())).into_owned()
    }

    /// What should have come out, and what did.
    fn sides(&self) -> [String; 2] {
        match &self.symptom {
            Symptom::Result { expected, actual, .. } => [expected.to_string(), actual.to_string()],
            Symptom::Memory { expected, .. } if expected.is_empty() => ["unchanged".into(), "overwritten".into()],
            Symptom::Memory { expected, actual, .. } => {
                [bytes(expected.iter().copied()), bytes(actual.iter().copied().map(Some))]
            }
            Symptom::Fault(signal) => ["return".into(), format!("dies of {signal}")],
            Symptom::Hang => ["return".into(), "runs on".into()],
        }
    }

    /// The input, and both outcomes.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![if self.input.is_empty() { "With no input" } else { "With the input" }.to_owned()];
        let (memory, arguments): (Vec<_>, Vec<_>) = self.input.iter().partition(|it| it.is_memory);
        lines.extend(arguments.iter().map(|it| format!("  {} {} = {}", it.ty, it.name, it.value)));
        let shown: Vec<_> = memory.iter().filter(|it| memory.len() <= MAX_MEMORY_LINES || !it.is_zero).collect();
        lines
            .extend(shown.iter().take(MAX_MEMORY_LINES).map(|it| format!("  {} at {} = {}", it.ty, it.name, it.value)));
        let (hidden, are_zero) = (memory.len() - shown.len().min(MAX_MEMORY_LINES), shown.len() <= MAX_MEMORY_LINES);
        lines.extend((hidden > 0).then(|| {
            format!("  and {hidden} more in memory, {}", if are_zero { "all zero" } else { "which --json lists" })
        }));
        let [right, wrong] = self.sides();
        lines.extend(match &self.symptom {
            Symptom::Result { field, .. } => {
                let part = field.iter().fold("the result".to_owned(), |name, index| format!("field {index} of {name}"));
                vec![format!("{part} should be"), format!("  {right}"), "and is".into(), format!("  {wrong}")]
            }
            Symptom::Memory { place, .. } => vec![
                format!("the bytes at {place} should be"),
                format!("  {right}"),
                "and are".into(),
                format!("  {wrong}"),
            ],
            Symptom::Fault(_) | Symptom::Hang => vec![format!("it should {right}, and {wrong}.")],
        });
        lines.iter().map(|line| printable(line).into_owned()).collect()
    }

    /// Where in llc it comes in. `has_finding` is whether a step is known to be wrong.
    pub fn origin_text(&self, has_finding: bool) -> Option<String> {
        let bisection = |name: &str, limit: &u32| {
            format!("LLVM's bisection first shows it with the pass `{}` (-opt-bisect-limit={limit})", printable(name))
        };
        Some(match &self.origin {
            Origin::Unknown | Origin::Pass { stage: Stage::Selection, .. } => return None,
            Origin::OtherSelector(name) => format!(
                "The fault lies in {name}: the code is right when SelectionDAG selects it. So no step is a suspect."
            ),
            Origin::RequiredPass if has_finding => return None,
            Origin::RequiredPass => "It stays with all optional passes off, so LLVM's bisection names none.".into(),
            Origin::Pass { name, limit, .. } if has_finding => {
                format!("{}, which may only expose the first suspect.", bisection(name, limit))
            }
            Origin::Pass { name, limit, stage: Stage::AfterSelection } => {
                format!(
                    "The fault probably lies after selection. {}. That pass is at fault, or exposes an earlier one.",
                    bisection(name, limit)
                )
            }
            Origin::Pass { name, limit, .. } => format!(
                "{}, which comes before selection. That pass is at fault, or exposes a later one.",
                bisection(name, limit)
            ),
        })
    }

    pub fn record(&self) -> Value {
        let ([expected, actual], place) =
            (self.sides(), if let Symptom::Memory { place, .. } = &self.symptom { Some(place) } else { None });
        let (stage, pass, limit) = match &self.origin {
            Origin::Unknown | Origin::RequiredPass => (None, None, None),
            Origin::OtherSelector(name) => (Some(json!("other-selector")), Some(*name), None),
            Origin::Pass { name, limit, stage } => (Some(json!(stage)), Some(&**name), Some(limit)),
        };
        json!({
            "function": self.function, "inputs": self.input, "kind": self.symptom.name(), "place": place, "expected": expected,
            "actual": actual, "weaker": self.is_weaker, "stage": stage, "pass": pass, "opt_bisect_limit": limit,
        })
    }
}

impl RunOutcome {
    /// The first line, where nothing differs. It says `ok` only of what was compared.
    pub fn headline(&self) -> String {
        let (compared, all) = (self.compared.len(), self.compared.len() + self.not_compared.len());
        let inputs = counted(self.compared.iter().map(|it| it.inputs as usize).sum(), "input");
        match &self.not_compared[..] {
            [only] if compared == 0 => format!("not compared: {}", printable(&only.obstacle.to_string())),
            _ if compared == 0 => format!("not compared: none of the {all} functions could be run"),
            [] => format!("ok: no difference in {}, run on {inputs}", counted(compared, "function")),
            _ => format!(
                "partly compared: no difference in {compared} of {all} functions, run on {inputs}; the rest are not compared"
            ),
        }
    }

    /// One for each difference, with `suspects` after the first.
    pub fn difference_paragraphs(&self, trace: &Trace, suspects: &[Suspect]) -> Vec<String> {
        let mut paragraphs = Vec::new();
        for (at, difference) in self.differences.iter().take(MAX_DIFFERENCES).enumerate() {
            let head = [
                format!("miscompile: {}", difference.headline()),
                format!("{} · run on {}", trace.engine(), self.machine.as_deref().unwrap_or_default()),
            ];
            let weaker = difference.is_weaker.then(|| format!("Intrinsics of unknown meaning were taken from {}, which is weaker: it may be the one that is wrong.", self.reference));
            paragraphs.push(head.into_iter().chain(difference.lines()).chain(weaker).collect::<Vec<_>>().join("\n"));
            let has_finding = suspects.first().is_some_and(|it| it.evidence.is_finding());
            let located: Vec<String> =
                difference.origin_text(has_finding).into_iter().chain(suspects::lines(trace, suspects)).collect();
            paragraphs.extend((at == 0 && !located.is_empty()).then(|| located.join("\n")));
        }
        let more = self.differences.len().saturating_sub(MAX_DIFFERENCES);
        paragraphs.extend((more > 0).then(|| format!("... {more} more, which --json lists")));
        paragraphs
    }

    pub fn tally(&self) -> String {
        let machine = self.machine.as_ref().map(|machine| format!(", on {machine}")).unwrap_or_default();
        let mut lines = vec![
            format!("Functions: {}", self.compared.len() + self.not_compared.len()),
            format!("{:>7} compared{machine}", self.compared.len()),
        ];
        let weaker = self.compared.iter().filter(|it| !it.weaker.is_empty()).count();
        lines.extend(
            (weaker > 0)
                .then(|| format!("{weaker:>15} with intrinsics taken from {}, which is weaker", self.reference)),
        );
        lines.push(format!("{:>7} not compared", self.not_compared.len()));
        let mut reasons: BTreeMap<String, Vec<String>> = BTreeMap::new();
        self.not_compared
            .iter()
            .for_each(|it| reasons.entry(it.obstacle.to_string()).or_default().push(demangled(&it.function)));
        let mut reasons: Vec<_> = reasons.into_iter().collect();
        reasons.sort_by_key(|(_, names)| Reverse(names.len()));
        for (reason, names) in reasons.iter().take(MAX_REASONS) {
            let listed = names.iter().take(MAX_NAMES).map(|name| shortened(name, 40)).collect::<Vec<_>>().join(", ");
            lines.push(format!(
                "{:>15} {reason} ({listed}{})",
                names.len(),
                if names.len() > MAX_NAMES { ", ..." } else { "" }
            ));
        }
        lines.extend(
            (reasons.len() > MAX_REASONS).then(|| format!("{:>15} and other reasons, which --json lists", "...")),
        );
        lines.extend(
            self.added_flags
                .iter()
                .map(|flag| format!("The code was compiled with {flag} too, without which lld cannot link it.")),
        );
        lines.extend(
            self.compared
                .first()
                .map(|_| "Running is no proof: a function may differ on an input that was not tried.".into()),
        );
        lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
    }

    /// `run` in `check --json`.
    pub fn record(&self) -> Value {
        let refused = self
            .not_compared
            .iter()
            .map(|it| json!({"function": it.function, "kind": it.obstacle.kind(), "reason": it.obstacle.to_string()}));
        json!({
            "machine": self.machine, "reference": self.reference, "added_flags": self.added_flags, "compared": self.compared,
            "not_compared": refused.collect::<Vec<_>>(), "counterexample": self.differences.first().map(Difference::record),
            "counterexamples": self.differences.iter().map(Difference::record).collect::<Vec<_>>(),
        })
    }
}
