//! Instructions and intrinsics that work on memory and addresses.

use std::hash::BuildHasher;

use dashu_int::IBig;
use rustc_hash::FxBuildHasher;

use super::arithmetic::LaneOp;
use super::constraints::Constraints;
use super::context::Context;
use super::memory::{Byte, Memory, Promises};
use super::state::{Action, State};
use super::types::{Field, Stop, Value, address_of, is_defined, pointer, provenance_of, scalar};
use super::vectors::{active, index};
use crate::eval::{Datum, Lane, ones, signed};
use crate::graph::Opcode;
use crate::ir::{self, Instruction, Operation, Type};

const UNDEFINED_MASK: Stop = Stop::Undefined("accesses memory under an undefined mask or length");

pub fn instruction(cx: &Context, instruction: &Instruction) -> Result<Option<Action>, String> {
    let (op, promises) = (&instruction.operation, promises_of(instruction));
    Ok(Some(match &*op.opcode {
        "load" => {
            let (fields, constraints) =
                (cx.types.fields(&op.result)?, Constraints::of_metadata(instruction, cx.module));
            Box::new(move |state, x| {
                let load = |field| state.load(&x[0][0].lanes[0], field, promises, &constraints);
                let mut value = fields.iter().map(load).collect::<Result<Value, Stop>>()?;
                if !constraints.is_empty() {
                    constraints.apply(&fields, &mut value, &state.memory)?;
                }
                Ok(value)
            })
        }
        "store" => {
            let (fields, size) = (cx.types.fields(&op.operands[0].ty)?, cx.types.layout.size(&op.operands[0].ty)?);
            let is_aggregate = fields.first().is_some_and(|field| !field.indices.is_empty());
            Box::new(move |state, x| {
                let to = &x[1][0].lanes[0];
                if is_aggregate {
                    // Its padding becomes undefined.
                    state.write(to, 0, &vec![Byte::UNDEF; size as usize], promises)?;
                }
                fields
                    .iter()
                    .zip(x[0])
                    .try_for_each(|(field, datum)| state.store(to, field, datum, promises))
                    .map(nothing)
            })
        }
        "alloca" => {
            let (size, width) = (cx.types.layout.size(&op.element)?, cx.types.field(&op.result)?.shape.width);
            Box::new(move |state, x| {
                let count = x.first().map_or(Some(1), |count| index(count)).ok_or(Stop::TooLarge)?;
                Ok(scalar(state.memory.allocate(size.saturating_mul(count as u64), promises.align)?, width))
            })
        }
        "atomicrmw" | "cmpxchg" => atomic(cx, op, promises)?,
        "fence" => Box::new(|_, _| Ok(Value::new())),
        _ => return Ok(None),
    }))
}

fn nothing((): ()) -> Value {
    Value::new()
}

fn promises_of(instruction: &Instruction) -> Promises {
    let metadata = ["tbaa", "alias.scope", "noalias"].map(|kind| instruction.attachment(kind));
    Promises {
        align: instruction.operation.align.unwrap_or(1),
        tag: if metadata == [None; 3] { 0 } else { FxBuildHasher.hash_one(metadata) as u32 | 1 },
        is_invariant: instruction.attachment("invariant.load").is_some(),
    }
}

fn atomic(cx: &Context, op: &Operation, promises: Promises) -> Result<Action, String> {
    let field = cx.types.field(&op.operands[1].ty)?;
    let name = op.flags.keys().filter(|&flag| flag != "volatile").last().unwrap_or("xchg");
    let opcode = match name {
        "xchg" => None,
        "nand" => Some(Opcode::And),
        "max" | "min" => Opcode::from_name(&format!("s{name}")),
        "fmax" | "fmin" => Opcode::from_name(&format!("{name}num")),
        // A weak exchange may fail for no reason.
        _ => Some(Opcode::from_name(name).ok_or_else(|| format!("`{} {name}`", op.opcode))?),
    };
    let pair = [field.clone(), field.clone()];
    let update = opcode.map(|opcode| LaneOp::new(cx, opcode, "", &pair, &[], &pair[..1])).transpose()?;
    let flipped = if name == "nand" { ones(field.shape.width) } else { IBig::ZERO };
    Ok(Box::new(move |state, x| {
        let (at, given) = (&x[0][0].lanes[0], &x[1][0]);
        let old = state.load(at, &field, promises, &Constraints::default())?;
        if let Some(new) = x.get(2) {
            if !is_defined(&old.lanes[0]) || !is_defined(&given.lanes[0]) {
                return Err(Stop::Undefined("compares and exchanges an undefined value"));
            }
            let is_equal = field.plain(&old) == field.plain(given);
            state.store(at, &field, if is_equal { &new[0] } else { &old }, promises)?;
            return Ok([old].into_iter().chain(scalar(Lane::new(u8::from(is_equal), 1), 1)).collect());
        }
        let mut new = given.clone();
        for ((lane, old), update) in new.lanes.iter_mut().zip(&old.lanes).zip(update.iter().cycle()) {
            *lane = update.apply(&[old, lane])?.remove(0);
            lane.bits ^= if lane.poison { IBig::ZERO } else { &flipped & !&lane.free };
        }
        state.store(at, &field, &new, promises).map(|()| [old].into())
    }))
}

