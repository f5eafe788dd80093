//! All that is linked with a module's code: the driver, the thunks and the runtime routines.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::architecture::Family;
use super::driver::{self, Thunk};
use super::process::{Launch, Process};
use super::routines::{self, Routine};
use super::subject::{self, Subject};
use super::target::Target;
use crate::analysis::run::Obstacle;
use crate::interpreter::{Code, Machine, Types};
use crate::ir;
use crate::record::Context;
use crate::tools::rerun::run_to_end;

/// A routine's stub may call for another routine.
const MAX_LINKS: usize = 4;

pub struct Harness {
    pub machine: Machine,
    /// Requests know each by its place here, from 1.
    pub thunks: Vec<Thunk>,
    /// By definition, and by the oracle's call: that place, or why there is no thunk.
    pub functions: BTreeMap<usize, Result<usize, Obstacle>>,
    pub intrinsics: BTreeMap<usize, Result<usize, Obstacle>>,
    objects: Vec<PathBuf>,
    /// The symbols that have been found undefined, what stands for them, and the object file of that.
    runtime: RefCell<(BTreeSet<String>, Vec<Routine>, Option<PathBuf>)>,
    /// The definition whose subtarget the driver has.
    like: usize,
}

/// What a harness is made for.
pub struct Setting<'a, 'c> {
    pub subject: &'a Subject,
    pub target: &'a Target,
    /// Compiles the calls of unknown intrinsics.
    pub reference: &'a Path,
    pub context: &'a Context<'c>,
}

impl Harness {
    /// For at least one function, none of which `code` refuses.
    pub fn new(setting: &Setting, code: &Code, machine: Machine, functions: &[usize]) -> Result<Harness, Obstacle> {
        let Setting { subject, target, reference, context } = *setting;
        let (types, reachable) =
            (&code.types, functions.iter().flat_map(|&it| code.reachable(it)).collect::<BTreeSet<_>>());
        let (like, runtime) = (functions[0], RefCell::default());
        let mut harness = Harness {
            machine,
            thunks: Vec::new(),
            functions: BTreeMap::new(),
            intrinsics: BTreeMap::new(),
            objects: Vec::new(),
            runtime,
            like,
        };

        let calls = code.calls.iter().enumerate().filter(|(_, call)| reachable.contains(&call.caller));
        let thunks = calls.map(|(index, call)| {
            (index, Thunk::of_intrinsic(subject, types, index, call).map_err(Obstacle::Unsupported))
        });
        let compile = |all: &[&(Thunk, String)]| {
            let declarations: BTreeSet<String> =
                all.iter().map(|(_, declaration)| format!("{declaration}\n")).collect();
            let text = driver::thunks_alone(
                all.iter().map(|(thunk, _)| &*thunk.text).chain(declarations.iter().map(String::as_str)),
            );
            subject.compile_beside(&text, reference, "-O0", target, context)
        };
        let mut thunks: Vec<_> = thunks.collect();
        if !thunks.is_empty() {
            harness.objects.push(without_failures(&mut thunks, compile, |one| compile(&[one]))?);
        }
        harness.intrinsics =
            thunks.into_iter().map(|(index, thunk)| (index, thunk.map(|(thunk, _)| harness.add(thunk)))).collect();

        let mut thunks: Vec<_> = functions
            .iter()
            .map(|&index| (index, Thunk::of_function(subject, types, index).map_err(Obstacle::Unsupported)))
            .collect();
        let compile_text = |text: &str| subject.compile_beside(text, &subject.llc.path, "-O1", target, context);
        let compile = |own: &[&Thunk]| {
            let names: Vec<_> = harness
                .thunks
                .iter()
                .map(|it| (&*it.name, false))
                .chain(own.iter().map(|it| (&*it.name, true)))
                .collect();
            let text: String = own.iter().map(|it| &*it.text).collect();
            compile_text(&driver::program(subject, target, types, harness.like(subject), &text, &names))
        };
        let object = without_failures(&mut thunks, compile, |one| {
            compile_text(&driver::thunks_alone([&*one.text].into_iter()))
        })?;
        harness.objects.push(object);
        harness.functions =
            thunks.into_iter().map(|(index, thunk)| (index, thunk.map(|thunk| harness.add(thunk)))).collect();
        Ok(harness)
    }

