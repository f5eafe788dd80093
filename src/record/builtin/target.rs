//! Which machine the code is for.

use anyhow::{Result, bail};

use crate::graph::Type;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub arch: Arch,
    pub triple: String,
    pub cpu: String,
    pub features: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    Arm,
    Thumb2,
    Thumb1,
    AArch64,
    X86_64,
    Hexagon,
}

/// The llc flags that the engine uses, and the rest.
#[derive(Clone, Debug, Default)]
pub struct TargetFlags {
    triple: Option<String>,
    arch: Option<String>,
    cpu: Option<String>,
    features: Vec<String>,
    pub ignored: Vec<String>,
}

impl TargetFlags {
    pub fn parse(flags: &[String]) -> TargetFlags {
        let (mut parsed, mut flags) = (TargetFlags::default(), flags.iter());
        while let Some(flag) = flags.next() {
            let (name, given) = flag.split_once('=').map_or((&**flag, None), |(name, value)| (name, Some(value)));
            let mut value = || given.map(str::to_owned).or_else(|| flags.next().cloned());
            match name.trim_start_matches('-') {
                "mtriple" => parsed.triple = value(),
                "march" => parsed.arch = value(),
                "mcpu" => parsed.cpu = value(),
                "mattr" => parsed.features.extend(value()),
                _ => parsed.ignored.push(flag.clone()),
            }
        }
        parsed
    }
}

impl Target {
    /// `triple` is the module's, `cpu` and `features` are the function's, and any may be empty.
    /// Flags take precedence as in llc.
    pub fn new(flags: &TargetFlags, triple: &str, cpu: &str, features: &str) -> Result<Target> {
        let triple = flags.triple.as_deref().unwrap_or(triple);
        let triple = match flags.arch.as_deref().map(|arch| arch.replace('-', "_")) {
            Some(arch) if !triple.starts_with(&arch) => arch,
            _ if triple.is_empty() => std::env::consts::ARCH.to_owned(),
            _ => triple.to_owned(),
        };
        let cpu = if cpu.is_empty() { flags.cpu.clone().unwrap_or_default() } else { cpu.to_owned() };
        let lists = [features].into_iter().chain(flags.features.iter().map(String::as_str));
        let features = lists.filter(|list| !list.is_empty()).collect::<Vec<_>>().join(",");
        let mut target = Target { arch: Arch::X86_64, triple, cpu, features };
        target.arch = match target.triple.split('-').next().unwrap_or_default() {
            "x86_64" | "x86_64h" | "amd64" => Arch::X86_64,
            "aarch64" | "arm64" | "arm64e" => Arch::AArch64,
            "hexagon" => Arch::Hexagon,
            name if (name.starts_with("arm") || name.starts_with("thumb")) && is_plain_arm(name) => target.arm(name),
            name => bail!("the target `{name}`"),
        };
        Ok(target)
    }

    fn arm(&self, name: &str) -> Arch {
        let version = name.trim_start_matches("arm").trim_start_matches("thumb");
        let has_thumb2 = ["v6t2", "v7", "v8", "v9"].iter().any(|new| version.starts_with(new))
            || ["cortex-a", "cortex-r", "cortex-m3", "cortex-m4", "cortex-m7", "arm1156"]
                .iter()
                .any(|new| self.cpu.starts_with(new));
        let is_thumb = name.starts_with("thumb") || version.contains('m');
        if !self.feature("thumb-mode").unwrap_or(is_thumb) {
            Arch::Arm
        } else if self.feature("thumb2").unwrap_or(has_thumb2 && version != "v8m.base") {
            Arch::Thumb2
        } else {
            Arch::Thumb1
        }
    }

    /// Whether the feature is switched on or off, if it is named. The last mention counts.
    pub fn feature(&self, name: &str) -> Option<bool> {
        let mention = self.features.rsplit(',').find(|mention| mention.trim_start_matches(['+', '-']) == name)?;
        Some(!mention.starts_with('-'))
    }

    /// The length of an HVX vector, if there are any.
    pub fn hvx_bytes(&self) -> Option<u32> {
        let length = |mention: &str| mention.strip_prefix("+hvx-length")?.strip_suffix('b')?.parse().ok();
        self.features
            .rsplit(',')
            .find_map(length)
            .filter(|bytes| self.arch == Arch::Hexagon && [64, 128].contains(bytes))
    }

    pub fn pointer(&self) -> Type {
        Type::int(if matches!(self.arch, Arch::AArch64 | Arch::X86_64) { 64 } else { 32 })
    }

    /// The type of the amount by which a value of this type is shifted.
    pub fn shift_amount(&self, shifted: Type) -> Type {
        match self.arch {
            _ if shifted.is_vector() => shifted,
            Arch::X86_64 => Type::int(8),
            _ => self.pointer(),
        }
    }
}

/// Neither big-endian nor `arm64_32`.
fn is_plain_arm(name: &str) -> bool {
    !name.contains("eb") && !name.starts_with("arm64")
}
