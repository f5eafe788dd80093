//! Holds one pattern against one node, and goes on after a failure, to see how near the miss is.

use anyhow::Result;

use super::checks::{Oracle, Outcome, opcode_name, uses};
use super::table::{Check, NameKind, Operand, Pattern, ROOT, Table, Test, intrinsic_operand};
use crate::graph::{Dag, NodeId, Value, syntax};
use crate::trace::{Candidate, CheckKind, FailedCheck, MatchOutcome};

/// With more structural failures than this, LLVM is not asked about the rest.
const MAX_STRUCTURAL_FAILURES: usize = 2;

pub struct Attempt<'p> {
    pub pattern: &'p Pattern<'p>,
    pub root: NodeId,
    /// In the order of the table.
    pub failures: Vec<(Check, CheckKind, Option<Value>)>,
    pub has_unknown: bool,
    /// The nodes whose opcode or number it matched.
    matched: Vec<NodeId>,
    /// How many of the pattern's nodes lie under one that is not there.
    unreached: usize,
}

impl Table {
    /// Those that the matcher could try on the node. Each intrinsic counts as an opcode.
    pub fn patterns_for(&self, dag: &Dag, root: NodeId) -> Vec<Pattern<'_>> {
        let intrinsic = dag.get(root).and_then(|node| intrinsic_operand(opcode_name(dag, node)));
        let is_of_another = |check: &Check| {
            let names_the_node = match check.test {
                Test::Opcode(_) => check.of == ROOT,
                Test::Integer(_) => intrinsic.is_some_and(|it| self.user(check.of) == Some((ROOT, it))),
                _ => false,
            };
            names_the_node && !self.run(check, root, &mut { dag }, false).is_ok_and(|it| it == Outcome::Holds)
        };
        self.patterns(is_of_another, |_| true)
    }
}