    fn add(&mut self, thunk: Thunk) -> usize {
        self.thunks.push(thunk);
        self.thunks.len()
    }

    fn like<'a>(&self, subject: &'a Subject) -> &'a ir::Function {
        subject.module.definitions[self.like].function.as_ref().expect("the interpreter took it")
    }

    /// Links the module's object file, and starts the program.
    pub fn start(&self, setting: &Setting, object: &Path) -> Result<Process, Obstacle> {
        let Setting { subject, target, .. } = *setting;
        let types = Types::new(&subject.module, self.machine.vscale);
        let program = self.link(setting, &types, object)?;
        let mut outcome = Err(Obstacle::Emulator("has no processor for the target".into()));
        for options in target.processors(self.machine.vscale) {
            let mut words =
                target.emulator.iter().cloned().chain(options.into_iter().map(PathBuf::from)).chain([program.clone()]);
            let launch = Launch {
                program: words.next().unwrap_or_default(),
                arguments: words.collect(),
                is_filtered: target.architecture.family != Family::Wasm,
                big_endian: types.big_endian,
                pointer_bytes: types.pointer_width / 8,
                symbols: subject.symbols.names.len(),
            };
            outcome = outcome.or_else(|_| Process::start(launch, self.runtime.borrow().1.clone()));
        }
        outcome
    }

    fn link(&self, setting: &Setting, types: &Types, object: &Path) -> Result<PathBuf, Obstacle> {
        let Setting { subject, target, context, .. } = *setting;
        let (program, mut messages) = (subject.new_file("out"), String::new());
        let (undefined, routines, runtime) = &mut *self.runtime.borrow_mut();
        for _ in 0..MAX_LINKS {
            let mut linker = Command::new(&target.linker);
            linker.args(["--entry=dagscope.start", "--error-limit=0", "--no-demangle", "--threads=1"]);
            match (target.architecture.family, target.architecture.name) {
                (Family::Wasm, _) => linker.args(["--stack-first", "-z", "stack-size=4194304"]),
                // An input holds addresses in the arena, so that stays where it is from one link to the next.
                (_, name) => linker
                    .args(["-static", "--no-dependent-libraries", "--image-base=0x1000000", "-Tbss=0x2000000"])
                    .args((name == "armeb").then_some("--be8")),
            };
            match run_to_end(linker.arg(object).args(&self.objects).args(&*runtime).arg("-o").arg(&program), context) {
                Ok(_) => return Ok(program),
                Err(printed) => messages = printed,
            }
            let names = messages.lines().filter_map(|line| {
                Some(line.split_once("error: ")?.1.split_once("undefined ")?.1.split_once("symbol: ")?.1)
            });
            let known = undefined.len();
            undefined.extend(names.filter(|name| !name.contains(['"', '\\'])).map(str::to_owned));
            if undefined.len() == known {
                break;
            }
            let mut text = driver::instantiate(
                include_str!("../../../assets/run/routines.ll"),
                self.like(subject),
                subject,
                target,
                types,
            );
            *routines = undefined
                .iter()
                .zip(1..)
                .map(|(name, number)| routines::define(name, number, target, types, &mut text))
                .collect();
            *runtime = Some(subject.compile_beside(&text, &subject.llc.path, "-O1", target, context)?);
        }
        Err(subject::failure(&messages))
    }
}

/// Compiles all that are there. If llc fails, those that it also fails on alone are marked and left out.
fn without_failures<T>(
    items: &mut [(usize, Result<T, Obstacle>)],
    together: impl Fn(&[&T]) -> Result<PathBuf, Obstacle>,
    alone: impl Fn(&T) -> Result<PathBuf, Obstacle>,
) -> Result<PathBuf, Obstacle> {
    let compile = |items: &[(usize, Result<T, Obstacle>)]| {
        together(&items.iter().filter_map(|(_, item)| item.as_ref().ok()).collect::<Vec<_>>())
    };
    compile(items).or_else(|_| {
        for (_, item) in items.iter_mut() {
            if let Some(obstacle) = item.as_ref().ok().and_then(|one| alone(one).err()) {
                *item = Err(obstacle);
            }
        }
        compile(items)
    })
}
