//! The interpreter of IR against lli, which shares no code with it.

use std::fmt::Write;
use std::process::Command;

use dagscope::internal::{Code, Execution, Generator, Interpreter, Machine, NoOracle, Symbols, parse_ir};

use crate::common::{Scratch, run};
use crate::python::python;

/// Where the interpreter is told that its arena is. No function makes an integer of a pointer.
const ARENA: u64 = 1 << 24;
const INPUTS: usize = 12;

/// `DAGSCOPE_RANDOM_PROGRAMS` asks for more of them.
#[test]
fn it_agrees_with_lli_on_random_functions() {
    let (scratch, count) = (Scratch::new(), std::env::var("DAGSCOPE_RANDOM_PROGRAMS").unwrap_or("100".into()));
    let random =
        scratch.write("random.ll", run(python().args(["tests/llvm/random_control_flow.py", "0", &count])).expect(0));
    let text = run(Command::new("opt-22").args(["-S", "-mtriple=x86_64-linux-gnu", &random])).expect(0);
    let module = parse_ir(&text).unwrap();
    let code = Code::new(&module, &Symbols::of(&module), Machine::default(), ARENA, &[]);
    let (mut executions, mut calls) = (Vec::new(), String::new());
    for (index, definition) in module.definitions.iter().enumerate() {
        assert_eq!(code.refusal(index), None, "{}", definition.name);
        let mut generator = Generator::new(&code, index, &[]);
        for _ in 0..INPUTS {
            let (execution, work) = Interpreter::new(&code, &mut generator, &mut NoOracle, 100_000).run(index);
            generator.advance(execution.as_ref().ok(), work);
            if let Ok(execution) = execution {
                calls += &call(executions.len(), &definition.name, &execution);
                executions.push((&definition.name, execution));
            }
        }
    }
    let main: String = (0..executions.len()).map(|at| format!("call void @call{at}()\n")).collect();
    let rest = "@arena = global [4194304 x i8] zeroinitializer, align 4096\ndeclare i64 @write(i32, ptr, i64)\ndeclare ptr @memcpy(ptr, ptr, i64)";
    let program =
        scratch.write("main.ll", format!("{text}{calls}{rest}\ndefine i32 @main() {{\n{main}ret i32 0\n}}\n"));
    let output = Command::new("lli-22").args(["-O0", &program]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let (mut printed, mut results, mut bytes) = (output.stdout.into_iter(), 0, 0);
    for (name, execution) in &executions {
        let result = u32::from_le_bytes(std::array::from_fn(|_| printed.next().unwrap()));
        let (lane, arguments) = (&execution.result[0].lanes[0], &execution.arguments);
        let defined = if lane.poison { 0 } else { !u32::try_from(&lane.free).unwrap() };
        assert_eq!(result & defined, lane.low_bits() as u32, "{name} of {arguments:?}");
        results += usize::from(defined == u32::MAX);
        for span in &execution.memory {
            for (at, byte) in printed.by_ref().take(span.expected.len()).enumerate() {
                assert_eq!(
                    (byte ^ span.expected[at]) & span.defined[at],
                    0,
                    "{name} of {arguments:?}, at {:#x}",
                    span.address + at as u64
                );
                bytes += usize::from(span.is_written[at] && span.defined[at] == 0xff);
            }
        }
    }
    println!(
        "{} functions, {} inputs: {results} results and {bytes} stored bytes agree",
        module.definitions.len(),
        executions.len()
    );
    assert!(
        2 * results > executions.len()
            && 2 * executions.len() > INPUTS * module.definitions.len()
            && bytes > 8 * results
    );
}

/// A function that sets up the input, makes the call, and prints the result and the memory.
fn call(number: usize, name: &str, execution: &Execution) -> String {
    let pointer = |address: u64| {
        if address == 0 {
            "ptr null".to_owned()
        } else {
            format!("ptr getelementptr (i8, ptr @arena, i64 {})", address - ARENA)
        }
    };
    let (mut text, mut before, mut after) = (String::new(), String::new(), String::new());
    for (at, span) in execution.memory.iter().enumerate() {
        let (size, bytes): (_, String) =
            (span.initial.len(), span.initial.iter().map(|byte| format!("\\{byte:02X}")).collect());
        writeln!(text, "@bytes{number}.{at} = constant [{size} x i8] c\"{bytes}\"").unwrap();
        writeln!(before, "call ptr @memcpy({}, ptr @bytes{number}.{at}, i64 {size})", pointer(span.address)).unwrap();
        writeln!(after, "call i64 @write(i32 1, {}, i64 {size})", pointer(span.address)).unwrap();
    }
    let [p, q, a, b] = std::array::from_fn(|at| execution.arguments[at][0].lanes[0].low_bits() as u64);
    format!(
        "{text}define void @call{number}() {{
         %place = alloca i32
         {before}%result = call i32 @{name}({}, {}, i32 {a}, i64 {b})
         store i32 %result, ptr %place
         call i64 @write(i32 1, ptr %place, i64 4)
         {after}ret void
         }}\n",
        pointer(p),
        pointer(q)
    )
}
