//! `check --run` on a small function, compilation included, beside `check` alone.

mod harness;

const FUNCTION: &str = "define i32 @f(ptr %p, i32 %a, i32 %b) {
  %old = load i32, ptr %p
  %product = mul i32 %a, %old
  %is_less = icmp slt i32 %product, %b
  %r = select i1 %is_less, i32 %product, i32 %b
  store i32 %r, ptr %p
  ret i32 %old
}
";

fn main() {
    let scratch = tempfile::tempdir().expect("a temporary folder");
    let file = scratch.path().join("f.ll");
    std::fs::write(&file, FUNCTION).expect("room for the input");
    for target in ["x86_64", "aarch64", "riscv64", "wasm32"] {
        let (mut run, mut check, triple) = (harness::dagscope(), harness::dagscope(), format!("-mtriple={target}"));
        run.args(["check", "--run", "--inputs=10000"]).arg(&file).args(["--", &triple]);
        check.arg("check").arg(&file).args(["--", &triple]);
        harness::compare(target, [("--run", &mut run), ("check", &mut check)]);
    }
}
