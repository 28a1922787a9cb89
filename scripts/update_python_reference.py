"""Rewrite the reference in docs/python.md from the docstrings: `make docs`."""

import annotationlib
import dataclasses
import inspect
import pkgutil
import re
import textwrap
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from docstring_parser import Docstring, DocstringStyle, parse

import scrm_core

PAGE_PATH = Path(__file__).parents[1] / "docs" / "python.md"
MARKER = "<!-- `make docs` writes the rest of this page from the docstrings. -->"

# A name with a module is a result type, which callers receive and do not import.
SECTIONS = {
    "Planning": "read_dataset Source DatasetOptions Dataset plan PlanPolicy PlanningRun",
    "Tables": """read_table read_query read_cells join_tables stack_tables ReadOptions Table
        demo_table simulate_deliveries simulate_shipments simulate_suppliers""",
    "Questions": "ask Choices Meaning Question labels_of make_split Split",
    "Training": "train make_recipe Run compare runs.comparison:Comparison",
    "Scores and explanations": """score score_to_file explain
        explanations.local_shap:ShapExplanation explanations.local_lime:LimeExplanation""",
    "Decisions": """worklist Policy decisions.worklist:Worklist recommend within_budget play
        Scenario parse_change decisions.scenarios:ScenarioResult Summary report_html
        report_workbook""",
    "Demand and orders": """build_demand SeriesChoices forecast forecasting.forecast:Forecast
        supply_of Plan PlanSettings replay""",
    "Research": """select SelectionSettings vote_contest run_study replay_study
        research.studies.results:StudyResult""",
    "Storage": "Workspace workspace.runs:RunRepository workspace.datasets:DatasetRepository",
    "Errors": "ScrmError ReadError AmbiguousError QuestionError ModelError WorkspaceError",
}
# The supported members of the classes that also have internal ones.
MEMBERS = {
    "Table": "",
    "Meaning": "",
    "Question": "choices outcome classes positive roles inputs reasons meanings leaks notes "
    "restored_leaks",
    "Run": "table question split seed models ranking default_model_name",
    "Comparison": "measures interval verdict",
    "Worklist": "frame risk at_risk bands ranked policy scope_notes",
    "ScenarioResult": "before after risk band_moves verdict",
    "Summary": "worklist previous headline",
    "Forecast": "frame accuracy weights",
    "Plan": "forecast supply settings policy listing",
    "StudyResult": "table why",
    "Workspace": "home tables runs datasets",
    "DatasetRepository": "save revert find open list_versions load_stock_history",
    "PlanningRun": "dataset policy frame",
    "RunRepository": "add find open",
}


def build_page(page: str) -> str:
    """Return `page` with everything after `MARKER` replaced by the current reference."""
    blocks = [page.partition(MARKER)[0] + MARKER]
    for title, paths in SECTIONS.items():
        blocks.append(f"## {title}")
        for path in paths.split():
            target = (
                pkgutil.resolve_name(f"scrm_core.{path}")
                if ":" in path
                else getattr(scrm_core, path)
            )
            blocks.append(f"### `{target.__name__}`")
            blocks += (_describe_class if inspect.isclass(target) else _describe_function)(target)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _describe_function(function: Callable[..., Any]) -> Iterator[str]:
    docstring = _parse_docstring(function)
    yield f"`{_format_call(function)}`"
    yield from _format_description(docstring)
    rows = [(f"`{entry.arg_name}`", entry.description) for entry in docstring.params]
    yield _format_table("Parameter", rows)
    yield from _format_outcomes(docstring)


def _describe_class(cls: type) -> Iterator[str]:
    docstring = _parse_docstring(cls)
    yield from _format_description(docstring)
    descriptions = {entry.arg_name: entry.description for entry in docstring.params}
    fields = (
        {field.name: field for field in dataclasses.fields(cls)}
        if dataclasses.is_dataclass(cls)
        else {}
    )
    rows = []
    for name in MEMBERS.get(cls.__name__, "").split() or descriptions:
        if name in descriptions:
            default = fields[name].default if name in fields else dataclasses.MISSING
            label = name if default is dataclasses.MISSING else f"{name}={default!r}"
            rows.append((f"`{label}`", descriptions[name]))
            continue
        member = inspect.getattr_static(cls, name)
        label = name if isinstance(member, property | cached_property) else _format_call(member)
        member_docstring = _parse_docstring(member)
        sentences = [
            *_format_description(member_docstring),
            *(f"`{entry.arg_name}`: {entry.description}" for entry in member_docstring.params),
            *_format_outcomes(member_docstring),
        ]
        rows.append((f"`{label}`", " ".join(sentences)))
    yield _format_table("Member", rows)
    yield from _format_outcomes(docstring)


def _parse_docstring(target: object) -> Docstring:
    return parse(inspect.getdoc(target) or "", DocstringStyle.GOOGLE)


def _format_call(function: Callable[..., Any]) -> str:
    signature = inspect.signature(function, annotation_format=annotationlib.Format.STRING)
    parameters = [
        parameter.replace(
            annotation=parameter.empty,
            default=None if inspect.isfunction(parameter.default) else parameter.default,
        )
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    result_type = (
        "" if signature.return_annotation == "None" else f" -> {signature.return_annotation}"
    )
    call = f"{function.__name__}{inspect.Signature(parameters)}{result_type}"
    return call.replace("'", '"')


def _format_description(docstring: Docstring) -> Iterator[str]:
    for paragraph in re.split(r"\n\s*\n", docstring.description or ""):
        yield _wrap_text(paragraph)


def _format_outcomes(docstring: Docstring) -> Iterator[str]:
    if docstring.returns:
        prefix = f"{docstring.returns.type_name}: " if docstring.returns.type_name else ""
        yield _wrap_text(f"**Returns:** {prefix}{docstring.returns.description}")
    if docstring.raises:
        errors = (f"`{error.type_name}`: {error.description}" for error in docstring.raises)
        yield _wrap_text(f"**Raises** {' '.join(errors)}")


def _format_table(title: str, rows: list[tuple[str, str | None]]) -> str:
    lines = [
        "| " + " | ".join(" ".join((cell or "").split()).replace("|", r"\|") for cell in row) + " |"
        for row in rows
    ]
    return "\n".join([f"| {title} | Meaning |", "|---|---|", *lines]) if rows else ""


def _wrap_text(text: str) -> str:
    return textwrap.fill(" ".join(text.split()), 100, break_on_hyphens=False)


if __name__ == "__main__":
    PAGE_PATH.write_text(build_page(PAGE_PATH.read_text("utf-8")), "utf-8")
