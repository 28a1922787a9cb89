"""Time dice-ml's random method on the 20 riskiest rows. Arguments: training file, test file."""

import json
import sys
import time
from statistics import median

import dice_ml
from plain_model import fit_model

ROW_COUNT, MUTABLE_FEATURES = 20, ["national_inv", "in_transit_qty"]

model, (features, targets), (test_features, _) = fit_model(*sys.argv[1:3])
data = dice_ml.Data(
    dataframe=features.assign(outcome=targets),
    continuous_features=list(features),
    outcome_name="outcome",
)
explainer = dice_ml.Dice(data, dice_ml.Model(model=model, backend="sklearn"), method="random")
riskiest_rows = test_features.iloc[model.predict_proba(test_features)[:, 1].argsort()[-ROW_COUNT:]]

start_time = time.perf_counter()
counterfactuals = explainer.generate_counterfactuals(
    riskiest_rows, 1, desired_class=0, features_to_vary=MUTABLE_FEATURES, random_seed=0
)
seconds = time.perf_counter() - start_time
added_units = [
    (
        example.final_cfs_df[MUTABLE_FEATURES].to_numpy(float)
        - example.test_instance_df[MUTABLE_FEATURES].to_numpy(float)
    ).sum()
    for example in counterfactuals.cf_examples_list
    if example.final_cfs_df is not None
]
print(json.dumps({"seconds_per_row": seconds / ROW_COUNT, "units": median(added_units)}))
