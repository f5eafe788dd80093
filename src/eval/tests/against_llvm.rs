//! Seeded random operations, against the constant folder of `opt-22`.

use std::process::Command;

use fastrand::Rng;

use super::add;
use crate::dag::{Dag, Value};
use crate::eval::datum::{Lane, signed};
use crate::eval::{Datum, Machine, Program, Shape, Undef, sample};

/// A node with its flags and result, its types, and IR that computes the same.
///
/// `T` is the type under test, of `N` bits, and `W` is wider than twice that. The operands are `%a`, `%b` and
/// `%c`; `%za` and `%sa` are `%a` extended to `W`. The last line is the result, and `%bad` makes it poison,
/// since the folder itself ignores flags.
const OPERATIONS: &str = "
add | T T T | add T %a, %b
sub | T T T | sub T %a, %b
mul | T T T | mul T %a, %b
and | T T T | and T %a, %b
or | T T T | or T %a, %b
xor | T T T | xor T %a, %b
shl | T T T | shl T %a, %b
srl | T T T | lshr T %a, %b
sra | T T T | ashr T %a, %b
udiv | T T T | udiv T %a, %b
sdiv | T T T | sdiv T %a, %b
urem | T T T | urem T %a, %b
srem | T T T | srem T %a, %b
udivrem:1 | T,T T T | urem T %a, %b
sdivrem:1 | T,T T T | srem T %a, %b
add nuw | T T T | %x = add W %za, %zb; %y = add T %a, %b; %z = zext T %y to W; %bad = icmp ne W %x, %z; add T %a, %b
sub nsw | T T T | %x = sub W %sa, %sb; %y = sub T %a, %b; %z = sext T %y to W; %bad = icmp ne W %x, %z; sub T %a, %b
mul nsw | T T T | %x = mul W %sa, %sb; %y = mul T %a, %b; %z = sext T %y to W; %bad = icmp ne W %x, %z; mul T %a, %b
shl nuw | T T T | %x = shl T %a, %b; %y = lshr T %x, %b; %bad = icmp ne T %y, %a; shl T %a, %b
shl nsw | T T T | %x = shl T %a, %b; %y = ashr T %x, %b; %bad = icmp ne T %y, %a; shl T %a, %b
sra exact | T T T | %x = ashr T %a, %b; %y = shl T %x, %b; %bad = icmp ne T %y, %a; ashr T %a, %b
sdiv exact | T T T | %x = srem T %a, %b; %bad = icmp ne T %x, 0; sdiv T %a, %b
or disjoint | T T T | %x = and T %a, %b; %bad = icmp ne T %x, 0; or T %a, %b
zero_extend nneg | W T | %bad = icmp slt T %a, 0; zext T %a to W
zero_extend | W T | zext T %a to W
sign_extend | W T | sext T %a to W
truncate | T W | trunc W %a to T
rotl | T T T | call T @llvm.fshl(T %a, T %a, T %b)
rotr | T T T | call T @llvm.fshr(T %a, T %a, T %b)
fshl | T T T T | call T @llvm.fshl(T %a, T %b, T %c)
fshr | T T T T | call T @llvm.fshr(T %a, T %b, T %c)
umin | T T T | call T @llvm.umin(T %a, T %b)
umax | T T T | call T @llvm.umax(T %a, T %b)
smin | T T T | call T @llvm.smin(T %a, T %b)
smax | T T T | call T @llvm.smax(T %a, T %b)
ucmp | i8 T T | call i8 @llvm.ucmp(T %a, T %b)
scmp | i8 T T | call i8 @llvm.scmp(T %a, T %b)
abs | T T | call T @llvm.abs(T %a, i1 false)
uaddsat | T T T | call T @llvm.uadd.sat(T %a, T %b)
saddsat | T T T | call T @llvm.sadd.sat(T %a, T %b)
usubsat | T T T | call T @llvm.usub.sat(T %a, T %b)
ssubsat | T T T | call T @llvm.ssub.sat(T %a, T %b)
ushlsat | T T T | %x = shl T %a, %b; %y = lshr T %x, %b; %z = icmp eq T %y, %a; select i1 %z, T %x, T -1
ctpop | T T | call T @llvm.ctpop(T %a)
ctlz | T T | call T @llvm.ctlz(T %a, i1 false)
cttz | T T | call T @llvm.cttz(T %a, i1 false)
ctlz_zero_undef | T T | call T @llvm.ctlz(T %a, i1 true)
cttz_zero_undef | T T | call T @llvm.cttz(T %a, i1 true)
bitreverse | T T | call T @llvm.bitreverse(T %a)
bswap | i144 i144 | call i144 @llvm.bswap(i144 %a)
mulhu | T T T | %x = mul W %za, %zb; %y = lshr W %x, N; trunc W %y to T
mulhs | T T T | %x = mul W %sa, %sb; %y = lshr W %x, N; trunc W %y to T
smul_lohi:1 | T,T T T | %x = mul W %sa, %sb; %y = lshr W %x, N; trunc W %y to T
abdu | T T T | %x = sub W %za, %zb; %y = call W @llvm.abs(W %x, i1 false); trunc W %y to T
abds | T T T | %x = sub W %sa, %sb; %y = call W @llvm.abs(W %x, i1 false); trunc W %y to T
avgflooru | T T T | %x = add W %za, %zb; %y = lshr W %x, 1; trunc W %y to T
avgfloors | T T T | %x = add W %sa, %sb; %y = lshr W %x, 1; trunc W %y to T
avgceilu | T T T | %x = add W %za, %zb; %y = add W %x, 1; %z = lshr W %y, 1; trunc W %z to T
avgceils | T T T | %x = add W %sa, %sb; %y = add W %x, 1; %z = lshr W %y, 1; trunc W %z to T
uaddo:1 | T,i1 T T | %x = call {T, i1} @llvm.uadd.with.overflow(T %a, T %b); extractvalue {T, i1} %x, 1
saddo:1 | T,i1 T T | %x = call {T, i1} @llvm.sadd.with.overflow(T %a, T %b); extractvalue {T, i1} %x, 1
usubo:1 | T,i1 T T | %x = call {T, i1} @llvm.usub.with.overflow(T %a, T %b); extractvalue {T, i1} %x, 1
ssubo:1 | T,i1 T T | %x = call {T, i1} @llvm.ssub.with.overflow(T %a, T %b); extractvalue {T, i1} %x, 1
umulo:1 | T,i1 T T | %x = call {T, i1} @llvm.umul.with.overflow(T %a, T %b); extractvalue {T, i1} %x, 1
smulo:1 | T,i1 T T | %x = call {T, i1} @llvm.smul.with.overflow(T %a, T %b); extractvalue {T, i1} %x, 1
usubo_carry:1 | T,i1 T T i1 | %x = zext i1 %c to W; %y = add W %zb, %x; icmp ult W %za, %y
setcc seteq | i1 T T | icmp eq T %a, %b
setcc setne | i1 T T | icmp ne T %a, %b
setcc setult | i1 T T | icmp ult T %a, %b
setcc setule | i1 T T | icmp ule T %a, %b
setcc setugt | i1 T T | icmp ugt T %a, %b
setcc setuge | i1 T T | icmp uge T %a, %b
setcc setlt | i1 T T | icmp slt T %a, %b
setcc setle | i1 T T | icmp sle T %a, %b
setcc setgt | i1 T T | icmp sgt T %a, %b
setcc setge | i1 T T | icmp sge T %a, %b
select | T i1 T T | select i1 %a, T %b, T %c
vselect | v4T v4i1 v4T v4T | select <4 x i1> %a, <4 x T> %b, <4 x T> %c
sra | v4T v4T v4T | ashr <4 x T> %a, %b
vector_shuffle <7,0,0,5> | v4T v4T v4T | shufflevector <4 x T> %a, <4 x T> %b, <4 x i32> <i32 7, i32 0, i32 0, i32 5>
concat_vectors | v4T v2T v2T | shufflevector <2 x T> %a, <2 x T> %b, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
extract_vector_elt | T v4T i3 | extractelement <4 x T> %a, i3 %b
insert_vector_elt | v4T v4T T i3 | insertelement <4 x T> %a, T %b, i3 %c
vecreduce_add | T v4T | call T @llvm.vector.reduce.add(<4 x T> %a)
vecreduce_smin | T v4T | call T @llvm.vector.reduce.smin(<4 x T> %a)
bitcast | v2i32 v8i8 | bitcast <8 x i8> %a to <2 x i32>
bitcast | v8i16 v2i64 | bitcast <2 x i64> %a to <8 x i16>
bitcast | i128 v4i32 | bitcast <4 x i32> %a to i128
";

