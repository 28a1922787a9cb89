"""`scrm inspect`: the type, role and range of each column of a file."""

from dataclasses import asdict

lazy import numpy as np
lazy import pandas as pd

from scrm_core.cli.options import (
    DEFAULT_INPUT_OPTIONS,
    DEFAULT_QUESTION_OPTIONS,
    FileArgument,
    InputOptions,
    JsonFlag,
    QuestionOptions,
)
from scrm_core.errors import QuestionError
lazy from scrm_core.cli.option_conversion import build_choices, read_input_table
lazy from scrm_core.cli.output import format_table, print_result
lazy from scrm_core.formatting import format_count, format_list, format_percent
lazy from scrm_core.questions.asking import ask, resolve_column_usage
lazy from scrm_core.questions.outcomes import labels_of
lazy from scrm_core.questions.question import Question
lazy from scrm_core.questions.split import OPEN
lazy from scrm_core.tables.profile import profile_columns
lazy from scrm_core.tables.table import Table


def run_command(
    file: FileArgument,
    /,
    *,
    question_options: QuestionOptions = DEFAULT_QUESTION_OPTIONS,
    input_options: InputOptions = DEFAULT_INPUT_OPTIONS,
    as_json: JsonFlag = False,
) -> None:
    """Print a profile of `file`. A `QuestionError` becomes a note unless the target is explicit."""
    table = read_input_table(file, input_options)
    choices = build_choices(question_options, table)
    notes = list(map(str, table.notes))
    data: dict[str, object] = {"rows": len(table.frame), "sheets": table.sheets}
    lines = [f"{table.name}: {format_count(len(table.frame), 'row')}"]
    try:
        question = ask(table, choices, seed=question_options.seed)
    except QuestionError as error:
        if question_options.has_explicit_target:
            raise
        roles, reasons, meanings = resolve_column_usage(table)
        notes.append(str(error))
    else:
        roles, reasons, meanings = question.roles, question.reasons, question.meanings
        notes += question.notes
        class_counts, open_row_count = _count_classes(table, question)
        data |= {"outcome": question.outcome, "classes": class_counts, "to_score": open_row_count}
        if len(class_counts) == 2:
            data["positives"] = class_counts[question.classes[1]]
        counts_text = format_list(
            f"{row_count:,} {class_label}" for class_label, row_count in class_counts.items()
        )
        lines.append(f"Outcome {question.outcome}: {counts_text}")
    profiles = profile_columns(table)
    data["notes"] = notes
    data["columns"] = [
        {
            "name": profile.name,
            "kind": profile.kind,
            "role": roles[profile.name],
            "reason": reasons.get(profile.name),
            "meaning": asdict(meanings[profile.name]) if profile.name in meanings else None,
            "missing": round(profile.missing_fraction * len(table.frame)),
            "missing_share": profile.missing_fraction,
            "min": _to_json_value(profile.minimum),
            "max": _to_json_value(profile.maximum),
        }
        for profile in profiles
    ]
    column_rows = [
        [
            profile.name,
            profile.kind,
            roles[profile.name],
            format_percent(profile.missing_fraction),
            reasons.get(profile.name) or "",
        ]
        for profile in profiles
    ]
    header = ["column", "kind", "role", "missing", "why"]
    lines += ["", format_table(header, column_rows), "", *notes]
    print_result(data, "\n".join(lines).rstrip(), as_json)


def _count_classes(table: Table, question: Question) -> tuple[dict[str, int], int]:
    """Return the row count of each class, and the number of rows whose target is not yet known."""
    class_indices = labels_of(table, question)
    row_counts = np.bincount(class_indices[class_indices >= 0], minlength=len(question.classes))
    class_counts = dict(zip(question.classes, row_counts.tolist(), strict=True))
    return class_counts, int((class_indices == OPEN).sum())


def _to_json_value(value: float | pd.Timestamp | None) -> float | str | None:
    if isinstance(value, pd.Timestamp):
        return value.isoformat().removesuffix("T00:00:00")
    return None if value is None else float(value)
