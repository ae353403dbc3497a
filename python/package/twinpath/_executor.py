"""What every Spark task does around its work: choosing a device, and reporting its time."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from pyspark import AccumulatorParam, TaskContext
from pyspark.sql import DataFrame

from . import _native
from ._devices import Timings, check_timings, open_session, timed
from ._errors import DeviceError, InputError, kind_of

In = TypeVar("In")
Out = TypeVar("Out")


class _AddTimings(AccumulatorParam[Timings]):
    def zero(self, value: Timings) -> Timings:
        return Timings()

    def addInPlace(self, value1: Timings, value2: Timings) -> Timings:
        value1.devices |= value2.devices
        for phase, time in value2.seconds.items():
            value1.seconds[phase] += time
        return value1


class Job:
    """The settings of one call, checked on the driver and sent to each task."""

    def __init__(self, df: DataFrame, backend: str | None, timings: Timings | None):
        if not isinstance(df, DataFrame):
            raise InputError(f"the frame must be a Spark DataFrame, not {kind_of(df)}")
        check_timings(timings)
        self.backend = None if backend is None else _native.backend_name(backend)
        # Spark adds each finished task's time to the caller's own object.
        self.timings = None if timings is None else df.sparkSession.sparkContext.accumulator(timings, _AddTimings())

    def task(
        self, compute: Callable[[_native.Session, Iterator[In]], Iterator[Out]]
    ) -> Callable[[Iterable[In]], Iterator[Out]]:
        def run(batches: Iterable[In]) -> Iterator[Out]:
            context = TaskContext.get()
            assert context is not None
            gpus = context.resources().get("gpu")
            backend = backend_for_task(self.backend, gpus.addresses if gpus else [])
            timings = None if self.timings is None else Timings()
            # An executor runs a worker process for each of its tasks, so each keeps to its share of the cores.
            with open_session(backend, timings, max(1, int(context.cpus()))) as session:
                for batch in compute(session, _timed_reads(iter(batches), timings)):
                    with timed(timings, "write"):
                        yield batch
            if self.timings is not None and timings is not None:
                self.timings.add(timings)

        return run


def _timed_reads(batches: Iterator[In], timings: Timings | None) -> Iterator[In]:
    while True:
        with timed(timings, "read"):
            batch = next(batches, None)
        if batch is None:
            return
        yield batch


def backend_for_task(backend: str | None, addresses: list[str]) -> str:
    """Spark's GPU takes the place of a backend that leaves open which GPU to use."""
    backend = _native.backend_name(backend)
    if not addresses or backend not in ("auto", "cuda:largest", "cuda:smallest"):
        return backend
    address, visible = addresses[0], os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        if address.isdecimal():
            # Discovery scripts number GPUs as nvidia-smi does, and CUDA by default puts the fastest first.
            os.environ.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
            return f"cuda:{address}"
    else:
        listed = [entry.strip() for entry in visible.split(",") if entry.strip()]
        if address in listed:
            return f"cuda:{listed.index(address)}"
        if address.isdecimal() and int(address) < len(listed):
            return f"cuda:{address}"
    raise DeviceError(
        f"Spark assigned the GPU {address!r} to this task, but CUDA_VISIBLE_DEVICES is "
        f"{'not set' if visible is None else repr(visible)}; list the discovery script's addresses there, or make the "
        "script give the indices of the visible GPUs"
    )
