//! A step as functions of IR for Alive2: each `tgt` has to refine its `src`.

mod builder;
mod nodes;

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

use crate::analysis::semantics::{Cone, Consequence, Form, Judge, Judged, Member, Observation, Observed, Window};
use crate::eval::{Access, TargetInfo};
use crate::graph::{Dag, Extension, NodeId, Value};
use builder::{Builder, IrType, Operand, list};
use nodes::{Translation, type_of};

/// One pair for each part of the step, after a data layout.
pub fn write(judge: &Judge, parts: &[(&Judged, &Cone)]) -> Result<String> {
    let mut text = format!("target datalayout = \"{}\"\n", if judge.rewrite.target.big_endian { "E" } else { "e" });
    let mut declarations = BTreeSet::new();
    for (number, (judged, cone)) in (1..).zip(parts) {
        for (side, name) in ["src", "tgt"].into_iter().enumerate() {
            let (dag, target, window) =
                (judge.rewrite.graphs()[side], judge.rewrite.target, judge.obligations.memory.as_ref());
            let (ir, values) = (Builder::new(&mut declarations), FxHashMap::default());
            let mut function =
                Function { ir, dag, target, side, cone, window, values, arguments: Vec::new(), pointers: Vec::new() };
            function.declare_arguments(judge.rewrite.graphs()).context("an input has no type in IR")?;
            let result = function.finish(judged.has_users)?;
            let name = if number == 1 { name.to_owned() } else { format!("{name}_{number}") };
            write!(text, "\ndefine {result} @{name}({}) {{\n{}}}\n", function.parameters(), function.ir.body)?;
        }
    }
    Ok(declarations.iter().fold(text, |text, declaration| format!("{text}\n{declaration}\n")))
}

struct Function<'a> {
    ir: Builder<'a>,
    dag: &'a Dag,
    target: TargetInfo,
    side: usize,
    cone: &'a Cone,
    window: Option<&'a Window>,
    /// A store stands here as its chain.
    values: FxHashMap<Value, Operand>,
    /// By leaf, each with whether it is never poison.
    arguments: Vec<Option<(Operand, bool)>>,
    /// An access for each base, which is an argument too.
    pointers: Vec<&'a Member>,
}

impl<'a> Function<'a> {
    fn declare_arguments(&mut self, graphs: [&Dag; 2]) -> Option<()> {
        for (at, leaf) in self.cone.leaves.list.iter().enumerate() {
            let mut types = graphs.iter().filter_map(|dag| type_of(dag, leaf.value, self.target));
            let argument = match (leaf.form, types.find(|ty| ty.count() == leaf.source.lanes)) {
                (Form::InMemory, _) => None,
                (Form::Loaded(access), ty) => Some(in_memory(ty?, &access)),
                (_, ty) => Some(
                    Some(ty?).filter(|it| it.width == leaf.source.width).unwrap_or(ty?.with_width(leaf.source.width)),
                ),
            };
            let is_unique = self.cone.leaves.list[..at].iter().all(|other| other.value != leaf.value);
            let name = format!("%{}{}", stem(leaf.value), if is_unique { "_in" } else { "_new" });
            self.arguments.push(argument.map(|ty| (ty.named(name), !leaf.may_be_poison)));
        }
        for member in self.window.filter(|window| !window.has_new_base).iter().flat_map(|it| it.sides.iter().flatten())
        {
            if self.pointers.iter().all(|other| !other.has_base_of(member)) {
                self.pointers.push(member);
            }
        }
        Some(())
    }

    fn parameters(&self) -> String {
        let value = |(it, is_defined): &(Operand, bool)| {
            format!("{} {}{}", it.ty, if *is_defined { "noundef " } else { "" }, it.name)
        };
        list(
            self.arguments
                .iter()
                .flatten()
                .map(value)
                .chain((0..self.pointers.len()).map(|at| format!("ptr noundef %base{at}"))),
        )
    }

    /// Writes the body, and gives the type of its result.
    fn finish(&mut self, has_users: bool) -> Result<String> {
        for member in self.window.map_or(&[][..], |window| &window.sides[self.side]) {
            self.compute(member.id.into())?;
        }
        let mut results = Vec::new();
        for (at, obligation) in self.cone.obligations.iter().enumerate() {
            if !has_users || !matches!(obligation.consequence, Consequence::Open) {
                results.push(self.observe([&obligation.old, &obligation.new][self.side], at)?);
            }
        }
        self.ir.name_after("all".into());
        let (ty, result) = match &results[..] {
            [] => ("void".to_owned(), String::new()),
            [only] => (only.ty.to_string(), only.name.clone()),
            _ => {
                let ty = format!("{{ {} }}", list(results.iter().map(|it| it.ty)));
                let insert = |all: String, (at, it): (usize, &Operand)| {
                    self.ir.add(it.ty, format!("insertvalue {ty} {all}, {it}, {at}")).name
                };
                let all = results.iter().enumerate().fold("poison".to_owned(), insert);
                (ty, all)
            }
        };
        self.ir.line(format!("ret {ty} {result}").trim_end());
        Ok(ty)
    }

