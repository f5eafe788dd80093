//! The order of the work: for each loop, the users of all header phis, then widening, and again for the wide phis.

use rustc_hash::FxHashSet;

use super::function::{Function, Id};
use super::loops::{self, Loops};
use super::recorder::{Outcome, Recorder, key};
use super::scev::Scev;
use super::widen::{Extension, Widening};
use super::{dead, eliminate};
use crate::record::builtin::step_writer::Stop;
use crate::trace::{IndvarsState, Moment, StepKind};

pub struct Options {
    /// The widths that a phi may be widened to.
    pub native: Vec<u32>,
    pub defers_widening: bool,
}

struct Pass<'a, 'r> {
    scev: Scev<'a>,
    options: &'a Options,
    recorder: Recorder<'r>,
    /// The current loop.
    of: usize,
    /// Stacks of phis, and of users, each with the operand that led to it.
    pending: Vec<Id>,
    users: Vec<(Id, Id)>,
    widening: Vec<(Id, Extension)>,
}

pub fn run(mut function: Function, options: &Options, mut recorder: Recorder) -> Result<Function, Stop> {
    let given = Loops::of(&function);
    if given.all.is_empty() {
        return Ok(function);
    }
    for it in &given.all {
        let made = loops::simplify(&mut function, &given, it);
        if !made.is_empty() {
            let names: Vec<&str> = made.iter().map(|&block| function[block].name.as_str()).collect();
            let note = format!("A loop needs one preheader and one latch. New: {}.", names.join(" and "));
            recorder.step(
                &function,
                StepKind::LoopSimplify,
                None,
                Outcome::changed("simplify-loop", None, note),
                None,
            )?;
        }
    }
    let loops = Loops::of(&function);
    recorder.evolutions(Moment::Before, Scev::new(function.clone(), &loops))?;
    let scev = Scev::new(function, &loops);
    let mut pass = Pass { scev, options, recorder, of: 0, pending: vec![], users: vec![], widening: vec![] };
    for of in 0..loops.all.len() {
        pass.of = of;
        pass.simplify_and_widen()?;
        pass.remove_dead_values()?;
    }
    pass.recorder.evolutions(Moment::After, Scev::new(pass.scev.function.clone(), &loops))?;
    Ok(pass.scev.function)
}

impl Pass<'_, '_> {
    fn simplify_and_widen(&mut self) -> Result<(), Stop> {
        let it = &self.scev.loops.all[self.of];
        self.recorder.begin_loop(&self.scev.function, it);
        self.pending = self.scev.function.phis(it.header);
        self.step(StepKind::Indvars, None, Outcome::unchanged("The header's phis are pending, the last one first."))?;
        while let Some(phi) = self.pending.pop() {
            self.simplify_users(phi)?;
            // The first answer about an extension is final, so it is asked for when all flags have been learned.
            if self.pending.is_empty() || !self.options.defers_widening {
                while let Some(&(phi, extension)) = self.widening.last() {
                    self.widen(phi, extension)?;
                    self.widening.pop();
                }
            }
        }
        Ok(())
    }

    fn simplify_users(&mut self, phi: Id) -> Result<(), Stop> {
        let mut seen = FxHashSet::from_iter([phi]);
        let outcome = match self.scev.evolution(phi) {
            Some(evolution) if !self.scev.function[phi].is_removed => {
                self.push_users(phi, &mut seen);
                Outcome::unchanged(format!("It evolves as {}. Its users are queued.", self.scev.describe(&evolution)))
            }
            _ => Outcome::unchanged("Only integers of up to 64 bits are analysed."),
        };
        self.step(StepKind::Indvars, Some(phi), outcome)?;
        while let Some((user, operand)) = self.users.pop() {
            let value = &self.scev.function[user];
            if value.is_removed {
                continue;
            }
            if value.users.is_empty() && dead::is_pure(value) {
                self.remove(user)?;
                continue;
            }
            let outcome = if let Some(outcome) = eliminate::user(&mut self.scev, user, operand) {
                self.push_users(operand, &mut seen);
                outcome
            } else if self.scev.function[user].is_extension() {
                self.collect(phi, user)
            } else if self.scev.function[user].opcode != "trunc" && self.scev.is_recurrence_of(user, self.of) {
                self.push_users(user, &mut seen);
                Outcome::unchanged("It is a recurrence of this loop too, so its users are queued.")
            } else {
                Outcome::unchanged("Nothing to simplify.")
            };
            self.step(StepKind::Indvars, Some(user), outcome)?;
        }
        Ok(())
    }

