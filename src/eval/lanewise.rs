//! Nodes that compute each lane from the same lane of their operands, with undefined bits and poison.

use dashu_int::IBig;
use smallvec::SmallVec;

use super::datum::{Datum, Lane, Shape, ones};
use super::integer::{self, Context, Int, Operation};
use super::site::{Meaning, Site};
use crate::trace::BooleanContents;

pub fn meaning(site: &Site) -> Option<Meaning> {
    let (opcode, shape, booleans) = (site.node.opcode.as_str(), site.shape, site.booleans());
    let fits = |count: usize| site.operands.len() == count && site.operands.iter().all(|x| x.lanes == shape.lanes);
    match (opcode, &site.operands[..]) {
        ("select" | "vselect", &[test, yes, no])
            if yes == shape && no == shape && [1, shape.lanes].contains(&test.lanes) =>
        {
            site.total(move |x| {
                let test = |at: usize| decode(&x[0].lanes[at % test.lanes], test.width, booleans);
                shape.filled(|at| test(at).pick(&x[1].lanes[at], &x[2].lanes[at]))
            })
        }
        ("select_cc", &[left, right, yes, no]) if left == right && left.lanes == 1 && yes == shape && no == shape => {
            let test = Lifted::comparison(site, 4)?;
            site.total(move |x| {
                let test = test.at(&x[..2], 0);
                shape.filled(|at| test.pick(&x[2].lanes[at], &x[3].lanes[at]))
            })
        }
        ("setcc", _) if fits(2) => {
            let test = Lifted::comparison(site, 2)?;
            site.total(move |x| shape.filled(|at| encode(test.at(x, at), shape.width, booleans)))
        }
        ("any_extend", &[from]) if fits(1) => {
            site.total(move |x| shape.filled(|at| x[0].lanes[at].any_resized(from.width, shape.width)))
        }
        ("sign_extend_vector_inreg" | "zero_extend_vector_inreg", &[from]) if from.lanes >= shape.lanes => {
            let extend = Lifted::arithmetic(site, opcode.strip_suffix("_vector_inreg")?, shape.width)?.1;
            site.total(move |x| shape.filled(|at| extend.at(x, at)))
        }
        (_, &[from]) if opcode.starts_with("vecreduce_") && shape.lanes == 1 => {
            let (2, join) = Lifted::arithmetic(site, opcode.strip_prefix("vecreduce_")?, from.width)? else {
                return None;
            };
            site.total(move |x| {
                let (first, rest) = (x[0].lanes[0].clone(), x[0].lanes[1..].iter());
                let all = rest.fold(first, |all, lane| join.apply(&[(&all, from.width), (lane, from.width)]));
                shape.filled(|_| all.any_resized(from.width, shape.width))
            })
        }
        _ => match integer::overflow(opcode).filter(|_| site.result == 1) {
            Some((count, operation)) if fits(count) => {
                let test = Lifted::new(site, operation, Spread::Everywhere, 1);
                site.total(move |x| shape.filled(|at| encode(test.at(x, at), shape.width, booleans)))
            }
            _ => {
                let (count, lifted) = Lifted::arithmetic(site, opcode, shape.width).filter(|found| fits(found.0))?;
                let divides = count == 2 && matches!(opcode.get(1..4), Some("div" | "rem"));
                let is_signed = opcode.starts_with('s');
                site.partial(move |x, _| {
                    let traps = divides && (0..shape.lanes).any(|at| may_trap(x, at, is_signed));
                    (!traps).then(|| shape.filled(|at| lifted.at(x, at)))
                })
            }
        },
    }
}

/// An operation on numbers, extended to lanes.
#[derive(Clone, Copy)]
struct Lifted {
    operation: Operation,
    context: Context,
    spread: Spread,
    width: usize,
    /// Whether some operands make poison.
    is_partial: bool,
}

/// Which bits of a result its operands' free bits can reach.
#[derive(Clone, Copy)]
enum Spread {
    /// Setting a bit of the first so many operands clears none of the result.
    Monotone(usize),
    InPlace,
    Upwards,
    Everywhere,
}

impl Lifted {
    fn new(site: &Site, operation: Operation, spread: Spread, width: usize) -> Lifted {
        let flags = ["nuw", "nsw", "exact", "disjoint", "nneg", "samesign"].map(|flag| site.has_flag(flag));
        let [nuw, nsw, exact, disjoint, nneg, samesign] = flags;
        let context = Context { width, nuw, nsw, exact, disjoint, nneg, samesign };
        Lifted { operation, context, spread, width, is_partial: flags.contains(&true) }
    }

