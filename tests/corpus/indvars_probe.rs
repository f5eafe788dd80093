//! A recording of IndVarSimplify shows what opt did, and does not change it.

use std::process::Command;

use crate::common::{Scratch, dagscope, read, run};
use crate::manifest;

#[test]
fn every_file_records_and_replays_to_the_ir_of_plain_opt() {
    let folder = std::fs::read_dir(manifest::path("IndVarSimplify")).unwrap();
    let paths: Vec<String> = folder.map(|entry| entry.unwrap().path().to_str().unwrap().into()).collect();
    assert_eq!(paths.len(), 43);
    let scratch = Scratch::new();
    let (trace, printed) = (scratch.path("case.dagtrace"), scratch.path("case.ll"));
    for path in paths {
        let plain = run(Command::new("opt-22").args(["-passes=indvars", "-S", &path])).expect(0);
        let options = ["--pass", "indvars", "--engine", "llvm", "--llc", "llc-22", "-o", &trace, "--asm", &printed];
        dagscope(["record", &path].into_iter().chain(options)).expect(0);
        assert_eq!(read(&printed), plain, "the probe changes what opt makes of {path}");
        let shown = dagscope(["show", &trace, "--step", "last"]).expect(0);
        let replayed = shown.find("; ModuleID").map(|start| &shown[start..]);
        assert_eq!(replayed, Some(plain.as_str()), "the replay of {path} differs");
    }
}
