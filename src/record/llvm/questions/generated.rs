//! Names are nowhere in a binary, but an llc in its build tree has TableGen's output beside it.

use std::fs;
use std::path::Path;

use regex::Regex;

use crate::trace::MatcherQueryKind;

/// The text of a target's `GenDAGISel.inc`.
pub struct GeneratedSelector(String);

impl GeneratedSelector {
    pub fn beside(llc: &Path, backend: &str) -> Option<GeneratedSelector> {
        generated_selector(backend, llc).map(GeneratedSelector)
    }

    pub fn name(&self, kind: MatcherQueryKind, index: u32) -> Option<String> {
        name_in(&self.0, kind, index)
    }

    /// Of the pattern whose output begins at this index. A release build leaves these comments out.
    pub fn pattern(&self, index: u32) -> Option<String> {
        let start = Regex::new(&format!(r"/\* *{index}\*/")).ok()?.find(&self.0)?.end();
        let line = self.0[start..].split_once("// Src: ")?.1.lines().next()?;
        let pattern = line.rsplit_once(" - Complexity")?.0.replace("Predicate_", "");
        Some(Regex::new(r":\{[^}]*\}").ok()?.replace_all(&pattern, "").into_owned())
    }

    /// `File.td:25`. Only `-instrument-coverage` numbers the patterns and lists their places.
    pub fn place(&self, number: u32) -> Option<String> {
        let line = self.0.split_once("INCLUDE_PATH_TABLE[] = {\n")?.1.lines().nth(number as usize)?;
        Some(line.trim_matches(['"', ',', ' ']).rsplit('/').next()?.to_owned())
    }
}

fn generated_selector(backend: &str, llc: &Path) -> Option<String> {
    let llc = llc.canonicalize().ok()?;
    let targets = fs::read_dir(llc.parent()?.parent()?.join("lib/Target")).ok()?;
    let mut files = targets.flatten().map(|folder| folder.path().join(format!("{backend}GenDAGISel.inc")));
    let file = files.find(|file| file.exists())?;
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    // A newer file may number its cases differently.
    (modified(&file)? <= modified(&llc)?).then(|| fs::read_to_string(file).ok())?
}

fn name_in(source: &str, kind: MatcherQueryKind, index: u32) -> Option<String> {
    let (_, rest) = source.split_once(&format!("DAGISEL_CLASS_COLONCOLON {}(", kind.function()))?;
    let (body, _) = rest.split_once("#endif // GET_DAGISEL_BODY")?;
    let label = format!("\n  case {index}:");
    let mut cases = body.match_indices(&label).map(|(at, _)| &body[at + label.len()..]);
    match kind {
        MatcherQueryKind::PatternPredicate => {
            let (condition, _) = cases.next()?.strip_prefix(" return ")?.split_once(";\n")?;
            Some(condition.split_whitespace().collect::<Vec<_>>().join(" "))
        }
        // A predicate's own code may have cases too, but none of those starts with this comment.
        MatcherQueryKind::NodePredicate | MatcherQueryKind::NodePredicateWithOperands => cases.find_map(|case| {
            let names = case.lines().skip(1).map_while(|line| line.trim().strip_prefix("// Predicate_"));
            Some(names.collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty())
        }),
        MatcherQueryKind::ComplexPattern => {
            let mut lines = cases.next()?.lines().take(4).map(str::trim);
            let call = lines.find_map(|it| it.strip_prefix("return ").or(it.strip_prefix("bool Succeeded = ")))?;
            Some(call.split_once('(')?.0.to_owned())
        }
    }
}

#[cfg(all(test, feature = "llvm-tests"))]
mod tests {
    use super::*;

    #[test]
    fn only_a_generated_file_that_llc_was_built_after_is_believed() {
        let tree = tempfile::tempdir().unwrap();
        let write = |name: &str, seconds: u64| {
            let path = tree.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds);
            fs::File::create(&path).unwrap().set_modified(time).unwrap();
            path
        };
        write("lib/Target/PowerPC/PPCGenDAGISel.inc", 2000);
        assert!(generated_selector("PPC", &write("bin/llc", 3000)).is_some());
        assert!(generated_selector("X86", &write("bin/llc", 3000)).is_none());
        assert!(generated_selector("PPC", &write("bin/llc", 1000)).is_none());
    }

    #[test]
    fn each_kind_of_question_is_named_from_tablegens_output() {
        let mut tablegen = std::process::Command::new("llvm-tblgen-22");
        tablegen.args([
            "-gen-dag-isel",
            "-instrument-coverage",
            "-I/usr/include/llvm-22",
            "tests/fixtures/toy-target.td",
        ]);
        let source = String::from_utf8(tablegen.output().unwrap().stdout).unwrap();
        let names = MatcherQueryKind::ALL.map(|kind| name_in(&source, kind, 0).unwrap());
        assert_eq!(names, ["(Subtarget->hasMultiply())", "small", "apart", "selectAddress"]);
        assert!(MatcherQueryKind::ALL.iter().all(|&kind| name_in(&source, kind, 1).is_none()));
        let selector = GeneratedSelector(source);
        assert_eq!(selector.pattern(46).unwrap(), "(add GPR:$a, (imm)<<P:small>>:$b)");
        assert_eq!(selector.place(2).unwrap(), "toy-target.td:23");
    }
}
