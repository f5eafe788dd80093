//! Evolutions as text, in the notation of LLVM's `print<scalar-evolution>`. Nothing here works anything out.

use super::expression::Atom;
use super::{Expression, Scev};
use crate::record::builtin::indvars::function::Id;

impl Scev<'_> {
    /// The instructions whose evolution has been asked for.
    pub fn known(&self) -> Vec<(Id, String)> {
        self.function.instructions().filter_map(|id| Some((id, self.describe(self.evolutions.get(&id)?)))).collect()
    }

    pub fn describe(&self, expr: &Expression) -> String {
        if let Some(it) = self.recurrence(expr) {
            let held = [false, true].into_iter().filter(|&signed| self.has_flag(expr, signed));
            let flags: String = held.map(|signed| format!("<{}>", self.flag_name(expr, signed))).collect();
            return format!(
                "{{{},+,{}}}{flags}<{}>",
                self.describe(&it.start),
                self.describe(&it.step),
                self.label(it.loop_id)
            );
        }
        let mut parts = Vec::new();
        for ((counter, atom), &factor) in &expr.terms {
            let mut factors: Vec<String> =
                counter.iter().map(|&loop_id| format!("{{0,+,1}}<{}>", self.label(loop_id))).collect();
            factors.extend(self.atom(atom, expr.bits));
            if factor != 1 || factors.is_empty() {
                factors.insert(0, factor.to_string());
            }
            parts.push(joined(factors, " * "));
        }
        joined(parts, " + ")
    }

    /// LLVM's `nuw` reads the step as unsigned. Its name for the flag that reads it as signed is `nusw`.
    pub(super) fn flag_name(&self, expr: &Expression, signed: bool) -> &'static str {
        let step = self.recurrence(expr).and_then(|it| it.step.constant());
        match step {
            _ if signed => "nsw",
            Some(0..) => "nuw",
            _ => "nusw",
        }
    }

    fn label(&self, loop_id: usize) -> &str {
        &self.function[self.loops.all[loop_id].header].name
    }

    fn atom(&self, atom: &Atom, bits: u32) -> Option<String> {
        let (cast, from, text) = match atom {
            Atom::One => return None,
            Atom::Value(id) => ("trunc", self.function[*id].bits()?, self.function[*id].name.clone()),
            Atom::Extension(signed, inner) => (if *signed { "sext" } else { "zext" }, inner.bits, self.describe(inner)),
        };
        Some(if from == bits { text } else { format!("({cast} i{from} {text} to i{bits})") })
    }
}

fn joined(mut parts: Vec<String>, separator: &str) -> String {
    if parts.len() > 1 { format!("({})", parts.join(separator)) } else { parts.pop().unwrap_or_else(|| "0".into()) }
}
