//! The bits that every version has given.

use crate::check::{Checklist, Fault};
use crate::fingerprint::{EXPECTED, FAMILIES, of_family};

pub(super) fn plan(plan: &mut Checklist) {
    for &(family, work) in FAMILIES {
        plan.add(family, move |cx| {
            let mut lines = EXPECTED.lines().filter_map(|line| line.split_once("  "));
            let expected = lines.find(|line| line.1 == family).and_then(|(hash, _)| u64::from_str_radix(hash, 16).ok());
            let expected = expected.ok_or_else(|| Fault("fingerprint.txt has no line for it".into()))?;
            cx.same("the hash", &[of_family(cx.device(), family, work)?.hash], &[expected])
        });
    }
}
