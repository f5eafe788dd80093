//! Holds terms. Equal terms are one, constants are folded, and simple identities are applied.

use std::cell::RefCell;

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use super::op::{Op, low_ones};
use crate::eval::datum::ones;

pub type Id = u32;

/// Its operands come before it in the arena.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Expression {
    pub op: Op,
    pub width: usize,
    pub operands: [Option<Id>; 3],
}

/// Of at most 128 bits. Two with the same fields are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    pub role: Role,
    /// What it belongs to, and its place there.
    pub owner: u64,
    pub index: u32,
    pub width: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// A lane of an input, or a piece of a wide one.
    Bits,
    /// Whether a lane of an input is poison.
    Poison,
    /// What an execution picks where LLVM leaves it open.
    Choice,
}

#[derive(Default)]
pub struct Terms(pub(super) RefCell<Arena>);

#[derive(Default)]
pub struct Arena {
    pub expressions: Vec<Expression>,
    pub wide_constants: Vec<IBig>,
    pub variables: Vec<Variable>,
    ids: FxHashMap<Expression, Id>,
    wide_indices: FxHashMap<IBig, u32>,
    variable_indices: FxHashMap<Variable, u32>,
}

impl Terms {
    pub fn count(&self) -> usize {
        self.0.borrow().expressions.len()
    }

    pub fn variables(&self) -> Vec<Variable> {
        self.0.borrow().variables.clone()
    }
}

impl Arena {
    pub fn get(&self, id: Id) -> Expression {
        self.expressions[id as usize]
    }

    pub fn width(&self, id: Id) -> usize {
        self.expressions[id as usize].width
    }

    pub fn word(&self, id: Id) -> Option<u128> {
        if let Op::Constant(bits) = self.expressions[id as usize].op { Some(bits) } else { None }
    }

    pub fn number(&self, id: Id) -> Option<IBig> {
        match self.get(id).op {
            Op::Constant(bits) => Some(bits.into()),
            Op::WideConstant(index) => Some(self.wide_constants[index as usize].clone()),
            _ => None,
        }
    }

    pub fn is_zero(&self, id: Id) -> bool {
        match self.expressions[id as usize].op {
            Op::WideConstant(index) => self.wide_constants[index as usize].is_zero(),
            op => op == Op::Constant(0),
        }
    }

    fn is_ones(&self, id: Id) -> bool {
        self.word(id) == Some(low_ones(self.width(id)))
    }

    fn is_constant(&self, id: Id) -> bool {
        matches!(self.expressions[id as usize].op, Op::Constant(_) | Op::WideConstant(_))
    }

    pub fn small_constant(&mut self, bits: u128, width: usize) -> Id {
        if width > 128 {
            return self.constant(bits.into(), width);
        }
        self.intern(Op::Constant(bits & low_ones(width)), width, &[])
    }

    /// The low bits of a number, in two's complement.
    pub fn constant(&mut self, number: IBig, width: usize) -> Id {
        let bits = number & ones(width);
        if width <= 128 {
            return self.small_constant(bits.try_into().unwrap_or_default(), width);
        }
        let next = self.wide_constants.len() as u32;
        let index = *self.wide_indices.entry(bits.clone()).or_insert(next);
        self.wide_constants.extend((index == next).then_some(bits));
        self.intern(Op::WideConstant(index), width, &[])
    }

    pub fn variable(&mut self, variable: Variable) -> Id {
        let next = self.variables.len() as u32;
        let index = *self.variable_indices.entry(variable).or_insert(next);
        self.variables.extend((index == next).then_some(variable));
        self.intern(Op::Variable(index), variable.width, &[])
    }

    fn intern(&mut self, op: Op, width: usize, operands: &[Id]) -> Id {
        let expression = Expression { op, width, operands: std::array::from_fn(|at| operands.get(at).copied()) };
        *self.ids.entry(expression).or_insert_with(|| {
            self.expressions.push(expression);
            self.expressions.len() as Id - 1
        })
    }

    pub fn make(&mut self, op: Op, width: usize, operands: &[Id]) -> Id {
        if operands.iter().all(|&id| self.is_constant(id)) {
            return self.fold(op, width, operands);
        }
        // A constant comes last.
        let swapped;
        let operands = match *operands {
            [a, b] if op.is_commutative() && (self.is_constant(a), a) > (self.is_constant(b), b) => {
                swapped = [b, a];
                &swapped
            }
            _ => operands,
        };
        let simpler = match *operands {
            [a] => self.unary(op, width, a),
            [a, b] => self.binary(op, width, a, b),
            [test, yes, no] if op == Op::Ite => self.ite(width, test, yes, no),
            _ => None,
        };
        simpler.unwrap_or_else(|| self.intern(op, width, operands))
    }

    fn fold(&mut self, op: Op, width: usize, operands: &[Id]) -> Id {
        let from = self.width(operands[0]);
        if width <= 128 && operands.iter().all(|&id| self.width(id) <= 128) {
            let words = std::array::from_fn(|at| operands.get(at).and_then(|&id| self.word(id)).unwrap_or(0));
            return self.small_constant(op.on_words(words, from, width), width);
        }
        let numbers = std::array::from_fn(|at| operands.get(at).and_then(|&id| self.number(id)).unwrap_or_default());
        self.constant(op.on_numbers(numbers, from, width), width)
    }

