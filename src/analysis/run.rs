//! What running a module's functions showed.

use serde::Serialize;
use smol_str::SmolStr;

use crate::eval::Datum;
use crate::trace::StepId;

#[derive(Default)]
pub struct RunOutcome {
    /// What ran the code: `qemu-aarch64 7.2.0`.
    pub machine: Option<String>,
    /// The llc that gave the results of unknown intrinsics.
    pub reference: String,
    /// The flags that were added to the user's, so that the code can be linked.
    pub added_flags: Vec<String>,
    /// Those that differ too.
    pub compared: Vec<Compared>,
    pub not_compared: Vec<NotCompared>,
    /// At most one for a function.
    pub differences: Vec<Difference>,
}

#[derive(Serialize)]
pub struct Compared {
    pub function: String,
    pub inputs: u64,
    /// Those that have undefined behaviour, define no bit or take too long.
    pub dropped: u64,
    /// The intrinsics whose results came from an llc, which is a weaker reference than the interpreter.
    pub weaker: Vec<String>,
}

pub struct NotCompared {
    pub function: String,
    pub obstacle: Obstacle,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// A sentence on why no code for the target can run here.
    Target(String),
    /// A program that is not installed, and Debian's package of it.
    Missing {
        program: String,
        package: &'static str,
    },
    /// What the function has.
    Unsupported(String),
    /// What the function may do on the commonest of its inputs.
    Undefined(&'static str),
    TooLarge,
    NoDefinedBits,
    /// What llc or the linker said.
    Build(String),
    Routine(String),
    IllegalInstruction,
    /// What the emulator said.
    Emulator(String),
}

pub struct Difference {
    pub function: String,
    /// Shrunken. The arguments come first.
    pub input: Vec<InputValue>,
    pub symptom: Symptom,
    pub is_weaker: bool,
    /// What the interpreter did in each function that it entered.
    pub paths: Vec<Path>,
    /// These two are only looked for in the first difference.
    pub origin: Origin,
    /// The combines that each have to run for the difference to show, among those that were tried.
    pub needed: Vec<StepId>,
    pub not_needed: Vec<StepId>,
}

#[derive(Serialize)]
pub struct InputValue {
    /// `%x`, or for memory its address: `%p + 4`.
    pub name: String,
    pub is_memory: bool,
    #[serde(rename = "type")]
    pub ty: String,
    pub value: String,
    #[serde(skip)]
    pub is_zero: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Symptom {
    /// Of the first field that is wrong. `field` is empty unless the result is an aggregate.
    Result {
        field: Vec<u32>,
        expected: Datum,
        actual: Datum,
    },
    /// A byte is `None` if it is not wholly defined.
    Memory {
        address: u64,
        place: String,
        expected: Vec<Option<u8>>,
        actual: Vec<u8>,
    },
    /// With the signal's name.
    Fault(String),
    Hang,
}

pub struct Path {
    pub function: String,
    pub skipped_blocks: Vec<SmolStr>,
    /// The last value of each name, where it is a scalar or a vector.
    pub values: Vec<(SmolStr, Datum)>,
}

/// Where in llc the difference comes in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Unknown,
    /// It goes when SelectionDAG takes the place of this selector.
    OtherSelector(&'static str),
    /// It stays with every pass off that LLVM's bisection can turn off.
    RequiredPass,
    /// It comes with this pass, which `-opt-bisect-limit` knows by this number.
    Pass { name: String, limit: u32, stage: Stage },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    BeforeSelection,
    Selection,
    AfterSelection,
}

impl Symptom {
    /// As JSON spells it.
    pub fn name(&self) -> &'static str {
        match self {
            Symptom::Result { .. } => "result",
            Symptom::Memory { .. } => "memory",
            Symptom::Fault(_) => "fault",
            Symptom::Hang => "hang",
        }
    }
}
