"""The arguments and options that several commands share.

Each dataclass field is one option: `header_row` is `--header-row`. `--help` imports this module, so
it repeats the library's `Literal` types, whose modules import pandas.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from scrm_core.cli.parameters import (
    make_parameter,
    parse_amount,
    parse_integer,
    parse_nonnegative_integer,
    parse_pair,
    parse_positive_integer,
)

Pairs = tuple[tuple[str, str], ...]
"""The values of a repeatable NAME=VALUE option, in order."""

RUN_PARAMETER = make_parameter("RUN", "a run's name, as scrm runs lists it")

RunArgument = Annotated[str, RUN_PARAMETER, Parameter("RUN")]
FileArgument = Annotated[str, make_parameter("FILE", "a table, or with --query a database URL")]
ModelOption = Annotated[
    str | None, make_parameter("NAME", "default: the one that the dashboard uses", name="--model")
]
ClassOption = Annotated[str | None, make_parameter("VALUE", "the class to watch", name="--class")]
ClusterOption = Annotated[
    str | None, make_parameter("ADDRESS", "of a Dask scheduler to work on", name="--cluster")
]
JsonFlag = Annotated[bool, Parameter("--json", help="print one JSON object")]

_READING_GROUP = Group("Reading (only where a guess is wrong)", sort_key=8)
_SOURCES_GROUP = Group("Other sources", sort_key=9)


def make_output_parameter(metavar: str) -> Parameter:
    """Return the definition of `--out`. `metavar` shows the accepted file types."""
    return make_parameter(metavar, "the file to write", parse=Path, name="--out")


@Parameter(name="*", group=_READING_GROUP)
@dataclass(frozen=True, kw_only=True)
class ReaderOptions:
    """How to locate the table in a file, and how to parse its cells."""

    sheet: Annotated[
        str | None, make_parameter("SHEET", "a workbook's sheet, or a file inside a zip")
    ] = None
    separator: Annotated[str | None, make_parameter("CHARACTER")] = None
    encoding: Annotated[str | None, make_parameter("NAME")] = None
    header_row: Annotated[
        int | None, make_parameter("N", "counted from 1; 0 for no header", parse=parse_integer)
    ] = None
    footer_rows: Annotated[
        int | None, make_parameter("N", "rows to skip at the foot", parse=parse_integer)
    ] = None
    short_rows: Annotated[
        Literal["pad", "skip"] | None, make_parameter(description="for rows with too few cells")
    ] = None
    decimal: Annotated[Literal["point", "comma"] | None, make_parameter()] = None
    dates: Annotated[
        Literal["day-first", "month-first", "year-first", "year-week", "year-month"] | None,
        make_parameter(),
    ] = None
    keep_index: Annotated[bool, Parameter(help="keep an unnamed first column")] = False
    date_order: Annotated[
        Pairs, make_parameter("COLUMN=ORDER", "as --dates, and overrules a guess", parse=parse_pair)
    ] = ()
    missing: Annotated[
        Pairs, make_parameter("COLUMN=A;B", "the values that mean unknown", parse=parse_pair)
    ] = ()


@Parameter(name="*", group=_READING_GROUP)
@dataclass(frozen=True, kw_only=True)
class InputOptions(ReaderOptions):
    """How to read FILE, and which other tables to stack or join with it."""

    kind: Annotated[
        Pairs,
        make_parameter("COLUMN=KIND", "number, date, flag, category or text", parse=parse_pair),
    ] = ()
    query: Annotated[
        str | None, make_parameter("SQL", "read this query's result", group=_SOURCES_GROUP)
    ] = None
    stack: Annotated[
        tuple[str, ...], make_parameter("FILE", "add a like file's rows", group=_SOURCES_GROUP)
    ] = ()
    join: Annotated[
        str | None,
        make_parameter("FILE", "add another table's columns, by key", group=_SOURCES_GROUP),
    ] = None
    join_sheet: Annotated[
        str | None,
        make_parameter("SHEET", "the sheet to join, of that file or of FILE", group=_SOURCES_GROUP),
    ] = None
    on: Annotated[
        str | None,
        make_parameter(
            "KEY[=KEY]", "the key, and its name in the joined table", group=_SOURCES_GROUP
        ),
    ] = None

    @property
    def is_single_file(self) -> bool:
        """Whether FILE is read directly, with no query, stacking or join."""
        return not (self.query or self.stack or self.join or self.join_sheet)


@Parameter(name="*", group=Group("Without --run: a list from stock alone", sort_key=7))
@dataclass(frozen=True, kw_only=True)
class MeaningOptions:
    """Overrides of the columns' semantic types and time units."""

    meaning: Annotated[
        Pairs, make_parameter("COLUMN=MEANING", "such as 'on hand'", parse=parse_pair)
    ] = ()
    unit: Annotated[
        Pairs, make_parameter("COLUMN=UNIT", "days, weeks, '3 months'", parse=parse_pair)
    ] = ()


