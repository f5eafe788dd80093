//! Reads the bytes of the matcher's table. The names of its opcodes come from the headers of the LLVM that it is from.
//!
//! Each scope and each case states its size. One that reads to another size is an error, so a change of the encoding
//! is reported and not guessed at.

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::table::{Check, End, NameKind, Operand, Output, ROOT, Sequence, Table, Test, TypeName};

const MAX_DEPTH: usize = 500;
/// These have no number in LLVM's list of types that is the same in every version.
const BY_WIDTH: u32 = 1 << 16;

#[derive(Default)]
pub struct Encoding {
    /// `OPC_Scope` and so on, by number.
    pub opcodes: Vec<String>,
    /// From LLVM 20 a type takes a varying number of bytes, and a pattern's number four.
    pub has_wide_types: bool,
    /// From LLVM 23 an instruction's operands are in another table.
    pub has_operand_lists: bool,
    pub last_generic: u32,
}

/// `OPC_CheckChild2TypeI32` is `CheckChild`, 2 and `TypeI32`.
#[derive(Clone, Copy)]
struct Spelling<'a> {
    whole: &'a str,
    stem: &'a str,
    number: Option<u8>,
    rest: &'a str,
}

struct Decoder<'a> {
    bytes: &'a [u8],
    at: usize,
    encoding: &'a Encoding,
    spellings: Vec<Spelling<'a>>,
    /// Until LLVM 21 the sign of a number is its lowest bit. That went together with `OPC_EmitStringInteger`.
    has_rotated_signs: bool,
    operands: Vec<(Operand, u8)>,
    known_operands: FxHashMap<(Operand, u8), Operand>,
    lists: Vec<Vec<Operand>>,
    names: FxHashMap<(NameKind, u32), SmolStr>,
}

/// What the matcher has at one place in the table, whatever the node.
#[derive(Clone)]
struct State {
    current: Operand,
    recorded: Vec<Operand>,
    instructions: Vec<u32>,
    coverage: Option<(u32, u32)>,
    depth: usize,
}

pub fn decode(bytes: &[u8], encoding: &Encoding) -> Result<Table> {
    let mut decoder = Decoder {
        bytes,
        at: 0,
        encoding,
        spellings: encoding.opcodes.iter().map(|name| Spelling::of(name)).collect(),
        has_rotated_signs: encoding.opcodes.iter().any(|name| name == "OPC_EmitStringInteger"),
        operands: vec![(ROOT, 0)],
        known_operands: FxHashMap::default(),
        lists: Vec::new(),
        names: FxHashMap::default(),
    };
    let state = State { current: ROOT, recorded: Vec::new(), instructions: Vec::new(), coverage: None, depth: 0 };
    let start = decoder.sequence(state, Vec::new()).context("dagscope cannot read this LLVM's matcher table")?;
    let Decoder { operands, lists, names, .. } = decoder;
    Ok(Table { start, operands, lists, names, last_generic: encoding.last_generic })
}

impl<'a> Spelling<'a> {
    fn of(whole: &'a str) -> Spelling<'a> {
        let name = whole.strip_prefix("OPC_").unwrap_or_default();
        let whole_stems = ["CheckType", "EmitInteger", "EmitStringInteger", "EmitRegister", "EmitMergeInputChains"];
        if let Some((stem, rest)) = whole_stems.iter().find_map(|stem| Some((*stem, name.strip_prefix(stem)?))) {
            return Spelling { whole, stem, number: None, rest };
        }
        match name.find(|it: char| it.is_ascii_digit()) {
            Some(at) => {
                Spelling { whole, stem: &name[..at], number: name[at..=at].parse().ok(), rest: &name[at + 1..] }
            }
            None => Spelling { whole, stem: name, number: None, rest: "" },
        }
    }
}

impl Decoder<'_> {
    fn sequence(&mut self, mut state: State, mut checks: Vec<Check>) -> Result<Sequence> {
        let start = self.at as u32;
        ensure!(state.depth < MAX_DEPTH, "its scopes are nested over {MAX_DEPTH} deep");
        state.depth += 1;
        loop {
            let (index, opcode) = (self.at as u32, self.byte()?);
            let spelling = self.spellings.get(usize::from(opcode)).copied().unwrap_or(Spelling::of(""));
            let end = match spelling.stem {
                "Scope" => End::Scope(index, self.children(&state, |_| Ok(None))?),
                "SwitchOpcode" => End::Switch(index, self.children(&state, |it| Ok(Some(it.opcode()?)))?),
                "SwitchType" => {
                    End::Switch(index, self.children(&state, |it| Ok(Some(Test::Type(it.type_name("")?, None))))?)
                }
                "CompleteMatch" => {
                    let count = self.byte()?;
                    (0..count).try_for_each(|_| self.number().map(drop))?;
                    output(index, state)
                }
                "MorphNodeTo" | "MorphNodeToByHwMode" => {
                    state.instructions.push(self.instruction(spelling)?);
                    output(index, state)
                }
                _ => {
                    let step = self.step(spelling, index, &mut state);
                    let step = step.with_context(|| format!("at index {index}, where it has opcode {opcode}"))?;
                    checks.extend(step.map(|(of, test)| Check { index, of, test }));
                    continue;
                }
            };
            return Ok(Sequence { index: start, checks, end });
        }
    }

