//! Pictures, judged by their SVG alone, on recorded steps and on random graphs.

use serde_json::{Value, json};

use crate::common::{Scratch, dagscope, json_lines};

#[derive(Clone, Copy, Debug, PartialEq)]
struct Frame([f32; 4]);

struct Picture {
    /// Each node's name and box.
    nodes: Vec<(String, Frame)>,
    edges: Vec<Vec<(f32, f32)>>,
    texts: Vec<String>,
}

fn draw(trace: &str, step: usize) -> Picture {
    let svg = dagscope(["show", trace, "--step", &step.to_string(), "--diff", "--format", "svg"]).expect(0);
    let document = roxmltree::Document::parse(&svg).unwrap();
    let groups = |class| document.descendants().filter(move |element| element.attribute("class") == Some(class));
    let number = |element: roxmltree::Node, name| element.attribute(name).unwrap().parse::<f32>().unwrap();
    let nodes = groups("node").map(|group| {
        let rect = group.children().find(|child| child.has_tag_name("rect")).unwrap();
        let [x, y, width, height] = ["x", "y", "width", "height"].map(|name| number(rect, name));
        for text in group.children().filter(|child| child.has_tag_name("text") && number(*child, "x") > x) {
            let length = text.text().unwrap_or("").chars().count() as f32 * number(text, "font-size") * 0.6;
            assert!(length < 8.0 || number(text, "x") + length <= x + width, "{:?} is clipped", text.text());
        }
        (group.attribute("id").unwrap().to_owned(), Frame([x, y, x + width, y + height]))
    });
    let edges = groups("edge").map(|group| {
        let line = group.children().find(|child| child.has_tag_name("polyline")).unwrap();
        let points = line.attribute("points").unwrap().split(' ').map(|point| point.split_once(',').unwrap());
        points.map(|(x, y)| (x.parse().unwrap(), y.parse().unwrap())).collect()
    });
    let known = ["svg", "title", "g", "rect", "polyline", "polygon", "text"];
    assert!(document.descendants().filter(|it| it.is_element()).all(|it| known.contains(&it.tag_name().name())));
    let texts = document.descendants().filter(|it| it.is_text()).filter_map(|it| it.text()).map(String::from);
    Picture { nodes: nodes.collect(), edges: edges.collect(), texts: texts.collect() }
}

impl Picture {
    fn assert_clear(&self, what: &str) {
        assert!(!self.nodes.is_empty(), "{what} is empty");
        for (index, (name, Frame([left, top, right, bottom]))) in self.nodes.iter().enumerate() {
            for (other, Frame(frame)) in &self.nodes[..index] {
                let apart = frame[2] <= *left || *right <= frame[0] || frame[3] <= *top || *bottom <= frame[1];
                assert!(apart, "{name} and {other} overlap in {what}");
            }
            for pair in self.edges.iter().flat_map(|edge| edge.windows(2)) {
                for along in (0..=20).map(|part| part as f32 / 20.0) {
                    let x = pair[0].0 + (pair[1].0 - pair[0].0) * along;
                    let y = pair[0].1 + (pair[1].1 - pair[0].1) * along;
                    let inside = left + 0.5 < x && x < right - 0.5 && top + 0.5 < y && y < bottom - 0.5;
                    assert!(!inside, "an edge passes through {name} in {what}");
                }
            }
        }
    }

    fn centre(&self, name: &str) -> Option<(i32, i32)> {
        let (_, Frame(frame)) = self.nodes.iter().find(|node| node.0 == name)?;
        Some((((frame[0] + frame[2]) / 2.0).round() as i32, ((frame[1] + frame[3]) / 2.0).round() as i32))
    }
}

