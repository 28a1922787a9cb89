"""Train a model and build an explainerdashboard. Arguments: training file, file to explain."""

import json
import sys

from explainerdashboard import ClassifierExplainer, ExplainerDashboard
from plain_model import fit_model

model, _, (features, targets) = fit_model(*sys.argv[1:3])
ExplainerDashboard(ClassifierExplainer(model, features, targets), shap_interaction=False)
print(json.dumps({}))
