//! Tables of nodes beside IR that computes the same: `opcode[:result] [flags or detail] | results operands | IR`.
//!
//! `T` is the type under test, of `N` bits. An operand is an input of a type, a constant (`#3`), a type (`:i8`) or a
//! condition code. In the IR, the inputs are `%a`, `%b` and so on, and the last instruction is the result.

use dagscope::internal::{Dag, Datum, Program, Shape, TargetInfo, Type, Undef, Value};

use super::{add, shape_named};

/// What LLVM's constant folder knows. `W` is wider than twice `T`, and `%za` and `%sa` are `%a` extended to it.
/// `%bad` makes the result poison, since the folder itself ignores flags.
pub const INTEGER: &str = include_str!("integer.txt");
/// What is compiled and run. `T` is a floating-point type.
pub const EXECUTED: &str = include_str!("executed.txt");

pub fn integer_row(row: &str, width: usize) -> String {
    with_type(&row.replace('W', &format!("i{}", 2 * width + 1)), &format!("i{width}"))
}

/// Each row, and once for each format if it has a `T`.
pub fn executed_rows() -> Vec<String> {
    let formats = |row: &str| &["f32", "f64", "f16", "bf16", "f80", "f128"][..if row.contains('T') { 6 } else { 1 }];
    EXECUTED.lines().flat_map(|row| formats(row).iter().map(move |format| with_type(row, format))).collect()
}

fn with_type(row: &str, ty: &str) -> String {
    let (opcode, rest) = row.split_once(' ').unwrap();
    format!("{opcode} {}", rest.replace('T', ty).replace('N', &shape_named(ty).width.to_string()))
}

pub struct Row {
    /// Their types.
    pub inputs: Vec<String>,
    pub shape: Shape,
    #[cfg_attr(not(feature = "llvm-tests"), expect(dead_code, reason = "only the comparisons with LLVM read it"))]
    pub ir: String,
    pub program: Program,
}

impl Row {
    pub fn new(row: &str, target: TargetInfo) -> Row {
        Row::known(row, target).unwrap_or_else(|| panic!("{row} has no meaning"))
    }

    pub fn known(row: &str, target: TargetInfo) -> Option<Row> {
        let [node, types, ir] = row.split(" | ").collect::<Vec<_>>()[..] else { panic!("{row}") };
        let (opcode, extra) = node.split_once(' ').unwrap_or((node, ""));
        let (opcode, result) = opcode.strip_suffix(":1").map_or((opcode, 0), |opcode| (opcode, 1));
        let (results, operands) = types.split_once(' ').unwrap_or((types, ""));
        let (mut dag, mut inputs) = (Dag::default(), Vec::new());
        let operands = operands.split_whitespace().map(|operand| match operand.split_at(1) {
            ("#", number) => add(&mut dag, "TargetConstant", "i32", &[], "", &format!("<{number}>")),
            (":", _) => add(&mut dag, "ValueType", "ch", &[], "", operand),
            ("s", _) => add(&mut dag, operand, "ch", &[], "", ""),
            _ => {
                inputs.push(operand.to_owned());
                add(&mut dag, "input", operand, &[], "", "")
            }
        });
        let operands: Vec<Value> = operands.collect();
        let output = Value { result, ..add(&mut dag, opcode, results, &operands, extra, extra) };
        let shape = Shape::fixed(Type::parse(results.split(',').nth(result.into())?))?;
        let program = Program::new(&dag, &[output], target, |_| false).unwrap();
        let is_known = program.inputs().all(|(value, _)| value != output);
        is_known.then(|| Row { inputs, shape, ir: ir.to_owned(), program })
    }

    /// `None` for undefined behaviour. The inputs come before the other operands.
    pub fn run(&self, undef: Undef, inputs: &[Datum]) -> Option<Datum> {
        self.program.run(undef, |value, _| inputs[value.node.0 as usize].clone()).ok()?.pop()
    }
}
