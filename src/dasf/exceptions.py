"""Warnings that users may want to filter."""

__all__ = ["DriftWarning", "NoTargetWarning"]


class DriftWarning(UserWarning):
    """A model of raw tables was given rows unlike those that it was fitted on."""


class NoTargetWarning(UserWarning):
    """An adaptive estimator was given no target rows, so it learned from the source alone."""
