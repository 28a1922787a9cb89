"""Semantic types of columns, their header keywords, and column look-up."""
