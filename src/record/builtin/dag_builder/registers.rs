//! Values in registers. A register has a type of the target's, so a value may be widened, or split into parts.

use super::chains::ENTRY;
use super::{Builder, Context, Fields};
use crate::graph::{Opcode, Type, Value};
use crate::record::builtin::target::Arch;

/// A value takes `count` registers of type `ty`.
#[derive(Clone, Copy)]
pub struct Parts {
    pub ty: Type,
    pub count: u32,
}

impl Context<'_> {
    pub(super) fn parts(&self, ty: Type) -> Parts {
        if ty.is_vector() {
            let widest = self.widest_vector();
            let splits = ty.bits() > widest && ty.bits().is_power_of_two() && (8..=64).contains(&ty.scalar_bits());
            let count = if splits && widest > 0 { ty.bits() / widest } else { 1 };
            return Parts { ty: Type::vector(ty.lanes() / count, ty.element()), count };
        }
        if !ty.is_integer() {
            return Parts { ty, count: 1 };
        }
        let (narrowest, widest) = match self.target.arch {
            Arch::X86_64 => (8, 64),
            Arch::AArch64 | Arch::Hexagon => (32, 64),
            Arch::Arm | Arch::Thumb2 | Arch::Thumb1 => (32, 32),
        };
        let bits = ty.bits().next_power_of_two().max(narrowest);
        Parts { ty: Type::int(bits.min(widest)), count: bits.div_ceil(widest) }
    }

    /// In bits. Where it is 0, a vector stays whole.
    fn widest_vector(&self) -> u32 {
        let has = |feature| self.target.feature(feature) == Some(true);
        match self.target.arch {
            Arch::X86_64 if has("avx512f") || has("avx512bw") || has("avx512vl") => 512,
            Arch::X86_64 if has("avx") || has("avx2") => 256,
            Arch::X86_64 | Arch::AArch64 | Arch::Arm | Arch::Thumb2 => 128,
            Arch::Hexagon => self.target.hvx_bytes().map_or(0, |bytes| 2 * 8 * bytes),
            Arch::Thumb1 => 0,
        }
    }

    pub(super) fn register_count(&self, types: &[Type]) -> u32 {
        types.iter().map(|&ty| self.parts(ty).count).sum()
    }
}

impl Builder<'_, '_> {
    /// Copies a value to the virtual registers from `first` on, for other blocks.
    pub(super) fn export(&mut self, fields: &[Value], first: u32) {
        let mut parts = Vec::new();
        for &field in fields {
            parts.extend(self.split_into_parts(
                field,
                self.context.parts(self.graph.type_of(field)),
                Opcode::AnyExtend,
            ));
        }
        let copy = |(number, part)| {
            let register = self.virtual_register(self.graph.type_of(part), number);
            self.graph.make(Opcode::CopyToReg, &[Type::CHAIN], &[ENTRY, register, part])
        };
        let copies: Vec<Value> = (first..).zip(parts).map(copy).collect();
        if !copies.is_empty() {
            let chain = self.token_factor(&copies);
            self.pending_exports.push(chain);
        }
    }

    pub(super) fn import(&mut self, types: &[Type], mut number: u32) -> Fields {
        let (mut fields, mut chain) = (Fields::new(), ENTRY);
        for &ty in types {
            let (parts, mut copies) = (self.context.parts(ty), Vec::new());
            for _ in 0..parts.count {
                let copy = self.copy_from(chain, parts.ty, number);
                copies.push(copy);
                (number, chain) = (number + 1, Value { result: 1, ..copy });
            }
            fields.push(self.join_parts(&copies, ty, None));
        }
        fields
    }

    pub(super) fn virtual_register(&mut self, ty: Type, number: u32) -> Value {
        self.graph.leaf(Opcode::Register, ty, &format!(" %{number}"))
    }

    pub(super) fn copy_from(&mut self, chain: Value, ty: Type, number: u32) -> Value {
        let register = self.virtual_register(ty, number);
        self.graph.make(Opcode::CopyFromReg, &[ty, Type::CHAIN], &[chain, register])
    }

    /// The value that `parts` hold, the lowest first. `assertion` tells what is known of the bits beyond it.
    pub(super) fn join_parts(&mut self, parts: &[Value], ty: Type, assertion: Option<Opcode>) -> Value {
        if ty.is_vector() && parts.len() > 1 {
            return self.graph.make(Opcode::ConcatVectors, &[ty], parts);
        }
        let mut whole = self.build_pairs(parts);
        let wide = self.graph.type_of(whole);
        if let Some(assertion) = assertion.filter(|_| wide.bits() > ty.bits()) {
            let narrow = self.graph.value_type(ty);
            whole = self.graph.make(assertion, &[wide], &[whole, narrow]);
        }
        if ty.is_integer() {
            return self.graph.cast(Opcode::Truncate, ty, whole);
        }
        if wide != ty {
            whole = self.graph.cast(Opcode::Truncate, Type::int(ty.bits()), whole);
        }
        self.graph.cast(Opcode::Bitcast, ty, whole)
    }

    fn build_pairs(&mut self, parts: &[Value]) -> Value {
        if let [only] = parts {
            return *only;
        }
        let (low, high) = parts.split_at(parts.len() / 2);
        let halves = [self.build_pairs(low), self.build_pairs(high)];
        self.graph.make(Opcode::BuildPair, &[Type::int(2 * self.graph.type_of(halves[0]).bits())], &halves)
    }

    /// The reverse of [`Self::join_parts`].
    pub(super) fn split_into_parts(&mut self, value: Value, parts: Parts, extension: Opcode) -> Vec<Value> {
        let ty = self.graph.type_of(value);
        if ty == parts.ty {
            return vec![value];
        }
        if ty.is_vector() {
            return (0..parts.count).map(|index| self.subvector(value, parts.ty, index * parts.ty.lanes())).collect();
        }
        let mut bits = parts.ty.bits() * parts.count;
        let integer = self.graph.cast(Opcode::Bitcast, Type::int(ty.bits()), value);
        let mut pieces = vec![self.graph.cast(extension, Type::int(bits), integer)];
        while bits > parts.ty.bits() {
            bits /= 2;
            let halves = pieces.into_iter().flat_map(|piece| [(piece, 1), (piece, 0)]);
            pieces = halves.map(|(piece, half)| self.half(piece, half, bits)).collect();
            pieces.chunks_mut(2).for_each(<[Value]>::reverse);
        }
        pieces
    }

    fn half(&mut self, whole: Value, half: u32, bits: u32) -> Value {
        let index = self.graph.constant(self.context.target.pointer(), half.into());
        let node = self.graph.node(whole.node);
        match self.graph.splat(whole) {
            Some(number) => self.graph.constant(Type::int(bits), number >> (half * bits)),
            None if node.op() == Opcode::BuildPair => node.operands[half as usize],
            None => self.graph.make(Opcode::ExtractElement, &[Type::int(bits)], &[whole, index]),
        }
    }
}
