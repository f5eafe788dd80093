//! Computes terms for given values of the variables, again and again.

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use super::arena::{Id, Terms};
use super::handle::Term;
use super::op::Op;

pub struct Model {
    instructions: Vec<Instruction>,
    /// By term. The last is the zero that stands for a missing operand.
    words: Vec<u128>,
    /// The terms of over 128 bits.
    numbers: FxHashMap<Id, IBig>,
}

/// Where a model keeps a term's value. It outlives the terms.
#[derive(Clone, Copy)]
pub struct Slot(Id);

impl Slot {
    pub fn of(term: Term<'_>) -> Slot {
        Slot(term.id)
    }
}

struct Instruction {
    op: Op,
    id: Id,
    operands: [Id; 3],
    from: u32,
    width: u32,
    is_wide: bool,
}

impl Model {
    /// Of the roots and what they depend on. No other term may be read.
    pub fn of<'t>(terms: &Terms, roots: impl IntoIterator<Item = Term<'t>>) -> Model {
        let roots: Vec<Id> = roots.into_iter().map(|term| term.id).collect();
        let arena = terms.0.borrow();
        let missing = arena.expressions.len() as Id;
        let words = vec![0; missing as usize + 1];
        let mut model = Model { instructions: Vec::new(), words, numbers: FxHashMap::default() };
        for id in arena.needed_by(roots) {
            let expression = arena.get(id);
            match expression.op {
                Op::Constant(bits) => model.words[id as usize] = bits,
                Op::WideConstant(_) => model.numbers.extend(arena.number(id).map(|number| (id, number))),
                op => model.instructions.push(Instruction {
                    op,
                    id,
                    operands: expression.operands.map(|operand| operand.unwrap_or(missing)),
                    from: expression.operands[0].map_or(1, |first| arena.width(first)) as u32,
                    width: expression.width as u32,
                    is_wide: expression.operands.iter().flatten().chain([&id]).any(|&it| arena.width(it) > 128),
                }),
            }
        }
        model
    }

    /// What a run costs, in operations on words.
    pub fn cost(&self) -> usize {
        let cost = |it: &Instruction| match it.op {
            Op::Float(..) => 32,
            _ if it.is_wide => 16 + it.from.max(it.width) as usize / 32,
            _ => 1,
        };
        self.instructions.iter().map(cost).sum()
    }

    /// The indices of the variables that it reads.
    pub fn variables(&self) -> impl Iterator<Item = usize> {
        self.instructions
            .iter()
            .filter_map(|it| if let Op::Variable(index) = it.op { Some(index as usize) } else { None })
    }

    /// `variables` are in the order of [`Terms::variables`], and each fits its width.
    pub fn run(&mut self, variables: &[u128]) {
        let Model { instructions, words, numbers } = self;
        for &Instruction { op, id, operands, from, width, is_wide } in &*instructions {
            words[id as usize] = match op {
                Op::Variable(index) => variables[index as usize],
                _ if !is_wide => op.on_words(operands.map(|at| words[at as usize]), from as usize, width as usize),
                _ => {
                    let number = |at: Id| numbers.get(&at).cloned().unwrap_or_else(|| words[at as usize].into());
                    let result = op.on_numbers(operands.map(number), from as usize, width as usize);
                    let word = (&result).try_into().unwrap_or_default();
                    numbers.extend((width > 128).then_some((id, result)));
                    word
                }
            };
        }
    }

    pub fn holds(&self, condition: Term<'_>) -> bool {
        self.word(condition) != 0
    }

    /// Of a term of up to 128 bits.
    pub fn word(&self, term: Term<'_>) -> u128 {
        self.words[term.id as usize]
    }

    pub fn number(&self, term: Term<'_>) -> IBig {
        self.at(Slot::of(term))
    }

    pub fn at(&self, Slot(id): Slot) -> IBig {
        self.numbers.get(&id).cloned().unwrap_or_else(|| self.words[id as usize].into())
    }
}
