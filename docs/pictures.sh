#!/usr/bin/env bash
# Makes every picture in docs/images again. It needs LLVM 22 and pngquant.
# DAGSCOPE names a built binary; without it, cargo builds one.
set -euo pipefail
cd "$(dirname "$0")/.."

examples=assets/examples
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

main() {
    picture window "$examples/arm-shift.ll" --step 18 <<'END'
expect text 't8 or → t15 shl'
END
    picture links tests/fixtures/sha-rounds.c -- -mtriple=aarch64 <<'END'
resize 1440 900
key Z
click 'ror #11'
key Shift+G
expect text 'The step alone'
END
    picture history "$examples/arm-shift.ll" --step 18 <<'END'
click node t14
key 4
drag 'Upper right divider' 0 -70
drag 'Lower right divider' 0 -70
expect text ORRri
END
    picture legalize "$examples/legalize.ll" -f mul128 --step 22 -- -mtriple=riscv64 <<'END'
resize 1280 1000
key I
key N 2
expect text __multi3
END
    picture indvars "$examples/two-ivs.ll" --pass indvars --step 5 <<'END'
key C
expect text '%i.wide sext → %indvars.iv'
END
    picture search "$examples/arm-shift.ll" <<'END'
key Shift+B
type op:ORRri
key Enter
key Slash
type shl
key F4
key F5
expect text 'Breakpoint 1'
END
    wide_block 700 >"$scratch/wide.ll"
    picture huge-block "$scratch/wide.ll" <<'END'
key Period 12
expect text 'nodes hidden'
END
    picture lanes "$examples/shuffle-pairs.ll" --engine builtin --step 41 <<'END'
resize 1440 900
key 6
key F
expect text 'composed lane'
END
    picture miscompile "$examples/x86-miscompile.ll" <<'END'
resize 1440 1000
key V
key 0
drag 'Bottom divider' 0 170
key F
expect verdict differs
expect value t32 poison
END
    picture run tests/fixtures/wrong-code/aarch64-sve-cttz-elts.ll --run -- -mtriple=aarch64 -mattr=+sve <<'END'
resize 1440 1000
key F
expect text 'Next suspect'
END
    picture why-not tests/fixtures/missed/umaddl.ll --step 58 <<'END'
resize 1280 900
key I
wait
click Wanted
type umaddl
key Enter
wait
hover 'UMADDLrrr (i64 (add (mul node'
expect text 'failed at t28'
END
    picture text-dark "$examples/arm-shift.ll" --step 18 <<'END'
key Ctrl+T
key 5
key F
click node t15
END
}

# picture NAME ARGUMENTS..., with the script on standard input.
picture() {
    { echo 'resize 1280 800' && cat; } >"$scratch/script"
    ${DAGSCOPE:-cargo run --quiet --} screenshot --script "$scratch/script" -o "$scratch/full.png" "${@:2}"
    pngquant --nofs --speed 1 --strip --force --output "docs/images/$1.png" 128 "$scratch/full.png"
}

# One block of so many sums, shifts and exclusive ors.
wide_block() {
    echo 'target triple = "aarch64"'
    echo 'define i64 @wide(i64 %v0, i64 %v1, i64 %v2, i64 %v3) {'
    for ((i = 4; i <= $1; i++)); do
        echo "  %a$i = add i64 %v$((i - 1)), $((i * 37))"
        echo "  %s$i = shl i64 %a$i, $((i % 7 + 1))"
        echo "  %v$i = xor i64 %s$i, %v$((i - 2 - i % 3))"
    done
    echo "  ret i64 %v$1"
    echo '}'
}

main
