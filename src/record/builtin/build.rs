//! Making nodes. Like `SelectionDAG::getNode`, these return something simpler where that is trivial.

use smol_str::{SmolStr, ToSmolStr, format_smolstr};

use super::graph::Graph;
use super::integer::{self, ones, signed};
use crate::graph::{CondCode, Flags, Node, NodeClass, Opcode, Type, Value, syntax};

impl Graph {
    /// A generic node, with no simplification.
    pub fn make(&mut self, op: Opcode, types: &[Type], operands: &[Value]) -> Value {
        self.make_named(NodeClass::Generic, op.name(), types, operands)
    }

    /// For the opcodes that are known only by name, such as a target's own.
    pub fn make_named(&mut self, class: NodeClass, opcode: &str, types: &[Type], operands: &[Value]) -> Value {
        self.intern(Node { class, ..new_node(opcode, types, operands) })
    }

    /// `detail` has its punctuation: `<7>`, ` %0`.
    pub fn make_with_detail(&mut self, op: Opcode, types: &[Type], operands: &[Value], detail: &str) -> Value {
        self.intern(Node { detail: detail.into(), ..new_node(op.name(), types, operands) })
    }

    pub fn leaf(&mut self, op: Opcode, ty: Type, detail: &str) -> Value {
        self.make_with_detail(op, &[ty], &[], detail)
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.leaf(Opcode::Undef, ty, "")
    }

    pub fn poison(&mut self, ty: Type) -> Value {
        self.leaf(Opcode::Poison, ty, "")
    }

    /// The operand that names a type.
    pub fn value_type(&mut self, named: Type) -> Value {
        self.leaf(Opcode::ValueType, Type::CHAIN, &format!(":{named}"))
    }

    pub fn cond_code(&mut self, code: CondCode) -> Value {
        self.make_named(NodeClass::Generic, code.name(), &[Type::CHAIN], &[])
    }

    /// The number is cut to the type, and is in every lane of a vector.
    pub fn constant(&mut self, ty: Type, number: u128) -> Value {
        let scalar =
            self.leaf(Opcode::Constant, ty.element(), &format_smolstr!("<{}>", signed(number, ty.scalar_bits())));
        self.broadcast(ty, scalar)
    }

    /// The scalar in every lane of `ty`, or the scalar itself if `ty` is no vector.
    pub fn broadcast(&mut self, ty: Type, scalar: Value) -> Value {
        if ty.is_vector() { self.build_vector(ty, &vec![scalar; ty.lanes() as usize]) } else { scalar }
    }

    fn constant_of_lanes(&mut self, ty: Type, numbers: &[u128]) -> Value {
        let lanes: Vec<Value> = numbers.iter().map(|&number| self.constant(ty.element(), number)).collect();
        if ty.is_vector() { self.build_vector(ty, &lanes) } else { lanes[0] }
    }

    pub fn build_vector(&mut self, ty: Type, lanes: &[Value]) -> Value {
        self.make(Opcode::BuildVector, &[ty], lanes)
    }

    pub fn binary(&mut self, op: Opcode, mut left: Value, mut right: Value, flags: Flags) -> Value {
        if op.is_reassociable() && self.is_constant(left) && !self.is_constant(right) {
            (left, right) = (right, left);
        }
        self.constant_fold_binary(op, left, right)
            .or_else(|| self.drop_identity_operand(op, left, right))
            .unwrap_or_else(|| {
                let named =
                    [(flags.nuw, "nuw"), (flags.nsw, "nsw"), (flags.exact, "exact"), (flags.disjoint, "disjoint")];
                let flags = named.iter().filter(|flag| flag.0).map(|flag| flag.1).collect::<Vec<_>>().join(" ").into();
                self.intern(Node { flags, ..new_node(op.name(), &[self.type_of(left)], &[left, right]) })
            })
    }

    pub(super) fn constant_fold_binary(&mut self, op: Opcode, left: Value, right: Value) -> Option<Value> {
        let (ty, lanes) = (self.type_of(left), self.constant_lanes(left)?.into_iter().zip(self.constant_lanes(right)?));
        let numbers: Option<Vec<u128>> =
            lanes.map(|(left, right)| integer::binary(op, left, right, ty.scalar_bits())).collect();
        Some(self.constant_of_lanes(ty, &numbers?))
    }

    pub(super) fn drop_identity_operand(&self, op: Opcode, left: Value, right: Value) -> Option<Value> {
        let neutral = match op {
            Opcode::Add | Opcode::Sub | Opcode::Or | Opcode::Xor | Opcode::Shl | Opcode::Srl | Opcode::Sra => 0,
            Opcode::And => ones(self.type_of(left).scalar_bits()),
            _ => return None,
        };
        (self.splat(right)? == neutral).then_some(left)
    }

