//! Instructions and intrinsics that move lanes and fields about.

use dashu_int::ops::Abs;

use super::arithmetic::pick;
use super::context::Context;
use super::state::Action;
use super::types::{Field, Value, is_defined, scalar};
use crate::eval::{Datum, Lane, Shape, signed};
use crate::ir::{Operand, Operation, Type};

pub fn instruction(cx: &Context, op: &Operation) -> Result<Option<Action>, String> {
    Ok(Some(match &*op.opcode {
        "extractelement" => {
            Box::new(|_, x| Ok(scalar(lane_at(&x[0][0].lanes, x[1][0].lanes[0].index()), x[0][0].width)))
        }
        "insertelement" => Box::new(|_, x| {
            let (into, index) = (&x[0][0], x[2][0].lanes[0].index().filter(|&at| at < x[0][0].lanes.len()));
            let lane = |at: usize| {
                index
                    .map_or(Lane::POISON, |index| if at == index { &x[1][0].lanes[0] } else { &into.lanes[at] }.clone())
            };
            Ok([into.shape().filled(lane)].into())
        }),
        "shufflevector" => by_lane(cx.types.field(&op.result)?.shape, |x, at| {
            let (first, second, from) = (&x[0][0].lanes, &x[1][0].lanes, x[2][0].lanes[at].index());
            from.and_then(|from| first.get(from).or_else(|| second.get(from - first.len())))
                .cloned()
                .unwrap_or(Lane::POISON)
        }),
        "extractvalue" | "insertvalue" => {
            let fields = cx.types.fields(&op.operands[0].ty)?;
            let start = fields.iter().take_while(|field| field.indices < op.indices).count();
            let part = start..start + fields.iter().filter(|field| field.indices.starts_with(&op.indices)).count();
            Box::new(move |_, x| {
                let Some(new) = x.get(1) else { return Ok(x[0][part.clone()].iter().cloned().collect()) };
                Ok(x[0][..part.start].iter().chain(*new).chain(&x[0][part.end..]).cloned().collect())
            })
        }
        _ => return Ok(None),
    }))
}

/// `name` has no `llvm.`, no `experimental.` and no types.
pub fn intrinsic(cx: &Context, name: &str, arguments: &[Operand], results: &[Field]) -> Option<Action> {
    let shape @ Shape { lanes, width } = results.first()?.shape;
    let (count, vscale) = (results.len(), cx.types.vscale as usize);
    let scale = move |ty: &Type| if matches!(ty, Type::Scalable(..)) { vscale } else { 1 };
    let number = move |number: usize| Lane::new(number, width);
    Some(match name {
        "vscale" => by_lane(shape, move |_, _| number(vscale)),
        "stepvector" => by_lane(shape, move |_, at| number(at)),
        "vector.reverse" => by_lane(shape, move |x, at| x[0][0].lanes[lanes - 1 - at].clone()),
        "vector.extract" => {
            let scale = scale(&results[0].ty);
            by_lane(shape, move |x, at| {
                lane_at(&x[0][0].lanes, index(x[1]).and_then(|start| start.checked_mul(scale)?.checked_add(at)))
            })
        }
        "vector.insert" => {
            let scale = scale(&arguments.get(1)?.ty);
            by_lane(shape, move |x, at| {
                let start = index(x[2])
                    .map(|start| start.saturating_mul(scale))
                    .filter(|start| start.saturating_add(x[1][0].lanes.len()) <= lanes);
                start.map_or(Lane::POISON, |start| {
                    x[1][0].lanes.get(at.wrapping_sub(start)).unwrap_or(&x[0][0].lanes[at]).clone()
                })
            })
        }
        "vector.splice" | "vector.splice.left" | "vector.splice.right" => {
            let (is_signed, is_right) = (name == "vector.splice", name == "vector.splice.right");
            by_lane(shape, move |x, at| {
                let by = signed(&x[2][0].lanes[0].bits, x[2][0].width + usize::from(!is_signed));
                let start = if is_right || by < 0.into() { lanes - by.abs() } else { by };
                let start =
                    usize::try_from(start).ok().filter(|&start| start <= lanes && is_defined(&x[2][0].lanes[0]));
                start.map_or(Lane::POISON, |start| x[(start + at) / lanes][0].lanes[(start + at) % lanes].clone())
            })
        }
        _ if name.starts_with("vector.interleave") => {
            by_lane(shape, |x, at| x[at % x.len()][0].lanes[at / x.len()].clone())
        }
        _ if name.starts_with("vector.deinterleave") => Box::new(move |_, x| {
            Ok((0..count).map(|part| shape.filled(|at| x[0][0].lanes[part + count * at].clone())).collect())
        }),
        "vector.compress" => Box::new(move |_, x| {
            let chosen = active(&x[1][0]);
            let lane = |at: usize| {
                chosen.as_ref().map_or(Lane::POISON, |chosen| {
                    chosen.get(at).map_or(&x[2][0].lanes[at], |&from| &x[0][0].lanes[from]).clone()
                })
            };
            Ok([shape.filled(lane)].into())
        }),
        "vector.extract.last.active" => by_lane(shape, |x, _| {
            active(&x[1][0])
                .map_or(Lane::POISON, |all| all.last().map_or(&x[2][0].lanes[0], |&at| &x[0][0].lanes[at]).clone())
        }),
        "cttz.elts" => by_lane(shape, move |x, _| {
            let all = x[0][0].lanes.len();
            let first = active(&x[0][0]).map(|set| set.first().copied().unwrap_or(all));
            let is_sure =
                |&first: &usize| (first < all || index(x[1]) == Some(0)) && all.unbounded_shr(width as u32) == 0;
            first.filter(is_sure).map_or(Lane::POISON, number)
        }),
        "get.active.lane.mask" => by_lane(shape, move |x, at| {
            let [base, count] = [x[0], x[1]].map(|x| &x[0].lanes[0]);
            // Older versions make poison of a count of zero.
            let is_sure = is_defined(base) && is_defined(count) && !count.bits.is_zero();
            if is_sure { number((&base.bits + at < count.bits).into()) } else { Lane::POISON }
        }),
        "vp.select" | "vp.merge" => {
            let merges = name == "vp.merge";
            by_lane(shape, move |x, at| match index(x[3]).filter(|&length| length <= lanes) {
                Some(length) if at < length => pick(&x[0][0].lanes[at], &x[1][0].lanes[at], &x[2][0].lanes[at], width),
                Some(_) if merges => x[2][0].lanes[at].clone(),
                _ => Lane::POISON,
            })
        }
        _ => return None,
    })
}

fn by_lane(shape: Shape, lane: impl Fn(&[&Value], usize) -> Lane + 'static) -> Action {
    Box::new(move |_, x| Ok([shape.filled(|at| lane(x, at))].into()))
}

pub fn index(value: &Value) -> Option<usize> {
    value[0].lanes[0].index()
}

fn lane_at(lanes: &[Lane], index: Option<usize>) -> Lane {
    index.and_then(|at| lanes.get(at)).cloned().unwrap_or(Lane::POISON)
}

/// The lanes that are not zero, if that is sure.
pub fn active(mask: &Datum) -> Option<Vec<usize>> {
    mask.lanes
        .iter()
        .all(is_defined)
        .then(|| (0..mask.lanes.len()).filter(|&at| !mask.lanes[at].bits.is_zero()).collect())
}
