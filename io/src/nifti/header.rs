//! The bytes of a header, of either version and in either byte order.

use twinpath_core::Result;

use self::Number::{F32, F64, I16, I32, I64, U8};
use crate::error::malformed;

/// The bytes of a header in versions 1 and 2. Four more say whether extensions follow.
pub(super) const SIZES: [usize; 2] = [348, 540];

#[derive(Clone, Copy)]
enum Number {
    U8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

impl Number {
    fn size(self) -> usize {
        match self {
            U8 => 1,
            I16 => 2,
            I32 | F32 => 4,
            I64 | F64 => 8,
        }
    }
}

/// So many numbers, with their offset and type in each version.
#[derive(Clone, Copy)]
pub(super) struct Field(usize, [(usize, Number); 2]);

macro_rules! fields {
    ($($name:ident = $count:literal, $first:expr, $second:expr;)+) => {
        $(pub(super) const $name: Field = Field($count, [$first, $second]);)+
        const FIELDS: &[Field] = &[$($name),+];
    };
}

// By their names in the standard. Neighbours that belong together share the first one's.
fields! {
    SIZEOF_HDR = 1, (0, I32), (0, I32);
    DIM_INFO = 1, (39, U8), (524, U8);
    DIM = 8, (40, I16), (16, I64);
    INTENT_P1 = 3, (56, F32), (80, F64);
    INTENT_CODE = 1, (68, I16), (504, I32);
    DATATYPE = 2, (70, I16), (12, I16);
    SLICE_START = 1, (74, I16), (224, I64);
    PIXDIM = 8, (76, F32), (104, F64);
    VOX_OFFSET = 1, (108, F32), (168, I64);
    SCL_SLOPE = 2, (112, F32), (176, F64);
    SLICE_END = 1, (120, I16), (232, I64);
    SLICE_CODE = 1, (122, U8), (496, I32);
    XYZT_UNITS = 1, (123, U8), (500, I32);
    CAL_MAX = 2, (124, F32), (192, F64);
    SLICE_DURATION = 1, (132, F32), (208, F64);
    TOFFSET = 1, (136, F32), (216, F64);
    DESCRIP = 80, (148, U8), (240, U8);
    AUX_FILE = 24, (228, U8), (320, U8);
    QFORM_CODE = 2, (252, I16), (344, I32);
    QUATERN_B = 3, (256, F32), (352, F64);
    QOFFSET_X = 3, (268, F32), (376, F64);
    SROW_X = 12, (280, F32), (400, F64);
    INTENT_NAME = 16, (328, U8), (508, U8);
    MAGIC = 4, (344, U8), (4, U8);
}

pub(super) struct Header {
    /// With any extensions.
    pub(super) bytes: Vec<u8>,
    /// 0 for NIfTI-1, and 1 for NIfTI-2.
    pub(super) version: usize,
    pub(super) is_big_endian: bool,
}

impl Header {
    /// Zeros, in the host's byte order.
    pub(super) fn new(version: usize) -> Self {
        let mut header =
            Self { bytes: vec![0; SIZES[version] + 4], version, is_big_endian: cfg!(target_endian = "big") };
        header.set(SIZEOF_HDR, &[SIZES[version] as f64]);
        if version == 1 {
            header.bytes[8..12].copy_from_slice(b"\r\n\x1A\n");
        }
        header
    }

    /// The first four bytes tell the version and the byte order.
    pub(super) fn starting_with(bytes: Vec<u8>) -> Result<Self> {
        let sizes = bytes.first_chunk().map_or([0; 2], |&size| [u32::from_le_bytes(size), u32::from_be_bytes(size)]);
        match SIZES.iter().position(|&size| sizes.contains(&(size as u32))) {
            Some(version) => Ok(Self { bytes, version, is_big_endian: sizes[0] as usize != SIZES[version] }),
            None if bytes.is_empty() => Err(malformed("the file is empty")),
            None => Err(malformed("this is not a NIfTI file: its first bytes differ")),
        }
    }

    /// The same fields in the host's byte order, with no extensions.
    pub(super) fn in_host_order(&self) -> Self {
        let mut copy = Self::new(self.version);
        for &field in FIELDS {
            copy.set(field, &Vec::from_iter(self.values(field)));
        }
        copy
    }

    fn number(&self, offset: usize, number: Number) -> f64 {
        let mut word = self.bytes[offset..][..number.size()].to_vec();
        if !self.is_big_endian {
            word.reverse();
        }
        let bits = word.into_iter().fold(0, |bits, byte| bits << 8 | u64::from(byte));
        match number {
            U8 | I64 => bits as i64 as f64,
            I16 => (bits as i16).into(),
            I32 => (bits as i32).into(),
            F32 => f32::from_bits(bits as u32).into(),
            F64 => f64::from_bits(bits),
        }
    }

    pub(super) fn values(&self, Field(count, places): Field) -> impl Iterator<Item = f64> {
        let (offset, number) = places[self.version];
        (0..count).map(move |index| self.number(offset + index * number.size(), number))
    }

    /// The first numbers of a field.
    pub(super) fn get<const N: usize>(&self, field: Field) -> [f64; N] {
        let mut values = self.values(field);
        [(); N].map(|()| values.next().unwrap_or(0.0))
    }

    /// Zeros fill the rest of the field.
    pub(super) fn set(&mut self, Field(count, places): Field, values: &[f64]) {
        let (offset, number) = places[self.version];
        for (index, word) in self.bytes[offset..].chunks_mut(number.size()).take(count).enumerate() {
            let value = values.get(index).copied().unwrap_or(0.0);
            let bits = match number {
                U8 | I16 | I32 | I64 => value as i64 as u64,
                F32 => (value as f32).to_bits().into(),
                F64 => value.to_bits(),
            };
            word.copy_from_slice(&bits.to_le_bytes()[..number.size()]);
            if self.is_big_endian {
                word.reverse();
            }
        }
    }

    pub(super) fn text(&self, field: Field) -> String {
        let bytes = self.values(field).map(|byte| byte as u8).take_while(|&byte| byte != 0);
        String::from_utf8_lossy(&Vec::from_iter(bytes)).into()
    }

    pub(super) fn set_text(&mut self, field: Field, text: &str) {
        self.set(field, &Vec::from_iter(text.bytes().map(f64::from)));
    }

    /// The code and the content of each extension, up to the first bytes that are none.
    pub(super) fn extensions(&self) -> impl Iterator<Item = (i32, &[u8])> {
        let mut start = SIZES[self.version] + 4;
        std::iter::from_fn(move || {
            self.bytes.get(start + 7)?;
            let [size, code] = [start, start + 4].map(|offset| self.number(offset, I32));
            let content = self.bytes.get(start + 8..start + size as usize)?;
            start += size as usize;
            Some((code as i32, content))
        })
    }

    /// For a header in the host's byte order.
    pub(super) fn push_extension(&mut self, (code, content): (i32, &[u8])) {
        let (start, size) = (self.bytes.len(), (8 + content.len()).next_multiple_of(16));
        self.bytes[SIZES[self.version]] = 1;
        self.bytes.extend([&(size as i32).to_ne_bytes(), &code.to_ne_bytes(), content].concat());
        self.bytes.resize(start + size, 0);
    }
}
