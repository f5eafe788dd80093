//! Figures beside their goals.

#[derive(Default)]
pub struct Table(Vec<String>);

impl Table {
    pub fn row(&mut self, what: &str, figure: f64, goal: &str, holds: impl Fn(f64) -> bool) {
        self.0.push(format!("{what:<52} {figure:>8.2}  {goal:<14} {}", if holds(figure) { "holds" } else { "MISSED" }));
    }

    pub fn at_most(&mut self, what: &str, figure: f64, limit: f64) {
        self.row(what, figure, &format!("at most {limit}"), |figure| figure <= limit);
    }

    pub fn print(&self) {
        println!("\n{}", self.0.join("\n"));
    }
}
