"""Run FLAML for 60 s, then shapash on 10,000 rows. Arguments: training file, test file, seed."""

import json
import sys

from flaml import AutoML
from plain_data import load_backorders
from shapash import SmartExplainer
from sklearn.metrics import average_precision_score, roc_auc_score

(features, targets), (test_features, test_targets) = (
    load_backorders(sys.argv[1]),
    load_backorders(sys.argv[2]),
)
medians = features.median()
features, test_features = features.fillna(medians), test_features.fillna(medians)

automl = AutoML()
automl.fit(
    features, targets, task="classification", time_budget=60, seed=int(sys.argv[3]), verbose=0
)
risk = automl.predict_proba(test_features)[:, 1]

explainer = SmartExplainer(model=automl.model.estimator)
explainer.compile(x=test_features.head(10_000)[list(automl.feature_names_in_)])
explainer.init_app()

metrics = {"roc_auc": roc_auc_score, "pr_auc": average_precision_score}
print(json.dumps({name: metric(test_targets, risk) for name, metric in metrics.items()}))
