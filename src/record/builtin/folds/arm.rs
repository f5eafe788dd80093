//! ARM's own combine.

use super::{FoldContext, Level};
use crate::graph::{NodeId, Opcode, Type, Value};
use crate::record::builtin::target::Arch;
use crate::trace::Commit;

/// `op (shl x, c2), c1 << c2` → `shl (op x, c1), c2`: LLVM's `PerformSHLSimplify`.
///
/// Afterwards `c1` fits an immediate, and each user takes the shift into its own instruction for free.
pub fn pull_shift_outside(cx: &mut FoldContext) -> Option<Value> {
    let has_shifted_operands = matches!(cx.target.arch, Arch::Arm | Arch::Thumb2);
    let is_candidate = matches!(cx.op, Opcode::Add | Opcode::Or | Opcode::Xor | Opcode::And) && cx.ty == Type::int(32);
    if !has_shifted_operands || !is_candidate || cx.level == Level::BeforeLegalizeTypes {
        return None;
    }
    let (shift, number) = cx.graph.with_constant(cx.node, cx.op)?;
    let (value, amount) = cx.graph.shifted(shift, Opcode::Shl)?;
    let immediate = number >> amount;
    let fits = immediate.unbounded_shr(immediate.trailing_zeros()) < 256;
    if immediate << amount != number || !fits || !cx.graph.users(cx.node.node).all(|user| takes_shift(cx, user)) {
        return None;
    }
    cx.is_silent = !cx.what_if.has(Commit::CommuteHook);
    if cx.is_silent {
        cx.effects.note = Some("The uses were replaced behind the worklist's back, so nothing is queued.".into());
    }
    let inner = cx.binary_with_constant(cx.op, value, immediate);
    Some(cx.binary_with_constant(Opcode::Shl, inner, amount.into()))
}

/// An instruction has room for one immediate or one shifted register.
fn takes_shift(cx: &FoldContext, user: NodeId) -> bool {
    let (graph, node) = (&cx.graph, cx.graph.node(user));
    let can_shift = matches!(
        graph.op(user.into()),
        Opcode::Add | Opcode::Sub | Opcode::And | Opcode::Or | Opcode::Xor | Opcode::Setcc
    );
    (can_shift || node.opcode == "ARMISD::CMP")
        && node.operands.iter().take(2).all(|&operand| !matches!(graph.op(operand), Opcode::Constant | Opcode::Shl))
}
