"""Templates for the most common scenarios."""

from collections.abc import Callable
from dataclasses import dataclass

from scrm_core.decisions.column_changes import Change
from scrm_core.decisions.late_delivery import can_delay
from scrm_core.decisions.scenarios import Scenario
from scrm_core.decisions.worklist import Worklist
from scrm_core.schema.meanings import DEMAND_TYPES

_PERMANENT_DELAY_DAYS = 3650


@dataclass(frozen=True)
class ScenarioPreset:
    """A scenario template with at most one parameter.

    Attributes:
        title: The display name.
        build_scenario: Builds the scenario from the parameter's value.
        prompt: The parameter's display label; None if there is no parameter.
        options: The values to offer.
        default: The preselected value.
        segment_column: The column by which the segment is selected by default.
        needs_segment: Whether the user must select a segment.
    """

    title: str
    build_scenario: Callable[[float | str], Scenario]
    prompt: str | None = None
    options: tuple[float | str, ...] = ()
    default: float | str = 0
    segment_column: str | None = None
    needs_segment: bool = False


def build_presets(worklist: Worklist) -> dict[str, ScenarioPreset]:
    """Return the presets that the columns of `worklist` support, by title."""
    frame, schema, statistics = worklist.frame, worklist.schema, worklist.training_statistics
    supplier_column, site_column = (
        schema.find_column(frame, "supplier"),
        schema.find_column(frame, "site"),
    )
    region_column = (
        (site_column if worklist.stock else None)
        or schema.find_column(frame, "region")
        or site_column
    )
    day_options = (1, 2, 3, 5, 7, 10, 14, 21, 28, 42, 56)
    presets = []

    def build_delay_scenario(magnitude: float | str) -> Scenario:
        return Scenario(delay_days=float(magnitude))

    if can_delay(worklist):
        default_delay_days = 14 if worklist.stock else 2
        presets.append(
            ScenarioPreset(
                "Supplier delay",
                build_delay_scenario,
                "Days late",
                day_options,
                default_delay_days,
                supplier_column,
            )
        )
    if worklist.stock:
        demand_column = next(
            name for name, meaning in statistics.meanings.items() if meaning.sense in DEMAND_TYPES
        )
        presets += [
            ScenarioPreset(
                "Demand surge",
                lambda magnitude: Scenario(
                    changes=(Change(demand_column, "*=", 1 + float(magnitude) / 100),)
                ),
                "Percent more demand",
                (5, 10, 20, 30, 50, 75, 100, 200),
                30,
                schema.find_column(frame, "category"),
            ),
            ScenarioPreset(
                "More safety stock",
                lambda magnitude: Scenario(extra_cover_days=float(magnitude)),
                "Extra days of demand on the shelf",
                day_options,
                7,
            ),
        ]
    if can_delay(worklist) and supplier_column:
        outage_days = schema.horizon_days if worklist.stock else _PERMANENT_DELAY_DAYS
        presets.append(
            ScenarioPreset(
                "Lost supplier",
                lambda _: build_delay_scenario(outage_days),
                segment_column=supplier_column,
                needs_segment=True,
            )
        )
    if can_delay(worklist) and region_column:
        presets.append(
            ScenarioPreset(
                "Lockdown",
                build_delay_scenario,
                "Days closed",
                day_options,
                21,
                region_column,
                True,
            )
        )
    if mode_column := statistics.find_feature("shipping mode"):
        labels = worklist.run.encoder.get_feature(mode_column).labels
        presets.append(
            ScenarioPreset(
                "Another shipping mode",
                lambda label: Scenario(changes=(Change(mode_column, "=", label),)),
                "Ship by",
                labels,
                labels[0],
                mode_column,
            )
        )
    return {preset.title: preset for preset in presets}
