"""The side-by-side comparison of scenarios."""

from collections.abc import Sequence
from dataclasses import astuple

import pandas as pd

from scrm_core.decisions.scenarios import ScenarioResult
from scrm_core.reports.titles import apply_titles

_COLUMNS = ["scenario", "expected_events", "at_risk", "service_level", "high_count", "description"]


def tabulate_scenarios(results: Sequence[ScenarioResult]) -> pd.DataFrame:
    """Tabulate the current totals, followed by the totals of each scenario.

    Args:
        results: At least one result, all for the same worklist.

    Returns:
        A frame with the columns `scenario`, `expected_events`, `at_risk`, `service_level`,
        `high_count` and `description`.
    """
    rows = [("As it stands", *astuple(results[0].before), "")]
    for result in results:
        description = " ".join([f"{result.scenario}.", *result.warnings, result.sampling_note])
        rows.append((result.scenario.name, *astuple(result.after), description.strip()))
    return pd.DataFrame(rows, columns=_COLUMNS)


def compare_scenarios(results: Sequence[ScenarioResult], *, as_text: bool = False) -> pd.DataFrame:
    """Return the frame of `tabulate_scenarios` with titled columns, for display or export.

    Args:
        results: At least one result, all for the same worklist.
        as_text: Whether to format the numbers as text.
    """
    worklist, frame = results[0].worklist, tabulate_scenarios(results)
    value_unit = worklist.exposure.value_unit
    if as_text:
        frame = frame.assign(
            expected_events=frame["expected_events"].map("{:,.0f}".format),
            at_risk=frame["at_risk"].map(value_unit.format_value),
            service_level=frame["service_level"].map("{:.1%}".format),
            high_count=frame["high_count"].map("{:,.0f}".format),
        )
    return apply_titles(frame, value_unit).rename(
        columns={"expected_events": f"Expected {worklist.event_name}"}
    )
