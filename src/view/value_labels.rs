//! Values on a scene's edges. Each sits where its edges leave their node, in the gap that the layout keeps between
//! layers, so nothing moves and no text is covered.

use super::scene::{LABEL_PADDING, ValueLabel};
use super::{OVERHANG, Port, Scene, SceneNode, TextRole, value_text};
use crate::analysis::step_values::{Reading, StepValues};
use crate::eval::Datum;
use crate::graph::{Type, Value};
use crate::layout::Rect;

/// Clear of the ring above, and of the arrowheads and badges below.
const DROP: f32 = 5.5;
const HEIGHT: f32 = 13.0;
/// Between a tag and its neighbour.
const CLEARANCE: f32 = 2.0;
const MAX_CHARS: usize = 34;

impl Scene {
    pub fn add_values(&mut self, flow: &StepValues, diff: bool) {
        for (index, room) in self.rooms() {
            self.nodes[index].tags = tags(&self.nodes[index], room, flow, diff);
        }
        let corners = self.nodes.iter().flat_map(|node| &node.tags).flat_map(|tag| [tag.rect.min, tag.rect.max]);
        self.bounds = Rect::around(corners.chain([self.bounds.min, self.bounds.max])).unwrap_or_default();
    }

    /// For each node, how far left and right its tags may reach: half way to the next box of its layer.
    fn rooms(&self) -> Vec<(usize, [f32; 2])> {
        let mut boxes: Vec<(i64, Rect, usize)> =
            (0..).zip(&self.nodes).map(|(at, node)| (node.rect.centre().y.round() as i64, node.rect, at)).collect();
        boxes.sort_by(|left, right| left.0.cmp(&right.0).then(left.1.min.x.total_cmp(&right.1.min.x)));
        let mut rooms = Vec::with_capacity(boxes.len());
        for layer in boxes.chunk_by(|left, right| right.0 - left.0 <= 1) {
            let border = |after: usize| match after {
                0 => self.stage.min.x - OVERHANG,
                _ if after == layer.len() => self.stage.max.x + OVERHANG,
                _ => (layer[after - 1].1.max.x + layer[after].1.min.x) / 2.0,
            };
            rooms.extend((0..layer.len()).map(|at| (layer[at].2, [border(at), border(at + 1)])));
        }
        rooms
    }
}

fn tags(node: &SceneNode, [left, right]: [f32; 2], flow: &StepValues, diff: bool) -> Vec<ValueLabel> {
    // The count of hidden users, and the badge of an early node, hang from the corners.
    let right = if node.marks.hidden_users > 0 { right.min(node.rect.max.x - 16.0) } else { right };
    let left = if node.marks.early { left.max(node.rect.min.x + OVERHANG) } else { left };
    let is_worth_a_tag =
        |port: &&Port| sides(flow, port.value, diff).iter().flatten().any(|it| **it != Reading::Unknown);
    let ports: Vec<&Port> = node.results.iter().filter(is_worth_a_tag).collect();
    let border = |after: usize| match after {
        0 => left,
        _ if after == ports.len() => right,
        _ => (ports[after - 1].at.x + ports[after].at.x) / 2.0,
    };
    let tag = |at: usize| tag(node, ports[at], [border(at) + CLEARANCE, border(at + 1) - CLEARANCE], flow, diff);
    (0..ports.len()).filter_map(tag).collect()
}

fn sides(flow: &StepValues, value: Value, diff: bool) -> [Option<&Reading>; 2] {
    let [old, new] = flow.sides(value);
    [old.filter(|_| diff), new]
}

fn tag(node: &SceneNode, port: &Port, [left, right]: [f32; 2], flow: &StepValues, diff: bool) -> Option<ValueLabel> {
    let (value, [old, new]) = (port.value, sides(flow, port.value, diff));
    let limit = (((right - left - 2.0 * LABEL_PADDING) / TextRole::Value.width_of("0")) as usize).clamp(3, MAX_CHARS);
    let stressed = flow.differing.filter(|pair| pair.contains(&value));
    let pair = stressed.map_or([old, new], |[old, new]| [flow.before.get(old), flow.after.get(new)]);
    let lane = first_difference(pair);
    let (latest, ty) = (new.or(old)?, node.node.value_type(value.result)?);
    let short = |reading, lane, limit| short(reading, ty, lane, limit);
    let text = match old.zip(new) {
        Some((old, new)) if old.datum() != new.datum() => {
            let new = short(new, lane, (limit / 2).max(limit.saturating_sub(4)));
            format!("{}→{new}", short(old, lane, limit.saturating_sub(new.chars().count() + 1)))
        }
        _ => short(latest, lane, limit),
    };
    let width = TextRole::Value.width_of(&text) + 2.0 * LABEL_PADDING;
    // It keeps off the edge of the next result, unless that would push it out among the passing edges.
    let next = node.results.get(port.index + 1).map_or(right, |next| right.min(next.at.x - 2.0 * CLEARANCE));
    let x = (port.at.x - width / 2.0).min(next - width).max(node.rect.min.x.min(node.rect.centre().x - width / 2.0));
    let x = x.max(left).min(right - width);
    Some(ValueLabel {
        value,
        rect: Rect::new(x, node.rect.max.y + DROP, width, HEIGHT),
        text,
        whole: value_text::line(flow, value, ty, diff)?,
        is_input: latest.is_input(),
        is_poison: latest
            .datum()
            .map_or(*latest == Reading::UndefinedBehaviour, |it| it.lanes.iter().all(|lane| lane.poison)),
        is_mismatch: stressed.is_some(),
    })
}

