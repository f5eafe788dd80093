//! Seeded random operations, against the processor and the C library, through `lli-22`.
//!
//! LLVM's folder would be no independent judge of floating point, since `rustc_apfloat` is a port of its arithmetic.

use std::process::Command;

use dagscope::internal::{Datum, FloatFormat, Lane, TargetInfo, Type, Undef, sample, sample_float};
use dashu_int::IBig;
use fastrand::Rng;
use regex::{Captures, Regex};

use super::rows::{Row, executed_rows};
use super::shape_named;

const CASES: usize = 100;
/// The same code on every x86-64. With AVX2 and no AVX-512, LLVM 22 never ends on the row `find_last_active`.
const CPU: &[&str] = if cfg!(target_arch = "x86_64") { &["-mcpu=x86-64", "-mattr=-sse3"] } else { &[] };
const DRIVER: &str = include_str!("driver.ll");

#[test]
fn random_operations_give_what_the_processor_does() {
    let mut random = Rng::with_seed(1);
    let (mut module, mut calls, mut tables) = (String::new(), String::new(), Vec::new());
    for (index, text) in executed_rows().into_iter().filter(|text| is_executable(text)).enumerate() {
        let row = Row::new(&text, TargetInfo::default());
        let draw = || row.inputs.iter().map(|ty| input(ty, &mut random)).collect::<Vec<_>>();
        let defined = std::iter::repeat_with(draw).filter_map(|inputs| Some((row.run(Undef::Cover, &inputs)?, inputs)));
        let (ours, inputs): (Vec<Datum>, Vec<Vec<Datum>>) = defined.take(CASES).unzip();
        module += &function(index, &row, &text, &inputs);
        calls += &format!("call void @each(ptr @row{index}, i64 {CASES})\n");
        tables.push((text, ours, inputs));
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    let main = format!("define i32 @main() {{\n{calls}ret i32 0\n}}\n");
    std::fs::write(&file, in_ir_spelling(&module) + DRIVER + &main).unwrap();
    let output = Command::new("timeout").args(["300", "lli-22", "-O0"]).args(CPU).arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    let printed = String::from_utf8(output.stdout).unwrap();
    let results: Vec<IBig> = printed.lines().map(|line| IBig::from_str_radix(line, 16).unwrap()).collect();
    assert_eq!(results.len(), tables.len() * CASES);

    let (mut reports, mut all_exact) = (String::new(), 0);
    for ((text, ours, inputs), results) in tables.iter().zip(results.chunks(CASES)) {
        let shape = ours[0].shape();
        let theirs = |at: usize| shape.filled(|lane| Lane::new(&results[at] >> (lane * shape.width), shape.width));
        if let Some(at) = (0..CASES).find(|&at| !theirs(at).refines(&ours[at])) {
            let given: Vec<String> = inputs[at].iter().map(Datum::to_string).collect();
            reports += &format!("{text}\n  of {given:?} is {}, not {}\n", theirs(at), ours[at]);
        }
        // Leaving everything open would pass too.
        let exact = (0..CASES).filter(|&at| theirs(at) == ours[at]).count();
        if exact < CASES / 10 {
            reports += &format!("{text}\n  has only {exact} exact results\n");
        }
        all_exact += exact;
    }
    println!("{} cases, {all_exact} with one possible result", results.len());
    assert!(reports.is_empty(), "{reports}");
}

fn is_executable(row: &str) -> bool {
    // LLVM 22 cannot select these.
    let failing =
        ["fminimum | f80", "fminimum | f128", "fmaximum | f80", "fmaximum | f128", "fmodf | f16", "fmodf:1 | f16"];
    !failing.iter().any(|start| row.starts_with(start)) && (cfg!(target_arch = "x86_64") || !row.contains("f80"))
}

fn input(ty: &str, random: &mut Rng) -> Datum {
    let shape = shape_named(ty);
    match FloatFormat::of(Type::parse(ty)) {
        Some(format) => {
            let any = |random: &mut Rng| format.canonical(random.u128(..) >> (128 - shape.width));
            let number =
                |random: &mut Rng| if random.u8(..4) == 0 { any(random) } else { sample_float(format, random) };
            shape.filled(|_| Lane::new(number(random), shape.width))
        }
        None => sample(shape, random),
    }
}

/// It loads its operands from tables, so that nothing is folded.
fn function(index: usize, row: &Row, text: &str, inputs: &[Vec<Datum>]) -> String {
    let (mut tables, mut body) = (String::new(), String::new());
    for (at, (name, ty)) in ('a'..).zip(&row.inputs).enumerate() {
        let bits = shape_named(ty).bits();
        let entry = |case: &Vec<Datum>| format!("i{bits} u0x{:x}", case[at].bitcast_to(bits, false).lanes[0].bits);
        let entries = inputs.iter().map(entry).collect::<Vec<_>>().join(", ");
        tables += &format!("@{name}{index} = global [{CASES} x i{bits}] [{entries}]\n");
        body += &format!("%{name}.at = getelementptr i{bits}, ptr @{name}{index}, i64 %case\n");
        body += &format!("%{name}.bits = load volatile i{bits}, ptr %{name}.at\n");
        body += &format!("%{name} = bitcast i{bits} %{name}.bits to {ty}\n");
    }
    let (steps, last) = row.ir.rsplit_once("; ").unwrap_or(("", &row.ir));
    let ty = if last.starts_with("fptrunc") { last.rsplit(' ').next() } else { result_type(text) }.unwrap();
    let (steps, bits) = (steps.replace("; ", "\n"), row.shape.bits());
    let widened = if bits == 128 { "bitcast" } else { "zext" };
    let ending = format!("%bits = bitcast {ty} %r to i{bits}\n%wide = {widened} i{bits} %bits to i128\nret i128 %wide");
    format!("{tables}define i128 @row{index}(i64 %case) {{\n{body}{steps}\n%r = {last}\n{ending}\n}}\n")
}

fn result_type(row: &str) -> Option<&str> {
    let (node, rest) = row.split_once(" | ")?;
    rest.split(' ').next()?.split(',').nth(node.ends_with(":1").into())
}

fn in_ir_spelling(module: &str) -> String {
    let vectors = Regex::new(r"\bv(\d+)([if]\d+)\b").unwrap().replace_all(module, "<$1 x $2>");
    let name = |found: &Captures| match &found[0] {
        "f16" => "half",
        "bf16" => "bfloat",
        "f32" => "float",
        "f64" => "double",
        "f80" => "x86_fp80",
        _ => "fp128",
    };
    Regex::new(r"\b(bf16|f16|f32|f64|f80|f128)\b").unwrap().replace_all(&vectors, name).into_owned()
}
