//! The leaves of graphs that are built before there is any data.

use twinpath_core::DType;
use twinpath_core::graph::Graph;

/// Stands for a value in each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slot {
    pub(crate) content: Content,
    pub(crate) dtype: DType,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Content {
    /// The values of the input with this index.
    Values(usize),
    /// Whether that input is valid.
    Validity(usize),
    /// What the graph with this index gives.
    Computed(usize),
    /// A reduction that a later pass will settle. A graph that holds one is never run.
    Unsettled,
}

impl Slot {
    pub(crate) fn validity(input: usize) -> Self {
        Self { content: Content::Validity(input), dtype: DType::Bool }
    }

    /// Its shape only tells a column from a single value.
    pub(crate) fn graph(self) -> Graph<'static> {
        let shape: &[usize] = if self.content == Content::Unsettled { &[] } else { &[2] };
        let number = match self.content {
            Content::Values(index) => 4 * index,
            Content::Validity(index) => 4 * index + 1,
            Content::Computed(index) => 4 * index + 2,
            Content::Unsettled => 3,
        };
        Graph::slot(number, shape, self.dtype)
    }

    pub(crate) fn input(self) -> Option<usize> {
        match self.content {
            Content::Values(input) | Content::Validity(input) => Some(input),
            Content::Computed(_) | Content::Unsettled => None,
        }
    }
}

/// The slot of each leaf.
pub(crate) fn slots_of<'g>(graph: &'g Graph<'static>) -> impl Iterator<Item = Slot> + 'g {
    graph.slots().map(|(number, dtype)| {
        let content = [Content::Values, Content::Validity, Content::Computed, |_| Content::Unsettled][number % 4];
        Slot { content: content(number / 4), dtype }
    })
}

/// The wanted slots and all that they are computed from. Each comes after those that it reads.
pub(crate) fn needed(graphs: &[Graph<'static>], wanted: impl IntoIterator<Item = Slot>) -> Vec<Slot> {
    let (mut found, mut unvisited) = (std::collections::HashSet::new(), Vec::from_iter(wanted));
    while let Some(slot) = unvisited.pop() {
        if let (true, Content::Computed(index)) = (found.insert(slot), slot.content) {
            unvisited.extend(slots_of(&graphs[index]));
        }
    }
    let mut found = Vec::from_iter(found);
    found.sort_by_key(|slot| match slot.content {
        Content::Values(input) => (0, input),
        Content::Validity(input) => (1, input),
        Content::Computed(index) => (2, index),
        Content::Unsettled => unreachable!("what waits for a reduction is not wanted"),
    });
    found
}
