"""The programs of ours.rb in one peer: NumPy, JAX, CuPy, PyTorch or torch.compile, all in full float32.

Each line on standard input is a request, and gets a line of JSON: `prepare NAME` gives the first step's seconds and
samples of its results, `time REPEATS` the seconds of a step, and `memory` the pool's bytes, if the peer is CuPy.
"""

import gc
import json
import math
import os
import sys
import time

import numpy as np

PEER, SHRINK, SAMPLES = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
IS_TORCH = PEER in ("PyTorch", "torch.compile")
source = np if SHRINK > 1 else __import__("cupy")

if IS_TORCH:
    import torch as xp
    from torch import erf, from_dlpack as adopt
elif PEER == "JAX":
    import jax
    import jax.numpy as xp
    from jax.scipy.special import erf

    jax.config.update("jax_default_matmul_precision", "highest")
    adopt = xp.array if SHRINK > 1 else lambda array: xp.array(xp.from_dlpack(array))
else:
    xp, adopt = source, source.asarray
    erf = __import__("cupyx.scipy.special" if PEER == "CuPy" else "scipy.special", fromlist=["erf"]).erf


def hashed(*shape):
    global seed
    seed += 1
    bits = source.arange(math.prod(shape), dtype=np.uint32) + np.uint32(seed * 0x9E3779B9 % 2**32)
    for factor in (0x7FEB352D, 0x846CA68B):
        bits = (bits ^ (bits >> 16)) * np.uint32(factor)
    return ((bits >> 8).astype(np.float32) / 2**24).reshape(shape)