    fn children(&mut self, state: &State, case: fn(&mut Self) -> Result<Option<Test>>) -> Result<Vec<Sequence>> {
        let (mut children, index) = (Vec::new(), self.at as u32 - 1);
        loop {
            let size = self.number()?;
            if size == 0 {
                return Ok(children);
            }
            let checks = Vec::from_iter(case(self)?.map(|test| Check { index, of: state.current, test }));
            let start = self.at;
            children.push(self.sequence(state.clone(), checks)?);
            let read = self.at - start;
            ensure!(read as u64 == size, "the part at index {start} reads as {read} bytes, and should have {size}");
        }
    }

    /// Any opcode after which the sequence goes on. Returns its check, if it can fail.
    fn step(&mut self, spelling: Spelling, index: u32, state: &mut State) -> Result<Option<(Operand, Test)>> {
        let Spelling { stem, number, rest, .. } = spelling;
        let here = state.current;
        let test = match (stem, rest) {
            ("RecordNode", "") => {
                state.recorded.push(here);
                return Ok(None);
            }
            ("RecordChild", "") => {
                let child = self.child(here, number)?;
                state.recorded.push(child);
                return Ok(Some((child, Test::Exists)));
            }
            ("MoveParent", "") => {
                state.current = self.operands[here.0 as usize].0;
                return Ok(None);
            }
            ("MoveChild" | "MoveSibling", "") => {
                let user = if stem == "MoveChild" { here } else { self.operands[here.0 as usize].0 };
                state.current = self.child(user, number)?;
                return Ok(Some((state.current, Test::Exists)));
            }
            ("CheckChild", _) => {
                let child = self.child(here, number)?;
                let (stem, rest) = rest.strip_prefix("Type").map_or((rest, ""), |rest| ("Type", rest));
                return Ok(self.value_test(stem, rest, state)?.map(|test| (child, test)));
            }
            ("CheckOpcode", "") => self.opcode()?,
            ("CheckPatternPredicate", "") => Test::PatternPredicate(self.given_or_byte(number)?.into()),
            ("CheckPatternPredicateTwoByte", "") => Test::PatternPredicate(self.two_bytes()?),
            ("CheckPredicate", "") => Test::NodePredicate(self.given_or_byte(number)?.into()),
            ("CheckPredicateWithOperands", "") => {
                let operands = self.list(state, None)?;
                Test::OperandsPredicate(self.byte()?.into(), operands)
            }
            ("CheckComplexPat", "") => {
                let test = Test::ComplexPattern(self.given_or_byte(number)?.into());
                let slot = self.byte()?;
                let of =
                    state.recorded.get(usize::from(slot)).context("a complex pattern is given no node of the DAG")?;
                return Ok(Some((*of, test)));
            }
            ("CheckAndImm", "") => Test::AndMask(self.number()?),
            ("CheckOrImm", "") => Test::OrMask(self.number()?),
            ("CheckImmAllOnesV", "") => Test::AllOnes,
            ("CheckImmAllZerosV", "") => Test::AllZeros,
            ("CheckFoldableChainNode", "") => Test::Foldable,
            ("EmitMergeInputChains", _) => {
                let only = rest.strip_prefix("1_").map(str::parse).transpose()?;
                return Ok(Some((ROOT, Test::MergeChains(self.list(state, only)?))));
            }
            _ if let Some(stem) = stem.strip_prefix("Check") => {
                return Ok(self.value_test(stem, rest, state)?.map(|test| (here, test)));
            }
            _ => return self.emit(spelling, index, state).map(|()| None),
        };
        Ok(Some((here, test)))
    }