    fn push_users(&mut self, id: Id, seen: &mut FxHashSet<Id>) {
        let (function, it) = (&self.scev.function, &self.scev.loops.all[self.of]);
        let new = function[id].users.iter().rev().filter(|&&user| it.holds(&function[user]) && seen.insert(user));
        self.users.extend(new.map(|&user| (user, id)));
    }

    /// Keeps the widest native extension, and of two that are as wide the signed one. It asks for no evolution.
    fn collect(&mut self, phi: Id, user: Id) -> Outcome {
        let (narrow, cast) = (&self.scev.function[phi], &self.scev.function[user]);
        let Some(bits) = cast.bits().filter(|bits| self.options.native.contains(bits) && Some(*bits) > narrow.bits())
        else {
            return Outcome::unchanged(format!("{} is no native type wider than {}.", cast.ty, narrow.name));
        };
        let earlier = self.widening.pop_if(|(other, _)| *other == phi).map(|(_, extension)| extension);
        let found = Extension { bits, signed: cast.opcode == "sext" };
        let widest = earlier.map_or(found, |earlier| earlier.max(found));
        self.widening.push((phi, widest));
        Outcome::unchanged(format!("{} is noted for widening: {widest}.", narrow.name))
    }

    fn widen(&mut self, phi: Id, extension: Extension) -> Result<(), Stop> {
        let (widening, outcome) = Widening::begin(&mut self.scev, phi, extension);
        self.pending.extend(widening.as_ref().map(Widening::phi));
        self.step(StepKind::Indvars, Some(phi), outcome)?;
        let Some(mut widening) = widening else { return Ok(()) };
        while let Some((user, outcome)) = widening.next_user(&mut self.scev) {
            self.users.clone_from(&widening.users);
            self.step(StepKind::Indvars, Some(user), outcome)?;
        }
        self.users.clear();
        Ok(())
    }

    fn remove_dead_values(&mut self) -> Result<(), Stop> {
        let mut dead = dead::values(&self.scev.function, &self.scev.loops.all[self.of]);
        while let Some(at) = dead.iter().rposition(|&id| self.scev.function[id].users.is_empty()) {
            self.remove(dead.remove(at))?;
        }
        let Some(&first) = dead.first() else { return Ok(()) };
        dead.iter().for_each(|&id| self.scev.function.remove(id));
        let outcome = Outcome::changed("remove-dead-cycle", None, "These values were used only by each other.");
        self.step(StepKind::Dead, Some(first), outcome)
    }

    fn remove(&mut self, id: Id) -> Result<(), Stop> {
        self.scev.function.remove(id);
        self.step(StepKind::Dead, Some(id), Outcome::changed("remove-dead", None, "Nothing uses it."))
    }

    fn step(&mut self, kind: StepKind, subject: Option<Id>, mut outcome: Outcome) -> Result<(), Stop> {
        for finding in self.scev.findings.drain(..) {
            outcome.note = format!("{} {finding}", outcome.note);
        }
        let is_there = |id: &Id| !self.scev.function[*id].is_removed;
        let panel = IndvarsState {
            pending: self.pending.iter().rev().copied().filter(is_there).map(key).collect(),
            users: self.users.iter().rev().map(|&(user, _)| user).filter(is_there).map(key).collect(),
            widening: self.widening.iter().map(|(phi, extension)| (key(*phi), extension.to_string())).collect(),
            evolutions: self.recorder.changed_evolutions(&self.scev),
        };
        self.recorder.step(&self.scev.function, kind, subject, outcome, Some(panel))
    }
}
