//! The routines that lowering calls, such as `__udivdi3` and `fmodf`.
//!
//! The program has only a stub for each, which sends dagscope its arguments. The meaning is a line of IR, and the
//! interpreter works it out. So one table serves every target.

use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;

use super::architecture::Family;
use super::slots::Frame;
use super::target::Target;
use crate::interpreter::Types;
use crate::ir::{self, Type};

/// The letters in a routine's name, and the type. The ARM ABI has its own letters.
const INTEGERS: [(&str, &str, &str); 3] = [("si", "i", "i32"), ("di", "l", "i64"), ("ti", "-", "i128")];
/// In rising width.
const FLOATS: [(&str, &str, &str); 6] = [
    ("hf", "h", "half"),
    ("bf", "-", "bfloat"),
    ("sf", "f", "float"),
    ("df", "d", "double"),
    ("xf", "-", "x86_fp80"),
    ("tf", "-", "fp128"),
];
/// C's name, the intrinsic's, and the number of operands.
const MATH: [(&str, &str, usize); 16] = [
    ("sqrt", "sqrt", 1),
    ("floor", "floor", 1),
    ("ceil", "ceil", 1),
    ("trunc", "trunc", 1),
    ("round", "round", 1),
    ("roundeven", "roundeven", 1),
    ("rint", "rint", 1),
    ("nearbyint", "nearbyint", 1),
    ("fmin", "minimumnum", 2),
    ("fmax", "maximumnum", 2),
    ("fminimum", "minimum", 2),
    ("fmaximum", "maximum", 2),
    ("fminimum_num", "minimumnum", 2),
    ("fmaximum_num", "maximumnum", 2),
    ("copysign", "copysign", 2),
    ("fma", "fma", 3),
];

/// A name may have a suffix that tells variants apart: `.int` takes a half as an integer, and `.i32` returns a `long`.
pub static DEFINITIONS: LazyLock<ir::Module> =
    LazyLock::new(|| ir::parse(&definitions()).expect("the routines are valid IR"));

/// What the program has for an undefined symbol.
#[derive(Clone)]
pub enum Routine {
    /// With its index among [`DEFINITIONS`].
    Interpreted(usize, Frame),
    Missing(String),
}

#[derive(Default)]
struct Table(String);

impl Table {
    /// The operands are `%a`, `%b` and `%c`, and the body computes `%r`.
    fn add(&mut self, names: &[String], result: &str, operands: &[&str], body: &str) {
        let parameters: Vec<String> =
            operands.iter().zip("abc".chars()).map(|(ty, name)| format!("{ty} %{name}")).collect();
        for name in names.iter().filter(|name| !name.contains('-')) {
            let _ =
                writeln!(self.0, "define {result} @{name}({}) {{\n{body}\nret {result} %r\n}}", parameters.join(", "));
        }
    }
}

fn definitions() -> String {
    let mut table = Table::default();
    for (i, _, ty) in INTEGERS {
        let arm = |word: &str, long: &str| {
            format!("__aeabi_{}", [word, long, "-"][usize::from(i != "si") + usize::from(i == "ti")])
        };
        let operations =
            [("mul", "mul", arm("-", "lmul")), ("div", "sdiv", arm("idiv", "-")), ("udiv", "udiv", arm("uidiv", "-"))];
        for (name, opcode, arm) in
            operations.into_iter().chain([("mod", "srem", "-".into()), ("umod", "urem", "-".into())])
        {
            table.add(&[format!("__{name}{i}3"), arm], ty, &[ty, ty], &format!("%r = {opcode} {ty} %a, %b"));
        }
        for (sign, arm) in [("s", arm("idivmod", "ldivmod")), ("u", arm("uidivmod", "uldivmod"))] {
            let pair = format!("{{{ty}, {ty}}}");
            let parts = format!("%q = {sign}div {ty} %a, %b\n%m = {sign}rem {ty} %a, %b");
            let body =
                format!("{parts}\n%p = insertvalue {pair} undef, {ty} %q, 0\n%r = insertvalue {pair} %p, {ty} %m, 1");
            table.add(&[arm], &pair, &[ty, ty], &body);
        }
        let resized =
            |value: &str, from: &str, to: &str| format!("%w = zext {from} {value} to i256\n%n = trunc i256 %w to {to}");
        for (name, opcode, arm) in
            [("ashl", "shl", arm("-", "llsl")), ("lshr", "lshr", arm("-", "llsr")), ("ashr", "ashr", arm("-", "lasr"))]
        {
            table.add(
                &[format!("__{name}{i}3"), arm],
                ty,
                &[ty, "i32"],
                &format!("{}\n%r = {opcode} {ty} %a, %n", resized("%b", "i32", ty)),
            );
        }
        for (name, intrinsic, more) in
            [("clz", "ctlz", ", i1 false"), ("ctz", "cttz", ", i1 false"), ("popcount", "ctpop", "")]
        {
            let body = format!(
                "%x = call {ty} @llvm.{intrinsic}({ty} %a{more})\n{}\n%r = freeze i32 %n",
                resized("%x", ty, "i32")
            );
            table.add(&[format!("__{name}{i}2")], "i32", &[ty], &body);
        }
    }
    FLOATS.iter().enumerate().for_each(|(at, &float)| add_float_routines(&mut table, float, &FLOATS[at + 1..]));
    table.0
}

