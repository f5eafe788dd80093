//! Hexagon's HVX permutes, and the constant-pool loads that control them.

use anyhow::{Result, bail};
use dashu_int::IBig;
use dashu_int::ops::BitTest;

use super::datum::{Datum, Lane, Shape};
use super::site::{Meaning, Site, bracketed};
use super::{Machine, Program, Undef};
use crate::dag::{Dag, Value};

/// For each byte of `output`, the byte that it copies, counted through `inputs` in order.
///
/// `None` is a byte that is undefined or no copy. It is an error if `output` needs anything but `inputs`.
pub fn byte_sources(dag: &Dag, output: Value, inputs: &[Value]) -> Result<Vec<Option<usize>>> {
    let program = Program::new(dag, &[output], Machine::default(), |value| inputs.contains(&value))?;
    if let Some((unknown, _)) = program.inputs().find(|(value, _)| !inputs.contains(value)) {
        bail!("the meaning of {unknown} ({}) is unknown", dag.get(unknown.node).map_or("", |node| &node.opcode));
    }
    let length = |value: Value| Site::new(dag, value, Machine::default()).map_or(0, |site| site.shape.bits() / 8);
    if let Some(odd) = inputs.iter().chain([&output]).find(|&&value| {
        Site::new(dag, value, Machine::default()).is_none_or(|site| !site.shape.bits().is_multiple_of(8))
    }) {
        bail!("{odd} is not made of bytes");
    }
    let run = |label: fn(usize) -> usize| {
        let outputs = program.run(Undef::Cover, |value, shape| {
            let start: usize = inputs.iter().take_while(|&&input| input != value).map(|&input| length(input)).sum();
            bytes(length(value), |at| Lane::new(label(start + at), 8)).recut(shape.width, false)
        });
        outputs.map(|outputs| outputs[0].recut(8, false))
    };
    // Two runs spell each source's number, and a third tells a copy from a constant.
    let proof: fn(usize) -> usize = |source| (source * 167 + 13) % 256;
    let (low, high, proofs) = (run(|source| source % 256)?, run(|source| source / 256)?, run(proof)?);
    let source = |at: usize| {
        let source = high.lanes[at].index()? * 256 + low.lanes[at].index()?;
        (proofs.lanes[at].index()? == proof(source)).then_some(source)
    };
    Ok((0..low.lanes.len()).map(source).collect())
}

pub fn meaning(site: &Site) -> Option<Meaning> {
    let shape = site.shape;
    let length = shape.bits() / 8;
    let is_register = |other: Shape| other.bits() == shape.bits() && matches!(shape.bits(), 512 | 1024);
    match (site.node.opcode.as_str(), &site.operands[..]) {
        ("HexagonISD::ISEL" | "A2_tfrsi" | "COPY" | "V6_vassign", &[from]) if from.bits() == shape.bits() => {
            site.total(move |x| x[0].recut(shape.width, false))
        }
        ("load", []) if site.operand_node(2)?.opcode == "undef" => pool_load(site, 1),
        ("V6_vL32b_ai" | "V6_vL32Ub_ai", [_, _]) if site.immediate(1)? == 0 => pool_load(site, 0),
        ("V6_vd0", []) => site.constant(shape.filled(|_| Lane::default())),
        (opcode @ ("V6_vdelta" | "V6_vrdelta"), &[data, control]) if is_register(data) && is_register(control) => {
            let mut stages: Vec<usize> = (0..length.ilog2() as usize).collect();
            if opcode == "V6_vdelta" {
                stages.reverse();
            }
            on_bytes(site, 2, move |x, _| {
                stages.iter().fold(x[0].clone(), |data, &stage| exchange(&data, &x[1], stage))
            })
        }
        ("V6_vror" | "HexagonISD::VROR", &[data, _]) if is_register(data) => {
            on_bytes(site, 1, move |x, rest| window(&x[0], &x[0], rest[0].lanes[0].index().map(|by| by % length)))
        }
        ("V6_valignb" | "V6_valignbi", &[high, low, _]) if is_register(high) && is_register(low) => {
            on_bytes(site, 2, move |x, rest| window(&x[0], &x[1], rest[0].lanes[0].index().map(|by| by % length)))
        }
        ("V6_vlalignb" | "V6_vlalignbi", &[high, low, _]) if is_register(high) && is_register(low) => {
            on_bytes(site, 2, move |x, rest| {
                window(&x[0], &x[1], rest[0].lanes[0].index().map(|by| length - by % length))
            })
        }
        ("V6_veqb", &[left, right])
            if shape.width == 1 && [left, right].iter().all(|x| x.bits() == 8 * shape.lanes) =>
        {
            site.total(move |x| {
                let (left, right) = (x[0].recut(8, false), x[1].recut(8, false));
                shape.filled(|at| match left.lanes[at].index().zip(right.lanes[at].index()) {
                    Some((left, right)) => Lane::new(u8::from(left == right), 1),
                    None => Lane::undef(1),
                })
            })
        }
        ("V6_vmux", &[test, yes, no])
            if test == Shape { lanes: length, width: 1 } && is_register(yes) && is_register(no) =>
        {
            site.total(move |x| {
                let (yes, no) = (x[1].recut(8, false), x[2].recut(8, false));
                bytes(length, |at| x[0].lanes[at].pick(&yes.lanes[at], &no.lanes[at])).recut(shape.width, false)
            })
        }
        ("V6_lvsplatw", &[Shape { lanes: 1, width: 32 }]) if is_register(shape) => {
            on_bytes(site, 1, move |x, _| bytes(length, |at| x[0].lanes[at % 4].clone()))
        }
        ("V6_vcombine", &[high, low]) if high == low && low.bits() % 8 == 0 && 2 * low.bits() == shape.bits() => {
            on_bytes(site, 2, move |x, _| bytes(length, |at| x[1 - 2 * at / length].lanes[at % (length / 2)].clone()))
        }
        _ => None,
    }
}

