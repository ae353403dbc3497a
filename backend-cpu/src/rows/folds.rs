//! Folds of rows that are in the cache.

use std::slice;

use twinpath_core::backend::order::LEAF;

use crate::memory::Ahead;
use crate::reduce::panel::Panel;
use crate::reduce::rule::LaneRule;
use crate::reduce::{WithRule, extend, extend_with_rows};
use crate::simd::Simd;
use crate::workers::pieces;

/// The terms of some rows.
#[derive(Clone, Copy)]
pub(super) struct Batch {
    pub(super) values: *const u8,
    pub(super) rows: usize,
    pub(super) len: usize,
    /// Whether a term of each row comes before the next of any. If so, a row has one leaf.
    pub(super) is_by_lines: bool,
}

/// One thread's means for one fold.
pub(super) trait Folder {
    /// Gives the address of the rows' results, which stay until the next call.
    ///
    /// # Safety
    ///
    /// The batch can be read, and has the type that the fold was chosen for.
    unsafe fn fold(&mut self, simd: Simd, batch: Batch) -> *const u8;
}

/// Makes the [`Folder`] of a rule.
pub(super) struct NewFolder;

impl WithRule for NewFolder {
    type Output = Box<dyn Folder>;

    fn call<R: LaneRule + 'static>(self, rule: R) -> Box<dyn Folder> {
        Box::new(RuleFolder { rule, panel: Panel::new(), totals: Vec::new(), results: Vec::new() })
    }
}

struct RuleFolder<R: LaneRule> {
    rule: R,
    panel: Panel<R>,
    totals: Vec<R::Total>,
    results: Vec<R::Result>,
}

impl<R: LaneRule> Folder for RuleFolder<R> {
    unsafe fn fold(&mut self, simd: Simd, Batch { values, rows, len, is_by_lines }: Batch) -> *const u8 {
        // SAFETY: the caller's promise.
        let (rule, values) = (self.rule, unsafe { slice::from_raw_parts(values.cast::<R::Value>(), rows * len) });
        self.totals.clear();
        self.results.clear();
        if is_by_lines {
            let fetch = &mut |lines: std::ops::Range<usize>, _| {
                (values[lines.start * rows..].as_ptr().cast(), Ahead::default())
            };
            // SAFETY: the lines are part of the values.
            unsafe { self.panel.fold((rule, simd), rows, 0..len, fetch, &mut self.totals) };
        } else {
            // A batch is one row, or rows of one leaf.
            for terms in pieces(0..len, LEAF) {
                let leaves = if rows > 1 { values } else { &values[terms.clone()] };
                extend_with_rows((rule, simd), &mut self.totals, leaves, terms.len(), terms.start);
            }
            if len > LEAF {
                self.totals[0] = rule.merge_all(&self.totals);
            }
        }
        let totals = &self.totals[..rows];
        extend(
            simd,
            &mut self.results,
            rows,
            #[inline(always)]
            move |row| rule.result(totals[row]),
        );
        self.results.as_ptr().cast()
    }
}
