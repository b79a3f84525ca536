"""The Python side of the benchmarks. Each line on standard input names a measurement; the answer is its seconds."""

import functools
import os
import sys
import time

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pyopencl.clmath
import pyopencl.clrandom
import pyopencl.tools
from pyopencl.algorithm import RadixSort

LAUNCHES, ITEMS, BYTES = 20000, 64, 256 << 20

device = next(d for p in cl.get_platforms() for d in p.get_devices() if sys.argv[1] in d.name)
context = cl.Context([device])
queue = cl.CommandQueue(context)
pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))


def launches():
    kernel = cl.Program(context, sys.argv[2]).build().axpy
    kernel.set_scalar_arg_dtypes([np.float32, None, None, np.int32])
    x1, x2, y1, y2 = (cla.zeros(queue, ITEMS, np.float32).data for _ in range(4))
    size = (ITEMS,)

    def run():
        for _ in range(LAUNCHES // 2):
            kernel(queue, size, None, 1.0, x1, y1, 64)
            kernel(queue, size, None, 2.0, x2, y2, 63)

    return run


def write():
    buffer, data = cl.Buffer(context, 0, BYTES), np.ones(BYTES, np.uint8)
    return lambda: cl.enqueue_copy(queue, buffer, data)


def read():
    buffer = cla.zeros(queue, BYTES, np.uint8).data
    return lambda: cl.enqueue_copy(queue, np.empty(BYTES, np.uint8), buffer)


def build():
    return lambda: cl.Program(context, sys.argv[2]).build().all_kernels()


@functools.cache
def floats(library, size):
    data = [np.random.default_rng(seed).random(size, np.float32) for seed in range(3)]
    return [{"numpy": np.asarray, "cupy": cupy_array, "pyopencl": pyopencl_array}[library](each) for each in data]


def cupy_array(data):
    import cupy
    return cupy.asarray(data)


def pyopencl_array(data):
    return cla.to_device(queue, data, allocator=pool)


def keys(size):
    return np.random.default_rng(0).integers(0, 2**32, size, np.uint32)


def pyopencl_operation(name, size):
    a, b, c = floats("pyopencl", size)
    if name == "sort":
        sorter, data = RadixSort(context, "uint *keys", "keys[i]", ["keys"]), pyopencl_array(keys(size))
        return lambda: sorter(data, allocator=pool)
    return {"expression": lambda: cl.clmath.sqrt(a * a + b * b) * 0.5 + c, "cumsum": lambda: cla.cumsum(a)}[name]


def numpy_operation(_, size):
    a, b, c = floats("numpy", size)
    return lambda: np.sqrt(a * a + b * b) * 0.5 + c


def cupy_operation(name, size):
    import cupy
    a, b, c = floats("cupy", size)
    side = int(size**0.5)
    square, data = a[: side * side].reshape(side, side), cupy_array(keys(size))

    def expression(a, b, c):
        return cupy.sqrt(a * a + b * b) * 0.5 + c

    fused, generator = cupy.fuse(expression), cupy.random.default_rng(0)
    return {
        "expression": lambda: expression(a, b, c), "fused": lambda: fused(a, b, c), "sum": lambda: float(a.sum()),
        "sum_on_device": a.sum, "sum0": lambda: square.sum(axis=0), "sum1": lambda: square.sum(axis=1),
        "sort": lambda: cupy.sort(data), "random": lambda: cupy.random.random(size, np.float32),
        "generator": lambda: generator.random(size, np.float32),
        "transpose": lambda: square.T.copy(), "matmul": lambda: square @ square,
    }[name]


@functools.cache
def prepare(name, operation=None, size=None, repeats="1"):
    work = globals()[name]() if operation is None else globals()[name + "_operation"](operation, int(size))
    finish = sys.modules["cupy"].cuda.Device().synchronize if name == "cupy" else queue.finish
    return work, int(repeats), finish


for line in sys.stdin:
    work, repeats, finish = prepare(*line.split())
    start = time.perf_counter()
    for _ in range(repeats):
        work()
    finish()
    print((time.perf_counter() - start) / repeats, flush=True)
os._exit(0)
