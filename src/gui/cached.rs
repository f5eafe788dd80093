//! What a panel works out once, and keeps from frame to frame.

/// A value, and the key that it was made for.
pub struct Cached<K, V>(Option<(K, V)>);

impl<K: PartialEq, V> Cached<K, V> {
    /// Makes the value afresh whenever the key differs from the last one.
    pub fn get(&mut self, key: K, make: impl FnOnce() -> V) -> &V {
        self.0.take_if(|(old, _)| *old != key);
        &self.0.get_or_insert_with(|| (key, make())).1
    }
}

impl<K, V> Default for Cached<K, V> {
    fn default() -> Self {
        Cached(None)
    }
}
