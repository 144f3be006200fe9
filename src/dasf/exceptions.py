"""Warnings that users may want to filter."""

__all__ = ["NoTargetWarning"]


class NoTargetWarning(UserWarning):
    """An adaptive estimator was given no target rows, so it learned from the source alone."""
