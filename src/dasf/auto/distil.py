"""The sparse model: the paper's linear program, on the labels that the earlier steps gave."""

from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

import numpy as np

from dasf.auto import projection as projections
from dasf.auto.landmarks import LEVELS
from dasf.auto.projection import Choices
from dasf.auto.training_set import TrainingSet
from dasf.core.calibration import fit_temperature
from dasf.core.domains import Domains
from dasf.core.heads import best_class, output_classes
from dasf.core.model import Calibrated, LandmarkModel, Projection
from dasf.core.rows import sample_by_class
from dasf.solver import HingeResult, solve_hinge_l1
from dasf.utils.errors import Message, Option, Phrase
from dasf.utils.memory import require_memory
from dasf.utils.parallel import parallel_map
from dasf.utils.progress import stage

# Lambda's path, from a few landmarks a class to nearly all that help.
PENALTIES = (0.1, 0.05, 0.025, 0.012, 0.006, 0.003)

# Chosen landmarks are refitted with this share of their lambda: all classes can then use all of
# them, and the penalty that chose them no longer shrinks them.
RELAXATION = 0.2

# The share of rows that a landmark must put right to be kept. Adapted labels are uncertain, so a
# close copy of them gains little; labels from a source that still holds are worth copying.
ADAPTED_PRICE, STILL_PRICE = 3.5e-4, 2e-4

# The rows that the penalties and the prices are meant for.
USUAL_ROWS = 1000

# Rows on which landmarks are chosen. Their weights are then fitted to all rows.
CHOOSING_ROWS = 20_000

# Rows copied out of the user's data at a time.
GATHERED_ROWS = 2000

# The weight left to a row whose label is a toss-up.
LEAST_CONFIDENCE = 0.01


@dataclass(frozen=True, eq=False)
class Selection:
    """Some landmarks, the lambda to refit them with, and their regret plus their price."""

    projection: Projection
    penalty: float
    cost: float


def require_room(domains: Domains, choices: Choices) -> None:
    """Refuse, before any work, a model whose projection could not be held."""
    n_rows = domains.n_source + domains.n_target
    remedy: Phrase
    if choices.landmarks is not None:
        size, remedy = choices.landmarks.shape[0], "Give fewer landmarks."
    else:
        projected = choices.similarity.kind == "projected"
        size = domains.X_source.shape[1] if projected else domains.n_classes * sum(LEVELS)
        size = min(size, choices.max_landmarks or size)
        remedy = Message("Lower {}.", Option("max_landmarks"))
    # Features take half a double each, and the solver may need as much again.
    require_memory(n_rows * size, f"Projecting {n_rows:,} rows on {size:,} landmarks", remedy)


def distil(
    domains: Domains,
    vectors: Domains,
    training: TrainingSet,
    trust: float,
    sharpness: float,
    choices: Choices,
    n_jobs: int | None,
    rng: np.random.Generator,
) -> Calibrated:
    """Fit the smallest model that gives the `training` labels nearly as well as a larger one."""
    kept, drawn = sample_by_class(training.labels, CHOOSING_ROWS, rng)
    some = training.take(kept)
    some = TrainingSet(some.rows, some.beliefs, some.weights / drawn)
    # Evidence for a landmark grows with the root of the rows.
    discount = np.sqrt(USUAL_ROWS / len(training.rows))
    price = discount * (trust * ADAPTED_PRICE + (1 - trust) * STILL_PRICE)
    with stage("Choosing landmarks"):
        pool = projections.candidate_projection(domains, vectors, some, choices, sharpness, rng)
        best = _select(pool, domains, some, price, n_jobs)

    chosen = best.projection
    features = _features(chosen, domains, training)
    solved = _solve_all(features, training, best.penalty, n_jobs, "Fitting the weights")
    coef = np.array([result.coef for result in solved])
    temperature = fit_temperature(features @ coef.T.astype(np.float32), training.beliefs)
    return Calibrated(LandmarkModel(chosen, coef[:, 1:], coef[:, 0]), temperature)


def regret(scores: np.ndarray, training: TrainingSet) -> float:
    """The share of rows that `scores` can be expected to get wrong and the labels right."""
    beliefs, labels = training.beliefs, training.labels
    lost = beliefs.max(axis=1) - beliefs[np.arange(len(beliefs)), best_class(scores)]
    return float(np.average(lost, weights=_half_balanced(labels, training.weights)))


def _select(
    pool: Projection, domains: Domains, training: TrainingSet, price: float, n_jobs: int | None
) -> Selection:
    """Walk down the path of lambda until landmarks cost more than they could gain."""
    features = _features(pool, domains, training)
    best, solved = Selection(pool, PENALTIES[0], np.inf), None
    # Few rows are easily memorised, so their path ends sooner.
    for penalty in np.multiply(PENALTIES, max(np.sqrt(USUAL_ROWS / len(features)), 1)):
        solved = _solve_all(features, training, penalty, n_jobs, warm_starts=solved)
        used = np.flatnonzero(np.any([result.coef[1:] for result in solved], axis=0))
        if price * len(used) >= best.cost:
            break
        reduced = features[:, np.r_[0, used + 1]]
        relaxed = _solve_all(reduced, training, RELAXATION * penalty, n_jobs)
        coef = np.array([result.coef for result in relaxed])
        cost = regret(reduced @ coef.T, training) + price * coef[:, 1:].any(axis=0).sum()
        if cost < best.cost:
            best = Selection(pool.take(used), RELAXATION * penalty, cost)
    return best


def _features(projection: Projection, domains: Domains, training: TrainingSet) -> np.ndarray:
    """A column of ones, then the projection, in float32 to halve the memory."""
    n_rows = len(training.rows)
    features = np.ones((n_rows, projection.size + 1), dtype=np.float32)
    for start in range(0, n_rows, GATHERED_ROWS):
        block = slice(start, start + GATHERED_ROWS)
        features[block, 1:] = projection(training.take(block).gather(domains))
    return features


def _solve_all(
    features: np.ndarray,
    training: TrainingSet,
    penalty: float,
    n_jobs: int | None,
    description: str | None = None,
    warm_starts: list[HingeResult] | None = None,
) -> list[HingeResult]:
    classes = output_classes(training.beliefs.shape[1])
    jobs = list(zip_longest(classes, warm_starts or []))
    return parallel_map(partial(_solve, features, training, penalty), jobs, n_jobs, description)


def _solve(
    features: np.ndarray, training: TrainingSet, penalty: float, job: tuple[int, HingeResult | None]
) -> HingeResult:
    """Problem (2) for one class against the rest, with a free intercept."""
    code, warm_start = job
    inside = training.labels == code
    confidence = np.abs(2 * training.beliefs[:, code] - 1) + LEAST_CONFIDENCE
    weights = confidence * _half_balanced(inside.astype(int), training.weights)
    penalties = np.r_[0, np.full(features.shape[1] - 1, penalty)]
    return solve_hinge_l1(features, np.where(inside, 1, -1), penalties, weights, warm_start)


def _half_balanced(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Let each class count as the root of its rows, as the F-measure roughly does."""
    return weights / np.sqrt(np.bincount(labels)[labels])
