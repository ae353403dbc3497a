//! Cuts a program with folds into stages, each of which is a fold or an ordinary expression.

use twinpath_core::backend::{MapRows, Op};

/// How a step's value changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Change {
    /// It reads only scalars, and each stage that needs it computes it.
    Never,
    ByRow,
    ByPosition,
}

pub(super) struct Stages {
    pub(super) changes: Vec<Change>,
    /// Whether a step ends a stage, which keeps its values for later ones.
    pub(super) is_end: Vec<bool>,
    /// For an end: whether a stage over positions reads it.
    pub(super) is_read_by_position: Vec<bool>,
}

impl Stages {
    pub(super) fn of(job: &MapRows<'_>) -> Self {
        let steps = job.map.evaluation.steps;
        let mut changes = Vec::<Change>::with_capacity(steps.len());
        for (step, varies) in steps.iter().zip(job.varying_steps()) {
            let reads_memory = matches!(step.op, Op::Input(_) | Op::Fold(..) | Op::Load(..));
            changes.push(match varies {
                true => Change::ByPosition,
                false if reads_memory || step.op.operands().any(|operand| changes[operand] != Change::Never) => {
                    Change::ByRow
                }
                false => Change::Never,
            });
        }
        let (mut is_end, mut is_read_by_position) = (vec![false; steps.len()], vec![false; steps.len()]);
        let mut stages = vec![None; steps.len()];
        is_end[steps.len() - 1] = true;
        for (index, step) in steps.iter().enumerate().rev() {
            let is_fold = matches!(step.op, Op::Fold(..));
            is_end[index] |= is_fold;
            let stage = if is_end[index] { Some(index) } else { stages[index] };
            for operand in step.op.operands().filter(|&operand| changes[operand] != Change::Never) {
                let is_shared = stages[operand].is_some_and(|other| Some(other) != stage);
                is_end[operand] |= is_fold || is_shared || changes[operand] != changes[index];
                is_read_by_position[operand] |= changes[index] == Change::ByPosition;
                stages[operand] = stage;
            }
        }
        Self { changes, is_end, is_read_by_position }
    }
}
