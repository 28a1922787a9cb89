"""The options of `scrm plan`. None or an empty tuple leaves the stored or default value.

`--help` imports this module, so it repeats the library's `Literal` types.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from scrm_core.cli.options import Pairs
from scrm_core.cli.parameters import (
    make_parameter,
    parse_amount,
    parse_amount_or_column,
    parse_pair,
    parse_positive_integer,
)

_FLAGS_BY_FIELD = {
    "meanings": "meaning",
    "units": "unit",
    "tables": "table",
    "issues": "demand-sign",
}


def get_flag_name(field_name: str) -> str:
    """Return the flag, without "--", that sets a field of `DatasetOptions` or `PlanPolicy`."""
    return _FLAGS_BY_FIELD.get(field_name, field_name.replace("_", "-"))


@Parameter(name="*", group=Group("Sources (each is repeatable)", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    """The files whose table is stated, and the queries."""

    items: Annotated[tuple[str, ...], make_parameter("FILE", "an item master")] = ()
    stock: Annotated[tuple[str, ...], make_parameter("FILE", "stock by item or location")] = ()
    sales: Annotated[tuple[str, ...], make_parameter("FILE", "sales lines or periods")] = ()
    purchase_orders: Annotated[tuple[str, ...], make_parameter("FILE", "order lines")] = ()
    query: Annotated[
        tuple[str, ...], make_parameter("[TABLE:]SQL", "a query on the database URL given as FILE")
    ] = ()


@Parameter(name="*", group=Group("Costs and rules", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class PlanPolicyOptions:
    """The fields of `PlanPolicy`. A cost that is text names a column."""

    shortage_cost: Annotated[
        float | str | None,
        make_parameter(
            "AMOUNT|COLUMN",
            "per unit of unmet demand; default: the margin",
            parse=parse_amount_or_column,
        ),
    ] = None
    holding_rate: Annotated[
        float | None,
        make_parameter("R", "per year, of unit cost; default: 0.25", parse=parse_amount),
    ] = None
    holding_cost: Annotated[
        float | str | None,
        make_parameter(
            "AMOUNT|COLUMN", "per unit and week, instead of the rate", parse=parse_amount_or_column
        ),
    ] = None
    order_cost: Annotated[
        float | None, make_parameter("AMOUNT", "per order line; default: 0", parse=parse_amount)
    ] = None
    service: Annotated[
        float | None,
        make_parameter("P", "such as 0.95; default: cost-optimal", parse=parse_amount),
    ] = None
    review_days: Annotated[
        int | None, make_parameter("N", "between plans; default: 7", parse=parse_positive_integer)
    ] = None
    lead_days: Annotated[
        float | None, make_parameter("N", "for items with no lead time", parse=parse_amount)
    ] = None
    within_days: Annotated[
        int | None, make_parameter("N", "to report on; default: 28", parse=parse_positive_integer)
    ] = None
    budget: Annotated[
        float | None, make_parameter("AMOUNT", "the limit on all new orders", parse=parse_amount)
    ] = None


@Parameter(name="*", group=Group("Mapping and business rules", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class MappingOptions:
    """The fields of `DatasetOptions`, except those that `ReaderOptions` has."""

    meanings: Annotated[
        Pairs,
        make_parameter(
            "[TABLE:]COLUMN=FIELD", "such as on_hand, or unused", parse=parse_pair, name="--meaning"
        ),
    ] = ()
    units: Annotated[
        Pairs,
        make_parameter(
            "NAME=UNIT", "'Lead time=weeks', Box=12 or EUR=1.08", parse=parse_pair, name="--unit"
        ),
    ] = ()
    tables: Annotated[
        Pairs,
        make_parameter(
            "SOURCE=TABLE", "the table of a file or sheet", parse=parse_pair, name="--table"
        ),
    ] = ()
    where: Annotated[
        tuple[str, ...], make_parameter("[TABLE:]CONDITION", "such as 'Warehouse = North'")
    ] = ()
    duplicates: Annotated[
        Literal["drop", "keep"] | None, make_parameter(description="for repeated sales lines")
    ] = None
    issues: Annotated[
        Literal["negative", "positive"] | None,
        make_parameter(description="of a ledger's demand lines", name="--demand-sign"),
    ] = None
    past_orders: Annotated[
        Literal["open", "received"] | None,
        make_parameter(description="for past-due lines, with no receipts recorded"),
    ] = None
    stock_sources: Annotated[
        Literal["add", "last"] | None,
        make_parameter(description="for sources that give different stock"),
    ] = None


DEFAULT_SOURCE_OPTIONS = SourceOptions()
DEFAULT_PLAN_POLICY_OPTIONS = PlanPolicyOptions()
DEFAULT_MAPPING_OPTIONS = MappingOptions()
