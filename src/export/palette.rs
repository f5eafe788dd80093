//! The colours of a picture. Changes use blue, vermilion and amber, which stay apart under the common kinds of colour
//! blindness, and no colour carries a meaning alone.

use std::fmt;

use crate::dag::{Change, NodeClass};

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
        removed: hex(0xc43c0c),
        changed: hex(0xa87900),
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
