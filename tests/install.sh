#!/usr/bin/env bash
# Installs dagscope as a user would, from the package and from a git URL, and has each binary do the main job outside
# the checkout with an empty cache. It needs LLVM 22, and takes minutes. The git URL gives what is committed.
#
#   tests/install.sh [PROFILE [TARGET-FOLDER [CARGO-OPTION]...]]
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
profile=${1:-release}
target=$(realpath -m "${2:-$checkout/target}")
options=("${@:3}")
# The sources and the manual pack to 1.1 MB. The pictures, which must stay out, would add 0.9 MB.
largest_package=1500000
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

main() {
    cd "$checkout"
    cargo package --quiet --locked --allow-dirty --no-verify --target-dir "$scratch"
    cd "$scratch"
    local size
    size=$(stat -c %s package/dagscope-*.crate)
    echo "The package has $size bytes."
    ((size <= largest_package))
    tar -xzf package/dagscope-*.crate
    install from-package --path dagscope-*/
    rm -r dagscope-*/
    main_job from-package
    install from-git --git "file://$checkout" --rev "$(git -C "$checkout" rev-parse HEAD)" dagscope
    main_job from-git
}

# Cargo takes a build of dagscope from any of its sources for a fresh build of the others.
forget_dagscope() {
    cargo clean --quiet --manifest-path "$checkout/Cargo.toml" -p dagscope --profile "$profile" --target-dir "$target"
}

install() {
    forget_dagscope
    cargo install --locked --profile "$profile" --target-dir "$target" --root "$scratch/$1" "${options[@]}" "${@:2}"
    forget_dagscope
}

main_job() (
    cd "$scratch/$1"
    export PATH=$PWD/bin:$PATH DAGSCOPE_CACHE=$PWD/cache
    dagscope examples --into examples
    dagscope doctor
    dagscope record examples/arm-shift.ll --engine llvm -o arm.dagtrace
    dagscope show arm.dagtrace --step 18 --diff | grep -F 't15: i32 = shl t14, Constant:i32<3>'
    dagscope show arm.dagtrace --step 0..last -o steps.html
    dagscope screenshot arm.dagtrace --step 18 -o window.png
    dagscope check examples/two-ivs.ll --engine llvm --pass indvars
    dagscope examples commute-hook.ll | dagscope check - --without commute-hook --expect loop >/dev/null
    echo "The binary $1 works."
)

main
