"""The paper's programs and steps, against independent statements of them."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from dasf.core.folds import assign_folds
from dasf.core.model import Projection
from dasf.core.similarity import Similarity
from dasf.estimators.inputs import gather_domains
from dasf.paper.pairs import match, pair_sets
from dasf.paper.problems import pair_gaps, penalty_scale, problem_2, problem_3
from dasf.paper.reverse import Hyperparameters, figure_1, make_folds, select
from dasf.paper.space import WeightedRows, project_domains

SEEDS = st.integers(0, 10**6)


def make_space(source, y, target, y_target=None, intercept=False):
    domains, _ = gather_domains(source, y, target, y_target, None, None)
    projection = Projection.plain(Similarity("projected"), np.arange(source.shape[1]))
    return project_domains(domains, projection, intercept)


def random_space(seed, n_rows=30, n_target=20, **options):
    rng = np.random.default_rng(seed)
    source, target = rng.uniform(-1, 1, (n_rows, 6)), rng.uniform(-1, 1, (n_target, 6))
    y = np.arange(n_rows) % 2
    source[:, :2] = (source[:, :2] + 2 * y[:, None] - 1) / 2
    return make_space(source, y, target, **options)


def literal_problem_3(source, signs, differences, penalty, pair_penalty):
    """Problem (3) as printed, with a variable for each pair and landmark; returns its optimum."""
    n, m = source.shape
    terms = np.vstack([np.eye(m), *map(np.diag, differences)])
    k = len(terms)
    costs = np.r_[np.zeros(m), np.full(n, 1 / n), np.full(m, penalty), np.full(k - m, pair_penalty)]
    rows = np.block(
        [
            [-signs[:, None] * source, -np.eye(n), np.zeros((n, k))],
            [terms, np.zeros((k, n)), -np.eye(k)],
            [-terms, np.zeros((k, n)), -np.eye(k)],
        ]
    )
    bounds = [(None, None)] * m + [(0, None)] * (n + k)
    return linprog(costs, rows, np.r_[-np.ones(n), np.zeros(2 * k)], bounds=bounds).fun


@given(SEEDS, st.floats(1e-3, 0.1), st.floats(0, 0.02), st.booleans())
def test_problem_3_is_the_printed_program_in_any_iteration(seed, penalty, pair_penalty, later):
    space, weights = random_space(seed), np.ones(6)
    if later:
        weights = np.array([2.0, -0.5, 0.0, 0.1, -1.0, 0.0])
        space, weights = space.reweighted(weights[None]), weights / 2
    pairs = np.array([[0, 3], [5, 1], [7, 7]])
    gaps = pair_gaps(space.source, space.target, pairs)
    coef = problem_3(space.labelled, space.costs, penalty, pair_penalty, gaps).coef[0]

    kept = weights != 0
    source, target = (space.source * weights)[:, kept], (space.target * weights)[:, kept]
    alpha, signs = coef[kept] / weights[kept], 2.0 * space.y_source - 1
    differences = source[pairs[:, 0]] - target[pairs[:, 1]]
    reached = (
        np.maximum(1 - signs * (source @ alpha), 0).mean()
        + penalty * np.abs(alpha).sum()
        + pair_penalty * np.abs(differences * alpha).sum()
    )
    assert not coef[~kept].any()
    assert reached == pytest.approx(
        literal_problem_3(source, signs, differences, penalty, pair_penalty), rel=1e-5
    )


@given(SEEDS, st.booleans())
def test_penalty_scale_is_where_the_last_landmark_leaves(seed, intercept):
    space = random_space(seed, intercept=intercept)
    scale = penalty_scale(space.labelled, space.costs)
    assert problem_2(space.labelled, space.costs, 0.99 * scale).coef[:, :6].any()
    assert not problem_2(space.labelled, space.costs, 1.01 * scale).coef[:, :6].any()


def test_reweighting_spares_the_intercept():
    space = random_space(0, intercept=True).reweighted(np.array([[1, 0, -0.5, 0, 0, 0.25, 9]]))
    assert space.costs.tolist() == [[1, np.inf, 2, np.inf, np.inf, 4, 0]]


@given(SEEDS)
def test_matching_is_the_cheapest_in_the_current_space(seed):
    weights = np.array([1, 0.2, 0, 0, 0.5, 0])
    space = random_space(seed).reweighted(weights[None])

    def cost(rows, partners):
        return np.sum(((space.source[rows] - space.target[list(partners)]) * weights) ** 2)

    rows, others = np.arange(3, 7), np.arange(10, 15)
    best = min(cost(rows, partners) for partners in permutations(others, 4))
    assert cost(*match(space, rows, others).T) == pytest.approx(best)


def test_labelled_target_rows_pair_within_their_class():
    space = random_space(0, y_target=[0, 1] * 4 + [None] * 12)
    scores = space.source[:, :1], space.target[:, :1]
    for pairs in pair_sets(space, *scores, np.random.default_rng(0)).values():
        known = pairs[pairs[:, 1] < 8]
        assert sorted(known[:, 1]) == list(range(8))
        assert (space.y_source[known[:, 0]] == space.y_target[known[:, 1]]).all()


def test_low_margin_pairs_are_the_rows_nearest_the_boundary():
    space = random_space(0, n_rows=150, n_target=150)
    scores = np.arange(150.0)[:, None] * (-1) ** np.arange(150)[:, None]
    pairs = pair_sets(space, scores, scores[::-1], np.random.default_rng(0))["low margin"]
    assert set(pairs[:, 0]) == set(range(100))
    assert set(pairs[:, 1]) == set(range(50, 150))


def candidate(penalty):
    return Hyperparameters(penalty, 0.0, "given", np.zeros((1, 2), int), np.zeros(6))


def test_held_out_labels_reach_neither_classifier():
    fold = make_folds(random_space(0), np.random.default_rng(0))[0]
    trip = figure_1(candidate(0.01), fold, None)
    fold.space.labelled.labels[fold.labelled] ^= 1
    again = figure_1(candidate(0.01), fold, None)
    np.testing.assert_allclose(again.forward.coef, trip.forward.coef)
    np.testing.assert_allclose(again.reverse.coef, trip.reverse.coef)


def test_a_degenerate_candidate_scores_worst_and_the_search_goes_on():
    folds = make_folds(random_space(0), np.random.default_rng(0))
    assert select([[candidate(10)]], folds, 1, "").criterion == 2
    best = select([[candidate(10), candidate(0.01)]], folds, 1, "")
    assert best.candidate.penalty == 0.01
    assert best.criterion < 0.5


def test_rows_without_weight_give_no_landmarks():
    sample = WeightedRows(np.eye(2), np.array([0, 1]), np.zeros(2))
    assert not problem_2(sample, np.ones((1, 2)), 0.1).coef.any()


def test_thinning_keeps_rare_classes_labelled_rows_and_class_totals():
    rng = np.random.default_rng(0)
    y = np.r_[np.zeros(497), np.ones(3)]
    space = make_space(rng.random((500, 2)), y, rng.random((400, 2)), [None] * 399 + [1])
    thin = space.thinned(50, rng)
    assert thin.n_source == 50
    assert thin.y_target[-1] == 1
    totals = np.bincount(thin.y_source, thin.labelled.weights[:50])
    np.testing.assert_allclose(totals, [497, 3])


def test_folds_spread_each_class():
    labels = np.repeat([0, 1, 2], [30, 3, 1])
    folds = assign_folds(labels, 3, np.random.default_rng(0))
    assert np.bincount(folds[:30]).tolist() == [10, 10, 10]
    assert set(folds[30:33]) == {0, 1, 2}
