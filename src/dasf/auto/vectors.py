"""Vectors to label the target with, whatever the similarity."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from dasf.core.domains import Domains
from dasf.core.rows import Rows, blocks, sample, stack
from dasf.core.similarity import Similarity, squared_norms

# Rows of each domain whose similarities stand in for an object.
BASIS_ROWS = 250

# Directions weaker than this share of the strongest are damped, not magnified.
DAMPING = 1e-6


def as_vectors(domains: Domains, similarity: Similarity, rng: np.random.Generator) -> Domains:
    """The domains with rows whose Euclidean distances reflect `similarity`."""
    if similarity.kind == "cosine":
        return replace(domains, X_source=_unit(domains.X_source), X_target=_unit(domains.X_target))
    if similarity.function is None:
        return domains
    both = domains.X_source, domains.X_target
    basis = stack([X[sample(X.shape[0], BASIS_ROWS, rng)] for X in both])
    # |K|^(-1/2) recovers a kernel's own space, and is defined for any other similarity too.
    _, strengths, axes = np.linalg.svd(similarity(basis, basis))
    mapping = axes.T / np.sqrt(strengths + DAMPING * strengths[0] + 1e-300)

    def embed(X: Rows) -> np.ndarray:
        vectors = np.empty((X.shape[0], len(mapping)))
        for rows in blocks(X, len(mapping)):
            vectors[rows] = similarity(X[rows], basis) @ mapping
        return vectors

    return replace(domains, X_source=embed(both[0]), X_target=embed(both[1]))


def _unit(X: Rows) -> Rows:
    lengths = np.sqrt(squared_norms(X.astype(float, copy=False)))
    return sparse.diags_array(1 / np.where(lengths > 0, lengths, 1)) @ X if X.shape[0] else X