/// An instruction sees its first `vectors` operands as bytes, whatever their types say.
fn on_bytes(
    site: &Site,
    vectors: usize,
    apply: impl Fn(&[Datum], &[&Datum]) -> Datum + Send + Sync + 'static,
) -> Option<Meaning> {
    let width = site.shape.width;
    site.total(move |x| {
        let registers: Vec<Datum> = x[..vectors].iter().map(|register| register.recut(8, false)).collect();
        apply(&registers, &x[vectors..]).recut(width, false)
    })
}

fn bytes(lanes: usize, byte: impl FnMut(usize) -> Lane) -> Datum {
    Shape { lanes, width: 8 }.filled(byte)
}

/// One stage of a delta network: a byte whose control bit is set takes its partner's value.
fn exchange(data: &Datum, control: &Datum, stage: usize) -> Datum {
    bytes(data.lanes.len(), |at| {
        let (switch, own, partner) = (&control.lanes[at], &data.lanes[at], &data.lanes[at ^ (1 << stage)]);
        match switch {
            _ if switch.poison || switch.free.bit(stage) => own.either(partner),
            _ if switch.bits.bit(stage) => partner.clone(),
            _ => own.clone(),
        }
    })
}

/// A register's worth of the pair `high:low`, from byte `start`.
fn window(high: &Datum, low: &Datum, start: Option<usize>) -> Datum {
    let length = low.lanes.len();
    let byte = |at: usize| low.lanes.get(at).unwrap_or_else(|| &high.lanes[at - length]).clone();
    bytes(length, |at| start.map_or(Lane::POISON, |start| byte(start + at)))
}

/// A load of a whole pool entry, which is spelled `<<4 x i8> <i8 1, i8 -2, i8 undef, i8 0>> 0`.
fn pool_load(site: &Site, address: usize) -> Option<Meaning> {
    const WRAPPERS: [&str; 3] = ["HexagonISD::CP", "HexagonISD::ISEL", "A2_tfrsi"];
    let chain = std::iter::successors(site.operand_node(address), |node| {
        site.dag.get(node.operands.first().filter(|_| WRAPPERS.contains(&&*node.opcode))?.node).map(|node| &**node)
    });
    let entry = chain.take(WRAPPERS.len() + 1).find(|node| node.opcode.ends_with("ConstantPool"))?;
    let constant = bracketed(entry.detail.split(" [TF=").next()?.strip_suffix(" 0")?)?;
    let (ty, elements) = constant.strip_prefix('<')?.split_once("> ")?;
    let stored = Shape::parse(&format!("v{}", ty.replace(" x ", ""))).filter(|x| x.bits() == site.shape.bits())?;
    let lane = |text: &str| match text.rsplit(' ').next()? {
        "undef" => Some(Lane::undef(stored.width)),
        "poison" => Some(Lane::POISON),
        "zeroinitializer" => Some(Lane::default()),
        number => Some(Lane::new(number.parse::<IBig>().ok()?, stored.width)),
    };
    let lanes: Vec<Lane> = match bracketed(elements) {
        Some(list) => list.split(", ").map(lane).collect::<Option<_>>()?,
        None => vec![lane(elements.trim_end_matches(')'))?; stored.lanes],
    };
    let datum = (lanes.len() == stored.lanes).then(|| stored.filled(|at| lanes[at].clone()))?;
    site.constant(datum.recut(site.shape.width, site.machine.big_endian))
}
