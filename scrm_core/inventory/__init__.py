"""Replenishment arithmetic on arrays."""
