"""The dashboard's entry point. Start it with `scrm` or `streamlit run app.py`."""

from pathlib import Path

import streamlit as st

from scrm_core.imports import import_without_gc
from scrm_core.ui.server.middleware import build_middleware, build_root_redirect, preload_scripts

LOGO_PATH = Path(__file__).parent / "assets" / "logo.svg"
PAGES = {
    "Decide": {
        "Summary": "dashboard",
        "Worklist": "checklist",
        "Order": "search",
        "What-if": "alt_route",
        "Demand": "trending_up",
    },
    "Build": {
        "Data": "table",
        "Train": "model_training",
        "Compare": "leaderboard",
        "Drivers": "tune",
    },
    "Learn": {"Lab": "science", "Studies": "school"},
    "Keep": {"Workspace": "folder"},
}


def main() -> None:
    """Configure the app, build the navigation and run the selected page."""
    preload_scripts()
    st.set_page_config(
        page_title="SCRM",
        page_icon=LOGO_PATH.with_name("icon.svg"),
        layout="wide",
        initial_sidebar_state=275,
    )
    st.logo(LOGO_PATH, size="large")
    page_groups = {
        group: [
            st.Page(f"pages/{title.lower()}.py", title=title, icon=f":material/{icon}:")
            for title, icon in pages.items()
        ]
        for group, pages in PAGES.items()
    }
    page = st.navigation(page_groups, expanded=True)
    import_without_gc("scrm_core.ui.page_runner").run_page(page)


# `st.App` is required: with a plain script, a deep link to a newly started server would run its
# page without this file.
app = st.App(main, routes=[build_root_redirect("/summary")], middleware=build_middleware())