@Parameter(name="*", group=Group("The question (suggested if left out)", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class QuestionOptions(MeaningOptions):
    """The target, the column roles, the row filter and the random seed."""

    target: Annotated[str | None, make_parameter("COLUMN", "the outcome")] = None
    positive: Annotated[str | None, make_parameter("VALUE", "the class to watch")] = None
    actual: Annotated[str | None, make_parameter("COLUMN", "late when this is past --promised")] = (
        None
    )
    promised: Annotated[str | None, make_parameter("COLUMN")] = None
    stock: Annotated[
        str | None, make_parameter("COLUMN", "in dated snapshots, predict that this runs out")
    ] = None
    within_days: Annotated[int, make_parameter("N", "with --stock", parse=parse_integer)] = 28
    id: Annotated[str | None, make_parameter("COLUMN", "what names a row")] = None
    time: Annotated[str | None, make_parameter("COLUMN", "test on the latest rows")] = None
    group: Annotated[str | None, make_parameter("COLUMN", "keep rows that share this together")] = (
        None
    )
    where: Annotated[
        tuple[str, ...], make_parameter("CONDITION", "such as 'Status != Cancelled'")
    ] = ()
    exclude: Annotated[tuple[str, ...], make_parameter("COLUMN", "never read this column")] = ()
    include: Annotated[tuple[str, ...], make_parameter("COLUMN", "read it, even if it leaks")] = ()
    seed: Annotated[
        int, make_parameter("N", "fixes the split and every model", parse=parse_nonnegative_integer)
    ] = 0

    @property
    def has_explicit_target(self) -> bool:
        """Whether any option defines the target, so that it is not inferred."""
        return bool(self.target or self.actual or self.promised or self.stock)


@Parameter(name="*", group=Group("Costs and levers", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class PolicyOptions:
    """Overrides of the fields of `Policy`. None or an empty tuple leaves a field unchanged."""

    miss_cost: Annotated[
        str | None, make_parameter("AMOUNT|COLUMN", "default: the row's value")
    ] = None
    action_cost: Annotated[
        str | None, make_parameter("AMOUNT|COLUMN", "act where the expected loss is more")
    ] = None
    capacity: Annotated[
        int | None, make_parameter("N", "act on at most N rows", parse=parse_positive_integer)
    ] = None
    pack: Annotated[
        float | None,
        make_parameter("N", "the pack size, where the file has none", parse=parse_amount),
    ] = None
    minimum: Annotated[
        float | None,
        make_parameter("N", "the minimum order, where the file has none", parse=parse_amount),
    ] = None
    lever: Annotated[tuple[str, ...], make_parameter("COLUMN", "an input that can change")] = ()


# Cyclopts passes a dataclass only if one of its options is used, so a command needs a default.
DEFAULT_READER_OPTIONS = ReaderOptions()
DEFAULT_INPUT_OPTIONS = InputOptions()
DEFAULT_MEANING_OPTIONS = MeaningOptions()
DEFAULT_QUESTION_OPTIONS = QuestionOptions()
DEFAULT_POLICY_OPTIONS = PolicyOptions()
