"""Widgets and state that pages share; the only package that imports Streamlit."""
