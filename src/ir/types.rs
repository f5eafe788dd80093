//! IR types.

use std::fmt;
use std::sync::Arc;

use smol_str::SmolStr;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Type {
    #[default]
    Void,
    Label,
    Int(u32),
    /// By its keyword: `float`, `half`.
    Float(SmolStr),
    /// In an address space. What a typed pointer points to is dropped, as LLVM drops it.
    Pointer(u32),
    Vector(u32, Arc<Type>),
    /// With `vscale` times so many lanes. It is no vector to `scalar` and `lanes`.
    Scalable(u32, Arc<Type>),
    Array(u64, Arc<Type>),
    Struct {
        fields: Arc<[Type]>,
        packed: bool,
    },
    /// A key of `Module::types`.
    Named(SmolStr),
    /// A function, by what it returns.
    Function(Arc<Type>),
    /// Any other, as written: `metadata`, `token`.
    Other(SmolStr),
    /// Of a result or an operand that the parser does not model.
    Unknown,
}

impl Type {
    /// A vector's element, or the type itself.
    pub fn scalar(&self) -> &Type {
        match self {
            Type::Vector(_, element) => element,
            _ => self,
        }
    }

    /// The same, for a scalable vector too.
    pub fn element(&self) -> &Type {
        if let Type::Scalable(_, element) = self { element } else { self.scalar() }
    }

    pub fn is_any_vector(&self) -> bool {
        matches!(self, Type::Vector(..) | Type::Scalable(..))
    }

    pub fn lanes(&self) -> Option<u32> {
        match self {
            Type::Vector(lanes, _) => Some(*lanes),
            _ => None,
        }
    }

    /// `scalar`, in as many lanes as this type has.
    pub fn with_scalar(&self, scalar: Type) -> Type {
        match self {
            Type::Vector(lanes, _) => Type::Vector(*lanes, Arc::new(scalar)),
            Type::Scalable(lanes, _) => Type::Scalable(*lanes, Arc::new(scalar)),
            _ => scalar,
        }
    }

    pub fn float_bits(keyword: &str) -> Option<u32> {
        match keyword {
            "half" | "bfloat" => Some(16),
            "float" => Some(32),
            "double" => Some(64),
            "x86_fp80" => Some(80),
            "fp128" | "ppc_fp128" => Some(128),
            _ => None,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Void => out.write_str("void"),
            Type::Label => out.write_str("label"),
            Type::Int(bits) => write!(out, "i{bits}"),
            Type::Float(text) | Type::Other(text) => out.write_str(text),
            Type::Pointer(0) => out.write_str("ptr"),
            Type::Pointer(space) => write!(out, "ptr addrspace({space})"),
            Type::Vector(lanes, element) => write!(out, "<{lanes} x {element}>"),
            Type::Scalable(lanes, element) => write!(out, "<vscale x {lanes} x {element}>"),
            Type::Array(length, element) => write!(out, "[{length} x {element}]"),
            Type::Struct { fields, packed } => {
                let fields = fields.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
                if *packed { write!(out, "<{{ {fields} }}>") } else { write!(out, "{{ {fields} }}") }
            }
            Type::Named(name) => write!(out, "%{name}"),
            Type::Function(result) => write!(out, "{result} (...)"),
            Type::Unknown => out.write_str("an unknown type"),
        }
    }
}
