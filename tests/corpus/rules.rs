//! Which rules count as the name of a fold.

const DISPATCHERS: [&str; 5] = ["combine", "visit", "PerformDAGCombine", "LegalizeOp", "LowerOperation"];

/// Whether the rule is a function, and not one that only passes a node on.
pub fn is_function(rule: &str) -> bool {
    !rule.contains(' ') && !DISPATCHERS.contains(&rule.rsplit("::").next().unwrap())
}
