//! Control vectors for HVX's permutation networks.
//!
//! `V6_vdelta` has a stage for each power of two below the vector's length, from the largest down. In the stage of
//! `stride`, byte `k` takes byte `k ^ stride` if `control[k] & stride` is set, and else stays. `V6_vrdelta` runs the
//! same stages from the smallest up. Each byte chooses for itself, so a stage can copy as well as swap.

/// For each byte of the result, the byte it comes from, or `None` if any will do.
pub type Mask = [Option<usize>];

pub type Control = Vec<u8>;

/// The control of one `V6_vdelta` that performs `mask`, if there is one.
pub fn delta(mask: &Mask) -> Option<Control> {
    single_path(mask, strides(mask.len()).rev())
}

/// The control of one `V6_vrdelta` that performs `mask`, if there is one.
pub fn reverse_delta(mask: &Mask) -> Option<Control> {
    single_path(mask, strides(mask.len()))
}

/// The controls of a `V6_vdelta` and of a `V6_vrdelta` after it, which together are a Benes network. Every mask
/// without repeats routes. One with repeats may be refused although a route exists, since no choice is taken back.
pub fn benes(mask: &Mask) -> Option<(Control, Control)> {
    let (mut forward, mut reverse) = (vec![0; mask.len()], vec![0; mask.len()]);
    let mut outer = mask.to_vec();
    // Each round sets the two outermost stages that are left, and leaves a mask for the stages between them.
    for stride in strides(mask.len()).rev() {
        let halves = choose_halves(&outer, stride)?;
        let mut inner = vec![None; mask.len()];
        for (lane, source) in defined(&outer) {
            let through = |position: usize| position & !stride | halves[lane];
            forward[through(source)] |= (source ^ through(source)) as u8;
            reverse[lane] |= (lane ^ through(lane)) as u8;
            inner[through(lane)] = Some(through(source));
        }
        outer = inner;
    }
    Some((forward, reverse))
}

/// The controls of a `V6_vrdelta` that packs the bytes in use together, and of a `V6_vdelta` after it that spreads
/// and copies them. Every mask whose sources never descend routes so.
pub fn pack_and_spread(mask: &Mask) -> Option<(Control, Control)> {
    let mut sources: Vec<usize> = mask.iter().flatten().copied().collect();
    sources.sort_unstable();
    sources.dedup();
    let pack: Vec<_> = (0..mask.len()).map(|place| sources.get(place).copied()).collect();
    let spread: Vec<_> = mask.iter().map(|&source| sources.binary_search(&source?).ok()).collect();
    reverse_delta(&pack).zip(delta(&spread))
}

/// The lanes that matter, each with its source.
pub fn defined(mask: &Mask) -> impl Iterator<Item = (usize, usize)> {
    mask.iter().enumerate().filter_map(|(lane, source)| Some((lane, (*source)?)))
}

fn strides(length: usize) -> impl DoubleEndedIterator<Item = usize> {
    (0..length.ilog2()).map(|stage| 1 << stage)
}

/// Only one stage can change a given bit of a byte's position, so every path is forced. The mask routes unless two
/// different bytes need one position at once.
fn single_path(mask: &Mask, strides: impl Iterator<Item = usize>) -> Option<Control> {
    let mut control = vec![0; mask.len()];
    let mut settled = 0;
    for stride in strides {
        settled |= stride;
        let mut holder = vec![None; mask.len()];
        for (lane, source) in defined(mask) {
            let position = lane & settled | source & !settled;
            if *holder[position].get_or_insert(source) != source {
                return None;
            }
            control[position] |= ((lane ^ source) & stride) as u8;
        }
    }
    Some(control)
}

/// Sends each lane through the lower (0) or the upper (`stride`) inner network. Two different bytes must part if they
/// enter or leave by the same switch, which makes this a two-colouring. Without repeats, entering and leaving
/// alternate along any cycle, so all cycles are even and the colouring exists.
fn choose_halves(mask: &Mask, stride: usize) -> Option<Vec<usize>> {
    let mut readers = vec![Vec::new(); mask.len()];
    for (lane, source) in defined(mask) {
        readers[source].push(lane);
    }
    let mut halves = vec![None; mask.len()];
    for (first, source) in defined(mask) {
        if halves[first].is_some() {
            continue;
        }
        halves[first] = Some(source & stride);
        let mut pending = vec![(first, source & stride)];
        while let Some((lane, half)) = pending.pop() {
            let source = mask[lane]?;
            let leaves_beside = mask[lane ^ stride].is_some_and(|other| other != source).then_some(lane ^ stride);
            for conflicting in readers[source ^ stride].iter().copied().chain(leaves_beside) {
                match halves[conflicting].replace(half ^ stride) {
                    None => pending.push((conflicting, half ^ stride)),
                    Some(taken) if taken == half => return None,
                    Some(_) => {}
                }
            }
        }
    }
    Some(halves.into_iter().map(Option::unwrap_or_default).collect())
}
