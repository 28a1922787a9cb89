"""Display names for a table's rows and for the predicted event."""

import re

from scrm_core.questions.question import Question
from scrm_core.schema import keywords
from scrm_core.tables.normalization import normalize_name

_EVENT_NAME_PATTERNS = (
    (r"back ?order(ed|s)?", "backorders"),
    (r"stock ?outs?|out of stock|runs out", "stock-outs"),
    (r"late|delayed", "late deliveries"),
)


def format_event_name(question: Question, class_index: int) -> str:
    """Return a plural name for the rows of a class: "backorders", "rows where Mode is Air"."""
    class_name, target_name = question.classes[class_index], normalize_name(question.outcome)
    is_positive_class = (
        keywords.matches_keywords(class_name, keywords.YES)
        or normalize_name(class_name) == target_name
    )
    negation_match = re.search(r"\b(no|not|non|without|free)\b", target_name)
    if len(question.classes) == 2 and is_positive_class and not negation_match:
        for pattern, event_name in _EVENT_NAME_PATTERNS:
            if re.search(rf"\b({pattern})\b", target_name):
                return event_name
    return f"rows where {question.outcome} is {class_name}"


def get_row_name(question: Question) -> str:
    """Return what one row represents: "item", "order line", "order" or "row"."""
    if question.get_columns_by_semantic_type("on hand"):
        return "item"
    shipping_columns = question.get_columns_by_semantic_type(
        "shipping mode", "promised days", "promised date"
    )
    return (
        "order line"
        if shipping_columns and question.get_column("group")
        else "order"
        if shipping_columns
        else "row"
    )
