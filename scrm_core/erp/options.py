"""The user's answers about a dataset's sources, and the error that asks for one."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from scrm_core.errors import AmbiguousError
from scrm_core.schema.fields import TableName
from scrm_core.tables.table import DateOrder, DecimalMark


@dataclass(frozen=True)
class DatasetOptions:
    """Overrides for what `read_dataset` would infer or ask. They apply to every later refresh.

    A column is named by its header, in any case. The prefix `TABLE:`, as in "sales:Qty", limits a
    key or a condition to one table.

    Attributes:
        meanings: The field of a column, or "unused".
        units: By column, a time unit ("weeks", "working days", "3 months") or a price unit
            ("per 100"). By unit of measure, its size in the item's unit ("Box": "12"). By
            currency, its value in the main currency ("EUR": "1.08").
        tables: The table of a source, by source name.
        where: Conditions that rows must meet, such as "Warehouse = North".
        duplicates: Whether repeated sales lines that have no id are dropped or kept.
        issues: The sign of the demand lines in a ledger that has many of both signs.
        past_orders: The state of past-due order lines, in a source that records no receipts.
        stock_sources: Whether sources that give different stock for the same item and location
            are added, or the last by name is used.
        decimal: The decimal mark, where a source leaves it open.
        dates: The date order, where a source leaves it open.
        short_rows: Whether rows with too few cells are padded or skipped.
    """

    meanings: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    tables: dict[str, TableName] = field(default_factory=dict)
    where: tuple[str, ...] = ()
    duplicates: Literal["drop", "keep"] | None = None
    issues: Literal["negative", "positive"] | None = None
    past_orders: Literal["open", "received"] | None = None
    stock_sources: Literal["add", "last"] | None = None
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    short_rows: Literal["pad", "skip"] | None = None

    def with_answer(self, option: str, answer: str) -> DatasetOptions:
        """Return these options with an answer to an `AmbiguousError`.

        Args:
            option: The error's `option`.
            answer: A key of the error's `choices`. It is "KEY=VALUE" where `option` is a dict.
        """
        current_value = getattr(self, option)
        value: Any = answer
        if isinstance(current_value, dict):
            key, _, entry = answer.rpartition("=")
            value = {name: text for name, text in current_value.items() if name != key}
            value[key] = entry  # The latest answer is last.
        return replace(self, **{option: value})


class MissingFactorError(AmbiguousError):
    """A unit of measure or a currency has no known conversion factor.

    Attributes:
        subject: The key of `DatasetOptions.units` whose value must be the factor.
    """

    def __init__(self, message: str, subject: str) -> None:
        super().__init__(message, "units", {f"{subject}=NUMBER": "The conversion factor"})
        self.subject = subject

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (str(self), self.subject)
