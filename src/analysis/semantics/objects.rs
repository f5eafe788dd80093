//! The objects that a function's pointers point into, as far as its IR says so at a glance.

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::graph::Node;

/// An argument with one of these points to memory that no other argument does.
const OWNING_ATTRIBUTES: [&str; 3] = ["noalias", "byval(", "inalloca("];

/// By the pointer's name, without its `%`.
pub struct Objects(FxHashMap<SmolStr, Object>);

/// With the number that tells it from others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Object {
    /// An `alloca`, or what an argument owns.
    Local(usize),
    /// What any other argument points to. It may overlap a global, or another such.
    Argument(usize),
}

impl Objects {
    pub fn of(ir: &str) -> Objects {
        let mut objects: FxHashMap<SmolStr, Object> = FxHashMap::default();
        let header = ir.lines().find(|line| line.starts_with("define ")).unwrap_or_default();
        let mut start = header.find('@').unwrap_or_default();
        for (at, _) in header.match_indices(" %").filter(move |&(at, _)| at > start) {
            let is_owned = OWNING_ATTRIBUTES.iter().any(|word| header[start..at].contains(word));
            let object = if is_owned { Object::Local } else { Object::Argument };
            objects.insert(name(&header[at + 2..]).into(), object(objects.len()));
            start = at;
        }
        for (result, instruction) in
            ir.lines().filter_map(|line| line.trim_start().strip_prefix('%')?.split_once(" = "))
        {
            let object = match instruction.split_once(' ') {
                Some(("alloca", _)) => Some(Object::Local(objects.len())),
                Some(("getelementptr", operands)) => {
                    let pointer =
                        operands.split_once(", ptr ").and_then(|(_, rest)| rest.split(',').next()?.split_once('%'));
                    pointer.and_then(|(_, pointer)| objects.get(name(pointer)).copied())
                }
                _ => None,
            };
            objects.extend(object.map(|object| (result.into(), object)));
        }
        Objects(objects)
    }

    /// The one that an access's memory operand names.
    pub fn accessed_by(&self, node: &Node) -> Option<Object> {
        self.0.get(name(node.memory()?.operand.as_ref()?.address.strip_prefix("%ir.")?)).copied()
    }
}

fn name(text: &str) -> &str {
    let quoted = text.strip_prefix('"').and_then(|rest| rest.find('"')).map(|end| &text[..end + 2]);
    quoted.unwrap_or_else(|| text.split([',', ')', ' ']).next().unwrap_or(text))
}
