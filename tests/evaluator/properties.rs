//! What holds for every node of the tables.

use dagscope::internal::{Datum, Lane, TargetInfo, Undef, random_bits, sample};
use fastrand::Rng;

use super::rows::{INTEGER, Row, executed_rows, integer_row};
use super::shape_named;

fn all_rows() -> Vec<String> {
    INTEGER.lines().flat_map(|row| [3, 32, 65].map(|width| integer_row(row, width))).chain(executed_rows()).collect()
}

/// With some undefined bits and some poison.
fn open_inputs(row: &Row, random: &mut Rng) -> Vec<Datum> {
    let open = |ty: &String| {
        let known = sample(shape_named(ty), random);
        known.shape().filled(|at| match (random.u8(..16), known.lanes[at].clone()) {
            (0, _) => Lane::POISON,
            (1, _) => Lane::undef(known.width),
            (2, lane) => lane.with_free(random_bits(known.width, random)),
            (3..7, lane) => lane.with_free(dashu_int::IBig::ONE << random.usize(..known.width)),
            (_, lane) => lane,
        })
    };
    row.inputs.iter().map(open).collect()
}

/// Otherwise a graph would differ from itself.
#[test]
fn covering_allows_every_execution() {
    let mut random = Rng::with_seed(1);
    for text in all_rows() {
        for flags in ["", " nsz", " nnan ninf"].into_iter().filter(|flags| flags.is_empty() || text.contains(" f")) {
            let row = Row::new(&text.replacen(" |", &format!("{flags} |"), 1), TargetInfo::default());
            for seed in 0..30 {
                let inputs = open_inputs(&row, &mut random);
                let Some(allowed) = row.run(Undef::Cover, &inputs) else { continue };
                let chosen = row.run(Undef::Choose(seed), &inputs).unwrap_or_else(|| panic!("{text} traps"));
                assert!(chosen.refines(&allowed), "{text}{flags} gives {chosen}, not {allowed}, for {inputs:?}");
                assert_eq!(Datum::parse(&allowed.to_string(), row.shape), Ok(allowed));
            }
        }
    }
}

#[test]
fn a_node_of_ill_fitting_types_has_no_meaning_or_a_value_of_its_type() {
    const TYPES: [&str; 12] =
        ["i1", "i8", "i16", "i200", "f16", "f32", "f80", "ppcf128", "v2i8", "v4i1", "v2f32", "v4i32"];
    let (mut random, mut known) = (Rng::with_seed(1), 0);
    for text in all_rows() {
        let [node, types, _] = text.split(" | ").collect::<Vec<_>>()[..] else { panic!("{text}") };
        for seed in 0..20 {
            let mut types: Vec<&str> = types.split(' ').collect();
            for _ in 0..random.usize(1..3) {
                let (at, other) = (random.usize(..types.len()), TYPES[random.usize(..TYPES.len())]);
                match (random.u8(..8), &types[at][..1]) {
                    (0, _) if at > 0 => types.truncate(at),
                    (1, _) => types.insert(1, other),
                    (_, "#") => types[at] = ["#0", "#5", "#-1", "#18446744073709551615"][random.usize(..4)],
                    (_, ":") => types[at] = [":i1", ":i999", ":ch"][random.usize(..3)],
                    (_, "s") => {}
                    _ => types[at] = other,
                }
            }
            let Some(row) = Row::known(&format!("{node} | {} | ", types.join(" ")), TargetInfo::default()) else {
                continue;
            };
            let inputs = open_inputs(&row, &mut random);
            for result in [Undef::Cover, Undef::Choose(seed)].into_iter().filter_map(|undef| row.run(undef, &inputs)) {
                assert_eq!(Datum::parse(&result.to_string(), row.shape), Ok(result), "{node} {types:?}");
                known += 1;
            }
        }
    }
    assert!(known > 1000, "only {known} had a meaning");
}