fn first_difference([old, new]: [Option<&Reading>; 2]) -> Option<usize> {
    let (old, new) = (old?.datum()?, new?.datum()?);
    (0..old.lanes.len().min(new.lanes.len())).find(|&index| !lane_of(new, index).refines(&lane_of(old, index)))
}

/// At most `limit` characters, in decimal where that is far shorter. Of a long vector it keeps the lane that matters, or else the first ones.
fn short(reading: &Reading, ty: Type, lane: Option<usize>, limit: usize) -> String {
    let Some(datum) = reading.datum() else {
        return if *reading == Reading::UndefinedBehaviour { "UB" } else { "?" }.to_owned();
    };
    let fits = |text: &String| text.chars().count() <= limit;
    let whole = datum.to_string();
    let number = value_text::decimal(datum, ty).filter(|number| number.len() * 2 < whole.len());
    if let Some(text) = number.into_iter().chain([whole.clone()]).find(fits).filter(|_| datum.lanes.len() == 1) {
        return text;
    }
    let lane_text = |index: usize| {
        let lane = lane_of(datum, index);
        let digit = lane.lanes[0].index().filter(|&number| number <= 9).map(|number| number.to_string());
        let number = value_text::decimal(&lane, ty.element()).or(digit).filter(|number| number.len() <= 4);
        number.unwrap_or_else(|| lane.to_string())
    };
    let (count, poison) = (datum.lanes.len(), datum.lanes.iter().position(|lane| lane.poison));
    let list = format!("<{}>", (0..count.min(limit)).map(lane_text).collect::<Vec<_>>().join(", "));
    let splat = datum.lanes.iter().all(|lane| *lane == datum.lanes[0]).then(|| format!("{count}×{}", lane_text(0)));
    match ([list.clone()].into_iter().chain(splat).find(fits), lane.or(poison).filter(|&lane| lane < count)) {
        _ if count == 1 => without_middle(&whole, limit),
        (Some(all), _) => all,
        (None, Some(lane)) => without_middle(&format!("[{lane}]={}", lane_text(lane)), limit),
        (None, None) => {
            let start = &list[..list.floor_char_boundary(limit.saturating_sub(2))];
            format!("{}…>", start.rfind(", ").map_or(start, |at| &start[..at + 2]))
        }
    }
}

fn lane_of(datum: &Datum, index: usize) -> Datum {
    Datum { width: datum.width, lanes: [datum.lanes[index].clone()].into() }
}

fn without_middle(text: &str, limit: usize) -> String {
    let characters: Vec<char> = text.chars().collect();
    if characters.len() <= limit {
        return text.to_owned();
    }
    let (head, tail) = (limit / 2, limit.saturating_sub(1) / 2);
    characters[..head].iter().chain(&['…']).chain(&characters[characters.len() - tail..]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::eval::Shape;

    #[test]
    fn a_long_value_keeps_what_matters() {
        let shortened = |text: &str, name: &str, lane| {
            let ty = Type::parse(name);
            short(&Reading::Computed(Datum::parse(text, Shape::fixed(ty).unwrap()).unwrap()), ty, lane, 14)
        };
        assert_eq!(shortened("<1, 2>", "v2i8", None), "<1, 2>");
        assert_eq!(shortened("<1, 2, -3, 4>", "v4i32", None), "<1, 2, -3, 4>");
        assert_eq!(shortened("<1, 2, 3, 4, 5, 6>", "v6i8", None), "<1, 2, 3, …>");
        assert_eq!(shortened("<1, 2, 3, 4, 5, 6>", "v6i8", Some(3)), "[3]=4");
        assert_eq!(shortened("<1, 2, poison, 4>", "v4i8", None), "[2]=poison");
        assert_eq!(shortened("7", "v128i8", None), "128×7");
        assert_eq!(shortened("-2", "i64", None), "-2");
        assert_eq!(shortened("0x123456789abcdef0", "i64", None), "0x12345…bcdef0");
    }
}
