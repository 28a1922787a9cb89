"""Recipes: the complete specification needed to retrain a model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from scrm_core.errors import ModelError
from scrm_core.features.resampling import RESAMPLING_TITLES, Resampling
from scrm_core.formatting import format_list
from scrm_core.models.estimator_spec import EstimatorSpec
from scrm_core.models.hyperparameters import HyperparameterValue
from scrm_core.models.registry import DEFAULT_MODEL, HEAD_PREFIX, get_estimator_spec

Effort = Literal["quick", "thorough", "published"]

EFFORT_TITLES: dict[Effort, str] = {
    "quick": "Quick",
    "thorough": "Thorough",
    "published": "As published",
}
DEFAULT_SEARCH_SECONDS = 60


@dataclass(frozen=True)
class Recipe:
    """A model name with its training options. The field names are stored.

    Attributes:
        model: A key of `ESTIMATOR_SPECS`.
        resampling: The method of handling class imbalance.
        settings: Every hyperparameter value, so that new defaults do not change a stored recipe.
        effort: The preset that supplied the defaults.
        search_seconds: The time limit of the hyperparameter search. 0 disables it.
    """

    model: str
    resampling: Resampling
    settings: dict[str, HyperparameterValue]
    effort: Effort = "quick"
    search_seconds: float = 0

    @property
    def spec(self) -> EstimatorSpec:
        """The registry entry of `model`."""
        return get_estimator_spec(self.model)

    @property
    def row_budget(self) -> int | None:
        """The maximum number of training rows, or None if unlimited."""
        return int(self.settings.get("row_budget", 0)) or None

    @property
    def member_names(self) -> list[str]:
        """The model names in a voting ensemble; empty for any other model."""
        return str(self.settings["members"]).split(",") if "members" in self.settings else []

    @property
    def network_recipe(self) -> Recipe | None:
        """The recipe of the feature extractor that this model is or uses, if any.

        Equal network recipes are trained once per run.
        """
        if not self.spec.components:
            return self if self.spec.is_feature_extractor else None
        settings = {
            name: value for name, value in self.settings.items() if not name.startswith(HEAD_PREFIX)
        }
        name = self.spec.components[0].name
        return Recipe(name, self.resampling, settings, self.effort, self.search_seconds)

    @property
    def classifier_recipe(self) -> Recipe:
        """The recipe of the classifier that outputs the scores: the head's, or else this one."""
        if not self.spec.components:
            return self
        settings = {
            name.removeprefix(HEAD_PREFIX): value
            for name, value in self.settings.items()
            if name.startswith(HEAD_PREFIX)
        }
        return Recipe(
            self.spec.components[1].name, "none", settings, self.effort, self.search_seconds
        )

    @property
    def override_summary(self) -> str:
        """A comma-separated summary of the differences from the defaults; empty if none."""
        layout = {name: value for name, value in self.settings.items() if name == "layout"}
        default_recipe = make_recipe(self.model, effort=self.effort, settings=layout)
        phrases = [] if self.effort == "quick" else [EFFORT_TITLES[self.effort].lower()]
        phrases += ["sequence layout"] * (layout == {"layout": "sequence"})
        phrases += [RESAMPLING_TITLES[self.resampling]] * (
            self.resampling != default_recipe.resampling
        )
        return ", ".join([*phrases, *self.format_changes(default_recipe)])

    def format_changes(self, other: Recipe) -> list[str]:
        """Return "title value" for each hyperparameter whose value differs from `other`'s."""
        return [
            f"{hyperparameter.title.lower()} {self.settings[hyperparameter.name]}"
            for hyperparameter in self.spec.hyperparameters
            if self.settings.get(hyperparameter.name)
            not in (None, other.settings.get(hyperparameter.name))
        ]


def make_recipe(
    model: str = DEFAULT_MODEL,
    *,
    resampling: Resampling | None = None,
    settings: Mapping[str, HyperparameterValue] | None = None,
    effort: Effort = "quick",
    search_seconds: float = DEFAULT_SEARCH_SECONDS,
) -> Recipe:
    """Build a validated recipe from the defaults of `effort` and the overrides in `settings`.

    Args:
        model: A model name, such as "boosting" or "tcn+forest". Case and whitespace are ignored.
        resampling: The method of handling class imbalance. None means the study's method if
            `effort` is "published", and "none" otherwise.
        settings: Hyperparameter values by name. Strings are parsed to the hyperparameter's type.
        effort: "quick" uses the defaults, "thorough" adds a hyperparameter search, and "published"
            uses the study's values.
        search_seconds: The time limit of the search. Ignored unless `effort` is "thorough".

    Returns:
        A recipe with a value for every hyperparameter of `model`.

    Raises:
        ModelError: If `model`, `resampling`, `effort` or a name in `settings` is unknown, or a
            value in `settings` is invalid.
    """
    spec = get_estimator_spec(model)
    hyperparameters = {
        hyperparameter.name: hyperparameter for hyperparameter in spec.hyperparameters
    }
    if unknown_names := sorted(set(settings or {}) - set(hyperparameters)):
        raise ModelError(
            f"{spec.name} has no setting {format_list(unknown_names)}. "
            f"It has {format_list(hyperparameters, 30)}."
        )
    if resampling is not None and resampling not in RESAMPLING_TITLES:
        raise ModelError(
            f"Resampling is one of {format_list(RESAMPLING_TITLES)}, not {resampling}."
        )
    if effort not in EFFORT_TITLES:
        raise ModelError(f"The effort is one of {format_list(EFFORT_TITLES)}, not {effort}.")
    overrides = {
        name: hyperparameters[name].parse_value(value) for name, value in (settings or {}).items()
    }
    preset_values: Mapping[str, HyperparameterValue] = (
        spec.sequence_defaults if overrides.get("layout") == "sequence" else {}
    )
    if effort == "published":
        preset_values, resampling = spec.published_values, resampling or spec.published_resampling
    return Recipe(
        spec.name,
        resampling or "none",
        {
            name: overrides.get(name, preset_values.get(name, hyperparameter.default))
            for name, hyperparameter in hyperparameters.items()
        },
        effort,
        search_seconds if effort == "thorough" else 0,
    )
