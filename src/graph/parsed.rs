//! A field of a node: LLVM's text, and what that text means.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smol_str::SmolStr;

/// Any text is legal, so parsing cannot fail: what is not understood is parsed as unknown.
pub trait Parse: Send + Sync + 'static {
    fn parse(text: &str) -> Self;
}

/// It prints, compares, hashes and is stored as its text.
pub struct Parsed<T>(Arc<(SmolStr, T)>);

const CACHE_SLOTS: usize = 4096;

thread_local! {
    /// Most nodes repeat the fields of recent ones, and share them instead of parsing them again.
    static RECENT: RefCell<Vec<Option<Arc<dyn Any + Send + Sync>>>> = RefCell::new(vec![None; CACHE_SLOTS]);
}

impl<T> Parsed<T> {
    pub fn parsed(&self) -> &T {
        &self.0.1
    }

    pub fn as_str(&self) -> &str {
        &self.0.0
    }

    pub fn text(&self) -> SmolStr {
        self.0.0.clone()
    }

    pub fn is_empty(&self) -> bool {
        self.0.0.is_empty()
    }
}

impl<T: Parse, S: AsRef<str>> From<S> for Parsed<T> {
    fn from(text: S) -> Self {
        let text = text.as_ref();
        let slot = rustc_hash::FxBuildHasher.hash_one((TypeId::of::<T>(), text)) as usize % CACHE_SLOTS;
        RECENT.with_borrow_mut(|recent| {
            let cached = recent[slot].clone().and_then(|any| any.downcast::<(SmolStr, T)>().ok());
            Parsed(cached.filter(|cached| cached.0 == text).unwrap_or_else(|| {
                let new = Arc::new((text.into(), T::parse(text)));
                recent[slot] = Some(new.clone());
                new
            }))
        })
    }
}

impl<T: Parse> Default for Parsed<T> {
    fn default() -> Self {
        "".into()
    }
}

impl<T> Clone for Parsed<T> {
    fn clone(&self) -> Self {
        Parsed(self.0.clone())
    }
}

impl<T> Deref for Parsed<T> {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl<T> PartialEq for Parsed<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.0 == other.0.0
    }
}

impl<T> Eq for Parsed<T> {}

impl<T> PartialEq<&str> for Parsed<T> {
    fn eq(&self, text: &&str) -> bool {
        self.as_str() == *text
    }
}

impl<T> Hash for Parsed<T> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.as_str().hash(hasher);
    }
}

impl<T> fmt::Display for Parsed<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self)
    }
}

impl<T> fmt::Debug for Parsed<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), out)
    }
}

impl<T> Serialize for Parsed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl<'de, T: Parse> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        SmolStr::deserialize(deserializer).map(Parsed::from)
    }
}
