"""The plain sentences that the page and the terminal share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dasf.core.adaptation import Adaptation
from dasf.core.fitted import Model
from dasf.core.heads import COVERAGE, FEWEST_LABELS, ValueHead
from dasf.utils.errors import counted

# Longer names and cells are cut, so that no one cell can swell a page.
LONGEST_TEXT = 60

# Classes that a sentence names before it sums up the rest.
NAMED_CLASSES = 6

FOUND = {
    "none": "No shift was found: the target looks like more of the source.",
    "proportions": "The class proportions have shifted, but each class looks as it did in the "
    "source.",
    "features": "The measurements have shifted. No change of class proportions was seen, but such "
    "a shift can hide one.",
    "both": "Both the measurements and the class proportions have shifted.",
}


class Worded(float):
    """A number that people read as `text`, such as "yes", while programs still get the number."""

    text: str

    def reading(self, text: str) -> "Worded":
        self.text = text
        return self


def describe(
    adaptation: Adaptation, classes: Sequence[Any] | np.ndarray, *, given_proportions: bool
) -> list[str]:
    """State the shift, the class proportions, the trust and the disagreements."""
    n_changed, n_target = len(adaptation.disagreements), len(adaptation.source_only_labels)
    make_up = "Estimated make-up of the target"
    if given_proportions:
        make_up = "Make-up of the target, with the proportions that were given"
    return [
        f"{FOUND[adaptation.kind]} Class proportions aside, the gap between source and target is "
        f"{number(max(adaptation.shift, 0), digits=2)} times what chance alone would give.",
        f"{make_up}: {shares(classes, adaptation.class_proportions)}.",
        f"Adapted labels were given {percent(adaptation.trust)} of the weight, and those of a "
        f"source-only model {percent(1 - adaptation.trust)}.",
        disagreement(n_changed, n_target),
    ]


def describe_values(adaptation: Adaptation) -> list[str]:
    """State a regression's shift, and whether the domains were aligned."""
    found = FOUND["none"] if adaptation.kind == "none" else "The measurements have shifted."
    aligned = "The domains were not aligned: nothing showed that the instrument had changed."
    if adaptation.trust >= 0.005:
        aligned = (
            f"Moving the target's mean onto the source's was given {percent(adaptation.trust)} of "
            "the weight. That undoes an instrument's offset, and any real change in the mean too."
        )
    size = number(max(adaptation.shift, 0), digits=2)
    return [f"{found} The gap between the domains is {size} times what chance would give.", aligned]


def disagreement(n_changed: int, n_target: int) -> str:
    """How many target rows the model and the source-only model label differently."""
    if n_changed == 0:
        return "The model agrees with the source-only model on every target row."
    return (
        f"The model disagrees with the source-only model on {n_changed:,} of "
        f"{counted(n_target, 'target row')} ({percent(n_changed / n_target)})."
    )


def true_scores(rows: str, pairs: Sequence[tuple[float, float]], strangers: int) -> str:
    """`pairs` are the macro F-measure and accuracy of the model, and of any source-only one."""
    ours, *theirs = (
        f"macro F-measure {100 * f:.1f} and accuracy {right:.1%}" for f, right in pairs
    )
    text = "; the source-only model has ".join([f"True scores on {rows}: {ours}", *theirs])
    if strangers:
        lost = counted(strangers, "row")
        text += f". The source lacks the true class of {lost}, which no model could get right"
    return f"{text}."


def true_errors(rows: str, errors: Sequence[float], covered: float) -> str:
    """`errors` are the mean absolute errors of the model, and of any source-only one."""
    text = "; the source-only model has ".join(number(error, 3) for error in errors)
    return (
        f"True scores on {rows}: mean absolute error {text}. The {COVERAGE:.0%} intervals hold "
        f"{percent(covered)} of the true values."
    )


def about_intervals(model: Model) -> list[str]:
    """What a regressor's intervals rest on; nothing for a classifier."""
    heads = [own.head for own in model.batches.values() or [model]]
    counts = [head.target_labels for head in heads if isinstance(head, ValueHead)]
    intervals = f"The {COVERAGE:.0%} intervals"
    assumed = "calibrated on the source, so they hold only if the rule has not changed"
    if not any(counts):
        return [f"{intervals} are {assumed}."] if counts else []
    text = f"{intervals} are calibrated on {counted(sum(counts), 'target label')}."
    if min(filter(None, counts)) < FEWEST_LABELS:
        text += f" A model needs {FEWEST_LABELS} or more for that, so they may be too narrow."
    if model.batches:
        text += f" Those of a batch with no label are {assumed}."
    return [text]


def shares(names: Sequence[Any] | np.ndarray, proportions: np.ndarray) -> str:
    """The largest shares by name, and the rest as one."""
    order = np.argsort(-proportions, kind="stable")
    named = len(order) if len(order) <= NAMED_CLASSES + 1 else NAMED_CLASSES
    parts = [f'"{short(names[c])}" ({percent(proportions[c])})' for c in order[:named]]
    if named < len(order):
        rest = order[named:]
        parts.append(f"{len(rest)} others ({percent(proportions[rest].sum())})")
    return ", ".join(parts)


def percent(share: float) -> str:
    """A share in whole per cent, which says 0% or 100% only if that is so."""
    if 1e-9 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - 1e-9 else f"{abs(share):.0%}"


def number(value: float, digits: int = 4) -> str:
    """`value` to some significant digits, with no exponent at everyday sizes."""
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value + 0.0:.{digits}g}"


def figure(cell: float | str | None) -> str:
    """A cell whose number, if it is one, is rounded already."""
    if cell is None:
        return "(empty)"
    if isinstance(cell, Worded):
        return cell.text
    return short(cell) if isinstance(cell, str) else f"{cell + 0.0:.12g}"


def short(value: Any, longest: int = LONGEST_TEXT) -> str:
    """`value` as one short line of visible text. Both ends stay, since either may tell it apart."""
    text = " ".join(str(value).splitlines())
    if len(text) > longest:
        text = f"{text[: longest - 16]}…{text[-15:]}"
    return visible(text)


def visible(text: str) -> str:
    """Spell out the characters that would hide, reorder or break the text around them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
