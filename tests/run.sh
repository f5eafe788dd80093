#!/usr/bin/env bash
# Runs every check and test. On Debian it first installs what is missing, as root or through sudo.
set -euo pipefail
cd "$(dirname "$0")/.."

# zlib and zstd are what LLVM's static libraries link against.
packages=(llvm-22 llvm-22-dev clang-22 clang-format-22 g++ zlib1g-dev libzstd-dev python3-venv chromium gdb lldb-22
    lld-22 qemu-user llvm-19-dev libc++-22-dev libc++abi-22-dev z3 nodejs)
llvmlite=0.50.0
# It holds LLVM 14, with assertions.
old_llvmlite=0.43.0
ruff=0.17.8
z3=5.5.0.0
corpus=${DAGSCOPE_CORPUS:-../shared/corpus}
venv=$PWD/target/venv
probe=src/record/llvm/probe

main() {
    install_packages
    install_python_tools
    install_old_llvmlite
    check_rust
    check_cpp
    check_python
    run_tests
}

announce() {
    printf '\n== %s\n' "$*"
}

install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        announce "This is not Debian, so the equivalents of these must be installed already: ${packages[*]}"
        return
    fi
    local package missing=() as_root=()
    for package in "${packages[@]}"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    announce "Installing ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${missing[@]}"
}

install_python_tools() {
    local pins=("llvmlite==$llvmlite" "ruff==$ruff" "z3-solver==$z3")
    "$venv/bin/python" -m pip install --quiet --no-index "${pins[@]}" 2>/dev/null && return
    announce "Installing ${pins[*]} in $venv"
    python3 -m venv --clear "$venv"
    "$venv/bin/python" -m pip install --quiet --only-binary :all: "${pins[@]}"
}

install_old_llvmlite() {
    [[ -d $venv/llvmlite-14/llvmlite ]] && return
    announce "Installing llvmlite $old_llvmlite beside it"
    # The wheel is tagged for old Pythons, but loads its LLVM through ctypes and so runs on any.
    "$venv/bin/python" -m pip install --quiet --only-binary :all: --python-version 3.12 \
        --target "$venv/llvmlite-14" "llvmlite==$old_llvmlite"
}

check_rust() {
    announce "rustfmt and clippy"
    if ! command -v cargo >/dev/null; then
        echo "cargo was not found. Install Rust with rustup; Cargo.toml gives the oldest version that will do." >&2
        exit 1
    fi
    if command -v rustup >/dev/null && ! { cargo fmt --version && cargo clippy --version; } >/dev/null 2>&1; then
        rustup component add rustfmt clippy
    fi
    cargo fmt --check
    cargo clippy --locked --all-targets --test versions --all-features -- --deny warnings
    cargo clippy --locked --all-targets --no-default-features -- --deny warnings
}

check_cpp() {
    announce "clang-format, and the probes with -Wall -Werror"
    find src tests \( -name '*.cpp' -o -name '*.h' \) -exec clang-format-22 --dry-run --Werror {} +
    local llvm_flags source
    read -ra llvm_flags <<<"$(llvm-config-22 --cxxflags)"
    # The flags of probe_cache.rs. -isystem overrides -I, which keeps LLVM's own warnings out.
    local compile=(g++ "${llvm_flags[@]}" -isystem "$(llvm-config-22 --includedir)" -Wall -Werror
        -O2 -shared -fPIC -fno-rtti -fno-access-control -fno-strict-aliasing -I "$probe" -o /dev/null)
    for source in "$probe/probe.cpp" src/record/llvm/indvars/probe/indvars.cpp; do
        "${compile[@]}" "$source" -DNDEBUG
        "${compile[@]}" "$source" -UNDEBUG -fsyntax-only
    done
}

check_python() {
    announce "ruff"
    "$venv/bin/ruff" format --no-cache --line-length 120 --check .
    "$venv/bin/ruff" check --no-cache --line-length 120 --extend-select ANN,B,I,UP .
}

run_tests() {
    announce "Tests without the window"
    cargo test --locked --no-default-features --test headless
    announce "Tests"
    "$venv/bin/python" -B tests/corpus/test_make_corpus.py
    if [[ -f $corpus/manifest.tsv ]]; then
        cargo test --locked --no-fail-fast --features corpus-tests
    else
        cargo test --locked --no-fail-fast --features llvm-tests
        announce "The corpus tests did NOT run: there is no $corpus. docs/testing.md says how to make one. Everything else passed."
    fi
}

main
