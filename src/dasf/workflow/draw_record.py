"""Which rows an audit drew for each of its sheets, as a run keeps them in audit_sample.json."""

from collections.abc import Sequence

import msgspec
import numpy as np

from dasf.core.sampling import random_order

DEFAULT_SEED = 0

# A spreadsheet may round a sheet's weights by this share.
WEIGHT_TOLERANCE = 0.01

# A whole sheet's weights add up to the target's size, but only this nearly if an earlier release
# drew it.
LEAST_WEIGHT_SHARE, LEAST_LOST_ROWS = 0.95, 3


class Draw(msgspec.Struct, omit_defaults=True):
    """The rows of one sheet, over all its rounds, in the order in which they are to be labelled."""

    positions: list[int]
    weights: list[float]
    # The seed of the target's random order, if every round of the sheet is known to follow it.
    seed: int | None = None
    n_undrawn: int = 0  # rows that were labelled before any audit, and are taken to be random
    n_lost: int = 0  # rows that seem to have been deleted, where no record says which they are

    def n_reached(self, has_label: np.ndarray) -> int:
        """Count the rows up to the last one that has a label."""
        return int(np.flatnonzero(has_label[self.positions]).max(initial=-1)) + 1


class _Record(msgspec.Struct):
    """The keys of audit_sample.json beside those of its latest draw."""

    target: str
    earlier: list[Draw] = []


def read_draws(record: bytes, target_digest: str) -> list[Draw]:
    """Return the recorded draws, the latest last, or none if the record is of another target."""
    try:
        header, latest = (msgspec.json.decode(record, type=kind) for kind in (_Record, Draw))
    except msgspec.DecodeError:
        return []
    assert isinstance(header, _Record)
    assert isinstance(latest, Draw)
    return [*header.earlier, latest] if header.target == target_digest else []


def record_bytes(target_digest: str, earlier: Sequence[Draw], latest: Draw) -> bytes:
    """Return audit_sample.json. It keeps the `earlier` draws, whose sheets may still be in use."""
    record = {"target": target_digest, **msgspec.to_builtins(latest)}
    record["earlier"] = [draw for draw in earlier if draw != latest]
    return msgspec.json.encode(record) + b"\n"


def recorded_draw(
    draws: Sequence[Draw], has_label: np.ndarray, lines: np.ndarray, weights: np.ndarray
) -> Draw | None:
    """Return the draw that a sheet with these `lines` came from, if it is one of `draws`.

    `has_label` and `weights` have an entry for each target row. The weights tell one sheet from
    another. Without them, the labels must lie in the draw far more often than by chance.
    """
    best, best_fit, has_weight = None, (0, 0, 0, 0), ~np.isnan(weights)
    for draw in draws:
        rows, n_labelled = draw.positions, has_label[draw.positions].sum()
        n_alike = np.isclose(weights[rows], draw.weights, rtol=WEIGHT_TOLERANCE).sum()
        if has_weight.any():
            matches = n_alike > has_weight.sum() / 2
        else:
            matches = n_labelled >= has_label.sum() * (1 + len(rows) / len(weights)) / 2
        fit = n_alike, n_labelled, np.isin(rows, lines).sum(), -len(rows)
        if matches and fit >= best_fit:
            best, best_fit = draw, fit
    return best


def inferred_draw(lines: np.ndarray, weights: np.ndarray) -> Draw | None:
    """Return what a sheet's own weights say of its draw, or None if it has no weights."""
    rows, size = lines[~np.isnan(weights[lines])], len(weights)
    if not len(rows):
        return None
    # Over half of a sheet comes from the start of the random order.
    follows_order = np.isin(random_order(size, DEFAULT_SEED)[: len(rows) // 2 + 1], rows).all()
    share = weights[rows].sum() / size
    n_lost = min(round(len(rows) * (1 / share - 1)), size - len(rows))
    is_short = share < LEAST_WEIGHT_SHARE and n_lost >= LEAST_LOST_ROWS
    seed = DEFAULT_SEED if follows_order else None
    return Draw(rows.tolist(), weights[rows].tolist(), seed, n_lost=n_lost if is_short else 0)
