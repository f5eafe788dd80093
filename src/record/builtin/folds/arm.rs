//! ARM's own combine.

use super::{Level, Site};
use crate::graph::{NodeId, Type, Value};
use crate::record::builtin::op::Op;
use crate::record::builtin::target::Arch;
use crate::trace::Commit;

/// `op (shl x, c2), c1 << c2` → `shl (op x, c1), c2`: LLVM's `PerformSHLSimplify`.
///
/// Afterwards `c1` fits an immediate, and each user takes the shift into its own instruction for free.
pub fn pull_shift_outside(site: &mut Site) -> Option<Value> {
    let has_shifted_operands = matches!(site.target.arch, Arch::Arm | Arch::Thumb2);
    let is_candidate = matches!(site.op, Op::Add | Op::Or | Op::Xor | Op::And) && site.ty == Type::int(32);
    if !has_shifted_operands || !is_candidate || site.level == Level::BeforeLegalizeTypes {
        return None;
    }
    let (shift, number) = site.graph.with_constant(site.node, site.op)?;
    let (value, amount) = site.graph.shifted(shift, Op::Shl)?;
    let immediate = number >> amount;
    let fits = immediate.unbounded_shr(immediate.trailing_zeros()) < 256;
    if immediate << amount != number || !fits || !site.graph.users(site.node.node).all(|user| takes_shift(site, user)) {
        return None;
    }
    site.is_silent = !site.what_if.has(Commit::CommuteHook);
    if site.is_silent {
        site.told.note = Some("The uses were replaced behind the worklist's back, so nothing is queued.".into());
    }
    let inner = site.with_number(site.op, value, immediate);
    Some(site.with_number(Op::Shl, inner, amount.into()))
}

/// An instruction has room for one immediate or one shifted register.
fn takes_shift(site: &Site, user: NodeId) -> bool {
    let (graph, node) = (&site.graph, site.graph.node(user));
    let can_shift = matches!(graph.op(user.into()), Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor | Op::SetCc);
    (can_shift || node.opcode == "ARMISD::CMP")
        && node.operands.iter().take(2).all(|&operand| !matches!(graph.op(operand), Op::Constant | Op::Shl))
}
