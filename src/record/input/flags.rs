//! Which llc flags may come from a file. A RUN line or a trace is untrusted, and other flags load code and
//! write files. Each is listed by its whole name, since even `-x86-...` has one that loads a plugin.

/// Their value may be the next word.
const OPTIONS: &str = "mtriple march mcpu mattr mtune target-abi float-abi meabi relocation-model code-model \
    frame-pointer thread-model exception-model fp-contract denormal-fp-math denormal-fp-math-f32 O \
    regalloc pre-RA-sched fast-isel-abort global-isel-abort large-data-threshold tls-size align-loops \
    output-asm-variant tail-predication pipeliner-max-stages min-jump-table-entries max-jump-table-size \
    aarch64-neon-syntax aarch64-sve-vector-bits-min aarch64-sve-vector-bits-max arm-implicit-it \
    hexagon-small-data-threshold hexagon-hvx-widen mips-compact-branches mips-ssection-threshold \
    nvptx-prec-divf32 nvptx-fma-level ppc-gpr-icmps riscv-v-vector-bits-min riscv-v-vector-bits-max \
    riscv-v-fixed-length-vector-lmul-max x86-asm-syntax";

const SWITCHES: &str = "O0 O1 O2 O3 fast-isel global-isel function-sections data-sections \
    emulated-tls enable-tlsdesc tailcallopt stackrealign stack-symbol-ordering force-dwarf-frame-section \
    verify-machineinstrs asm-verbose asm-show-inst show-mc-encoding no-integrated-as \
    enable-unsafe-fp-math enable-no-infs-fp-math enable-no-nans-fp-math enable-no-signed-zeros-fp-math \
    enable-no-trapping-fp-math combiner-global-alias-analysis combiner-store-merging combiner-use-tbaa \
    early-live-intervals enable-ipra enable-machine-outliner enable-misched enable-post-misched enable-pipeliner \
    enable-shrink-wrap enable-subreg-liveness enable-tail-merge pipeliner-experimental-cg \
    disable-block-placement disable-branch-fold disable-cgp disable-cgp-branch-opts disable-constant-hoisting \
    disable-lsr disable-machine-cse disable-machine-licm disable-machine-sink disable-peephole disable-post-ra \
    disable-tail-calls disable-tail-duplicate simplifycfg-require-and-preserve-domtree \
    aarch64-enable-atomic-cfg-tidy aarch64-enable-collect-loh arm-atomic-cfg-tidy \
    amdgpu-enable-delay-alu amdgpu-enable-lower-module-lds amdgpu-enable-vopd amdgpu-scalarize-global-loads \
    amdgpu-sdwa-peephole disable-promote-alloca-to-lds disable-promote-alloca-to-vector \
    disable-hsdr hexagon-autohvx hexagon-initial-cfg-cleanup hexagon-instsimplify mfix4300 nvptx-short-ptr \
    disable-ppc-sco enable-ppc-gen-scalar-mass ppc-asm-full-reg-names ppc-disable-perfect-shuffle ppc-vsr-nums-as-vr \
    riscv-no-aliases disable-wasm-fallthrough-return-opt wasm-disable-explicit-locals wasm-enable-eh \
    wasm-keep-registers";

/// Splits flags into those that only choose a target or a kind of code, and the rest.
pub fn harmless(flags: &[String]) -> (Vec<String>, Vec<String>) {
    let is_in = |list: &str, name: &str| list.split_whitespace().any(|known| known == name);
    let (mut kept, mut dropped) = (Vec::new(), Vec::new());
    let mut flags = flags.iter();
    while let Some(flag) = flags.next() {
        if is_in(OPTIONS, name(flag)) && !flag.contains('=') {
            // Joined, or llc would read a value that starts with `@` as a file of options.
            kept.extend(flags.next().map(|value| format!("{flag}={value}")));
        } else if is_in(OPTIONS, name(flag)) || is_in(SWITCHES, name(flag)) {
            kept.push(flag.clone());
        } else {
            dropped.push(flag.clone());
        }
    }
    (kept, dropped)
}

pub fn is_in_every_llc(flag: &str) -> bool {
    matches!(name(flag), "mtriple" | "march" | "mcpu" | "mattr" | "O0" | "O1" | "O2" | "O3" | "verify-machineinstrs")
}

/// `mcpu` of `--mcpu=a`. Empty for a word that is no flag.
pub fn name(flag: &str) -> &str {
    let option = flag.strip_prefix("--").or(flag.strip_prefix('-')).unwrap_or("");
    option.split_once('=').map_or(option, |(name, _)| name)
}

/// The values given for one of the listed options, in order.
pub fn values(flags: &[String], option: &str) -> Vec<String> {
    let given = harmless(flags).0.into_iter().filter(|flag| name(flag) == option);
    given.filter_map(|flag| Some(flag.split_once('=')?.1.to_owned())).collect()
}

/// Whether `later` takes the place of `earlier`. Features add up instead, and `-march` would undo a later triple.
pub fn overrides(later: &str, earlier: &str) -> bool {
    let is_level = |name: &str| matches!(name, "O" | "O0" | "O1" | "O2" | "O3");
    match (name(later), name(earlier)) {
        ("mattr", _) => false,
        ("mtriple", "march") => true,
        (later, earlier) => later == earlier || is_level(later) && is_level(earlier),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_target_and_code_generation_flags_are_repeated() {
        let flags = "-mtriple armv7 --mcpu=a -O1 -load=x.so -load y.so @more -mattr @f -fast-isel=0 mcpu=b -mcpux=c";
        let (kept, dropped) = harmless(&flags.split(' ').map(String::from).collect::<Vec<_>>());
        assert_eq!(kept.join(" "), "-mtriple=armv7 --mcpu=a -O1 -mattr=@f -fast-isel=0");
        assert_eq!(dropped.join(" "), "-load=x.so -load y.so @more mcpu=b -mcpux=c");
    }
}
