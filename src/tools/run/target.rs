//! A module's target: its processor, the options that change what IR means there, and the programs that run its code.

use std::collections::BTreeSet;
use std::path::PathBuf;

use regex::Regex;

use super::architecture::{Architecture, Family};
use crate::analysis::run::Obstacle;
use crate::eval::FastMath;
use crate::interpreter::Machine;
use crate::ir;
use crate::record::child::output_of;
use crate::record::input::flags;
use crate::record::toolchain::{FoundLlc, newest_on_path};

/// The least that tells a scalable vector from a fixed one, and the least that qemu has for RISC-V.
const USUAL_VSCALE: u32 = 2;

/// Instructions that qemu gets wrong, each with the version that mends it.
const EMULATOR_FAULTS: [(Family, &str, [u32; 2]); 2] = [
    // A NaN spoils the lanes after it.
    (Family::PowerPc, r"\bxvcv[sd]p[su]x[wd]s\b", [8, 2]),
    // Of two zeros they give the first.
    (Family::PowerPc, r"\bxsm(ax|in)c[dq]p\b", [u32::MAX, 0]),
];

pub struct Target {
    pub architecture: &'static Architecture,
    pub linker: PathBuf,
    /// `None` if this machine runs the code itself.
    pub emulator: Option<PathBuf>,
    /// The triple, llc's flags and the functions' subtargets, in which features are looked for.
    description: String,
    flags: Vec<String>,
}

