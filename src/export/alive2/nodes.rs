//! The IR that computes what a generic node does.

use super::builder::{Builder, IrType, Operand, list};
use crate::eval::{Program, TargetInfo, Undef, shape_of, signed};
use crate::graph::Opcode::{self, *};
use crate::graph::{CondCode, Dag, Node, Scalar, Value};
use crate::trace::BooleanContents;

pub struct Translation<'a, 'b> {
    pub ir: &'a mut Builder<'b>,
    pub dag: &'a Dag,
    pub target: TargetInfo,
}

/// A scalable vector has the size at which it is evaluated.
pub fn type_of(dag: &Dag, value: Value, target: TargetInfo) -> Option<IrType> {
    let (ty, shape) = (dag.type_of(value)?, shape_of(dag, value, target)?);
    let scalar = if ty.is_float() { ty.scalar } else { Scalar::Unknown };
    Some(IrType { lanes: ty.is_vector().then_some(shape.lanes), scalar, width: shape.width })
}

impl Translation<'_, '_> {
    /// `x` are the operands that the evaluator reads. `None` if IR has no counterpart.
    pub fn value(&mut self, value: Value, x: &[Operand]) -> Option<Operand> {
        let (node, ty) = (self.dag.get(value.node)?, type_of(self.dag, value, self.target)?);
        self.constant(value, ty)
            .or_else(|| self.integer(node, value.result, ty, x))
            .or_else(|| self.float(node, ty, x))
            .or_else(|| self.structure(node, ty, x))
    }

    fn constant(&mut self, value: Value, ty: IrType) -> Option<Operand> {
        let node = self.dag.get(value.node)?;
        if node.op().is_undef() {
            return Some(ty.named(node.op().name()));
        }
        let is_leaf = |it: &Value| self.dag.get(it.node).is_some_and(|it| it.is_leaf());
        let is_literal =
            node.is_leaf() || matches!(node.op(), BuildVector | SplatVector | Vscale | StepVector | CopyFromReg);
        let are_known = node.op() == CopyFromReg || node.operands.iter().all(is_leaf);
        let program = Program::new(self.dag, &[value], self.target, |_| !is_literal || !are_known).ok()?;
        program.inputs().next().is_none().then_some(())?;
        let datum = program.run(Undef::Cover, |_, _| unreachable!("it has no inputs")).ok()?.remove(0);
        let (bits, lane_type) = (ty.with_width(ty.width), IrType::int(ty.width));
        let lane = |lane: &crate::eval::Lane| match lane {
            _ if lane.poison => "poison".to_owned(),
            _ if !lane.free.is_zero() => "undef".to_owned(),
            _ => signed(&lane.bits, ty.width).to_string(),
        };
        let constant = match &datum.lanes[..] {
            [first, rest @ ..] if rest.iter().all(|other| other == first) => bits.constant(lane(first)),
            all => bits.named(format!("<{}>", list(all.iter().map(|it| lane_type.named(lane(it)))))),
        };
        Some(self.ir.cast("bitcast", &constant, ty))
    }

