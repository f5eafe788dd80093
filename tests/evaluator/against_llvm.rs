//! Seeded random operations, against the constant folder of `opt-22`.

use std::process::Command;

use dagscope::internal::{Datum, Lane, Shape, TargetInfo, Undef, sample, signed};
use fastrand::Rng;

use super::rows::{INTEGER, Row, integer_row};
use super::shape_named;

#[test]
fn random_operations_equal_llvms_constant_folding() {
    let mut random = Rng::with_seed(1);
    for big_endian in [false, true] {
        let mut cases = Vec::new();
        for row in INTEGER.lines() {
            // In one bit, -1 / -1 overflows, and the folder is free to give it a value.
            let least = if row.starts_with("sdiv") || row.starts_with("srem") { 2 } else { 1 };
            for width in [least, 3, 8, 16, 32, 33, 64, 65, 127, 128, 129, 256] {
                cases.extend((0..3).map(|_| case(row, width, big_endian, &mut random)));
            }
        }
        let mut module = format!("target datalayout = \"{}\"\n", if big_endian { "E" } else { "e" });
        for (index, (function, _)) in cases.iter().enumerate() {
            module += &function.replace("@f(", &format!("@f{index}("));
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, module).unwrap();
        let output = Command::new("opt-22").args(["-S", "-passes=instsimplify"]).arg(file.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let folded = String::from_utf8(output.stdout).unwrap();
        let results: Vec<&str> = folded.lines().filter_map(|line| line.strip_prefix("  ret ")).collect();
        assert_eq!(results.len(), cases.len());
        let differing = cases.iter().zip(results).filter(|((_, ours), theirs)| *ours != read(theirs, ours.shape()));
        let reports: Vec<_> = differing.map(|((ir, ours), theirs)| format!("{ir}is {theirs}, not {ours}\n")).collect();
        println!("{} cases", cases.len());
        assert!(reports.is_empty(), "{} differ:\n{}", reports.len(), reports.concat());
    }
}

/// A function of constants, and the evaluator's result. The folder's word for undefined behaviour is poison.
fn case(row: &str, width: usize, big_endian: bool, random: &mut Rng) -> (String, Datum) {
    let row = Row::new(&integer_row(row, width), TargetInfo { big_endian, ..TargetInfo::default() });
    let data: Vec<Datum> = row.inputs.iter().map(|ty| sample(shape_named(ty), random)).collect();
    let mut body = String::new();
    for ((name, ty), datum) in ('a'..).zip(&row.inputs).zip(&data) {
        body += &format!("%{name} = freeze {}\n", constant(datum));
        if *ty == format!("i{width}") {
            let wide = 2 * width + 1;
            body += &format!("%z{name} = zext {ty} %{name} to i{wide}\n%s{name} = sext {ty} %{name} to i{wide}\n");
        }
    }
    let (ours, shape, lines) = (row.run(Undef::Cover, &data), row.shape, &row.ir);

    let (steps, last) = lines.rsplit_once("; ").unwrap_or(("", lines));
    let (ty, bad) = (spelled(shape), if steps.contains("%bad") { "%bad" } else { "false" });
    let steps = steps.replace("; ", "\n");
    let ending = format!("%r = {last}\n%p = select i1 {bad}, {ty} poison, {ty} %r\nret {ty} %p");
    let function = format!("define {ty} @f() {{\n{body}{steps}\n{ending}\n}}\n");
    (function, ours.unwrap_or_else(|| shape.filled(|_| Lane::POISON)))
}

fn spelled(shape: Shape) -> String {
    if shape.lanes == 1 { format!("i{}", shape.width) } else { format!("<{} x i{}>", shape.lanes, shape.width) }
}

fn constant(datum: &Datum) -> String {
    let lanes: Vec<_> =
        datum.lanes.iter().map(|x| format!("i{} {}", datum.width, signed(&x.bits, datum.width))).collect();
    if lanes.len() == 1 { lanes.concat() } else { format!("{} <{}>", spelled(datum.shape()), lanes.join(", ")) }
}

fn read(text: &str, shape: Shape) -> Datum {
    let words: Vec<&str> = text.trim_end_matches(['>', ')']).split(", ").filter_map(|x| x.rsplit(' ').next()).collect();
    shape.filled(|at| match words[at % words.len()] {
        "poison" => Lane::POISON,
        "undef" => Lane::undef(shape.width),
        "false" | "zeroinitializer" => Lane::default(),
        "true" => Lane::new(1, 1),
        number => Lane::new(number.parse::<dashu_int::IBig>().unwrap_or_else(|_| panic!("{text}")), shape.width),
    })
}
