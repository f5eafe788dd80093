//! The opcodes and condition codes that dagscope tells apart, with their names in LLVM's dump.

macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($variant),* }

        impl $name {
            /// As LLVM's dump spells it.
            pub fn name(self) -> &'static str {
                match self { $($name::$variant => $text),* }
            }

            pub fn from_name(name: &str) -> Option<$name> {
                match name { $($text => Some($name::$variant),)* _ => None }
            }
        }
    };
}

named! {
    /// LLVM's `ISD::NodeType`. Any opcode that is not listed, a target's own included, is `Other`, and is known by
    /// its text alone.
    Opcode {
        Other "",
        // Structure, leaves, memory and branches.
        EntryToken "EntryToken", TokenFactor "TokenFactor", MergeValues "merge_values", CopyFromReg "CopyFromReg",
        CopyToReg "CopyToReg", Register "Register", BasicBlock "BasicBlock", SrcValue "SrcValue", MdNode "MDNode",
        ValueType "ValueType", FrameIndex "FrameIndex", GlobalAddress "GlobalAddress",
        GlobalTlsAddress "GlobalTLSAddress", ExternalSymbol "ExternalSymbol", ConstantPool "ConstantPool",
        TargetExternalSymbol "TargetExternalSymbol", TargetConstantPool "TargetConstantPool",
        Constant "Constant", TargetConstant "TargetConstant",
        OpaqueConstant "OpaqueConstant", OpaqueTargetConstant "OpaqueTargetConstant", ConstantFp "ConstantFP",
        TargetConstantFp "TargetConstantFP", Undef "undef", Poison "poison", Freeze "freeze", AssertZext "AssertZext",
        AssertSext "AssertSext", AssertAlign "AssertAlign", AssertNoFpClass "AssertNoFPClass", Load "load",
        Store "store", LifetimeEnd "lifetime.end", TargetGlobalAddress "TargetGlobalAddress",
        Br "br", Brcond "brcond", BrCc "br_cc",
        // Integers.
        Add "add", Ptradd "ptradd", Sub "sub", Mul "mul", Udiv "udiv", Sdiv "sdiv", Urem "urem", Srem "srem",
        Udivrem "udivrem", Sdivrem "sdivrem", Mulhu "mulhu", Mulhs "mulhs", UmulLohi "umul_lohi", SmulLohi "smul_lohi",
        CarryFalse "carry_false", Addc "addc", Adde "adde", Subc "subc", Sube "sube", Uaddo "uaddo", Saddo "saddo",
        Usubo "usubo", Ssubo "ssubo", Umulo "umulo", Smulo "smulo", UaddoCarry "uaddo_carry", SaddoCarry "saddo_carry",
        UsuboCarry "usubo_carry", SsuboCarry "ssubo_carry", Uaddsat "uaddsat", Usubsat "usubsat", Saddsat "saddsat",
        Ssubsat "ssubsat", Ushlsat "ushlsat", Sshlsat "sshlsat", Smulfix "smulfix", Umulfix "umulfix",
        Sdivfix "sdivfix", Udivfix "udivfix", Smulfixsat "smulfixsat", Umulfixsat "umulfixsat", Sdivfixsat "sdivfixsat",
        Udivfixsat "udivfixsat", Umin "umin", Umax "umax", Smin "smin", Smax "smax", Ucmp "ucmp", Scmp "scmp",
        Abs "abs", AbsMinPoison "abs_min_poison", CtlzZeroPoison "ctlz_zero_poison", CttzZeroPoison "cttz_zero_poison",
        Abdu "abdu", Abds "abds", Avgflooru "avgflooru", Avgfloors "avgfloors", Avgceilu "avgceilu",
        Avgceils "avgceils", And "and", Or "or", Xor "xor", Shl "shl", Srl "srl", Sra "sra", ShlParts "shl_parts",
        SrlParts "srl_parts", SraParts "sra_parts", Rotl "rotl", Rotr "rotr", Fshl "fshl", Fshr "fshr", Clmul "clmul",
        Clmulr "clmulr", Clmulh "clmulh", Ctpop "ctpop", Parity "parity", Ctlz "ctlz", Cttz "cttz",
        CtlzZeroUndef "ctlz_zero_undef", CttzZeroUndef "cttz_zero_undef", Ctls "ctls", Bswap "bswap",
        Bitreverse "bitreverse",
        // Comparisons, selects and casts.
        Setcc "setcc", Setcccarry "setcccarry", Select "select", Vselect "vselect", SelectCc "select_cc",
        ZeroExtend "zero_extend", SignExtend "sign_extend", AnyExtend "any_extend", SignExtendInreg "sign_extend_inreg",
        Truncate "truncate", TruncateUsatU "truncate_usat_u", TruncateSsatU "truncate_ssat_u",
        TruncateSsatS "truncate_ssat_s", Bitcast "bitcast", BuildPair "build_pair", ExtractElement "extract_element",
        // Floating point. `heeds_fast_math` takes a range of these.
        Fadd "fadd", Fsub "fsub", Fmul "fmul", Fdiv "fdiv", Frem "frem", Fma "fma", Fmad "fmad", Fmuladd "fmuladd",
        Fsqrt "fsqrt", Fneg "fneg", Fabs "fabs", Fcopysign "fcopysign", Fgetsign "fgetsign",
        Fcanonicalize "fcanonicalize", Fmodf "fmodf", Ffrexp "ffrexp", Fldexp "fldexp", Ftrunc "ftrunc",
        Ffloor "ffloor", Fceil "fceil", Fround "fround", Frint "frint", Fnearbyint "fnearbyint",
        Froundeven "froundeven", Fminimum "fminimum", Fmaximum "fmaximum", Fminimumnum "fminimumnum",
        Fmaximumnum "fmaximumnum", Fminnum "fminnum", Fmaxnum "fmaxnum", FminnumIeee "fminnum_ieee",
        FmaxnumIeee "fmaxnum_ieee", FpExtend "fp_extend", FpRound "fp_round",
        FptruncRound "fptrunc_round", Fp16ToFp "fp16_to_fp", Bf16ToFp "bf16_to_fp", FpToFp16 "fp_to_fp16",
        FpToBf16 "fp_to_bf16", SintToFp "sint_to_fp", UintToFp "uint_to_fp", FpToSint "fp_to_sint",
        FpToUint "fp_to_uint", FpToSintSat "fp_to_sint_sat", FpToUintSat "fp_to_uint_sat", Lround "lround",
        Llround "llround", Lrint "lrint", Llrint "llrint", IsFpclass "is_fpclass",
        // Vectors.
        BuildVector "BUILD_VECTOR", SplatVector "splat_vector", SplatVectorParts "splat_vector_parts",
        ScalarToVector "scalar_to_vector", StepVector "step_vector", Vscale "vscale", VectorShuffle "vector_shuffle",
        VectorReverse "vector_reverse", VectorSpliceLeft "vector_splice_left", VectorSpliceRight "vector_splice_right",
        VectorInterleave "vector_interleave", VectorDeinterleave "vector_deinterleave",
        VectorCompress "vector_compress", ExtractVectorElt "extract_vector_elt", InsertVectorElt "insert_vector_elt",
        ExtractSubvector "extract_subvector", InsertSubvector "insert_subvector", ConcatVectors "concat_vectors",
        AnyExtendVectorInreg "any_extend_vector_inreg", SignExtendVectorInreg "sign_extend_vector_inreg",
        ZeroExtendVectorInreg "zero_extend_vector_inreg", FindLastActive "find_last_active",
        GetActiveLaneMask "get_active_lane_mask", VecreduceAdd "vecreduce_add", VecreduceMul "vecreduce_mul",
        VecreduceAnd "vecreduce_and", VecreduceOr "vecreduce_or", VecreduceXor "vecreduce_xor",
        VecreduceSmin "vecreduce_smin", VecreduceSmax "vecreduce_smax", VecreduceUmin "vecreduce_umin",
        VecreduceUmax "vecreduce_umax", VecreduceFadd "vecreduce_fadd", VecreduceFmul "vecreduce_fmul",
        VecreduceSeqFadd "vecreduce_seq_fadd", VecreduceSeqFmul "vecreduce_seq_fmul", VecreduceFmin "vecreduce_fmin",
        VecreduceFmax "vecreduce_fmax", VecreduceFminimum "vecreduce_fminimum", VecreduceFmaximum "vecreduce_fmaximum",
        // No opcode of LLVM's. For the check of meanings, a legalized node whose operands are its parts.
        Parts "(parts)",
        // The instructions that every target has.
        Copy "COPY", ImplicitDef "IMPLICIT_DEF", ExtractSubreg "EXTRACT_SUBREG", RegSequence "REG_SEQUENCE",
    }
}