/// `getelementptr`.
pub fn address(cx: &Context, op: &Operation) -> Result<Action, String> {
    let (mut ty, shape) = (op.element.clone(), cx.types.field(&op.result)?.shape);
    // For each index: what it is multiplied by, and what is added.
    let mut terms = Vec::new();
    for operand in op.operands.iter().skip(1) {
        let (term, next) = match cx.types.layout.resolve(&ty) {
            _ if terms.is_empty() => ((cx.types.layout.size(&ty)?, 0), ty.clone()),
            Type::Array(_, element) | Type::Vector(_, element) => {
                ((cx.types.layout.size(element)?, 0), Type::clone(element))
            }
            _ => {
                let index = match &operand.value {
                    ir::Value::Splat(one) => &one.value,
                    ir::Value::Elements(all) => &all[0].value,
                    value => value,
                };
                let (offset, part) =
                    cx.types.part(&ty, if let ir::Value::Int(index) = index { *index as u64 } else { 0 })?;
                ((0, offset), part)
            }
        };
        terms.push(term);
        ty = next;
    }
    let is_inbounds = op.flags.has("inbounds");
    let (is_nusw, is_nuw) = (is_inbounds || op.flags.has("nusw"), op.flags.has("nuw"));
    let (width, mask) = (shape.width, ones(shape.width));
    Ok(Box::new(move |state, x| {
        let lane = |at: usize| {
            let lane_of = |operand: usize| &x[operand][0].lanes[at % x[operand][0].lanes.len()];
            if !(0..x.len()).all(|operand| is_defined(lane_of(operand))) {
                return Lane::POISON;
            }
            let (base, mut address) = (lane_of(0), IBig::from(address_of(lane_of(0))));
            let object = state.memory.provenance(base).map(|provenance| state.memory.object(provenance));
            let is_inside = |address: &IBig| {
                object.is_some_and(|it| u64::try_from(address).is_ok_and(|at| at.wrapping_sub(it.start) <= it.size))
            };
            for (operand, &(stride, offset)) in (1..).zip(&terms) {
                let step = signed(&lane_of(operand).bits, x[operand][0].width) * stride + offset;
                let (was_inside, is_still) = (is_inside(&address), step.is_zero());
                address += &step;
                let wraps = address < IBig::ZERO || address > mask;
                let is_broken = is_nusw && (wraps || signed(&(&step & &mask), width) != step)
                    || is_nuw && (wraps || step < IBig::ZERO);
                if is_broken || is_inbounds && !is_still && !(was_inside && is_inside(&address)) {
                    return Lane::POISON;
                }
            }
            pointer(provenance_of(base), (address & &mask).try_into().unwrap_or_default())
        };
        Ok([shape.filled(lane)].into())
    }))
}

