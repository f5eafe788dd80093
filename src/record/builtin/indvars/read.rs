//! From parsed IR to a function that can be rewritten.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use rustc_hash::FxHashMap;

use super::function::{Function, Id, Value};
use crate::ir::{self, Type};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static LOCAL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"%([-a-zA-Z$._0-9]+|"[^"]*")"#));
/// A string, or else white space and comments.
static GAP: LazyLock<Regex> = LazyLock::new(|| pattern(r#"("[^"]*")|(?:\s|;.*)+"#));
static RANGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^!([0-9]+) = !\{ *i[0-9]+ (-?[0-9]+), *i[0-9]+ (-?[0-9]+) *\}"));

pub struct Reader<'a> {
    module: &'a ir::Module,
    /// Metadata that is a pair of integers, by its number.
    ranges: FxHashMap<u32, (i128, i128)>,
}

impl<'a> Reader<'a> {
    pub fn new(module: &'a ir::Module) -> Self {
        let pairs = RANGE.captures_iter(&module.source);
        let ranges = pairs.filter_map(|it| Some((it[1].parse().ok()?, (it[2].parse().ok()?, it[3].parse().ok()?))));
        Reader { module, ranges: ranges.collect() }
    }

    /// The widths of the target's integer registers. As in `opt`, the triple stands in for a missing data layout.
    pub fn native_widths(&self) -> Vec<u32> {
        let layout = match (self.module.data_layout.as_str(), self.module.triple.split('-').next()) {
            ("", Some("x86_64")) => "n8:16:32:64",
            ("", Some("aarch64" | "arm64" | "riscv64")) => "n32:64",
            (layout, _) => layout,
        };
        let lists = layout.split('-').filter_map(|part| part.strip_prefix('n')).filter(|it| !it.starts_with('i'));
        lists.flat_map(|list| list.split(':')).filter_map(|width| width.parse().ok()).collect()
    }

    pub fn function(&self, definition: &ir::Definition, parsed: &ir::Function) -> Function {
        let mut function = Function::default();
        // On one line, as LLVM prints it.
        let header = &self.module.source[definition.span.start..parsed.body];
        function.header =
            GAP.replace_all(header, |it: &Captures| it.get(1).map_or(" ", |it| it.as_str()).to_owned()).into();
        let mut locals: FxHashMap<&str, Id> = FxHashMap::default();
        let local = |name: &str, ty: &Type| Value { name: format!("%{name}"), ty: ty.clone(), ..Value::default() };
        for parameter in &parsed.parameters {
            locals.insert(&parameter.name, function.add(local(&parameter.name, &parameter.ty)));
        }
        let mut instructions = Vec::new();
        for block in &parsed.blocks {
            let label = function.add(local(&block.name, &Type::Label));
            locals.insert(&block.name, label);
            function.blocks.push(label);
            for instruction in &block.instructions {
                let id = function.add(self.instruction(instruction, label));
                function.edit(label).instructions.push(id);
                locals.extend(instruction.name.as_deref().map(|name| (name, id)));
                instructions.push((id, instruction));
            }
        }
        for (id, instruction) in instructions {
            let (mut text, mut ids, mut end) = (Vec::new(), Vec::new(), 0);
            for (span, operand) in operands(&mut function, instruction, &locals) {
                text.push(instruction.text[end..span.start].to_owned());
                ids.push(operand);
                end = span.end;
            }
            text.push(instruction.text[end..].to_owned());
            function.edit(id).text = text;
            function.set_operands(id, ids);
        }
        function
    }

    fn instruction(&self, instruction: &ir::Instruction, block: Id) -> Value {
        let operation = &instruction.operation;
        let callee = operation.operands.first().filter(|_| operation.opcode == "call").map(|it| &it.value);
        Value {
            name: instruction.name.as_ref().map(|name| format!("%{name}")).unwrap_or_default(),
            ty: operation.result.clone(),
            opcode: operation.opcode.clone(),
            flags: operation.flags.clone(),
            block: Some(block),
            range: instruction.attachment("range").and_then(|number| self.ranges.get(&number).copied()),
            is_debug: operation.opcode.starts_with('#')
                || matches!(callee, Some(ir::Value::Global(name)) if name.starts_with("llvm.dbg.")),
            ..Value::default()
        }
    }
}

fn operands(
    function: &mut Function,
    instruction: &ir::Instruction,
    locals: &FxHashMap<&str, Id>,
) -> Vec<(Range<usize>, Id)> {
    // The parser does not look inside metadata.
    let named_in = |span: Range<usize>| -> Vec<(Range<usize>, Id)> {
        let found = LOCAL.find_iter(&instruction.text[span.clone()]);
        found
            .filter_map(|it| Some((span.start + it.start()..span.start + it.end(), *locals.get(&it.as_str()[1..])?)))
            .collect()
    };
    if instruction.operation.opcode.starts_with('#') {
        return named_in(0..instruction.text.len());
    }
    let mut all = Vec::new();
    for operand in &instruction.operation.operands {
        let span = operand.span.clone();
        let constant = match &operand.value {
            ir::Value::Local(name) => {
                all.push((span, locals[name.as_str()]));
                continue;
            }
            ir::Value::Other(kind) if kind == "metadata" => {
                all.extend(named_in(span));
                continue;
            }
            ir::Value::Int(number) => Some(*number),
            ir::Value::Zero => Some(0),
            _ => None,
        };
        let name = instruction.text[span.clone()].to_owned();
        all.push((span, function.add(Value { name, ty: operand.ty.clone(), constant, ..Value::default() })));
    }
    all
}
