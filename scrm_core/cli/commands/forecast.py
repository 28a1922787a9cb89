"""`scrm forecast`: demand per item with prediction intervals, and an optional order proposal."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from scrm_core.cli.options import (
    DEFAULT_INPUT_OPTIONS,
    ClusterOption,
    FileArgument,
    InputOptions,
    JsonFlag,
    make_output_parameter,
)
from scrm_core.cli.parameters import make_parameter, parse_amount, parse_positive_integer
from scrm_core.errors import QuestionError
lazy from scrm_core.cli.option_conversion import (
    build_read_options,
    build_secondary_read_options,
    read_input_table,
)
lazy from scrm_core.cli.output import format_table, print_result
lazy from scrm_core.cli.output_files import (
    check_output_path,
    get_frame_encoder,
    select_by_suffix,
    write_output,
)
lazy from scrm_core.cluster import connect_cluster
lazy from scrm_core.decisions.order_plan import PlanSettings
lazy from scrm_core.decisions.policy import Policy
lazy from scrm_core.decisions.supply import supply_of
lazy from scrm_core.forecasting.aggregation import build_demand
lazy from scrm_core.forecasting.forecast import forecast
lazy from scrm_core.forecasting.series import SeriesChoices
lazy from scrm_core.reports.order_proposal import build_proposal_workbook
lazy from scrm_core.reports.plan import Plan
lazy from scrm_core.schema.meanings import suggest_meanings
lazy from scrm_core.schema.table_schema import TableSchema
lazy from scrm_core.tables.reading import read_table


@Parameter(name="*", group=Group("The series", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class SeriesOptions:
    """The fields of `SeriesChoices`: how sales rows are aggregated into demand series."""

    date: Annotated[
        str | None, make_parameter("COLUMN", "not needed with periods across the columns")
    ] = None
    quantity: Annotated[str | None, make_parameter("COLUMN")] = None
    item: Annotated[str | None, make_parameter("COLUMN", "without it, the total is forecast")] = (
        None
    )
    price: Annotated[
        str | None, make_parameter("COLUMN", "forecast revenue: the quantity times this")
    ] = None
    every: Annotated[Literal["day", "week", "month"], make_parameter()]
    horizon: Annotated[int, make_parameter("N", "periods ahead", parse=parse_positive_integer)]
    gaps: Annotated[
        Literal["zero", "unknown"] | None,
        make_parameter(description="what a period with no row means"),
    ] = None


@Parameter(name="*", group=Group("Orders", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class OrderOptions:
    """The output path, stock source and planning parameters of the order proposal."""

    orders: Annotated[
        Path | None, make_parameter("XLSX", "also write an order proposal", parse=Path)
    ] = None
    stock: Annotated[
        str | None, make_parameter("FILE", "stock, lead times and prices, by item")
    ] = None
    stock_sheet: Annotated[str | None, make_parameter("SHEET", "of that file, or of FILE")] = None
    service: Annotated[float, make_parameter("SERVICE", parse=parse_amount)] = 0.95
    lead_days: Annotated[
        float, make_parameter("N", "where the stock table has none", parse=parse_amount)
    ] = 14
    on_hand: Annotated[
        float | None, make_parameter("N", "where the stock table has none", parse=parse_amount)
    ] = None
    pack: Annotated[float, make_parameter("N", parse=parse_amount)] = 1
    minimum: Annotated[float, make_parameter("N", parse=parse_amount)] = 0


_DEFAULT_ORDER_OPTIONS = OrderOptions()


def run_command(
    file: FileArgument,
    /,
    *,
    output_path: Annotated[Path, make_output_parameter("CSV|XLSX")],
    series_options: SeriesOptions,
    order_options: OrderOptions = _DEFAULT_ORDER_OPTIONS,
    input_options: InputOptions = DEFAULT_INPUT_OPTIONS,
    cluster_address: ClusterOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write the forecast of `file` to `output_path`, and print each method's backtest accuracy."""
    orders_path, stock_file = order_options.orders, order_options.stock
    check_output_path(output_path, file, input_options, stock_file)
    encode_forecast = get_frame_encoder(output_path, "Forecast")
    choices = SeriesChoices(
        series_options.date,
        series_options.quantity,
        series_options.item,
        series_options.price,
        series_options.every,
        series_options.horizon,
        series_options.gaps,
    )
    settings = PlanSettings(order_options.service, order_options.lead_days, order_options.on_hand)
    policy = Policy(pack=order_options.pack, minimum=order_options.minimum)
    stock_table = None
    if orders_path:
        select_by_suffix(
            orders_path, {".xlsx": build_proposal_workbook}
        )  # Rejects any other suffix.
        check_output_path(orders_path, file, input_options, stock_file, output_path)
        if series_options.price:
            raise QuestionError("Orders need a forecast in units. Leave out --price.")
        if stock_file or order_options.stock_sheet:
            read_options = build_secondary_read_options(input_options, order_options.stock_sheet)
            stock_table = read_table(stock_file or file, read_options)
    table = read_input_table(file, input_options)
    has_stock = TableSchema(suggest_meanings(table)).find_column("on hand") is not None
    if orders_path and stock_table is None and has_stock and (choices.item or not choices.date):
        stock_table = table  # The table has its stock beside its sales.
    demand = build_demand(table, choices, build_read_options(input_options))
    supply = supply_of(demand.items, stock_table)
    print(f"Forecasting {len(demand.items):,} series…", file=sys.stderr)
    with connect_cluster(cluster_address) as cluster:
        demand_forecast = forecast(demand, series_options.horizon, cluster=cluster)
    write_output(output_path, encode_forecast(demand_forecast.frame()))

    accuracy = demand_forecast.accuracy
    notes = [*map(str, table.notes), *demand.notes, *supply.notes]
    data = {
        "out": str(output_path),
        "items": len(demand.items),
        "periods": demand.values.shape[1],
        "weights": demand_forecast.weights[demand_forecast.weights > 0].to_dict(),
        "accuracy": accuracy.astype(object).where(accuracy.notna(), None).to_dict("index"),
        "notes": notes,
    }
    accuracy_rows = [
        [method, *(f"{value:.3f}" for value in metrics)] for method, metrics in accuracy.iterrows()
    ]
    lines = [
        demand_forecast.verdict("in revenue" if series_options.price else "units"),
        "",
        format_table(["method", *accuracy.columns], accuracy_rows),
        "",
        *notes,
    ]
    if orders_path:
        plan = Plan(demand_forecast, supply, settings, policy)
        write_output(orders_path, build_proposal_workbook(plan.action_list))
        data["orders"] = plan.verdict()
        lines.append(plan.verdict())
    print_result(data, "\n".join(lines), as_json)
