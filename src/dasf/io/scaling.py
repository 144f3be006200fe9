"""The statistics behind each kind of column, taken over source and target together."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from dasf.io.columns import Matrix, Number, Text, words_of
from dasf.io.limits import MAX_WORDS

# The knee sits at this quantile of the sizes that are not zero, so that most of a heavy-tailed
# column lies on the logarithmic part of asinh, whatever its units.
KNEE_QUANTILE = 0.1

# The usual mark of a highly skewed sample.
HIGH_SKEW = 1.0


def fit_number(name: str, values: np.ndarray) -> Number:
    """Fill with the median, draw in a long tail, and standardise."""
    fill = float(np.nanmedian(values))
    present = values[~np.isnan(values)]
    knee = None
    if abs(skew := _skewness(present)) > HIGH_SKEW and len(np.unique(present)) > 2:
        candidate = float(np.quantile(np.abs(present[present != 0]), KNEE_QUANTILE))
        if abs(_skewness(np.arcsinh(present / candidate))) < abs(skew):
            knee = candidate
    bent = Number(name, knee=knee, fill=fill).features(values)
    size = np.abs(bent).max()  # so that no square overflows
    centre, scale = size * (bent / size).mean(), size * (bent / size).std()
    return Number(name, float(centre), float(scale) or 1.0, knee, fill)


def fit_text(name: str, texts: Sequence[str], missing: frozenset[str]) -> Text:
    """Keep the commonest words. One that a single row uses makes no two rows alike."""
    rows_with = Counter(word for text in texts for word in set(words_of(text, missing)))
    shared = sorted(word for word, count in rows_with.items() if count > 1)
    words = sorted(sorted(shared, key=lambda word: -rows_with[word])[:MAX_WORDS])
    return Text(name, words, _rarity(np.array([rows_with[word] for word in words]), len(texts)))


def fit_matrix(name: str, matrix: sparse.csr_array) -> Matrix:
    """Weigh counts by TF-IDF, leave rows of length 1 alone, and scale anything else."""
    n_rows, width = matrix.shape
    rows_with = np.bincount(matrix.indices, minlength=width)
    whole = np.all((matrix.data > 0) & (matrix.data == np.round(matrix.data)))
    if whole and matrix.nnz < n_rows * np.count_nonzero(rows_with) / 2:
        return Matrix(name, _rarity(rows_with, n_rows), counts=True)
    squares = matrix.multiply(matrix)
    lengths = squares.sum(axis=1)
    if np.allclose(lengths[lengths > 0], 1, atol=1e-3):
        return Matrix(name, np.ones(width))
    # The standard deviation of a column that is mostly zero would blow up its few values.
    spread = np.sqrt(np.maximum(squares.mean(axis=0) - matrix.mean(axis=0) ** 2, 0))
    largest = abs(matrix).max(axis=0).toarray().ravel()
    scale = np.where((rows_with > n_rows / 2) & (spread > 1e-6 * largest), spread, largest)
    return Matrix(name, 1 / np.where(scale > 0, scale, 1))


def _rarity(rows_with: np.ndarray, n_rows: int) -> np.ndarray:
    """The smoothed inverse document frequency."""
    return 1 + np.log((1 + n_rows) / (1 + rows_with))


def _skewness(values: np.ndarray) -> float:
    centred = values / np.abs(values).max()
    centred -= centred.mean()
    squares = centred * centred
    return float((squares * centred).mean() / squares.mean() ** 1.5) if squares.any() else 0.0
