//! The plans that a device keeps.

use std::any::Any;
use std::sync::{Arc, Mutex};

use twinpath_core::DType;
use twinpath_core::backend::FftKind;
use twinpath_core::backend::fork::PerProcess;
use twinpath_core::backend::threads::lock;

const MOST_PLANS: usize = 32;

/// A plan's tables grow with its length, so the lengths of all that are kept have a bound too.
const MOST_PLANNED_ELEMENTS: usize = 1 << 22;

type Key = (FftKind, DType, usize);
type Kept = (Key, Box<dyn Any + Send>);

/// The plans for one axis, the most recently used last.
#[derive(Debug, Default)]
pub(crate) struct FftPlans(PerProcess<Mutex<Vec<Kept>>>);

impl FftPlans {
    pub(crate) fn clear(&self) {
        lock(self.0.get()).clear();
    }

    /// Each plan gets a planner of its own, because a planner keeps all that it has ever made.
    pub(super) fn get<P: ?Sized + Send + Sync + 'static>(&self, key: Key, make: impl FnOnce() -> Arc<P>) -> Arc<P> {
        let mut plans = lock(self.0.get());
        let known =
            plans.iter().position(|(own, _)| *own == key).and_then(|index| plans.remove(index).1.downcast().ok());
        let plan: Box<Arc<P>> = known.unwrap_or_else(|| Box::new(make()));
        let total = |plans: &[(Key, _)]| plans.iter().map(|((.., len), _)| len).sum::<usize>();
        while plans.len() >= MOST_PLANS || (!plans.is_empty() && total(&plans) + key.2 > MOST_PLANNED_ELEMENTS) {
            plans.remove(0);
        }
        plans.push((key, plan.clone()));
        *plan
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_plan_goes_first() {
        let (plans, made) = (FftPlans::default(), std::cell::Cell::new(0));
        let is_made = |len: usize| {
            let before = made.get();
            plans.get((FftKind::Forward, DType::F32, len), || Arc::new(made.replace(before + 1)));
            made.get() > before
        };
        assert!((1..=MOST_PLANS).all(is_made));
        assert!(!is_made(1) && is_made(100) && !is_made(1) && is_made(2));
        assert!(is_made(MOST_PLANNED_ELEMENTS + 1) && !is_made(MOST_PLANNED_ELEMENTS + 1));
        assert!(is_made(1) && is_made(MOST_PLANNED_ELEMENTS + 1));
    }
}
