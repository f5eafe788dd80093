//! The subtarget that a function was compiled for, where that is not the one that llc's flags ask for.

use crate::trace::{Function, Trace};

/// `aarch64-unknown-linux-gnu, cortex-a72`.
pub fn name(function: &Function) -> String {
    [&*function.triple, &function.cpu].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

/// A clause for each `-mcpu` or `-mattr` that a function's attributes override.
pub fn overridden_flags(trace: &Trace) -> Vec<String> {
    let Some(header) = trace.header() else { return Vec::new() };
    let values = |option: &'static str| {
        let joined = header
            .flags
            .iter()
            .filter_map(move |flag| flag.trim_start_matches('-').strip_prefix(option)?.strip_prefix('='));
        let apart = header.flags.windows(2).filter(move |pair| pair[0].trim_start_matches('-') == option);
        joined.chain(apart.map(|pair| pair[1].as_str()))
    };
    let mut warnings = Vec::new();
    let mut warn = |flag: String, attribute: &str, its_own: &dyn Fn(&Function) -> Option<String>| {
        let mut overriding =
            trace.functions().iter().filter_map(|span| Some((&span.function, its_own(&span.function)?)));
        warnings.extend(overriding.next().map(|(function, own)| {
            let others = Some(overriding.count()).filter(|&count| count > 0).map(|count| format!(" and {count} more"));
            let functions = format!("`{}`{}", function.display_name(), others.unwrap_or_default());
            format!("the attribute \"{attribute}\" of {functions} overrides {flag} with {own}")
        }));
    };
    if let Some(cpu) = values("mcpu").last().filter(|&cpu| cpu != "native") {
        // Some targets rename a CPU, such as `generic`, with no attribute at all.
        let attributes = header.input.text.split("\"target-cpu\"=\"").skip(1).filter_map(|rest| rest.split('"').next());
        let named: Vec<&str> = attributes.filter(|&named| named != cpu).collect();
        warn(format!("-mcpu={cpu}"), "target-cpu", &|function| {
            named.contains(&&*function.cpu).then(|| function.cpu.clone())
        });
    }
    // llc puts its own features after a function's, so that they win. A tool built on it may not.
    let asked: Vec<&str> = values("mattr").flat_map(|list| list.split(',')).collect();
    for &feature in asked.iter().filter(|feature| feature.starts_with(['+', '-'])) {
        warn(format!("-mattr={feature}"), "target-features", &|function| {
            let last = function.features.split(',').rfind(|its| its.get(1..) == feature.get(1..))?;
            (!asked.contains(&last)).then(|| last.to_owned())
        });
    }
    warnings
}
