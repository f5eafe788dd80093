//! The examples at the end of each `--help`. A test runs each through the parser.

pub const WINDOW: &str = "\
Examples:
  dagscope f.ll                                   # step through f.ll in the window
  dagscope f.ll -f main -- -mtriple=aarch64 -O1   # one function, with flags for llc
  dagscope test.ll --run-line 2                   # an LLVM test, with its second RUN line
  dagscope f.c --frontend-flags='-O1 -DN=4'       # C, C++ or Rust, through its compiler
  dagscope debug.log                              # a log of llc -debug
  dagscope steps f.ll --changed                   # list the steps that change the graph
  dagscope show f.ll --step 18 --diff -o t.svg    # draw one step
  dagscope record f.ll -o f.dagtrace              # save a trace that opens without LLVM
  dagscope examples --into examples               # some inputs to try";

pub const RECORD: &str = "\
Examples:
  dagscope record f.ll -o f.dagtrace --asm f.s             # the trace, and the assembly
  dagscope record f.ll -o f.dagtrace -- -mtriple=aarch64   # with flags for llc
  dagscope record all.dagtrace -f main -o main.dagtrace    # one function of a trace";

pub const STEPS: &str = "\
Examples:
  dagscope steps f.ll --changed                 # the steps that change the graph
  dagscope steps f.ll --find 'op:shl on:make'   # who makes a shift
  dagscope steps f.ll --into 9                  # a legalizer's work, node by node
  dagscope steps f.dagtrace --json              # for a script";

pub const SHOW: &str = "\
Examples:
  dagscope show f.ll --step 18 --diff                 # what one step changed
  dagscope show f.ll --step 18 --around t8 -o t.svg   # a picture of one node's neighbours
  dagscope show f.ll --step 0..last -o steps.html     # a page for a bug report";

pub const SCREENSHOT: &str = "\
Examples:
  dagscope screenshot f.ll --step 18 -o window.png           # the window at one step
  dagscope screenshot f.ll --script keys.txt -o window.png   # after some keys and clicks";

pub const WHY: &str = "\
Examples:
  dagscope why f.ll --step 18 t14                        # a node of the block that step 18 is in
  dagscope why f.c f.c:6                                 # what a source line became
  dagscope why f.c 'eor w8, w9'                          # an instruction, or asm:42
  dagscope why f.ll --pass indvars --step last %i.wide   # a value of IR";

pub const WHY_NOT: &str = "\
Examples:
  dagscope why-not f.ll --want umaddl               # the nearest miss of an instruction
  dagscope why-not f.ll --step 40                   # what a selection or a pop tried
  dagscope why-not f.ll --step 40 --other-step 12   # beside a pop at which the fold fires";

pub const CHECK: &str = "\
Examples:
  dagscope check f.ll                 # why llc hangs or cannot select
  dagscope check f.ll --semantics     # find a wrong combine
  dagscope check f.ll --prove         # the same, with an SMT solver
  dagscope check f.ll --prove --run   # and compare what the code does with its IR
  dagscope check f.ll --expect loop   # as a test";

pub const REDUCE: &str = "\
Examples:
  dagscope reduce f.ll -o small.ll         # a crash, a loop or a failed selection
  dagscope reduce f.ll --run -o small.ll   # a miscompile";

pub const COMPARE: &str = "\
Examples:
  dagscope compare old.dagtrace new.dagtrace                            # two recordings
  dagscope compare f.ll --other-llc build/bin/llc                       # before and after a patch
  dagscope compare f.ll --override isDesirableToCommuteWithShift=true   # if a hook said yes";

pub const BISECT: &str = "\
Examples:
  dagscope bisect f.ll --run                                # the combine that breaks a function
  dagscope bisect f.ll --test 'cc {} -o {}.out && {}.out'   # the combine that breaks a program
  dagscope bisect f.ll --test '! grep -q imul {}'           # the one that brings an instruction in";

pub const DEBUG: &str = "\
Examples:
  dagscope debug f.ll --step 18                   # gdb, just before that step
  dagscope debug f.ll --step 18 --batch --ex bt   # only the call stack";

pub const PROFILE: &str = "\
Examples:
  dagscope profile f.ll                       # the costliest rules
  dagscope profile f.ll --by function --all   # every function";

pub const DOCTOR: &str = "\
Examples:
  dagscope doctor                       # the LLVM that recording would use
  dagscope doctor --llc build/bin/llc   # your own build";

pub const EXAMPLES: &str = "\
Examples:
  dagscope examples                             # list them
  dagscope examples arm-shift.ll | dagscope -   # open one in the window
  dagscope examples --into assets/examples      # put them where the manual's commands look";

pub const COMPLETIONS: &str = "\
Examples:
  dagscope completions bash > ~/.local/share/bash-completion/completions/dagscope
  dagscope completions zsh > ~/.zfunc/_dagscope   # a folder of $fpath
  dagscope completions fish > ~/.config/fish/completions/dagscope.fish";
