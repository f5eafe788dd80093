//! Tests on seven builds of LLVM 18 to 23, which `tests/versions.sh` fetches.

#[path = "../llvm/assertions_log.rs"]
#[expect(dead_code, reason = "the log of the real llc is compared here, and not that of llvmlite")]
mod assertions_log;
mod builds;
#[path = "../common/mod.rs"]
pub mod common;
#[cfg(feature = "corpus-tests")]
mod corpus;
mod features;
mod legalizers;
#[cfg(feature = "corpus-tests")]
#[path = "../corpus/manifest.rs"]
#[expect(dead_code, reason = "a sample of the cases is checked here")]
mod manifest;
#[cfg(feature = "corpus-tests")]
#[path = "../corpus/matcher_runs.rs"]
mod matcher_runs;
#[path = "../llvm/python.rs"]
mod python;
mod recording;
#[cfg(feature = "corpus-tests")]
#[path = "../corpus/rules.rs"]
mod rules;
mod why_not;
mod wrong_code;