fn trace_of(scratch: &Scratch, name: &str, steps: &[Value]) -> String {
    let start = [
        r#"{"dagtrace":1,"engine":{"kind":"llvm","version":"22"},"input":{"name":"","text":""}}"#.to_owned(),
        json!({"function": {"name": name}}).to_string(),
        json!({"block": {"name": name}}).to_string(),
        json!({"phase": "build"}).to_string(),
    ];
    let steps = steps.iter().map(|effects| json!({"step": {"kind": "legalize", "effects": effects}}).to_string());
    let lines: Vec<String> =
        start.into_iter().chain(steps).chain([r#"{"end":{"reason":"finished"}}"#.into()]).collect();
    scratch.write("made.dagtrace", lines.join("\n"))
}

#[test]
fn recorded_changes_are_drawn_clear() {
    for name in ["arm-shift", "hvx-permute", "shuffle-pairs"] {
        let trace = format!("tests/fixtures/{name}.dagtrace");
        for step in json_lines(&dagscope(["steps", &trace, "--changed", "--json"]).expect(0)) {
            draw(&trace, step["step"].as_u64().unwrap() as usize).assert_clear(&format!("{name} {step}"));
        }
    }
}

#[test]
fn random_graphs_are_drawn_clear_cycles_included() {
    let scratch = Scratch::new();
    for seed in 0..30 {
        let mut random = fastrand::Rng::with_seed(seed);
        let count = random.usize(2..50);
        let mut node = |id: usize, reach: usize| {
            let operands: Vec<usize> = (0..random.usize(..5).min(id)).map(|_| random.usize(..reach)).collect();
            json!({"id": id, "op": "x".repeat(random.usize(1..60)), "types": "i32,ch", "in": operands})
        };
        let added: Vec<Value> = (0..count).map(|id| node(id, id)).collect();
        let mut steps = vec![json!({"added": added})];
        steps.extend(
            (0..2).map(|more| json!({"added": [node(count + more, count)], "updated": [node(count / 2, count)]})),
        );
        let trace = trace_of(&scratch, "f", &steps);
        (0..steps.len()).for_each(|step| draw(&trace, step).assert_clear(&format!("seed {seed}, step {step}")));
    }
}

#[test]
fn a_fold_moves_no_other_node_and_the_replacement_takes_the_old_place() {
    let [before, after] = [17, 18].map(|step| draw("tests/fixtures/arm-shift.dagtrace", step));
    for name in ["t2", "t4", "t9", "t11", "t12"] {
        assert_eq!(before.centre(name).unwrap(), after.centre(name).unwrap(), "{name}");
    }
    assert_eq!(before.centre("t8").unwrap(), after.centre("t15").unwrap());
}

#[test]
fn names_stay_text() {
    let (scratch, name) = (Scratch::new(), r#"</text><a>&lt;"]{|\N"#);
    let nodes = json!([{"id": 0, "op": "EntryToken", "types": "ch"}, {"id": 1, "op": name, "types": "ch", "in": [0]}]);
    let trace = trace_of(&scratch, &format!("{name}\u{1b}"), &[json!({"added": nodes})]);
    assert!(draw(&trace, 0).texts.iter().any(|text| text == name));
    let dot = dagscope(["show", &trace, "--step", "0", "--format", "dot"]).expect(0);
    assert!(dot.contains(r#"\</text\>\<a\>&amp;lt;\"]\{\|\\N"#), "{dot}");
    assert!(!dagscope(["show", &trace, "--step", "0"]).expect(0).contains('\u{1b}'));
}

#[test]
fn the_nodes_of_a_cycle_are_flagged_and_all_its_edges_drawn() {
    let scratch = Scratch::new();
    let node = |id: usize, operand: usize| json!({"id": id, "op": "abs", "types": "i32", "in": [operand]});
    let entry = json!({"id": 0, "op": "EntryToken", "types": "ch"});
    let chain = json!({"added": [entry, node(1, 0), node(2, 1), node(3, 2), node(4, 3)]});
    let steps = [chain, json!({"updated": [node(1, 3)]}), json!({"updated": [node(1, 0)]})];
    let trace = trace_of(&scratch, "f", &steps);
    let [open, closed, reopened] = [0, 1, 2].map(|step| draw(&trace, step));
    let flags = |picture: &Picture| picture.texts.iter().filter(|text| *text == "↻").count();
    // The legend has one too.
    assert_eq!([&open, &closed, &reopened].map(flags), [0, 3 + 1, 0]);
    assert_eq!((open.edges.len(), closed.edges.len()), (3, 4));
    closed.assert_clear("a cycle");
}

#[test]
fn long_masks_and_memory_operands_are_shortened() {
    let mask = format!("<{}>", (0..128).map(|lane| lane.to_string()).collect::<Vec<_>>().join(","));
    let cases = [
        ("vector_shuffle", mask.as_str(), "<0,1,2,3,4,5,6,7,8,9,10,11,…"),
        ("load", "<(dereferenceable load (s8) from %ir.p, !tbaa !5), zext from i8>", "zext from i8 [%ir.p]"),
        ("store", "<(volatile store (s32) into %ir.q, align 1)>", "volatile s32 [%ir.q]"),
        ("LDRi12", "<Mem:(load (s32) from %stack.0)>", "load s32 [%stack.0]"),
    ];
    let scratch = Scratch::new();
    for (opcode, detail, expected) in cases {
        let node = json!({"id": 1, "op": opcode, "types": "i32", "in": [0], "detail": detail});
        let nodes = json!([{"id": 0, "op": "EntryToken", "types": "ch"}, node]);
        let texts = draw(&trace_of(&scratch, "f", &[json!({"added": nodes})]), 0).texts;
        assert!(texts.iter().any(|text| text == expected), "{expected} is not in {texts:?}");
    }
}