    fn observe(&mut self, observation: &Observation, number: usize) -> Result<Operand> {
        observation.values().try_for_each(|value| self.compute(value))?;
        self.ir.name_after(format!("seen{number}"));
        let (value, mut translation) =
            (&self.values[&observation.value], Translation { ir: &mut self.ir, dag: self.dag, target: self.target });
        Ok(match &observation.part {
            Observed::Whole => value.clone(),
            Observed::Stored(access) => {
                let stored = truncated(translation.ir, value, access);
                translation.ir.cast("bitcast", &stored, IrType::int(access.shape.bits()))
            }
            Observed::Condition(target) => translation.decode(value, target.scalar_booleans),
            Observed::Comparison(other, branch, _) => {
                let bit = self
                    .dag
                    .get(*branch)
                    .and_then(|branch| translation.comparison(branch, 1, value, &self.values[other]));
                bit.context("a branch's comparison has no counterpart in IR")?
            }
        })
    }

    fn member(&self, value: Value) -> Option<&'a Member> {
        let is_it = |it: &&Member| {
            Value::from(it.id) == value && (!it.writes() || self.cone.programs[self.side].operands(value).is_none())
        };
        self.window?.sides[self.side].iter().find(is_it)
    }

    /// What has to be written before a value.
    fn needs(&self, value: Value) -> Vec<Value> {
        let Some((window, member)) = self.window.zip(self.member(value)) else {
            return self.cone.programs[self.side].operands(value).unwrap_or_default().to_vec();
        };
        let earlier =
            window.sides[self.side].iter().filter(|it| window.precedes(self.side, it, member)).map(|it| it.id.into());
        let address = member.access.address_operands().filter(|_| window.has_new_base);
        earlier.chain(address).chain(member.access.stored).collect()
    }

    fn compute(&mut self, value: Value) -> Result<()> {
        let mut tasks = vec![(value, false)];
        while let Some((value, is_ready)) = tasks.pop() {
            if self.values.contains_key(&value) {
                continue;
            } else if !is_ready {
                tasks.extend(
                    [(value, true)].into_iter().chain(self.needs(value).into_iter().rev().map(|it| (it, false))),
                );
                continue;
            }
            self.ir.name_after(stem(value));
            let written = match (self.member(value), self.cone.programs[self.side].operands(value)) {
                (Some(member), _) => self.access(member),
                (None, None) => self.input(value),
                (None, Some(operands)) => {
                    let operands: Vec<Operand> = operands.iter().map(|it| self.values[it].clone()).collect();
                    Translation { ir: &mut self.ir, dag: self.dag, target: self.target }.value(value, &operands)
                }
            };
            let title = || self.dag.get(value.node).map(|node| node.title()).unwrap_or_default();
            let written = written
                .with_context(|| format!("{} has no counterpart in IR; --format smt2 can write the step", title()))?;
            self.values.insert(value, written);
        }
        Ok(())
    }

    fn input(&mut self, value: Value) -> Option<Operand> {
        let (at, ty) = (self.cone.leaves.place(self.side, value), type_of(self.dag, value, self.target)?);
        let source = &self.arguments[at].as_ref()?.0;
        Some(match self.cone.leaves.list[at].form {
            Form::Loaded(access) => extended(&mut self.ir, source, &access, ty),
            Form::Signed => self.ir.cast("sext", source, ty),
            Form::Shifted(0) | Form::InMemory => self.ir.cast("zext", source, ty),
            Form::Shifted(by) => {
                let wide = self.ir.cast("zext", source, ty);
                self.ir.binary("shl", &wide, &ty.constant(by))
            }
        })
    }

    fn access(&mut self, member: &Member) -> Option<Operand> {
        let (access, word) = (&member.access, IrType::int(64));
        let pointer = match self.pointers.iter().position(|other| other.has_base_of(member)) {
            Some(base) => self.ir.add(word, format!("getelementptr i8, ptr %base{base}, i64 {}", member.offset())),
            None if access.step.is_none() => {
                self.ir.add(word, format!("inttoptr {} to ptr", self.values[&access.pointer]))
            }
            None => return None,
        };
        let place = format!("ptr {}, align {}", pointer.name, member.claims.alignment.min(1 << 32));
        if let Some(value) = access.stored {
            let stored = truncated(&mut self.ir, &self.values[&value], access);
            self.ir.line(format!("store {stored}, {place}"));
            return Some(stored);
        }
        let ty = type_of(self.dag, member.id.into(), self.target)?;
        let loaded = self.ir.add(in_memory(ty, access), format!("load {}, {place}", in_memory(ty, access)));
        Some(extended(&mut self.ir, &loaded, access, ty))
    }
}

fn stem(Value { node: NodeId(id), result }: Value) -> String {
    if result == 0 { format!("t{id}") } else { format!("t{id}_{result}") }
}

fn in_memory(ty: IrType, access: &Access) -> IrType {
    IrType { scalar: if ty.is_float() { access.scalar } else { ty.scalar }, width: access.shape.width, ..ty }
}

fn truncated(ir: &mut Builder, value: &Operand, access: &Access) -> Operand {
    ir.cast(if value.ty.is_float() { "fptrunc" } else { "trunc" }, value, in_memory(value.ty, access))
}

fn extended(ir: &mut Builder, loaded: &Operand, access: &Access, ty: IrType) -> Operand {
    match access.extension {
        _ if ty.is_float() => ir.cast("fpext", loaded, ty),
        Extension::Zero => ir.cast("zext", loaded, ty),
        Extension::Sign => ir.cast("sext", loaded, ty),
        Extension::Any => ir.any_resize(loaded, ty.width),
    }
}
