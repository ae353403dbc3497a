//! Plans the launch of `fft.cu`.

use twinpath_core::backend::{Fft, Form, Lines};
use twinpath_core::{Result, Scalar};

use crate::batch::{index_type, push_axis};
use crate::expression::word_of;
use crate::kernel::{Chip, Kernel, Launch, MOST_THREADS, REGISTERS, Words, kernel_file};

/// The bytes that a warp gets from shared memory at once, and from a line of the cache.
const BANK_BYTES: usize = 128;

/// The bytes of a line that a thread should hold.
const THREAD_BYTES: usize = 128;

const FEWEST_THREADS: usize = 128;
const LARGE_BLOCK: usize = 512;

/// The registers that a thread needs beside its elements.
const OTHER_REGISTERS: usize = 32;

/// Lines that lie across memory take up to so many bytes in a block, or more to make a row of them this wide.
const ACROSS_BYTES: usize = 64 << 10;
const NARROWEST_ROW: usize = 64;

/// The one launch that a batch of transforms takes.
pub fn plan(job: &Fft<'_>, chip: Chip) -> Result<Launch> {
    let ([all_lines, len], size) = (job.extent(), 2 * job.dtype.size());
    let lies_across = |side: &Lines<'_>| {
        let [across, along] = side.array.of_matrix();
        all_lines > 1 && across.unsigned_abs() < along.unsigned_abs()
    };
    let [reads_across, writes_across] = [&job.source, &job.destination].map(lies_across);

    let power_below = |count: usize| 1 << count.max(1).ilog2();
    let side_by_side = match reads_across || writes_across {
        true => power_below((ACROSS_BYTES / (len * size)).clamp(NARROWEST_ROW / size, BANK_BYTES / size)),
        false => 1,
    };
    let (butterflies, held) = (len / job.radices[0], job.radices[0] * size);
    // A large block would be alone on its multiprocessor, which then idles at each barrier.
    let turns =
        if side_by_side * butterflies > LARGE_BLOCK { THREAD_BYTES.div_ceil(held) } else { THREAD_BYTES / held };
    let turns = turns.clamp(1, (butterflies * size / BANK_BYTES).max(1));
    let team = butterflies.div_ceil(turns.max(butterflies.div_ceil(MOST_THREADS * 8 / size)));
    let held = job.radices.iter().map(|radix| (len / radix).div_ceil(team) * radix).max().unwrap_or(1) * size;
    let registers = held / 4 + OTHER_REGISTERS * size / 8;
    let room = (MOST_THREADS.min(REGISTERS / registers) / team).min(chip.shared_bytes / (len * size));
    let lines = side_by_side.max(FEWEST_THREADS.div_ceil(team).next_power_of_two()).min(power_below(room));
    let threads = lines * team;
    let resident = (REGISTERS / (registers * threads.next_multiple_of(32))).clamp(1, 8);

    let pitch_for = |size: usize| {
        pitch(
            job.radices,
            BANK_BYTES / size,
            if reads_across || writes_across { BANK_BYTES / size / lines } else { team },
        )
    };
    let in_parts = lines * pitch_for(size) * size > chip.shared_bytes;
    let shared_size = if in_parts { size / 2 } else { size };
    let mut pitch = pitch_for(shared_size);
    let has_gaps = lines * pitch * shared_size <= chip.shared_bytes;
    if !has_gaps {
        pitch = len;
    }

    let arrays = || [&job.source.array, &job.destination.array].into_iter().chain(job.before).chain(job.after);
    let (sign, (index, bits)) = (if job.is_inverse { -1.0 } else { 1.0 }, index_type(all_lines));
    let mut words = Words::from_slice(&[job.twiddles.address() as u64, all_lines as u64]);
    words.extend([sign, job.scale, sign * job.scale].map(|value| word_of(Scalar::F64(value).cast_to(job.dtype))));
    words.extend(arrays().flat_map(|array| [array.place.address() as u64, array.of_matrix()[1] as u64]));
    for (axis, &len) in job.batch.iter().enumerate() {
        push_axis(&mut words, len, arrays().map(|array| array.strides[axis]), bits);
    }

    let mut kernel = Kernel::new(kernel_file!("fft"));
    kernel.alias("Real", job.dtype).alias("Index", index).radices(job.dtype, job.radices);
    kernel
        .constant("BATCH_RANK", job.batch.len())
        .constant("BEFORE", job.before.len())
        .constant("AFTER", job.after.len());
    kernel.constant("LINES", lines).constant("TEAM", team).constant("RESIDENT", resident);
    kernel.constant("IN_PARTS", in_parts).constant("HAS_GAPS", has_gaps).constant("PITCH", pitch);
    let names = [
        ["SOURCE_FORM", "SOURCE_LENGTH", "SOURCE_IS_CONTIGUOUS", "SOURCE_LIES_ACROSS"],
        ["DESTINATION_FORM", "DESTINATION_LENGTH", "DESTINATION_IS_CONTIGUOUS", "DESTINATION_LIES_ACROSS"],
    ];
    for (side, [form, length, is_contiguous, across]) in [&job.source, &job.destination].into_iter().zip(names) {
        let name = match side.form {
            Form::Complex => "Form::COMPLEX",
            Form::Real => "Form::REAL",
            Form::Half => "Form::HALF",
        };
        kernel.define(form, name).constant(length, side.len).constant(across, lies_across(side));
        kernel.constant(is_contiguous, side.array.of_matrix()[1] == 1);
    }
    kernel.share(if job.radices.len() == 1 { 0 } else { lines * pitch * shared_size });
    Launch::new(kernel, all_lines.div_ceil(lines), threads, words)
}

/// Room for a line with the kernel's gaps, such that the next one starts `shift` banks on.
fn pitch(radices: &[usize], banks: usize, shift: usize) -> usize {
    let (len, mut span, mut gaps) = (radices.iter().product::<usize>(), 1, 0);
    for &radix in &radices[..radices.len() - 1] {
        if span < banks && (span * radix).is_multiple_of(banks) {
            gaps = gaps.max(len / radix);
        } else if span == 1 && radix.is_multiple_of(4) {
            gaps = len / banks;
        }
        span *= radix;
    }
    let shift = shift.clamp(1, banks) % banks;
    (len + gaps).saturating_sub(shift).next_multiple_of(banks) + shift
}
