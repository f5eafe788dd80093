//! A pattern in TableGen's syntax. The table has no names for operands and predicates, so they get letters and indices.

use std::fmt::Write;

use super::table::{NameKind, Operand, Pattern, ROOT, Table, Test, intrinsic_operand};

/// Where `TargetSelectionDAG.td` has another name than the dump.
const NAMES: [(&str, &str); 22] = [
    ("BasicBlock", "bb"),
    ("BUILD_VECTOR", "build_vector"),
    ("Constant", "imm"),
    ("ConstantFP", "fpimm"),
    ("FrameIndex", "frameindex"),
    ("TargetBlockAddress", "tblockaddress"),
    ("TargetConstant", "timm"),
    ("TargetConstantPool", "tconstpool"),
    ("TargetExternalSymbol", "texternalsym"),
    ("TargetGlobalAddress", "tglobaladdr"),
    ("TargetGlobalTLSAddress", "tglobaltlsaddr"),
    ("TargetJumpTable", "tjumptable"),
    ("any_extend", "anyext"),
    ("bitcast", "bitconvert"),
    ("extract_vector_elt", "extractelt"),
    ("insert_vector_elt", "insertelt"),
    ("load", "ld"),
    ("sign_extend", "sext"),
    ("sign_extend_inreg", "sext_inreg"),
    ("store", "st"),
    ("truncate", "trunc"),
    ("zero_extend", "zext"),
];

impl Table {
    pub fn text(&self, pattern: &Pattern) -> String {
        self.operand_text(pattern, ROOT, &mut Vec::new())
    }

    /// `named` holds the operands that have a letter so far.
    fn operand_text(&self, pattern: &Pattern, at: Operand, named: &mut Vec<Operand>) -> String {
        let (mut head, mut leaf, mut type_name, mut mask, mut predicates) = (None, None, "", None, String::new());
        let (mut is_chained, mut same) = (false, at);
        for check in &pattern.checks {
            match check.test {
                Test::MergeChains(list) => is_chained |= self.lists[list as usize].contains(&at),
                _ if check.of != at => {}
                Test::Opcode(it) => head = Some(tablegen_name(self.name(NameKind::Opcode, it)).to_owned()),
                Test::AndMask(it) => (head, mask) = (Some("and".into()), Some(it)),
                Test::OrMask(it) => (head, mask) = (Some("or".into()), Some(it)),
                Test::Type((kind, it), None | Some(0)) => type_name = self.name(kind, it),
                Test::Integer(it) => leaf = Some(it.to_string()),
                Test::CondCode(it) => leaf = Some(self.name(NameKind::CondCode, it).to_uppercase()),
                Test::ValueType((kind, it)) => leaf = Some(self.name(kind, it).to_owned()),
                Test::AllOnes => leaf = Some("immAllOnesV".into()),
                Test::AllZeros => leaf = Some("immAllZerosV".into()),
                Test::Same(other) => same = other,
                Test::ComplexPattern(it) => head = head.or(Some(format!("ComplexPattern{it}"))),
                Test::NodePredicate(it) | Test::OperandsPredicate(it, _) => _ = write!(predicates, "<<P:{it}>>"),
                _ => {}
            }
        }
        if let Some(leaf) = leaf {
            return leaf;
        }
        let below = pattern.checks.iter().flat_map(|check| self.upwards(check.of));
        let mut operands: Vec<(u8, Operand)> = below
            .filter_map(|it| self.user(it).filter(|(user, _)| *user == at).map(|(_, number)| (number, it)))
            .collect();
        operands.sort_unstable_by_key(|(number, _)| *number);
        operands.dedup();
        let intrinsic = intrinsic_operand(self.opcode_at(pattern, at));
        let mut words = Vec::new();
        for (number, operand) in operands.into_iter().filter(|(number, _)| !(is_chained && *number == 0)) {
            let text = self.operand_text(pattern, operand, named);
            match text.parse().ok().filter(|_| intrinsic == Some(number)) {
                Some(id) => {
                    head = Some(self.name(NameKind::Intrinsic, id).replacen("llvm.", "int_", 1).replace('.', "_"))
                }
                None => words.push(text),
            }
        }
        words.extend(mask.map(|it| format!("{it:#x}")));
        if !words.is_empty() || at == ROOT && !head.as_deref().is_some_and(|it| it.ends_with("imm")) {
            let words = if words.is_empty() { String::new() } else { format!(" {}", words.join(", ")) };
            let text = format!("({}{words}){predicates}", head.as_deref().unwrap_or("?"));
            return if type_name.is_empty() || type_name == "ch" { text } else { format!("({type_name} {text})") };
        }
        let position = named.iter().position(|&it| it == same).unwrap_or_else(|| {
            named.push(same);
            named.len() - 1
        });
        let letter = ('a'..='z').nth(position).map_or(format!("x{position}"), String::from);
        let class = head.unwrap_or_else(|| if type_name.is_empty() { "node" } else { type_name }.into());
        format!("{class}{predicates}:${letter}")
    }
}

fn tablegen_name(opcode: &str) -> &str {
    NAMES.iter().find(|(dumped, _)| *dumped == opcode).map_or(opcode, |(_, name)| name)
}