    fn integer(&mut self, node: &Node, result: u16, ty: IrType, x: &[Operand]) -> Option<Operand> {
        let (op, width, booleans) = (node.op(), ty.width, self.booleans(node));
        let flagged =
            |opcode: &str, allowed: &[&str]| format!("{opcode} {}", flags(node, allowed)).trim_end().to_owned();
        let extension = if op.name().starts_with('s') || matches!(op, Mulhs | Abds | Avgfloors | Avgceils) {
            "sext"
        } else {
            "zext"
        };
        let (ir, name) = (&mut *self.ir, op.name());
        Some(match (op, result, x) {
            (Add | Sub | Mul, 0, [a, b]) => ir.binary(&flagged(name, &["nuw", "nsw"]), a, b),
            (Ptradd, 0, [a, b]) => ir.binary(&flagged("add", &["nuw", "nsw"]), a, b),
            (Udiv | Sdiv, 0, [a, b]) => ir.binary(&flagged(name, &["exact"]), a, b),
            (Or, 0, [a, b]) => ir.binary(&flagged(name, &["disjoint"]), a, b),
            (And | Xor | Urem | Srem, 0, [a, b]) => ir.binary(name, a, b),
            (Udivrem | Sdivrem, _, [a, b]) => {
                ir.binary(&format!("{}{}", &name[..1], if result == 0 { "div" } else { "rem" }), a, b)
            }
            (Shl | Srl | Sra | Ushlsat | Sshlsat, 0, [a, by]) => {
                let by = ir.cast(if by.ty.width > width { "trunc nuw" } else { "zext" }, by, ty);
                match op {
                    Shl => ir.binary(&flagged("shl", &["nuw", "nsw"]), a, &by),
                    Srl | Sra => ir.binary(&flagged(if op == Srl { "lshr" } else { "ashr" }, &["exact"]), a, &by),
                    _ => ir.call("", &name.replace("sat", ".sat"), ty, &[ty], &[a.clone(), by]),
                }
            }
            (Rotl | Rotr | Fshl | Fshr, 0, [high, .., by]) => {
                let by = if by.ty.width > width { ir.binary("urem", by, &by.ty.constant(width)) } else { by.clone() };
                let arguments = [high.clone(), x[x.len() - 2].clone(), ir.resize("zext", &by, width)];
                ir.call("", if matches!(op, Rotl | Fshl) { "fshl" } else { "fshr" }, ty, &[ty], &arguments)
            }
            (ShlParts | SrlParts | SraParts, _, [low, high, by]) => {
                let (pair, wide) = (self.pair(low, high), ty.with_width(2 * width));
                let by = self.ir.cast(if by.ty.width > wide.width { "trunc nuw" } else { "zext" }, by, wide);
                let shifted = self.ir.binary(["shl", "lshr", "ashr"][op as usize - ShlParts as usize], &pair, &by);
                self.half(&shifted, result.into())
            }
            (Umin | Umax | Smin | Smax | Bswap | Bitreverse | Clmul, 0, _) => ir.call("", name, ty, &[ty], x),
            (Uaddsat | Usubsat | Saddsat | Ssubsat, 0, _) => ir.call("", &name.replace("sat", ".sat"), ty, &[ty], x),
            (
                Smulfix | Umulfix | Sdivfix | Udivfix | Smulfixsat | Umulfixsat | Sdivfixsat | Udivfixsat,
                0,
                [a, b, scale],
            ) => {
                let arguments = [a.clone(), b.clone(), IrType::int(32).named(&scale.name)];
                ir.call("", &name.replace("fix", ".fix").replace("sat", ".sat"), ty, &[ty], &arguments)
            }
            (Ucmp | Scmp, 0, [a, _]) => ir.call("", name, ty, &[ty, a.ty], x),
            (Abs | AbsMinPoison, 0, [a]) => {
                ir.call("", "abs", ty, &[ty], &[a.clone(), IrType::int(1).named(op != Abs)])
            }
            (Ctpop | Parity, 0, [a]) => {
                let count = ir.call("", "ctpop", a.ty, &[a.ty], x);
                let count = if op == Parity { ir.resize("zext", &count, 1) } else { count };
                ir.resize("zext", &count, width)
            }
            (Ctlz | Cttz | CtlzZeroUndef | CttzZeroUndef | CtlzZeroPoison | CttzZeroPoison, 0, [a]) => {
                let count = ir.call("", &name[..4], a.ty, &[a.ty], &[a.clone(), IrType::int(1).named(name.len() > 4)]);
                ir.resize("zext", &count, width)
            }
            (
                Mulhu | Mulhs | UmulLohi | SmulLohi | Abdu | Abds | Avgflooru | Avgfloors | Avgceilu | Avgceils,
                _,
                [a, b],
            ) => {
                let [a, b] = [a, b].map(|it| ir.resize(extension, it, 2 * width));
                let opcode = if name.contains("mul") {
                    "mul"
                } else if name.starts_with("abd") {
                    "sub"
                } else {
                    "add"
                };
                let mut exact = ir.binary(opcode, &a, &b);
                if name.contains("ceil") {
                    exact = ir.binary("add", &exact, &a.ty.constant(1));
                }
                exact = match opcode {
                    "add" => ir.binary("lshr", &exact, &a.ty.constant(1)),
                    "sub" => ir.call("", "abs", a.ty, &[a.ty], &[exact, IrType::int(1).named(false)]),
                    _ => exact,
                };
                self.half(&exact, usize::from(result == 1 || name.starts_with("mulh")))
            }
            (Uaddo | Saddo | Usubo | Ssubo | Umulo | Smulo | Addc | Subc, _, _) => {
                let name = if name.len() == 4 { format!("u{}", &name[..3]) } else { name[..4].to_owned() };
                let part = ir.with_overflow(&name, x, result);
                if result == 0 { part } else { self.encode(&part, width, booleans) }
            }
            (UaddoCarry | SaddoCarry | UsuboCarry | SsuboCarry | Adde | Sube | Setcccarry, _, [a, b, carry]) => {
                let code = node.operands.get(3).and_then(|it| self.dag.get(it.node)?.condition());
                let is_signed =
                    matches!(op, SaddoCarry | SsuboCarry) || matches!(code, Some(CondCode::Lt | CondCode::Ge));
                let (carry, extension) = (self.decode(carry, booleans), if is_signed { "sext" } else { "zext" });
                let (ir, narrow, opcode) =
                    (&mut *self.ir, a.ty.width, if name.contains("add") { "add" } else { "sub" });
                let [a, b, carry] =
                    [(extension, a), (extension, b), ("zext", &carry)].map(|(how, it)| ir.resize(how, it, narrow + 2));
                let exact = ir.binary(opcode, &a, &b);
                let exact = ir.binary(opcode, &exact, &carry);
                let bit = match code {
                    Some(CondCode::Lt | CondCode::Ult) => ir.compare("icmp slt", &exact, &a.ty.constant(0)),
                    Some(_) => ir.compare("icmp sge", &exact, &a.ty.constant(0)),
                    None if result == 0 => return Some(ir.resize("zext", &exact, narrow)),
                    None => {
                        let wrapped = ir.resize("zext", &exact, narrow);
                        let again = ir.resize(extension, &wrapped, narrow + 2);
                        ir.compare("icmp ne", &exact, &again)
                    }
                };
                self.encode(&bit, width, booleans)
            }
            (ZeroExtend, 0, [a]) => ir.cast(&flagged("zext", &["nneg"]), a, ty),
            (SignExtend, 0, [a]) => ir.cast("sext", a, ty),
            (AnyExtend, 0, [a]) => ir.any_resize(a, width),
            (Truncate, 0, [a]) => ir.cast(&flagged("trunc", &["nuw", "nsw"]), a, ty),
            (TruncateUsatU | TruncateSsatU | TruncateSsatS, 0, [a]) => {
                let greatest = (dashu_int::IBig::ONE << (width - usize::from(op == TruncateSsatS))) - 1;
                let least = if op == TruncateSsatS { !&greatest } else { 0.into() };
                let bounds = if op == TruncateUsatU {
                    vec![("umin", greatest)]
                } else {
                    vec![("smin", greatest), ("smax", least)]
                };
                let clamped = bounds
                    .into_iter()
                    .fold(a.clone(), |it, (name, bound)| ir.call("", name, a.ty, &[a.ty], &[it, a.ty.constant(bound)]));
                ir.resize("zext", &clamped, width)
            }
            (SignExtendInreg | AssertZext | AssertSext, 0, [a]) => {
                let narrow = self.dag.get(node.operands.get(1)?.node)?.named_type()?.scalar_bits() as usize;
                let (truncation, extension) = match op {
                    AssertZext => ("trunc nuw", "zext"),
                    AssertSext => ("trunc nsw", "sext"),
                    _ => ("trunc", "sext"),
                };
                let narrow = ir.cast(truncation, a, ty.with_width(narrow));
                ir.cast(extension, &narrow, ty)
            }
            (AssertAlign, 0, [a]) => {
                let zeros = ty.constant(node.integer()?.trailing_zeros()?);
                let high = ir.binary("lshr exact", a, &zeros);
                ir.binary("shl", &high, &zeros)
            }
            (Setcc, 0, [a, b]) => {
                let bit = self.comparison(node, 2, a, b)?;
                self.encode(&bit, width, booleans)
            }
            (Select | Vselect, 0, [test, yes, no]) => {
                let bit = self.decode(test, booleans);
                self.ir.add(ty, format!("select {}{bit}, {yes}, {no}", float_flags(node, ty)))
            }
            (SelectCc, 0, [a, b, yes, no]) => {
                let bit = self.comparison(node, 4, a, b)?;
                self.ir.select(&bit, yes, no)
            }
            (Load | Store, _, [pointer, step]) => {
                let step = ir.resize("sext", step, width);
                ir.binary(if node.memory()?.indexing?.increments { "add" } else { "sub" }, pointer, &step)
            }
            (_, 0, [vector]) if let Some(base) = op.reduction_base().filter(|_| !ty.is_float()) => {
                let all =
                    ir.call("", &format!("vector.reduce.{}", base.name()), vector.ty.with_lanes(None), &[vector.ty], x);
                ir.any_resize(&all, width)
            }
            _ => return None,
        })
    }

