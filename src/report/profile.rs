//! A profile as a table of text, the same for the window and the command line.

use crate::analysis::profile::{Cost, Profile};
use crate::text::printable;

/// What the table is of, and what its times are.
pub fn caption(profile: &Profile) -> String {
    let times = match profile.total.nanoseconds {
        Some(_) => "LLVM's processor time in SelectionDAG, without the probe's",
        None => "time unknown: it takes real LLVM and --times",
    };
    printable(&format!("{} · {times}", profile.engine)).into_owned()
}

pub fn heading(profile: &Profile) -> String {
    columns(["time", "share", "steps", "inner", "pops", "changes", "see step"].map(String::from), profile.by.name())
}

pub fn row(profile: &Profile, name: &str, cost: &Cost) -> String {
    let time = match cost.nanoseconds {
        None => "unknown".to_owned(),
        // Steps that LLVM does not announce have their time in other rows.
        Some(0) => "-".to_owned(),
        Some(time) => format!("{:.3} ms", time as f64 / 1e6),
    };
    let share = cost.nanoseconds.filter(|&time| time > 0).zip(profile.total.nanoseconds.filter(|&total| total > 0));
    let share = share.map_or("-".to_owned(), |(time, total)| format!("{:.1}%", 100.0 * time as f64 / total as f64));
    let step = cost.step.map_or("-".to_owned(), |step| step.to_string());
    let [steps, inner, pops, changes] =
        [cost.steps, cost.inner_steps, cost.pops, cost.changes].map(|it| it.to_string());
    columns([time, share, steps, inner, pops, changes, step], name)
}

fn columns([time, share, steps, inner, pops, changes, step]: [String; 7], name: &str) -> String {
    format!("{time:>12} {share:>6} {steps:>7} {inner:>6} {pops:>7} {changes:>8} {step:>9}  {}", printable(name))
}

/// With no more than `most` rows after the total.
pub fn text(profile: &Profile, most: usize) -> String {
    let mut lines = vec![caption(profile), heading(profile), row(profile, "total", &profile.total)];
    lines.extend(profile.rows.iter().take(most).map(|group| row(profile, &group.name, &group.cost)));
    if profile.rows.len() > most {
        lines.push(format!("... {} more rows, which `profile --all` lists", profile.rows.len() - most));
    }
    lines.join("\n")
}
