"""Widgets of the Train, Compare and Drivers pages."""
