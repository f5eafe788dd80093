//! Finds an LLVM that the probe can load into, or says what is missing.

mod build_flags;
mod llc;
mod search;
mod unusable;

use std::path::{Path, PathBuf};

use build_flags::BuildFlags;
pub use build_flags::LIBCXX;
pub use llc::{DEFAULT_MAJOR, FoundLlc, TESTED_MAJORS};
pub use search::{installed, newest_on_path};
pub use unusable::{DEBUG_FLAG, Lack, UnusableLlvm};

#[derive(Clone, Debug)]
pub struct Toolchain {
    pub llc: FoundLlc,
    pub cxx_flags: Vec<String>,
    pub compiler: PathBuf,
}

impl Toolchain {
    /// The LLVM of `llc`, or else the first usable one on this machine.
    pub fn find(llc: Option<&Path>) -> Result<Toolchain, UnusableLlvm> {
        if let Some(llc) = llc {
            return Toolchain::of(identify(llc)?);
        }
        let mut nearest = UnusableLlvm::NotFound;
        for llc in installed() {
            match Toolchain::inspect_unnamed(&llc) {
                Ok(toolchain) => return Ok(toolchain),
                Err(problem) if problem.usefulness() > nearest.usefulness() => nearest = problem,
                Err(_) => {}
            }
        }
        Err(nearest)
    }

    /// An old LLVM that happens to be installed is passed over. One that the user names is always tried.
    pub fn inspect_unnamed(llc: &Path) -> Result<Toolchain, UnusableLlvm> {
        let llc = identify(llc)?;
        match llc.major() < *TESTED_MAJORS.start() {
            true => Err(UnusableLlvm::Lacks(llc.into(), Lack::RecentVersion)),
            false => Toolchain::of(llc),
        }
    }

    fn of(llc: FoundLlc) -> Result<Toolchain, UnusableLlvm> {
        if !cfg!(target_os = "linux") {
            return Err(UnusableLlvm::Lacks(llc.into(), Lack::Linux));
        }
        match BuildFlags::of(&llc).and_then(|flags| Ok((flags.compiler(&llc)?, flags.for_compiler()))) {
            Ok((compiler, cxx_flags)) => Ok(Toolchain { llc, cxx_flags, compiler }),
            Err(lack) => Err(UnusableLlvm::Lacks(llc.into(), lack)),
        }
    }

    /// For when the probe turns out not to compile against this LLVM, or not to load into it.
    pub fn incompatible(&self, cause: String) -> UnusableLlvm {
        UnusableLlvm::Lacks(self.llc.clone().into(), Lack::WorkingProbe(cause))
    }
}

fn identify(llc: &Path) -> Result<FoundLlc, UnusableLlvm> {
    FoundLlc::at(llc).map_err(|cause| UnusableLlvm::CannotRun { llc: llc.into(), cause })
}
