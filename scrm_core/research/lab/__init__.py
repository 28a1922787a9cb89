"""Experiments on a run: optimizer comparison and feature selection."""