    fn arithmetic(site: &Site, opcode: &str, width: usize) -> Option<(usize, Lifted)> {
        let (count, operation) = integer::arithmetic(opcode, site.result)?;
        let spread = match opcode {
            "and" | "or" | "fshl" | "fshr" => Spread::Monotone(2),
            "shl" | "srl" | "sra" | "rotl" | "rotr" | "bswap" | "bitreverse" => Spread::Monotone(1),
            "zero_extend" | "sign_extend" | "truncate" | "sign_extend_inreg" => Spread::Monotone(1),
            "xor" => Spread::InPlace,
            "add" | "sub" | "mul" => Spread::Upwards,
            _ => Spread::Everywhere,
        };
        let mut lifted = Lifted::new(site, operation, spread, width);
        lifted.is_partial |= matches!(opcode, "AssertZext" | "AssertSext" | "sshlsat" | "ushlsat");
        if matches!(opcode, "sign_extend_inreg" | "AssertZext" | "AssertSext") {
            lifted.context.width = Shape::parse(site.operand_node(1)?.detail.strip_prefix(':')?)?.width;
        }
        Some((count, lifted))
    }

    fn comparison(site: &Site, code: usize) -> Option<Lifted> {
        // Floating-point comparisons have codes of the same names.
        let compared = site.operand_node(0)?.result_type(site.node.operands[0].result)?;
        let operation = integer::comparison(&site.operand_node(code)?.opcode).filter(|_| !compared.contains('f'))?;
        Some(Lifted::new(site, operation, Spread::Everywhere, 1))
    }

    fn at(&self, operands: &[&Datum], at: usize) -> Lane {
        self.apply(&operands.iter().map(|x| (&x.lanes[at], x.width)).collect::<SmallVec<[_; 3]>>())
    }

    fn apply(&self, operands: &[(&Lane, usize)]) -> Lane {
        if operands.iter().any(|(lane, _)| lane.poison) {
            return Lane::POISON;
        }
        let with = |bits: fn(&Lane) -> IBig| {
            let numbers: SmallVec<[Int; 3]> =
                operands.iter().map(|&(lane, width)| Int { bits: bits(lane), width }).collect();
            (self.operation)(&numbers, self.context).map_or(Lane::POISON, |exact| Lane::new(exact, self.width))
        };
        let least = with(|lane| lane.bits.clone());
        let free = operands.iter().fold(IBig::ZERO, |all, (lane, _)| all | &lane.free);
        let Some(lowest_free) = free.trailing_zeros() else { return least };
        // The greatest operands also show whether a shift can be too long.
        let ends = least.either(&with(|lane| &lane.bits | &lane.free));
        match self.spread {
            _ if self.is_partial => Lane::POISON,
            Spread::Monotone(count) if operands.iter().skip(count).all(|(lane, _)| lane.free.is_zero()) => ends,
            Spread::InPlace => ends.with_free(free & ones(self.width)),
            Spread::Upwards => ends.with_free(ones(self.width) & !ones(lowest_free)),
            _ => ends.with_free(ones(self.width)),
        }
    }
}

/// Whether a division may be by zero, or overflow.
fn may_trap(operands: &[&Datum], at: usize, is_signed: bool) -> bool {
    let may_be = |index: usize, bits: IBig| {
        let lane = &operands[index].lanes[at];
        lane.poison || bits & !&lane.free == lane.bits
    };
    let overflows = || may_be(1, ones(operands[1].width)) && may_be(0, IBig::ONE << (operands[0].width - 1));
    may_be(1, IBig::ZERO) || (is_signed && overflows())
}

/// One bit as a boolean of the target.
fn encode(bit: Lane, width: usize, booleans: BooleanContents) -> Lane {
    match booleans {
        BooleanContents::LowBitOnly => bit.any_resized(1, width),
        BooleanContents::ZeroOrOne => bit,
        BooleanContents::ZeroOrAllOnes => Lane { bits: bit.bits * ones(width), free: bit.free * ones(width), ..bit },
    }
}

/// The reverse. What is no boolean of the target is poison.
fn decode(lane: &Lane, width: usize, booleans: BooleanContents) -> Lane {
    let bit = lane.any_resized(width, 1);
    let conforms = match booleans {
        BooleanContents::LowBitOnly => true,
        BooleanContents::ZeroOrAllOnes if width > 1 && !lane.free.is_zero() => false,
        _ => encode(bit.clone(), width, booleans) == *lane,
    };
    if conforms { bit } else { Lane::POISON }
}
