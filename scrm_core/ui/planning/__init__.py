"""Widgets of the Demand page."""
