//! Paints egui's triangles on the CPU, blending as its OpenGL painter does: premultiplied, in gamma space.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::{Context as _, Result};
use eframe::egui::epaint::{ClippedShape, Primitive, Vertex};
use eframe::egui::{Color32, ColorImage, Context, ImageData, Pos2, Rect, TextureId, TexturesDelta, pos2};
use egui_kittest::TestRenderer;
use resvg::tiny_skia::{Color, Pixmap};

/// Follows the font atlas, which is the window's only texture. Clones share it.
#[derive(Clone, Default)]
pub struct Rasterizer {
    atlas: Rc<RefCell<ColorImage>>,
}

impl Rasterizer {
    /// One pixel a point.
    pub fn png(&self, context: &Context, shapes: Vec<ClippedShape>) -> Result<Vec<u8>> {
        let screen = context.content_rect();
        let mut canvas = Pixmap::new(screen.width() as u32, screen.height() as u32).context("the window is empty")?;
        canvas.fill(Color::BLACK);
        let atlas = self.atlas.borrow();
        for clipped in context.tessellate(shapes, 1.0) {
            let Primitive::Mesh(mesh) = clipped.primitive else { continue };
            let clip = Rect::from_min_max(clipped.clip_rect.min.round(), clipped.clip_rect.max.round());
            for corners in mesh.triangles() {
                let triangle = corners.map(|index| mesh.vertices[index as usize]);
                fill_triangle(&mut canvas, clip.intersect(screen), triangle, &atlas);
            }
        }
        Ok(canvas.encode_png()?)
    }
}

impl TestRenderer for Rasterizer {
    fn handle_delta(&mut self, delta: &mut TexturesDelta) {
        let mut atlas = self.atlas.borrow_mut();
        for change in delta.set.get(&TextureId::default()).into_iter().flatten() {
            let ImageData::Color(patch) = &change.image;
            let Some([left, top]) = change.pos else {
                *atlas = ColorImage::clone(patch);
                continue;
            };
            for (row, pixels) in patch.pixels.chunks(patch.width().max(1)).enumerate() {
                let start = (top + row) * atlas.width() + left;
                atlas.pixels[start..start + pixels.len()].copy_from_slice(pixels);
            }
        }
        delta.clear();
    }
}

fn fill_triangle(canvas: &mut Pixmap, clip: Rect, mut corners: [Vertex; 3], atlas: &ColorImage) {
    let area = side(corners[0].pos, corners[1].pos, corners[2].pos);
    if area < 0.0 {
        corners.swap(1, 2);
    }
    let [a, b, c] = corners.map(|corner| corner.pos);
    let bounds = Rect::from_points(&[a, b, c]).intersect(clip);
    if area == 0.0 || !bounds.is_positive() {
        return;
    }
    let edges = [(b, c), (c, a), (a, b)];
    // A pixel on an edge that two triangles share belongs to just one, or it would be blended twice.
    let owns_edge = edges.map(|(from, to)| (from.y, from.x) < (to.y, to.x));
    let width = canvas.width() as usize;
    let pixels = canvas.data_mut();
    for y in bounds.top() as usize..bounds.bottom().ceil() as usize {
        for x in bounds.left() as usize..bounds.right().ceil() as usize {
            let sides = edges.map(|(from, to)| side(from, to, pos2(x as f32 + 0.5, y as f32 + 0.5)));
            if !(0..3).all(|edge| sides[edge] > 0.0 || (sides[edge] == 0.0 && owns_edge[edge])) {
                continue;
            }
            let weights = sides.map(|side| (side / area.abs()) as f32);
            let mix = |value: &dyn Fn(&Vertex) -> f32| (0..3).map(|at| weights[at] * value(&corners[at])).sum::<f32>();
            let texel = sample(atlas, mix(&|corner| corner.uv.x), mix(&|corner| corner.uv.y));
            let source = [0, 1, 2, 3].map(|channel| mix(&|corner| corner.color[channel].into()) * texel[channel]);
            for (target, value) in pixels[4 * (y * width + x)..][..3].iter_mut().zip(source) {
                *target = (value + f32::from(*target) * (1.0 - source[3] / 255.0) + 0.5) as u8;
            }
        }
    }
}

/// Twice the signed area of a triangle. Swapping `from` and `to` negates it exactly.
fn side(from: Pos2, to: Pos2, point: Pos2) -> f64 {
    let relative = |end: Pos2| (f64::from(end.x) - f64::from(point.x), f64::from(end.y) - f64::from(point.y));
    let (from, to) = (relative(from), relative(to));
    from.0 * to.1 - from.1 * to.0
}

/// Bilinear, with channels from 0 to 1.
fn sample(atlas: &ColorImage, u: f32, v: f32) -> [f32; 4] {
    let [width, height] = atlas.size;
    let (x, y) = ((u * width as f32 - 0.5).max(0.0), (v * height as f32 - 0.5).max(0.0));
    let (left, top) = (x as usize, y as usize);
    let (across, down) = (x - left as f32, y - top as f32);
    let texel = |x: usize, y: usize| -> Color32 { atlas.pixels[y.min(height - 1) * width + x.min(width - 1)] };
    let [a, b, c, d] = [texel(left, top), texel(left + 1, top), texel(left, top + 1), texel(left + 1, top + 1)];
    [0, 1, 2, 3].map(|channel| {
        let row = |left: Color32, right: Color32| {
            f32::from(left[channel]) * (1.0 - across) + f32::from(right[channel]) * across
        };
        (row(a, b) * (1.0 - down) + row(c, d) * down) / 255.0
    })
}
