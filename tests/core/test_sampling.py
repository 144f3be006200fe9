"""An audit's statistics, against exact sums over every sample."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, hypergeom, multivariate_hypergeom

from dasf.core.sampling import Strata, Stratum, draw


def every_audit(only_ours, only_theirs, neither, both, agreed_wrong, count):
    """Each possible result of a sample from this target, and its probability."""
    sizes = only_ours + only_theirs + neither, both + agreed_wrong
    n, m = Strata(*map(Stratum, sizes)).allocate(count)
    for ours, theirs in product(range(n + 1), repeat=2):
        if ours + theirs <= n:
            kinds = [only_ours, only_theirs, neither]
            chance = multivariate_hypergeom.pmf([ours, theirs, n - ours - theirs], kinds, n)
            for right, other in enumerate(hypergeom.pmf(range(m + 1), sizes[1], both, m)):
                if chance * other > 1e-7:
                    parts = Stratum(sizes[0], n, ours, theirs), Stratum(sizes[1], m, right, right)
                    yield Strata(*parts), chance * other


@pytest.mark.parametrize(
    "target",
    [(100, 50, 0, 700, 150), (30, 30, 60, 860, 20), (5, 0, 0, 190, 5), (200, 350, 150, 100, 200)],
)
def test_estimates_are_unbiased_and_intervals_cover(target):
    audits, chances = zip(*every_audit(*target, count=40), strict=True)
    ours, theirs, _, both, _ = np.array(target) / sum(target)
    for measure, truth in ((Strata.accuracy, ours + both), (Strata.gain, ours - theirs)):
        found = list(map(measure, audits))
        assert np.dot(chances, [one.estimate for one in found]) == pytest.approx(truth, abs=1e-3)
        assert np.dot(chances, [one.low <= truth <= one.high for one in found]) >= 0.9


@pytest.mark.parametrize("wins", range(31))
def test_on_a_large_target_of_two_classes_it_is_the_sign_test(wins):
    audit = Strata(Stratum(10**6, 30, wins, 30 - wins), Stratum(10**6, 10, 9, 9))
    exact = binomtest(wins, 30)
    assert 2 * audit.gain().low == pytest.approx(2 * exact.proportion_ci(0.9).low - 1, abs=1e-4)
    better = "better" if wins > 15 else "worse"
    assert audit.finding() == (better if exact.pvalue < 0.1 else "undecided")


def test_labelling_every_row_leaves_no_doubt():
    audit = Strata(Stratum(20, 20, 9, 8), Stratum(80, 80, 60, 60))
    assert list(vars(audit.accuracy()).values()) == pytest.approx([0.69] * 3)
    assert list(vars(audit.gain()).values()) == pytest.approx([0.01] * 3)


@pytest.mark.parametrize("wins", [15, 18])
def test_the_labels_said_to_be_needed_decide_and_half_as_many_do_not(wins):
    audit = Strata(Stratum(300, 30, wins, 30 - wins), Stratum(700, 10, 8, 8))
    needed = audit.labels_needed()
    for more, undecided in ((needed, False), (needed // 2, True)):
        later = Strata(audit.disagree.grown(audit.allocate(more)[0]), audit.agree)
        assert (later.finding() == "undecided") == undecided


@given(st.integers(0, 300), st.integers(0, 300), st.integers(2, 700))
def test_a_sample_is_as_large_as_asked_and_visits_both_strata(disagree, agree, count):
    disagrees = np.arange(disagree + agree + 1) < disagree
    counts = Strata(Stratum(disagree), Stratum(agree + 1)).allocate(count)
    rows = draw(disagrees, counts, np.random.default_rng(0))
    assert len(set(rows)) == len(rows) == min(count, len(disagrees))
    assert set(disagrees[rows]) == set(disagrees)
