"""Widgets of the Worklist and Order pages."""
