//! What the branches taken on the way to a place say, and comparisons that follow from it.

use std::rc::Rc;

use super::{Expression, Scev};
use crate::record::builtin::indvars::function::Id;

/// How many dominators, and how many parts of one condition, are looked at.
const DOMINATOR_LIMIT: usize = 64;
const CONDITION_LIMIT: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Anywhere,
    Block(Id),
    Edge(Id, Id),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Relation {
    Equal,
    Unequal,
    Less { signed: bool, strict: bool },
}

#[derive(Clone)]
pub struct Predicate {
    pub left: Expression,
    pub relation: Relation,
    pub right: Expression,
}

impl Predicate {
    pub fn negated(self) -> Predicate {
        let relation = match self.relation {
            Relation::Equal => Relation::Unequal,
            Relation::Unequal => Relation::Equal,
            Relation::Less { signed, strict } => Relation::Less { signed, strict: !strict },
        };
        Predicate { left: self.right, relation, right: self.left }
    }

    /// Each side with the other, and whether it is the left.
    pub(super) fn sides(&self) -> [(&Expression, &Expression, bool); 2] {
        [(&self.left, &self.right, true), (&self.right, &self.left, false)]
    }
}

impl Scev<'_> {
    pub fn place_of(&self, id: Id) -> Place {
        self.function[id].block.map_or(Place::Anywhere, Place::Block)
    }

    pub(super) fn entry(&self, loop_id: usize) -> Place {
        Place::Block(self.loops.all[loop_id].preheader)
    }

    pub(super) fn backedge(&self, loop_id: usize) -> Place {
        Place::Edge(self.loops.all[loop_id].latch, self.loops.all[loop_id].header)
    }

    /// What an `icmp` says when it is true.
    pub fn comparison(&mut self, id: Id) -> Option<Predicate> {
        let value = Some(&self.function[id]).filter(|it| it.opcode == "icmp")?;
        let (predicate, operands) = (value.flags.keys().last()?.to_owned(), value.operands.clone());
        let (left, right) = (self.evolution(operands[0])?, self.evolution(operands[1])?);
        let relation = Relation::Less { signed: predicate.starts_with('s'), strict: predicate.ends_with('t') };
        Some(match predicate.as_str() {
            "eq" => Predicate { left, relation: Relation::Equal, right },
            "ne" => Predicate { left, relation: Relation::Unequal, right },
            "slt" | "sle" | "ult" | "ule" => Predicate { left, relation, right },
            "sgt" | "sge" | "ugt" | "uge" => Predicate { left: right, relation, right: left },
            _ => return None,
        })
    }

    /// The conditions of the edges that every path to the place takes.
    pub(super) fn guards(&mut self, place: Place) -> Vec<Rc<[Predicate]>> {
        let (mut found, last) = match place {
            Place::Anywhere => return Vec::new(),
            Place::Block(block) => (Vec::new(), block),
            Place::Edge(from, to) => (vec![self.edge(from, to)], from),
        };
        let loops = self.loops;
        for block in std::iter::successors(Some(last), |&it| loops.immediate_dominator(it)).take(DOMINATOR_LIMIT) {
            if let [only] = self.function.predecessors(block)[..] {
                found.push(self.edge(only, block));
            }
        }
        found
    }

    /// A branch on poison is undefined, so the condition holds of the evolutions themselves.
    fn edge(&mut self, from: Id, to: Id) -> Rc<[Predicate]> {
        if let Some(known) = self.edges.get(&(from, to)) {
            return known.clone();
        }
        let branch = &self.function[self.function.terminator(from)];
        let mut pending = match branch.operands[..] {
            [condition, yes, no] if branch.opcode == "br" && yes != no => vec![(condition, to == yes)],
            _ => Vec::new(),
        };
        let mut guards = Vec::new();
        for _ in 0..CONDITION_LIMIT {
            let Some((condition, holds)) = pending.pop() else { break };
            let value = &self.function[condition];
            let is = |id: Id, truth: bool| self.function[id].constant.is_some_and(|it| (it != 0) == truth);
            match (&*value.opcode, &value.operands[..], holds) {
                ("and", &[a, b], true) | ("or", &[a, b], false) => pending.extend([(a, holds), (b, holds)]),
                ("select", &[a, b, c], true) if is(c, false) => pending.extend([(a, true), (b, true)]),
                ("select", &[a, b, c], false) if is(b, true) => pending.extend([(a, false), (c, false)]),
                ("xor", &[a, b], _) if is(b, true) => pending.push((a, !holds)),
                _ => guards.extend(self.comparison(condition).map(|it| if holds { it } else { it.negated() })),
            }
        }
        let guards: Rc<[Predicate]> = guards.into();
        self.edges.insert((from, to), guards.clone());
        guards
    }

    pub fn proves(&mut self, goal: &Predicate, place: Place) -> bool {
        self.prove_flags(&goal.left);
        self.prove_flags(&goal.right);
        self.follows(goal, place) || self.follows_by_induction(goal)
    }

    /// It holds on entry, and either holds again after each backedge or moves away from its bound.
    fn follows_by_induction(&mut self, goal: &Predicate) -> bool {
        goal.sides().into_iter().any(|(moving, fixed, is_left)| {
            let Some(it) = self.recurrence(moving).filter(|it| self.is_invariant(fixed, it.loop_id)) else {
                return false;
            };
            let with = |side: Expression| match is_left {
                true => Predicate { left: side, ..goal.clone() },
                false => Predicate { right: side, ..goal.clone() },
            };
            let step = self.range(&it.step, self.entry(it.loop_id)).view(true);
            let moves_away = matches!(goal.relation, Relation::Less { signed, .. } if self.has_flag(moving, signed))
                && if is_left { step.1 <= 0 } else { step.0 >= 0 };
            self.follows(&with(it.start), self.entry(it.loop_id))
                && (moves_away || self.follows(&with(moving.plus(&it.step)), self.backedge(it.loop_id)))
        })
    }

    fn follows(&mut self, goal: &Predicate, place: Place) -> bool {
        let (left, right) = (self.range(&goal.left, place), self.range(&goal.right, place));
        let offset = goal.left.offset_from(&goal.right);
        let is_apart =
            |signed| left.view(signed).1 < right.view(signed).0 || right.view(signed).1 < left.view(signed).0;
        let by_range = match goal.relation {
            Relation::Equal => offset == Some(0),
            Relation::Unequal => offset.is_some_and(|it| it != 0) || is_apart(true) || is_apart(false),
            Relation::Less { signed, strict } => {
                left.view(signed).1 + i128::from(strict) <= right.view(signed).0 || !strict && offset == Some(0)
            }
        };
        let signs_agree = left.is_non_negative() && right.is_non_negative();
        let implies = |guard: &Predicate| {
            let is_same = guard.left == goal.left && guard.right == goal.right;
            let is_either_way = is_same || guard.left == goal.right && guard.right == goal.left;
            match (guard.relation, goal.relation) {
                (Relation::Less { signed, strict }, Relation::Less { signed: wanted, strict: needed }) => {
                    is_same && (signed == wanted || signs_agree) && (strict || !needed)
                }
                (Relation::Equal, Relation::Equal | Relation::Less { strict: false, .. })
                | (Relation::Unequal | Relation::Less { strict: true, .. }, Relation::Unequal) => is_either_way,
                _ => false,
            }
        };
        by_range || self.guards(place).iter().any(|guards| guards.iter().any(implies))
    }
}
