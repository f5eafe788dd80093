//! Writes the instructions of one function of IR.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Write};

use crate::graph::Scalar;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct IrType {
    /// `None` for a scalar.
    pub lanes: Option<usize>,
    pub scalar: Scalar,
    pub width: usize,
}

/// It prints with its type.
#[derive(Clone)]
pub struct Operand {
    pub ty: IrType,
    pub name: String,
}

pub struct Builder<'a> {
    pub body: String,
    pub declarations: &'a mut BTreeSet<String>,
    /// What the instructions are named after, and how many there are of that name.
    stem: (String, usize),
}

impl IrType {
    pub fn is_float(self) -> bool {
        self.float_names().is_some()
    }

    /// In a type, and in an intrinsic's name.
    fn float_names(self) -> Option<(&'static str, &'static str)> {
        Some(match self.scalar {
            Scalar::F16 => ("half", "f16"),
            Scalar::Bf16 => ("bfloat", "bf16"),
            Scalar::F32 => ("float", "f32"),
            Scalar::F64 => ("double", "f64"),
            Scalar::F80 => ("x86_fp80", "f80"),
            Scalar::F128 => ("fp128", "f128"),
            Scalar::PpcF128 => ("ppc_fp128", "ppcf128"),
            _ => return None,
        })
    }

    pub fn int(width: usize) -> IrType {
        IrType { lanes: None, scalar: Scalar::Unknown, width }
    }

    /// As many integers of this width.
    pub fn with_width(self, width: usize) -> IrType {
        IrType { lanes: self.lanes, ..IrType::int(width) }
    }

    pub fn with_lanes(self, lanes: Option<usize>) -> IrType {
        IrType { lanes, ..self }
    }

    pub fn count(self) -> usize {
        self.lanes.unwrap_or(1)
    }

    fn mangled(self) -> String {
        let scalar = self.float_names().map_or_else(|| format!("i{}", self.width), |names| names.1.into());
        self.lanes.map_or(scalar.clone(), |lanes| format!("v{lanes}{scalar}"))
    }

    pub fn named(self, name: impl Display) -> Operand {
        Operand { ty: self, name: name.to_string() }
    }

    /// In each lane.
    pub fn constant(self, number: impl Display) -> Operand {
        match self.lanes {
            Some(_) => self.named(format!("splat ({} {number})", self.with_lanes(None))),
            None => self.named(number),
        }
    }
}

impl Display for IrType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scalar = self.float_names().map_or_else(|| format!("i{}", self.width), |names| names.0.into());
        match self.lanes {
            Some(lanes) => write!(out, "<{lanes} x {scalar}>"),
            None => out.write_str(&scalar),
        }
    }
}

impl Display for Operand {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.ty, self.name)
    }
}

pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl<'a> Builder<'a> {
    pub fn new(declarations: &'a mut BTreeSet<String>) -> Builder<'a> {
        Builder { body: String::new(), declarations, stem: Default::default() }
    }

    /// Each stem is given once.
    pub fn name_after(&mut self, stem: String) {
        self.stem = (stem, 0);
    }

    pub fn line(&mut self, instruction: impl Display) {
        _ = writeln!(self.body, "  {instruction}");
    }

    pub fn add(&mut self, ty: IrType, instruction: impl Display) -> Operand {
        let (stem, count) = &mut self.stem;
        let name = if *count == 0 { format!("%{stem}") } else { format!("%{stem}.{count}") };
        *count += 1;
        self.line(format!("{name} = {instruction}"));
        ty.named(name)
    }

    pub fn binary(&mut self, opcode: &str, left: &Operand, right: &Operand) -> Operand {
        self.add(left.ty, format!("{opcode} {left}, {}", right.name))
    }

    /// `comparison` is such as `icmp ult`.
    pub fn compare(&mut self, comparison: &str, left: &Operand, right: &Operand) -> Operand {
        self.add(left.ty.with_width(1), format!("{comparison} {left}, {}", right.name))
    }

    pub fn select(&mut self, test: &Operand, yes: &Operand, no: &Operand) -> Operand {
        self.add(yes.ty, format!("select {test}, {yes}, {no}"))
    }

    pub fn cast(&mut self, opcode: &str, value: &Operand, to: IrType) -> Operand {
        if value.ty.to_string() == to.to_string() {
            to.named(&value.name)
        } else {
            self.add(to, format!("{opcode} {value} to {to}"))
        }
    }

    /// `extension` is `zext` or `sext`.
    pub fn resize(&mut self, extension: &str, value: &Operand, width: usize) -> Operand {
        self.cast(if width < value.ty.width { "trunc" } else { extension }, value, value.ty.with_width(width))
    }

    /// Bits that may be anything, and are the same for each use.
    pub fn arbitrary(&mut self, ty: IrType) -> Operand {
        self.add(ty, format!("freeze {ty} poison"))
    }

    pub fn any_resize(&mut self, value: &Operand, width: usize) -> Operand {
        if width == value.ty.width {
            return value.clone();
        }
        let low = self.resize("zext", value, width);
        if width < value.ty.width {
            return low;
        }
        let any = self.arbitrary(low.ty);
        let high = self.binary("shl", &any, &low.ty.constant(value.ty.width));
        self.binary("or", &high, &low)
    }

    /// `overloads` are the types in the intrinsic's name.
    pub fn call(
        &mut self,
        flags: &str,
        name: &str,
        result: IrType,
        overloads: &[IrType],
        arguments: &[Operand],
    ) -> Operand {
        let call = self.declared(&result.to_string(), name, overloads, arguments);
        self.add(result, format!("call {flags}{call}"))
    }

    /// One result of an intrinsic that gives a value and an overflow bit.
    pub fn with_overflow(&mut self, name: &str, arguments: &[Operand], result: u16) -> Operand {
        let types = [arguments[0].ty, arguments[0].ty.with_width(1)];
        let both = format!("{{ {} }}", list(types));
        let call = self.declared(&both, &format!("{name}.with.overflow"), &types[..1], arguments);
        let pair = self.add(types[0], format!("call {call}"));
        self.add(types[usize::from(result)], format!("extractvalue {both} {}, {result}", pair.name))
    }

    fn declared(&mut self, result: &str, name: &str, overloads: &[IrType], arguments: &[Operand]) -> String {
        let name = overloads.iter().fold(format!("@llvm.{name}"), |name, ty| format!("{name}.{}", ty.mangled()));
        self.declarations.insert(format!("declare {result} {name}({})", list(arguments.iter().map(|it| it.ty))));
        format!("{result} {name}({})", list(arguments))
    }

    /// Lanes of two vectors of one type. `None` is poison.
    pub fn shuffle(&mut self, first: &Operand, second: &Operand, mask: impl Iterator<Item = Option<usize>>) -> Operand {
        let lanes: Vec<String> = mask.map(|lane| lane.map_or("i32 poison".into(), |at| format!("i32 {at}"))).collect();
        let mask = format!("<{} x i32> <{}>", lanes.len(), lanes.join(", "));
        self.add(first.ty.with_lanes(Some(lanes.len())), format!("shufflevector {first}, {second}, {mask}"))
    }

    pub fn lanes(&mut self, vector: &Operand, lanes: impl Iterator<Item = usize>) -> Operand {
        self.shuffle(vector, &vector.ty.named("poison"), lanes.map(|at| Some(at).filter(|&at| at < vector.ty.count())))
    }

    /// With these lanes from `start` on.
    pub fn insert_lanes(&mut self, into: &Operand, part: &Operand, start: usize) -> Operand {
        let (count, wide) = (into.ty.count(), self.lanes(part, 0..into.ty.count()));
        let source = |at: usize| at.checked_sub(start).filter(|&at| at < part.ty.count()).map_or(at, |at| count + at);
        self.shuffle(into, &wide, (0..count).map(source).map(Some))
    }

    pub fn concatenate(&mut self, parts: &[Operand], ty: IrType) -> Operand {
        if let [first, second] = parts
            && first.ty == second.ty
        {
            return self.shuffle(first, second, (0..ty.count()).map(Some));
        }
        let mut start = 0;
        parts.iter().fold(ty.named("poison"), |whole, part| {
            start += part.ty.count();
            self.insert_lanes(&whole, part, start - part.ty.count())
        })
    }
}
