"""Conversion of parsed options into the library's tables, read options and choices."""

from collections.abc import Mapping
from typing import cast, get_args

from scrm_core.cli.options import InputOptions, MeaningOptions, QuestionOptions, ReaderOptions
from scrm_core.errors import QuestionError, ReadError
from scrm_core.formatting import format_list
from scrm_core.questions.question import Choices, Role
from scrm_core.schema.lookup import find_column
from scrm_core.schema.meanings import Meaning, SemanticType, replace_unit, suggest_meanings
from scrm_core.tables.combining import join_tables, stack_tables, suggest_keys
from scrm_core.tables.reading import read_table
from scrm_core.tables.table import ColumnKind, ColumnRule, DateOrder, ReadOptions, Table
lazy from scrm_core.tables.sql import read_query


def build_read_options(options: ReaderOptions) -> ReadOptions:
    """Return the read options of FILE. Raise `ReadError` for an unknown kind or date order."""
    kind_pairs = options.kind if isinstance(options, InputOptions) else ()
    for pairs, allowed_values in (
        (kind_pairs, get_args(ColumnKind)),
        (options.date_order, get_args(DateOrder)),
    ):
        if invalid_values := [value for _, value in pairs if value not in allowed_values]:
            raise ReadError(
                f"Choose one of {format_list(allowed_values)}, not {format_list(invalid_values)}."
            )
    return ReadOptions(
        sheet=options.sheet,
        separator="\t" if options.separator in ("tab", r"\t") else options.separator,
        encoding=options.encoding,
        header_row=options.header_row,
        footer_rows=options.footer_rows,
        short_rows=options.short_rows,
        decimal=options.decimal,
        dates=options.dates,
        keep_index=options.keep_index,
        kinds={name: cast(ColumnKind, kind) for name, kind in kind_pairs},
        date_orders={name: cast(DateOrder, order) for name, order in options.date_order},
        missing={name: tuple(filter(None, values.split(";"))) for name, values in options.missing},
    )


def build_secondary_read_options(options: InputOptions, sheet: str | None) -> ReadOptions:
    """Return the read options of a second file: `sheet`, and those that resolve ambiguities."""
    return ReadOptions(
        sheet, decimal=options.decimal, dates=options.dates, short_rows=options.short_rows
    )


def read_input_table(
    file: str, options: InputOptions, rules: Mapping[str, ColumnRule] | None = None
) -> Table:
    """Read `file`, and stack or join the other tables that `options` names.

    Args:
        file: A path, or a database URL if `options.query` is set.
        rules: A run's column rules, which are applied to files but not to a query's result.

    Raises:
        ReadError: A table cannot be read, or a join has no key.
    """
    read_options = build_read_options(options)
    if options.query:
        table = read_query(file, options.query, read_options)
    else:
        tables = [read_table(path, read_options, rules=rules) for path in [file, *options.stack]]
        table = stack_tables(tables) if options.stack else tables[0]
    if options.join or options.join_sheet:
        right_options = build_secondary_read_options(options, options.join_sheet)
        right_table = read_table(options.join or file, right_options, rules=rules)
        table = join_tables(table, right_table, *_resolve_join_keys(table, right_table, options.on))
    return table


def build_choices(options: QuestionOptions, table: Table) -> Choices:
    """Return the choices that `options` defines for `table`. See `build_meanings` for errors."""
    roles: dict[str, Role] = dict.fromkeys(options.include, "input")
    roles |= dict.fromkeys(options.exclude, "excluded")
    columns_by_role: dict[Role, str | None] = {
        "id": options.id,
        "time": options.time,
        "group": options.group,
    }
    roles |= {column: role for role, column in columns_by_role.items() if column}
    return Choices(
        target=options.target,
        positive=options.positive,
        actual=options.actual,
        promised=options.promised,
        stock=options.stock,
        within_days=options.within_days,
        where=options.where,
        roles=roles,
        meanings=build_meanings(options, table),
    )


def build_meanings(options: MeaningOptions, table: Table) -> dict[str, Meaning | None]:
    """Return the meaning overrides by column of `table`. None removes an inferred meaning.

    A column that has a unit and no meaning is treated as a lead time.

    Raises:
        QuestionError: A column, semantic type or unit is unknown.
    """
    meanings: dict[str, Meaning | None] = {}
    for name, semantic_type in options.meaning:
        if semantic_type not in (*get_args(SemanticType), "none"):
            raise QuestionError(
                f"A meaning is none, {format_list(get_args(SemanticType), 30)}; not "
                f"{semantic_type}."
            )
        meanings[find_column(table, name)] = (
            None if semantic_type == "none" else Meaning(cast(SemanticType, semantic_type))
        )
    for name, unit_text in options.unit:
        column = find_column(table, name)
        meaning = (suggest_meanings(table) | meanings).get(column) or Meaning("lead time")
        meanings[column] = replace_unit(meaning, unit_text)
    return meanings


def _resolve_join_keys(
    left_table: Table, right_table: Table, key_text: str | None
) -> tuple[str, str]:
    if key_text:
        left_key, _, right_key = key_text.partition("=")
        return find_column(left_table, left_key), find_column(right_table, right_key or left_key)
    if keys := suggest_keys(left_table, right_table):
        return keys
    raise ReadError("The two tables have no plain key in common. Name it with --on.")
