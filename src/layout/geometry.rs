//! Points and rectangles. The unit is a pixel at 100% zoom, and y grows downwards.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    pub x: f32,
    pub y: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rect {
    pub min: Point,
    pub max: Point,
}

impl Point {
    pub const fn new(x: f32, y: f32) -> Point {
        Point { x, y }
    }

    pub fn moved(self, by: Point) -> Point {
        Point::new(self.x + by.x, self.y + by.y)
    }
}

impl Rect {
    pub fn new(left: f32, top: f32, width: f32, height: f32) -> Rect {
        Rect { min: Point::new(left, top), max: Point::new(left + width, top + height) }
    }

    pub fn width(self) -> f32 {
        self.max.x - self.min.x
    }

    pub fn height(self) -> f32 {
        self.max.y - self.min.y
    }

    pub fn centre(self) -> Point {
        Point::new((self.min.x + self.max.x) / 2.0, (self.min.y + self.max.y) / 2.0)
    }

    pub fn moved(self, by: Point) -> Rect {
        Rect { min: self.min.moved(by), max: self.max.moved(by) }
    }

    pub fn intersects(self, other: Rect) -> bool {
        self.min.x < other.max.x && other.min.x < self.max.x && self.min.y < other.max.y && other.min.y < self.max.y
    }

    pub fn expanded(self, margin: f32) -> Rect {
        Rect { min: self.min.moved(Point::new(-margin, -margin)), max: self.max.moved(Point::new(margin, margin)) }
    }

    /// The smallest rectangle around the points, if there are any.
    pub fn around(points: impl IntoIterator<Item = Point>) -> Option<Rect> {
        points.into_iter().map(|point| Rect { min: point, max: point }).reduce(|all, next| Rect {
            min: Point::new(all.min.x.min(next.min.x), all.min.y.min(next.min.y)),
            max: Point::new(all.max.x.max(next.max.x), all.max.y.max(next.max.y)),
        })
    }
}
