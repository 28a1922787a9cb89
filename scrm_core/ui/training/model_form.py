"""The controls that select models, their effort and their hyperparameters."""

from typing import Any

import streamlit as st

from scrm_core.features.resampling import RESAMPLING_TITLES
from scrm_core.models.estimator_spec import EstimatorSpec
from scrm_core.models.hyperparameters import Hyperparameter, HyperparameterValue
from scrm_core.models.recipe import (
    DEFAULT_SEARCH_SECONDS,
    EFFORT_TITLES,
    Effort,
    Recipe,
    make_recipe,
)
from scrm_core.models.registry import (
    DEFAULT_MODEL,
    ESTIMATOR_SPECS,
    EXTRACTOR_NAMES,
    HEAD_NAMES,
    HEAD_PREFIX,
    STANDALONE_SPECS,
    STUDY_MODEL_SETS,
    get_grid_model_name,
)

_PERSISTENT: dict[str, Any] = {"persist_state": "session"}
_SELECTED_MODELS_KEY = "selected models"


def select_recipes(trained_names: list[str]) -> list[Recipe]:
    """Render the model form and return a recipe per selected model.

    `trained_names` are the run's existing models, any of which can join a voting ensemble.
    """
    model_names = _select_models()
    with st.container(horizontal=True, gap="medium"):
        effort = st.segmented_control(
            "Effort",
            list(EFFORT_TITLES),
            default="quick",
            required=True,
            format_func=EFFORT_TITLES.__getitem__,
            key="effort",
            help=f"Thorough tries other settings for up to {DEFAULT_SEARCH_SECONDS} s a model. As "
            "published takes the study's own settings and every row: far slower, and often worse.",
            **_PERSISTENT,
        )
        resampling = st.segmented_control(
            "Help for a rare outcome",
            list(RESAMPLING_TITLES),
            default="none",
            required=True,
            format_func=RESAMPLING_TITLES.__getitem__,
            key="resampling",
            help="These make the rare class count for more while learning. They seldom help. "
            "Whichever you choose, risks are calibrated afterwards on untouched rows.",
            **_PERSISTENT,
        )
    overrides = _edit_hyperparameters(model_names, effort, trained_names)
    recipes = []
    for name in model_names:
        spec = ESTIMATOR_SPECS[name]
        hyperparameters = overrides[(spec.components or [spec])[0].name]
        if spec.components:
            hyperparameters = hyperparameters | overrides[f"{spec.components[1].name} as a head"]
        resampling_method = None if resampling == "none" else resampling
        recipes.append(
            make_recipe(name, resampling=resampling_method, settings=hyperparameters, effort=effort)
        )
    return recipes