    fn float(&mut self, node: &Node, ty: IrType, x: &[Operand]) -> Option<Operand> {
        let (op, ir, flags) = (node.op(), &mut *self.ir, float_flags(node, ty));
        let name = op.name();
        let narrow = |is_bfloat| IrType { scalar: if is_bfloat { Scalar::Bf16 } else { Scalar::F16 }, width: 16, ..ty };
        Some(match (op, x) {
            (Fadd | Fsub | Fmul | Fdiv | Frem, [a, b]) => ir.binary(format!("{name} {flags}").trim_end(), a, b),
            (Fneg, [a]) => ir.add(ty, format!("fneg {flags}{a}")),
            (Fmad, [a, b, c]) => {
                let product = ir.binary("fmul", a, b);
                ir.binary("fadd", &product, c)
            }
            (Fma | Fmuladd | Fabs, _) => ir.call(&flags, name, ty, &[ty], x),
            (Fsqrt | Ftrunc | Ffloor | Fceil | Fround | Frint | Fnearbyint | Froundeven | Fcanonicalize, _)
            | (Fminimum | Fmaximum | Fminimumnum | Fmaximumnum | Fminnum | Fmaxnum, _) => {
                ir.call(&flags, &name[1..], ty, &[ty], x)
            }
            (Fcopysign, [a, sign]) => {
                let sign = ir.cast(
                    if sign.ty.width > ty.width { "fptrunc" } else { "fpext" },
                    Some(sign).filter(|it| it.ty == ty || it.ty.width != ty.width)?,
                    ty,
                );
                ir.call(&flags, "copysign", ty, &[ty], &[a.clone(), sign])
            }
            (FpExtend, [a]) => ir.cast("fpext", a, ty),
            (FpRound, [a, _]) => ir.cast("fptrunc", a, ty),
            (Fp16ToFp | Bf16ToFp, [a]) => {
                let bits = ir.resize("zext", a, 16);
                let number = ir.cast("bitcast", &bits, narrow(op == Bf16ToFp));
                ir.cast("fpext", &number, ty)
            }
            (FpToFp16 | FpToBf16, [a]) => {
                let number = ir.cast("fptrunc", a, narrow(op == FpToBf16));
                let bits = ir.cast("bitcast", &number, ty.with_width(16));
                ir.any_resize(&bits, ty.width)
            }
            (SintToFp, [a]) => ir.cast("sitofp", a, ty),
            (UintToFp, [a]) => ir.cast(format!("uitofp {}", self::flags(node, &["nneg"])).trim_end(), a, ty),
            (FpToSint, [a]) => ir.cast("fptosi", a, ty),
            (FpToUint, [a]) => ir.cast("fptoui", a, ty),
            (FpToSintSat | FpToUintSat, [a]) => {
                let to = ty.with_width(self.dag.get(node.operands.get(1)?.node)?.named_type()?.scalar_bits() as usize);
                let (name, extension) = if op == FpToSintSat { ("fptosi.sat", "sext") } else { ("fptoui.sat", "zext") };
                let number = ir.call("", name, to, &[to, a.ty], x);
                ir.resize(extension, &number, ty.width)
            }
            (Lround | Llround | Lrint | Llrint, [a]) if ty.lanes.is_none() => ir.call("", name, ty, &[ty, a.ty], x),
            (IsFpclass, [a, classes]) => {
                let bit = ir.call(
                    "",
                    "is.fpclass",
                    ty.with_width(1),
                    &[a.ty],
                    &[a.clone(), IrType::int(32).named(&classes.name)],
                );
                self.encode(&bit, ty.width, self.booleans(node))
            }
            _ => return None,
        })
    }

