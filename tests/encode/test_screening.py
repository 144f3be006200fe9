"""Columns that must not be learned from, and the measurements that resemble them."""

import numpy as np
import pandas as pd
import pytest

import dasf

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

N = 200
RNG = np.random.default_rng(0)
DAYS = pd.Series(pd.date_range("2022-01-01", periods=2 * N, freq="2D"))


def domains(**columns):
    table = pd.DataFrame({"x": np.random.default_rng(1).normal(size=2 * N), **columns})
    return table[:N], table[N:]


def features(source, target, **options):
    return (
        dasf.TableEncoder(**options).fit(source, X_target=target).get_feature_names_out().tolist()
    )


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("n", np.arange(2 * N)),
        ("n", np.tile(np.arange(N), 2)),
        ("n", 1000 + RNG.permutation(2 * N)),
        ("n", np.arange(2 * N) // 4),
        ("PatientID", RNG.integers(10**6, size=2 * N)),
        ("subject", RNG.integers(30, size=2 * N)),
        ("who", [f"p{row // 3}" for row in range(2 * N)]),
        ("contact", [f"p{row % 30}@example.org" for row in range(2 * N)]),
        ("Time (s)", np.tile(np.cumsum(RNG.exponential(size=N)), 2)),
        ("acq_time", np.cumsum(RNG.exponential(size=2 * N))),
        ("x2", np.cumsum(RNG.exponential(size=2 * N))),
        ("seconds", np.tile(np.cumsum(RNG.exponential(size=N)), 2)),
        ("admitted", np.r_[RNG.uniform(1.6e9, 1.65e9, N), RNG.uniform(1.63e9, 1.7e9, N)]),
        ("owner", [f"Ann {row % 40}x" for row in range(2 * N)]),
        ("late", [*RNG.choice(["yes", "no"], N + 1), *[None] * (N - 1)]),
        ("pay", np.r_[RNG.lognormal(4, 0.5, N), RNG.normal(4, 0.5, N)]),
        ("year", np.r_[RNG.integers(2010, 2015, N), RNG.integers(2016, 2020, N)]),
        ("flag", [*RNG.choice(["yes", "no"], N), *[None] * N]),
        ("dose", [*RNG.normal(size=N), *[np.nan] * N]),
        ("note", [*RNG.choice(["it went home well", "it did not wake up"], N), *[""] * N]),
        ("vector", [*RNG.normal(size=(N, 3)).tolist(), *[None] * N]),
        ("grams", np.r_[RNG.normal(5, 1, N), RNG.normal(5000, 1000, N)]),
    ],
)
def test_what_would_mislead_is_left_out_unless_it_is_asked_for(name, cells):
    source, target = domains(**{name: cells}, z=RNG.normal(size=2 * N))
    with pytest.warns(UserWarning, match="Left out .*as_is="):
        assert features(source, target) == ["x", "z"]
    assert len(features(source, target, as_is=name)) > 2


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("age", np.sort(RNG.normal(50, 12, 2 * N).round())),
        ("income", RNG.lognormal(10, 1, 2 * N).round()),
        ("mass", np.sort(RNG.normal(size=2 * N))),
        ("heat", np.r_[RNG.normal(size=N), RNG.normal(20, 1, N)]),
        ("time", RNG.exponential(size=2 * N)),
        ("admission_type_id", RNG.integers(6, size=2 * N)),
        ("celsius", np.tile(np.repeat(np.arange(20, 60), 5), 2)),
        ("dose", np.tile(np.arange(N) * 5, 2)),
        ("depth", np.r_[np.arange(N), 140 + np.arange(N)] / 2),
        ("event_code", RNG.integers(2, 5, size=2 * N)),
        ("level", np.r_[[-8888] * 20, RNG.normal(50, 10, 2 * N - 20)]),
        ("born", DAYS.sample(frac=1, random_state=0).to_numpy()),
    ],
)
def test_a_measurement_stays_though_it_is_sorted_unique_or_shifted(name, cells):
    assert features(*domains(**{name: cells})) == ["x", name]


def test_a_date_beyond_the_source_keeps_the_parts_that_come_round():
    source, target = domains(day=DAYS)
    encoder = dasf.TableEncoder().fit(source, X_target=target)
    month, weekday = encoder.transform(target)[:, 1:].T
    for found, true in (month, target["day"].dt.month), (weekday, target["day"].dt.weekday):
        assert np.corrcoef(found, true)[0, 1] == pytest.approx(1)


def test_a_long_vector_weighs_as_one_column():
    source, target = domains(v=RNG.normal(size=(2 * N, 100)).tolist())
    rows = dasf.TableEncoder().fit(source, X_target=target).transform(pd.concat([source, target]))
    assert rows[:, 1:].var(axis=0).sum() == pytest.approx(rows[:, 0].var())


def test_a_code_for_no_value_is_an_empty_cell_at_fit_and_later():
    source, target = domains(age=np.r_[[-999] * 20, RNG.normal(50, 10, 2 * N - 20)])
    coded = dasf.TableEncoder().fit(source, X_target=target)
    clean = dasf.TableEncoder().fit(source.replace(-999, np.nan), X_target=target)
    np.testing.assert_array_equal(
        coded.transform(source), clean.transform(source.replace(-999, np.nan))
    )


def test_a_code_that_the_fit_never_saw_is_empty_too_but_a_price_is_not():
    source, target = domains(
        age=RNG.normal(50, 10, 2 * N), price=RNG.choice([199, 299, 999], 2 * N)
    )
    encoder = dasf.TableEncoder().fit(source, X_target=target)
    coded, empty = (encoder.transform(target.assign(age=cell)) for cell in (-999, np.nan))
    np.testing.assert_array_equal(coded, empty)
    assert np.corrcoef(coded[:, 2], target["price"])[0, 1] == pytest.approx(1)


def raw(seed):
    return pd.DataFrame(np.random.default_rng(seed).lognormal(6, 1, (N, 6))).add_prefix("m")


@pytest.mark.parametrize(
    ("ours", "theirs", "cause"),
    [
        (lambda x: np.arcsinh(x / 5), lambda x: x, "looks transformed by"),
        (lambda x: x, np.log10, "looks transformed by log10"),
        (lambda x: x, lambda x: 1000 * x, "times as large"),
        (
            lambda x: x.div(x.sum(axis=1), axis=0),
            lambda x: 5 * x.div(x.sum(axis=1), axis=0),
            "totals",
        ),
    ],
)
def test_domains_on_different_scales_are_refused_by_cause(ours, theirs, cause):
    with pytest.raises(ValueError, match=f"{cause}.*as_is='m0'"):
        features(ours(raw(0)), theirs(raw(1)))
    assert len(features(ours(raw(0)), theirs(raw(1)), as_is="m0")) == 6


def test_keeping_an_identifier_does_not_excuse_another_scale():
    with pytest.raises(ValueError, match="looks transformed"):
        features(raw(0).assign(n=range(N)), np.log(raw(1)).assign(n=range(N)), as_is="n")


def test_a_large_shift_is_not_another_scale():
    assert len(features(raw(0), 4 * raw(1) + 300)) == 6


def test_one_batch_on_another_scale_is_named():
    target = pd.concat([*[raw(1).assign(run="a")] * 4, 1000 * raw(2)[:30]]).fillna("b")
    with pytest.raises(ValueError, match="batch 'b': its numbers"):
        dasf.fit(raw(0).assign(y=np.arange(N) % 2), target, label="y", batch="run", method="svm")
