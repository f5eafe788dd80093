//! After a failure at a target's intrinsic, runs llc again with one feature more, until that makes a difference.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::os::memory_file;
use crate::record::Context;
use crate::record::child::written_text;
use crate::record::input::Module;
use crate::record::toolchain::Toolchain;
use crate::record::watchdog::Watchdog;
use crate::trace::MissingFeature;

/// For all runs together.
const TIMEOUT: Duration = Duration::from_secs(8);
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

/// `features` are those that the subtarget lacks, each with how many more it implies.
pub fn find(
    intrinsic: &str,
    mut features: Vec<(String, u32)>,
    toolchain: &Toolchain,
    module: &Module,
    context: &Context,
) -> Result<Option<MissingFeature>> {
    // `llvm.x86.sse41.pblendvb` needs `sse4.1`.
    let is_named = |feature: &str| intrinsic.split('.').any(|word| word == feature.replace(['.', '-'], ""));
    features.sort_by_cached_key(|(feature, implied)| (!is_named(feature), *implied));
    let (input, deadline) = (module.file()?, Instant::now() + TIMEOUT);
    // `Ok` if llc compiles the module, and otherwise the first line of its complaint.
    let run = |feature: Option<&str>| -> Result<Option<Result<(), String>>> {
        let mut llc = Command::new(&toolchain.llc.path);
        llc.args(&context.request.llc_flags).args(feature.map(|name| format!("-mattr=+{name}")));
        llc.arg(&input.path).args(["-o", "/dev/null"]).env("LLVM_DISABLE_SYMBOLIZATION", "1").stdin(Stdio::null());
        let mut watchdog = Watchdog::new(context);
        watchdog.timeout = deadline.saturating_duration_since(Instant::now());
        let messages = memory_file()?;
        let Ok(status) = watchdog.run(&mut llc, &[&messages], MAX_OUTPUT_BYTES)? else { return Ok(None) };
        let complaint = written_text(&messages, u64::MAX)?.lines().next().unwrap_or_default().to_owned();
        Ok(Some(if status.success() { Ok(()) } else { Err(complaint) }))
    };
    let Some(Err(complaint)) = run(None)? else { return Ok(None) };
    let found =
        |feature, compiles| MissingFeature { intrinsic: intrinsic.into(), feature: format!("+{feature}"), compiles };
    let mut next_best = None;
    for (feature, _) in &features {
        match run(Some(feature))? {
            None => break,
            Some(Ok(())) => return Ok(Some(found(feature, true))),
            Some(Err(other)) if other != complaint && is_named(feature) => {
                _ = next_best.get_or_insert(found(feature, false))
            }
            Some(Err(_)) => {}
        }
    }
    Ok(next_best)
}

/// The first intrinsic in the text that belongs to a target, such as `llvm.x86.avx.cmp.pd.256`.
pub fn target_intrinsic(text: &str) -> Option<&str> {
    const TARGETS: &str =
        "aarch64 amdgcn arm bpf dx hexagon loongarch mips nvvm ppc r600 riscv s390 spv ve wasm x86 xcore";
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && !"._".contains(it));
    let mut intrinsics = words.filter(|word| word.starts_with("llvm."));
    intrinsics.find(|name| TARGETS.split(' ').any(|target| name.split('.').nth(1) == Some(target)))
}
