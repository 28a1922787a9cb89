"""The estimator registry, and the fitting, calibration and serialization of models."""
