//! Random functions, each written twice: in LLVM's dump syntax and as IR.
//!
//! Operands are mostly recent values and edge constants, and opcodes come in runs, so that folds fire.

use fastrand::Rng;

const WIDTHS: [usize; 12] = [1, 5, 8, 8, 16, 32, 32, 32, 33, 64, 64, 128];
const CONDITIONS: [&str; 10] = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];
const SHIFTS: [&str; 3] = ["shl", "srl", "sra"];
const COMMON: [&str; 10] = ["add", "add", "sub", "mul", "and", "or", "xor", "shl", "srl", "sra"];
const RARE: [&str; 8] = ["udiv", "sdiv", "urem", "srem", "smin", "smax", "umin", "umax"];

/// The inputs are `t1`, `t2` and so on in `dag`, and the loads in `ir`. The outputs are copies and stores.
pub struct Function {
    pub dag: String,
    pub ir: String,
}

#[derive(Clone, Copy, PartialEq)]
struct Ty {
    lanes: usize,
    width: usize,
}

#[derive(Clone)]
struct Operand {
    ty: Ty,
    dag: String,
    ir: String,
}

struct Writer {
    random: Rng,
    text: Function,
    nodes: usize,
    values: Vec<Operand>,
    types: Vec<Ty>,
    opcodes: Vec<&'static str>,
    shift_amount_width: usize,
}

pub fn function(seed: u64, shift_amount_width: usize) -> Function {
    let mut random = Rng::with_seed(seed);
    let lanes = [1, 1, 1, 2, 4, 4, 8][random.usize(..7)];
    let types = (0..random.usize(1..=3)).map(|_| Ty { lanes, width: WIDTHS[random.usize(..WIDTHS.len())] }).collect();
    let mut opcodes: Vec<_> = (0..random.usize(1..=4)).map(|_| COMMON[random.usize(..COMMON.len())]).collect();
    opcodes.extend(RARE.get(random.usize(..2 * RARE.len())));
    let text = Function { dag: "t0: ch,glue = EntryToken\n".into(), ir: "define void @f(ptr %p) {\n".into() };
    Writer { random, text, nodes: 1, values: Vec::new(), types, opcodes, shift_amount_width }.write()
}

impl Writer {
    fn write(mut self) -> Function {
        for (register, ty) in self.types.repeat(2).into_iter().enumerate() {
            let dag = format!("{0},ch = CopyFromReg t0, Register:{0} %{register}", ty.dag());
            self.define(ty, dag, format!("load volatile {}, ptr %p", ty.ir()));
        }
        let shuffles = if self.types[0].lanes == 1 { 0 } else { [0, 4, 60][self.random.usize(..3)] };
        for _ in 0..self.random.usize(2..14) {
            let back = self.random.usize(..self.values.len()) * usize::from(self.random.u8(..4) == 0);
            let first = self.values[self.values.len() - 1 - back].clone();
            let first = if self.random.u8(..16) == 0 { self.constant(first.ty) } else { first };
            match self.random.usize(..16 + shuffles) {
                0 if first.ty.width == 32 => self.shifted_sum(first),
                0..10 => self.binary(first),
                10..13 => self.cast(first),
                13 => self.select(first),
                14 => self.bitcasts(first),
                15 if shuffles == 0 => self.select(first),
                15 | 16 => self.move_element(first),
                _ => self.shuffle(first),
            }
        }
        let mut chain = 0;
        for (index, value) in self.values.clone().into_iter().rev().enumerate() {
            if index == 0 || self.random.u8(..8) == 0 {
                let register = format!("Register:{} %{}", value.ty.dag(), 100 + index);
                self.text.dag += &format!("t{}: ch = CopyToReg t{chain}, {register}, {}\n", self.nodes, value.dag);
                self.text.ir += &format!("  store volatile {}, ptr %p\n", value.typed());
                (chain, self.nodes) = (self.nodes, self.nodes + 1);
            }
        }
        self.text.ir += "  ret void\n}\n";
        self.text
    }

    fn binary(&mut self, first: Operand) {
        let (ty, opcode) = (first.ty, self.opcodes[self.random.usize(..self.opcodes.len())]);
        let is_shift = SHIFTS.contains(&opcode);
        let second = if is_shift && self.random.u8(..8) > 0 { self.shift_amount(ty) } else { self.operand(ty) };
        let (left, right) = if !is_shift && self.random.u8(..5) == 0 { (second, first) } else { (first, second) };
        self.apply(opcode, &left, &right);
    }

    /// What ARM's shift fold looks for, which chance alone seldom makes.
    fn shifted_sum(&mut self, first: Operand) {
        let [inner, outer] = [(); 2].map(|()| ["add", "or", "xor", "and"][self.random.usize(..4)]);
        let (term, amount) = (self.lanes(first.ty, |random| random.i128(1..300)), self.shift_amount(first.ty));
        let sum = self.apply(inner, &first, &term);
        let shifted = self.apply("shl", &sum, &amount);
        self.values.truncate(self.values.len() - 2);
        let other = self.operand(first.ty);
        self.apply(outer, &shifted, &other);
    }

