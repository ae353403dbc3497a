//! Replay for tensors.

use std::sync::Arc;

use super::defer::check_devices;
use super::node::{Node, Role, State, Tensor};
use super::operand::{Operand, device_of};
use super::turn::{Intent, Turn};
use crate::access::{Exclusive, Storage};
use crate::error::{Result, bail};
use crate::{AnyArray, ArrayViewMut, DType, Replay, Scalar, Untyped};

/// Operations on tensors that have been noted once, to run many times: a [`Replay`].
#[derive(Debug)]
pub struct Recording {
    replay: Replay,
    number_types: Vec<DType>,
}

type Arguments<'a> = (Vec<ArrayViewMut<'a, Untyped>>, Vec<Scalar>);

/// Lends the tensors among the arguments, and the numbers in these types.
fn with_arguments<R>(given: &[Operand], types: &[DType], work: impl FnOnce(Arguments<'_>) -> Result<R>) -> Result<R> {
    let tensors: Vec<_> = given.iter().filter_map(Operand::tensor).collect();
    let numbers =
        given.iter().filter_map(|operand| if let Operand::Number(number) = operand { Some(number) } else { None });
    if numbers.clone().count() != types.len() {
        bail!(InvalidArgument, "replay: {} numbers were recorded, not {}", types.len(), numbers.count());
    }
    let scalar = |(number, &dtype): (&super::operand::Number, &DType)| match number.dtype() {
        own if super::promotion::promoted(own, dtype) == dtype => number.to_scalar(dtype),
        own => bail!(Type, "replay: a number that was recorded as {dtype} is now {own}"),
    };
    let numbers = numbers.zip(types).map(scalar).collect::<Result<_>>()?;
    for (index, tensor) in tensors.iter().enumerate() {
        if tensors[..index].iter().any(|other| Arc::ptr_eq(&other.view.node, &tensor.view.node)) {
            bail!(
                InvalidArgument,
                "record: two arguments are views of one array; pass that, and slice it in the function"
            );
        }
    }
    Turn::take(Intent::Write, |turn| {
        let storages =
            tensors.iter().map(|tensor| turn.store_for_writing(&tensor.view.node)).collect::<Result<Vec<_>>>()?;
        let views = tensors.iter().zip(&storages).map(|(tensor, storage)| {
            ArrayViewMut::from_parts(Exclusive(storage), tensor.view.layout.clone(), tensor.dtype())
        });
        work((views.collect(), numbers))
    })
}

fn stand_in(array: &AnyArray, role: Role) -> Tensor {
    let storage = Arc::new(Storage::new(array.place().buffer.share(), array.device()));
    let node = Node::new(State::Stored(storage), array.device(), array.dtype(), array.shape());
    Tensor::new(node, array.layout.clone(), role)
}

impl Recording {
    /// Notes what `work` writes to its arguments, as [`Device::record`](crate::Device::record) does. It gets a stand-in
    /// for each of them, also for the numbers.
    pub fn new(arguments: &[Operand], work: impl Fn(Vec<Tensor>) -> Result<()>) -> Result<Self> {
        let device = device_of("record", arguments)?;
        check_devices(device, &arguments.iter().filter_map(Operand::tensor).collect::<Vec<_>>())?;
        let numbers = arguments.iter().filter(|argument| argument.tensor().is_none());
        let number_types: Vec<_> = numbers.map(|number| number.typing().0).collect();
        let replay = with_arguments(arguments, &number_types, |lent| {
            device.record(lent, |(arrays, numbers)| {
                let (mut arrays, mut numbers) = (arrays.into_iter(), numbers.into_iter());
                let next = |argument: &Operand| match argument {
                    Operand::Tensor(tensor) => arrays.next().map(|array| stand_in(array, tensor.role)),
                    Operand::Number(_) => numbers.next().map(|number| stand_in(number, Role::Number)),
                };
                Turn::limited_to(Intent::Record, || work(arguments.iter().filter_map(next).collect()))
            })
        })?;
        Ok(Self { replay, number_types })
    }

    /// Runs the operations on the very tensors that were recorded, with any numbers of the same kinds.
    pub fn run(&mut self, arguments: &[Operand]) -> Result<()> {
        with_arguments(arguments, &self.number_types, |lent| self.replay.run(lent))
    }
}