#[test]
fn random_operations_equal_llvms_constant_folding() {
    let mut random = Rng::with_seed(1);
    for big_endian in [false, true] {
        let mut cases = Vec::new();
        for row in OPERATIONS.trim().lines() {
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
        assert!(reports.is_empty(), "{} differ:\n{}", reports.len(), reports.concat());
    }
}

/// A function of constants, and the evaluator's result. The folder's word for undefined behaviour is poison.
fn case(row: &str, width: usize, big_endian: bool, random: &mut Rng) -> (String, Datum) {
    let row = row.replace('T', &format!("i{width}")).replace('W', &format!("i{}", 2 * width + 1));
    let row = row.replace('N', &width.to_string());
    let [node, types, lines] = row.split(" | ").collect::<Vec<_>>()[..] else { panic!("{row}") };
    let (opcode, extra) = node.split_once(' ').unwrap_or((node, ""));
    let (opcode, result) = opcode.strip_suffix(":1").map_or((opcode, 0), |opcode| (opcode, 1));
    let (results, operand_types) = types.split_once(' ').unwrap();

    let (mut dag, mut operands, mut data, mut body) = (Dag::default(), Vec::new(), Vec::new(), String::new());
    for (name, ty) in ["a", "b", "c"].into_iter().zip(operand_types.split(' ')) {
        let datum = sample(Shape::parse(ty).unwrap(), random);
        body += &format!("%{name} = freeze {}\n", constant(&datum));
        if ty == format!("i{width}") {
            let wide = 2 * width + 1;
            body += &format!("%z{name} = zext {ty} %{name} to i{wide}\n%s{name} = sext {ty} %{name} to i{wide}\n");
        }
        operands.push(add(&mut dag, "input", ty, &[], "", ""));
        data.push(datum);
    }
    if opcode == "setcc" {
        operands.push(add(&mut dag, extra, "ch", &[], "", ""));
    }
    let output = Value { result, ..add(&mut dag, opcode, results, &operands, extra, extra) };
    let shape = Shape::parse(results.split(',').nth(result.into()).unwrap()).unwrap();
    let program = Program::new(&dag, &[output], Machine { big_endian, ..Machine::default() }, |_| false).unwrap();
    assert!(program.inputs().all(|(value, _)| value != output), "{node} has no meaning");
    let ours = program.run(Undef::Cover, |value, _| data[value.node.0 as usize].clone());

    let (steps, last) = lines.rsplit_once("; ").unwrap_or(("", lines));
    let (ty, bad) = (spelled(shape), if steps.contains("%bad") { "%bad" } else { "false" });
    let steps = steps.replace("; ", "\n");
    let ending = format!("%r = {last}\n%p = select i1 {bad}, {ty} poison, {ty} %r\nret {ty} %p");
    let function = format!("define {ty} @f() {{\n{body}{steps}\n{ending}\n}}\n");
    (function, ours.map_or_else(|_| shape.filled(|_| Lane::POISON), |mut outputs| outputs.remove(0)))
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
        "false" | "zeroinitializer" => Lane::default(),
        "true" => Lane::new(1, 1),
        number => Lane::new(number.parse::<dashu_int::IBig>().unwrap_or_else(|_| panic!("{text}")), shape.width),
    })
}
