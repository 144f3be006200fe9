"""Each step against an independent calculation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import f1_score

from dasf import AutoDASFClassifier
from dasf.auto import batches, graph, ridge, self_training, shift, source_only, views
from dasf.core.metrics import class_f, macro_f
from dasf.estimators.inputs import gather_domains


def draw(rng, n_rows, share=0.5, gap=3.0, width=4):
    y = (rng.random(n_rows) < share).astype(int)
    y[:2] = 0, 1
    return rng.normal(size=(n_rows, width)) + gap * np.outer(y, np.eye(width)[0]), y


def batches_of(X, y, X_target):
    domains, _ = gather_domains(X, y, X_target, None, None, None)
    return domains, batches.draw_batches(domains, np.ones(len(y)), np.random.default_rng(0))


def test_scores_equal_refitting_without_each_row():
    rng = np.random.default_rng(0)
    X, y = draw(rng, 120)
    _, (batch,) = batches_of(X, y, draw(rng, 110)[0] + 1)
    K = ridge.kernel(views.as_given(batch.X), 2.0)
    space = self_training.TargetRidge.given_source(K, batch)
    for rows in np.arange(0, 110, 3), np.arange(110):
        labels = rng.integers(2, size=len(rows))
        scores = space.scores(rows, labels)
        trained = np.r_[np.arange(120), 120 + rows]
        targets = np.eye(2)[np.r_[y, labels]] - batch.prior
        for row in 120, 121, 123:
            kept = trained != row
            truth = KernelRidge(alpha=space.noise, kernel="precomputed")
            truth.fit(K[np.ix_(trained[kept], trained[kept])].astype(float), targets[kept])
            assert scores[row - 120] == pytest.approx(
                truth.predict(K[[row]][:, trained[kept]])[0], abs=1e-4
            )


@pytest.mark.parametrize("name", ["centred", "whitened"])
def test_views_equal_transforming_the_rows(name):
    rng = np.random.default_rng(0)
    parts = [rng.normal(size=(40, 3)) @ rng.normal(size=(3, 3)) + 5 * k for k in range(2)]
    moved = []
    for X in parts:
        X = X - X.mean(axis=0)
        if name == "whitened":
            e, axes = np.linalg.eigh(X.T @ X)
            X = X @ (axes / np.sqrt(e + views.WHITENING_RIDGE * (e @ e) / e.sum())) @ axes.T
        moved.append(X / np.sqrt(np.mean(np.sum(X**2, axis=1))))
    expected = cdist(np.vstack(moved), np.vstack(moved), "sqeuclidean")
    found = views.view(name, views.as_given(np.vstack(parts)), [slice(0, 40), slice(40, 80)])
    assert found / found.max() == pytest.approx(expected / expected.max(), abs=1e-6)


@pytest.mark.parametrize("width", [2, 50])
def test_the_shift_test_is_calibrated_under_new_proportions(width):
    rng, found = np.random.default_rng(0), []
    for _ in range(30):
        _, (batch,) = batches_of(*draw(rng, 150, width=width), draw(rng, 150, 0.2, width=width)[0])
        found.append(shift.measure_shift(batch, views.as_given(batch.X)))
    assert np.mean([each.size for each in found]) == pytest.approx(1, abs=0.3)
    assert np.mean([each.trust for each in found]) < 0.05
    assert 0.15 < np.mean([each.mixture[1] for each in found]) < 0.35


def test_proportions_are_recovered_from_true_posteriors():
    X, _ = draw(np.random.default_rng(0), 20_000, share=0.1, gap=2.0)
    odds = np.exp(2 * X[:, 0] - 2)
    posteriors = np.c_[1 / (1 + odds), odds / (1 + odds)]
    found = source_only.estimate_proportions(posteriors, np.array([0.5, 0.5]))
    assert found == pytest.approx([0.9, 0.1], abs=0.01)


def test_a_full_pull_meets_the_prior_and_none_changes_nothing():
    beliefs, prior = np.random.default_rng(0).dirichlet([1, 2, 3], 200), np.array([0.6, 0.3, 0.1])
    assert self_training.pull(beliefs, prior, 1).mean(axis=0) == pytest.approx(prior, abs=1e-4)
    assert self_training.pull(beliefs, prior, 0) == pytest.approx(beliefs)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_macro_f_is_scikit_learns(pairs):
    truth, predicted = np.array(pairs).T
    expected = f1_score(truth, predicted, labels=range(4), average="macro", zero_division=0)
    assert class_f(truth, predicted, 4).mean() == pytest.approx(expected)
    present = f1_score(truth, predicted, labels=np.unique(truth), average="macro")
    assert macro_f(truth, predicted) == pytest.approx(present)


def test_smoothing_mends_stray_labels_only_where_neighbours_agree():
    rng = np.random.default_rng(0)
    X, y = draw(rng, 200, gap=10.0)
    links = graph.neighbour_links(views.as_given(X), 2)
    stray = np.where(np.arange(200) < 6, 1 - y, y)
    assert np.array_equal(graph.smooth(links, np.eye(2)[stray]).argmax(axis=1), y)
    unrelated = rng.integers(2, size=200)
    assert np.array_equal(graph.smooth(links, np.eye(2)[unrelated]).argmax(axis=1), unrelated)


def test_batches_cover_the_target_and_each_holds_every_class(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 50)
    rng = np.random.default_rng(0)
    X, y = draw(rng, 400, share=0.0)
    _, drawn = batches_of(X, y, draw(rng, 520)[0])
    assert set(np.concatenate([batch.target_rows for batch in drawn])) == set(range(520))
    assert all(len(batch.X) <= 110 and set(batch.y_source) == {0, 1} for batch in drawn)


def test_a_large_source_is_learned_whole(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 100)
    X = np.random.default_rng(0).uniform(-1, 1, size=(6000, 2))
    y = (np.sin(4 * X[:, 0]) * np.sin(4 * X[:, 1]) > 0).astype(int)
    y ^= y[0]
    accuracies = []
    for n_rows in 100, 5000:
        domains, drawn = batches_of(X[:n_rows], y[:n_rows], X[5000:])
        model = source_only.fit_source(domains, np.ones(n_rows), drawn[0])
        accuracies.append(np.mean(model.probabilities(X[5000:]).argmax(axis=1) == y[5000:]))
    assert accuracies[1] > accuracies[0] + 0.05


def test_many_batches_adapt_alike_on_any_number_of_jobs(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 150)
    rng = np.random.default_rng(0)
    (X, y), (X_target, y_target) = draw(rng, 2000, gap=4.0), draw(rng, 4000, gap=4.0)
    X, X_target = X.astype(np.float32), X_target.astype(np.float32) + 2
    one, two = (
        AutoDASFClassifier(random_state=0, n_jobs=n_jobs).fit(X, y, X_target=X_target)
        for n_jobs in (1, 2)
    )
    assert one.score(X_target, y_target) > 0.96
    assert np.array_equal(one.coef_, two.coef_)
