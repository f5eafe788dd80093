//! The rules that `ISDOpcodes.h` and `SelectionDAG::getNode` give for the types of a generic node's operands.

use smallvec::SmallVec;

use crate::graph::{Dag, Node, NodeClass, Opcode, Scalar, Type};

/// The rule that the node breaks, if all its types are known.
pub fn mismatch(dag: &Dag, node: &Node) -> Option<&'static str> {
    use Opcode::*;
    if node.class != NodeClass::Generic || matches!(node.op(), Other | TokenFactor) {
        return None;
    }
    let is_known = |ty: &Type| ty.scalar != Scalar::Unknown;
    let result = node.value_type(0).filter(is_known)?;
    let operands = node.operands.iter().map(|&value| dag.type_of(value).filter(is_known));
    let operands: SmallVec<[Type; 4]> = operands.collect::<Option<_>>()?;
    let shape = |ty: Type| ty.with_element(Type::int(1));
    let unless = |holds: bool, rule| (!holds).then_some(rule);
    let all_like_result = |types: &[Type]| unless(types.iter().all(|&ty| ty == result), SAME_AS_RESULT);
    let same_lanes = |ty: Type| unless(shape(ty) == shape(result), "operand and result must have as many lanes");
    match (node.op(), &operands[..]) {
        (Add | Sub | Mul | Udiv | Sdiv | Urem | Srem | Mulhu | Mulhs | And | Or | Xor, _)
        | (Smin | Smax | Umin | Umax | Uaddsat | Usubsat | Saddsat | Ssubsat | Abdu | Abds, _)
        | (Avgflooru | Avgfloors | Avgceilu | Avgceils | UmulLohi | SmulLohi | Abs | Bswap | Bitreverse, _)
        | (Uaddo | Saddo | Usubo | Ssubo | Umulo | Smulo, _) => {
            all_like_result(&operands).or(unless(result.is_integer(), "it takes integers"))
        }
        (Fadd | Fsub | Fmul | Fdiv | Frem | Fma, _) => {
            all_like_result(&operands).or(unless(result.is_float(), "it takes floating-point numbers"))
        }
        (Freeze | VectorShuffle, _) => all_like_result(&operands),
        (Shl | Srl | Sra | Rotl | Rotr, &[value, amount]) => {
            all_like_result(if result.is_vector() { &operands } else { std::slice::from_ref(&value) })
                .or(unless(amount.is_integer(), "its amount must be an integer"))
        }
        (SignExtendInreg | InsertVectorElt | Fcopysign, [first, ..]) => {
            unless(*first == result, "its first operand must have the type of its result")
        }
        (Setcc, &[left, right, _]) => unless(left == right, "it must compare values of one type").or(same_lanes(left)),
        (Select, [_, values @ ..]) => all_like_result(values),
        (Vselect, [mask, values @ ..]) => all_like_result(values).or(same_lanes(*mask)),
        (SelectCc, &[left, right, yes, no, _]) => {
            unless(left == right, "it must compare values of one type").or(all_like_result(&[yes, no]))
        }
        (ZeroExtend | SignExtend | AnyExtend | FpExtend, &[from]) => {
            same_lanes(from).or(unless(from.scalar_bits() <= result.scalar_bits(), "it must not make a value narrower"))
        }
        (Truncate | FpRound, &[from, ..]) => {
            same_lanes(from).or(unless(from.scalar_bits() >= result.scalar_bits(), "it must not make a value wider"))
        }
        (SintToFp | UintToFp | FpToSint | FpToUint, &[from]) => same_lanes(from),
        (Bitcast, &[from]) => unless(
            (from.bits(), from.is_scalable) == (result.bits(), result.is_scalable)
                || from.bits().min(result.bits()) == 0,
            "operand and result must have one size",
        ),
        (BuildPair, &[low, high]) => unless(
            low == high && 2 * u64::from(low.bits()) == u64::from(result.bits()),
            "its operands must be two halves of its result",
        ),
        (BuildVector, [first, ..]) => {
            let is_wider = first.is_integer() && result.is_integer() && first.bits() > result.scalar_bits();
            let fits = !first.is_vector() && (*first == result.element() || is_wider);
            unless(operands.len() == result.lanes() as usize, "it must have an operand for each lane").or(unless(
                fits && operands.iter().all(|ty| ty == first),
                "its operands must have one type, that of a lane",
            ))
        }
        (ConcatVectors, [first, ..]) => unless(
            operands.iter().all(|ty| ty == first)
                && first.scalar == result.scalar
                && first.lanes() as usize * operands.len() == result.lanes() as usize,
            "its operands must have one type, and the lanes of its result together",
        ),
        (ExtractSubvector, &[whole, _]) => unless(is_part(result, whole), "its result must be a part of its operand"),
        (InsertSubvector, &[whole, part, _]) => {
            unless(whole == result && is_part(part, whole), "it must insert a part of its result into the whole")
        }
        (ExtractVectorElt, &[vector, _]) => unless(vector.is_vector(), "its first operand must be a vector"),
        (Load | Store, [chain, ..]) => unless(*chain == Type::CHAIN, "its first operand must be a chain"),
        _ => None,
    }
}

const SAME_AS_RESULT: &str = "its operands must have the type of its result";

fn is_part(part: Type, whole: Type) -> bool {
    let fits = part.is_scalable != whole.is_scalable || part.lanes() <= whole.lanes();
    part.is_vector() && whole.is_vector() && part.scalar == whole.scalar && fits
}
