"""scikit-learn's own checks, on every estimator at its defaults, with none expected to fail."""

import pytest
from sklearn.utils.estimator_checks import (
    check_estimator,
    check_set_output_transform_pandas,
    check_set_output_transform_polars,
    check_transformer_get_feature_names_out,
    check_transformer_get_feature_names_out_pandas,
)

from dasf import AutoDASFRegressor, DASFClassifier, LandmarkTransformer, SFClassifier, TableEncoder

# The checks pass no target, and skip the array API, which we do not claim.
pytestmark = [
    pytest.mark.filterwarnings("ignore::dasf.exceptions.NoTargetWarning"),
    pytest.mark.filterwarnings("ignore:Skipping check check_array_api"),
]


def failures(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert sum(result["status"] == "passed" for result in results) > 40
    return {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


def test_classifier_conforms(classifier):
    assert failures(classifier) == {}


def test_regressor_conforms():
    assert failures(AutoDASFRegressor()) == {}


def test_a_chosen_similarity_conforms():
    assert failures(DASFClassifier(similarity="auto")) == {}


def test_transformer_conforms():
    assert failures(LandmarkTransformer()) == {}


@pytest.mark.filterwarnings("ignore:Column ")
def test_table_encoder_conforms():
    assert failures(TableEncoder()) == {}


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize(
    "check",
    [
        check_set_output_transform_pandas,
        check_set_output_transform_polars,
        check_transformer_get_feature_names_out,
        check_transformer_get_feature_names_out_pandas,
    ],
)
def test_transformer_names_its_columns(check):
    check("LandmarkTransformer", LandmarkTransformer(SFClassifier(penalty=0.01)))
