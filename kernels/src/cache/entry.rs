//! An entry's name and bytes.
//!
//! An entry is [`FORMAT`], a checksum of the rest, and then the key and the values, each after its length.
//! The whole key is kept and compared, so two keys with one hash cost a compile and never give the wrong code.

use xxhash_rust::xxh3::xxh3_128;

/// Changes with the layout. It is part of each key, so that two versions can share a folder.
const FORMAT: &[u8] = b"twinpath kernel 1\n";
const EXTENSION: &str = ".twinpath-kernel";

/// Everything that a cached result depends on.
pub(crate) struct Key(Vec<u8>);

impl Key {
    pub(crate) fn new<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Self {
        Self(join([FORMAT].into_iter().chain(parts)))
    }

    pub(super) fn file_name(&self) -> String {
        format!("{:032x}{EXTENSION}", xxh3_128(&self.0))
    }
}

/// What follows the entry's name that `name` starts with, if it starts with one.
pub(super) fn after_file_name(name: &str) -> Option<&str> {
    let (hash, rest) = name.split_at_checked(32)?;
    rest.strip_prefix(EXTENSION).filter(|_| hash.bytes().all(|digit| digit.is_ascii_hexdigit()))
}

pub(super) fn encode(key: &Key, values: &[&[u8]]) -> Vec<u8> {
    let body = join([key.0.as_slice()].into_iter().chain(values.iter().copied()));
    [FORMAT, &xxh3_128(&body).to_le_bytes(), &body].concat()
}

/// The values, if `bytes` is a whole and undamaged entry for `key`.
pub(super) fn decode<const N: usize>(key: &Key, bytes: &[u8]) -> Option<[Vec<u8>; N]> {
    let (checksum, mut body) = bytes.strip_prefix(FORMAT)?.split_first_chunk()?;
    if u128::from_le_bytes(*checksum) != xxh3_128(body) || take(&mut body)? != key.0 {
        return None;
    }
    let values: Vec<_> = std::iter::from_fn(|| take(&mut body)).map(<[u8]>::to_vec).collect();
    values.try_into().ok()
}

fn join<'a>(parts: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for part in parts {
        bytes.extend((part.len() as u64).to_le_bytes());
        bytes.extend_from_slice(part);
    }
    bytes
}

fn take<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (part, rest) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
    *bytes = rest;
    Some(part)
}
