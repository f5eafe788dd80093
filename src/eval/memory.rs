//! What one load or store does: where it goes, and how its value and the bytes in memory correspond.

use super::TargetInfo;
use super::context::{NodeContext, OpSemantics};
use super::datum::Shape;
use super::float_lanes::FloatLaneOp;
use super::format::FloatFormat;
use super::int_lanes::IntLaneOp;
use super::lane::{Lane, Lanes, bitcast};
use super::run::Run;
use crate::graph::{Dag, Extension, Indexing, Node, Opcode, Scalar, Value};

/// A plain `load` or `store`.
#[derive(Clone, Copy)]
pub struct Access {
    pub pointer: Value,
    /// What is added to the pointer before the access, or else subtracted.
    pub step: Option<(Value, bool)>,
    /// The value that a store stores.
    pub stored: Option<Value>,
    /// In memory.
    pub shape: Shape,
    /// Of the lanes in a register.
    width: usize,
    pub extension: Extension,
    /// In memory.
    pub scalar: Scalar,
    /// In memory and in a register, where they differ.
    formats: Option<(FloatFormat, FloatFormat)>,
    big_endian: bool,
}

/// The result of an indexed load or store that is its new pointer.
pub fn semantics(cx: &NodeContext) -> Option<OpSemantics> {
    let Indexing { increments, .. } = cx.node.memory()?.indexing?;
    let operands = match (cx.node.op(), cx.result, &cx.node.operands[..]) {
        (Opcode::Load, 1, &[_, pointer, step]) | (Opcode::Store, 0, &[_, _, pointer, step]) => [pointer, step],
        _ => return None,
    };
    let (_, update) = IntLaneOp::named(if increments { Opcode::Add } else { Opcode::Sub }, 0, cx.shape.width)?;
    let semantics = cx.by_lane(move |run, x, _| update.apply(run, &[x[0][0], run.sext(x[1][0], x[0][0].width())]))?;
    let is_scalar = |value: &Value| cx.dag.type_of(*value).and_then(Shape::fixed).is_some_and(|it| it.lanes == 1);
    let fits = operands.iter().all(is_scalar) && cx.dag.type_of(operands[0]) == cx.result_type();
    fits.then(|| OpSemantics { operands: operands[..].into(), ..semantics })
}

impl Access {
    pub fn of(dag: &Dag, node: &Node, target: TargetInfo) -> Option<Access> {
        let memory = node.memory();
        let (stored, pointer, step, narrow) = match (node.op(), &node.operands[..]) {
            (Opcode::Load, &[_, pointer, step]) => (None, pointer, step, memory.and_then(|it| it.extension)),
            (Opcode::Store, &[_, value, pointer, step]) => {
                (Some(value), pointer, step, memory.and_then(|it| Some((Extension::Any, it.truncation?))))
            }
            _ => return None,
        };
        let ty = dag.type_of(stored.unwrap_or(node.id.into()))?;
        let (extension, in_memory) = narrow.unwrap_or((Extension::Any, ty));
        let (wide, shape) = (target.shape(ty)?, target.shape(in_memory)?);
        let converts = shape != wide && in_memory.is_float();
        let formats = if converts { Some((FloatFormat::of(in_memory)?, FloatFormat::of(ty)?)) } else { None };
        let step = memory.and_then(|it| it.indexing).filter(|it| it.comes_first).map(|it| (step, it.increments));
        let is_scalar = |value: Value| dag.type_of(value).and_then(Shape::fixed).is_some_and(|it| it.lanes == 1);
        let fits = shape.lanes == wide.lanes && shape.width <= wide.width;
        let (width, big_endian) = (wide.width, target.big_endian);
        (fits && is_scalar(pointer) && step.is_none_or(|(step, _)| is_scalar(step))).then_some(Access {
            pointer,
            step,
            stored,
            shape,
            width,
            extension,
            scalar: in_memory.scalar,
            formats,
            big_endian,
        })
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.shape.bits().div_ceil(8)
    }

    /// The values that make its address.
    pub fn address_operands(&self) -> impl Iterator<Item = Value> + use<> {
        [self.pointer].into_iter().chain(self.step.map(|(step, _)| step))
    }

    pub fn address<'t>(&self, run: &Run<'t>, lane_of: impl Fn(Value) -> Lane<'t>) -> Lane<'t> {
        let pointer = lane_of(self.pointer);
        let Some((step, increments)) = self.step else { return pointer };
        let step = run.sext(lane_of(step), pointer.width());
        let bits = if increments { pointer.bits + step.bits } else { pointer.bits - step.bits };
        run.depending_on(step, run.depending_on(pointer, Lane::exact(bits)))
    }

    /// What a load gives for lanes of its shape in memory.
    pub fn extended<'t>(&self, run: &Run<'t>, lanes: &[Lane<'t>]) -> Lanes<'t> {
        let conversion = self.formats.map(|(from, to)| FloatLaneOp::plain_conversion(from, to));
        let extend = |&lane: &Lane<'t>| match (&conversion, self.extension) {
            (Some(conversion), _) => conversion.apply(run, &[lane]),
            (None, Extension::Zero) => lane.zext(self.width),
            (None, Extension::Sign) => run.sext(lane, self.width),
            (None, Extension::Any) => run.any_resized(lane, self.width),
        };
        lanes.iter().map(extend).collect()
    }

    /// The bytes that a store writes. LLVM does not say what fills up the last.
    pub fn stored_bytes<'t>(&self, run: &Run<'t>, lanes: &[Lane<'t>]) -> Lanes<'t> {
        let conversion = self.formats.map(|(to, from)| FloatLaneOp::plain_conversion(from, to));
        let truncate = |&lane: &Lane<'t>| {
            conversion.as_ref().map_or_else(|| lane.zext(self.shape.width), |it| it.apply(run, &[lane]))
        };
        let filling = |more| if run.keeps_free_bits() { run.undef(more) } else { Lane::exact(run.terms.word(0, more)) };
        self.to_bytes(&lanes.iter().map(truncate).collect::<Lanes>(), filling)
    }

    /// From the lowest address. `filling` gives the bits that make up a whole byte.
    pub fn to_bytes<'t>(self, lanes: &[Lane<'t>], filling: impl FnOnce(usize) -> Lane<'t>) -> Lanes<'t> {
        match 8 * self.size() - self.shape.bits() {
            0 => bitcast(lanes, 8, self.big_endian),
            more => {
                let whole = bitcast(lanes, self.shape.bits(), self.big_endian)[0];
                bitcast(&[Lane::joined(&[whole, filling(more)])], 8, self.big_endian)
            }
        }
    }

    pub fn lanes_in<'t>(&self, bytes: &[Lane<'t>]) -> Lanes<'t> {
        if self.shape.bits().is_multiple_of(8) {
            return bitcast(bytes, self.shape.width, self.big_endian);
        }
        let whole = bitcast(bytes, 8 * self.size(), self.big_endian)[0].zext(self.shape.bits());
        bitcast(&[whole], self.shape.width, self.big_endian)
    }
}
