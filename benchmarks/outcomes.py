"""Print holdout metrics on the other public files, given only the target; mean of three seeds."""

from statistics import mean

import pandas as pd
from sklearn.metrics import roc_auc_score

import scrm_core
from benchmarks.timing import DATA_DIRECTORY, SEEDS
from scrm_core import Choices

LATE_DELIVERY_CHOICES = Choices(
    actual="Delivered to Client Date", promised="Scheduled Delivery Date"
)
QUESTIONS = (
    ("dataco_orders.csv.gz", Choices("Late_delivery_risk")),
    ("scms_deliveries.csv", LATE_DELIVERY_CHOICES),
    ("cfs_shipments.csv", Choices("export")),
    ("cfs_shipments.csv", Choices("MODE")),
    ("ecommerce_shipping.csv", Choices("Reached.on.Time_Y.N", positive="1")),
    ("rasff_alerts.xlsx", Choices("risk_decision")),
)


def compute_holdout_metrics(run: scrm_core.Run) -> pd.Series:
    """Return the metrics that the Compare page shows for the boosting model of `run`."""
    return scrm_core.compare(run).measures().loc["boosting"]


def compare_holdout_with_future() -> None:
    """Train on DataCo's first 80% by date, and print its holdout ROC AUC and that on the rest."""
    frame = scrm_core.read_table(DATA_DIRECTORY / QUESTIONS[0][0]).frame
    frame = frame.sort_values("order date (DateOrders)", kind="stable")
    past_frame, future_frame = frame.iloc[: len(frame) * 4 // 5], frame.iloc[len(frame) * 4 // 5 :]
    runs = [scrm_core.train(past_frame, QUESTIONS[0][1], seed=seed) for seed in SEEDS]
    is_late = future_frame["Late_delivery_risk"] == "1"
    holdout_roc_auc = mean(compute_holdout_metrics(run)["roc_auc"] for run in runs)
    future_roc_auc = mean(
        roc_auc_score(is_late, scrm_core.score(run, future_frame)["risk"]) for run in runs
    )
    print(
        f"\nDataCo, first 80%: ROC AUC {holdout_roc_auc:.3f} shown, "
        f"{future_roc_auc:.3f} on the rest"
    )


def main() -> None:
    """Print one row of metrics for each entry of `QUESTIONS`, then the check on later rows."""
    print("| File | Outcome | Split | ROC AUC | Balanced accuracy |\n|---|---|---|---|---|")
    for file_name, choices in QUESTIONS:
        table = scrm_core.read_table(DATA_DIRECTORY / file_name)
        runs = [scrm_core.train(table, choices, seed=seed) for seed in SEEDS]
        metrics = pd.DataFrame(map(compute_holdout_metrics, runs)).mean()
        cells = [f"`{file_name}`", runs[0].question.outcome, runs[0].split.method]
        cells += [f"{metrics[metric]:.3f}" for metric in ("roc_auc", "balanced_accuracy")]
        print(f"| {' | '.join(cells)} |", flush=True)
    compare_holdout_with_future()


if __name__ == "__main__":
    main()
