import io
import re
import zipfile

import pandas as pd
import pytest

import scrm_core
from scrm_core import Scenario, Summary, play, report_html, report_workbook

INJECTION_STRINGS = [
    '<script src="/x.js"></script>',
    "=1+1",
    "{=1+1}",
    "http://x.example",
    "<r>&</r>",
]


@pytest.fixture(scope="module")
def report_inputs(stock_worklist):
    frame = stock_worklist.frame.astype({"supplier": "str"})
    frame.loc[stock_worklist.high_risk_indices[:5], ["item_name", "supplier"]] = [
        [text, text] for text in INJECTION_STRINGS
    ]
    worklist = scrm_core.worklist(stock_worklist.run, frame)
    return Summary(worklist), [play(worklist, Scenario(INJECTION_STRINGS[0], delay_days=7))]


def test_report_html_is_self_contained_and_escapes_text(report_inputs):
    html = report_html(*report_inputs)
    assert not re.search(r"<(script|img|link|a|iframe)\b|url\(", html)
    assert html.count("&lt;script src=") >= 2
    for expected_text in (
        report_inputs[0].headline,
        report_inputs[0].interval_text,
        "Simulated data",
        "% of those put at high risk",
    ):
        assert expected_text in html


def test_report_workbook_keeps_number_and_text_cell_types(report_inputs):
    content = report_workbook(*report_inputs)
    sheets = pd.read_excel(io.BytesIO(content), None, engine="calamine")
    assert set(INJECTION_STRINGS) <= set(sheets["Worklist"]["Name"])
    summary_values = sheets["Summary"].set_index("Figure")["Value"]
    assert summary_values["Money at risk"] == pytest.approx(report_inputs[0].at_risk, abs=0.01)
    assert (
        len(sheets["Worklist"]) == summary_values["At high risk"] + summary_values["At medium risk"]
    )
    assert sheets["Scenarios"]["Money at risk"].is_monotonic_increasing
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        assert not any(
            re.search(b"<f[ >]|<hyperlink", archive.read(member_name))
            for member_name in archive.namelist()
        )
