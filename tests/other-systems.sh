#!/usr/bin/env bash
# Checks that the library and the binary compile without a warning for macOS and Windows. Nothing is linked or run.
# Not part of CI. rustup adds a target that is missing; any other installed standard library for it will do as well.
#
#   tests/other-systems.sh [CARGO-OPTION]...
set -euo pipefail
cd "$(dirname "$0")/.."
messages=$(mktemp)
trap 'rm -f "$messages"' EXIT

for target in aarch64-apple-darwin x86_64-pc-windows-msvc; do
    [[ -d $(rustc --print target-libdir --target "$target") ]] || rustup target add "$target"
    # `-D warnings` in RUSTFLAGS would have every dependency checked anew.
    cargo check --locked --lib --bins --color never --target "$target" "$@" 2>&1 | tee "$messages"
    if grep -q '^warning' "$messages"; then
        echo "dagscope has warnings for $target." >&2
        exit 1
    fi
    echo "dagscope compiles for $target."
done