def soft(x):
    if IS_TORCH:
        return xp.softmax(x, 1)
    e = xp.exp(x - x.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


def rsqrt(x):
    return xp.rsqrt(x) if IS_TORCH else jax.lax.rsqrt(x) if PEER == "JAX" else 1 / xp.sqrt(x)


def standard(x, axis):
    centred = x - x.mean(axis=axis, keepdims=True)
    return centred * rsqrt(xp.square(centred).mean(axis=axis, keepdims=True) + 1e-5)


def smooth(x, axis, taps):
    length = x.shape[axis] - len(taps) + 1
    first, *others = (x[(slice(None),) * axis + (slice(at, at + length),)] * tap for at, tap in enumerate(taps))
    return sum(others, first)


# Each gives a step, its arguments, and how many of those the step's results replace.


def softmax():
    return lambda x: [soft(x)], [hashed(16384 // SHRINK, 2048)], 0


def heat(side=8192 // SHRINK):
    def step(u):
        inside = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) * 0.25
        if PEER == "JAX":
            return [u.at[1:-1, 1:-1].set(inside)]
        u[1:-1, 1:-1] = inside
        return [u]

    return step, [hashed(side, side)], 1


def heat_small():
    return heat(256)


def kmeans():
    def step(points, centres):
        return [xp.square(points - centres).sum(axis=2).argmin(axis=1)]

    return step, [hashed(1000000 // SHRINK, 1, 16), hashed(1, 32, 16)], 0


def options():
    def normal(d):
        # NumPy has no erf, and SciPy's is slow. It is timed with tanh in its place, which favours it.
        return ((np.tanh if PEER == "NumPy" and is_timing else erf)(d * 0.70710678) + 1) * 0.5

    def step(spot, strike, years):
        spread = xp.sqrt(years) * 0.3
        d = (xp.log(spot / strike) + years * 0.065) / spread
        discounted = strike * xp.exp(years * -0.02)
        call = spot * normal(d) - discounted * normal(d - spread)
        return [call, call - spot + discounted]

    return step, [hashed(2**25 // SHRINK) + 0.5 for _ in range(3)], 0


def mlp():
    def step(w1, w2, x, y):
        hidden = (x @ w1).clip(0)
        error = (soft(hidden @ w2) - y) / 256
        back = xp.where(hidden > 0, error @ w2.T, 0)
        return [w1 - x.T @ back * 0.001, w2 - hidden.T @ error * 0.001]

    x, y = hashed(256, 784), hashed(256, 10)
    return step, [hashed(784, 256) * 0.01, hashed(256, 10) * 0.01, x, y], 2


def search():
    def step(entries, queries):
        scores = queries @ entries.T
        if IS_TORCH or PEER == "JAX":
            return [(xp.topk if IS_TORCH else jax.lax.top_k)(scores, 10)[1]]
        best = xp.argpartition(scores, -10, axis=1)[:, -10:]
        return [xp.take_along_axis(best, xp.argsort(-xp.take_along_axis(scores, best, 1), axis=1), 1)]

    return step, [hashed(1000000 // SHRINK, 384), hashed(16, 384)], 0


def rowsort():
    return lambda rows: [xp.sort(rows, 1).values if IS_TORCH else xp.sort(rows, axis=1)], [hashed(65536 // SHRINK, 256)], 0


def tiny():
    return lambda a, b: [a + b], [hashed(1000), hashed(1000)], 0


def layernorm():
    def step(x, gain, bias):
        return [xp.layer_norm(x, [1024], gain, bias) if IS_TORCH else standard(x, 1) * gain + bias]

    return step, [hashed(32768 // SHRINK, 1024), hashed(1024), hashed(1024)], 0


def batchnorm():
    def step(x, gain, bias):
        if IS_TORCH:
            return [xp.nn.functional.batch_norm(x, None, None, gain.flatten(), bias.flatten(), training=True).clip(0)]
        return [(standard(x, (0, 2, 3)) * gain + bias).clip(0)]

    return step, [hashed(64 // SHRINK, 128, 56, 56), hashed(128, 1, 1), hashed(128, 1, 1)], 0


def nbody():
    def step(places, masses):
        gaps = places[None] - places[:, None]
        inverse = rsqrt(xp.square(gaps).sum(axis=2, keepdims=True) + 0.01)
        return [(gaps * (masses * inverse * inverse * inverse)).sum(axis=1)]

    return step, [hashed(8192 // SHRINK, 3), hashed(8192 // SHRINK, 1)], 0


def edges():
    def step(picture, weights):
        # NumPy and CuPy are slow to sum along a short axis.
        gray = picture @ weights if PEER in ("NumPy", "CuPy") else (picture * weights).sum(axis=2)
        down, across = gray[2:] - gray[:-2], gray[:, 2:] - gray[:, :-2]
        return [xp.sqrt(xp.square(smooth(down, 1, [1, 2, 1])) + xp.square(smooth(across, 0, [1, 2, 1])))]

    return step, [hashed(4096 // SHRINK, 4096, 3), source.array([0.299, 0.587, 0.114], np.float32)], 0


def blur():
    taps = [tap / 16 for tap in (1, 4, 6, 4, 1)]
    return lambda picture: [smooth(smooth(picture, 1, taps), 0, taps)], [hashed(8192 // SHRINK, 4096)], 0


def correlation():
    def step(samples):
        scores = standard(samples, 0)
        return [scores.T @ scores / samples.shape[0]]

    return step, [hashed(1000000 // SHRINK, 64)], 0


def paths():
    def step(draws):
        return [(xp.exp(xp.cumsum((draws - 0.5) * 0.04, 1)).mean(axis=1) - 1).clip(0)]

    return step, [hashed(262144 // SHRINK, 256)], 0


def cg():
    def step(matrix, x, residual, direction):
        moved, before = matrix @ direction, residual @ residual
        stride = before / (direction @ moved)
        rest = residual - stride * moved
        return [x + stride * direction, rest, rest + rest @ rest / before * direction]

    side = 8192 if SHRINK == 1 else 2048
    return step, [hashed(side, side), hashed(side), hashed(side), hashed(side)], 0


def pagerank():
    pages = 2**21 // SHRINK

    def step(ranks, links):
        shares = (ranks / 16).take(links) if PEER == "NumPy" else (ranks / 16)[links]
        return [shares.sum(axis=1) * 0.85 + 0.15 / pages]

    return step, [hashed(pages), (hashed(pages, 16) * pages).astype(np.intp if PEER == "NumPy" else np.int32)], 0


def finish(results):
    if PEER == "JAX":
        jax.block_until_ready(results)
    elif source is not np:
        source.cuda.Device().synchronize()


def run(repeats):
    """The results of all but the last step are dropped at once, as the gem's are."""
    began = time.perf_counter()
    for _ in range(repeats):
        results = None
        results = step(*arguments)
        arguments[:carried] = results[:carried]
    finish(results)
    return (time.perf_counter() - began) / repeats, results


def renew_pool():
    global pool
    if source is not np:
        pool = source.cuda.MemoryPool()
        source.cuda.set_allocator(pool.malloc)


def prepare(name):
    global seed, step, arguments, carried, is_timing
    seed, arguments, is_timing = 0, None, False
    renew_pool()
    step, arguments, carried = globals()[name]()
    finish(None)
    # In a pool of their own, the inputs hold nothing that was used to make them.
    renew_pool()
    arguments = [adopt(argument.copy()) for argument in arguments]
    finish(arguments)
    gc.collect()
    if IS_TORCH:
        xp.cuda.empty_cache()
        xp.compiler.reset()
    if PEER == "JAX":
        step = jax.jit(step, donate_argnums=tuple(range(carried)))
    elif PEER == "torch.compile":
        step = xp.compile(step)
    first, results = run(1)
    is_timing = True
    return {"first": first, "samples": [result.reshape(-1)[:: -(-math.prod(result.shape) // SAMPLES)].tolist() for result in results]}


REQUESTS = {
    "prepare": prepare,
    "time": lambda repeats: run(int(repeats))[0],
    "memory": lambda: pool.total_bytes(),
}
for line in sys.stdin:
    request, *words = line.split()
    print(json.dumps(REQUESTS[request](*words)), flush=True)
os._exit(0)
