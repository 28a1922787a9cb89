"""Caches, session state and background preloading."""
