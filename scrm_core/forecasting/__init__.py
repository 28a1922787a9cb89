"""Demand series, their forecasts and their prediction intervals."""