    fn apply(&mut self, opcode: &str, left: &Operand, right: &Operand) -> Operand {
        let ty = left.ty;
        let allowed: &[&str] = match opcode {
            "add" | "sub" | "mul" | "shl" => &[" nuw", " nsw"],
            "srl" | "sra" | "udiv" | "sdiv" => &[" exact"],
            "or" => &[" disjoint"],
            _ => &[],
        };
        let flags: String = allowed.iter().copied().filter(|_| self.random.u8(..6) == 0).collect();
        let ir = if opcode.ends_with("min") || opcode.ends_with("max") {
            format!("call {} @llvm.{opcode}.{}({}, {})", ty.ir(), ty.dag(), left.typed(), right.typed())
        } else {
            format!("{}{flags} {}, {}", opcode.replace("srl", "lshr").replace("sra", "ashr"), left.typed(), right.ir)
        };
        self.define(ty, format!("{} = {opcode}{flags} {}, {}", ty.dag(), left.dag, right.dag), ir)
    }

    fn cast(&mut self, from: Operand) {
        let ty = self.types[self.random.usize(..self.types.len())];
        let (opcode, instruction) = match ty.width.cmp(&from.ty.width) {
            std::cmp::Ordering::Equal => return self.binary(from),
            std::cmp::Ordering::Less => ("truncate", "trunc"),
            _ => [("zero_extend", "zext"), ("sign_extend", "sext"), ("any_extend", "zext")][self.random.usize(..3)],
        };
        self.convert(&from, ty, opcode, instruction);
    }

    fn bitcasts(&mut self, from: Operand) {
        let bits = from.ty.lanes * from.ty.width;
        let lanes = [1, 2, 4]
            .into_iter()
            .find(|&lanes| lanes != from.ty.lanes && bits.is_multiple_of(lanes) && bits / lanes <= 128);
        let Some(lanes) = lanes else { return self.binary(from) };
        let there = self.convert(&from, Ty { lanes, width: bits / lanes }, "bitcast", "bitcast");
        self.values.pop();
        self.convert(&there, from.ty, "bitcast", "bitcast");
    }

    fn convert(&mut self, from: &Operand, ty: Ty, opcode: &str, instruction: &str) -> Operand {
        let ir = format!("{instruction} {} to {}", from.typed(), ty.ir());
        self.define(ty, format!("{} = {opcode} {}", ty.dag(), from.dag), ir)
    }

    fn select(&mut self, first: Operand) {
        let (ty, bit) = (first.ty, Ty { width: 1, ..first.ty });
        let (second, condition) = (self.operand(ty), CONDITIONS[self.random.usize(..CONDITIONS.len())]);
        let dag = format!("{} = setcc {}, {}, set{}:ch", bit.dag(), first.dag, second.dag, condition.replace('s', ""));
        let mut test = self.define(bit, dag, format!("icmp {condition} {}, {}", first.typed(), second.ir));
        if self.random.u8(..4) == 0 {
            let all = self.numbers(bit, &vec![Some(1); bit.lanes]);
            let dag = format!("{} = xor {}, {}", bit.dag(), test.dag, all.dag);
            test = self.define(bit, dag, format!("xor {}, {}", test.typed(), all.ir));
        }
        let (yes, no, opcode) = (self.operand(ty), self.operand(ty), if ty.lanes == 1 { "select" } else { "vselect" });
        let dag = format!("{} = {opcode} {}, {}, {}", ty.dag(), test.dag, yes.dag, no.dag);
        self.define(ty, dag, format!("select {}, {}, {}", test.typed(), yes.typed(), no.typed()));
    }

    fn move_element(&mut self, from: Operand) {
        let (ty, scalar) = (from.ty, Ty { lanes: 1, ..from.ty });
        let (read, written) = (self.random.usize(..ty.lanes), self.random.usize(..ty.lanes));
        let dag = format!("{} = extract_vector_elt {}, Constant:i64<{read}>", scalar.dag(), from.dag);
        let element = self.define(scalar, dag, format!("extractelement {}, i64 {read}", from.typed()));
        self.values.pop();
        let into = self.operand(ty);
        let dag = format!("{} = insert_vector_elt {}, {}, Constant:i64<{written}>", ty.dag(), into.dag, element.dag);
        self.define(ty, dag, format!("insertelement {}, {}, i64 {written}", into.typed(), element.typed()));
    }

