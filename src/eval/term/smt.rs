//! Terms as an SMT-LIB script, and a solver's model back as values of the variables.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::arena::{Arena, Expression, Id, Role};
use super::handle::Term;
use super::op::{FloatOp, Op};
use crate::eval::format::FloatFormat;

/// Asks whether a condition can hold. Equal conditions give equal text, whatever else their arenas hold.
pub struct Script {
    /// It ends with `(check-sat)`.
    pub text: String,
    /// For each variable of the text, its index in the arena.
    variables: Vec<usize>,
}

impl Script {
    pub fn of(condition: Term<'_>) -> Script {
        let arena = condition.terms.0.borrow();
        let mut writer = Writer::new(&arena);
        for (number, id) in arena.needed_by([condition.id]).into_iter().enumerate() {
            writer.define(id, number);
        }
        let Writer { declarations, bindings, facts, names, functions, variables, has_floats, .. } = writer;
        let logic = match (has_floats, functions.is_empty()) {
            (false, _) => "QF_BV",
            (true, true) => "QF_BVFP",
            (true, false) => "ALL",
        };
        let (functions, root) = (functions.into_iter().collect::<String>(), &names[condition.id as usize]);
        let head = format!("(set-option :produce-models true)\n(set-logic {logic})\n");
        // z3 takes quadratic time to read a chain of `define-fun`.
        let (body, ends) = (format!("(and true\n{facts} (= {root} #b1))"), ")".repeat(bindings.lines().count()));
        Script {
            text: format!("{head}{functions}{declarations}(assert\n{bindings}{body}{ends})\n(check-sat)\n"),
            variables,
        }
    }

    /// The command that prints a model, after the answer `sat`.
    pub fn model_request(&self) -> String {
        let names: Vec<String> = (0..self.variables.len()).map(|at| format!("v{at}")).collect();
        if names.is_empty() { String::new() } else { format!("(get-value ({}))\n", names.join(" ")) }
    }

    /// Reads the answer to that into the values of the arena's variables.
    pub fn read_model(&self, answer: &str, values: &mut [u128]) -> Option<()> {
        let words = answer.split(|it: char| it.is_whitespace() || "()".contains(it));
        let numbers = words.filter_map(|word| match word.split_at_checked(2)? {
            ("#x", digits) => u128::from_str_radix(digits, 16).ok(),
            ("#b", digits) => u128::from_str_radix(digits, 2).ok(),
            ("bv", digits) => digits.parse().ok(),
            _ => None,
        });
        let numbers: Vec<u128> = numbers.collect();
        self.variables.iter().zip(&numbers).for_each(|(&index, &number)| values[index] = number);
        (numbers.len() == self.variables.len()).then_some(())
    }
}

struct Writer<'a> {
    arena: &'a Arena,
    declarations: String,
    /// An open `let` on each line.
    bindings: String,
    /// What ties the bits of each floating-point result to its number.
    facts: String,
    /// By term.
    names: Vec<String>,
    /// The declarations of the operations that SMT-LIB lacks. A proof then holds whatever they compute.
    functions: BTreeSet<String>,
    variables: Vec<usize>,
    has_floats: bool,
}

