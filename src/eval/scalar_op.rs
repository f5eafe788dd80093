//! One operation on scalars, turned into terms once and then computed for many operands.

use std::cell::{OnceCell, RefCell};

use dashu_int::IBig;
use smallvec::SmallVec;

use super::TargetInfo;
use super::datum::{self, Shape, ones};
use super::lane::Lane;
use super::program::Program;
use super::run::{Mode, Run};
use super::term::{Model, Role, Slot, Terms, Variable};
use crate::graph::{CondCode, Dag, Node, NodeId, Opcode, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ScalarOperand {
    Input(Type),
    Constant(u32),
    Condition(CondCode),
    Type(Type),
}

pub struct ScalarOp {
    program: Program,
    results: Vec<Value>,
    /// For operands that are all defined, which is much the cheaper, and for any.
    compiled: [OnceCell<RefCell<Compiled>>; 2],
}

struct Compiled {
    model: Model,
    variables: Vec<Variable>,
    words: Vec<u128>,
    results: Vec<[Slot; 3]>,
    trap: Slot,
}

impl ScalarOp {
    /// `None` if such a node has no meaning here. Inputs come first among the operands.
    pub fn new(
        opcode: Opcode,
        flags: &str,
        operands: &[ScalarOperand],
        results: &[Type],
        target: TargetInfo,
    ) -> Option<ScalarOp> {
        let leaf = |(id, operand): (u32, &ScalarOperand)| {
            let (opcode, ty, detail) = match *operand {
                ScalarOperand::Input(ty) => ("input", ty, String::new()),
                ScalarOperand::Constant(number) => (Opcode::Constant.name(), Type::int(32), format!("<{number}>")),
                ScalarOperand::Condition(code) => (code.name(), Type::CHAIN, String::new()),
                ScalarOperand::Type(ty) => (Opcode::ValueType.name(), Type::CHAIN, format!(":{ty}")),
            };
            Node {
                id: NodeId(id),
                opcode: opcode.into(),
                types: ty.to_string().into(),
                detail: detail.into(),
                ..Node::default()
            }
        };
        let id = NodeId(operands.len() as u32);
        let node = Node {
            id,
            opcode: opcode.name().into(),
            types: results.iter().map(Type::to_string).collect::<Vec<_>>().join(",").into(),
            operands: (0..id.0).map(|operand| NodeId(operand).into()).collect(),
            flags: flags.into(),
            ..Node::default()
        };
        let dag: Dag = (0..).zip(operands).map(leaf).chain([node]).map(Into::into).collect();
        let results: Vec<Value> = (0..results.len() as u16).map(|result| Value { node: id, result }).collect();
        let program = Program::new(&dag, &results, target, |_| false).ok()?;
        let is_known = program.inputs().all(|(input, _)| input.node != id);
        is_known.then(|| ScalarOp { program, results, compiled: Default::default() })
    }

    /// All that any execution gives. `None` if one may have undefined behaviour.
    pub fn apply(&self, operands: &[&datum::Lane]) -> Option<SmallVec<[datum::Lane; 2]>> {
        let is_open = operands.iter().any(|lane| lane.poison || !lane.free.is_zero());
        let compiled = self.compiled[usize::from(is_open)].get_or_init(|| self.compile(is_open).into());
        let Compiled { model, variables, words, results, trap } = &mut *compiled.borrow_mut();
        for (word, variable) in words.iter_mut().zip(&*variables) {
            let lane = operands[variable.owner as usize / 2];
            let number = if variable.owner.is_multiple_of(2) { &lane.bits } else { &lane.free };
            *word = match (variable.role, u128::try_from(number)) {
                (Role::Poison, _) => lane.poison.into(),
                (_, Ok(word)) if variable.index == 0 => word,
                _ => ((number >> (128 * variable.index as usize)) & ones(128)).try_into().unwrap_or_default(),
            };
        }
        model.run(words);
        let lane = |&[bits, free, poison]: &[Slot; 3]| match model.at(poison) == IBig::ZERO {
            true => datum::Lane { bits: model.at(bits), ..Default::default() }.with_free(model.at(free)),
            false => datum::Lane::POISON,
        };
        model.at(*trap).is_zero().then(|| results.iter().map(lane).collect())
    }

    fn compile(&self, is_open: bool) -> Compiled {
        let terms = &Terms::default();
        let evaluation = self.program.build(&Run::new(terms, Mode::Cover), |input, Shape { width, .. }, _| {
            let owner = 2 * u64::from(input.node.0);
            let bits = terms.variable(Role::Bits, owner, 0, width);
            let open = || Lane {
                bits,
                free: terms.variable(Role::Bits, owner + 1, 0, width),
                poison: terms.variable(Role::Poison, owner, 0, 1),
            };
            vec![if is_open { open() } else { Lane::exact(bits) }]
        });
        let results: Vec<_> = self.results.iter().map(|&result| evaluation.get(result)[0].terms()).collect();
        let trap = terms.any(evaluation.traps.iter().map(|&(_, condition)| condition));
        let (model, variables) = (Model::of(terms, results.iter().flatten().copied().chain([trap])), terms.variables());
        let results = results.into_iter().map(|terms| terms.map(Slot::of)).collect();
        Compiled { model, words: vec![0; variables.len()], variables, results, trap: Slot::of(trap) }
    }
}
