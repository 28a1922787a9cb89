"""Selection and ordering of the target's classes, and inference of the positive class."""

import re

from scrm_core.errors import QuestionError
from scrm_core.formatting import format_count, format_list
from scrm_core.schema import keywords
from scrm_core.schema.keywords import matches_keywords
from scrm_core.schema.lookup import find_name
from scrm_core.tables.normalization import normalize_name

BLANK = "(blank)"
"""The class of blank values in a target column that holds a single code."""
MAX_CLASSES = 30
MIN_LABELED_ROWS = 30
MIN_ROWS_PER_CLASS = 10
"""The row count that puts a class in the test set and in each of five folds."""
_YES_NO_SUFFIX = re.compile(r"\b(yes (or )?no|or not|(1 yes )?0 no)\b")


def resolve_classes(
    target_name: str, class_counts: dict[str, int], positive: str | None
) -> tuple[tuple[str, ...], str, list[str]]:
    """Drop the rare classes, order the rest, and resolve the positive class.

    Args:
        target_name: The target's header, whose keywords indicate which class is adverse.
        class_counts: The number of rows per class label.
        positive: The requested positive class, or None to infer it.

    Returns:
        The ordered classes, the positive class (second if there are two), and notes for the user.

    Raises:
        QuestionError: There are too few rows or classes, or `positive` is absent or too rare.
    """
    _validate_class_counts(target_name, class_counts)
    retained_counts = {
        label: row_count
        for label, row_count in class_counts.items()
        if row_count >= MIN_ROWS_PER_CLASS
    }
    rare_classes_text = format_list(
        f'"{label}" ({format_count(row_count, "row")})'
        for label, row_count in class_counts.items()
        if label not in retained_counts
    )
    if positive is not None:
        positive = find_name(positive, class_counts, f"The outcome {target_name} is never")
    if len(retained_counts) < 2 or (positive is not None and positive not in retained_counts):
        raise QuestionError(
            f"The outcome {target_name} has too few examples of {rare_classes_text}. "
            f"Each class needs {MIN_ROWS_PER_CLASS} rows: add more history, "
            "or choose another outcome."
        )
    severity_order = _sort_by_severity(list(retained_counts))
    classes = severity_order or sorted(retained_counts, key=_get_natural_sort_key)
    notes = [f"Set aside as too rare to learn: {rare_classes_text}."] if rare_classes_text else []
    if positive is None:
        worst_index = 0 if _is_favorable_header(target_name) else -1
        positive = (
            severity_order[worst_index]
            if severity_order
            else _infer_positive_class(target_name, retained_counts)
        )
    if _is_favorable_header(target_name) or BLANK in retained_counts:
        notes.append(
            f'Risk means that {target_name} is "{positive}". If another class is the adverse one, '
            "choose it as the class to watch (--positive)."
        )
    if len(classes) == 2:
        classes.sort(key=lambda label: label == positive)
    return tuple(classes), positive, notes


def is_blank_a_class(target_name: str, labels: list[str]) -> bool:
    """Return whether blanks are a class in the column `target_name`, which holds `labels`.

    They are if there is one label. The exception is a single "no" under an adverse header such as
    "Late", where a blank is an outcome that is not known yet.
    """
    return len(labels) == 1 and (
        _is_favorable_header(target_name) or not matches_keywords(labels[0], keywords.NO)
    )


def _validate_class_counts(target_name: str, class_counts: dict[str, int]) -> None:
    labeled_count = sum(class_counts.values())
    if labeled_count < MIN_LABELED_ROWS:
        raise QuestionError(
            f"The outcome {target_name} is known for {format_count(labeled_count, 'row')}, "
            f"and learning needs at least {MIN_LABELED_ROWS}. Add more history, "
            "or loosen any filter."
        )
    if len(class_counts) == 1:
        raise QuestionError(
            f'The outcome {target_name} has only one class, "{next(iter(class_counts))}", '
            "so there is nothing to tell apart. Add rows that ended otherwise, "
            "or choose another outcome."
        )


def _get_natural_sort_key(label: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", label)]


def _sort_by_severity(labels: list[str]) -> list[str]:
    """Sort `labels` by ascending severity, after any ungraded ones such as "undecided".

    The result is empty unless most labels state a severity, with at least two distinct levels.
    """
    levels = {
        label: next(
            (
                rank
                for rank, level in enumerate(keywords.SEVERITIES)
                if matches_keywords(label, level)
            ),
            -1,
        )
        for label in labels
    }
    matched_levels = [level for level in levels.values() if level >= 0]
    if len(set(matched_levels)) < 2 or len(matched_levels) <= len(labels) / 2:
        return []
    return sorted(labels, key=lambda label: (levels[label], label))


def _infer_positive_class(target_name: str, class_counts: dict[str, int]) -> str:
    if (
        len(class_counts) > 2
        and matches_keywords(target_name, keywords.RISK)
        and all(map(str.isdigit, class_counts))
    ):
        return max(class_counts, key=int)
    if _is_favorable_header(target_name) and (
        negative_label := next(filter(_is_no, class_counts), None)
    ):
        return negative_label
    if BLANK in class_counts:
        (code,) = set(class_counts) - {BLANK}
        return BLANK if _is_favorable_code(target_name, code) else code
    scores = {label: _score_adversity(label, len(class_counts) == 2) for label in class_counts}
    # Prefer the most frequent adverse class; if no class is adverse, prefer the rarest.
    return max(
        class_counts,
        key=lambda label: (
            scores[label],
            class_counts[label] if scores[label] > 0 else -class_counts[label],
            label,
        ),
    )


def _is_no(label: str) -> bool:
    return matches_keywords(label, keywords.NO)


def _is_favorable_header(target_name: str) -> bool:
    """Return whether "yes" is favorable under `target_name`, as under "On time" or "Not late"."""
    header = _YES_NO_SUFFIX.sub("", normalize_name(target_name))
    if matches_keywords(header, keywords.ADVERSE):
        return matches_keywords(header, keywords.NEGATION)
    is_negated = matches_keywords(header, keywords.NEGATION) or matches_keywords(
        header, keywords.RISK
    )
    return matches_keywords(header, keywords.FAVORABLE_HEADER) and not is_negated


def _is_favorable_code(target_name: str, code: str) -> bool:
    """Return whether a single `code` is favorable: "OK", or a tick or "P" under "Passed"."""
    if matches_keywords(code, keywords.YES) or normalize_name(target_name).startswith(
        normalize_name(code)
    ):
        return _is_favorable_header(target_name)
    return _score_adversity(code, is_binary=False) < 0


def _score_adversity(label: str, is_binary: bool) -> int:
    """Return 1 if `label` is adverse, -1 if it is favorable, and 0 otherwise."""
    if is_binary and (
        matches_keywords(label, keywords.YES) or matches_keywords(label, keywords.NO)
    ):
        return 1 if matches_keywords(label, keywords.YES) else -1
    score = matches_keywords(label, keywords.ADVERSE) - matches_keywords(label, keywords.FAVORABLE)
    return -score if matches_keywords(label, keywords.NEGATION) else score
