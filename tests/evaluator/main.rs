//! The evaluator, against LLVM's own tools, an emulator, and values derived from the definitions.

use std::path::Path;

use dagscope::internal::{
    Dag, Datum, Node, NodeId, Program, Reader, Shape, StepId, TargetInfo, Trace, Type, Undef, Value, byte_sources,
    sample,
};
use fastrand::Rng;

#[cfg(feature = "llvm-tests")]
mod against_lli;
#[cfg(feature = "llvm-tests")]
mod against_llvm;
#[cfg(feature = "llvm-tests")]
mod against_qemu;
#[cfg(feature = "llvm-tests")]
mod against_z3;
mod by_hand;
mod properties;
mod rows;

/// Adds a node.
fn add(dag: &mut Dag, opcode: &str, types: &str, operands: &[Value], flags: &str, detail: &str) -> Value {
    let (id, opcode, types) = (NodeId(dag.len() as u32), opcode.into(), types.into());
    let (operands, flags, detail) = (operands.into(), flags.into(), detail.into());
    dag.insert(Node { id, opcode, types, operands, flags, detail, ..Node::default() }.into());
    id.into()
}

fn fixture(name: &str) -> Trace {
    let file = std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)).unwrap();
    let (mut reader, mut trace) = (Reader::new(&file[..]), Trace::default());
    while let Some(event) = reader.next_event().unwrap() {
        trace.push(event).unwrap();
    }
    trace
}

#[test]
fn real_llvms_element_by_element_shuffle_keeps_its_lanes() {
    let trace = fixture("hvx-repeats.dagtrace");
    let [first, last] = [StepId::FIRST, trace.steps().last()].map(|step| trace.state_after(step).dag);
    let sources = |dag: &Dag| {
        let find = |opcode| dag.nodes().find(|node| node.opcode == opcode).unwrap();
        byte_sources(dag, &find("CopyToReg").operands[2..3], &[find("CopyFromReg").id.into()]).unwrap().remove(0)
    };
    assert!(last.nodes().any(|node| node.opcode == "V6_vinsertwr"));
    assert_eq!(sources(&last).iter().flatten().count(), 64);
    assert_eq!(sources(&last), sources(&first));
}

#[test]
fn real_llvms_hvx_selection_has_the_lanes_of_its_mask() {
    let trace = fixture("hvx-permute.dagtrace");
    let mask: Vec<_> = (0..128).map(|lane| Some((11 + 37 * lane) % 128)).collect();
    for step in trace.steps().iter() {
        let dag = trace.state_after(step).dag;
        let find = |opcode| dag.nodes().find(|node| node.opcode == opcode).unwrap();
        let (output, input) = (find("CopyToReg").operands[2], find("CopyFromReg").id.into());
        assert_eq!(byte_sources(&dag, &[output], &[input]).unwrap()[0], mask, "step {step}");
    }
    assert!(trace.state_after(trace.steps().last()).dag.nodes().any(|node| node.opcode == "V6_vdelta"));
    assert!(!TargetInfo::of(&trace.functions()[0].function).big_endian);
}

#[test]
fn a_deep_graph_needs_no_stack_and_a_cycle_is_refused() {
    let mut dag = Dag::default();
    let input = add(&mut dag, "load", "i200", &[], "", "");
    let last = (0..100_000).fold(input, |last, _| add(&mut dag, "xor", "i200", &[last, input], "", ""));
    let program = Program::new(&dag, &[last], TargetInfo::default(), |_| false).unwrap();
    let datum: Datum = sample(Shape { lanes: 1, width: 200 }, &mut Rng::with_seed(1));
    assert_eq!(program.run(Undef::Choose(0), |_, _| datum.clone()).unwrap(), std::slice::from_ref(&datum));
    assert!(datum.refines(&datum));

    let itself = NodeId(dag.len() as u32).into();
    add(&mut dag, "abs", "i8", &[itself], "", "");
    assert!(Program::new(&dag, &[itself], TargetInfo::default(), |_| false).is_err());
    assert!(Program::new(&dag, &[itself], TargetInfo::default(), |_| true).is_ok());
}

pub fn shape_named(name: &str) -> Shape {
    Shape::fixed(Type::parse(name)).unwrap()
}
