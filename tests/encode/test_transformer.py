"""`TableEncoder` in front of an estimator, against `dasf.fit`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import dasf
from tests.fixtures.tables import HEADER, make_rows

SOURCE = pd.DataFrame(make_rows(60, seed=0), columns=HEADER).assign(board=1)
TARGET = pd.DataFrame(make_rows(40, seed=1, shift=2), columns=HEADER).assign(
    board=np.arange(40) % 2
)
X, X_TARGET = SOURCE.drop(columns="kind"), TARGET.drop(columns="kind")


def steps():
    encoder = dasf.TableEncoder(id="id", text="note")
    return [("encode", encoder), ("model", dasf.AutoDASFClassifier(random_state=0))]


def apart(frame):
    pipeline = Pipeline(steps(), transform_input=["X_target"])
    return pipeline.fit(frame(X), SOURCE["kind"], X_target=frame(X_TARGET))


def stacked(frame):
    labels, domains = [*SOURCE["kind"], *[None] * 40], np.repeat([1, -1], [60, 40])
    return Pipeline(steps()).fit(frame(pd.concat([X, X_TARGET])), labels, sample_domain=domains)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("fit", [apart, stacked])
def test_a_pipeline_is_the_model_of_dasf_fit_and_is_saved_whole(fit, frame, tmp_path):
    with config_context(enable_metadata_routing=True):
        pipeline = fit(frame)
    assert pipeline[-1].adaptation_ is not None
    dasf.save(pipeline, tmp_path / "model.dasf")
    expected = dasf.fit(SOURCE, TARGET, label="kind", id="id", text="note").model
    later = frame(TARGET.iloc[:, ::-1])
    for model in pipeline, dasf.load(tmp_path / "model.dasf"):
        assert_allclose(model.predict_proba(later), expected.predict_proba(TARGET))
        assert model.score(later, TARGET["kind"]) == expected.score(TARGET, TARGET["kind"])
        assert model.feature_names_in_.tolist() == list(X)
        assert model.n_features_in_ == X.shape[1]
    assert dasf.suggest(pipeline, later).tolist() == dasf.suggest(expected, TARGET).tolist()
    dasf.write_report(pipeline, X, SOURCE["kind"], X_TARGET, tmp_path / "report.html")
    assert "colour" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.filterwarnings("ignore:No landmark was kept")
def test_a_target_that_skipped_the_encoder_is_noticed():
    with pytest.raises(ValueError, match="transform_input"):
        Pipeline(steps()).fit(X, SOURCE["kind"], model__X_target=X_TARGET)
    numbers = pd.DataFrame({"a": np.linspace(0, 9, 60), "b": np.arange(60) % 2})
    pipeline = make_pipeline(dasf.TableEncoder(), dasf.SFClassifier(penalty=0.01))
    with pytest.warns(UserWarning, match="transform_input"):
        pipeline.fit(numbers, numbers["b"], sfclassifier__X_target=numbers)
    pipeline.set_output(transform="pandas")
    with pytest.raises(ValueError, match="transform_input"):
        pipeline.fit(numbers + 500, numbers["b"], sfclassifier__X_target=numbers + 500)


def test_a_pipeline_with_another_step_is_not_saved_without_it(tmp_path):
    pipeline = make_pipeline(StandardScaler(), dasf.SFClassifier(penalty=0.01))
    pipeline.fit(np.eye(6), np.arange(6) % 2)
    with pytest.raises(TypeError, match="has StandardScaler"):
        dasf.save(pipeline, tmp_path / "model.dasf")


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_features_are_named_by_column_and_category(library):
    table = pd.DataFrame({"dose": ["1,5", "2,500", "-9"], "ward": ["a", None, "b"]})
    encoder = dasf.TableEncoder(missing=-9, decimal="comma").set_output(transform=library)
    encoded = encoder.fit_transform(table)
    assert list(encoded.columns) == ["dose", "ward_a", "ward_b"]
    assert_allclose(encoded, [[-(1.5**0.5), 1, 0], [1.5**0.5, 0, 0], [0, 0, 1]], atol=1e-12)
