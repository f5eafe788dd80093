//! Random loops near overflow, and an evaluator that finds the arguments for which they are defined.

use std::fmt::Write;

use fastrand::Rng;

/// How often a function may reach its inner latch. `@tick` enforces it, out of the analysis's sight.
const FUEL: u32 = 24;
const PREDICATES: [&str; 14] =
    ["eq", "ne", "ne", "slt", "slt", "sle", "sgt", "sge", "ult", "ult", "ule", "ugt", "uge", "sgt"];

/// The first values of every function: three parameters, the outer phi and two inner ones.
const OUTER: usize = 3;
const PHIS: [usize; 2] = [4, 5];

/// Operands are places in `RandomLoop::items`.
#[derive(Clone, Copy)]
enum Item {
    Given,
    Number(i128),
    Binary(&'static str, &'static str, usize, usize),
    /// Printed, as it is or by `sext` or `zext` to a width.
    Observe(usize, Option<(bool, u32)>),
    ObserveComparison(Test),
    /// Undefined for poison, with no call.
    Load(usize),
    LeaveUnless(Test),
}

type Test = (&'static str, usize, usize);

pub struct RandomLoop {
    bits: u32,
    /// What all its numbers are close to.
    edge: i128,
    items: Vec<Item>,
    guard: Option<Test>,
    /// For each inner phi, its start and what comes round.
    phis: Vec<(usize, usize)>,
    outer_step: i128,
}

impl RandomLoop {
    pub fn new(rng: &mut Rng) -> RandomLoop {
        let bits = [8, 8, 16, 32, 32][rng.usize(..5)];
        let edge = if rng.bool() { 0 } else { 1 << (bits - 1) };
        let (items, outer_step) = (vec![Item::Given; 6], rng.i128(-2..=2));
        let mut it = RandomLoop { bits, edge, items, guard: None, phis: Vec::new(), outer_step };
        let limit = it.fixed(rng);
        let (mut moving, mut shared) = (PHIS.to_vec(), None);
        for phi in PHIS {
            let step = match rng.u8(..10) {
                0 => 2,
                1 => it.push(Item::Number((1 << (bits - 1)) + rng.i128(-1..=1))),
                _ => it.push(Item::Number([1, 1, 1, -1, -1, 2, -2, 3, 7][rng.usize(..9)])),
            };
            let own = (it.fixed(rng), if rng.u8(..4) == 0 { "sub" } else { "add" }, step);
            // Twins share an evolution, but not their flags.
            let (start, opcode, step) = shared.filter(|_| rng.bool()).unwrap_or(own);
            shared = Some(own);
            let next = it.push(Item::Binary(opcode, flags(rng), phi, step));
            it.phis.push((start, next));
            moving.push(next);
        }
        let start = it.phis[0].0;
        it.guard = rng.bool().then(|| test(rng, start, limit));
        for _ in 0..rng.usize(4..12) {
            let value = moving[rng.usize(..moving.len())];
            let other = match rng.u8(..5) {
                0 => moving[rng.usize(..moving.len())],
                1 => limit,
                2 => it.push(Item::Number(rng.i128(-2..6))),
                _ => it.fixed(rng),
            };
            let item = match rng.u8(..17) {
                0..3 => Item::Binary(["add", "sub", "mul"][rng.usize(..3)], flags(rng), value, other),
                3 => Item::Binary(["or", "and", "urem", "srem", "sdiv"][rng.usize(..5)], "", value, other),
                4 => Item::Binary("shl", flags(rng), value, it.push(Item::Number(rng.i128(0..3)))),
                5..8 => Item::ObserveComparison(test(rng, value, other)),
                8 => Item::LeaveUnless(test(rng, value, other)),
                9 => Item::Load(value),
                10 => Item::Observe(value, None),
                11 => Item::Binary(if rng.bool() { "urem" } else { "srem" }, "", value, limit),
                _ => Item::Observe(value, Some((rng.bool(), if bits < 32 && rng.bool() { 32 } else { 64 }))),
            };
            let made = it.push(item);
            if matches!(item, Item::Binary(..)) {
                moving.push(made);
                it.push(Item::Observe(made, Some((rng.bool(), 64))));
            }
        }
        let counter = if rng.bool() { PHIS[0] } else { it.phis[0].1 };
        it.push(Item::LeaveUnless(test(rng, counter, limit)));
        it
    }

    fn push(&mut self, item: Item) -> usize {
        self.items.push(item);
        self.items.len() - 1
    }

    /// Something that the inner loop does not change.
    fn fixed(&mut self, rng: &mut Rng) -> usize {
        let number = Item::Number(self.near(rng));
        if rng.bool() { rng.usize(..=OUTER) } else { self.push(number) }
    }

    fn near(&self, rng: &mut Rng) -> i128 {
        let reach = if rng.bool() { 2 } else { 12 };
        self.read(if rng.u8(..8) == 0 { 0 } else { self.edge } + rng.i128(-reach..=reach), true)
    }

    fn read(&self, number: i128, signed: bool) -> i128 {
        if signed { number << (128 - self.bits) >> (128 - self.bits) } else { number & ((1 << self.bits) - 1) }
    }

    /// Lists of arguments, as IR, for which nothing undefined happens.
    pub fn calls(&self, rng: &mut Rng, tries: usize) -> Vec<String> {
        let all = (0..tries).map(|_| [self.near(rng), self.near(rng), self.near(rng)]);
        let defined = all.filter(|&arguments| self.run(arguments).is_some());
        defined.map(|arguments| arguments.map(|it| format!("i{} {it}", self.bits)).join(", ")).collect()
    }

    /// Nothing for undefined behaviour. A value of `None` is poison.
    fn run(&self, arguments: [i128; 3]) -> Option<()> {
        let numbers = self.items.iter().map(|item| if let Item::Number(it) = item { Some(*it) } else { None });
        let (mut values, mut fuel): (Vec<_>, _) = (numbers.collect(), FUEL);
        values[..3].copy_from_slice(&arguments.map(Some));
        for round in 0..2 {
            values[OUTER] = Some(arguments[0] + round * self.outer_step);
            if self.guard.map_or(Some(true), |guard| self.holds(guard, &values))? {
                let mut incoming = [0, 1].map(|it| values[self.phis[it].0]);
                loop {
                    values[PHIS[0]..=PHIS[1]].copy_from_slice(&incoming);
                    if !self.iterate(&mut values, &mut fuel)? {
                        break;
                    }
                    incoming = [0, 1].map(|it| values[self.phis[it].1]);
                }
            }
        }
        Some(())
    }

    /// Whether the backedge is taken.
    fn iterate(&self, values: &mut [Option<i128>], fuel: &mut u32) -> Option<bool> {
        for (at, &item) in self.items.iter().enumerate() {
            match item {
                Item::Binary(opcode, flags, a, b) => values[at] = self.binary(opcode, flags, values[a], values[b])?,
                Item::Observe(value, _) | Item::Load(value) => _ = values[value]?,
                Item::ObserveComparison(test) => _ = self.holds(test, values)?,
                Item::LeaveUnless(test) if !self.holds(test, values)? => return Some(false),
                _ => {}
            }
        }
        *fuel = fuel.saturating_sub(1);
        Some(*fuel > 0)
    }

    fn binary(&self, opcode: &str, flags: &str, a: Option<i128>, b: Option<i128>) -> Option<Option<i128>> {
        let divides = matches!(opcode, "urem" | "srem" | "sdiv");
        if divides && (a.is_none() || [0, -1].contains(&self.read(b?, true))) {
            return None;
        }
        let (Some(a), Some(b)) = (a, b) else { return Some(None) };
        let exact = |signed| match (opcode, self.read(a, signed), self.read(b, signed)) {
            ("add", a, b) => a + b,
            ("sub", a, b) => a - b,
            ("mul", a, b) => a * b,
            ("shl", a, b) => a << b,
            ("or", a, b) => a | b,
            ("and", a, b) => a & b,
            ("sdiv", a, b) => a / b,
            (_, a, b) => a % b,
        };
        let breaks = |flag, signed| flags.contains(flag) && self.read(exact(signed), signed) != exact(signed);
        Some((!breaks("nsw", true) && !breaks("nuw", false)).then(|| exact(opcode != "urem")))
    }

    fn holds(&self, (predicate, a, b): Test, values: &[Option<i128>]) -> Option<bool> {
        let signed = predicate.starts_with('s');
        let order = self.read(values[a]?, signed).cmp(&self.read(values[b]?, signed));
        Some(match &predicate[predicate.len() - 2..] {
            "eq" => order.is_eq(),
            "ne" => order.is_ne(),
            "lt" => order.is_lt(),
            "le" => order.is_le(),
            "gt" => order.is_gt(),
            _ => order.is_ge(),
        })
    }

    pub fn definition(&self, name: &str) -> String {
        let ty = format!("i{}", self.bits);
        let v = |at: usize| match self.items[at] {
            Item::Number(number) => self.read(number, true).to_string(),
            _ => format!("%v{at}"),
        };
        let icmp = |(predicate, a, b): Test| format!("icmp {predicate} {ty} {}, {}", v(a), v(b));
        let mut text = format!(
            "define void @{name}({ty} %v0, {ty} %v1, {ty} %v2) {{\nentry:\n  store i32 {FUEL}, ptr @fuel\n  br label %outer\n\
             outer:\n  %round = phi i32 [ 0, %entry ], [ %round.next, %exit ]\n  \
             %v3 = phi {ty} [ %v0, %entry ], [ %outer.next, %exit ]\n  \
             %enter = {}\n  br i1 %enter, label %loop, label %exit\nloop:\n",
            self.guard.map_or("icmp eq i1 0, 0".into(), icmp)
        );
        for (phi, &(start, next)) in PHIS.into_iter().zip(&self.phis) {
            writeln!(text, "  %v{phi} = phi {ty} [ {}, %outer ], [ {}, %latch ]", v(start), v(next)).unwrap();
        }
        for (at, &item) in self.items.iter().enumerate() {
            let see = |ty: &str, value: &str| format!("call void @see.{ty}({ty} {value})");
            let lines = match item {
                Item::Given | Item::Number(_) => continue,
                Item::Binary(opcode, flags, a, b) => format!("%v{at} = {opcode} {flags} {ty} {}, {}", v(a), v(b)),
                Item::Observe(value, None) => see(&ty, &v(value)),
                Item::Observe(value, Some((signed, bits))) => {
                    let cast = if signed { "sext" } else { "zext" };
                    format!("%v{at} = {cast} {ty} {} to i{bits}\n  {}", v(value), see(&format!("i{bits}"), &v(at)))
                }
                Item::ObserveComparison(test) => format!("%v{at} = {}\n  {}", icmp(test), see("i1", &v(at))),
                Item::Load(value) => format!(
                    "%p{at} = getelementptr [0 x i8], ptr @fuel, {ty} {}\n  %v{at} = load i8, ptr %p{at}",
                    v(value)
                ),
                Item::LeaveUnless(test) => {
                    format!("%v{at} = {}\n  br i1 %v{at}, label %b{at}, label %exit\nb{at}:", icmp(test))
                }
            };
            writeln!(text, "  {lines}").unwrap();
        }
        text + &format!(
            "  br label %latch\nlatch:\n  %go = call i1 @tick()\n  br i1 %go, label %loop, label %exit\n\
             exit:\n  %outer.next = add {ty} %v3, {}\n  %round.next = add i32 %round, 1\n  \
             %again = icmp ult i32 %round.next, 2\n  br i1 %again, label %outer, label %end\nend:\n  ret void\n}}\n",
            self.outer_step
        )
    }
}

fn flags(rng: &mut Rng) -> &'static str {
    ["", "", "", "nsw", "nsw", "nuw", "nuw nsw"][rng.usize(..7)]
}

