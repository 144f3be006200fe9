"""Keep a target's far values out of a fit, and tell the fitted model which cells are unfamiliar."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from dasf.core.domain import Domain
from dasf.core.predictor import Predictor
from dasf.encode.column import LARGEST, Parsed
from dasf.encode.encoding import Encoding
from dasf.encode.far_values import FarValues


def without_far_values(target: Domain, encoding: Encoding, far: Mapping[str, FarValues]) -> Domain:
    """Empty the unfamiliar cells of unlabelled rows, which would pass for a shift of all rows.

    The result is only for learning. Predictions use the cells as they are.
    """
    masks = {name: values.unfamiliar & ~target.has_label for name, values in far.items()}
    if not any(mask.any() for mask in masks.values()):
        return target
    parsed = encoding.parse(target.table)
    for position, column in enumerate(encoding.columns):
        if (mask := masks.get(column.name)) is not None:
            cells = parsed[position]
            parsed[position] = Parsed(np.where(mask, np.nan, cells.values), cells.empty | mask)
    return replace(target, X=encoding.encode(parsed))


def with_limits(predictor: Predictor, far: Mapping[str, FarValues]) -> Predictor:
    """Record the limits of each column's familiar values, and how much each column matters."""
    encoding, profile = predictor.inputs, predictor.profile
    assert isinstance(encoding, Encoding)
    assert profile is not None
    limits = np.repeat([[-LARGEST], [LARGEST]], encoding.width, axis=1)
    for column, span in zip(encoding.columns, encoding.spans, strict=True):
        if column.name in far and not column.moves_on:
            limits[:, span] = column.encode(np.clip(far[column.name].limits, -1e300, 1e300))
    return replace(
        predictor,
        inputs=replace(encoding, importance=_importance(predictor, encoding)),
        profile=replace(profile, limits=limits[:, profile.features]),
    )


def _importance(predictor: Predictor, encoding: Encoding) -> dict[str, float]:
    """Return each column's share. If the method does not weigh its columns, each one matters."""
    summaries = [model.model.columns for model in (predictor, predictor.gate) if model is not None]
    shares = [np.ones(encoding.width) if s is None else s.importance for s in summaries]
    by_feature = np.max(shares, axis=0)
    return {
        column.name: min(round(float(by_feature[span].sum()), 4), 1.0)
        for column, span in zip(encoding.columns, encoding.spans, strict=True)
    }
