"""Ordinary classifiers of the source. To add one, write a `Learner` and list it here."""

from dasf.auto.learners.forests import fit_extra_trees, fit_forest
from dasf.auto.learners.kernel_ridge import fit_kernel_ridge
from dasf.auto.learners.logistic import fit_logistic
from dasf.auto.learners.protocol import Learner

LEARNERS: dict[str, Learner] = {
    "forest": fit_forest,
    "extra trees": fit_extra_trees,
    "logistic": fit_logistic,
    "kernel ridge": fit_kernel_ridge,
}
