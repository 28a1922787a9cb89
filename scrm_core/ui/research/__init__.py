"""Widgets of the Lab and Studies pages."""
