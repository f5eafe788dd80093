//! Replaces a shuffle with the nodes of its plan.

use super::network::Mask;
use super::nodes::{WORD, constant, existing, immediate, machine, pool_load, target};
use super::plan::{Plan, plan};
use super::{Graph, MARKER};
use crate::graph::{NodeId, Opcode, Type, Value};
use crate::record::builtin::build::new_node;

/// `V6_valignbi` has a three-bit immediate.
pub const ALIGN_IMMEDIATES: usize = 8;

/// Whether the node is a shuffle that fills a vector of `length` bytes with elements of whole bytes.
pub fn fits(graph: &Graph, id: NodeId, length: usize) -> bool {
    let ty = graph.type_of(id.into());
    graph.op(id.into()) == Opcode::VectorShuffle
        && ty.bits() as usize == 8 * length
        && ty.scalar_bits().is_multiple_of(8)
}

/// Selects a shuffle that fits, and returns the markers it made, the one nearest to the result first.
pub fn shuffle(graph: &mut Graph, id: NodeId, entry: Value) -> Vec<NodeId> {
    let shuffle = graph.node(id).clone();
    let Some((first, second, lanes)) = graph.shuffle_parts(id.into()) else { return Vec::new() };
    let length = graph.type_of(first).bits() as usize / 8;
    let width = length / lanes.len();
    let mask: Vec<_> = (0..length).map(|byte| Some(lanes[byte / width]? * width + byte % width)).collect();

    graph.set_origin(shuffle.ir_line, shuffle.location.clone());
    let sources = [first, second];
    let (ty, bytes) = (graph.type_of(first), Type::vector(length as u32, Type::int(8)));
    let mut emitter = Emitter { graph, entry, sources, length, bytes, markers: Vec::new() };
    let result = match plan(&mask) {
        Some(Plan::Operand(operand)) => sources[operand],
        Some(plan) => emitter.emit(&plan),
        None => emitter.element_by_element(&mask),
    };
    let bypassed = emitter.bypass_cast_to_bytes(id, result);
    let result = emitter.cast(result, ty);
    let markers = emitter.markers.into_iter().rev().collect();
    graph.replace_value(id.into(), result);
    for unused in bypassed.into_iter().chain([id]) {
        graph.remove_if_dead(unused);
    }
    markers
}

struct Emitter<'a> {
    graph: &'a mut Graph,
    entry: Value,
    sources: [Value; 2],
    length: usize,
    /// The type of a vector of bytes.
    bytes: Type,
    markers: Vec<NodeId>,
}

impl Emitter<'_> {
    fn emit(&mut self, plan: &Plan) -> Value {
        match plan {
            Plan::Operand(operand) => self.source(*operand),
            Plan::Rotate(input, distance) => {
                let input = self.emit(input);
                self.align(input, input, *distance)
            }
            Plan::Align { low, start } => {
                let (low, high) = (self.source(*low), self.source(1 - low));
                self.align(low, high, *start)
            }
            Plan::Delta(input, control) => {
                let operands = [self.emit(input), self.control(control)];
                self.instruction("V6_vdelta", &operands)
            }
            Plan::ReverseDelta(input, control) => {
                let operands = [self.emit(input), self.control(control)];
                self.instruction("V6_vrdelta", &operands)
            }
            Plan::Mux(inputs, from_first) => {
                let (first, second) = (self.emit(&inputs[0]), self.emit(&inputs[1]));
                let flags: Vec<u8> = from_first.iter().map(|&first| if first { 0xff } else { 0 }).collect();
                let compared = [self.control(&flags), self.instruction("V6_vd0", &[])];
                let from_second = machine(self.graph, "V6_veqb", self.bytes.with_element(Type::int(1)), &compared);
                self.instruction("V6_vmux", &[from_second, second, first])
            }
        }
    }

    fn align(&mut self, low: Value, high: Value, start: usize) -> Value {
        let amount = immediate(self.graph, start as i32);
        if start < ALIGN_IMMEDIATES {
            return self.instruction("V6_valignbi", &[high, low, amount]);
        }
        let start = machine(self.graph, "A2_tfrsi", WORD, &[amount]);
        match low == high {
            true => self.instruction("V6_vror", &[low, start]),
            false => self.instruction("V6_valignb", &[high, low, start]),
        }
    }

    /// HVX can insert only word 0, so the vector rotates by a word after each, which is one full rotation in all.
    fn element_by_element(&mut self, mask: &Mask) -> Value {
        let mut vector = self.instruction("V6_vd0", &[]);
        for lanes in mask.chunks(4) {
            if let Some(word) = self.word(lanes) {
                vector = target(self.graph, "HexagonISD::VINSERTW0", self.bytes, &[vector, word]);
            }
            let distance = constant(self.graph, 4);
            vector = target(self.graph, "HexagonISD::VROR", self.bytes, &[vector, distance]);
        }
        self.mark(vector)
    }

    /// One word of the result, unless all of it is undefined. Bytes that are neighbours on both sides move together.
    fn word(&mut self, lanes: &Mask) -> Option<Value> {
        let neighbours = |a: &Option<usize>, b: &Option<usize>| a.is_some_and(|a| a % 4 != 3 && *b == Some(a + 1));
        let (mut word, mut place) = (None, 0);
        for field in lanes.chunk_by(neighbours) {
            if let Some(source) = field[0] {
                let mut part = self.extract(source, field.len());
                if place > 0 {
                    let shift = constant(self.graph, 8 * place);
                    part = self.graph.make(Opcode::Shl, &[WORD], &[part, shift]);
                }
                word = Some(word.map_or(part, |lower| self.graph.make(Opcode::Or, &[WORD], &[lower, part])));
            }
            place += field.len();
        }
        word
    }

    /// `count` bytes of one word of the sources, zero-extended.
    fn extract(&mut self, first: usize, count: usize) -> Value {
        let operands = [self.source(first / self.length), constant(self.graph, first % self.length / 4 * 4)];
        let word = target(self.graph, "HexagonISD::VEXTRACTW", WORD, &operands);
        if count == 4 {
            return word;
        }
        let operands = [word, constant(self.graph, 8 * count), constant(self.graph, 8 * (first % 4))];
        target(self.graph, "HexagonISD::EXTRACTU", WORD, &operands)
    }

    fn source(&mut self, operand: usize) -> Value {
        self.cast(self.sources[operand], self.bytes)
    }

    fn cast(&mut self, value: Value, ty: Type) -> Value {
        if self.graph.type_of(value) == ty { value } else { self.graph.make(Opcode::Bitcast, &[ty], &[value]) }
    }

    /// A shuffle that uses this one was selected before it, and can have the bytes without two casts between.
    fn bypass_cast_to_bytes(&mut self, shuffle: NodeId, result: Value) -> Option<NodeId> {
        let cast = existing(self.graph, &new_node(Opcode::Bitcast.name(), &[self.bytes], &[shuffle.into()]))?;
        let bytes = self.cast(result, self.bytes);
        self.graph.replace_value(cast.into(), bytes);
        Some(cast)
    }

    fn control(&mut self, bytes: &[u8]) -> Value {
        let load = pool_load(self.graph, self.entry, bytes);
        self.mark(load)
    }

    fn mark(&mut self, value: Value) -> Value {
        let marker = target(self.graph, MARKER, self.bytes, &[value]);
        self.markers.push(marker.node);
        marker
    }

    fn instruction(&mut self, opcode: &str, operands: &[Value]) -> Value {
        machine(self.graph, opcode, self.bytes, operands)
    }
}
