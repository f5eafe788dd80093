//! Judges drawings by their geometry alone.

use std::collections::{BTreeMap, HashSet};

use dagscope::internal::Point;

/// An edge as a polyline, with a name for the node that it comes from.
pub struct Polyline {
    pub source: String,
    pub points: Vec<Point>,
}

pub struct Crossings {
    /// What the eye sees: edges that run along one line cross another edge at one point.
    pub points: usize,
    /// Every edge on such a line counted by itself.
    pub pairs: usize,
}

/// Edges from one node fan out from one spot, and are not counted against each other.
pub fn crossings(lines: &[Polyline]) -> Crossings {
    const STRIP: f32 = 16.0;
    let strip = |y: f32| (y / STRIP).floor() as i32;
    let mut strips = BTreeMap::<i32, Vec<(usize, Point, Point)>>::new();
    for (index, line) in lines.iter().enumerate() {
        for piece in line.points.windows(2) {
            let (left, right) = if piece[0].x <= piece[1].x { (piece[0], piece[1]) } else { (piece[1], piece[0]) };
            for key in strip(left.y.min(right.y))..=strip(left.y.max(right.y)) {
                strips.entry(key).or_default().push((index, left, right));
            }
        }
    }
    let (mut points, mut pairs) = (HashSet::new(), HashSet::new());
    for pieces in strips.values_mut() {
        pieces.sort_by(|one, other| one.1.x.total_cmp(&other.1.x));
        for (place, &(one, left, right)) in pieces.iter().enumerate() {
            for &(other, start, end) in pieces[place + 1..].iter().take_while(|piece| piece.1.x <= right.x) {
                let Some(at) = meeting([left, right], [start, end]) else { continue };
                let [first, second] = [one, other].map(|index| lines[index].source.as_str());
                if first != second {
                    let spot = (at.x.round() as i32, at.y.round() as i32);
                    points.insert((first.min(second), first.max(second), spot));
                    pairs.insert((one.min(other), one.max(other), spot));
                }
            }
        }
    }
    Crossings { points: points.len(), pairs: pairs.len() }
}

/// Three nodes that each feed three others in the next layer make nine crossings.
pub fn check_the_counter() {
    let line = |from: f32, to: f32| Polyline {
        source: from.to_string(),
        points: vec![Point::new(from, 0.0), Point::new(to + from / 100.0, 100.0)],
    };
    let lines = [0.0, 110.0, 370.0].map(|from| [0.0, 190.0, 300.0].map(|to| line(from, to)));
    let Crossings { points, pairs } = crossings(lines.as_flattened());
    assert_eq!((points, pairs), (9, 9));
}

fn meeting([from, to]: [Point; 2], [start, end]: [Point; 2]) -> Option<Point> {
    let arrow = |from: Point, to: Point| (f64::from(to.x - from.x), f64::from(to.y - from.y));
    let cross = |one: (f64, f64), other: (f64, f64)| one.0 * other.1 - one.1 * other.0;
    let (one, other, between) = (arrow(from, to), arrow(start, end), arrow(from, start));
    let shares = [cross(between, other), cross(between, one)].map(|area| area / cross(one, other));
    let at = || from.moved(Point::new((one.0 * shares[0]) as f32, (one.1 * shares[0]) as f32));
    shares.iter().all(|share| (0.0..=1.0).contains(share)).then(at)
}

/// The edges in the output of `dot -Tplain`.
pub fn from_graphviz(plain: &str) -> Vec<Polyline> {
    const PIECES: u8 = 10;
    const POINTS_PER_INCH: f32 = 72.0;
    let line = |text: &str| {
        let words: Vec<&str> = text.split_whitespace().collect();
        let number = |word: &str| word.parse::<f32>().expect("a coordinate") * POINTS_PER_INCH;
        let coordinates = words[4..].chunks(2).take(words[3].parse().expect("a count"));
        let controls: Vec<Point> = coordinates.map(|pair| Point::new(number(pair[0]), number(pair[1]))).collect();
        let mut points = vec![controls[0]];
        for curve in controls.windows(4).step_by(3) {
            points.extend((1..=PIECES).map(|piece| {
                let along = f32::from(piece) / f32::from(PIECES);
                let rest = 1.0 - along;
                let weights = [rest.powi(3), 3.0 * rest * rest * along, 3.0 * rest * along * along, along.powi(3)];
                let terms = curve.iter().zip(weights).map(|(point, by)| Point::new(point.x * by, point.y * by));
                terms.fold(Point::default(), Point::moved)
            }));
        }
        Polyline { source: words[1].to_owned(), points }
    };
    plain.replace("\\\n", "").lines().filter(|text| text.starts_with("edge ")).map(line).collect()
}
