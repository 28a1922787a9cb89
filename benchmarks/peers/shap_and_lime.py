"""Time shap and lime on the 20 riskiest rows. Arguments: training file, test file, seed."""

import json
import sys
import time
from collections.abc import Callable
from statistics import mean, median

import numpy as np
import shap
from lime.lime_tabular import LimeTabularExplainer
from plain_model import fit_model

model, (features, _), (test_features, _) = fit_model(*sys.argv[1:3])
predict_risk, seed = model.booster_.predict, int(sys.argv[3])
riskiest_rows = test_features.to_numpy()[predict_risk(test_features).argsort()[-20:]]
background = features.sample(100, random_state=seed).to_numpy()


def time_per_row(explain: Callable[[np.ndarray], object]) -> tuple[float, list]:
    """Warm up `explain`, then return its mean seconds per row and its explanations."""
    explain(riskiest_rows[0])
    start_time = time.perf_counter()
    explanations = list(map(explain, riskiest_rows))
    return (time.perf_counter() - start_time) / len(riskiest_rows), explanations


results = {}
for name, explainer in {
    "tree": shap.TreeExplainer(model, background, model_output="probability"),
    "kernel": shap.KernelExplainer(predict_risk, background),
}.items():
    results[name] = time_per_row(explainer.shap_values)[0]
    results["base error"] = abs(float(explainer.expected_value) / predict_risk(features).mean() - 1)
log_odds_explainer = shap.TreeExplainer(model)
results["log odds"] = time_per_row(lambda row: log_odds_explainer.shap_values(row[None]))[0]

lime_explainer = LimeTabularExplainer(features.to_numpy(), mode="regression", random_state=seed)
(results["lime"], first_explanations), (_, second_explanations) = (
    time_per_row(lambda row: lime_explainer.explain_instance(row, predict_risk)) for _ in range(2)
)
top_features = [
    [
        {feature_index for feature_index, _ in explanation.local_exp[1][:5]}
        for explanation in explanations
    ]
    for explanations in (first_explanations, second_explanations)
]
results["fit"] = median(explanation.score for explanation in first_explanations)
results["repeats"] = mean(
    len(first_features & second_features) / 5
    for first_features, second_features in zip(*top_features, strict=True)
)
print(json.dumps(results))
