//! Nodes that IR has no counterpart of, and undefined bits, against values worked out from their definitions.

use super::shape_named;
use dagscope::internal::BooleanContents::{LowBitOnly, ZeroOrAllOnes, ZeroOrOne};
use dagscope::internal::{Dag, Datum, FastMath, Function, Program, TargetInfo, Type, Undef, byte_sources, parse_graph};

const OPERANDS: &str = "
    t1: i8 = Constant<-127>
    t2: i8 = Constant<2>
    t3: v4i8 = BUILD_VECTOR Constant:i32<257>, Constant:i32<-2>, undef:i32, poison:i32
    t4: v2i8 = splat_vector Constant:i16<263>
    t5: i16 = any_extend t1
    t6: i16 = Constant<-32767>";

fn value(node: &str, target: TargetInfo) -> String {
    let dump = parse_graph(&format!("{OPERANDS}\nt9: {node}")).unwrap();
    let dag: Dag = dump.nodes.into_iter().map(Into::into).collect();
    let program = Program::new(&dag, &[dump.root], target, |_| false).unwrap();
    if program.inputs().next().is_some() {
        return "unknown".into();
    }
    program.run(Undef::Cover, |_, _| unreachable!()).map_or_else(|error| error.to_string(), |all| all[0].to_string())
}

#[test]
fn nodes_of_the_dag_alone() {
    for (node, expected) in [
        ("i16 = build_pair t1, t2", "0x281"),
        ("i8 = extract_element t6, Constant:i32<1>", "0x80"),
        ("i8 = sign_extend_inreg t2, ValueType:ch:i2", "0xfe"),
        ("i8 = AssertZext t2, ValueType:ch:i2", "0x2"),
        ("i8 = AssertSext t2, ValueType:ch:i2", "poison"),
        ("i8 = select_cc t1, t2, t1, t2, setlt:ch", "0x81"),
        ("i8 = sshlsat t1, t2", "0x80"),
        ("i8 = truncate_ssat_u t6", "0x0"),
        ("i8,i1 = uaddo_carry t1, t2, Constant:i1<-1>", "0x84"),
        ("v4i8 = freeze t3", "<0x1, 0xfe, undef, undef>"),
        ("v2i8 = extract_subvector t3, Constant:i64<2>", "<undef, poison>"),
        ("v4i8 = insert_subvector t3, t4, Constant:i64<2>", "<0x1, 0xfe, 0x7, 0x7>"),
        ("v2i16 = sign_extend_vector_inreg t3", "<0x1, 0xfffe>"),
        ("v2i16 = zero_extend_vector_inreg t3", "<0x1, 0xfe>"),
        ("v2i16 = bitcast t3", "<0xfe01, poison>"),
        ("i16 = extract_vector_elt t3, Constant:i64<1>", "0xfe (free 0xff00)"),
        ("i16 = and t5, t6", "0x1 (free 0x8000)"),
        ("i16 = add t5, t6", "0x82 (free 0xff00)"),
        ("i16 = shl t5, Constant:i8<8>", "0x8100"),
        ("i16 = shl nuw t5, Constant:i8<8>", "poison"),
        ("i8 = udiv t1, undef:i8", "t9 has undefined behaviour"),
        ("v2i8 = scalar_to_vector t2", "<0x2, undef>"),
        ("v4i8 = add t3, t4", "unknown"),
        ("v2i8 = vector_shuffle<0,4> t4, t4", "unknown"),
        ("i1 = setcc undef:f32, undef:f32, setult:ch", "undef"),
    ] {
        assert_eq!(value(node, TargetInfo::default()), expected, "{node}");
    }
}

#[test]
fn floating_point_leaves_open_what_llvm_does() {
    const NUMBERS: &str = "f32 = ConstantFP<0.000000e+00>
        t10: f32 = ConstantFP<-INF>
        t11: f32 = bitcast Constant:i32<2143289344>
        t12: f32 = bitcast Constant:i32<2139095041>
        t13: f32 = bitcast Constant:i32<1>
        t14: f32 = fneg t9
        t15: f32 = fdiv t9, t9
        t20:";
    let value = |node: &str, fast_math: &str| {
        value(
            &format!("{NUMBERS} {node}"),
            TargetInfo { fast_math: FastMath::parse(fast_math), ..TargetInfo::default() },
        )
    };
    for (node, expected) in [
        ("f32 = fneg t12", "0xff800001"),
        ("f32 = fadd t15, t9", "0x7fc00000 (free 0x803fffff)"),
        ("f32 = fadd t12, t9", "0x7f800000 (free 0x807fffff)"),
        ("f32 = fabs t15", "0x7fc00000 (free 0x3fffff)"),
        ("i1 = setcc t15, t9, setuo:ch", "0x1"),
        ("i1 = setcc t15, t9, setlt:ch", "undef"),
        ("i1 = setcc nnan t11, t9, setuo:ch", "poison"),
        ("f32 = fdiv nnan t9, t9", "poison"),
        ("f32 = fadd nnan t10, t9", "0xff800000"),
        ("f32 = fdiv ninf t13, t10", "poison"),
        ("f32 = fadd nsz t9, t9", "0x0 (free 0x80000000)"),
        ("f32 = fdiv nsz t13, t9", "0x7f800000 (free 0x80000000)"),
        ("f32 = fminnum t9, t14", "0x0 (free 0x80000000)"),
        ("f32 = fminnum_ieee t12, t9", "0x7f800000 (free 0x807fffff)"),
        ("f32 = fminimum t9, t14", "0x80000000"),
        ("f32 = select nnan Constant:i1<0>, t11, t9", "poison"),
        ("f32 = AssertNoFPClass t11, TargetConstant:i32<3>", "poison"),
        ("f32 = AssertNoFPClass t10, TargetConstant:i32<3>", "0xff800000"),
        ("f16 = fp_round t13, TargetConstant:i64<1>", "poison"),
        ("f16 = fptrunc_round t13, TargetConstant:i32<2>", "0x1"),
        ("i32 = fp_to_fp16 t10", "0xfc00 (free 0xffff0000)"),
        ("i8 = fp_to_sint t10", "poison"),
        ("i16 = fp_to_sint_sat t10, ValueType:ch:i8", "0xff80"),
        ("f32 = uint_to_fp nneg t1", "poison"),
        ("f16 = ConstantFP<APFloat(48129)>", "0xbc01"),
        // The float after 9 prints as 9.000001, but the one after 1 as 1.
        ("f32 = ConstantFP<9.000000e+00>", "0x41100000"),
        ("f32 = ConstantFP<1.000000e+00>", "unknown"),
        ("f32 = ConstantFP<nan>", "unknown"),
        ("f32 = fsin t9", "unknown"),
    ] {
        assert_eq!(value(node, ""), expected, "{node}");
    }
    assert_eq!(value("f32 = fadd t11, t9", "nnan"), "poison");
    assert_eq!(value("f32 = fadd t13, t9", "flush"), "undef");
    assert_eq!(value("f32 = fma t9, t9, t9", "contract"), "unknown");
}