    fn structure(&mut self, node: &Node, ty: IrType, x: &[Operand]) -> Option<Operand> {
        let (ir, count) = (&mut *self.ir, ty.count());
        let scaled = |index: usize, part: Value| {
            let scale = if self.dag.type_of(part)?.is_scalable { self.target.vscale } else { 1 };
            Some(usize::try_from(self.dag.get(node.operands.get(index)?.node)?.integer()?).ok()? * scale)
        };
        let insert = |ir: &mut Builder, into: Operand, element: &Operand, at: &Operand| {
            let element = ir.any_resize(element, ty.width);
            let element = ir.cast("bitcast", &element, ty.with_lanes(None));
            ir.add(ty, format!("insertelement {into}, {element}, {at}"))
        };
        let index = |at: usize| IrType::int(64).named(at);
        Some(match (node.op(), x) {
            (Freeze | Copy, [a]) => ir.add(ty, format!("freeze {a}")),
            (MergeValues, [a]) => a.clone(),
            (Bitcast, [a]) => ir.cast("bitcast", a, ty),
            (BuildPair | Parts, [low, high]) if ty.lanes.is_none() && ty.scalar != Scalar::PpcF128 => {
                let pair = self.pair(low, high);
                self.ir.cast("bitcast", &pair, ty)
            }
            (ExtractElement, [pair, half]) if pair.ty.scalar != Scalar::PpcF128 => {
                let bits = ir.cast("bitcast", pair, IrType::int(2 * ty.width));
                let half = self.half(&bits, usize::from(half.name != "0"));
                self.ir.cast("bitcast", &half, ty)
            }
            (Parts, [part]) => {
                let lanes = match (part.ty.lanes, ty.lanes) {
                    (None, Some(_)) => ir.cast("bitcast", part, part.ty.with_lanes(Some(1))),
                    (Some(more), _) if more > count => ir.lanes(part, 0..count),
                    _ => part.clone(),
                };
                let bits = if lanes.ty.is_float() {
                    ir.cast("fptrunc", &lanes, ty)
                } else {
                    ir.resize("zext", &lanes, ty.width)
                };
                ir.cast("bitcast", &bits, ty)
            }
            (ConcatVectors | Parts, _) if ty.lanes.is_some() => ir.concatenate(x, ty),
            (BuildVector, _) => {
                x.iter().enumerate().fold(ty.named("poison"), |into, (at, it)| insert(ir, into, it, &index(at)))
            }
            (ScalarToVector, [a]) => insert(ir, ty.named("undef"), a, &index(0)),
            (SplatVector, [a]) => {
                let first = insert(ir, ty.named("poison"), a, &index(0));
                ir.lanes(&first, std::iter::repeat_n(0, count))
            }
            (InsertVectorElt, [into, element, at]) => insert(ir, into.clone(), element, at),
            (ExtractVectorElt, [vector, at]) => {
                let element = ir.add(vector.ty.with_lanes(None), format!("extractelement {vector}, {at}"));
                let element = ir.any_resize(&element, ty.width);
                ir.cast("bitcast", &element, ty)
            }
            (VectorShuffle, [first, second]) => {
                let mask = node.mask()?;
                let shuffled = ir.shuffle(first, second, mask.iter().copied());
                // In a DAG, a lane with no source is undef.
                let lanes = mask.iter().enumerate().map(|(at, lane)| Some(if lane.is_some() { at } else { count }));
                if mask.contains(&None) { ir.shuffle(&shuffled, &ty.named("undef"), lanes) } else { shuffled }
            }
            (VectorReverse, [a]) => ir.lanes(a, (0..count).rev()),
            (ExtractSubvector, [a, _]) => ir.lanes(a, (scaled(1, node.id.into())?..).take(count)),
            (InsertSubvector, [into, part, _]) => ir.insert_lanes(into, part, scaled(2, node.operands[1])?),
            (op @ (AnyExtendVectorInreg | SignExtendVectorInreg | ZeroExtendVectorInreg), [a]) => {
                let low = ir.lanes(a, 0..count);
                match op {
                    AnyExtendVectorInreg => ir.any_resize(&low, ty.width),
                    _ => ir.resize(if op == SignExtendVectorInreg { "sext" } else { "zext" }, &low, ty.width),
                }
            }
            _ => return None,
        })
    }

