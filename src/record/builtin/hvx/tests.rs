use fastrand::Rng;

use super::*;
use crate::eval::byte_sources;
use crate::graph::{Dag, NodeClass, Opcode, Type, Value, syntax};

const ROUNDS: usize = 12;

type Lanes = Vec<Option<usize>>;

/// Selects a chain of shuffles, each of the one before and of the second argument. Has the evaluator check every
/// defined byte of the graph that the steps replay to, and returns that graph.
fn selected(length: usize, masks: &[Lanes], algorithm: Algorithm) -> Dag {
    let (mut graph, lanes) = (Graph::default(), masks[0].len());
    let (width, entry) = (length / lanes, graph.root());
    let ty = Type::vector(lanes as u32, Type::int(8 * width as u32));
    let inputs = [0, 1].map(|number| graph.leaf(Opcode::Register, ty, &format!(" %{number}")));
    let (mut result, mut expected): (Value, Lanes) = (inputs[0], (0..lanes).map(Some).collect());
    for mask in masks {
        result = graph.make_with_detail(Opcode::VectorShuffle, &[ty], &[result, inputs[1]], &syntax::mask(mask));
        expected = mask.iter().map(|&lane| expected.get(lane?).copied().unwrap_or(lane)).collect();
    }
    let root = graph.make_named(NodeClass::Generic, "return", &[Type::CHAIN], &[entry, result, inputs[0], inputs[1]]);
    graph.set_root(root);

    let mut dag = Dag::default();
    let mut replay = |_, _, effects: Effects| {
        effects.apply_to(&mut dag);
        Ok(())
    };
    replay(StepKind::Build, None, graph.take_effects()).unwrap();
    select_all(&mut graph, Some(length), algorithm, &mut replay).unwrap();

    let found = byte_sources(&dag, &dag.get(root.node).unwrap().operands[1..2], &inputs).unwrap().remove(0);
    for byte in 0..length {
        let source = expected[byte / width].map(|lane| lane * width + byte % width);
        assert!(source.is_none() || found[byte] == source, "byte {byte} of {masks:?} is {:?}", found[byte]);
    }
    let never_selected = ["EntryToken", "Register", "return", "bitcast", "TargetConstant", "TargetConstantPool"];
    let unselected =
        dag.nodes().find(|node| node.class != NodeClass::Machine && !never_selected.contains(&&*node.opcode));
    assert_eq!(unselected, None, "{masks:?}");
    dag
}

fn count(dag: &Dag, opcodes: &[&str]) -> usize {
    dag.nodes().filter(|node| opcodes.contains(&&*node.opcode)).count()
}

/// Both lengths with each element width, as the length and the number of lanes.
fn shapes() -> impl Iterator<Item = (usize, usize)> {
    let once = [64, 128].into_iter().flat_map(|length| [1, 2, 4, 8].map(|width| (length, length / width)));
    once.flat_map(|shape| [shape; ROUNDS])
}

/// `lanes` different lanes below `among`.
fn distinct(lanes: usize, among: usize, random: &mut Rng) -> Lanes {
    let mut all: Lanes = (0..among).map(Some).collect();
    random.shuffle(&mut all);
    all[..lanes].to_vec()
}

fn with_undefs(mask: Lanes, random: &mut Rng) -> Lanes {
    let share = random.choice([0, 0, 1, 5, 9]).unwrap();
    mask.into_iter().map(|lane| lane.filter(|_| random.u8(..10) >= share)).collect()
}

fn repeating(lanes: usize, among: usize, random: &mut Rng) -> Lanes {
    (0..lanes).map(|_| Some(random.usize(..among))).collect()
}

#[test]
fn any_permutation_takes_at_most_two_network_instructions() {
    let mut random = Rng::with_seed(1);
    for (length, lanes) in shapes() {
        let mask = with_undefs(distinct(lanes, lanes, &mut random), &mut random);
        let dag = selected(length, std::slice::from_ref(&mask), Algorithm::Dominance);
        let on_vectors = dag.nodes().filter(|node| node.opcode.starts_with("V6_") && node.opcode != "V6_vL32b_ai");
        assert!(on_vectors.count() <= 2, "{mask:?}");
    }
}

