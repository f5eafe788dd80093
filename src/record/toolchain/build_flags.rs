//! How an LLVM was compiled. The probe has to be compiled in the same way.

use std::fs;
use std::path::{Path, PathBuf};

use super::llc::FoundLlc;
use super::search::newest_on_path;
use super::unusable::Lack;
use crate::record::child::output_of;

pub const LIBCXX: &str = "-stdlib=libc++";

pub struct BuildFlags {
    include_folders: Vec<PathBuf>,
    options: Vec<String>,
}

impl BuildFlags {
    /// `ninja llc` builds no llvm-config, and leaves an old one as it is. So the headers are checked against llc.
    pub fn of(llc: &FoundLlc) -> Result<BuildFlags, Lack> {
        let checked = |flags: Option<BuildFlags>| flags.ok_or(Lack::Config)?.matching(llc);
        checked(BuildFlags::from_llvm_config(llc))
            .or_else(|lack| BuildFlags::from_cmake_cache(llc).ok_or(lack)?.matching(llc))
    }

    fn from_llvm_config(llc: &FoundLlc) -> Option<BuildFlags> {
        let text = output_of(&llc.tool("llvm-config")?, &["--includedir", "--obj-root", "--cxxflags"]).ok()?;
        let [sources, objects, flags] = text.lines().collect::<Vec<_>>()[..] else { return None };
        // `--cxxflags` has the folders too, but does not quote a space in them.
        let is_option = |word: &&str| ["-D", "-U", "-std", "-f"].iter().any(|start| word.starts_with(start));
        let flags = flags.replace(sources, "").replace(objects, "");
        Some(BuildFlags {
            include_folders: vec![sources.into(), Path::new(objects).join("include")],
            options: flags.split_whitespace().filter(is_option).map(String::from).collect(),
        })
    }

    fn from_cmake_cache(llc: &FoundLlc) -> Option<BuildFlags> {
        let sources = PathBuf::from(cmake_variable(llc, "LLVM_SOURCE_DIR")?);
        let is_on = |name| {
            cmake_variable(llc, name).is_some_and(|it| ["ON", "TRUE", "YES", "Y", "1"].contains(&&*it.to_uppercase()))
        };
        let mut options = ["-std=c++17", "-D_GNU_SOURCE", "-fno-exceptions"].map(String::from).to_vec();
        options.extend(is_on("LLVM_ENABLE_LIBCXX").then(|| LIBCXX.into()));
        let own = cmake_variable(llc, "CMAKE_CXX_FLAGS").unwrap_or_default();
        let changes_layouts = |word: &&str| word.starts_with("-D") || word.starts_with("-stdlib");
        options.extend(own.split_whitespace().filter(changes_layouts).map(String::from));
        Some(BuildFlags { include_folders: vec![sources.join("include"), llc.prefix().join("include")], options })
    }

    fn matching(self, llc: &FoundLlc) -> Result<BuildFlags, Lack> {
        let header = |name| self.include_folders.iter().map(|folder| folder.join(name)).find(|path| path.exists());
        let config = header("llvm/CodeGen/SelectionDAG.h").and(header("llvm/Config/llvm-config.h"));
        let config = config.ok_or(Lack::Headers)?;
        let text = fs::read_to_string(&config).unwrap_or_default();
        let version = text.split_once("LLVM_VERSION_STRING \"").and_then(|(_, rest)| rest.split('"').next());
        // A vendor's suffix is not always in both.
        let numbers = |version: &str| version.split(|c: char| !c.is_ascii_digit() && c != '.').next().map(String::from);
        match version.filter(|version| numbers(version) != numbers(&llc.version)) {
            Some(version) => Err(Lack::MatchingHeaders { header: config, version: version.into() }),
            None => Ok(self),
        }
    }

    pub fn for_compiler(&self) -> Vec<String> {
        let folders = self.include_folders.iter().map(|folder| format!("-I{}", folder.display()));
        folders.chain(self.options.iter().cloned()).collect()
    }

    /// `CXX`, or the compiler that built the tree, or one that takes the flags.
    pub fn compiler(&self, llc: &FoundLlc) -> Result<PathBuf, Lack> {
        let needs_clang = self.options.iter().any(|option| option == LIBCXX);
        let find = |name: &str| which::which(name).ok();
        let clang = || find("clang++").or_else(|| newest_on_path("clang++")).or_else(|| llc.tool("clang++"));
        let found = match std::env::var_os("CXX").filter(|name| !name.is_empty()) {
            Some(name) => which::which(name).ok(),
            None => {
                cmake_variable(llc, "CMAKE_CXX_COMPILER").and_then(|path| find(&path)).or_else(|| match needs_clang {
                    true => newest_on_path("clang++").or_else(clang),
                    false => find("g++").or_else(clang).or_else(|| find("c++")),
                })
            }
        };
        found.ok_or(if needs_clang { Lack::Clang } else { Lack::Compiler })
    }
}

fn cmake_variable(llc: &FoundLlc, name: &str) -> Option<String> {
    let cache = fs::read_to_string(llc.prefix().join("CMakeCache.txt")).ok()?;
    cache.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.split_once('=')?.1.to_owned()))
}