    /// The tests that have a form for the current node and one for its children.
    fn value_test(&mut self, stem: &str, rest: &str, state: &State) -> Result<Option<Test>> {
        Ok(Some(match stem {
            "Type" if let Some(rest) = rest.strip_prefix("Res") => {
                let result = self.byte()?;
                Test::Type(self.type_name(rest)?, Some(result))
            }
            "Type" => Test::Type(self.type_name(rest)?, None),
            "ValueType" => Test::ValueType(self.type_name("")?),
            "CondCode" => {
                let code = self.byte()?;
                Test::CondCode(self.named(NameKind::CondCode, code.into()).1)
            }
            "Integer" => {
                let number = self.signed_number()?;
                u16::try_from(number).into_iter().for_each(|it| _ = self.named(NameKind::Intrinsic, it.into()));
                Test::Integer(number)
            }
            "Same" => {
                let slot = self.byte()?;
                Test::Same(
                    *state.recorded.get(usize::from(slot)).context("a node is compared with no node of the DAG")?,
                )
            }
            _ => bail!("it does not know OPC_Check{stem}{rest}"),
        }))
    }

    fn emit(&mut self, spelling: Spelling, index: u32, state: &mut State) -> Result<()> {
        let Spelling { whole, stem, number, rest } = spelling;
        let bytes = match stem {
            "RecordMemRef" | "CaptureGlueInput" | "CaptureDeactivationSymbol" => 0,
            "EmitInteger" | "EmitStringInteger" => self.type_name(rest).and_then(|_| self.number()).map(|_| 0)?,
            "EmitRegister" if rest == "2" || rest == "ByHwMode2" => {
                self.type_name(&rest[..rest.len() - 1]).map(|_| 2)?
            }
            "EmitRegister" => self.type_name(rest).map(|_| 1)?,
            "EmitConvertToTarget" => usize::from(number.is_none()),
            "EmitCopyToReg" => 1 + usize::from(number.is_none()),
            "EmitCopyToRegTwoByte" => 3,
            "EmitNodeXForm" => 2,
            "EmitNode" | "EmitNodeByHwMode" => {
                self.instruction(spelling).map(|it| state.instructions.push(it)).map(|()| 0)?
            }
            "Coverage" => {
                let (low, high) = (self.two_bytes()?, if self.encoding.has_wide_types { self.two_bytes()? } else { 0 });
                state.coverage = Some((index, low | high << 16));
                0
            }
            "" => bail!("this LLVM's header has no name for the opcode"),
            _ => bail!("it does not know {whole}"),
        };
        self.at += bytes;
        Ok(())
    }

    fn instruction(&mut self, Spelling { whole, stem, number, rest }: Spelling) -> Result<u32> {
        ensure!(["", "None", "Chain", "GlueInput", "GlueOutput"].contains(&rest), "it does not know {whole}");
        let instruction = self.two_bytes()?;
        // The flags, unless the opcode has them in its name.
        self.at += usize::from(rest.is_empty());
        for _ in 0..self.given_or_byte(number)? {
            self.type_name(if stem.ends_with("ByHwMode") { "ByHwMode" } else { "" })?;
        }
        let operands = self.byte()?;
        for _ in 0..if self.encoding.has_operand_lists { operands.min(1) } else { operands } {
            self.number()?;
        }
        Ok(self.named(NameKind::Instruction, instruction).1)
    }

    fn opcode(&mut self) -> Result<Test> {
        let opcode = self.two_bytes()?;
        Ok(Test::Opcode(self.named(NameKind::Opcode, opcode).1))
    }

