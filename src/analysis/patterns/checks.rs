//! Whether one check holds of a DAG. What the graph does not show is asked of LLVM.

use anyhow::Result;
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::table::{Check, NameKind, Operand, ROOT, Table, Test};
use crate::graph::{Dag, EdgeKind, Node, NodeClass, NodeId, Opcode, Value};
use crate::trace::CheckKind;

/// As `Question` in `probe/questions.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum QuestionKind {
    PatternPredicate,
    NodePredicate,
    OperandsPredicate,
    ComplexPattern,
    AndMask,
    OrMask,
    AllOnes,
    AllZeros,
    ProfitableToFold,
    LegalToFold,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Question {
    pub kind: QuestionKind,
    /// Or the mask.
    pub index: u64,
    /// The value, and then a predicate's operands, or else the root and the value's user.
    pub values: SmallVec<[Value; 3]>,
}

pub trait Oracle {
    fn dag(&self) -> &Dag;

    /// `None` if there is no answer. A question is not `safe` if LLVM itself would never come to ask it.
    fn ask(&mut self, question: &Question, is_safe: bool) -> Result<Option<bool>>;
}

/// A graph alone answers no question.
impl Oracle for &Dag {
    fn dag(&self) -> &Dag {
        self
    }

    fn ask(&mut self, _: &Question, _: bool) -> Result<Option<bool>> {
        Ok(None)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Holds,
    /// With the value at fault, if there is one.
    Fails(CheckKind, Option<Value>),
    Unknown,
}

/// The name that a table has for the node's opcode. The dump has several names for some.
pub fn opcode_name<'a>(dag: &Dag, node: &'a Node) -> &'a str {
    let has_chain = || node.operands.first().is_some_and(|&first| is_chain(dag, first));
    match node.op() {
        _ if node.class == NodeClass::Machine => "",
        Opcode::OpaqueConstant => "Constant",
        Opcode::OpaqueTargetConstant => "TargetConstant",
        _ if node.condition().is_some() => "cond",
        _ if !node.is_intrinsic() => &node.opcode,
        _ if !has_chain() => "intrinsic_wo_chain",
        _ if node.edge_kind(0) == EdgeKind::Chain => "intrinsic_void",
        _ => "intrinsic_w_chain",
    }
}

impl Test {
    /// Whether the graph alone decides it.
    pub(super) fn is_structural(self) -> bool {
        use Test::{CondCode, Exists, Integer, Opcode, Same, Type, ValueType};
        matches!(self, Exists | Opcode(_) | Type(..) | Integer(_) | CondCode(_) | ValueType(_) | Same(_))
    }
}

impl Table {
    pub(super) fn value_at(&self, dag: &Dag, root: NodeId, operand: Operand) -> Option<Value> {
        let path: SmallVec<[u8; 8]> = self.upwards(operand).filter_map(|it| Some(self.user(it)?.1)).collect();
        path.iter()
            .rev()
            .try_fold(root.into(), |at: Value, &it| dag.get(at.node)?.operands.get(usize::from(it)).copied())
    }

    pub(super) fn run(&self, check: &Check, root: NodeId, oracle: &mut impl Oracle, is_safe: bool) -> Result<Outcome> {
        let dag = oracle.dag();
        let found = self.value_at(dag, root, check.of).and_then(|value| Some((value, dag.get(value.node)?)));
        let Some((value, node)) = found else {
            let user = self.user(check.of).and_then(|(user, _)| self.value_at(dag, root, user));
            return Ok(Outcome::Fails(CheckKind::Operand, user));
        };
        let verdict = |holds: bool, kind| Ok(if holds { Outcome::Holds } else { Outcome::Fails(kind, Some(value)) });
        let number = |node: &Node| i64::try_from(node.integer().filter(|_| is_constant(dag, node))?).ok();
        let kind = match check.test {
            Test::Exists => return Ok(Outcome::Holds),
            Test::Opcode(it) => {
                return verdict(opcode_name(dag, node) == self.name(NameKind::Opcode, it), CheckKind::Opcode);
            }
            Test::Type((kind, it), result) => {
                let found = node.type_name(result.map_or(value.result, u16::from));
                return verdict(found == Some(self.name(kind, it)), CheckKind::Type);
            }
            Test::Integer(it) => return verdict(number(node) == Some(it), CheckKind::Constant),
            Test::CondCode(it) => {
                return verdict(node.opcode.as_str() == self.name(NameKind::CondCode, it), CheckKind::Constant);
            }
            Test::ValueType((kind, it)) => {
                return verdict(node.detail.strip_prefix(':') == Some(self.name(kind, it)), CheckKind::Constant);
            }
            Test::Same(other) => return verdict(self.value_at(dag, root, other) == Some(value), CheckKind::Same),
            Test::AndMask(_) | Test::OrMask(_) => {
                let opcode = if matches!(check.test, Test::AndMask(_)) { Opcode::And } else { Opcode::Or };
                let mask = node.operands.get(1).and_then(|it| dag.get(it.node));
                if node.op() != opcode || !mask.is_some_and(|it| is_constant(dag, it)) {
                    return verdict(false, CheckKind::Opcode);
                }
                CheckKind::Mask
            }
            Test::AllOnes | Test::AllZeros => CheckKind::Constant,
            Test::PatternPredicate(_) => CheckKind::PatternPredicate,
            Test::NodePredicate(_) | Test::OperandsPredicate(..) => CheckKind::NodePredicate,
            Test::ComplexPattern(_) => CheckKind::ComplexPattern,
            Test::Foldable => return self.run_foldable(check, root, oracle, is_safe),
            Test::MergeChains(list) => return Ok(self.merge_chains(dag, root, &self.lists[list as usize])),
        };
        let Some(question) = self.question(check, root, dag) else { return Ok(Outcome::Unknown) };
        Ok(match oracle.ask(&question, is_safe)? {
            Some(true) => Outcome::Holds,
            Some(false) => Outcome::Fails(kind, Some(value).filter(|_| kind != CheckKind::PatternPredicate)),
            None => Outcome::Unknown,
        })
    }

