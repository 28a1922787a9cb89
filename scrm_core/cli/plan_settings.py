"""Merging of the flags of `scrm plan` over a dataset's stored options and policy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from scrm_core.cli.options import Pairs, ReaderOptions
from scrm_core.cli.plan_options import MappingOptions, PlanPolicyOptions, get_flag_name
from scrm_core.cli.terminal import format_flag
from scrm_core.decisions.plan_policy import PlanPolicy
from scrm_core.erp.dataset import Dataset
from scrm_core.erp.mapping import parse_field, split_table_prefix
from scrm_core.erp.options import DatasetOptions, MissingFactorError
from scrm_core.errors import AmbiguousError, QuestionError
from scrm_core.schema.fields import TABLE_NAMES, UNUSED
from scrm_core.schema.lookup import find_name
from scrm_core.tables.normalization import normalize_label

_COST_FIELDS = ("shortage_cost", "holding_cost")


@dataclass(frozen=True)
class PlanFlags:
    """The flags of one command line that change a dataset's options or policy.

    Attributes:
        mapping: The flags of `DatasetOptions`.
        reader: The reader's flags, of which `DatasetOptions` has three.
        policy: The flags of `PlanPolicy`.
        cleared_flags: The flags, without "--", whose stored values are reset first.

    Raises:
        QuestionError: Both `--holding-rate` and `--holding-cost` are given.
    """

    mapping: MappingOptions
    reader: ReaderOptions
    policy: PlanPolicyOptions
    cleared_flags: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.policy.holding_rate is not None and self.policy.holding_cost is not None:
            raise QuestionError("Give --holding-rate or --holding-cost, not both.")

    def merge_policy(self, stored_policy: PlanPolicy) -> PlanPolicy:
        """Return `stored_policy` with the given flags, or raise `QuestionError`."""
        amounts = {
            name: value
            for name, value in vars(self.policy).items()
            if isinstance(value, float | int)
        }
        return _reset_fields(stored_policy, self._list_replaced_fields(), amounts)

    def merge_options(self, stored_options: DatasetOptions) -> DatasetOptions:
        """Return `stored_options` with the given flags, or raise `QuestionError`.

        Meanings, units and tables merge by key. The given conditions replace the stored ones.
        """
        replaced_fields = self._list_replaced_fields()
        options = _reset_fields(stored_options, replaced_fields, {})
        given_values = vars(self.reader) | vars(self.mapping)
        changes: dict[str, Any] = {
            field.name: value
            for field in fields(options)
            if (value := given_values.get(field.name)) not in (None, ())
        }
        replaced_costs = replaced_fields.intersection(_COST_FIELDS)
        meanings = {
            key: meaning
            for key, meaning in options.meanings.items()
            if parse_field(meaning) not in replaced_costs
        }
        tables = tuple(
            (name, find_name(table.replace("-", "_"), TABLE_NAMES, "There is no table"))
            for name, table in self.mapping.tables
        )
        changes |= {
            "meanings": _merge_pairs(meanings, self._list_meanings()),
            "units": _merge_pairs(options.units, self.mapping.units),
            "tables": _merge_pairs(options.tables, tables),
        }
        return replace(options, **changes)

    def validate_names(self, dataset: Dataset) -> None:
        """Raise `QuestionError` if a flag names no source or column, or has no effect.

        Stored options are not checked, since a later export may lack a column.
        """
        source_names = [mapping.name for mapping in dataset.mappings]
        for name, _ in self.mapping.tables:
            if (closest_name := find_name(name, source_names, "There is no source")) != name:
                raise QuestionError(f'Write the source "{name}" as "{closest_name}".')
        # A unit that is a number is the factor of a unit of measure or a currency.
        for key, unit in self.mapping.units:
            if any(map(str.isalpha, unit)) and not _is_column_mapped(dataset, key):
                raise QuestionError(
                    f'The column "{key}" is not used, so its unit "{unit}" has no effect. Give it '
                    "a field with --meaning, or leave out its --unit."
                )
        for key, _ in (*self.reader.date_order, *self.reader.missing):
            _is_column_mapped(dataset, key)
        for key, meaning in dict(self._list_meanings()).items():
            if not _is_column_mapped(dataset, key) and parse_field(meaning) != UNUSED:
                raise QuestionError(
                    f'The column "{key}" cannot be used as {parse_field(meaning)}: its table has '
                    "no such field, or lacks a field that it needs, or another column has that "
                    "meaning. Give such a column the meaning unused."
                )

    def _list_meanings(self) -> Pairs:
        """Return the --meaning pairs, and one for each cost flag that names a column."""
        costs = ((getattr(self.policy, name), name) for name in _COST_FIELDS)
        return (*self.mapping.meanings, *(pair for pair in costs if isinstance(pair[0], str)))

    def _list_replaced_fields(self) -> set[str]:
        """Return the fields whose stored value, and for a cost its column, no longer applies."""
        fields_by_flag = {
            get_flag_name(field.name): field.name
            for field in (*fields(DatasetOptions), *fields(PlanPolicy))
        }
        field_names = {
            fields_by_flag[find_name(flag, fields_by_flag, "There is no stored flag")]
            for flag in self.cleared_flags
        }
        field_names |= {name for name in _COST_FIELDS if getattr(self.policy, name) is not None}
        return field_names | ({"holding_cost"} if self.policy.holding_rate is not None else set())


def format_ambiguity(error: AmbiguousError, flags: PlanFlags) -> str:
    """Return the message of `error`, and the shell-quoted flags of which any one resolves it."""
    flag, choices, remark = f"--{get_flag_name(error.option)}", list(error.choices), ""
    if isinstance(error, MissingFactorError):
        remark = ", with the factor in place of NUMBER"
    elif error.option == "dates" and flags.reader.dates:
        # Another --dates would replace the one that resolved a different column.
        flag, choices = "--date-order", [f"COLUMN={choice}" for choice in choices]
        remark = ", with the column's name in place of COLUMN"
    return f"{error} Add {' or '.join(format_flag(flag, choice) for choice in choices)}{remark}"


def _reset_fields[Record: (PlanPolicy, DatasetOptions)](
    record: Record, field_names: set[str], changes: Mapping[str, Any]
) -> Record:
    """Return `record` with the defaults of `field_names`, and then `changes`."""
    defaults = {name: value for name, value in vars(type(record)()).items() if name in field_names}
    return replace(record, **{**defaults, **changes})


def _merge_pairs(stored_values: Mapping[str, str], pairs: Pairs) -> dict[str, str]:
    """Put `pairs` last, because the last key that names a column takes precedence."""
    new_values = dict(pairs)
    return {
        key: value for key, value in stored_values.items() if key not in new_values
    } | new_values


def _is_column_mapped(dataset: Dataset, key: str) -> bool:
    """Return whether the column `key` has a field. Raise `QuestionError` if it does not exist."""
    table, header = split_table_prefix(key)
    mappings = [mapping for mapping in dataset.mappings if table in (None, mapping.table)]
    if not mappings:
        raise QuestionError(f'There is no {table} table for "{key}".')
    mapped_headers = [column.column for mapping in mappings for column in mapping.columns]
    unused_headers = [header for mapping in mappings for header in mapping.unused_columns]
    prefix = f"No {table} source has the column" if table else "No source has the column"
    matched_label = normalize_label(find_name(header, mapped_headers + unused_headers, prefix))
    return matched_label in map(normalize_label, mapped_headers)
