//! Lanes and shuffles. A `vector_shuffle` keeps its inputs' length, so other shuffles are built from several nodes.

use super::{Builder, Lowered};
use crate::graph::{Opcode, Type, Value};
use crate::ir::{self, Operand, Operation};

type Mask = [Option<usize>];

impl Builder<'_, '_> {
    /// `insertelement` or `extractelement`.
    pub(super) fn element(&mut self, op: &Operation) -> Lowered<Value> {
        let mut operands = self.operand_values(op)?;
        if let Some(index) = operands.last_mut() {
            *index = self.graph.resize(Opcode::ZeroExtend, self.context.target.pointer(), *index);
        }
        let opcode = if op.opcode == "insertelement" { Opcode::InsertVectorElt } else { Opcode::ExtractVectorElt };
        Ok(self.graph.make(opcode, &[self.context.value_type(&op.result)?], &operands))
    }

    pub(super) fn shuffle(&mut self, op: &Operation) -> Lowered<Value> {
        let inputs = [self.value(&op.operands[0])?, self.value(&op.operands[1])?];
        let (ty, lanes) = (self.context.value_type(&op.result)?, self.graph.type_of(inputs[0]).lanes() as usize);
        let mask = mask(&op.operands[2], ty.lanes() as usize, 2 * lanes)?;
        Ok(match mask.len().cmp(&lanes) {
            std::cmp::Ordering::Equal => self.graph.shuffle(inputs[0], inputs[1], &mask),
            std::cmp::Ordering::Greater => self.lengthen(inputs, &mask, ty, lanes),
            std::cmp::Ordering::Less => self.shorten(inputs, &mask, ty, lanes),
        })
    }

    /// Whole inputs side by side if that is all it is; else a shuffle of inputs padded with `undef`.
    fn lengthen(&mut self, inputs: [Value; 2], mask: &Mask, ty: Type, lanes: usize) -> Value {
        let input_type = self.graph.type_of(inputs[0]);
        let whole_input = |piece: &Mask| {
            let source = piece.iter().flatten().next().map(|lane| lane / lanes);
            let in_place =
                |(at, lane): (usize, &Option<usize>)| lane.is_none() || *lane == source.map(|it| it * lanes + at);
            (piece.len() == lanes && piece.iter().enumerate().all(in_place)).then_some(source)
        };
        if let Some(sources) = mask.chunks(lanes).map(whole_input).collect::<Option<Vec<_>>>() {
            let piece = |source: Option<usize>| source.map_or_else(|| self.graph.undef(input_type), |it| inputs[it]);
            let pieces: Vec<Value> = sources.into_iter().map(piece).collect();
            return self.concatenate(&pieces);
        }
        let padded = mask.len().next_multiple_of(lanes);
        let mut pieces = vec![self.graph.undef(input_type); padded / lanes];
        let [left, right] = inputs.map(|input| {
            pieces[0] = input;
            self.concatenate(&pieces)
        });
        let mut mask: Vec<_> = mask.iter().map(|lane| lane.map(|lane| lane / lanes * padded + lane % lanes)).collect();
        mask.resize(padded, None);
        let wide = self.graph.shuffle(left, right, &mask);
        if padded == ty.lanes() as usize { wide } else { self.subvector(wide, ty, 0) }
    }

    /// A shuffle of one aligned piece of each input if there are such; else lane by lane.
    fn shorten(&mut self, inputs: [Value; 2], mask: &Mask, ty: Type, lanes: usize) -> Value {
        let (length, mut starts, mut fits) = (mask.len(), [None; 2], true);
        for lane in mask.iter().flatten() {
            let start = lane % lanes / length * length;
            fits &= start + length <= lanes && starts[lane / lanes].replace(start).is_none_or(|other| other == start);
        }
        if fits {
            let [left, right] = [0, 1].map(|side| match starts[side] {
                Some(start) => self.subvector(inputs[side], ty, start as u32),
                None => self.graph.undef(ty),
            });
            let within = |lane: usize| lane / lanes * length + lane % lanes % length;
            return self.graph.shuffle(left, right, &mask.iter().map(|lane| lane.map(within)).collect::<Vec<_>>());
        }
        let extract = |lane: &Option<usize>| match lane {
            None => self.graph.undef(ty.element()),
            Some(lane) => {
                let index = self.graph.constant(self.context.target.pointer(), (lane % lanes) as u128);
                self.graph.make(Opcode::ExtractVectorElt, &[ty.element()], &[inputs[lane / lanes], index])
            }
        };
        let elements: Vec<Value> = mask.iter().map(extract).collect();
        self.graph.build_vector(ty, &elements)
    }

    fn concatenate(&mut self, pieces: &[Value]) -> Value {
        let piece = self.graph.type_of(pieces[0]);
        let ty = Type::vector(piece.lanes() * pieces.len() as u32, piece.element());
        let is_undefined = pieces.iter().all(|&piece| self.graph.is_undefined(piece));
        if is_undefined { self.graph.undef(ty) } else { self.graph.make(Opcode::ConcatVectors, &[ty], pieces) }
    }

    pub(super) fn subvector(&mut self, vector: Value, ty: Type, start: u32) -> Value {
        let index = self.graph.constant(self.context.target.pointer(), start.into());
        let node = self.graph.node(vector.node);
        if self.graph.is_undefined(vector) {
            self.graph.undef(ty)
        } else if node.op() == Opcode::ConcatVectors && self.graph.type_of(node.operands[0]) == ty {
            node.operands[(start / ty.lanes()) as usize]
        } else {
            self.graph.make(Opcode::ExtractSubvector, &[ty], &[vector, index])
        }
    }
}

fn mask(operand: &Operand, length: usize, limit: usize) -> Lowered<Vec<Option<usize>>> {
    let lane = |value: &ir::Value| match value {
        ir::Value::Undef | ir::Value::Poison => Ok(None),
        ir::Value::Zero => Ok(Some(0)),
        ir::Value::Int(lane) if (0..limit as i128).contains(lane) => Ok(Some(*lane as usize)),
        _ => Err(format!("a shuffle mask that is not made of constants below {limit}")),
    };
    match &operand.value {
        ir::Value::Elements(lanes) => lanes.iter().map(|it| lane(&it.value)).collect(),
        ir::Value::Splat(every) => Ok(vec![lane(&every.value)?; length]),
        whole => Ok(vec![lane(whole)?; length]),
    }
}
