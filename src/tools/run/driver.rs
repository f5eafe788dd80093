//! The IR of the program that calls a module's functions: the fixed driver, and a thunk for each function.

use std::fmt::Write;

use smol_str::SmolStr;

use super::architecture::Family;
use super::slots::{Frame, passing};
use super::subject::Subject;
use super::target::Target;
use crate::interpreter::{ARENA_BYTES, Call, Code, Types, convention};
use crate::ir::{self, Type};

pub const MAX_SPANS: usize = 4096;
const SLOT_BYTES: usize = 1 << 17;
const GUARD_BYTES: u64 = 1 << 16;
const SLOTS: &str = "@dagscope.slots";
/// The attributes that decide which registers and instructions a function has.
const SUBTARGET: [&str; 6] = [
    "target-cpu",
    "target-features",
    "min-legal-vector-width",
    "prefer-vector-width",
    "use-soft-float",
    "vscale_range",
];
/// A caller with C's convention can call these.
const CONVENTIONS: [&str; 9] =
    ["", "fastcc", "coldcc", "tailcc", "swiftcc", "win64cc", "intel_ocl_bicc", "preserve_mostcc", "preserve_allcc"];

/// A function with no arguments, which loads those of another from the slots, calls it and stores its result there.
#[derive(Clone)]
pub struct Thunk {
    pub name: String,
    pub frame: Frame,
    pub text: String,
}

impl Thunk {
    /// The module's table gives the address, so that an internal function needs no other linkage.
    pub fn of_function(subject: &Subject, types: &Types, index: usize) -> Result<Thunk, String> {
        let definition = &subject.module.definitions[index];
        let function = definition.function.as_ref().map_err(|error| error.cause.clone())?;
        let (symbol, convention) =
            (subject.symbols.index(&definition.global).ok_or("no code of its own")?, convention(&function.prefix));
        let is_c_like = ["arm_a", "aarch64_", "riscv_vector", "x86_"].iter().any(|start| convention.starts_with(start))
            && !convention.contains("intr");
        if !is_c_like && !CONVENTIONS.contains(&&*convention) {
            return Err(format!("the calling convention {convention}"));
        }
        let passed = |ty: &Type, attributes| (ty.clone(), passing(attributes, types, &subject.module));
        let arguments = function.parameters.iter().map(|it| passed(&it.ty, &it.attributes)).collect();
        let frame = frame(types, arguments, passed(&function.result, &function.prefix))?;
        let mut body =
            format!("  %callee = load volatile ptr, ptr getelementptr (ptr, ptr @dagscope.symbols, i32 {symbol})\n");
        let arguments =
            frame.arguments.iter().enumerate().map(|(at, it)| {
                format!("{} {} {}", it.ty, it.attributes, it.load(&format!("a{at}"), SLOTS, &mut body))
            });
        let arguments = arguments.collect::<Vec<_>>().join(", ");
        let types =
            frame.arguments.iter().map(|it| it.ty.to_string()).chain(function.is_variadic.then(|| "...".into()));
        let (result, types) = (&frame.result, types.collect::<Vec<_>>().join(", "));
        let call =
            format!("notail call {convention} {} {} ({types}) %callee({arguments})", result.attributes, result.ty);
        Ok(Thunk::new(format!("dagscope.function.{index}"), frame, function, body, &call))
    }

    /// Returns the intrinsic's declaration too.
    pub fn of_intrinsic(
        subject: &Subject,
        types: &Types,
        index: usize,
        call: &Call,
    ) -> Result<(Thunk, String), String> {
        let caller = subject.module.definitions[call.caller].function.as_ref().map_err(|error| error.cause.clone())?;
        let given =
            call.arguments.iter().filter(|(_, constant)| constant.is_none()).map(|(ty, _)| (ty.clone(), String::new()));
        let frame = frame(types, given.collect(), (call.result.clone(), String::new()))?;
        let (mut body, mut given) = (String::new(), frame.arguments.iter().enumerate());
        let mut load = || given.next().map(|(at, it)| it.load(&format!("a{at}"), SLOTS, &mut body));
        let arguments: Vec<String> = call
            .arguments
            .iter()
            .map(|(ty, constant)| format!("{ty} {}", constant.clone().or_else(&mut load).unwrap_or_default()))
            .collect();
        let types: Vec<String> = call.arguments.iter().map(|(ty, _)| ty.to_string()).collect();
        let [text, declaration] = [("call", arguments), ("declare", types)]
            .map(|(word, list)| format!("{word} {} @{}({})", call.result, call.name, list.join(", ")));
        Ok((Thunk::new(format!("dagscope.intrinsic.{index}"), frame, caller, body, &text), declaration))
    }

