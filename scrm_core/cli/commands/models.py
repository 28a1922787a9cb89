"""`scrm models`: the registered estimators."""

from scrm_core.cli.options import JsonFlag
lazy from scrm_core.cli.output import print_result
lazy from scrm_core.models.registry import ESTIMATOR_SPECS


def run_command(*, as_json: JsonFlag = False) -> None:
    """Print the name, description and default hyperparameters of each estimator."""
    models, lines = [], []
    for name, spec in ESTIMATOR_SPECS.items():
        defaults = {
            hyperparameter.name: hyperparameter.default for hyperparameter in spec.hyperparameters
        }
        models.append({"name": name, "description": spec.description, "settings": defaults})
        defaults_text = " ".join(f"{key}={value}" for key, value in defaults.items())
        lines += [f"{name}: {spec.description}", f"    {defaults_text}"]
    print_result({"models": models}, "\n".join(lines), as_json)
