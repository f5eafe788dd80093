//! A generated input of any size.

use std::collections::VecDeque;

use fastrand::Rng;

/// Shifted sums, each mixed with a recent value, and a tree that keeps them all alive. A term is five nodes.
pub fn wide_block(nodes: usize) -> String {
    let mut random = Rng::with_seed(1);
    let mut values = VecDeque::from(["%x".to_owned(), "%y".to_owned()]);
    let mut text = "target triple = \"aarch64-unknown-linux-gnu\"\ndefine i64 @wide(i64 %x, i64 %y) {\n".to_owned();
    for term in 0..nodes / 5 {
        let [left, right] = [(); 2].map(|()| &values[random.usize(values.len().saturating_sub(64)..values.len())]);
        let mix = ["mul", "sub", "xor"][random.usize(..3)];
        text += &format!("  %sum{term} = add i64 {left}, {}\n", random.u32(1..1_000_000));
        text += &format!("  %shifted{term} = shl i64 %sum{term}, {}\n", random.u8(1..=8));
        text += &format!("  %term{term} = {mix} i64 %shifted{term}, {right}\n");
        values.push_back(format!("%term{term}"));
    }
    while values.len() > 1 {
        let (name, pair) = (format!("%all{}", values.len()), values.drain(..2).collect::<Vec<_>>());
        text += &format!("  {name} = xor i64 {}\n", pair.join(", "));
        values.push_back(name);
    }
    text + &format!("  ret i64 {}\n}}\n", values[0])
}
