//! Whether a command under `auto` finishes sooner on a GPU, going by the benchmarks' measurements.

mod measured;
#[rustfmt::skip]
mod rates;

pub(crate) use measured::Rates;
pub(crate) use rates::{ADD, COUNT, GAUSSIAN, LOWPASS, MATVEC, SUM};

impl Rates {
    pub(crate) fn gpu_is_faster(self, bytes: u64, cpu_threads: usize) -> bool {
        // The power law that passes through both measurements.
        let exponent = (self.threads / self.one_thread).log(rates::THREADS);
        let (bytes, cpu) = (bytes as f64, self.one_thread * (cpu_threads as f64).powf(exponent));
        self.opening + bytes / self.gpu < bytes / cpu
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gpu_must_win_back_its_opening() {
        let rates = Rates { opening: 1.0, gpu: 10e9, one_thread: 1e9, threads: 16e9 };
        assert!(!rates.gpu_is_faster(1_100_000_000, 1) && rates.gpu_is_faster(1_120_000_000, 1));
        assert!(!rates.gpu_is_faster(u64::MAX, rates::THREADS as usize));
    }

    #[test]
    fn small_files_stay_on_the_cpu_and_large_filters_leave_it() {
        assert!([ADD, COUNT, GAUSSIAN, LOWPASS, MATVEC, SUM].iter().all(|rates| !rates.gpu_is_faster(1 << 20, 1)));
        assert!([COUNT, GAUSSIAN, LOWPASS].iter().all(|rates| rates.gpu_is_faster(16 << 30, 2)));
    }
}
