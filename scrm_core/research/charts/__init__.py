"""Plotly figures for the optimizer lab and the studies."""
