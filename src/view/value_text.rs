//! A value as text, for the labels on edges and for reports.

use crate::analysis::step_values::{Reading, StepValues};
use crate::eval::Datum;
use crate::graph::{Scalar, Type, Value};

/// What a value is: after the step, or with `diff` on both sides where they differ. `None` if it has no reading.
pub fn words(flow: &StepValues, value: Value, diff: bool) -> Option<String> {
    let whole = |reading: &Reading| match reading {
        Reading::Given(datum) | Reading::Computed(datum) => datum.to_string(),
        Reading::Wanted | Reading::Unknown => "unknown".to_owned(),
        Reading::UndefinedBehaviour => "undefined behaviour".to_owned(),
    };
    let [old, new] = flow.sides(value).map(|side| side.map(whole));
    match (old.filter(|_| diff), new) {
        (Some(old), Some(new)) if old != new => Some(format!("{old} → {new}")),
        (old, new) => new.or(old),
    }
}

/// `t7 = 0xfe (-2)`, and then what part the value plays.
pub fn line(flow: &StepValues, value: Value, ty: Type, diff: bool) -> Option<String> {
    let words = words(flow, value, diff)?;
    let [old, new] = flow.sides(value);
    let reading = new.or(old)?;
    let number = reading.datum().and_then(|datum| decimal(datum, ty));
    let role = match flow.differing {
        Some([old, new]) if old == value && new == value => Some("differs"),
        Some([old, _]) if old == value => Some("before the step"),
        Some([_, new]) if new == value => Some("after the step: differs"),
        _ => reading.is_input().then_some("input"),
    };
    let asides: Vec<String> = number.into_iter().chain(role.map(str::to_owned)).collect();
    let asides = if asides.is_empty() { String::new() } else { format!(" ({})", asides.join(", ")) };
    Some(format!("{value} = {words}{asides}"))
}

/// A scalar as people write it, where that says more than its bits.
pub fn decimal(datum: &Datum, ty: Type) -> Option<String> {
    let [lane] = &datum.lanes[..] else { return None };
    let bits = u64::try_from(&lane.bits).ok().filter(|_| !lane.poison && lane.free.is_zero() && datum.width <= 64)?;
    let spare = 64 - datum.width;
    match ty.scalar {
        _ if ty.is_vector() => None,
        Scalar::F32 => Some(format!("{:?}", f32::from_bits(bits as u32))),
        Scalar::F64 => Some(format!("{:?}", f64::from_bits(bits))),
        Scalar::Integer(_) if bits > 9 => {
            i32::try_from((bits << spare).cast_signed() >> spare).ok().map(|number| number.to_string())
        }
        _ => None,
    }
}