fn test(rng: &mut Rng, a: usize, b: usize) -> Test {
    let predicate = PREDICATES[rng.usize(..PREDICATES.len())];
    if rng.u8(..4) == 0 { (predicate, b, a) } else { (predicate, a, b) }
}

/// What the loops call. `@report` prints a number and a hash of all that has been seen.
pub fn runtime() -> String {
    let see = |bits: u32| {
        let cast = if bits == 64 { "bitcast" } else { "zext" };
        format!(
            "define void @see.i{bits}(i{bits} %x) {{\n  %w = {cast} i{bits} %x to i64\n  %h = load i64, ptr @hash\n  \
             %m = mul i64 %h, 1099511628211\n  %n = add i64 %m, %w\n  store i64 %n, ptr @hash\n  ret void\n}}\n"
        )
    };
    let fixed = r#"target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
@fuel = global i32 0
@hash = global i64 1
@format = constant [9 x i8] c"%d %llx\0A\00"
declare i32 @printf(ptr, ...)
define i1 @tick() {
  %old = load i32, ptr @fuel
  %new = sub i32 %old, 1
  store i32 %new, ptr @fuel
  %go = icmp sgt i32 %new, 0
  ret i1 %go
}
define void @report(i32 %number) {
  %hash = load i64, ptr @hash
  call i32 (ptr, ...) @printf(ptr @format, i32 %number, i64 %hash)
  store i64 1, ptr @hash
  ret void
}
"#;
    fixed.to_owned() + &[1, 8, 16, 32, 64].map(see).concat()
}