impl Target {
    pub fn new<'a>(
        triple: &str,
        llc_flags: &[String],
        module: &'a ir::Module,
        llc: &FoundLlc,
    ) -> Result<Target, Obstacle> {
        let name = triple.split('-').next().unwrap_or_default();
        let architecture =
            Architecture::of(triple).ok_or_else(|| Obstacle::Target(format!("there is no emulator for {name}")))?;
        let is_elf = module.data_layout.split('-').all(|part| !matches!(part, "m:o" | "m:w" | "m:x" | "m:a" | "m:l"));
        if !is_elf {
            return Err(Obstacle::Target(format!(
                "code for {triple} does not run on Linux; try -mtriple={name}-linux-gnu"
            )));
        }
        let functions = module.definitions.iter().filter_map(|it| it.function.as_ref().ok());
        let keys =
            |function: &'a ir::Function| ["target-cpu", "target-features"].map(|key| function.attributes.get(key));
        let attributes: BTreeSet<&str> = functions.flat_map(keys).flatten().collect();
        let description = [triple]
            .into_iter()
            .chain(llc_flags.iter().map(String::as_str))
            .chain(attributes)
            .collect::<Vec<_>>()
            .join(" ");
        let is_native = architecture.is_host() && !description.contains("+sve");
        let emulator = if is_native { None } else { Some(emulator(architecture)?) };
        Ok(Target {
            architecture,
            linker: linker(architecture, llc)?,
            emulator,
            description,
            flags: llc_flags.to_vec(),
        })
    }

    fn mentions(&self, pattern: &str) -> bool {
        Regex::new(pattern).expect("it is valid").is_match(&self.description)
    }

    /// `qemu-arm 7.2.0`.
    pub fn machine_name(&self) -> String {
        let Some(emulator) = &self.emulator else { return "this machine".into() };
        let text = output_of(emulator, &["--version"]).unwrap_or_default();
        let version = text
            .split_whitespace()
            .map(|word| word.trim_start_matches('v'))
            .find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        format!("{} {}", self.architecture.runner().0, version.unwrap_or_default()).trim_end().into()
    }

    /// What lld needs of the code, and llc does not give by default.
    pub fn added_flags(&self) -> Vec<String> {
        let flag = match self.architecture.name {
            "ppc64" if !self.mentions("elfv2|musl|freebsd|openbsd") => "-target-abi=elfv2",
            "hexagon" if !self.mentions("hexagon-small-data-threshold=0") => "-hexagon-small-data-threshold=0",
            _ => return Vec::new(),
        };
        vec![flag.into()]
    }

    pub fn machine(&self, vscale: u32) -> Machine {
        let is_on = |name: &str| {
            self.flags
                .iter()
                .any(|flag| flags::name(flag) == name && !flag.ends_with("=0") && !flag.ends_with("=false"))
        };
        let is_given =
            |name: &str, value: &dyn Fn(&str) -> bool| flags::values(&self.flags, name).iter().any(|it| value(it));
        let family = self.architecture.family;
        let fast_math = FastMath {
            nnan: is_on("enable-no-nans-fp-math"),
            ninf: is_on("enable-no-infs-fp-math"),
            nsz: is_on("enable-no-signed-zeros-fp-math"),
            contract: is_given("fp-contract", &|mode| mode == "fast"),
            flush: ["denormal-fp-math", "denormal-fp-math-f32"]
                .iter()
                .any(|name| is_given(name, &|mode| mode != "ieee")),
        };
        Machine {
            vscale,
            mixes_nans: family == Family::Mips || self.architecture.name == "i386",
            flushes_denormals: matches!(family, Family::Arm | Family::PowerPc),
            fast_math,
            is_unsafe_math: is_on("enable-unsafe-fp-math"),
        }
    }

    /// The size of scalable vectors at which a function is run.
    pub fn vscale(&self, function: &ir::Function) -> u32 {
        let (unit, option) = match self.architecture.family {
            Family::AArch64 => (128, "aarch64-sve-vector-bits"),
            Family::RiscV => (64, "riscv-v-vector-bits"),
            _ => return 1,
        };
        let given = |end: &str| {
            flags::values(&self.flags, &format!("{option}-{end}")).pop().and_then(|bits| bits.parse::<u32>().ok())
        };
        let lengths = Regex::new(r"\+zvl(\d+)b").expect("it is valid");
        let promised = lengths.captures_iter(&self.description).filter_map(|found| found[1].parse::<u32>().ok()).max();
        let range: Vec<u32> = function
            .attributes
            .get("vscale_range")
            .unwrap_or_default()
            .split(',')
            .filter_map(|it| it.parse().ok())
            .collect();
        let least =
            [given("min"), promised].into_iter().flatten().map(|bits| bits / unit).chain(range.first().copied());
        let greatest =
            given("max").map(|bits| bits / unit).into_iter().chain(range.last().copied()).filter(|&it| it > 0);
        least.fold(greatest.fold(USUAL_VSCALE, u32::min), u32::max)
    }

    /// The emulator's options for a processor, to be tried in this order, since qemu's versions differ.
    pub fn processors(&self, vscale: u32) -> Vec<Vec<String>> {
        let names: Vec<String> = match (self.architecture.family, self.architecture.name) {
            (Family::Wasm, _) => return vec![vec!["-e".into(), include_str!("../../../assets/run/wasm.js").into()]],
            _ if self.emulator.is_none() => return vec![Vec::new()],
            (Family::AArch64, _) => vec![format!("max,pauth-impdef=on,sve-default-vector-length={}", 16 * vscale)],
            // Another processor would take some of MVE's instructions for NEON's.
            (Family::Arm, _) if self.mentions(r"[+=,]mve|cortex-m(5[25]|85)") => vec!["cortex-m55".into()],
            (Family::Arm, _) if self.mentions(r"^[a-z]+v8(\.1)?m") => vec!["cortex-m55".into(), "max".into()],
            (Family::RiscV, name) => {
                let extensions =
                    "v=true,vext_spec=v1.0,elen=64,Zfh=true,zbkb=true,zbkc=true,zbkx=true,zk=true,zks=true";
                let (base, bits) = (name.replace("riscv", "rv"), 64 * vscale);
                vec![format!("max,vlen={bits}"), format!("{base},{extensions},vlen={bits}")]
            }
            (Family::PowerPc, "ppc") if self.mentions(r"spe\b|e500\b") => vec!["e500v2".into()],
            (Family::PowerPc, "ppc") => vec!["g4".into()],
            (Family::PowerPc, _) => vec!["power10".into(), "power9".into()],
            (Family::X86 | Family::Arm | Family::SystemZ, _) => vec!["max".into()],
            (Family::Mips, "mips" | "mipsel") if self.mentions("micromips") => vec!["M14Kc".into()],
            (Family::Mips, "mips" | "mipsel") if self.mentions("[+=,]dsp") => vec!["74Kf".into()],
            (Family::Mips, "mips64el") if self.mentions("[+=,]msa") && !self.mentions("r6") => {
                vec!["Loongson-3A4000".into()]
            }
            // An older qemu knows no later version, and still runs most of its code.
            (Family::Hexagon, _) => return vec![Vec::new(), vec!["-cpu".into(), "v67".into()]],
            (Family::Mips | Family::LoongArch, _) => return vec![Vec::new()],
        };
        names.into_iter().map(|name| vec!["-cpu".into(), name]).collect()
    }

    /// Why this processor's answers for a function could not be trusted.
    pub fn obstacle(&self, function: &ir::Function) -> Option<Obstacle> {
        let operations = || function.blocks.iter().flat_map(|block| &block.instructions).map(|it| &it.operation);
        let rounds = |op: &ir::Operation| {
            matches!(&*op.opcode, "fadd" | "fsub" | "fmul" | "fdiv" | "sitofp" | "uitofp" | "fptrunc" | "call")
                && matches!(op.result.element(), ir::Type::Float(name) if name != "x86_fp80" && name != "fp128")
        };
        let has_sse2 = self
            .mentions(r"[+=,](sse[234]|ssse3|avx|fma)|pentium4|core|x86-64|znver|lake|well|bridge|nehalem|penryn|atom");
        let uses_x87 = self.architecture.name == "i386" && !has_sse2
            || self.architecture.family == Family::X86 && self.mentions(r"[=, ]-sse2?\b");
        let reason = match self.architecture.family {
            _ if uses_x87 && operations().any(rounds) => "the x87 keeps more bits than IR's floating-point types have",
            Family::Mips if self.mentions("[+=,]mips16") => "lld cannot link MIPS16 code",
            Family::Hexagon if self.mentions("hvx-length64b") => "qemu has HVX vectors of 128 bytes only",
            _ => return None,
        };
        Some(Obstacle::Target(reason.into()))
    }

    /// An instruction in this assembly that the emulator is known to get wrong.
    pub fn misemulated(&self, assembly: &str) -> Option<Obstacle> {
        let name = self.machine_name();
        let version: Vec<u32> = name.rsplit(' ').next()?.split('.').map_while(|part| part.parse().ok()).collect();
        let mut faults = EMULATOR_FAULTS
            .iter()
            .filter(|(family, _, mended)| *family == self.architecture.family && version[..] < mended[..]);
        let found = faults.find_map(|(_, pattern, _)| Regex::new(pattern).expect("it is valid").find(assembly))?;
        Some(Obstacle::Target(format!("it differs, but {name} is known to get `{}` wrong", found.as_str())))
    }

    /// Whether the routines that convert halves pass them as floating-point numbers, and not as integers.
    pub fn passes_halves(&self) -> bool {
        let has_half_registers = self.architecture.name == "x86_64" || self.mentions("[+=,](sse[234]|avx)");
        match self.architecture.family {
            Family::X86 => has_half_registers,
            family => matches!(family, Family::AArch64 | Family::RiscV | Family::LoongArch | Family::SystemZ),
        }
    }
}

pub fn emulator(architecture: &Architecture) -> Result<PathBuf, Obstacle> {
    let (program, package) = architecture.runner();
    which::which(&program)
        .or_else(|_| which::which(format!("{program}-static")))
        .map_err(|_| Obstacle::Missing { program, package })
}

/// That of the same LLVM, or else the newest.
pub fn linker(architecture: &Architecture, llc: &FoundLlc) -> Result<PathBuf, Obstacle> {
    let name = architecture.linker();
    let found = llc.tool(name).or_else(|| newest_on_path(name)).or_else(|| which::which(name).ok());
    found.ok_or(Obstacle::Missing { program: name.into(), package: "lld" })
}
