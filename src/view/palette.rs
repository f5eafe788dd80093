//! The colours of a picture. Changes use blue, red and amber, which stay apart under the common kinds of colour
//! blindness, and no colour carries a meaning alone.

use std::fmt;

use crate::graph::{Change, NodeClass};

/// Opaque sRGB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Colour(pub u8, pub u8, pub u8);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Palette {
    pub background: Colour,
    pub text: Colour,
    pub weak_text: Colour,
    pub node_fill: Colour,
    pub machine_fill: Colour,
    pub leaf_fill: Colour,
    pub border: Colour,
    pub edge: Colour,
    pub target_opcode: Colour,
    pub added: Colour,
    pub removed: Colour,
    pub changed: Colour,
    pub popped: Colour,
    pub cycle: Colour,
    pub dominated: Colour,
    pub violated: Colour,
}

impl Palette {
    pub const LIGHT: Palette = Palette {
        background: hex(0xffffff),
        text: hex(0x1c2128),
        weak_text: hex(0x5f6975),
        node_fill: hex(0xfafbfc),
        machine_fill: hex(0xe6f2ec),
        leaf_fill: hex(0xe4e8ed),
        border: hex(0x9aa4b0),
        edge: hex(0x6e7885),
        target_opcode: hex(0x00694d),
        added: hex(0x0068b5),
        removed: hex(0xb43036),
        changed: hex(0x9c6600),
        popped: hex(0x1c2128),
        cycle: hex(0xb0309a),
        dominated: hex(0xd9cdf7),
        violated: hex(0xc2185b),
    };

    pub const DARK: Palette = Palette {
        background: hex(0x16191e),
        text: hex(0xe6eaf0),
        weak_text: hex(0x9ba5b2),
        node_fill: hex(0x22272e),
        machine_fill: hex(0x1f332c),
        leaf_fill: hex(0x39414c),
        border: hex(0x5d6875),
        edge: hex(0x8994a1),
        target_opcode: hex(0x72d6b0),
        added: hex(0x5cb6f2),
        removed: hex(0xf5825a),
        changed: hex(0xe8cd4c),
        popped: hex(0xf4f6f9),
        cycle: hex(0xe888d6),
        dominated: hex(0x4b3d7d),
        violated: hex(0xff7fae),
    };

    pub fn change(&self, change: Change) -> Colour {
        match change {
            Change::Added => self.added,
            Change::Removed => self.removed,
            Change::Changed => self.changed,
        }
    }

    /// Behind the boxes of a block of IR.
    pub fn block(&self, index: usize) -> Colour {
        let hues = [self.edge, self.target_opcode, self.cycle, self.changed, self.added];
        self.background.mixed(hues[index % hues.len()], 0.11)
    }

    /// The inside of a node's box.
    pub fn fill(&self, class: NodeClass, change: Option<Change>) -> Colour {
        match (change, class) {
            (Some(Change::Removed), _) => self.background.mixed(self.removed, 0.06),
            (Some(change), _) => self.background.mixed(self.change(change), 0.13),
            (None, NodeClass::Machine) => self.machine_fill,
            (None, _) => self.node_fill,
        }
    }
}

const fn hex(rgb: u32) -> Colour {
    let [_, red, green, blue] = rgb.to_be_bytes();
    Colour(red, green, blue)
}

impl Colour {
    /// This colour with `share`, from 0 to 1, of another.
    pub fn mixed(self, other: Colour, share: f32) -> Colour {
        let mix = |own: u8, other: u8| (f32::from(own) * (1.0 - share) + f32::from(other) * share).round() as u8;
        Colour(mix(self.0, other.0), mix(self.1, other.1), mix(self.2, other.2))
    }
}

impl fmt::Display for Colour {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "#{:02x}{:02x}{:02x}", self.0, self.1, self.2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Matrix = [[f32; 3]; 3];