#[test]
fn random_masks_are_lane_exact_and_reach_every_instruction() {
    let mut random = Rng::with_seed(2);
    let mut unseen = vec!["V6_vror", "V6_valignb", "V6_valignbi", "V6_vdelta", "V6_vrdelta", "V6_vmux", "V6_extractw"];
    for (length, lanes) in shapes() {
        let (start, among) = (random.usize(..2 * lanes), lanes << random.usize(..2));
        let in_window = |lane: Option<usize>| Some((start + lane?) % (2 * lanes));
        let masks: [Lanes; 8] = [
            (0..lanes).map(|lane| Some((start + lane) % lanes + among - lanes)).collect(),
            (0..lanes).map(Some).map(in_window).collect(),
            distinct(lanes, lanes, &mut random).into_iter().map(in_window).collect(),
            distinct(lanes, lanes, &mut random).iter().map(|&lane| Some(lane? + lanes * random.usize(..2))).collect(),
            distinct(lanes, 2 * lanes, &mut random),
            repeating(lanes, among, &mut random),
            repeating(lanes, lanes + 2, &mut random),
            (0..lanes).map(|lane| Some(lane / (1 + start % 5))).collect(),
        ];
        for (kind, mask) in masks.into_iter().enumerate() {
            let dag = selected(length, &[with_undefs(mask, &mut random)], Algorithm::Dominance);
            unseen.retain(|opcode| count(&dag, &[opcode]) == 0);
            assert!(kind >= 5 || count(&dag, &["V6_extractw"]) == 0, "a mask without repeats must route");
            assert!(kind >= 2 || count(&dag, &["V6_vL32b_ai"]) == 0, "a rotation needs no control vector");
        }
    }
    assert_eq!(unseen, [""; 0]);
}

#[test]
fn chains_of_shuffles_are_lane_exact_in_either_order() {
    let (mut random, mut differences) = (Rng::with_seed(3), 0);
    for (length, lanes) in shapes().step_by(ROUNDS) {
        let (scattered, routed) = (repeating(lanes, lanes + 2, &mut random), distinct(lanes, lanes, &mut random));
        let masks = [scattered.clone(), routed.clone(), routed, scattered];
        let [new, old] = [Algorithm::Dominance, Algorithm::Old].map(|algorithm| selected(length, &masks, algorithm));
        let missed_immediates = ["S2_asl_r_r", "S2_extractu_rp"];
        assert_eq!(count(&new, &missed_immediates), 0);
        assert!(count(&new, &["bitcast"]) <= 3, "only the arguments and the result need casts");
        differences += count(&old, &missed_immediates);
    }
    assert!(differences > 0);
}

#[test]
fn equal_control_vectors_are_loaded_once() {
    let mask: Lanes = (0..64).map(|lane| Some((11 + 37 * lane) % 64)).collect();
    let dag = selected(64, &[mask.clone(), mask], Algorithm::Dominance);
    assert_eq!((count(&dag, &["V6_vdelta"]), count(&dag, &["V6_vL32b_ai"])), (2, 1));
}

#[test]
fn a_broadcast_takes_one_network() {
    let dag = selected(128, &[vec![Some(77); 128]], Algorithm::Dominance);
    assert_eq!(count(&dag, &["V6_vdelta", "V6_vrdelta"]), 1);
}

#[test]
fn an_ascending_mask_with_repeats_routes() {
    let mut random = Rng::with_seed(4);
    for (length, lanes) in shapes() {
        let mut mask = repeating(lanes, lanes, &mut random);
        mask.sort_unstable();
        let dag = selected(length, &[with_undefs(mask, &mut random)], Algorithm::Dominance);
        assert_eq!(count(&dag, &["V6_extractw"]), 0);
    }
}
