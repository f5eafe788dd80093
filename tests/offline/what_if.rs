//! The window with the built-in engine: its examples, its limits and the What if menu.

use crate::common::{Scratch, dagscope, json_lines, read};
use crate::no_llvm::play_without_llvm;
use crate::window::script::play;

const ARM: &str = "tests/fixtures/arm-shift.dagtrace";

#[test]
fn every_example_opens_without_llvm() {
    let mut opened = 0;
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/examples")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let recording = format!("{}/assets/recordings/{name}.dagtrace", env!("CARGO_MANIFEST_DIR"));
        let expected = if std::fs::exists(&recording).unwrap() {
            assert_eq!(json_lines(&read(recording))[0]["input"]["text"], read(format!("assets/examples/{name}")));
            format!("expect text 'LLVM 22.1.8 · {name}' \n expect text 'This is a saved recording'")
        } else {
            "expect text 'built-in engine'".to_owned()
        };
        let graph = if read(format!("assets/examples/{name}")).contains(" phi ") { "IR" } else { "DAG" };
        play_without_llvm(
            &[],
            &format!("click {name} \n wait \n {expected} \n key Home \n expect text 'initial {graph}, '"),
        );
        opened += 1;
    }
    assert!(opened >= 9);
}

#[test]
fn an_override_loops_and_can_be_taken_back() {
    let script = "click 'What if' \n click 'Always true' \n wait \n expect text 'The built-in engine loops'
        click 'What if' \n click 'Without combined-set' \n wait
        expect text '(without combined-set, isDesirableToCommuteWithShift=true)'
        click 'What if' \n click 'Without combined-set' \n wait \n expect no-text 'without combined-set'
        click 'What if' \n click 'Take all back' \n wait \n key 9 \n expect no-text loops \n expect text 'built-in engine'";
    play_without_llvm(&[ARM], script);
}

#[test]
fn a_what_if_stays_in_the_function() {
    let script = "click 'function to_y' \n click 'What if' \n click 'Without shuffle-pairs' \n wait
        expect text '(without shuffle-pairs)' \n expect text '· to_y ·'";
    play(&["tests/fixtures/shuffle-pairs.dagtrace"], script);
}

#[test]
fn the_old_hvx_order_shows_its_violated_edge() {
    let script = "key End \n expect text 'agrees with built-in engine' \n expect no-text violated:
        click 'What if' \n click 'Without hvx-dominance' \n wait \n key 9 \n key End
        expect text 'sorted the old way' \n expect text 'agrees with built-in engine' \n expect text violated:";
    play(&["assets/examples/hvx-dominance.dag"], script);

    // A leaf is drawn inside its users, so it takes a shared node with operands to get an edge.
    let scratch = Scratch::new();
    let graph = "t0: ch,glue = EntryToken
        t2: i32,ch = CopyFromReg t0, Register:i32 %0
        t3: i32 = mul t2, t2
        t4: i32 = shl t3, t2
        t5: i32 = add t3, t4
        t6: i32 = HexagonISD::ISEL t5
        t8: ch,glue = CopyToReg t0, Register:i32 $r0, t6
        t10: ch,glue = CopyToReg t8, Register:i32 $r1, t2, t8:1";
    let old = [&scratch.write("shared.dag", graph), "--without", "hvx-dominance"];
    let steps = json_lines(&dagscope(["steps", "--json"].iter().chain(&old)).expect(0));
    let step = steps.iter().find(|step| step["kind"] == "hvx-select").unwrap()["step"].to_string();
    let picture = dagscope(["show", "--format", "svg", "--diff", "--step", &step].iter().chain(&old)).expect(0);
    let crimson = picture.lines().filter(|line| line.starts_with("<polyline") && line.contains("#c2185b"));
    assert!(crimson.count() >= 2 && picture.contains(">violated edge<"), "the edge and its legend entry");
}

#[test]
fn the_record_dialog_chooses_the_engine_and_the_limits_are_told() {
    let script = "key Ctrl+R \n click Built-in \n click Record \n wait \n expect text 'built-in engine'
        click Assembly \n expect text 'There is no assembly'
        key Ctrl+R \n click 'Real LLVM' \n click Record \n wait \n expect text Error \n expect text 'apt-get install'
        click 'Change settings…' \n click 'LLVM if usable' \n click Record \n wait
        expect text 'The built-in engine runs, because'";
    play_without_llvm(&[ARM], script);
}

#[test]
fn a_refused_function_is_marked_with_its_reason() {
    let fenced = "define void @fenced(ptr %p) {\n  %old = atomicrmw add ptr %p, i32 1 seq_cst\n  ret void\n}\n";
    let scratch = Scratch::new();
    let input = scratch.write("mixed.ll", read("assets/examples/arm-shift.ll") + fenced);
    play(&[&input, "--engine", "builtin"], "expect text 'function fenced refused: ' \n expect text atomicrmw");
}
