#!/usr/bin/env bash
# Runs the probe inside an AArch64 build of LLVM, on an x86-64 Debian machine: Debian's arm64 packages run under QEMU,
# and dagscope itself stays native. Not part of CI. The packages are unpacked into target/aarch64, not installed.
#
#   tests/aarch64-host.sh [DAGSCOPE]
set -Eeuo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
dagscope=$(realpath -e "${1:-$checkout/target/debug/dagscope}")
folder=$checkout/target/aarch64
examples=$checkout/assets/examples
export CXX=${CXX:-aarch64-linux-gnu-g++} DAGSCOPE_LLC=$folder/bin/llc DAGSCOPE_CACHE=${DAGSCOPE_CACHE:-$folder/cache}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "Failed at line $LINENO: $BASH_COMMAND" >&2' ERR

main() {
    install_tools
    [[ -d $folder/root ]] || unpack_llvm
    write_wrappers
    cd "$scratch"
    check_detours
    "$dagscope" doctor --llc "$DAGSCOPE_LLC"
    for example in arm-shift aarch64-bitfield hvx-permute x86-miscompile; do
        check_recording "$example"
    done
    check_rule_names
    check_skip
    check_indvars
    echo "The probe works on AArch64."
}

install_tools() {
    command -v aarch64-linux-gnu-g++ >/dev/null && command -v qemu-aarch64 >/dev/null && return
    local sudo=()
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" apt-get install -qq --no-install-recommends g++-aarch64-linux-gnu qemu-user
}

# With lists of its own and nothing installed, apt fetches every dependency, and leaves the machine's state alone.
unpack_llvm() {
    local apt=$folder/apt package
    local options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=true
        -o "Dir::State=$apt" -o "Dir::State::status=$apt/status" -o "Dir::Cache=$apt")
    mkdir -p "$apt"/{lists,archives}/partial
    touch "$apt/status"
    # The machine's hooks would act on the machine's own caches.
    echo '#clear APT::Update::Post-Invoke; #clear APT::Update::Post-Invoke-Success;' >"$apt/no-hooks.conf"
    apt-get -c "$apt/no-hooks.conf" "${options[@]}" update
    apt-get "${options[@]}" install --download-only --no-install-recommends llvm-22 llvm-22-dev
    for package in "$apt"/archives/*.deb; do
        dpkg -x "$package" "$apt/root"
    done
    mv "$apt/root" "$folder/root"
    rm -r "$apt"
}

# With -0, llc gives the wrapper as its name, so that dagscope looks for the other tools among the wrappers.
write_wrappers() {
    local tool
    mkdir -p "$folder/bin"
    for tool in llc llvm-config opt; do
        cat >"$folder/bin/$tool" <<END
#!/bin/sh
exec qemu-aarch64 -0 "\$0" -L "$folder/root" "$folder/root/usr/lib/llvm-22/bin/$tool" "\$@"
END
        chmod +x "$folder/bin/$tool"
    done
}

# The functions that the probe hooks in Debian's LLVM all start by saving registers. Another build's may not.
check_detours() {
    local llvm=$folder/root/usr/lib/llvm-22
    "$CXX" -std=c++17 -I"$checkout/src/record/llvm/probe" -I"$llvm/include" \
        "$checkout/tests/fixtures/aarch64-detours.cpp" "$llvm"/lib/libLLVM{Support,Demangle}.a -o detours
    qemu-aarch64 -L "$folder/root" detours
}

record() {
    "$dagscope" record --engine llvm "$examples/$1.ll" "${@:2}"
}

check_recording() {
    record "$1" --verify -o "$1.dagtrace" --asm "$1.s"
    "$DAGSCOPE_LLC" "$examples/$1.ll" -o - | diff - "$1.s"
    "$dagscope" steps "$1.dagtrace" --changed --json >>changes.json
}

# An inferred name does not count: it needs neither a call stack nor the archives.
check_rule_names() {
    local pops named
    pops=$(grep -c '"kind":"combine"' changes.json)
    named=$(grep -c '"kind":"combine".*"rule":"[^"]*","rule_inferred":false' changes.json)
    echo "$named of $pops changing pops are named by their call stack."
    ((named * 4 >= pops * 3))
}

check_skip() {
    local counter
    counter=$("$dagscope" steps arm-shift.dagtrace --json | grep -F PerformSHLSimplify | grep -oP '"counter":\K\d+')
    record arm-shift --verify --skip "$counter" -o skipped.dagtrace --asm skipped.s
    grep -F '#173' arm-shift.s
    grep -F '#1384' skipped.s
}

check_indvars() {
    record two-ivs --pass indvars -o two-ivs.dagtrace --asm two-ivs.ll
    "$folder/bin/opt" -S -passes=indvars "$examples/two-ivs.ll" | diff - two-ivs.ll
    "$dagscope" steps two-ivs.dagtrace --changed | grep -F widen
}

main