    /// What LLVM is asked for the check.
    pub fn question(&self, check: &Check, root: NodeId, dag: &Dag) -> Option<Question> {
        let value = self.value_at(dag, root, check.of)?;
        let in_place = || {
            let user = self.user(check.of).and_then(|(user, _)| self.value_at(dag, root, user));
            [value, root.into()].into_iter().chain(user).collect()
        };
        let (kind, index, values) = match check.test {
            Test::PatternPredicate(it) => (QuestionKind::PatternPredicate, it.into(), smallvec![root.into()]),
            Test::NodePredicate(it) => (QuestionKind::NodePredicate, it.into(), smallvec![value]),
            Test::OperandsPredicate(it, list) => {
                let operands = self.lists[list as usize].iter().map(|&it| self.value_at(dag, root, it));
                (
                    QuestionKind::OperandsPredicate,
                    it.into(),
                    [Some(value)].into_iter().chain(operands).collect::<Option<_>>()?,
                )
            }
            Test::ComplexPattern(it) => (QuestionKind::ComplexPattern, it.into(), in_place()),
            Test::AndMask(mask) => (QuestionKind::AndMask, mask, smallvec![value]),
            Test::OrMask(mask) => (QuestionKind::OrMask, mask, smallvec![value]),
            Test::AllOnes => (QuestionKind::AllOnes, 0, smallvec![value]),
            Test::AllZeros => (QuestionKind::AllZeros, 0, smallvec![value]),
            Test::Foldable => (QuestionKind::ProfitableToFold, 0, in_place()),
            _ => return None,
        };
        Some(Question { kind, index, values })
    }

    /// The nodes between the root and this one have one use each, and the target agrees.
    fn run_foldable(&self, check: &Check, root: NodeId, oracle: &mut impl Oracle, is_safe: bool) -> Result<Outcome> {
        let dag = oracle.dag();
        let between = self.upwards(check.of).skip(1).filter(|&it| it != ROOT);
        let is_shared = |value: &Value| uses(dag, |it| it.node == value.node && !is_chain(dag, it)) > 1;
        if let Some(shared) = between.filter_map(|it| self.value_at(dag, root, it)).find(is_shared) {
            return Ok(Outcome::Fails(CheckKind::OneUse, Some(shared)));
        }
        let Some(mut question) = self.question(check, root, dag) else { return Ok(Outcome::Unknown) };
        let value = question.values[0];
        // Every target finds it unprofitable to fold a value that has other uses.
        let refusal = if uses(dag, |it| it == value) > 1 { CheckKind::OneUse } else { CheckKind::Profitable };
        for (kind, failure) in
            [(QuestionKind::ProfitableToFold, refusal), (QuestionKind::LegalToFold, CheckKind::Legal)]
        {
            question.kind = kind;
            match oracle.ask(&question, is_safe)? {
                Some(true) => {}
                Some(false) => return Ok(Outcome::Fails(failure, Some(value))),
                None => return Ok(Outcome::Unknown),
            }
        }
        Ok(Outcome::Holds)
    }

    /// One instruction takes the place of these nodes, so no chain may lead from one to another by way of a third.
    fn merge_chains(&self, dag: &Dag, root: NodeId, chained: &[Operand]) -> Outcome {
        let values: Vec<Value> = chained.iter().filter_map(|&it| self.value_at(dag, root, it)).collect();
        if let Some(&shared) = values.iter().find(|&&value| value.node != root && uses(dag, |it| it == value) != 1) {
            return Outcome::Fails(CheckKind::OneUse, Some(shared));
        }
        let operands = |id: NodeId| dag.get(id).map_or(&[][..], |node| &node.operands[..]);
        let is_matched = |id: NodeId| values.iter().any(|it| it.node == id);
        let mut chains: Vec<Value> = values.iter().filter_map(|it| operands(it.node).first().copied()).collect();
        let (mut seen, mut earlier) = (FxHashSet::default(), Vec::new());
        while let Some(chain) = chains.pop().filter(|_| values.len() > 1) {
            match dag.get(chain.node).filter(|it| !is_matched(it.id) && seen.insert(it.id)) {
                Some(node) if node.op() == Opcode::TokenFactor => chains.extend(&node.operands),
                Some(node) => earlier.push(node.id),
                None => {}
            }
        }
        seen.clear();
        while let Some(id) = earlier.pop() {
            if is_matched(id) {
                return Outcome::Fails(CheckKind::Chains, Some(id.into()));
            }
            earlier.extend(operands(id).iter().map(|it| it.node).filter(|&it| seen.insert(it)));
        }
        Outcome::Holds
    }
}

pub(super) fn uses(dag: &Dag, counts: impl Fn(Value) -> bool) -> usize {
    dag.nodes().flat_map(|node| &node.operands).filter(|&&it| counts(it)).count()
}

fn is_chain(dag: &Dag, value: Value) -> bool {
    dag.get(value.node).is_some_and(|node| node.edge_kind(value.result) == EdgeKind::Chain)
}

fn is_constant(dag: &Dag, node: &Node) -> bool {
    matches!(opcode_name(dag, node), "Constant" | "TargetConstant")
}
