"""Time, peak memory and accuracy against rows. Each fit runs alone, in a new process."""

import multiprocessing
import resource
import time
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from benchmarks.cache import cached
from benchmarks.peers import import_skada
from benchmarks.run import arguments
from benchmarks.tables import publish
from dasf import AutoDASFClassifier, AutoDASFRegressor, DASFClassifier, SFClassifier

SECONDS = 90
TEST_ROWS = 5000
SIZES = {
    "dasf": (1000, 10_000, 100_000),
    "dasf, no shift": (1000, 10_000, 100_000),
    "dasf, sparse text": (1000, 25_000),
    "dasf, regression": (1000, 100_000),
    "dasf, regression on text": (25_000,),
    "SF": (1000, 4000, 20_000),
    "DASF": (1000, 4000, 20_000),
    "SVC": (1000, 10_000, 100_000),
    "skada CORAL": (1000, 10_000),
    "skada DASVM": (1000,),
}


def draw_table(n_rows, shifted, seed):
    """Two classes of 20 clusters each in 12 dimensions, mixed into 100 noisy columns."""
    world, rng = np.random.default_rng(0), np.random.default_rng(seed)
    centres, mixing = 1.1 * world.normal(size=(40, 12)), world.normal(size=(12, 100)) / 12**0.5
    offset, distortion = world.normal(size=100), world.normal(size=(12, 100)) / 12**0.5
    clusters = rng.integers(40, size=n_rows)
    latent = centres[clusters] + rng.normal(size=(n_rows, 12))
    X = rng.standard_normal((n_rows, 100))
    X += latent @ (mixing + 0.3 * distortion) + offset if shifted else latent @ mixing
    return X, clusters % 2


def draw_text(n_rows, shifted, seed):
    """100 words a row out of 100,000, by Zipf's law. Class and domain each favour some."""
    world, rng = np.random.default_rng(0), np.random.default_rng(seed)
    tastes, dialect = world.normal(size=(2, 100_000)), world.normal(size=100_000)
    y = rng.integers(2, size=n_rows)
    words = np.empty((n_rows, 100), dtype=np.int32)
    for label, taste in enumerate(tastes):
        odds = np.exp(0.3 * taste + 0.7 * shifted * dialect) / (50 + np.arange(100_000))
        words[y == label] = rng.choice(100_000, (np.sum(y == label), 100), p=odds / odds.sum())
    places = np.arange(n_rows, dtype=np.int32).repeat(100), words.ravel()
    X = sparse.csr_array((np.ones(words.size), places), shape=(n_rows, 100_000))
    return normalize(X), y


def fit(method, X, y, X_target):
    """The method's fitted model. The others' are not tuned, which would only slow them."""
    if method == "SVC":
        return SVC().fit(X, y)
    if "regression" in method:
        return AutoDASFRegressor(random_state=0, n_jobs=2).fit(X, y, X_target=X_target)
    if not method.startswith("skada"):
        make = {"SF": SFClassifier, "DASF": DASFClassifier}.get(method, AutoDASFClassifier)
        options = {} if make is AutoDASFClassifier else {"similarity": "auto"}
        return make(random_state=0, n_jobs=2, **options).fit(X, y, X_target=X_target)
    skada, sizes = import_skada(), [len(y), len(X_target)]
    both, masked = np.vstack([X, X_target]), np.r_[y, np.full(sizes[1], -1)]
    domain = np.repeat([1, -2], sizes)
    if method == "skada DASVM":
        return skada.DASVMClassifier().fit(both, masked, sample_domain=domain)
    mapped = skada.CORALAdapter().fit_transform(both, masked, sample_domain=domain)
    return SVC().fit(mapped[: len(y)], y)


def work(method, n_rows, channel):
    draw = draw_text if "text" in method else draw_table
    shifted = "no shift" not in method
    if not method.startswith(("SVC", "skada")):
        fit(method, *draw(50, False, 1), draw(50, shifted, 2)[0])  # loads the compiled solver
    (X, y), (X_target, _) = draw(n_rows, False, 1), draw(n_rows, shifted, 2)
    start = time.perf_counter()
    model = fit(method, X, y, X_target)
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    X_test, y_test = draw(TEST_ROWS, shifted, 3)
    accuracy = 100 * np.mean((model.predict(X_test) > 0.5) == y_test)
    size = model.n_landmarks_ if hasattr(model, "n_landmarks_") else getattr(model, "support_", "")
    size = len(size) if isinstance(size, np.ndarray) else size
    channel.send([f"{seconds:.1f}", f"{peak / 1e6:.2f}", f"{accuracy:.1f}", size])


def measure(method, n_rows):
    context = multiprocessing.get_context("spawn")
    results, channel = context.Pipe(duplex=False)
    process = context.Process(target=work, args=(method, n_rows, channel))
    process.start()
    channel.close()  # so that a crash is an error here, not a time-out
    found = results.recv() if results.poll(SECONDS) else [f"over {SECONDS}", "", "", ""]
    process.kill()
    process.join()
    return found


def main():
    arguments(__doc__, data=False).parse_args()
    rows = [
        [method, f"{n:,} + {n:,}", *cached("scale", (method, n), partial(measure, method, n))]
        for method, sizes in SIZES.items()
        for n in sizes
    ]
    header = ["Method", "Rows", "Seconds", "Peak GB", "Accuracy", "Size"]
    publish("fitting", header, rows)


if __name__ == "__main__":
    main()
