//! Why a pattern did not match, and what LLVM knows of a value, in words.

use dashu_int::UBig;
use dashu_int::ops::BitTest;

use crate::trace::{Candidate, CheckKind, FailedCheck, KnownBits, Variation};

/// A sentence without its capital and its full stop. Empty if no check failed.
pub fn failures(candidate: &Candidate) -> String {
    const MAX_TOLD: usize = 3;
    let mut told: Vec<String> = Vec::new();
    for (at, failure) in candidate.failures.iter().enumerate() {
        let is_repeated =
            failure.check == CheckKind::Type && candidate.failures[..at].iter().any(|it| it.check == CheckKind::Type);
        told.extend((!is_repeated && told.len() < MAX_TOLD).then(|| sentence(failure)));
    }
    let is_all_but_predicates = candidate.failures.iter().all(|it| it.check == CheckKind::PatternPredicate);
    let start = if is_all_but_predicates && !told.is_empty() { "it fits, but " } else { "" };
    format!("{start}{}", told.join(". Also, "))
}

fn sentence(failure: &FailedCheck) -> String {
    let FailedCheck { wanted, found, .. } = failure;
    let node = failure.node.map(|it| it.to_string()).unwrap_or_default();
    match failure.check {
        CheckKind::Operand => format!("it wants an operand {wanted}, which {node} {found} lacks"),
        CheckKind::Opcode | CheckKind::Constant => format!("it wants {wanted} where {node} is {found}"),
        CheckKind::Type => format!("it wants the type {wanted} where {node} is {found}"),
        CheckKind::Same => format!("it wants {wanted} again where {node} is {found}"),
        CheckKind::Mask => format!("it wants an {wanted} where {node} is an {found}, and the other bits are not known"),
        CheckKind::PatternPredicate => {
            let remedy = |change: &String| {
                if change.starts_with(['+', '-']) { change.clone() } else { format!("the attribute {change}") }
            };
            let remedies: Vec<String> = failure.true_with.iter().map(remedy).collect();
            let remedy =
                if remedies.is_empty() { String::new() } else { format!("; {} makes it true", remedies.join(" or ")) };
            format!("pattern predicate {wanted} is false{remedy}")
        }
        CheckKind::NodePredicate => format!("node predicate {wanted} is false of {node} {found}{}", findings(failure)),
        CheckKind::ComplexPattern => format!("complex pattern {wanted} refuses {node} {found}{}", findings(failure)),
        CheckKind::OneUse => format!("{node} has {found} uses, so it cannot be folded into the instruction"),
        CheckKind::Profitable => format!("the target's IsProfitableToFold refuses {node} {found}"),
        CheckKind::Legal => format!("IsLegalToFold refuses {node} {found}: folding it could make a cycle"),
        CheckKind::Chains => {
            format!("another node lies on the chain between {node} {found} and the rest of the pattern")
        }
    }
}

fn findings(failure: &FailedCheck) -> String {
    let refused = failure.asked.iter().filter(|it| it.function != "MaskedValueIsZero" || !is_masked_zero(it));
    let findings: Vec<String> = refused.take(2).map(analysis).chain(failure.true_if.iter().map(variation)).collect();
    if findings.is_empty() { String::new() } else { format!(": {}", findings.join("; ")) }
}

fn variation(variation: &Variation) -> String {
    match variation {
        Variation::OneUse(uses) => format!("it holds with one use, and the value has {uses} uses"),
        Variation::Flag(flag) => format!("it holds with the flag {flag}"),
        Variation::Alignment(bytes) => format!("it holds with an alignment of {bytes}"),
        Variation::Extension(kind) if kind == "none" => "it holds of a load that does not extend".into(),
        Variation::Extension(kind) => format!("it holds of a {kind} load"),
        Variation::Truncating(true) => "it holds of a truncating store".into(),
        Variation::Truncating(false) => "it holds of a store that does not truncate".into(),
        Variation::MemoryBits(bits) => format!("it holds with i{bits} in memory"),
        Variation::Range { least, greatest, multiple: 1 } => format!("in trials it takes {least} to {greatest}"),
        Variation::Range { least, greatest, multiple } => {
            format!("in trials it takes the multiples of {multiple} from {least} to {greatest}")
        }
        Variation::Numbers(numbers) => {
            format!(
                "the nearest that it took in trials are {}",
                numbers.iter().map(i64::to_string).collect::<Vec<_>>().join(", ")
            )
        }
    }
}

/// A question that a predicate or a fold put to `SelectionDAG`, with its answer.
pub fn analysis(known: &KnownBits) -> String {
    let value = known.value;
    match known.function.as_str() {
        "MaskedValueIsZero" => {
            let (mask, verb) = (number(&known.mask), if is_masked_zero(known) { "are" } else { "are not" });
            let (low, high) = (mask.trailing_zeros().unwrap_or_default(), mask.bit_len());
            let is_a_run = (low..high).all(|bit| mask.bit(bit));
            let bits = match (is_a_run, low == 0, high == known.width as usize) {
                (true, false, true) => format!("the upper {} bits", high - low),
                (true, true, false) => format!("the lower {high} bits"),
                _ => format!("the bits 0x{}", known.mask),
            };
            format!("{bits} of {value} {verb} known to be zero")
        }
        "ComputeNumSignBits" => format!("ComputeNumSignBits({value}) is {}", known.sign_bits),
        function => format!("{function}({value}) is {}", bits(known)),
    }
}

/// `bits 0×54 ?×10, 54 sign bits, may be poison`.
pub fn knowledge(known: &KnownBits) -> String {
    let poison = match (known.never_undef_or_poison, known.never_poison) {
        (true, _) => "never undef or poison",
        (_, true) => "never poison, may be undef",
        _ => "may be poison",
    };
    format!(
        "bits {}, {} sign bit{}, {poison}",
        bits(known),
        known.sign_bits,
        if known.sign_bits == 1 { "" } else { "s" }
    )
}

/// From the highest. A long run is given by its length.
fn bits(known: &KnownBits) -> String {
    const LONG_RUN: usize = 5;
    let (zero, one) = (number(&known.zero), number(&known.one));
    let digits: Vec<&str> = (0..known.width as usize)
        .rev()
        .map(|bit| {
            if zero.bit(bit) {
                "0"
            } else if one.bit(bit) {
                "1"
            } else {
                "?"
            }
        })
        .collect();
    let runs = digits.chunk_by(|one, next| one == next);
    let text: String = runs
        .map(|run| if run.len() < LONG_RUN { run.concat() } else { format!(" {}×{} ", run[0], run.len()) })
        .collect();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn is_masked_zero(known: &KnownBits) -> bool {
    number(&known.mask) & number(&known.zero) == number(&known.mask)
}

fn number(hexadecimal: &str) -> UBig {
    UBig::from_str_radix(hexadecimal, 16).unwrap_or_default()
}
