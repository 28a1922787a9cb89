"""Covariate drift between a worklist and the training rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from scrm_core.arrays import BoolArray, FloatArray
from scrm_core.decisions.worklist import Worklist
from scrm_core.features.encoding import FeatureSpec
from scrm_core.formatting import format_percent

_PSI_THRESHOLD = 0.25  # the conventional alert level of the population stability index
_SIGNIFICANCE_LEVEL = 1e-4
_BIN_COUNT = 10
_MAX_SAMPLE_ROWS = 60_000


@dataclass(frozen=True)
class ColumnDrift:
    """A shift in the distribution of one feature.

    Attributes:
        column: The feature's name.
        psi: The population stability index (PSI) against the training rows.
        description: The largest difference, as display text.
    """

    column: str
    psi: float
    description: str


def find_drifted_columns(worklist: Worklist) -> list[ColumnDrift]:
    """Return the non-date features of `worklist` that have drifted, by descending PSI.

    The PSI must exceed both 0.25 and its chi-square critical value at the 1e-4 level. The second
    bound matters for small files.
    """
    # Exclude overdue rows: the model does not score them, and they are inherently concentrated in a
    # few suppliers.
    frame = worklist.frame[~worklist.is_overdue] if worklist.overdue_rule else worklist.frame
    if frame.empty:
        return []
    frame = frame.iloc[:: 1 + len(frame) // _MAX_SAMPLE_ROWS]
    order_column = worklist.run.question.get_column("group")
    # The lines of one order are correlated, so they count as one observation.
    effective_sample_size = (
        frame[order_column].nunique() if order_column in frame.columns else len(frame)
    )
    drifts = []
    for feature in worklist.run.encoder.inputs:
        if feature.kind == "date":
            continue
        reference, current = (
            feature.encode(source_frame[feature.name])
            for source_frame in (worklist.training_statistics.frame, frame)
        )
        is_missing = frame[feature.name].isna().to_numpy()
        edges = _compute_bin_edges(reference, feature)
        reference_fractions = _compute_bin_fractions(reference, np.isnan(reference), edges)
        current_fractions = _compute_bin_fractions(current, is_missing, edges)
        psi = float(np.sum(_compute_psi_terms(reference_fractions, current_fractions)))
        critical_psi = chdtri(len(reference_fractions) - 1, _SIGNIFICANCE_LEVEL) * (
            1 / max(effective_sample_size, 1) + 1 / len(reference)
        )
        if psi > max(_PSI_THRESHOLD, critical_psi):
            description = _describe_drift(
                feature, reference, current, reference_fractions, current_fractions
            )
            drifts.append(ColumnDrift(feature.name, psi, description))
    return sorted(drifts, key=lambda drift: -drift.psi)


def _compute_bin_edges(reference: FloatArray, feature: FeatureSpec) -> FloatArray:
    observed_values = reference[~np.isnan(reference)]
    if feature.is_categorical or not len(observed_values):
        return np.arange(min(len(feature.labels), _BIN_COUNT), dtype=float)
    return np.unique(
        np.quantile(observed_values, np.arange(1, _BIN_COUNT) / _BIN_COUNT, method="lower")
    )


def _compute_bin_fractions(
    values: FloatArray, is_missing: BoolArray, edges: FloatArray
) -> FloatArray:
    """Return the fraction of `values` per bin, then of unseen labels, then of missing values.

    Fractions have a positive floor, so that their logarithms are finite.
    """
    bin_indices = np.where(
        np.isnan(values), len(edges) + 1 + is_missing, np.searchsorted(edges, values)
    )
    fractions = np.bincount(bin_indices, minlength=len(edges) + 3) / len(bin_indices)
    return np.maximum(
        fractions, max(0.001, 0.5 / len(bin_indices)) if len(bin_indices) > 50 else 0.01
    )


def _compute_psi_terms(
    reference_fractions: FloatArray, current_fractions: FloatArray
) -> FloatArray:
    """Return each bin's contribution to the population stability index."""
    log_ratios = np.log(current_fractions / reference_fractions)
    return np.asarray((current_fractions - reference_fractions) * log_ratios)


def _describe_drift(
    feature: FeatureSpec,
    reference: FloatArray,
    current: FloatArray,
    reference_fractions: FloatArray,
    current_fractions: FloatArray,
) -> str:
    bin_index = int(_compute_psi_terms(reference_fractions, current_fractions).argmax())
    shift_text = (
        f"{format_percent(current_fractions[bin_index])} of rows, "
        f"against {format_percent(reference_fractions[bin_index])} before"
    )
    if bin_index == len(reference_fractions) - 1:
        current_text, reference_text = (
            format_percent(float(np.isnan(values).mean())) for values in (current, reference)
        )
        return f"blank in {current_text} of rows, against {reference_text} before"
    if bin_index == len(reference_fractions) - 2:
        return (
            f"a label that the model never met in "
            f"{format_percent(current_fractions[bin_index])} of rows"
        )
    if feature.is_categorical:
        has_own_bin = bin_index < len(reference_fractions) - 3
        return f"{feature.labels[bin_index] if has_own_bin else 'rarer labels'} in {shift_text}"
    if np.isnan(current).all() or np.isnan(reference).all():
        return "blank in one file and filled in the other"
    statistic_name, statistic = ("typically", np.nanmedian)
    if np.nanmedian(current) == np.nanmedian(reference):
        statistic_name, statistic = ("on average", np.nanmean)  # type: ignore[assignment]
    current_text, reference_text = (
        feature.format_value(float(statistic(values))) for values in (current, reference)
    )
    return f"{statistic_name} {current_text}, against {reference_text} before"
