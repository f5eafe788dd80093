use super::*;
use crate::graph::Value;
use crate::trace::Replacement;

const POPPED: NodeId = NodeId(1);
const OLD: NodeId = NodeId(0);
const NEW: NodeId = NodeId(2);

enum Act {
    Makes(NodeId, &'static str),
    Rewires(&'static str),
    RuleEvidence(RuleEvidence),
}

const ASKS_TARGET: Act = Act::RuleEvidence(RuleEvidence::TargetAsked);
const TARGET_DECLINES: Act = Act::RuleEvidence(RuleEvidence::TargetDeclined);
const COMBINER_REPLACES: Act = Act::Rewires("SelectionDAG::ReplaceAllUsesWith DAGCombiner::Run");

/// The name of a pop of an `add` in which `replacement` replaces it. `?` is a frame with no name.
fn name(acts: &[Act], replacement: NodeId) -> String {
    let mut rule_finder = RuleFinder::default();
    let node = |id: NodeId| {
        Arc::new(serde_json::from_value(serde_json::json!({"id": id, "op": "add", "types": "i32"})).unwrap())
    };
    rule_finder.begin_span(Some(node(POPPED)));
    for act in acts {
        let mut stack = |names: &str| {
            let frame = |name: &str| Frame { function: (name != "?").then(|| name.into()), ..Frame::default() };
            rule_finder.stacks.add_resolved(names.split(' ').map(frame).collect())
        };
        let evidence = match *act {
            Act::Makes(node, names) => RuleEvidence::Made { node, stack: stack(names) },
            Act::Rewires(names) => RuleEvidence::Rewired { stack: stack(names) },
            Act::RuleEvidence(evidence) => evidence,
        };
        rule_finder.add_evidence(evidence).unwrap();
    }
    let replaced = vec![Replacement(Value::from(POPPED), Value::from(replacement))];
    let effects = Effects { removed: vec![POPPED], replaced, ..Effects::default() };
    let mut step = Step::new(StepKind::Combine, Some(POPPED), Some(0), effects);
    rule_finder.name(&mut step, &ChangeTracker::default());
    step.effects().marked_rule().unwrap()
}

#[test]
fn a_fold_that_gave_up_is_not_named() {
    let tries = || Act::Makes(NEW, "SelectionDAG::getNode givesUp DAGCombiner::visitADD");
    let succeeds = Act::Makes(NodeId(3), "SelectionDAG::getNode getZeroVector ? succeeds DAGCombiner::visitADD");
    assert_eq!(name(&[tries(), succeeds, COMBINER_REPLACES], NodeId(3)), "succeeds");
    assert_eq!(name(&[tries(), Act::Rewires("DAGCombiner::CombineTo commits")], OLD), "commits");
    assert_eq!(name(&[tries(), COMBINER_REPLACES], OLD), "DAGCombiner::visitADD (inferred)");
    // The target builds the same node, and LLVM hands it the one that is there.
    assert_eq!(name(&[tries(), ASKS_TARGET, COMBINER_REPLACES], NEW), "target combine");
}

#[test]
fn a_fold_inlined_into_a_dispatcher_is_told_by_who_was_asked() {
    let inlined = || Act::Makes(NEW, "SelectionDAG::getNode DAGCombiner::combine");
    assert_eq!(name(&[inlined(), COMBINER_REPLACES], NEW), "DAGCombiner::visitADD (inferred)");
    let promotion = [ASKS_TARGET, TARGET_DECLINES, inlined(), COMBINER_REPLACES];
    assert_eq!(name(&promotion, NEW), "DAGCombiner::PromoteIntBinOp (inferred)");
    let target = Act::Makes(NEW, "SelectionDAG::getNode X::PerformDAGCombine DAGCombiner::combine");
    assert_eq!(name(&[ASKS_TARGET, target, COMBINER_REPLACES], NEW), "X::PerformDAGCombine");
}

#[test]
fn a_change_in_place_is_generic_only_if_it_was_seen_before_the_target_was_asked() {
    assert_eq!(name(&[ASKS_TARGET, TARGET_DECLINES], OLD), "generic or target combine");
    let seen = [Act::RuleEvidence(RuleEvidence::ChangedInPlace), ASKS_TARGET, TARGET_DECLINES];
    assert_eq!(name(&seen, OLD), "DAGCombiner::visitADD (inferred)");
}
