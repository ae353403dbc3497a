"""Arrays that pass to and from other libraries, and kernels of the user's."""

import gc
import weakref

import numpy as np
import pytest
import twinpath as tp


def test_numpy_shares_memory_both_ways():
    theirs = np.arange(12.0).reshape(3, 4)[::-1, 1::2]
    for ours in [tp.from_dlpack(theirs), tp.asarray(theirs, device="cpu")]:
        ours += 1
        assert ours.tolist() == theirs.tolist()
        assert np.shares_memory(np.from_dlpack(ours), theirs) and np.shares_memory(np.asarray(ours), theirs)
        assert not np.shares_memory(np.from_dlpack(ours, copy=True), theirs)
    assert theirs[0].tolist() == [11, 13]


def test_either_side_may_drop_first():
    theirs = np.arange(4.0)
    alive, view = weakref.ref(theirs), tp.from_dlpack(theirs)[1:]
    unused, back = view.__dlpack__(), np.from_dlpack(view)
    del theirs, view, unused
    gc.collect()
    assert alive() is not None and back.tolist() == [1, 2, 3]
    del back
    assert alive() is None


def test_read_only_data_stays_so():
    theirs = np.arange(3)
    theirs.flags.writeable = False
    overlapping = np.lib.stride_tricks.as_strided(np.arange(4), (3, 2), (8, 8))
    for ours in [tp.from_dlpack(theirs), tp.asarray(theirs, device="cpu"), tp.from_dlpack(overlapping)]:
        with pytest.raises(ValueError, match="read-only"):
            ours[0] = 1
        with pytest.raises(BufferError, match="read-only"):
            ours.__dlpack__()
        assert not np.from_dlpack(ours).flags.writeable and not np.asarray(ours).flags.writeable


def test_a_producer_from_before_version_1():
    class Old:
        capsule = np.arange(3).__dlpack__()

        def __dlpack_device__(self):
            return 1, 0

        def __dlpack__(self, stream=None):
            return self.capsule

    assert tp.from_dlpack(Old()).tolist() == [0, 1, 2]
    with pytest.raises(BufferError, match="unused"):
        tp.from_dlpack(Old())


def test_devices_do_not_mix(gpu):
    here, there = tp.ones(3, device="cpu"), tp.ones(3, device=gpu)
    with pytest.raises(ValueError, match=r"cpu.*cuda:\d"):
        here + there
    with pytest.raises(BufferError, match="only as a copy"):
        there.__dlpack__(dl_device=(1, 0), copy=False)
    assert np.from_dlpack(there, device="cpu").tolist() == (here + there.to_device("cpu") - 1).tolist()


FAILING_EXCHANGES = """
    import ctypes, gc, itertools, sys
    import numpy as np
    import twinpath as tp

    driver, code = ctypes.CDLL("libcuda.so"), int(sys.argv[1])
    driver.fake_has_failed.restype = ctypes.c_bool

    def exchange():
        ours = tp.asarray(np.float32([1, 2, 3]), device="cuda")
        theirs = tp.from_dlpack(ours)
        unused, interface = (theirs + 1).__dlpack__(max_version=(1, 0)), ours[1:].__cuda_array_interface__
        assert np.from_dlpack(theirs, device="cpu").tolist() == [1, 2, 3] and interface["shape"] == (2,)

    def held():
        gc.collect()
        tp.trim_memory()
        return driver.fake_unbalanced() - driver.fake_modules()

    exchange()
    at_rest, errors = held(), 0
    for calls in itertools.count():
        driver.fake_fail_after(ctypes.c_size_t(calls), code)
        try:
            exchange()
        except (tp.Error, MemoryError) as error:
            assert "failed with" in str(error), error
            errors += 1
        was_spared = not driver.fake_has_failed()
        driver.fake_cancel_failure()
        # The trim also drops blocks that a lost context never made. Only this driver comes back from that.
        assert held() == at_rest, f"a leak at call {calls}"
        exchange()
        assert held() == at_rest, f"a leak after call {calls}"
        if was_spared:
            break
    print(errors)
"""


