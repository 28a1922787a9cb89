"""The user's choices, and the resolved prediction problem."""

from dataclasses import dataclass, field
from typing import Literal

from scrm_core.schema.meanings import Meaning, SemanticType

Role = Literal["outcome", "input", "id", "time", "group", "excluded"]


@dataclass(frozen=True)
class Choices:
    """The user's choices about a table. `ask` infers whatever is unset.

    Define the target in at most one way: by `target`, by `actual` and `promised`, or by `stock`.

    Attributes:
        target: The column that holds each row's class.
        positive: The positive class, whose probability is the risk, such as "Yes" or "high".
        actual: A column of dates or numbers. A row is late if it exceeds `promised`.
        promised: The column that `actual` is compared with.
        stock: The on-hand column of dated snapshots, for predicting stock-outs.
        within_days: With `stock`, the horizon within which an item runs out, in days.
        where: Conditions that every row must meet, such as "Status != Cancelled".
        roles: Role overrides by column name. The role "input" restores an excluded column.
        meanings: Meaning overrides by column name; None removes an inferred meaning.
    """

    target: str | None = None
    positive: str | None = None
    actual: str | None = None
    promised: str | None = None
    stock: str | None = None
    within_days: int = 28
    where: tuple[str, ...] = ()
    roles: dict[str, Role] = field(default_factory=dict)
    meanings: dict[str, Meaning | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Deadline:
    """The definition of lateness by two columns.

    Attributes:
        actual: The column of actual dates or durations.
        promised: The column of promised dates or durations.
        late_class: The class of a row in which `actual` exceeds `promised`.
    """

    actual: str
    promised: str
    late_class: str = "late"


@dataclass(frozen=True)
class Question:
    """A fully resolved prediction problem. Runs store it, so it holds only serializable values.

    Attributes:
        choices: The user's choices, with the target resolved and columns spelled as in the table.
        outcome: The target's display name: its column name, or text such as "late".
        classes: The class labels, by class index. Of two classes, the second is positive.
        positive: The label of the positive class.
        roles: The role of every column.
        inputs: The feature columns, in table order. They can include the time column.
        reasons: For each column that is not a feature, a one-line reason.
        meanings: The semantic type and unit of each column that has one.
        leaks: The columns known only after the outcome, restored or not, each with its evidence.
        notes: Messages for the user, such as about filtered rows and dropped classes.
        items: In dated snapshots, the columns that identify an item, such as SKU and site.
        search_by: The column by which users look up a row: an ID, group or item column, or None.
        target_deadline: The two columns whose comparison the `target` column records, if any.
    """

    choices: Choices
    outcome: str
    classes: tuple[str, ...]
    positive: str
    roles: dict[str, Role]
    inputs: tuple[str, ...]
    reasons: dict[str, str]
    meanings: dict[str, Meaning]
    leaks: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    items: tuple[str, ...] = ()
    search_by: str | None = None
    target_deadline: Deadline | None = None

    @property
    def deadline(self) -> Deadline | None:
        """The columns that define lateness, or None if the target is not lateness."""
        actual, promised = self.choices.actual, self.choices.promised
        return Deadline(actual, promised) if actual and promised else self.target_deadline

    @property
    def restored_leaks(self) -> tuple[str, ...]:
        """The leaking columns that the user restored as features; pages and exports flag them."""
        return tuple(column for column in self.inputs if column in self.leaks)

    def get_column(self, role: Role) -> str | None:
        """Return the first column that has `role`, or None."""
        return next((name for name, column_role in self.roles.items() if column_role == role), None)

    def get_columns_by_semantic_type(self, *semantic_types: SemanticType) -> list[str]:
        """Return the columns that have any of `semantic_types`."""
        return [name for name, meaning in self.meanings.items() if meaning.sense in semantic_types]
