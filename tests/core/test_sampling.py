"""An audit's statistics and a decision's thresholds, against exact sums and known targets."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mapie.risk_control import BinaryClassificationController
from scipy.stats import binom, binomtest
from sklearn.metrics import f1_score, precision_score, recall_score, roc_auc_score

from dasf.core.rule import NONE_ACCEPTED, for_precision, for_sensitivity
from dasf.core.sampling import Interval, Sample, chances, draw, labels_to_decide, use_of
from dasf.heads.class_audit import ClassSample, design


def target(seed=0, size=1500, sharpness=3.0):
    """Three classes, one of them rare, and a model that is too sure."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(3, size, p=[0.6, 0.33, 0.07])
    scores = np.exp(sharpness * np.eye(3)[truth] + 2 * rng.normal(size=(size, 3)))
    return truth, scores.argmax(axis=1), scores / scores.sum(axis=1, keepdims=True)


def figures(found):
    each = (found.share, found.sensitivity, found.precision)
    return [found.accuracy(), found.macro_f(), found.auc(), *(one(2) for one in each)]


def true_figures(truth, predicted, probabilities):
    rare = truth == 2, predicted == 2
    return [
        np.mean(truth == predicted),
        f1_score(truth, predicted, average="macro"),
        roc_auc_score(truth, probabilities, multi_class="ovr"),
        np.mean(truth == 2),
        recall_score(*rare),
        precision_score(*rare),
    ]


def test_labelling_every_row_gives_scikit_learns_figures_and_no_doubt():
    found = figures(ClassSample(Sample.simple(1500, 1500), *target()))
    for interval, truth in zip(found, true_figures(*target()), strict=True):
        assert list(vars(interval).values()) == pytest.approx([truth] * 3, abs=1e-4)


@pytest.mark.parametrize("count", [40, 200])
def test_estimates_are_unbiased_and_intervals_cover(count):
    (truth, predicted, probabilities), rng = target(), np.random.default_rng(0)
    theirs = np.where(rng.random(1500) < 0.05, 0, predicted)
    interest, strata = design(predicted, theirs, probabilities)
    own, found = chances(interest, count), []
    for rows in (draw(own, strata, rng) for _ in range(150)):
        sample = Sample(rows, 1 / own[rows], rows).calibrated(1 * (predicted != theirs))
        each = figures(ClassSample(sample, truth[rows], predicted, probabilities))
        found.append([[one.value, one.low, one.high] for one in each])
    estimates, low, high = np.transpose(found, (2, 0, 1))
    wanted = true_figures(truth, predicted, probabilities)
    assert estimates.mean(axis=0) == pytest.approx(wanted, abs=0.05)
    assert np.mean((low <= wanted) & (wanted <= high), axis=0).min() > 0.86


@pytest.mark.parametrize("share", [0.02, 0.1, 0.5, 0.97])
def test_a_share_is_covered_and_no_wider_than_the_exact_interval(share):
    sample, covered = Sample.simple(40, 10**6), 0.0
    for hits in range(41):
        found, exact = sample.share(np.arange(40) < hits), binomtest(hits, 40).proportion_ci(0.9)
        assert found.high - found.low <= exact.high - exact.low
        covered += binom.pmf(hits, 40, share) * (found.low <= share <= found.high)
    assert covered > 0.88


def test_good_probabilities_narrow_a_share_and_useless_ones_cost_little():
    truth, _, probabilities = target(sharpness=7)
    sample, hits = Sample.simple(100, 1500), truth[:100] == 0
    guesses = None, probabilities[:, 0], np.random.default_rng(0).random(1500)
    plain, good, bad = (np.ptp([(x := sample.share(hits, g)).low, x.high]) for g in guesses)
    assert good < 0.6 * plain
    assert bad < 1.05 * plain


def test_groups_of_copies_count_as_single_rows():
    hits, rows = np.arange(200) % 20 < 12, np.arange(200)
    grouped = Sample(rows, np.full(200, 1000.0), rows % 20).share(hits)
    single = Sample.simple(20, 10**6).share(hits[:20])
    assert [grouped.low, grouped.high] == pytest.approx([single.low, single.high], abs=0.03)