    fn unary(&mut self, op: Op, width: usize, a: Id) -> Option<Id> {
        let Expression { op: inner, width: from, operands: [x, y, _] } = self.get(a);
        Some(match (op, inner) {
            (Op::Not, Op::Not) => x?,
            (Op::Extract(_) | Op::SignExtend, _) if width == from => a,
            (Op::SignExtend, Op::SignExtend) => self.make(op, width, &[x?]),
            (Op::Extract(low), Op::Extract(lower)) => self.make(Op::Extract(low + lower), width, &[x?]),
            (Op::Extract(low), Op::SignExtend) if low as usize + width <= self.width(x?) => self.make(op, width, &[x?]),
            (Op::Extract(low), Op::Concat) => match self.width(y?).checked_sub(low as usize) {
                None | Some(0) => self.make(Op::Extract(low - self.width(y?) as u32), width, &[x?]),
                Some(below) if below >= width => self.make(op, width, &[y?]),
                Some(below) => {
                    let halves = [self.make(Op::Extract(0), width - below, &[x?]), self.make(op, below, &[y?])];
                    self.make(Op::Concat, width, &halves)
                }
            },
            _ => return None,
        })
    }

    fn binary(&mut self, op: Op, width: usize, a: Id, b: Id) -> Option<Id> {
        let (left, right) = (self.get(a), self.get(b));
        Some(match op {
            Op::And | Op::Or if a == b => a,
            Op::Xor | Op::Sub | Op::Ult | Op::Slt if a == b => self.small_constant(0, width),
            Op::Eq if a == b => self.small_constant(1, 1),
            Op::And | Op::Or if self.negates(a, b) || self.negates(b, a) => {
                self.constant(IBig::from(-i8::from(op == Op::Or)), width)
            }
            Op::And | Op::Mul if self.is_zero(b) => b,
            Op::Ult if self.is_zero(b) => self.small_constant(0, 1),
            Op::Or | Op::Xor | Op::Add | Op::Sub | Op::Shl | Op::Lshr | Op::Ashr if self.is_zero(b) => a,
            Op::Shl | Op::Lshr | Op::Ashr if self.is_zero(a) => a,
            Op::And if self.is_ones(b) => a,
            Op::Or if self.is_ones(b) => b,
            Op::Xor if self.is_ones(b) => self.make(Op::Not, width, &[a]),
            Op::Mul if self.word(b) == Some(1) => a,
            Op::Eq if left.width == 1 && self.is_constant(b) => {
                if self.is_zero(b) {
                    self.make(Op::Not, 1, &[a])
                } else {
                    a
                }
            }
            Op::Sub if self.is_constant(b) => {
                let negated = self.constant(-self.number(b)?, width);
                self.make(Op::Add, width, &[a, negated])
            }
            Op::Add | Op::And | Op::Or | Op::Xor
                if left.op == op && self.is_constant(b) && self.is_constant(left.operands[1]?) =>
            {
                let both = self.make(op, width, &[left.operands[1]?, b]);
                self.make(op, width, &[left.operands[0]?, both])
            }
            Op::Shl | Op::Lshr | Op::Ashr if self.is_constant(b) => {
                let by = usize::try_from(self.number(b)?).ok().filter(|&by| by < width)?;
                let kept = self.make(Op::Extract(if op == Op::Shl { 0 } else { by as u32 }), width - by, &[a]);
                let zeros = self.small_constant(0, by);
                match op {
                    Op::Shl => self.make(Op::Concat, width, &[kept, zeros]),
                    Op::Lshr => self.make(Op::Concat, width, &[zeros, kept]),
                    _ => self.make(Op::SignExtend, width, &[kept]),
                }
            }
            Op::Concat => match (left.op, right.op) {
                (Op::Extract(high), Op::Extract(low))
                    if left.operands == right.operands && high as usize == low as usize + right.width =>
                {
                    self.make(right.op, width, &[right.operands[0]?])
                }
                (_, Op::Concat) if self.is_constant(a) && self.is_constant(right.operands[0]?) => {
                    let top = self.make(op, width - self.width(right.operands[1]?), &[a, right.operands[0]?]);
                    self.make(op, width, &[top, right.operands[1]?])
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    fn ite(&mut self, width: usize, test: Id, yes: Id, no: Id) -> Option<Id> {
        Some(match self.get(test) {
            Expression { op: Op::Constant(bit), .. } => [no, yes][bit as usize],
            _ if yes == no => yes,
            Expression { op: Op::Not, operands: [plain, ..], .. } => self.make(Op::Ite, width, &[plain?, no, yes]),
            _ if width == 1 && self.is_zero(no) => self.make(Op::And, 1, &[test, yes]),
            _ if width == 1 && self.is_ones(yes) => self.make(Op::Or, 1, &[test, no]),
            _ => return None,
        })
    }

    fn negates(&self, a: Id, b: Id) -> bool {
        self.get(a).op == Op::Not && self.get(a).operands[0] == Some(b)
    }

    /// All that the roots depend on, operands first.
    pub fn needed_by(&self, roots: impl IntoIterator<Item = Id>) -> Vec<Id> {
        let mut is_needed = vec![false; self.expressions.len()];
        roots.into_iter().for_each(|id| is_needed[id as usize] = true);
        for (at, expression) in self.expressions.iter().enumerate().rev() {
            if is_needed[at] {
                expression.operands.iter().flatten().for_each(|&id| is_needed[id as usize] = true);
            }
        }
        (0..).zip(is_needed).filter_map(|(id, is_needed)| is_needed.then_some(id)).collect()
    }
}
