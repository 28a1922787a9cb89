"""Widgets of the What-if page."""
