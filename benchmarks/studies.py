"""Print the Studies page's table for the public files as Markdown; mean of three seeds."""

from statistics import mean

from benchmarks.timing import DATA_DIRECTORY, SEEDS, run_scrm

# The voting study's data is not public, so it runs on another file of graded risks.
ARGUMENTS_BY_STUDY = {
    "shipments": ("cfs_shipments.csv", "--target", "export"),
    "voting": ("rasff_alerts.xlsx", "--target", "risk_decision"),
    "deliveries": (
        "dataco_orders.csv.gz",
        *("--target", "Late_delivery_risk"),
        *("--where", "Delivery Status != Shipping canceled"),
    ),
    "sales": ("online_retail.csv.gz",),
    "backorders": (
        "backorder_train.csv.gz",
        "--target",
        "went_on_backorder",
        "--unit",
        "lead_time=weeks",
    ),
}

if __name__ == "__main__":
    for study, (file_name, *options) in ARGUMENTS_BY_STUDY.items():
        results = [
            run_scrm("study", study, DATA_DIRECTORY / file_name, *options, "--seed", seed)
            for seed in SEEDS
        ]
        max_seconds = max(result.seconds for result in results)
        print(f"\n### `{study}` on `{file_name}` ({max_seconds:.0f} s at most)\n")
        print("| Measure | Published | The study's protocol | Leak-free |\n|---|---|---|---|")
        for seed_rows in zip(*(result.output["results"] for result in results), strict=True):
            means = (mean(row[column] for row in seed_rows) for column in ("replayed", "leak_free"))
            cells = (
                f"{round(value, 1):g}" if "Columns" in seed_rows[0]["measure"] else f"{value:.3f}"
                for value in means
            )
            print(
                f"| {seed_rows[0]['measure']} | {seed_rows[0]['published']} | {' | '.join(cells)} |"
            )
        print(f"\n{results[0].output['why']}", flush=True)
