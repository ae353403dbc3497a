//! The header of NumPy's `.npy` format, versions 1 to 3.
//!
//! It is a Python dictionary. The crates that read one (npyz and ndarray-npy, both through py_literal) allocate
//! whatever length it claims, and take time exponential in its nesting. The one form that matters here is flat.

use twinpath_core::limits::MAX_NPY_HEADER_BYTES;
use twinpath_core::{DType, Error, ErrorKind, Result};

use crate::elements::Stored;
use crate::error::{excerpt, failed, malformed, unsupported};
use crate::input::Input;

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy starts the data at a multiple of this.
const ALIGNMENT: usize = 64;

/// Each type with NumPy's spellings of it. The first is the one that NumPy writes.
/// It has no bf16, and with ml_dtypes saves one as two raw bytes.
const CODES: &[(DType, &[&str])] = &[
    (DType::Bool, &["b1", "?", "bool"]),
    (DType::U8, &["u1", "B", "uint8"]),
    (DType::U16, &["u2", "H", "uint16"]),
    (DType::U32, &["u4", "I", "uint32"]),
    (DType::U64, &["u8", "L", "Q", "uint64", "uint"]),
    (DType::I8, &["i1", "b", "int8"]),
    (DType::I16, &["i2", "h", "int16", "short"]),
    (DType::I32, &["i4", "i", "int32"]),
    (DType::I64, &["i8", "l", "q", "int64", "int"]),
    (DType::F16, &["f2", "e", "float16", "half"]),
    (DType::BF16, &["V2", "bfloat16"]),
    (DType::F32, &["f4", "f", "float32", "single"]),
    (DType::F64, &["f8", "d", "float64", "double", "float"]),
    (DType::CF32, &["c8", "F", "complex64"]),
    (DType::CF64, &["c16", "D", "complex128", "complex"]),
];

pub(crate) fn read_header(input: &mut Input) -> Result<Stored> {
    let mut magic = [0; MAGIC.len()];
    let filled = input.fill(&mut magic, 1).map_err(failed)?;
    match &magic[..filled] {
        [] => return Err(malformed("the file is empty")),
        [b'P', b'K', ..] => return Err(malformed("this is a zip archive, as `.npz` files are; unzip it first")),
        [0x1F, 0x8B, ..] => return Err(malformed("this file is compressed with gzip; unpack it first")),
        start if !MAGIC.starts_with(start) => return Err(malformed("this is not a .npy file: its first bytes differ")),
        _ => {}
    }
    let mut take = |len: usize| {
        let mut bytes = vec![0; len];
        let is_whole = input.fill(&mut bytes, 1).map_err(failed)? == len;
        if is_whole { Ok(bytes) } else { Err(malformed("the file is cut off inside its header")) }
    };
    let version = take(2)?;
    let len_bytes = match (version[0], version[1]) {
        (1, 0) => take(2)?,
        (2 | 3, 0) => take(4)?,
        (major, minor) => return Err(malformed(format!(".npy version {major}.{minor} is not one of 1.0, 2.0, 3.0"))),
    };
    let len = len_bytes.iter().rev().fold(0, |len, &byte| len << 8 | usize::from(byte));
    if len > MAX_NPY_HEADER_BYTES {
        return Err(malformed(format!(
            "the header claims to be {len} bytes long; at most {MAX_NPY_HEADER_BYTES} are read"
        )));
    }
    Cursor { rest: &String::from_utf8_lossy(&take(len)?) }.dictionary()
}

/// Version 1, which every NumPy reads, has room for any shape that an array can have.
pub(crate) fn header(dtype: DType, shape: &[usize]) -> Result<Vec<u8>> {
    let Some((_, [code, ..])) = CODES.iter().find(|&&(known, _)| known == dtype) else {
        return Err(unsupported(format!("a .npy file cannot hold {dtype}")));
    };
    let byte_order = match dtype.size() {
        1 => '|',
        _ if cfg!(target_endian = "big") => '>',
        _ => '<',
    };
    let lens: Vec<_> = shape.iter().map(usize::to_string).collect();
    let shape = lens.join(", ") + if lens.len() == 1 { "," } else { "" };
    let text = format!("{{'descr': '{byte_order}{code}', 'fortran_order': False, 'shape': ({shape}), }}");
    let before = MAGIC.len() + 4;
    let len = (before + text.len() + 1).next_multiple_of(ALIGNMENT) - before;
    let padded = format!("{text:<width$}\n", width = len - 1);
    Ok([MAGIC, &[1, 0], &(len as u16).to_le_bytes(), padded.as_bytes()].concat())
}

