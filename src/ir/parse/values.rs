//! Types, values and attributes.

use std::sync::Arc;

use dashu_int::IBig;

use super::instruction::is_opcode;
use super::tokens::{Cursor, Kind};
use crate::ir::{Attributes, Error, Operand, Type, Value};

const OTHER_TYPES: [&str; 5] = ["metadata", "token", "x86_mmx", "x86_amx", "target"];
const CONSTANTS: [&str; 8] = ["true", "false", "null", "none", "undef", "poison", "zeroinitializer", "c"];
const COMPOUND_CONSTANTS: [&str; 6] = ["splat", "asm", "blockaddress", "ptrauth", "dso_local_equivalent", "no_cfi"];

impl Cursor<'_> {
    pub fn at_type(&self) -> bool {
        let token = self.peek();
        matches!(token.kind, Kind::Local | Kind::Open) || keyword_type(token.text).is_some()
    }

    pub fn ty(&mut self) -> Result<Type, Error> {
        let mut ty = self.nested(Self::base_type)?;
        loop {
            ty = if self.eat("*") {
                Type::Pointer(0)
            } else if self.eat("addrspace") {
                self.expect("(")?;
                let space = self.number()?;
                self.expect(")")?;
                self.eat("*");
                Type::Pointer(space)
            } else if self.peek().text == "(" && !matches!(ty, Type::Function(_)) {
                self.skip()?;
                Type::Function(Arc::new(ty))
            } else {
                return Ok(ty);
            }
        }
    }

    fn base_type(&mut self) -> Result<Type, Error> {
        if !self.at_type() || self.peek().text == "(" {
            return Err(self.expected("a type"));
        }
        let first = self.take();
        match first.text {
            "{" => Ok(Type::Struct { fields: self.list("}", Self::ty)?.into(), packed: false }),
            "<" if self.eat("{") => {
                let fields = self.list("}", Self::ty)?.into();
                self.expect(">").map(|()| Type::Struct { fields, packed: true })
            }
            "<" => {
                let is_scalable = self.eat("vscale") && self.eat("x");
                let (lanes, element) = self.sequence(">")?;
                if lanes == 0 || !matches!(*element, Type::Int(_) | Type::Float(_) | Type::Pointer(_)) {
                    return Err(self.error(format!("there is no vector of {lanes} x {element}")));
                }
                Ok(if is_scalable { Type::Scalable(lanes, element) } else { Type::Vector(lanes, element) })
            }
            "[" => self.sequence("]").map(|(length, element)| Type::Array(length, element)),
            "target" => self.skip().map(|()| Type::Other(self.text_from(first.start).into())),
            _ if first.kind == Kind::Local => Ok(match self.types.get(&first.name()) {
                Some(alias @ (Type::Int(_) | Type::Float(_) | Type::Pointer(_) | Type::Vector(..))) => alias.clone(),
                _ => Type::Named(first.name()),
            }),
            word => Ok(keyword_type(word).unwrap_or(Type::Unknown)),
        }
    }

    fn sequence<N: std::str::FromStr>(&mut self, close: &str) -> Result<(N, Arc<Type>), Error> {
        let length = self.number()?;
        self.expect("x")?;
        let element = Arc::new(self.ty()?);
        self.expect(close).map(|()| (length, element))
    }

    /// A type and a value.
    pub fn typed(&mut self) -> Result<Operand, Error> {
        let ty = self.ty()?;
        self.operand(ty)
    }

    /// A call's argument: a type, attributes and a value.
    pub fn argument(&mut self) -> Result<(Operand, Attributes), Error> {
        let (ty, mut attributes) = (self.ty()?, Attributes::default());
        if matches!(&ty, Type::Other(name) if name == "metadata") {
            let start = self.peek().start - self.origin;
            while !matches!(self.peek().text, "," | ")") {
                self.skip()?;
            }
            let span = start..(self.previous().end() - self.origin).max(start);
            // `metadata !"round.dynamic"` is the last word of the attributes.
            attributes.add(&self.previous().unquoted());
            return Ok((Operand { ty, value: Value::Other("metadata".into()), span }, attributes));
        }
        let is_value = |word| CONSTANTS.contains(&word) || COMPOUND_CONSTANTS.contains(&word) || is_opcode(word);
        while matches!(self.peek().kind, Kind::Word | Kind::String) && !is_value(self.peek().text) {
            self.attribute(&mut attributes)?;
        }
        Ok((self.operand(ty)?, attributes))
    }

    pub fn operand(&mut self, ty: Type) -> Result<Operand, Error> {
        let start = self.peek().start - self.origin;
        let value = match self.nested(Self::value)? {
            Value::Int(low) if matches!(ty, Type::Int(129..)) => {
                let whole = self.previous().text.parse::<IBig>().ok().filter(|whole| *whole != IBig::from(low));
                whole.map_or(Value::Int(low), Value::WideInt)
            }
            value => value,
        };
        let fits = match (&value, &ty) {
            (Value::Local(_), _) | (Value::Splat(_) | Value::Expression(_), Type::Scalable(..)) => true,
            (_, Type::Label) => false,
            (Value::Int(_) | Value::WideInt(_), ty) => matches!(ty, Type::Int(_)),
            (Value::Float(_), ty) => matches!(ty, Type::Float(_)),
            (Value::Global(_), ty) => matches!(ty, Type::Pointer(_)),
            (Value::Elements(all), Type::Vector(lanes, element)) => {
                all.len() == *lanes as usize && all.iter().all(|one| one.ty == **element && one.local().is_none())
            }
            (Value::Splat(one), Type::Vector(_, element)) => one.ty == **element && one.local().is_none(),
            (Value::Elements(_) | Value::Splat(_), Type::Int(_) | Type::Float(_) | Type::Pointer(_)) => false,
            (Value::Expression(operation), ty) => operation.result == *ty,
            _ => true,
        };
        if !fits {
            return Err(self.error(format!("a constant does not have its stated type, {ty}")));
        }
        Ok(Operand { ty, value, span: start..self.previous().end() - self.origin })
    }

    fn value(&mut self) -> Result<Value, Error> {
        if is_opcode(self.peek().text) {
            return self.operation(true).map(|operation| Value::Expression(Box::new(operation)));
        }
        let token = self.take();
        Ok(match (token.kind, token.text) {
            (Kind::Local, _) => Value::Local(token.name()),
            (Kind::Global, _) => Value::Global(token.name()),
            (Kind::Integer, digits) => Value::Int(integer(digits, 10)),
            (Kind::Word, word) if word.starts_with("u0x") => Value::Int(integer(&word[3..], 16)),
            (Kind::Float, text) => Value::Float(text.into()),
            (_, "true") => Value::Int(1),
            (_, "false") => Value::Int(0),
            (_, "null" | "zeroinitializer") => Value::Zero,
            (_, "undef") => Value::Undef,
            (_, "poison") => Value::Poison,
            (_, "none") => Value::Other("none".into()),
            (_, "[") => Value::Elements(self.list("]", Self::typed)?),
            (_, "{") => Value::Elements(self.list("}", Self::typed)?),
            (_, "<") if self.eat("{") => {
                let fields = self.list("}", Self::typed)?;
                self.expect(">").map(|()| Value::Elements(fields))?
            }
            (_, "<") => Value::Elements(self.list(">", Self::typed)?),
            (_, "splat") => {
                self.expect("(")?;
                let element = Box::new(self.typed()?);
                self.expect(")").map(|()| Value::Splat(element))?
            }
            (_, "asm") => {
                while self.peek().kind == Kind::Word {
                    self.take();
                }
                self.expect_kind(Kind::String, "the assembly")?;
                self.expect(",")?;
                self.expect_kind(Kind::String, "the constraints").map(|_| Value::Other("asm".into()))?
            }
            (_, "c") => Value::Bytes(self.expect_kind(Kind::String, "a string")?.bytes()),
            (_, word) if COMPOUND_CONSTANTS.contains(&word) => self.skip().map(|()| Value::Other(word.into()))?,
            _ => return Err(token.unexpected("a value")),
        })
    }

    /// Attributes and other keywords, as far as the next type.
    pub fn attributes_before_type(&mut self, into: &mut Attributes) -> Result<(), Error> {
        while matches!(self.peek().kind, Kind::Word | Kind::String) && !self.at_type() {
            self.attribute(into)?;
        }
        Ok(())
    }

    /// `nounwind`, `align 4`, `range(i8 0, 2)` or `"key"="value"`. Any other token is passed over.
    pub fn attribute(&mut self, into: &mut Attributes) -> Result<(), Error> {
        let key = self.peek();
        self.skip()?;
        let takes_number = matches!(key.text, "align" | "cc") && self.peek().kind == Kind::Integer;
        let mut value = if takes_number || self.eat("=") { self.take().unquoted() } else { String::new() };
        if key.kind == Kind::Word && self.peek().text == "(" {
            let start = self.peek().end();
            self.skip()?;
            self.text_from(start).strip_suffix(')').unwrap_or_default().clone_into(&mut value);
        }
        into.0.push((key.unquoted().into(), value.into()));
        Ok(())
    }
}

fn keyword_type(word: &str) -> Option<Type> {
    const MAX_INTEGER_BITS: u32 = 1 << 23;
    match word {
        "void" => Some(Type::Void),
        "label" => Some(Type::Label),
        "ptr" => Some(Type::Pointer(0)),
        _ if Type::float_bits(word).is_some() => Some(Type::Float(word.into())),
        _ if OTHER_TYPES.contains(&word) => Some(Type::Other(word.into())),
        _ => word.strip_prefix('i')?.parse().ok().filter(|bits| (1..=MAX_INTEGER_BITS).contains(bits)).map(Type::Int),
    }
}

fn integer(text: &str, radix: u32) -> i128 {
    let digits = text.chars().filter_map(|digit| digit.to_digit(radix));
    let magnitude = digits.fold(0i128, |sum, digit| sum.wrapping_mul(radix.into()).wrapping_add(digit.into()));
    if text.starts_with('-') { magnitude.wrapping_neg() } else { magnitude }
}
