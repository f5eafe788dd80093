//! The command that stops a debugger at the step on screen.

use anyhow::{Result, ensure};

use super::{PathPurpose, Session};
use crate::record::InputSource;
use crate::record::child::shell_line;
use crate::tools::rerun::stoppable_step;
use crate::trace::Pass;

impl Session {
    pub(super) fn copy_debug_command(&mut self) -> Result<()> {
        let document = self.require_document()?;
        ensure!(
            document.trace().pass() == Pass::Isel,
            "A debugger can stop in instruction selection, and not in IndVars."
        );
        document.require_repeatable("A debugger")?;
        ensure!(!document.is_builtin(), "A debugger needs real LLVM, and the trace is the built-in engine's.");
        let step = stoppable_step(document.trace(), document.step())?;
        let request = &document.request;
        let (input, advice) = match &request.input {
            InputSource::File(path) if path.is_file() => (std::path::absolute(path)?.into_os_string(), None),
            _ => {
                let name = self.suggested_path(PathPurpose::SaveTrace);
                (format!("./{name}").into(), Some(format!("; it needs the trace saved as {name} (Ctrl+S)")))
            }
        };
        // A name with no folder is looked for on PATH.
        let llc = request
            .llc
            .as_ref()
            .map(|llc| if llc.components().count() > 1 { std::path::absolute(llc) } else { Ok(llc.clone()) })
            .transpose()?;
        let mut start = vec!["dagscope".into(), "debug".into(), input, "--step".into(), step.to_string().into()];
        start.extend(llc.map(|llc| ["--llc=".as_ref(), llc.as_os_str()].join("".as_ref())));
        let mut words = Vec::new();
        // A saved trace holds the outcome of these.
        if advice.is_none() {
            let flags = (!request.frontend_flags.is_empty()).then(|| shell_line(&request.frontend_flags));
            words.extend(flags.map(|flags| format!("--frontend-flags={flags}")));
            words.extend(request.language.map(|language| format!("--language={}", language.name())));
            words.extend(request.run_line.argument().map(|line| format!("--run-line={line}")));
        }

        words.extend(request.trusts_flags.then(|| "--trust-flags".to_owned()));
        words.extend(request.function.iter().map(|name| format!("--function={name}")));
        words.extend(request.budgets.steps_per_block.map(|steps| format!("--max-steps={steps}")));
        words.extend(request.budgets.timeout.map(|time| format!("--timeout={}", time.as_secs_f64())));
        words.extend(request.budgets.memory_megabytes.map(|megabytes| format!("--max-memory={megabytes}")));
        words.extend(request.what_if.skips.iter().map(|counter| format!("--skip={counter}")));
        words.extend(request.what_if.overrides.iter().map(|(hook, answer)| format!("--override={hook}={answer}")));
        words.extend((!request.llc_flags.is_empty()).then(|| "--".to_owned()));
        words.extend(request.llc_flags.iter().cloned());
        start.extend(words.into_iter().map(Into::into));
        self.copy(
            shell_line(&start),
            format!("Copied the debug command for step {step}{}", advice.unwrap_or_default()),
        );
        Ok(())
    }
}
