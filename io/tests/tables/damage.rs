//! Files that are cut off or damaged.

use std::alloc::{GlobalAlloc, Layout, System};
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_ipc::CompressionType;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{WriterProperties, WriterVersion};
use twinpath_core::Device;
use twinpath_io::{CsvOptions, TableFormat, TableReader, TableWriter};

use crate::binary::{assorted, ipc_file, ipc_stream, parquet};
use crate::{assert_mentions, columns, cpu, file, to_csv};

struct Watchful;

static LARGEST_ALLOCATION: AtomicUsize = AtomicUsize::new(0);

// SAFETY: every call goes on to the system's allocator, unchanged.
unsafe impl GlobalAlloc for Watchful {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST_ALLOCATION.fetch_max(layout.size(), Ordering::Relaxed);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watchful = Watchful;

fn samples() -> Vec<Vec<u8>> {
    let batch = assorted(12);
    let batches = [batch.slice(0, 5), batch.slice(5, 7)];
    let deltas =
        WriterProperties::builder().set_writer_version(WriterVersion::PARQUET_2_0).set_dictionary_enabled(false);
    vec![
        parquet(&batch, WriterProperties::builder().set_compression(Compression::SNAPPY)),
        parquet(&batch, deltas.set_column_encoding("text".into(), Encoding::DELTA_LENGTH_BYTE_ARRAY)),
        ipc_file(&batches, None),
        ipc_file(&batches, Some(CompressionType::ZSTD)),
        ipc_stream(&batches),
        b"Title\r\nx;b\r\n1,5;\"a\"\"\n\xc3\xa9\"\r\nNA; 1.234 \r\n".to_vec(),
    ]
}

fn is_read(device: &Device, bytes: &[u8], format: TableFormat) -> bool {
    let reader = TableReader::open(file(bytes)).map(|reader| reader.threads(NonZero::<usize>::MIN));
    reader
        .and_then(|reader| {
            reader.transform(device, &columns(&["y = x / max(x)"]), TableWriter::new(std::io::sink(), format))
        })
        .is_ok()
}

#[test]
fn a_file_that_is_cut_off_is_refused() {
    let (samples, device) = (samples(), cpu());
    for sample in &samples[..4] {
        for len in (0..sample.len()).rev().step_by(97) {
            assert!(!is_read(&device, &sample[..len], TableFormat::Csv), "{len} of {} bytes", sample.len());
        }
    }
    // A stream may end after any message.
    let stream = &samples[4];
    for len in (8..stream.len()).rev().step_by(63) {
        assert_mentions(&to_csv(&stream[..len], &CsvOptions::new(), &[]).unwrap_err().to_string(), &["cut off"]);
    }
    let (unmarked, mut batches) = (&stream[..stream.len() - 8], Vec::new());
    assert_mentions(&to_csv(unmarked, &CsvOptions::new(), &[]).unwrap_err().to_string(), &["`unfinished`"]);
    let reader = TableReader::open(file(unmarked)).unwrap().unfinished(true);
    reader.transform(&device, &[], TableWriter::to_batches(&mut batches)).unwrap();
    assert_eq!(batches.len(), 2);
}

/// `TWINPATH_MUTATIONS` sets how many are tried on each sample.
#[test]
fn damage_causes_no_panic_and_no_huge_allocation() {
    const PATTERNS: [&[u8]; 6] =
        [&[0], &[0xff], &[0x7f], &[0xfe, 0xff, 0xff, 0xff, 0x07], &[0xff, 0xff, 0xff, 0x7f], b"\"\n"];
    let count: usize = std::env::var("TWINPATH_MUTATIONS").map_or(240, |count| count.parse().unwrap());
    let (device, mut state) = (cpu(), 1_u64);
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % limit
    };
    for (index, sample) in samples().into_iter().enumerate() {
        assert!(is_read(&device, &sample, TableFormat::Csv));
        let mut refused = 0;
        for round in 0..count {
            let (mut bytes, start) = (sample.clone(), below(sample.len()));
            let flipped = [bytes[start] ^ 1 << below(8)];
            let pattern = PATTERNS.get(below(PATTERNS.len() + 3)).copied().unwrap_or(&flipped);
            bytes[start..].iter_mut().zip(pattern).for_each(|(byte, new)| *byte = *new);
            let format = [TableFormat::Csv, TableFormat::Parquet, TableFormat::Arrow][round % 3];
            refused += usize::from(!is_read(&device, &bytes, format));
            let largest = LARGEST_ALLOCATION.load(Ordering::Relaxed);
            assert!(largest <= 128 << 20, "{largest} bytes for {pattern:x?} at {start} of sample {index}");
        }
        assert!(refused > count / 10, "only {refused} mutations of sample {index} were noticed");
    }
}