    fn shuffle(&mut self, first: Operand) {
        let ty = first.ty;
        let second = if self.random.u8(..3) == 0 { ty.leaf("undef") } else { self.operand(ty) };
        let (first, second) = if self.random.u8(..6) == 0 { (second, first) } else { (first, second) };
        let (style, start) = (self.random.u8(..5), self.random.usize(..ty.lanes));
        let mask: Vec<Option<usize>> = (0..ty.lanes)
            .map(|lane| match style {
                _ if self.random.u8(..10) == 0 => None,
                0 => Some(lane + ty.lanes * self.random.usize(..2)),
                1 => Some(lane ^ start),
                2 => Some(self.random.usize(..ty.lanes)),
                _ => Some(self.random.usize(..2 * ty.lanes)),
            })
            .collect();
        let lane_texts =
            |undef: &str| mask.iter().map(|x| x.map_or(undef.to_owned(), |x| x.to_string())).collect::<Vec<_>>();
        let dag = format!("{} = vector_shuffle<{}> {}, {}", ty.dag(), lane_texts("u").join(","), first.dag, second.dag);
        let mask = format!("<{} x i32> <i32 {}>", ty.lanes, lane_texts("poison").join(", i32 "));
        self.define(ty, dag, format!("shufflevector {}, {}, {mask}", first.typed(), second.typed()));
    }

    fn operand(&mut self, ty: Ty) -> Operand {
        let fitting: Vec<&Operand> = self.values.iter().rev().filter(|value| value.ty == ty).collect();
        match self.random.u8(..60) {
            0 => ty.leaf("undef"),
            1 => ty.leaf("poison"),
            2..16 if !fitting.is_empty() => fitting[self.random.usize(..fitting.len().min(3))].clone(),
            16..28 if !fitting.is_empty() => fitting[self.random.usize(..fitting.len())].clone(),
            _ => self.constant(ty),
        }
    }

    fn constant(&mut self, ty: Ty) -> Operand {
        self.lanes(ty, |random| match random.u8(..8) {
            0 | 1 => random.i128(-1..=1),
            2 | 3 => 1 << random.usize(..ty.width),
            4 => !(-1 << random.usize(..ty.width)),
            5 => -1 << random.usize(..ty.width),
            6 => random.i128(-300..300),
            _ => random.i128(..),
        })
    }

    fn shift_amount(&mut self, ty: Ty) -> Operand {
        let mut amount = self.lanes(ty, |random| match random.u8(..24) {
            0 => ty.width as i128,
            1..14 => random.usize(..ty.width.min(4)) as i128,
            _ => random.usize(..ty.width) as i128,
        });
        if let Some(number) = amount.ir.parse::<u8>().ok().filter(|_| ty.lanes == 1) {
            amount.dag = self.numbers(Ty { lanes: 1, width: self.shift_amount_width }, &[Some(number.into())]).dag;
        }
        amount
    }

    /// Mostly a splat, and now and then with an undefined lane.
    fn lanes(&mut self, ty: Ty, number: impl Fn(&mut Rng) -> i128) -> Operand {
        let (splat, style) = (number(&mut self.random), self.random.u8(..12));
        let lane = |at| match style {
            0 if at == 1 => None,
            1 | 2 => Some(number(&mut self.random)),
            _ => Some(splat),
        };
        let numbers: Vec<_> = (0..ty.lanes).map(lane).collect();
        self.numbers(ty, &numbers)
    }

    fn numbers(&mut self, ty: Ty, numbers: &[Option<i128>]) -> Operand {
        let (scalar, spare) = (Ty { lanes: 1, ..ty }, 128 - ty.width);
        let constant = |n: i128| Operand { ty: scalar, dag: format!("Constant:i{}<{n}>", ty.width), ir: n.to_string() };
        let lanes: Vec<_> =
            numbers.iter().map(|n| n.map_or(scalar.leaf("undef"), |n| constant(n << spare >> spare))).collect();
        if let [only] = &lanes[..] {
            return only.clone();
        }
        let (dag, ir): (Vec<_>, Vec<_>) = lanes.iter().map(|lane| (lane.dag.clone(), lane.typed())).unzip();
        self.text.dag += &format!("t{}: {} = BUILD_VECTOR {}\n", self.nodes, ty.dag(), dag.join(", "));
        self.nodes += 1;
        Operand { ty, dag: format!("t{}", self.nodes - 1), ir: format!("<{}>", ir.join(", ")) }
    }

    fn define(&mut self, ty: Ty, dag: String, ir: String) -> Operand {
        let value = Operand { ty, dag: format!("t{}", self.nodes), ir: format!("%t{}", self.nodes) };
        self.nodes += 1;
        self.text.dag += &format!("{}: {dag}\n", value.dag);
        self.text.ir += &format!("  {} = {ir}\n", value.ir);
        self.values.push(value.clone());
        value
    }
}

impl Ty {
    fn dag(self) -> String {
        if self.lanes == 1 { self.ir() } else { format!("v{}i{}", self.lanes, self.width) }
    }

    fn ir(self) -> String {
        if self.lanes == 1 { format!("i{}", self.width) } else { format!("<{} x i{}>", self.lanes, self.width) }
    }

    fn leaf(self, name: &str) -> Operand {
        Operand { ty: self, dag: format!("{name}:{}", self.dag()), ir: name.into() }
    }
}

impl Operand {
    fn typed(&self) -> String {
        format!("{} {}", self.ty.ir(), self.ir)
    }
}
