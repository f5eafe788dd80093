//! No-wrap flags from the IR's `nsw` and `nuw`.
//!
//! Those only make one value poison. They say something of a recurrence, which other values share, only if that poison
//! would be undefined behaviour.

use super::Scev;
use crate::record::builtin::indvars::function::Id;

/// How many values the poison is followed through.
const SEARCH_LIMIT: usize = 64;

impl Scev<'_> {
    /// Looks for a recurrence plus its own step, with a flag.
    pub(super) fn learn_from_poison(&mut self, id: Id) -> Option<()> {
        let value = self.function[id].clone();
        let (left, right) = match (&*value.opcode, &value.operands[..]) {
            ("add" | "sub", &[left, right]) if !value.flags.0.is_empty() => (left, right),
            _ => return None,
        };
        let (mut before, mut amount) = (self.evolution(left)?, self.evolution(right)?);
        if value.opcode == "add" && self.recurrence(&before).is_none_or(|it| it.step != amount) {
            std::mem::swap(&mut before, &mut amount);
        }
        let after = before.apply(&value.opcode, &amount)?;
        let recurrence = self.recurrence(&before).filter(|it| before.plus(&it.step) == after)?;
        let witness = self.undefined_if_poison(id, recurrence.loop_id)?;
        let is_positive = self.range(&amount, self.entry(recurrence.loop_id)).is_non_negative();
        for signed in [true, false] {
            // A flag reads the step as a signed number, and the instruction must agree with that.
            if !value.has_no_wrap(signed) || !(is_positive || signed && value.opcode == "add") {
                continue;
            }
            let reason = format!(
                "if {} wrapped it would be poison, and `{}` would be undefined",
                value.name,
                self.function.line(witness)
            );
            self.learn(&before, signed, &reason);
            if self.runs_in_every_iteration(witness, recurrence.loop_id) {
                self.learn(&after, signed, "likewise, in the last iteration too");
            }
        }
        Some(())
    }

    /// An instruction that runs before every backedge, and is undefined if `source` is poison.
    fn undefined_if_poison(&self, source: Id, loop_id: usize) -> Option<Id> {
        let it = &self.loops.all[loop_id];
        let (mut poisoned, mut next) = (vec![source], 0);
        while let Some(&id) = poisoned.get(next).filter(|_| next < SEARCH_LIMIT) {
            next += 1;
            for &user in &self.function[id].users {
                let value = &self.function[user];
                if !it.holds(value) || !self.loops.dominates(value.block?, it.latch) {
                    continue;
                }
                match &*value.opcode {
                    "br" | "switch" | "load" if value.operands[0] == id => return Some(user),
                    "store" | "udiv" | "sdiv" | "urem" | "srem" if value.operands[1] == id => return Some(user),
                    _ if value.propagates_poison() && !poisoned.contains(&user) => poisoned.push(user),
                    _ => {}
                }
            }
        }
        None
    }

    /// A call may never return.
    fn runs_in_every_iteration(&self, id: Id, loop_id: usize) -> bool {
        let may_stop = |other: Id| {
            let value = &self.function[other];
            value.opcode == "call" && !value.is_debug || value.flags.has("volatile")
        };
        let header = &self.function[self.loops.all[loop_id].header];
        header.instructions.iter().find(|&&other| other == id || may_stop(other)) == Some(&id)
    }
}