    /// An extension, a truncation or a bitcast.
    pub fn cast(&mut self, op: Opcode, ty: Type, value: Value) -> Value {
        if self.type_of(value) == ty {
            return value;
        }
        let simpler = self.constant_fold_cast(op, ty, value).or_else(|| self.merged_casts(op, ty, value));
        simpler.unwrap_or_else(|| self.make(op, &[ty], &[value]))
    }

    /// Truncates, or extends with `extension`, as the widths ask.
    pub fn resize(&mut self, extension: Opcode, ty: Type, value: Value) -> Value {
        self.cast(if ty.bits() < self.type_of(value).bits() { Opcode::Truncate } else { extension }, ty, value)
    }

    pub(super) fn constant_fold_cast(&mut self, op: Opcode, ty: Type, value: Value) -> Option<Value> {
        let from = self.type_of(value).scalar_bits();
        let convert = |number| if op == Opcode::SignExtend { signed(number, from).cast_unsigned() } else { number };
        let numbers: Vec<u128> = self.constant_lanes(value)?.into_iter().map(convert).collect();
        (op != Opcode::Bitcast).then(|| self.constant_of_lanes(ty, &numbers))
    }

    pub(super) fn merged_casts(&mut self, outer: Opcode, ty: Type, value: Value) -> Option<Value> {
        let inner = self.op(value);
        let [source] = self.operands(value, inner).filter(|_| inner.is_bitwise_cast())?;
        let merged = match (outer, inner) {
            _ if outer == inner => inner,
            (Opcode::AnyExtend, _) | (Opcode::Truncate, _) if inner.is_extension() => inner,
            (Opcode::SignExtend, Opcode::ZeroExtend) => inner,
            _ => return None,
        };
        // It is not merged further, so that a chain of any length costs no stack.
        let narrows = merged != Opcode::Bitcast && ty.bits() < self.type_of(source).bits();
        let op = if narrows { Opcode::Truncate } else { merged };
        Some(if self.type_of(source) == ty { source } else { self.make(op, &[ty], &[source]) })
    }

    pub fn setcc(&mut self, ty: Type, left: Value, right: Value, condition: CondCode) -> Value {
        let code = self.cond_code(condition);
        let computed = self.constant_fold_setcc(ty, left, right, condition);
        computed.unwrap_or_else(|| self.make(Opcode::Setcc, &[ty], &[left, right, code]))
    }

    pub(super) fn constant_fold_setcc(&mut self, ty: Type, left: Value, right: Value, code: CondCode) -> Option<Value> {
        let bits = self.type_of(left).scalar_bits();
        let lanes = self.constant_lanes(left)?.into_iter().zip(self.constant_lanes(right)?);
        let answers: Vec<u128> = lanes.map(|(left, right)| integer::holds(code, left, right, bits).into()).collect();
        Some(self.constant_of_lanes(ty, &answers))
    }

    /// A `vselect` if the condition is a vector.
    pub fn select(&mut self, condition: Value, one: Value, other: Value) -> Value {
        let op = if self.type_of(condition).is_vector() { Opcode::Vselect } else { Opcode::Select };
        let simpler = self.simplify_select(condition, one, other);
        simpler.unwrap_or_else(|| self.make(op, &[self.type_of(one)], &[condition, one, other]))
    }

    pub(super) fn simplify_select(&self, condition: Value, one: Value, other: Value) -> Option<Value> {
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
            if follows(&mask, |index| index) {
                return left;
            }
        }
        self.make_with_detail(Opcode::VectorShuffle, &[ty], &[left, right], &syntax::mask(&mask))
    }
}

/// A generic node for [`Graph::intern`], with no flags and no detail.
pub fn new_node(opcode: &str, types: &[Type], operands: &[Value]) -> Node {
    let types = match types {
        [only] => only.to_smolstr(),
        _ => SmolStr::from(types.iter().map(Type::to_string).collect::<Vec<_>>().join(",")),
    };
    Node { opcode: opcode.into(), types: types.into(), operands: operands.into(), ..Node::default() }
}

/// Whether each lane of a shuffle mask is `pattern` of its index. An undefined lane fits any pattern.
pub fn follows(mask: &[Option<usize>], pattern: impl Fn(usize) -> usize) -> bool {
    mask.iter().enumerate().all(|(index, lane)| lane.is_none_or(|lane| lane == pattern(index)))
}
