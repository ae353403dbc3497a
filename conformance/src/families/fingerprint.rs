//! The bits that every version has given.

use crate::check::{Checklist, Fault};
use crate::fingerprint::{EXPECTED, FAMILIES, of_family};

pub(super) fn plan(plan: &mut Checklist) {
    for (index, &(family, work)) in FAMILIES.iter().enumerate() {
        plan.add(family, move |cx| {
            let (line, expected) = (of_family(cx.device(), family, work)?.to_string(), EXPECTED.lines().nth(index));
            if Some(&line[..]) != expected {
                return Err(Fault(format!("the fingerprint is `{line}`, not `{}`", expected.unwrap_or_default())));
            }
            cx.count_pass();
            Ok(())
        });
    }
}