impl<'p> Attempt<'p> {
    pub fn of(table: &Table, pattern: &'p Pattern, root: NodeId, oracle: &mut impl Oracle) -> Result<Attempt<'p>> {
        let mut attempt =
            Attempt { pattern, root, failures: Vec::new(), has_unknown: false, matched: vec![root], unreached: 0 };
        let (mut missing, mut wrong): (Vec<Operand>, Vec<Operand>) = Default::default();
        let is_mask = |check: &&Check| matches!(check.test, Test::AndMask(_) | Test::OrMask(_));
        let (structural, others): (Vec<&Check>, Vec<_>) =
            pattern.checks.iter().partition(|check| check.test.is_structural() || is_mask(check));
        for check in structural.into_iter().chain(others) {
            let is_global = matches!(check.test, Test::PatternPredicate(_));
            let is_cut_off = |at: Operand| table.upwards(at).any(|it| missing.contains(&it));
            let is_under_missing = match check.test {
                Test::MergeChains(list) => table.lists[list as usize].iter().any(|&it| is_cut_off(it)),
                Test::Same(other) => is_cut_off(other) || is_cut_off(check.of),
                _ => !is_global && is_cut_off(check.of),
            };
            if is_under_missing {
                attempt.unreached += usize::from(matches!(check.test, Test::Opcode(_)) || is_mask(&check));
                continue;
            }
            // A predicate takes for granted what the pattern says of the node and its operands.
            let is_as_expected = !wrong.iter().any(|&it| table.upwards(it).any(|user| user == check.of));
            let is_safe = is_global || is_as_expected && wrong.len() <= MAX_STRUCTURAL_FAILURES;
            match table.run(check, root, oracle, is_safe)? {
                Outcome::Holds if matches!(check.test, Test::Opcode(_) | Test::Integer(_)) || is_mask(&check) => {
                    let node = table.value_at(oracle.dag(), root, check.of).map(|it| it.node);
                    attempt.matched.extend(node.filter(|it| !attempt.matched.contains(it)));
                }
                Outcome::Holds => {}
                Outcome::Unknown => attempt.has_unknown = true,
                Outcome::Fails(kind, value) => {
                    missing.extend(matches!(kind, CheckKind::Opcode | CheckKind::Operand).then_some(check.of));
                    wrong.extend((check.test.is_structural() || kind == CheckKind::Opcode).then_some(check.of));
                    if !attempt.failures.iter().any(|it| (it.1, it.2) == (kind, value) && kind == CheckKind::OneUse) {
                        attempt.failures.push((*check, kind, value));
                    }
                }
            }
        }
        attempt.failures.sort_by_key(|(check, ..)| check.index);
        Ok(attempt)
    }

    /// What it would take to make the pattern match, less what matches already.
    pub fn distance(&self, dag: &Dag) -> i32 {
        let is_access =
            |value: Option<Value>| value.and_then(|it| dag.get(it.node)).is_some_and(|it| it.memory().is_some());
        let cost = |&(_, kind, value): &(Check, CheckKind, Option<Value>)| match kind {
            CheckKind::PatternPredicate
            | CheckKind::OneUse
            | CheckKind::Profitable
            | CheckKind::Legal
            | CheckKind::Chains => 2,
            // These tell one kind of load or store from another, as an opcode would.
            CheckKind::NodePredicate if is_access(value) => 5,
            CheckKind::NodePredicate
            | CheckKind::ComplexPattern
            | CheckKind::Constant
            | CheckKind::Mask
            | CheckKind::Same => 3,
            CheckKind::Opcode => 5,
            CheckKind::Operand => 8,
            // A wrong type tends to be wrong in every operand, so it counts once.
            CheckKind::Type => 0,
        };
        let has_wrong_type = self.failures.iter().any(|(_, kind, _)| *kind == CheckKind::Type);
        let costs =
            self.failures.iter().map(cost).sum::<i32>() + 7 * i32::from(has_wrong_type) + 3 * self.unreached as i32;
        costs - 2 * (self.matched.len() as i32 - 1).min(3)
    }

    pub fn candidate(&self, table: &Table, dag: &Dag) -> Candidate {
        let output = self.pattern.output;
        Candidate {
            name: table.title(output).into(),
            instructions: table.instruction_names(output),
            pattern: table.text(self.pattern),
            index: output.index,
            place: None,
            outcome: match (self.failures.is_empty(), self.has_unknown) {
                (false, _) => MatchOutcome::Failed,
                (true, true) => MatchOutcome::Unknown,
                (true, false) => MatchOutcome::Fits,
            },
            nodes: self.matched.clone(),
            failures: self.failures.iter().map(|failure| self.describe(table, dag, failure)).collect(),
            distance: self.distance(dag),
        }
    }

    fn describe(
        &self,
        table: &Table,
        dag: &Dag,
        &(check, kind, value): &(Check, CheckKind, Option<Value>),
    ) -> FailedCheck {
        let node = value.and_then(|it| dag.get(it.node));
        let user = table.user(check.of);
        let is_intrinsic =
            user.is_some_and(|(user, at)| intrinsic_operand(table.opcode_at(self.pattern, user)) == Some(at));
        let wanted = match check.test {
            _ if kind == CheckKind::Operand => user.map_or(0, |(_, at)| at).to_string(),
            Test::Opcode(it) => table.name(NameKind::Opcode, it).into(),
            Test::Type((kind, it), _) | Test::ValueType((kind, it)) => table.name(kind, it).into(),
            Test::CondCode(it) => table.name(NameKind::CondCode, it).into(),
            Test::Integer(it) if is_intrinsic => table.name(NameKind::Intrinsic, it as u32).into(),
            Test::Integer(it) => it.to_string(),
            Test::Same(other) => table.value_at(dag, self.root, other).map(|it| it.to_string()).unwrap_or_default(),
            Test::AndMask(mask) => format!("and with {mask:#x}"),
            Test::OrMask(mask) => format!("or with {mask:#x}"),
            Test::AllOnes => "all ones".into(),
            Test::AllZeros => "all zeros".into(),
            Test::PatternPredicate(it)
            | Test::NodePredicate(it)
            | Test::OperandsPredicate(it, _)
            | Test::ComplexPattern(it) => it.to_string(),
            Test::Exists | Test::Foldable | Test::MergeChains(_) => String::new(),
        };
        let found = node.zip(value).map(|(node, value)| match (kind, check.test) {
            (CheckKind::Type, Test::Type(_, result)) => {
                node.type_name(result.map_or(value.result, u16::from)).unwrap_or("nothing").to_owned()
            }
            (CheckKind::OneUse, _) => uses(dag, |it| it == value).to_string(),
            (CheckKind::Mask, _) => format!("{} with {}", node.opcode, syntax::operand(dag, node.operands[1])),
            _ if node.is_leaf() => syntax::leaf(node),
            _ => node.opcode.to_string(),
        });
        let (true_with, true_if, asked) = Default::default();
        FailedCheck {
            check: kind,
            index: check.index,
            node: value,
            wanted,
            found: found.unwrap_or_default(),
            true_with,
            true_if,
            asked,
        }
    }
}
