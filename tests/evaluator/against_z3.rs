//! A node's terms give the same whether they are folded, computed for variables, or read by z3.

use std::process::Command;

use dagscope::internal::symbolic::{self, Mode, Model, Role, Run, Script, Terms, datum_of};
use dagscope::internal::{Datum, TargetInfo, Undef, sample};
use fastrand::Rng;

use super::rows::{INTEGER, Row, executed_rows, integer_row};
use super::shape_named;

#[test]
fn z3_reads_each_node_as_the_evaluator_computes_it() {
    let (mut random, mut scripts) = (Rng::with_seed(1), Vec::new());
    let integers = INTEGER.lines().flat_map(|row| [3, 32, 65].map(|width| integer_row(row, width)));
    for text in integers.chain(executed_rows()) {
        let row = Row::new(&text, TargetInfo::default());
        let inputs: Vec<Datum> = row.inputs.iter().map(|ty| sample(shape_named(ty), &mut random)).collect();
        let Some(folded) = row.run(Undef::Cover, &inputs) else { continue };
        let (terms, mut pinned, mut numbers) = (Terms::default(), Vec::new(), Vec::new());
        let evaluation = row.program.build(&Run::new(&terms, Mode::Cover), |value, shape, _| {
            let lane = |(index, lane): (u32, &dagscope::internal::Lane)| {
                let variable = terms.variable(Role::Bits, value.node.0.into(), index, shape.width);
                pinned.push(variable.equals(terms.constant(lane.bits.clone(), shape.width)));
                numbers.extend(
                    (0..shape.width)
                        .step_by(128)
                        .map(|low| dagscope::internal::Lane::new(&lane.bits >> low, 128).low_bits()),
                );
                symbolic::Lane::exact(variable)
            };
            (0..).zip(&inputs[value.node.0 as usize].lanes).map(lane).collect()
        });
        let result = evaluation.all().last().unwrap().1;
        let mut model = Model::of(&terms, result.iter().flat_map(|lane| lane.terms()));
        model.run(&numbers);
        let computed: Vec<_> = result.iter().map(|lane| lane.in_model(&model)).collect();
        assert_eq!(datum_of(&computed), folded, "{text} of {inputs:?}");

        let differs = result.iter().zip(&computed).map(|(&lane, &known)| {
            lane.has_other_bits_than(known)
                | !lane.poison.equals(known.poison)
                | !known.poison & !lane.free.equals(known.free)
        });
        let script = Script::of(terms.all(pinned) & terms.any(differs)).text;
        // A function that SMT-LIB lacks may give anything.
        if !script.contains("declare-fun") {
            scripts.push((format!("{text} of {inputs:?}"), script));
        }
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    let pinning_first = |script: &String| {
        script.replace("(check-sat)", "(check-sat-using (then simplify propagate-values solve-eqs simplify qffp))")
    };
    std::fs::write(&file, scripts.iter().map(|it| pinning_first(&it.1) + "(reset)\n").collect::<String>()).unwrap();
    let printed =
        String::from_utf8(Command::new("z3").arg("-T:600").arg(file.path()).output().unwrap().stdout).unwrap();
    let wrong: Vec<_> = scripts
        .iter()
        .zip(printed.lines())
        .filter(|(_, answer)| *answer != "unsat")
        .map(|(it, answer)| (&it.0, answer))
        .collect();
    assert!(
        wrong.is_empty() && printed.lines().count() == scripts.len() && scripts.len() > 700,
        "{wrong:#?} of {}",
        scripts.len()
    );
}
