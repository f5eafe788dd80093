//! What a graph's values are, for given inputs. It shares no code with the folds that it checks.
//!
//! The meanings are those of LLVM's LangRef and `ISDOpcodes.h`, and of the HVX instruction set. A node that
//! has none here (a load, a call, a sine, a node of ill-fitting types) is an input.

mod byte_sources;
mod conditions;
mod context;
mod datum;
mod fast_math;
mod float;
mod float_lanes;
mod format;
mod hexagon;
mod hvx;
mod int_lanes;
mod integer;
mod lane;
mod lanewise;
mod memory;
mod program;
mod run;
mod sample;
mod scalar_op;
mod structure;
mod term;
mod text;
mod vector;

pub use byte_sources::byte_sources;
pub use context::shape_of;
pub use datum::{Datum, Lane, Shape, ones, signed};
pub use fast_math::{FastMath, is_approximate};
pub use format::FloatFormat;
pub use memory::Access;
pub use program::{Program, Undef, knows};
pub use sample::{random_bits, sample, sample_float};
pub use scalar_op::{ScalarOp, ScalarOperand};

/// A graph's values as terms over its inputs, for testing and proving.
pub mod symbolic {
    pub use super::lane::{Lane, Lanes, datum_of};
    pub use super::program::Evaluation;
    pub use super::run::{Mode, Run};
    pub use super::term::smt::Script;
    pub use super::term::{Model, Role, Term, Terms, Variable, low_ones};
}

use crate::graph::Type;
use crate::trace::{BooleanContents, Function};

/// The least that tells a scalable vector from a fixed one.
const USUAL_VSCALE: usize = 2;

/// What the meaning of generic nodes leaves to the target and to the function's attributes.
#[derive(Clone, Copy, Debug)]
pub struct TargetInfo {
    pub big_endian: bool,
    pub scalar_booleans: BooleanContents,
    pub float_booleans: BooleanContents,
    pub vector_booleans: BooleanContents,
    /// Scalable vectors are evaluated at this one size.
    pub vscale: usize,
    pub fast_math: FastMath,
}

impl TargetInfo {
    pub fn of(function: &Function) -> TargetInfo {
        let default = TargetInfo::default();
        let [scalar_booleans, float_booleans, vector_booleans] =
            function.boolean_contents.unwrap_or([default.scalar_booleans; 3]);
        let big_endian = function.data_layout.split('-').any(|part| part == "E");
        let fast_math = FastMath::parse(&function.fast_math);
        let vscale = allowed_vscale(&function.ir).unwrap_or(USUAL_VSCALE);
        TargetInfo { big_endian, scalar_booleans, float_booleans, vector_booleans, vscale, fast_math }
    }

    /// Those that a comparison of this type gives.
    pub fn booleans(self, compared: Option<Type>) -> BooleanContents {
        match compared {
            Some(ty) if ty.is_vector() => self.vector_booleans,
            Some(ty) if ty.is_float() => self.float_booleans,
            _ => self.scalar_booleans,
        }
    }

    pub fn shape(self, ty: Type) -> Option<Shape> {
        Shape::of(ty, Some(self.vscale))
    }
}

impl Default for TargetInfo {
    fn default() -> TargetInfo {
        let booleans = BooleanContents::LowBitOnly;
        TargetInfo {
            big_endian: false,
            scalar_booleans: booleans,
            float_booleans: booleans,
            vector_booleans: booleans,
            vscale: USUAL_VSCALE,
            fast_math: FastMath::default(),
        }
    }
}

/// From the attributes that LLVM prints in a comment above a function. A greatest value of 0 is no limit.
fn allowed_vscale(ir: &str) -> Option<usize> {
    let range = ir.lines().next()?.split_once("vscale_range(")?.1.split_once(')')?.0;
    let (least, greatest) = range.split_once(',')?;
    Some(if greatest == "1" { 1 } else { USUAL_VSCALE.max(least.parse().ok()?) })
}
