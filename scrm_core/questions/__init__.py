"""Prediction problem definition: target, column roles, leakage detection and data splits."""
