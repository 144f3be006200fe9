"""A Gaussian similarity as a function of its column weights and of its landmarks' places.

K[i, l] = exp(-sum_j w_j (x_ij - landmark_lj)^2)
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse

from dasf.auto.settings import Settings
from dasf.auto.vectors import is_narrow
from dasf.core.model import ColumnSummary, Projection
from dasf.core.rows import Rows, dense
from dasf.core.similarity import scale_columns

# L-BFGS works best if a unit step in any parameter matters about as much as one in a coefficient.
WEIGHT_STEP, MOVE_STEP = 6.0, 3.0


class TrainableGaussian:
    """`logs` change the logarithms of the weights, and `moves` the landmarks' `movable` columns.

    It works in float32, on the columns in use, and in units in which the first weights are 1.
    """

    def __init__(self, start: Projection, X: Rows, settings: Settings, *, move: bool) -> None:
        self.start, similarity, width = start, start.similarity, X.shape[1]
        shares = np.ones(width) if similarity.weights is None else similarity.weights
        self.first, self.narrow = (
            (similarity.gamma or 1) * shares,
            is_narrow(X, X.shape[0], settings),
        )
        self.used, self.origin = np.arange(width), np.zeros(width)
        if self.narrow:
            self.origin = np.median(dense(X[:: X.shape[0] // 500 + 1]), axis=0).astype(float)
        else:
            self.used = np.union1d(X.indices, sparse.csr_array(start.landmarks).indices)
        self.unit = np.sqrt(self.first[self.used])
        self.X, self.centres = self._scaled(X), dense(self._scaled(start.landmarks))
        self.squares = self.X * self.X
        self.movable, self.low, self.high = np.arange(0), np.zeros(0), np.zeros(0)
        if move and self.narrow and width <= settings.dense_columns:
            low, high = self.X.min(axis=0), self.X.max(axis=0)
            # Columns of two values stay, so that categories remain the shares of real rows.
            self.movable = np.flatnonzero(np.any((low < self.X) & (high > self.X), axis=0))
            self.low, self.high = low[self.movable], high[self.movable]
        self.stride = MOVE_STEP / len(self.used) ** 0.5

    def forward(
        self, logs: np.ndarray, moves: np.ndarray
    ) -> tuple[np.ndarray, Callable[[np.ndarray], list[np.ndarray]]]:
        """The standardised similarities, and the map from their gradient to the parameters'."""
        weights, landmarks, K = self._evaluate(logs, moves)
        spread = K.std(axis=0) + 1e-6
        phi = (K - K.mean(axis=0)) / spread

        def backward(by_phi: np.ndarray) -> list[np.ndarray]:
            by_distance = by_phi - by_phi.mean(axis=0) - phi * np.mean(by_phi * phi, axis=0)
            by_distance *= -K / spread
            totals, moments = by_distance.sum(axis=0), (self.X.T @ by_distance).T
            by_weight = self.squares.T @ by_distance.sum(axis=1) + totals @ landmarks**2
            by_weight -= 2 * np.sum(moments * landmarks, axis=0)
            placed = landmarks[:, self.movable]
            by_place = (
                2 * weights[self.movable] * (totals[:, None] * placed - moments[:, self.movable])
            )
            by_place *= (placed > self.low) & (placed < self.high)
            return [WEIGHT_STEP * weights * by_weight, self.stride * by_place]

        return phi, backward

    def projection(self, logs: np.ndarray, moves: np.ndarray) -> Projection:
        """The same similarities, in the user's units."""
        weights, placed, K = self._evaluate(logs, moves)
        # Columns that no row has used yet change as the typical one did.
        full, landmarks = self.first * np.exp(np.log(weights).mean()), self.start.landmarks
        full[self.used] = self.first[self.used] * weights
        if moves.size:
            moved = dense(landmarks).astype(float)
            moved[:, self.movable] = (placed / self.unit + self.origin)[:, self.movable]
            landmarks = sparse.csr_array(moved) if sparse.issparse(landmarks) else moved
        similarity = replace(
            self.start.similarity, gamma=float(full.mean()), weights=full / full.mean()
        )
        mean, spread = K.mean(axis=0, dtype=float), K.std(axis=0, dtype=float) + 1e-6
        return Projection(similarity, landmarks, mean, spread)

    def summary(
        self,
        logs: np.ndarray,
        moves: np.ndarray,
        coef: np.ndarray,
        outputs: np.ndarray,
        trend: np.ndarray | None = None,
    ) -> ColumnSummary:
        """A column's importance is the row's deviation times a slope.

        That is the slope of the winning class's lead, or of a lone output plus its linear `trend`.
        """
        weights, landmarks, K = self._evaluate(logs, moves)
        # An outlier is like no landmark, and must not move the mean.
        rows = np.flatnonzero(K.any(axis=1)) if K.any() else np.arange(len(K))
        middle = np.asarray(self.X[rows].mean(axis=0, dtype=float)).ravel()
        rows = rows[:: len(rows) * len(self.used) // 5_000_000 + 1]
        leads = coef.T
        if len(leads) > 1:
            second, first = np.argsort(outputs[rows], axis=1)[:, -2:].T
            leads = leads[first] - leads[second]
        gradients = leads * K[rows] / (K.std(axis=0) + 1e-6)
        X = dense(self.X[rows])
        slopes = weights * (X * gradients.sum(axis=1, keepdims=True) - gradients @ landmarks)
        if trend is not None:  # the slopes above are each -1/2 of the true one
            slopes = slopes - trend[self.used] / self.unit / 2
        typical, importance = self.origin.copy(), np.zeros(len(self.first))
        typical[self.used] += middle / self.unit
        importance[self.used] = np.abs(slopes * (X - middle)).mean(axis=0)
        return ColumnSummary(typical, importance / (importance.sum() or 1))

    def _evaluate(self, logs: np.ndarray, moves: np.ndarray) -> tuple[np.ndarray, ...]:
        """The weights, the landmarks and K."""
        weights, landmarks = np.exp(np.clip(WEIGHT_STEP * logs, -20, 8)), self.centres.copy()
        moved = landmarks[:, self.movable] + self.stride * moves
        landmarks[:, self.movable] = np.clip(moved, self.low, self.high)
        exponents = self.X @ (2 * landmarks * weights).T
        exponents -= (self.squares @ weights)[:, None] + landmarks**2 @ weights
        # Beyond 60 lie subnormal numbers, which are slow.
        return weights, landmarks, np.exp(np.clip(exponents, -60, 0)) * (exponents > -60)

    def _scaled(self, X: Rows) -> Rows:
        if not self.narrow:
            return scale_columns(sparse.csr_array(X)[:, self.used], self.unit).astype(np.float32)
        # So far out, a row is like no landmark; farther, its square would overflow.
        return np.clip((dense(X) - self.origin) * self.unit, -1e6, 1e6).astype(np.float32)
