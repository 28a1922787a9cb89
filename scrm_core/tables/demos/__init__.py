"""Simulated tables, so that every page works without an uploaded file."""