    /// By the condition code in this operand of the node.
    pub fn comparison(&mut self, node: &Node, code: usize, left: &Operand, right: &Operand) -> Option<Operand> {
        let code = self.dag.get(node.operands.get(code)?.node)?.condition()?;
        let name = code.name().strip_prefix("set")?.trim_end_matches('2');
        if !left.ty.is_float() {
            let sign = if name.len() == 2 && !matches!(code, CondCode::Eq | CondCode::Ne) { "s" } else { "" };
            return Some(self.ir.compare(&format!("icmp {}{sign}{name}", flags(node, &["samesign"])), left, right));
        }
        let (is_open, flags) = (code as usize > CondCode::True as usize && name.len() == 2, float_flags(node, left.ty));
        let predicate = match code {
            CondCode::O => "ord".to_owned(),
            CondCode::Uo => "uno".to_owned(),
            _ => format!("{}{name}", if is_open { "o" } else { "" }),
        };
        let bit = self.ir.compare(&format!("fcmp {flags}{predicate}"), left, right);
        if !is_open {
            return Some(bit);
        }
        let (is_unordered, any) = (self.ir.compare("fcmp uno", left, right), self.ir.arbitrary(bit.ty));
        Some(self.ir.select(&is_unordered, &any, &bit))
    }

    fn booleans(&self, node: &Node) -> BooleanContents {
        self.target.booleans(node.operands.first().and_then(|&first| self.dag.type_of(first)))
    }

