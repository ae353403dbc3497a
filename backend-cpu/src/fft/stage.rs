//! The stages of a transform, on a line in each lane.

use twinpath_core::math::fourier::{WIDEST, butterfly, root, times, unrolled, with_radix};
use twinpath_core::{Complex, cast};

use crate::simd::Simd;
use crate::vector::Vector;

pub(super) struct Stage<T> {
    radix: usize,
    span: usize,
    /// The butterflies of a line.
    count: usize,
    roots: [[T; 2]; WIDEST],
}

impl<T: twinpath_core::Element> Stage<T> {
    pub(super) fn all(radices: &[usize]) -> Vec<Self> {
        let (len, mut next_span) = (radices.iter().product::<usize>(), 1);
        let stage = |&radix: &usize| {
            let (span, mut roots) = (next_span, [[T::default(); 2]; WIDEST]);
            next_span *= radix;
            for (k, rounded) in roots[..radix].iter_mut().enumerate() {
                let exact = root(k as u64, radix as u64);
                *rounded = [cast(exact.re), cast(exact.im)];
            }
            Self { radix, span, count: len / radix, roots }
        };
        radices.iter().map(stage).collect()
    }

    /// # Safety
    ///
    /// The processor has `V`. The twiddles and both tiles are as long as a line, and the tiles are apart
    /// unless this is the last stage, whose butterflies write where they read.
    pub(super) unsafe fn run<V: Vector<Part = T>>(
        &self,
        simd: Simd,
        twiddles: *const [T; 2],
        from: *const Complex<V>,
        to: *mut Complex<V>,
    ) {
        // SAFETY: the caller's promise.
        with_radix!(self.radix, R => unsafe {
            V::run(simd, #[inline(always)] move || self.butterflies::<V, R>(twiddles, from, to));
        });
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run), and `R` is the radix.
    #[inline(always)]
    unsafe fn butterflies<V: Vector<Part = T>, const R: usize>(
        &self,
        twiddles: *const [T; 2],
        from: *const Complex<V>,
        to: *mut Complex<V>,
    ) {
        let Self { span, count, .. } = *self;
        // SAFETY: the caller's promise, and every index is below the radix times `count`.
        unsafe {
            let mut roots = [splat::<V>(self.roots[0]); R];
            unrolled!(k in R => roots[k] = splat(self.roots[k]));
            let (mut k, mut to) = (0, to);
            for j in 0..count {
                let mut x = roots;
                unrolled!(i in R => x[i] = from.add(j + i * count).read());
                if span > 1 {
                    unrolled!(i in R => if i > 0 {
                        x[i] = times(x[i], splat(twiddles.add(i * span + k).read()));
                    });
                }
                butterfly(&mut x, &roots);
                unrolled!(i in R => to.add(i * span + k).write(x[i]));
                k += 1;
                if k == span {
                    (k, to) = (0, to.add(R * span));
                }
            }
        }
    }
}

/// # Safety
///
/// The processor has `V`.
#[inline(always)]
pub(super) unsafe fn splat<V: Vector>([re, im]: [V::Part; 2]) -> Complex<V> {
    // SAFETY: the caller's promise.
    unsafe { Complex::new(V::splat(re), V::splat(im)) }
}