    /// `form` is what an opcode's name says of the type.
    fn type_name(&mut self, form: &str) -> Result<TypeName> {
        let (kind, number) = match form {
            "" if self.encoding.has_wide_types => (NameKind::Type, self.number()?.try_into()?),
            "" => (NameKind::Type, self.byte()?.into()),
            "ByHwMode" => (NameKind::TypeByHwMode, self.byte()?.into()),
            "ByHwMode0" => (NameKind::TypeByHwMode, 0),
            _ => {
                let width: u32 = form
                    .trim_start_matches('I')
                    .parse()
                    .ok()
                    .with_context(|| format!("it does not know the type {form}"))?;
                self.names.entry((NameKind::Type, BY_WIDTH + width)).or_insert_with(|| format!("i{width}").into());
                (NameKind::Type, BY_WIDTH + width)
            }
        };
        Ok(self.named(kind, number))
    }

    fn named(&mut self, kind: NameKind, number: u32) -> (NameKind, u32) {
        self.names.entry((kind, number)).or_default();
        (kind, number)
    }

    fn child(&mut self, user: Operand, number: Option<u8>) -> Result<Operand> {
        let place = (user, self.given_or_byte(number)?);
        Ok(*self.known_operands.entry(place).or_insert_with(|| {
            self.operands.push(place);
            Operand(self.operands.len() as u32 - 1)
        }))
    }

    /// A count and so many recorded nodes, unless the opcode names the `only` one.
    fn list(&mut self, state: &State, only: Option<u8>) -> Result<u32> {
        let count = if only.is_some() { 1 } else { self.byte()? };
        let mut recorded = |_| {
            let slot = usize::from(self.given_or_byte(only)?);
            state.recorded.get(slot).copied().context("it refers to a node that it has not recorded")
        };
        let list = (0..count).map(&mut recorded).collect::<Result<_>>()?;
        self.lists.push(list);
        Ok(self.lists.len() as u32 - 1)
    }

    fn given_or_byte(&mut self, given: Option<u8>) -> Result<u8> {
        given.map_or_else(|| self.byte(), Ok)
    }

    fn byte(&mut self) -> Result<u8> {
        self.at += 1;
        self.bytes.get(self.at - 1).copied().context("it ends too soon")
    }

    fn two_bytes(&mut self) -> Result<u32> {
        Ok(u16::from_le_bytes([self.byte()?, self.byte()?]).into())
    }

    /// Seven bits in each byte, the lowest first.
    fn number(&mut self) -> Result<u64> {
        let (mut number, mut shift) = (0, 0);
        loop {
            let byte = self.byte()?;
            number |= u64::from(byte & 127).checked_shl(shift).context("a number has too many bytes")?;
            shift += 7;
            if byte < 128 {
                return Ok(number);
            }
        }
    }

    fn signed_number(&mut self) -> Result<i64> {
        let (start, bits) = (self.at, self.number()?);
        let unused = 64usize.saturating_sub(7 * (self.at - start));
        Ok(match bits {
            _ if !self.has_rotated_signs => (bits << unused).cast_signed() >> unused,
            1 => i64::MIN,
            _ if bits & 1 == 1 => -(bits >> 1).cast_signed(),
            _ => (bits >> 1).cast_signed(),
        })
    }
}

fn output(index: u32, State { instructions, coverage, .. }: State) -> End {
    let (index, coverage) = coverage.map_or((index, None), |(index, number)| (index, Some(number)));
    End::Output(Output { index, instructions, coverage })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(bytes: &[u8]) -> Option<String> {
        let names = ["OPC_Scope", "OPC_CheckInteger", "OPC_CompleteMatch", "OPC_CheckPhaseOfMoon", "OPC_Hop"];
        let encoding = Encoding { opcodes: names.map(String::from).into(), ..Encoding::default() };
        decode(bytes, &encoding).err().map(|error| format!("{error:#}"))
    }

    #[test]
    fn what_is_not_understood_is_reported() {
        assert_eq!(error(&[0, 4, 1, 7, 2, 0, 0]), None);
        for (bytes, cause) in [
            (&[0, 3, 3, 2, 0, 0][..], "at index 2, where it has opcode 3: it does not know OPC_CheckPhaseOfMoon"),
            (&[4, 2, 0], "it does not know OPC_Hop"),
            (&[9], "has no name for the opcode"),
            (&[0, 5, 1, 7, 2, 0, 0, 0], "reads as 4 bytes, and should have 5"),
            (&[0, 4, 1], "ends too soon"),
        ] {
            assert!(error(bytes).is_some_and(|it| it.contains(cause)), "{:?}", error(bytes));
        }
    }
}
