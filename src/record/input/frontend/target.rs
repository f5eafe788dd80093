//! The target that llc's flags choose. A front end must know it, since its choice of types and of a CPU is in the IR.

use crate::record::input::flags::values;

pub struct Target {
    /// `None` for this machine.
    pub triple: Option<String>,
    pub cpu: Option<String>,
    /// Each with its sign.
    pub features: Vec<String>,
    pub abi: Option<String>,
    /// On ARM: whether floating-point arguments go in floating-point registers, if llc is told.
    pub has_hard_float_abi: Option<bool>,
}

impl Target {
    pub fn of(llc_flags: &[String]) -> Target {
        let last = |option| values(llc_flags, option).pop();
        let arch = last("march").map(|arch| match arch.as_str() {
            "x86" => "i686".to_owned(),
            "x86-64" => "x86_64".to_owned(),
            _ => arch,
        });
        let lists = values(llc_flags, "mattr");
        let features = lists.iter().flat_map(|list| list.split(',')).filter(|feature| !feature.is_empty());
        let signed = |name: &str| if name.starts_with(['+', '-']) { name.to_owned() } else { format!("+{name}") };
        Target {
            // -march keeps the system of llc's own triple.
            triple: last("mtriple").or(arch.filter(|arch| arch != std::env::consts::ARCH)),
            cpu: last("mcpu").filter(|cpu| cpu != "generic"),
            features: features.map(signed).collect(),
            abi: last("target-abi"),
            has_hard_float_abi: last("float-abi").filter(|abi| abi != "default").map(|abi| abi == "hard"),
        }
    }

    pub fn arch(&self) -> &str {
        self.triple.as_deref().and_then(|triple| triple.split('-').next()).unwrap_or(std::env::consts::ARCH)
    }

    pub fn is_arm(&self) -> bool {
        self.arch().starts_with("thumb") || self.arch().starts_with("arm") && !self.arch().starts_with("arm64")
    }

    /// Whether clang finds this machine's C library for the triple. It does not look for one without a system.
    pub fn is_host(&self) -> bool {
        let is_usual = |part: &str| matches!(part, "" | "unknown" | "pc" | "linux" | "gnu");
        self.arch() == std::env::consts::ARCH
            && self.triple.iter().all(|triple| triple.contains("-linux") && triple.split('-').skip(1).all(is_usual))
    }
}
