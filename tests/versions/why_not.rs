//! `why-not` on each build, and with line tables.

use crate::builds::{ALL, LLVM_23};
use crate::common::{command, json_lines, run};

const FOLD: [&str; 5] =
    ["why-not", "tests/fixtures/missed/narrow-store.ll", "--want", "ShrinkLoadReplaceStoreWithStore", "--json"];

#[test]
fn each_build_names_the_missing_feature() {
    for build in ALL {
        let answer = build.dagscope(&["why-not", "tests/fixtures/missed/andn.ll", "--want", "andn"]).expect(0);
        assert!(
            answer.starts_with("ANDN32rr is not selected") && answer.contains("+bmi makes it true"),
            "{build:?}: {answer}"
        );
    }
}

#[test]
fn each_build_follows_nodes_into_instructions() {
    for build in ALL {
        let answer = build.dagscope(&["why", "tests/fixtures/missed/andn.ll", "notl"]).expect(0);
        assert!(answer.contains("NOT32r, selected at step"), "{build:?}: {answer}");
    }
}

#[test]
fn line_tables_give_the_line_at_which_a_fold_gives_up() {
    let lines = format!("{}/lto-23-lines", std::env::var("DAGSCOPE_LLVM_BUILDS").unwrap());
    let answer =
        run(command().args(FOLD).args(["--llc", &LLVM_23.tool("llc")]).env("DAGSCOPE_DEBUG_DIR", lines)).expect(0);
    let first = &json_lines(&answer)[0]["candidates"][0];
    assert!(first["name"] == "CheckForMaskedLoad" && first["file"] == "DAGCombiner.cpp", "{first}");
    // The test that the inverted mask's leading zeros are whole bytes.
    assert_eq!(first["line"], 22454, "{first}");
}