    fn encode(&mut self, bit: &Operand, width: usize, booleans: BooleanContents) -> Operand {
        match booleans {
            BooleanContents::LowBitOnly => self.ir.any_resize(bit, width),
            BooleanContents::ZeroOrOne => self.ir.resize("zext", bit, width),
            BooleanContents::ZeroOrAllOnes => self.ir.resize("sext", bit, width),
        }
    }

    /// What is no boolean of the target is poison.
    pub fn decode(&mut self, boolean: &Operand, booleans: BooleanContents) -> Operand {
        let truncation = match booleans {
            BooleanContents::LowBitOnly => "trunc",
            BooleanContents::ZeroOrOne => "trunc nuw",
            BooleanContents::ZeroOrAllOnes => "trunc nsw",
        };
        self.ir.cast(truncation, boolean, boolean.ty.with_width(1))
    }

    fn pair(&mut self, low: &Operand, high: &Operand) -> Operand {
        let width = low.ty.width * low.ty.count();
        let [low, high] = [low, high].map(|half| {
            let bits = self.ir.cast("bitcast", half, IrType::int(width));
            self.ir.resize("zext", &bits, 2 * width)
        });
        let high = self.ir.binary("shl", &high, &low.ty.constant(width));
        self.ir.binary("or", &high, &low)
    }

    fn half(&mut self, pair: &Operand, half: usize) -> Operand {
        let width = pair.ty.width / 2;
        let shifted = if half == 0 { pair.clone() } else { self.ir.binary("lshr", pair, &pair.ty.constant(width)) };
        self.ir.resize("zext", &shifted, width)
    }
}

/// Each with a space after it.
fn flags(node: &Node, allowed: &[&str]) -> String {
    node.flags.split(' ').filter(|flag| allowed.contains(flag)).flat_map(|flag| [flag, " "]).collect()
}

fn float_flags(node: &Node, ty: IrType) -> String {
    let has_flags = ty.is_float() && node.op() != Opcode::SelectCc;
    flags(node, if has_flags { &["nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"] } else { &[] })
}