@pytest.mark.parametrize("code", ["2", "700", "999"], ids=["no memory", "a lost context", "unknown"])
def test_any_call_of_the_driver_may_fail_in_an_exchange(fake_driver, run_script, code):
    assert int(run_script(FAILING_EXCHANGES, code, **fake_driver)) > 20


def slow(x):
    for _ in range(300):
        x += 1
    return x


@pytest.mark.parametrize("has_own_stream", [False, True])
@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_work_may_be_queued_on_both_sides(gpu, library, has_own_stream):
    xp, size = pytest.importorskip(library), 1 << 26
    if library == "torch":
        stream = xp.cuda.stream(xp.cuda.Stream() if has_own_stream else None)
        zeros = lambda: xp.zeros(size, device="cuda")  # noqa: E731
    else:
        stream = xp.cuda.Stream(non_blocking=True) if has_own_stream else xp.cuda.Stream.null
        zeros = lambda: xp.zeros(size, xp.float32)  # noqa: E731
    with stream:
        for _ in range(2):
            ours = tp.from_dlpack(slow(zeros()))
            assert ours.min().item() == 300
            theirs = xp.from_dlpack(slow(tp.zeros(size, dtype="float32", device=gpu)))
            assert theirs.min().item() == 300
            # Its memory must not be handed out again under the work that the other side has queued.
            least = slow(theirs).min()
            del theirs
            tp.zeros(size, dtype="float32", device=gpu).compute()
            assert least.item() == 600
        if not has_own_stream:
            theirs = zeros()
            ours = tp.from_dlpack(theirs)
            slow(theirs)
            copy = slow(ours) + 0
            theirs[-1] = 9
            assert (copy.min().item(), ours[-1].item()) == (600, 9)


def test_the_cuda_array_interface(gpu):
    cupy = pytest.importorskip("cupy")

    class Only:
        def __init__(self, array):
            self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__

    x = tp.arange(12, device=gpu).reshape(3, 4)
    before, theirs = x + 0, cupy.asarray(Only(x.T))
    theirs[1, 0] = 99
    assert (x[0, 1].item(), before[0, 1].item()) == (99, 1)
    assert tp.asarray(Only(theirs[::2])).tolist() == theirs[::2].tolist()
    assert tp.eval("sum(a)", {"a": theirs}).item() == 164
    assert tp.count(cupy.asarray(np.frombuffer(b"a b a", np.uint8)), ["a"]) == {"a": 2}
    assert not hasattr(tp.ones(1, device="cpu"), "__cuda_array_interface__")


SCALE = """
extern "C" __global__ void scale(float* x, float factor, long long len) {
    long long i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < len) x[i] *= factor;
}"""


def test_a_raw_kernel_runs_in_order(gpu):
    kernel, x = tp.RawKernel(SCALE, "scale"), tp.arange(1000, dtype="float32", device=gpu)
    before = x + 0
    kernel((4,), (256,), (x, np.float32(2), x.size))
    assert (x - before).tolist() == list(range(1000))
    with pytest.raises(tp.InputError, match="argument 1"):
        kernel((4,), (256,), (x, 2.0, x.size))
    with pytest.raises(tp.InputError, match="strides"):
        kernel((4,), (256,), (x[::2], np.float32(2), 500))
    with pytest.raises(tp.DeviceError, match="undefined"):
        tp.RawKernel(SCALE.replace("*= factor", "*= y"), "scale")((1,), (1,), (x, np.float32(2), 1))


def test_a_raw_kernel_needs_a_gpu():
    with pytest.raises(tp.Error, match=r"cpu|CPU"):
        tp.RawKernel(SCALE, "scale")((1,), (1,), (tp.ones(1, device="cpu"), np.float32(2), 1))
