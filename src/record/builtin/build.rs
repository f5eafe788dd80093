//! Making nodes. Like `SelectionDAG::getNode`, these return something simpler where that is plain to see.

use smol_str::{SmolStr, ToSmolStr, format_smolstr};

use super::graph::Graph;
use super::integer::{self, ones, signed};
use super::op::{Condition, Flags, Op};
use crate::graph::{Node, NodeClass, Type, Value, syntax};

impl Graph {
    /// Any node, as it is. An opcode with `::` is a target's.
    pub fn make(&mut self, opcode: &str, types: &[Type], operands: &[Value]) -> Value {
        self.intern(draft(opcode, types, operands)).into()
    }

    /// `detail` has its punctuation: `<7>`, ` %0`.
    pub fn leaf(&mut self, opcode: &str, ty: Type, detail: &str) -> Value {
        self.intern(Node { detail: detail.into(), ..draft(opcode, &[ty], &[]) }).into()
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.leaf("undef", ty, "")
    }

    pub fn poison(&mut self, ty: Type) -> Value {
        self.leaf("poison", ty, "")
    }

    /// The number is cut to the type, and is in every lane of a vector.
    pub fn constant(&mut self, ty: Type, number: u128) -> Value {
        let scalar = self.leaf("Constant", ty.element(), &format_smolstr!("<{}>", signed(number, ty.scalar_bits())));
        if ty.is_vector() { self.build_vector(ty, &vec![scalar; ty.lanes() as usize]) } else { scalar }
    }

    fn constant_of_lanes(&mut self, ty: Type, numbers: &[u128]) -> Value {
        let lanes: Vec<Value> = numbers.iter().map(|&number| self.constant(ty.element(), number)).collect();
        if ty.is_vector() { self.build_vector(ty, &lanes) } else { lanes[0] }
    }

    pub fn build_vector(&mut self, ty: Type, lanes: &[Value]) -> Value {
        self.make(Op::BuildVector.name(), &[ty], lanes)
    }

    pub fn binary(&mut self, op: Op, mut left: Value, mut right: Value, flags: Flags) -> Value {
        if op.is_commutative() && self.is_constant(left) && !self.is_constant(right) {
            (left, right) = (right, left);
        }
        self.computed_binary(op, left, right).or_else(|| self.without_neutral(op, left, right)).unwrap_or_else(|| {
            let node = draft(op.name(), &[self.type_of(left)], &[left, right]);
            self.intern(Node { flags: flags.text().into(), ..node }).into()
        })
    }

    pub(super) fn computed_binary(&mut self, op: Op, left: Value, right: Value) -> Option<Value> {
        let (ty, lanes) = (self.type_of(left), self.constant_lanes(left)?.into_iter().zip(self.constant_lanes(right)?));
        let numbers: Option<Vec<u128>> =
            lanes.map(|(left, right)| integer::binary(op, left, right, ty.scalar_bits())).collect();
        Some(self.constant_of_lanes(ty, &numbers?))
    }

    pub(super) fn without_neutral(&self, op: Op, left: Value, right: Value) -> Option<Value> {
        let neutral = match op {
            Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::Srl | Op::Sra => 0,
            Op::And => ones(self.type_of(left).scalar_bits()),
            _ => return None,
        };
        (self.splat(right)? == neutral).then_some(left)
    }

    /// An extension, a truncation or a bitcast.
    pub fn cast(&mut self, op: Op, ty: Type, value: Value) -> Value {
        if self.type_of(value) == ty {
            return value;
        }
        let simpler = self.computed_cast(op, ty, value).or_else(|| self.merged_casts(op, ty, value));
        simpler.unwrap_or_else(|| self.make(op.name(), &[ty], &[value]))
    }

    /// Truncates, or extends with `extension`, as the widths ask.
    pub fn resize(&mut self, extension: Op, ty: Type, value: Value) -> Value {
        self.cast(if ty.bits() < self.type_of(value).bits() { Op::Truncate } else { extension }, ty, value)
    }

    pub(super) fn computed_cast(&mut self, op: Op, ty: Type, value: Value) -> Option<Value> {
        let from = self.type_of(value).scalar_bits();
        let convert = |number| if op == Op::SignExtend { signed(number, from).cast_unsigned() } else { number };
        let numbers: Vec<u128> = self.constant_lanes(value)?.into_iter().map(convert).collect();
        (op != Op::Bitcast).then(|| self.constant_of_lanes(ty, &numbers))
    }