@given(st.lists(st.floats(0.1, 50), min_size=2, max_size=30), st.data())
def test_a_draw_has_the_count_and_the_chances_asked_for(interest, data):
    count, rng = data.draw(st.integers(1, len(interest))), np.random.default_rng(0)
    own, strata = chances(np.array(interest), count), np.arange(len(interest)) % 3
    draws = [draw(own, strata, rng) for _ in range(300)]
    assert {len(set(rows)) for rows in draws} == {count}
    assert np.bincount(np.ravel(draws), minlength=len(own)) / 300 == pytest.approx(own, abs=0.13)


def test_no_model_is_recommended_unless_it_beats_one_answer():
    ahead, level, behind = (Interval(x, x - 0.05, x + 0.05) for x in (0.2, -0.01, -0.04))
    assert use_of("better", [ahead, behind], 0.02) == "adapted"
    assert use_of("worse", [behind, ahead], 0.02) == "source-only"
    assert use_of("better", [level, behind], 0.02) == "undecided"
    assert (
        use_of("better", [behind, behind], 0.02)
        == use_of("undecided", [behind, behind], 0.02)
        == "neither"
    )
    # Halving a margin takes four times the labels.
    gain = Interval(0.05, -0.05, 0.15)
    assert labels_to_decide(gain, 0.02, [ahead] * 2, Sample.simple(40, 10**6)) in (120, 140)


@pytest.mark.parametrize("slope", [0, 0.1, 0.6])
def test_a_promised_precision_fails_once_in_ten_at_most(slope):
    """The k-th surest share of rows is right `start - slope * k` of the time."""
    rng, sample, start = np.random.default_rng(0), Sample.simple(200, 10**6), 0.895 + slope / 6
    failed, accepted = [], []
    for place in rng.random((600, 200)):
        right = rng.random(200) < start - slope * place
        share = max(1 - for_precision(sample, 1 - place, right, 0.9), 0)
        failed.append(share > 0 and start - slope * share / 2 < 0.9)
        accepted.append(share)
    assert np.mean(failed) < 0.115
    assert slope < 0.5 or np.mean(accepted) > 0.03


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("method", ["bonferroni_holm", "fixed_sequence"])
def test_it_accepts_no_fewer_rows_than_mapie(method):
    """To MAPIE, a row is positive if it is right, and is called so if it is accepted."""
    rng, ours, theirs = np.random.default_rng(0), [], []
    for confidence in rng.random((20, 200)):
        right = rng.random(200) < 0.7 + 0.3 * np.sqrt(confidence)
        ours.append(min(for_precision(Sample.simple(200, 10**6), confidence, right, 0.9), 1))
        peer = BinaryClassificationController(
            lambda X: np.c_[1 - X, X],
            "precision",
            0.9,
            list_predict_params=np.linspace(0, 0.8, 17),
            fwer_method=method,
        ).calibrate(confidence[:, None], right.astype(int))
        theirs.append(min(peer.valid_predict_params, default=1))
    assert np.mean(ours) <= np.mean(theirs) < 1


def test_a_precision_takes_enough_right_labels_and_then_accepts_them_all():
    def threshold(count):
        own = np.linspace(1, 0.5, count), np.ones(count, dtype=bool)
        return for_precision(Sample.simple(count, 10**6), *own, 0.9)

    assert (threshold(23), threshold(24), threshold(100)) == (NONE_ACCEPTED, 0.5, 0.5)


@pytest.mark.parametrize("count", [21, 22, 38, 100])
def test_a_sensitivity_threshold_is_the_order_statistic_that_the_binomial_allows(count):
    scores, inside = np.arange(1, count + 1) / count, np.ones(count, dtype=bool)
    threshold, possible = for_sensitivity(Sample.simple(count, 10**6), scores, inside, 0.9)
    assert threshold * count == pytest.approx(np.sum(binom.cdf(range(count), count, 0.1) <= 0.1))
    assert possible == pytest.approx(0.1 ** (1 / count))
