"""The support vector machines that the paper compares DASF with."""

from dasf.baselines.estimators import DASVMClassifier, SVMClassifier, TSVMClassifier

__all__ = ["DASVMClassifier", "SVMClassifier", "TSVMClassifier"]
