"""The peers of jobs.rb. Each line of standard input is a request, and gets a number."""

import os
import sys
import time

import numpy

on_gpu, scratch = sys.argv[1] == "cupy", sys.argv[2]
xp, norm = __import__(sys.argv[1]), "backward" if on_gpu else "forward"


def scatter_add(indices, values):
    sums = xp.zeros(2**20, "float32")

    def step():
        xp.add.at(sums, indices, values)
        return sums

    return step


def convolve(image, weights):
    ndimage = __import__("cupyx.scipy.ndimage" if on_gpu else "scipy.ndimage", fromlist=["convolve"])
    return lambda: ndimage.convolve(image, weights, mode="constant")


def encoder():
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(os.environ["MODEL"], device="cuda" if on_gpu else "cpu")
    with open(f"{scratch}/sentences.txt", encoding="utf-8") as file:
        sentences = file.read().splitlines()
    return lambda: model.encode(sentences, batch_size=32, show_progress_bar=False)


JOBS = {
    "fft_long": lambda x: lambda: xp.fft.fft(x, norm=norm),
    "fft_square": lambda x: lambda: xp.fft.fft2(x, norm=norm),
    "fft_rows": lambda x: lambda: xp.fft.fft(x, norm=norm),
    "half_product": lambda a, b: lambda: a @ b,
    "scatter_add": scatter_add,
    "scatter_add_known": scatter_add,
    "bincount": lambda x: lambda: xp.bincount(x),
    "searchsorted": lambda known, values: lambda: xp.searchsorted(known, values),
    "convolve": convolve,
    "solve": lambda a, b: lambda: numpy.linalg.solve(a, b),
    "svd": lambda a: lambda: numpy.linalg.svd(a)[1],
    "load": lambda: lambda: xp.asarray(numpy.load(f"{scratch}/large.npy"))[-1000:],
    "encoder": encoder,
}


def finish():
    if on_gpu:
        xp.cuda.Device().synchronize()


def error(result):
    """Of our transform, or else of NumPy's in floats, beside the same in doubles."""
    transform = numpy.fft.fft2 if name == "fft_square" else numpy.fft.fft
    exact = transform(inputs["x"].astype("complex128"), norm=norm)
    if result is None:
        result, exact = (transform(x, norm="forward") for x in (inputs["x"], inputs["x"].astype("complex128")))
    return numpy.linalg.norm(result - exact) / numpy.linalg.norm(exact)


for line in sys.stdin:
    request, *arguments = line.split()
    if request == "prepare":
        name, inputs = arguments[0], dict(numpy.load(f"{scratch}/job.npz"))
        ours, move = inputs.pop("ours"), numpy.asarray if name in ("solve", "svd") else xp.asarray
        step = JOBS[name](**{key: move(value) for key, value in inputs.items()})
        theirs = step()
        theirs = theirs.get() if hasattr(theirs, "get") else theirs
        answer = abs(ours - theirs).max() / (1 if name == "encoder" else abs(theirs).max())
    elif request == "time":
        finish()
        start = time.perf_counter()
        for _ in range(int(arguments[0])):
            step()
        finish()
        answer = (time.perf_counter() - start) / int(arguments[0])
    else:
        answer = error(ours if request == "our_error" else None)
    print(float(answer), flush=True)