    pub(super) fn merged_casts(&mut self, outer: Op, ty: Type, value: Value) -> Option<Value> {
        let inner = self.op(value);
        let [source] = self.operands(value, inner).filter(|_| inner.is_cast())?;
        let merged = match (outer, inner) {
            _ if outer == inner => inner,
            (Op::AnyExtend, _) | (Op::Truncate, _) if inner.is_extension() => inner,
            (Op::SignExtend, Op::ZeroExtend) => inner,
            _ => return None,
        };
        // It is not merged further, so that a chain of any length costs no stack.
        let narrows = merged != Op::Bitcast && ty.bits() < self.type_of(source).bits();
        let name = if narrows { Op::Truncate.name() } else { merged.name() };
        Some(if self.type_of(source) == ty { source } else { self.make(name, &[ty], &[source]) })
    }

    pub fn setcc(&mut self, ty: Type, left: Value, right: Value, condition: Condition) -> Value {
        let code = self.leaf(condition.name(), Type::CHAIN, "");
        let computed = self.computed_setcc(ty, left, right, condition);
        computed.unwrap_or_else(|| self.make(Op::SetCc.name(), &[ty], &[left, right, code]))
    }

    pub(super) fn computed_setcc(&mut self, ty: Type, left: Value, right: Value, code: Condition) -> Option<Value> {
        let bits = self.type_of(left).scalar_bits();
        let lanes = self.constant_lanes(left)?.into_iter().zip(self.constant_lanes(right)?);
        let answers: Vec<u128> = lanes.map(|(left, right)| integer::holds(code, left, right, bits).into()).collect();
        Some(self.constant_of_lanes(ty, &answers))
    }

    /// A `vselect` if the condition is a vector.
    pub fn select(&mut self, condition: Value, one: Value, other: Value) -> Value {
        let op = if self.type_of(condition).is_vector() { Op::VSelect } else { Op::Select };
        let plain = self.plain_choice(condition, one, other);
        plain.unwrap_or_else(|| self.make(op.name(), &[self.type_of(one)], &[condition, one, other]))
    }

    pub(super) fn plain_choice(&self, condition: Value, one: Value, other: Value) -> Option<Value> {
        if one == other { Some(one) } else { self.splat(condition).map(|truth| if truth == 0 { other } else { one }) }
    }

    /// In LLVM's canonical form: an unused or repeated input is `undef`, and is the second.
    pub fn shuffle(&mut self, mut left: Value, mut right: Value, mask: &[Option<usize>]) -> Value {
        let (ty, lanes) = (self.type_of(left), mask.len());
        let source = |lane: usize| if lane < lanes { left } else { right };
        let defined = mask.iter().map(|lane| lane.filter(|&lane| !self.is_undefined(source(lane))));
        let mut mask: Vec<Option<usize>> = defined.collect();
        let [uses_left, uses_right] = [true, false].map(|side| mask.iter().flatten().any(|&it| (it < lanes) == side));
        if !uses_left && !uses_right {
            return self.undef(ty);
        }
        if !uses_left || !uses_right || left == right {
            (left, right) = if uses_left { (left, right) } else { (right, left) };
            if !self.is_undefined(right) {
                right = self.undef(ty);
            }
            mask.iter_mut().flatten().for_each(|lane| *lane %= lanes);
            if mask.iter().enumerate().all(|(index, lane)| lane.is_none_or(|lane| lane == index)) {
                return left;
            }
        }
        let node = draft(Op::Shuffle.name(), &[ty], &[left, right]);
        self.intern(Node { detail: syntax::mask(&mask).into(), ..node }).into()
    }
}

/// A node for [`Graph::intern`], with no flags and no detail.
pub fn draft(opcode: &str, types: &[Type], operands: &[Value]) -> Node {
    let types = match types {
        [only] => only.to_smolstr(),
        _ => SmolStr::from(types.iter().map(Type::to_string).collect::<Vec<_>>().join(",")),
    };
    let class = if opcode.contains("::") { NodeClass::Target } else { NodeClass::Generic };
    Node { opcode: opcode.into(), types: types.into(), operands: operands.into(), class, ..Node::default() }
}