    fn new(name: String, frame: Frame, like: &ir::Function, mut body: String, call: &str) -> Thunk {
        let _ = writeln!(body, "  {}{call}", if frame.result.ty == Type::Void { "" } else { "%result = " });
        frame.result.store("result", SLOTS, &mut body);
        Thunk { text: format!("define void @{name}() {} {{\n{body}  ret void\n}}\n", subtarget(like)), name, frame }
    }
}

fn frame(types: &Types, arguments: Vec<(Type, String)>, result: (Type, String)) -> Result<Frame, String> {
    let frame = Frame::new(types, arguments, result, 8)?;
    if frame.size > SLOT_BYTES { Err(format!("over {} KB of arguments", SLOT_BYTES >> 10)) } else { Ok(frame) }
}

fn subtarget(function: &ir::Function) -> String {
    let text = |(key, value): &(SmolStr, SmolStr)| match &**key {
        "vscale_range" => format!(" {key}({value})"),
        _ => format!(" \"{key}\"=\"{}\"", value.replace(['"', '\\', '\n'], "")),
    };
    "nounwind".to_owned()
        + &function.attributes.0.iter().filter(|(key, _)| SUBTARGET.contains(&&**key)).map(text).collect::<String>()
}

/// Fills in one of the files in `assets/run`, whose functions are like `like`.
pub fn instantiate(template: &str, like: &ir::Function, subject: &Subject, target: &Target, types: &Types) -> String {
    let [read, write, exit, munmap] = target.architecture.numbers.map(u64::from);
    let symbol_bytes = (subject.symbols.names.len() * types.pointer_width / 8) as u64;
    let numbers = [
        ("$READ", read),
        ("$WRITE", write),
        ("$EXIT", exit),
        ("$MUNMAP", munmap),
        ("$ARENA_BYTES", ARENA_BYTES),
        ("$MAPPED_BYTES", ARENA_BYTES + GUARD_BYTES),
        ("$SLOT_BYTES", SLOT_BYTES as u64),
        ("$SYMBOL_BYTES", symbol_bytes),
        ("$REQUEST_WORDS", 2 * MAX_SPANS as u64 + 4),
    ];
    let text = numbers.iter().fold(template.to_owned(), |text, (name, number)| text.replace(name, &number.to_string()));
    format!(
        "{}attributes #0 = {{ {} }}\n",
        text.replace("$WORD", &format!("i{}", types.pointer_width)),
        subtarget(like)
    )
}

/// A module of thunks alone.
pub fn thunks_alone<'a>(texts: impl Iterator<Item = &'a str>) -> String {
    let variables = format!(
        "{SLOTS} = external global [{SLOT_BYTES} x i8], align 256\n@dagscope.symbols = external global [0 x ptr]\n"
    );
    variables + &texts.collect::<String>()
}

/// The driver, with the thunks `own`. `all` are the names of those that requests know by their places, from 1.
pub fn program(
    subject: &Subject,
    target: &Target,
    types: &Types,
    like: &ir::Function,
    own: &str,
    all: &[(&str, bool)],
) -> String {
    let (architecture, word) = (target.architecture, format!("i{}", types.pointer_width));
    let mut text = instantiate(include_str!("../../../assets/run/driver.ll"), like, subject, target, types) + own;
    let parameters = format!("{word} %number, {word} %a, {word} %b, {word} %c");
    let _ = match architecture.family {
        Family::Wasm => writeln!(
            text,
            r#"declare {word} @dagscope.system_call({parameters}) "wasm-import-module"="dagscope" "wasm-import-name"="system_call""#
        ),
        _ => {
            let call = format!(
                r#"call {word} asm sideeffect "{}", "{},~{{memory}}"({parameters})"#,
                architecture.system_call, architecture.constraints
            );
            writeln!(
                text,
                "define internal {word} @dagscope.system_call({parameters}) noinline #0 {{\n  %r = {call}\n  ret {word} %r\n}}"
            )
        }
    };
    all.iter().filter(|(_, is_own)| !is_own).for_each(|(name, _)| _ = writeln!(text, "declare void @{name}()"));
    let entries: String = all.iter().map(|(name, _)| format!(", ptr @{name}")).collect();
    let _ = writeln!(
        text,
        "@dagscope.thunks = internal global [{} x ptr] [ptr @dagscope.find_stray_write{entries}]",
        all.len() + 1
    );
    // The variables that the module only declares.
    for variable in subject
        .module
        .variables
        .iter()
        .filter(|it| it.initializer.is_none() && subject.symbols.index(&it.name).is_some())
    {
        let align = variable.align.or(types.layout.align(&variable.ty).ok()).unwrap_or(1).max(256);
        let _ = writeln!(
            text,
            "@{} = global [{} x i8] zeroinitializer, align {align}",
            variable.name,
            Code::size_of(types, variable)
        );
    }
    text
}
