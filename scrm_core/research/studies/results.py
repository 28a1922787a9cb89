"""Results of a replication. They hold no model, and their field names are stored."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

COLUMN_TITLES = ("Published", "Ours, the study's protocol", "Ours, leak-free")
SIMULATED_DATA_CAVEAT = (
    "These rows are simulated, so this shows how the method and its protocol behave. It does not "
    "reproduce the published result."
)
REAL_DATA_CAVEAT = "The published figures come from the study's own rows and a far larger budget."


@dataclass(frozen=True)
class ReplicatedMetric:
    """One metric, as published and as replicated.

    Attributes:
        measure: Display name of the metric.
        published: The value as printed in the paper, or "–".
        replayed: The value under the paper's protocol.
        leak_free: The value under the leak-free protocol.
    """

    measure: str
    published: str
    replayed: int | float
    leak_free: int | float


@dataclass(frozen=True)
class StudyFigure:
    """A serialized figure.

    Attributes:
        title: Its display title.
        figure: The figure as Plotly JSON.
    """

    title: str
    figure: str


@dataclass(frozen=True)
class StudyResult:
    """The result of `replay_study`.

    Attributes:
        study: The study's key in `STUDIES`.
        results: The compared metrics.
        why: An explanation of why the two protocols' values differ on this table.
        exhibits: The figures.
        simulated: Whether the table was simulated.
    """

    study: str
    results: tuple[ReplicatedMetric, ...]
    why: str
    exhibits: tuple[StudyFigure, ...]
    simulated: bool = False

    @property
    def caveat(self) -> str:
        """A notice of why the results are not comparable with the published ones."""
        return SIMULATED_DATA_CAVEAT if self.simulated else REAL_DATA_CAVEAT

    def table(self) -> pd.DataFrame:
        """Format the results for display.

        Returns:
            One row per metric, and three text columns: the published value, the value under the
            paper's protocol, and the leak-free value. NaN is shown as "–".
        """
        values_by_metric = {
            result.measure: (
                result.published,
                _format_value(result.replayed),
                _format_value(result.leak_free),
            )
            for result in self.results
        }
        return pd.DataFrame.from_dict(
            values_by_metric, "index", columns=list(COLUMN_TITLES)
        ).rename_axis("Measure")


def serialize_figures(figures: dict[str, Any]) -> tuple[StudyFigure, ...]:
    """Serialize `figures`, keyed by title, without their template, so the page's theme applies."""
    figure_specs = {title: json.loads(figure.to_json()) for title, figure in figures.items()}
    for figure_spec in figure_specs.values():
        figure_spec["layout"].pop("template", None)
    return tuple(
        StudyFigure(title, json.dumps(figure_spec)) for title, figure_spec in figure_specs.items()
    )


def _format_value(value: float) -> str:
    return "–" if value != value else str(value) if isinstance(value, int) else f"{value:.3f}"
