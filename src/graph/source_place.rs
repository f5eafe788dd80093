//! The places that a debug location names.

const INLINED_AT: &str = " @[ ";

/// `a.c:3 @[ b.c:9 ]` of `lib/a.c:3 @[ src/b.c:9 ]`.
pub fn without_folders(location: &str) -> String {
    let places: Vec<&str> = location.split(INLINED_AT).filter_map(|place| place.rsplit('/').next()).collect();
    places.join(INLINED_AT)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourcePlace<'a> {
    pub file: &'a str,
    pub line: usize,
    pub column: Option<usize>,
}

impl<'a> SourcePlace<'a> {
    /// `a.c:3` or `a.c:3:7`.
    pub fn parse(text: &'a str) -> Option<SourcePlace<'a>> {
        let split = |text: &'a str| text.rsplit_once(':').and_then(|(rest, number)| Some((rest, number.parse().ok()?)));
        let (rest, last) = split(text)?;
        Some(match split(rest) {
            Some((file, line)) => SourcePlace { file, line, column: Some(last) },
            None => SourcePlace { file: rest, line: last, column: None },
        })
    }

    /// Those of `a.c:3:7 @[ b.c:9:1 ]`, the innermost first.
    pub fn all_in(location: &'a str) -> impl Iterator<Item = SourcePlace<'a>> {
        location.split(INLINED_AT).filter_map(|place| SourcePlace::parse(place.trim_end_matches([' ', ']'])))
    }

    /// Whether a debug location names this place. Folders do not count, nor does a column that is not given.
    pub fn is_in(&self, location: &str) -> bool {
        SourcePlace::all_in(location).any(|place| {
            let has_column = self.column.is_none() || self.column == place.column;
            place.line == self.line && has_column && place.file.rsplit('/').next() == self.file.rsplit('/').next()
        })
    }
}
