"""Text, charts, downloads and error messages, rendered the same way on every page."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from mimetypes import guess_file_type
from typing import NoReturn

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from scrm_core.charts.export import extract_chart_data
from scrm_core.errors import BrokenModelError, ScrmError
from scrm_core.reports.csv_export import encode_csv
from scrm_core.runs.notices import (
    SIMULATED_DATA_NOTICE,
    describe_filter,
    format_leakage_warning,
    format_rebuild_notice,
)
from scrm_core.runs.run import Run
from scrm_core.tables.normalization import normalize_name
from scrm_core.tables.table import ParseWarning
from scrm_core.ui.server.authentication import VISITOR_COOKIE
from scrm_core.ui.server.download_guard import tag_media_type

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Positions where escaped text would still become a link, icon or arrow. A word joiner (U+2060)
# inserted there keeps it literal.
_UNESCAPABLE_MARKUP = re.compile(
    r"(?<=:)(?=[^\s\d])|(?<=www)(?=\.)|(?<=@)|(?<=[-<>~])(?=[->=])", re.I
)
_PAGE_WARNINGS_KEY = "page warnings"
"""Session key of the heading's warnings, which chart data downloads repeat."""
_PLOTLY_CONFIG = {"displaylogo": False, "modeBarButtons": [["toImage", "resetScale2d"]]}


def escape_markdown(value: object) -> str:
    """Return `value` as one line of literal Markdown text.

    Streamlit labels render Markdown, so every value that may hold user input must be escaped.
    """
    single_line = " ".join(str(value).split())
    return _PUNCTUATION.sub(r"\\\g<0>", _UNESCAPABLE_MARKUP.sub("\u2060", single_line))


def render_heading(
    title: str, headline: str | None = None, run: Run | None = None, *, is_simulated: bool = False
) -> None:
    """Render a page's title, notices and headline, and reset the page's warnings.

    Args:
        title: The page title. It is not escaped.
        headline: The page's main result in one sentence.
        run: The run whose simulated-data, leakage, filter and rebuild notices are shown.
        is_simulated: Whether to show the simulated-data badge regardless of `run`.
    """
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(title, anchor=False, width="content")
        st.session_state[_PAGE_WARNINGS_KEY] = []
        if is_simulated or (run and run.table.simulated):
            render_simulated_badge()
    if run and (warning := format_leakage_warning(run)):
        st.warning(escape_markdown(warning), icon=":material/warning:")
        st.session_state[_PAGE_WARNINGS_KEY].append(warning)
    if run and (filter_notice := describe_filter(run)):
        st.caption(f":material/filter_alt: {escape_markdown(filter_notice)}")
        st.session_state[_PAGE_WARNINGS_KEY].append(filter_notice)
    for trained_model in run.models.values() if run else ():
        if trained_model.metadata.rebuilt == date.today():
            st.info(
                escape_markdown(format_rebuild_notice(trained_model.metadata)),
                icon=":material/build:",
            )
    if headline:
        render_headline(headline)


def render_simulated_badge(help_text: str = SIMULATED_DATA_NOTICE) -> None:
    """Render the simulated-data badge, and make its notice the page's only warning."""
    st.badge("Simulated data", icon=":material/science:", color="violet", help=help_text)
    st.session_state[_PAGE_WARNINGS_KEY] = [SIMULATED_DATA_NOTICE]


def render_headline(headline: str) -> None:
    """Render `headline`, escaped, as a subheader."""
    st.subheader(escape_markdown(headline), anchor=False)


def render_section(title: str, subtitle: str | None = None) -> None:
    """Render a bold section `title` above an optional `subtitle`, both escaped."""
    st.markdown(f"**{escape_markdown(title)}**{_format_subtitle(subtitle)}")


def render_chart(figure: go.Figure, description: str) -> None:
    """Render `figure` with a button that downloads its data and the page's warnings as CSV.

    `description` is the alt text, the widget key and the source of the file name, so it must be
    unique on the page.
    """
    warnings = st.session_state.get(_PAGE_WARNINGS_KEY, ())
    container = st.container(gap=None, horizontal_alignment="right")
    container.plotly_chart(figure, config=_PLOTLY_CONFIG, key=description, alt=description)
    container.download_button(
        ":gray[:small[Chart data]]",
        lambda: encode_csv(extract_chart_data(figure), warnings),
        f"{normalize_name(description)}.csv",
        _get_media_type("chart.csv"),
        key=f"data of {description}",
        help="The numbers behind this chart.",
        on_click="ignore",
        type="tertiary",
    )


def render_download_button(
    label: str, build_content: Callable[[], bytes], file_name: str, help_text: str
) -> None:
    """Render a button that downloads `file_name`, calling `build_content` only on a click."""
    st.download_button(
        label,
        build_content,
        file_name,
        _get_media_type(file_name),
        key=f"download {file_name}",
        help=help_text,
        icon=":material/download:",
        on_click="ignore",
    )


def _get_media_type(file_name: str) -> str:
    media_type = guess_file_type(file_name)[0] or "application/octet-stream"
    return tag_media_type(media_type, st.context.cookies.get(VISITOR_COOKIE, ""))


def render_parse_warnings(parse_warnings: Sequence[ParseWarning]) -> None:
    """Render each of `parse_warnings` with its example values."""
    for warning in parse_warnings:
        examples = "; ".join(warning.examples)
        st.markdown(
            escape_markdown(warning) + _format_subtitle(examples and f"For example: {examples}")
        )


def _format_subtitle(text: str | None) -> str:
    return f"  \n:gray[:small[{escape_markdown(text)}]]" if text else ""


def convert_categories_to_strings(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` with its categorical columns as strings.

    A categorical column would send all its categories to the browser, however few rows it has.
    """
    categorical_columns = frame.select_dtypes("category").columns
    return frame.astype(dict.fromkeys(categorical_columns, "str"))


@contextmanager
def display_errors_inline(suffix: str = "") -> Iterator[None]:
    """Catch a `ScrmError` and render its message followed by `suffix`, so the page continues.

    Raises:
        BrokenModelError: Propagated, so that the page runner can rebuild the model.
    """
    try:
        yield
    except BrokenModelError:
        raise
    except ScrmError as error:
        st.error(escape_markdown(f"{error} {suffix}"), icon=":material/error:")


def render_empty_state(message: str, button_label: str, page_name: str) -> NoReturn:
    """Render `message` and a button that opens `pages/{page_name}.py`, then stop the script."""
    st.info(escape_markdown(message), icon=":material/info:")
    if st.button(button_label, type="primary", help="The next step."):
        st.switch_page(f"pages/{page_name}.py")
    st.stop()
