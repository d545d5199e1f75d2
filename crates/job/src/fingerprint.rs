//! Scripts, arguments and folders can hold secrets, so foretime keeps only their fingerprints.

use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

/// Tells whether two texts were the same. Fingerprints are stored, so the hash (XXH3) is fixed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Fingerprint(pub NonZeroU64);

impl Fingerprint {
    pub fn of(text: impl AsRef<[u8]>) -> Self {
        let hash = xxhash_rust::xxh3::xxh3_64(text.as_ref());
        Self(NonZeroU64::new(hash).unwrap_or(NonZeroU64::MIN))
    }
}
