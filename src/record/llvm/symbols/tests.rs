use super::short_name::{agreed_name, short_name};

#[test]
fn a_short_name_keeps_only_the_class_and_the_function() {
    for (symbol, name) in [
        ("_ZN12_GLOBAL__N_111DAGCombiner8visitSHLEPN4llvm6SDNodeE", "DAGCombiner::visitSHL"),
        ("_ZL13combineSelectPN4llvm6SDNodeE.isra.0.cold", "combineSelect"),
        (
            "_ZN12_GLOBAL__N_111DAGCombiner8visitMULIN4llvm17EmptyMatchContextEEENS2_7SDValueEPNS2_6SDNodeE",
            "DAGCombiner::visitMUL",
        ),
        ("_ZZNK12_GLOBAL__N_111DAGCombiner8mayAliasEPN4llvm6SDNodeES3_ENK3$_0clES3_", "DAGCombiner::mayAlias"),
        ("_ZZL4foldiENKUliE_clEi", "fold"),
        ("_ZN4llvm3BoxIiEclEv", "Box::operator()"),
        ("abort", "abort"),
    ] {
        assert_eq!(short_name(symbol), name);
    }
}

#[test]
fn functions_that_share_their_code_have_a_name_only_if_they_agree() {
    assert_eq!(agreed_name(vec!["_Z4foldi", "_Z4foldl"]).unwrap(), "fold");
    assert_eq!(agreed_name(vec!["__libc_malloc", "malloc"]).unwrap(), "malloc");
    assert_eq!(agreed_name(vec!["_Z4foldi", "_Z5otheri"]), None);
    assert_eq!(agreed_name(vec![]), None);
}

#[cfg(feature = "llvm-tests")]
mod built {
    use std::path::Path;
    use std::process::Command;

    use tempfile::TempDir;

    use super::super::archives::Archives;
    use super::super::binary::Binary;

    const SOURCE: &str = "extern \"C\" int outside(int);
static inline __attribute__((always_inline)) int helper(int x) {
  return outside(x) * 3;
}
#define HIDDEN __attribute__((visibility(\"hidden\")))
int exported(int x) { return outside(x) + 1; }
HIDDEN int fold(int x) {
  return helper(x) + outside(x + 2) * outside(x + 9);
}
HIDDEN int twin(int x) { return outside(x) * outside(x + 5) + 77; }
HIDDEN int otherTwin(int x) { return outside(x) * outside(x + 5) + 77; }
";

    fn shell(folder: &Path, script: &str) -> String {
        let output = Command::new("sh").args(["-ec", script]).current_dir(folder).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Makes `full.so`, its debug file `lib.debug`, the stripped `lib.so` and the archive `lib.a`.
    fn build(link_flags: &str) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("fold.cpp"), SOURCE).unwrap();
        let script = format!(
            "g++ -O1 -g -fPIC -c fold.cpp; ar rc lib.a fold.o; g++ -shared {link_flags} fold.o -o full.so
             objcopy --only-keep-debug --compress-debug-sections full.so lib.debug; strip full.so -o lib.so"
        );
        shell(folder.path(), &script);
        folder
    }

    /// The frames at the first call in a function, whose address objdump gives.
    fn frames(folder: &Path, library: &str, symbol: &str, archives: Option<&Archives>) -> Vec<String> {
        let listing = shell(folder, &format!("objdump --disassemble={symbol} full.so"));
        let call = listing.lines().find(|line| line.contains("<outside@plt>")).unwrap();
        let address = u64::from_str_radix(call.split(':').next().unwrap().trim(), 16).unwrap();
        let binary = Binary::open(&folder.join(library), &folder.join("system")).unwrap();
        binary.frames(address, archives).iter().map(ToString::to_string).collect()
    }

    const WITH_LINES: [&str; 2] = ["helper at fold.cpp:3 (inlined)", "fold at fold.cpp:8"];

    #[test]
    fn debug_information_is_found_in_the_file_and_by_build_id() {
        let folder = build("-Wl,--build-id=0xabcdef01");
        let fold = |library| frames(folder.path(), library, "_Z4foldi", None);
        assert_eq!(fold("full.so"), WITH_LINES);
        assert_eq!(fold("lib.so"), ["unknown"], "the exported function before it is not its name");
        shell(folder.path(), "mkdir -p system/.build-id/ab; mv lib.debug system/.build-id/ab/cdef01.debug");
        assert_eq!(fold("lib.so"), WITH_LINES);
        shell(folder.path(), "g++ -shared -Wl,--build-id=0x1234 fold.o -o system/.build-id/ab/cdef01.debug");
        assert_eq!(fold("lib.so"), ["unknown"], "a debug file of another build was used");
    }

    #[test]
    fn a_debug_link_is_followed_unless_its_file_has_changed() {
        let folder = build("-Wl,--build-id=none");
        shell(folder.path(), "objcopy --add-gnu-debuglink=lib.debug lib.so; mkdir .debug; mv lib.debug .debug");
        assert_eq!(frames(folder.path(), "lib.so", "_Z4foldi", None), WITH_LINES);
        shell(folder.path(), "echo >>.debug/lib.debug");
        assert_eq!(frames(folder.path(), "lib.so", "_Z4foldi", None), ["unknown"]);
    }

    #[test]
    fn an_archive_names_a_stripped_function_unless_another_has_the_same_code() {
        let folder = build("");
        let archives = Archives::uncached(vec![folder.path().join("lib.a")]);
        let name = |symbol| frames(folder.path(), "lib.so", symbol, Some(&archives));
        assert_eq!(name("_Z4foldi"), ["fold"]);
        assert_eq!(name("_Z8exportedi"), ["exported"]);
        assert_eq!(name("_Z4twini"), ["unknown"]);
    }
}
