//! What differs between the processors that code can be run for.

/// A system call's number goes in the first input, and its three arguments in the others.
pub struct Architecture {
    /// As qemu spells it.
    pub name: &'static str,
    /// A pattern for the first part of a triple.
    pub triple: &'static str,
    pub system_call: &'static str,
    pub constraints: &'static str,
    /// Linux's numbers of `read`, `write`, `exit` and `munmap`.
    pub numbers: [u32; 4],
    pub family: Family,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    X86,
    AArch64,
    Arm,
    RiscV,
    PowerPc,
    SystemZ,
    Mips,
    LoongArch,
    Hexagon,
    Wasm,
}

const GENERIC: [u32; 4] = [63, 64, 93, 215];
const UNIX: [u32; 4] = [3, 4, 1, 91];
const O32: [u32; 4] = [4003, 4004, 4001, 4091];
const N64: [u32; 4] = [5000, 5001, 5058, 5011];

const fn row(name: &'static str, triple: &'static str, family: Family, numbers: [u32; 4]) -> Architecture {
    let (system_call, constraints) = match family {
        Family::X86 if numbers[0] == 0 => ("syscall", "={rax},{rax},{rdi},{rsi},{rdx},~{rcx},~{r11}"),
        Family::X86 => ("int $$0x80", "={eax},{eax},{ebx},{ecx},{edx}"),
        Family::AArch64 => ("svc #0", "={x0},{x8},{x0},{x1},{x2}"),
        // In Thumb code, r7 is the frame pointer.
        Family::Arm => {
            ("mov r12, r7\\0Amovs r7, r3\\0Asvc #0\\0Amov r7, r12", "={r0},{r3},{r0},{r1},{r2},~{r12},~{cc}")
        }
        Family::RiscV => ("ecall", "={x10},{x17},{x10},{x11},{x12}"),
        Family::PowerPc => ("mr 0, 6\\0Asc", "={r3},{r6},{r3},{r4},{r5},~{r0},~{cr0}"),
        Family::SystemZ => ("svc 0", "={r2},{r1},{r2},{r3},{r4}"),
        Family::Mips => ("syscall", "={$2},{$2},{$4},{$5},{$6},~{$7}"),
        Family::LoongArch => ("syscall 0", "={r4},{r11},{r4},{r5},{r6}"),
        Family::Hexagon => ("trap0(#1)", "={r0},{r6},{r0},{r1},{r2}"),
        Family::Wasm => ("", ""),
    };
    Architecture { name, triple, system_call, constraints, numbers, family }
}

/// The first that matches is taken.
pub static ARCHITECTURES: [Architecture; 19] = [
    row("x86_64", "x86_64h?|amd64|x86-64", Family::X86, [0, 1, 60, 11]),
    row("i386", "i[3-9]86|x86", Family::X86, UNIX),
    row("aarch64", "aarch64|arm64e?", Family::AArch64, GENERIC),
    row("aarch64_be", "aarch64_be", Family::AArch64, GENERIC),
    row("armeb", "(arm|thumb)(eb.*|v.*eb)", Family::Arm, UNIX),
    row("arm", "(arm|thumb)(v.*)?|xscale", Family::Arm, UNIX),
    row("riscv32", "riscv32", Family::RiscV, GENERIC),
    row("riscv64", "riscv64", Family::RiscV, GENERIC),
    row("ppc", "(powerpc|ppc)(32|spe)?", Family::PowerPc, UNIX),
    row("ppc64", "(powerpc|ppc)64", Family::PowerPc, UNIX),
    row("ppc64le", "(powerpc|ppc)64le", Family::PowerPc, UNIX),
    row("s390x", "s390x|systemz", Family::SystemZ, UNIX),
    row("mips", "mips(isa32r6|r6|eb)?", Family::Mips, O32),
    row("mipsel", "mips(isa32r6|r6)?el", Family::Mips, O32),
    row("mips64", "mips(64|isa64r6|64r6)", Family::Mips, N64),
    row("mips64el", "mips(64|isa64r6|64r6)el", Family::Mips, N64),
    row("loongarch64", "loongarch64", Family::LoongArch, GENERIC),
    row("hexagon", "hexagon", Family::Hexagon, GENERIC),
    row("wasm32", "wasm32", Family::Wasm, GENERIC),
];

impl Architecture {
    pub fn of(triple: &str) -> Option<&'static Architecture> {
        let name = triple.split('-').next()?;
        let matches =
            |it: &&Architecture| regex::Regex::new(&format!("^({})$", it.triple)).is_ok_and(|it| it.is_match(name));
        ARCHITECTURES.iter().find(matches)
    }

    pub fn is_host(&self) -> bool {
        self.name == std::env::consts::ARCH && matches!(self.family, Family::X86 | Family::AArch64)
    }

    /// The program that runs its code, and Debian's package of it.
    pub fn runner(&self) -> (String, &'static str) {
        if self.family == Family::Wasm {
            ("node".into(), "nodejs")
        } else {
            (format!("qemu-{}", self.name), "qemu-user")
        }
    }

    pub fn linker(&self) -> &'static str {
        if self.family == Family::Wasm { "wasm-ld" } else { "ld.lld" }
    }
}