#[test]
fn scalable_vectors_have_a_size_that_the_function_allows() {
    for (attributes, vscale) in
        [("nounwind", 2), ("vscale_range(1,1)", 1), ("vscale_range(1,16)", 2), ("vscale_range(4,0)", 4)]
    {
        let target =
            TargetInfo::of(&Function { ir: format!("; Function Attrs: {attributes}\n"), ..Function::default() });
        assert_eq!(value("i8 = vscale Constant:i8<-1>", target), format!("{:#x}", 256 - vscale));
    }
    for (node, expected) in [
        ("nxv1i8 = extract_subvector t9, Constant:i64<1>", "<0x6, 0x9>"),
        ("v1i8 = extract_subvector t9, Constant:i64<1>", "0x3"),
        ("nxv1i16 = splat_vector_parts t1, t2", "<0x281, 0x281>"),
    ] {
        let graph = format!("nxv2i8 = step_vector TargetConstant:i8<3>\nt10: {node}");
        assert_eq!(value(&graph, TargetInfo::default()), expected, "{node}");
    }
}

#[test]
fn a_carry_passes_through_glue() {
    let graph = "i8,glue = addc t1, t1\nt10: i8,glue = adde t2, t2, t9:1";
    assert_eq!(value(graph, TargetInfo::default()), "0x5");
}

#[test]
fn typed_values_are_read_or_refused() {
    for (text, ty, expected) in [
        (" -1", "v2i8", "<0xff, 0xff>"),
        ("<255, undef, poison, 0x3 (free 0xf0)>", "v4i8", "<0xff, undef, poison, 0x3 (free 0xf0)>"),
        ("1.5, -inf, NaN, -0.0", "v4f32", "<0x3fc00000, 0xff800000, 0x7fc00000, 0x80000000>"),
        ("1, 1.5", "v2bf16", "<0x3f80, 0x3fc0>"),
        ("1.5", "i32", "0x3fc00000"),
        ("1e0", "f80", "0x3fff8000000000000000"),
        ("0x1e5", "f16", "0x1e5"),
        ("256", "i8", "256 does not fit 8 bits"),
        ("-129", "i8", "-129 does not fit 8 bits"),
        ("1.5", "i8", "no floating-point type has 8 bits"),
        ("<1, 2>", "v4i8", "2 lanes were given for a value of 4"),
        ("", "i8", "`` is not a value such as 5, -1, 0xff, 1.5, <1, 2>, undef or poison"),
    ] {
        let read = Datum::parse_typed(text, shape_named(ty), Type::parse(ty));
        assert_eq!(read.map_or_else(|error| error, |datum| datum.to_string()), expected);
    }
}

#[test]
fn booleans_are_the_targets() {
    for (scalar_booleans, truth, selected) in
        [(LowBitOnly, "0x1 (free 0xfe)", "0x2"), (ZeroOrOne, "0x1", "poison"), (ZeroOrAllOnes, "0xff", "0x2")]
    {
        let target = TargetInfo { scalar_booleans, float_booleans: scalar_booleans, ..TargetInfo::default() };
        assert_eq!(value("i8 = setcc t1, t2, setne:ch", target), truth);
        let floats = TargetInfo { float_booleans: scalar_booleans, ..TargetInfo::default() };
        assert_eq!(value("i8 = setcc ConstantFP:f32<INF>, ConstantFP:f32<INF>, setoeq:ch", floats), truth);
        assert_eq!(value("i8 = select Constant:i8<-1>, t2, t1", target), selected);
    }
}

#[test]
fn hvx_alignments_count_from_the_second_operand() {
    for (node, first, last) in [
        ("V6_valignbi t1, t2, TargetConstant:i32<3>", 64 + 3, 2),
        ("V6_vlalignb t1, t2, Constant:i32<67>", 64 + 61, 60),
        ("V6_vror t1, Constant:i32<-1>", 63, 62),
    ] {
        let dump = parse_graph(&format!("t1: v64i8 = input\nt2: v16i32 = input\nt3: v64i8 = {node}")).unwrap();
        let inputs = [dump.nodes[0].id.into(), dump.nodes[1].id.into()];
        let sources =
            byte_sources(&dump.nodes.into_iter().map(Into::into).collect(), &[dump.root], &inputs).unwrap().remove(0);
        assert_eq!([sources[0], sources[63]], [Some(first), Some(last)], "{node}");
    }
}
