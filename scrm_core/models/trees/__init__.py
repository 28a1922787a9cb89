"""Tree estimators that scikit-learn does not provide."""