def _select_models() -> list[str]:
    """Return the selected model names. The pills, set buttons and grid edit one selection."""
    selected_names: set[str] = st.session_state.setdefault(_SELECTED_MODELS_KEY, {DEFAULT_MODEL})

    def set_selection(names: set[str]) -> None:
        st.session_state[_SELECTED_MODELS_KEY] = names

    st.session_state["model pills"] = [name for name in STANDALONE_SPECS if name in selected_names]
    st.pills(
        "Models",
        list(STANDALONE_SPECS),
        selection_mode="multi",
        key="model pills",
        on_change=lambda: set_selection(
            selected_names - set(STANDALONE_SPECS) | set(st.session_state["model pills"])
        ),
        help="\n".join(
            f"- **{name}**: {spec.description}" for name, spec in STANDALONE_SPECS.items()
        ),
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Or a whole set:", width="content")
        for title, names in ({"The default": (DEFAULT_MODEL,)} | STUDY_MODEL_SETS).items():
            st.button(title, on_click=set_selection, args=(set(names),), help=", ".join(names))
    grid_selection_count = len(selected_names - set(STANDALONE_SPECS))
    grid = st.expander("Networks under other classifiers", key="grid", on_change="rerun")
    if grid_selection_count and not grid.open:
        st.caption(f"{grid_selection_count} of the chosen models are in that grid.")
    for network in (None, *EXTRACTOR_NAMES) if grid.open else ():
        label_column, *cells = grid.columns(len(HEAD_NAMES) + 2, vertical_alignment="center")
        label_column.markdown(f"**{network or 'No network'}**")
        for cell, head in zip(cells, (None, *HEAD_NAMES), strict=True):
            name = get_grid_model_name(network, head)
            st.session_state[f"cell {name}"] = name in selected_names
            cell.checkbox(
                head or "softmax",
                key=f"cell {name}",
                help=ESTIMATOR_SPECS[name].description,
                on_change=set_selection,
                args=(selected_names ^ {name},),
            )
    return [name for name in ESTIMATOR_SPECS if name in selected_names]


def _edit_hyperparameters(
    model_names: list[str], effort: Effort, trained_names: list[str]
) -> dict[str, dict[str, HyperparameterValue]]:
    """Render the hyperparameter tabs and return the overrides by tab title.

    A network shares its hyperparameters across all heads, and a head across all networks.
    """
    groups: dict[str, tuple[EstimatorSpec, bool]] = {}
    for spec in map(ESTIMATOR_SPECS.__getitem__, model_names):
        base_spec = (spec.components or [spec])[0]
        groups[base_spec.name] = base_spec, False
        if spec.components:
            groups[f"{spec.components[1].name} as a head"] = spec, True
    overrides: dict[str, dict[str, HyperparameterValue]] = {
        title: st.session_state.setdefault(f"edits {title} {effort}", {}) for title in groups
    }
    expander = st.expander(
        "Settings (the defaults need no editing)", key="settings", on_change="rerun"
    )
    if not (groups and expander.open):
        return overrides
    for title, tab in zip(
        groups, expander.tabs(list(groups), key="setting tabs", on_change="rerun"), strict=True
    ):
        spec, is_head = groups[title]
        if tab.open:
            tab.caption(STANDALONE_SPECS[title.split()[0]].description)
            values = make_recipe(spec.name, settings=overrides[title], effort=effort).settings
            with tab, st.container(horizontal=True, vertical_alignment="bottom"):
                for hyperparameter in spec.hyperparameters:
                    if hyperparameter.name == "members":
                        member_options = [
                            *trained_names,
                            *(name for name in STANDALONE_SPECS if not name.startswith("vote-")),
                        ]
                        _render_member_selector(
                            hyperparameter,
                            str(values[hyperparameter.name]),
                            overrides[title],
                            title,
                            member_options,
                        )
                    elif hyperparameter.name.startswith(HEAD_PREFIX) == is_head:
                        _render_hyperparameter(
                            hyperparameter,
                            values[hyperparameter.name],
                            overrides[title],
                            f"{title} {effort}",
                        )
    return overrides


def _render_member_selector(
    hyperparameter: Hyperparameter,
    value: str,
    overrides: dict[str, HyperparameterValue],
    group: str,
    member_options: list[str],
) -> None:
    key = f"members {group} {value}"
    selected_members = list(filter(None, value.split(",")))
    st.multiselect(
        hyperparameter.title,
        list(dict.fromkeys([*selected_members, *member_options])),
        selected_members,
        help=hyperparameter.help,
        key=key,
        on_change=lambda: overrides.update({hyperparameter.name: ",".join(st.session_state[key])}),
    )


def _render_hyperparameter(
    hyperparameter: Hyperparameter,
    value: HyperparameterValue,
    overrides: dict[str, HyperparameterValue],
    group: str,
) -> None:
    """Render one widget. Its key includes `value`, so it tracks a default that changes."""
    key = f"setting {group} {hyperparameter.name} {value}"
    widget_options: dict[str, Any] = {
        "label": hyperparameter.title.rpartition(": ")[2],
        "help": hyperparameter.help,
        "key": key,
        "on_change": lambda: overrides.update({hyperparameter.name: st.session_state[key]}),
    }
    if isinstance(value, bool):
        st.checkbox(value=value, **widget_options)
    elif isinstance(value, str):
        st.selectbox(
            options=hyperparameter.options,
            index=hyperparameter.options.index(value),
            width=170,
            **widget_options,
        )
    else:
        min_value, max_value = map(type(value), hyperparameter.limits)
        widget_options |= (
            {"format": "%g", "step": value / 10 or 0.0001} if isinstance(value, float) else {}
        )
        st.number_input(
            min_value=min_value, max_value=max_value, value=value, width=170, **widget_options
        )