impl<'a> Writer<'a> {
    fn new(arena: &'a Arena) -> Writer<'a> {
        let (names, functions) = (vec![String::new(); arena.expressions.len()], BTreeSet::new());
        let [declarations, bindings, facts] = Default::default();
        Writer { arena, declarations, bindings, facts, names, functions, variables: Vec::new(), has_floats: false }
    }

    fn define(&mut self, id: Id, number: usize) {
        let expression @ Expression { op, width, operands } = self.arena.get(id);
        let [a, b, c] = operands.map(|operand| operand.map_or("", |id| &self.names[id as usize]));
        let (name, sort) = (format!("e{number}"), format!("(_ BitVec {width})"));
        let call = |function: &str| format!("({function} {a} {b})");
        let value = match op {
            Op::Constant(_) | Op::WideConstant(_) => {
                self.names[id as usize] = format!("(_ bv{} {width})", self.arena.number(id).unwrap_or_default());
                return;
            }
            Op::Variable(index) => {
                let name = format!("v{}", self.variables.len());
                let role = match self.arena.variables[index as usize].role {
                    Role::Bits => "an input",
                    Role::Poison => "whether an input is poison",
                    Role::Choice => "a choice of undefined bits",
                };
                _ = writeln!(self.declarations, "(declare-const {name} {sort}) ; {role}");
                self.variables.push(index as usize);
                self.names[id as usize] = name;
                return;
            }
            Op::Float(op, format) => return self.define_float(op, format, expression, (id, name)),
            Op::Not => format!("(bvnot {a})"),
            Op::And => call("bvand"),
            Op::Or => call("bvor"),
            Op::Xor => call("bvxor"),
            Op::Add => call("bvadd"),
            Op::Sub => call("bvsub"),
            Op::Mul => call("bvmul"),
            Op::Udiv => call("bvudiv"),
            Op::Urem => call("bvurem"),
            Op::Sdiv => call("bvsdiv"),
            Op::Srem => call("bvsrem"),
            Op::Shl => call("bvshl"),
            Op::Lshr => call("bvlshr"),
            Op::Ashr => call("bvashr"),
            Op::Concat => call("concat"),
            Op::Extract(low) => format!("((_ extract {} {low}) {a})", low as usize + width - 1),
            Op::SignExtend => {
                format!("((_ sign_extend {}) {a})", width - operands[0].map_or(0, |it| self.arena.width(it)))
            }
            Op::Ite => format!("(ite (= {a} #b1) {b} {c})"),
            Op::Eq => format!("(ite {} #b1 #b0)", call("=")),
            Op::Ult => format!("(ite {} #b1 #b0)", call("bvult")),
            Op::Slt => format!("(ite {} #b1 #b0)", call("bvslt")),
        };
        _ = writeln!(self.bindings, "(let (({name} {value}))");
        self.names[id as usize] = name;
    }

    fn define_float(&mut self, op: FloatOp, format: FloatFormat, expression: Expression, (id, name): (Id, String)) {
        let (width, operands) = (expression.width, expression.operands.into_iter().flatten());
        let bits: Vec<&str> = operands.clone().map(|id| &*self.names[id as usize]).collect();
        let numbers = bits.iter().map(|bits| as_float(bits, format)).collect::<Vec<_>>().join(" ");
        let mode = |rounding| ["RTZ", "RNE", "RTP", "RTN", "RNA"][rounding as usize];
        let (sort, is_known) = (
            format!("(_ BitVec {width})"),
            !matches!(op, FloatOp::Rem | FloatOp::Scale | FloatOp::Mantissa | FloatOp::Exponent),
        );
        let value = match op {
            FloatOp::Add => format!("(fp.add RNE {numbers})"),
            FloatOp::Mul => format!("(fp.mul RNE {numbers})"),
            FloatOp::Div => format!("(fp.div RNE {numbers})"),
            FloatOp::Fma => format!("(fp.fma RNE {numbers})"),
            FloatOp::Sqrt => format!("(fp.sqrt RNE {numbers})"),
            FloatOp::Integral(rounding) => format!("(fp.roundToIntegral {} {numbers})", mode(rounding)),
            FloatOp::Convert(to, rounding) => format!("({} {} {numbers})", to_fp(to), mode(rounding)),
            FloatOp::FromSigned => format!("({} RNE {})", to_fp(format), bits[0]),
            FloatOp::ToSigned => format!("((_ fp.to_sbv {width}) RTZ {numbers})"),
            FloatOp::Rem | FloatOp::Scale | FloatOp::Mantissa | FloatOp::Exponent => {
                let function = format!("{op:?}{format:?}{width}");
                let sorts: Vec<String> = operands.map(|id| format!("(_ BitVec {})", self.arena.width(id))).collect();
                self.functions.insert(format!("(declare-fun {function} ({}) {sort})\n", sorts.join(" ")));
                format!("({function} {})", bits.join(" "))
            }
        };
        _ = match op.result(format).filter(|_| is_known) {
            // SMT-LIB has no function from a number to its bits.
            Some(to) => {
                let (number, nan) = (as_float(&name, to), to.default_nan());
                _ = writeln!(self.declarations, "(declare-const {name} {sort})");
                _ = writeln!(self.facts, " (= {number} {value})");
                if to == FloatFormat::X87 {
                    let is_normal = format!("(distinct ((_ extract 78 64) {name}) (_ bv0 15))");
                    _ = writeln!(self.facts, " (= (= ((_ extract 63 63) {name}) #b1) {is_normal})");
                }
                writeln!(self.facts, " (=> (fp.isNaN {number}) (= {name} (_ bv{nan} {width})))")
            }
            None => writeln!(self.bindings, "(let (({name} {value}))"),
        };
        (self.names[id as usize], self.has_floats) = (name, true);
    }
}

fn to_fp(format: FloatFormat) -> String {
    let stored = format.precision() + usize::from(format == FloatFormat::X87);
    format!("(_ to_fp {} {})", format.width() - stored, format.precision())
}

/// The x87 stores the leading bit, and IEEE formats do not.
fn as_float(bits: &str, format: FloatFormat) -> String {
    match format {
        FloatFormat::X87 => {
            format!("({} (concat ((_ extract 79 64) {bits}) ((_ extract 62 0) {bits})))", to_fp(format))
        }
        _ => format!("({} {bits})", to_fp(format)),
    }
}