    /// On linear RGB. From Machado, Oliveira and Fernandes (2009), at full severity.
    const VISIONS: [(&str, Matrix); 4] = [
        ("full colour", [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]),
        ("protanopia", [[0.1523, 1.0526, -0.2049], [0.1145, 0.7863, 0.0992], [-0.0039, -0.0481, 1.0520]]),
        ("deuteranopia", [[0.3673, 0.8606, -0.2280], [0.2801, 0.6725, 0.0474], [-0.0118, 0.0429, 0.9689]]),
        ("tritanopia", [[1.2555, -0.0767, -0.1788], [-0.0784, 0.9308, 0.1476], [0.0047, 0.6914, 0.3039]]),
    ];
    const RGB_TO_XYZ: Matrix = [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]];
    /// WCAG's least contrasts.
    const FOR_TEXT: f32 = 4.5;
    const FOR_LINES: f32 = 3.0;
    /// In CIELAB, where about 2 is just noticeable.
    const APART: f32 = 20.0;

    fn times(matrix: &Matrix, vector: [f32; 3]) -> [f32; 3] {
        matrix.map(|row| row.iter().zip(vector).map(|(weight, value)| weight * value).sum())
    }

    fn xyz(Colour(red, green, blue): Colour, vision: &Matrix) -> [f32; 3] {
        let linear = |value: f32| if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) };
        let seen = times(vision, [red, green, blue].map(|value| linear(f32::from(value) / 255.0)));
        times(&RGB_TO_XYZ, seen.map(|value| value.clamp(0.0, 1.0)))
    }

    fn contrast(one: Colour, other: Colour, vision: &Matrix) -> f32 {
        let [one, other] = [one, other].map(|colour| xyz(colour, vision)[1] + 0.05);
        one.max(other) / one.min(other)
    }

    fn distance(one: Colour, other: Colour, vision: &Matrix) -> f32 {
        let curve = |value: f32| if value > 0.008856 { value.cbrt() } else { 7.787 * value + 16.0 / 116.0 };
        let [one, other] = [one, other].map(|colour| {
            let [x, y, z] = xyz(colour, vision);
            let [x, y, z] = [x / 0.9505, y, z / 1.089].map(curve);
            [116.0 * y, 500.0 * (x - y), 200.0 * (y - z)]
        });
        one.iter().zip(other).map(|(one, other)| (one - other).powi(2)).sum::<f32>().sqrt()
    }

    #[test]
    fn the_simulation_confuses_red_with_green() {
        let (red, green) = (hex(0xd62728), hex(0x2ca02c));
        assert!(distance(red, green, &VISIONS[0].1) > 100.0);
        assert!(distance(red, green, &VISIONS[2].1) < APART);
        assert!((contrast(hex(0), hex(0xffffff), &VISIONS[0].1) - 21.0).abs() < 0.01);
    }

    #[test]
    fn both_palettes_suit_colour_blindness() {
        let changes = [Change::Added, Change::Removed, Change::Changed];
        for (palette, (name, vision)) in [Palette::LIGHT, Palette::DARK].iter().flat_map(|p| VISIONS.map(|v| (p, v))) {
            let stands_out = |ink: Colour, paper: Colour, least: f32| {
                let found = contrast(ink, paper, &vision);
                assert!(found >= least, "with {name}, {ink} on {paper} has contrast {found}");
            };
            let fills = changes.map(|change| palette.fill(NodeClass::Machine, Some(change)));
            for paper in fills.into_iter().chain([palette.background, palette.node_fill, palette.machine_fill]) {
                for ink in [palette.text, palette.weak_text, palette.target_opcode] {
                    stands_out(ink, paper, FOR_TEXT);
                }
            }
            stands_out(palette.text, palette.leaf_fill, FOR_TEXT);
            stands_out(palette.text, palette.dominated, FOR_TEXT);
            for line in [palette.edge, palette.popped, palette.cycle, palette.violated] {
                stands_out(line, palette.background, FOR_LINES);
            }
            let marks = changes.map(|change| palette.change(change));
            for (index, &mark) in marks.iter().enumerate() {
                stands_out(mark, palette.background, FOR_TEXT);
                for &other in &marks[..index] {
                    let found = distance(mark, other, &vision);
                    assert!(found >= APART, "with {name}, {mark} and {other} are only {found} apart");
                }
            }
        }
    }
}
