//! Values as people read and type them.

use std::fmt;

use dashu_int::IBig;

use super::datum::{Datum, Lane, Shape, ones};
use super::format::FloatFormat;
use crate::graph::{Type, bracketed};

impl Datum {
    /// Reads what `Display` prints, and decimal and floating-point numbers. One lane alone stands for all.
    ///
    /// A number with a point or an exponent, `inf` and `nan` are in the IEEE format of the lanes' width.
    pub fn parse(text: &str, shape: Shape) -> Result<Datum, String> {
        Datum::parse_lanes(text, shape, |lane| parse_lane(lane, shape.width))
    }

    /// In a floating-point type, every decimal is a number and only `0x` gives bits.
    pub fn parse_typed(text: &str, shape: Shape, ty: Type) -> Result<Datum, String> {
        let Some(format) = FloatFormat::of(ty) else { return Datum::parse(text, shape) };
        Datum::parse_lanes(text, shape, |lane| {
            format.read(lane).map_or_else(|| parse_lane(lane, shape.width), |bits| Ok(Lane::new(bits, shape.width)))
        })
    }

    fn parse_lanes(text: &str, shape: Shape, read: impl Fn(&str) -> Result<Lane, String>) -> Result<Datum, String> {
        let text = text.trim();
        let list = bracketed(text).unwrap_or(text);
        let lanes = list.split(',').map(|lane| read(lane.trim())).collect::<Result<Vec<_>, _>>()?;
        match lanes.len() {
            count if count == 1 || count == shape.lanes => Ok(shape.filled(|at| lanes[at % count].clone())),
            count => Err(format!("{count} lanes were given for a value of {}", shape.lanes)),
        }
    }
}

fn parse_lane(text: &str, width: usize) -> Result<Lane, String> {
    let integer = |text: &str| match IBig::from_str_with_radix_prefix(text) {
        Ok((number, _)) if (!ones(width - 1)..=ones(width)).contains(&number) => Ok(Lane::new(number, width)),
        Ok(_) => Err(format!("{text} does not fit {width} bits")),
        Err(_) => Err(format!("`{text}` is not a value such as 5, -1, 0xff, 1.5, <1, 2>, undef or poison")),
    };
    if let Some((bits, free)) = text.strip_suffix(')').and_then(|text| text.split_once(" (free ")) {
        return Ok(integer(bits)?.with_free(integer(free)?.bits));
    }
    match text {
        "poison" => Ok(Lane::POISON),
        "undef" => Ok(Lane::undef(width)),
        _ if text.parse::<IBig>().is_err() && text.parse::<f64>().is_ok() => {
            let format = FloatFormat::of_width(width).ok_or(format!("no floating-point type has {width} bits"))?;
            format.read(text).map_or_else(|| integer(text), |bits| Ok(Lane::new(bits, width)))
        }
        _ => integer(text),
    }
}

impl fmt::Display for Datum {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lanes = self.lanes.iter().map(|lane| match lane {
            Lane { poison: true, .. } => "poison".to_owned(),
            Lane { bits, free, .. } if free.is_zero() => format!("{bits:#x}"),
            Lane { free, .. } if *free == ones(self.width) => "undef".to_owned(),
            Lane { bits, free, .. } => format!("{bits:#x} (free {free:#x})"),
        });
        let text = lanes.collect::<Vec<_>>().join(", ");
        if self.lanes.len() == 1 { out.write_str(&text) } else { write!(out, "<{text}>") }
    }
}
