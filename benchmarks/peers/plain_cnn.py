"""Train the published CNN in plain PyTorch: min-max scaling, ADASYN, ten epochs of batch 256.

Arguments: training file, test file, seed.
"""

import json
import sys

import torch
from imblearn.over_sampling import ADASYN
from plain_data import load_backorders
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.preprocessing import MinMaxScaler
from torch import nn

seed = int(sys.argv[3])
(features, targets), (test_features, test_targets) = (
    load_backorders(sys.argv[1]),
    load_backorders(sys.argv[2]),
)
medians = features.median()
scaler = MinMaxScaler().fit(features.fillna(medians))
resampled_features, resampled_targets = ADASYN(random_state=seed).fit_resample(
    scaler.transform(features.fillna(medians)), targets
)
feature_tensor, target_tensor = (
    torch.tensor(resampled_features).float()[:, None],
    torch.tensor(resampled_targets.to_numpy()).float(),
)

torch.manual_seed(seed)
network = nn.Sequential(
    *(nn.Conv1d(1, 32, 2), nn.ReLU(), nn.BatchNorm1d(32), nn.MaxPool1d(2), nn.Dropout(0.2)),
    *(nn.Conv1d(32, 64, 2), nn.ReLU(), nn.BatchNorm1d(64), nn.MaxPool1d(2), nn.Dropout(0.2)),
    *(nn.Flatten(), nn.Linear(256, 64), nn.ReLU(), nn.Dropout(0.2)),
    *(nn.Linear(64, 32), nn.ReLU(), nn.Dropout(0.2), nn.Linear(32, 1), nn.Flatten(0)),
)
optimizer = torch.optim.Adam(network.parameters(), 0.001)
for _ in range(10):
    for batch_indices in torch.randperm(len(feature_tensor)).split(256):
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(
            network(feature_tensor[batch_indices]), target_tensor[batch_indices]
        ).backward()
        optimizer.step()

with torch.inference_mode():
    test_tensor = torch.tensor(scaler.transform(test_features.fillna(medians))).float()[:, None]
    risk = torch.cat([network.eval()(batch) for batch in test_tensor.split(4096)])

metrics = {"roc_auc": roc_auc_score, "pr_auc": average_precision_score}
print(json.dumps({name: metric(test_targets, risk) for name, metric in metrics.items()}))
