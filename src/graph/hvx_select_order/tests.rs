use petgraph::algo::dominators::simple_fast;
use petgraph::graphmap::DiGraphMap;

use super::*;

const GRAPHS: u64 = 2000;

/// Edges from user to operand, in use-list order. An edge may repeat.
struct Edges(Vec<(u32, u32)>);

impl Edges {
    /// Node 0 is the graph's root and reaches every node. Node 1 is a marker, and the only user of node 2.
    fn random(seed: u64) -> Edges {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut edges = vec![(0, 1), (1, 2)];
        for operand in 3..random.u32(4..24) {
            for _ in 0..random.u32(1..4) {
                edges.push((if random.u8(..10) == 0 { 0 } else { random.u32(2..operand) }, operand));
            }
        }
        random.shuffle(&mut edges);
        Edges(edges)
    }

    fn run(&self, root: u32, algorithm: Algorithm) -> Run {
        let operands =
            |node: NodeId| self.0.iter().filter(|edge| edge.0 == node.0).map(|edge| NodeId(edge.1)).collect();
        let users = |node: NodeId| self.0.iter().filter(|edge| edge.1 == node.0).map(|edge| NodeId(edge.0)).collect();
        Run::new(NodeId(root), algorithm, operands, users)
    }

    fn dominated_by_the_marker(&self) -> BTreeSet<u32> {
        let graph = DiGraphMap::<u32, ()>::from_edges(&self.0);
        let tree = simple_fast(&graph, 0);
        graph.nodes().filter(|&node| tree.strict_dominators(node).unwrap().any(|above| above == 1)).collect()
    }

    /// The test that both algorithms take. Returns the edges that the order gets wrong.
    fn misordered(&self, run: &Run) -> BTreeSet<(u32, u32)> {
        let order: Vec<u32> = run.order().map(|node| node.0).collect();
        let dominated = self.dominated_by_the_marker();
        assert_eq!(BTreeSet::from_iter(order.iter().copied()), dominated);
        assert_eq!(order.len(), dominated.len());
        let place = |node| order.iter().position(|&other| other == node);
        let is_wrong = |&(user, operand): &(u32, u32)| place(user).zip(place(operand)).is_some_and(|(u, o)| o < u);
        self.0.iter().copied().filter(is_wrong).collect()
    }
}

#[test]
fn the_set_is_petgraphs_and_the_order_is_topological() {
    for seed in 0..GRAPHS {
        let edges = Edges::random(seed);
        let run = edges.run(2, Algorithm::Dominance);
        assert_eq!(edges.misordered(&run), BTreeSet::new(), "seed {seed}");
        assert_eq!(run.violated, [], "seed {seed}");

        let inside = edges.dominated_by_the_marker();
        let leaving = edges.0.iter().filter(|edge| inside.contains(&edge.0) && !inside.contains(&edge.1));
        let outside: BTreeSet<u32> = run.outside.iter().map(|outside| outside.node.0).collect();
        assert_eq!(outside, leaving.map(|edge| edge.1).collect(), "seed {seed}");
        for Outside { node, kept_out_by } in run.outside {
            assert!(edges.0.contains(&(kept_out_by.0, node.0)) && !inside.contains(&kept_out_by.0), "seed {seed}");
        }
    }
}

#[test]
fn the_old_algorithm_fails_that_test_and_its_violations_are_named() {
    let fails = |&seed: &u64| {
        let edges = Edges::random(seed);
        let run = edges.run(2, Algorithm::Old);
        let wrong = edges.misordered(&run);
        assert_eq!(wrong, run.violated.iter().map(|edge| (edge.user.0, edge.operand.0)).collect(), "seed {seed}");
        !wrong.is_empty()
    };
    let failures = (0..GRAPHS).filter(fails).count();
    assert!(failures > 100, "only {failures} graphs were misordered");
}

#[test]
fn an_operand_used_twice_counts_twice() {
    let run = Edges(vec![(2, 3), (2, 3), (2, 4), (4, 3)]).run(2, Algorithm::Dominance);
    assert_eq!(run.counts[&NodeId(2)], 3);
    assert_eq!(run.queue, [3, 4, 2].map(NodeId));
}

#[test]
fn ties_follow_the_use_list() {
    let queue = |[first, second]: [u32; 2]| {
        Edges(vec![(2, 3), (2, 4), (first, 5), (second, 5)]).run(2, Algorithm::Dominance).queue
    };
    assert_eq!(queue([3, 4]), [5, 3, 4, 2].map(NodeId));
    assert_eq!(queue([4, 3]), [5, 4, 3, 2].map(NodeId));
}

#[test]
fn a_cycle_ends_the_walk() {
    let below = Edges(vec![(2, 3), (3, 4), (4, 3)]).run(2, Algorithm::Dominance);
    assert_eq!(below.outside, [Outside { node: NodeId(3), kept_out_by: NodeId(4) }]);
    let through_the_root = Edges(vec![(2, 3), (3, 2)]).run(2, Algorithm::Dominance);
    assert_eq!(through_the_root.unreached(), [2, 3].map(NodeId));
}

#[test]
fn depth_needs_no_stack() {
    // The root uses both ends of a chain, so deciding on the far end walks all of it.
    const LAST: u32 = 100_000;
    let operands = |NodeId(node)| match node {
        0 => vec![NodeId(LAST), NodeId(1)],
        LAST => Vec::new(),
        _ => vec![NodeId(node + 1)],
    };
    let users = |NodeId(node)| [node - 1].into_iter().chain((node == LAST).then_some(0)).map(NodeId).collect();
    let run =
        Run::new(NodeId(0), Algorithm::Dominance, operands, |node| if node.0 == 0 { vec![] } else { users(node) });
    assert!(run.order().eq((0..=LAST).map(NodeId)));
}