fn add_float_routines(table: &mut Table, (f, arm, ty): (&str, &str, &str), wider: &[(&str, &str, &str)]) {
    for name in ["add", "sub", "mul", "div"] {
        table.add(
            &[format!("__{name}{f}3"), format!("__aeabi_{arm}{name}")],
            ty,
            &[ty, ty],
            &format!("%r = f{name} {ty} %a, %b"),
        );
    }
    for (name, predicate) in [("eq", "oeq"), ("lt", "olt"), ("le", "ole"), ("ge", "oge"), ("gt", "ogt"), ("un", "uno")]
    {
        let names = [format!("__aeabi_{arm}cmp{name}"), if name == "un" { format!("__unord{f}2") } else { "-".into() }];
        table.add(&names, "i32", &[ty, ty], &format!("%t = fcmp {predicate} {ty} %a, %b\n%r = zext i1 %t to i32"));
    }
    for (names, less, greater) in [(&["eq", "ne", "lt", "le"][..], "olt", "ugt"), (&["gt", "ge"], "ult", "ogt")] {
        let tests = format!("%l = fcmp {less} {ty} %a, %b\n%g = fcmp {greater} {ty} %a, %b");
        let names: Vec<String> = names.iter().map(|name| format!("__{name}{f}2")).collect();
        table.add(
            &names,
            "i32",
            &[ty, ty],
            &format!("{tests}\n%p = zext i1 %g to i32\n%r = select i1 %l, i32 -1, i32 %p"),
        );
    }
    for ((i, arm_i, int), (sign, to, from, u)) in
        INTEGERS.into_iter().flat_map(|it| [(it, ("s", "", "", "")), (it, ("u", "uns", "un", "u"))])
    {
        let names = [format!("__fix{to}{f}{i}"), format!("__aeabi_{arm}2{u}{arm_i}z")];
        table.add(&names, int, &[ty], &format!("%r = call {int} @llvm.fpto{sign}i.sat({ty} %a)"));
        let names = [format!("__float{from}{i}{f}"), format!("__aeabi_{u}{arm_i}2{arm}")];
        table.add(&names, ty, &[int], &format!("%r = {sign}itofp {int} %a to {ty}"));
    }
    for &(w, arm_w, wide) in wider {
        let (extend, round) = (format!("__extend{f}{w}2"), format!("__trunc{w}{f}2"));
        let (arm_extend, arm_round) = (format!("__aeabi_{arm}2{arm_w}"), format!("__aeabi_{arm_w}2{arm}"));
        let is_short = matches!(ty, "half" | "bfloat");
        let names = |name: &str, arm: &str| [name.to_owned(), if is_short { "-" } else { arm }.to_owned()];
        table.add(&names(&extend, &arm_extend), wide, &[ty], &format!("%r = fpext {ty} %a to {wide}"));
        table.add(&names(&round, &arm_round), ty, &[wide], &format!("%r = fptrunc {wide} %a to {ty}"));
        if is_short {
            let names = [extend + ".int", arm_extend, format!("__gnu_{arm}2{arm_w}_ieee")];
            table.add(&names, wide, &["i16"], &format!("%h = bitcast i16 %a to {ty}\n%r = fpext {ty} %h to {wide}"));
            let names = [round + ".int", arm_round, format!("__gnu_{arm_w}2{arm}_ieee")];
            table.add(&names, "i16", &[wide], &format!("%h = fptrunc {wide} %a to {ty}\n%r = bitcast {ty} %h to i16"));
        }
    }
    let suffix = match f {
        "sf" => "f",
        "df" => "",
        "xf" => "l.x87",
        "tf" => "f128",
        _ => return,
    };
    let operands = [ty; 3];
    for (name, intrinsic, count) in MATH {
        let arguments: Vec<String> = "abc"[..count].chars().map(|name| format!("{ty} %{name}")).collect();
        let body = format!("%r = call {ty} @llvm.{intrinsic}({})", arguments.join(", "));
        table.add(&[format!("{name}{suffix}")], ty, &operands[..count], &body);
    }
    table.add(&[format!("fmod{suffix}")], ty, &[ty, ty], &format!("%r = frem {ty} %a, %b"));
    table.add(&[format!("ldexp{suffix}")], ty, &[ty, "i32"], &format!("%r = call {ty} @llvm.ldexp({ty} %a, i32 %b)"));
    for (name, (long, int, variant)) in ["round", "rint"]
        .into_iter()
        .flat_map(|name| [("ll", "i64", ""), ("l", "i64", ""), ("l", "i32", ".i32")].map(|it| (name, it)))
    {
        table.add(
            &[format!("{long}{name}{suffix}{variant}")],
            int,
            &[ty],
            &format!("%r = call {int} @llvm.l{name}({ty} %a)"),
        );
    }
}

