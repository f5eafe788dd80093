//! Loads from the constant pool, which hold the permutes' control vectors.

use dashu_int::IBig;

use crate::eval::context::{NodeContext, OpSemantics};
use crate::eval::datum::{Lane, Shape};
use crate::graph::{Opcode, Type, bracketed};

/// A load of a whole pool entry, which is spelled `<<4 x i8> <i8 1, i8 -2, i8 undef, i8 0>> 0`.
pub fn load(cx: &NodeContext, address: usize) -> Option<OpSemantics> {
    const WRAPPERS: [&str; 3] = ["HexagonISD::CP", "HexagonISD::ISEL", "A2_tfrsi"];
    let chain = std::iter::successors(cx.operand_node(address), |node| {
        cx.dag.get(node.operands.first().filter(|_| WRAPPERS.contains(&&*node.opcode))?.node).map(|node| &**node)
    });
    let entry = chain
        .take(WRAPPERS.len() + 1)
        .find(|node| matches!(node.op(), Opcode::ConstantPool | Opcode::TargetConstantPool))?;
    let constant = bracketed(entry.detail.split(" [TF=").next()?.strip_suffix(" 0")?)?;
    let (ty, elements) = constant.strip_prefix('<')?.split_once("> ")?;
    let stored =
        Shape::fixed(Type::parse(&format!("v{}", ty.replace(" x ", "")))).filter(|x| x.bits() == cx.shape.bits())?;
    let lane = |text: &str| match text.rsplit(' ').next()? {
        "undef" => Some(Lane::undef(stored.width)),
        "poison" => Some(Lane::POISON),
        "zeroinitializer" => Some(Lane::default()),
        number => Some(Lane::new(number.parse::<IBig>().ok()?, stored.width)),
    };
    let lanes: Vec<Lane> = match bracketed(elements) {
        Some(list) => list.split(", ").map(lane).collect::<Option<_>>()?,
        None => vec![lane(elements.trim_end_matches(')'))?; stored.lanes],
    };
    let datum = (lanes.len() == stored.lanes).then(|| stored.filled(|at| lanes[at].clone()))?;
    cx.constant(datum.bitcast_to(cx.shape.width, cx.target.big_endian))
}