named! {
    /// LLVM's `ISD::CondCode`, in its order. The dump prints a condition's node with this name for an opcode.
    CondCode {
        False "setfalse", Oeq "setoeq", Ogt "setogt", Oge "setoge", Olt "setolt", Ole "setole", One "setone", O "seto",
        Uo "setuo", Ueq "setueq", Ugt "setugt", Uge "setuge", Ult "setult", Ule "setule", Une "setune", True "settrue",
        False2 "setfalse2", Eq "seteq", Gt "setgt", Ge "setge", Lt "setlt", Le "setle", Ne "setne", True2 "settrue2",
    }
}

impl Opcode {
    /// An integer constant, whether or not it is a target's or opaque.
    pub fn is_constant(self) -> bool {
        use Opcode::*;
        matches!(self, Constant | TargetConstant | OpaqueConstant | OpaqueTargetConstant)
    }

    /// As LLVM's `SDNode::isUndef`, which holds for poison too.
    pub fn is_undef(self) -> bool {
        matches!(self, Opcode::Undef | Opcode::Poison)
    }

    /// The bitwise and wrapping integer operations, minima and maxima whose operands may be reordered at will.
    pub fn is_reassociable(self) -> bool {
        use Opcode::*;
        matches!(self, Add | Mul | And | Or | Xor | Smin | Smax | Umin | Umax)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Opcode::Shl | Opcode::Srl | Opcode::Sra)
    }

    /// One of IR's binary integer instructions, or a minimum or maximum.
    pub fn is_integer_binary(self) -> bool {
        use Opcode::*;
        self.is_reassociable() || self.is_shift() || matches!(self, Sub | Udiv | Sdiv | Urem | Srem)
    }

    /// As LLVM's `ISD::isExtOpcode`.
    pub fn is_extension(self) -> bool {
        matches!(self, Opcode::ZeroExtend | Opcode::SignExtend | Opcode::AnyExtend)
    }

    /// A cast that only adds, drops or reinterprets bits.
    pub fn is_bitwise_cast(self) -> bool {
        self.is_extension() || matches!(self, Opcode::Truncate | Opcode::Bitcast)
    }

    /// Whether the node's glue result is a carry bit.
    pub fn carries_in_glue(self) -> bool {
        matches!(self, Opcode::Addc | Opcode::Adde | Opcode::Subc | Opcode::Sube)
    }

    /// Whether fast-math options can change what the node gives for floating-point values.
    pub fn heeds_fast_math(self) -> bool {
        use Opcode::*;
        (Fadd as usize..=FpToUintSat as usize).contains(&(self as usize)) || matches!(self, Setcc | SelectCc | Freeze)
    }

    /// The operation with which a reduction joins two lanes.
    pub fn reduction_base(self) -> Option<Opcode> {
        use Opcode::*;
        Some(match self {
            VecreduceAdd => Add,
            VecreduceMul => Mul,
            VecreduceAnd => And,
            VecreduceOr => Or,
            VecreduceXor => Xor,
            VecreduceSmin => Smin,
            VecreduceSmax => Smax,
            VecreduceUmin => Umin,
            VecreduceUmax => Umax,
            VecreduceFminimum => Fminimum,
            VecreduceFmaximum => Fmaximum,
            VecreduceFadd | VecreduceSeqFadd => Fadd,
            VecreduceFmul | VecreduceSeqFmul => Fmul,
            VecreduceFmin => Fminnum,
            VecreduceFmax => Fmaxnum,
            _ => return None,
        })
    }
}

impl CondCode {
    /// Whether it is one of the ten that compare integers. The methods below are only for those.
    pub fn is_integer(&self) -> bool {
        use CondCode::*;
        matches!(self, Eq | Ne | Lt | Le | Gt | Ge | Ult | Ule | Ugt | Uge)
    }

    /// The condition that gives the same answer for swapped operands.
    pub fn swapped(self) -> CondCode {
        use CondCode::*;
        self.partner(&[(Lt, Gt), (Le, Ge), (Ult, Ugt), (Ule, Uge)])
    }

    pub fn inverted(self) -> CondCode {
        use CondCode::*;
        self.partner(&[(Eq, Ne), (Lt, Ge), (Le, Gt), (Ult, Uge), (Ule, Ugt)])
    }

    fn partner(self, pairs: &[(CondCode, CondCode)]) -> CondCode {
        let mut both_ways = pairs.iter().flat_map(|&(one, other)| [(one, other), (other, one)]);
        both_ways.find(|pair| pair.0 == self).map_or(self, |pair| pair.1)
    }
}
