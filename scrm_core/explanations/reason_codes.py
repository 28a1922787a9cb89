"""Reason codes: explanations formatted as sentences."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scrm_core.erp.stock import build_stock_position
from scrm_core.explanations.explainer import Explainer
from scrm_core.explanations.global_importance import GlobalImportance, estimate_shap_values
from scrm_core.features.encoding import FeatureEncoder, FeatureSpec
from scrm_core.formatting import format_list, format_number
from scrm_core.schema.meanings import DEMAND_TYPES

_MAX_COMPARED_FEATURES = 5
_NEGLIGIBLE_FRACTION = 0.05
_MIN_TREND_CORRELATION = 0.3
_MAX_REASONS = 3
_MAX_BACKGROUND_ROWS, _MAX_CANDIDATE_FEATURES = 10, 40
_DEMAND_PHRASES = {"forecast": ("forecast", "for the next"), "sales": ("sold", "in the last")}
_PHRASE_TEMPLATES = {
    "on hand": "{value} on hand",
    "in transit": "{value} in transit",
    "past due": "{value} overdue",
    "owed": "{value} owed",
    "lead time": "lead time {value}",
    "safety stock": "safety stock {value}",
    "promised days": "promised in {value}",
    "shipping mode": "ships by {value}",
}


@dataclass(frozen=True)
class Agreement:
    """The overlap between the top features of SHAP and of LIME.

    Attributes:
        shared_count: The compared features that LIME also ranks at the top, with the same sign.
        compared_count: SHAP's top features, excluding negligible ones.
    """

    shared_count: int
    compared_count: int


def compute_agreement(
    shap_contributions: Mapping[str, float], lime_contributions: Mapping[str, float]
) -> Agreement:
    """Compare the top five features of two mappings that are sorted by descending magnitude."""
    min_magnitude = _NEGLIGIBLE_FRACTION * max(map(abs, shap_contributions.values()))
    top_shap_features = [
        name
        for name in list(shap_contributions)[:_MAX_COMPARED_FEATURES]
        if abs(shap_contributions[name]) >= min_magnitude
    ]
    top_lime_features = list(lime_contributions)[:_MAX_COMPARED_FEATURES]
    shared_count = sum(
        name in top_lime_features and shap_contributions[name] * lime_contributions[name] > 0
        for name in top_shap_features
    )
    return Agreement(shared_count, len(top_shap_features))


def format_feature_values(row: pd.DataFrame, encoder: FeatureEncoder) -> dict[str, str]:
    """Return the display text of each feature's value in `row`, a one-row frame."""
    return {
        feature.name: feature.format_value(row[feature.name].iloc[0]) for feature in encoder.inputs
    }


def format_situation(
    row: pd.DataFrame, encoder: FeatureEncoder, contributions: Mapping[str, float]
) -> str:
    """Describe `row`, as in "1 on hand against 111 forecast for the next 3 months".

    Without stock and demand values, list the first two features in `contributions` instead.
    """
    if stock_text := _format_stock_position(row, encoder):
        return stock_text
    value_texts = format_feature_values(row, encoder)
    return format_list(f"{name} is {value_texts[name]}" for name in list(contributions)[:2])


def format_trend(global_importance: GlobalImportance, name: str, class_index: int) -> str:
    """Describe which values of feature `name` raise the probability of `class_index`."""
    feature = global_importance.encoder.get_feature(name)
    effects = global_importance.get_effects(name, class_index).dropna()
    if effects["value"].nunique() < 2 or effects["effect"].nunique() < 2:
        return "no clear effect"
    if feature.is_categorical:
        weighted_effects = effects.assign(effect=effects["effect"] * effects["weight"])
        return f"{weighted_effects.groupby('value')['effect'].sum().idxmax()} raises the risk"
    correlation = effects["value"].rank().corr(effects["effect"].rank())
    if abs(correlation) < _MIN_TREND_CORRELATION:
        return "the effect varies"
    low_text, high_text = ("earlier", "later") if feature.kind == "date" else ("less", "more")
    return f"{high_text if correlation > 0 else low_text} raises the risk"


def format_top_reasons(
    explainer: Explainer, global_importance: GlobalImportance, frame: pd.DataFrame, class_index: int
) -> list[str]:
    """Return one sentence per row of `frame`: up to three features that raise its risk most.

    All demand features count as one. `global_importance` selects the candidate features.
    """
    if frame.empty:
        return []
    encoder = explainer.model.encoder
    background_size = int(
        np.clip(explainer.model.evaluation_budget // 1000, 2, _MAX_BACKGROUND_ROWS)
    )
    background = explainer.reference.condense(background_size)
    feature_indices = global_importance.select_top_features(class_index, _MAX_CANDIDATE_FEATURES)
    effects = estimate_shap_values(
        explainer.model, encoder.encode(frame), background, feature_indices
    )[:, :, class_index]
    features = [encoder.inputs[index] for index in feature_indices]
    group_names = [
        "" if feature.meaning and feature.meaning.sense in DEMAND_TYPES else feature.name
        for feature in features
    ]
    feature_groups = pd.factorize(pd.Series(group_names))[0]
    group_effects = effects @ (feature_groups[:, None] == np.arange(feature_groups.max() + 1))
    feature_values = [frame[feature.name].tolist() for feature in features]
    sentences = []
    for row_index, row_effects in enumerate(group_effects):
        top_groups = [
            group
            for group in np.argsort(-row_effects)[:_MAX_REASONS]
            if row_effects[group] > _NEGLIGIBLE_FRACTION * row_effects.max()
        ]
        reason_indices = [
            int(np.where(feature_groups == group, effects[row_index], -np.inf).argmax())
            for group in top_groups
        ]
        sentences.append(
            "; ".join(
                _format_phrase(features[index], feature_values[index][row_index])
                for index in reason_indices
            )
        )
    return sentences


def _format_phrase(feature: FeatureSpec, value: object) -> str:
    """Format one feature value, as in "0 on hand" or "Carrier is Bluehaul"."""
    value_text, meaning = feature.format_value(value), feature.meaning
    if not meaning or value_text == "missing":
        return f"{feature.name} is {value_text}"
    if meaning.sense in DEMAND_TYPES:
        verb, preposition = _DEMAND_PHRASES[meaning.sense]
        return (
            f"{value_text} {verb} {preposition} {meaning.window}"
            if meaning.window
            else f"{value_text} {verb}"
        )
    return _PHRASE_TEMPLATES.get(meaning.sense, "{name} is {value}").format(
        name=feature.name, value=value_text
    )


def _format_stock_position(row: pd.DataFrame, encoder: FeatureEncoder) -> str | None:
    stock = build_stock_position(
        row, {feature.name: feature.meaning for feature in encoder.inputs if feature.meaning}
    )
    if not stock or np.isnan(stock.on_hand[0]) or np.isnan(stock.demand_rates).all():
        return None
    demand_column = stock.demand_columns[stock.primary_demand_index[0]]
    supply_text = f"{format_number(stock.on_hand[0])} on hand"
    if stock.in_transit[0]:
        supply_text += f" and {format_number(stock.in_transit[0])} in transit"
    demand_text = _format_phrase(encoder.get_feature(demand_column), row[demand_column].iloc[0])
    return f"{supply_text} against {demand_text}"