struct Cursor<'t> {
    rest: &'t str,
}

impl<'t> Cursor<'t> {
    fn dictionary(mut self) -> Result<Stored> {
        let (mut element, mut is_fortran_order, mut shape) = (None, None, None);
        self.expect("{")?;
        self.items("}", |cursor| {
            let key = cursor.string()?;
            cursor.expect(":")?;
            match key {
                "descr" if cursor.skip("[") => return Err(not_numbers("records with named fields")),
                "descr" => element = Some(element_type(cursor.string()?)?),
                "fortran_order" => is_fortran_order = Some(cursor.boolean()?),
                "shape" => shape = Some(cursor.shape()?),
                _ => return Err(malformed(format!("the header has the unknown key {}", excerpt(key)))),
            }
            Ok(())
        })?;
        if !self.rest.trim_matches(|character: char| character.is_whitespace() || character == '\0').is_empty() {
            return Err(self.unexpected("its end"));
        }
        let lacks = |key: &str| malformed(format!("the header lacks `{key}`"));
        let (dtype, is_big_endian) = element.ok_or_else(|| lacks("descr"))?;
        let is_fortran_order = is_fortran_order.ok_or_else(|| lacks("fortran_order"))?;
        Ok(Stored { is_fortran_order, ..Stored::new(dtype, shape.ok_or_else(|| lacks("shape"))?, is_big_endian) })
    }

    fn items(&mut self, closer: &str, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while !self.skip(closer) {
            item(self)?;
            if !self.skip(",") {
                return self.expect(closer);
            }
        }
        Ok(())
    }

    fn string(&mut self) -> Result<&'t str> {
        let quote = ["'", "\""].into_iter().find(|quote| self.skip(quote));
        let (string, rest) =
            quote.and_then(|quote| self.rest.split_once(quote)).ok_or_else(|| self.unexpected("a string"))?;
        self.rest = rest;
        Ok(string)
    }

    fn boolean(&mut self) -> Result<bool> {
        let word = ["True", "False"].into_iter().find(|word| self.skip(word));
        word.map(|word| word == "True").ok_or_else(|| self.unexpected("`True` or `False`"))
    }

    fn shape(&mut self) -> Result<Vec<usize>> {
        let mut shape = Vec::new();
        self.expect("(")?;
        self.items(")", |cursor| cursor.length().map(|len| shape.push(len)))?;
        Ok(shape)
    }

    fn length(&mut self) -> Result<usize> {
        self.rest = self.rest.trim_start();
        let rest = self.rest.trim_start_matches(|character: char| character.is_ascii_digit());
        let digits = &self.rest[..self.rest.len() - rest.len()];
        if digits.is_empty() {
            return Err(self.unexpected("the length of an axis"));
        }
        // Python 2 marked long integers.
        self.rest = rest.strip_prefix('L').unwrap_or(rest);
        let overflow = |_| Error::new(ErrorKind::TooLarge, format!("the axis length {} overflows", excerpt(digits)));
        digits.parse().map_err(overflow)
    }

    fn skip(&mut self, symbol: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.skip(symbol) { Ok(()) } else { Err(self.unexpected(&format!("`{symbol}`"))) }
    }

    fn unexpected(&self, wanted: &str) -> Error {
        malformed(format!("the header is damaged: expected {wanted}, found {}", excerpt(self.rest.trim())))
    }
}

/// The type, and whether it is big-endian.
fn element_type(descr: &str) -> Result<(DType, bool)> {
    let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
    if let Some(&(dtype, _)) = CODES.iter().find(|(_, known)| known.contains(&code)) {
        return Ok((dtype, descr.starts_with('>') || (cfg!(target_endian = "big") && !descr.starts_with('<'))));
    }
    let kind = match code.chars().next() {
        Some('c') => "complex numbers of an unsupported size",
        Some('f') => "floats of an unsupported size",
        Some('O') => "pickled Python objects",
        Some('U' | 'S') => "strings",
        Some('M' | 'm') => "dates or times",
        _ => "elements of an unsupported type",
    };
    Err(not_numbers(&format!("{kind} ({})", excerpt(descr))))
}

fn not_numbers(what: &str) -> Error {
    unsupported(format!("it holds {what}; save bools, or integers, floats or complex parts of up to 64 bits"))
}
