"""scikit-learn estimators: they validate, delegate to an algorithm, and store."""
