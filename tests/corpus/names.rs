//! How many changing pops name the function that made the change.

use std::sync::Mutex;

use crate::common::{command, json_lines, run};
use crate::manifest;
use crate::rules::is_function;

#[test]
fn nearly_every_changing_pop_names_a_function_that_is_no_dispatcher() {
    // For each pop: `None` without such a name, else whether it is inferred.
    let pops = Mutex::new(Vec::new());
    manifest::check_each(|case| {
        let arguments = ["steps", &case.path, "--llc", "llc-22", "--changed", "--json", "--"];
        let steps = json_lines(&run(command().args(arguments).args(&case.llc_flags)).expect(0));
        let changing = steps.iter().filter(|step| step["kind"] == "combine" || step["kind"] == "relegalize");
        let named = changing
            .map(|step| step["rule"].as_str().filter(|rule| is_function(rule)).map(|_| step["rule_inferred"] == true));
        pops.lock().unwrap().extend(named);
        Ok(())
    });
    let pops = pops.into_inner().unwrap();
    let share = |kind| 100.0 * pops.iter().filter(|&&pop| pop == Some(kind)).count() as f64 / pops.len() as f64;
    let (seen, inferred) = (share(false), share(true));
    println!("{} changing pops: {seen:.1}% named from a stack, {inferred:.1}% inferred", pops.len());
    assert!(seen >= 76.0 && seen + inferred >= 95.5);
}