fn definition_of(symbol: &str, target: &Target, pointer_width: usize) -> Option<usize> {
    let family = target.architecture.family;
    let name = symbol
        .replace("__hexagon_fast_", "__")
        .replace("__hexagon_", "__")
        .replace("__sqrtf", "sqrtf")
        .replace("__sqrtdf2", "sqrt");
    let name = if family == Family::PowerPc { name.replace("kf", "tf") } else { name };
    let long_double =
        name.strip_suffix('l').map(|stem| stem.to_owned() + if family == Family::X86 { "l.x87" } else { "f128" });
    let variants = [(!target.passes_halves(), ".int"), (pointer_width == 32, ".i32"), (true, "")];
    let names = [name].into_iter().chain(long_double);
    let mut candidates =
        names.flat_map(|name| variants.into_iter().filter(|it| it.0).map(move |(_, suffix)| format!("{name}{suffix}")));
    candidates.find_map(|name| DEFINITIONS.definitions.iter().position(|it| it.name == name))
}

/// Appends the IR for a symbol that the linker found undefined. `number` is what its stub sends, from 1.
pub fn define(symbol: &str, number: usize, target: &Target, types: &Types, text: &mut String) -> Routine {
    const SLOTS: &str = "@dagscope.routine.slots";
    let (word, family) = (format!("i{}", types.pointer_width), target.architecture.family);
    let convention = if symbol.starts_with("__aeabi_") || family == Family::Arm && symbol.starts_with("__gnu_") {
        "arm_aapcscc"
    } else {
        ""
    };
    if let Some(definition) = memory_routine(symbol, &word, convention) {
        text.push_str(&definition);
        return Routine::Missing(symbol.into());
    }
    let ask =
        |size: usize| format!("  store volatile i32 {number}, ptr {SLOTS}\n  call void @dagscope.ask({word} {size})\n");
    let found = definition_of(symbol, target, types.pointer_width).and_then(|index| {
        let function = DEFINITIONS.definitions[index].function.as_ref().ok()?;
        let is_unsigned =
            ["uns", "__u", "_ui", "2ui"].iter().any(|part| symbol.contains(part)) && !symbol.contains("unord");
        let extends_all_alike = matches!(family, Family::RiscV | Family::Mips | Family::LoongArch);
        let extension = match function.result {
            Type::Int(32) if extends_all_alike || !is_unsigned => "signext",
            Type::Int(16 | 32) => "zeroext",
            _ => "",
        };
        let arguments = function.parameters.iter().map(|it| (it.ty.clone(), String::new())).collect();
        Some((index, Frame::new(types, arguments, (function.result.clone(), extension.into()), 4).ok()?))
    });
    let Some((index, frame)) = found else {
        let _ = write!(text, "define void @\"{symbol}\"() #0 {{\n{}  unreachable\n}}\n", ask(4));
        return Routine::Missing(symbol.into());
    };
    let parameters: Vec<String> =
        frame.arguments.iter().enumerate().map(|(at, it)| format!("{} %a{at}", it.ty)).collect();
    let result = &frame.result;
    let _ = writeln!(
        text,
        "define {convention} {} {} @{symbol}({}) #0 {{",
        result.attributes,
        result.ty,
        parameters.join(", ")
    );
    frame.arguments.iter().enumerate().for_each(|(at, argument)| argument.store(&format!("a{at}"), SLOTS, text));
    text.push_str(&ask(frame.size));
    let value = result.load("result", SLOTS, text);
    let _ = writeln!(text, "  ret {} {value}\n}}", result.ty);
    Routine::Interpreted(index, frame)
}

/// These run in the program.
fn memory_routine(symbol: &str, word: &str, convention: &str) -> Option<String> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(__aeabi_|__hexagon_)?mem(cpy|move|set|clr)(4|8|_likely.*)?$").expect("it is valid")
    });
    let parts = NAME.captures(symbol)?;
    let (parameters, call) = match (&parts[2], convention.is_empty()) {
        ("cpy" | "move", _) => (format!("ptr %from, {word} %size"), "dagscope.move(ptr %to, ptr %from"),
        ("set", true) => (format!("i32 %value, {word} %size"), "dagscope.set(ptr %to, i32 %value"),
        ("set", false) => (format!("{word} %size, i32 %value"), "dagscope.set(ptr %to, i32 %value"),
        _ => (format!("{word} %size"), "dagscope.set(ptr %to, i32 0"),
    };
    Some(format!(
        "define {convention} ptr @{symbol}(ptr %to, {parameters}) #0 {{\n  call void @{call}, {word} %size)\n  ret ptr %to\n}}\n"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::interpreter::{Code, Machine, Symbols};

    #[test]
    fn every_routine_can_be_interpreted() {
        let code = Code::new(&DEFINITIONS, &Symbols::of(&DEFINITIONS), Machine::default(), 0, &[]);
        for (index, definition) in DEFINITIONS.definitions.iter().enumerate() {
            assert_eq!(code.refusal(index), None, "{}", definition.name);
        }
    }
}