/// `name` has no `llvm.`, no `experimental.` and no types.
pub fn intrinsic(cx: &Context, name: &str, instruction: &Instruction) -> Result<Option<Action>, String> {
    let op = &instruction.operation;
    let align = |at: usize| op.attributes.get(at).and_then(|it| it.get("align")?.parse().ok()).unwrap_or(1u64);
    let (aligns, promises) = ([align(0), align(1)], promises_of(instruction));
    Ok(Some(match name.strip_suffix(".inline").unwrap_or(name) {
        name @ ("memcpy" | "memmove" | "memset") => {
            let (sets, may_overlap) = (name == "memset", name != "memcpy");
            Box::new(move |state, x| {
                let (to, from, size) =
                    (&x[0][0].lanes[0], &x[1][0].lanes[0], index(x[2]).ok_or(UNDEFINED_MASK)? as u64);
                if size == 0 {
                    return Ok(Value::new());
                }
                state.memory.locate(to, size, aligns[0])?;
                state.spend(size / 4)?;
                if !may_overlap && (1..size).contains(&address_of(to).abs_diff(address_of(from))) {
                    return Err(Stop::Undefined("copies between bytes that overlap"));
                }
                let filling = || Byte {
                    bits: from.low_bits() as u8,
                    free: (&from.free).try_into().unwrap_or(0),
                    poison: from.poison,
                    provenance: 0,
                };
                let bytes =
                    if sets { vec![filling(); size as usize] } else { state.read_bytes(from, size, aligns[1])? };
                state.write(to, 0, &bytes, Promises::default()).map(nothing)
            })
        }
        "lifetime.start" | "lifetime.end" => {
            let is_live = name == "lifetime.start";
            Box::new(move |state, x| {
                let size = state.memory.set_live(&x[x.len() - 1][0].lanes[0], is_live);
                state.spend(size / 4).map(nothing)
            })
        }
        "ptrmask" => Box::new(|state, x| {
            let lane = |at: usize| match (&x[0][0].lanes[at], &x[1][0].lanes[at]) {
                (base, mask)
                    if is_defined(base) && is_defined(mask) && !state.memory.is_on_stack(provenance_of(base)) =>
                {
                    pointer(provenance_of(base), address_of(base) & address_of(mask))
                }
                _ => Lane::POISON,
            };
            Ok([x[0][0].shape().filled(lane)].into())
        }),
        "masked.load"
        | "masked.store"
        | "masked.gather"
        | "masked.scatter"
        | "masked.expandload"
        | "masked.compressstore"
        | "vp.load"
        | "vp.store"
        | "vp.gather"
        | "vp.scatter"
        | "vp.strided.load"
        | "vp.strided.store" => {
            let stores = op.result == Type::Void;
            let (pointers, field) =
                (usize::from(stores), cx.types.field(if stores { &op.operands[1].ty } else { &op.result })?);
            let mask = op
                .operands
                .iter()
                .skip(pointers + 1)
                .position(|it| it.ty.is_any_vector() && *it.ty.element() == Type::Int(1));
            let mask = pointers + mask.ok_or("a masked access with no mask")?;
            // Before LLVM 22 the alignment is an operand.
            let has_length = name.starts_with("vp.");
            let natural = || {
                cx.types.layout.align(if name.ends_with("load") || name.ends_with("store") {
                    &field.ty
                } else {
                    field.ty.element()
                })
            };
            let align = match op.operands[pointers + 2].value {
                ir::Value::Int(align) if !has_length => align as u64,
                _ if has_length && !op.attributes[pointers].has("align") => natural()?,
                _ => aligns[pointers],
            };
            if !field.shape.width.is_multiple_of(8) {
                return Err(format!("a masked access to {}", field.ty));
            }
            let (packs, is_strided) = (name.contains("expand") || name.contains("compress"), name.contains("strided"));
            let access = MaskedAccess {
                field,
                stores,
                mask,
                has_length,
                packs,
                is_strided,
                promises: Promises { align, ..promises },
            };
            Box::new(move |state, x| access.apply(state, x))
        }
        _ => return Ok(None),
    }))
}

struct MaskedAccess {
    field: Field,
    stores: bool,
    /// Which operand it is. The length or the lanes that pass through come next.
    mask: usize,
    has_length: bool,
    /// The active lanes lie next to each other in memory.
    packs: bool,
    is_strided: bool,
    promises: Promises,
}

impl MaskedAccess {
    fn apply(&self, state: &mut State, x: &[&Value]) -> Result<Value, Stop> {
        let (shape, element, pointers) = (self.field.shape, self.field.lane(), &x[usize::from(self.stores)][0].lanes);
        let length =
            if self.has_length { index(x[self.mask + 1]).filter(|&it| it <= shape.lanes) } else { Some(shape.lanes) };
        let mask =
            Datum { width: 1, lanes: x[self.mask][0].lanes[..length.ok_or(UNDEFINED_MASK)?].iter().cloned().collect() };
        let mut loaded =
            if self.has_length || self.stores { shape.filled(|_| Lane::POISON) } else { x[self.mask + 1][0].clone() };
        let is_contiguous = pointers.len() == 1 && !self.is_strided;
        if is_contiguous {
            state.memory.locate(&pointers[0], 0, self.promises.align)?;
        }
        let promises = Promises { align: if is_contiguous { 1 } else { self.promises.align }, ..self.promises };
        let stride = if self.is_strided {
            x[self.mask - 1][0].clone()
        } else {
            scalar(Lane::new(element.size(), 64), 64).remove(0)
        };
        for (count, at) in active(&mask).ok_or(UNDEFINED_MASK)?.into_iter().enumerate() {
            let base = &pointers[at % pointers.len()];
            let steps = if pointers.len() > 1 {
                0
            } else if self.packs {
                count
            } else {
                at
            };
            let address = u64::try_from(signed(&stride.lanes[0].bits, stride.width) * steps + address_of(base));
            let address = address.ok().filter(|_| is_defined(base) && is_defined(&stride.lanes[0]));
            let place = address.map_or(Lane::POISON, |address| pointer(provenance_of(base), address));
            if self.stores {
                let lane = element.shape.filled(|_| x[0][0].lanes[at].clone());
                state.write(&place, 0, &Memory::encode(&element, &lane, state.memory.big_endian), promises)?;
            } else {
                loaded.lanes[at] = state.load(&place, &element, promises, &Constraints::default())?.lanes.remove(0);
            }
        }
        Ok(if self.stores { Value::new() } else { [loaded].into() })
    }
}
