//! The settings of a run.

/// How much to check, and with which data.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Options {
    /// Where all random data and cases come from.
    pub seed: u64,
    /// A factor on the number of random cases. 0 counts as 1.
    pub effort: u32,
    /// Whether to add the exhaustive sweeps and the arrays of billions of elements.
    pub large: bool,
    /// How many checks run at once, if not one for each core. compute-sanitizer's racecheck needs 1.
    pub threads: Option<usize>,
}

impl Options {
    /// The quick suite: seed 0, effort 1, nothing large.
    pub fn new() -> Self {
        Self { seed: 0, effort: 1, large: false, threads: None }
    }

    /// Sets the seed.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets the factor on the number of random cases.
    pub fn effort(self, effort: u32) -> Self {
        Self { effort, ..self }
    }

    /// Sets whether the large checks run.
    pub fn large(self, large: bool) -> Self {
        Self { large, ..self }
    }

    /// Sets how many checks run at once.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}
