use super::{IrStepWriter, NewValue, Rewrite, Snapshot, SnapshotLine};
use crate::graph::listing;
use crate::trace::{Event, Function, Replacement, StepId, StepKind, Trace};

fn snapshot(header: &str, lines: &[(u64, &str)]) -> Snapshot {
    Snapshot {
        header: header.into(),
        lines: lines.iter().map(|&(key, text)| SnapshotLine { key, text: text.into() }).collect(),
    }
}

fn record(snapshots: &[Snapshot], rewrite: Rewrite) -> Trace {
    let mut trace = Trace::default();
    trace.push(Event::Header(Box::default())).unwrap();
    let mut writer = IrStepWriter::begin(&mut trace, Function::default(), &snapshots[0]).unwrap();
    snapshots[1..].iter().for_each(|snapshot| writer.step(Some(snapshot), rewrite.clone()).unwrap());
    trace
}

fn printed(snapshot: &Snapshot) -> String {
    let lines = snapshot.lines.iter().map(|line| &*line.text).filter(|text| !text.is_empty());
    [&*snapshot.header].into_iter().chain(lines).chain(["}"]).collect::<Vec<_>>().join("\n")
}

#[test]
fn renumbering_is_no_change_and_types_keep_their_numbers() {
    let function = |first: &[(u64, &str)], load: &str, record: &str, switch: &str, label: &str| {
        let rest = [(2, load), (3, &format!("{record}\n{switch}")), (4, label), (5, "  ret void")];
        snapshot("define void @f(ptr byval(%2) %0, i32 %\"a b\") #0 {", &[&[(0, "")], first, &rest].concat())
    };
    let snapshots = [
        function(
            &[(1, "  %2 = add i32 %\"a b\", 0")],
            "  %3 = load %2, ptr %0, align 4, !tbaa !1",
            "    #dbg_value(%2 %3, !7, !DIExpression(), !8)",
            "  switch i32 %2, label %4 [\n    i32 1, label %4\n  ]",
            "\n4:",
        ),
        function(
            &[],
            "  %2 = load %2, ptr %0, align 4, !tbaa !0",
            "    #dbg_value(%2 %2, !6, !DIExpression(), !7)",
            "  switch i32 %\"a b\", label %3 [\n    i32 1, label %3\n  ]",
            "\n3:",
        ),
    ];
    let replaced = vec![(1, NewValue::Text("%\"a b\"".into()))];
    let trace = record(&snapshots, Rewrite { replaced, ..Rewrite::new(StepKind::Indvars) });
    let effects = trace.step(StepId::new(1)).effects();
    assert_eq!(effects.updated.iter().map(|node| &*node.opcode).collect::<Vec<_>>(), ["switch"]);
    assert_eq!((effects.added.len(), effects.removed.len()), (0, 1));
    let Replacement(old, new) = effects.replaced[0];
    assert_eq!([trace.name(StepId::new(1), old), trace.name(StepId::new(1), new)], ["%2", "%\"a b\""]);
    let text = |step| listing::function(&trace.state_after(StepId::new(step)).dag).join("\n");
    assert_eq!(text(0), printed(&snapshots[0]));
    let first_numbers = printed(&snapshots[1]).replace("!7", "!8").replace("!6", "!7").replace("!0", "!1");
    assert_eq!(text(1), first_numbers);
}

#[test]
fn an_edit_touches_one_line_and_the_order_survives() {
    let mut random = fastrand::Rng::with_seed(6);
    let (mut keys, mut snapshots) = (vec![1, 2, 3], Vec::new());
    for key in 4..200 {
        let lines = keys.iter().map(|&key| SnapshotLine { key, text: format!("  %v{key} = add i8 %n, 1") });
        let lines = [SnapshotLine { key: 0, text: "entry:".into() }].into_iter().chain(lines).collect();
        snapshots.push(Snapshot { header: "define void @f(i8 %n) {".into(), lines });
        // Most edits fall on one place, which uses up the room between two ranks.
        match random.u8(..8) {
            0 if keys.len() > 3 => _ = keys.remove(random.usize(..keys.len())),
            1 => keys.rotate_left(1),
            2 => keys.insert(random.usize(..=keys.len()), key),
            _ => keys.insert(1, key),
        }
    }
    let trace = record(&snapshots, Rewrite::new(StepKind::Indvars));
    for (step, snapshot) in snapshots.iter().enumerate().skip(1) {
        let effects = trace.step(StepId::new(step)).effects();
        assert_eq!(effects.added.len() + effects.updated.len() + effects.removed.len(), 1);
        assert_eq!(listing::function(&trace.state_after(StepId::new(step)).dag).join("\n"), printed(snapshot));
    }
}
